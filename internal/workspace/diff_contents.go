package workspace

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/gitcmd"
	"github.com/extlock/extlock/internal/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/store"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// contents holds private copies of files under the digest that they were found
// to have. So whatever a lock's hash finds here is what that lock means,
// wherever it came from.
type contents map[[sha256.Size]byte]tree.Entry

func (held contents) add(entries ...tree.Entry) {
	for _, e := range entries {
		if e.Link != "" {
			e = tree.Bytes(e.Path, []byte(e.Link))
		}
		if h := sha256.New(); !e.Special && e.CopyTo(h) == nil {
			held[[sha256.Size]byte(h.Sum(nil))] = e
		}
	}
}

// lacks returns the files of a table that are not held. A definition is in the
// lock, as far as it may be shown.
func (held contents) lacks(table lockfile.Table) lockfile.Table {
	return slices.DeleteFunc(slices.Clone(table), func(f lockfile.File) bool {
		_, ok := held[f.SHA256]
		return ok || f.Path == lockfile.DefinitionPath
	})
}

// tree returns the regular files of a table, which are all that a scan reads.
func (held contents) tree(table lockfile.Table) *tree.Tree {
	var entries []tree.Entry
	for _, f := range table {
		if e, ok := held[f.SHA256]; ok && f.Mode != lockfile.Link && f.Path != lockfile.DefinitionPath {
			e.Path, e.Exec = f.Path, f.Mode == lockfile.Executable
			entries = append(entries, e)
		}
	}
	return tree.New(entries)
}

// patches compares two tables. A file that only moved is named, and not shown.
func (held contents) patches(old, next lockfile.Table) []report.Patch {
	changes := old.Diff(next)
	moved, gone := map[string]string{}, map[lockfile.File]string{}
	nameless := func(t lockfile.Table, name string) lockfile.File {
		f, _ := t.Lookup(name)
		f.Path = ""
		return f
	}
	for _, change := range changes {
		if change.Type == extlock.Removed {
			gone[nameless(old, change.Path)] = change.Path
		}
	}
	for _, change := range changes {
		if from, ok := gone[nameless(next, change.Path)]; ok && change.Type == extlock.Added {
			moved[change.Path], moved[from] = "moved from "+from, "moved to "+change.Path
		}
	}
	var patches []report.Patch
	for _, change := range changes {
		switch {
		case change.Type == extlock.Mode || change.Path == lockfile.DefinitionPath:
		case moved[change.Path] != "":
			patches = append(patches, report.Patch{Path: change.Path, Omitted: moved[change.Path]})
		default:
			patches = append(patches, held.patch(change.Path, old, next))
		}
	}
	return patches
}

// patch compares a file's two contents, or says why it cannot.
func (held contents) patch(name string, old, next lockfile.Table) report.Patch {
	var data [2][]byte
	for i, table := range []lockfile.Table{old, next} {
		f, listed := table.Lookup(name)
		if !listed {
			continue
		}
		var err error
		switch e, ok := held[f.SHA256]; {
		case !ok:
			err = errors.New("its content could not be had")
		case e.Size > report.MaxPatched:
			err = fmt.Errorf("%d bytes, which is over %s", e.Size, tree.Size(report.MaxPatched))
		default:
			data[i], err = e.ReadAll()
		}
		if err != nil {
			return report.Patch{Path: name, Omitted: err.Error()}
		}
		if f.Mode == lockfile.Link {
			data[i] = fmt.Appendf(nil, "(a link to %s)\n", data[i])
		}
	}
	return report.NewPatch(name, data[0], data[1])
}

// gather looks for an entry's files, nearest first, until it has them all.
func (w *Workspace) gather(ctx context.Context, held contents, c *comparison, e lockfile.Entry, commits []string) error {
	lacking := func() bool { return len(held.lacks(e.Files)) > 0 }
	if lacking() {
		if cached, err := w.store.Cached(e.Fingerprint(), c.scope.cfg.Limits); err == nil {
			held.add(cached.Entries()...)
		}
	}
	if lacking() && c.installed != nil {
		if disk, err := w.load(c.installed); err == nil {
			if disk, err = w.snapshot(ctx, c.installed, disk.Filter(func(f tree.Entry) bool { return e.Files.Holds(f.Path) && !f.Special })); err == nil {
				held.add(disk.Entries()...)
			}
		}
	}
	for _, commit := range commits {
		if lacking() {
			w.fromHistory(ctx, held, w.objectNames(c, e, held.lacks(e.Files), commit))
		}
	}
	switch {
	case !lacking():
		return nil
	case !e.Sourced() || e.Key.Kind.Defined():
		return errors.New("they are not in the cache, on disk or in git, and have no source")
	}
	if err := mayAsk(c.scope, e.Pin); err != nil {
		return err
	}
	fetched := w.newSubject(c.scope, host.Item{Key: e.Key, Name: e.Name})
	artifact, err := w.client(c.scope).Fetch(ctx, e.Pin)
	if err == nil {
		err = w.cut(ctx, fetched, artifact, ".")
	}
	if err != nil {
		return err
	}
	if held.add(fetched.files.Entries()...); lacking() {
		return fmt.Errorf("%s has another %s than the lock", e.Pin.Source, held.lacks(e.Files)[0].Path)
	}
	return nil
}

// objectNames says where a commit may have some files: in the extension's
// place, or in its local source.
func (w *Workspace) objectNames(c *comparison, e lockfile.Entry, files lockfile.Table, commit string) []string {
	var names []string
	add := func(file string) {
		if rel, ok := store.Within(c.scope.dir, file); ok && !strings.Contains(rel, "\n") {
			names = append(names, commit+":./"+rel)
		}
	}
	for _, f := range files {
		switch script, ok := strings.CutPrefix(f.Path, projectScripts+"/"); {
		case e.Key.Kind.Defined() && ok:
			add(filepath.Join(c.scope.dir, script))
		case c.Path == "":
		case len(e.Files) == 1 && f.Path == path.Base(e.Key.Path):
			add(c.Path)
		default:
			add(filepath.Join(c.Path, f.Path))
		}
		if e.Pin.Type == extlock.SourceLocal {
			add(filepath.Join(config.Abs(e.Pin.Source, c.scope.dir, w.opts.Home), e.Pin.Path, f.Path))
		}
	}
	return names
}

// fromHistory adds the objects that git has. Any failure only means fewer.
func (w *Workspace) fromHistory(ctx context.Context, held contents, names []string) {
	if len(names) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, err := gitcmd.Git{Env: w.opts.Env, Dir: w.scope.dir}.Command(ctx, "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return
	}
	cmd.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	pipe, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	limits := w.scope.cfg.Limits.OrDefault()
	var spool tree.Spool
	var found []tree.Entry
	for replies := bufio.NewReader(pipe); ; {
		header, err := replies.ReadString('\n')
		if strings.HasSuffix(header, " missing\n") || header == "\n" { // the latter ends an object
			continue
		}
		start := spool.Size()
		size, malformed := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
		if err != nil || malformed != nil || size > limits.FileBytes || start+size > limits.BundleBytes {
			break
		}
		if _, err := io.CopyN(&spool, replies, size); err != nil {
			break
		}
		found = append(found, tree.Entry{Size: size, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(&spool, start, size)), nil
		}})
	}
	cancel()
	_ = cmd.Wait() // it was ended on purpose
	held.add(found...)
}
