package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// maxBranching is the size of the largest script whose subcommands are looked for.
const maxBranching = 128 << 10

// Branches returns the arms of a script's top-level `case "$1"`, and its functions.
func Branches(text string) (branches []flow.Branch, functions []flow.Function) {
	// After "set --", the first argument is no longer what the script was given.
	if len(text) > maxBranching || !flow.HasAny(text, `case "$1"`, `case $1`, `case "${1`) || strings.Contains(text, "set -- ") {
		return nil, nil
	}
	for _, stmt := range parseWhole(text) {
		switch c := stmt.Cmd.(type) {
		case *syntax.FuncDecl:
			if c.Name != nil {
				functions = append(functions, flow.Function{Name: c.Name.Value, From: int(c.Pos().Offset()), To: int(c.End().Offset())})
			}
		case *syntax.CaseClause:
			switch strings.Trim(text[c.Word.Pos().Offset():c.Word.End().Offset()], `"`) {
			case "$1", "${1}", "${1:-}", "${1-}":
				branches = append(branches, arms(c)...)
			}
		}
	}
	return branches, functions
}

// arms returns those arms whose patterns are plain words.
func arms(c *syntax.CaseClause) (branches []flow.Branch) {
	for _, item := range c.Items {
		if item.Op != syntax.Break { // it falls through to the next
			return nil
		}
		b := flow.Branch{From: int(item.Pos().Offset()), To: int(item.End().Offset())}
		for _, pattern := range item.Patterns {
			if word := pattern.Lit(); flow.Subcommand(word) {
				b.Words = append(b.Words, word)
			}
		}
		if len(b.Words) == len(item.Patterns) {
			branches = append(branches, b)
		}
	}
	return branches
}
