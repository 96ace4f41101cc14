// Package advisory looks npm and PyPI packages up in OSV, through its API or in
// its downloaded archives.
package advisory

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
)

// DefaultURL is the address of OSV's API.
const DefaultURL = "https://api.osv.dev"

// The rules of the findings.
const (
	RuleMalicious     = "malicious-package"
	RuleVulnerability = "vulnerability"
)

// A Package is one release. Types other than npm and PyPI are not looked up.
type Package struct {
	Type          extlock.SourceType
	Name, Version string
}

func (p Package) String() string { return p.Name + "@" + p.Version }

// Options say where to look.
type Options struct {
	URL string // empty for [DefaultURL]
	// Archives are OSV's all.zip files, or folders that hold them. With any,
	// the network is not used.
	Archives []string
	Client   *http.Client
	Limits   extlock.Limits
	// Wait is how long the API may take over one answer; 30 seconds if zero.
	Wait time.Duration
	// Silence, if set, is shared by lookups so that they wait for a silent API only once.
	Silence *Silence
}

// Rules describes the findings that [Lookup] reports.
func Rules() []extlock.Rule {
	return []extlock.Rule{{
		ID: RuleMalicious, Severity: extlock.Critical, Title: "Package reported as malicious",
		Why:    "OSV holds a malicious-package record for this exact release.",
		Advice: "Do not install it. If it has already run, replace the credentials that it could reach.",
		OWASP:  []string{"AST01", "MCP04"},
	}, {
		ID: RuleVulnerability, Severity: extlock.Medium, Title: "Package with a known vulnerability",
		Why:    "OSV lists this release as affected. Whether the extension reaches the faulty code is not known.",
		Advice: "Read the advisory, and update to a release that has the fix.",
		OWASP:  []string{"AST02", "MCP04"},
	}}
}

// Lookup returns the findings of each package that has any, worst first. An
// error means that not everything was checked; the findings that come with it
// still hold. Through the API, every name and version given is sent to it.
func Lookup(ctx context.Context, opts Options, packages []Package) (map[Package][]extlock.Finding, error) {
	packages = slices.DeleteFunc(slices.Clone(packages), func(p Package) bool {
		return p.project().Ecosystem == "" || p.Name == "" || p.Version == ""
	})
	if len(packages) == 0 {
		return nil, nil
	}
	slices.SortFunc(packages, func(a, b Package) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	search := searchAPI
	if len(opts.Archives) > 0 {
		search = searchArchives
	}
	opts.Limits = opts.Limits.OrDefault()
	opts.Wait = cmp.Or(opts.Wait, 30*time.Second)
	opts.Silence = cmp.Or(opts.Silence, new(Silence))
	hits, err := search(ctx, opts, slices.Compact(packages))
	found := map[Package][]extlock.Finding{}
	for p, records := range hits {
		if list := findings(p, records); len(list) > 0 {
			found[p] = list
		}
	}
	return found, err
}

// findings reports each advisory once, although several databases may hold it.
func findings(p Package, records []*record) []extlock.Finding {
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(a.ID, b.ID) })
	var list []extlock.Finding
	seen := map[[2]string]bool{}
	for _, r := range records {
		if r.Withdrawn != "" {
			continue
		}
		f, repeated := r.finding(p), false
		for _, id := range slices.Compact(slices.Sorted(slices.Values(r.names()))) {
			repeated = repeated || seen[[2]string{f.Rule, id}]
			seen[[2]string{f.Rule, id}] = true
		}
		if !repeated {
			list = append(list, f)
		}
	}
	slices.SortFunc(list, extlock.Finding.Compare)
	return list
}

func (r *record) finding(p Package) extlock.Finding {
	summary := cmp.Or(r.Summary, r.Details)
	summary, _, _ = strings.Cut(strings.TrimSpace(summary), "\n")
	if summary = strings.TrimSpace(summary); summary != "" {
		summary = fmt.Sprintf(": %.160s", summary)
	}
	if id, ok := r.malware(); ok {
		return extlock.Finding{Rule: RuleMalicious, Severity: extlock.Critical,
			Message: fmt.Sprintf("%s is reported as malicious (%s)%s", p, id, summary)}
	}
	f := extlock.Finding{
		Rule: RuleVulnerability, Severity: extlock.Medium, Message: fmt.Sprintf("%s is affected by %s%s", p, r.ID, summary),
	}
	if r.Database.Severity == "LOW" {
		f.Severity = extlock.Low
	}
	if m := r.match(p); m.fixed != "" {
		f.Message += " (fixed in " + m.fixed + ")"
	}
	return f
}
