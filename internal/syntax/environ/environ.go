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
		if k, value, _ := strings.Cut(pair, "="); k == key || runtime.GOOS == "windows" && strings.EqualFold(k, key) {
			return value
		}
	}
	return ""
}
