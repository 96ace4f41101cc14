package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// Pipes are this side of a program's standard input and output. Unlike those
// of package exec, they can be read to the end after the program has exited.
type Pipes struct {
	In     *os.File
	out    *os.File
	exited <-chan struct{}
}

// StartPiped is [Starter.Start] with pipes for the program's input and output.
func (start Starter) StartPiped(cmd *exec.Cmd) (*Process, *Pipes, error) {
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		in.Close()
		return nil, nil, err
	}
	defer stdout.Close()
	pipes := &Pipes{In: in, out: out}
	cmd.Stdin, cmd.Stdout = stdin, stdout
	p, err := start.Start(cmd)
	if err != nil {
		pipes.Close()
		return nil, nil, err
	}
	pipes.exited = p.done
	go func() {
		<-p.done
		pipes.limitWait()
	}()
	return p, pipes, nil
}

// limitWait keeps a descendant that left the group, and holds the pipe, from
// holding up the reader.
func (p *Pipes) limitWait() { _ = p.out.SetReadDeadline(time.Now().Add(time.Second)) }

// Read reads the program's output.
func (p *Pipes) Read(b []byte) (int, error) {
	select {
	case <-p.exited:
		p.limitWait()
	default:
	}
	n, err := p.out.Read(b)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}

// Close closes both pipes.
func (p *Pipes) Close() {
	p.In.Close()
	p.out.Close()
}
