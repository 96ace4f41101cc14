package deps

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/proc"
	"github.com/extlock/extlock/internal/syntax/environ"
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

// findPython describes the interpreter for a tree. Of those that the tree was
// resolved for, it takes the one that uvx would: the user's pin, then one that uv installed, then the first on PATH.
func (o Options) findPython(ctx context.Context, packages []extlock.Package) (map[string]string, error) {
	wanted := "3.0+"
	if i := slices.IndexFunc(packages, func(p extlock.Package) bool { return p.Python != "" }); i >= 0 {
		wanted = packages[i].Python
	}
	least, most := releaseNumbers(wanted)[1], newestPython
	if !strings.HasSuffix(wanted, "+") {
		most = least
	}
	ranges := [][2]int{{least, most}}
	if pinned, orLater, err := pythonWanted(o.pythonUser().PythonPin()); err == nil && !orLater && least <= pinned && pinned <= most {
		ranges = slices.Insert(ranges, 0, [2]int{pinned, pinned})
	}
	for _, r := range ranges {
		for program := range o.pythons(r[0], r[1]) {
			values, err := askPython(ctx, o.Env, program, describePython)
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if v := releaseNumbers(values["python_version"]); err == nil && v[0] == 3 && r[0] <= v[1] && v[1] <= r[1] {
				return values, nil
			}
		}
	}
	return nil, fmt.Errorf("the server needs Python %s, and there is none on PATH or in the usual places; "+
		"\"uv python install 3.%d\" gets one", wanted, max(least, oldestPython))
}

// pythons yields the programs that may be a Python 3 from least to most, in uv's order.
func (o Options) pythons(least, most int) iter.Seq[string] {
	return func(yield func(string) bool) {
		if pin := o.pythonUser().PythonPin(); filepath.IsAbs(pin) && !yield(pin) {
			return
		}
		names, installed := []string{"python3", "python"}, o.installedPythons()
		for minor := most; minor >= least; minor-- {
			names = append(names, "python3."+strconv.Itoa(minor))
			for _, folder := range installed {
				if version := strings.Split(filepath.Base(folder), "-")[1]; releaseNumbers(version)[1] != minor {
					continue
				}
				if !yield(filepath.Join(folder, cmp.Or(map[string]string{"windows": "python.exe"}[runtime.GOOS], "bin/python3"))) {
					return
				}
			}
		}
		for program := range launch.Candidates(o.Env, names...) {
			if !yield(program) {
				return
			}
		}
	}
}

// installedPythons returns the folders of the stable releases that "uv python install" has made, the newest first.
func (o Options) installedPythons() []string {
	get := func(name string) string { return environ.Get(o.Env, name) }
	if get("UV_NO_MANAGED_PYTHON") != "" || strings.HasSuffix(get("UV_PYTHON_PREFERENCE"), "system") {
		return nil
	}
	data := cmp.Or(get("APPDATA"), get("XDG_DATA_HOME"), filepath.Join(o.pythonUser().Home, ".local", "share"))
	dir := cmp.Or(get("UV_PYTHON_INSTALL_DIR"), filepath.Join(data, "uv", "python"))
	entries, _ := os.ReadDir(dir) // absent unless uv has installed one
	version := func(folder string) string { return strings.Split(filepath.Base(folder), "-")[1] }
	var folders []string
	for _, e := range entries {
		if filepath.IsAbs(dir) && strings.HasPrefix(e.Name(), "cpython-3.") && strings.Trim(version(e.Name()), "0123456789.") == "" {
			folders = append(folders, filepath.Join(dir, e.Name()))
		}
	}
	slices.SortFunc(folders, func(a, b string) int {
		x, y := releaseNumbers(version(a)), releaseNumbers(version(b))
		return slices.Compare(y[:], x[:])
	})
	return folders
}

// askPython runs a script that prints lines of KEY=VALUE.
func askPython(ctx context.Context, env []string, program, script string) (map[string]string, error) {
	// A version manager's shim would obey a file in the project's folder.
	var out bytes.Buffer
	cmd := proc.Command([]string{program, "-I", "-S", "-B", "-c", script},
		launch.Environment(env, []string{"PYENV_*"}, nil), filepath.Dir(program))
	cmd.Stdout = &out
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := proc.Run(ctx, cmd)
	values := map[string]string{}
	for line := range strings.Lines(out.String()) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		values[key] = value
	}
	return values, err
}
