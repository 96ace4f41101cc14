package trace

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

var noLimits = extlock.Limits{BundleBytes: math.MaxInt64, FileBytes: math.MaxInt64, Entries: math.MaxInt, PathDepth: math.MaxInt}

// A nodePackage is a folder in node_modules.
type nodePackage struct {
	dir      string
	optional bool

	folder
	manifest struct {
		Name, Version                                                         string
		OS, CPU                                                               json.RawMessage
		Scripts                                                               struct{ Preinstall, Install, Postinstall string }
		Dependencies, OptionalDependencies, PeerDependencies, DevDependencies map[string]json.RawMessage
	}
}

// packageOf returns the folder of the installed package that a path lies in, or "".
func packageOf(file string) string {
	const modules = "/node_modules/"
	slashed := filepath.ToSlash(file)
	at := strings.LastIndex(slashed, modules)
	if at < 0 {
		return ""
	}
	return file[:at+len(modules)+len(packageName(slashed[at+len(modules):]))]
}

func packageName(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// installedPackage returns where node finds a package from a folder, or "".
func (t *tracer) installedPackage(name, dir string) string {
	for ; known(dir); dir = filepath.Dir(dir) {
		if modules := filepath.Join(dir, "node_modules"); t.hasModules(modules) {
			for _, suffix := range []string{".js", ""} {
				if candidate := filepath.Join(modules, name+suffix); t.stat(candidate) != nil && (suffix == "" || t.isFile(candidate)) {
					return t.real(candidate)
				}
			}
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return ""
}

func (t *tracer) hasModules(dir string) bool {
	has, asked := t.seen[dir]
	if !asked {
		has = t.isDir(dir)
		t.seen[dir] = has
	}
	return has
}

func (t *tracer) addPackage(dir string, optional bool) {
	t.Unread = t.Unread || t.Quick
	if !t.Quick && t.first("package", dir) {
		t.packages = append(t.packages, nodePackage{dir: dir, optional: optional})
	}
}

// readPackages hashes the packages that were met, and then those that they load.
func (t *tracer) readPackages() {
	for len(t.packages) > 0 {
		wave := t.packages
		t.packages = nil
		inParallel(len(wave), func(i int) { wave[i].read() })
		for _, p := range wave {
			t.addDependencies(p)
		}
	}
}

func inParallel(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // the work returns no error
}

func (p *nodePackage) read() {
	p.folder = readFolder(p.dir)
	if manifest := filepath.Join(p.dir, "package.json"); p.hasManifest {
		data, _ := os.ReadFile(manifest)      // it has just been hashed
		_ = json.Unmarshal(data, &p.manifest) // a field of another type leaves the rest as it is
	}
}

func (t *tracer) addDependencies(p nodePackage) {
	m := p.manifest
	if p.err != nil {
		t.uncovered("%s, which could not be read", t.Name(p.dir))
	}
	portable := m.OS == nil && m.CPU == nil && m.Scripts.Preinstall+m.Scripts.Install+m.Scripts.Postinstall == "" && !p.compiled
	optional := p.optional || m.OS != nil || m.CPU != nil
	t.Installed = append(t.Installed, Installed{Path: p.dir, SHA256: p.sum, Portable: portable, Optional: optional || !portable})
	// A package may import one that it does not declare, if that happens to be installed.
	names := slices.DeleteFunc(slices.Collect(maps.Keys(p.imports)), func(name string) bool {
		return m.DevDependencies[name] != nil || among(nodeModules, name)
	})
	for _, declared := range []map[string]json.RawMessage{m.Dependencies, m.OptionalDependencies, m.PeerDependencies} {
		names = slices.AppendSeq(names, maps.Keys(declared))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		required := m.Dependencies[name] != nil && m.OptionalDependencies[name] == nil
		if dir := t.installedPackage(name, p.dir); dir != "" && filepath.IsLocal(name) {
			t.addPackage(dir, optional || !required)
		}
	}
}

// A folder is what was learned from reading an installed package.
type folder struct {
	sum                   [sha256.Size]byte
	compiled, hasManifest bool
	imports               map[string]bool // the packages that its JavaScript names
	err                   error
}

// isInert reports whether a package's file is one that no runtime loads: documents, types, and the data that servers write.
func isInert(name string) bool {
	return among(".md .map .log .jsonl .db .sqlite", path.Ext(name)) || strings.HasSuffix(name, ".d.ts") ||
		strings.HasSuffix(name, ".d.cts") || strings.HasSuffix(name, ".d.mts") || path.Base(name) == ".DS_Store"
}

// readFolder hashes a package, without the packages inside it. The digest is of one line for each file: its SHA-256 and its path.
func readFolder(dir string) folder {
	f := folder{imports: map[string]bool{}}
	files, err := tree.Dir(dir, noLimits, func(name string, isDir bool) bool {
		return isDir && (name == "node_modules" || path.Base(name) == "__pycache__") || !isDir && isInert(name)
	})
	if f.err = err; err != nil {
		return f
	}
	lines := sha256.New()
	var text bytes.Buffer
	for _, e := range files.Entries() {
		var sum [sha256.Size]byte
		extension := path.Ext(e.Path)
		switch {
		case e.Link != "":
			sum, _ = HashFile(filepath.Join(dir, e.Path)) // one that leads to no file counts by its target's name
			e.Path += " -> " + e.Link
		case e.Special:
		case among(".js .cjs .mjs", extension) && e.Size <= maxText:
			text.Reset()
			err = e.CopyTo(&text)
			sum = sha256.Sum256(text.Bytes())
			findImports(text.Bytes(), f.imports)
		default:
			sum, err = e.SHA256()
		}
		if err != nil {
			f.err = err
		}
		f.hasManifest = f.hasManifest || e.Path == "package.json" && e.Open != nil
		f.compiled = f.compiled || among(".node .so .pyd .dylib .dll .exe", extension) || strings.Contains(e.Path, ".so.")
		fmt.Fprintf(lines, "%x  %q\n", sum, e.Path)
	}
	lines.Sum(f.sum[:0])
	return f
}

// findImports is a quick search for the names of packages. It may find too many, since it does not know a comment from code.
func findImports(text []byte, names map[string]bool) {
	for _, keyword := range []string{"quire", "from", "mport"} { // these start with letters that are quick to search for
		for rest := text; ; {
			at := bytes.Index(rest, []byte(keyword))
			if at < 0 {
				break
			}
			rest = bytes.TrimLeft(rest[at+len(keyword):], "( ")
			if len(rest) < 3 || rest[0] != '"' && rest[0] != '\'' || rest[1] == '.' || rest[1] == '/' {
				continue
			}
			if end := bytes.IndexByte(rest[1:min(len(rest), 256)], rest[0]); end > 0 && !bytes.ContainsAny(rest[1:end+1], " :\n\x00") {
				names[packageName(string(rest[1:end+1]))] = true
			}
		}
	}
}
