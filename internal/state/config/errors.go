package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// A placedError is about a key, which [offsetOf] can find.
type placedError struct {
	key     string
	message string
}

func (e *placedError) Error() string { return e.message }

func keyError(key, format string, args ...any) error {
	return &placedError{key: key, message: key + " " + fmt.Sprintf(format, args...)}
}

func unknownKey(key string) error {
	name := key[strings.LastIndex(key, ".")+1:]
	has := func(t reflect.Type) bool {
		return slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
			return f.Tag.Get("mapstructure") == name || strings.EqualFold(f.Name, name)
		})
	}
	hint := ""
	switch {
	case has(reflect.TypeFor[file]()):
		hint = "; it belongs at the top of the file, above every table"
	case has(reflect.TypeFor[policySection]()):
		hint = "; it belongs under [policy]"
	}
	return keyError(key, "is not a setting%s", hint)
}

// place names the file and line, or the variable, that an error is about.
func (l *Layer) place(err error, data []byte) error {
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		cause := conf.TOMLError(data, syntax)
		switch {
		case regexp.MustCompile(`(?m)^<{7}`).Match(data):
			cause.Reason = "holds git conflict markers; keep both sides' tables, then run: extlock lock"
		case bytes.IndexByte(data, 0) >= 0 || !utf8.Valid(data):
			cause.Reason = "is not UTF-8; save it as UTF-8"
		}
		return fmt.Errorf("%s:%d: %s", l.Path, cause.Line, cause.Reason)
	}
	placed, ok := errors.AsType[*placedError](err)
	if !ok {
		return fmt.Errorf("%s: %w", l.Path, err)
	}
	if name := l.variables[placed.key] + l.variables["policy."+placed.key]; name != "" {
		return fmt.Errorf("%s: %w", name, placed)
	}
	if at, ok := offsetOf(data, placed.key); ok {
		return fmt.Errorf("%s:%d: %w", l.Path, 1+bytes.Count(data[:at], []byte("\n")), placed)
	}
	return fmt.Errorf("%s: %w", l.Path, placed)
}

// offsetOf finds a key such as "extension[2].hosts": the third such table, and
// the first hosts after it. The decoder keeps no positions.
func offsetOf(data []byte, key string) (offset int, ok bool) {
	for step := range strings.SplitSeq(key, ".") {
		name, index, _ := strings.Cut(strings.TrimSuffix(step, "]"), "[")
		nth, _ := strconv.Atoi(index) // without one, the first
		pattern := regexp.MustCompile(`(?im)^[ \t\[]*["']?` + regexp.QuoteMeta(name) + `["']?[ \t]*[=\].]`)
		if at := pattern.FindAllIndex(data[offset:], nth+1); len(at) > 0 {
			offset, ok = offset+at[len(at)-1][0], true
		}
	}
	return offset, ok
}
