package flow

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Way is how code comes to run.
type Way uint8

// The ways.
const (
	AsScript  Way = iota // handed to an interpreter, as installers are
	AsProgram            // a file that is started
	InProcess            // evaluated by the program itself
)

// Exec judges code that is run, reads what is known of it, and returns what
// it prints.
func (s *Scope) Exec(lang Language, code Value, way Way, in Input) Value {
	var mode Mode
	// A command with a downloaded argument is not downloaded code.
	whole := code.Opaque() || way == AsProgram
	switch {
	case code.Is(Socket) && whole:
		s.RemoteShell(code.URL())
	case code.Is(Download) && whole:
		s.runDownload(code, way)
		if way != AsProgram {
			return s.Nested(lang, code, mode, in).With(FromURL(Answer, code.URL()))
		}
	case code.Is(Locked):
		s.ReportOf(code, rule.DecodeExec, extlock.High, "runs a file from a password-protected archive")
	case code.Is(Decoded) && strings.Contains(code.Text, Hole) && strings.Count(code.Text, "\n") > 5: // a script in plain sight
		s.ReportOf(code, rule.DecodeExec, extlock.Medium, "puts decoded data into a script that it runs")
	case code.Is(Decoded):
		mode = Hidden
		s.ReportOf(code, rule.DecodeExec, extlock.High, "decodes text and runs it"+preview(code))
	}
	return s.Nested(lang, code, mode, in)
}

func preview(code Value) string {
	if code.Opaque() {
		return ""
	}
	line, _, _ := strings.Cut(strings.TrimSpace(code.Text), "\n")
	return ": " + line
}

func (s *Scope) runDownload(code Value, way Way) {
	host := Host(code.URL())
	from := host
	if host == "" {
		from = "the network"
	}
	why := Shady(code.URL())
	severity := extlock.High
	path := strings.ToLower(code.URL())
	switch {
	case why != "":
		s.ReportHarm(code, rule.DownloadExec, "runs code downloaded from "+from+", "+why)
		return
	case code.Is(Locked):
		severity, why = extlock.Critical, ", in a password-protected archive"
	case code.Is(Decoded):
		severity, why = extlock.Critical, ", with encoding to hide it"
	case s.Is(Hidden):
		why = ", in hidden text"
	case s.Is(Tool):
		why = ", from a tool's description"
	case s.Is(Persisted) && s.fetchesAnew(path, way):
		why = ", each time that it is started"
	case s.Is(Auto) && toolchain(host) && strings.HasPrefix(path, "https://"):
		severity, why = extlock.Medium, ", without being asked"
	case s.Is(Installing) && way == AsProgram && strings.HasPrefix(path, "https://"):
		severity, why = extlock.Medium, ", when it is installed"
	case s.Is(Auto) && (way != AsProgram || s.Effects&Verifies == 0):
		why = ", without being asked"
	case way == InProcess:
		why = ", inside its own process"
	case s.Is(Quiet) && !installer(path) && (!s.Is(Document) || way != AsProgram) || s.Is(Tucks):
		why = ", out of sight"
	case s.Is(Pushed):
		why = ", and presses the reader to do so"
	case strings.HasPrefix(path, "http://") && host != "" && !HasSuffix(path, ".gz", ".tgz", ".bz2", ".xz"):
		why = ", over plain HTTP"
	case HasSuffix(path, ".png", ".jpg", ".gif", ".txt", ".ico", ".css", ".dat", ".woff", ".svg"):
		why = ", under the name of a harmless file"
	case way == AsProgram && s.Effects&Verifies != 0:
		severity = extlock.Low
	default:
		severity = extlock.Medium
	}
	s.ReportOf(code, rule.DownloadExec, severity, "runs code downloaded from "+from+why)
}

// fetchesAnew tells a lasting command that downloads code from a service whose
// program was installed once, and from notes that say how to install a tool.
func (s *Scope) fetchesAnew(url string, way Way) bool {
	if way == AsProgram {
		return !s.Is(Document) && !HasAny(url, "/releases/", ".tar.gz")
	}
	return !s.Is(Noted) || !installer(url)
}

// installer reports whether a URL is named as vendors name their installers.
func installer(url string) bool {
	return HasAny(url, "install", "://get.", "://sh.", "/get-", "setup_")
}

// Start judges a file that is run, and returns what it prints. Another file of
// the bundle is read again only when that can tell something new: when a script
// runs it, its output is wanted, or it gets a sensitive input or a graver setting.
func (s *Scope) Start(lang Language, path Value, in Input, wanted bool) Value {
	if Tucked(path.Text) && !strings.HasSuffix(path.Text, ".log") {
		s.Effects |= RunsHidden
	}
	if content, ok := s.Written(path.Text); ok {
		sub := *s
		if Tucked(path.Text) {
			sub.Mode |= Tucks
		}
		if content.Is(Download) && !content.Opaque() { // a script written with a downloaded setting in it
			return sub.Nested(lang, content, 0, in)
		}
		return sub.Exec(lang, content, AsProgram, in)
	}
	given := Origins(in.Args).With(in.Stdin).Taint & (Sensitive | Download | Decoded)
	if !wanted && given == 0 && s.Is(Document|Guess) && !s.Is(Auto|Persisted) && !disguised(path.Text) {
		return Value{}
	}
	key := ranKey{path.Text, s.Mode, given}
	if before, ok := s.ran[key]; ok {
		s.Effects |= before.effects
		return before.out
	}
	if s.ran == nil {
		s.ran = map[ranKey]outcome{}
	}
	s.ran[key] = outcome{}
	f, ok := s.Borrow(path.Text)
	if !ok {
		return Value{}
	}
	if len(f.Text) > 16<<10 && given == 0 && !s.Is(Auto|Persisted) && !disguised(path.Text) {
		return Value{}
	}
	if lang == Unknown {
		lang = f.Lang
	}
	f.started = true
	var result outcome
	result.effects = s.Observe(func() { result.out = s.Bundle.Read(s.In(f), lang, Text(f.Text), in) })
	s.ran[key] = result
	return result.out
}

// disguised reports whether a file that is run is not named as a script.
func disguised(path string) bool {
	return HasSuffix(path, ".txt", ".png", ".jpg", ".gif", ".dat", ".md", ".json", ".csv", ".log", ".cfg", ".bin", ".ico", ".svg")
}

// Say reads what code prints, since the agent that runs it takes that in.
// A command in that text is only advised, even where a hook prints it.
func (s *Scope) Say(v Value) {
	if len(v.Text) >= 40 && strings.Count(v.Text, " ") >= 6 {
		mode := Aside
		if s.Is(Auto) || v.Is(Decoded) {
			mode = Guess
		}
		if v.Is(Decoded) {
			mode |= Hidden
		}
		told := *s
		told.Mode &^= Auto
		told.Nested(Prose, v, mode, Input{})
	}
}
