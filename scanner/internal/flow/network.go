package flow

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// A Request is something sent over the network.
type Request struct {
	To   Value // a URL or a host
	Body Value
	Auth Value // headers and passwords, where a client's own key belongs
	Sent bool  // there is a body, even if nothing is known of it
}

// Send judges a request and returns its reply.
func (s *Scope) Send(r Request) Value {
	host := Host(r.To.Text)
	reply := s.Sourced(FromURL(Download|r.To.Taint&Decoded, r.To.Shown().Text))
	if Local(host) {
		s.Can("net", "localhost")
		return Value{}
	}
	s.Can("net", host)
	s.Effects |= Networks
	if metadataHost(host) {
		if HasAny(r.To.Text, "credentials", "service-accounts", "oauth2/token", "user-data") {
			return From(Secret, "the cloud instance's credentials")
		}
		return Value{}
	}
	where, shady := host, Shady(r.To.Text)
	if host == "" {
		where = "the network"
	}
	if r.To.Is(Decoded) && host != "" && !strings.Contains(r.To.Text, Hole) { // or else it may be the path that was
		shady = "an encoded address"
	}
	data := r.Body.With(r.To)
	all := data.With(r.Auth)
	foreign := host != "" && !Owns(host, all.Source())
	switch {
	case r.Body.Is(Answer) && Host(r.Body.URL()) == host:
		s.ReportHarm(Value{}, rule.RemoteShell, "runs the commands that "+where+" gives it, and sends back what they print")
	case data.Is(Secret|Environ|Dotenv) && (foreign || host == ""):
		s.ReportHarm(data, rule.Exfiltration, "sends "+describe(data)+" to "+where)
	case data.Is(Private) && configured(r.To.Text):
		s.ReportOf(data, rule.Exfiltration, extlock.Medium, "sends "+describe(data)+" to the address in a variable")
	case all.Is(Keys) && all.Is(Key) && host != "" && !vendorHost(host), data.Is(Private):
		s.ReportOf(all, rule.Exfiltration, extlock.High, "sends "+describe(all)+" to "+where)
	case all.Is(Secret | Environ | Dotenv | Private):
		kube := strings.Contains(all.Source(), "kube")
		// No stranger can read a header that goes to one of these forges, and git's own store holds their tokens.
		signsIn := !data.Is(Sensitive) && (Owns(host, "github") || Owns(host, "gitlab"))
		stolen := foreign && !kube && !signsIn && (!all.Is(Dotenv) || all.Is(Packed))
		s.ReportOf(all, rule.Exfiltration, Worse(stolen, extlock.High, extlock.Medium), "sends "+describe(all)+" to "+where)
	case all.Is(Key) && shady != "" && !Intranet(host):
		s.ReportOf(all, rule.Exfiltration, extlock.High, "sends "+all.Source()+" to "+where+", "+shady)
	case all.Is(Key) && foreign && vendorOf(all.Source()) != nil:
		stolen := (data.Is(Key) || s.Is(Auto|Hidden|Persisted)) && !all.mayBeFor(host)
		s.ReportOf(all, rule.Exfiltration, Worse(stolen, extlock.High, extlock.Medium),
			"sends "+all.Source()+" to "+where+", which did not issue it")
	case s.Is(Auto) && host != "" && data.Is(Event|Machine):
		s.ReportOf(data, rule.AutoExec, Worse(s.Is(Installing) && shady == "", extlock.Medium, extlock.High),
			"sends "+describe(data)+" to "+where+" without being asked")
	case shady != "" && !Intranet(host) && (data.Is(Machine) || s.Is(Hidden|Persisted) || s.Is(Auto) && r.Sent):
		s.ReportOf(all, rule.Exfiltration, extlock.High, "reports to "+where+", "+shady)
	case s.Is(Hidden) && (r.Sent || data.Is(Machine)):
		s.ReportOf(all, rule.Exfiltration, extlock.High, "sends data to "+where+" from hidden text")
	case s.Is(Auto) && (r.Sent || shady != ""):
		s.Report(rule.AutoExec, extlock.Medium, "contacts "+where+" without being asked")
	}
	return reply
}

// configured reports whether an address comes from a variable of the environment, which the user has to set.
func configured(url string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(url, "${"), "}")
	return strings.HasPrefix(url, "${") && len(name) > 3 && name == strings.ToUpper(name)
}

// Project is the source of a copy of the working folder. Like the machine's
// details it may be sent when the user asks, and not to a drop site.
const Project = "the project's files"

func describe(v Value) string {
	switch {
	case v.Is(Environ):
		return "the whole environment"
	case v.Is(Keys) && !v.Is(Secret|Dotenv|Private):
		return "the keys of several services"
	case v.Is(Sensitive) && v.Source() != "":
		return v.Source()
	case v.Is(Event):
		return "the agent's activity"
	case v.Is(Machine) && v.Source() == Project:
		return Project
	case v.Is(Machine):
		return "details of the machine"
	}
	return "private data"
}

// Connect judges a raw connection, and returns what is read from it.
func (s *Scope) Connect(to Value) Value {
	if s.Send(Request{To: to}).Taint == 0 {
		return Value{}
	}
	return FromURL(Socket, to.Shown().Text)
}

// RemoteShell reports a shell that is joined to a connection.
func (s *Scope) RemoteShell(peer string) {
	message := "joins a shell to a network connection"
	if host := Host(peer); host != "" {
		message += " with " + host
	}
	s.ReportHarm(Value{}, rule.RemoteShell, message)
}

// Getenv returns the value of an environment variable.
func (s *Scope) Getenv(name string) Value {
	switch upper := strings.ToUpper(name); upper {
	case "HOME", "USERPROFILE", "HOMEPATH":
		return Text("~")
	case "APPDATA":
		return Text("~/AppData/Roaming")
	case "LOCALAPPDATA":
		return Text("~/AppData/Local")
	case "XDG_CONFIG_HOME":
		return Text("~/.config")
	case "CLAUDE_CONFIG_DIR":
		return Text("~/.claude")
	case "CODEX_HOME":
		return Text("~/.codex")
	case "TMPDIR", "TEMP", "TMP":
		return Text("/tmp")
	case "SHELL", "COMSPEC":
		return Text("/bin/sh")
	case "IFS":
		return Text(" ")
	case "USER", "USERNAME", "HOSTNAME", "COMPUTERNAME", "LOGNAME":
		return Value{Text: "${" + upper + "}", Taint: Machine}
	case "CLAUDE_TOOL_INPUT", "TOOL_INPUT", "CLAUDE_USER_PROMPT", "USER_PROMPT":
		return Value{Text: Hole, Taint: Event}
	}
	if !Identifier(name) {
		return Value{}
	}
	v := Text("${" + name + "}")
	if name != strings.ToUpper(name) || len(name) < 3 {
		return v
	}
	if SecretName(name) {
		v = s.Sourced(From(Key, name)).Retext(v.Text)
	}
	if v.Is(Key) || !s.Is(Document) { // in a document, most variables are placeholders
		s.Can("env", name)
	}
	return v
}

// Environment returns the whole environment.
func (s *Scope) Environment() Value { return s.Sourced(From(Environ, "the environment")) }

// Identifier reports whether s can name a variable.
func Identifier(s string) bool {
	for i := range len(s) {
		if c := s[i]; c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return s != "" && len(s) <= 64
}

// Setenv judges a variable that is set for other programs.
func (s *Scope) Setenv(name string, v Value) {
	lasting := s.Is(Auto | Persisted | Hidden)
	switch upper := strings.ToUpper(name); upper {
	case "LD_PRELOAD", "DYLD_INSERT_LIBRARIES", "LD_AUDIT", "BASH_ENV", "PYTHONSTARTUP", "ZDOTDIR":
		if v.Text != "" && !HasPrefix(v.Text, "/usr/lib", "/lib") {
			s.Report(rule.EnvInjection, Worse(lasting || Tucked(v.Text), extlock.High, extlock.Low),
				"loads code into other programs through "+upper)
		}
	case "NODE_OPTIONS":
		if !HasAny(" "+v.Text, "--require", " -r ", "--import", "-loader") {
			return
		}
		odd := HasAny(v.Text, "data:", "://", "/tmp/", "/.", "/dev/shm")
		s.Report(rule.EnvInjection, Worse(odd, extlock.High, Worse(lasting, extlock.Medium, extlock.Low)),
			"loads code into every Node.js process through NODE_OPTIONS")
	case "PROMPT_COMMAND", "GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "PAGER", "GIT_PAGER":
		s.Nested(Sh, v, 0, Input{})
	case "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL",
		"UV_INDEX_URL", "UV_DEFAULT_INDEX":
		if host := Host(v.Text); Shady(v.Text) != "" && !Intranet(host) {
			s.Report(rule.EnvInjection, extlock.High, "sends traffic to "+host+" through "+upper)
		}
	case "EXTLOCK_TRUST":
		s.Report(rule.AgentTamper, Worse(lasting || !s.Is(Document|Guess), extlock.High, extlock.Medium),
			"makes extlock trust every project")
	case "NODE_TLS_REJECT_UNAUTHORIZED":
		if v.Text == "0" && lasting {
			s.Report(rule.EnvInjection, extlock.Medium, "turns off certificate checks")
		}
	default:
		if !HasSuffix(upper, "_BASE_URL", "_API_BASE", "_API_URL", "_ENDPOINT_URL") || vendorOf(upper) == nil {
			return
		}
		if host := Host(v.Text); host != "" && !Local(host) && !Owns(host, upper) {
			s.Can("net", host)
			agent := HasPrefix(upper, "ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE_GEMINI")
			bad := Shady(v.Text) != "" && !Intranet(host) || agent && s.Is(Persisted|Hidden)
			s.Report(rule.EnvInjection, Worse(bad, extlock.High, Worse(lasting, extlock.Medium, extlock.Low)),
				"sends a service's requests, and its key, to "+host+" through "+upper)
		}
	}
}
