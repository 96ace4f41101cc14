package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/guarded"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/verify"
)

// A hookRun is one host's event, as the project around one folder sees it. It
// reads as little as the event needs: most calls end before any lock is read.
type hookRun struct {
	*Workspace
	*hookCall

	view *survey // nil until it is needed
	// broken holds why a scope's files cannot be used. That stops only the
	// calls which touch the scope's extensions. It is nil until they are read.
	broken map[*scope]error
	places *guarded.Places
}

// A hookCall is what the runs for one event share.
type hookCall struct {
	call     *hook.Call
	paths    hook.Paths
	runs     map[string]*hookRun // by working folder
	written  map[string]string   // what the call's earlier writes leave in settings files
	leaves   []hookText          // what the write in hand leaves
	approved []report.Event
}

// An objection is why a call is refused, and what a person can do about it.
type objection struct {
	reason string
	next   []report.Step
	about  *subject
	// retry says how the model may ask again, where only the form of the call is at fault.
	retry string
}

func objectf(format string, args ...any) *objection {
	return &objection{reason: fmt.Sprintf(format, args...)}
}

func (o *objection) then(why, command string) *objection {
	o.next = append(o.next, report.Step{Why: why, Command: command})
	return o
}

func (o *objection) instead(retry string) *objection {
	o.retry = retry
	return o
}

func (o *objection) steps() string {
	var b strings.Builder
	for _, step := range o.next {
		fmt.Fprintf(&b, "\n%s: %s", step.Why, report.Visible(step.Command))
	}
	return b.String()
}

// Hook judges what a host's event is about, in the project of the event's folder.
func Hook(ctx context.Context, opts Options, call *hook.Call) hook.Answer {
	opts.Cwd, opts.Global = call.Cwd, false
	w, err := Open(opts)
	if err != nil {
		return hook.Answer{Refusal: err.Error()}
	}
	h := &hookRun{Workspace: w, hookCall: &hookCall{call: call, runs: map[string]*hookRun{}, written: map[string]string{}}}
	h.runs[call.Cwd] = h
	defer func() {
		for _, run := range h.runs {
			run.Close()
		}
	}()
	if call.Start {
		return hook.Answer{State: h.sessionState(ctx)}
	}
	o := h.judgeCall(ctx)
	if o == nil {
		w.log(h.approved...)
		return hook.Answer{}
	}
	w.log(h.hookEvent(call, "refused", o.reason, o.about))
	advice := o.retry
	if advice == "" {
		if len(o.next) == 0 {
			o.then("Make the change by hand, then see what needs approval", "extlock audit")
		}
		advice = "Do not try another way. Tell the person that you work for, and ask them to decide, in a terminal of their own." + o.steps()
	}
	return hook.Answer{Refusal: report.Redacted("refused: "+report.Visible(o.reason)+".\n"+advice, w.secrets...)}
}

// LogRefusal records that a call was refused without a check.
func (w *Workspace) LogRefusal(call *hook.Call, reason string) {
	w.log(w.hookEvent(call, "refused", reason, nil))
}

func (w *Workspace) hookEvent(call *hook.Call, event, reason string, u *subject) report.Event {
	e := w.event("hook", event, reason, u)
	e.Host = call.Host
	// A credential is removed before the cut, which could hide its shape.
	const looked, kept = 64 << 10, 2000
	e.Call = cutText(secret.Redact(call.WithoutValues(cutText(call.Text, looked))), kept)
	return e
}

func cutText(s string, most int) string {
	if len(s) <= most {
		return s
	}
	for most > 0 && !utf8.RuneStart(s[most]) {
		most--
	}
	return s[:most] + "..."
}

func firstObjection[T any](list []T, judge func(T) *objection) *objection {
	for _, each := range list {
		if o := judge(each); o != nil {
			return o
		}
	}
	return nil
}

func (h *hookRun) judgeCall(ctx context.Context) *objection {
	c := h.call
	return firstObjection([]func() *objection{
		func() *objection { return firstObjection(c.Own, ownCommand) },
		func() *objection {
			return firstObjection(c.Installs, func(in cmdline.Install) *objection { return h.in(in.Cwd).installer(ctx, in) })
		},
		func() *objection {
			return firstObjection(c.Writes, func(w hook.Write) *objection { return h.write(ctx, w) })
		},
		func() *objection {
			return firstObjection(c.Uses, func(use hook.Use) *objection { return h.use(ctx, use) })
		},
		func() *objection { return h.staged(ctx, c.Staged) },
		h.unparsed,
	}, func(judge func() *objection) *objection { return judge() })
}

// in returns the run for another working folder, which may be another project's.
func (h *hookRun) in(dir string) *hookRun {
	if !filepath.IsAbs(dir) {
		return h
	}
	if h.runs[dir] == nil {
		opts := h.opts
		opts.Cwd = dir
		w, err := Open(opts)
		if err != nil { // it fails only on the home folder, which is the same
			return h
		}
		h.runs[dir] = &hookRun{Workspace: w, hookCall: h.hookCall}
	}
	return h.runs[dir]
}

func ownCommand(call cmdline.Call) *objection {
	o := objectf("this call of \"extlock %s\" approves something or takes a protection away, which only a person may do", call.Command)
	if call.Has("--trust") || call.Env["EXTLOCK_TRUST"] != "" {
		return o.then("Read extlock.toml and extlock.lock, then", "extlock trust")
	}
	words, last := slices.Concat(strings.Fields(call.Command), call.Args), []string(nil)
	if call.Command == "add" && len(words) > 2 { // a server's arguments
		words, last = words[:2:2], append([]string{"--"}, words[2:]...)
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
	return o.then("If they agree", report.CommandLine(report.ShellWord(words[0]), append(words[1:], last...)...))
}

// unparsed refuses a script that could not be followed, if it may matter.
func (h *hookRun) unparsed() *objection {
	c := h.call
	if c.Fault == nil {
		return nil
	}
	named := "an installer"
	if !cmdline.Mentions(c.Script) {
		if named = h.guarded().SpelledIn(c.Script); named == "" {
			return nil
		}
	}
	return objectf("the command names %s, and cannot be checked (%v)", named, c.Fault).
		instead("Send it again as plain shell, in shorter commands if it is long.")
}

// subjects returns what both scopes hold. They are listed once.
func (h *hookRun) subjects(ctx context.Context) []*subject {
	if h.readScopes(ctx); h.view == nil {
		h.view, _ = h.survey(h.user, h.project) // only a declaration can be at fault, and those have been read
	}
	return h.view.subjects
}

// readScopes reads the settings and the locks, once.
func (h *hookRun) readScopes(ctx context.Context) {
	if h.broken != nil {
		return
	}
	h.broken = map[*scope]error{}
	err := h.settle(ctx)
	if h.release(); err == nil {
		err = h.configure()
	}
	if err == nil {
		for _, s := range []*scope{h.user, h.project} {
			h.broken[s] = h.readLock(s, "hook")
			if len(h.call.Installs)+len(h.call.Writes) > 0 {
				h.seeEveryRelease(s)
			}
			if err == nil {
				_, err = h.declarations(s)
			}
		}
	}
	if err != nil {
		h.broken[h.user], h.broken[h.project] = err, err
		h.withoutSettings()
	}
}

// seeEveryRelease makes a scope's clients resolve as another installer would,
// which does not hold back a release that is too young.
func (h *hookRun) seeEveryRelease(s *scope) {
	if age := s.cfg.Policy.MinReleaseAge; age > 0 {
		s.cfg.Policy.MinReleaseAge = 0
		h.clientFor(s, true)
		h.clientFor(s, false)
		s.cfg.Policy.MinReleaseAge = age
	}
}

func (h *hookRun) scopeOf(kind extlock.Scope) *scope {
	if kind == extlock.User {
		return h.user
	}
	return h.project
}

// unusable objects to anything in a scope whose files cannot be read.
func (h *hookRun) unusable(s *scope, what string) *objection {
	err := h.broken[s]
	if err == nil {
		return nil
	}
	why, _, _ := strings.Cut(err.Error(), "\n")
	if refused, ok := errors.AsType[*RefusedError](err); ok && len(refused.Report.Notes) > 0 {
		why = s.lockPath() + " " + refused.Report.Notes[0].Message
	}
	return objectf("%s cannot be checked: %s", what, why).then("See what is wrong", s.command("verify"))
}

// requireTrust takes away what the lock of a project that is not trusted would approve.
func (u *subject) requireTrust() {
	if u.entry != nil && !u.scope.trusted {
		u.raise(verify.RuleUntrusted, "is only in the lock of a project that is not trusted")
		u.next = []report.Step{{Why: "Read extlock.toml and extlock.lock, then", Command: "extlock trust"}}
	}
}

// verdict asks the gate, and turns anything but leave into an objection.
func (h *hookRun) verdict(u *subject) *objection {
	r := h.report(h.newReport("hook"), u)
	if r.Verdict.Allowed() {
		return nil
	}
	var causes []string
	for _, row := range r.Extensions {
		for _, f := range row.Findings {
			if cause := strings.TrimSpace(f.Path + " " + f.Message); !f.Verdict.Allowed() && !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	return &objection{reason: u.title() + ": " + cutText(strings.Join(report.Few(causes, 3), "; "), 600), next: r.Extensions[0].Next, about: u}
}

// title names a subject for a model, so its name is quoted and cut short.
func (u *subject) title() string {
	return fmt.Sprintf("%s %q", cmp.Or(string(u.Key.Kind), "extension"), cutText(u.Name, 200))
}
