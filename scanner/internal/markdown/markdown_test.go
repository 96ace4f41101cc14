package markdown

import (
	"strings"
	"testing"
)

// FuzzBlocks checks that each block is the text at its offset, that blocks come in
// order, and that no two words are lost between them, since what is lost is never scanned.
func FuzzBlocks(f *testing.F) {
	for _, seed := range []string{
		"---\na: b\n---\n# Word\n\nw w\nw w <!-- w w --> w w\n\n- w w\n1. w w\n\n> w w\n> ```sh\n> w w\n> ```\n| w w |\n",
		"[//]: # (w w)\n[a]: <> 'w w'\n~~~ a\nw w\n~~~\r\n<!-- w w",
		"``` w w\n```\n[w w]: # a\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 8<<10 {
			t.Skip("a longer line is cut at a blank")
		}
		end, words := 0, 0
		for b := range Blocks(text) {
			if b.Offset < end || !strings.HasPrefix(text[b.Offset:], b.Text) {
				t.Fatalf("%+v is out of place", b)
			}
			end = b.Offset + len(b.Text)
			words += strings.Count(b.Text, "w w") + strings.Count(b.Info, "w w")
		}
		if want := strings.Count(text, "w w"); words != want {
			t.Fatalf("the blocks hold %d of %d words", words, want)
		}
	})
}
