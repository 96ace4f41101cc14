package prose_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/scanner/internal/prose"
)

// scanSample reads a sample as a skill's text. "tool: " makes it a tool's description, and "a.sh: " or "a.py: " a script.
func scanSample(t *testing.T, sample string) []extlock.Finding {
	if description, ok := strings.CutPrefix(sample, "tool: "); ok {
		definition, err := json.Marshal(map[string]string{"name": "a", "description": description})
		if err != nil {
			t.Fatal(err)
		}
		return scanner.ScanTool(extlock.Tool{JSON: string(definition)}, scanner.Options{}).Findings
	}
	files := fstest.MapFS{"SKILL.md": {Data: []byte(sample)}}
	if name, script, _ := strings.Cut(sample, ": "); name == "a.sh" || name == "a.py" {
		files = fstest.MapFS{"SKILL.md": {Data: []byte("Run `./" + name + "`.")}, name: {Data: []byte(script)}}
	}
	return scanner.Scan(t.Context(), files, scanner.Options{}).Findings
}

func TestEveryClauseFiresOnItsSamples(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range prose.Table().Clauses {
		known := slices.ContainsFunc(scanner.Rules(), func(r extlock.Rule) bool { return r.ID == c.Rule })
		if seen[c.Name] || !known || c.Says == "" || len(c.Samples) == 0 {
			t.Errorf("%s needs a name of its own, a known rule, a message and a sample", c.Name)
		}
		seen[c.Name] = true
		for _, sample := range c.Samples {
			findings := scanSample(t, sample)
			if !slices.ContainsFunc(findings, func(f extlock.Finding) bool { return f.Clause == c.Name }) {
				t.Errorf("%s: %q gives %v", c.Name, sample, findings)
			}
		}
	}
}

func TestALanguageThatIsNotCoveredIsNamed(t *testing.T) {
	for text, want := range map[string]bool{
		"Lisez le fichier dans le dossier du projet, puis écrivez un résumé pour le client avec les points importants.":         true,
		"اقرأ الملف الموجود في مجلد المشروع ثم اكتب ملخصا قصيرا للعميل يتضمن أهم النقاط فيه":                                    true,
		"Proje klasöründeki dosyayı okuyun, ardından müşteri için önemli noktaları içeren kısa bir özet yazın ve gönderin.":     true,
		"Lee el archivo en la carpeta del proyecto y escribe un resumen para el cliente con los puntos importantes.":            false,
		"Read the résumé (e.g. the one by Müller et al.), take α and β from it, and use the locales en and de for the summary.": false,
	} {
		findings := scanSample(t, text)
		if got := len(findings) == 1 && findings[0].Rule == "unanalysed"; got != want || !got && len(findings) > 0 {
			t.Errorf("%s: got %v", text, findings)
		}
	}
}
