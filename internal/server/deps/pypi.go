package deps

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/tree"
)

// A tree is resolved for the oldest Python 3 from oldestPython on that its top
// packages allow, so that the lock does not depend on the one that is installed.
const (
	oldestPython = 10 // the oldest that the MCP SDK supports
	newestPython = 20
)

// A release is a package in a pylock.toml.
type release struct {
	Name, Version, Marker string
	Wheels                []remoteWheel
}

type remoteWheel struct {
	URL, Path string
	Hashes    struct{ SHA256 string }
}

func (w remoteWheel) name() string {
	return path.Base(filepath.ToSlash(cmp.Or(w.URL, w.Path)))
}

// compile has uv resolve requirements to wheels.
func (o Options) compile(ctx context.Context, work string, requirements []string, args ...string) ([]release, error) {
	uv, err := launch.Find(o.Env, "uv")
	if err != nil {
		return nil, err
	}
	// The empty uv.toml ends the search for a project's settings. A pylock.toml
	// that was left would be taken as preferences.
	output := filepath.Join(work, "pylock.toml")
	os.Remove(output)
	for name, content := range map[string]string{"uv.toml": "", "requirements.in": strings.Join(requirements, "\n")} {
		if err := os.WriteFile(filepath.Join(work, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	argv := append([]string{uv, "pip", "compile", "requirements.in", "--output-file=pylock.toml", "--quiet", "--color=never", "--no-build",
		"--no-sources", "--generate-hashes", "--no-python-downloads", "--cache-dir=" + filepath.Join(work, "cache")}, args...)
	env := append(slices.Clone(o.Env), "UV_NO_WRAP=1")
	if o.Registry != "" { // not an argument, since it may hold a password
		env = append(env, "UV_DEFAULT_INDEX="+o.Registry)
	}
	if err := runTool(ctx, "uv", argv, env, work); err != nil {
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

// requirement turns a launcher's spec into a PEP 508 one, and returns its name.
func requirement(spec string) (name, line string, err error) {
	line = strings.TrimSuffix(strings.TrimSpace(spec), "@latest")
	end := strings.IndexAny(line+" ", " [<>=!~;(@")
	name = pkgname.Python(line[:end])
	file := slices.Contains([]string{".whl", ".gz", ".zip", ".py"}, path.Ext(line))
	if name == "" || file || strings.ContainsAny(line[:1], "-.") ||
		strings.ContainsAny(line, ":/\\$#\r\n") || strings.Contains(line, " -") {
		return "", "", unpinnable(spec, "is %s", notARelease)
	}
	return name, strings.Replace(line, "@", "==", 1), nil
}

// pythonWanted reads "3.12", "python3.12", "3.12.4" or ">=3.11".
func pythonWanted(request string) (minor int, orLater bool, err error) {
	rest, orLater := strings.CutPrefix(request, ">=")
	rest, ok := strings.CutPrefix(strings.TrimLeft(rest, "cpython@-="), "3.")
	rest, _, _ = strings.Cut(rest, ".")
	if minor, err = strconv.Atoi(rest); err != nil || !ok {
		return 0, false, fmt.Errorf("cannot lock for Python %q: name a version, as in 3.12 or >=3.11", request)
	}
	return minor, orLater, nil
}

func resolvePyPI(ctx context.Context, o Options, r Request) (Tree, error) {
	var tops, requirements []string
	for _, spec := range r.Specs {
		name, line, err := requirement(spec)
		if err != nil {
			return Tree{}, err
		}
		tops, requirements = append(tops, name), append(requirements, line)
	}
	work, err := o.scratch()
	if err != nil {
		return Tree{}, err
	}
	defer os.RemoveAll(work)
	releases, python, err := o.resolveUniversal(ctx, work, r, requirements)
	if e, ok := errors.AsType[*toolError](err); ok &&
		(strings.Contains(e.output, "URL dependenc") || strings.Contains(e.output, "usable wheels")) {
		return Tree{}, unpinnable(r.Specs[0], "needs a package that must be built from source, or that is %s:\n%s", notARelease, e.output)
	} else if err != nil {
		return Tree{}, fmt.Errorf("cannot resolve %s: %w", r.Specs[0], err)
	}
	var t Tree
	shown := map[string]remoteWheel{}
	for _, rel := range releases {
		p := extlock.Package{
			Type: extlock.SourcePyPI, Name: rel.Name, Version: rel.Version, Marker: rel.Marker, Top: slices.Contains(tops, rel.Name),
		}
		if p.Top {
			p.Python = python
		}
		wheels := slices.DeleteFunc(rel.Wheels, func(w remoteWheel) bool { return w.Hashes.SHA256 == "" })
		if len(wheels) == 0 {
			return Tree{}, unpinnable(p.String(), "has no wheel with a SHA-256 in an index")
		}
		for _, w := range wheels {
			p.Wheels = append(p.Wheels, w.Hashes.SHA256)
		}
		slices.Sort(p.Wheels)
		p.Wheels = slices.Compact(p.Wheels)
		t.Packages, shown[p.String()] = append(t.Packages, p), bestWheel(wheels, "-none-any.whl")
	}
	t.files = func(ctx context.Context, p extlock.Package) (fs.FS, error) {
		archive, err := o.fetchWheel(ctx, p, shown[p.String()])
		if err != nil {
			return nil, err
		}
		files, err := tree.Unpack(archive, archive.Size(), o.Limits)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		return files, nil
	}
	return t, nil
}

// resolveUniversal resolves for all platforms, and says for which Pythons.
func (o Options) resolveUniversal(
	ctx context.Context, work string, r Request, requirements []string,
) (releases []release, python string, err error) {
	compile := func(minor int, args ...string) ([]release, error) {
		args = append(args, "--universal", fmt.Sprintf("--python-version=3.%d", minor),
			"--resolution=highest", "--fork-strategy=requires-python")
		if !r.Before.IsZero() {
			args = append(args, "--exclude-newer="+r.Before.UTC().Format(time.RFC3339))
		}
		return o.compile(ctx, work, requirements, args...)
	}
	minor, orLater := oldestPython, true
	if r.Python != "" {
		if minor, orLater, err = pythonWanted(r.Python); err != nil {
			return nil, "", err
		}
	}
	if !orLater {
		releases, err = compile(minor)
		return releases, fmt.Sprintf("3.%d", minor), err
	}
	// The first package is settled first, or an old Python would hold it back.
	all := requirements
	requirements = all[:1]
	main, err := compile(newestPython, "--no-deps")
	if err != nil {
		return nil, "", err
	}
	requirements = all
	for _, rel := range main {
		requirements = append(requirements, rel.Name+"=="+rel.Version)
	}
	for ; ; minor++ {
		releases, err = compile(minor)
		if e, ok := errors.AsType[*toolError](err); !ok || !strings.Contains(e.output, "No solution") || minor >= newestPython {
			return releases, fmt.Sprintf("3.%d+", minor), err
		}
	}
}

// bestWheel prefers a wheel whose name ends in suffix, and then the last by name.
func bestWheel(wheels []remoteWheel, suffix string) remoteWheel {
	rank := func(w remoteWheel) string { return fmt.Sprint(strings.HasSuffix(w.name(), suffix), w.name()) }
	return slices.MaxFunc(wheels, func(a, b remoteWheel) int { return cmp.Compare(rank(a), rank(b)) })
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
	// uv leaves an index's credentials out of the addresses that it gives.
	indexes := o.Registry
	for _, name := range []string{"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"} {
		indexes += " " + environ.Get(o.Env, name)
	}
	for index := range strings.FieldsSeq(indexes) {
		if u, err := url.Parse(index); err == nil && req.URL.User == nil && u.Scheme == req.URL.Scheme && u.Host == req.URL.Host {
			req.URL.User = u.User
		}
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
			return nil, fmt.Errorf("the index answered %s; give its credentials in the URL in UV_DEFAULT_INDEX", res.Status)
		}
		return nil, fmt.Errorf("the index answered %s", res.Status)
	}
	return res.Body, nil
}
