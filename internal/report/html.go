package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

var (
	//go:embed html.css
	pageStyle string
	//go:embed html.js
	pageScript string
)

// unfolded is how many extensions start open, so that a long list stays one.
const unfolded = 10

// A page writes HTML. Every argument is made visible and escaped, so only
// format strings can hold markup.
type page struct {
	*Report
	out   *bufio.Writer
	style Style
}

// put writes a line.
func (p *page) put(format string, args ...any) { p.write(format+"\n", args...) }

func (p *page) write(format string, args ...any) {
	for i, arg := range args {
		if _, number := arg.(int); !number {
			args[i] = html.EscapeString(Visible(fmt.Sprint(arg)))
		}
	}
	fmt.Fprintf(p.out, format, args...)
}

func (p *page) short(path string) string { return Short(path, p.Dir, p.Home) }

// HTML writes the report as one page that makes no request.
func HTML(w io.Writer, r *Report, style Style) error {
	p := &page{Report: r.clean(), out: bufio.NewWriter(w), style: style}
	digest := func(s string) string {
		sum := sha256.Sum256([]byte(s))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	p.put(`<!doctype html><html lang="en"><head><meta charset="utf-8">`)
	p.put(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-%s'; `+
		`script-src 'sha256-%s'; base-uri 'none'; form-action 'none'">`,
		digest(pageStyle), digest(pageScript))
	p.put(`<meta name="viewport" content="width=device-width, initial-scale=1"><title>extlock %s: %s</title>`, p.Command, summary(p.Report))
	fmt.Fprintf(p.out, "<style>%s</style></head><body>\n", pageStyle)
	p.header()
	p.problems()
	if len(p.Extensions) > 0 {
		undecided, rest := p.rows()
		p.filters()
		p.put(`<main><p id="none" class="faint" hidden>Nothing matches these filters.</p>`)
		p.list("Needs a decision", undecided, func(place int, _ row) bool { return place < unfolded })
		p.coverage()
		p.picture()
		p.list("Everything else", rest, func(place int, r row) bool { return place < unfolded && r.Action != "" && r.Action != Skipped })
		p.put(`</main>`)
	}
	p.remarks()
	p.put(`<footer>extlock %s. A pass means that these checks found nothing, and no more.</footer>`, style.Version)
	fmt.Fprintf(p.out, "<script>%s</script></body></html>\n", pageScript)
	return p.out.Flush()
}

func (p *page) header() {
	p.put(`<header><p class="faint">extlock %s · %s</p>`, p.Command, Short(p.Dir, "", p.Home))
	p.put(`<h1><span class="badge %s">%s</span> %s</h1><p>%s</p>`, p.Verdict, p.Verdict, summary(p.Report), kindCounts(p.Extensions))
	if p.Command == "audit" {
		p.steps(adoptionSteps(p.Report))
	}
	p.put(`</header>`)
}

// problems writes what is wrong and is not about one extension, which no filter hides.
func (p *page) problems() {
	for _, problem := range p.Problems {
		p.put(`<div class="card incomplete"><span class="badge">not checked</span> <code>%s</code> %s</div>`,
			p.short(problem.Path), problem.Message)
	}
	for _, n := range p.Notes {
		if n.Verdict != extlock.Pass {
			p.note(n)
		}
	}
}

// remarks writes the rest of what is not about one extension.
func (p *page) remarks() {
	for _, n := range p.Notes {
		if n.Verdict == extlock.Pass {
			p.note(n)
		}
	}
	for _, m := range p.SetAside {
		before, between := m.words()
		p.put(`<div class="card">%s <code>%s</code> %s <code>%s</code></div>`, before, p.short(m.From), between, p.short(m.To))
	}
}

func (p *page) note(n Note) {
	p.put(`<div class="card %s"><b>%s</b>`, n.Verdict, p.short(n.About))
	p.finding(repeated{Judgement: n.Judgement})
	p.steps(n.Next)
	p.put(`</div>`)
}

func (p *page) filters() {
	verdicts, hosts, kinds := map[string]int{}, map[string]int{}, map[string]int{}
	for _, e := range p.Extensions {
		verdicts[string(e.Verdict)]++
		kinds[kindNoun(e.Kind)]++
		for _, h := range e.Hosts {
			hosts[h]++
		}
	}
	choice := func(name string, counts map[string]int) {
		p.put(`<label>%s <select id="%[1]s"><option value="">all</option>`, name)
		for _, value := range slices.Sorted(maps.Keys(counts)) {
			p.put(`<option value="%s">%[1]s (%d)</option>`, value, counts[value])
		}
		p.put(`</select></label>`)
	}
	p.put(`<form id="filters" role="search" hidden>`)
	choice("verdict", verdicts)
	choice("host", hosts)
	choice("kind", kinds)
	p.put(`<label class="wide">text <input id="text" type="search" placeholder="name, path, rule, capability, ` +
		`package"></label><output id="count"></output></form>`)
}

// A row is an extension with its place in the report, which is its id in the page.
type row struct {
	Extension
	id int
}

// rows returns what needs a decision, worst first, and all the rest.
func (p *page) rows() (undecided, rest []row) {
	var parent Extension
	for i, e := range p.Extensions {
		if e.Parent == "" {
			parent = e
		}
		open := func(j verify.Judgement) bool {
			return j.Verdict != extlock.Pass && !settled(j) && (e.Parent == "" || !repeats(j, parent))
		}
		if slices.ContainsFunc(e.Findings, open) || e.Parent == "" && (!e.Verdict.Allowed() || p.awaitsApproval(e)) {
			undecided = append(undecided, row{e, i})
		} else {
			rest = append(rest, row{e, i})
		}
	}
	worstFirst := func(a, b row) int { return b.Verdict.Compare(a.Verdict) }
	slices.SortStableFunc(undecided, worstFirst)
	slices.SortStableFunc(rest, worstFirst)
	return undecided, rest
}

// awaitsApproval reports whether the report shows a change that has not been agreed to yet.
func (p *page) awaitsApproval(e Extension) bool {
	return e.Action == Outdated || e.Action != "" && e.Action != Skipped && (p.Command == "diff" || p.DryRun)
}

func (p *page) list(title string, rows []row, open func(place int, r row) bool) {
	if len(rows) == 0 {
		return
	}
	p.put(`<section class="list"><h2>%s <span class="faint">%d</span></h2>`, title, len(rows))
	for place, r := range rows {
		p.extension(r, p.style.Verbose || len(p.Extensions) == 1 || open(place, r))
	}
	p.put(`</section>`)
}

// coverage says, for all that runs code, how much of that code is locked and what it may touch.
func (p *page) coverage() {
	var rows []row
	for i, e := range p.Extensions {
		if e.Sandbox != nil || e.Parent == "" && (e.Kind == extlock.MCP || len(e.Uncovered) > 0) {
			rows = append(rows, row{e, i})
		}
	}
	if rows == nil {
		return
	}
	p.put(`<section class="list"><h2>Coverage and grants</h2><table>`)
	p.put(`<thead><tr><th>extension<th>coverage<th>not locked<th>how it starts<th>sandbox</thead>`)
	for _, r := range rows {
		p.put(`<tr data-row="e%d"><th><span class="faint">%s</span> <a href="#e%[1]d">%[3]s</a>`, r.id, kindNoun(r.Kind), clip(r.Name, 200))
		p.put(`<td data-label="coverage">%s</td><td data-label="not locked">%s</td><td data-label="how it starts">%s</td>`,
			r.Coverage, strings.Join(r.Uncovered, "; "), p.start(r.Extension))
		grants := GrantsText(r.Sandbox)
		if grants == "" && r.Kind == extlock.MCP {
			grants = "none"
		}
		p.put(`<td data-label="sandbox">%s</td></tr>`, grants)
	}
	p.put(`</table></section>`)
}

// start says whether extlock stands between a host and a server or plugin.
func (p *page) start(e Extension) string {
	switch {
	case e.Pinned:
		return "pinned"
	case p.Command != "audit" && p.Command != "verify": // its row may be about a source or a lock, and not a host's entry
	case e.Sandbox != nil:
		return "not pinned, so its sandbox does not hold"
	case e.Kind == extlock.MCP || e.Kind == extlock.Plugin:
		return "not pinned"
	}
	return ""
}

func (p *page) steps(steps []Step) {
	for _, s := range steps {
		p.put(`<p class="step">%s: <kbd>%s</kbd></p>`, s.Why, s.Command)
	}
}
