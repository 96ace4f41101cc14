package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/source/catalog"
)

// SyncOptions are the flags of catalog sync.
type SyncOptions struct {
	All bool // also those of every trusted project
	// IfOlder leaves a catalogue alone that was synced within this time.
	IfOlder time.Duration
	// Status only says what the last copies are.
	Status bool
}

// Synced is the result of [CatalogSync].
type Synced struct {
	Schema   int             `json:"schema"`
	Verdict  extlock.Verdict `json:"verdict"`
	Catalogs []CatalogState  `json:"catalogs"`
	DryRun   bool            `json:"dry_run,omitempty"`
}

// A CatalogState is this machine's copy of a catalogue, after a sync.
type CatalogState struct {
	Source   string          `json:"source"`
	Verdict  extlock.Verdict `json:"verdict"`
	Updated  bool            `json:"updated"`
	Problems []string        `json:"problems"`

	ID          string    `json:"id,omitempty"`
	Signer      string    `json:"signer,omitempty"`
	Published   time.Time `json:"published,omitzero"`
	Checked     time.Time `json:"checked,omitzero"`
	Approvals   int       `json:"approvals"`
	Revocations int       `json:"revocations"`
}

// CatalogSync fetches and checks every catalogue that the scope's layers name.
func CatalogSync(ctx context.Context, options scope.Options, opts SyncOptions) (result Synced, err error) {
	s, err := withSettings(options, scope.Mode{Command: "catalog sync"})
	if err != nil {
		return result, err
	}
	defer s.Close()
	scopes := []*scope.Scope{s}
	result = Synced{Schema: 1, Verdict: extlock.Pass, DryRun: s.DryRun}
	if opts.All {
		for _, project := range s.SeenProjects() {
			defer project.Close()
			if err := project.ReadSettings(); err != nil {
				s.UI.Alert(err.Error())
				result.Verdict = extlock.Incomplete
			} else if project.Trusted { // a stranger's project must not have an address asked each hour
				scopes = append(scopes, project)
			}
		}
	}
	done := map[string]bool{}
	for _, each := range scopes {
		for _, c := range each.Catalogs {
			if identity := fmt.Sprint(c.Source.Name, c.Publishers, c.MaxAge); !done[identity] {
				state := opts.sync(ctx, each, c)
				done[identity], result.Catalogs, result.Verdict = true, append(result.Catalogs, state), result.Verdict.Worst(state.Verdict)
			}
		}
	}
	return result, scope.Interruption(ctx)
}

func (o SyncOptions) sync(ctx context.Context, s *scope.Scope, c *catalog.Subscription) CatalogState {
	state := CatalogState{Source: c.Source.Name, Verdict: extlock.Pass}
	usable := func() bool { return c.ForGate().Stale(s.Now) == "" }
	if recent := usable() && s.Now.Sub(c.Copy.Checked).Abs() < o.IfOlder; !recent && !o.Status {
		var err error
		state.Updated, err = s.SyncCatalog(ctx, c, s.DryRun)
		if _, refused := errors.AsType[*extlock.Refusal](err); refused {
			state.Verdict, state.Problems = extlock.Block, []string{"refused: " + err.Error()}
		} else if err != nil {
			state.Verdict, state.Problems = extlock.Incomplete, []string{"not synced: " + err.Error()}
		}
	}
	if !usable() {
		state.Verdict, state.Problems = state.Verdict.Worst(extlock.Incomplete), append(state.Problems, c.ForGate().Stale(s.Now))
	}
	if last := c.Copy; last != nil && last.Records != nil {
		state.ID, state.Signer, state.Published, state.Checked = last.ID, last.Signer.String(), last.Published, last.Checked
		state.Approvals, state.Revocations = last.Approvals, last.Revocations
	}
	return state
}
