package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/report"
)

// printLines writes a first line, and the others indented below it.
func printLines(out io.Writer, lines ...string) error {
	_, err := fmt.Fprintln(out, report.Message(strings.Join(lines, "\n")))
	return err
}

func counted(approvals, revocations int) string {
	return report.Plural(approvals, "approval") + " and " + report.Plural(revocations, "revocation")
}

func printRevoked(out io.Writer, r command.Revoked) error {
	switch {
	case r.Already:
		return printLines(out, r.What+" is revoked already")
	case r.DryRun:
		return printLines(out, r.What+" would be revoked; "+r.Reach())
	}
	return printLines(out, "revoked "+r.What+"; "+r.Reach(), "wrote "+r.File, "That counts once the catalogue is published.")
}

func printPublished(out io.Writer, p command.Published) error {
	lines := []string{"would publish " + counted(p.Approvals, p.Revocations)}
	if !p.DryRun {
		lines = []string{"published " + counted(p.Approvals, p.Revocations), "wrote " + p.File}
	}
	if p.To != "" && !p.DryRun {
		lines = append(lines, "pushed to "+p.To)
	}
	if p.Key != "" {
		lines = append(lines, "with the key "+p.Key)
	}
	if len(p.Lifted) > 0 {
		lines = append(lines, "no longer revoked: "+strings.Join(p.Lifted, ", "))
	}
	return printLines(out, lines...)
}

func printRotated(out io.Writer, r command.Rotated) error {
	if r.DryRun {
		return printLines(out, "would hand the catalogue over to the key "+r.To)
	}
	return printLines(out, "handed the catalogue over to the key "+r.To, "wrote "+r.File, "Commit that file, and publish with the new key.")
}

func printSynced(out io.Writer, s command.Synced) (err error) {
	if len(s.Catalogs) == 0 {
		return printLines(out, "no catalogue is configured; a [[catalog]] table in extlock.toml names one")
	}
	for _, c := range s.Catalogs {
		head := map[extlock.Verdict]string{extlock.Pass: "✓ ", extlock.Incomplete: "? ", extlock.Block: "✗ "}[c.Verdict] + c.Source
		if c.Updated && s.DryRun {
			head += "  would be updated"
		} else if c.Updated {
			head += "  updated"
		}
		lines := append([]string{head}, c.Problems...)
		if c.ID != "" {
			times := fmt.Sprintf("published at %s, and last synced at %s", c.Published.Format(time.RFC3339), c.Checked.Format(time.RFC3339))
			lines = append(lines, "this machine has "+counted(c.Approvals, c.Revocations), times, "signed by "+c.Signer)
		}
		err = printLines(out, lines...)
	}
	return err
}
