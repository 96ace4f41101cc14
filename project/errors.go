package project

import (
	"regexp"
	"strings"
	"sync"

	"github.com/extlock/extlock/internal/report"
)

// A callError is an error of the commands, worded for a program's author. It
// names fields in place of flags, and holds no credential or control character.
type callError struct{ error }

func (e callError) Error() string {
	lines := strings.Split(e.error.Error(), "\n")
	for i, line := range lines {
		lines[i] = report.Message(withFields(line))
	}
	return strings.Join(lines, "\n")
}

func (e callError) Unwrap() error { return e.error }

// fields has the field that stands for each of the commands' flags.
var fields = map[string]string{
	"-C":                        "Options.Dir",
	"--home":                    "Options.Home",
	"--global":                  "Options.Global",
	"--offline":                 "Options.Offline",
	"--trust":                   "Options.Trust",
	"--skill":                   "Request.Skills",
	"--name":                    "Request.Name",
	"--kind":                    "Request.Kind",
	"--env":                     "Request.Env",
	"--host":                    "Hosts",
	"--key":                     "Signer.Key",
	"--bundle":                  "Signer.Bundle",
	"--trusted-root":            "Signer.TrustedRoot",
	"--certificate-identity":    "Signer.Identity",
	"--certificate-oidc-issuer": "Signer.Issuer",
}

// flagOrCommand matches a flag, or else a command to type, which keeps its flags.
var flagOrCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^| )(extlock .*|--?[A-Za-z-]+)`) })

func withFields(line string) string {
	return flagOrCommand().ReplaceAllStringFunc(line, func(match string) string {
		flag := strings.TrimPrefix(match, " ")
		if field, ok := fields[flag]; ok {
			return strings.TrimSuffix(match, flag) + field
		}
		return match
	})
}
