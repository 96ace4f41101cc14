package trace

import (
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/extlock/extlock/internal/syntax/cmdline"
)

// goRun follows go run, whose target is a file or a package.
func (t *tracer) goRun(target string, at place) {
	path := cmdline.Join(at.dir, target)
	if strings.HasSuffix(target, ".go") {
		if !t.needs(path, at) {
			return
		}
		path = filepath.Dir(path)
	}
	if !t.isDir(path) {
		t.uncovered("%s, which go fetches", target)
		return
	}
	manifest := t.above(path, "go.mod")
	if t.hold(manifest) {
		t.hold(filepath.Join(filepath.Dir(manifest), "go.sum"))
	}
	if t.above(path, "go.work") != "" {
		t.uncovered("the modules of its go.work")
	}
	t.goPackage(path, filepath.Dir(manifest), modfile.ModulePath([]byte(t.read(manifest))))
}

// goPackage follows the files of a package for every platform, and the packages of its module that they import.
func (t *tracer) goPackage(dir, top, module string) {
	if !t.first("go", dir) {
		return
	}
	for _, entry := range t.list(dir) {
		path := filepath.Join(dir, entry.Name())
		extension := filepath.Ext(path)
		if !among(".go .s .c .h .cc .cpp .syso", extension) || strings.HasSuffix(path, "_test.go") || !t.hold(path) || extension != ".go" {
			continue
		}
		text := t.read(path)
		file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.ImportsOnly)
		if err != nil {
			continue // go does not build it either
		}
		for _, imported := range file.Imports {
			name := strings.Trim(imported.Path.Value, "\"`")
			rest, own := strings.CutPrefix(name+"/", module+"/")
			root, _, _ := strings.Cut(name, "/")
			switch vendored := filepath.Join(top, "vendor", name); {
			case name == "os/exec" || name == "plugin":
				t.uncovered("what %s starts", t.Name(path))
			case own:
				t.goPackage(filepath.Join(top, rest), top, module)
			case t.isDir(vendored):
				t.goPackage(vendored, top, module)
			case strings.Contains(root, ".") || strings.Contains(t.read(filepath.Join(top, "go.mod")), root+" v"):
				t.uncovered("its Go modules, which go compares with go.sum only when it downloads them")
			}
		}
	}
}
