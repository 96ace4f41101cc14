package main

// These script commands run a program on a terminal.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	commands["meanwhile"] = cmdMeanwhile
	commands["terminal"] = cmdTerminal
	commands["doc-typed"] = docTyped
}

// meanwhile FILE TEXT is put, done while the question of the next terminal command waits.
func cmdMeanwhile(ts *testscript.TestScript, _ bool, args []string) {
	stageOf(ts).meanwhile = func() { cmdPut(ts, false, args) }
}

// terminal TYPED CODE PROGRAM ARG... runs a program on a terminal, types at each
// question the next part of TYPED up to a "|", and requires that exit code.
// The screen becomes stdout.
// It is $COLUMNS wide, or else so wide that nothing wraps.
func cmdTerminal(ts *testscript.TestScript, _ bool, args []string) { onTerminal(ts, args) }

// doc-typed PAGE TYPED CODE is terminal for the command of a page's first console block. It requires the very screen that is shown.
func docTyped(ts *testscript.TestScript, _ bool, args []string) {
	command, shown, _ := strings.Cut(strings.TrimPrefix(blocks(ts, args[0], "console")[0], "$ "), "\n")
	screen := onTerminal(ts, append(args[1:3:3], strings.Fields(command)...))
	screen = regexp.MustCompile(`\r\x1b\[K([|/\\-] [^\r]*)?`).ReplaceAllString(screen, "") // progress is gone by the end
	if !regexp.MustCompile(`\A` + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", `\S+`) + `\z`).MatchString(screen) {
		ts.Fatalf("%s shows for %q:\n%s", args[0], command, shown)
	}
}

func onTerminal(ts *testscript.TestScript, args []string) string {
	typed := unescaped(ts, args[0])
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[2], args[3:]...)
	ts.Check(ts.Exec("env", "-0")) // testscript does not list a script's variables
	cmd.Dir, cmd.Env = ts.MkAbs("."), strings.Split(ts.ReadFile("stdout")+"TERM=xterm", "\x00")
	columns := scriptInt(ts, cmp.Or(ts.Getenv("COLUMNS"), "500"))
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: uint16(columns)})
	if errors.Is(err, pty.ErrUnsupported) {
		testOf(ts).Skip("needs a pseudo-terminal")
	}
	ts.Check(err)
	defer tty.Close()
	var screen []byte
	question := regexp.MustCompile(`(\[y/N\]|Enter:|  >|acceptable\?( \[.*\])?) $`)
	for buf := make([]byte, 4096); err == nil; {
		var n int
		n, err = tty.Read(buf)
		screen = append(screen, buf[:n]...)
		if typed != "" && question.Match(screen) {
			if s := stageOf(ts); s.meanwhile != nil {
				s.meanwhile()
				s.meanwhile = nil
			}
			var next string
			next, typed, _ = strings.Cut(typed, "|")
			_, err = tty.WriteString(next)
		}
	}
	_ = cmd.Wait() // the exit code is compared below
	text := strings.ReplaceAll(string(screen), "\r\n", "\n")
	fmt.Fprint(ts.Stdout(), text)
	if code := strconv.Itoa(cmd.ProcessState.ExitCode()); code != args[1] || ctx.Err() != nil {
		ts.Fatalf("exit code %s, want %s; time-out: %v", code, args[1], ctx.Err())
	}
	return text
}
