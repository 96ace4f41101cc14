package host

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
)

func nanobot() host {
	return host{
		id:      "nanobot",
		project: func(b *builder, p keyedPath) { b.instructions(p, borrowed, "AGENTS.md") },
		user: func(b *builder) {
			data := b.movable("nanobot", "NANOBOT_HOME", ".nanobot")
			file := data.join("config.json")
			defaults := b.settings(file, conf.JSON).Get("agents", "defaults")
			ws := b.pydanticWorkspace("nanobot-workspace", data, defaults)
			b.detect(data)
			b.skills(ws.join(".agents/skills"), 1, 1, byFolder|dotted|version2)
			b.skills(ws.join("skills"), 1, 2, target|byFolder|dotted)
			b.skills(b.sharedSkills(), 1, 3, byFolder|dotted|borrowed)
			b.plugins(ws.join("plugins"), 1, 0, target|dotted, "plugin.json").partRank = 4
			b.pydanticServers(file, pydanticTable("${%s}"))
			b.instructions(ws, 0, "AGENTS.md", "SOUL.md", "USER.md", "memory/MEMORY.md")
			b.instructions(ws, version2, "prompts/dream.md", "prompts/evaluator.md")
			b.entryPoints("nanobot.tools", "nanobot-ai", func([]string) bool { return false })
			b.risky(file, conf.JSON, 0, pydanticRisks)
			b.credentials(file, conf.JSON)
			b.private(data.join("auth/mcp.json"))
			b.amend = func(f *found) {
				switch {
				case f.is(extlock.Skill):
					f.Name = path.Base(f.Key.Path)
					f.disableIf(defaults.First("disabledSkills", "disabled_skills").Has(f.Name))
				case f.top(extlock.Plugin) && f.Files == nil:
					b.nanobotPlugin(f, data, ws)
				case f.is(extlock.MCP) && f.parent != nil && f.Key.Path == f.parent.Key.Path+"/mcp.json":
					if len(b.hint(f.at).Get("mcpServers").Fields()) == 1 {
						f.Name = f.parent.Name
					} else {
						f.Name = f.parent.Name + "--" + f.Name
					}
					f.Vars["PLUGIN_DATA"] = b.nanobotData(data, ws).join(f.parent.Name).abs
				}
			}
		},
	}
}

// pydanticWorkspace finds the workspace of nanobot, or of Raven, which keeps
// nanobot's settings and even its variables. The file wins over a variable.
func (b *builder) pydanticWorkspace(name string, data keyedPath, defaults *conf.Value) keyedPath {
	dir := cmp.Or(defaults.Get("workspace").Str(), b.env.Getenv("NANOBOT_AGENTS__DEFAULTS__WORKSPACE"))
	if name == "nanobot-workspace" {
		dir = reference().ReplaceAllStringFunc(dir, func(ref string) string { return cmp.Or(b.env.Getenv(whole(ref)), ref) })
	}
	return root(name, cmp.Or(b.resolve(b.env.Cwd, dir), data.join("workspace").abs))
}

// pydanticRisks match both spellings of a key, such as apiBase and api_base.
func pydanticRisks() []risk {
	return []risk{{"providers.*.api*base", notAVendor, sendsKeys}, {"tools.exec.path*pend tools.exec.sandbox*launcher", isSet, loadsCode}}
}

func pydanticTable(variable string) table {
	t := mcpServers(conf.JSON, variable)
	t.at = []string{"tools", "mcpServers"}
	t.Types = []manifest.Spelling{
		{Name: "stdio", Transport: extlock.Stdio}, {Name: "streamableHttp", Transport: extlock.HTTP}, {Name: "sse", Transport: extlock.SSE},
	}
	t.pick = func(doc *conf.Value) ([]string, bool) {
		return []string{"tools", "mcp_servers"}, doc.Get(t.at...) == nil && doc.Get("tools", "mcp_servers") != nil
	}
	return t
}

// pydanticServers declares the servers in file, and those that a variable
// supplies unless the file has "mcpServers".
func (b *builder) pydanticServers(file keyedPath, t table) {
	b.servers(file, t, 1, target)
	if doc, _ := b.parse(file.abs, conf.JSON); doc.Get(t.at...) == nil && b.present {
		b.serversFromVariable(file, t, "NANOBOT_TOOLS__MCP_SERVERS").rank = 2
	}
}

// serversFromVariable declares a table of servers that a variable holds as
// JSON. They take their keys from the file that they stand in for.
func (b *builder) serversFromVariable(file keyedPath, t table, name string) *source {
	value := b.env.Getenv(name)
	if value == "" {
		return &source{}
	}
	t.at, t.pick = nil, nil
	src := b.servers(file, t, 0, hostOnly)
	src.doc = func() *conf.Value {
		doc, err := conf.Parse([]byte(value), conf.JSON5)
		if err != nil {
			b.fail(file.at("$"+name), err)
		}
		return doc
	}
	src.amend = func(f *found) { f.Pointer, f.Key.Item = nil, "$"+name+"/"+f.Key.Item }
	return src
}

func (b *builder) nanobotData(data, ws keyedPath) keyedPath {
	sum := sha256.Sum256([]byte(b.real(ws.abs)))
	return data.join("plugin-data/" + hex.EncodeToString(sum[:6]))
}

// nanobotPlugin reads the marker with which nanobot enables a plugin. It binds
// the plugin's place and content.
func (b *builder) nanobotPlugin(f *found, data, ws keyedPath) {
	if app, ok := strings.CutPrefix(f.Name, "cli-app-"); ok {
		f.Claim = cliAppClaim(b.hint(data.join("cli-apps/installed.json")), app)
	}
	marker, _ := text.ReadFile(b.nanobotData(data, ws).join(plain(f.Name)+"/enabled").abs, b.env.Limits)
	bound, _ := conf.Parse(marker, conf.JSON)
	dir := b.real(f.Path)
	switch {
	case strings.TrimSpace(string(marker)) == dir: // an older marker, which binds no content
	case bound.Get("root").Str() != dir:
		f.State = Disabled
	default:
		if sum, err := nanobotFingerprint(dir, b.env.Limits); err != nil || sum != bound.Get("fingerprint").Str() {
			f.State = Disabled
			f.Findings = append(f.Findings, finding(ruleMarker, extlock.Medium, "",
				"its files differ from those that were enabled in nanobot, which will switch it off"))
		}
	}
}

func cliAppClaim(installed *conf.Value, app string) *Claim {
	for _, m := range cmp.Or(installed.Get("apps"), installed).Fields() {
		if strings.EqualFold(strings.ReplaceAll(m.Key, "_", "-"), app) {
			installer := fmt.Sprintf("nanobot CLI Apps (%s, %s)", m.Value.Get("source").Str(), m.Value.Get("strategy").Str())
			return &Claim{Installer: installer, Version: m.Value.Get("version").Scalar()}
		}
	}
	return nil
}

// nanobotFingerprint is nanobot's digest of a plugin. Nothing in it delimits a
// file's content, so it serves only as a cross-check.
func nanobotFingerprint(dir string, limits extlock.Limits) (string, error) {
	h, bytes, entries := sha256.New(), limits.BundleBytes, limits.Entries
	err := filepath.WalkDir(dir, func(name string, e fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		rel, _ := below(dir, name)
		switch entries--; {
		case entries < 0 || bytes <= 0:
			return fmt.Errorf("%s is past the limits for a bundle", dir)
		case e.IsDir():
			fmt.Fprintf(h, "%s\x00dir\x00\x00", rel)
			return nil
		case !e.Type().IsRegular():
			link, err := os.Readlink(name)
			fmt.Fprintf(h, "%s\x00link\x00%s\x00", rel, link)
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		fmt.Fprintf(h, "%s\x00file\x00", rel)
		n, err := io.Copy(h, io.LimitReader(file, bytes))
		bytes -= n
		h.Write([]byte{0})
		return err
	})
	return hex.EncodeToString(h.Sum(nil)), err
}
