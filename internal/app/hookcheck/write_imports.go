package hookcheck

import (
	"bytes"
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/lockfile"
)

// importedFile protects what a locked file of instructions imports, which may lie anywhere.
func (c *checker) importedFile(ctx context.Context, w fileWrite) *refusal {
	if w.Op == cmdline.OpMode || !c.mayBeImported(c.Project, w) && !c.mayBeImported(c.User, w) {
		return nil
	}
	return firstRefusal(c.refs(ctx), func(ref *extension.Ref) *refusal {
		if ref.Entry == nil || !ref.Imports || ref.Editable {
			return nil
		}
		touches := func(file lockfile.File) bool {
			return slices.ContainsFunc(w.forms, func(form string) bool {
				rest, within := hook.Below(ref.Scope.ScriptName(form), file.Path)
				return within && (rest == "" || w.Op == cmdline.OpRemove)
			})
		}
		if slices.ContainsFunc(ref.Entry.Files, touches) {
			return lockedFiles(*ref, w)
		}
		return nil
	})
}

// mayBeImported searches the text of a lock for the path, so that an ordinary write has nothing parsed or listed.
func (c *checker) mayBeImported(s *scope.Scope, w fileWrite) bool {
	entries, known := c.instructions[s]
	if !known {
		entries = instructionEntries(s)
		c.instructions[s] = entries
	}
	return entries != "" && slices.ContainsFunc(w.forms, func(form string) bool { return hook.Spells(entries, s.ScriptName(form)) })
}

// instructionEntries returns the part of a lock that has its files of instructions.
func instructionEntries(s *scope.Scope) string {
	data, _ := text.ReadFile(s.LockPath(), extlock.Limits{}) // a lock that cannot be read holds none
	var entries []byte
	for _, rest := range bytes.Split(data, []byte(extlock.Instructions+":"))[1:] {
		entry, _, _ := bytes.Cut(rest, []byte("\n[["))
		entries = append(entries, entry...)
	}
	return string(entries)
}
