package scope

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/catalog"
	"github.com/extlock/extlock/internal/source/ocirepo"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// Subscribed is the catalogues that a scope's layers name.
type Subscribed struct {
	Catalogs []*catalog.Subscription
	// joined are the scope's layers, each followed by its catalogues.
	joined []*config.Layer
}

// subscribe reads the last verified copies. The project goes on from what the user's scope has read.
func (s *Scope) subscribe(layers []*config.Layer) (all Subscribed, err error) {
	if !s.IsUser() {
		all, layers = Subscribed{slices.Clip(s.User.Catalogs), slices.Clip(s.User.joined)}, layers[len(layers)-1:]
	}
	for _, layer := range layers {
		all.joined = append(all.joined, layer)
		if s.Mode.Reviewing == "" {
			err = s.addCatalogs(&all, layer)
		} else if layer.Level == config.User {
			err = s.addDraft(&all, layer)
		}
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

func (s *Scope) addCatalogs(all *Subscribed, layer *config.Layer) error {
	tables, err := layer.Subscriptions(s.Home)
	if err != nil {
		return err
	}
	for _, table := range tables {
		subscription, err := catalog.Subscribe(table, s.Home, s.Dirs.State)
		if err != nil {
			return fmt.Errorf("%s: the source of a [[catalog]]: %w", layer.Path, err)
		}
		rules, err := subscription.Policy().JoinTo(layer, subscription.ForGate())
		if err != nil {
			return err
		}
		all.Catalogs, all.joined = append(all.Catalogs, subscription), append(all.joined, rules)
	}
	return nil
}

// addDraft holds a reviewer to the rules and revocations of the folder that they approve in.
func (s *Scope) addDraft(all *Subscribed, layer *config.Layer) error {
	folder := catalog.Folder(s.Abs(s.Mode.Reviewing))
	policy, err := folder.Policy()
	if err != nil {
		return err
	}
	revocations, err := folder.Revocations()
	if err != nil {
		return err
	}
	rules, err := policy.JoinTo(layer, verify.Catalog{Name: string(folder), Records: catalog.RecordsOf(nil, revocations)})
	all.joined = append(all.joined, rules)
	return err
}

// ApprovedFrom returns the records of the catalogues whose approvals policy requires. It has none if approval is not required.
func (s *Scope) ApprovedFrom() (all []*catalog.Records) {
	for _, c := range s.Config.Policy.Catalogs {
		if records, ok := c.Records.(*catalog.Records); ok && c.Approves && s.Config.Policy.RequireApproval {
			all = append(all, records)
		}
	}
	return all
}

func (s *Scope) ociUser() ocirepo.User {
	return ocirepo.User{Env: s.Env, Home: s.Home, Timeout: s.Config.Timeout, Limits: s.Limits()}
}

// CatalogClients reach the places that catalogues are published in. The caller has to close them.
func (s *Scope) CatalogClients() catalog.Clients {
	// The scope's own client is not made yet, since it keeps the rules that it is made under.
	git := registry.New(registry.Options{
		Dir: s.Dir, Home: s.Home, Env: s.Env, Trusted: true, Offline: s.Offline, Timeout: s.Config.Timeout, Limits: s.User.Limits(),
	})
	return catalog.Clients{Web: s.webClient(), User: s.ociUser(), Registry: git}
}

// SyncCatalog fetches and checks one of the scope's catalogues, and reports whether there was a new one.
// That counts once the settings are read again.
func (s *Scope) SyncCatalog(ctx context.Context, c *catalog.Subscription, dryRun bool) (changed bool, err error) {
	label := "syncing " + c.Source.Name
	s.UI.Progress(label, 0, 1)
	defer s.UI.Progress(label, 1, 1)
	opts := catalog.SyncOptions{
		Clients: s.CatalogClients(), Trust: s.WithTrustedRoot(signature.Trust{}), Limits: s.User.Limits(), DryRun: dryRun,
	}
	defer opts.Close()
	changed, err = c.Sync(ctx, opts)
	if _, refused := errors.AsType[*extlock.Refusal](err); refused && !dryRun {
		s.Log(s.Event("refused", "the catalogue "+c.Source.Name+": "+err.Error()))
	}
	return changed, err
}

// syncs reports whether a command asks sources, and so brings its catalogues up to date first.
func (m Mode) syncs() bool {
	asking := []string{"add", "update", "install", "lock", "accept", "pin", "protect", "check", "audit", "mirror push"}
	return !m.Offline && slices.Contains(asking, m.Command)
}

// Sync brings the catalogues up to date, if the command is one that does. Where
// that fails it says so and goes on, and the gate weighs the age of the last copy.
func (s *Scope) Sync(ctx context.Context) error {
	if len(s.Catalogs) == 0 || !s.Mode.syncs() {
		return nil
	}
	for _, c := range s.Catalogs {
		_, err := s.SyncCatalog(ctx, c, false)
		_, refused := errors.AsType[*extlock.Refusal](err)
		switch {
		case ctx.Err() != nil:
			return Interruption(ctx)
		case refused:
			s.UI.Alert(fmt.Sprintf("the catalogue %s was refused, and any earlier copy stays: %v", c.Source.Name, err))
		case err != nil && !errors.Is(err, web.ErrOffline):
			s.UI.Notice(fmt.Sprintf("the catalogue %s was not synced: %v", c.Source.Name, err))
		}
	}
	return s.ReadSettings()
}
