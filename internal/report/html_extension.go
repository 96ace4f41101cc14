package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// extension writes one card: what has changed, what was found, what to type, and then what is only worth a look.
func (p *page) extension(r row, open bool) {
	e := r.Extension
	where := hostsTitle(e.Hosts)
	if e.Parent != "" {
		where = strings.TrimPrefix(where+" › "+e.Parent, " › ")
	}
	p.put(`<details id="e%d" class="card %s" data-verdict="%[2]s" data-kind="%s" data-hosts="%s"%s>`,
		r.id, e.Verdict, kindNoun(e.Kind), strings.Join(e.Hosts, ","), openIf(open))
	p.put(`<summary><span class="badge">%s</span> <span class="faint">%s</span> <b>%s</b> <span class="gist">%s</span> <span `+
		`class="faint where">%s</span></summary>`,
		e.Verdict, kindNoun(e.Kind), clip(e.Name, 200), gist(e, p.DryRun), clip(where, 200))
	if e.Diff != nil {
		p.preformatted(viewLines(p.Report, p.style, func(t *term) { t.diff(e.Diff) }))
	}
	var shown, known, minor []verify.Judgement
	for _, j := range e.Findings {
		switch {
		case listedAsChange(e, j):
		case settled(j):
			known = append(known, j)
		case j.Verdict == extlock.Pass && !remark(j) && j.Waiver == "":
			minor = append(minor, j)
		default:
			shown = append(shown, j)
		}
	}
	p.findings(shown)
	p.changes(e)
	p.steps(e.Next)
	if len(known) > 0 {
		p.fold(plural(len(known), "finding")+" from when it was locked", false, func() { p.findings(known) })
	}
	if len(minor) > 0 {
		p.fold(plural(len(minor), "minor finding"), false, func() { p.findings(minor) })
	}
	p.fold("what it is, and what it can do", len(shown)+len(e.Changes) == 0 || len(p.Extensions) == 1, func() { p.facts(e) })
	p.put(`</details>`)
}

func openIf(open bool) string {
	if open {
		return " open"
	}
	return ""
}

func (p *page) fold(title string, open bool, content func()) {
	p.put(`<details class="fold"%s><summary>%s</summary>`, openIf(open || p.style.Verbose), title)
	content()
	p.put(`</details>`)
}

// gist is what there is to say of an extension before it is opened.
func gist(e Extension, dryRun bool) string {
	words := []string{headline(e, dryRun)}
	if e.State != "active" {
		words = append(words, e.State)
	}
	for _, j := range e.Findings {
		if j.Verdict != extlock.Pass && !settled(j) && !listedAsChange(e, j) && len(words) < 5 && !slices.Contains(words, j.Rule) {
			words = append(words, j.Rule)
		}
	}
	return strings.Join(slices.DeleteFunc(words, func(s string) bool { return s == "" }), ", ")
}

// changes names each file once, with its patch if there is one.
func (p *page) changes(e Extension) {
	patches := map[string]Patch{}
	for _, patch := range e.Patches {
		patches[patch.Path] = patch
	}
	for _, c := range e.Changes {
		p.change(c, patches[c.Path])
		delete(patches, c.Path)
	}
	for _, patch := range e.Patches { // such as those of a server's packages, or of what is in no lock
		if _, left := patches[patch.Path]; left {
			p.change(extlock.Change{Type: "file", Path: patch.Path}, patch)
		}
	}
}

func (p *page) change(c extlock.Change, patch Patch) {
	p.put(`<div class="finding"><span class="severity">%s</span><div><code>%s</code> <span class="faint">%s</span>`,
		c.Type, c.Path, strings.Trim(c.Detail+"; "+patch.Omitted, "; "))
	if lines := patch.lines(); c.Type == extlock.Removed && len(lines) > 0 {
		p.fold("its lines", false, func() { p.patch(lines) })
	} else if len(lines) > 0 {
		p.patch(lines)
	}
	p.put(`</div></div>`)
}

func (p *page) patch(lines []string) {
	p.write(`<pre class="patch">`)
	for _, line := range lines {
		switch line[0] {
		case '+':
			p.write(`<ins>%s</ins>`, line)
		case '-':
			p.write(`<del>%s</del>`, line)
		case ' ':
			p.write(`<span>%s</span>`, line)
		default:
			p.write(`<span class="faint">%s</span>`, line)
		}
	}
	p.put(`</pre>`)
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

func (p *page) findings(list []verify.Judgement) {
	for _, r := range gather(list) {
		p.finding(r)
	}
}

func (p *page) finding(r repeated) {
	p.put(`<div class="finding %s"><span class="severity">%s</span><div>`, r.Verdict, r.Severity)
	if r.Path != "" {
		p.put(`<code>%s</code>`, placeOf(r.Finding, p.short))
	}
	p.put(`%s <span class="faint rule">[%s]</span>`, r.Message, r.Rule)
	if r.Waiver != "" {
		p.put(`<i>waived: %s</i>`, r.Waiver)
	}
	p.excerpt(r.Finding)
	if len(r.others) > 0 {
		distinct, _ := r.elsewhere(p.short)
		p.fold("also in "+plural(len(r.others), "other place"), distinct != nil, func() {
			for _, other := range r.others {
				p.put(`<div><code>%s</code></div>`, placeOf(other.Finding, p.short))
				p.excerpt(other.Finding)
			}
		})
	}
	p.put(`</div></div>`)
}

func (p *page) excerpt(f extlock.Finding) {
	if f.Excerpt != "" {
		p.preformatted([]string{f.Excerpt})
	}
	for _, line := range trace(f) {
		p.put(`<div class="faint">%s</div>`, line)
	}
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
	fact("not locked", strings.Join(e.Uncovered, "; "))
	fact("sandbox", GrantsText(e.Sandbox))
	fact("approved", e.Approval.words())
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
