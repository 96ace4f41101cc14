package scope

import (
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock/internal/report"
)

// A named is an element of [Map] that can say what is being waited for.
type named interface{ ProgressName() string }

// ProgressName is the table's source.
func (d Declaration) ProgressName() string { return d.Reference.String() }

// A progress tells the UI how much of a list is done, and which elements are under way.
type progress struct {
	ui    UI
	label string
	total int

	mu      sync.Mutex
	done    int
	running []string // the one that has taken longest comes first
}

// begin notes that work on an element has started, and returns the function to call at its end.
func (p *progress) begin(element any) (finish func()) {
	name := ""
	if n, ok := element.(named); ok {
		name = n.ProgressName()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = append(p.running, name)
	p.show()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		i := slices.Index(p.running, name)
		p.running, p.done = slices.Delete(p.running, i, i+1), p.done+1
		if len(p.running) > 0 {
			p.show()
		}
	}
}

func (p *progress) show() {
	names := strings.Join(report.Few(p.running, 3), ", ")
	p.ui.Progress(strings.TrimRight(p.label+" "+names, ", "), p.done, p.total)
}
