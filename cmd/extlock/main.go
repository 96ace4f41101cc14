// Command extlock pins, checks and verifies the skills, plugins and MCP servers
// of AI agents.
//
// This package only reads flags and writes results, in a file for each command.
// The work is in internal/app, and docs/architecture.md describes the rest.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, env: os.Environ()}
	os.Exit(a.execute(ctx, os.Args[1:]))
}
