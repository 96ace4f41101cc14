package reach

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/code"
	"github.com/extlock/extlock/scanner/internal/data"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/shell"
)

// These bound the work on one file. What lies past them counts as run.
const (
	maxBranches  = 200
	maxFunctions = 2000
	maxCalls     = 6
)

// branches returns the stretches of a program that run only under a subcommand.
func branches(lang flow.Language, text string) []flow.Branch {
	var found []flow.Branch
	var functions []flow.Function
	switch lang {
	case flow.Sh:
		found, functions = shell.Branches(text)
	case flow.JavaScript, flow.Python:
		found, functions = code.Branches(lang, text)
	}
	if len(found) == 0 || len(found) > maxBranches {
		return nil
	}
	uses := usesOf(text, functions)
	// A function that only such stretches name is one itself, and so may be the ones that it calls.
	for grew, depth := true, 0; grew && depth < maxCalls && len(functions) <= maxFunctions; depth++ {
		grew = false
		for i, f := range functions {
			if words := onlyUnder(found, f, uses[f.Name]); words != nil && len(found) < 2*maxBranches {
				found = append(found, flow.Branch{Words: words, From: f.From, To: f.To})
				functions[i].Name, grew = "", true
			}
		}
	}
	for i := range found { // they outlive the text
		found[i].Words = strings.Split(strings.Clone(strings.Join(found[i].Words, "\x00")), "\x00")
	}
	return found
}

// usesOf returns the offsets at which each function's name stands.
func usesOf(text string, functions []flow.Function) map[string][]int {
	uses := map[string][]int{}
	for _, f := range functions {
		uses[f.Name] = nil
	}
	inName := func(c byte) bool { return inPath[c] && strings.IndexByte(`-./\@+`, c) < 0 }
	for i := 0; i < len(text); i++ {
		from := i
		for i < len(text) && inName(text[i]) {
			i++
		}
		// A string that spells a function's name is most often the subcommand that calls it.
		spelled := from > 1 && isQuote(text[from-1]) && text[from-2] != '[' && i < len(text) && isQuote(text[i])
		if list, ok := uses[text[from:i]]; ok && i > from && !spelled {
			uses[text[from:i]] = append(list, from)
		}
	}
	return uses
}

// onlyUnder returns the subcommands under which a function is used, or nil if it is used outside them too.
func onlyUnder(found []flow.Branch, f flow.Function, uses []int) (words []string) {
	if len(uses) > maxBranches {
		return nil
	}
	for _, at := range uses {
		if at >= f.From && at < f.To {
			continue
		}
		under := flow.Subcommands(found, at)
		if under == nil || len(words) > maxBranches {
			return nil
		}
		words = append(words, under...)
	}
	return words
}

// unescaped returns the strings of a settings file, one to a line, as a host reads them.
func unescaped(text string) string {
	var out strings.Builder
	data.Walk(text, func(_ []string, _ int, value string) { out.WriteString(`"` + value + "\"\n") })
	return out.String()
}
