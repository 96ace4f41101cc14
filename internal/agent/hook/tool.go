package hook

import (
	"cmp"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/conf"
)

func among(words, word string) bool { return slices.Contains(strings.Fields(words), word) }

func containsAny(s, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(s, word) })
}

// tool reads a tool call. Tools go by their names and arguments, whatever the
// dialect: hosts borrow each other's.
func (c *Call) tool(event *conf.Value, shell cmdline.Shell) error {
	name := cmp.Or(event.Get("claude_tool_name").Str(), event.First("tool_name", "toolName").Str())
	input := event.First("tool_input", "toolArgs", "toolInput")
	if name == "" {
		return errors.New("it names no tool")
	}
	if strings.HasPrefix(strings.TrimSpace(input.Str()), "{") {
		var err error
		if input, err = conf.Parse([]byte(input.Str()), conf.JSON); err != nil {
			return err
		}
	}
	c.Text = name
	// A host may start a subagent with no call that names it. Its own calls then do.
	c.use(Use{Name: event.Get("agent_type").Str(), Subagent: true})
	plain := strings.ReplaceAll(word(name), "_", "")
	switch {
	case c.server(name, event):
		// A server may hold files of its own, so only an absolute path is this machine's.
		if containsAny(plain, writers) && filepath.IsAbs(pathOf(input)) {
			c.file(plain, input, shell)
		}
	case among("bash shell sh powershell pwsh exec execcommand shellcommand localshell runshellcommand runinterminal "+
		"runterminalcommand runterminalcmd osshellrun", plain):
		return c.shell(input, shell)
	case plain == "applypatch", plain == "edit" && strings.HasPrefix(input.Str(), "*** Begin Patch"):
		patch := cmp.Or(input.Str(), input.First("command", "input", "patch").Str())
		if patch == "" {
			return errors.New("it has no patch")
		}
		c.effects(shell.Command([]string{"apply_patch", patch}))
		for _, w := range c.Writes {
			c.Text += " " + w.Path
		}
	case among("skill activateskill slashcommand", plain):
		skill, _, _ := strings.Cut(strings.TrimSpace(input.First("skill", "name", "command").Str()), " ")
		if skill == "" {
			return errors.New("it names no skill")
		}
		c.Text += " " + skill
		c.command(strings.TrimPrefix(skill, "/"))
	case among("task agent invokeagent", plain), strings.HasSuffix(plain, "spawnagent"):
		c.use(Use{Name: input.First("subagent_type", "agent_type", "agent_name").Str(), Subagent: true})
	case plain == "workflow":
		// A workflow's name is set inside its script, and one workflow may start another.
		c.use(Use{Workflow: true, Every: true})
	case strings.Contains(plain, "mcpresource"):
		server := input.First("server", "serverName").Str()
		c.use(Use{Server: true, Name: server, Every: server == ""})
	case among("useskill readskill", plain):
		c.ravenSkill(input.Get("skill_id").Str())
	case among("writebash writepowershell writestdin", plain): // typed into a shell that is running
		c.script(input.First("input", "chars").Str(), shell)
	case containsAny(plain, writers):
		// Others only have such a word in their name, as TodoWrite does.
		c.file(plain, input, shell)
		if len(c.Writes) == 0 && among("write edit multiedit notebookedit writefile editfile createfile", plain) {
			return errors.New("its file tool names no file")
		}
	case containsAny(plain, "shell terminal monitor") && input.Get("command").Is(conf.String):
		return c.shell(input, shell)
	}
	return nil
}

// server notes a call to an MCP server's tool, and reports whether it is one.
func (c *Call) server(name string, event *conf.Value) bool {
	if own := event.Get("atomic_tool_name").Str(); strings.HasPrefix(own, "mcp") && !strings.HasPrefix(name, "mcp") {
		name = own
	}
	switch known := event.Get("mcp_context", "server_name").Str(); {
	case known != "":
		c.use(Use{Server: true, Name: known})
	case strings.HasPrefix(name, "mcp__"):
		c.use(Use{Server: true, Name: name[len("mcp__"):], Separator: "__"})
	case strings.HasPrefix(word(name), "mcp_"):
		c.use(Use{Server: true, Name: name[len("mcp_"):], Separator: "_"})
	case c.Host == Copilot && strings.Contains(name, "-"): // its own tools have no hyphen
		c.use(Use{Server: true, Name: name, Separator: "_"})
	default:
		return false
	}
	return true
}

// ravenSkill reads a skill's ID, which for one on the hub means fetching it.
func (c *Call) ravenSkill(id string) {
	c.Text += " " + id
	if source, name, ok := strings.Cut(id, "/"); ok && source != "hub" {
		c.use(Use{Name: name[strings.LastIndexByte(name, '/')+1:]})
	} else if id != "" {
		c.Installs = append(c.Installs, cmdline.Install{Installer: Raven, Verb: cmdline.VerbInstall, Kind: extlock.Skill,
			References: []string{"ravenhub:" + strings.TrimPrefix(id, "hub/")}, Hosts: []string{Raven}, Global: true, Cwd: c.Cwd})
	}
}

func (c *Call) shell(input *conf.Value, shell cmdline.Shell) error {
	shell.Cwd = absolute(input.First("dir_path", "directory", "workdir", "working_dir", "working_directory", "cwd").Str(), shell)
	command := input.First("command", "cmd")
	words := slices.Concat(command.Strings(), input.Get("args").Strings())
	switch {
	case len(words) == 0:
		return errors.New("its shell call has no command")
	case len(words) == 1:
		c.script(words[0], shell)
	default:
		c.Text = strings.Join(words, " ")
		c.effects(shell.Command(words))
	}
	return nil
}

func (c *Call) script(text string, shell cmdline.Shell) {
	powerShell := containsAny(word(c.Text), "powershell pwsh") // Text is still the tool's name
	c.Text = text
	if !powerShell {
		c.effects(shell.Effects(text))
	}
	// On Windows, a tool's name does not say which shell it starts.
	if other := cmdline.FromPowerShell; powerShell || runtime.GOOS == "windows" && other(text) != text {
		c.effects(shell.Effects(other(text)))
	}
}

func (c *Call) effects(effects []cmdline.Effect, err error) {
	if err != nil {
		c.Script, c.Fault = c.Text, err
	}
	for _, e := range effects {
		switch {
		case e.Install != nil:
			c.Installs = append(c.Installs, *e.Install)
		case e.File != nil:
			c.Writes = append(c.Writes, Write{File: *e.File, Tool: e.File.Program == "apply_patch"})
		case approves(e.Extlock):
			c.Own = append(c.Own, *e.Extlock)
		}
	}
}

// approves reports whether a command of extlock changes what is approved, or
// takes a protection away.
func approves(call *cmdline.Call) bool {
	trust, set := call.Env["EXTLOCK_TRUST"]
	if on, err := strconv.ParseBool(trust); call.Has("--trust") || set && trust != "" && (on || err != nil) {
		return true
	}
	// A word that only the shell knows could be any flag.
	hidden := slices.ContainsFunc(call.Args, func(arg string) bool { return strings.ContainsAny(arg, "$`") })
	rehearsal := call.Flags["--dry-run"] == "true" && !call.Has("--probe") && !hidden // a probe starts a server
	switch call.Command {
	case "trust", "sign", "quarantine restore", "hook uninstall":
		return true
	case "accept", "add", "remove", "update", "undo", "prune", "protect",
		"catalog approve", "catalog revoke", "catalog publish", "catalog rotate", "mirror push":
		return !rehearsal
	case "sandbox": // with no name it only lists
		return (len(call.Args) > 0 || call.Has("--learn") || call.Has("--off")) && !rehearsal
	case "lock":
		return call.Flags["--check"] != "true" || hidden
	case "install":
		return call.Has("--restore") || hidden
	case "pin":
		return call.Has("--undo") && !rehearsal || hidden
	}
	return strings.ContainsAny(call.Command, "$`")
}
