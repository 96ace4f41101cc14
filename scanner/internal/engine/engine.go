// Package engine takes each file of a bundle to the reader for its content.
package engine

import (
	"context"
	"fmt"
	"io"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/flow"
)

const (
	// A larger file is read in parts that overlap, so memory does not grow with it.
	partBytes    = 1 << 20
	overlapBytes = 64 << 10
)

// large lets few large texts be read at once in the whole process, since their
// tokens take many times their size.
var large = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(4 * partBytes) })

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// A Bundle is a tree of files, or an archive inside one.
type Bundle struct {
	tree   *tree.Tree
	prefix string // "a.zip!" inside an archive
	depth  int
	*scan

	parts  *parts // nil unless some are wanted
	byName func() map[string]string

	// Files that were borrowed, since a bundle's scripts tend to import the same few.
	mu    sync.Mutex
	lent  map[string]flow.File
	spent int
}

// scan is what a bundle shares with the archives in it.
type scan struct {
	ctx    context.Context
	kind   extlock.Kind
	limits extlock.Limits
	// What archives may still unpack to.
	bytes, entries atomic.Int64
}

// New returns a bundle. With no tree, it reads text that stands alone.
func New(ctx context.Context, t *tree.Tree, kind extlock.Kind, limits extlock.Limits) *Bundle {
	if t == nil {
		t = tree.New(nil)
	}
	s := &scan{ctx: ctx, kind: kind, limits: limits.OrDefault()}
	s.bytes.Store(s.limits.BundleBytes)
	s.entries.Store(int64(s.limits.Entries))
	return s.bundle(t, "", 0)
}

func (s *scan) bundle(t *tree.Tree, prefix string, depth int) *Bundle {
	return &Bundle{tree: t, prefix: prefix, depth: depth, scan: s, byName: sync.OnceValue(func() map[string]string {
		paths := map[string]string{}
		for _, e := range t.Entries() {
			if name := path.Base(e.Path); paths[name] == "" {
				paths[name] = e.Path
			}
		}
		return paths
	})}
}

// Scan reads every file, on all cores if there is enough to read.
func (b *Bundle) Scan(out *flow.Collector) {
	entries, size := b.admit(out)
	var next atomic.Int64
	work := func(out *flow.Collector) {
		for i := next.Add(1) - 1; i < int64(len(entries)) && b.ctx.Err() == nil; i = next.Add(1) - 1 {
			b.credited(entries[i], out)
		}
	}
	workers := 1
	if b.depth == 0 {
		workers = max(1, min(runtime.GOMAXPROCS(0), len(entries), int(size>>18)))
	}
	others := make([]flow.Collector, workers-1)
	var wg sync.WaitGroup
	for i := range others {
		wg.Go(func() { work(&others[i]) })
	}
	work(out)
	wg.Wait()
	for i := range others {
		out.Merge(&others[i])
	}
	if err := b.ctx.Err(); err != nil {
		out.Problem(".", "the scan did not finish: "+err.Error())
	}
}

// admit returns the files that are within the limits, and refuses the others.
func (b *Bundle) admit(out *flow.Collector) (entries []tree.Entry, size int64) {
	l := b.limits
	for _, e := range b.tree.Entries() {
		switch {
		case b.entries.Add(-1) < 0:
			b.refuse(out, e.Path, fmt.Sprintf("takes the bundle past the limit of %d entries (limits.entries)", l.Entries))
			return entries, size
		case e.Size > l.FileBytes:
			b.refuse(out, e.Path, fmt.Sprintf("is larger than the limit of %s for one file (limits.file_bytes)", tree.Size(l.FileBytes)))
		case strings.Count(e.Path, "/") >= l.PathDepth:
			b.refuse(out, e.Path, fmt.Sprintf("is deeper than the limit of %d folders (limits.path_depth)", l.PathDepth))
		case b.bytes.Add(-e.Size) < 0:
			b.bytes.Add(e.Size)
			b.refuse(out, e.Path, fmt.Sprintf("takes the bundle past the limit of %s (limits.bundle_bytes)", tree.Size(l.BundleBytes)))
		default:
			entries, size = append(entries, e), size+e.Size
		}
	}
	return entries, size
}

func (b *Bundle) refuse(out *flow.Collector, name, reason string) {
	b.note(out, name, extlock.RuleLimit, extlock.High, reason)
}

// note adds a finding about a whole file.
func (b *Bundle) note(out *flow.Collector, name, id string, severity extlock.Severity, message string) {
	out.Add(extlock.Finding{Rule: id, Severity: severity, Path: b.prefix + name, Message: message})
}

func (b *Bundle) file(e tree.Entry, out *flow.Collector) {
	// A fault on one hostile file must leave the others checked, and this one not passed.
	defer func() {
		if fault := recover(); fault != nil {
			out.Problem(b.prefix+e.Path, fmt.Sprint("the scanner failed on this file: ", fault, " at ", origin()))
		}
	}()
	out.NextFile()
	b.name(e, out)
	var err error
	switch {
	case e.Special:
		out.Problem(b.prefix+e.Path, "is a FIFO, socket or device, so it was not read")
	case e.Link == "":
		err = content(e, func(data []byte, r io.Reader) error { return b.pieces(e, data, r, out) })
	}
	if err != nil {
		out.Problem(b.prefix+e.Path, err.Error())
	}
}

// content gives use the start of a file, and a reader for any more of it.
func content(e tree.Entry, use func(data []byte, r io.Reader) error) error {
	if e.Held != nil && e.Size <= partBytes {
		return use(e.Held.Data, nil)
	}
	r, err := e.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	size := int(min(e.Size, partBytes))
	if cap(*buf) <= size {
		*buf = make([]byte, max(size+1, 64<<10))
	}
	// Asking for one byte more shows, in the same call, a file that has grown.
	data := (*buf)[:size]
	if e.Size <= partBytes {
		data = (*buf)[:size+1]
	}
	n, err := io.ReadAtLeast(r, data, max(size, 1))
	if n != size {
		return changed(err)
	}
	return use(data[:size], r)
}

// pieces scans a file that starts with data. Any more of it is read from r, into data.
func (b *Bundle) pieces(e tree.Entry, data []byte, r io.Reader, out *flow.Collector) error {
	if b.container(e, data, out) {
		return nil
	}
	lang, binary := b.classify(e, view(data), out)
	return b.eachPart(e, flow.File{Path: b.prefix + e.Path, Lang: lang, Lineless: binary}, data, r, func(f flow.File) {
		b.once(e, out, func(files flow.Bundle, out *flow.Collector) { b.part(files, f, binary, e.Size > partBytes, out) })
	})
}

// eachPart yields f with the text of each part of a file in turn.
func (b *Bundle) eachPart(e tree.Entry, f flow.File, data []byte, r io.Reader, yield func(flow.File)) error {
	mark := byteOrderMark(data)
	for left := e.Size - int64(len(data)); ; {
		if f.Text = view(data); mark != "" {
			f.Text = view(text.Decode(append([]byte(mark), strings.TrimPrefix(f.Text, mark)...)))
			if f.Skipped == 0 {
				f.Lang = Language(e.Path, f.Text)
			}
		}
		yield(f)
		f.Part++
		if err := b.ctx.Err(); err != nil || left == 0 {
			return err
		}
		keep := data[len(data)-overlapBytes:]
		if i := strings.IndexByte(view(keep[:overlapBytes/2]), '\n'); i >= 0 && mark == "" {
			keep = keep[i+1:]
		}
		f.Skipped += strings.Count(withLineFeeds(view(data[:len(data)-len(keep)])), "\n")
		n := copy(data, keep)
		data = data[:n+int(min(left, int64(partBytes-n)))]
		if _, err := io.ReadFull(r, data[n:]); err != nil {
			return changed(err)
		}
		left -= int64(len(data) - n)
	}
}

func changed(err error) error {
	if err == nil || err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // io returns these bare
		return errChanged
	}
	return err
}

func (b *Bundle) part(files flow.Bundle, f flow.File, binary, partial bool, out *flow.Collector) {
	if n := int64(min(len(f.Text), partBytes)); n > 512<<10 {
		if large().Acquire(b.ctx, n) != nil {
			return
		}
		defer large().Release(n)
	}
	s := flow.NewScope(files, out, &f)
	if b.kind == extlock.MCP && f.Lang == flow.Markdown && !strings.EqualFold(path.Base(f.Path), "SKILL.md") {
		s.Mode |= flow.Unused // no host loads a package's documents
	}
	if binary {
		b.strings(s, f.Text)
		return
	}
	if partial && f.Skipped == 0 {
		out.Add(extlock.Finding{Rule: unanalysed, Severity: extlock.Info, Path: f.Path,
			Message: "was read in parts of " + tree.Size(partBytes) + ", so values were not followed from one part to the next"})
	}
	b.Text(s, f.Lang, f.Text)
}

// view avoids a copy. Whatever outlives a file's buffer is cloned by the collector.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// origin names the line that panicked, for a bug report.
func origin() string {
	for skip := 2; ; skip++ {
		if _, file, line, ok := runtime.Caller(skip); !ok || strings.Contains(file, "/scanner/internal/") {
			return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(file)), path.Base(file), line)
		}
	}
}
