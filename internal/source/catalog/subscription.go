package catalog

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/exp/mmap"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/verify"
)

// A Subscription is a catalogue that some layer names, and this machine's last verified copy of it.
//
// The copies of one source share a folder in the user's state:
//
//	PUBLISHER.json    the [Copy] that was verified for one [[catalog]] table
//	SHA256.records    the records that a copy names
//
// So a table with another key never finds a copy that was verified under this one.
type Subscription struct {
	config.Subscription
	Source Source
	Copy   *Copy // nil if there is none
	dir    string
}

// A Copy is a publication whose signature and records were checked.
type Copy struct {
	Header
	Signer extlock.Signer `json:"signer"`
	// Key is the public key that signed it. The next one has to be signed by that, or by one that it hands over to.
	Key     string    `json:"key,omitempty"`
	Checked time.Time `json:"checked"` // when the source last had it
	Mark    mark      `json:"mark"`

	Records *Records `json:"-"` // nil if their file is damaged
	file    string
}

// Subscribe finds the copy of a catalogue in the user's state. It reads no records, and makes no request.
func Subscribe(table config.Subscription, home, state string) (*Subscription, error) {
	source, err := ParseSource(table.Source, table.Dir, home)
	if err != nil {
		return nil, err
	}
	s := &Subscription{Subscription: table, Source: source}
	s.dir = filepath.Join(state, "catalogs", fmt.Sprintf("%.16x", sha256.Sum256([]byte(source.Name))))
	s.load()
	return s, nil
}

// fileFor returns where the copy is kept that was verified for a publisher.
func (s *Subscription) fileFor(p config.Publisher) string {
	name := sha256.Sum256(fmt.Appendf(nil, "%q", []string{p.Rule.Key, p.Rule.Issuer, p.Rule.Identity, p.Rule.Repository, p.ID}))
	return filepath.Join(s.dir, fmt.Sprintf("%.16x.json", name))
}

func (s *Subscription) recordsFile(h Header) string {
	return filepath.Join(s.dir, filepath.Base(h.SHA256)+".records")
}

// readCopy returns nil for a file that is absent or damaged. Either way, the next sync writes it.
func readCopy(file string) *Copy {
	c := &Copy{file: file}
	if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, c) != nil || c.Format != formatVersion {
		return nil
	}
	return c
}

// load takes the latest of the copies that the subscription's publishers signed.
// The records are mapped into memory, so that their number costs nothing.
func (s *Subscription) load() {
	s.Copy = nil
	for _, p := range s.Publishers {
		if c := readCopy(s.fileFor(p)); c != nil && (s.Copy == nil || c.Published.After(s.Copy.Published)) {
			s.Copy = c
		}
	}
	if s.Copy == nil {
		return
	}
	if data, err := mmap.Open(s.recordsFile(s.Copy.Header)); err == nil && int64(data.Len()) == s.Copy.Size {
		s.Copy.Records = newRecords(data, s.Copy.Size)
	}
}

// whole reports whether the copy's records still have their digest.
func (c *Copy) whole() bool {
	if c == nil || c.Records == nil {
		return false
	}
	sum := sha256.New()
	_, err := io.Copy(sum, io.NewSectionReader(c.Records.all, 0, c.Size))
	return err == nil && fmt.Sprintf("%x", sum.Sum(nil)) == c.SHA256
}

// ForGate returns the copy as the gate takes it.
func (s *Subscription) ForGate() verify.Catalog {
	catalog := verify.Catalog{Name: s.Source.Name, MaxAge: s.MaxAge}
	if s.Copy != nil && s.Copy.Records != nil {
		catalog.Records, catalog.Published = s.Copy.Records, s.Copy.Published
	}
	return catalog
}

// Policy returns the rules of the copy, if there is one.
func (s *Subscription) Policy() config.CatalogPolicy {
	if s.Copy == nil {
		return config.CatalogPolicy{}
	}
	return s.Copy.Policy
}

// Files returns those that a sync writes last, for a command that waits for one.
func (s *Subscription) Files() (files []string) {
	for _, p := range s.Publishers {
		files = append(files, s.fileFor(p))
	}
	return files
}

// Content stands for the copy's records and policy. It stays the same when they are only published again.
func (s *Subscription) Content() []byte {
	if s.Copy == nil {
		return nil
	}
	return fmt.Append(nil, s.Copy.SHA256, s.Copy.Policy)
}
