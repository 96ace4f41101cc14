package deps

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/source/pyindex"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/tree"
)

// A release is a package in a pylock.toml.
type release struct {
	Name, Version, Marker string
	Wheels                []remoteWheel
}

type remoteWheel struct {
	URL, Path string
	Hashes    struct{ SHA256 string }
	Uploaded  time.Time `toml:"upload-time"`
}

func (w remoteWheel) name() string {
	return path.Base(filepath.ToSlash(cmp.Or(w.URL, w.Path)))
}

// pythonUser returns the user's settings, with the launcher's own on top.
func (o Options) pythonUser() pyindex.User {
	user := pyindex.User{
		Env: slices.Concat(o.Env, o.Resolver), Home: cmp.Or(o.Home, environ.Get(o.Env, "HOME")), Only: o.PythonIndex, Limits: o.Limits,
	}
	if o.Registry != "" {
		user.Env = append(user.Env, "UV_DEFAULT_INDEX="+o.Registry)
	}
	namesIndex := o.Registry+environ.Get(o.Resolver, "UV_DEFAULT_INDEX")+environ.Get(o.Resolver, "UV_INDEX") != ""
	switch {
	case namesIndex:
		user.Only = ""
	case user.Only != "":
		user.Env = environ.Without(user.Env, "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
	}
	return user
}

// uv runs uv in a work folder, with the indexes and settings that uvx would have.
func (o Options) uv(ctx context.Context, work string, args ...string) error {
	program, err := launch.Find(o.Env, "uv")
	if err != nil {
		return err
	}
	user := o.pythonUser()
	settings, err := user.Read()
	if err != nil {
		return err
	}
	config := filepath.Join(work, "uv.toml")
	if err := os.WriteFile(config, settings.UV, 0o600); err != nil {
		return err
	}
	// An index is no argument, since it may hold a password. The callers choose the Python.
	env := append(environ.Without(user.Env, "UV_NO_CONFIG", "UV_PYTHON"), "UV_NO_WRAP=1", "UV_CONFIG_FILE="+config)
	if settings.Fallback != "" {
		env = append(env, "UV_DEFAULT_INDEX="+settings.Fallback)
	}
	common := []string{"--quiet", "--color=never", "--no-python-downloads", "--cache-dir=" + filepath.Join(work, "cache")}
	return o.runTool(ctx, "uv", slices.Concat([]string{program}, common, args), env, work)
}

// compile has uv resolve requirements to wheels. It builds nothing.
func (o Options) compile(ctx context.Context, work string, requirements []string, args ...string) ([]release, error) {
	output := filepath.Join(work, "pylock.toml")
	os.Remove(output) // one that was left would be taken as preferences
	if err := os.WriteFile(filepath.Join(work, "requirements.in"), []byte(strings.Join(requirements, "\n")), 0o600); err != nil {
		return nil, err
	}
	compile := []string{"pip", "compile", "requirements.in", "--output-file=pylock.toml", "--no-build", "--no-sources", "--generate-hashes"}
	if err := o.uv(ctx, work, append(compile, args...)...); err != nil {
		return nil, err
	}
	var lock struct{ Packages []release }
	data, err := os.ReadFile(output)
	if err == nil {
		err = toml.Unmarshal(data, &lock)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read what uv resolved (uv 0.7 or later is needed): %w", err)
	}
	for _, r := range lock.Packages {
		for i, w := range r.Wheels {
			if w.Path != "" && !filepath.IsAbs(w.Path) {
				r.Wheels[i].Path = filepath.Join(work, w.Path)
			}
		}
	}
	return lock.Packages, nil
}

// fetchWheel returns one of a package's locked wheels, by way of the cache.
func (o Options) fetchWheel(ctx context.Context, p extlock.Package, w remoteWheel) (*tree.Spool, error) {
	want := w.Hashes.SHA256
	if !slices.Contains(p.Wheels, want) {
		return nil, refuse(extlock.RuleSourceChanged, p.String(), "the index now offers other wheels than those in the lock")
	}
	if archive := o.load(want); archive != nil {
		return archive, nil
	}
	body, err := o.openWheelSource(ctx, w)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch %s: %w", w.name(), err)
	}
	defer body.Close()
	work, err := o.scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	f, err := os.Create(filepath.Join(work, "wheel"))
	if err != nil {
		return nil, err
	}
	h, archive := sha256.New(), new(tree.Spool)
	n, err := io.Copy(io.MultiWriter(f, h, archive), io.LimitReader(body, o.Limits.BundleBytes+1))
	switch got := hex.EncodeToString(h.Sum(nil)); {
	case errors.Join(err, f.Close()) != nil:
		return nil, fmt.Errorf("cannot fetch %s: %w", w.name(), cmp.Or(err, io.ErrShortWrite))
	case n > o.Limits.BundleBytes:
		return nil,
			refuse(extlock.RuleLimit, w.name(), "is larger than the limit of %s (limits.bundle_bytes)", tree.Size(o.Limits.BundleBytes))
	case got != want:
		return nil, refuse(extlock.RuleIntegrity, w.name(), "has the SHA-256 %s, where the lock has %s", got, want)
	}
	return archive, o.keep(f.Name(), want)
}

func (o Options) openWheelSource(ctx context.Context, w remoteWheel) (io.ReadCloser, error) {
	if w.URL == "" {
		return os.Open(w.Path)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL, nil)
	if err != nil {
		return nil, err
	}
	if req.URL.Scheme == "file" {
		return os.Open(req.URL.Path)
	}
	if req.URL.User == nil { // uv leaves an index's login out of the addresses that it gives
		user := o.pythonUser()
		settings, err := user.Read()
		if err != nil {
			return nil, err
		}
		req.URL.User = user.Login(settings.Indexes, req.URL)
	}
	res, err := cmp.Or(o.Client, http.DefaultClient).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the address
		return nil, failure.Err
	} else if err != nil {
		return nil, err
	}
	if res.StatusCode != http.StatusOK {
		res.Body.Close()
		if res.StatusCode == http.StatusUnauthorized || res.StatusCode == http.StatusForbidden {
			return nil, fmt.Errorf("the index answered %s; give its login in its URL, in .netrc, "+
				"or in UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD", res.Status)
		}
		return nil, fmt.Errorf("the index answered %s", res.Status)
	}
	return res.Body, nil
}
