package engine

import (
	"path"
	"strings"

	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/flow"
)

const (
	// borrowBytes is the largest file into which a call or an import is followed.
	borrowBytes = 256 << 10
	// keepBytes bounds the borrowed files that a bundle keeps.
	keepBytes = 2 << 20
	// memoBytes bounds those of them that are kept parsed, which takes far more room.
	memoBytes = 384 << 10
)

// Find implements [flow.Bundle].
func (b *Bundle) Find(from, ref string) (*flow.File, bool) {
	e, ok := b.locate(from, ref)
	if !ok {
		return nil, false
	}
	return b.borrow(e)
}

// locate tries ever shorter ends of a reference, which often starts with a
// variable for the bundle's folder.
func (b *Bundle) locate(from, ref string) (tree.Entry, bool) {
	ref = flow.Clean(ref)
	if ref == "" || strings.HasSuffix(ref, "}") || strings.Count(ref, "/") > 16 {
		return tree.Entry{}, false
	}
	name := path.Base(ref)
	if name != "." && name != ".." && b.byName()[name] == "" {
		return tree.Entry{}, false
	}
	dir := path.Dir(strings.TrimPrefix(from, b.prefix))
	e, ok := b.tree.Lookup(path.Join(dir, ref))
	for rest, more := ref, true; !ok && more; _, rest, more = strings.Cut(rest, "/") {
		if e, ok = b.tree.Lookup(path.Clean(rest)); !ok {
			e, ok = b.tree.Lookup(path.Join(dir, rest))
		}
	}
	if !ok && strings.Contains(name, ".") && !strings.HasPrefix(ref, "..") && !flow.HasPrefix(name, "index.", "__init__.") {
		e, ok = b.tree.Lookup(b.byName()[name])
	}
	if !ok || e.Open == nil || e.Size > borrowBytes {
		return tree.Entry{}, false
	}
	return e, true
}

func (b *Bundle) borrow(e tree.Entry) (*flow.File, bool) {
	b.mu.Lock()
	f, ok := b.lent[e.Path]
	b.mu.Unlock()
	if ok {
		return &f, true
	}
	var data []byte
	var err error
	if e.Held != nil {
		data = e.Held.Data
	} else if data, err = e.ReadAll(); err != nil {
		return nil, false // reported when the file's own turn comes
	}
	if byteOrderMark(data) != "" {
		data = text.Decode(data)
	}
	f = flow.File{Path: b.prefix + e.Path, Text: view(data), Lang: Language(e.Path, view(data))}
	if f.Lang != flow.Sh {
		f.Text = withLineFeeds(f.Text)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent += cap(data); b.lent == nil || b.spent > keepBytes {
		b.lent, b.spent = map[string]flow.File{}, cap(data)
	}
	if b.spent <= memoBytes {
		f.Memo = new(flow.Memo)
	}
	b.lent[e.Path] = f
	return &f, true
}
