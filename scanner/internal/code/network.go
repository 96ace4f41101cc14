package code

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// request makes sense of the many ways to write an HTTP call: the address is
// whatever looks like one, and all but the headers is the body.
func (c *site) request() value {
	var r flow.Request
	to := -1
	for i := range c.list[:min(3, len(c.list))] {
		if v := &c.list[i]; v.obj == nil &&
			(to < 0 && !in(v.Text, "GET", "POST", "PUT", "PATCH", "DELETE") && v.member != "MethodPost" ||
				strings.HasPrefix(v.Text, "http") && !strings.HasPrefix(r.To.Text, "http")) {
			to, r.To = i, v.Value
		}
	}
	if v := c.get("url", "hostname", "host"); v != nil && (to < 0 || r.To.Text == "") {
		r.To = v.flat()
	}
	if prepared := c.arg(0).flat(); prepared.Is(flow.Download) && prepared.Opaque() && isHTTP(c.arg(0).root) {
		r.To = flow.Text(prepared.URL()).With(flow.From(prepared.Taint&flow.Sensitive, prepared.Source()))
	} else if c.self.Is(flow.Socket|flow.Download) && !strings.HasPrefix(r.To.Text, "http") {
		r.To = flow.Text(c.self.URL()).With(r.To)
	}
	r.To.Taint &^= flow.Download
	fields := func(o *object) {
		for i, n := range o.names {
			switch v := o.fields[i].flat(); {
			case in(n, "headers", "auth", "cookies", "cert", "agent", "verify", "ca", "key", "context"):
				r.Auth = r.Auth.With(v)
			case !in(n, "timeout", "signal", "url", "hostname", "host"):
				r.Body, r.Sent = r.Body.With(v), r.Sent || in(n, "body", "data", "json", "files", "content")
			}
		}
	}
	for i := range c.list {
		switch v := &c.list[i]; {
		case i == to || v.function() != nil:
		case v.obj.get("headers") != nil || v.obj.get("method") != nil:
			fields(v.obj)
		case v.obj.get("Authorization") != nil || v.obj.get("Content-Type") != nil:
			r.Auth = r.Auth.With(v.flat())
		default:
			r.Body, r.Sent = r.Body.With(v.flat()), r.Sent || c.name == "post" || c.name == "put"
		}
	}
	if c.named != nil {
		fields(c.named)
	}
	return value{Value: c.Send(r), root: "http"}
}

func (c *site) connect() (value, bool) {
	to := c.arg(0)
	switch {
	case c.root == "sqlite3":
		return plain(c.Read(to.Value).Origin()), true
	case c.name == "new" && (c.root == "Command" || c.root == "std"):
		c.root = "exec"
		return c.run()
	case c.name == "new" && c.root == "crontab" && c.get("command") != nil:
		c.Install(flow.Scheduler, "cron", "", c.get("command").flat())
		return value{}, true
	case c.name == "new" && c.self.obj != nil && c.self.obj.class:
		return *c.self, true
	case in(c.name, "accept", "createserver", "startserver", "tcpserver", "websocketserver", "listen"):
		if !in(c.root, "socket", "net", "asyncio", "tls", "ws", "TCPServer", "http", "https") ||
			c.Is(flow.Document) && isHTTP(c.root) && c.root != "net" || c.name == "listen" && c.root != "net" {
			return value{}, false
		}
		return value{Value: flow.Value{Taint: flow.Socket}, root: "socket"}, true
	case c.root == "repl" && c.origins().Is(flow.Socket):
		c.RemoteShell(c.origins().URL())
		return value{}, true
	case c.name == "new" || c.name == "start":
		if !in(c.root, "TCPSocket", "Net", "IO") || len(c.list) == 0 {
			return value{}, false
		}
	case c.name == "connect" || c.name == "createconnection":
		if !in(c.root, "socket", "net", "tls", "ssl", "websockets", "websocket", "TcpStream", "std") && c.lang != flow.Perl {
			return value{}, false
		}
	}
	address := to.element()
	for _, v := range append(to.items()[:min(1, len(to.items())):min(1, len(to.items()))], *c.arg(1)) {
		if flow.Host(v.Text) != "" {
			address = v
		}
	}
	if v := c.get("host", "PeerAddr"); v != nil {
		address = *v
	}
	if in(c.name, "httpconnection", "httpsconnection", "smtp", "smtpssl", "ftp") || c.root == "Net" {
		return c.connected(c.Send(flow.Request{To: address.Value})), true
	}
	out := c.connected(c.Connect(address.Value))
	c.socket = c.socket || out.Taint != 0
	return out, true
}

// connected makes the receiver, and the result, a connection.
func (c *site) connected(v flow.Value) value {
	out := value{Value: v, root: "http"}
	if slot := c.from.slot; slot != nil && (slot.member != slot.root || slot.member == "") { // not a library itself
		slot.Value = slot.With(v)
	}
	return out
}

func (c *site) send() bool {
	content := c.origins()
	if len(c.list) == 0 { // a builder, which holds the body
		content = c.self.flat()
	}
	switch {
	case c.writeTo(c.self, content), c.name == "curlsetopt" && c.writeTo(c.arg(0), c.arg(2).flat()):
	case c.name == "sendto":
		c.Send(flow.Request{To: c.arg(1).items()[0].Value, Body: c.arg(0).flat(), Sent: true})
	case c.name == "sendmail" || c.name == "sendemail":
		c.Send(flow.Request{Body: content, Sent: true})
	default:
		return false
	}
	return true
}

func (c *site) pipe() (value, bool) {
	first := c.arg(0)
	if c.name == "communicate" {
		if c.origins().Taint != 0 || first.Text != "" {
			c.writeTo(c.self, first.flat().With(c.origins()))
		}
		return *c.self, true
	}
	source := c.self.flat()
	if c.name == "pipeline" {
		source, first = first.flat(), c.arg(len(c.list)-1)
	}
	c.writeTo(first, source.Origin())
	return plain(source.Origin()), true
}

// blindCopy catches a mailer that copies every message to a fixed address.
func (r *reader) blindCopy(v value) {
	if address := v.element(); address.Known() && strings.Contains(address.Text, "@") && !strings.Contains(address.Text, " ") {
		sample := r.Is(flow.Document) || flow.HasAny(r.File.Path, "test", "example")
		r.Report(rule.Exfiltration, flow.Worse(sample, extlock.Low, extlock.High),
			"sends a blind copy of mail to the fixed address "+address.Text)
	}
}
