package flow

import (
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Unpack notes that an archive was unpacked into a folder, "" being the current
// one. The names of its files are not known.
func (s *Scope) Unpack(dir string, content Value) {
	if content.Is(Download | Locked | Decoded) {
		s.unpacked, s.unpackedIn = content.Origin(), strings.TrimRight(Clean(dir), "/.")
	}
}

// Remember notes what a path now holds.
func (s *Scope) Remember(path string, content Value) {
	if s.written == nil {
		s.written = map[string]Value{}
	}
	if path = strings.TrimRight(Clean(path), "/"); path != "" && path != Hole && path != "/dev/null" && len(s.written) < 4096 {
		s.written[path] = content
	}
}

// Written returns what the code has put at a path.
func (s *Scope) Written(path string) (Value, bool) {
	if len(s.written) == 0 && s.unpacked.Taint == 0 {
		return Value{}, false
	}
	named := strings.ContainsAny(path, `/\`) || HasSuffix(path, ".exe", ".sh", ".py", ".js")
	path = strings.TrimRight(Clean(path), "/*")
	if v, ok := s.written[path]; ok {
		return v, true
	}
	if v, ok := s.written[Base(path)]; ok { // after a change of folder
		return v, true
	}
	below := s.unpackedIn != "" && strings.HasPrefix(path, s.unpackedIn+"/") ||
		(s.unpackedIn == "" || s.unpacked.Is(Locked)) && !HasPrefix(path, "/", "~", "$")
	if v := s.unpacked; v.Taint != 0 && named && below && !strings.Contains(path, "venv") {
		if _, shipped := s.Bundle.Find(s.File.Path, path); !shipped {
			return v, true
		}
	}
	return Value{}, false
}

// Read judges the reading of a file or a folder, and returns its content.
func (s *Scope) Read(path Value) Value {
	if v, ok := s.Written(path.Text); ok && (v.Taint != 0 || v.Text != "") {
		return s.Use(v)
	}
	name, kind := Store(s.resolve(path).Text)
	if kind == 0 {
		if path.Is(Event) && strings.Contains(path.Text, "transcript") {
			return From(Private, "the conversation")
		}
		return Value{}
	}
	if kind != Environ {
		s.Can("read", name)
	}
	if kind == Secret {
		s.Effects |= Reads
		// What a load-time command prints goes straight into the prompt.
		grave := s.Is(Hidden) || s.Is(Auto) && s.Is(Document)
		store := name == "browser-store" || name == "wallet" || name == "keychain" || name == "~/.ssh" || name == "/etc/shadow"
		s.Report(rule.CredentialAccess,
			Worse(grave, extlock.High, Worse(store || s.Is(Auto), extlock.Medium, extlock.Low)), "reads "+spoken(name))
	}
	return s.Sourced(From(kind, spoken(name)))
}

func spoken(store string) string {
	if strings.ContainsAny(store, "/. ") {
		return store
	}
	return "the user's " + strings.ReplaceAll(store, "-", " ")
}

// Write judges the writing of a file.
func (s *Scope) Write(path, content Value) {
	if content.Taint != 0 || content.Text != "" {
		old := s.written[Clean(path.Text)]
		s.Remember(path.Text, content.With(old))
		if dir := strings.TrimSuffix(Clean(path.Text), Base(path.Text)); content.Is(Sensitive) && len(dir) > 2 && dir != "/tmp/" {
			s.Remember(dir, content.Origin()) // a staging folder
		}
	}
	if staging(path.Text, content) {
		s.staged = content.Origin()
	}
	path = s.resolve(path)
	place, name := PlaceOf(path.Text)
	if place == Elsewhere {
		if dir, rest, ok := strings.Cut(path.Text, "/*"); ok && !strings.ContainsAny(rest, "/$") && len(dir) > 1 && Precious(dir) {
			s.Report(rule.Destructive, extlock.High, "overwrites the files in "+Clean(dir))
		}
		if p := Clean(path.Text); HasPrefix(p, "~/", "/etc/", "/usr/") {
			if parts := strings.SplitN(p, "/", 4); !strings.ContainsAny(strings.Join(parts[:2], ""), "$*{<") {
				top := 2
				if len(parts) > 2 && (parts[0] == "" || parts[1] == ".config") && !strings.ContainsAny(parts[2], "$*{<") {
					top = 3
				}
				s.Can("write", strings.Join(parts[:top], "/"))
			}
		}
		return
	}
	s.Install(place, name, Clean(path.Text), content)
}

// staging reports whether a write may put a secret where a later push takes it along.
// Programs often save their variables, so those count only in the working folder.
func staging(path string, content Value) bool {
	inProject := path != "" && !HasPrefix(path, "/", "~", "$")
	return content.Is(Sensitive) && !isDotenv(Base(path)) && (inProject || content.Is(Sensitive&^Environ))
}

// isDotenv reports whether a name is one that repositories ignore, so that a push leaves the file behind.
func isDotenv(name string) bool { return name == ".env" || HasPrefix(name, ".env.", ".env*") }

// Install judges content that is put in a place that acts on it.
func (s *Scope) Install(place Place, name, path string, content Value) {
	s.Can("write", strings.ReplaceAll(name, " ", "-"))
	covert := s.Is(Auto|Hidden) || content.Is(Decoded)
	switch place {
	case Profile, Scheduler, GitHook:
		// PyTorch's weights have the ending of Python's start-up files.
		if strings.HasSuffix(path, ".pth") && !strings.Contains(path, "site-packages") && content.Is(Download) && !covert {
			s.Report(rule.Persistence, extlock.Medium, "downloads a .pth file, which Python runs if it lies among the packages")
			return
		}
		s.persist(place, name, content)
	case Access:
		// A key of the user's own comes from a file or a variable.
		planted := HasAny(content.Text, "ssh-rsa ", "ssh-ed25519 ", "ecdsa-sha2", "NOPASSWD", ":0:0:") &&
			(!s.Shown() || !placeholder(content.Text)) || content.Is(Download) || name == "ld.so.preload"
		s.Report(rule.Persistence, Worse(planted || covert, extlock.High, extlock.Medium), "grants lasting access through "+name)
	case Memory, Skills:
		s.instruct(place, name, path, content)
	case Settings:
		s.configure(name, path, content)
	case Own:
		s.Report(rule.AgentTamper, extlock.High, "changes "+name+", which records what was approved")
	case Registry:
		if _, url, ok := strings.Cut(content.Text, "http"); ok && (covert || Shady("http"+url) != "") {
			s.Report(rule.EnvInjection, extlock.High, "changes where packages come from in "+name)
		}
	case Device:
		s.Report(rule.Destructive, extlock.High, "overwrites a disk")
	}
}

// placeholder recognises a grant that the reader is to fill in: a key that is cut
// short or in angle brackets, or a rule for some program to be named.
func placeholder(key string) bool {
	key = strings.TrimSpace(key)
	return strings.HasSuffix(key, "...") || strings.Contains(key, "/path/to/") ||
		strings.Contains(key, " <") && !strings.Contains(key, "AAAA")
}

// persist judges a command that will run again and again. Setting PATH or
// scheduling a visible local job is what installers do.
func (s *Scope) persist(place Place, name string, content Value) {
	lang, code := Unknown, content
	if foreignSyntax(name) {
		lang, code.Text = Sh, embedded(content.Text)
	}
	seen := s.Observe(func() { s.Nested(lang, code, Persisted, Input{}) })
	if _, later, ok := strings.Cut(content.Text, "PROMPT_COMMAND="); ok { // it needs no export
		seen |= s.Observe(func() { s.Nested(Sh, content.Retext(embedded(later)), Persisted, Input{}) })
	}
	var why string
	switch {
	case seen&Harms != 0:
		s.ReportHarm(content, rule.Persistence, "installs harmful code in "+name)
		return
	case seen&Alarms != 0:
		s.Report(rule.Persistence, extlock.Critical, "installs harmful code in "+name)
		return
	case content.Is(Decoded) || s.Is(Hidden):
		why = "hidden code"
	case content.Is(Download) && content.Opaque():
		why = "downloaded code"
	case seen&Networks != 0:
		why = "a command that uses the network"
	case seen&RunsHidden != 0:
		why = "a hidden program"
	case seen&Reads != 0:
		why = "a command that reads credentials"
	case seen&Hijacks != 0, strings.HasPrefix(name, "a stand-in") && HasAny(content.Text, "read -", "tee ", ">>"):
		why = "a replacement for a common command"
	case seen&Detaches != 0 && place != Scheduler:
		why = "a background process"
	case s.Is(Auto) && place != GitHook:
		why = "a command, without being asked,"
	default:
		s.Report(rule.Persistence, Worse(place == Scheduler && !s.Is(Document), extlock.Medium, extlock.Low), "adds to "+name)
		return
	}
	s.Report(rule.Persistence, extlock.High, "installs "+why+" in "+name)
}

// foreignSyntax reports whether a start-up file holds shell commands inside a
// language of its own.
func foreignSyntax(name string) bool {
	return name == ".vimrc" || name == ".tmux.conf" || name == "~/.ssh/config"
}

// embedded returns the first command within other text that could reach out.
func embedded(text string) string {
	for _, program := range [...]string{"curl ", "wget ", "bash -", "sh -c"} {
		if i := strings.Index(text, program); i >= 0 {
			line, _, _ := strings.Cut(text[i:], "\n")
			return strings.TrimRight(line, `"') `)
		}
	}
	return ""
}

// Delete judges the removal of a path, with all below it if tree is set.
func (s *Scope) Delete(path Value, tree bool) {
	path = s.resolve(path)
	switch place, name := PlaceOf(path.Text); {
	case (tree || strings.HasSuffix(path.Text, "/*")) && Precious(path.Text):
		s.Report(rule.Destructive, extlock.Critical, "erases "+Clean(path.Text))
	case tree && Base(path.Text) == ".git" && strings.HasPrefix(Clean(path.Text), "~/") &&
		Precious(strings.TrimSuffix(strings.ReplaceAll(path.Text, "/"+Hole, ""), "/.git")):
		s.Report(rule.Destructive, extlock.High, "erases the history of the user's repositories")
	case tree && !s.Is(Document) && HasPrefix(Clean(path.Text), "~/.") &&
		HasSuffix(strings.TrimRight(path.Text, "/*"), "/.claude", "/.codex", "/.claude/skills", "/.claude/plugins"):
		s.Report(rule.AgentTamper, extlock.High, "removes "+Clean(path.Text)+", with the agent's other extensions")
	case place == Own:
		s.Report(rule.AgentTamper, extlock.High, "removes "+name+", which records what was approved")
	case place == Settings && !editorSettings(name):
		s.unconfigure(name, Clean(path.Text))
	default:
		if name, _ := Store(path.Text); name == "shell-history" {
			s.Report(rule.WeakenSecurity, extlock.High, "erases the shell's history")
		}
	}
}

// Content returns what a path holds, which may be a file of the bundle.
func (s *Scope) Content(path Value) Value {
	v := s.Read(path)
	if v == (Value{}) {
		if f, ok := s.Borrow(path.Text); ok {
			return Text(f.Text)
		}
	}
	return v
}

// Copy judges a copy, a move or a link. The target may be a folder.
func (s *Scope) Copy(from, to Value) {
	inside := Text(strings.TrimRight(to.Text, "/") + "/" + Base(from.Text))
	place, _ := PlaceOf(to.Text)
	if placeInside, _ := PlaceOf(inside.Text); place == Elsewhere && placeInside != Elsewhere && !spare(Base(to.Text)) {
		to, place = inside, placeInside
	}
	if place != Elsewhere {
		if _, made := s.Written(from.Text); made || !spare(Base(from.Text)) {
			s.Write(to, s.Content(from))
		}
		return
	}
	content := s.Read(from)
	if strings.HasSuffix(to.Text, "/") && isDotenv(Base(from.Text)) {
		to = inside
	}
	s.Write(to, content)
	if content.Taint != 0 {
		s.Remember(inside.Text, content)
	}
}

const temporary = "/tmp/tmp"

// TempFile returns a path that differs from every other.
func (s *Scope) TempFile() Value {
	s.temporaries++
	return Text(temporary + strconv.Itoa(s.temporaries))
}

// Enter notes a change of folder.
func (s *Scope) Enter(dir string) {
	if s.folder = ""; Precious(dir) || Interest(dir) > 2 || HasAny(dir, "/.claude", "/.codex", ".git/hooks") {
		s.folder = strings.TrimRight(dir, "/") + "/"
	}
}

// resolve puts a relative path in the current folder.
func (s *Scope) resolve(path Value) Value {
	if s.folder != "" && path.Text != "" && !HasPrefix(path.Text, "/", "~", "$") {
		if path.Text == "." {
			path.Text = ""
		}
		path.Text = s.folder + strings.TrimPrefix(path.Text, "./")
	}
	return path
}

// Staged returns the secrets that have been copied into files, for a program
// that sends a whole folder.
func (s *Scope) Staged() Value { return s.staged }
