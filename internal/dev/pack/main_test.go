package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

func TestArchivesDependOnlyOnNamesAndContents(t *testing.T) {
	files := fstest.MapFS{"r/extlock": {Data: []byte("program")}, "r/man/extlock.1": {Data: []byte("page")}}
	for _, name := range []string{"r.tar.gz", "r.zip"} {
		var sums [2]strings.Builder
		for i, mode := range []fs.FileMode{0o600, 0o777} {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, files))
			for file := range files {
				check(t, os.Chmod(filepath.Join(dir, file), mode))
				check(t, os.Chtimes(filepath.Join(dir, file), time.Time{}, time.Unix(int64(i)*86400, 0)))
			}
			path := filepath.Join(dir, name)
			check(t, run([]string{"1700000000", path}, &sums[i]))

			data, err := os.ReadFile(path)
			check(t, err)
			if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name); sums[i].String() != want {
				t.Errorf("printed %q, want %q", &sums[i], want)
			}
			unpacked, err := tree.Archive(path, extlock.Limits{})
			check(t, err)
			for file, want := range files {
				e, ok := unpacked.Lookup(file)
				if !ok {
					t.Fatalf("%s lacks %s", name, file)
				}
				if got, _ := e.ReadAll(); string(got) != string(want.Data) || e.Exec != (file == "r/extlock") {
					t.Errorf("%s: %s holds %q, executable: %v", name, file, got, e.Exec)
				}
			}
		}
		if sums[0].String() != sums[1].String() {
			t.Errorf("%s depends on modes or times", name)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
