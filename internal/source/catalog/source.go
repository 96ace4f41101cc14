package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/ocirepo"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/registry"
)

const (
	artifactType = "application/vnd.extlock.catalog.v1"
	defaultTag   = "latest"
)

// Clients reach the places that catalogues are published in.
type Clients struct {
	Web      *web.Client
	User     ocirepo.User
	Registry *registry.Client // for git
}

// Close frees what the clients hold.
func (c Clients) Close() { c.Registry.Close() }

// A Source is where a catalogue is published.
type Source struct {
	// Name is its address without credentials, or the absolute path of its folder.
	Name string
	open func(ctx context.Context, c Clients, last mark) (io.ReadCloser, mark, error)
}

// A mark is what a source said of its file, so that the next sync can tell cheaply that it is the same.
// Given the mark that it still has, a source returns no reader.
type mark struct {
	Tag      string           `json:"tag,omitempty"`
	Greeting ocirepo.Greeting `json:"greeting,omitzero"`
}

// ParseSource reads a source as a file in dir has it.
func ParseSource(source, dir, home string) (Source, error) {
	if strings.HasPrefix(source, ocirepo.Scheme) {
		_, err := ocirepo.Open(source, ocirepo.User{}, nil, ocirepo.Greeting{})
		return Source{source, ociSource(source).open}, err
	}
	ref, err := registry.Parse(source)
	address, notURL := url.Parse(source)
	switch {
	case ref.Type() == extlock.SourceGit:
		return Source{ref.String(), gitSource{ref}.open}, nil
	case notURL == nil && (address.Scheme == "https" || address.Scheme == "http"):
		name := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
		if !strings.HasSuffix(address.Path, ".catalog") {
			address = address.JoinPath(FileName)
		}
		return Source{name.String(), webSource{address}.open}, nil
	case ref.Type() == extlock.SourceLocal, !strings.ContainsAny(source, ":/"):
		path := config.Abs(source, dir, home)
		return Source{path, folderSource(path).open}, nil
	}
	return Source{}, cmp.Or(err, errors.New("it is no folder, and no git, https or oci:// address"))
}

// Open returns what is published at the source now.
func (s Source) Open(ctx context.Context, c Clients) (io.ReadCloser, error) {
	file, _, err := s.open(ctx, c, mark{})
	return file, err
}

type folderSource string

func (s folderSource) open(_ context.Context, _ Clients, last mark) (io.ReadCloser, mark, error) {
	path := string(s)
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, last, fmt.Errorf("%w: there is no %s, which \"extlock catalog publish\" writes", web.ErrNotFound, path)
	} else if err != nil {
		return nil, last, err
	}
	now := mark{Tag: fmt.Sprint(info.Size(), info.ModTime().UnixNano())}
	if now.Tag == last.Tag {
		return nil, now, nil
	}
	file, err := os.Open(path)
	return file, now, err
}

type webSource struct{ *url.URL }

func (s webSource) open(ctx context.Context, c Clients, last mark) (io.ReadCloser, mark, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.String(), nil)
	if err != nil {
		return nil, last, errors.New("its address is not a valid URL")
	}
	req.Header.Set("Cache-Control", "no-cache") // a proxy's copy would hold a revocation up
	if last.Tag != "" {
		req.Header.Set("If-None-Match", last.Tag)
	}
	resp, err := (&http.Client{Transport: c.Web.Transport()}).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the address, whose query may be a secret
		return nil, last, failure.Err
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, mark{Tag: resp.Header.Get("ETag")}, nil
	}
	resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified && last.Tag != "" {
		return nil, last, nil
	}
	return nil, last, &web.StatusError{Service: "the server", Host: resp.Request.URL.Host, Code: resp.StatusCode}
}

type gitSource struct{ registry.Reference }

func (s gitSource) open(ctx context.Context, c Clients, last mark) (io.ReadCloser, mark, error) {
	if commit, err := c.Registry.Commit(ctx, s.Reference); err == nil && commit == last.Tag {
		return nil, last, nil
	} else if err != nil && !errors.Is(err, registry.ErrReference) {
		return nil, last, err
	}
	artifact, err := c.Registry.Resolve(ctx, s.Reference)
	if err != nil {
		return nil, last, err
	}
	file, err := artifact.Files().Open(FileName)
	if err != nil {
		return nil, last, fmt.Errorf("%w: commit %.12s has no %s; publish the catalogue, and commit that file",
			web.ErrNotFound, artifact.Pin.Revision, FileName)
	}
	return file, mark{Tag: artifact.Pin.Revision}, nil
}

type ociSource string

func (s ociSource) open(ctx context.Context, c Clients, last mark) (io.ReadCloser, mark, error) {
	repository, err := ocirepo.Open(string(s), c.User, c.Web, last.Greeting)
	if err != nil {
		return nil, last, err
	}
	files, err := repository.List(ctx, cmp.Or(repository.Tag, defaultTag))
	if errors.Is(err, web.ErrNotAllowed) && last.Greeting.Scheme != "" { // it may want another kind of login now
		return s.open(ctx, c, mark{Tag: last.Tag})
	} else if err != nil {
		return nil, last, err
	}
	i := slices.IndexFunc(files, func(f ocirepo.File) bool { return f.Name == FileName })
	if i < 0 {
		return nil, last, refuse(extlock.RuleIntegrity, "it is no published catalogue, since it has no layer named %s", FileName)
	}
	now := mark{Tag: files[i].SHA256, Greeting: repository.Greeting()}
	if now.Tag == last.Tag {
		return nil, now, nil
	}
	file, err := repository.Read(ctx, files[i])
	return file, now, err
}

// Push puts a published file in an OCI repository. Subscribers see it only once it is whole.
func Push(ctx context.Context, c Clients, address string, file []byte) error {
	repository, err := ocirepo.Open(address, c.User, c.Web, ocirepo.Greeting{})
	if err != nil {
		return err
	}
	content := tree.Bytes(FileName, file)
	layer, _ := ocirepo.Describe(content) // it is in memory
	if err := repository.Write(ctx, layer, content); err != nil {
		return err
	}
	return repository.Name(ctx, cmp.Or(repository.Tag, defaultTag), artifactType, []ocirepo.File{layer})
}
