package workspace

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// projectScripts is the folder under which a definition's scripts are listed
// when they lie in the project.
const projectScripts = "project"

// serverFacts are what a server's or hook's definition says.
type serverFacts struct {
	server.Facts
	shown    string
	secrets  []string
	coverage lockfile.Coverage
	// plain is the definition as it is without extlock run, and pinned says
	// whether it has that.
	plain  extlock.Definition
	pinned bool
}

func (u *subject) showServer(row *report.Extension) {
	row.Definition, row.Coverage, row.Runs, row.Pinned = u.server.shown, string(u.coverage()), u.server.References, u.server.pinned
	row.Packages, row.Image = u.code.Packages, u.code.Image
}

func (u *subject) coverage() lockfile.Coverage {
	if !u.code.IsZero() {
		return lockfile.CoverageFull
	}
	return u.server.coverage
}

// prefixes are the folders that a definition's fingerprint does not depend on.
// The user's lock is read from every project, so there only home is one.
func (w *Workspace) prefixes(s *scope) []secret.Prefix {
	home := secret.Prefix{Path: w.opts.Home, Placeholder: "home"}
	if s.kind == extlock.User {
		return []secret.Prefix{home}
	}
	return []secret.Prefix{{Path: s.dir, Placeholder: projectScripts}, home}
}

// describe reads a subject's definition, and returns its canonical form.
func (w *Workspace) describe(u *subject) (tree.Entry, error) {
	plain, pinned := w.unpinned(u)
	mask := secret.MaskV2
	if u.scope.lock.Version() < lockfile.Latest {
		mask = secret.MaskV1
	}
	masked, err := mask(plain.Raw, w.prefixes(u.scope))
	if err != nil {
		return tree.Entry{}, fmt.Errorf("cannot read its definition: %w", err)
	}
	u.server = serverFacts{shown: withoutPasswords(plain.Command, string(masked.Shown)), plain: plain, pinned: pinned}
	for _, literal := range masked.Secrets {
		u.server.secrets = append(u.server.secrets, literal.Value)
	}
	w.conceal(u.server.secrets...)
	if u.Key.Kind.Defined() {
		hold := server.Loose
		if !u.code.IsZero() {
			if hold = server.Recorded; pinned {
				hold = server.Enforced
			}
		}
		u.server.Facts = server.Describe(plain, masked.Secrets, hold)
		u.ev.Runs = append(u.ev.Runs, u.server.Runs...)
		for _, p := range deps.Unchecked(deps.Options{AllowScripts: u.scope.cfg.Run.AllowScripts}, u.code.Packages) {
			u.raise(verify.RuleNote, "the files of %s are not checked, since its install scripts may run", p.Name)
		}
		if !u.Generated {
			u.ev.Findings = append(u.ev.Findings, u.server.Findings...)
		}
		u.server.coverage = lockfile.CoverageDefinition
	}
	return tree.Bytes(lockfile.DefinitionPath, masked.JSON), nil
}

// definitionFiles returns a definition, and the local scripts that it runs.
func (w *Workspace) definitionFiles(u *subject) ([]tree.Entry, error) {
	definition, err := w.describe(u)
	if err != nil {
		return nil, err
	}
	files := map[string]tree.Entry{definition.Path: definition}
	full := u.server.Local
	bundled, err := w.bundledFiles(u)
	if err != nil {
		return nil, err
	}
	named := map[string]string{} // the path behind each name
	// Of several scripts with one name the last has it, as it does in version 1.
	for _, script := range slices.Backward(u.server.Scripts) {
		path := w.scriptPath(u, script)
		t, err := tree.Dir(path, u.scope.cfg.Limits, func(string, bool) bool { return true })
		switch {
		case os.IsPermission(err):
			return nil, err
		case err != nil || len(t.Entries()) == 0: // not there, or a folder
			full = false
			continue
		}
		e := t.Entries()[0]
		name := w.scriptName(u.scope, path)
		e.Path = name
		for n := 2; named[e.Path] != "" && named[e.Path] != path; n++ {
			e.Path = strings.Replace(name, "/", fmt.Sprintf("-%d/", n), 1)
		}
		if e.Path != name && u.scope.lock.Version() < lockfile.Latest {
			u.raise(verify.RuleLockUpgrade, "runs %s, which this lock cannot tell from %s and does not hold; run: %s", path, named[name], u.scope.command("lock --upgrade"))
			full = false
			continue
		}
		files[e.Path], named[e.Path] = e, path
	}
	for _, e := range bundled {
		files[e.Path] = e
	}
	if full {
		u.server.coverage = lockfile.CoverageFull
	}
	return slices.Collect(maps.Values(files)), nil
}

// scriptPath is where a command finds a script, or "" if that depends on a
// variable that only the host knows.
func (w *Workspace) scriptPath(u *subject, script string) string {
	path, missing := server.Expand(script, func(name string) (string, bool) {
		if name == "HOME" || name == "USERPROFILE" {
			return w.opts.Home, true
		}
		value, ok := u.Vars[name]
		return value, ok
	})
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(w.opts.Home, rest)
	}
	switch {
	case missing != nil || !filepath.IsAbs(path) && u.Dir == "":
		return ""
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(u.Dir, path)
}

// scriptName is a script's name in a lock, which holds no absolute path.
func (w *Workspace) scriptName(s *scope, path string) string {
	for _, prefix := range w.prefixes(s) {
		if rel, ok := store.Within(prefix.Path, path); ok {
			return prefix.Placeholder + "/" + rel
		}
	}
	return "elsewhere/" + filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path)
}

// describePart reads a definition that its plugin's files cover.
func (w *Workspace) describePart(part *subject, scan bool) {
	definition, err := w.describe(part)
	if err == nil {
		part.table, err = lockfile.Hash(tree.New([]tree.Entry{definition}), part.scope.cfg.Limits)
	}
	part.fail(err)
	// The file may declare others too: keep only what is said of this one.
	part.ev.Findings = slices.DeleteFunc(part.ev.Findings, func(f extlock.Finding) bool { return f.Path != "" })
	if part.server.Local {
		part.server.coverage = lockfile.CoverageFull
	}
	if scan {
		part.ev.Capabilities = scanner.ScanDefinition(part.server.plain, scanner.Options{Kind: part.Key.Kind, Name: part.Name}).Capabilities
	}
}

// withoutPasswords hides the passwords that only their program gives away,
// as in "sshpass -p". They still count in the fingerprint.
func withoutPasswords(command, shown string) string {
	program, _, _ := strings.Cut(command, " ")
	program = filepath.Base(program) + " " // in the JSON, the arguments come before it
	return strings.TrimPrefix(secret.Redact(program+shown), secret.Redact(program))
}
