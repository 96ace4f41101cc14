package extlock_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new declarations to testdata/api")

// TestAPI holds the promise of compatibility. A line of testdata/api never
// changes or goes, and -update only adds.
func TestAPI(t *testing.T) {
	out, err := exec.Command("go", "list", "-export", "-f",
		"{{if and (ne .Name `main`) .GoFiles}}{{.ImportPath}} {{.Export}}{{end}}", "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	public := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if path, export, _ := strings.Cut(strings.TrimSpace(line), " "); !strings.Contains(path, "/internal/") {
			public[path] = export
		}
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(public[path]) })
	now := map[string][]string{}
	files, _ := filepath.Glob(filepath.Join("testdata", "api", "*.txt"))
	for _, file := range files {
		now[file] = nil // so that a package that is gone fails
	}
	for path := range public {
		pkg, err := imports.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		now[filepath.Join("testdata", "api", pkg.Name()+".txt")] = declarations(pkg, func(other *types.Package) string {
			if first, _, _ := strings.Cut(other.Path(), "/"); strings.Contains(first, ".") && public[other.Path()] == "" {
				t.Errorf("%s exposes a type of %s, which is neither public here nor in the standard library", path, other.Path())
			}
			if other == pkg {
				return ""
			}
			return other.Name()
		})
	}
	for file, lines := range now {
		data, _ := os.ReadFile(file) // a new package has none
		promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
		for _, line := range without(promised, lines) {
			t.Errorf("%s: removed or changed, which breaks programs: %s", file, line)
		}
		added := without(lines, promised)
		if *update {
			all := slices.Sorted(slices.Values(append(promised, added...)))
			if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
				t.Fatal(err)
			}
		} else if len(added) > 0 {
			t.Errorf("%s lacks these. If they are to be public for ever, run: go test -run TestAPI . -update\n%s",
				file, strings.Join(added, "\n"))
		}
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// declarations returns one line for each thing that a program can rely on.
func declarations(pkg *types.Package, qualify types.Qualifier) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	spell := func(t types.Type) string { return types.TypeString(unnamed(t), qualify) }
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch o := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			add("%s const %s = %s", name, spell(o.Type()), o.Val().ExactString())
		case *types.Var:
			add("%s var %s", name, spell(o.Type()))
		case *types.Func:
			add("%s %s", name, spell(o.Type()))
		case *types.TypeName:
			if types.Comparable(o.Type()) {
				add("%s is comparable", name)
			}
			values := types.NewMethodSet(o.Type())
			for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
				if f := m.Obj(); f.Exported() && values.Lookup(pkg, f.Name()) != nil {
					add("%s.%s %s", name, f.Name(), spell(f.Type()))
				} else if f.Exported() {
					add("%s.%s on a pointer %s", name, f.Name(), spell(f.Type()))
				}
			}
			s, ok := o.Type().Underlying().(*types.Struct)
			if !ok {
				add("%s type %s", name, spell(o.Type().Underlying()))
				continue
			}
			add("%s type struct", name)
			for i := range s.NumFields() {
				if f := s.Field(i); f.Exported() {
					add("%s", strings.TrimSpace(fmt.Sprintf("%s.%s field %s %s", name, f.Name(), spell(f.Type()), s.Tag(i))))
				}
			}
		}
	}
	return lines
}

// unnamed drops the names of a function's parameters, which may change.
func unnamed(t types.Type) types.Type {
	sig, ok := t.(*types.Signature)
	if !ok || sig.TypeParams().Len() > 0 {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(sig.Params()), strip(sig.Results()), sig.Variadic())
}
