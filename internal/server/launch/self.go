package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock/internal/source/gitcmd"
)

// Self returns this program's absolute path. Its name on env's PATH comes
// first, since a package manager's link outlives the version behind it.
func Self(env []string) (string, error) {
	if link, err := gitcmd.LookPath(env, "extlock"); err == nil && IsSelf(link) {
		return link, nil
	}
	program, err := os.Executable()
	if name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe"); err == nil && name != "extlock" {
		err = fmt.Errorf("this program is %s; rename it to extlock, so that its entries can be found again", program)
	}
	return program, err
}

// IsSelf reports whether path is this very program.
func IsSelf(path string) bool {
	own, _ := os.Executable()
	a, errA := os.Stat(own)
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
