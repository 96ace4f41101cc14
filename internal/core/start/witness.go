package start

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/permit"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// A server can try any number of paths. These bound what is said at one start, and what is kept.
const (
	mostSaid    = 20
	mostDenials = 200
	mostLearned = 20_000
)

// A witness tells of what a confined server is denied, once, and keeps that for audit.
type witness struct {
	ext      *extension.Extension
	learning bool

	mu        sync.Mutex
	announced bool
	said      []string
	seen      map[sandbox.Access]bool
	kept      map[store.Access]bool // nil until the first is to be kept
}

func newWitness(ext *extension.Extension, learning bool) *witness {
	return &witness{ext: ext, learning: learning, seen: map[sandbox.Access]bool{}}
}

func (w *witness) say(format string, args ...any) {
	s := w.ext.Scope
	s.UI.Alert(report.Redacted(report.Visible(w.ext.Name)+" "+fmt.Sprintf(format, args...), s.Secrets()...))
}

// announce is silent only where the whole policy holds. A probe starts a server several times.
func (w *witness) announce(e sandbox.Enforcement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.announced {
		return
	}
	w.announced = true
	switch {
	case e.Level == sandbox.None:
		w.say("is NOT confined, since %s", e.Reason)
	case e.Level != sandbox.Namespaces:
		w.say("is confined by %s only, since %s; %s", e.Level, e.Reason, strings.Join(e.Gaps, "; "))
	case len(e.Gaps) > 0:
		w.say("is confined, but %s", strings.Join(e.Gaps, "; "))
	}
	if w.learning && e.Level != sandbox.None {
		w.say("is learning, and can reach all but your credentials. When it has done its usual work: %s",
			w.ext.Scope.Command("sandbox", w.ext.Selector()))
	}
}

func (w *witness) note(access sandbox.Access) {
	w.mu.Lock()
	defer w.mu.Unlock()
	most := mostDenials
	if w.learning {
		most = mostLearned
	}
	if w.seen[access] || len(w.seen) >= most {
		return
	}
	w.seen[access] = true
	s, state := w.ext.Scope, w.ext.SandboxState()
	kept := store.Access{Kind: access.Kind, Subject: report.Redacted(access.Subject, s.Secrets()...), Outcome: string(access.Outcome)}
	if access.Outcome != sandbox.Allowed {
		denial := permit.Explain(w.ext.Ref, kept)
		if !slices.Contains(w.said, denial.Grant) && len(w.said) < mostSaid {
			w.said = append(w.said, denial.Grant)
			w.say("%s", denial)
		}
	}
	if w.kept == nil {
		w.kept = map[store.Access]bool{}
		for _, earlier := range state.Accesses() {
			w.kept[earlier] = true
		}
	}
	if !w.kept[kept] && len(w.kept) < most {
		w.kept[kept] = true
		_ = state.Record(kept) // it has been said, and the server must not stop for this
	}
}
