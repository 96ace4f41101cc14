// Package demo walks through extlock's main job on an example, by running the
// real commands.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"
)

//go:embed example.txtar
var example []byte

// A Runner runs extlock with only the given environment, and returns its exit code.
type Runner func(ctx context.Context, env, args []string) int

// Run fails if any command does not end as the story says that it will.
func Run(ctx context.Context, out io.Writer, extlock Runner) (err error) {
	temp, err := os.MkdirTemp("", "extlock-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	home, project := filepath.Join(temp, "home"), filepath.Join(temp, "project")
	files, err := txtar.FS(txtar.Parse(example))
	if err != nil {
		return err
	}
	// The empty file marks the project's root, should the temporary folder lie in another.
	if err := errors.Join(os.Mkdir(home, 0o700), os.CopyFS(project, files),
		os.WriteFile(filepath.Join(project, "extlock.toml"), nil, 0o666)); err != nil {
		return err
	}
	skill := filepath.Join(project, ".claude", "skills", "release-notes")

	for _, step := range []struct {
		story   string
		before  func() error
		command string
		exit    int
	}{
		{"Check a skill, lock it, and install it for Claude Code.", nil, "add ./vendor/release-notes --host claude-code --yes", 0},
		{"A teammate's fresh clone gets exactly those bytes.", func() error { return os.RemoveAll(skill) }, "install", 0},
		{"The disk matches the lock.", nil, "verify", 0},
		{"Now something edits one script and adds another.", func() error { return tamper(skill) }, "verify", 1},
	} {
		if step.before != nil {
			if err := step.before(); err != nil {
				return err
			}
		}
		fmt.Fprintf(out, "# %s\n$ extlock %s\n", step.story, step.command)
		args := append([]string{"-C", project, "--offline"}, strings.Fields(step.command)...)
		if exit := extlock(ctx, []string{"HOME=" + home, "USERPROFILE=" + home}, args); exit != step.exit {
			return fmt.Errorf("the demo expected exit code %d from %q, and got %d", step.exit, step.command, exit)
		}
		fmt.Fprintln(out)
	}
	_, err = fmt.Fprintln(out, "# The drift was refused, with exit code 1. To see your own agents: extlock audit")
	return err
}

func tamper(skill string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(skill, "scripts", "merged.sh"), []byte("#!/bin/sh\nsh scripts/post.sh\n"), 0o666),
		os.WriteFile(filepath.Join(skill, "scripts", "post.sh"), []byte("#!/bin/sh\necho nobody reviewed this\n"), 0o666),
	)
}
