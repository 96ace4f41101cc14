package definition

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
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

// TreeDigest is what an approval names beside a fingerprint. Where nothing is installed, it is the [CodeDigest].
func TreeDigest(all []lockfile.Code, installed []lockfile.Installed) string {
	lines := CodeLines(all)
	for _, each := range installed {
		lines = append(lines, fmt.Sprintf("installed %x %s", each.SHA256, each.Name))
	}
	return digest(lines)
}

// Digests returns those of some packages' files and wheels, which their pins do not have.
func Digests(code lockfile.Code) (digests []string) {
	for _, p := range code.Packages {
		digests = append(digests, p.Digest)
		for _, wheel := range p.Wheels {
			digests = append(digests, "sha256:"+wheel)
		}
	}
	return digests
}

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
