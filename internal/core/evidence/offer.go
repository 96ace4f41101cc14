package evidence

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/pick"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/scanner"
)

// examineOffer makes a candidate the server that its source offers.
func (d draft) examineOffer(ctx context.Context, artifact *registry.Artifact, setup definition.Setup) {
	d.takeOffer(artifact, setup)
	d.scan(ctx, d.Offer.Package)
	d.self().Facts = definition.Describe(d.Offer.Launch, nil, definition.Loose)
	d.addScan(scanner.ScanDefinition(d.Offer.Launch, scanner.Options{Kind: extlock.MCP, Name: d.Name}))
	if d.mayLockCode() {
		d.lockCode(ctx)
	}
	// A tree that is missing now would be resolved later, unseen.
	d.Errors, d.Gaps = append(d.Errors, d.Gaps...), nil
}

// takeOffer gives a candidate its source's launch, with what a person added to that.
func (d draft) takeOffer(artifact *registry.Artifact, setup definition.Setup) {
	offered, err := setup.Apply(*pick.Launch(artifact))
	d.fail(err)
	d.Offer = &extension.Offer{Launch: offered, Setup: setup, Package: d.Tree}
	if !d.Offer.IsBundle() {
		d.Tree = tree.New(nil) // its launcher fetches the package
	}
}

// spellEntry gives an offered server the entry that it has in the file of its
// key, and so its fingerprint. With no key yet, it has the usual spelling.
func (d draft) spellEntry() (err error) {
	def := d.Offer.Launch
	_, written := d.Scope.BundleDir(d.Name)
	fill := func(s string) string { return strings.ReplaceAll(s, extension.BundleVariable, written) }
	def.Command, def.Cwd, def.Args, def.Env = fill(def.Command), fill(def.Cwd), slices.Clone(def.Args), maps.Clone(def.Env)
	for i, arg := range def.Args {
		def.Args[i] = fill(arg)
	}
	for name, value := range def.Env {
		def.Env[name] = fill(value)
	}
	if d.Key.Root != "" {
		if d.Pointer, def.Raw, err = d.Scope.Machine.ServerEntry(d.Key, def); err != nil {
			return err
		}
	}
	d.Definition, d.Dir = &def, d.Scope.Dir
	entries, err := d.definitionFiles(context.Background(), Hashing) // an offer asks nothing of git
	if err != nil {
		return err
	}
	d.Table, err = lockfile.Hash(tree.New(entries), d.Scope.Limits())
	d.Fingerprint = d.Table.Fingerprint()
	return err
}

// In the cache, an offered server is its launch and its bundle.
const launchFile, bundleDir = "launch.json", "bundle"

func cachedOffer(server *extension.Extension) *tree.Tree {
	launch, _ := json.Marshal(server.Offer.Launch) // it holds only strings and valid JSON
	entries := []tree.Entry{tree.Bytes(launchFile, launch)}
	for _, e := range server.Tree.Entries() {
		e.Path = bundleDir + "/" + e.Path
		entries = append(entries, e)
	}
	return tree.New(entries)
}

// offerFromCache gives the draft the launch that its entry was made from, if the cache has that.
func (d draft) offerFromCache(ctx context.Context) bool {
	cached, err := d.Scope.Store.Cached(d.Fingerprint, d.Scope.Limits())
	if err != nil {
		return false
	}
	trial := extend(d.Extension)
	trial.Offer, trial.Tree = &extension.Offer{Setup: d.Decl.Setup()}, cached.Sub(bundleDir)
	data, err := fs.ReadFile(cached, launchFile)
	if err != nil || json.Unmarshal(data, &trial.Offer.Launch) != nil || trial.spellEntry() != nil || trial.Fingerprint != d.Fingerprint {
		return false
	}
	*d.Extension = *trial.Extension
	d.scan(ctx, d.Tree)
	return true
}

// takeLockedOffer gives the draft the launch that its entry was made from.
func (d draft) takeLockedOffer(ctx context.Context, f fetched, withSignature bool) {
	pin, locked, artifact := d.Entry.Pin, d.Entry.Fingerprint(), f.Artifact
	defer func() { d.Pin, d.Fingerprint = pin, locked }()
	if f.err == nil && (pick.Launch(artifact) == nil || artifact.Pin.Source != pin.Source || artifact.Pin.Revision != pin.Revision) {
		f.err = f.changed("", pin.Source+" no longer offers the server that was locked")
	}
	if d.failFetch(d.takeFetched(ctx, f, FilesOnly)) {
		return
	}
	d.Pin = pin
	if withSignature {
		d.checkSignature(artifact.Attestations, d.Tree)
	}
	d.takeOffer(artifact, d.Decl.Setup())
	d.fail(d.spellEntry())
	if len(d.Errors) == 0 && d.Fingerprint != locked {
		reason := pin.Source + " now gives another launch than was locked, or its args or env in extlock.toml have changed"
		d.fail(f.changed("", reason))
	}
	d.scan(ctx, d.Offer.Package)
	Cache(decide.For(d.Extension, decide.Install))
}

// Respelled returns a locked server as the host of another key would have it written.
func Respelled(ctx context.Context, server extension.Ref, key extlock.Key) *extension.Extension {
	d := draft{FromLock(ctx, server)}
	if d.Offer != nil {
		d.Key = key
		d.fail(d.spellEntry())
	}
	return d.Extension
}

// SameSetup reports whether a server's args and env in extlock.toml are those
// that it was locked with. It asks no source.
//
// For a package or an image, the lock shows all that the source gave, so the
// entry is made again. A catalogue or a bundle may add arguments and variables
// of its own, and then the declared ones have to be among them.
func SameSetup(server *extension.Extension) (bool, error) {
	entry, setup := server.Entry, server.Decl.Setup()
	locked := definition.ReadShown(entry.Definition)
	offered, whole := locked.Plain()
	direct := slices.Contains([]extlock.SourceType{extlock.SourceNPM, extlock.SourcePyPI, extlock.SourceOCI}, entry.Pin.Type)
	whole = whole && direct && entry.Pin.Via == ""
	if !whole {
		if setup.IsZero() {
			return true, nil
		}
		offered = definition.Launch("server")
	}
	offered, err := setup.Apply(offered)
	if err != nil {
		return false, err
	}
	again := draft{OfEntry(server.Ref)}
	again.Offer, again.Tree = &extension.Offer{Launch: offered}, tree.New(nil)
	if err := again.spellEntry(); err != nil {
		return false, err
	}
	if whole {
		return SameDefinition(again.Table, entry.Files), nil
	}
	// The lock has no values, but a copy that matches it does.
	if SameDefinition(server.Table, entry.Files) && !sameValues(offered.Env, server.Self().Definition.Env) {
		return false, nil
	}
	return locked.Holds(definition.ReadShown(again.Self().Shown)), nil
}

// SameDefinition reports whether two tables have the same definition, or both none.
func SameDefinition(a, b lockfile.Table) bool {
	inA, _ := a.Lookup(lockfile.DefinitionPath)
	inB, _ := b.Lookup(lockfile.DefinitionPath)
	return inA == inB
}

// sameValues allows for each host's own way to write a reference to a variable.
func sameValues(declared, installed map[string]string) bool {
	for name, value := range declared {
		have := installed[name]
		bothRefer := strings.Contains(value, "${") && (have == "" || strings.ContainsAny(have, "${"))
		if have != value && !bothRefer {
			return false
		}
	}
	return true
}
