package deps

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/confined"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/tree"
)

// A BuildNotAllowedError says that a package cannot be installed without running its code.
type BuildNotAllowedError struct{ Package extlock.Package }

func (e *BuildNotAllowedError) Error() string {
	return fmt.Sprintf("%s has to be built from its source, which runs its code\nTo allow that, add to extlock.toml:\n"+
		"[run]\nallow_scripts = [%q]", e.Package.Name, AllowName(e.Package))
}

// made returns the packages with each one from a source replaced by the tarball
// or wheel that this machine has made of it. From there on it is a package like any other.
//
// The lock vouches for the source. The state vouches for what came of it, so that is checked at each start too.
func (o Options) made(ctx context.Context, packages []extlock.Package, python map[string]string) ([]extlock.Package, error) {
	packages = slices.Clone(packages)
	for i, p := range packages {
		if p.From == "" {
			continue
		}
		if p.Build && !slices.Contains(o.AllowScripts, AllowName(p)) {
			return nil, &BuildNotAllowedError{p}
		}
		system, cpu, libc := platform()
		record := fmt.Sprintf("made-%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", append(lines([]extlock.Package{p}),
			system, cpu, libc, python["library"]))))
		q, err := o.recallMade(record)
		if err != nil && !o.onlyCheck {
			q, err = o.makeOnce(ctx, record, p, python)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot make %s from %s: %w", p.Name, p.From, err)
		}
		q.Scripts = o.runsScripts(p) // its name must not allow what its source does not
		packages[i] = q
	}
	return packages, nil
}

func (o Options) recallMade(record string) (p extlock.Package, err error) {
	if err := p.UnmarshalText([]byte(o.recall(record))); err != nil {
		return p, err
	}
	sum := integrityHex(p.Integrity) + strings.Join(p.Wheels, "")
	if !o.onlyCheck && !exists(o.archivePath(sum)) {
		return p, os.ErrNotExist
	}
	return p, nil
}

func (o Options) makeOnce(ctx context.Context, record string, p extlock.Package, python map[string]string) (extlock.Package, error) {
	if o.StateDir == "" {
		return p, errors.New("no state folder is set")
	}
	unlock, err := lockFolder(ctx, filepath.Join(o.StateDir, record))
	if err != nil {
		return p, err
	}
	defer unlock()
	if q, err := o.recallMade(record); err == nil {
		return q, nil
	}
	work, err := o.scratch()
	if err != nil {
		return p, err
	}
	defer os.RemoveAll(work)
	archive, err := o.archiveOf(ctx, work, p, python)
	if err != nil {
		return p, err
	}
	if p, err = o.keepMade(work, p, archive); err != nil {
		return p, err
	}
	return p, o.remember(record, lines([]extlock.Package{p})[0])
}

// keepMade puts an archive in the cache, and returns the package that it is.
func (o Options) keepMade(work string, p extlock.Package, archive []byte) (extlock.Package, error) {
	p.From, p.Revision, p.Digest, p.Build = "", "", "", false
	sum := fmt.Sprintf("%x", sha256.Sum256(archive))
	if p.Type == extlock.SourcePyPI {
		p.Wheels = []string{sum}
	} else {
		strong := sha512.Sum512(archive)
		p.Integrity = "sha512-" + base64.StdEncoding.EncodeToString(strong[:])
		sum = integrityHex(p.Integrity)
	}
	file := filepath.Join(work, "archive")
	if err := os.WriteFile(file, archive, 0o600); err != nil {
		return p, err
	}
	if err := o.keep(file, sum); err != nil || p.Type == extlock.SourcePyPI {
		return p, err
	}
	t, err := o.openTarball(p)
	if err != nil {
		return p, err
	}
	p.Digest = h1(t.list)
	return p, os.WriteFile(o.nameMark(p), nil, 0o600)
}

// archiveOf fetches a package's source, and packs or builds it.
func (o Options) archiveOf(ctx context.Context, work string, p extlock.Package, python map[string]string) ([]byte, error) {
	files, err := o.sourceFiles(ctx, p)
	switch {
	case err != nil:
		return nil, err
	case !p.Build && p.Type == extlock.SourcePyPI:
		return asWheel(files)
	case !p.Build:
		return asTarball(files)
	}
	dir, out := filepath.Join(work, "source"), filepath.Join(work, "out")
	if err := errors.Join(writeSource(dir, files), os.Mkdir(out, 0o700)); err != nil {
		return nil, err
	}
	if p.Type == extlock.SourcePyPI {
		err = o.buildWheel(ctx, work, dir, out, p.Version, python["executable"])
	} else {
		err = o.buildTarball(ctx, work, dir, out)
	}
	if err != nil {
		return nil, err
	}
	made, _ := os.ReadDir(out) // it was just made
	for _, e := range made {
		if ext := path.Ext(e.Name()); ext == ".whl" || ext == ".tgz" {
			return os.ReadFile(filepath.Join(out, e.Name()))
		}
	}
	return nil, errors.New("its build gave no package")
}

// buildWheel runs a source's build backend, with no more of the environment than uv needs.
func (o Options) buildWheel(ctx context.Context, work, dir, out, version, python string) error {
	// These backends would ask git for the version, and the source comes without its history.
	o.Env = launch.Environment(o.Env, launch.RegistryVariables("uv"), map[string]string{
		"SETUPTOOLS_SCM_PRETEND_VERSION": version, "PDM_BUILD_SCM_VERSION": version,
		"UV_DYNAMIC_VERSIONING_BYPASS": version, "POETRY_DYNAMIC_VERSIONING_BYPASS": version,
	})
	o = o.confinedTo(ctx, python, work)
	o.confinement.Code = append(o.confinement.Code, confined.Runtime(python, o.confinement.Home)...)
	return o.uv(ctx, work, "build", "--wheel", "--no-sources", "--python="+python, "--out-dir="+out, dir)
}

// buildTarball does what npm does with a repository that has a "prepare" script.
func (o Options) buildTarball(ctx context.Context, work, dir, out string) error {
	if err := o.npm(ctx, o.Env, dir, work, "install", "--include=dev", "--no-save"); err != nil {
		return err
	}
	o = o.confinedTo(ctx, work, work)
	env := launch.Environment(o.Env, nil, nil)
	if err := o.npm(ctx, env, dir, work, "run-script", "prepare"); err != nil {
		return err
	}
	return o.npm(ctx, env, dir, work, "pack", "--allow-directory=all", "--pack-destination="+out)
}

func writeSource(dir string, files *tree.Tree) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, e := range files.Entries() {
		if e.Link == "" {
			err = writeFile(root, e.Path, e.Exec, e.Open)
		} else if err = root.MkdirAll(path.Dir(e.Path), 0o755); err == nil {
			err = root.Symlink(e.Link, e.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
