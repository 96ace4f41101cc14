package main

// These script commands check what a program did.

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["exits"] = exits
	commands["says"] = cmdSays
	commands["take"] = cmdTake
	commands["json"] = jsonField
	commands["same"] = cmdSame
	commands["remember"] = cmdRemember
	commands["unchanged"] = cmdUnchanged
	commands["kept"] = cmdKept
}

// exits CODE PROGRAM ARG... runs a program, and requires that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, code := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// says REGEXP... requires each in the last stdout or stderr; negated, none.
func cmdSays(ts *testscript.TestScript, neg bool, args []string) {
	out := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	for _, pattern := range args {
		if regexp.MustCompile("(?m)"+pattern).MatchString(out) == neg {
			ts.Fatalf("match of %#q: %v", pattern, neg)
		}
	}
}

// take NAME FILE REGEXP sets a variable to the first match in a file.
func cmdTake(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindString(ts.ReadFile(args[1]))
	if match == "" {
		ts.Fatalf("no match in %s", args[1])
	}
	ts.Setenv(args[0], match)
}

// json PATH REGEXP matches the whole of a value in the last stdout; with =NAME
// in place of REGEXP, it sets that variable. PATH has slashes
// between keys. In a list, a number is an index, FIELD=VALUE the first object
// that has it, and # the length.
func jsonField(ts *testscript.TestScript, neg bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	for step := range strings.SplitSeq(args[0], "/") {
		value = descend(value, step)
	}
	text, isString := value.(string)
	if !isString {
		encoded, _ := json.Marshal(value)
		text = string(encoded)
	}
	if name, ok := strings.CutPrefix(args[1], "="); ok && value != nil {
		ts.Setenv(name, text)
	} else if matched := regexp.MustCompile("^(?s:" + args[1] + ")$").MatchString(text); matched == neg {
		ts.Fatalf("%s is %s", args[0], text)
	}
}

func descend(value any, step string) any {
	switch v := value.(type) {
	case map[string]any:
		return v[step]
	case []any:
		if step == "#" {
			return len(v)
		}
		field, want, _ := strings.Cut(step, "=")
		for i, item := range v {
			if strconv.Itoa(i) == step || want != "" && fmt.Sprint(descend(item, field)) == want {
				return item
			}
		}
	}
	return nil
}

// differing returns the names under which two folders differ.
func differing(a, b testserver.Files) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool {
		x, inA := a[name]
		y, inB := b[name]
		return inA == inB && x == y
	})
}

// same DIR DIR requires the same files, links and execute bits, and some.
func cmdSame(ts *testscript.TestScript, neg bool, args []string) {
	a, b := scriptFiles(ts, args[0], true), scriptFiles(ts, args[1], true)
	if names := differing(a, b); len(a) == 0 || (len(names) == 0) == neg {
		ts.Fatalf("%d files against %d; these differ: %q", len(a), len(b), names)
	}
}

// remember DIR... notes what folders hold, for unchanged.
func cmdRemember(ts *testscript.TestScript, _ bool, args []string) {
	s := stageOf(ts)
	s.remembered = map[string]testserver.Files{}
	for _, dir := range args {
		s.remembered[ts.MkAbs(dir)] = scriptFiles(ts, dir, true)
	}
}

// unchanged requires that the folders last remembered hold just what they did.
func cmdUnchanged(ts *testscript.TestScript, _ bool, _ []string) {
	if len(stageOf(ts).remembered) == 0 {
		ts.Fatalf("nothing was remembered")
	}
	for dir, before := range stageOf(ts).remembered {
		if names := differing(before, scriptFiles(ts, dir, true)); len(names) > 0 {
			ts.Fatalf("changed in %s: %q", dir, names)
		}
	}
}

// kept NAME TEXT requires a file of that name, holding TEXT, in the quarantine.
func cmdKept(ts *testscript.TestScript, neg bool, args []string) {
	found := false
	for name, content := range scriptFiles(ts, filepath.Join(ts.Getenv("HOME"), ".local/state/extlock/quarantine"), false) {
		found = found || strings.HasSuffix(name, "/"+args[0]) && strings.Contains(content, args[1])
	}
	if found == neg {
		ts.Fatalf("in the quarantine: %v", found)
	}
}
