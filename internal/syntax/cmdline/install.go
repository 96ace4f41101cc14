package cmdline

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// canonical maps an installer's packages and other names to one.
func canonical(name string) string {
	switch name {
	case "@anthropic-ai/claude-code":
		return "claude"
	case "@openai/codex":
		return "codex"
	case "@google/gemini-cli":
		return "gemini"
	case "@github/copilot":
		return "copilot"
	case "clawdhub":
		return "clawhub"
	case "clawdbot", "moltbot":
		return "openclaw"
	case "apm-cli":
		return "apm"
	case "code-insiders", "codium":
		return "code"
	}
	return name
}

// installer returns the function that reads a program's arguments, or nil.
func installer(name string) func(*request) {
	switch name {
	case "skills", "add-skill":
		return (*request).skills
	case "clawhub":
		return (*request).clawhub
	case "cow":
		return (*request).cow
	case "atomic-agent":
		return (*request).atomicAgent
	case "claude", "codex", "copilot":
		return (*request).codingAgent
	case "gemini":
		return (*request).gemini
	case "openclaw":
		return (*request).openclaw
	case "hermes":
		return (*request).hermes
	case "gh":
		return (*request).gh
	case "apm":
		return (*request).apm
	case "code", "cursor", "open", "xdg-open", "start":
		return (*request).editor
	case "install-skill-from-github.py":
		return (*request).codexScript
	}
	return nil
}

// A request is an installer's command line while it is being read. It is an install once it has a Verb.
type request struct {
	Install
	t    *tracer
	env  map[string]string
	args []string // what is left to read
	a    arguments
}

// installs records an install, and reports whether name is an installer.
func (t *tracer) installs(name string, c command) bool {
	read := installer(name)
	if read == nil {
		return false
	}
	r := &request{Install: Install{Installer: name}, t: t, env: c.env, args: c.argv[1:]}
	read(r)
	// Beside something to install, --help proves nothing: skills ignores it there.
	asked := len(r.References)+len(r.Names) > 0 || r.Definition != nil
	if r.Verb == "" || !asked && r.a.has("-h --help") {
		return true
	}
	for _, word := range slices.Concat(r.References, r.Skills, r.Names) {
		if strings.Contains(word, unknown) {
			r.Uncertain = "only the shell knows the value of " + word
		}
	}
	if !asked && r.Verb != VerbUpdate {
		r.Uncertain = cmp.Or(r.Uncertain, "the command does not name what it installs")
	}
	in := r.Install
	in.References, in.Skills, in.Names, in.Hosts = plainAll(in.References), plainAll(in.Skills), plainAll(in.Names), plainAll(in.Hosts)
	in.Cwd, in.Dir, in.Name, in.Uncertain = plain(t.dir), plain(in.Dir), plain(in.Name), plain(in.Uncertain)
	t.effects = append(t.effects, Effect{Install: &in})
	return true
}

// sub takes the next sub-command if it is one of names. A word that follows an
// option may be that option's value, so no list of global options is needed.
func (r *request) sub(names string) bool {
	for i, word := range r.args {
		switch previous := at(r.args, i-1); {
		case among(names, word):
			r.args = slices.Delete(slices.Clone(r.args), i, i+1)
			return true
		case word == "--" || !isOption(word) && (!isOption(previous) || strings.Contains(previous, "=")):
			return false
		}
	}
	return false
}

// begin reads the rest of the line for a verb.
func (r *request) begin(verb Verb, kind extlock.Kind, g grammar) {
	// The values of the global options that sub passed over are no operands.
	g.values += " -c --config --enable --disable --profile --model --settings --log-level --config-dir --cwd"
	r.Verb, r.Kind, r.a = verb, kind, g.parse(r.args)
	if verb == VerbUpdate || verb == VerbEnable {
		r.Names = r.a.operands
	}
}

// each translates every operand.
func (r *request) each(translate func(string) string) {
	for _, word := range r.a.operands {
		r.add(translate(word))
	}
}

func (r *request) add(reference string) {
	if reference != "" {
		r.References = append(r.References, reference)
	}
}

func (r *request) folder(name string) {
	if name != "" {
		r.Dir = resolve(r.t.dir, name)
	}
}

// hosts takes other installers' names for hosts.
func (r *request) hosts(values []string) {
	for _, name := range strings.FieldsFunc(strings.Join(values, ","), func(c rune) bool { return c == ',' }) {
		switch name {
		case "*", "all", "universal":
			continue
		case "claude":
			name = "claude-code"
		case "gemini":
			name = "gemini-cli"
		case "github-copilot":
			name = "copilot"
		case "hermes-agent":
			name = "hermes"
		case "clawdbot":
			name = "openclaw"
		}
		r.Hosts = append(r.Hosts, name)
	}
}

func isDownload(url string) bool {
	return hasSuffix(download(url), ".zip .tar.gz .tgz .mcpb .skill .md")
}

// gitReference spells what git itself is given.
func (t *tracer) gitReference(url, folder, ref string) string {
	switch {
	case url == "":
		return ""
	case strings.HasPrefix(url, unknown):
	case !isRemote(url):
		url = "git+file://" + filepath.ToSlash(resolve(t.dir, url))
	case hasPrefix(url, "https:// http:// ssh:// file://"):
		url = "git+" + url
	}
	return url + prefixed("//", strings.Trim(folder, "/")) + prefixed("#", ref)
}

// repository spells a source that may be a path, owner/repo, a page or a git address.
func (t *tracer) repository(word, folder, ref string) string {
	switch {
	case word == "":
		return ""
	case isPath(word):
		return resolve(resolve(t.dir, word), strings.Trim(folder, "/"))
	case strings.Contains(word, "://") && (isDownload(word) || strings.Contains(word, "/tree/") ||
		strings.Contains(word, "/blob/") || strings.HasPrefix(word, "https://skills.sh/")):
		return word + prefixed("/", strings.Trim(folder, "/"))
	case hasPrefix(word, "https://github.com/ github.com/ github:"):
		word = word[strings.Index(word, "github")+len("github"):]
		word = strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(word, ".com")[1:], "/"), ".git")
	case strings.HasPrefix(word, "gitlab:"):
		return word + prefixed("//", strings.Trim(folder, "/")) + prefixed("#", ref)
	case isRemote(word):
		return t.gitReference(word, folder, ref)
	case strings.Contains(word, "/") && strings.Contains(word[:strings.IndexByte(word, '/')], "."): // host/owner/repo
		return t.gitReference("https://"+word, folder, ref)
	}
	return word + prefixed("/", strings.Trim(folder, "/")) + prefixed("#", ref)
}

// cutRef splits owner/repo@ref or owner/repo#ref, and leaves git@host alone.
func cutRef(word string) (source, ref string) {
	if source, ref, ok := strings.Cut(word, "#"); ok {
		return source, ref
	}
	address := word
	if _, after, ok := strings.Cut(word, "://"); ok {
		address = after
	}
	if i := strings.LastIndexByte(address, '@'); !isPath(word) && i > strings.IndexByte(address, '/') && strings.Contains(address, "/") {
		return word[:len(word)-len(address)+i], address[i+1:]
	}
	return word, ""
}
