package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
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

func checkDigest(digest string) error {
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
	case class == "exec" && strings.ContainsAny(subject, "/ "):
		return errors.New(`an exec capability is a program's name alone, such as "exec:curl"`)
	case subject != strings.TrimSpace(subject):
		return errors.New("it holds a space")
	}
	return nil
}
