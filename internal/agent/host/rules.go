package host

import (
	"github.com/extlock/extlock"
)

// The rules that other packages look for.
const (
	RuleRiskySetting = "risky-setting"
	RuleStrayServers = "stray-servers"
	// RuleLoadedAbove is about extensions that a project gets from the repository around it.
	RuleLoadedAbove = "loaded-above"
)

const (
	ruleShadows     = "shadows-user"
	ruleInheritsEnv = "inherits-env"
	ruleMarker      = "marker-mismatch"
	ruleEditable    = "editable-install"
	ruleAutoInstall = "auto-install"
	ruleReadable    = "secrets-readable"
	ruleSecret      = "config-secret"
	ruleNotLoaded   = "not-loaded"
	ruleRuntime     = "host-runtime"
	ruleNotFound    = "host-not-found"
)

// Rules describes the findings of an [Inventory].
func Rules() []extlock.Rule {
	return []extlock.Rule{{
		ID: ruleAutoInstall, Severity: extlock.Medium, Title: "A host installs or updates extensions without asking",
		Why:    "What it fetches runs before anyone has looked at it, and no pre-install check sees it.",
		Advice: "Change the setting that the finding names, or start the host with extlock guard.",
		OWASP:  []string{"AST07", "MCP04"},
	}, {
		ID: ruleSecret, Severity: extlock.Medium, Title: "A credential is written out in a host's settings",
		Why:    "Any skill or server that can read files can read it, and a project's settings are usually committed.",
		Advice: "Move it to an environment variable or the system's key store, if the host allows that.",
		OWASP:  []string{"MCP01"},
	}, {
		ID: ruleEditable, Severity: extlock.Medium, Title: "A Python plugin runs from a source folder",
		Why:    "An editable install holds only a pointer, so the fingerprint does not cover the code that runs.",
		Advice: "Install it without --editable, then lock it again.",
		OWASP:  []string{"AST07"},
	}, {
		ID: ruleNotFound, Severity: extlock.Low, Title: "A host's own folder was not found",
		Why: "The extensions and settings that it keeps there were not checked, " +
			"and its copies of built-in skills were not compared with their originals.",
		Advice: "Run extlock in that folder, or name it with -C.",
		OWASP:  []string{"AST09"},
	}, {
		ID: RuleLoadedAbove, Severity: extlock.Info, Title: "Hosts also load from a folder above the project",
		Why:    "What lies there is no part of the project's lock.",
		Advice: "Lock it in that folder, or run extlock lock --global in the project.",
	}, {
		ID: ruleNotLoaded, Severity: extlock.Info, Title: "A host skips the skill",
		Why:    "Its front matter lacks something that the host requires, or cannot be read.",
		Advice: "Add what the finding names, between the two --- lines at the top of SKILL.md.",
	}, {
		ID: ruleRuntime, Severity: extlock.Info, Title: "A host runs its own copy of another agent",
		Why:    "It comes ahead of PATH, and is not the copy that you installed or update.",
		Advice: "Check that the package and version are the ones that you expect.",
		OWASP:  []string{"AST09"},
	}, {
		ID: ruleInheritsEnv, Severity: extlock.Medium, Title: "A server gets the host's whole environment",
		Why:    "Its code, and that of all its dependencies, can read every key that the host was started with.",
		Advice: "List the variables that it needs in its entry, and start it through extlock pin.",
		OWASP:  []string{"AST06", "MCP01"},
	}, {
		ID: ruleMarker, Severity: extlock.Medium, Title: "A plugin changed after it was enabled in nanobot",
		Why:    "Its files no longer match nanobot's own fingerprint, so nanobot will switch it off.",
		Advice: "Find out what changed before you enable it again.",
		OWASP:  []string{"AST07"},
	}, {
		ID: ruleReadable, Severity: extlock.Medium, Title: "Other users can read a file that holds credentials",
		Why:    "Every account on the machine can use those keys.",
		Advice: "Run chmod 600 on it.",
		OWASP:  []string{"MCP01"},
	}, {
		ID: RuleRiskySetting, Severity: extlock.Medium,
		Title:  "A setting lets code run unasked, switches a check off, or sends keys elsewhere",
		Why:    "One such line in a host's settings can do all that a harmful extension could.",
		Advice: "If it is meant, approve it with extlock accept NAME. If not, take it out with extlock remove NAME.",
		OWASP:  []string{"AST03", "MCP02"},
	}, {
		ID: RuleStrayServers, Severity: extlock.Info, Title: "Servers stand under a key that the file's host does not read",
		Why:    "They were probably copied from another host's settings. They are neither listed nor locked.",
		Advice: "Move them to where the host reads servers, and run extlock lock.",
		OWASP:  []string{"MCP09"},
	}, {
		ID: ruleShadows, Severity: extlock.Medium, Title: "A project's extension takes the place of your own",
		Why:    "In this project a name that you trust runs the project's copy.",
		Advice: "Read the project's copy, or rename one of the two.",
		OWASP:  []string{"AST02", "MCP09"},
	}}
}
