// Package mirror keeps what locks need in a folder or an OCI repository.
//
// A mirror holds items: a few named files under a [Key]. A file's content is
// stored once, under its SHA-256, and an item is named only when all its files
// are there. So pushes from many projects can share a mirror, and one that was
// interrupted leaves nothing half there. In a folder, that is
//
//	items/KEY.json        the names, sizes and digests of an item's files
//	blobs/sha256/HEX      a file's content
//
// and in a repository, an artifact with the tag KEY.
//
// Nothing here is trusted. This package checks a file against the mirror's own
// list, which only catches damage. The caller has to check it against the lock.
package mirror

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/ocirepo"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

const artifactType = "application/vnd.extlock.mirror.v1"

// A File is one of an item's.
type File = ocirepo.File

// A store is a folder or a repository.
type store interface {
	List(ctx context.Context, key string) ([]File, error)
	Read(ctx context.Context, f File) (io.ReadCloser, error)
	Has(ctx context.Context, f File) (bool, error)
	Write(ctx context.Context, f File, content tree.Entry) error
	Name(ctx context.Context, key, artifactType string, files []File) error
}

// A Mirror is safe for concurrent use.
type Mirror struct {
	Address string
	store   store
	limits  extlock.Limits
}

// IsRepository reports whether an address is not that of a folder.
func IsRepository(address string) bool { return strings.HasPrefix(address, ocirepo.Scheme) }

// Open reads an oci:// address or the path of a folder. It does no I/O.
func Open(address string, user ocirepo.User, client *web.Client) (*Mirror, error) {
	m := &Mirror{Address: address, store: folder(address), limits: user.Limits.OrDefault()}
	if !strings.Contains(address, "://") {
		return m, nil
	}
	repository, err := ocirepo.Open(address, user, client, ocirepo.Greeting{})
	if err != nil || repository.Tag != "" || !IsRepository(address) {
		return nil, errors.New("a mirror is a folder, or oci://HOST/NAME in lower case, with no tag and no login")
	}
	m.store = repository
	return m, nil
}

// Key names an item of some kind by all that its files depend on.
func Key(kind string, identity ...string) string {
	return fmt.Sprintf("%s-%.20x", kind, sha256.Sum256([]byte(strings.Join(identity, "\n"))))
}

// Refuse returns the refusal of something that the mirror gave.
func (m *Mirror) Refuse(format string, args ...any) error {
	return &extlock.Refusal{Rule: extlock.RuleIntegrity, Reason: "the mirror " + m.Address + " " + fmt.Sprintf(format, args...)}
}

func (m *Mirror) about(err error) error {
	if _, refused := errors.AsType[*extlock.Refusal](err); refused {
		return m.Refuse("is damaged: %v", err)
	} else if err != nil {
		return fmt.Errorf("the mirror %s: %w", m.Address, err)
	}
	return nil
}

// List returns an item's files. The error for an item that is not there wraps [web.ErrNotFound].
func (m *Mirror) List(ctx context.Context, key string) ([]File, error) {
	files, err := m.store.List(ctx, key)
	return files, m.about(err)
}

// Read returns a private copy of a file.
func (m *Mirror) Read(ctx context.Context, f File) (*tree.Spool, error) {
	if f.Size > m.limits.BundleBytes {
		reason := fmt.Sprintf("the mirror's %s is over the limit of %s (limits.bundle_bytes)", f.Name, tree.Size(m.limits.BundleBytes))
		return nil, &extlock.Refusal{Rule: extlock.RuleLimit, Reason: reason}
	}
	for attempt := 1; ; attempt++ {
		spool, err := m.read(ctx, f)
		if !errors.Is(err, web.ErrCutShort) || attempt == web.MaxAttempts || web.Pause(ctx, attempt) != nil {
			return spool, m.about(err)
		}
	}
}

func (m *Mirror) read(ctx context.Context, f File) (*tree.Spool, error) {
	content, err := m.store.Read(ctx, f)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	spool := new(tree.Spool)
	return spool, copyChecked(spool, content, f)
}

// copyChecked reads no more than the file should have.
func copyChecked(w io.Writer, content io.Reader, f File) error {
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, sum), io.LimitReader(content, f.Size+1)); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != f.SHA256 {
		return &extlock.Refusal{Rule: extlock.RuleIntegrity, Reason: f.Name + " does not match its digest"}
	}
	return nil
}

// Get returns private copies of all of an item's files.
func (m *Mirror) Get(ctx context.Context, key string) (*tree.Tree, error) {
	files, err := m.List(ctx, key)
	if err != nil {
		return nil, err
	}
	const most = 8 // only a list of wheels is longer, and that is read a file at a time
	if len(files) > most {
		return nil, m.Refuse("is damaged: %s has %d files", key, len(files))
	}
	var entries []tree.Entry
	for _, f := range files {
		spool, err := m.Read(ctx, f)
		if err != nil {
			return nil, err
		}
		entries = append(entries, spool.Entry(f.Name))
	}
	return tree.New(entries), nil
}

// Has reports whether an item is there, with all its files.
func (m *Mirror) Has(ctx context.Context, key string) (bool, error) {
	files, err := m.store.List(ctx, key)
	if _, damaged := errors.AsType[*extlock.Refusal](err); damaged || ocirepo.IsAbsent(err) {
		return false, nil
	}
	has := len(files) > 0
	for i := 0; i < len(files) && has && err == nil; i++ {
		has, err = m.store.Has(ctx, files[i])
	}
	return has && err == nil, m.about(err)
}

// Put stores an item, and returns how many bytes of its files the mirror lacked.
func (m *Mirror) Put(ctx context.Context, key string, entries ...tree.Entry) (sent int64, err error) {
	files := make([]File, len(entries))
	for i, e := range entries {
		if files[i], err = ocirepo.Describe(e); err != nil {
			return sent, err
		}
		has, err := m.store.Has(ctx, files[i])
		if !has && err == nil {
			sent, err = sent+e.Size, m.store.Write(ctx, files[i], e)
		}
		if err != nil {
			return sent, m.about(err)
		}
	}
	return sent, m.about(m.store.Name(ctx, key, artifactType, files))
}

// Or gets something from a mirror, which may be nil, or else from its source. Wrong
// bytes in the mirror are refused, and not passed over: someone has to hear of them.
func Or[T any](m *Mirror, fromMirror, fromSource func() (T, error)) (T, error) {
	if m == nil {
		return fromSource()
	}
	got, miss := fromMirror()
	if _, refused := errors.AsType[*extlock.Refusal](miss); miss == nil || refused {
		return got, miss
	}
	got, err := fromSource()
	if _, refused := errors.AsType[*extlock.Refusal](err); err == nil || refused {
		return got, err
	}
	if errors.Is(miss, web.ErrNotFound) {
		return got, fmt.Errorf("it is not in the mirror %s, and %w", m.Address, err)
	}
	return got, errors.Join(miss, err)
}
