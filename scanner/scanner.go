// Package scanner says what an agent's extension can do, and finds behaviour
// that is harmful or hidden. It reads files and never runs them, uses no
// network, and changes nothing.
//
// A finding of high or critical severity is meant to block, medium to be
// reviewed, and low or info to pass. No findings is not proof of safety.
package scanner

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/engine"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/names"
	"github.com/extlock/extlock/scanner/internal/reach"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Options describe what is scanned. The zero value is ready.
type Options struct {
	Kind   extlock.Kind
	Name   string // the extension's or package's name, for look-alikes
	Limits extlock.Limits
	// Parts are folders or files, such as a plugin's skills, whose capabilities
	// are also wanted apart. They count as loaded by the host. Only [Scan] uses them.
	Parts []string
	// Launch says how a server's or a hook's entry starts the files. Only [Scan]
	// uses it. Without it, every program that a package declares counts as
	// started, and so does every file of a hook, or of a folder that declares none.
	Launch *Launch
}

// A Launch is what a server's or a hook's entry starts. If it names something
// that is not among the files, all of them count as started.
type Launch struct {
	Files   []string // the scripts that it runs, or folders of them, as paths in the files scanned
	Program string   // the package's program, as its "bin" or console scripts name it; empty for any
	Args    []string // what the script or program is given, such as a subcommand
}

// A Result is the same for the same input, in the same order.
type Result struct {
	// Findings are sorted worst first. Few of one rule are kept for one file.
	Findings []extlock.Finding
	// Capabilities are sorted and unique, and hold no secret and no path of one
	// machine. A class with too many subjects has the subject "*" for the rest.
	Capabilities []extlock.Capability
	// Parts has the capabilities of the files in each of [Options.Parts].
	Parts map[string][]extlock.Capability
	// Problems are the files that could not be read.
	Problems []extlock.Problem
}

// Rules returns every rule that a finding can name, sorted by ID.
func Rules() []extlock.Rule { return rule.Table() }

// Scan reads every file in fsys, following no link. A file past one of the
// limits gives a finding of [extlock.RuleLimit], and the others are still read.
func Scan(ctx context.Context, fsys fs.FS, opts Options) Result {
	var out flow.Collector
	limits := opts.Limits.OrDefault()
	if _, listed := fsys.(*tree.Tree); !listed {
		fsys = &lenient{FS: fsys, out: &out, entries: limits.Entries, depth: limits.PathDepth}
	}
	// The engine applies the limits file by file.
	t, err := tree.From(fsys,
		extlock.Limits{BundleBytes: math.MaxInt64 / 2, FileBytes: math.MaxInt64 / 2, Entries: math.MaxInt, PathDepth: math.MaxInt})
	var parts map[string][]extlock.Capability
	if err != nil {
		out.Problem(".", err.Error())
	} else {
		bundle := engine.New(ctx, t, opts.Kind, limits)
		parts = bundle.ScanParts(&out, opts.Parts)
		bundle.Weigh(&out, opts.Parts, (*reach.Launch)(opts.Launch))
	}
	lookAlike(&out, opts)
	r := result(&out)
	r.Parts = parts
	return r
}

func lookAlike(out *flow.Collector, opts Options) {
	// A skill is named after its subject, so a near miss means less than in a package's name.
	if original, sure := names.Imitates("", opts.Name); original != "" {
		severity := flow.Worse(sure && opts.Kind == extlock.MCP, extlock.High, flow.Worse(sure, extlock.Medium, extlock.Low))
		if opts.Kind == extlock.MCP || strings.ReplaceAll(original, ".", "") != strings.ReplaceAll(opts.Name, "-", "") {
			out.Add(extlock.Finding{Rule: rule.LookAlike, Severity: severity,
				Message: "is named " + opts.Name + ", which looks like " + original})
		}
	}
}

func result(out *flow.Collector) Result {
	var r Result
	r.Findings, r.Capabilities, r.Problems = out.Results()
	return r
}

// lenient lists what it can of a file system, so that one folder that is
// unreadable, too deep or too full does not cost the findings in the others.
type lenient struct {
	fs.FS
	out            *flow.Collector
	entries, depth int
}

func (l *lenient) ReadDir(name string) ([]fs.DirEntry, error) {
	refuse := func(reason string) {
		l.out.Add(extlock.Finding{Rule: extlock.RuleLimit, Severity: extlock.High, Path: name, Message: reason})
	}
	if strings.Count(name, "/") >= l.depth {
		refuse("is deeper than the limit on folders (limits.path_depth)")
		return nil, nil
	}
	list, err := fs.ReadDir(l.FS, name)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		l.out.Problem(name, "cannot be listed: "+err.Error())
	}
	if len(list) > l.entries {
		refuse("takes the bundle past the limit on entries (limits.entries)")
		list = list[:l.entries]
	}
	l.entries -= len(list)
	return list, nil
}

func (l *lenient) ReadLink(name string) (string, error)   { return fs.ReadLink(l.FS, name) }
func (l *lenient) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(l.FS, name) }
