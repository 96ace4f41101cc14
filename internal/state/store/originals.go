package store

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// Originals are hosts' files as they were before protect, by path. Nil is a file that did not exist.
type Originals map[string][]byte

func (tx *Tx) originalsPlace() Place {
	return Place{Root: Real(tx.store.scopeDir(tx.dir)), Rel: originalsFile}
}

const originalsFile = "originals.json"

// Originals returns those of the scope in dir.
func (s Store) Originals(dir string) (Originals, error) {
	originals := Originals{}
	_, err := readJSON(filepath.Join(s.scopeDir(dir), originalsFile), &originals)
	return originals, err
}

// PutOriginals stages the scope's originals, so that they change together with the files. None deletes them.
func (tx *Tx) PutOriginals(originals Originals) error {
	place := tx.originalsPlace()
	was, _ := os.ReadFile(place.Path()) // if it is there after all, the commit says so
	old := Replace{Was: SeenFile(was)}
	if len(originals) == 0 && was == nil {
		return nil
	} else if len(originals) == 0 {
		return tx.Remove(place, old)
	}
	data, err := json.Marshal(originals)
	if err != nil {
		return err
	}
	return tx.PutFile(place, data, 0o600, old)
}
