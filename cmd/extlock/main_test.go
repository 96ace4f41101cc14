package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// programs are started by name from a test, as processes of their own. Each is
// a copy of the test binary. Other test files add to them from init.
var programs = map[string]func(){}

func TestMain(m *testing.M) {
	if testing.CoverMode() != "" {
		// Only the test binary counts the statements that it runs.
		programs["extlock"] = main
	}
	testscript.Main(suite{m}, programs)
}

// A suite prepares what all tests share, and then runs them.
type suite struct{ *testing.M }

func (s suite) Run() int {
	dir, err := os.MkdirTemp("", "extlock-test")
	if err == nil {
		defer os.RemoveAll(dir)
		err = prepare(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return s.M.Run()
}

// prepare fills dir with the programs that the tests start, and puts it first on PATH.
func prepare(dir string) error {
	if programs["extlock"] == nil {
		if err := buildExtlock(dir); err != nil {
			return err
		}
	}
	if err := linkSystemPython(dir); err != nil {
		return err
	}
	if err := os.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	// A test spends much of its time waiting for another process, so one test for each core leaves cores idle.
	// M.Run parses the command line afterwards, so -parallel still overrides this.
	return flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
}

// buildExtlock builds the program into dir. The tests start extlock thousands of times, and the test binary
// would take twice as long to start, because it also initialises the libraries that only tests use.
func buildExtlock(dir string) error {
	// Without symbols the link takes half the time. A panic still prints its stack.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, ".")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building extlock: %w\n%s", err, out)
	}
	return nil
}

// linkSystemPython makes the tests use the distribution's Python, where there is one. The Python on PATH is often a
// version manager's shell script, which takes several times as long to start, and uv starts it for every resolution.
func linkSystemPython(dir string) error {
	const python = "/usr/bin/python3"
	if _, err := os.Stat(python); err == nil && runtime.GOOS == "linux" {
		return errors.Join(os.Symlink(python, filepath.Join(dir, "python3")), os.Symlink(python, filepath.Join(dir, "python")))
	}
	return nil
}
