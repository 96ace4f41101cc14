package engine

import (
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// Hosts keep several copies and versions of an extension, and a publisher's
// skills share their libraries. A file gives the same result again when its
// path and bytes are the same, and so are those of every file that it asked for.

const (
	leastRepeat = 8 << 10 // below this, keeping a result costs more than it saves
	mostRepeats = 4096
	mostAsked   = 256
)

type identity struct {
	path string
	sum  [sha256.Size]byte
}

// identify reports false for a file whose digest is not known.
func identify(e tree.Entry) (identity, bool) {
	if e.Held == nil {
		return identity{}, false
	}
	return identity{e.Path, e.Held.SHA256}, true
}

// A question is a search for another file. Its answer is empty if there was none.
type question struct {
	from, ref string
	answer    identity
}

// A reading is the scan of one file, as it goes and once it is kept.
type reading struct {
	out      flow.Collector
	asked    []question
	complete bool // asked has every question, each with a known answer
}

// An asker is a bundle that notes the questions of one reading.
type asker struct {
	*Bundle
	reading *reading
}

func (a asker) Find(from, ref string) (*flow.File, bool) {
	e, found := a.locate(from, ref)
	answer, known := identify(e)
	if r, q := a.reading, (question{from, ref, answer}); found && !known || len(r.asked) == mostAsked || len(ref) > 1024 {
		r.complete = false
	} else if !slices.Contains(r.asked, q) {
		r.asked = append(r.asked, question{from, strings.Clone(ref), answer})
	}
	if !found {
		return nil, false
	}
	return a.borrow(e)
}

type subject struct {
	identity
	kind extlock.Kind
}

var readings struct {
	sync.Mutex
	kept map[subject]*reading
}

// once has read scan a file, unless the same was scanned before.
func (b *Bundle) once(e tree.Entry, out *flow.Collector, read func(flow.Bundle, *flow.Collector)) {
	file, known := identify(e)
	if !known || e.Size < leastRepeat || e.Size > partBytes {
		read(b, out)
		return
	}
	id := subject{file, b.kind}
	readings.Lock()
	r := readings.kept[id]
	readings.Unlock()
	if r != nil && !slices.ContainsFunc(r.asked, b.answersOtherwise) {
		out.Merge(&r.out)
		return
	}
	r = &reading{complete: true}
	defer out.Merge(&r.out) // also what was found before a fault
	if read(asker{b, r}, &r.out); !r.complete || b.ctx.Err() != nil {
		return
	}
	r.out.NextFile()
	readings.Lock()
	defer readings.Unlock()
	if readings.kept == nil || len(readings.kept) == mostRepeats {
		readings.kept = map[subject]*reading{}
	}
	readings.kept[id] = r
}

func (b *Bundle) answersOtherwise(q question) bool {
	e, found := b.locate(q.from, q.ref)
	answer, known := identify(e)
	return found && !known || answer != q.answer
}
