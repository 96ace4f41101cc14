package engine

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/reach"
)

// Weigh gives the findings of a whole scan their reach, and lowers those that nothing leads to.
func (b *Bundle) Weigh(out *flow.Collector, parts []string, launch *reach.Launch) {
	defer func() {
		if fault := recover(); fault != nil {
			out.Problem(".", fmt.Sprint("the scanner failed to tell what is reached: ", fault, " at ", origin()))
		}
	}()
	out.Weigh(func(leads []flow.Lead) flow.Router {
		return reach.New(reach.Bundle{Tree: b.tree, Kind: b.kind, Parts: parts, Launch: launch, Texts: b.texts, Leads: leads})
	})
}

// texts yields a file's text in parts. A file that cannot be read has been reported by the scan.
func (b *Bundle) texts(e tree.Entry, yield func(flow.File)) {
	if e.Open == nil || e.Size > b.limits.FileBytes {
		return
	}
	_ = content(e, func(data []byte, r io.Reader) error {
		f := flow.File{Path: e.Path, Lang: Language(e.Path, view(data))}
		if byteOrderMark(data) == "" && named(strings.TrimPrefix(path.Ext(e.Path), ".")) == flow.Unknown && !decode.Readable(view(data)) {
			return nil
		}
		return b.eachPart(e, f, data, r, func(f flow.File) {
			if f.Lang != flow.Sh {
				f.Text = withLineFeeds(f.Text)
			}
			yield(f)
		})
	})
}
