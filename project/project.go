// Package project checks extensions against the policy, lock and trust of a
// real project. It is what the commands check, verify and audit run.
//
// An installer opens the project, checks a reference, and installs the files of
// each result that is allowed. Those are the very bytes that were hashed and
// scanned, so a source that changes afterwards cannot slip others in.
//
// Every call reads the settings and the lock afresh. Nothing here changes a
// scope, except that a change which was interrupted is finished. [Project.Check]
// writes to extlock's cache.
package project

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
)

// Options say which project to open, and how. The zero value is the project of
// the current folder, as the extlock command would find it.
type Options struct {
	Dir  string   // a folder in the project; empty for the current one
	Env  []string // as NAME=value; nil for this process's environment
	Home string   // empty for the one that Env names

	// These are the command's flags of the same names. EXTLOCK_OFFLINE,
	// EXTLOCK_STRICT and EXTLOCK_TRUST in Env switch them on too.
	Global, Offline, Strict, Trust bool

	// Version is sent to services, and written in reports.
	Version string
	// Observer, if not nil, hears what happens beside the results.
	Observer Observer
}

// An Observer is told how a call is going. Its methods are called from any goroutine.
type Observer interface {
	// Progress is called as long work goes on. It is over when done equals total.
	Progress(label string, done, total int)
	// Notice says something that is not part of a result.
	Notice(message string)
	// Alert is a notice that a person has to see.
	Alert(message string)
}

// observed is the UI of a call that asks no questions.
type observed struct{ Observer }

func (observed) Confirm(preview *report.Report, question string) error {
	return scope.Silent{}.Confirm(preview, question)
}

// A Project is a project and its user. It is safe for concurrent use.
type Project struct {
	options scope.Options
	closed  atomic.Bool
}

// Errors that a call can wrap, beside that of its context. An extension that is refused is a result, and no error.
var (
	// ErrUsage is for a request that cannot be carried out as it was put, or a
	// configuration or lock that cannot be read.
	ErrUsage  = scope.ErrUsage
	ErrClosed = errors.New("the project is closed")
)

// A RefusedError says that the lock itself was refused, as it is when policy
// wants it signed and it is not.
type RefusedError struct {
	Report  *Report
	message string
}

func (e *RefusedError) Error() string { return e.message }

// Open finds the project. The caller has to close it.
func Open(opts Options) (*Project, error) {
	options := scope.Options{
		Cwd: opts.Dir, Home: opts.Home, Env: opts.Env, Version: cmp.Or(opts.Version, "library"), UI: scope.Silent{},
		Global: opts.Global, Offline: opts.Offline, Strict: opts.Strict, Trust: opts.Trust,
	}
	if opts.Env == nil {
		options.Env = os.Environ()
	}
	if opts.Observer != nil {
		options.UI = observed{opts.Observer}
	}
	options, err := options.Complete()
	if err != nil {
		return nil, callError{err}
	}
	return &Project{options: options}, nil
}

// Close ends the use of the project. The files of earlier results can still be read.
func (p *Project) Close() error {
	p.closed.Store(true)
	return nil
}

// A Request is a reference, and which part of its source is meant.
type Request struct {
	// Reference is written as for extlock add. A path starts at [Options.Dir].
	Reference string
	Skills    []string     // which of the source's skills, by name or folder; "*" for all
	Name      string       // in place of the extension's own name
	Kind      extlock.Kind // in place of the kind that it seems to be
	// Args and Env are added to a server's launch. Env holds NAME or NAME=VALUE.
	Args, Env []string
	// Signer, if set, has to have signed it, whatever the policy says.
	Signer Signer
	// SecondOpinion also sends its prose to the model under [second_opinion] in
	// the user's or the system's configuration. The model can only add findings.
	SecondOpinion bool
}

// A Signer is who has to have signed: a key, an identity with its issuer, or an
// authority. Files are given by their paths.
type Signer struct {
	Key, Root        string // PEM files
	Identity, Issuer string
	TrustedRoot      string // Sigstore's trusted root, in place of the one that is fetched
	// Bundle is a detached Sigstore bundle. With one, the reference is any file or
	// a "sha256:" digest, and only its signature is checked.
	Bundle string
}

// Check resolves a reference, checks its signature, scans it, applies the
// policy, and compares it with its entry if the lock has one. It gives a result
// for each extension that the request selects. A source that cannot be reached
// gives one result, whose verdict is incomplete.
func (p *Project) Check(ctx context.Context, request Request) (Results, error) {
	want := evidence.Want{
		Reference: request.Reference, Skills: request.Skills, Name: request.Name, Kind: request.Kind,
		Setup: definition.Setup{Args: request.Args, Env: request.Env},
	}
	s := request.Signer
	by := command.SignedBy{Bundle: s.Bundle, Key: s.Key, Root: s.Root, TrustedRoot: s.TrustedRoot, Identity: s.Identity, Issuer: s.Issuer}
	options := p.options
	options.SecondOpinion = request.SecondOpinion
	var checked command.Checked
	r, err := p.run(ctx, func() (_ *report.Report, err error) {
		checked, err = command.Check(ctx, options, want, by)
		return checked.Report, err
	})
	if err != nil {
		return nil, err
	}
	results := r.Results()
	for i, ext := range checked.Judged {
		results[i].takeFiles(ext)
	}
	return results, nil
}

// A VerifyRequest narrows or widens [Project.Verify]. The zero value is everything in the scope.
type VerifyRequest struct {
	Names []string // only these extensions
	Hosts []string // only what these hosts load
	Probe bool     // also start or contact each server, and compare its tools
	Patch bool     // put the lines that differ in the written report
}

// Verify compares what is on disk with the lock and the policy. Unless it probes, it makes no request.
func (p *Project) Verify(ctx context.Context, request VerifyRequest) (*Report, error) {
	return p.run(ctx, func() (*report.Report, error) {
		opts := command.VerifyOptions{Hosts: request.Hosts, Probe: request.Probe, Patch: request.Patch}
		return command.Verify(ctx, p.options, request.Names, opts)
	})
}

// An AuditRequest narrows or widens [Project.Audit].
type AuditRequest struct {
	Hosts  []string // only what these hosts load
	Online bool     // also look packages up in OSV
}

// Audit finds and scans everything that any host loads, in the project and for
// the user, and compares it with the locks that exist.
func (p *Project) Audit(ctx context.Context, request AuditRequest) (*Report, error) {
	return p.run(ctx, func() (*report.Report, error) {
		return command.Audit(ctx, p.options, command.AuditOptions{Hosts: request.Hosts, Online: request.Online})
	})
}

func (p *Project) run(ctx context.Context, do func() (*report.Report, error)) (*Report, error) {
	if p.closed.Load() {
		return nil, ErrClosed
	}
	r, err := do()
	err = cmp.Or(scope.Interruption(ctx), err)
	if refused, ok := errors.AsType[*scope.RefusedError](err); ok {
		return nil, &RefusedError{Report: p.report(refused.Report), message: report.Message(scope.Describe(err))}
	} else if err != nil {
		return nil, callError{err}
	}
	return p.report(r), nil
}
