package host

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/secret"
)

func finding(rule string, severity extlock.Severity, path, message string) extlock.Finding {
	return extlock.Finding{Rule: rule, Severity: severity, Path: path, Message: message}
}

func (b *builder) note(f extlock.Finding) { b.notes = append(b.notes, Note{Host: b.id, Finding: f}) }

// notice runs check when the inventory covers the scope of at.
func (b *builder) notice(at keyedPath, check func()) {
	b.notices = append(b.notices, func(in scopeSet) {
		if at.abs != "" && in[at.scope] {
			check()
		}
	})
}

// installsItself notes that the settings in a file let the host fetch code unasked.
func (b *builder) installsItself(at keyedPath, severity extlock.Severity, message string) {
	b.notice(at, func() { b.note(finding(ruleAutoInstall, severity, at.abs, message)) })
}

// private declares files that exist to hold credentials.
func (b *builder) private(files ...keyedPath) {
	for _, at := range files {
		b.notice(at, func() { b.checkMode(at) })
	}
}

func (b *builder) checkMode(at keyedPath) {
	in, err := os.Stat(at.abs)
	if err != nil || b.env.GOOS == "windows" || !in.Mode().IsRegular() || in.Size() == 0 || in.Mode()&0o004 == 0 {
		return
	}
	for dir := filepath.Dir(at.abs); dir != b.env.Home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if folder, err := os.Stat(dir); err == nil && folder.Mode()&0o001 == 0 {
			return
		}
	}
	b.note(finding(ruleReadable, extlock.Medium, at.abs,
		fmt.Sprintf("holds credentials, and other users can read it (mode %04o); run chmod 600 on it", in.Mode().Perm())))
}

// credentials declares a settings file that may hold credentials. Those in
// the entries of servers and hooks are reported with the entry, not here.
func (b *builder) credentials(at keyedPath, syntax conf.Syntax) {
	b.notice(at, func() {
		doc, _ := b.parse(at.abs, syntax)
		if len(literals(doc)) == 0 {
			return
		}
		severity := extlock.Medium
		if at.scope == extlock.User {
			b.checkMode(at)
			severity = extlock.Low // many hosts have no other place for a key
		}
		rest := without(doc, []string{"hooks"})
		for _, s := range b.sources {
			if s.kind == extlock.MCP && s.abs == at.abs {
				_, table := s.table.find(doc)
				rest = without(rest, table)
			}
		}
		for _, l := range literals(rest) {
			f := finding(ruleSecret, severity, at.abs, l.Where+" holds a literal credential")
			f.Line = lineOf(rest, l.Value)
			b.note(f)
		}
	})
}

func literals(doc *conf.Value) []secret.Literal {
	masked, _ := secret.MaskV1(doc.JSON(), nil) // it is valid JSON
	return masked.Secrets
}

// without returns doc less the member at a path.
func without(doc *conf.Value, at []string) *conf.Value {
	if len(at) == 0 {
		return nil
	}
	if doc.Get(at[0]) == nil {
		return doc
	}
	return doc.With(at[0], without(doc.Get(at[0]), at[1:]))
}

func lineOf(v *conf.Value, text string) int {
	if strings.Contains(v.Str(), text) {
		return v.Line
	}
	children := slices.Clone(v.List())
	for _, m := range v.Fields() {
		children = append(children, m.Value)
	}
	for _, child := range children {
		if line := lineOf(child, text); line > 0 {
			return line
		}
	}
	return 0
}

// inheritsEnv marks a local server that gets variables it did not ask for.
func (f *found) inheritsEnv(severity extlock.Severity, message string) {
	if !f.is(extlock.MCP) || f.Definition.Transport != extlock.Stdio {
		return
	}
	// extlock run passes on only what the entry declares.
	if program := filepath.Base(f.Definition.Command); strings.TrimSuffix(program, ".exe") != "extlock" {
		f.Findings = append(f.Findings, finding(ruleInheritsEnv, severity, "", message))
	}
}

// noteStrayServers notes each settings file that lists servers where no host of that file reads them.
func (v *view) noteStrayServers(sources []*source) {
	read := map[string][]string{} // the tables that some host reads, by file
	for _, s := range sources {
		if s.kind == extlock.MCP {
			_, at := s.table.find(v.docs[docKey{s.abs, s.syntax}].value)
			read[s.abs] = append(read[s.abs], strings.Join(at, "."))
		}
	}
	isServer := func(m conf.Member) bool { return m.Value.First("command", "url").Strings() != nil }
	for _, s := range sources {
		doc := v.docs[docKey{s.abs, s.syntax}].value
		if doc == nil || !s.kind.Defined() || s.has(borrowed|catalog|keysOnly) {
			continue
		}
		for _, key := range []string{"mcpServers", "mcp_servers", "servers", "context_servers", "mcp", "mcp.servers"} {
			table := doc.Get(strings.Split(key, ".")...)
			if slices.Contains(read[s.abs], key) || !slices.ContainsFunc(table.Fields(), isServer) {
				continue
			}
			f := finding(RuleStrayServers, extlock.Info, s.abs,
				fmt.Sprintf("has servers under %q, where its host does not look, so they are neither listed nor locked", key))
			f.Line = table.Line
			s.by.note(f)
		}
	}
}
