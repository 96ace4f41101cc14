package catalog

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/lockfile"
)

const (
	idFile         = "id"
	policyFile     = "policy.toml"
	approvalsDir   = "approvals"
	revocationsDir = "revocations"
	keysDir        = "keys"
)

// A Folder is the path of a catalogue's plain files. It need not exist.
type Folder string

// Path returns the place of one of its files.
func (f Folder) Path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f Folder) write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(f.Path(name)), 0o777); err != nil {
		return err
	}
	return store.WriteFile(f.Path(name), data, 0o666)
}

// ID returns the name that tells this catalogue from another by the same signer, or "" if it has none yet.
func (f Folder) ID() (string, error) {
	data, err := text.ReadIfPresent(f.Path(idFile), extlock.Limits{})
	id := strings.TrimSpace(string(text.Decode(data)))
	if err == nil && (len(id) > 100 || strings.ContainsAny(id, " \t\n")) {
		err = fmt.Errorf("%s has to hold one word", f.Path(idFile))
	}
	return id, err
}

// Create returns the folder's ID, after making the folder a catalogue if it is none yet.
func (f Folder) Create() (string, error) {
	if id, err := f.ID(); id != "" || err != nil {
		return id, err
	}
	id := strings.ToLower(rand.Text())
	return id, f.write(idFile, []byte(id+"\n"))
}

// Policy returns the folder's rules.
func (f Folder) Policy() (config.CatalogPolicy, error) {
	return config.ReadCatalogPolicy(f.Path(policyFile))
}

// list returns the files below dir that end in suffix. It refuses any other but
// those that end in beside, since a decision in a misnamed file would silently not count.
func (f Folder) list(dir, suffix string, beside ...string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), dir, func(name string, e fs.DirEntry, err error) error {
		switch {
		case name == dir && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return fmt.Errorf("%s: %w", f, err)
		case e.IsDir() || strings.HasPrefix(e.Name(), "."), slices.Contains(append(beside, ".md"), path.Ext(name)):
		case path.Ext(name) != suffix:
			return fmt.Errorf("%s would not count, since its name does not end in %s", f.Path(name), suffix)
		default:
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// decode reads a TOML file, and refuses a key that v does not have.
func (f Folder) decode(name string, v interface{ validate() error }) error {
	data, err := text.ReadFile(f.Path(name), extlock.Limits{})
	if err != nil {
		return err
	}
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d: %s is not one of its keys", f.Path(name), line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		cause := conf.TOMLError(data, syntax)
		if bytes.Contains(data, []byte("<<<<<<<")) {
			cause.Reason = "holds git conflict markers; keep one side"
		}
		return fmt.Errorf("%s:%d: %s", f.Path(name), cause.Line, cause.Reason)
	}
	if err = cmp.Or(err, v.validate()); err != nil {
		return fmt.Errorf("%s: %w", f.Path(name), err)
	}
	return nil
}

// Revocations returns all that the folder has.
func (f Folder) Revocations() ([]Revocation, error) {
	names, err := f.list(revocationsDir, ".toml")
	all := make([]Revocation, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		err = f.decode(names[i], &all[i])
	}
	return all, err
}

// Approvals returns all that the folder has.
func (f Folder) Approvals() ([]Approval, error) { return f.approvalsIn(approvalsDir) }

// Releases returns the approvals of the extension that an entry is a release of.
func (f Folder) Releases(e lockfile.Entry) ([]Approval, error) {
	all, err := f.approvalsIn(family(e))
	return slices.DeleteFunc(all, func(a Approval) bool { return a.Entry == nil || a.Entry.Key.Kind != e.Key.Kind }), err
}

func (f Folder) approvalsIn(dir string) ([]Approval, error) {
	names, err := f.list(dir, ".toml", ".lock")
	all := make([]Approval, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		all[i].File = names[i]
		if err = f.decode(names[i], &all[i]); err == nil {
			err = f.readEntry(&all[i])
		}
	}
	return all, err
}

func entryFile(approval string) string { return strings.TrimSuffix(approval, ".toml") + ".lock" }

// readEntry refuses an entry that is not what its approval says, since a reviewer may have read only one of the two.
func (f Folder) readEntry(a *Approval) error {
	name := f.Path(entryFile(a.File))
	data, err := text.ReadIfPresent(name, extlock.Limits{})
	if data == nil || err != nil {
		return err
	}
	lock, err := lockfile.Parse(data)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	entries := lock.Entries()
	if len(entries) != 1 {
		return fmt.Errorf("%s has to hold one entry", name)
	}
	a.Entry = &entries[0]
	if e := a.Entry; e.Fingerprint() != a.Digest || definition.TreeDigest(e.AllCode(), e.Installed) != a.Tree || e.Pin.Source != a.Source {
		return fmt.Errorf("%s does not have the source, digest and tree that %s approves", name, path.Base(a.File))
	}
	return nil
}

// Approve writes an approval that has an entry, in place of the one that its File names, and returns that path.
func (f Folder) Approve(a Approval) (string, error) {
	if a.File == "" {
		name := slug(a.Version) + "-" + shortHash(a.Digest, a.Tree, a.grantsKey())
		a.File = path.Join(family(*a.Entry), strings.TrimPrefix(name, "-")+".toml")
	}
	lock := lockfile.New()
	lock.Set(*a.Entry)
	entry, err := lock.Bytes()
	if err == nil {
		err = f.write(entryFile(a.File), entry)
	}
	if err != nil {
		return "", err
	}
	return a.File, f.encode(a.File, a)
}

// Revoke writes a revocation, and returns its path in the folder.
func (f Folder) Revoke(r Revocation) (string, error) {
	name := path.Join(revocationsDir, slug(r.What)+"-"+shortHash(r.What)+".toml")
	return name, f.encode(name, r)
}

func (f Folder) encode(name string, v any) error {
	data, err := toml.Marshal(v)
	if err == nil {
		_, err = f.Create()
	}
	if err != nil {
		return err
	}
	return f.write(name, data)
}
