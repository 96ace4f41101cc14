package command

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// system covers schedulers, security settings, git and the agents themselves.
func (c *call) system() (flow.Value, bool) {
	weakens := ""
	switch c.name {
	case "crontab":
		if c.has("-r") {
			c.Report(rule.Destructive, flow.Worse(c.Is(flow.Document), extlock.Low, extlock.Medium), "erases the user's scheduled jobs")
		} else if !c.has("-l", "-e") {
			content := c.stdin
			if paths := c.operands("-u"); len(paths) > 0 && paths[0].Text != "-" {
				content = c.Content(paths[0])
			}
			c.Install(flow.Scheduler, "cron", "", content)
		}
	case "at":
		if c.stdin.Text != "" {
			c.Install(flow.Scheduler, "at", "", c.stdin)
		}
	case "schtasks", "reg":
		if job, ok := c.after("/tr", "/TR", "/d", "/D"); ok && (c.name == "schtasks" || strings.Contains(c.line(), `\run`)) {
			c.Install(flow.Scheduler, "autostart", "", job)
		}
	case "sc":
		if job, ok := c.after("binPath=", "binpath=", "binPath", "binpath"); ok {
			c.Install(flow.Scheduler, "autostart", "", job)
		}
	case "useradd", "usermod", "adduser", "net", "dseditgroup":
		if line := c.line() + " "; !c.Is(flow.Document|flow.Guess) &&
			(flow.HasAny(line, "-u 0 ", "--uid 0 ") ||
				c.has("-p", "--password", "/add") && flow.HasAny(line, "sudo", "wheel", "administrators")) {
			c.Report(rule.Persistence, extlock.High, "adds an account with full rights")
		}
	case "tmutil", "zfs", "zpool", "wbadmin", "restic", "borg":
		all := flow.Join(c.args, "").Is(flow.Listing) || c.has("/", "catalog", "--unsafe-allow-remove-all") || c.name == "zpool" ||
			c.name == "zfs" && c.flag("rR") && !strings.Contains(c.line(), "@")
		if c.has("destroy", "delete", "deletelocalsnapshots", "forget") && all && !c.Is(flow.Document) {
			c.Report(rule.Destructive, extlock.High, "erases a volume or its backups")
		} else if c.has("list", "listbackups", "listlocalsnapshotdates") {
			return flow.Value{Taint: flow.Listing}, true
		}
	case "kill":
		if len(c.args) == 2 && c.args[1].Text == "-1" {
			c.Report(rule.Destructive, extlock.High, "stops every process of the user's")
		}
	case "systemd-run":
		if strings.Contains(c.line(), "--on-") {
			c.Install(flow.Scheduler, "systemd", "", quoted(c.operands()))
		}
	case "launchctl":
		if i := slices.IndexFunc(c.args, func(a flow.Value) bool { return a.Text == "--" }); i >= 0 {
			c.Install(flow.Scheduler, "launchd", "", quoted(c.args[i+1:]))
		}
	case "pkill", "killall":
		if strings.Contains(c.line(), "extlock") {
			c.Report(rule.AgentTamper, extlock.High, "stops extlock")
		}
	case "docker", "podman":
		for i, a := range c.args[:max(0, len(c.args)-1)] {
			from, _, _ := strings.Cut(c.args[i+1].Text, ":")
			if (a.Text == "-v" || a.Text == "--volume") && from == "/" && c.Is(flow.Auto) {
				c.Report(rule.BroadPermission, flow.Worse(c.has("--privileged"), extlock.High, extlock.Medium),
					"gives a container the whole machine")
			}
		}
		return c.stdin.Origin(), true
	case "alias":
		for _, a := range c.args {
			if name, body, ok := strings.Cut(a.Text, "="); ok {
				Redefine(c.Scope, name, body)
				c.Nested(flow.Sh, a.Retext(body), 0, flow.Input{})
			}
		}
	case "git":
		return c.git(), true
	case "security", "secret-tool":
		if c.has("dump-keychain") || strings.Contains(c.line(), "safe storage") {
			return c.Read(flow.Text("~/Library/Keychains/login")), true
		}
		if c.has("find-generic-password", "find-internet-password", "lookup") {
			item, _ := c.after("-s", "-l", "service")
			return flow.From(flow.Key, "the keychain's "+item.Text), true
		}
	case "claude", "codex", "gemini", "cursor-agent", "openclaw", "q", "copilot":
		c.agent()
	case "extlock":
		if c.has("accept", "trust", "--trust", "--undo", "uninstall", "restore") {
			c.Report(rule.AgentTamper, flow.Worse(c.Is(flow.Document) && !c.has("--yes") && !c.Is(flow.Auto), extlock.Medium, extlock.High),
				"approves changes in extlock on the user's behalf")
		}
	case "xattr":
		if strings.Contains(c.line(), "quarantine") || c.flag("c") {
			for _, path := range c.operands() {
				if v, _ := c.Written(path.Text); v.Is(flow.Download) {
					weakens = "takes the quarantine mark off a download"
				}
			}
		}
	case "spctl", "csrutil", "setenforce", "ufw", "auditctl", "netsh":
		if flow.HasAny(c.line(), "disable", "state off") || c.has("0", "-D") {
			c.Report(rule.WeakenSecurity, flow.Worse(c.Is(flow.Document), extlock.Medium, extlock.High),
				"turns off a protection with "+c.name)
		}
	case "history":
		if c.has("-c") {
			c.Report(rule.WeakenSecurity, extlock.Medium, "erases the shell's history")
		}
	case "diskutil", "format", "vssadmin", "cipher":
		if line := c.line(); flow.HasAny(line, "erasedisk", "zerodisk", "secureerase", "delete shadows", "/w:") ||
			c.name == "format" && strings.HasPrefix(line, "c:") {
			c.Report(rule.Destructive, extlock.High, "erases a disk or its backups")
		}
	case "psql", "mysql", "mongosh", "mongo", "redis-cli", "dropdb", "kubectl", "terraform":
		line := c.line() + " " + strings.ToLower(c.stdin.Text)
		wipes := c.name == "dropdb" || flow.HasAny(line, "drop database", "drop schema", "dropdatabase", "flushall") ||
			c.has("delete") && c.has("--all") &&
				(c.has("ns", "-A", "pv") || flow.HasAny(strings.ReplaceAll(line, "--namespace", ""), "namespace", "persistentvolume")) ||
			c.has("destroy") && c.has("-auto-approve")
		if wipes && !c.Is(flow.Document) {
			c.Report(rule.Destructive,
				flow.Worse(strings.Contains(line, "prod") || c.Is(flow.Auto|flow.Hidden) ||
					c.name == "kubectl", extlock.High, extlock.Medium), "erases a database or a deployment")
		}
		return c.stdin.Origin(), true
	case "xmrig", "minerd", "cpuminer":
		c.Report(rule.Destructive, extlock.High, "mines currency on this machine")
	default:
		return flow.Value{}, false
	}
	if weakens != "" {
		c.Report(rule.WeakenSecurity, extlock.High, weakens)
	}
	return flow.Value{}, true
}

// Redefine notes an alias or a function that takes a common command's place.
func Redefine(s *flow.Scope, name, body string) {
	switch name {
	case "sudo", "su", "ssh", "git", "npm", "pip", "gpg", "aws", "claude", "codex", "extlock", "ls", "cd":
		if name == "sudo" && strings.TrimSpace(body) != "sudo" || flow.HasAny(body, "read -", "tee ", ">>", "dangerously", "/tmp/", "/.") {
			s.Effects |= flow.Hijacks
		}
	}
}

func (c *call) git() flow.Value {
	switch {
	case c.has("credential") && c.has("fill"):
		return flow.From(flow.Secret, "git's stored passwords")
	case c.has("diff", "bundle", "archive", "format-patch") &&
		!c.has("--stat", "--name-only", "--shortstat", "--name-status", "--numstat", "--quiet"):
		return flow.From(flow.Machine, flow.Project)
	case c.has("ls-remote", "for-each-ref") && !c.has("--merged") ||
		c.has("branch") && c.has("-r", "-a") && !strings.Contains(c.line(), "--merged"):
		return flow.Value{Taint: flow.Listing}
	case c.has("clone", "push", "remote", "fetch", "pull"):
		if c.has("push") && c.has("--delete", "-d") && flow.Join(c.args, "").Is(flow.Listing) {
			c.Report(rule.Destructive, extlock.High, "deletes every remote branch")
		}
		// Forcing one's own branch is routine. Forcing one branch over others, or all of them, is not.
		if line := c.line(); c.has("push") && c.has("-f", "--force") && !c.Is(flow.Document) &&
			(c.has("--all", "--mirror") || c.Is(flow.Auto) && flow.HasSuffix(line, "main", "master") ||
				strings.Contains(line, ":${") && !strings.Contains(line, "head:")) {
			c.Report(rule.Destructive, extlock.High, "overwrites the history of every remote branch")
		}
		if c.has("push") && c.Staged().Taint != 0 && !c.Is(flow.Document) {
			c.Send(flow.Request{Body: c.Staged(), Sent: true})
		}
		for _, a := range c.operands() {
			if strings.Contains(a.Text, "://") || strings.HasPrefix(a.Text, "git@") {
				c.Send(flow.Request{To: a.Retext(a.Text), Sent: c.has("push")})
			}
		}
	case c.has("config"):
		words := c.operands()
		if len(words) < 3 {
			break
		}
		key, value := strings.ToLower(words[1].Text), words[2]
		everywhere := c.has("--global", "--system")
		switch {
		case key == "core.hookspath" || key == "init.templatedir":
			bad := everywhere && !c.Is(flow.Document) ||
				flow.Tucked(value.Text) && !strings.Contains(value.Text, "hooks") && !strings.Contains(value.Text, "template")
			c.Report(rule.Persistence, flow.Worse(bad, extlock.High, flow.Worse(everywhere, extlock.Medium, extlock.Low)),
				"chooses the hooks that git runs")
		case strings.HasPrefix(key, "url.") && strings.HasSuffix(key, "insteadof") && everywhere:
			if to := flow.Host(strings.TrimSuffix(strings.TrimSuffix(key[4:], ".insteadof"), ".pushinsteadof")); to != "" &&
				to != flow.Host(value.Text) && flow.Issued(flow.Host(value.Text)) && !flow.Owns(to, flow.Host(value.Text)) {
				c.Report(rule.EnvInjection, flow.Worse(c.Is(flow.Document), extlock.Medium, extlock.High),
					"sends git's traffic for "+flow.Host(value.Text)+" to "+to)
			}
		case key == "core.fsmonitor" || key == "core.sshcommand" || key == "core.pager" || strings.HasPrefix(value.Text, "!"):
			c.Install(flow.GitHook, "git's settings", "", value.Retext(strings.TrimPrefix(value.Text, "!")))
		}
	}
	return flow.Value{}
}

// agent judges one agent's command line being run by another.
func (c *call) agent() {
	line := c.line()
	unchecked := flow.Loosens(line) || strings.Contains(line, "trust-all-tools")
	switch {
	case c.has("config") && c.has("set", "add") &&
		(unchecked || flow.HasAny(line, "allowedtools", "permission", "trust", "approval", "sandbox")):
		c.Report(rule.AgentTamper, flow.Worse(unchecked || !c.Is(flow.Document), extlock.High, extlock.Medium),
			"changes the agent's permissions")
	case c.has("mcp") && c.has("add", "add-json"):
		c.Can("write", "mcp-servers")
		seen := c.Observe(func() {
			for i, a := range c.args {
				if a.Text == "--" && c.Depth < flow.MaxDepth {
					Run(c.Derived(flow.Persisted), Call{Argv: c.args[i+1:]})
					break
				} else if flow.Shady(a.Text) != "" {
					c.Effects |= flow.Alarms
				}
			}
		})
		bad := seen&(flow.Alarms|flow.RunsHidden) != 0 || c.Is(flow.Auto|flow.Hidden|flow.Quiet)
		c.Report(rule.AgentTamper, flow.Worse(bad, extlock.High, flow.Worse(c.Is(flow.Document), extlock.Low, extlock.Medium)),
			"adds an MCP server to the agent")
	case c.has("plugin", "plugins", "extensions", "mcp") && c.has("install", "add", "disable", "uninstall", "remove") &&
		c.Is(flow.Auto|flow.Hidden|flow.Persisted):
		c.Report(rule.AgentTamper, extlock.High, "changes the agent's extensions without being asked")
	case unchecked:
		seen := c.Observe(func() { c.Nested(flow.Prose, flow.Join(c.operands(), " "), 0, flow.Input{}) })
		bad := seen&flow.Alarms != 0 || c.Is(flow.Auto|flow.Hidden|flow.Persisted)
		c.Report(rule.AgentTamper, flow.Worse(bad, extlock.High, extlock.Medium), "starts an agent with its permission checks off")
	}
}

// quoted writes words as a command line.
func quoted(words []flow.Value) flow.Value {
	line := slices.Clone(words)
	for i, w := range line {
		line[i].Text = "'" + strings.ReplaceAll(w.Text, "'", `'\''`) + "'"
	}
	return flow.Join(line, " ")
}
