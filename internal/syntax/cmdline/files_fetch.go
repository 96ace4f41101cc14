package cmdline

// Programs that bring files from elsewhere.

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func (t *tracer) tar(args []string, in stream) stream {
	if len(args) > 0 && !isOption(args[0]) { // xzf: the values follow in the order of the letters
		var options []string
		rest := args[1:]
		for _, c := range args[0] {
			options = append(options, "-"+string(c))
			if strings.ContainsRune("fCTXb", c) {
				options, rest = append(options, at(rest, 0)), from(rest, 1)
			}
		}
		args = slices.Concat(options, rest)
	}
	a := grammar{values: "-f --file -C --directory -T --files-from -X --exclude-from " +
		"--exclude -b -I --strip-components --transform"}.parse(args)
	archive := a.value("-f --file")
	piped := archive == "" || archive == "-" || archive == "/dev/stdin"
	dir := t.dir
	for _, d := range a.all("-C --directory") {
		dir = resolve(dir, d)
	}
	switch {
	case a.has("-x --extract --get") && !a.has("-O --to-stdout"):
		if piped {
			archive = in.source
		}
		t.record(File{Op: OpExtract, Program: "tar", Source: t.source(archive)}, dir)
	case a.has("-c --create") && piped:
		return stream{source: dir}
	case a.has("-c --create -r --append -u --update"):
		t.each(File{Op: OpWrite, Program: "tar"}, archive)
	}
	return stream{}
}

// download is the name under which a URL is saved.
func download(url string) string {
	return base(url[:strings.IndexAny(url+"?", "?#")])
}

func (t *tracer) curl(args []string) stream {
	a := grammar{values: "-o --output --output-dir --url -H --header -X --request -d --data --data-raw --data-binary " +
		"--data-urlencode --json -F --form " +
		"-u --user -A --user-agent -e --referer -b --cookie -c --cookie-jar -D --dump-header -w --write-out -x --proxy -m --max-time " +
		"--connect-timeout --retry --retry-delay --retry-max-time --max-redirs --cacert -E --cert --key -T --upload-file -r " +
		"--range -C -K --config --proto --resolve"}.parse(args)
	urls, outputs, dir := slices.Concat(a.operands, a.all("--url")), a.all("-o --output"), resolve(t.dir, a.value("--output-dir"))
	if a.has("-O --remote-name --remote-name-all") {
		for _, url := range from(urls, len(outputs)) {
			outputs = append(outputs, download(url))
		}
	}
	for i, file := range outputs {
		if file != "-" {
			t.store("curl", resolve(dir, file), stream{source: withScheme(at(urls, i))}, false)
		}
	}
	t.each(File{Op: OpWrite, Program: "curl"}, slices.DeleteFunc(a.all("-D --dump-header -c --cookie-jar"), func(w string) bool {
		return w == "-"
	})...)
	return stream{source: withScheme(at(urls, 0))}
}

func withScheme(url string) string {
	if url == "" || strings.Contains(url, "://") || strings.HasPrefix(url, unknown) {
		return url
	}
	return "http://" + url
}

func (t *tracer) wget(args []string) stream {
	a := grammar{values: "-O --output-document -P --directory-prefix -o --output-file -i --input-file -t --tries -T --timeout " +
		"-U --user-agent --header -e -l -A -R -w --user --password --post-data"}.parse(args)
	file, dir := a.value("-O --output-document"), resolve(t.dir, a.value("-P --directory-prefix"))
	switch {
	case file == "-" || a.has("--spider"):
	case file != "":
		t.store("wget", resolve(t.dir, file), stream{source: withScheme(at(a.operands, 0))}, false)
	case a.has("-r --recursive -m --mirror -i --input-file"):
		t.record(File{Op: OpExtract, Program: "wget", Source: at(a.operands, 0)}, dir)
	default:
		for _, url := range a.operands {
			t.store("wget", resolve(dir, download(url)), stream{source: withScheme(url)}, false)
		}
	}
	return stream{source: withScheme(at(a.operands, 0))}
}

func (t *tracer) git(args []string, in stream) {
	global := grammar{values: "-C -c --git-dir --work-tree --namespace", ordered: true}.parse(args)
	defer func(dir string) { t.dir = dir }(t.dir)
	for _, dir := range global.all("-C") {
		t.dir = resolve(t.dir, dir)
	}
	verb, rest := at(global.operands, 0), from(global.operands, 1)
	a := grammar{values: "-b -B --branch --revision -o --origin -u -c --config -j --jobs --depth --filter --reference " +
		"--template --separate-git-dir " +
		"--shallow-since --shallow-exclude --name --reason -P --prefix -m"}.parse(rest)
	sub, ref := at(a.operands, 0), a.value("-b --branch --revision")
	switch {
	case a.has("-h --help --dry-run"):
	case verb == "clone":
		t.clone("git", a.operands, t.gitReference(sub, "", ref))
	case verb == "submodule" && sub == "add":
		t.clone("git", a.operands[1:], t.gitReference(at(a.operands, 1), "", ref))
	case verb == "subtree" && among("add pull", sub):
		t.each(File{Op: OpWrite, Program: "git", Tree: true, Source: t.gitReference(at(a.operands, 1), "", at(a.operands, 2))},
			a.value("-P --prefix"))
	case verb == "worktree" && sub == "add":
		t.each(File{Op: OpWrite, Program: "git", Tree: true}, at(a.operands, 1))
	case verb == "pull":
		t.record(File{Op: OpExtract, Program: "git"}, t.dir)
	case verb == "apply":
		if a = (grammar{values: "-p --directory --include --exclude"}).parse(rest); a.has("--apply") ||
			!a.has("--check --stat --numstat --summary --cached") {
			t.diff("git", t.input(at(a.operands, 0), in), a.value("--directory"), cmp.Or(a.value("-p"), "1"))
		}
	// Files taken from another revision are new text. To go back to HEAD or the index undoes drift.
	case verb == "checkout" && a.dashes == 1 && sub != "HEAD":
		t.each(File{Op: OpWrite, Program: "git", Tree: true}, a.operands[1:]...)
	case verb == "restore":
		a = grammar{values: "-s --source"}.parse(rest)
		if cmp.Or(a.value("-s --source"), "HEAD") != "HEAD" && (a.has("-W --worktree") || !a.has("-S --staged")) {
			t.each(File{Op: OpWrite, Program: "git", Tree: true}, a.operands...)
		}
	case verb == "mv" || verb == "rm" && !a.has("--cached"):
		t.writes(verb, command{argv: global.operands})
	}
}

// clone takes a repository and perhaps a folder.
func (t *tracer) clone(program string, operands []string, source string) {
	url := strings.TrimSuffix(strings.TrimRight(at(operands, 0), "/"), "/.git")
	name := base(strings.TrimSuffix(url[strings.LastIndexByte(url, ':')+1:], ".git"))
	if strings.Contains(url, unknown) && !strings.Contains(url, "/") {
		name = "./" + url
	}
	if name = cmp.Or(at(operands, 1), name); name != "" {
		t.made(resolve(t.dir, name))
		t.record(File{Op: OpWrite, Program: program, Tree: true, Source: source}, resolve(t.dir, name))
	}
}

// input returns what a program reads, from a file that the script wrote or else from stdin.
func (t *tracer) input(file string, stdin stream) stream {
	if file == "" || file == "-" {
		if stdin.known {
			return stdin
		}
		file = stdin.source
	}
	return t.files[resolve(t.dir, file)]
}

// diff records the files that a unified diff names, and reports whether there
// were any. Strip is the value of -p; without one, only the last name counts.
func (t *tracer) diff(program string, patch stream, dir, strip string) (found bool) {
	depth, err := strconv.Atoi(strip)
	previous := ""
	for line := range strings.Lines(patch.text) {
		old, isOld := strings.CutPrefix(previous, "--- ")
		name, isNew := strings.CutPrefix(line, "+++ ")
		previous = line
		if !isOld || !isNew {
			continue
		}
		f := File{Op: OpWrite, Program: program}
		if strings.HasPrefix(name, "/dev/null") {
			f.Op, name = OpRemove, old
		}
		name, _, _ = strings.Cut(name, "\t") // a time may follow
		name = strings.Trim(name, "\" \r\n")
		if err != nil || depth < 0 {
			name = base(name)
		} else {
			name = strings.Join(from(strings.Split(name, "/"), depth), "/")
		}
		if name != "" {
			t.record(f, resolve(resolve(t.dir, dir), name))
			found = true
		}
	}
	return found
}

// applyPatch reads the patch format that Codex's models also send through a shell.
func (t *tracer) applyPatch(patch string) {
	header := func(line string) (what, name string) {
		what, name, _ = strings.Cut(strings.TrimSpace(line), ": ")
		if !slices.Contains([]string{"*** Add File", "*** Update File", "*** Delete File", "*** Move to", "*** End Patch"}, what) {
			return "", ""
		}
		return what, strings.TrimSpace(name)
	}
	lines := strings.Split(strings.ReplaceAll(patch, "\r\n", "\n"), "\n")
	for i, line := range lines {
		what, name := header(line)
		if name == "" {
			continue
		}
		body, next := lines[i+1:], ""
		if end := slices.IndexFunc(body, func(line string) bool { next, _ = header(line); return next != "" }); end >= 0 {
			body = body[:end]
		}
		f := File{Op: OpWrite, Program: "apply_patch"}
		switch {
		case what == "*** Delete File" || next == "*** Move to":
			f.Op = OpRemove
		case what != "*** Move to" && !slices.ContainsFunc(body, func(line string) bool { return strings.Contains(line, unknown) }):
			f.Hunks, f.New = body, what == "*** Add File"
		}
		t.record(f, resolve(t.dir, name))
	}
}
