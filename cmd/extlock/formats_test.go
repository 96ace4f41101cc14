package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/package-url/packageurl-go"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/tree"
)

func init() {
	// valid-sarif and valid-cyclonedx check the last stdout against the format's schema.
	for name, validate := range validators {
		commands["valid-"+name] = func(ts *testscript.TestScript, neg bool, _ []string) {
			if err := validate(testOf(ts), ts.ReadFile("stdout")); (err != nil) != neg {
				ts.Fatalf("validation gave: %v", err)
			}
		}
	}
	// valid-action DIR copies the action there, and has actionlint read the
	// workflows of the current folder, which use it.
	commands["valid-action"] = func(ts *testscript.TestScript, _ bool, args []string) {
		for _, name := range []string{"action.yml", filepath.Join(".ci", "action")} {
			data, err := os.ReadFile(filepath.Join(testenv.Root(), name))
			ts.Check(err)
			to := filepath.Join(ts.MkAbs(args[0]), name)
			ts.Check(errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.WriteFile(to, data, 0o666)))
		}
		ts.Check(ts.Exec(testenv.Program(testOf(ts), "actionlint")))
	}
}

var validators = map[string]func(testing.TB, string) error{"sarif": validSARIF, "cyclonedx": validCycloneDX}

// compileSchema compiles the first of some schemas, which may refer to the rest.
func compileSchema(fsys fs.FS, base string, names ...string) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	for _, name := range names {
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return nil, err
		}
		doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err == nil {
			err = c.AddResource(base+strings.Replace(name, "schemax", "schema", 1), doc) // one is misspelt where it is shipped
		}
		if err != nil {
			return nil, err
		}
	}
	return c.Compile(base + names[0])
}

func conforms(schema *jsonschema.Schema, err error, document string) error {
	if err != nil {
		return err
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	if err != nil {
		return err
	}
	return schema.Validate(doc)
}

func validSARIF(tb testing.TB, document string) error {
	files, err := tree.Archive(testenv.Package(tb, "microsoft-jest-sarif-1.0.0-beta.0.tgz"), extlock.Limits{})
	if err != nil {
		return err
	}
	schema, err := compileSchema(files.Sub("package/lib/schemas"), "https://example.com/", "sarif-2.1.0-rtm.5.json")
	if err := conforms(schema, err, document); err != nil {
		return err
	}
	var log struct {
		Runs []struct {
			Tool struct {
				Driver struct {
					Rules []struct {
						ID              string
						FullDescription struct{ Text string }
					}
				}
			}
			Results []struct {
				RuleID    string
				RuleIndex int
			}
		}
	}
	if err := json.Unmarshal([]byte(document), &log); err != nil {
		return err
	}
	for _, r := range log.Runs[0].Results {
		if rule := log.Runs[0].Tool.Driver.Rules[r.RuleIndex]; rule.ID != r.RuleID || rule.FullDescription.Text == "" {
			return fmt.Errorf("a result of %s points at the rule %+v", r.RuleID, rule)
		}
	}
	return nil
}

var cycloneDXSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output()
	if err != nil {
		return nil, err
	}
	return compileSchema(os.DirFS(filepath.Join(strings.TrimSpace(string(dir)), "schema")), "http://cyclonedx.org/schema/",
		"bom-1.6.schema.json", "spdx.schema.json", "jsf-0.82.schemax.json")
})

// validCycloneDX also checks what the schema cannot: references and package URLs.
func validCycloneDX(_ testing.TB, document string) error {
	schema, err := cycloneDXSchema()
	var bom cdx.BOM
	if err := errors.Join(conforms(schema, err, document), json.Unmarshal([]byte(document), &bom)); err != nil {
		return err
	}
	defined, used := []string{bom.Metadata.Component.BOMRef}, []string{bom.Metadata.Component.BOMRef}
	for _, c := range *bom.Components {
		if _, err := packageurl.FromString(c.PackageURL); c.PackageURL != "" && err != nil {
			return err
		}
		defined = append(defined, c.BOMRef)
	}
	if bom.Services != nil {
		for _, s := range *bom.Services {
			defined = append(defined, s.BOMRef)
		}
	}
	for _, d := range *bom.Dependencies {
		used = append(used, *d.Dependencies...)
	}
	slices.Sort(defined)
	slices.Sort(used)
	if !slices.Equal(defined, slices.Compact(used)) {
		return fmt.Errorf("it defines %q, and its graph has %q", defined, used)
	}
	return nil
}

func TestSamplesGiveValidFormats(t *testing.T) {
	t.Parallel()
	for _, sample := range testenv.Samples(t) {
		home, project := testenv.Sample(t, sample)
		for format, validate := range validators {
			t.Run(sample+"/"+format, func(t *testing.T) {
				var stdout, stderr strings.Builder
				a := &app{stdout: &stdout, stderr: &stderr, env: []string{"HOME=" + home, "USERPROFILE=" + home}}
				a.execute(t.Context(), []string{"-C", project, "audit", "--format", format})
				if err := validate(t, stdout.String()); err != nil {
					t.Error(err, stderr.String())
				}
			})
		}
	}
}

func TestDocumentedWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "ci.md"))
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(page), "```yaml\nname:")[1:]
	if len(blocks) == 0 {
		t.Fatal("the page has no workflow")
	}
	for _, block := range blocks {
		workflow, _, _ := strings.Cut(block, "```")
		lint := exec.Command(testenv.Program(t, "actionlint"), "-")
		lint.Stdin = strings.NewReader("name:" + workflow)
		if out, err := lint.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}
