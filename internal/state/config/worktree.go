package config

import (
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

// MainCheckout returns the folder that stands where dir does, in the checkout of
// which dir's is a linked worktree. It returns "" if dir is in no linked worktree.
func MainCheckout(dir string) string {
	top := dir
	for !holdsAny(top, ".git") {
		if top == filepath.Dir(top) {
			return ""
		}
		top = filepath.Dir(top)
	}
	link := filepath.Join(top, ".git")
	record := pathIn(link, "gitdir: ")
	repository := filepath.Dir(filepath.Dir(record))
	if filepath.Base(repository) != ".git" || filepath.Base(filepath.Dir(record)) != "worktrees" {
		return ""
	}
	// Any download can hold a file named .git, so the repository has to name this one in return.
	named := pathIn(filepath.Join(record, "gitdir"), "")
	if named == "" || filepath.Base(named) != ".git" || !sameFolder(filepath.Dir(named), top) {
		return ""
	}
	return filepath.Join(filepath.Dir(repository), strings.TrimPrefix(dir, top))
}

// pathIn returns the path that one of git's files holds after a prefix, or "".
func pathIn(file, prefix string) string {
	data, err := text.ReadFile(file, extlock.Limits{ReplyBytes: 8 << 10})
	path, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	switch {
	case err != nil || !ok:
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}

func sameFolder(a, b string) bool {
	a, errA := filepath.EvalSymlinks(a)
	b, errB := filepath.EvalSymlinks(b)
	return errA == nil && errB == nil && a == b
}
