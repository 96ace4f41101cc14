package engine

import (
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/hidden"
	"github.com/extlock/extlock/scanner/internal/markdown"
	"github.com/extlock/extlock/scanner/internal/shell"
)

// Text analyses a whole text: what is hidden in it, then what it says.
func (b *Bundle) Text(s *flow.Scope, lang flow.Language, text string) {
	hidden.Scan(s, text)
	b.Read(s, lang, flow.Text(text), flow.Input{})
}

// Read implements [flow.Bundle].
func (b *Bundle) Read(s *flow.Scope, lang flow.Language, code flow.Value, in flow.Input) flow.Value {
	switch lang {
	case flow.Sh, flow.Unknown:
		return shell.Read(s, code, in, nil)
	case flow.Markdown:
		for block := range markdown.Blocks(code.Text) {
			if block.Kind == markdown.Fence && named(block.Info) == flow.Sh {
				shell.Read(s.Part(block.Offset, flow.Document), flow.Text(block.Text), in, nil)
			}
		}
	}
	return flow.Value{}
}
