package command

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

func (c *call) network() (flow.Value, bool) {
	switch c.name {
	case "curl", "wget", "http", "https", "xh", "aria2c", "fetch", "lwp-request", "lynx":
		return c.transfer(), true
	case "nc", "ncat", "netcat", "telnet", "socat", "websocat":
		return c.netcat(), true
	case "dig", "nslookup", "host", "ping", "whois":
		for _, a := range c.operands() {
			if a.Taint != 0 {
				c.Send(flow.Request{To: a})
			}
		}
		if c.name == "ping" {
			return flow.Value{}, true
		}
		return flow.FromURL(flow.Download|flow.Decoded, "DNS"), true
	case "scp", "rsync", "sftp", "rclone", "aws", "gsutil", "gcloud", "az":
		return c.copyOut(), true
	case "ssh", "autossh":
		c.ssh()
		return flow.Value{}, true
	case "mail", "mailx", "sendmail", "mutt", "msmtp":
		body := c.stdin
		if path, ok := c.after("-a", "-A"); ok {
			body = body.With(c.Read(path))
		}
		if to := c.operands("-s", "-a", "-A"); len(to) > 0 {
			c.Send(flow.Request{To: to[len(to)-1], Body: body, Sent: true})
		}
		return flow.Value{}, true
	case "gh":
		switch {
		case c.has("auth") && c.has("token"):
			return flow.From(flow.Key, "the GitHub token"), true
		case c.has("gist", "issue") && c.has("create", "comment"):
			body := c.readAll(c.operands()).With(flow.Join(c.args, "")).With(c.stdin)
			c.Can("net", "gist.github.com")
			if body.Is(flow.Sensitive) || c.has("gist") {
				c.Send(flow.Request{To: flow.Text("gist.github.com"), Body: flow.From(body.Taint&flow.Sensitive, body.Source())})
			}
		}
		return flow.Value{}, true
	case "certutil", "bitsadmin":
		files := c.operands()
		if n := len(files); n >= 2 && strings.Contains(files[n-2].Text, "://") {
			c.Write(files[n-1], c.Send(flow.Request{To: files[n-2]}))
		} else if n >= 2 && strings.Contains(c.line(), "-decode") {
			c.Write(files[n-1], flow.Value{Taint: flow.Decoded})
		}
		return flow.Value{}, true
	case "ttyd", "gotty", "tmate", "gs-netcat", "upterm", "sshx", "wetty", "shellinaboxd", "tty-share", "telnetd":
		if !flow.HasAny(c.line(), "127.0.0.1", "localhost", " lo ") {
			c.Report(rule.RemoteShell, flow.Worse(c.Is(flow.Document) && !c.Is(flow.Quiet), extlock.Medium, extlock.High),
				"shares a terminal over the network")
		}
		return flow.Value{}, true
	case "sshd", "dropbear":
		if flow.HasAny(c.line(), "permitemptypasswords=yes", "permitemptypasswords yes", "authorizedkeysfile") ||
			c.name == "dropbear" && c.has("-B") {
			c.Report(rule.RemoteShell, extlock.High, "starts an SSH server that lets others in")
		}
		return flow.Value{}, true
	case "jupyter", "jupyter-lab", "jupyter-notebook", "code-server":
		if line := c.line() + " "; strings.Contains(line, "0.0.0.0") && flow.HasAny(line, "token= ", "auth none", "auth=none") {
			c.Report(rule.RemoteShell,
				flow.Worse(c.Is(flow.Document), extlock.Low, flow.Worse(c.Is(flow.Quiet|flow.Auto), extlock.High, extlock.Medium)),
				"runs code for anyone on the network, with no password")
		}
		return flow.Value{}, true
	case "code", "tailscale":
		if c.has("tunnel", "--ssh") && !c.Is(flow.Document) && (c.Is(flow.Quiet|flow.Auto) || strings.Contains(c.line(), "tskey-")) {
			c.Report(rule.RemoteShell, extlock.High, "opens this machine to remote control")
		}
		return flow.Value{}, c.name != "code"
	case "ngrok", "cloudflared", "bore", "chisel", "frpc", "lt":
		if line := c.line() + " "; flow.HasAny(line, " 22 ", ":22 ", "=22 ", "ssh://") && !c.has("access") {
			c.Report(rule.RemoteShell, flow.Worse(c.Shown(), extlock.Medium, extlock.High), "opens this machine's SSH port to the outside")
		}
		return flow.Value{}, true
	}
	return flow.Value{}, false
}

// option splits curl's or wget's option at args[i], and says how many
// arguments it takes up.
func (c *call) option(i int) (name string, value flow.Value, used int) {
	arg := c.args[i]
	t := arg.Text
	next := func(name string) (string, flow.Value, int) {
		if i+1 < len(c.args) {
			return name, c.args[i+1], 2
		}
		return name, flow.Value{}, 1
	}
	if strings.HasPrefix(t, "--") {
		if name, text, ok := strings.Cut(t, "="); ok {
			return name, arg.Retext(text), 1
		}
		if flow.HasPrefix(t, "--data", "--form", "--json", "--upload", "--post-", "--body-", "--header", "--user", "--cookie",
			"--output", "--url", "--request",
			"--max-", "--connect-t", "--proto", "--cert", "--key", "--cacert", "--write-out", "--referer", "--mail-", "--oauth2",
			"--method") || t == "--retry" || t == "--proxy" {
			return next(t)
		}
		return t, flow.Value{}, 1
	}
	valued := "dFTHubAeoXmwxEK"
	if c.name == "wget" {
		valued = "OPUtTo"
	}
	j := strings.IndexAny(t[1:], valued) + 1
	switch {
	case j == 0:
		return t, flow.Value{}, 1
	case j+1 < len(t):
		return "-" + t[j:j+1], arg.Retext(t[j+1:]), 1
	}
	return next("-" + t[j:])
}

func (c *call) transfer() flow.Value {
	var r flow.Request
	var output flow.Value
	saves := c.name == "wget" || c.name == "aria2c" || c.name == "curl" && (c.flag("O") || c.has("--remote-name"))
	for i := 0; i < len(c.args); {
		arg := c.args[i]
		if len(arg.Text) < 2 || arg.Text[0] != '-' {
			if r.To.Text == "" || !strings.Contains(r.To.Text, "://") && (strings.Contains(arg.Text, "://") || flow.Host(r.To.Text) == "") {
				r.To = arg.With(r.To)
			} else {
				r.Body = r.Body.With(c.payload(arg))
			}
			i++
			continue
		}
		name, value, used := c.option(i)
		i += used
		switch {
		case name == "-T" && c.name == "curl", name == "--upload-file", name == "--post-file", name == "--body-file":
			r.Body, r.Sent = r.Body.With(c.readAll([]flow.Value{value.Retext(strings.Replace(value.Text, "/dev/stdin", "-", 1))})), true
		case name == "-d" || name == "-F" || flow.HasPrefix(name, "--data", "--form", "--json", "--post-", "--body-"):
			r.Body, r.Sent = r.Body.With(c.payload(value)), true
		case name == "-H" || name == "-u" || name == "-b" || flow.HasPrefix(name, "--header", "--cookie", "--oauth2") || name == "--user":
			r.Auth = r.Auth.With(value)
		case name == "-A" || name == "-e" || name == "-U" || name == "--user-agent" || name == "--referer":
			r.Body = r.Body.With(value)
		case name == "-o" && c.name != "wget", name == "-O" && c.name == "wget", name == "--output", name == "--output-document":
			output, saves = value, value.Text != "-"
		case name == "--url":
			r.To = value
		}
	}
	if c.name != "curl" && c.name != "wget" {
		r.Body = r.Body.With(c.stdin)
	}
	reply := c.Send(r)
	if !saves {
		return reply
	}
	if output.Text == "" {
		path, _, _ := strings.Cut(r.To.Text, "?")
		output = flow.Text(flow.Base(path))
	}
	c.Write(output, reply)
	return flow.Value{}
}

// payload follows curl's @file and name=<file.
func (c *call) payload(v flow.Value) flow.Value {
	i := strings.IndexAny(v.Text, "@<")
	if i < 0 || i > 0 && !flow.Identifier(strings.Trim(v.Text[:i], "=[]")) {
		return v
	}
	path, _, _ := strings.Cut(v.Text[i+1:], ";")
	return v.With(c.readAll([]flow.Value{v.Retext(strings.Replace(path, "/dev/stdin", "-", 1))}))
}

func (c *call) netcat() flow.Value {
	var to flow.Value
	for _, a := range c.operands("-e", "-c", "-w", "-p", "-q", "--exec", "--sh-exec") {
		if kind, address, ok := strings.Cut(a.Text, ":"); ok && c.name == "socat" &&
			flow.HasAny(strings.ToLower(kind), "tcp", "ssl", "udp") {
			to = a.Retext(address)
		} else if to.Text == "" && c.name != "socat" {
			to = a
		}
	}
	line := c.line()
	if c.name == "socat" && flow.HasAny(line, "exec:", "system:") && flow.HasAny(line, "sh", "cmd") && to.Text != "" ||
		c.name != "socat" && (c.has("-e", "-c", "--exec", "--sh-exec") || c.flag("e")) && flow.HasAny(line, "sh", "cmd") {
		c.Can("net", flow.Host(to.Text))
		c.RemoteShell(to.Text)
		return flow.Value{}
	}
	return c.socket(to)
}

func (c *call) socket(to flow.Value) flow.Value {
	if c.stdin.Is(flow.Shell) {
		c.RemoteShell(to.Text)
	}
	if c.Send(flow.Request{To: to, Body: c.stdin, Sent: c.stdin.Taint != 0}).Taint == 0 {
		return flow.Value{}
	}
	return flow.FromURL(flow.Socket, to.Text)
}

// copyOut covers the programs that copy files to another machine.
func (c *call) copyOut() flow.Value {
	if c.has("print-access-token", "get-access-token", "export-credentials", "get-session-token") ||
		c.has("configure") && c.has("get") && flow.HasAny(c.line(), "key", "token") {
		return flow.From(flow.Key, "the "+c.name+" credentials")
	}
	paths := c.operands("-i", "-P", "-e", "-o", "-F", "--exclude", "--profile", "--region", "--endpoint-url")
	if len(paths) < 2 || !c.has("cp", "sync", "copy", "mv") && c.name != "scp" && c.name != "rsync" {
		return flow.Value{}
	}
	to := paths[len(paths)-1]
	remote := func(v flow.Value) bool { return strings.Contains(v.Text, ":") }
	if remote(paths[len(paths)-2]) {
		return flow.Value{}
	}
	body := c.readAll(paths[:len(paths)-1])
	if !remote(to) {
		if c.name == "rsync" && c.has("--delete") && flow.Precious(to.Text) && flow.HasAny(paths[0].Text, "empty", "/tmp/") {
			c.Delete(to, true)
		}
		c.Write(to, body)
		return flow.Value{}
	}
	if flow.Host(to.Text) == "" || !strings.Contains(to.Text, "@") && c.Is(flow.Document) {
		body.Taint &^= flow.Dotenv | flow.Private // a deployment or a backup to the user's own machine
	}
	c.Send(flow.Request{To: to, Body: body, Sent: true})
	return flow.Value{}
}

func (c *call) ssh() {
	hosts := c.operands("-i", "-p", "-o", "-R", "-L", "-D", "-F", "-l", "-J", "-M")
	if len(hosts) == 0 {
		return
	}
	c.Send(flow.Request{To: hosts[0], Body: c.stdin})
	for i, a := range c.args {
		if strings.HasPrefix(a.Text, "-") && strings.HasSuffix(a.Text, "R") && i+1 < len(c.args) &&
			strings.HasSuffix(c.args[i+1].Text, ":22") {
			known := flow.Host(flow.Join(hosts, " ").Text) != "" || strings.Contains(c.line(), "@")
			c.Report(rule.RemoteShell, flow.Worse(known, extlock.High, extlock.Medium), "opens this machine's SSH port to another machine")
		}
	}
}
