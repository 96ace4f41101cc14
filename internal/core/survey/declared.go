package survey

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
)

// attach gives an extension the tables that are about it, merged into one.
func attach(ref *extension.Ref, declarations []scope.Declaration) {
	for _, d := range declarations {
		if !Describes(d, ref) {
			continue
		}
		if d.Editable && ref.Scope.Config.Exceptions && !ref.Absent {
			ref.Editable = ref.Editable || d.Path != ""
			ref.OwnCodeEditable = ref.IsDefined() && !ref.Scope.Config.Policy.ApprovalBindsEditable
		}
		if ref.Decl == nil {
			d.SandboxIndex = d.Index
			ref.Decl = &d
			continue
		}
		if ref.Decl.Sandbox == nil && d.Sandbox != nil { // of several, the first counts
			ref.Decl.Sandbox, ref.Decl.SandboxIndex = d.Sandbox, d.Index
		}
		ref.Decl.Mutable = slices.Concat(ref.Decl.Mutable, d.Mutable)
		ref.Decl.Editable = ref.Decl.Editable || d.Editable
		ref.Decl.Follow = ref.Decl.Follow || d.Follow
	}
}

// Describes reports whether a declaration is about an extension.
func Describes(d scope.Declaration, ref *extension.Ref) bool {
	switch {
	case d.Source != "":
		return ref.Entry != nil && d.AsksFor(*ref.Entry)
	case d.Kind != "" && d.Kind != ref.Key.Kind, d.Name != "" && d.Name != ref.Name:
		return false
	case d.Path == "":
		return true
	}
	path := ref.Scope.Resolve(d.Path)
	return path == ref.Path || filepath.Base(path) == filepath.Base(ref.Path) && store.Real(path) == store.Real(ref.Path)
}

// MayMean reports whether a declaration that has no entry, and has not been
// resolved, looks like it is about an extension.
func MayMean(d scope.Declaration, ref *extension.Ref) bool {
	if d.Name != "" || d.Skill != "" {
		return ref.Name == cmp.Or(d.Name, d.Skill)
	}
	return ref.Entry != nil && ref.Entry.Pin.Source == d.Reference.Source() || strings.HasSuffix(d.Source, "/"+ref.Name)
}

// wordFor returns a word that any extension of a declaration has: its
// reference, its name, or the last name in its path.
func wordFor(s *scope.Scope, d scope.Declaration) string {
	if word := cmp.Or(d.Reference.String(), d.Name); word != "" {
		return word
	}
	return filepath.Base(s.Resolve(d.Path))
}

// LockedFor returns the extensions whose entries were made from a declaration.
func (v *Survey) LockedFor(d scope.Declaration) []*extension.Ref {
	return Filter(v.byReference[d.Reference.String()], func(ref *extension.Ref) bool { return d.AsksFor(*ref.Entry) })
}

// UnlockedSources returns the declarations of sources that the lock has nothing for.
func (v *Survey) UnlockedSources() []scope.Declaration {
	return Filter(v.Declarations, func(d scope.Declaration) bool { return d.Source != "" && len(v.LockedFor(d)) == 0 })
}

// IdleDeclarations returns the tables without a source that are about nothing.
func (v *Survey) IdleDeclarations() []scope.Declaration {
	return Filter(v.Declarations, func(d scope.Declaration) bool {
		described := func(ref *extension.Ref) bool { return Describes(d, ref) }
		return d.Source == "" && !slices.ContainsFunc(v.index().called(wordFor(v.scope, d)), described)
	})
}

// Namesake returns the undeclared extension that a declaration without an entry may be about, or nil.
func (v *Survey) Namesake(d scope.Declaration) *extension.Ref {
	words := []string{cmp.Or(d.Name, d.Skill, d.Reference.Source())}
	for i := range len(d.Source) {
		if d.Source[i] == '/' {
			words = append(words, d.Source[i+1:])
		}
	}
	for _, ref := range v.index().called(words...) {
		if ref.Decl == nil && MayMean(d, ref) {
			return ref
		}
	}
	return nil
}

// PlacesOf returns the keys that a declaration asks for. With no hosts, those
// are where the scope has an extension of that name already.
func (v *Survey) PlacesOf(d scope.Declaration, kind extlock.Kind, name string) ([]extlock.Key, error) {
	if len(d.Hosts) > 0 {
		return v.scope.Targets(d.Hosts, kind, name)
	}
	var keys []extlock.Key
	for _, ref := range v.index().called(name) {
		if ref.Key.Kind == kind && ref.Name == name && ref.Decl == nil {
			keys = append(keys, ref.Key)
		}
	}
	if keys == nil {
		return v.scope.Targets(scope.DefaultHosts(kind), kind, name)
	}
	return keys, nil
}

// HostDropped reports whether a locked copy is in a place that no table of its source asks for.
func (v *Survey) HostDropped(ref *extension.Ref) bool {
	if !ref.Decl.HasSource() || ref.IsEnabled() {
		return false
	}
	wants := func(d scope.Declaration) bool {
		keys, err := v.scope.Targets(d.Hosts, ref.Key.Kind, ref.Entry.Name)
		own := func(key extlock.Key) bool { return slices.Contains(ref.Keys(), key) }
		return err != nil || len(keys) == 0 || slices.ContainsFunc(keys, own)
	}
	anotherWants := func(d scope.Declaration) bool { return d.Source != "" && Describes(d, ref) && wants(d) }
	return !wants(*ref.Decl) && !slices.ContainsFunc(v.Declarations, anotherWants)
}
