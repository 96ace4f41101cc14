package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/extlock/extlock/internal/server/proc"
)

type stdioLink struct {
	process *proc.Process
	pipes   *proc.Pipes
	stderr  proc.Tail
}

func dialStdio(t Target, deliver func(event) bool) (link, error) {
	if len(t.Argv) == 0 {
		return nil, errors.New("the server has no command")
	}
	l := new(stdioLink)
	cmd := proc.Command(t.Argv, t.Env, t.Dir)
	cmd.Stderr = &l.stderr
	var err error
	if l.process, l.pipes, err = t.Starter.StartPiped(cmd); err != nil {
		return nil, err
	}
	go func() {
		for lines := newLineReader(l.pipes, t.Limits); ; {
			f, err := lines.next()
			if errors.Is(err, io.EOF) {
				l.process.Stop(time.Second)
				err = fmt.Errorf("the server exited with status %d before it answered", l.process.Status())
			}
			if !deliver(event{frame: f, err: err}) || err != nil {
				return
			}
		}
	}()
	return l, nil
}

func (l *stdioLink) send(ctx context.Context, m outgoing, _ string) error {
	defer context.AfterFunc(ctx, func() { l.pipes.In.Close() })() // a server that does not read
	_, _ = l.pipes.In.Write(append(m.encode(), '\n'))             // the reader tells better why it failed
	return nil
}

func (l *stdioLink) close(err error) error {
	l.pipes.In.Close()
	l.process.Stop(100 * time.Millisecond)
	l.pipes.Close()
	if said := l.stderr.String(); err != nil && said != "" {
		return fmt.Errorf("%w; its last output was:\n%s", err, said)
	}
	return err
}
