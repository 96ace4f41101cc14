package cmdline

import (
	"cmp"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

// The hosts' own installers.

func (r *request) cow() {
	r.Hosts, r.Global = []string{"cowagent"}, true
	switch {
	case !r.sub("skill"):
	case r.sub("enable"):
		r.begin(VerbEnable, extlock.Skill, grammar{})
	case r.sub("install"):
		r.begin(VerbInstall, extlock.Skill, grammar{})
		r.each(func(word string) string {
			switch source, folder, _ := strings.Cut(word, "#"); { // to cow, # begins a folder
			case strings.HasPrefix(word, "clawhub:"):
				r.Uncertain = "cow fetches it through its own hub"
			case strings.HasPrefix(word, "linkai:"):
				r.Uncertain = "extlock cannot fetch from LinkAI"
			case strings.Contains(word, "/") || isPath(word):
				return r.t.repository(source, folder, "")
			default:
				return "cowhub:" + word
			}
			return word
		})
	}
}

func (r *request) atomicAgent() {
	r.Hosts, r.Global = []string{"atomic-agent"}, true
	kind := extlock.Skill
	if r.sub("plugin") {
		kind = extlock.Plugin
	} else if !r.sub("skill") {
		return
	}
	switch {
	case r.sub("enable allow-code"):
		r.begin(VerbEnable, kind, grammar{})
	case r.sub("update"):
		r.begin(VerbUpdate, kind, grammar{})
	case r.sub("install"):
		r.begin(VerbInstall, kind, grammar{})
		r.each(func(word string) string {
			source, ref := cutRef(word)
			switch {
			case kind == extlock.Plugin:
				return r.plugin(word, "")
			case strings.HasPrefix(word, "@"):
				return r.hubSkill(word)
			case !strings.Contains(word, "/"):
				return resolve(r.t.dir, word)
			}
			return r.t.repository(source, "", ref)
		})
	}
}

// plugin reads name@marketplace, or else a repository with perhaps :folder.
func (r *request) plugin(word, marketplace string) string {
	name, market, _ := strings.Cut(word, "@")
	if !strings.ContainsAny(name, `/\:`) && !strings.Contains(market, ":") && !isPath(name) {
		if market = cmp.Or(marketplace, market); market == "" {
			r.Names = append(r.Names, name)
			r.Uncertain = "it does not name the marketplace of " + name
			return ""
		}
		return "plugin:" + name + "@" + market
	}
	source, ref := cutRef(word)
	folder := ""
	if !isRemote(source) && !isPath(source) {
		source, folder, _ = strings.Cut(source, ":")
	}
	return r.t.repository(source, folder, ref)
}

// codingAgent reads claude, codex and copilot, which have much the same sub-commands.
func (r *request) codingAgent() {
	r.hosts([]string{r.Installer})
	g := grammar{values: "-s --scope -m --marketplace --accept-command --ref", lists: "--sparse"}
	switch {
	case r.sub("mcp"):
		r.server()
		return
	case r.Installer == "copilot" && r.sub("skill skills"):
		if r.sub("add") {
			r.begin(VerbInstall, extlock.Skill, g)
			r.each(r.t.source)
		}
	case !r.sub("plugin plugins"):
	case r.sub("marketplace"):
		if r.sub("update upgrade") {
			r.begin(VerbUpdate, extlock.Plugin, g)
			r.Names = nil // they are marketplaces
		} else if r.sub("add") {
			r.begin(VerbAddMarketplace, extlock.Plugin, g)
			r.each(func(word string) string {
				if strings.HasSuffix(word, ".json") {
					return r.t.source(word)
				}
				source, ref := cutRef(word)
				return r.t.repository(source, "", cmp.Or(r.a.value("--ref"), ref))
			})
		}
	case r.sub("install i add"):
		r.begin(VerbInstall, extlock.Plugin, g)
		r.each(func(word string) string {
			return r.plugin(word, r.t.repository(r.a.value("-m --marketplace"), "", ""))
		})
	case r.sub("update"):
		r.begin(VerbUpdate, extlock.Plugin, g)
	case r.sub("enable"):
		r.begin(VerbEnable, extlock.Plugin, g)
	}
	r.Global = r.a.value("-s --scope") != "project" && !r.a.has("--project")
}

func (r *request) gemini() {
	r.Hosts = []string{"gemini-cli"}
	kind, g := extlock.Plugin, grammar{values: "--ref --scope --path"}
	switch {
	case r.sub("mcp"):
		r.server()
		return
	case r.sub("skills skill"):
		kind = extlock.Skill
	case !r.sub("extensions extension"):
		return
	}
	switch {
	case r.sub("install link"):
		r.begin(VerbInstall, kind, g)
		r.each(func(word string) string {
			if !isRemote(word) && !strings.HasPrefix(word, unknown) {
				word = resolve(r.t.dir, word)
			}
			return r.t.repository(word, r.a.value("--path"), r.a.value("--ref"))
		})
	case r.sub("update"):
		r.begin(VerbUpdate, kind, g)
	case r.sub("enable"):
		r.begin(VerbEnable, kind, g)
	}
	r.Global = r.a.value("--scope") != "workspace"
}

func (r *request) openclaw() {
	r.Hosts, r.Global = []string{"openclaw"}, true // its workspace is no project either
	kind, g := extlock.Plugin, grammar{values: "--version --as --agent --marketplace"}
	switch {
	case r.sub("mcp"):
		r.server()
		return
	case r.sub("skills"):
		kind = extlock.Skill
	case !r.sub("plugins hooks"):
		return
	}
	switch {
	case r.sub("update"):
		r.begin(VerbUpdate, kind, g)
		if r.a.has("--dry-run") {
			r.Verb = ""
		}
	case r.sub("enable"):
		r.begin(VerbEnable, kind, g)
	case r.sub("install"):
		r.begin(VerbInstall, kind, g)
		r.each(r.openclawSource)
	}
}

func (r *request) openclawSource(word string) string {
	name, version := pkgname.CutVersion(word)
	switch scheme, rest, _ := strings.Cut(word, ":"); {
	case scheme == "git":
		source, ref := cutRef(rest)
		return r.t.repository(source, "", ref)
	case scheme == "npm-pack":
		return resolve(r.t.dir, rest)
	case isPath(word) || isDownload(word):
		return r.t.source(word)
	case r.Kind == extlock.Skill || scheme == "clawhub":
		return r.hubSkill(word)
	case r.a.has("--marketplace"):
		return r.plugin(word, r.t.repository(r.a.value("--marketplace"), "", ""))
	case scheme != "npm" && !strings.HasPrefix(name, "@") && version != "" &&
		!strings.ContainsAny(version[:1], digits+"^~") && !among("latest next beta", version):
		return r.plugin(word, "")
	}
	return npmPackage(word).Reference()
}

// hermes is known only by the shape of its sub-commands.
func (r *request) hermes() {
	r.Hosts, r.Global = []string{"hermes"}, true
	kind := extlock.Skill
	if r.sub("plugins") {
		kind = extlock.Plugin
	} else if !r.sub("skills") {
		return
	}
	switch {
	case r.sub("install"):
		r.begin(VerbInstall, kind, grammar{})
		r.Names, r.Uncertain = r.a.operands, "hermes decides where that name leads"
	case r.sub("update"):
		r.begin(VerbUpdate, kind, grammar{})
	case r.sub("enable"):
		r.begin(VerbEnable, kind, grammar{})
	}
}
