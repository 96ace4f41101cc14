package deps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
)

// Command returns the command that starts a program of the tree that [Ensure]
// returned, with no launcher in between. With an empty bin it is the one that
// npx or uvx would choose. The server's own arguments go after it.
func Command(ctx context.Context, o Options, dir string, packages []extlock.Package, bin string) (argv []string, err error) {
	if packages, err = canonical(packages); err != nil {
		return nil, err
	}
	if packages[0].Type == extlock.SourcePyPI {
		return pythonCommand(ctx, o, dir, packages, bin)
	}
	return nodeCommand(o, dir, packages, bin)
}

// Path returns the folders that a launcher would put at the front of the PATH
// of a command from [Command]: the tree's programs, and the interpreter's.
func Path(dir string, argv []string) []string {
	if _, err := os.Stat(filepath.Join(dir, wheelDir)); err == nil {
		return []string{filepath.Join(dir, "bin")}
	}
	return []string{filepath.Join(dir, "node_modules", ".bin"), filepath.Dir(argv[0])}
}

func nodeCommand(o Options, dir string, packages []extlock.Package, bin string) ([]string, error) {
	file, err := nodeProgram(dir, packages, bin)
	if err != nil {
		return nil, err
	}
	file = filepath.Join(dir, file)
	f, _, err := openRegular(file)
	if err != nil {
		return nil, fmt.Errorf("the package does not ship its program, which an install script may be meant to make: %w", err)
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 256)) // starting it reports a file that cannot be read
	first, _, _ := strings.Cut(strings.TrimPrefix(string(head), "\ufeff"), "\n")
	var flags []string
	if shebang, ok := strings.CutPrefix(first, "#!"); ok {
		fields := strings.Fields(shebang)
		i := slices.IndexFunc(fields, func(s string) bool { return path.Base(s) == "node" })
		if i < 0 {
			return []string{file}, nil
		}
		flags = fields[i+1:]
	} else if !slices.Contains([]string{".js", ".cjs", ".mjs"}, filepath.Ext(file)) {
		return []string{file}, nil
	}
	node, err := launch.Find(o.Env, "node")
	if err != nil {
		return nil, err
	}
	return slices.Concat([]string{node, "--no-global-search-paths", "--require", filepath.Join(dir, guardFile)}, flags, []string{file}), nil
}

func nodeProgram(dir string, packages []extlock.Package, bin string) (string, error) {
	if bin != "" {
		all := programs(dir, packages)
		if all[bin] == "" {
			return "", fmt.Errorf("the locked packages have no program %q; they have %q", bin, slices.Sorted(maps.Keys(all)))
		}
		return all[bin], nil
	}
	top, err := onlyTop(packages)
	if err != nil {
		return "", err
	}
	bins := programs(dir, []extlock.Package{top})
	if files := slices.Compact(slices.Sorted(maps.Values(bins))); len(files) == 1 {
		return files[0], nil
	}
	if file := bins[path.Base(top.Name)]; file != "" {
		return file, nil
	}
	return "", fmt.Errorf("cannot tell which program of %s to start; it has %q", top, slices.Sorted(maps.Keys(bins)))
}

func onlyTop(packages []extlock.Package) (extlock.Package, error) {
	tops := slices.DeleteFunc(slices.Clone(packages), func(p extlock.Package) bool { return !p.Top })
	if len(slices.CompactFunc(tops, func(a, b extlock.Package) bool { return a.Name == b.Name })) != 1 {
		return extlock.Package{}, errors.New("the command must name its program, since the tree does not have exactly one top package")
	}
	return tops[0], nil
}

func pythonCommand(ctx context.Context, o Options, dir string, packages []extlock.Package, bin string) ([]string, error) {
	if bin == "" {
		top, err := onlyTop(packages)
		if err != nil {
			return nil, err
		}
		bin = top.Name
	}
	python, setup := []string{filepath.Join(dir, "bin", "python"), "-I", "-B"}, ""
	if runtime.GOOS == "windows" { // where a virtual environment needs a launcher program of its own
		found, err := findPython(ctx, o.Env, packages)
		if err != nil {
			return nil, err
		}
		python = []string{found["executable"], "-I", "-S", "-B"}
		setup = fmt.Sprintf("import site; site.addsitedir(%q); ", filepath.Join(dir, "lib", found["library"], "site-packages"))
	} else if bin == "python" || bin == "python3" {
		return python, nil
	}
	scripts := map[string]string{}
	for _, p := range packages {
		if w, err := openWheel(dir, p, false); err == nil { // absent if it is for another platform
			for name, code := range w.scripts() {
				if p.Top || scripts[name] == "" {
					scripts[name] = code
				}
			}
			w.file.Close()
		}
	}
	// A package's name is normalised, and its script's is not.
	for _, name := range []string{bin, strings.ReplaceAll(bin, "-", "_"), strings.ReplaceAll(bin, "_", "-")} {
		if code := scripts[name]; code != "" {
			return append(python, "-c", setup+code), nil
		}
	}
	for _, name := range []string{bin, bin + ".exe"} {
		file := filepath.Join(dir, "bin", filepath.Base(name))
		if f, _, err := openRegular(file); err == nil {
			head := make([]byte, len("#!python"))
			_, _ = f.Read(head) // a shorter file is not one of these
			f.Close()
			if string(head) != "#!python" {
				return []string{file}, nil
			}
			return append(python, "-c", setup+`import sys, runpy; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name="__main__")`, file),
				nil
		}
	}
	return nil, fmt.Errorf("the locked packages have no program %q; they have %q", bin, slices.Sorted(maps.Keys(scripts)))
}
