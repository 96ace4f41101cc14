package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
)

// The picture's columns, and its measures in pixels.
const (
	hostColumn = iota
	pluginColumn
	partColumn
	packageColumn

	columnWidth, boxWidth, packageWidth = 232, 208, 340
	rowHeight, boxHeight, letterWidth   = 28, 22, 8
)

// A node is a box in the picture.
type node struct {
	label    string
	column   int
	verdict  extlock.Verdict // empty for a package, which has none of its own
	members  []int           // the extensions that it stands for
	children []*node
}

// adopt hangs an extension below n. A server or plugin has a box of its own.
// The rest share one for each kind and verdict, so that a thousand skills fit.
func (n *node) adopt(i int, e Extension, shared map[bunch]*node) *node {
	own := &node{label: e.Name, column: partColumn, verdict: e.Verdict, members: []int{i}}
	switch {
	case e.Kind == extlock.Plugin && n.column == hostColumn:
		own.column = pluginColumn
	case e.Kind == extlock.MCP || len(e.Runs) > 0:
		own.label = kindNoun(e.Kind) + " " + e.Name
	default:
		key := bunch{n, e.Kind, e.Verdict}
		if box := shared[key]; box != nil {
			box.members = append(box.members, i)
			box.label = plural(len(box.members), kindNoun(e.Kind))
			return box
		}
		own.label, shared[key] = kindNoun(e.Kind)+" "+e.Name, own
	}
	for _, reference := range e.Runs {
		own.children = append(own.children, &node{label: reference, column: packageColumn, members: own.members})
	}
	if len(e.Packages) > 0 {
		own.children = append(own.children, &node{
			label: plural(len(e.Packages), "locked package"), column: packageColumn, members: own.members,
		})
	}
	n.children = append(n.children, own)
	return own
}

type bunch struct {
	parent  *node
	kind    extlock.Kind
	verdict extlock.Verdict
}

// settle gives n the worst verdict below it, sorts by that, and counts its rows.
func (n *node) settle() (rows int) {
	for _, c := range n.children {
		rows += c.settle()
		n.verdict = n.verdict.Worst(c.verdict)
	}
	slices.SortStableFunc(n.children, func(a, b *node) int { return cmp.Or(b.verdict.Compare(a.verdict), b.column-a.column) })
	return max(rows, 1)
}

// hostNodes returns a root whose children are the sets of hosts that share a folder.
func hostNodes(extensions []Extension) *node {
	hosts, shared := map[string]*node{}, map[bunch]*node{}
	var parent *node
	for i, e := range extensions {
		switch {
		case e.Parent != "" && parent != nil:
			parent.adopt(i, e, shared)
		case len(e.Hosts) > 0:
			name := strings.Join(e.Hosts, " + ")
			if hosts[name] == nil {
				hosts[name] = &node{label: name, column: hostColumn}
			}
			parent = hosts[name].adopt(i, e, shared)
		default:
			parent = nil
		}
	}
	root := &node{}
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		root.children = append(root.children, hosts[name])
	}
	return root
}

func (p *page) picture() {
	root := hostNodes(p.Extensions)
	if len(root.children) == 0 {
		return
	}
	height := (root.settle() + 1) * rowHeight
	p.put(`<section><h2>What loads what</h2><div class="picture" tabindex="0"><svg viewBox="0 0 %d %d" aria-label="Hosts, `+
		`plugins, servers and packages">`,
		packageColumn*columnWidth+packageWidth+2, height)
	for column, title := range []string{"host", "plugin", "server or other extension", "package, image or address"} {
		p.put(`<text class="title" x="%d" y="16">%s</text>`, column*columnWidth+2, title)
	}
	row := 1
	for _, host := range root.children {
		row = p.draw(host, row)
	}
	p.put(`</svg></div></section>`)
}

// draw puts n level with its first child, where it stays in view, and returns
// the next free row.
func (p *page) draw(n *node, row int) int {
	x, y := n.column*columnWidth+1, row*rowHeight
	members := make([]string, len(n.members))
	for i, m := range n.members {
		members[i] = "e" + strconv.Itoa(m)
	}
	label, width := n.label, boxWidth
	if n.column == packageColumn {
		width = packageWidth
	}
	if n.verdict != "" {
		label = mark(n.verdict).text + " " + label
	}
	p.put(`<g data-members="%s">`, strings.Join(members, " "))
	if len(members) > 0 {
		p.put(`<a href="#%s">`, members[0])
	}
	// The inner svg cuts off a label whose letters are wider than was reckoned.
	p.put(`<g class="box %s"><title>%s</title><rect x="%d" y="%d" width="%d" height="%d" rx="5"/><svg x="%[3]d" y="%d" `+
		`width="%d" height="%d"><text x="7" y="15">%s</text></svg></g>`,
		n.verdict, clip(n.label, 400), x, y, width, boxHeight, clip(Visible(label), width/letterWidth))
	if len(members) > 0 {
		p.put(`</a>`)
	}
	next := row
	for _, c := range n.children {
		p.put(`<path d="M%d %dh%dV%dH%d"/>`, x+boxWidth, y+boxHeight/2, (columnWidth-boxWidth)/2,
			next*rowHeight+boxHeight/2, c.column*columnWidth+1)
		next = p.draw(c, next)
	}
	p.put(`</g>`)
	return max(next, row+1)
}
