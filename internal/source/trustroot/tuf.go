package trustroot

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/theupdateframework/go-tuf/v2/metadata"
	"github.com/theupdateframework/go-tuf/v2/metadata/config"
	"github.com/theupdateframework/go-tuf/v2/metadata/updater"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

// requestTimeout keeps a run short where the repository is firewalled off.
var requestTimeout = 8 * time.Second

var errNoCache = errors.New("no copy is cached")

type repository struct {
	url       string
	firstRoot []byte
	target    string // the file that is wanted of it
}

// replies are a repository's files by path: each newer root, the timestamp,
// snapshot and targets, and the trusted root. go-tuf's own cache keeps only the
// last root, which cannot be traced back to the first without the network.
type replies map[string][]byte

// A verified is a trusted root with the versions of the metadata that vouch for it.
type verified struct {
	data            []byte
	root, timestamp int64
}

func (v verified) olderThan(w verified) bool {
	return v.root < w.root || v.root == w.root && v.timestamp < w.timestamp
}

// A fetcher gets one file of at most limit bytes.
type fetcher func(url string, limit int64) ([]byte, error)

// DownloadFile implements go-tuf's fetcher.
func (f fetcher) DownloadFile(url string, limit int64, _ time.Duration) ([]byte, error) {
	return f(url, limit)
}

func (r repository) verify(fetch fetcher) (verified, error) {
	cfg, err := config.New(r.url, r.firstRoot)
	if err != nil {
		return verified{}, err
	}
	cfg.DisableLocalCache, cfg.Fetcher = true, fetch
	client, err := updater.New(cfg)
	if err != nil {
		return verified{}, err
	}
	target, err := client.GetTargetInfo(r.target)
	if err != nil {
		return verified{}, err
	}
	_, data, err := client.DownloadTarget(target, "", "")
	set := client.GetTrustedMetadataSet()
	return verified{data, set.Root.Signed.Version, set.Timestamp.Signed.Version}, err
}

func (r repository) download(client *http.Client) (verified, replies, error) {
	got := replies{}
	v, err := r.verify(func(url string, limit int64) ([]byte, error) {
		data, err := get(client, url, limit)
		if err == nil {
			got[r.path(url)] = data
		}
		return data, err
	})
	return v, got, err
}

// path keeps the mirror's address, which may hold a password, out of the cache.
func (r repository) path(url string) string { return strings.TrimPrefix(url, r.url) }

func get(client *http.Client, url string, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, &metadata.ErrDownloadHTTP{StatusCode: resp.StatusCode, URL: req.URL.Redacted()}
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, limit+1))
	if err == nil && int64(len(data)) > limit {
		err = fmt.Errorf("longer than the %d bytes expected", limit)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", req.URL.Redacted(), err)
	}
	return data, nil
}

func (r repository) cacheFile(dir string) string {
	id := r.url + strings.TrimPrefix(r.target, rootTarget)
	return filepath.Join(dir, fmt.Sprintf("tuf-%.8x.json", sha256.Sum256([]byte(id))))
}

// cached verifies the stored replies as if they had just arrived.
func (r repository) cached(dir string) (v verified, age time.Duration, err error) {
	in, err := os.Stat(r.cacheFile(dir))
	if dir == "" || errors.Is(err, fs.ErrNotExist) {
		return v, 0, errNoCache
	}
	if err != nil {
		return v, 0, err
	}
	data, err := text.ReadRaw(r.cacheFile(dir), extlock.Limits{})
	if err != nil {
		return v, 0, err
	}
	var stored replies
	if err := json.Unmarshal(data, &stored); err != nil {
		return v, 0, err
	}
	v, err = r.verify(func(url string, _ int64) ([]byte, error) {
		if data, ok := stored[r.path(url)]; ok {
			return data, nil
		}
		return nil, &metadata.ErrDownloadHTTP{StatusCode: http.StatusNotFound, URL: r.path(url)}
	})
	return v, time.Since(in.ModTime()), err
}

// store replaces the cache in one step, so that two processes cannot mix theirs.
func (r repository) store(dir string, got replies) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "tuf-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(json.NewEncoder(f).Encode(got), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), r.cacheFile(dir))
}
