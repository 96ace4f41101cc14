package command

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/catalog"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/verify"
)

// A Decision is where a reviewer's decision is recorded, who made it, and why.
type Decision struct{ In, By, Note string }

// folder returns the catalogue's folder. One that is not there yet is made at the first write.
func (d Decision) folder(s *scope.Scope, hasToExist bool) (catalog.Folder, error) {
	path := s.Abs(d.In)
	switch info, err := os.Stat(path); {
	case strings.Contains(d.In, "://"):
		return "", scope.Usagef("--in takes the catalogue's folder, such as a checkout of it, and not an address")
	case errors.Is(err, fs.ErrNotExist) && d.In == "CATALOG":
		return "", scope.Usagef("put the path of your catalogue's folder in place of CATALOG")
	case errors.Is(err, fs.ErrNotExist) && !hasToExist:
	case err != nil || !info.IsDir():
		return "", scope.Usagef("--in: %s is not a folder", path)
	}
	id, err := catalog.Folder(path).ID()
	if id == "" && err == nil { // a decision in a mistyped folder would never be published
		s.UI.Notice(s.Short(path) + " is no catalogue yet, so this starts a new one")
	}
	return catalog.Folder(path), scope.Usage(err)
}

// author is --by, or else whom git would name in the catalogue's repository.
func (d Decision) author(ctx context.Context, s *scope.Scope) string {
	git := gitcmd.Git{Env: s.Env, Dir: s.Abs(d.In)}
	if _, err := os.Stat(git.Dir); err != nil {
		git.Dir = s.Cwd
	}
	email, _ := git.Output(ctx, "config", "user.email") // it need not be set
	return cmp.Or(d.By, strings.TrimSpace(string(email)), userName(s))
}

func wholeSeconds(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func userName(s *scope.Scope) string {
	env := s.OwnEnv()
	return cmp.Or(env.Get("USER"), env.Get("USERNAME"), env.Get("LOGNAME"), filepath.Base(s.Home))
}

func (d Decision) noteUnpublished(r *report.Report, s *scope.Scope, files []string) {
	if len(files) > 0 {
		finding := verify.NewFinding(verify.RuleNote, "", "now has "+strings.Join(report.Few(files, 3), ", "))
		publish := report.CommandLine("catalog publish", "--in", d.In, "--key", "KEY")
		explain.Note(r, s, s.Abs(d.In), finding, report.Step{Why: "That counts once it is published", Command: publish})
	}
}

// Revoked is the result of [CatalogRevoke].
type Revoked struct {
	Schema int    `json:"schema"`
	What   string `json:"what"`
	// File is the revocation's path, unless it was there already or this is a dry run.
	File    string `json:"file,omitempty"`
	Already bool   `json:"already,omitempty"`
	// Approvals are the paths in the folder of those that it overrides.
	Approvals []string `json:"approvals"`
	DryRun    bool     `json:"dry_run,omitempty"`
}

// CatalogRevoke records a revocation in a catalogue's folder.
func CatalogRevoke(ctx context.Context, options scope.Options, what string, d Decision) (result Revoked, err error) {
	s, err := withSettings(options, scope.Mode{Command: "catalog revoke", Reviewing: d.In})
	if err != nil {
		return result, err
	}
	defer s.Close()
	folder, err := d.folder(s, false)
	if err != nil {
		return result, err
	}
	revocation := catalog.Revocation{What: strings.TrimSpace(what), By: d.author(ctx, s), Time: wholeSeconds(s.Now), Note: d.Note}
	approvals, err := folder.Approvals()
	if err = cmp.Or(err, revocation.Check(approvals)); err != nil {
		return result, scope.Usage(err)
	}
	result = Revoked{Schema: 1, What: revocation.What, DryRun: s.DryRun, Approvals: overridden(s, revocation, approvals)}
	earlier, _ := folder.Revocations() // they were read with the settings
	result.Already = slices.ContainsFunc(earlier, func(r catalog.Revocation) bool { return r.What == result.What })
	if result.Already || s.DryRun {
		return result, nil
	}
	preview, effect := s.NewReport(), "will be refused wherever the catalogue is used; "+result.Reach()
	explain.Note(preview, s, result.What, verify.NewFinding(verify.RuleNote, "", effect))
	if err := s.UI.Confirm(preview, "Revoke it?"); err != nil {
		return result, err
	}
	name, err := folder.Revoke(revocation)
	result.File = folder.Path(name)
	return result, err
}

// Reach says in words which approvals it overrides.
func (r Revoked) Reach() string {
	if len(r.Approvals) == 0 {
		return "nothing that the catalogue approves matches it"
	}
	return "it overrides " + strings.Join(report.Few(r.Approvals, 10), ", ")
}

// overridden asks the gate which approvals a revocation would override.
func overridden(s *scope.Scope, revocation catalog.Revocation, approvals []catalog.Approval) (files []string) {
	policy := verify.Policy{Catalogs: []verify.Catalog{{Records: catalog.RecordsOf(nil, []catalog.Revocation{revocation})}}}
	policy.Base = s.Config.Policy.Base
	for _, a := range approvals {
		evidence := verify.Evidence{Fingerprint: a.Digest, Tree: a.Tree, Digests: a.Spellings}
		if a.Entry != nil {
			evidence.Pin = a.Entry.Pin
			for _, code := range a.Entry.AllCode() {
				evidence.Runs = append(evidence.Runs, definition.Pins(code)...)
				evidence.Digests = append(evidence.Digests, definition.Digests(code)...)
			}
		}
		if verify.Decide(evidence, policy, s.Now).Verdict == extlock.Block {
			files = append(files, a.File)
		}
	}
	return files
}

// withinApproval reports whether the gate lets some servers have a sandbox.
func withinApproval(rows []*explain.Row, grants *extlock.Grants) bool {
	for _, row := range rows {
		row.Granting = grants
	}
	return !slices.ContainsFunc(rows, func(row *explain.Row) bool { return !row.Allowed() })
}
