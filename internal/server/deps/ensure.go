package deps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	plan(dir string) (*plan, error)
	// finish runs once the plan is written.
	finish(ctx context.Context, dir string) error
}

// Ensure returns the folder of the packages' installed tree, having checked
// every file in it. A tree that is there takes no request, and neither npm nor
// uv. One that is missing is built from the packages alone; one that was
// edited is an [extlock.Refusal] that names the file.
func Ensure(ctx context.Context, o Options, packages []extlock.Package) (dir string, err error) {
	if o, err = o.prepare(); err != nil {
		return "", err
	}
	if packages, err = canonical(packages); err != nil {
		return "", err
	}
	var in installer = newNPMTree(o, packages)
	if packages[0].Type == extlock.SourcePyPI {
		if in, err = newPythonTree(ctx, o, packages); err != nil {
			return "", err
		}
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q", in.identity()))
	dir = filepath.Join(o.CacheDir, "trees", fmt.Sprintf("%x", key[:12]))
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := build(ctx, in, dir); err != nil {
			return "", err
		}
	}
	if err = verify(ctx, in, dir, o.Mutable); err != nil {
		if _, ok := errors.AsType[*extlock.Refusal](err); ok {
			err = &EditedError{Dir: dir, Err: err}
		}
		return "", err
	}
	return dir, nil
}

// An EditedError is the refusal of an installed tree. Once Dir is moved away,
// [Ensure] builds it again.
type EditedError struct {
	Dir string
	Err error
}

func (e *EditedError) Error() string { return e.Err.Error() }
func (e *EditedError) Unwrap() error { return e.Err }

// build makes the tree beside its place and renames it, so a tree is whole or
// absent. The system releases the file lock of a process that is killed.
func build(ctx context.Context, in installer, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 25*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another extlock to build %s: %w", dir, err)
	}
	defer lock.Close()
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
	p, err := in.plan(stage)
	if err != nil {
		return err
	}
	defer p.close()
	if err := p.write(ctx, stage); err != nil {
		return err
	}
	if err := in.finish(ctx, stage); err != nil {
		return err
	}
	return os.Rename(stage, dir)
}

func verify(ctx context.Context, in installer, dir string, mutable []string) error {
	if info, err := os.Lstat(dir); err != nil {
		return err
	} else if !info.IsDir() {
		return refuse(extlock.RuleIntegrity, dir, "is not a folder")
	}
	p, err := in.plan(dir)
	if err != nil {
		return err
	}
	defer p.close()
	return p.check(ctx, dir, mutable)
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
