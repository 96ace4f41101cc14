package mcp

import (
	"sync"

	"github.com/extlock/extlock"
)

// A toolStatus is how a name stands with the record. Any but approved is the
// reason for a refusal.
type toolStatus string

const (
	approved  toolStatus = "approved"
	unknown   toolStatus = "the server has not shown its definition"
	isNew     toolStatus = "it was not there when the server was locked"
	isChanged toolStatus = "its definition has changed since the server was locked"
	unlisted  toolStatus = "the server does not list it now, so its definition cannot be checked"
)

type toolName struct {
	kind extlock.ToolKind
	name string
}

// A record holds the locked definitions, and what the server last showed of them.
type record struct {
	digests map[extlock.Tool]bool
	names   map[toolName]bool

	mu      sync.Mutex
	shown   map[toolName]toolStatus
	changes int // list-changed notices so far
}

func newRecord(tools []extlock.Tool) *record {
	r := &record{digests: map[extlock.Tool]bool{}, names: map[toolName]bool{}, shown: map[toolName]toolStatus{}}
	for _, t := range tools {
		t.JSON = ""
		r.digests[t], r.names[toolName{t.Kind, t.Name}] = true, true
	}
	return r
}

// judge returns a definition's toolStatus, and notes it in seen, where a name
// that is listed twice keeps the worse.
func (r *record) judge(t extlock.Tool, seen map[toolName]toolStatus) toolStatus {
	name := toolName{t.Kind, t.Name}
	switch t.JSON = ""; {
	case !r.names[name]:
		return isNew
	case !r.digests[t]:
		seen[name] = isChanged
		return isChanged
	case seen[name] == "":
		seen[name] = approved
	}
	return approved
}

func (r *record) toolStatus(name toolName) toolStatus {
	if !r.names[name] {
		return isNew
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s, ok := r.shown[name]; ok {
		return s
	}
	return unknown
}

func (r *record) epoch() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changes
}

// remember keeps what a listing showed, unless a notice has come since it began.
func (r *record) remember(seen map[toolName]toolStatus, epoch int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if epoch == r.changes {
		for name, s := range seen {
			r.shown[name] = s
		}
	}
}

func (r *record) forget(kind extlock.ToolKind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changes++
	for name := range r.shown {
		if name.kind == kind {
			delete(r.shown, name)
		}
	}
}
