package report

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/extlock/extlock"
)

func parsePage(tb testing.TB, page string) *html.Node {
	tb.Helper()
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		tb.Fatal(err)
	}
	return doc
}

func elements(doc *html.Node, tag string) (found []*html.Node) {
	for n := range doc.Descendants() {
		if n.Type == html.ElementNode && n.Data == tag {
			found = append(found, n)
		}
	}
	return found
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// markup lists a page's tags and the names of their attributes, each once.
func markup(doc *html.Node) (names []string) {
	for n := range doc.Descendants() {
		switch n.Type {
		case html.CommentNode:
			names = append(names, "<!--")
		case html.ElementNode:
			names = append(names, n.Data)
			for _, a := range n.Attr {
				names = append(names, n.Data+" "+a.Key)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func FuzzHTMLKeepsTextAsText(f *testing.F) {
	for _, s := range []string{
		`</script><script>alert(1)</script>`, `"><img src=x onerror=alert(1)>`, `' onfocus='x`, `</title></svg><!--`, `%s%!d&lt;`,
	} {
		f.Add(s)
	}
	harmless := markup(parsePage(f, written(f, HTML, saying("plain"))))
	f.Fuzz(func(t *testing.T, s string) {
		doc := parsePage(t, written(t, HTML, saying(s)))
		for _, name := range markup(doc) {
			if !slices.Contains(harmless, name) {
				t.Errorf("the text made a %q", name)
			}
		}
		if n := len(elements(doc, "script")); n != 1 {
			t.Errorf("the page has %d scripts", n)
		}
	})
}

func TestHTMLAllowsOnlyItsOwnStyleAndScript(t *testing.T) {
	page := written(t, HTML, saying("https://example.com/x.png"))
	doc := parsePage(t, page)
	policy := attribute(elements(doc, "meta")[1], "content")
	if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") || strings.Contains(page, "%!") {
		t.Errorf("the policy is %q, or a format string is wrong", policy)
	}
	for _, tag := range []string{"style", "script"} {
		sum := sha256.Sum256([]byte(elements(doc, tag)[0].FirstChild.Data))
		if !strings.Contains(policy, tag+"-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"';") {
			t.Errorf("the policy %q would refuse the page's %s", policy, tag)
		}
	}
	for n := range doc.Descendants() {
		if href := attribute(n, "href"); attribute(n, "src")+attribute(n, "style") != "" || href != "" && href[0] != '#' {
			t.Errorf("<%s> has %v", n.Data, n.Attr)
		}
	}
}

func TestHTMLListsAThousandAndDrawsAFew(t *testing.T) {
	r := crowd(1000)
	r.Add(Extension{Kind: extlock.Plugin, Name: "kit", Hosts: []string{"codex"}, Verdict: extlock.Pass},
		Extension{
			Kind: extlock.MCP, Name: "files", Parent: "kit", Hosts: []string{"codex"}, Verdict: extlock.Review, Runs: []string{"npm:files"},
		})
	doc := parsePage(t, written(t, HTML, r))
	rows := slices.DeleteFunc(elements(doc, "details"), func(n *html.Node) bool { return attribute(n, "id") == "" })
	if len(rows) != 1002 || attribute(rows[99], "data-verdict") != "block" || attribute(rows[100], "data-verdict") != "review" {
		t.Errorf("%d rows, or not worst first", len(rows))
	}
	var boxes []string
	for _, title := range elements(doc, "title")[1:] {
		depth := -1
		for above := range title.Ancestors() {
			if above.Data == "g" && attribute(above, "class") == "" {
				depth++
			}
		}
		boxes = append(boxes, strings.Repeat(">", depth)+title.FirstChild.Data)
	}
	if want := []string{"codex", ">100 skills", ">kit", ">>server files", ">>>npm:files", ">900 skills"}; !slices.Equal(boxes, want) {
		t.Errorf("the picture has %q, want %q", boxes, want)
	}
}
