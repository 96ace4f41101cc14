package host

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/secret"
)

// A risk describes values in a host's settings that let code run unasked,
// switch a check off, or send keys elsewhere. Each such value is an extension
// of kind settings. The rest of the file is nobody's concern.
type risk struct {
	// paths are where the values stand, with spaces between. A dot leads into an
	// object. A step may hold a * for any text, or be [] for each item of a list,
	// or ** for any number of steps. Letter case does not count.
	paths  string
	when   test
	effect string // reads on from the setting's name
}

// A test says whether a value is risky. For a list's item, the key is the list's.
type test func(conf.Member) bool

// under returns risks as they stand below each of the prefixes.
func under(prefixes string, risks []risk) []risk {
	var moved []risk
	for prefix := range strings.FieldsSeq(prefixes) {
		for _, r := range risks {
			r.paths = prefix + "." + strings.Join(strings.Fields(r.paths), " "+prefix+".")
			moved = append(moved, r)
		}
	}
	return moved
}

// risky declares a settings file that may hold risky values. The table is a
// function, so that a hook which reads no settings does not build it.
func (b *builder) risky(at keyedPath, syntax conf.Syntax, traits trait, risks func() []risk) *source {
	return b.add(source{keyedPath: at, kind: extlock.Settings, syntax: syntax, traits: traits | hostOnly | version2, risks: risks})
}

// A Setting is one risky value.
type Setting struct {
	Name   string // such as "permissions.allow[Bash(*)]"
	Effect string // what it does, in words that read on from Name

	match
}

// raw is what the fingerprint covers. The key is in it since a mask goes by names.
func (s Setting) raw() []byte {
	value := s.Member
	if slices.Contains([]string{sendsKeys, sendsRecords, fetchesCode}, s.Effect) && value.Value.Is(conf.String) {
		value.Value = conf.NewString(withoutLogin(value.Value.Text))
	}
	return conf.NewObject(value).JSON()
}

// withoutLogin hides what stands before the @ of an address. A proxy's may have
// no scheme, or a token and no password, and the lock's mask knows neither form.
func withoutLogin(address string) string {
	start := 0
	if scheme, _, ok := strings.Cut(address, "://"); ok && plain(scheme) == scheme {
		start = len(scheme + "://")
	}
	authority := address[start:]
	if end := strings.IndexAny(authority, `/\?#${`); end >= 0 {
		authority = authority[:end]
	}
	if at := strings.LastIndex(authority, "@"); at > 0 {
		return address[:start] + secret.Hidden + address[start+at:]
	}
	return address
}

func (s Setting) compare(o Setting) int {
	return cmp.Or(cmp.Compare(s.Name, o.Name), bytes.Compare(s.raw(), o.raw()))
}

func (s Setting) equal(o Setting) bool { return s.compare(o) == 0 }

func findSettings(doc *conf.Value, risks []risk) []Setting {
	var found []Setting
	for _, r := range risks {
		for pattern := range strings.FieldsSeq(r.paths) {
			for _, m := range matches(doc, pattern) {
				if r.when(m.Member) {
					found = append(found, Setting{Name: m.name, Effect: r.effect, match: m})
				}
			}
		}
	}
	slices.SortStableFunc(found, Setting.compare)
	found = slices.CompactFunc(found, Setting.equal)
	// Two values can have one name, and neither may hide the other.
	count := map[string]int{}
	for i, s := range found {
		count[s.Name]++
		if n := count[s.Name]; n > 1 {
			found[i].Name += "~" + strconv.Itoa(n)
		}
	}
	return found
}

// settings records the risky values in a file.
func (s *scan) settings(file keyedPath, doc *conf.Value) {
	for _, setting := range findSettings(s.withoutOwnVariables(file, doc), s.src.risks()) {
		f := s.part(file, manifest.Part{
			Kind: extlock.Settings, Name: setting.Name, Item: setting.Name, Pointer: setting.pointer, Entry: setting.Value,
			Definition: &extlock.Definition{Raw: setting.raw()},
		}, nil)
		found := finding(RuleRiskySetting, extlock.Medium, path.Base(file.path), setting.Effect)
		found.Line = setting.Value.Line
		f.Findings = append(f.Findings, found)
	}
}

// Loosened returns the risky values that a file of this place gains, or has
// another of, when its text changes.
func (p LoadPath) Loosened(before, after string) []Setting {
	var gained []Setting
	for _, src := range p.risky {
		old := src.settingsIn(before)
		for _, s := range src.settingsIn(after) {
			if !slices.ContainsFunc(old, s.equal) {
				gained = append(gained, s)
			}
		}
	}
	return gained
}

func (s *source) settingsIn(text string) []Setting {
	// JSON5 accepts all that any host's reader of JSON does.
	doc, _ := conf.Parse([]byte(text), max(s.syntax, conf.JSON5)) // no host loads what does not parse
	return findSettings(doc, s.risks())
}

// SettingsAt returns the risky values that the project would have if a file of
// it held what read returns. Read is called only for a host's settings file.
func (m *Machine) SettingsAt(rel string, read func() []byte) []Item {
	v, done := m.view()
	sources := append(v.sources(extlock.Project), v.nestedAlong(path.Dir(rel))...)
	done()
	var items []Item
	for _, src := range sources {
		if src.risks == nil || src.path != rel {
			continue
		}
		doc, _ := conf.Parse(read(), src.syntax) // no host loads what does not parse
		s := scan{view: newView(m.env, nil), src: src}
		s.settings(src.keyedPath, doc)
		for _, f := range s.found {
			if !slices.ContainsFunc(items, func(it Item) bool { return it.Key == f.Key }) {
				f.Hosts, f.NeedsVersion2 = []string{src.by.id}, true
				items = append(items, f.Item)
			}
		}
	}
	return items
}

// commands declares the settings in a file that hold a command, and that only
// version 2 of the lock has. Each is a hook. Paths are as in a [risk].
func (b *builder) commands(at keyedPath, syntax conf.Syntax, traits trait, paths string) *source {
	read := func(doc *conf.Value) (parts []manifest.Part, errs []error) {
		for pattern := range strings.FieldsSeq(paths) {
			for _, m := range matches(doc, pattern) {
				if m.Value.Is(conf.Object) && m.Value.Get("command") == nil || !isSet(m.Member) {
					continue
				}
				def, err := manifest.Handler(m.Value)
				if words := m.Value.Get("command"); words.Is(conf.Array) {
					def, err = manifest.Handler(words)
				}
				if err != nil {
					errs = append(errs, fmt.Errorf("%w (%s)", err, m.name))
					continue
				}
				def.Raw = m.Value.JSON()
				parts = append(parts,
					manifest.Part{Kind: extlock.Hook, Name: m.name, Item: m.name, Definition: def, Pointer: m.pointer, Entry: m.Value})
			}
		}
		return parts, errs
	}
	return b.add(source{keyedPath: at, kind: extlock.Hook, syntax: syntax, read: read, traits: traits | hostOnly | version2})
}
