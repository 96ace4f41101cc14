package scope

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/extlock/extlock/internal/report"
)

// UI is the person at the other end, or the lack of one.
type UI interface {
	// Confirm shows what is about to happen, and fails unless it is agreed to.
	Confirm(preview *report.Report, question string) error
	// Progress is called from any goroutine as long work goes on.
	Progress(label string, done, total int)
	// Notice says something that is not part of the result.
	Notice(message string)
	// Alert is a notice that has to be seen, however quiet the command is.
	Alert(message string)
}

// Silent is the [UI] of a command that nobody watches. It agrees to nothing.
type Silent struct{}

// Confirm implements [UI].
func (Silent) Confirm(*report.Report, string) error { return errors.New("there is nobody to ask") }

// Progress implements [UI].
func (Silent) Progress(string, int, int) {}

// Notice implements [UI].
func (Silent) Notice(string) {}

// Alert implements [UI].
func (Silent) Alert(string) {}

// Cores is how much work that waits on a processor is done at once.
var Cores = runtime.GOMAXPROCS(0)

// Connections is how much work that waits on a service is done at once.
const Connections = 16

// Each calls f for every element, at most limit at a time, and shows progress.
// It fails only if it is interrupted.
func Each[T any](ctx context.Context, ui UI, label string, limit int, list []T, f func(T)) error {
	_, err := Map(ctx, ui, label, limit, list, func(element T) struct{} {
		f(element)
		return struct{}{}
	})
	return err
}

// Map is like [Each], and returns the results in the order of the list.
func Map[T, R any](ctx context.Context, ui UI, label string, limit int, list []T, f func(T) R) ([]R, error) {
	results := make([]R, len(list))
	var next atomic.Int64
	work := progress{ui: ui, label: label, total: len(list)}
	var workers sync.WaitGroup
	for range min(limit, len(list)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(list)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				finish := work.begin(list[i])
				results[i] = f(list[i])
				finish()
			}
		})
	}
	workers.Wait()
	ui.Progress(label, len(list), len(list))
	if err := Interruption(ctx); err != nil {
		return nil, err
	}
	return results, nil
}

// Flag is what a command needs in order to reach the scope.
func (s *Scope) Flag() string {
	switch {
	case s.IsUser():
		return " --global"
	case s.Away:
		return " -C " + report.ShellWord(s.Dir)
	}
	return ""
}

// Command returns a call of extlock for this scope, for a person to type.
func (s *Scope) Command(verb string, words ...string) string {
	return report.CommandLine(verb, words...) + s.Flag()
}

// Step is [Scope.Command] with the reason to type it.
func (s *Scope) Step(why, verb string, words ...string) report.Step {
	return report.Step{Why: why, Command: s.Command(verb, words...)}
}

// NewReport returns an empty report of the command.
func (s *Shared) NewReport() *report.Report {
	r := report.New(s.Mode.Command, s.Project.Dir, s.Home)
	r.Now, r.DryRun = s.Now, s.DryRun
	return r
}

// Short writes a path as reports do.
func (s *Shared) Short(path string) string { return report.Short(path, s.Project.Dir, s.Home) }
