package main

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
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

// packed makes a release for Linux and Windows from files of one mode and time, and returns its folder.
func packed(t *testing.T, mode fs.FileMode, at time.Time) string {
	t.Helper()
	in, out := t.TempDir(), t.TempDir()
	linux, windows := "extlock_1.2.3-rc.1_linux_amd64", "extlock_1.2.3-rc.1_windows_arm64"
	files := fstest.MapFS{
		linux + "/extlock": {Data: []byte("program")}, linux + "/LICENSE": {}, linux + "/man/extlock.1": {Data: []byte("page")},
		windows + "/extlock.exe": {Data: []byte("program")}, windows + "/LICENSE": {},
	}
	check(t, os.CopyFS(in, files))
	for name := range files {
		check(t, os.Chmod(filepath.Join(in, name), mode))
		check(t, os.Chtimes(filepath.Join(in, name), at, at))
	}
	check(t, run([]string{"v1.2.3-rc.1", "1700000000", out, filepath.Join(in, linux), filepath.Join(in, windows)}))
	return out
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func TestReleaseDependsOnlyOnNamesAndContents(t *testing.T) {
	first, second := packed(t, 0o600, time.Unix(0, 0)), packed(t, 0o777, time.Unix(86400, 0))
	sums := read(t, first, "checksums.txt")
	if sums != read(t, second, "checksums.txt") {
		t.Error("the release depends on modes or times")
	}
	entries, err := os.ReadDir(first)
	check(t, err)
	for _, e := range entries {
		line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, first, e.Name()))), e.Name())
		if e.Name() != "checksums.txt" && !strings.Contains(sums, line) {
			t.Errorf("the checksums lack %q", line)
		}
	}
}

func TestEachPackageHoldsTheProgram(t *testing.T) {
	out := packed(t, 0o600, time.Now())
	for name, program := range map[string]string{
		"extlock_1.2.3-rc.1_linux_amd64.tar.gz":   "extlock_1.2.3-rc.1_linux_amd64/extlock",
		"extlock_1.2.3-rc.1_windows_arm64.zip":    "extlock_1.2.3-rc.1_windows_arm64/extlock.exe",
		"extlock-linux-x64-1.2.3-rc.1.tgz":        "package/bin/extlock",
		"extlock-win32-arm64-1.2.3-rc.1.tgz":      "package/bin/extlock.exe",
		"extlock-1.2.3rc1-py3-none-win_arm64.whl": "extlock-1.2.3rc1.data/scripts/extlock.exe",
	} {
		files, err := tree.Archive(filepath.Join(out, name), extlock.Limits{})
		check(t, err)
		if content, _ := fs.ReadFile(files, program); string(content) != "program" {
			t.Errorf("%s lacks %s", name, program)
		}
		for _, e := range files.Entries() {
			if e.Exec != (e.Path == program) {
				t.Errorf("%s: %s has the wrong mode", name, e.Path)
			}
		}
	}
}

func TestLauncherNamesEachPlatformAndRunsNoScript(t *testing.T) {
	files, err := tree.Archive(filepath.Join(packed(t, 0o600, time.Now()), "extlock-1.2.3-rc.1.tgz"), extlock.Limits{})
	check(t, err)
	data, err := fs.ReadFile(files, "package/package.json")
	check(t, err)
	var m struct{ OptionalDependencies, Scripts map[string]string }
	check(t, json.Unmarshal(data, &m))
	const want = "map[@extlock/linux-x64:1.2.3-rc.1 @extlock/win32-arm64:1.2.3-rc.1]"
	if fmt.Sprint(m.OptionalDependencies) != want || m.Scripts != nil {
		t.Errorf("the manifest is %s", data)
	}
}

func TestWheelHasNoDataDescriptor(t *testing.T) {
	wheel, err := zip.OpenReader(filepath.Join(packed(t, 0o600, time.Now()), "extlock-1.2.3rc1-py3-none-win_arm64.whl"))
	check(t, err)
	defer wheel.Close()
	for _, f := range wheel.File {
		if f.Flags&0x8 != 0 {
			t.Errorf("PyPI would refuse %s", f.Name)
		}
	}
}

func TestFormulaHasTheArchivesChecksum(t *testing.T) {
	out, archive := packed(t, 0o600, time.Now()), "extlock_1.2.3-rc.1_linux_amd64.tar.gz"
	want := fmt.Sprintf("/v1.2.3-rc.1/%s\"\n      sha256 \"%x\"", archive, sha256.Sum256([]byte(read(t, out, archive))))
	if formula := read(t, out, "extlock.rb"); !strings.Contains(formula, want) || strings.Count(formula, "url ") != 1 {
		t.Errorf("the formula is\n%s", formula)
	}
}

func TestPythonVersion(t *testing.T) {
	for version, want := range map[string]string{
		"1.2.3": "1.2.3", "1.2.3-rc.1": "1.2.3rc1", "1.2.3-beta2": "1.2.3b2", "1.2.3-alpha.0": "1.2.3a0",
		"0.0.0-My-try": "0.0.0.dev0+my.try",
	} {
		if got := pythonVersion(version); got != want {
			t.Errorf("%s gives %s, want %s", version, got, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
