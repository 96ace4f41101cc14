package extlock_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/extlock/extlock"

// TestImportRules holds the one-way flow that docs/architecture.md describes.
func TestImportRules(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, ".")) {
		fields := strings.Fields(line)
		deps[fields[0]] = fields[1:]
	}
	outside := func(p string) bool { first, _, _ := strings.Cut(p, "/"); return strings.Contains(first, ".") }
	if i := slices.IndexFunc(deps["."], outside); i >= 0 {
		t.Errorf("the vocabulary imports %s, and may use only the standard library", deps["."][i])
	}
	if i := slices.IndexFunc(deps["./verify"], func(p string) bool { return p != "." && outside(p) }); i >= 0 {
		t.Errorf("the gate imports %s, and may use only the vocabulary", deps["./verify"][i])
	}
	for pkg, banned := range map[string][]string{
		"./lockfile":            {"./registry", "./scanner", "./verify", "net", "os/exec"},
		"./scanner":             {"./registry", "./lockfile", "./verify", "net/http", "./internal/state/store"},
		"./registry":            {"./lockfile", "./scanner", "./verify"},
		"./verify":              {"net", "os/exec"},
		"./internal/agent/host": {"./verify", "./registry", "net/http", "./internal/state/store"},
		"./internal/report":     {"./internal/workspace"},
		"./cmd/extlock":         {"./internal/dev/testenv", "./internal/dev/testserver", "./internal/dev/testnpm"},
	} {
		if deps[pkg] == nil {
			t.Errorf("there is no package %s", pkg)
		}
		for _, b := range banned {
			if slices.Contains(deps[pkg], b) {
				t.Errorf("%s depends on %s", pkg, b)
			}
		}
	}
}
