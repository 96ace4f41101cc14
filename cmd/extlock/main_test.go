package main

import (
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
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	if programs["extlock"] == nil {
		if err := buildOntoPath(dir); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	// A test spends much of its time waiting for another process, so one test for each core leaves cores idle.
	// M.Run parses the command line afterwards, so -parallel still overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return s.M.Run()
}

// buildOntoPath builds extlock into dir, and puts dir first on PATH. The tests start extlock thousands of times, and the
// test binary would take twice as long to start, because it also initialises the libraries that only tests use.
func buildOntoPath(dir string) error {
	// Without symbols the link takes half the time. A panic still prints its stack.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir, ".")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building extlock: %w\n%s", err, out)
	}
	return os.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
}
