package report

import (
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/extlock/extlock"
)

// checkComment reads Markdown as GitHub's dialect, and fails if it is too long,
// or has anything outside code but extlock's own words.
func checkComment(t *testing.T, comment string) {
	t.Helper()
	if len(comment) > maxComment {
		t.Errorf("it has %d bytes", len(comment))
	}
	const end = "the end"
	source := []byte(comment + "\n" + end + "\n")
	var prose string
	doc := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(doc, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch n := n.(type) {
		case *ast.FencedCodeBlock, *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			if entering {
				prose += string(n.Value(source))
			}
		case *ast.Document, *ast.Heading, *ast.Paragraph, *ast.Emphasis:
		default:
			t.Errorf("it has a %s", n.Kind())
		}
		return ast.WalkContinue, nil
	})
	if strings.ContainsAny(prose, "@`<[#") || !strings.HasSuffix(prose, end) {
		t.Errorf("outside code it says %q", prose)
	}
}

func FuzzMarkdownKeepsTextInCode(f *testing.F) {
	for _, s := range []string{
		"", "`", "``", "\n```\n", "\n~~~\n", "\r```\r", "\\", "</code></pre>", strings.Repeat("`", 300), strings.Repeat("`", 40000),
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		checkComment(t, written(t, Markdown, saying(s+" @octocat #1 ![](https://example.com/x.png) <img src=x> "+s)))
		checkComment(t, written(t, Markdown, saying(s)))
	})
}

func TestMarkdownLetsNoExtensionCrowdOutAnother(t *testing.T) {
	huge := Extension{
		Kind: extlock.Skill, Name: "huge", Verdict: extlock.Pass, Action: Changed,
		Patches: []Patch{{Path: "a", Hunks: strings.Repeat("+padding\n", 50000)}},
	}
	small := Extension{Kind: extlock.Skill, Name: "small", Verdict: extlock.Pass, Action: Changed,
		Changes: []extlock.Change{{Path: "run.sh", Type: extlock.Added}}, Patches: []Patch{{Path: "run.sh",
			Hunks: strings.Repeat("+", 70000) + "\n+the line that matters\n"}}}
	r := New("diff", "/repo", "/home/me")
	r.Add(huge, small)
	out := written(t, Markdown, r)
	checkComment(t, out)
	for _, want := range []string{
		"added     run.sh", "+the line that matters", "more lines did not fit", "68000 more characters did not fit",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("it lacks %q", want)
		}
	}
	if len(out) < maxComment*9/10 {
		t.Errorf("it was cut to %d bytes", len(out))
	}
}

func TestMarkdownCountsWhatDoesNotFit(t *testing.T) {
	out := written(t, Markdown, crowd(20000))
	checkComment(t, out)
	if want := plural(2000-strings.Count(out, "#### "), "more extension") + " did not fit"; !strings.Contains(out, want) {
		t.Errorf("it lacks %q", want)
	}
}
