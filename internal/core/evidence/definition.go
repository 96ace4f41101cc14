package evidence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/trace"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// self returns the draft's own server, and adds it if there is none yet.
func (d draft) self() *extension.Server {
	i := slices.IndexFunc(d.Servers, func(s extension.Server) bool { return s.Own })
	if i < 0 {
		i = len(d.Servers)
		d.Servers = append(d.Servers, extension.Server{Own: true})
	}
	d.Servers[i].Kind, d.Servers[i].Name = d.Key.Kind, d.Name
	return &d.Servers[i]
}

// readDefinition fills in what a definition says of a server, and returns the
// definition's canonical form, which counts as one of the extension's files.
func readDefinition(s *scope.Scope, server *extension.Server, def extlock.Definition, hold definition.Hold) (tree.Entry, error) {
	mask := secret.MaskV2
	if s.Lock.Version() < lockfile.Latest {
		mask = secret.MaskV1
	}
	masked, err := mask(def.Raw, s.Prefixes())
	if err != nil {
		return tree.Entry{}, fmt.Errorf("cannot read its definition: %w", err)
	}
	server.Definition, server.Shown, server.Secrets = def, withoutPasswords(def.Command, string(masked.Shown)), nil
	for _, literal := range masked.Secrets {
		server.Secrets = append(server.Secrets, literal.Value)
	}
	s.Conceal(server.Secrets...)
	if server.Kind.Defined() {
		server.Facts = definition.Describe(def, masked.Secrets, hold)
	}
	return tree.Bytes(lockfile.DefinitionPath, masked.JSON), nil
}

// withoutPasswords hides the passwords that a mask leaves, as a report would.
func withoutPasswords(command, shown string) string {
	program, _, _ := strings.Cut(command, " ")
	program = filepath.Base(program) + " " // in the JSON, the arguments come before it
	return strings.TrimPrefix(secret.Redact(program+shown), secret.Redact(program))
}

// describe reads the draft's own definition.
func (d draft) describe() (tree.Entry, error) {
	self := d.self()
	plain, pinned := withoutLauncher(d.Ref)
	hold := definition.Loose
	switch {
	case self.Code.IsZero():
	case pinned:
		hold = definition.Enforced
	default:
		hold = definition.Recorded
	}
	self.Pinned = pinned
	for _, p := range deps.Unchecked(deps.Options{AllowScripts: d.Scope.Config.Run.AllowScripts}, self.Code.Packages) {
		d.note("the files of %s are not checked, since its install scripts may run", p.Name)
	}
	return readDefinition(d.Scope, self, plain, hold)
}

// Described returns what a definition on disk says, and its canonical form.
func Described(ref extension.Ref) (extension.Server, tree.Entry, error) {
	d := newDraft(ref)
	canonical, err := d.describe()
	return d.Self(), canonical, err
}

// withoutLauncher returns a definition as it is without extlock run, and
// whether it has that. Any other program that is called extlock is drift.
func withoutLauncher(ref extension.Ref) (extlock.Definition, bool) {
	def, s := *ref.Definition, ref.Scope
	if !ref.IsServer() || def.Command == "" {
		return def, false
	}
	wrapped, unwrapped := definition.Unwrap(def)
	key, _ := extlock.ParseKey(wrapped.ID)
	ownKey := slices.Contains(ref.Keys(), key)
	// An entry that was renamed keeps its old key, which then starts nothing.
	keyFits := key.Kind == extlock.MCP && (ownKey || s.HasServer == nil || !s.HasServer(key))
	argv := wrapped.Argv
	pinned := unwrapped && keyFits && isExtlock(s, def.Command)
	if !pinned {
		if len(def.Args) > 0 {
			return def, false
		}
		argv = definition.Argv(def) // an empty list of arguments is left out, as it is when a pin is undone
	}
	plain, err := definition.Starting(def, argv)
	if err != nil {
		return def, false
	}
	return plain, pinned && ownKey
}

func isExtlock(s *scope.Scope, command string) bool {
	return command == "extlock" || slices.Contains(s.Memory().Launchers, command) || launch.IsSelf(command)
}

// addPart adds a plugin's part, which lies at rel in it. The plugin's files cover a part's definition.
func (d draft) addPart(item host.Item, rel string) {
	part := extension.Part{Item: item, Rel: rel}
	if item.Definition != nil {
		part.Server = d.serverFor(item)
		server := &d.Servers[part.Server]
		hold := definition.Loose
		if d.StartsThroughExtlock() && !server.Code.IsZero() {
			hold = definition.Enforced
		}
		canonical, err := readDefinition(d.Scope, server, *item.Definition, hold)
		if err == nil {
			var table lockfile.Table
			table, err = lockfile.Hash(tree.New([]tree.Entry{canonical}), d.Scope.Limits())
			part.Digest = table.Fingerprint()
		}
		part.Err = err
	}
	d.Parts = append(d.Parts, part)
}

// serverFor returns the place in the list for a part's server. The entry may have its code already.
func (d draft) serverFor(item host.Item) int {
	fresh := extension.Server{Kind: item.Key.Kind, Name: item.Name}
	for i, server := range d.Servers {
		if server.Own || server.Kind != fresh.Kind || server.Name != fresh.Name {
			continue
		}
		if server.Shown == "" {
			return i
		}
		fresh.Code = server.Code
	}
	d.Servers = append(d.Servers, fresh)
	return len(d.Servers) - 1
}

// definitionFiles returns a definition, and the local files that it loads.
func (d draft) definitionFiles(ctx context.Context, depth Depth) ([]tree.Entry, error) {
	canonical, err := d.describe()
	if err != nil {
		return nil, err
	}
	bundled, err := d.bundledFiles()
	if err != nil {
		return nil, err
	}
	// What a source gave has the same fingerprint on every machine, whatever lies beside it.
	_, fetches := d.Self().Fetches()
	fromSource := d.Offer != nil || bundled != nil || d.Sourced() && fetches || !d.IsDefined()
	var scripts []tree.Entry
	if fromSource || d.Scope.Lock.Version() < lockfile.Latest {
		scripts, err = d.scripts()
	} else {
		scripts, err = d.loadedFiles(ctx, depth)
	}
	if err != nil {
		return nil, err
	}
	switch {
	case fromSource && d.IsDefined():
		dir, _ := d.Scope.BundleDir(d.Name)
		seal := trace.Seal{Dir: dir, Files: tree.New(slices.Clone(bundled)).Sub(d.Scope.ScriptName(dir))}
		d.followSealed(d.self(), seal, d.Scope.Dir, nil)
	case fromSource:
		d.self().Loaded = new(extension.Loaded) // a plugin's parts say what it runs
	case d.Self().Loaded == nil:
		d.followInVersion1(scripts)
	}
	files := map[string]tree.Entry{canonical.Path: canonical}
	for _, e := range slices.Concat(scripts, bundled) {
		files[e.Path] = e
	}
	return slices.Collect(maps.Values(files)), nil
}

// scripts returns the files that the definition's commands name.
func (d draft) scripts() (entries []tree.Entry, err error) {
	s := d.Scope
	paths := map[string]string{} // by name in the lock
	// Of several scripts with one name the last has it, as it does in version 1.
	for _, script := range slices.Backward(d.Self().Scripts) {
		path := d.ScriptPath(script)
		found, err := tree.Dir(path, s.Limits(), func(string, bool) bool { return true })
		if os.IsPermission(err) {
			return nil, err
		}
		if err != nil || len(found.Entries()) == 0 { // it is not there, or is a folder
			continue
		}
		entry, name := found.Entries()[0], s.ScriptName(path)
		entry.Path = name
		for n := 2; paths[entry.Path] != "" && paths[entry.Path] != path; n++ {
			entry.Path = strings.Replace(name, "/", fmt.Sprintf("-%d/", n), 1)
		}
		if entry.Path != name && s.Lock.Version() < lockfile.Latest {
			continue
		}
		entries, paths[entry.Path] = append(entries, entry), path
	}
	return entries, nil
}

// bundledFiles returns the files of a server that was installed from a bundle.
// All of them count, and not only the script that starts it.
func (d draft) bundledFiles() ([]tree.Entry, error) {
	dir, written := d.Scope.BundleDir(d.Name)
	namesBundle := func(word string) bool { return strings.Contains(word+"/", written+"/") }
	if !filepath.IsLocal(d.Name) || !slices.ContainsFunc(definition.Argv(d.Self().Definition), namesBundle) {
		return nil, nil
	}
	files, prefix := d.Tree, d.Scope.ScriptName(dir)+"/"
	if d.Offer == nil {
		patterns := d.MutablePatterns()
		var err error
		files, err = tree.Dir(dir, d.Scope.Limits(), func(name string, isDir bool) bool {
			return patterns.Match(name, isDir) && (d.Entry == nil || !d.Entry.Files.Holds(prefix+name))
		})
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	entries := slices.Clone(files.Entries())
	for i := range entries {
		entries[i].Path = prefix + entries[i].Path
	}
	return entries, nil
}
