package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify/signature"
)

// A handover is one key's word that another signs the catalogue from now on.
type handover struct {
	From   string          `json:"from"` // the ID of a key
	To     string          `json:"to"`   // a public key, in PEM
	Bundle json.RawMessage `json:"bundle"`
}

// statement is what a handover signs. It names the catalogue, so that it counts for no other.
func (h handover) statement(id string) *bytes.Reader {
	return bytes.NewReader(fmt.Appendf(nil, "The extlock catalogue %s is signed from now on by\n%s", id, h.To))
}

// follow returns the key that some handovers lead to from the given one.
func follow(key []byte, handovers []handover, id string) []byte {
	for _, h := range handovers {
		if from, _ := signature.KeyID(key); h.From == from {
			if signature.CheckFile(signature.Trust{Keys: [][]byte{key}}, h.Bundle, h.statement(id)).Status == extlock.Verified {
				key = []byte(h.To)
			}
		}
	}
	return key
}

// handovers returns the folder's, from the first to the last.
func (f Folder) handovers() ([]handover, error) {
	names, err := f.list(keysDir, ".json", ".pub", ".pem")
	all := make([]handover, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		var data []byte
		if data, err = text.ReadFile(f.Path(names[i]), extlock.Limits{}); err == nil {
			err = json.Unmarshal(data, &all[i])
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Path(names[i]), err)
		}
	}
	return all, err
}

// CheckKey fails for a key that subscribers would no longer take.
func (f Folder) CheckKey(key *signature.Key) error {
	all, err := f.handovers()
	if len(all) == 0 || err != nil {
		return err
	}
	if current, _ := signature.KeyID([]byte(all[len(all)-1].To)); current != key.ID() {
		return fmt.Errorf("the catalogue was handed over to the key %s, and this is %s", current, key.ID())
	}
	return nil
}

// CheckHandover returns the ID of a public key, or says why the catalogue cannot go from one key to that.
func (f Folder) CheckHandover(from *signature.Key, to []byte) (string, error) {
	if bytes.Contains(to, []byte("PRIVATE KEY")) {
		return "", errors.New("the new key's file holds a private key; give the public one")
	}
	next, err := signature.KeyID(to)
	if err != nil {
		return "", fmt.Errorf("the new key: %w", err)
	}
	all, _ := f.handovers() // CheckKey reports a fault
	if next == from.ID() || slices.ContainsFunc(all, func(h handover) bool { return h.From == next }) {
		return "", fmt.Errorf("the key %s has signed this catalogue before; make a new one", next)
	}
	return next, f.CheckKey(from)
}

// HandOver writes a handover that has been checked, and returns its path in the folder.
func (f Folder) HandOver(from *signature.Key, to []byte) (string, error) {
	id, err := f.Create()
	if err != nil {
		return "", err
	}
	h := handover{From: from.ID(), To: string(to)}
	if h.Bundle, err = from.SignFile(h.statement(id)); err != nil {
		return "", err
	}
	data, err := json.MarshalIndent(h, "", "  ")
	if err != nil {
		return "", err
	}
	earlier, _ := f.handovers()
	// Two handovers that are made at once get one name, and so conflict in git, as they should.
	name := path.Join(keysDir, fmt.Sprintf("%04d.json", len(earlier)+1))
	return name, f.write(name, append(data, '\n'))
}
