package code

import "sync"

// A heap holds what one reading of a program makes. None of it outlives the
// reading, so the next one uses the same memory and the collector has no work.
type heap struct {
	objects   slab[object]
	cells     slab[value]
	rooms     slab[room]
	functions slab[function]
	frames    []*frame
	output    []byte
	indexes   []map[string]*value
	indexed   int // how many of them are in use
}

// A room is for an object's first fields.
type room struct {
	names  [8]string
	fields [8]*value
}

var heaps = sync.Pool{New: func() any {
	return &heap{objects: make(slab[object], 0, 2048), cells: make(slab[value], 0, 8192), rooms: make(slab[room], 0, 1024),
		functions: make(slab[function], 0, 512)}
}}

// A slab that is full leaves the rest to the collector, which bounds the
// garbage that a large program can keep.
type slab[T any] []T

func (s *slab[T]) take(n int) []T {
	from := len(*s)
	if from+n > cap(*s) {
		return make([]T, n)
	}
	*s = (*s)[:from+n]
	return (*s)[from : from+n : from+n]
}

func (s *slab[T]) reset() {
	clear(*s)
	*s = (*s)[:0]
}

func (h *heap) object(o object) *object {
	kept := &h.objects.take(1)[0]
	*kept = o
	kept.heap = h
	return kept
}

func (h *heap) values(n int) []value {
	if h == nil {
		return make([]value, n)
	}
	return h.cells.take(n)
}

func (h *heap) room() *room {
	if h == nil {
		return new(room)
	}
	return &h.rooms.take(1)[0]
}

func (h *heap) index() map[string]*value {
	if h == nil || h.indexed == 32 {
		return make(map[string]*value, 48)
	}
	if h.indexed++; h.indexed > len(h.indexes) {
		h.indexes = append(h.indexes, make(map[string]*value, 48))
	}
	return h.indexes[h.indexed-1]
}

func (h *heap) release() {
	for _, index := range h.indexes[:h.indexed] {
		clear(index)
	}
	h.indexed, h.output = 0, h.output[:0]
	h.objects.reset()
	h.cells.reset()
	h.rooms.reset()
	h.functions.reset()
	h.frames = h.frames[:min(len(h.frames), 64)]
	for _, f := range h.frames {
		list := f.args.list[:0:min(cap(f.args.list), 8)]
		clear(list[:cap(list)])
		*f = frame{args: arguments{list: list}}
	}
	heaps.Put(h)
}
