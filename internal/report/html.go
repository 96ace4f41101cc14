package report

import (
	"bufio"
	"cmp"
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

func (p *page) put(format string, args ...any) {
	for i, arg := range args {
		if _, number := arg.(int); !number {
			args[i] = html.EscapeString(Visible(fmt.Sprint(arg)))
		}
	}
	fmt.Fprintf(p.out, format+"\n", args...)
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
	p.rest()
	if len(p.Extensions) > 0 {
		p.filters()
		p.picture()
		p.list()
	}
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

// rest writes what is not about one extension, which no filter hides.
func (p *page) rest() {
	for _, problem := range p.Problems {
		p.put(`<div class="card incomplete"><span class="badge">not checked</span> <code>%s</code> %s</div>`,
			p.short(problem.Path), problem.Message)
	}
	for _, n := range p.Notes {
		p.put(`<div class="card %s"><b>%s</b>`, n.Verdict, p.short(n.About))
		p.finding(n.Judgement)
		p.steps(n.Next)
		p.put(`</div>`)
	}
	for _, m := range p.SetAside {
		before, between := m.words()
		p.put(`<div class="card">%s <code>%s</code> %s <code>%s</code></div>`, before, p.short(m.From), between, p.short(m.To))
	}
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

// list writes every extension, worst first. Its id is its place in the report.
func (p *page) list() {
	order := make([]int, len(p.Extensions))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return p.Extensions[b].Verdict.Compare(p.Extensions[a].Verdict) })
	p.put(`<main><h2>Extensions</h2><p id="none" class="faint" hidden>Nothing matches these filters.</p>`)
	for place, i := range order {
		e := p.Extensions[i]
		open := ""
		if p.style.Verbose || len(order) == 1 || place < unfolded && (e.Verdict != extlock.Pass || e.Action != "") {
			open = " open"
		}
		p.put(`<details id="e%d" class="card %s" data-verdict="%[2]s" data-kind="%s" data-hosts="%s"%s>`,
			i, e.Verdict, kindNoun(e.Kind), strings.Join(e.Hosts, ","), open)
		p.extension(e)
		p.put(`</details>`)
	}
	p.put(`</main>`)
}

// gist is what there is to say of an extension before it is opened.
func gist(e Extension, dryRun bool) string {
	words := []string{headline(e, dryRun)}
	if e.State != "active" {
		words = append(words, e.State)
	}
	for _, j := range e.Findings {
		if j.Verdict != extlock.Pass && len(words) < 5 && !slices.Contains(words, j.Rule) {
			words = append(words, j.Rule)
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(s string) bool { return s == "" }), ", ")
}

func (p *page) extension(e Extension) {
	where := hostsTitle(e.Hosts)
	if e.Parent != "" {
		where = strings.TrimPrefix(where+" › "+e.Parent, " › ")
	}
	p.put(`<summary><span class="badge">%s</span> <span class="faint">%s</span> <b>%s</b> <span class="gist">%s</span> <span `+
		`class="faint where">%s</span></summary>`,
		e.Verdict, kindNoun(e.Kind), clip(e.Name, 200), gist(e, p.DryRun), clip(where, 200))
	for _, j := range e.Findings {
		p.finding(j)
	}
	p.steps(e.Next)
	if e.Diff != nil || len(e.Changes) > 0 {
		p.preformatted(viewLines(p.Report, p.style, func(t *term) {
			if e.Diff != nil {
				t.diff(e.Diff)
			}
			t.changes(e.Changes)
		}))
	}
	p.preformatted(patchLines(e.Patches))
	p.facts(e)
}

func (p *page) preformatted(lines []string) {
	if len(lines) == 0 {
		return
	}
	p.put(`<pre>`)
	for _, line := range lines {
		p.put(`%s`, line)
	}
	p.put(`</pre>`)
}

func (p *page) facts(e Extension) {
	fact := func(name, value string) {
		if value = strings.TrimSpace(value); value != "" {
			p.put(`<dt>%s</dt><dd>%s</dd>`, name, value)
		}
	}
	p.put(`<dl>`)
	fact("about", clip(e.Description, 1000))
	fact("path", p.short(e.Path))
	fact("hosts", strings.Join(e.Hosts, ", "))
	fact("lock", fmt.Sprintf("%s, %s scope", e.Lock, cmp.Or(e.Scope, extlock.Project)))
	fact("from", source(e.Pin)+" "+Version(e.Pin))
	if e.Claim != nil {
		fact("claimed", claimed(e.Claim))
	}
	fact("fingerprint", e.Digest)
	fact("signature", string(e.Signature.Status)+" "+signers(e.Signature.Signers))
	fact("can", joined(e.Capabilities))
	fact("definition", e.Definition)
	fact("runs", joined(e.Runs))
	fact("coverage", e.Coverage)
	fact("image", e.Image)
	fact("packages", joined(e.Packages))
	p.put(`</dl>`)
}

func joined[T any](list []T) string {
	names := make([]string, len(list))
	for i, v := range list {
		names[i] = fmt.Sprint(v)
	}
	return strings.Join(names, ", ")
}

func (p *page) finding(j verify.Judgement) {
	p.put(`<div class="finding %s"><span class="severity">%s</span><div>`, j.Verdict, j.Severity)
	if j.Line > 0 {
		p.put(`<code>%s:%d</code>`, p.short(j.Path), j.Line)
	} else if j.Path != "" {
		p.put(`<code>%s</code>`, p.short(j.Path))
	}
	p.put(`%s <span class="faint">[%s]</span>`, j.Message, j.Rule)
	if j.Waiver != "" {
		p.put(`<i>waived: %s</i>`, j.Waiver)
	}
	if j.Excerpt != "" {
		p.preformatted([]string{j.Excerpt})
	}
	for _, line := range trace(j.Finding) {
		p.put(`<div class="faint">%s</div>`, line)
	}
	p.put(`</div></div>`)
}

func (p *page) steps(steps []Step) {
	for _, s := range steps {
		p.put(`<p class="step">%s: <kbd>%s</kbd></p>`, s.Why, s.Command)
	}
}
