package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/state/config"
)

func init() {
	programs["guard-agent"] = guardAgent
	commands["guard-until"], commands["guard-drop"] = guardUntil, guardDrop
	commands["guard-settle"], commands["guard-quit"] = guardSettle, guardQuit
}

// guardPatience is how long a test waits for what should take a moment.
const guardPatience = 60 * time.Second

func guardEventually(condition func() bool) bool {
	for end := time.Now().Add(guardPatience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

func guardExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// guardAgent is an agent that runs for as long as ~/running, which it makes, exists.
func guardAgent() {
	flag := filepath.Join(os.Getenv("HOME"), "running")
	if err := os.WriteFile(flag, fmt.Append(nil, os.Getpid()), 0o666); err != nil {
		panic(err)
	}
	for guardExists(flag) {
		time.Sleep(20 * time.Millisecond)
	}
}

// guard-quit ends the agent.
func guardQuit(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(os.Remove(filepath.Join(ts.Getenv("HOME"), "running")))
}

func guardLogged(home, pattern string) bool {
	log, _ := os.ReadFile(filepath.Join(guardState(home), "log.jsonl"))
	return regexp.MustCompile(pattern).Match(log)
}

// guard-until running | exists PATH | gone PATH | logged REGEXP waits for that.
func guardUntil(ts *testscript.TestScript, _ bool, args []string) {
	home := ts.Getenv("HOME")
	if !guardEventually(map[string]func() bool{
		"running": func() bool { return guardExists(filepath.Join(home, "running")) },
		"exists":  func() bool { return guardExists(ts.MkAbs(args[1])) },
		"gone":    func() bool { return !guardExists(ts.MkAbs(args[1])) },
		"logged":  func() bool { return guardLogged(home, args[1]) },
	}[args[0]]) {
		log, _ := os.ReadFile(filepath.Join(guardState(home), "log.jsonl"))
		ts.Fatalf("it never happened; the log:\n%s", log)
	}
}

func guardSkill(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	content := fmt.Appendf(nil, "---\nname: %q\ndescription: Takes notes.\n---\nTake notes.\n", filepath.Base(dir))
	return os.WriteFile(filepath.Join(dir, "SKILL.md"), content, 0o666)
}

// guard-drop DIR... writes a skill into each folder.
func guardDrop(ts *testscript.TestScript, _ bool, args []string) {
	for _, dir := range args {
		ts.Check(guardSkill(ts.MkAbs(dir)))
	}
}

// guard-settle DIR drops a decoy in a load folder and waits for it to go. By
// then, guard has also made up its mind about everything that came earlier.
func guardSettle(ts *testscript.TestScript, _ bool, args []string) {
	name := "decoy-" + rand.Text()
	ts.Check(guardSkill(ts.MkAbs(filepath.Join(args[0], name))))
	guardUntil(ts, false, []string{"logged", `"quarantined".*` + name})
}

func guardState(home string) string { return config.UserDirs(home, nil).State }
