package lockfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Installed is something that a server or hook loads, and that a checkout may
// lack: a package in node_modules or a virtual environment, a build output, or
// the package of a program. It is not part of the fingerprint.
type Installed struct {
	Name   string
	SHA256 [sha256.Size]byte
}

func (i Installed) line() string { return hex.EncodeToString(i.SHA256[:]) + " " + i.Name }

func parseInstalled(line string) (Installed, error) {
	sum, name, _ := strings.Cut(line, " ")
	i := Installed{Name: name}
	digest, err := hex.AppendDecode(i.SHA256[:0], []byte(sum))
	if err != nil || len(digest) != sha256.Size || name == "" {
		return Installed{}, fmt.Errorf("%.200q is not a line of the form SHA256 NAME", line)
	}
	return i, nil
}

// inVersion1 leaves out what a lock of version 1 cannot say of an entry's code.
func (e Entry) inVersion1() Entry {
	e.Installed, e.Uncovered, e.Sandbox = nil, nil, nil
	switch {
	case e.Coverage != CoveragePartial:
	case e.Key.Kind.Defined():
		e.Coverage = CoverageDefinition
	default:
		e.Coverage = ""
	}
	return e
}
