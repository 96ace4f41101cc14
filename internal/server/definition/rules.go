package definition

import "github.com/extlock/extlock"

// The rules of the findings in [Facts].
const (
	RuleUnpinned     = "unpinned"
	RuleFloatingTree = "floating-dependencies"
	RulePlainHTTP    = "plain-http"
	RuleSecret       = "secret-in-config"
	RuleOpaque       = "definition-only"
)

// Rules describes them.
func Rules() []extlock.Rule {
	return []extlock.Rule{
		{ID: RuleUnpinned, Severity: extlock.Medium, Title: "Runs a floating package or image", OWASP: []string{"AST07", "MCP04"},
			Why:    "A tag, a range or a bare name is looked up at each start, so a release that nobody reviewed runs with your keys.",
			Advice: "Run `extlock lock`, then `extlock pin`. In a hook, name an exact version."},
		{ID: RuleFloatingTree, Severity: extlock.Medium, Title: "Its dependencies float", OWASP: []string{"MCP04"},
			Why:    "npx and uvx resolve a package's dependencies afresh, even for an exact version.",
			Advice: "Run `extlock lock`, then `extlock pin`."},
		{ID: RulePlainHTTP, Severity: extlock.Medium, Title: "A remote server without TLS", OWASP: []string{"MCP01", "MCP07"},
			Why:    "Anyone on the path can read its credentials and rewrite the tools that the model is given.",
			Advice: "Use the server's https address."},
		{ID: RuleSecret, Severity: extlock.Medium, Title: "A credential in a settings file", OWASP: []string{"MCP01"},
			Why:    "Settings files get committed, synced and read by the agent itself.",
			Advice: "Put the value in a variable and refer to it by name. Rotate it if the file was shared."},
		{ID: RuleOpaque, Severity: extlock.Info, Title: "Its code cannot be pinned",
			Why:    "The command is not one whose code extlock can name, so a change to that program is not noticed.",
			Advice: "Pin the program by other means, or start it through npx, uvx or an image."},
	}
}

// Floats reports whether a finding is one that pinning answers.
func Floats(f extlock.Finding) bool { return f.Rule == RuleUnpinned || f.Rule == RuleFloatingTree }
