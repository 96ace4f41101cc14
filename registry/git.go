package registry

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/tree"
)

type gitSource struct{ *Client }

// A target is what a git ref means.
type target struct {
	commit string
	tip    string // the advertised object that leads to it, if there is one
	name   string // the branch or tag
	ref    string // its full name
}

func isCommit(s string) bool      { return isHex(s) && (len(s) == 40 || len(s) == 64) }
func isShortCommit(s string) bool { return isHex(s) && len(s) >= 7 && len(s) < 64 }

// Commit returns the commit that a git reference means now, and fetches no files.
// It is for a repository with few refs: it lists them all, which over https takes only one request.
func (c *Client) Commit(ctx context.Context, ref Reference) (string, error) {
	if ref.typ != extlock.SourceGit || ref.page+ref.at != "" {
		return "", failf(ErrReference, "%s is not of the form REPOSITORY[//FOLDER][#REF]", ref)
	}
	r, err := c.remote(ctx, ref)
	if err != nil {
		return "", about(ref.String(), err)
	}
	inOneRequest := *r
	inOneRequest.git.Config = append(slices.Clip(r.git.Config), [2]string{"protocol.version", "0"})
	t, err := inOneRequest.find(ctx, ref.version)
	return t.commit, about(ref.String(), err)
}

func (c gitSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	a, err := c.get(ctx, ref)
	absent := errors.Is(err, ErrNotFound) && !errors.Is(err, errNoRef) && !errors.Is(err, errNoCommit)
	if absent && ref.path == "" && (strings.HasPrefix(ref.url, "file:") || strings.Contains(ref.url, ".git/")) {
		err = fmt.Errorf("%w; a folder inside a repository follows two slashes, as in REPOSITORY//FOLDER", err)
	}
	return a, err
}

func (c gitSource) get(ctx context.Context, ref Reference) (*Artifact, error) {
	r, err := c.remote(ctx, ref)
	if err != nil {
		return nil, err
	}
	ref, err = r.splitPage(ctx, ref)
	if err == nil {
		ref, err = r.readAt(ctx, ref)
	}
	if err != nil {
		return nil, err
	}
	t, err := r.find(ctx, ref.version)
	if err != nil {
		return nil, err
	}
	a := &Artifact{Name: ref.name, Select: ref.skill, origin: r.origin,
		Pin: extlock.Pin{Type: extlock.SourceGit, Source: ref.source, Version: t.name, Revision: t.commit, Path: ref.path}}
	if ref.url != "https://"+ref.source+".git" {
		a.Pin.URL = ref.url
	}
	if a.root, err = r.checkout(ctx, t); err != nil {
		return nil, err
	}
	if host, _, _ := strings.Cut(ref.source, "/"); isForge(host) && t.tip == "" {
		switch own, err := r.reaches(ctx, target{}, t.commit); {
		case err != nil:
			a.problem("cannot tell whether commit %.12s belongs to this repository or to a fork: %v", t.commit, err)
		case !own:
			a.note(ruleForeignCommit, extlock.High, "commit %.12s is on no branch or tag of %s, and may come from a fork",
				t.commit, ref.source)
		}
	}
	return a, nil
}

func (c gitSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	if !isCommit(pin.Revision) {
		return nil, changed("the pin's revision is not a whole commit id")
	}
	r, err := c.remote(ctx, ref)
	if err != nil {
		return nil, err
	}
	root, err := r.checkout(ctx, target{commit: pin.Revision})
	if errors.Is(err, errNoCommit) {
		return nil, changed("the repository no longer has commit %s", pin.Revision)
	}
	return &Artifact{Name: ref.name, root: root, origin: r.origin}, err
}

func (c gitSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if err := sameSource(ref, pin); err != nil {
		return err
	}
	// The history is read at the reference's address, and the files will come
	// from the pin's. A commit id means the same files at both.
	r, err := c.remote(ctx, ref)
	if err != nil {
		return err
	}
	if ref, err = r.splitPage(ctx, ref); err == nil {
		ref, err = r.readAt(ctx, ref)
	}
	if err == nil {
		err = sameSource(ref, pin)
	}
	if err != nil {
		return err
	}
	t, err := r.find(ctx, ref.version)
	if errors.Is(err, errNoRef) || errors.Is(err, errNoCommit) {
		return gone(err)
	} else if err != nil {
		return err
	}
	if t.ref == "" && t.commit != pin.Revision {
		return changed("the pin has commit %.12s, not %.12s", pin.Revision, t.commit)
	}
	return r.confirmHistory(ctx, t, pin.Revision)
}

func (r *remote) confirmHistory(ctx context.Context, t target, commit string) error {
	if t.tip != "" && t.commit == commit {
		return nil
	}
	if own, err := r.reaches(ctx, t, commit); own || err != nil {
		return err
	}
	if t.ref == "" {
		return changed("commit %.12s is on no branch or tag of the repository", commit)
	}
	return changed("commit %.12s is not in the history of %s", commit, t.ref)
}

// named returns the advertised refs that name could mean.
func named(refs map[string]target, name string) (found []target) {
	for _, full := range []string{name, "refs/tags/" + name, "refs/heads/" + name} {
		if t, ok := refs[full]; ok {
			found = append(found, t)
		}
	}
	return found
}

// find resolves a branch, tag or commit; "" is the default branch.
func (r *remote) find(ctx context.Context, name string) (target, error) {
	refs, err := r.refs(ctx)
	if err != nil {
		return target{}, err
	}
	// A whole id is a commit even if somebody has named a branch after it.
	id := strings.ToLower(name)
	if isCommit(id) {
		for _, t := range refs {
			if t.commit == id {
				return target{commit: id, tip: t.tip}, nil
			}
		}
		return target{commit: id}, nil
	}
	if name == "" {
		name = "HEAD"
	}
	found := named(refs, name)
	if isShortCommit(id) {
		commits, err := r.withPrefix(ctx, id)
		if err != nil {
			return target{}, err
		}
		for _, commit := range commits {
			found = append(found, target{commit: commit})
		}
	}
	if len(found) == 0 && name == "HEAD" {
		return target{}, failf(errNoRef, "the repository is empty or has no default branch; name one with #branch")
	} else if len(found) == 0 {
		return target{}, failf(errNoRef, "the repository has no branch, tag or commit %q", name)
	}
	if slices.ContainsFunc(found, func(t target) bool { return t.commit != found[0].commit }) {
		var readings []string
		for _, t := range found {
			if t.ref == "" {
				t.ref = t.commit
			}
			readings = append(readings, "#"+t.ref)
		}
		return target{}, failf(ErrAmbiguous, "write %s", strings.Join(readings, " or "))
	}
	return found[0], nil
}

// splitPage divides "feature/x/skills/pdf" into a ref and a folder.
func (r *remote) splitPage(ctx context.Context, ref Reference) (Reference, error) {
	if ref.page == "" {
		return ref, nil
	}
	refs, err := r.refs(ctx)
	if err != nil {
		return ref, err
	}
	parts := strings.Split(ref.page, "/")
	n := len(parts)
	for n > 1 && (isCommit(parts[0]) || len(named(refs, path.Join(parts[:n]...))) == 0) {
		n--
	}
	ref.version, ref.path = path.Join(parts[:n]...), path.Join(parts[n:]...)
	return ref, nil
}

// readAt settles owner/repo@x, which is a ref to some installers and a skill
// to others.
func (r *remote) readAt(ctx context.Context, ref Reference) (Reference, error) {
	if ref.at == "" {
		return ref, nil
	}
	_, err := r.find(ctx, ref.at)
	if err != nil && !errors.Is(err, errNoRef) {
		return ref, err
	}
	isRef, isSkill := err == nil, false
	if head, err := r.find(ctx, ""); err == nil && !isCommit(ref.at) {
		files, err := r.checkout(ctx, head)
		if err != nil {
			return ref, err
		}
		isSkill = r.hasSkill(files.Sub(ref.path), ref.at)
	}
	base := strings.TrimSuffix(ref.text, "@"+ref.at)
	switch {
	case isRef && isSkill:
		return ref, failf(ErrAmbiguous, "%q is both a ref and a skill; write %s#%s for the ref, or %s --skill %s",
			ref.at, base, ref.at, base, ref.at)
	case isRef:
		ref.version = ref.at
	case isSkill:
		ref.skill = ref.at
	default:
		return ref, failf(ErrNotFound, "the repository has neither a ref nor a skill named %q", ref.at)
	}
	return ref, nil
}

// hasSkill looks for a skill by its folder's name or by its own.
func (c *Client) hasSkill(t *tree.Tree, name string) bool {
	return slices.ContainsFunc(t.Entries(), func(e tree.Entry) bool {
		if !strings.EqualFold(path.Base(e.Path), skillFile) {
			return false
		}
		if path.Base(path.Dir(e.Path)) == name {
			return true
		}
		data, _ := c.readText(t, e.Path) // one that cannot be read has no name
		return manifest.Name(manifest.FrontMatter(data).Get("name")) == name
	})
}
