package registry

import (
	"fmt"

	"github.com/extlock/extlock"
)

const (
	ruleDeprecated    = "deprecated"
	ruleNotMirrored   = "attestations-not-mirrored"
	ruleYanked        = "yanked"
	ruleSuspicious    = "registry-suspicious"
	ruleForeignCommit = "foreign-commit"
	ruleLFSPointer    = "lfs-pointer"
	ruleOtherBuilds   = "other-builds"
	ruleRuntimeArgs   = "runtime-arguments"
)

// Rules describes the findings that this package reports.
func Rules() []extlock.Rule {
	return []extlock.Rule{{
		ID: ruleNotMirrored, Severity: extlock.Low, Title: "The mirror does not serve the release's attestations",
		Why:    "The publisher attested to the release, but without the attestations it counts as unsigned.",
		Advice: "To verify who built it, use a registry that passes attestations on.",
		OWASP:  []string{"AST02", "MCP04"},
	}, {
		ID: ruleDeprecated, Severity: extlock.Medium, Title: "The release is deprecated",
		Why:    "Its publisher or registry advises against it, and it may get no more fixes.",
		Advice: "Read the notice, and move to the release or package that it names.",
		OWASP:  []string{"AST02", "MCP04"},
	}, {
		ID: ruleForeignCommit, Severity: extlock.High, Title: "The commit is on no branch or tag of the repository",
		Why:    "GitHub and GitLab serve the commits of forks and pull requests under the parent's name, so anyone may have written it.",
		Advice: "Name a branch, a tag or a commit in their history, or name the fork itself.",
		OWASP:  []string{"AST02", "MCP04"},
	}, {
		ID: ruleLFSPointer, Severity: extlock.Medium, Title: "A file is a Git LFS pointer",
		Why:    "Its content is stored outside the commit. The pointer is what is checked and installed, so the extension may not work.",
		Advice: "Use a release archive that holds the real file.",
		OWASP:  []string{"AST08"},
	}, {
		ID: ruleOtherBuilds, Severity: extlock.Low, Title: "The release has builds for particular platforms",
		Why:    "One file of the release was scanned, and an installer may pick another.",
		Advice: "Treat the scan as partial.",
		OWASP:  []string{"AST08"},
	}, {
		ID: ruleSuspicious, Severity: extlock.Medium, Title: "The registry marks the release as suspicious",
		Why:    "The registry's own scan found something, but not enough to block it.",
		Advice: "Read the reasons and the files before you install it.",
		OWASP:  []string{"AST01", "MCP04"},
	}, {
		ID: ruleRuntimeArgs, Severity: extlock.Medium, Title: "The listing passes options to the launcher",
		Why:    "Options for npx, uvx or docker can change which code runs and what it can reach.",
		Advice: "Read the command line before you accept it.",
		OWASP:  []string{"MCP04", "MCP05"},
	}, {
		ID: ruleYanked, Severity: extlock.Medium, Title: "The release was yanked",
		Why:    "Its publisher withdrew it. Installers take it only when asked for that exact version.",
		Advice: "Read the reason, and move to another version.",
		OWASP:  []string{"AST02", "MCP04"},
	}}
}

func (a *Artifact) note(rule string, severity extlock.Severity, format string, args ...any) {
	a.Findings = append(a.Findings, extlock.Finding{Rule: rule, Severity: severity, Message: fmt.Sprintf(format, args...)})
}

func (a *Artifact) problem(format string, args ...any) {
	a.Problems = append(a.Problems, extlock.Problem{Path: a.Pin.Source, Message: fmt.Sprintf(format, args...)})
}
