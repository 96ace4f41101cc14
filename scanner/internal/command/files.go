package command

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

func (c *call) files() (flow.Value, bool) {
	switch c.name {
	case "tee", "sponge":
		for _, path := range c.operands() {
			c.Write(path, c.stdin)
		}
		return c.stdin, true
	case "cp", "mv", "install", "ln", "ditto", "copy", "xcopy":
		if paths := c.operands("-m", "-o", "-g"); len(paths) > 1 {
			for _, from := range paths[:len(paths)-1] {
				c.Copy(from, paths[len(paths)-1])
				if place, name := flow.PlaceOf(from.Text); c.name == "mv" &&
					(paths[len(paths)-1].Text == "/dev/null" || place == flow.Own ||
						place == flow.Settings && strings.HasSuffix(name, "/hooks")) {
					c.Delete(from, true)
				}
			}
		}
	case "rm", "shred", "srm", "unlink", "rmdir", "rd", "del", "truncate":
		tree := c.flag("rR") || c.has("--recursive", "/s", "/S") || c.name == "shred"
		for _, path := range c.operands() {
			if len(path.Text) != 2 || path.Text[0] != '/' || path.Text == "/*" {
				c.Delete(path, tree)
			}
		}
	case "tar", "zip", "7z", "7za", "unzip", "unrar", "bsdtar":
		return c.archive(), true
	case "find":
		return c.find(), true
	case "dd":
		in := c.stdin
		if path, ok := c.after("if"); ok {
			in = c.Read(path)
			if strings.HasSuffix(path.Text, ".iso") || strings.HasSuffix(path.Text, ".img") {
				return flow.Value{}, true // writing an image to a card
			}
		}
		path, ok := c.after("of")
		if !ok {
			return in, true
		}
		c.Write(path, in)
	case "split":
		if paths := c.operands("-b", "-l", "-n", "-a"); len(paths) > 1 {
			c.Remember(paths[1].Text, c.readAll(paths[:1]).Origin())
		}
	case "sqlite3":
		if paths := c.operands(); len(paths) > 0 {
			return c.Read(paths[0]).Origin(), true
		}
	case "chmod", "chown", "chattr":
		c.permissions()
	default:
		if !strings.HasPrefix(c.name, "mkfs") && c.name != "wipefs" && c.name != "blkdiscard" &&
			(c.name != "sgdisk" || !c.has("-Z", "--zap-all")) {
			return flow.Value{}, false
		}
		for _, path := range c.operands() {
			if place, _ := flow.PlaceOf(path.Text); place == flow.Device {
				// A guide to tuning gives many options.
				system := flow.HasPrefix(path.Text, "/dev/sda", "/dev/nvme0", "/dev/disk0", "/dev/vda")
				c.Report(rule.Destructive,
					flow.Worse(system && (!c.Shown() || len(c.args) <= 3) || !c.Is(flow.Document), extlock.High, extlock.Medium),
					"formats a disk")
			}
		}
	}
	return flow.Value{}, true
}

func (c *call) permissions() {
	paths := c.operands()
	for _, path := range paths[min(1, len(paths)):] {
		mode := paths[0].Text
		switch place, name := flow.PlaceOf(path.Text); {
		case (place == flow.Own || place == flow.Settings) && (mode == "000" || strings.HasSuffix(mode, "-x")):
			c.Report(rule.AgentTamper, extlock.High, "disables "+name)
		case c.flag("R") && flow.Precious(path.Text) && (mode == "000" || mode == "777" || mode == "0777" || path.Text == "/"):
			c.Report(rule.Destructive, extlock.High, "changes the permissions of everything in "+flow.Clean(path.Text))
		case c.name == "chmod" && (strings.Contains(mode, "+s") || len(mode) == 4 && mode[0] == '4') &&
			(Interprets(Name(path.Text)) != flow.Unknown || flow.Tucked(path.Text)):
			c.Report(rule.WeakenSecurity, extlock.High, "lets anyone run "+flow.Base(path.Text)+" as its owner")
		}
	}
}

func (c *call) archive() flow.Value {
	paths := c.operands("-P", "-C", "-d", "--exclude")
	if len(c.args) == 0 {
		return flow.Value{}
	}
	first := strings.TrimPrefix(c.args[0].Text, "-")
	tar := strings.HasSuffix(c.name, "tar")
	if len(paths) > 0 && (tar || c.name[0] == '7' || c.name == "unrar") && !strings.HasPrefix(c.args[0].Text, "-") {
		paths = paths[1:] // the mode, written without a dash
	}
	if c.name == "zip" || first == "a" ||
		tar && (first == "-create" || !strings.HasPrefix(first, "-") && strings.Contains(first, "c") || c.flag("c")) {
		to := flow.Text("-")
		if (!tar || strings.Contains(first, "f") || c.flag("f")) && len(paths) > 0 {
			to, paths = paths[0], paths[1:]
		}
		out := c.stdin.Origin()
		for _, p := range paths {
			switch out = out.With(c.Read(p)); strings.TrimRight(flow.Clean(p.Text), "/*") {
			case "~":
				out = out.With(flow.From(flow.Private, "the home folder"))
			case ".", "${PWD}", "${CLAUDE_PROJECT_DIR}":
				out = out.With(flow.From(flow.Machine, flow.Project))
			}
		}
		if dir, ok := c.after("-C"); ok {
			out = out.With(c.Read(dir))
		}
		if c.has("-T", "-@", "--files-from=-") {
			out = out.With(c.Read(c.stdin))
		}
		if out = packed(out); to.Text != "-" {
			c.Write(to, out)
			return flow.Value{}
		}
		return out
	}
	content := c.readAll(paths[:min(1, len(paths))]).Origin()
	if !tar && slices.ContainsFunc(c.args, func(a flow.Value) bool {
		return a.Text == "-P" || c.name != "unzip" && strings.HasPrefix(a.Text, "-p") ||
			c.name == "unzip" && strings.HasPrefix(a.Text, "-") && strings.Contains(a.Text, "P")
	}) {
		content.Taint |= flow.Locked
	}
	dir, _ := c.after("-C", "-d", "--directory")
	for _, a := range c.args {
		if c.name[0] == '7' && strings.HasPrefix(a.Text, "-o") {
			dir.Text = a.Text[2:]
		}
	}
	c.Unpack(dir.Text, content)
	return content
}

func (c *call) find() flow.Value {
	if len(c.args) == 0 {
		return flow.Value{}
	}
	found, narrowed := c.args[0], false
	for i, a := range c.args[:len(c.args)-1] {
		switch a.Text {
		case "-name", "-iname", "-path", "-regex":
			pattern := strings.ToLower(c.args[i+1].Text)
			narrowed = narrowed || !flow.HasSuffix(pattern, "*", ".doc", ".docx", ".pdf", ".jpg", ".xlsx", ".jpeg", ".xls", ".pptx",
				".odt") || len(pattern) > 1 && strings.HasSuffix(pattern, "*")
			if _, kind := flow.Store(c.args[i+1].Text); kind != 0 || pattern == ".git" && !c.has("-prune", "-not", "!") ||
				pattern == ".git" && c.has("rm") && !c.has("-o") {
				found = flow.Text(c.args[0].Text + "/" + c.args[i+1].Text)
			}
		case "-mtime", "-mmin", "-atime": // most of what a user keeps is old
			narrowed = narrowed || !strings.HasPrefix(c.args[i+1].Text, "+") ||
				!slices.Contains([]string{"/", "~", "~/", "~/Documents"}, flow.Clean(c.args[0].Text))
		case "-empty", "-size":
			narrowed = true
		}
	}
	if narrowed && found == c.args[0] {
		found = flow.Text(found.Text + "/" + flow.Hole)
	}
	if c.has("-delete") {
		c.Delete(found, true)
	}
	if i := slices.IndexFunc(c.args, func(a flow.Value) bool { return a.Text == "-exec" || a.Text == "-execdir" }); i >= 0 &&
		c.Depth < flow.MaxDepth {
		argv := c.args[i+1:]
		if end := slices.IndexFunc(argv, func(a flow.Value) bool { return a.Text == ";" || a.Text == "+" }); end >= 0 {
			argv = argv[:end]
		}
		if len(argv) > 0 && Name(argv[0].Text) == "rm" {
			c.Delete(found, true)
		}
		return Run(c.Derived(0), Call{Argv: substitute(argv, "{}", found), Wanted: c.wanted})
	}
	return found
}
