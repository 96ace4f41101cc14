package deps

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/proc"
)

// describePython prints the interpreter's real path, the name of its library
// folder, and the values of markers.
const describePython = `import os, sys, platform as p
v = sys.version_info
sys.stdout.reconfigure(encoding="utf-8")
for k, x in dict(executable=os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
  library="%s%d.%d%s" % ("pypy" if sys.implementation.name == "pypy" else "python", v[0], v[1],
    "t" * ("t" in getattr(sys, "abiflags", ""))),
  python_version="%d.%d" % v[:2], python_full_version="%d.%d.%d" % v[:3], os_name=os.name, sys_platform=sys.platform,
  implementation_name=sys.implementation.name, implementation_version="%d.%d.%d" % sys.implementation.version[:3],
  platform_machine=p.machine(), platform_system=p.system(), platform_release=p.release(), platform_version=p.version(),
  platform_python_implementation=p.python_implementation(), extra="").items(): print(k + "=" + x)`

// findPython describes the first interpreter that the tree was resolved for.
func findPython(ctx context.Context, env []string, packages []extlock.Package) (map[string]string, error) {
	wanted := "3.0+"
	if i := slices.IndexFunc(packages, func(p extlock.Package) bool { return p.Python != "" }); i >= 0 {
		wanted = packages[i].Python
	}
	least, orLater := releaseNumbers(wanted)[1], strings.HasSuffix(wanted, "+")
	names := []string{"python3." + strconv.Itoa(least)}
	if orLater {
		names = nil
		for minor := newestPython; minor >= least; minor-- {
			names = append(names, "python3."+strconv.Itoa(minor))
		}
	}
	for program := range launch.Candidates(env, append([]string{"python3", "python"}, names...)...) {
		// A version manager's shim would obey a file in the project's folder.
		var out bytes.Buffer
		cmd := proc.Command([]string{program, "-I", "-S", "-B", "-c", describePython},
			launch.Environment(env, []string{"PYENV_*"}, nil), filepath.Dir(program))
		cmd.Stdout = &out
		limited, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := proc.Run(limited, cmd)
		cancel()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		values := map[string]string{}
		for line := range strings.Lines(out.String()) {
			key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
			values[key] = value
		}
		if v := releaseNumbers(values["python_version"]); err == nil && v[0] == 3 && (v[1] == least || orLater && v[1] > least) {
			return values, nil
		}
	}
	return nil, fmt.Errorf("the server needs Python %s, and there is none on PATH or in the usual places; "+
		"\"uv python install 3.%d\" gets one", wanted, max(least, oldestPython))
}
