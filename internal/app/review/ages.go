package review

import (
	"context"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// DateFindings tells a row which of its findings the release that is locked had too.
func DateFindings(ctx context.Context, row *explain.Row) {
	weighty := func(f extlock.Finding) bool { return f.Path != "" && f.Severity.Compare(extlock.Medium) >= 0 }
	inFiles, inPackages := slices.ContainsFunc(row.Findings, weighty), slices.ContainsFunc(row.InPackages, weighty)
	if row.Entry == nil || !inFiles && !inPackages {
		return
	}
	old, next := *row.Entry, row.AsEntry()
	f := &finder{place: row.Ref, installed: &row.Ref, commits: []string{"HEAD"}, held: fileSet{}}
	var before, after evidence.Edition
	if inPackages {
		before, after = f.edition(ctx, old, next, false), f.edition(ctx, next, old, false)
	}
	was, is := digests(old.Files, f.releaseFiles(before)), digests(next.Files, f.releaseFiles(after))
	if inFiles {
		before.Files = ApprovedFiles(ctx, row.Extension, row.Ref)
	}
	if before.Files != nil && row.Offer != nil { // a server's entry lists none of its package's files
		was.add(hashed(row, before.Files))
		is.add(hashed(row, row.Offer.Package))
	}
	earlier := map[extlock.Finding]int{}
	for _, finding := range evidence.EarlierFindings(ctx, row.Extension, before) {
		earlier[unplaced(finding)]++
	}
	row.Ages = map[extlock.Finding]explain.Age{}
	date := func(finding extlock.Finding) {
		earlier[unplaced(finding)]--
		origin := finding.Origin[:max(strings.LastIndex(finding.Origin, ":"), 0)]
		if name, _, inPackage := strings.Cut(finding.Path, "!"); inPackage && was.of(origin) == nil {
			origin = name + "!" + origin
		}
		switch {
		case earlier[unplaced(finding)] < 0:
			row.Ages[finding] = explain.New
		case was.same(is, finding.Path) && (finding.Origin == "" || was.same(is, origin)):
			row.Ages[finding] = explain.Untouched
		default:
			row.Ages[finding] = explain.Recurring
		}
	}
	for _, finding := range row.Findings {
		if weighty(finding) && before.Files != nil {
			date(finding)
		}
	}
	for _, finding := range row.InPackages {
		stays := func(code lockfile.Code) bool {
			return slices.ContainsFunc(code.Packages, func(p extlock.Package) bool {
				return p.Top && strings.HasPrefix(finding.Path, p.Name+"!") && hasTopPackage(old, p)
			})
		}
		if slices.ContainsFunc(next.AllCode(), stays) {
			row.Ages[finding] = explain.Untouched
		} else if weighty(finding) {
			date(finding)
		}
	}
}

// unplaced leaves out what changes when a finding only moves to another line.
func unplaced(f extlock.Finding) extlock.Finding {
	f.Line, f.Origin, f.Via = 0, "", ""
	return f
}

func hashed(row *explain.Row, files *tree.Tree) lockfile.Table {
	table, _ := lockfile.Hash(files, row.Scope.Limits()) // they are a private copy that was just read
	return table
}

// A fileDigests holds a release's files under the names that findings have.
type fileDigests map[string]*lockfile.File

func digests(tables ...lockfile.Table) fileDigests {
	all := fileDigests{}
	all.add(slices.Concat(tables...))
	return all
}

func (all fileDigests) add(table lockfile.Table) {
	for i, file := range table {
		all[file.Path] = &table[i]
	}
}

// of returns the file that holds a path, which may lead into an archive, or nil.
func (all fileDigests) of(path string) *lockfile.File {
	for all[path] == nil && strings.Contains(path, "!") {
		path = path[:strings.LastIndex(path, "!")]
	}
	return all[path]
}

func (all fileDigests) same(other fileDigests, path string) bool {
	a, b := all.of(path), other.of(path)
	return a != nil && b != nil && *a == *b
}
