package report

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// saying returns a report with s wherever an extension or a lock can put text.
func saying(s string) *Report {
	finding := verify.Judgement{Verdict: extlock.Block, Waiver: s,
		Finding: extlock.Finding{Rule: "download-exec", Severity: extlock.High, Path: s, Line: 1, Message: s, Excerpt: s,
			Reach: extlock.ReachAuto, Via: extlock.NewChain("hooks.json", s), Origin: s}}
	steps, pair, sets := []Step{{Why: "Undo it", Command: s}}, &Pair{Old: s, New: s}, Sets{Added: []string{s}, Removed: []string{s}}
	plugin := Extension{
		Kind: extlock.Plugin, Name: s, Path: "/repo/" + s, Hosts: []string{s}, State: "active",
		Verdict: extlock.Block, Key: s, Digest: "h1:x",
		Description: s, Reference: s, Definition: s, Runs: []string{s, "https://" + s},
		Capabilities: []extlock.Capability{extlock.Capability(s)},
		Pin:          extlock.Pin{Type: extlock.SourceGit, Source: s, URL: s, Version: s, Path: s},
		Claim:        &Claim{Installer: s, Reference: s, Version: s},
		Signature:    extlock.Signature{Status: extlock.Verified, Signers: []extlock.Signer{{Identity: s}}},
		Changes:      []extlock.Change{{Path: s, Type: extlock.Added, Detail: s}},
		Findings:     []verify.Judgement{finding, finding}, Next: steps,
		Diff:      &Diff{Source: pair, Version: pair, Signer: pair, Definition: pair, Capabilities: sets},
		Patches:   []Patch{{Path: s + "/", Hunks: "+" + s + "\n-" + s + "\n " + s + "\n" + s}, {Path: s, Omitted: s}},
		Uncovered: []string{s}, Sandbox: &extlock.Grants{Read: []string{s}}, Approval: &Approval{By: s, Note: s},
	}
	part := plugin
	part.Kind, part.Parent = extlock.MCP, "plugin "+s
	r := New("diff", "/repo", "/home/me")
	r.Add(plugin, part)
	r.AddProblems(extlock.Problem{Path: s, Message: s})
	r.Notes, r.SetAside = []Note{{About: s, Judgement: finding, Next: steps}}, []Move{{From: s, To: s}}
	return r
}

// crowd returns an audit of n extensions, of which every tenth is blocked.
func crowd(n int) *Report {
	r := New("audit", "/repo", "/home/me")
	for i := range n {
		e := Extension{
			Kind: extlock.Skill, Name: fmt.Sprint("skill-", i), Path: fmt.Sprint("/repo/skills/", i),
			Hosts: []string{"codex"}, State: "active", Verdict: extlock.Pass,
		}
		if i%10 == 9 {
			e.Verdict = extlock.Block
			e.Findings = []verify.Judgement{{Verdict: extlock.Block,
				Finding: extlock.Finding{Rule: "drift", Severity: extlock.High, Message: "differs"}}}
		}
		r.Add(e)
	}
	return r
}

func written(tb interface{ Fatal(...any) }, format Format, r *Report) string {
	var out strings.Builder
	if err := format(&out, r, Style{Version: "v1"}); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func TestNoFormatShowsASecretOrAControlCharacter(t *testing.T) {
	token, known := "ghp"+"_"+"Zq81LmXw4TbR7cVn2KdY9sHe5JfA3uGo6PiB", "correct-horse"
	r := saying("marker " + token + " " + known + " \x1b[2J \u202e \U000e0041 \x00 \xff \r end")
	r.Secrets = []string{known}
	for _, name := range FormatNames {
		out := written(t, FormatNamed(name), r)
		if !strings.Contains(out, "marker") {
			t.Errorf("%s lacks the harmless text", name)
		}
		for _, bad := range []string{token[4:], known, "\x1b", "\u202e", "\U000e0041", "\x00", "\xff", "\r"} {
			if strings.Contains(out, bad) {
				t.Errorf("%s holds %q", name, bad)
			}
		}
		if again := written(t, FormatNamed(name), r); again != out {
			t.Errorf("%s differs from one call to the next", name)
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	r := crowd(1000)
	for _, name := range FormatNames {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := FormatNamed(name)(io.Discard, r, Style{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
