package catalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// SyncOptions are what a sync needs.
type SyncOptions struct {
	Clients
	Trust  signature.Trust // Sigstore's trusted root, and the time
	Limits extlock.Limits
	DryRun bool // check what is published, and keep nothing
}

// Sync makes what is published now the subscription's copy, and reports whether that is a new one.
// A publication that is wrong is an [extlock.Refusal]. After any error, the last copy stays.
func (s *Subscription) Sync(ctx context.Context, o SyncOptions) (changed bool, err error) {
	if !o.DryRun {
		unlock, err := s.takeTurn(ctx)
		if err != nil {
			return false, err
		}
		defer unlock()
	}
	var last mark
	if s.Copy.whole() {
		last = s.Copy.Mark
	}
	file, now, err := s.Source.open(ctx, o.Clients, last)
	if err != nil {
		return false, err
	}
	next := s.Copy
	if file != nil {
		defer file.Close()
		if next, err = s.receive(file, o); err != nil {
			return false, err
		}
	}
	changed = s.Copy == nil || !next.Published.Equal(s.Copy.Published)
	next.Mark, next.Checked = now, o.Trust.Now.UTC()
	if o.DryRun {
		s.Copy = next
		return changed, nil
	}
	data, err := json.Marshal(next)
	if err == nil {
		s.sweep(next)
		err = store.WriteFile(next.file, data, 0o600)
	}
	s.load()
	return changed && err == nil, err
}

// takeTurn keeps two syncs from meeting, in which the one with the older publication could write last.
func (s *Subscription) takeTurn(ctx context.Context) (unlock func(), err error) {
	turn := flock.New(filepath.Join(s.dir, "lock"))
	if err = os.MkdirAll(s.dir, 0o700); err == nil {
		_, err = turn.TryLockContext(ctx, 25*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy: %w", err)
	}
	s.load()
	return func() { turn.Close() }, nil
}

// receive checks a published file, and keeps its records.
func (s *Subscription) receive(file io.Reader, o SyncOptions) (*Copy, error) {
	p, err := readHead(file)
	if err != nil {
		return nil, err
	}
	var next *Copy
	var refusals []error
	for _, publisher := range s.Publishers {
		if next, err = s.signedBy(p, publisher, o.Trust); err == nil {
			break
		}
		refusals = append(refusals, err)
	}
	if next == nil {
		return nil, errors.Join(refusals...)
	}
	if err := s.checkOrder(p.Header, o.Trust.Now); err != nil {
		return nil, err
	}
	if _, err := p.Policy.JoinTo(new(config.Layer), verify.Catalog{Name: policyFile}); err != nil {
		return nil, fmt.Errorf("its policy may need a newer extlock: %w", err)
	}
	if o.DryRun {
		next.Records = RecordsOf(nil, nil)
		return next, p.copyRecords(io.Discard, o.Limits)
	}
	return next, s.keepRecords(p, o.Limits)
}

// signedBy returns the copy that a publication would be, if it is this publisher's.
func (s *Subscription) signedBy(p *publication, publisher config.Publisher, trust signature.Trust) (*Copy, error) {
	next := &Copy{Header: p.Header, file: s.fileFor(publisher)}
	rule, id := publisher.Rule, publisher.ID
	if s.Copy != nil {
		id = cmp.Or(id, s.Copy.ID)
	}
	if key := publisher.Key; key != nil {
		if last := readCopy(next.file); last != nil { // a key that has handed over is not taken again
			key = []byte(last.Key)
		}
		key = follow(key, p.Handovers, p.ID)
		rule.Key, _ = signature.KeyID(key) // no signature is by a key that cannot be read
		next.Key, trust.Keys = string(key), [][]byte{key}
	}
	found := signature.CheckFile(trust, p.Bundle, bytes.NewReader(p.signed))
	switch decision := verify.DecideSigned(found, [][]verify.SignerRule{{rule}}); {
	case decision.Verdict == extlock.Incomplete:
		return nil, errors.New(decision.Findings[0].Message)
	case !decision.Verdict.Allowed():
		why := cmp.Or(found.Reason, decision.Findings[0].Message)
		return nil, refuse(decision.Findings[0].Rule, "it is not signed by %s: %s", rule, why)
	case id != "" && p.ID != id:
		return nil, refuse(extlock.RuleSourceChanged,
			"it is another catalogue than %q; if it was made anew on purpose, add id = %q to the [[catalog]] table", id, p.ID)
	}
	next.Signer = found.Signers[0]
	return next, nil
}

// copies returns all that were verified from the source, for any publisher.
func (s *Subscription) copies() (all []*Copy) {
	entries, _ := os.ReadDir(s.dir) // there is none before the first sync
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".json" {
			continue
		}
		if c := readCopy(filepath.Join(s.dir, e.Name())); c != nil {
			all = append(all, c)
		}
	}
	return all
}

// checkOrder refuses a publication that is older than one that this machine has seen, whichever key signed that.
// It also refuses one from the future, after which every honest one would be older.
func (s *Subscription) checkOrder(h Header, now time.Time) error {
	const layout = "2006-01-02T15:04:05.000Z07:00"
	if h.Published.After(now.Add(clockSkew)) {
		return refuse(extlock.RuleSourceChanged,
			"it is dated %s, which is still to come; check this machine's clock", h.Published.Format(layout))
	}
	for _, seen := range s.copies() {
		if seen.Published.After(h.Published) || seen.Published.Equal(h.Published) && seen.SHA256 != h.SHA256 {
			return refuse(extlock.RuleSourceChanged,
				"it is older than the last one: it was published at %s, and this machine has seen that of %s",
				h.Published.Format(layout), seen.Published.Format(layout))
		}
	}
	return nil
}

func (s *Subscription) keepRecords(p *publication, limits extlock.Limits) error {
	if s.Copy.whole() && s.Copy.SHA256 == p.SHA256 { // Windows cannot replace a file that is mapped
		return p.copyRecords(io.Discard, limits)
	}
	part, err := os.CreateTemp(s.dir, "*.records")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	if err := errors.Join(p.copyRecords(part, limits), part.Sync(), part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), s.recordsFile(p.Header))
}

// sweep deletes the records that no copy needs. It comes before next is written,
// so those of the copy that next replaces stay for a command that is just opening them.
func (s *Subscription) sweep(next *Copy) {
	needed := map[string]bool{}
	for _, c := range append(s.copies(), next) {
		needed[s.recordsFile(c.Header)] = true
	}
	entries, _ := os.ReadDir(s.dir)
	for _, e := range entries {
		if file := filepath.Join(s.dir, e.Name()); filepath.Ext(file) == ".records" && !needed[file] {
			os.Remove(file)
		}
	}
}
