package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

var errDeclined = errors.New("nothing was changed")

// A console asks, and shows progress, on stderr, and only on a terminal.
type console struct {
	*app
	interrupted <-chan struct{}
	agreed      bool // the person has seen the details already
	// These say whether a key was asked for, and whether any has taken something.
	asked, took bool

	mu      sync.Mutex
	label   string
	ticking *time.Timer
	shown   bool
	input   *bufio.Reader
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// columns returns the width of a terminal, or 0 for any other stream.
func columns(stream any) (n int) {
	if f, ok := stream.(*os.File); ok {
		n, _, _ = term.GetSize(int(f.Fd()))
	}
	return n
}

// message makes a text fit for stderr.
func (c *console) message(text string) string {
	return report.Wrap("extlock: "+report.Message(text), columns(c.stderr))
}

func (c *console) interactive() bool { return isTerminal(c.stdin) && isTerminal(c.stderr) }

// Confirm implements [scope.UI].
func (c *console) Confirm(preview *report.Report, question string) error {
	if c.yes {
		return nil
	}
	c.clear()
	style := c.style(c.stderr)
	style.Quiet, style.Preview = false, true
	if err := report.Text(c.stderr, preview, style); err != nil {
		return err
	}
	return c.consent(question)
}

// agree is [console.Confirm] for a command whose result is no report.
func (c *console) agree(preview page, question string) error {
	if c.yes {
		return nil
	}
	c.clear()
	if err := c.write(c.stderr, preview); err != nil {
		return err
	}
	return c.consent(question)
}

func (c *console) consent(question string) error {
	if !c.interactive() {
		return scope.Usagef("nothing was changed: there is no terminal to ask on; pass --yes to agree")
	}
	if !c.agrees(question) {
		return errDeclined
	}
	c.agreed = true
	return nil
}

func (c *console) agrees(question string) bool {
	answer, _ := c.ask(question + " [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// ask returns a line from the terminal, and false after Ctrl-C or Ctrl-D.
func (c *console) ask(prompt string) (string, bool) {
	if c.input == nil {
		c.input = bufio.NewReader(c.stdin)
	}
	fmt.Fprint(c.stderr, prompt)
	line, ok := c.read(func() (string, error) { return c.input.ReadString('\n') })
	if !ok {
		fmt.Fprintln(c.stderr)
	}
	return strings.TrimSpace(line), ok
}

// read waits for input, and returns false if that fails or the command is interrupted.
func (c *console) read(next func() (string, error)) (string, bool) {
	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		if text, err := next(); err == nil {
			typed <- text
		}
	}()
	select {
	case text, ok := <-typed:
		return text, ok
	case <-c.interrupted:
		return "", false
	}
}

// Notice implements [scope.UI].
func (c *console) Notice(message string) {
	if !c.quiet {
		c.clear()
		fmt.Fprintln(c.stderr, c.message(message))
	}
}

// Alert implements [scope.UI]. It is a notice that --quiet does not hide.
func (c *console) Alert(message string) {
	c.clear()
	line := c.message(message) + "\n"
	if isTerminal(c.stderr) { // which a guarded agent may have made raw
		line = strings.ReplaceAll(line, "\n", "\r\n")
	}
	fmt.Fprint(c.stderr, line)
}

// Progress implements [scope.UI]. Work that is over quickly shows none.
func (c *console) Progress(label string, done, total int) {
	const delay, interval = 300 * time.Millisecond, 100 * time.Millisecond
	if done == total {
		c.clear()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.label = label
	if total > 1 {
		c.label = fmt.Sprintf("%d/%d %s", done, total, label)
	}
	if c.ticking != nil {
		return
	}
	frame := 0
	c.ticking = time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.ticking != nil && !c.quiet && isTerminal(c.stderr) && c.env.Get("TERM") != "dumb" {
			// A line that reached the last column would wrap, and could not be taken back.
			room := cmp.Or(columns(c.stderr), 80) - len("| ") - 1
			fmt.Fprintf(c.stderr, "\r\x1b[K%c %s", `|/-\`[frame%4], report.Fit(report.Visible(report.Message(c.label)), room))
			frame, c.shown = frame+1, true
			c.ticking.Reset(interval)
		}
	})
}

// clear takes the progress line away.
func (c *console) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ticking != nil {
		c.ticking.Stop()
	}
	if c.shown {
		fmt.Fprint(c.stderr, "\r\x1b[K")
	}
	c.ticking, c.shown = nil, false
}
