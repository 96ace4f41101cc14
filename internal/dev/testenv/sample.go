package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// A Row is a skill, plugin or server that an audit of a sample must find.
type Row struct {
	Kind, Name string
	Path       string // absolute
	State      string // "active", "disabled" or "shadowed"
}

// Samples returns the names of the sample installs.
func Samples(tb testing.TB) []string {
	tb.Helper()
	names, err := filepath.Glob(filepath.Join(Shared(tb, "installs"), "*.txtar"))
	if err != nil || len(names) == 0 {
		tb.Fatalf("no sample installs: %v", err)
	}
	for i, name := range names {
		names[i] = strings.TrimSuffix(filepath.Base(name), ".txtar")
	}
	return names
}

// Sample unpacks a sample install into a temporary folder.
func Sample(tb testing.TB, name string) (home, project string) {
	tb.Helper()
	return Unpack(tb, sample(tb, name))
}

// SampleRows returns what must be found in a sample, given the home folder
// that [Sample] returned.
func SampleRows(tb testing.TB, name, home string) []Row {
	tb.Helper()
	var rows []Row
	for _, f := range table(sample(tb, name), "expected.tsv")[1:] {
		row := Row{Kind: f[0], Name: f[1], Path: filepath.Join(filepath.Dir(home), f[2]), State: "active"}
		switch note := strings.ToLower(f[3]); {
		case strings.HasPrefix(note, "shadowed"):
			row.State = "shadowed"
		// nanobot's marker enables its plugin only under another home folder.
		case strings.Contains(note, "disabled"), name == "nanobot" && strings.Contains(f[2], "/plugins/"):
			row.State = "disabled"
		}
		rows = append(rows, row)
	}
	return rows
}

func sample(tb testing.TB, name string) *txtar.Archive {
	tb.Helper()
	archive, err := txtar.ParseFile(Shared(tb, "installs", name+".txtar"))
	if err != nil {
		tb.Fatal(err)
	}
	return archive
}

func table(archive *txtar.Archive, name string) [][]string {
	var rows [][]string
	if i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		for line := range strings.Lines(string(archive.Files[i].Data)) {
			rows = append(rows, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
		}
	}
	return rows
}

// Unpack writes an archive in the samples' format: files under home/ and
// project/, in which @HOME@ and @PROJECT@ stand for those folders, and
// special.tsv with lines "link PATH TARGET", "exec PATH" and "no-newline PATH".
func Unpack(tb testing.TB, archive *txtar.Archive) (home, project string) {
	tb.Helper()
	check := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	check(err)
	home, project = filepath.Join(dir, "home"), filepath.Join(dir, "project")
	check(os.Mkdir(home, 0o755))
	check(os.Mkdir(project, 0o755))
	create := func(name string) string {
		name = filepath.Join(dir, name)
		check(os.MkdirAll(filepath.Dir(name), 0o755))
		return name
	}
	fill := strings.NewReplacer("@HOME@", filepath.ToSlash(home), "@PROJECT@", filepath.ToSlash(project))
	for _, f := range archive.Files {
		if f.Name != "expected.tsv" && f.Name != "special.tsv" {
			check(os.WriteFile(create(f.Name), []byte(fill.Replace(string(f.Data))), 0o644))
		}
	}
	for _, f := range table(archive, "special.tsv") {
		switch f[0] {
		case "link":
			check(os.Symlink(fill.Replace(f[2]), create(f[1])))
		case "exec":
			check(os.Chmod(create(f[1]), 0o755))
		case "no-newline":
			in, err := os.Stat(create(f[1]))
			check(err)
			check(os.Truncate(create(f[1]), in.Size()-1))
		}
	}
	return home, project
}
