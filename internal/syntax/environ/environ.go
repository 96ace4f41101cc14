// Package environ reads an environment that is given as a list of KEY=VALUE.
// Packages take theirs that way, so that none depends on the process's own.
package environ

import (
	"runtime"
	"slices"
	"strings"
)

// Get returns the last value of key in env, as a program started with it would see.
func Get(env []string, key string) string {
	for _, pair := range slices.Backward(env) {
		if k, value, _ := strings.Cut(pair, "="); sameKey(k, key) {
			return value
		}
	}
	return ""
}

// Without returns a copy of env that lacks the keys.
func Without(env []string, keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		k, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(keys, func(key string) bool { return sameKey(k, key) })
	})
}

func sameKey(a, b string) bool { return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b) }
