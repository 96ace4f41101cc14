package cmdline

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// record adds f for one resolved path.
func (t *tracer) record(f File, name string) {
	if hasPrefix(filepath.ToSlash(name), "/dev/null /dev/std /dev/tty /dev/fd/") || !t.spend(len(name)) {
		return
	}
	if len(t.links) > 0 && (f.Op == OpRemove || f.Link) {
		name = filepath.Join(t.follow(filepath.Dir(name)), filepath.Base(name))
	} else {
		name = t.follow(name)
	}
	if f.Link {
		t.links[name] = t.follow(f.Source)
	}
	f.Path, f.Source = plain(name), plain(f.Source)
	f.Unresolved = f.Path != name || !isAbs(name)
	t.effects = append(t.effects, Effect{File: &f})
}

// follow goes through a link that the script has made, which the disk cannot show yet.
func (t *tracer) follow(name string) string {
	for dir := name; len(t.links) > 0 && dir != filepath.Dir(dir) && t.spend(len(dir)); dir = filepath.Dir(dir) {
		if target, ok := t.links[dir]; ok {
			return filepath.Join(target, name[len(dir):])
		}
	}
	return name
}

// each adds f for every path that the words stand for.
func (t *tracer) each(f File, words ...string) {
	for _, word := range words {
		for _, name := range t.paths(word) {
			t.record(f, name)
		}
	}
}

// paths resolves a word, and matches it against the disk if it is a pattern of a modest depth.
func (t *tracer) paths(word string) []string {
	if word == "" {
		return nil
	}
	name := resolve(t.dir, word)
	if !strings.ContainsAny(word, "*?[") || strings.Contains(name, unknown) || strings.HasPrefix(name, `\\`) {
		return []string{name}
	}
	parts := strings.Split(filepath.ToSlash(name), "/")
	wild := func(part string) bool { return strings.ContainsAny(part, "*?[") }
	if len(slices.DeleteFunc(slices.Clone(parts), wild)) < len(parts)-2 || !t.spend(maxBytes/1024) {
		return []string{name}
	}
	matches, _ := filepath.Glob(name) // a bad pattern is a name, to a shell too
	matches = slices.DeleteFunc(matches, func(match string) bool {
		for i, part := range strings.Split(filepath.ToSlash(match), "/") {
			if strings.HasPrefix(part, ".") && !strings.HasPrefix(at(parts, i), ".") {
				return true
			}
		}
		return false
	})
	if len(matches) == 0 || len(matches) > 4096 {
		return []string{name}
	}
	return matches
}

// matches is [tracer.paths] for a word that the script goes on to use: what was relative stays so.
func (t *tracer) matches(word string) []string {
	names := t.paths(word)
	if len(names) == 0 || names[0] == resolve(t.dir, word) {
		return []string{word}
	}
	for i, name := range names {
		if rel, err := filepath.Rel(t.dir, name); err == nil && !isAbs(word) {
			names[i] = rel
		}
	}
	return names
}

// store records that a stream is written to a resolved path.
func (t *tracer) store(program, name string, content stream, appends bool) {
	f := File{Op: OpWrite, Program: program, Source: t.source(content.source), Append: appends}
	if content.known && !strings.Contains(content.text, unknown) {
		f.Content = &content.text
	}
	t.record(f, name)
	if old := t.files[name]; appends && old.known {
		t.files[name] = old.then(content)
	} else {
		t.files[name] = content
	}
}

// source gives a URL as it is, and a file that the script downloaded as its URL.
func (t *tracer) source(word string) string {
	if word == "" || isRemote(word) {
		return word
	}
	name := resolve(t.dir, word)
	return cmp.Or(t.files[name].source, name)
}

// isRemote reports whether word is a URL or host:path.
func isRemote(word string) bool {
	i := strings.IndexAny(word, `:/\`+unknown)
	return i > 1 && word[i] == ':'
}

// writes records what a program that handles files does, and reports whether name is one.
func (t *tracer) writes(name string, c command) (out stream, ok bool) {
	args := c.argv[1:]
	parse := func(values string) arguments { return grammar{values: values}.parse(args) }
	switch name {
	case "cp", "mv", "ln", "install", "ditto", "scp", "rsync":
		t.copy(name, args)
	case "rm", "rmdir", "unlink", "shred", "trash":
		a := parse("-n -s")
		t.each(File{Op: OpRemove, Program: name, Tree: a.has("-r -R --recursive") || name == "trash"}, a.operands...)
	case "mkdir":
		for _, dir := range parse("-m --mode").operands {
			t.made(resolve(t.dir, dir))
		}
	case "touch", "truncate":
		t.each(File{Op: OpWrite, Program: name}, parse("-d --date -r --reference -t -s --size").operands...)
	case "chmod", "chown", "chgrp":
		a := parse("--reference")
		if !a.has("--reference -r -w -x") { // in chmod -x the mode reads as an option
			a.operands = from(a.operands, 1)
		}
		t.each(File{Op: OpMode, Program: name, Tree: a.has("-R --recursive")}, a.operands...)
	case "tee", "sponge":
		a := parse("")
		for _, file := range a.operands {
			t.store(name, resolve(t.dir, file), c.stdin, a.has("-a --append"))
		}
		out = c.stdin
	case "dd":
		in := c.stdin
		if i := slices.IndexFunc(args, func(w string) bool { return strings.HasPrefix(w, "if=") }); i >= 0 {
			in = stream{source: args[i][3:]}
		}
		if i := slices.IndexFunc(args, func(w string) bool { return strings.HasPrefix(w, "of=") }); i >= 0 {
			t.store(name, resolve(t.dir, strings.Replace(args[i][3:], "~/", t.home()+"/", 1)), in, false)
		}
	case "sed", "gsed", "perl", "yq":
		g := grammar{values: "-e --expression -f --file", attached: "-i"}
		if name == "perl" {
			g = grammar{values: "-e -E", attached: "-i -M -I"}
		}
		if a := g.parse(args); a.has("-i --in-place --inplace") {
			files := slices.DeleteFunc(a.operands, func(w string) bool { return w == "" }) // BSD's empty suffix
			if !a.has(g.values) {
				files = from(files, 1)
			}
			t.each(File{Op: OpWrite, Program: name}, files...)
		}
	case "patch":
		a := parse("-d --directory -i --input -p --strip -o --output")
		dir := cmp.Or(a.value("-d --directory"), ".")
		switch file := cmp.Or(a.value("-o --output"), at(a.operands, 0)); {
		case a.has("--dry-run"):
		case file != "":
			t.each(File{Op: OpWrite, Program: name}, under(a.value("-d --directory"), file))
		case !t.diff(name, t.input(a.value("-i --input"), c.stdin), dir, a.value("-p --strip")):
			t.each(File{Op: OpExtract, Program: name}, dir)
		}
	case "apply_patch", "applypatch":
		t.applyPatch(cmp.Or(at(args, 0), c.stdin.text))
	case "unzip":
		if a := parse("-d -P"); len(a.operands) > 0 && !a.has("-l -t -p -c -v -z -Z") {
			t.each(File{Op: OpExtract, Program: name, Source: t.source(a.operands[0])}, cmp.Or(a.value("-d"), "."))
		}
	case "7z", "7za", "7zz":
		if a := (grammar{attached: "-o -p"}).parse(args); among("x e", at(a.operands, 0)) {
			t.each(File{Op: OpExtract, Program: name, Source: t.source(at(a.operands, 1))}, cmp.Or(a.value("-o"), "."))
		}
	case "tar", "gtar", "bsdtar":
		out = t.tar(args, c.stdin)
	case "curl":
		out = t.curl(args)
	case "wget":
		out = t.wget(args)
	case "git":
		t.git(args, c.stdin)
	case "degit", "tiged", "giget", "gitpick":
		if a := parse("-m --mode"); len(a.operands) > 0 {
			t.each(File{Op: OpExtract, Program: name, Source: a.operands[0]}, cmp.Or(at(a.operands, 1), "."))
		}
	case "svn":
		if a := parse("-r --revision --depth --username --password"); among("export checkout co", at(a.operands, 0)) {
			t.clone(name, a.operands[1:], "")
		}
	case "gh":
		if at(args, 0) == "release" && at(args, 1) == "download" {
			if a := parse("-D --dir -O --output -R --repo -p --pattern -A --archive"); !a.has("-O --output") {
				t.each(File{Op: OpExtract, Program: name}, cmp.Or(a.value("-D --dir"), "."))
			} else if file := a.value("-O --output"); file != "-" {
				t.each(File{Op: OpWrite, Program: name}, file)
			}
			break
		}
		if at(args, 0) != "repo" || at(args, 1) != "clone" {
			return out, false
		}
		a := grammar{values: "-u --upstream-remote-name"}.parse(args[2:])
		if a.dashes >= 0 {
			a.operands = a.operands[:a.dashes]
		}
		t.clone(name, a.operands, at(a.operands, 0))
	default:
		return out, t.cmdlet(name, c)
	}
	return out, true
}

func (t *tracer) made(dir string) {
	for ; !t.folders[dir] && t.spend(len(dir)); dir = filepath.Dir(dir) {
		t.folders[dir] = true
	}
}

func (t *tracer) copy(name string, args []string) {
	g := grammar{values: "-t --target-directory -S --suffix"}
	switch name {
	case "install":
		g.values += " -m --mode -o --owner -g --group"
	case "scp":
		g.values = "-P -i -o -F -J -l -c"
	case "rsync":
		g.values = "-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from --chmod --chown " +
			"--link-dest --log-file --port --timeout --bwlimit --rsync-path"
	}
	a := g.parse(args)
	var target string
	sources, into := a.operands, false
	switch n := len(sources); {
	case name == "rsync" && a.has("-n --dry-run --list-only"):
		return
	case name == "install" && a.has("-d --directory"):
		for _, dir := range sources {
			t.made(resolve(t.dir, dir))
		}
		return
	case among(g.values, "-t") && a.has("-t --target-directory"):
		target, into = a.value("-t --target-directory"), true
	case n == 1 && name == "ln":
		target = "."
	case n < 2:
		return
	default:
		sources, target = sources[:n-1], sources[n-1]
	}
	if isRemote(target) && (name == "rsync" || name == "scp") {
		return
	}
	f := File{Op: OpWrite, Program: name, Link: name == "ln" || name == "cp" && a.has("-s -l")}
	f.Tree = among("mv ln ditto", name) || a.has("-r -R -a --recursive --archive")
	for _, dir := range t.paths(target) {
		into := into || len(sources) > 1 || hasSuffix(target, "/ /.") || name == "rsync" && f.Tree ||
			!a.has("-T --no-target-directory") && t.isDir(dir)
		for _, source := range sources {
			t.copyOne(f, source, dir, into, a)
		}
	}
}

func (t *tracer) copyOne(f File, word, target string, into bool, a arguments) {
	if word == "." || strings.HasSuffix(word, "/.") || f.Program == "rsync" && strings.HasSuffix(word, "/") || f.Program == "ditto" {
		if !f.Link {
			f.Op, f.Source = OpExtract, t.source(word)
			t.record(f, target)
			return
		}
	}
	sources := t.paths(word)
	for _, source := range sources {
		name := target
		if into || len(sources) > 1 {
			name = filepath.Join(target, filepath.Base(source))
			if rel, err := filepath.Rel(t.dir, source); err == nil &&
				(a.has("--parents") || f.Program == "rsync" && a.has("-R --relative")) {
				name = filepath.Join(target, rel)
			} else if isRemote(word) {
				name = filepath.Join(target, base(word[strings.IndexByte(word, ':')+1:]))
			}
		}
		switch f.Source = t.source(source); {
		case isRemote(word):
			f.Source = word
		case f.Program == "ln" && a.has("-s --symbolic") && !a.has("-r --relative"):
			f.Source = resolve(filepath.Dir(name), word)
		}
		if content := t.files[source]; content.known || content.source != "" {
			t.files[name] = content
		}
		t.record(f, name)
		if f.Program == "mv" {
			t.record(File{Op: OpRemove, Program: "mv", Tree: true}, source)
		}
	}
}
