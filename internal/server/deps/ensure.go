package deps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/extlock/extlock"
)

// An installer lays out one ecosystem's tree for this machine.
type installer interface {
	// identity returns all that the tree's bytes depend on.
	identity() any
	// fetch writes, into an empty folder, what plan needs.
	fetch(ctx context.Context, dir string) error
	// plan returns what the folder must hold, from what the lock vouches for.
	// Built says that finish has run in it.
	plan(dir string, built bool) (*plan, error)
	// finish runs once the plan is written.
	finish(ctx context.Context, p *plan, dir string) error
}

// Ensure returns the folder of the packages' installed tree, having checked
// every file in it. A tree that is there takes no request, and neither npm nor
// uv. One that is missing is built from the packages alone; one that was
// edited is an [extlock.Refusal] that names the file.
func Ensure(ctx context.Context, o Options, packages []extlock.Package) (dir string, err error) {
	if o, err = o.prepare(); err != nil {
		return "", err
	}
	in, err := o.installer(ctx, packages)
	if err != nil {
		return "", err
	}
	shared := o.treePath(in)
	if _, err := os.Lstat(shared); errors.Is(err, fs.ErrNotExist) {
		if err := build(ctx, in, shared); err != nil {
			return "", err
		}
	}
	p, err := o.verify(ctx, in, shared, false)
	if err != nil || o.OwnDir == "" {
		return shared, err
	}
	own := o.ownPath(shared)
	if err := o.ensureOwn(ctx, p, shared, own); err != nil {
		return "", err
	}
	return own, edited(own, p.check(ctx, own, o.Mutable, true))
}

// Check returns the [EditedError] that [Ensure] would, and builds nothing.
func Check(ctx context.Context, o Options, packages []extlock.Package) (err error) {
	o.Precompile, o.onlyCheck = false, true
	if o, err = o.prepare(); err != nil {
		return err
	}
	in, err := o.installer(ctx, packages)
	if err != nil {
		return err
	}
	shared := o.treePath(in)
	own := o.ownPath(shared)
	hasCopy := o.OwnDir != "" && o.lastCopy() == own && exists(own)
	if _, err := os.Lstat(shared); err != nil {
		if !hasCopy {
			return nil
		}
		_, err = o.verify(ctx, in, own, true)
		return err
	}
	p, err := o.verify(ctx, in, shared, false)
	if err != nil || !hasCopy {
		return err
	}
	return edited(own, p.check(ctx, own, o.Mutable, true))
}

func (o Options) installer(ctx context.Context, packages []extlock.Package) (in installer, err error) {
	if packages, err = canonical(packages); err != nil {
		return nil, err
	}
	if packages[0].Type == extlock.SourcePyPI {
		return newPythonTree(ctx, o, packages)
	}
	made, err := o.made(ctx, packages, nil)
	if err != nil {
		return nil, err
	}
	for i, p := range made {
		if packages[i].From != "" && p.Scripts { // its source is allowed them
			o.AllowScripts = append(slices.Clip(o.AllowScripts), p.Name+"@"+p.Version)
		}
	}
	return newNPMTree(o, made), nil
}

func (o Options) treePath(in installer) string {
	key := sha256.Sum256(fmt.Appendf(nil, "%q", in.identity()))
	return filepath.Join(o.CacheDir, "trees", fmt.Sprintf("%x", key[:12]))
}

// edited marks a refusal as that of the tree in dir.
func edited(dir string, err error) error {
	if _, refused := errors.AsType[*extlock.Refusal](err); refused {
		return &EditedError{Dir: dir, Err: err}
	}
	return err
}

// An EditedError is the refusal of an installed tree. Once Dir is moved away,
// [Ensure] builds it again.
type EditedError struct {
	Dir string
	Err error
}

func (e *EditedError) Error() string { return e.Err.Error() }
func (e *EditedError) Unwrap() error { return e.Err }

// lockFolder waits for the right to make dir. The system releases the lock of a process that is killed.
func lockFolder(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 25*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another extlock to build %s: %w", dir, err)
	}
	return func() { lock.Close() }, nil
}

// build makes the tree beside its place and renames it, so a tree is whole or absent.
func build(ctx context.Context, in installer, dir string) error {
	unlock, err := lockFolder(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Lstat(dir); err == nil {
		return nil
	}
	stage := dir + ".new"
	if err := os.RemoveAll(stage); err != nil {
		return err
	}
	if err := os.Mkdir(stage, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := in.fetch(ctx, stage); err != nil {
		return err
	}
	p, err := in.plan(stage, false)
	if err != nil {
		return err
	}
	defer p.close()
	if err := p.write(ctx, stage); err != nil {
		return err
	}
	if err := in.finish(ctx, p, stage); err != nil {
		return err
	}
	return os.Rename(stage, dir)
}

// verify checks a tree or a server's own copy of one, and returns the plan that it fits.
func (o Options) verify(ctx context.Context, in installer, dir string, own bool) (*plan, error) {
	if info, err := os.Lstat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, edited(dir, refuse(extlock.RuleIntegrity, dir, "is not a folder"))
	}
	p, err := in.plan(dir, true)
	if err != nil {
		return nil, edited(dir, err)
	}
	p.close() // only writing it needs the archives
	return p, edited(dir, p.check(ctx, dir, o.Mutable, own))
}

// lines returns the packages' lines, which have been validated.
func lines(packages []extlock.Package) []string {
	out := make([]string, len(packages))
	for i, p := range packages {
		line, _ := p.MarshalText()
		out[i] = string(line)
	}
	return out
}
