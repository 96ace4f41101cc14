package rules

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

const introduction = `# Rules

Every finding names one of these rules, and ` + "`extlock explain RULE`" + ` prints the same text. The severity is the highest that a rule
reports. By default high and critical block, medium gives review, and low and info pass. The gate's own rules have a fixed weight,
and no [waiver](policy.md#waivers) lifts them. AST and MCP numbers are those of OWASP's Top 10 lists for agentic skills and for MCP.
`

func page() string {
	var b strings.Builder
	b.WriteString(introduction)
	cell := strings.NewReplacer("|", `\|`, "<", "&lt;").Replace
	for _, g := range Groups() {
		fmt.Fprintf(&b, "\n## %s\n\n| Rule | Severity | What and why | What to do | OWASP |\n|---|---|---|---|---|\n", g.Title)
		for _, r := range g.Rules {
			fmt.Fprintf(&b, "| `%s` | %s | **%s.** %s | %s | %s |\n", r.ID, r.Severity, cell(r.Title),
				cell(r.Why), cell(r.Advice), strings.Join(r.OWASP, " "))
		}
	}
	return b.String()
}

func TestThePageIsTheTable(t *testing.T) {
	path := filepath.Join(testenv.Root(), "docs", "rules.md")
	if *update {
		if err := os.WriteFile(path, []byte(page()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != page() {
		t.Errorf("docs/rules.md is out of date (%v); run: go test ./internal/report/rules -update", err)
	}
}

// The gate's rules include those about extlock's own files, which no list has.
func TestRulesAboutExtensionsCiteOWASP(t *testing.T) {
	id := regexp.MustCompile(`^(AST|MCP)(0[1-9]|10)$`)
	for i, g := range Groups() {
		for _, r := range g.Rules {
			if len(r.OWASP) == 0 && i > 0 && r.Severity != extlock.Info || slices.ContainsFunc(r.OWASP, func(s string) bool {
				return !id.MatchString(s)
			}) {
				t.Errorf("%s cites %q", r.ID, r.OWASP)
			}
		}
	}
}

func TestEveryRuleIsExplained(t *testing.T) {
	for _, r := range All() {
		if !r.Severity.Valid() || r.Title == "" || r.Why == "" || r.Advice == "" {
			t.Errorf("%+v", r)
		}
	}
}
