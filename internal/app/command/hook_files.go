package command

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/syntax/text"
)

// registerInSettings edits a host's settings file, and reports whether that changes it.
func (g *registrar) registerInSettings(ctx context.Context, r hook.Registration, key extlock.Key, path string) (bool, error) {
	edit := func(doc []byte, _ confedit.Syntax) ([]byte, error) { return g.editSettings(r, path, doc) }
	before, err := text.ReadIfPresent(path, g.scope.Limits())
	if err != nil {
		return false, err
	}
	after, err := g.editSettings(r, path, before)
	changed := !bytes.Equal(before, after)
	if err != nil || g.scope.DryRun {
		return changed, err
	}
	if r.Kind == extlock.Hook && g.scope.Lock != nil {
		if err := g.relock(ctx, key, path, hook.Entries(before), hook.Entries(after)); err != nil {
			return false, err
		}
	}
	if !changed {
		return false, nil
	}
	return true, g.change.EditSettings(path, edit)
}

func (g *registrar) editSettings(r hook.Registration, path string, doc []byte) ([]byte, error) {
	if g.Uninstall {
		if !bytes.Contains(bytes.ToLower(text.Decode(doc)), []byte("extlock")) {
			return doc, nil
		}
		return r.Remove(path, doc)
	}
	if name := g.unpinnedServer(r.Host); r.Host == hook.CowAgent && name != "" {
		return doc, fmt.Errorf("server %q does not start through extlock, so the allow-list %w; "+
			"first run: extlock lock --global && extlock pin --global", name, hook.ErrTaken)
	}
	if g.scope.IsUser() {
		return r.Add(path, doc, g.Program)
	}
	return r.Add(path, doc, "extlock") // a project's file is committed
}

// unpinnedServer names a local server of a host that an allow-list of extlock alone would stop.
func (g *registrar) unpinnedServer(hostID string) string {
	for _, ref := range g.survey.Refs {
		local := ref.IsServer() && ref.Definition != nil && ref.Definition.Transport == extlock.Stdio
		if !local || ref.State != host.Active || !slices.Contains(ref.Hosts, hostID) {
			continue
		}
		if _, pinned := definition.Unwrap(*ref.Definition); !pinned {
			return ref.Name
		}
	}
	return ""
}

// relock makes the lock hold extlock's entries in a file as they will be.
func (g *registrar) relock(ctx context.Context, key extlock.Key, path string, before, after []manifest.Part) error {
	for _, part := range before {
		key.Item = part.Item
		g.change.Forget(key)
	}
	for _, part := range after {
		key.Item = part.Item
		item := host.Item{Key: key, Name: part.Name, Path: path, Definition: part.Definition, Pointer: part.Pointer}
		ext := evidence.OnDisk(ctx, extension.NewRef(g.scope, item), evidence.Recording)
		if len(ext.Errors) > 0 {
			return ext.Errors[0]
		}
		g.change.Record(decide.For(ext, decide.Adopt).NewEntry())
	}
	return nil
}

// registerPlugin stages Raven's gate, and reports whether that changes anything.
// Whatever else is in its place is set aside.
func (g *registrar) registerPlugin(ctx context.Context, key extlock.Key) (bool, error) {
	s := g.scope
	place, err := survey.At(s, key, hook.RavenGate)
	if err != nil {
		return false, err
	}
	anySkill := s.User.PathOf(extlock.Key{Kind: extlock.Skill, Root: "raven-workspace", Path: "skills/any"})
	gate, err := evidence.InHand(ctx, place, hook.RavenPlugin(g.Program, filepath.Dir(filepath.Dir(anySkill))))
	if err != nil {
		return false, err
	}
	occupant := evidence.Occupant(ctx, place, gate)
	changed := occupant.Absent != g.Uninstall || occupant.Edited()
	switch {
	case s.DryRun:
		return changed, nil
	case s.Lock != nil && g.Uninstall:
		g.change.Forget(key)
	case s.Lock != nil:
		g.change.Record(decide.For(gate, decide.Adopt).NewEntry())
	}
	switch {
	case !changed:
		return false, nil
	case g.Uninstall:
		return true, g.change.RemoveFolder(occupant, occupant.Edited() || occupant.HasRepository)
	}
	return true, g.change.Put(gate, occupant)
}

const allowListNote = "does not start until it is pinned, since CowAgent's allow-list holds only extlock"

// allowListed reports whether a server's host has been told to start nothing but extlock.
func allowListed(ext *extension.Extension) bool {
	s := ext.Scope
	if !ext.IsServer() || ext.Self().Definition.Command == "" || !s.IsUser() || !slices.Contains(ext.Hosts, hook.CowAgent) {
		return false
	}
	return slices.ContainsFunc(hook.Registrations(), func(r hook.Registration) bool {
		if r.Host != hook.CowAgent {
			return false
		}
		_, path := registrationPlace(s, r)
		before, _ := text.ReadRaw(path, s.Limits()) // a file that cannot be read has no list
		after, err := r.Remove(path, before)
		return before != nil && err == nil && !bytes.Equal(before, after)
	})
}
