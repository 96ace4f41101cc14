// Package hookcheck judges a tool call that a host is about to make for a model.
// Package agent/hook reads the host's event and writes the answer. This package
// says whether what the call installs, writes or uses may go ahead.
//
// An extension is judged by package decide, as it is in any command. The hook
// also refuses calls that are no extension: a write to a host's settings, or an
// approval by the model. It reads as little as an event needs, since it runs
// before every tool call.
package hookcheck

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/agent/guarded"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A checker judges one call as the project around one folder sees it.
type checker struct {
	*scope.Shared
	*event
	usual  *scope.Scope   // the scope that a command in this folder is about
	survey *survey.Survey // nil until it is needed
	// broken holds why a scope's files cannot be used. That stops only the calls
	// which touch the scope's extensions. It is nil until the files are read.
	broken map[*scope.Scope]error
	places *guarded.Places // nil until they are needed
}

// An event is what the checkers of one call share.
type event struct {
	call     *hook.Call
	paths    hook.Paths
	checkers map[string]*checker // by working folder
	// written holds what the call's earlier writes leave in settings files, and
	// pending what the write in hand does.
	written, pending map[string]string
	approvals        []report.Event
	instructions     map[*scope.Scope]string // see [instructionEntries]
}

func open(options scope.Options, call *hook.Call) (*scope.Scope, error) {
	options.Cwd, options.Global = call.Cwd, false
	// Another installer does not hold back a release that is too new.
	return scope.Open(options, scope.Mode{Command: "hook", Unattended: true, AnyRelease: true})
}

// Judge answers a host's event, in the project of the event's folder.
func Judge(ctx context.Context, options scope.Options, call *hook.Call) hook.Answer {
	s, err := open(options, call)
	if err != nil {
		return hook.Answer{Refusal: err.Error()}
	}
	c := &checker{Shared: s.Shared, usual: s, event: &event{call: call, written: map[string]string{}, pending: map[string]string{}}}
	c.checkers, c.instructions = map[string]*checker{call.Cwd: c}, map[*scope.Scope]string{}
	defer func() {
		for _, each := range c.checkers {
			each.Close()
		}
	}()
	if call.Start {
		return c.startingState(ctx)
	}
	refused := c.judgeCall(ctx)
	if refused == nil {
		s.Log(c.approvals...)
		return hook.Answer{}
	}
	event := s.Event("refused", refused.reason)
	if refused.about != nil {
		event = refused.about.Event("refused", refused.reason)
	}
	s.Log(withCall(event, call))
	return hook.Answer{Refusal: report.Redacted(refused.forModel(), s.Secrets()...)}
}

// LogRefusal records that a call was refused without a check.
func LogRefusal(options scope.Options, call *hook.Call, reason string) {
	if s, err := open(options, call); err == nil {
		s.Log(withCall(s.Event("refused", reason), call))
	}
}

func withCall(event report.Event, call *hook.Call) report.Event {
	// A credential is removed before the last cut, which could hide its shape.
	const read, kept = 64 << 10, 2000
	event.Host, event.Call = call.Host, text.Cut(secret.Redact(call.WithoutValues(text.Cut(call.Text, read))), kept)
	return event
}

func (c *checker) approve(ext *extension.Extension, reason string) {
	c.approvals = append(c.approvals, withCall(ext.Event("allowed", reason), c.call))
}

func (c *checker) judgeCall(ctx context.Context) *refusal {
	if len(c.call.Own) > 0 {
		return ownCommand(c.call.Own[0])
	}
	for _, install := range c.call.Installs {
		if refused := c.in(install.Cwd).installer(ctx, install); refused != nil {
			return refused
		}
	}
	for _, write := range c.call.Writes {
		if refused := c.write(ctx, write); refused != nil {
			return refused
		}
	}
	if refused := c.uses(ctx); refused != nil {
		return refused
	}
	if refused := c.staged(ctx); refused != nil {
		return refused
	}
	return c.unparsed()
}

// in returns the checker for another working folder, which may be another project's.
func (c *checker) in(dir string) *checker {
	if !filepath.IsAbs(dir) {
		return c
	}
	if c.checkers[dir] == nil {
		s := c.OpenAt(dir, true)
		c.checkers[dir] = &checker{Shared: s.Shared, usual: s, event: c.event}
	}
	return c.checkers[dir]
}

// ownCommand refuses a call of extlock that only a person may make, and spells it for that person.
func ownCommand(call cmdline.Call) *refusal {
	refused := refuse("this call of \"extlock %s\" approves something or takes a protection away, which only a person may do", call.Command)
	if call.Has("--trust") || call.Env["EXTLOCK_TRUST"] != "" {
		return refused.thenTrust()
	}
	words := slices.Concat(strings.Fields(call.Command), call.Args)
	var serverArgs []string
	if call.Command == "add" && len(words) > 2 {
		words, serverArgs = words[:2:2], append([]string{"--"}, words[2:]...)
	}
	for _, flag := range slices.Sorted(maps.Keys(call.Flags)) {
		switch value := call.Flags[flag]; {
		case flag == "--yes" || flag == "-y": // a person is to see the question
		case flag == "--env":
			for _, setting := range call.Settings {
				words = append(words, flag, setting)
			}
		case value == "true":
			words = append(words, flag)
		default:
			words = append(words, flag+"="+value)
		}
	}
	return refused.then("If they agree", report.CommandLine(report.ShellWord(words[0]), append(words[1:], serverArgs...)...))
}

// unparsed refuses a script that could not be followed, if it may matter.
func (c *checker) unparsed() *refusal {
	if c.call.Fault == nil {
		return nil
	}
	named := "an installer"
	if !cmdline.Mentions(c.call.Script) {
		named = c.guarded().SpelledIn(c.call.Script)
	}
	if named == "" {
		return nil
	}
	return refuse("the command names %s, and cannot be checked (%v)", named, c.call.Fault).
		instead("Send it again as plain shell, in shorter commands if it is long.")
}

// refs returns what both scopes hold. They are surveyed once.
func (c *checker) refs(ctx context.Context) []*extension.Ref {
	c.readScopes(ctx)
	if c.survey == nil {
		c.survey, _ = survey.Take(c.User, c.Project) // only a declaration can be at fault, and those have been read
	}
	return c.survey.Refs
}

// readScopes reads the settings and the locks, once.
func (c *checker) readScopes(ctx context.Context) {
	if c.broken != nil {
		return
	}
	c.broken = map[*scope.Scope]error{}
	if !c.usual.IsUser() {
		c.Store.NoteProject(c.usual.Dir)
	}
	if err := c.readFiles(ctx); err != nil {
		c.broken[c.User], c.broken[c.Project] = err, err
		c.UseDefaults()
	}
}

func (c *checker) readFiles(ctx context.Context) error {
	err := c.usual.Settle(ctx)
	c.Release()
	if err != nil {
		return err
	}
	if err := c.ReadSettings(); err != nil {
		return err
	}
	for _, s := range []*scope.Scope{c.User, c.Project} {
		c.broken[s] = s.ReadLock()
		if _, err := s.Declarations(); err != nil {
			return err
		}
	}
	return nil
}

// unusable refuses anything in a scope whose files cannot be read.
func (c *checker) unusable(s *scope.Scope, what string) *refusal {
	if c.broken[s] == nil {
		return nil
	}
	why, _, _ := strings.Cut(scope.Describe(c.broken[s]), "\n")
	return refuse("%s cannot be checked: %s", what, why).then("See what is wrong", s.Command("verify"))
}
