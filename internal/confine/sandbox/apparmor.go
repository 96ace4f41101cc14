package sandbox

import (
	"fmt"
	"strings"
)

// AppArmorProfile returns the profile with which Ubuntu 24.04 and later let a program use the namespaces that it makes.
func AppArmorProfile(program string) (string, error) {
	if strings.ContainsAny(program, "\"\\\n*?[]{}^@") {
		return "", fmt.Errorf("%q has a character that AppArmor would read as a pattern; move extlock to a plainer path", program)
	}
	return `# Lets extlock use the user namespaces that it makes. To install it:
#   extlock sandbox --apparmor | sudo tee /etc/apparmor.d/extlock >/dev/null
#   sudo apparmor_parser -r /etc/apparmor.d/extlock
# Whoever can replace the file below gets the same right, so let root own it.
abi <abi/4.0>,
include <tunables/global>

profile extlock "` + program + `" flags=(unconfined) {
  userns,

  include if exists <local/extlock>
}
`, nil
}
