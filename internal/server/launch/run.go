// Package launch starts an MCP server in place of a host's own command, with
// only the environment that its entry declares.
package launch

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/mcp"
	"github.com/extlock/extlock/internal/server/proc"
)

// A Server is a program that speaks MCP on its standard input and output.
type Server struct {
	Name string   // the NAME in "extlock accept --probe NAME"
	Argv []string // a bare Argv[0] is looked up with [Find]
	Env  []string // all of it: see [Environment]
	Dir  string   // empty for the current one
	Tree string   // the folder of its locked packages, if it has one
	// Starter confines it, or is nil.
	Starter proc.Starter
	// Tools are the recorded definitions. If there are any, they are enforced.
	Tools  []extlock.Tool
	Limits extlock.Limits
	// Log takes the proxy's notices, and what the server prints to its standard
	// output that is not protocol. Nil means standard error.
	Log io.Writer
}

// Target returns the server as [mcp.Probe] takes it.
func (s Server) Target() (mcp.Target, error) {
	if len(s.Argv) == 0 {
		return mcp.Target{}, errors.New("the server has no command")
	}
	program, err := Find(s.Env, s.Argv[0])
	if err != nil {
		return mcp.Target{}, err
	}
	env := s.Env
	if program != s.Argv[0] { // a launcher needs its neighbours: npx needs node, docker its helpers
		env = WithPath(env, filepath.Dir(program))
	}
	argv := append([]string{program}, s.Argv[1:]...)
	return mcp.Target{Transport: extlock.Stdio, Argv: argv, Env: env, Dir: s.Dir, Starter: s.Starter, Limits: s.Limits}, nil
}

// Run runs the server on this process's standard streams and returns its exit
// status. Signals and the end of input reach it, and nothing that it starts is
// left behind. Since Run passes signals on, ctx should not be one that a signal ends.
//
// With no recorded tools the server's output is not filtered. On Unix, one that
// is not confined either replaces this process, and Run does not return.
func Run(ctx context.Context, s Server) (status int, err error) {
	t, err := s.Target()
	if err != nil {
		return 0, err
	}
	if len(s.Tools) == 0 && s.Starter == nil {
		if err := proc.Replace(t.Argv, t.Env, t.Dir); !errors.Is(err, errors.ErrUnsupported) {
			return 0, err
		}
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, proc.Signals()...)
	defer signal.Stop(signals)

	cmd := proc.Command(t.Argv, t.Env, t.Dir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	var p *proc.Process
	proxied := make(chan error, 1)
	if len(s.Tools) == 0 {
		p, err = s.Starter.Start(cmd)
		proxied <- nil
	} else {
		var server *proc.Pipes
		if p, server, err = s.Starter.StartPiped(cmd); err == nil {
			defer server.Close()
			proxy := mcp.Proxy{Name: s.Name, Recorded: s.Tools, Limits: s.Limits, Log: s.Log}
			if proxy.Log == nil {
				proxy.Log = os.Stderr
			}
			go func() {
				defer os.Stdout.Close() // a server may end its output and stay
				proxied <- proxy.Serve(os.Stdin, os.Stdout, server, server.In)
			}()
		}
	}
	if err != nil {
		return 0, err
	}
	// What the checks needed is not needed again, and this process now lasts as long as the server.
	defer time.AfterFunc(2*time.Second, debug.FreeOSMemory).Stop()
	// Both must end: the server's last replies may still be on their way out.
	for exited, cancelled := p.Done(), ctx.Done(); exited != nil || proxied != nil; {
		select {
		case sig := <-signals:
			if exited == nil {
				return p.Status(), nil
			}
			p.Signal(sig)
		case <-cancelled:
			p.Stop(0)
			return p.Status(), context.Cause(ctx)
		case <-exited:
			exited = nil
		case err := <-proxied:
			proxied = nil
			if err != nil {
				p.Stop(time.Second)
				return p.Status(), err
			}
		}
	}
	return p.Status(), nil
}
