package hookcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/apm"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A replay is an "apm install" that names no package, and so installs what apm's own lock pins.
//
// That lock also lists the hash of each file that it will write, but apm does not check those.
// So the packages themselves are read, and what apm would make of them is compared with extlock's lock.
type replay struct {
	*checker
	in     install
	dir    string // holds apm's own files
	base   string // what it installs below
	pinned []apm.Dependency
	locked []*extension.Ref
}

// An apmPackage is a package's files. Approved is set if extlock's lock has a pin of that very commit.
type apmPackage struct {
	apm.Dependency
	files    *tree.Tree
	approved bool
	err      error
}

func (c *checker) replaying(ctx context.Context, in install) *refusal {
	r := &replay{checker: c, in: in, dir: in.Cwd, base: in.Cwd}
	if in.Global {
		r.dir, r.base = filepath.Join(c.Home, apm.UserFolder), c.Home
	}
	r.locked = survey.Filter(c.refs(ctx), func(ref *extension.Ref) bool {
		_, inside := c.paths.Within(r.base, []string{ref.Path})
		return inside && ref.Scope == in.scope && (ref.Entry != nil || ref.Editable)
	})
	if len(r.locked) > 0 && !in.scope.Trusted {
		return refuse("apm would install by the lock of a project that is not trusted").thenTrust()
	}
	own, err := r.readOwn()
	if err != nil {
		return r.unchecked(err)
	}
	packages, err := scope.Map(ctx, c.UI, "checking", scope.Connections, r.pinned, func(d apm.Dependency) apmPackage {
		return r.fetch(ctx, d)
	})
	if err != nil {
		return r.unchecked(err)
	}
	if refused := r.judge(ctx, own, os.DirFS(r.dir)); refused != nil {
		return refused
	}
	return firstRefusal(packages, func(p apmPackage) *refusal {
		if p.err != nil {
			return r.unchecked(fmt.Errorf("%s: %w", p, p.err))
		}
		if refused := r.judge(ctx, p, p.files); refused != nil {
			return refused
		}
		return r.judgeCopy(ctx, p)
	})
}

// byHand is the way out of every refusal here.
func (r *replay) byHand(refused *refusal) *refusal {
	refused.next = nil
	command := "apm install"
	if r.in.Global {
		command += " --global"
	}
	return refused.then("Install it by hand", command).then("Then see what needs approval", r.in.scope.Command("verify"))
}

func (r *replay) unchecked(why error) *refusal {
	first, _, _ := strings.Cut(why.Error(), "\n")
	return r.byHand(r.in.unchecked("install", first))
}

// readOwn reads apm's lock, and returns the project's own files for apm as one more package.
func (r *replay) readOwn() (own apmPackage, err error) {
	for _, name := range []string{apm.LockFile, apm.ManifestFile, apm.Modules, apm.OwnFolder} {
		if r.writesTo(filepath.Join(r.dir, name)) {
			return own, errors.New("the same command changes " + name)
		}
	}
	data, err := text.ReadRaw(filepath.Join(r.dir, apm.LockFile), r.in.scope.Limits())
	if errors.Is(err, fs.ErrNotExist) {
		return own, errors.New("there is no " + apm.LockFile + " that pins its packages")
	} else if err != nil {
		return own, err
	}
	if r.pinned, err = apm.ParseLock(data); err != nil {
		return own, fmt.Errorf("%s: %w", apm.LockFile, err)
	}
	own.Local = "."
	own.files, err = apm.OwnFiles(r.dir, r.in.scope.Limits())
	return own, err
}

func (r *replay) fetch(ctx context.Context, d apm.Dependency) apmPackage {
	s, p := r.in.scope, apmPackage{Dependency: d}
	if filepath.IsLocal(d.Local) {
		if folder := filepath.Join(r.dir, d.Local); r.writesTo(folder) {
			p.err = errors.New("the same command changes it")
		} else {
			p.files, p.err = tree.Dir(folder, s.Limits(), nil)
		}
		return p
	}
	reference, err := registry.Parse(d.Reference(d.Commit))
	if err != nil || d.Local != "" || len(d.Commit) < 40 {
		p.err = errors.New("it is neither a commit of a git repository nor a folder of the project")
		return p
	}
	known := false
	for _, entry := range s.Lock.Entries() {
		if pin := entry.Pin; pin.Source == reference.Source() {
			inPackage := d.Path == "" || strings.HasPrefix(pin.Path+"/", d.Path+"/")
			known, p.approved = true, p.approved || inPackage && pin.Revision == d.Commit
		}
	}
	// A model can write apm's lock, and must not have the hook call a server of its choice.
	if !known && (d.Host != "github.com" || len(r.locked) == 0) {
		p.err = errors.New("nothing in the lock comes from there")
		return p
	}
	p.files, p.err = evidence.WholeSource(ctx, s, reference)
	return p
}

// judgeCopy judges apm's own copy of a package, which it installs from in place of the source if it has one.
func (r *replay) judgeCopy(ctx context.Context, source apmPackage) *refusal {
	limits, copied := r.in.scope.Limits(), source
	copied.files, copied.err = tree.Dir(filepath.Join(r.dir, source.Folder()), limits, nil)
	if errors.Is(copied.err, fs.ErrNotExist) || source.Local != "" {
		return nil
	}
	stranger := ""
	if copied.err == nil {
		stranger, copied.err = apm.NotFrom(source.files, copied.files)
	}
	switch {
	case copied.err != nil:
		return r.unchecked(copied.err)
	case stranger != "":
		return refuse("apm may install %s, which is not what %s has", path.Join(source.Folder(), stranger), source).
			instead("Delete " + report.Visible(source.Folder()) + ", and run apm again.")
	}
	copied.files = apm.WithoutSpares(copied.files)
	return r.judge(ctx, copied, copied.files)
}

// judge judges all that apm would install for one package, whose apm.yml is at the top of manifestAt.
func (r *replay) judge(ctx context.Context, p apmPackage, manifestAt fs.FS) *refusal {
	manifest, err := apm.ReadManifest(manifestAt, p.Local == ".")
	if err != nil {
		return r.unchecked(fmt.Errorf("%s: %w", p, err))
	}
	if manifest.Lifecycle {
		return r.unchecked(errors.New(apm.ManifestFile + " has lifecycle scripts, which apm runs"))
	}
	if asked := manifest.Unpinned(r.pinned); asked != "" {
		return r.unchecked(fmt.Errorf("an %s asks for %s, and %s does not pin that", apm.ManifestFile, asked, apm.LockFile))
	}
	parts, err := p.Contents(p.files)
	if err != nil {
		return r.unchecked(fmt.Errorf("%s: %w", p, err))
	}
	if refused := firstRefusal(parts, func(part apm.Part) *refusal { return r.judgePart(p, part) }); refused != nil || r.in.NoServers {
		return refused
	}
	return firstRefusal(slices.Sorted(maps.Keys(manifest.Servers)), func(name string) *refusal {
		server := r.in
		if server.Name, server.Definition, server.Uncertain = name, manifest.Servers[name], ""; server.Definition == nil {
			return refuse("apm would take the server %s from a registry, which no lock pins", name).
				instead("To install all but the servers, add: --only apm")
		}
		return r.addingServer(ctx, server)
	})
}

func (r *replay) judgePart(p apmPackage, part apm.Part) *refusal {
	named := survey.Filter(r.locked, func(ref *extension.Ref) bool {
		name := ref.Name
		if !ref.IsDefined() {
			name = part.NameAt(ref.Path)
		}
		return ref.Key.Kind == part.Kind && strings.EqualFold(name, part.Name)
	})
	switch {
	case part.Kind == extlock.MCP && r.in.NoServers, part.Kind == extlock.Instructions && len(named) == 0:
		return nil
	case len(named) == 0:
		return r.byHand(refuse("apm would install the %s %s from %s, which is not in the lock", part.Kind, part.Name, p))
	case part.Kind == extlock.Skill:
		return firstRefusal(named, func(ref *extension.Ref) *refusal { return r.judgeSkill(p, part, ref) })
	// apm rewrites the other kinds for each host, so their bytes are known only by their commit, or by a host that takes them as they are.
	case !p.approved && !slices.ContainsFunc(named, func(ref *extension.Ref) bool { return ref.Editable || holdsCopy(ref, p.files, part) }):
		return r.unchecked(fmt.Errorf("it rewrites the %s %s, and the lock pins no skill of this version of %s", part.Kind, part.Name, p))
	}
	return firstRefusal(named, func(ref *extension.Ref) *refusal {
		if ref.Editable {
			return nil
		}
		return verdict(explain.NewRow(evidence.OfEntry(*ref), decide.Arrive))
	})
}

func (r *replay) judgeSkill(p apmPackage, skill apm.Part, ref *extension.Ref) *refusal {
	if ref.Editable && p.Local != "" {
		return nil
	} else if ref.Entry == nil {
		return r.byHand(refuse("apm would replace your own skill %s with that of %s", skill.Name, p))
	}
	from, _ := filepath.Rel(ref.Path, r.dir) // both are absolute
	files, err := p.Skill(p.files, skill, filepath.ToSlash(from))
	if err != nil {
		return r.unchecked(err)
	}
	row := explain.NewRow(evidence.Arriving(*ref, files), decide.Arrive)
	if refused := r.arriving(row, report.Step{}); refused != nil {
		refused.reason = "apm would install " + refused.reason
		return r.byHand(refused)
	}
	return nil
}

// holdsCopy reports whether a locked prompt or file of instructions is a package's file, byte for byte.
func holdsCopy(ref *extension.Ref, files *tree.Tree, part apm.Part) bool {
	table, err := lockfile.Hash(files.Filter(func(e tree.Entry) bool { return e.Path == part.Path }), ref.Scope.Limits())
	return err == nil && !ref.IsDefined() && len(table) == 1 && ref.Entry.Files[0].SHA256 == table[0].SHA256
}
