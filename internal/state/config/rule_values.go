package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/source/mirror"
	"github.com/extlock/extlock/internal/source/ocirepo"
)

// A rule that could match nothing is refused, since it would seem to hold and would not.

func eachValue(key string, values []string, check func(string) error) error {
	for _, value := range values {
		if err := check(value); err != nil {
			return keyError(key, "has %q, which matches nothing: %v", value, err)
		}
	}
	return nil
}

// CheckDigest fails for text that is no digest by which anything can be denied.
func CheckDigest(digest string) error {
	isHex := func(s string, length int) bool { return len(s) == length && strings.Trim(s, "0123456789abcdef") == "" }
	if isHex(digest, 40) || isHex(strings.TrimPrefix(digest, "sha256:"), 64) {
		return nil
	}
	for prefix, size := range map[string]int{"h1:": 32, "sha1-": 20, "sha512-": 64} {
		if encoded, ok := strings.CutPrefix(digest, prefix); ok {
			if sum, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(sum) == size {
				return nil
			}
		}
	}
	return errors.New("it is no whole h1: fingerprint, commit, sha256: digest or npm integrity")
}

var capabilityClasses = []string{"net", "exec", "env", "read", "write", "install", "tool", "auto"}

func checkCapability(pattern string) error {
	class, subject, _ := strings.Cut(strings.ToLower(pattern), ":")
	switch {
	case strings.Contains(class, "*"):
	case subject == "" || !slices.Contains(capabilityClasses, class):
		return fmt.Errorf(`write it as reports do, such as "net:*" or "exec:curl"; the classes are %s`,
			strings.Join(capabilityClasses, ", "))
	case class == "net" && strings.Contains(subject, "/"):
		return errors.New(`a net capability is a host alone, such as "net:*.example.net"`)
	case class == "net" && (strings.Count(subject, ":") == 1 || strings.ContainsAny(subject, "@[]")):
		return errors.New(`a net capability is a host alone, with no port, user or brackets, such as "net:*.example.net"`)
	case (class == "net" || class == "exec" || class == "env") && strings.ContainsAny(subject, "?{},"):
		return errors.New("only * is special in a pattern, and each capability needs a pattern of its own")
	case class == "exec" && programName(subject) != subject:
		return fmt.Errorf("reports call that program %q", "exec:"+programName(subject))
	case class == "exec" && strings.ContainsAny(subject, "/ "):
		return errors.New(`an exec capability is a program's name alone, such as "exec:curl"`)
	case subject != strings.TrimSpace(subject):
		return errors.New("it holds a space")
	}
	return nil
}

// programName returns a program's name as the scanner gives it: with no ".exe", and for Python with no version.
func programName(name string) string {
	name = strings.TrimSuffix(name, ".exe")
	if version, ok := strings.CutPrefix(name, "python"); ok && strings.Trim(version, "0123456789.w") == "" {
		return "python"
	}
	if name == "pip3" {
		return "pip"
	}
	return name
}

// CheckWaiver fails for a waiver that could cover nothing.
func CheckWaiver(rule, digest, reason string) error {
	return waiverSection{Rule: rule, Digest: digest, Reason: reason}.validate()
}

func checkMirror(address string) error {
	if !strings.Contains(address, "://") {
		return nil
	}
	if _, err := mirror.Open(address, ocirepo.User{}, nil); err != nil {
		return keyError("mirror", "cannot be used: %v", err)
	}
	return nil
}
