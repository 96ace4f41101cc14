// Package ocirepo logs in to OCI registries, and keeps named files in one: an
// artifact under a tag, with a layer for each file, as oras would push it.
package ocirepo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

// Scheme starts the address of a repository.
const Scheme = "oci://"

const (
	titleAnnotation = "org.opencontainers.image.title"
	fileType        = "application/octet-stream"
	emptyType       = "application/vnd.oci.empty.v1+json"
)

// A File is one of an artifact's layers.
type File struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"` // in hex
	Size   int64  `json:"size"`
}

// Describe hashes an entry.
func Describe(e tree.Entry) (File, error) {
	sum, err := e.SHA256()
	return File{Name: e.Path, SHA256: fmt.Sprintf("%x", sum), Size: e.Size}, err
}

func (f File) descriptor(mediaType types.MediaType) v1.Descriptor {
	return v1.Descriptor{MediaType: mediaType, Size: f.Size, Digest: v1.Hash{Algorithm: "sha256", Hex: f.SHA256}}
}

// A Repository is safe for concurrent use.
type Repository struct {
	// Tag is the one in its address, or "".
	Tag string

	name    name.Repository
	greeter *greeter
	connect func(context.Context) (clients, error)
}

type clients struct {
	*remote.Puller
	pusher *remote.Pusher
}

// Open reads an address of the form oci://HOST/NAME[:TAG]. It makes no request.
// Greeting is what [Repository.Greeting] gave last time, or zero.
func Open(address string, user User, client *web.Client, greeting Greeting) (*Repository, error) {
	spelled := strings.TrimSuffix(strings.TrimPrefix(address, Scheme), "/")
	tag, err := name.NewTag(spelled, name.WithDefaultRegistry(""), name.WithDefaultTag(""))
	if err != nil || tag.RegistryStr() == "" {
		return nil, errors.New("it is not of the form oci://HOST/NAME or oci://HOST/NAME:TAG, in lower case and with no login")
	}
	r := &Repository{Tag: tag.TagStr(), name: tag.Repository}
	host := (&url.URL{Host: tag.RegistryStr()}).Hostname()
	r.greeter = &greeter{next: client.Transport(host), host: tag.RegistryStr(), known: greeting}
	var once sync.Once
	var made clients
	var failure error
	r.connect = func(ctx context.Context) (clients, error) {
		once.Do(func() { made, failure = r.logIn(ctx, user) })
		return made, failure
	}
	return r, nil
}

func (r *Repository) logIn(ctx context.Context, user User) (c clients, err error) {
	auth, err := user.Login(ctx, r.name.RegistryStr())
	if err != nil {
		return c, err
	}
	options := append(WithoutRetries(), remote.WithAuth(auth), remote.WithTransport(r.greeter))
	if c.Puller, err = remote.NewPuller(options...); err == nil {
		c.pusher, err = remote.NewPusher(options...)
	}
	return c, err
}

// WithoutRetries leaves retries to the transport.
func WithoutRetries() []remote.Option {
	return []remote.Option{remote.WithRetryStatusCodes(0), remote.WithRetryPredicate(func(error) bool { return false })}
}

// List returns the files under a tag.
func (r *Repository) List(ctx context.Context, tag string) (files []File, err error) {
	c, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	got, err := c.Get(ctx, r.name.Tag(tag))
	if err != nil {
		return nil, r.explain(err)
	}
	var manifest v1.Manifest
	if err := json.Unmarshal(got.Manifest, &manifest); err != nil {
		return nil, fmt.Errorf("%w: the OCI registry sent a manifest that is not valid: %w", web.ErrUnreachable, err)
	}
	for _, layer := range manifest.Layers {
		files = append(files, File{Name: layer.Annotations[titleAnnotation], SHA256: layer.Digest.Hex, Size: layer.Size})
	}
	return files, nil
}

func (r *Repository) layer(ctx context.Context, f File) (v1.Layer, error) {
	c, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	return c.Layer(ctx, r.name.Digest("sha256:"+f.SHA256))
}

// Read returns a file's content. Reading it to the end fails if it does not have its digest.
func (r *Repository) Read(ctx context.Context, f File) (io.ReadCloser, error) {
	layer, err := r.layer(ctx, f)
	if err != nil {
		return nil, r.explain(err)
	}
	body, err := layer.Compressed()
	if err != nil {
		return nil, r.explain(err)
	}
	return explained{body, r}, nil
}

type explained struct {
	io.ReadCloser
	repository *Repository
}

func (e explained) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	if !errors.Is(err, io.EOF) {
		err = e.repository.explain(err)
	}
	return n, err
}

// Has reports whether the repository has a file's content.
func (r *Repository) Has(ctx context.Context, f File) (has bool, err error) {
	layer, err := r.layer(ctx, f)
	if err == nil {
		has, err = partial.Exists(layer)
	}
	return has, r.explain(err)
}

// Write uploads a file's content.
func (r *Repository) Write(ctx context.Context, f File, content tree.Entry) error {
	c, err := r.connect(ctx)
	if err != nil {
		return err
	}
	layer, err := partial.CompressedToLayer(upload{f.descriptor(fileType), content})
	if err != nil {
		return err
	}
	return r.explain(c.pusher.Upload(ctx, r.name, layer))
}

// Name puts files that have been written under a tag.
func (r *Repository) Name(ctx context.Context, tag, artifactType string, files []File) error {
	empty := tree.Bytes("config", []byte("{}"))
	config, _ := Describe(empty) // it is in memory
	if err := r.Write(ctx, config, empty); err != nil {
		return err
	}
	manifest := artifact{SchemaVersion: 2, Type: types.OCIManifestSchema1, ArtifactType: artifactType, Config: config.descriptor(emptyType)}
	for _, f := range files {
		layer := f.descriptor(fileType)
		layer.Annotations = map[string]string{titleAnnotation: f.Name}
		manifest.Layers = append(manifest.Layers, layer)
	}
	c, _ := r.connect(ctx) // Write has connected
	return r.explain(c.pusher.Put(ctx, r.name.Tag(tag), manifest))
}

// An artifact is a manifest, in the form that the library pushes.
type artifact struct {
	SchemaVersion int             `json:"schemaVersion"`
	Type          types.MediaType `json:"mediaType"`
	ArtifactType  string          `json:"artifactType"`
	Config        v1.Descriptor   `json:"config"`
	Layers        []v1.Descriptor `json:"layers"`
}

func (a artifact) RawManifest() ([]byte, error)        { return json.Marshal(a) }
func (a artifact) MediaType() (types.MediaType, error) { return a.Type, nil }

// An upload is a layer, in the form that the library pushes.
type upload struct {
	about   v1.Descriptor
	content tree.Entry
}

func (u upload) Digest() (v1.Hash, error)            { return u.about.Digest, nil }
func (u upload) Size() (int64, error)                { return u.about.Size, nil }
func (u upload) MediaType() (types.MediaType, error) { return u.about.MediaType, nil }
func (u upload) Compressed() (io.ReadCloser, error)  { return u.content.Open() }

func (r *Repository) explain(err error) error { return Explain(r.name.RegistryStr(), err) }

// IsAbsent reports whether an error says that there is nothing to read, to a caller that is about to write.
// Some registries refuse a request to a repository that does not exist yet. If they mean it, the write fails too.
func IsAbsent(err error) bool {
	return errors.Is(err, web.ErrNotFound) || web.Status(err) == http.StatusForbidden
}

// Explain gives a failure of the library one of the kinds of package web, or makes it a refusal.
func Explain(host string, err error) error {
	if err == nil {
		return nil
	}
	if status, ok := errors.AsType[*transport.Error](err); ok {
		err := error(&web.StatusError{Service: "the OCI registry", Host: host, Code: status.StatusCode})
		if status.StatusCode == http.StatusUnauthorized || status.StatusCode == http.StatusForbidden {
			err = fmt.Errorf("%w; it may not exist, or need \"docker login\"", err)
		}
		return err
	}
	// The library has no error types for these, and quotes signed URLs in others.
	if s := err.Error(); strings.Contains(s, "error verifying") || strings.Contains(s, "does not match requested digest") {
		return &extlock.Refusal{Rule: extlock.RuleIntegrity, Reason: "the OCI registry sent bytes that do not match their digest"}
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	for _, known := range []error{web.ErrNotAllowed, web.ErrUnreachable, web.ErrOffline, context.Canceled} {
		if errors.Is(err, known) {
			return fmt.Errorf("the OCI registry: %w", err)
		}
	}
	return fmt.Errorf("%w: the OCI registry at %s: %w", web.ErrUnreachable, host, err)
}
