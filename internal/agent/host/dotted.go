package host

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/secret"
)

// The names that this file gives to values are part of version 2 of the lock format.

// A match is a value that a path leads to.
type match struct {
	conf.Member
	name    string
	pointer []string
}

// matches returns the values at a path of the form that [risk] describes.
func matches(doc *conf.Value, pattern string) []match {
	if doc == nil {
		return nil
	}
	return match{Member: conf.Member{Value: doc}}.follow(strings.Split(strings.ToLower(pattern), "."))
}

func (m match) follow(steps []string) (found []match) {
	if len(steps) == 0 {
		return []match{m}
	}
	if steps[0] == "[]" || steps[0] == "**" {
		for i, item := range m.Value.List() {
			found = append(found, m.item(i, item, len(steps) == 1).follow(after(steps))...)
		}
	}
	if steps[0] == "**" {
		found = append(found, m.follow(steps[1:])...)
	}
	for _, field := range m.Value.Fields() {
		key := strings.ToLower(field.Key)
		// VS Code writes several steps as one key.
		joined := strings.Count(key, ".") + 1
		switch {
		case steps[0] == "**" || steps[0] != "[]" && fits(steps[0], key):
			found = append(found, m.field(field, label(field.Key)).follow(after(steps))...)
		case joined > 1 && joined <= len(steps) && key == strings.Join(steps[:joined], "."):
			found = append(found, m.field(field, field.Key).follow(steps[joined:])...)
		}
	}
	return found
}

// after returns the steps that are left once the first has been taken.
func after(steps []string) []string {
	if steps[0] == "**" {
		return steps
	}
	return steps[1:]
}

func (m match) field(field conf.Member, name string) match {
	return match{field, strings.TrimPrefix(m.name+"."+name, "."), append(slices.Clip(m.pointer), field.Key)}
}

// item names a list's item by its content and never by its place, so that reordering changes nothing.
func (m match) item(i int, item *conf.Value, last bool) match {
	next := match{conf.Member{Key: m.Key, Value: item}, m.name, append(slices.Clip(m.pointer), strconv.Itoa(i))}
	if id := item.First("id", "name", "toolName").Str(); id != "" {
		next.name += "[" + label(id) + "]"
	} else if last {
		next.name += "[" + label(item.Scalar()) + "]"
	}
	return next
}

// fits reports whether a key matches a step that has at most one * in it.
func fits(step, key string) bool {
	prefix, suffix, wild := strings.Cut(step, "*")
	rest, ok := strings.CutPrefix(key, prefix)
	return ok && (wild && strings.HasSuffix(rest, suffix) || !wild && rest == "")
}

// label returns text as it may stand in a key, which is written into a lock.
// What could be a path or hold a credential is replaced by a digest.
func label(text string) string {
	const longest = 48
	unusual := strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-*:()~ ", r)
	})
	if !unusual && len(text) <= longest && secret.Redact(text) == text {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}
