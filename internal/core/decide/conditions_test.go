package decide

import (
	"errors"
	"slices"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

var purposes = map[string]Purpose{
	"load": Load, "use": Use, "edit": Edit, "watch": Watch, "start": Start, "pin": Pin, "listed": Listed, "adopt": Adopt,
	"accept": Accept, "install": Install, "arrive": Arrive, "replace": Replace, "scan": Scan, "remove": Remove, "probe": Load | Probe,
	"hold": Install | Hold,
}

// lockedSkill returns a clean, unchanged skill of a project with a lock.
func lockedSkill(t *testing.T, trusted bool) *extension.Extension {
	home := t.TempDir()
	s, err := scope.Open(scope.Options{Home: home, Cwd: t.TempDir()}, scope.Mode{Kind: extlock.Project})
	if err != nil {
		t.Fatal(err)
	}
	s.UseDefaults()
	s.Trusted, s.Config.Exceptions = trusted, trusted
	s.Lock, s.LockText = new(lockfile.Lock), []byte("a lock")

	key := extlock.Key{Kind: extlock.Skill, Root: "project", Path: ".claude/skills/notes"}
	entry := lockfile.Entry{Key: key, Name: "notes", Findings: new(lockfile.Findings)}
	ext := extension.New(extension.Ref{Item: host.Item{Key: key, Name: "notes"}, Scope: s, Entry: &entry})
	ext.Fingerprint, ext.Scanned, ext.Signature = entry.Fingerprint(), true, &extlock.Signature{Status: extlock.Unsigned}
	return ext
}

func asServer(command string, args ...string) func(*extension.Extension) {
	return func(e *extension.Extension) {
		def := extlock.Definition{Transport: extlock.Stdio, Command: command, Args: args, Env: map[string]string{}}
		e.Key.Kind, e.Definition, e.Pointer = extlock.MCP, &def, []string{"mcpServers", "notes"}
		e.Servers = []extension.Server{{Kind: extlock.MCP, Own: true, Definition: def,
			Facts: definition.Describe(def, nil, definition.Loose)}}
	}
}

func allBut(names ...string) (rest []string) {
	for name := range purposes {
		if !slices.Contains(names, name) {
			rest = append(rest, name)
		}
	}
	return rest
}

// TestConditions tries every purpose on each situation, in a project that is trusted and one that is not.
func TestConditions(t *testing.T) {
	for _, test := range []struct {
		name  string
		setUp func(*extension.Extension)
		rule  string
		// These list the purposes that get the rule's finding. No other purpose may.
		untrusted, trusted []string
	}{
		{
			name: "a locked skill", setUp: func(*extension.Extension) {},
			rule: verify.RuleUntrusted, untrusted: []string{"use", "arrive", "start", "probe", "hold"},
		},
		{
			name: "a locked server", setUp: asServer("node", "server.js"),
			rule: verify.RuleUntrusted, untrusted: []string{"use", "arrive", "start", "probe", "hold", "pin"},
		},
		{
			name: "a server whose entry switches trust on",
			setUp: func(e *extension.Extension) {
				asServer("node", "server.js")(e)
				e.Definition.Env["EXTLOCK_TRUST"] = "1"
			},
			rule: verify.RuleUntrusted, untrusted: []string{"use", "arrive", "start", "probe", "hold", "pin"}, trusted: []string{"start"},
		},
		{
			name:  "a skill of a project with no files of extlock's",
			setUp: func(e *extension.Extension) { e.Entry, e.Scope.Lock, e.Scope.LockText = nil, nil, nil },
			rule:  verify.RuleUntrusted, untrusted: []string{"hold"},
		},
		{
			name: "a signer that only the project's lock claims",
			setUp: func(e *extension.Extension) {
				e.SignerClaimed, e.Scope.User.Config.Policy.RequireSignature = true, true
			},
			rule: verify.RuleUntrusted, untrusted: allBut("scan", "remove"),
		},
		{
			name: "a skill that the project calls editable",
			setUp: func(e *extension.Extension) {
				e.Decl = &scope.Declaration{Declaration: config.Declaration{Editable: true}}
			},
			rule: verify.RuleUntrusted, untrusted: []string{"use", "arrive", "start", "probe", "hold", "adopt", "accept"},
		},
		{
			name:  "a name that another source has",
			setUp: func(e *extension.Extension) { e.Namesake = e.Entry },
			rule:  verify.RuleOccupied, untrusted: allBut("scan", "remove"), trusted: allBut("scan", "remove"),
		},
	} {
		for trusted, want := range map[bool][]string{false: test.untrusted, true: test.trusted} {
			ext := lockedSkill(t, trusted)
			test.setUp(ext)
			for name, purpose := range purposes {
				result := For(ext, purpose).Judge()
				if got := result.Found(test.rule); got != slices.Contains(want, name) || got && result.Allowed() {
					t.Errorf("%s, trusted %t, %s: got %s with %v", test.name, trusted, name, result.Verdict, result.Findings)
				}
			}
		}
	}
}

func TestInstallOfWhatIsNotLocked(t *testing.T) {
	for _, test := range []struct {
		name                   string
		cleanInstalls, scanned bool
		severity               extlock.Severity
		want                   bool
	}{
		{name: "by default", scanned: true, severity: extlock.Low},
		{name: "clean, where policy allows that", cleanInstalls: true, scanned: true, severity: extlock.Low, want: true},
		{name: "with a finding to review", cleanInstalls: true, scanned: true, severity: extlock.Medium},
		{name: "not scanned", cleanInstalls: true, severity: extlock.Low},
	} {
		ext := lockedSkill(t, true)
		ext.Entry, ext.Scanned, ext.Scope.Config.AllowCleanInstalls = nil, test.scanned, test.cleanInstalls
		ext.Findings = []extlock.Finding{{Rule: "persistence", Severity: test.severity}}
		if result := For(ext, Arrive).Judge(); result.Allowed() != test.want || result.Found(verify.RuleUnlocked) == test.want {
			t.Errorf("%s: got %s with %v", test.name, result.Verdict, result.Findings)
		}
	}
}

func TestPinNeedsLockedCode(t *testing.T) {
	ext := lockedSkill(t, true)
	asServer("npx", "-y", "notes@1.0.0")(ext)
	result := For(ext, Pin).Judge()
	if result.Allowed() || !errors.Is(errors.Join(result.Evidence.Errors...), ErrCodeNotLocked) {
		t.Errorf("got %s with %v", result.Verdict, result.Findings)
	}
}
