package engine

import (
	"fmt"
	"io"

	"github.com/extlock/extlock/internal/text"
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
	r, err := e.Open()
	if err != nil {
		return
	}
	defer r.Close()
	const overlap = 1 << 10 // longer than a path
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	size := int(min(e.Size, partBytes))
	if cap(*buf) < size {
		*buf = make([]byte, max(size, 64<<10))
	}
	data := (*buf)[:size]
	n, _ := io.ReadFull(r, data)
	mark := byteOrderMark(data[:n])
	f := flow.File{Path: e.Path, Lang: Language(e.Path, view(data[:n]))}
	if mark == "" && f.Lang == flow.Markdown && Language(e.Path, "{") != flow.Markdown && !decode.Readable(view(data[:n])) {
		return
	}
	for kept := 0; n > 0 && b.ctx.Err() == nil; n, _ = io.ReadFull(r, data[kept:]) {
		if f.Text = view(data[:kept+n]); mark != "" {
			f.Text = view(text.Decode(append([]byte(mark), f.Text...)))
			f.Lang = Language(e.Path, f.Text)
		}
		if f.Lang != flow.Sh {
			f.Text = withLineFeeds(f.Text)
		}
		yield(f)
		if kept+n < partBytes {
			return
		}
		kept = copy(data, data[len(data)-overlap:])
	}
}
