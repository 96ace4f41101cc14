// Package reach finds which files of a bundle a host comes to run or read.
//
// It starts from the files that a host loads by itself, and follows every
// name of another file in them: imports, sourced and spawned scripts, package
// scripts and links. It reads the text for names, and does not rely on
// understanding the code. A name counts wherever it stands outside a comment,
// unless it is likely to mean a file of the user's project, and a load by a
// computed name reaches a whole folder. What a folder is called never counts against it.
package reach

import (
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// A Bundle is what the search needs to know of an extension.
type Bundle struct {
	Tree *tree.Tree
	Kind extlock.Kind
	// Parts are the folders and files of a plugin that its host is known to load.
	Parts []string
	// Launch is nil if it is not known how the host starts the bundle.
	Launch *Launch
	// Texts yields a file's text, in parts if it is large, and nothing for binary data.
	Texts func(e tree.Entry, yield func(flow.File))
	// Leads are the steps between files that the readers took. They include
	// names that were computed, and tell which commands the host runs unasked.
	Leads []flow.Lead
}

// A Launch is what a server's or a hook's entry starts.
type Launch struct {
	Files   []string // files or folders of the bundle
	Program string   // one of the programs that the package declares
	Args    []string
}

// A visit is one file, reached in one way.
type visit struct {
	path string
	auto bool
}

// A Graph answers questions about one bundle. It is for one goroutine.
type Graph struct {
	Bundle
	index *index

	roots            map[string]root
	autoLeads        int            // the load-time commands of the documents that are still to be followed
	parent           map[visit]step // the step that first led to it
	autoQueue, queue []visit
	outlines         map[string]*outline
	leads            map[string][]flow.Lead
	given            map[string]bool // the words that an entry or a command passes to a program
	doubtful         map[string]bool // unreached files that may be met all the same
	anyWord          bool            // every subcommand counts as given
	waiting          []step          // steps behind a subcommand that has not been given

	partBranches map[flow.Position][]flow.Branch

	packs      map[string]*pack     // by the path of the manifest
	workspaces map[string]*pack     // by the name of the package
	ran        map[string][]mention // by manifest and script
}

// A step leads from one visit to the next, if any of its words is given.
type step struct {
	from, to visit
	through  string // the package manifest between them, if any
	words    []string
}

// New returns the graph of a bundle. No file is read until an answer needs it.
func New(b Bundle) *Graph {
	g := &Graph{Bundle: b}
	g.roots = g.findRoots()
	return g
}

// Route implements [flow.Router].
func (g *Graph) Route(at flow.Position) flow.Route {
	file, member, archived := strings.Cut(at.Path, "!")
	if _, ok := g.Tree.Lookup(at.Path); ok || !archived {
		return g.route(at)
	}
	// An archive's members are reached as the archive is. Its own name may hold a "!".
	for _, ok := g.Tree.Lookup(file); !ok && archived; _, ok = g.Tree.Lookup(file) {
		var more string
		more, member, archived = strings.Cut(member, "!")
		file += "!" + more
	}
	r := g.route(flow.Position{Path: file})
	if r.Reach != extlock.Unreached {
		r.Via = append(r.Via, at.Path)
	}
	// The names inside it are not followed, so a skill in it may still be unpacked and loaded.
	r.Doubtful = true
	return r
}

func (g *Graph) route(at flow.Position) flow.Route {
	// No other file makes a host run a document, and a declaration has no subcommands.
	if r, ok := g.roots[at.Path]; ok {
		return flow.Route{Reach: reachOf(r.auto), Via: []string{at.Path}}
	}
	g.search(at)
	if g.index.exhausted() {
		return flow.Route{Reach: extlock.ReachInstructed, Via: []string{at.Path}}
	}
	auto := visit{at.Path, true}
	skipped := g.reached(auto) && !g.anyGiven(g.wordsFor(at))
	if g.reached(auto) && !skipped {
		return flow.Route{Reach: extlock.ReachAuto, Via: g.chain(auto)}
	}
	if v := (visit{at.Path, false}); g.reached(v) {
		return flow.Route{Reach: extlock.ReachInstructed, Via: g.chain(v)}
	}
	// A program that starts this one may compute the subcommand.
	unsure := skipped && (g.guessed() || isCode(g.parent[auto].from.path) && g.parent[auto].from.path != "")
	return flow.Route{Reach: extlock.Unreached, Doubtful: unsure || g.doubtful[at.Path] || g.inSight(at.Path)}
}

// guessed reports whether a server's subcommand is only taken to be a usual one.
func (g *Graph) guessed() bool { return g.Launch == nil && g.Kind == extlock.MCP }

func reachOf(auto bool) extlock.Reach {
	if auto {
		return extlock.ReachAuto
	}
	return extlock.ReachInstructed
}

// inSight reports whether a file lies where an agent that looks around would
// read it, or is one that another host, or this one in another folder, would load.
func (g *Graph) inSight(file string) bool {
	_, loadable := rootFor(strings.ToLower(file))
	return loadable || isDocument(file) && (!strings.Contains(file, "/") || g.skillFolder(file) != "")
}

// skillFolder returns the folder of the nearest skill that holds a file, or "".
func (g *Graph) skillFolder(file string) string {
	for dir := range ancestors(file) {
		for _, name := range [...]string{"SKILL.md", "skill.md"} {
			if _, ok := g.Tree.Lookup(path.Join(dir, name)); ok {
				return dir
			}
		}
	}
	return ""
}

func (g *Graph) reached(v visit) bool {
	_, ok := g.parent[v]
	return ok
}

func (g *Graph) chain(v visit) (paths []string) {
	for ; v.path != ""; v = g.parent[v].from {
		paths = append(paths, v.path)
		if through := g.parent[v].through; through != "" {
			paths = append(paths, through)
		}
	}
	slices.Reverse(paths)
	return slices.DeleteFunc(paths, isGroup)
}

// anyGiven reports whether a branch for these subcommands is taken. With no words it always is.
func (g *Graph) anyGiven(words []string) bool {
	return len(words) == 0 || g.anyWord || slices.ContainsFunc(words, func(w string) bool { return g.given[w] })
}
