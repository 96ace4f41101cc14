package command

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/cached"
	"github.com/extlock/extlock/verify"
)

// ListOptions are the flags of list.
type ListOptions struct {
	All     bool   // the user's scope, and every project that extlock has seen
	Machine string // in place of the host's name
}

// List returns a row for each extension and package, and the home folder. It makes no request, and writes nothing.
// With All, a scope that cannot be read is a problem, and the others are still listed.
func List(ctx context.Context, options scope.Options, opts ListOptions) (inventory report.Inventory, home string, err error) {
	s, err := scope.Open(options, scope.Mode{Command: "list", Offline: true})
	if err != nil {
		return inventory, "", err
	}
	defer s.Close()
	host, _ := os.Hostname() // without one, the rows have none
	l := &lister{Inventory: report.Inventory{Schema: 1}, caches: cached.New(s.OwnEnv(), s.Home), listed: map[[2]string]bool{}}
	l.like = report.Item{Machine: cmp.Or(opts.Machine, host), User: userName(s), Time: wholeSeconds(s.Now)}
	if !opts.All {
		err = l.list(ctx, s)
	} else {
		// A host may keep a project's own servers in the user's settings, so that scope is read from each project.
		for _, each := range append([]*scope.Scope{s}, s.SeenProjects()...) {
			if err := l.list(ctx, each.User, each.Project); err != nil {
				l.problem(extlock.Problem{Path: each.Dir, Message: scope.Describe(err)})
			}
			each.Close()
		}
	}
	if err = cmp.Or(scope.Interruption(ctx), err); err != nil {
		return inventory, "", err
	}
	slices.SortStableFunc(l.Rows, func(a, b report.Item) int { return strings.Compare(a.Project, b.Project) })
	l.Secrets = s.Secrets()
	return l.Inventory, s.Home, nil
}

type lister struct {
	report.Inventory
	like   report.Item // what all rows share
	caches *cached.Caches
	listed map[[2]string]bool // by key, and path or project
}

func (l *lister) problem(p extlock.Problem) {
	if !slices.Contains(l.Problems, p) {
		l.Problems = append(l.Problems, p)
	}
}

// list adds what some scopes of one command hold. What a broken file hides is listed all the same, as if it were in no lock.
func (l *lister) list(ctx context.Context, scopes ...*scope.Scope) error {
	s := scopes[0]
	fault := s.ReadSettings()
	if fault != nil {
		s.UseDefaults()
	} else {
		for _, each := range scopes {
			fault = cmp.Or(fault, each.ReadLock())
		}
	}
	v, err := survey.Take(scopes...)
	if err != nil {
		return err
	}
	fresh := survey.Filter(v.Lockable(), func(ref *extension.Ref) bool {
		place := [2]string{ref.Key.String(), ref.Path}
		if !ref.Scope.IsUser() {
			place[1] = ref.Scope.Dir
		}
		known := l.listed[place]
		l.listed[place] = true
		return !known
	})
	rows, err := inspect(ctx, s, fresh, evidence.Hashing)
	for _, problem := range v.Problems {
		l.problem(problem)
	}
	for _, row := range rows {
		l.add(row)
	}
	return cmp.Or(err, fault)
}

func (l *lister) add(row *explain.Row) {
	lines, packages := row.Lines(), evidence.Packages(row.Extension, l.caches)
	own := l.like
	own.Scope, own.Key, own.Pinned, own.Approval = row.Scope.Kind, lines[0].Key, lines[0].Pinned, standing(row, lines[0])
	if !row.Scope.IsUser() {
		own.Project = row.Scope.Dir
	}
	for i, line := range lines {
		item := own
		item.Parent, item.Kind, item.Name, item.Digest = line.Parent, string(line.Kind), line.Name, line.Digest
		item.Lock, item.Verdict = line.Lock, line.Verdict
		if i == 0 {
			item.Release(cmp.Or(line.Pin, mainPackage(row, packages), line.Claimed()))
		}
		l.Rows = append(l.Rows, item)
	}
	for _, p := range packages {
		item := own
		item.Parent, item.Kind, item.Digest, item.From = row.Name, report.Package, p.Revision, p.From
		item.Name = strings.TrimPrefix(strings.TrimPrefix(p.Source, string(p.Type)+":"), "//")
		item.Lock, item.Verdict = lines[0].Lock, lines[0].Verdict
		item.Release(p.Pin)
		inLock := func(other evidence.Used) bool {
			return other.From == evidence.InLock && other.Source == p.Source && other.Version == p.Version
		}
		if p.From != evidence.Installed && !slices.ContainsFunc(packages, inLock) {
			item.Lock, item.Approval = extlock.Unlocked, withoutApproval(own.Approval)
		}
		if decide.Revoked(row.Scope, p.Pin) {
			item.Approval, item.Verdict = report.IsRevoked, extlock.Block
		} else if own.Approval == report.IsRevoked { // another of its packages is
			item.Approval = report.IsUnapproved
		}
		l.Rows = append(l.Rows, item)
	}
}

// mainPackage returns the first that a server's command names: as it is locked, or else as it is cached.
func mainPackage(row *explain.Row, packages []evidence.Used) extlock.Pin {
	if i := slices.IndexFunc(packages, func(p evidence.Used) bool { return p.Top }); i >= 0 && row.IsServer() {
		return packages[i].Pin
	}
	return extlock.Pin{}
}

func standing(row *explain.Row, line report.Extension) report.Standing {
	found := func(rule string) bool {
		return slices.ContainsFunc(line.Findings, func(j verify.Judgement) bool { return j.Rule == rule })
	}
	switch {
	case found(verify.RuleRevoked):
		return report.IsRevoked
	case found(verify.RuleCatalogStale):
		return report.IsUnknown
	case line.Approval != nil:
		return report.IsApproved
	case len(row.Scope.Catalogs) == 0 || row.Generated || row.Key.Kind == extlock.Instructions:
		return ""
	}
	return report.IsUnapproved
}

// withoutApproval is the standing of a package that its server's approval does not cover.
func withoutApproval(server report.Standing) report.Standing {
	if server == report.IsApproved {
		return report.IsUnapproved
	}
	return server
}
