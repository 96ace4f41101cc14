package deps

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
)

//go:embed guard.cjs
var guardScript string

const guardFile = "extlock-guard.cjs"

// shimDir holds a starter for each program whose first line ends in CRLF, which
// no Unix can start. npm mends that line, and a locked file has to stay as it is.
const shimDir = "shims"

// An npmTree is the part of a locked npm tree that is for this machine.
type npmTree struct {
	Options
	packages []extlock.Package
	places   map[string]bool
	unfit    error // a package that is needed, and is not for this machine
}

// platform returns this machine's os, cpu and libc as Node names them.
func platform() (system, cpu, libc string) {
	system = cmp.Or(map[string]string{"windows": "win32", "solaris": "sunos", "illumos": "sunos"}[runtime.GOOS], runtime.GOOS)
	cpu = cmp.Or(map[string]string{"amd64": "x64", "386": "ia32", "ppc64le": "ppc64", "mipsle": "mipsel"}[runtime.GOARCH], runtime.GOARCH)
	if system == "linux" {
		libc = "glibc"
		if ldd, _ := readSmall("/usr/bin/ldd"); strings.Contains(string(ldd), "musl") { // as npm tells
			libc = "musl"
		}
	}
	return system, cpu, libc
}

// permits reads a list such as ["linux", "darwin"] or ["!win32"].
func permits(list []string, value string) bool {
	if len(list) == 0 || slices.Equal(list, []string{"any"}) {
		return true
	}
	names := slices.ContainsFunc(list, func(s string) bool { return s[0] != '!' })
	return value != "" && !slices.Contains(list, "!"+value) && (!names || slices.Contains(list, value))
}

func fitsMachine(p extlock.Package) bool {
	if len(p.OS)+len(p.CPU)+len(p.LibC) == 0 { // most packages, for which no file has to be read
		return true
	}
	system, cpu, libc := platform()
	return permits(p.OS, system) && permits(p.CPU, cpu) && permits(p.LibC, libc)
}

func newNPMTree(o Options, packages []extlock.Package) *npmTree {
	t := &npmTree{Options: o, places: map[string]bool{}}
	system, cpu, libc := platform()
	var skipped []string
	for _, p := range packages {
		if !fitsMachine(p) {
			skipped = append(skipped, p.Path+"/")
			if !p.Optional {
				t.unfit = fmt.Errorf("%s is only for %s, and this machine is %s %s %s", p,
					strings.Join(slices.Concat(p.OS, p.CPU, p.LibC), " "), system, cpu, libc)
			}
		}
	}
	for _, p := range packages {
		if !p.Bundled && !slices.ContainsFunc(skipped, func(dir string) bool { return strings.HasPrefix(p.Path+"/", dir) }) {
			t.packages, t.places[p.Path] = append(t.packages, p), true
		}
	}
	return t
}

func (t *npmTree) identity() any {
	system, cpu, libc := platform() // which a script may build for
	return []any{"npm 1", guardScript, lines(t.packages), lines(Unchecked(t.Options, t.packages)), system, cpu, libc, t.unfit != nil}
}

func listFile(p extlock.Package) string {
	sum := sha256.Sum256([]byte(p.Path))
	return "lists/" + hex.EncodeToString(sum[:12])
}

// displaced reports whether a package's file lies where another package goes.
func (t *npmTree) displaced(p extlock.Package, file string) bool {
	if strings.HasPrefix(file, "node_modules/") {
		for ; file != "."; file = path.Dir(file) {
			if t.places[p.Path+"/"+file] {
				return true
			}
		}
	}
	return false
}

func (t *npmTree) fetch(ctx context.Context, dir string) error {
	if t.unfit != nil {
		return t.unfit
	}
	work, err := t.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "package.json"), []byte("{}"), 0o600); err != nil {
		return err
	}
	if err := t.fetchTarballs(ctx, work, t.packages); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Mkdir("lists", 0o755); err != nil {
		return err
	}
	g, ctx := workers(ctx)
	for _, p := range t.packages {
		g.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return t.unpack(root, p)
		})
	}
	return g.Wait()
}

func (t *npmTree) unpack(root *os.Root, p extlock.Package) error {
	files, err := t.openTarball(p)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(p.Path, 0o755); err != nil {
		return err
	}
	folder, err := root.OpenRoot(p.Path)
	if err != nil {
		return err
	}
	defer folder.Close()
	for _, e := range files.Entries() {
		if !t.displaced(p, e.Path) {
			if err := writeFile(folder, e.Path, e.Exec, e.Open); err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
		}
	}
	return root.WriteFile(listFile(p), files.list, 0o644)
}

func (t *npmTree) plan(dir string, _ bool) (*plan, error) {
	pl := newPlan()
	pl.generate(guardFile, guardScript, false)
	pl.generate("package.json", "{}\n", false)
	for _, p := range t.packages {
		list, err := readSmall(filepath.Join(dir, listFile(p)))
		if err != nil || h1(list) != p.Digest {
			return nil, refuse(extlock.RuleIntegrity, listFile(p), "is not the file list of %s that the lock vouches for", p)
		}
		pl.items[listFile(p)] = &item{checked: true}
		loose := t.runsScripts(p)
		pl.unchecked[p.Path] = loose
		for line := range strings.Lines(string(list)) {
			sum, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
			it := &item{checked: loose}
			if n, err := hex.Decode(it.sum[:], []byte(sum[:min(len(sum), 2*sha256.Size)])); err != nil ||
				n != sha256.Size || !filepath.IsLocal(file) {
				return nil, refuse(extlock.RuleIntegrity, listFile(p), "has a line that is not a digest and a path in %s", p)
			}
			if !t.displaced(p, file) {
				pl.items[p.Path+"/"+file] = it
			}
		}
	}
	if runtime.GOOS == "windows" { // where links need a privilege
		return pl, nil
	}
	// These manifests are not checked yet, but are by the same plan.
	for name, file := range programs(dir, t.packages) {
		if it := pl.items[file]; it != nil {
			it.exec = true
			pl.items["node_modules/.bin/"+name] = &item{link: ".." + strings.TrimPrefix(file, "node_modules")}
			if shim := shimFor(dir, file); shim != nil {
				pl.items[shimDir+"/"+name] = shim
			}
		}
	}
	return pl, nil
}

// shimFor returns the starter of a program in a tree, or nil if it needs none.
func shimFor(dir, file string) *item {
	head, _ := readHead(filepath.Join(dir, file), 256) // the check of the tree reports a file that is gone
	line, _, _ := strings.Cut(head, "\n")
	interpreter, isScript := strings.CutPrefix(line, "#!")
	if !isScript || !strings.HasSuffix(line, "\r") {
		return nil
	}
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	command := "#!/bin/sh\nexec"
	for word := range strings.FieldsSeq(interpreter) {
		command += " " + quote(word)
	}
	shim := generated(command+` "${0%/*}/../"`+quote(file)+" \"$@\"\n", true)
	shim.spare = true
	return shim
}

// programs returns the files of the programs that npx would have on its PATH.
func programs(dir string, packages []extlock.Package) map[string]string {
	out := map[string]string{}
	for _, p := range packages {
		if strings.Contains(p.Path, "/node_modules/") {
			continue
		}
		folder := filepath.Join(dir, p.Path)
		m, _ := readManifest(folder) // absent if it is for another platform
		for name, file := range m.bins(folder) {
			if p.Top || out[name] == "" {
				out[name] = p.Path + "/" + file
			}
		}
	}
	return out
}

// finish runs the allowed install scripts, the top packages' last, with no more
// of the environment than a server gets.
func (t *npmTree) finish(ctx context.Context, _ *plan, dir string) error {
	allowed := Unchecked(t.Options, t.packages)
	if len(allowed) == 0 {
		return nil
	}
	work, err := t.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	for _, top := range []bool{false, true} {
		for _, p := range allowed {
			if p.Top != top {
				continue
			}
			folder := filepath.Join(dir, p.Path)
			m, err := readManifest(folder)
			if err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
			for _, step := range m.installSteps(exists(filepath.Join(folder, "binding.gyp"))) {
				o := t.confinedTo(ctx, dir, folder, work)
				if err := o.npm(ctx, launch.Environment(o.Env, nil, nil), folder, work, step...); err != nil {
					return fmt.Errorf("an install script of %s: %w", p, err)
				}
			}
		}
	}
	return nil
}
