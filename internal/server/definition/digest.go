package definition

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/lockfile"
)

// CodeLines lists images and packages as a lock does.
func CodeLines(all []lockfile.Code) []string {
	var lines []string
	for _, code := range all {
		if code.Image != "" {
			lines = append(lines, "oci "+code.Image)
		}
		for _, p := range code.Packages {
			line, _ := p.MarshalText() // it was valid when it was resolved
			lines = append(lines, string(line))
		}
	}
	return lines
}

// CodeDigest is what a waiver names for a finding in locked code. Since people
// write it down, it can never change.
func CodeDigest(all []lockfile.Code) string { return digest(CodeLines(all)) }

// ToolsDigest is [CodeDigest] for recorded tools.
func ToolsDigest(tools []extlock.Tool) string {
	lines := make([]string, len(tools))
	for i, t := range tools {
		lines[i] = string(t.Kind) + " " + t.Digest
	}
	return digest(lines)
}

func digest(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n") + "\n"))
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}
