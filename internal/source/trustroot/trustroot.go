// Package trustroot supplies Sigstore's trusted root: from a file, or from
// Sigstore's TUF repository through a cache.
//
// The cache holds the repository's replies, and each use verifies them again
// from the TUF root that is built in. So it can make a run faster or let it
// work offline, but cannot change what is trusted.
package trustroot

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tuf"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

// maxAge is how long a cached copy is used without asking for a newer one.
const maxAge = 24 * time.Hour

// Options say where the trusted root comes from.
type Options struct {
	File     string // a trusted_root.json; when set, nothing else is used
	CacheDir string // empty for no cache
	Mirror   string // the TUF repository; empty for Sigstore's own
	TUFRoot  []byte // the mirror's first root.json; nil for Sigstore's, which is built in
	Offline  bool   // use only a cached copy that has not expired
	Client   *http.Client
}

// Source returns a function that gets the trusted root on its first call, and
// then repeats that answer. It is safe for concurrent use.
func Source(opts Options) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		if opts.File != "" {
			return fromFile(opts.File)
		}
		data, err := fromTUF(opts, rootTarget)
		if err != nil {
			return nil, fmt.Errorf("no Sigstore trusted root: %w; trusted_root or EXTLOCK_TRUSTED_ROOT can name a file that holds it", err)
		}
		return data, nil
	})
}

// NPMKeys returns the signing keys of an npm registry, which the repository has under its
// host's name. It fails if a file is named, since the repository is then not to be asked.
func NPMKeys(opts Options, host string) ([]byte, error) {
	if opts.File != "" {
		return nil, errors.New("the trusted root comes from a file")
	}
	return fromTUF(opts, host+"/keys.json")
}

const rootTarget = "trusted_root.json"

func fromFile(name string) ([]byte, error) {
	data, err := text.ReadFile(name, extlock.Limits{})
	if err != nil {
		return nil, fmt.Errorf("the trusted root cannot be read: %w", err)
	}
	if _, err := root.NewTrustedRootFromJSON(data); err != nil {
		return nil, fmt.Errorf("%s is not a Sigstore trusted_root.json: %w", name, err)
	}
	return data, nil
}

func fromTUF(opts Options, target string) ([]byte, error) {
	repo := repository{strings.TrimRight(cmp.Or(opts.Mirror, tuf.DefaultMirror), "/"), opts.TUFRoot, target}
	if repo.firstRoot == nil {
		repo.firstRoot = tuf.DefaultRoot()
	}
	cached, age, cacheErr := repo.cached(opts.CacheDir)
	switch {
	case cacheErr == nil && (opts.Offline || 0 <= age && age < maxAge):
		return cached.data, nil
	case opts.Offline && errors.Is(cacheErr, errNoCache):
		return nil, fmt.Errorf("offline, and %w", cacheErr)
	case opts.Offline:
		return nil, fmt.Errorf("offline, and the cached copy is expired or damaged (%w)", cacheErr)
	}
	fresh, replies, err := repo.download(cmp.Or(opts.Client, http.DefaultClient))
	if cacheErr == nil && (err != nil || fresh.olderThan(cached)) {
		return cached.data, nil //nolint:nilerr // a copy that has not expired outlasts an outage
	}
	if err != nil {
		return nil, err
	}
	_ = repo.store(opts.CacheDir, replies) // a cache that cannot be written only costs a download
	return fresh.data, nil
}
