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
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/server/trace"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// follow traces a server's command, and gives the server what that shows apart from its files.
func (d draft) follow(server *extension.Server, opts trace.Options) trace.Result {
	s, def := d.Scope, server.Definition
	opts.Env, opts.Home = s.Env, s.Home
	if !s.IsUser() {
		opts.Project = s.Dir
	}
	if opts.Name == nil {
		opts.Name = func(path string) string { return shortName(s.ScriptName(path)) }
	}
	opts.Vars = maps.Collect(maps.All(opts.Vars))
	opts.Vars["HOME"], opts.Vars["USERPROFILE"] = s.Home, s.Home
	if d.StartedIn != "" && opts.Dir != "" { // its host has moved to the entry's folder already, or does not
		opts.Dir, def.Cwd = d.StartedIn, ""
	}
	found := trace.Follow(def, func(word string) string {
		word, missing := definition.Expand(word, func(name string) (string, bool) {
			value, ok := opts.Vars[name]
			return value, ok
		})
		if rest, ok := strings.CutPrefix(word, "~/"); ok {
			word = filepath.Join(s.Home, rest)
		}
		if missing != nil && !strings.Contains(word, " ") { // in a shell's line, the variable is the shell's
			word = strings.Replace(word, "$", cmdline.Unknown+"$", 1)
		}
		return word
	}, opts)
	server.Loaded = &extension.Loaded{Fetched: found.Fetches, Python: found.Python}
	for _, words := range found.Uncovered {
		server.Loaded.Gaps = append(server.Loaded.Gaps, secret.Redact(words))
	}
	for _, p := range deps.Unchecked(deps.Options{AllowScripts: s.Config.Run.AllowScripts}, server.Code.Packages) {
		server.Loaded.Gaps = append(server.Loaded.Gaps, "the package "+p.Name+", whose install scripts may run")
	}
	if s.Lock.Version() == lockfile.Latest {
		for _, f := range found.Fetches {
			server.AddFetched(f.Package)
		}
	}
	if len(found.Files)+len(found.Installed) > 0 || server.Passage != nil || len(found.Programs) > 0 && found.Programs[0].Path != "" {
		server.Findings = slices.DeleteFunc(slices.Clone(server.Findings), func(f extlock.Finding) bool {
			return f.Rule == definition.RuleOpaque && s.Lock.Version() == lockfile.Latest
		})
	}
	return found
}

// shortName is a name of the lock as a person would write it.
func shortName(name string) string {
	if rest, ok := strings.CutPrefix(name, "home/"); ok {
		return "~/" + rest
	}
	return strings.TrimPrefix(name, scope.ProjectScripts+"/")
}

// followSealed follows a command whose own files are held already, so that all else which it loads is uncovered.
func (d draft) followSealed(server *extension.Server, seal trace.Seal, dir string, vars map[string]string) {
	name := func(path string) string {
		if rel, ok := store.Within(seal.Dir, path); ok {
			return rel
		}
		return filepath.Base(path)
	}
	for _, file := range d.follow(server, trace.Options{Dir: dir, Vars: vars, Sealed: &seal, Name: name}).Files {
		server.Loaded.Paths = append(server.Loaded.Paths, file.Path)
	}
}

// followParts follows the servers and hooks of a plugin or skill. They are
// given a made-up folder, so that the result is the same wherever it is installed.
func (d draft) followParts(files *tree.Tree) {
	root := filepath.Join(filepath.VolumeName(d.Scope.Home)+string(filepath.Separator), "extension")
	vars := map[string]string{"/": string(filepath.Separator)}
	for name := range strings.FieldsSeq("CLAUDE_PLUGIN_ROOT CURSOR_PLUGIN_ROOT PLUGIN_ROOT CLAUDE_SKILL_DIR extensionPath __dirname") {
		vars[name] = root
	}
	for _, part := range d.Parts {
		if part.Definition == nil {
			continue
		}
		dir := root
		if part.Key.Kind == extlock.Hook { // it runs in whichever project is open
			dir = ""
		}
		d.followSealed(&d.Servers[part.Server], trace.Seal{Dir: root, Files: files}, dir, vars)
	}
}

// followInVersion1 says what an entry's scripts load, none of which a lock of version 1 holds.
func (d draft) followInVersion1(held []tree.Entry) {
	self := d.self()
	found := d.follow(self, trace.Options{Dir: d.Dir, Vars: d.Vars, Quick: true})
	more := found.Unread || len(found.Installed) > 0
	for _, file := range found.Files {
		if slices.ContainsFunc(held, func(e tree.Entry) bool { return e.Path == d.Scope.ScriptName(file.Path) }) {
			self.Loaded.Paths = append(self.Loaded.Paths, file.Path)
		}
	}
	self.Loaded.Gaps = append(self.Loaded.Gaps, found.Missing...)
	for _, p := range found.Programs {
		self.Loaded.Gaps = append(self.Loaded.Gaps, "the program "+p.Name)
		more = more || p.Path != ""
	}
	if more || len(found.Files) > len(held) {
		self.Loaded.Gaps = append(self.Loaded.Gaps, "what it loads, which needs: "+d.Scope.Command("lock --upgrade"))
		d.raise(verify.RuleLockUpgrade, "loads code that a lock of version 1 does not hold; run: %s", d.Scope.Command("lock --upgrade"))
	}
}

// loadedFiles follows the draft's own command. It returns the files that its
// fingerprint covers, and gives its server the rest.
func (d draft) loadedFiles(ctx context.Context, depth Depth) ([]tree.Entry, error) {
	self, s := d.self(), d.Scope
	if self.Kind == extlock.MCP {
		if passage, ok := definition.Through(self.Definition, d.ScriptText); ok {
			self.Passage = passage
		}
	}
	found := d.follow(self, trace.Options{Dir: d.Dir, Vars: d.Vars, Quick: depth == Glancing})
	held := holder{draft: d, Loaded: self.Loaded, names: map[string]string{}}
	for _, script := range slices.Backward(self.Scripts) { // these keep the names that they have in version 1
		held.named = append(held.named, d.ScriptPath(script))
		held.name(d.ScriptPath(script))
	}
	if depth == Recording {
		held.ignored = s.Ignored(ctx, found.Files)
	}
	for _, file := range found.Files {
		if err := held.addFile(file, depth); err != nil {
			return nil, err
		}
	}
	for _, installed := range found.Installed {
		held.addInstalled(installed)
	}
	for _, program := range found.Programs {
		held.addProgram(program, depth)
	}
	// Only a person's decision drops what is not here from the lock, and not while something is still to be built.
	deciding := depth == Recording && s.Writing() && len(found.Missing) == 0
	if !found.Incomplete || deciding || !held.keepAbsent() {
		held.Gaps = append(held.Gaps, found.Missing...)
	}
	slices.SortFunc(held.Recorded, func(a, b lockfile.Installed) int { return strings.Compare(a.Name, b.Name) })
	return held.files, nil
}

// A holder sorts what a command loads into the files of its fingerprint, the other lines of its entry, and what only this machine holds.
type holder struct {
	draft draft
	*extension.Loaded
	files   []tree.Entry
	names   map[string]string // the path that has each name
	named   []string          // the scripts that the command itself names
	ignored []string          // by git
}

// name returns a path's name in the lock. Two paths outside the project and the home folder can end alike.
func (h *holder) name(path string) string {
	plain := h.draft.Scope.ScriptName(path)
	name := plain
	for n := 2; h.names[name] != "" && h.names[name] != path; n++ {
		name = strings.Replace(plain, "/", fmt.Sprintf("-%d/", n), 1)
	}
	h.names[name] = path
	return name
}

// shared reports whether everyone who uses the lock has a path.
func (h *holder) shared(path string) bool {
	_, inProject := store.Within(h.draft.Scope.Dir, path)
	return inProject || h.draft.Scope.IsUser() || slices.Contains(h.named, path)
}

func (h *holder) addFile(file trace.File, depth Depth) error {
	d, name := h.draft, h.name(file.Path)
	if file.Text != "" {
		h.files = append(h.files, tree.Bytes(name, []byte(file.Text)))
		h.Paths = append(h.Paths, file.Path[:strings.LastIndex(file.Path, "#")])
		return nil
	}
	h.Paths = append(h.Paths, file.Path)
	listed, err := tree.Dir(file.Path, d.Scope.Limits(), nil)
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	built := slices.Contains(h.ignored, file.Path)
	if d.Entry != nil && (depth != Recording || !d.Scope.Writing()) {
		built = slices.ContainsFunc(d.Entry.Installed, func(i lockfile.Installed) bool { return i.Name == name })
	}
	if err == nil { // or else it is too large to scan
		entry := listed.Entries()[0]
		entry.Path = name
		if !built && h.shared(file.Path) {
			h.files = append(h.files, entry)
			return nil
		}
		h.Built = append(h.Built, entry)
	}
	sum, err := trace.HashFile(file.Path)
	h.addInstalled(trace.Installed{Path: file.Path, SHA256: sum, Portable: true})
	return err
}

func (h *holder) addInstalled(found trace.Installed) {
	shared := h.shared(found.Path)
	h.add(extension.Installed{
		Installed: lockfile.Installed{Name: h.name(found.Path), SHA256: found.SHA256},
		Portable:  found.Portable && shared, Optional: found.Optional || !shared,
	})
}

func (h *holder) add(installed extension.Installed) {
	h.Installed = append(h.Installed, installed)
	if installed.Portable {
		h.Recorded = append(h.Recorded, installed.Installed)
	}
}

// addProgram holds a program on this machine, and the release of its package in the lock. It tells policy where the program is from.
func (h *holder) addProgram(p trace.Program, depth Depth) {
	self, from := h.draft.self(), "program "+p.Name+" from "
	origin := p.Origin
	if !origin.IsZero() {
		h.add(extension.Installed{
			Installed: lockfile.Installed{Name: from + origin.Source + "@" + origin.Version, SHA256: p.Release}, Portable: true,
		})
	}
	switch {
	case p.Path == "" || depth == Glancing:
		origin = h.keepProgram(from)
	case p.SHA256 != lockfile.File{}.SHA256:
		line := lockfile.Installed{Name: programName + p.Name, SHA256: p.SHA256}
		h.add(extension.Installed{Installed: line, Optional: true, Program: p.Path})
	}
	if p.Path == "" && origin.IsZero() {
		h.Gaps = append(h.Gaps, "the program "+p.Name+", which is not on PATH")
	}
	if origin.IsZero() {
		origin = extlock.Pin{Type: extlock.SourceProgram, Source: programName + cmdline.ProgramName(p.Name)}
	}
	if !p.Relay {
		self.Runs = append(slices.Clip(self.Runs), origin)
	}
}

// programName starts the name of a program, in a policy as in a message.
const programName = "program:"

// keepProgram keeps the lock's line for a program that is not here, and returns the origin that the line gives.
func (h *holder) keepProgram(prefix string) extlock.Pin {
	if h.draft.Entry == nil {
		return extlock.Pin{}
	}
	for _, line := range h.draft.Entry.Installed {
		release, ok := strings.CutPrefix(line.Name, prefix)
		if at := strings.LastIndex(release, "@"); ok && at > 0 {
			registry, _, _ := strings.Cut(release, ":")
			h.Recorded = append(h.Recorded, line)
			return extlock.Pin{Type: extlock.SourceType(registry), Source: release[:at], Version: release[at+1:]}
		}
	}
	return extlock.Pin{}
}

// keepAbsent is for a checkout that is not built or installed. It keeps the
// entry's lines for what is absent, and the files that were reached only through
// that. It reports whether the entry has any such lines.
func (h *holder) keepAbsent() bool {
	entry, s := h.draft.Entry, h.draft.Scope
	if entry == nil {
		return false
	}
	absent := slices.DeleteFunc(slices.Clone(entry.Installed), func(line lockfile.Installed) bool {
		return slices.ContainsFunc(h.Recorded, func(i lockfile.Installed) bool { return i.Name == line.Name })
	})
	if len(absent) == 0 {
		return false
	}
	h.Recorded, h.Gaps = append(h.Recorded, absent...), append(h.Gaps, entry.Uncovered...)
	for _, file := range entry.Files {
		folder, rel, _ := strings.Cut(file.Path, "/")
		path := filepath.Join(map[string]string{scope.ProjectScripts: s.Dir, "home": s.Home}[folder], rel)
		info, err := os.Stat(path)
		reached := slices.ContainsFunc(h.files, func(e tree.Entry) bool { return e.Path == file.Path })
		if !reached && filepath.IsAbs(path) && err == nil && info.Mode().IsRegular() {
			h.draft.fail(h.addFile(trace.File{Path: path}, Hashing))
		}
	}
	return true
}
