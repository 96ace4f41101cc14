package cmdline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// Installers that serve many hosts.

func (r *request) skills() {
	g := grammar{lists: "-a --agent -s --skill --subagent", values: "--metadata"}
	switch {
	case r.sub("update upgrade check"):
		r.begin(VerbUpdate, extlock.Skill, g)
	case r.sub("experimental_install experimental_sync"):
		r.begin(VerbInstall, extlock.Skill, g)
		r.Uncertain = "it installs what skills-lock.json or node_modules lists"
	case r.sub("add a i install use") || r.Installer == "add-skill":
		r.begin(VerbInstall, extlock.Skill, g)
		r.Skills = r.a.all("-s --skill")
		r.each(r.skillsSource)
		if r.a.has("--all") || slices.Contains(r.Skills, "*") {
			r.Skills = nil
		}
		if r.a.has("-l --list") || len(r.References) == 0 && r.a.has("-V -v --version") {
			r.Verb = ""
		}
	}
	r.Global = r.a.has("-g --global")
	r.hosts(r.a.all("-a --agent"))
}

// skillsSource follows the skills client, to which @ picks a skill.
func (r *request) skillsSource(word string) string {
	if isPath(word) {
		return resolve(r.t.dir, word)
	}
	word, ref, hasRef := strings.Cut(word, "#")
	ref, skill, _ := strings.Cut(ref, "@")
	if word = strings.TrimPrefix(word, "github:"); !strings.Contains(word, ":") && !hasRef {
		word, skill, _ = strings.Cut(word, "@")
	}
	if skill != "" {
		r.Skills = append(r.Skills, skill)
	}
	site, web := strings.CutPrefix(word, "https://")
	if !web || hasPrefix(site, "github.com/ gitlab.com/ raw.githubusercontent.com/ skills.sh/") ||
		strings.Contains(site, "/-/") || isDownload(site) || strings.HasSuffix(site, ".git") {
		return r.t.repository(word, "", ref)
	}
	site, name, _ := strings.Cut(strings.TrimSuffix(site, "/"), "/.well-known/")
	if _, name, _ = strings.Cut(name, "/"); name != "" && name != "index.json" {
		return "well-known:" + site + "/" + name
	}
	if len(r.Skills) == 0 {
		r.Uncertain = "it installs whatever " + site + " lists"
		return word
	}
	for _, name := range r.Skills {
		r.add("well-known:" + site + "/" + name)
	}
	return ""
}

// hubSkill reads a slug on ClawHub, or a skill that the hub only points to.
func (r *request) hubSkill(word string) string {
	if rest, ok := strings.CutPrefix(word, "skills-sh:"); ok && strings.Count(rest, "/") > 1 {
		r.Skills = append(r.Skills, base(rest))
		return rest[:strings.LastIndexByte(rest, '/')]
	}
	return "clawhub:" + strings.TrimPrefix(word, "clawhub:") + prefixed("@", r.a.value("--version"))
}

func (r *request) clawhub() {
	g := grammar{values: "--workdir --dir --registry --site --version"}
	switch {
	case r.sub("install"):
		r.begin(VerbInstall, extlock.Skill, g)
		r.each(r.hubSkill)
	case r.sub("update"):
		r.begin(VerbUpdate, extlock.Skill, g)
	}
	if workdir := cmp.Or(r.a.value("--workdir"), r.env["CLAWHUB_WORKDIR"]); workdir != "" || r.a.has("--dir") {
		r.Dir = resolve(resolve(r.t.dir, workdir), cmp.Or(r.a.value("--dir"), "skills"))
	}
	if hub := cmp.Or(r.a.value("--registry --site"), r.env["CLAWHUB_REGISTRY"],
		r.env["CLAWDHUB_REGISTRY"], r.env["CLAWHUB_SITE"]); hub != "" {
		r.Uncertain = "it uses the registry " + hub
	}
}

func (r *request) gh() {
	g := grammar{values: "--pin --agent --scope --dir"}
	switch {
	case !r.sub("skill skills"):
	case r.sub("update"):
		r.begin(VerbUpdate, extlock.Skill, g)
		if r.a.has("--dry-run") {
			r.Verb = ""
		}
	case r.sub("install add"):
		r.begin(VerbInstall, extlock.Skill, g)
		source, folder := at(r.a.operands, 0), ""
		skill, version, _ := strings.Cut(at(r.a.operands, 1), "@")
		if strings.Contains(skill, "/") {
			folder = strings.TrimSuffix(skill, "SKILL.md")
		} else if skill != "" {
			r.Skills = []string{skill}
		}
		version = cmp.Or(r.a.value("--pin"), version)
		if r.a.has("--from-local") {
			source = resolve(r.t.dir, source)
		} else if version == "" {
			r.Uncertain = "gh takes the latest release, which need not be the default branch"
		}
		r.add(r.t.repository(source, folder, version))
	}
	r.Global = r.a.value("--scope") == "user"
	r.hosts(r.a.all("--agent"))
	r.folder(r.a.value("--dir"))
}

func (r *request) apm() {
	g := grammar{values: "--skill -t --target --mcp --url --transport --env --header --only --runtime --exclude --parallel-downloads"}
	switch {
	case r.sub("update") || r.sub("deps") && r.sub("update"):
		r.begin(VerbUpdate, "", g)
	case r.sub("marketplace") && r.sub("add"):
		r.begin(VerbAddMarketplace, extlock.Plugin, g)
		r.each(func(word string) string { return r.t.repository(word, "", "") })
	case !r.sub("install"):
	default:
		r.begin(VerbInstall, "", g)
		r.Skills = r.a.all("--skill")
		if r.a.has("--mcp") {
			r.define(r.a.value("--mcp"), r.a.operands)
			break
		}
		r.Replays, r.NoServers = r.apmReplays(), r.a.value("--only") == "apm"
		if len(r.a.operands) == 0 && !r.Replays {
			r.Uncertain = "an option or a variable may have it take other packages than apm.lock.yaml pins"
		}
		r.each(func(word string) string {
			if isDownload(word) && !strings.Contains(word, "/") {
				return r.t.source(word)
			}
			return r.plugin(word, "")
		})
	}
	r.Global = r.a.has("-g --global")
	r.hosts(r.a.all("-t --target"))
	if r.a.has("--dry-run") {
		r.Verb = ""
	}
}

// apmReplays reports whether an install names no package, and has no option or variable that could change what arrives.
func (r *request) apmReplays() bool {
	const harmless = "--frozen --force -v --verbose -t --target --runtime --exclude --only --parallel-downloads --ssh --https " +
		"--allow-insecure -g --global"
	for name := range r.env {
		if !among("CI NO_COLOR", name) {
			return false
		}
	}
	return len(r.a.operands) == 0 && !strings.Contains(r.t.dir, unknown) &&
		!slices.ContainsFunc(r.a.options, func(o option) bool { return !among(harmless, o.name) || strings.Contains(o.value, unknown) })
}

func (r *request) codexScript() {
	r.begin(VerbInstall, extlock.Skill, grammar{values: "--repo --url --ref --dest --name --method", lists: "--path"})
	r.Hosts, r.Global = []string{"codex"}, true
	r.folder(r.a.value("--dest"))
	source, folders := cmp.Or(r.a.value("--url"), r.a.value("--repo")), r.a.all("--path")
	if len(folders) == 0 {
		folders = []string{""}
	}
	for _, folder := range folders {
		r.add(r.t.repository(source, folder, r.a.value("--ref")))
	}
}
