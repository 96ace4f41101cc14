package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	oci "github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/ocirepo"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

const (
	agentSkillsType = "application/vnd.agentskills."
	toolHiveType    = "dev.toolhive."
	sigstoreType    = "application/vnd.dev.sigstore.bundle"
	simpleSigning   = "application/vnd.dev.cosign.simplesigning.v1+json"
)

type ociSource struct{ *Client }

// An ociManifest is a manifest or an index.
type ociManifest struct {
	ArtifactType string
	Config       v1.Descriptor
	Layers       []v1.Descriptor
	Manifests    []v1.Descriptor
	Annotations  map[string]string

	digest string
	raw    *blob
}

// An ociRepository is one repository of a registry, logged in to.
type ociRepository struct {
	*Client
	name   name.Repository
	key    string
	puller *oci.Puller
	held   *tree.Tree // in place of a puller: the files of a snapshot, by digest
}

func (c ociSource) repository(ctx context.Context, ref Reference) (*ociRepository, error) {
	if c.opts.Offline {
		return nil, fmt.Errorf("the OCI registry: %w", ErrOffline)
	}
	key := "oci " + ref.name + " " + ref.from + " "
	return once(ctx, &c.memo, key, func() (*ociRepository, error) {
		repo, err := name.NewRepository(ref.name)
		if err != nil {
			return nil, failf(ErrReference, "%v", err)
		}
		auth, err := c.dockerLogin(ctx, repo.RegistryStr())
		if err != nil {
			return nil, err
		}
		// The registry names its token service and its blob store. Retries are the transport's.
		paged := allPages{c.web.Transport(ref.from, hostOf("//"+repo.RegistryStr())), c.opts.Limits.ReplyBytes}
		puller, err := oci.NewPuller(append(ocirepo.WithoutRetries(), oci.WithAuth(auth), oci.WithTransport(paged))...)
		return &ociRepository{Client: c.Client, name: repo, key: key, puller: puller}, err
	})
}

func (c *Client) dockerLogin(ctx context.Context, host string) (authn.Authenticator, error) {
	user := ocirepo.User{Env: c.opts.Env, Home: c.opts.Home, Timeout: c.opts.Timeout, Limits: c.opts.Limits}
	return once(ctx, &c.memo, "docker login "+host, func() (authn.Authenticator, error) { return user.Login(ctx, host) })
}

func (r *ociRepository) explain(err error) error { return ocirepo.Explain(r.name.RegistryStr(), err) }

func (r *ociRepository) manifest(ctx context.Context, tagOrDigest string) (*ociManifest, error) {
	return once(ctx, &r.memo, r.key+tagOrDigest, func() (*ociManifest, error) {
		b, err := r.rawManifest(ctx, tagOrDigest)
		if err != nil {
			return nil, err
		}
		data, _ := b.spool.Entry("").ReadAll() // what cannot be read is not valid
		m := &ociManifest{digest: b.digest(), raw: b}
		if err := json.Unmarshal(data, m); err != nil {
			return nil, failf(ErrUnreachable, "the OCI registry sent a manifest that is not valid: %v", err)
		}
		if isDigest(tagOrDigest) {
			err = b.expect(tagOrDigest, "its address")
		}
		return m, err
	})
}

// rawManifest hashes a manifest here, so that no header of the registry's is believed.
func (r *ociRepository) rawManifest(ctx context.Context, tagOrDigest string) (*blob, error) {
	if r.held != nil {
		return heldBlob(r.held, heldName(tagOrDigest))
	}
	var at name.Reference = r.name.Tag(tagOrDigest)
	if strings.Contains(tagOrDigest, ":") {
		at = r.name.Digest(tagOrDigest)
	}
	got, err := r.puller.Get(ctx, at)
	if err != nil {
		return nil, r.explain(err)
	}
	b := newBlob()
	_, err = b.Write(got.Manifest)
	return b, err
}

func (r *ociRepository) blob(ctx context.Context, d v1.Descriptor, limit int64, setting string) (*blob, error) {
	tooLarge := refuse(extlock.RuleLimit, "a layer is larger than the limit of %s (limits.%s)", tree.Size(limit), setting)
	if d.Size > limit {
		return nil, tooLarge
	}
	return once(ctx, &r.memo, r.key+"blob "+d.Digest.String(), func() (*blob, error) {
		if r.held != nil {
			b, err := heldBlob(r.held, heldName(d.Digest.String()))
			if err != nil {
				return nil, err
			}
			return b, b.expect(d.Digest.String(), "the manifest")
		}
		for attempt := 1; ; attempt++ {
			b := newBlob()
			err := r.copyBlob(ctx, b, d, limit+1)
			switch {
			case b.spool.Size() > limit:
				return nil, tooLarge
			case err == nil:
				return b, b.expect(d.Digest.String(), "the manifest")
			case !errors.Is(err, web.ErrCutShort) || attempt == web.MaxAttempts || web.Pause(ctx, attempt) != nil:
				return nil, r.explain(err)
			}
		}
	})
}

func (r *ociRepository) copyBlob(ctx context.Context, w io.Writer, d v1.Descriptor, limit int64) error {
	layer, err := r.puller.Layer(ctx, r.name.Digest(d.Digest.String()))
	if err != nil {
		return err
	}
	body, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, io.LimitReader(body, limit))
	return err
}

func (c ociSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	r, err := c.repository(ctx, ref)
	if err != nil {
		return nil, err
	}
	if ref.digest == "" {
		ref.version = cmp.Or(ref.version, "latest")
	}
	top, err := r.manifest(ctx, cmp.Or(ref.digest, ref.version))
	if err != nil {
		return nil, err
	}
	a := &Artifact{Name: path.Base(ref.name), digests: map[string]string{"sha256": strings.TrimPrefix(top.digest, "sha256:")},
		origin: hostOf("//" + ref.name),
		Pin:    extlock.Pin{Type: extlock.SourceOCI, Source: ref.source, Version: ref.version, Revision: top.digest, Path: ref.path}}
	if err := r.read(ctx, a, top); err != nil {
		return nil, err
	}
	if a.root == nil {
		a.Server = launch("docker", "run", "-i", "--rm", ref.name+"@"+top.digest)
	}
	if a.Attestations, err = once(ctx, &c.memo, r.key+"signatures "+top.digest, func() ([]extlock.Attestation, error) {
		return r.signatures(ctx, extlock.Attestation{Subject: ref.name, Digests: a.digests}, top.digest)
	}); err != nil {
		a.problem("cannot fetch its signatures: %v", err)
	}
	return a, nil
}

// read fetches the files of a skill or plugin, and none of an image.
func (r *ociRepository) read(ctx context.Context, a *Artifact, top *ociManifest) (err error) {
	m := top
	a.keepByDigest(top.raw)
	if strings.HasPrefix(top.ArtifactType, agentSkillsType+"collection") {
		return failf(ErrAmbiguous, "it is a collection; name one of its skills")
	}
	if len(top.Manifests) > 0 { // the choice must not depend on this machine
		i := slices.IndexFunc(top.Manifests, func(d v1.Descriptor) bool { return d.Platform == nil || d.Platform.OS != "unknown" })
		if m, err = r.manifest(ctx, top.Manifests[max(i, 0)].Digest.String()); err != nil {
			return err
		}
		a.keepByDigest(m.raw)
	}
	config := string(m.Config.MediaType)
	types := []string{top.ArtifactType, m.ArtifactType, config}
	for key := range m.Annotations {
		types = append(types, key)
	}
	is := func(prefix string) bool {
		return slices.ContainsFunc(types, func(t string) bool { return strings.HasPrefix(t, prefix) })
	}
	if !is(agentSkillsType) && !is(toolHiveType+"skills") && !is(toolHiveType+"plugins") {
		if m.Config.MediaType.IsConfig() && m.ArtifactType == "" {
			return nil
		}
		return refuse(extlock.RuleUnpinnable, "it is a %q, which is not a skill, plugin or image", cmp.Or(m.ArtifactType, config))
	}
	if len(m.Layers) != 1 || m.Layers[0].MediaType != agentSkillsType+"skill.content.v1.tar+gzip" &&
		m.Layers[0].MediaType != "application/vnd.oci.image.layer.v1.tar+gzip" {
		return refuse(extlock.RuleUnpinnable, "its layers are not the one tar+gzip layer of a skill or plugin")
	}
	b, err := r.blob(ctx, m.Layers[0], r.opts.Limits.BundleBytes, "bundle_bytes")
	if err != nil {
		return err
	}
	a.keepByDigest(b)
	if a.root, err = r.unpack(ctx, b); err != nil {
		return err
	}
	if is(agentSkillsType) { // ToolHive's layers have no wrapper
		var wrapper string
		a.root, wrapper = unwrap(a.root)
		a.Name = cmp.Or(wrapper, a.Name)
	}
	return nil
}

// signatures fetches cosign's bundles and legacy signatures, as copies of like.
func (r *ociRepository) signatures(ctx context.Context, like extlock.Attestation, digest string) (found []extlock.Attestation, err error) {
	var holders []string
	index, err := oci.Referrers(r.name.Digest(digest), oci.WithContext(ctx), oci.Reuse(r.puller))
	if err != nil {
		return nil, r.explain(err)
	}
	list, err := index.IndexManifest()
	if err != nil {
		return nil, r.explain(err)
	}
	// The artifactType listed for a referrer is often wrong, so each is read.
	for _, d := range list.Manifests {
		holders = append(holders, d.Digest.String())
	}
	if len(holders) > maxAttestations {
		return nil, fmt.Errorf("it has more than %d referrers", maxAttestations)
	}
	legacy := strings.Replace(digest, ":", "-", 1) + ".sig"
	for _, holder := range append(holders, legacy) {
		m, err := r.manifest(ctx, holder)
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return found, err
		}
		for _, layer := range m.Layers {
			switch mediaType := string(layer.MediaType); {
			case len(found) == maxAttestations:
				return found, fmt.Errorf("it has more than %d", maxAttestations)
			case strings.HasPrefix(mediaType, sigstoreType):
				like.Format, like.Annotations = extlock.CosignBundle, nil
			case mediaType == simpleSigning:
				like.Format, like.Annotations = extlock.CosignLegacy, layer.Annotations
			default:
				continue
			}
			b, err := r.blob(ctx, layer, r.opts.Limits.ReplyBytes, "reply_bytes")
			if err == nil {
				like.Data, err = b.spool.Entry("").ReadAll()
			}
			if err != nil {
				return found, err
			}
			found = append(found, like)
		}
	}
	return found, nil
}

func (c ociSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	if !isDigest(pin.Revision) {
		return nil, changed("the pin has no sha256 digest")
	}
	ref.digest = pin.Revision
	a, err := c.resolve(ctx, ref)
	return a, gone(err)
}

// confirm cannot tell where a tag once pointed, only that the digest is in
// the repository.
func (c ociSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if err := sameSource(ref, pin); err != nil {
		return err
	}
	if !isDigest(pin.Revision) || ref.version != "" && pin.Version != ref.version {
		return changed("the pin is not a digest under the tag %s", cmp.Or(ref.version, "latest"))
	}
	r, err := c.repository(ctx, ref)
	if err == nil {
		_, err = r.manifest(ctx, pin.Revision)
	}
	return gone(err)
}
