package reach

import (
	"maps"
	"slices"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// search goes on until a position's route is certain. It goes breadth first, so
// that each chain is a shortest one, and in one order however often it is stopped.
func (g *Graph) search(at flow.Position) {
	if g.index == nil {
		g.prepare()
	}
	auto, instructed := visit{at.Path, true}, visit{at.Path, false}
	for !g.index.exhausted() {
		if g.reached(auto) && g.anyGiven(g.wordsFor(at)) || g.reached(instructed) && !g.mayYetRun() {
			return
		}
		if !g.advance() {
			break
		}
	}
	if g.guessed() && len(g.waiting) > 0 {
		g.doubtSubcommands()
	}
}

// mayYetRun reports whether the rest of the search could find more that the host runs.
func (g *Graph) mayYetRun() bool {
	return len(g.autoQueue) > 0 || len(g.waiting) > 0 || g.autoLeads > 0
}

// wordsFor returns the subcommands under which a position runs.
func (g *Graph) wordsFor(at flow.Position) []string {
	if at.Size == 0 || g.anyWord {
		return nil
	}
	if o := g.outline(visit{at.Path, true}); o.size > 0 {
		return o.wordsFor(at)
	}
	// A file that is read in parts is searched only where there is a finding.
	part := flow.Position{Path: at.Path, Part: at.Part, Size: at.Size}
	found, ok := g.partBranches[part]
	if e, exists := g.Tree.Lookup(at.Path); exists && !ok && !g.index.exhausted() {
		g.index.work += int(e.Size >> 8)
		g.Texts(e, func(f flow.File) {
			if f.Part == at.Part && len(f.Text) == at.Size {
				found = branches(f.Lang, f.Text)
			}
		})
		g.partBranches[part] = found
	}
	return flow.Subcommands(found, at.Offset)
}

func (g *Graph) prepare() {
	g.index = newIndex(g.Tree)
	g.parent, g.outlines, g.given = map[visit]step{}, map[string]*outline{}, map[string]bool{}
	g.packs, g.ran = map[string]*pack{}, map[string][]mention{}
	g.doubtful = map[string]bool{}
	g.partBranches = map[flow.Position][]flow.Branch{}
	g.leads = map[string][]flow.Lead{}
	// The readers ran in any order, and the chains must not depend on it.
	slices.SortFunc(g.Leads, flow.Lead.Compare)
	for _, l := range g.Leads {
		g.leads[l.From.Path] = append(g.leads[l.From.Path], l)
		if l.Auto && isDocument(l.From.Path) {
			g.autoLeads++
		}
	}
	g.start()
}

// doubtSubcommands marks the files that another subcommand would reach.
func (g *Graph) doubtSubcommands() {
	sure, given := maps.Clone(g.parent), maps.Clone(g.given)
	g.anyWord = true
	for more := true; more; {
		more = !g.index.exhausted() && g.advance()
	}
	for v := range g.parent {
		g.doubtful[v.path] = true
	}
	g.parent, g.given, g.anyWord = sure, given, false
}

// advance follows one more file, those that the host runs first. It reports false if none is left.
func (g *Graph) advance() bool {
	if len(g.autoQueue)+len(g.queue) == 0 {
		g.retry()
	}
	queue := &g.autoQueue
	if len(*queue) == 0 {
		queue = &g.queue
	}
	if len(*queue) == 0 {
		return false
	}
	v := (*queue)[0]
	*queue = (*queue)[1:]
	g.follow(v)
	return true
}

// retry takes the steps whose subcommands have been given since they were met.
func (g *Graph) retry() {
	waiting := g.waiting
	g.waiting = nil
	g.index.work += len(waiting)
	for _, s := range waiting {
		g.take(s)
	}
}

func (g *Graph) take(s step) {
	switch {
	case g.reached(s.to):
	case !g.anyGiven(s.words):
		g.waiting = append(g.waiting, s)
	case s.to.auto:
		g.parent[s.to] = s
		g.autoQueue = append(g.autoQueue, s.to)
	default:
		g.parent[s.to] = s
		g.queue = append(g.queue, s.to)
	}
}

// follow takes every step out of a file.
func (g *Graph) follow(from visit) {
	o := g.outline(from)
	if from.auto {
		for _, word := range o.passes {
			g.given[word] = true
		}
	}
	to := func(file string, auto bool) visit { return visit{file, auto && !isDocument(file)} }
	for _, l := range g.leads[from.path] {
		if l.Auto && isDocument(from.path) {
			g.autoLeads--
		}
		s := step{from: from, to: to(l.To, from.auto || l.Auto)}
		if from.auto {
			s.words = o.wordsFor(l.From)
		}
		g.take(s)
	}
	aside := g.isAside(from)
	for _, m := range o.mentions {
		if m.loose || aside {
			g.doubtful[m.file] = true
			continue
		}
		s := step{from: from, through: m.through, to: to(m.file, from.auto)}
		// An agent that is told of a program may choose any of its subcommands.
		if from.auto {
			s.words = o.wordsFor(flow.Position{Offset: m.offset, Size: o.size})
		}
		g.take(s)
	}
}
