package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/source/pick"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// Scan gives the findings and capabilities of folders, archives or files,
// whatever any lock says of them.
func (w *Workspace) Scan(ctx context.Context, paths []string) (*report.Report, error) {
	w.network.offline = true
	if err := w.configure(); err != nil {
		return nil, err
	}
	var jobs []*scanJob
	for _, path := range paths {
		found, err := w.scanJobs(w.abs(path))
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, found...)
	}
	var judging sync.Mutex
	if err := each(ctx, w, "scanning", cores, jobs, func(job *scanJob) {
		u := w.newSubject(w.scope, host.Item{Key: extlock.Key{Kind: job.bundle.Kind}, Name: filepath.Base(job.path), Path: job.path})
		u.ev.Question = verify.Content
		w.scanBundle(ctx, u, job)
		judging.Lock()
		defer judging.Unlock()
		*job = scanJob{rows: w.advisedRows(u)} // only these are kept, so that a large scan stays small
	}); err != nil {
		return nil, err
	}
	r := w.newReport("scan")
	r.Extensions = make([]report.Extension, 0, len(jobs))
	for _, job := range jobs {
		r.Add(job.rows...)
		job.rows = nil
	}
	return w.seal(r), nil
}

// A scanJob is one bundle in a source, and then its result.
type scanJob struct {
	path   string
	source *tree.Tree
	err    error // in place of a source
	bundle manifest.Bundle
	folder bool // on disk, and so may hold litter

	rows []report.Extension
}

// scanJobs returns the bundle at path, or else each bundle below it.
func (w *Workspace) scanJobs(path string) ([]*scanJob, error) {
	in, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, usagef("there is no %s", path)
	}
	job := func(source *tree.Tree, b manifest.Bundle) *scanJob {
		at := path
		if in != nil && in.IsDir() {
			at = filepath.Join(path, filepath.FromSlash(b.Dir))
		} else if b.Dir != "." {
			at += "!" + b.Dir
		}
		return &scanJob{path: at, source: source, bundle: b, folder: in != nil && in.IsDir()}
	}
	source, err := w.openForScan(path, in, err)
	if err != nil {
		return []*scanJob{{path: path, err: err, bundle: manifest.Bundle{Dir: ".", Kind: extlock.Skill}}}, nil //nolint:nilerr // its row reports it, and other paths are still scanned
	}
	var jobs []*scanJob
	for _, b := range pick.Locate(source, "", false) {
		jobs = append(jobs, job(source, b))
	}
	if jobs != nil && jobs[0].bundle.Dir == "." {
		return jobs, nil
	}
	// With no bundle of its own the folder is one, unless it holds only links to others.
	whole := jobs == nil
	if in.IsDir() {
		for _, link := range linkedBundles(path, source, jobs) {
			linked, err := w.scanJobs(link)
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, linked...)
			source = source.Filter(func(e tree.Entry) bool { return filepath.Join(path, filepath.FromSlash(e.Path)) != link })
		}
	}
	// A package runs its own code, whatever skills it also ships.
	switch name, ok := manifest.ServerPackage(source); {
	case ok:
		jobs = append(jobs, job(source, manifest.Bundle{Dir: ".", Kind: extlock.MCP, Name: name}))
	case whole && (jobs == nil || len(source.Entries()) > 0):
		jobs = append(jobs, job(source, manifest.Bundle{Dir: ".", Kind: extlock.Skill}))
	}
	return jobs, nil
}

// linkedBundles returns the links in a folder, outside its own bundles, that
// lead to a bundle elsewhere. Installers make those for a second host.
func linkedBundles(dir string, source *tree.Tree, own []*scanJob) (links []string) {
	for _, e := range source.Entries() {
		if e.Link == "" || slices.ContainsFunc(own, func(j *scanJob) bool { return strings.HasPrefix(e.Path, j.bundle.Dir+"/") }) {
			continue
		}
		link := filepath.Join(dir, filepath.FromSlash(e.Path))
		target, err := os.Stat(link)
		if err != nil || !target.IsDir() || slices.ContainsFunc(own, func(j *scanJob) bool {
			in, err := os.Stat(j.path)
			return err == nil && os.SameFile(in, target)
		}) {
			continue
		}
		if _, ok := manifest.Identify(os.DirFS(link), "."); ok {
			links = append(links, link)
		}
	}
	return links
}

func (w *Workspace) openForScan(path string, in fs.FileInfo, err error) (*tree.Tree, error) {
	if err != nil {
		return nil, err
	}
	limits := w.scope.cfg.Limits
	if in.Mode().IsRegular() {
		// What does not unpack is left to the scanner, as a file like any other.
		t, err := tree.Archive(path, limits)
		if _, refused := errors.AsType[*extlock.Refusal](err); refused {
			return nil, err
		} else if err == nil {
			return t.Unwrap(), nil
		}
	}
	// Sizes are limited for each bundle, so that one file does not hide the findings in the others.
	limits.BundleBytes, limits.FileBytes, limits.Entries = math.MaxInt64, math.MaxInt64, limits.Entries*10
	return tree.Dir(path, limits, nil)
}

func (w *Workspace) scanBundle(ctx context.Context, u *subject, job *scanJob) {
	limits := u.scope.cfg.Limits
	if job.err != nil {
		u.fail(job.err)
		return
	}
	dir := job.bundle.Dir
	files, err := job.source.Bundle(dir, limits)
	if err != nil {
		u.Name = job.name(job.source.Sub(dir))
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New("holds no files")
		}
		u.fail(err)
		u.files = job.source.Sub(dir)
		w.assess(ctx, u)
		return
	}
	buf := scanBuffers.Get().(*scanBuffer)
	defer scanBuffers.Put(buf)
	files = files.Preload(buf[:])
	u.Name = job.name(files)
	// The fingerprint is the one that add would give, so that a waiver fits both.
	locked := files
	if job.folder {
		if clean, _, err := lockfile.Sweep(files, limits); err == nil {
			locked, _ = tree.From(clean, limits)
		}
	}
	u.fail(u.hold(locked))
	// A .git below the top is never installed from here, but it is in a copy on disk.
	nested := job.source.Sub(dir).Filter(func(e tree.Entry) bool { return strings.Contains(strings.ToLower(e.Path), "/.git/") })
	u.files = tree.New(slices.Concat(files.Entries(), nested.Entries()))
	w.assess(ctx, u)
}

// name takes a skill's name from its files. Its description is left unread:
// a scan is about what it does, and parsing YAML would be a twentieth of the work.
func (job *scanJob) name(files *tree.Tree) string {
	name, folder := job.bundle.Name, filepath.Base(job.path)
	if e, ok := files.Lookup(job.bundle.Unread); ok && e.Held != nil {
		name = manifest.SkillName(e.Held.Data, folder)
	} else if job.bundle.Unread != "" {
		name = manifest.Bundle{Dir: ".", Unread: job.bundle.Unread}.Described(files).Name
	}
	return cmp.Or(name, folder)
}

// A scanBuffer holds a bundle's first megabytes, for both the fingerprint and the scan.
type scanBuffer [4 << 20]byte

var scanBuffers = sync.Pool{New: func() any { return new(scanBuffer) }}
