package stage

import (
	"context"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
)

// These repairs are made at once and outside any [Change], since they lose nothing.

// Tidy gives a locked copy its execute bits back, and clears its cached
// bytecode. If it changed anything, it returns the copy as it is afterwards.
func Tidy(ctx context.Context, ext *extension.Extension) (*extension.Extension, error) {
	if ext.IsEnabled() {
		return ext, nil
	}
	executable := map[string]bool{}
	for _, change := range ext.Changes {
		file, _ := ext.Entry.Files.Lookup(change.Path)
		if change.Type == extlock.Mode && file.Mode != lockfile.Link && !ext.Edited() {
			executable[change.Path] = file.Mode == lockfile.Executable
		}
	}
	return repair(ctx, ext, executable)
}

// ClearBytecode is [Tidy] for cached bytecode alone, which Python would run in
// place of the source that was checked.
func ClearBytecode(ctx context.Context, ext *extension.Extension) (*extension.Extension, error) {
	return repair(ctx, ext, nil)
}

func repair(ctx context.Context, ext *extension.Extension, executable map[string]bool) (*extension.Extension, error) {
	var bytecode []string
	for _, change := range ext.Changes {
		if change.Type == extlock.Litter && change.Runs {
			bytecode = append(bytecode, change.Path)
		}
	}
	if len(executable)+len(bytecode) == 0 || ext.IsDefined() || ext.Editable || len(ext.Errors) > 0 {
		return ext, nil
	}
	// The folder itself may be a link, so it is a file in it that has to be in reach.
	if _, err := ext.Scope.WritePlace(ext.Path, ext.Path+"/file"); err != nil {
		return ext, err
	}
	if err := store.Mend(ext.Path, executable, bytecode); err != nil {
		return ext, err
	}
	return evidence.OnDisk(ctx, ext.Ref, evidence.Hashing), nil
}
