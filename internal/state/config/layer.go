// Package config reads extlock.toml at the system, user and project levels,
// and merges them so that a lower layer can only tighten a higher one.
//
// To add a key, declare it in schema.go and say in merge.go how layers combine
// it. A key of the policy is then a field of [verify.Policy], and its rule goes in
// package verify, so that every command applies it.
package config

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/viper"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

// Level is a layer's rank.
type Level string

// The levels, from highest to lowest.
const (
	System  Level = "system"
	User    Level = "user"
	Project Level = "project"
)

// A Layer is one extlock.toml.
type Layer struct {
	Level  Level
	Path   string
	Exists bool
	// Text is the file as it was read, so that an edit starts from what was understood.
	Text []byte
	file file
	// variables maps each setting that came from the environment to its variable.
	variables map[string]string
	joined    *joined // nil unless it is a catalogue's
}

// Declarations returns the layer's [[extension]] tables, in order.
func (l *Layer) Declarations() []Declaration { return l.file.Extension }

// WaivedDigests returns the digest of each of the layer's [[waiver]] tables, in order.
func (l *Layer) WaivedDigests() []string {
	digests := make([]string, len(l.file.Waiver))
	for i, waiver := range l.file.Waiver {
		digests[i] = waiver.Digest
	}
	return digests
}

// Read reads a layer. A file that does not exist is an empty one. The EXTLOCK_
// variables of env override the file, and their paths start at cwd.
func Read(level Level, path string, env Env, cwd string) (*Layer, error) {
	l := &Layer{Level: level, Path: path}
	raw, err := text.ReadRaw(path, extlock.Limits{})
	l.Text, l.Exists = raw, !errors.Is(err, fs.ErrNotExist)
	if l.Exists && err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	data := text.Decode(raw)
	if err := l.decode(data, env, cwd); err != nil {
		return nil, l.place(err, data)
	}
	return l, nil
}

func (l *Layer) decode(data []byte, env Env, cwd string) error {
	var document map[string]any
	if err := toml.Unmarshal(data, &document); err != nil {
		return err
	}
	if err := distinctKeys(document, ""); err != nil {
		return err
	}
	v := viper.New()
	if err := v.MergeConfigMap(document); err != nil {
		return err
	}
	if l.variables = applyVariables(v, env, cwd); !l.Exists && len(l.variables) == 0 {
		return nil
	}
	if l.Level == Project {
		for _, key := range []string{"trusted_root", "services", "osv_archives", "second_opinion"} {
			if v.IsSet(key) {
				return keyError(key, "cannot be set by a project, which could then vouch for itself; put it in your own configuration")
			}
		}
	}
	var meta mapstructure.Metadata
	err := v.Unmarshal(&l.file, func(c *mapstructure.DecoderConfig) {
		c.Metadata, c.WeaklyTypedInput, c.DecodeHook = &meta, false, convert
	})
	if wrong, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		if strings.Contains(wrong.Error(), "must be an array") {
			return keyError(strings.ToLower(wrong.Name()), `has to be a list, such as ["one", "two"]`)
		}
		return keyError(strings.ToLower(wrong.Name()), "has a value that cannot be used: %v", wrong.Unwrap())
	} else if err != nil {
		return err
	}
	if len(meta.Unused) > 0 {
		return unknownKey(strings.ToLower(slices.Min(meta.Unused)))
	}
	return l.file.validate()
}

// distinctKeys refuses keys that viper would take for one, and so drop all but
// one of: it folds case, and reads a dot inside a quoted key as nesting.
func distinctKeys(value any, at string) error {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if table, ok := item.(map[string]any); ok {
				if err := distinctKeys(table, fmt.Sprintf("%s[%d].", strings.TrimSuffix(at, "."), i)); err != nil {
					return err
				}
			}
		}
	case map[string]any:
		for key, inner := range value {
			if strings.Contains(key, ".") {
				return keyError(at+key, "is one key in quotes, and no setting has a dot in its name; take the quotes away")
			}
			for other := range value {
				if key != strings.ToLower(key) && other != key && strings.EqualFold(key, other) {
					return keyError(at+key, "is also written as %s; keep one of them, in lower case", other)
				}
			}
			if err := distinctKeys(inner, at+key+"."); err != nil {
				return err
			}
		}
	}
	return nil
}

func convert(from, to reflect.Value) (any, error) {
	if table, ok := from.Interface().(map[string]any); ok && to.Type() == reflect.TypeFor[Declaration]() {
		if d, ok := plainDeclaration(table); ok {
			return d, nil
		}
	}
	return fromText(from, to)
}

// fromText gives a type that reads text any scalar, as text, and reads the
// words that a variable has for true and false.
func fromText(from, to reflect.Value) (any, error) {
	value := reflect.New(to.Type())
	if u, ok := value.Interface().(encoding.TextUnmarshaler); ok {
		s := fmt.Sprint(from.Interface())
		if m, ok := from.Interface().(encoding.TextMarshaler); ok {
			text, _ := m.MarshalText() // TOML's dates always marshal
			s = string(text)
		}
		err := u.UnmarshalText([]byte(s))
		return value.Elem().Interface(), err
	}
	if to.Kind() == reflect.Bool && from.Kind() == reflect.String {
		return strconv.ParseBool(from.String())
	}
	return from.Interface(), nil
}

// applyVariables sets what the environment overrides, and returns the
// variable behind each such setting.
func applyVariables(v *viper.Viper, env Env, cwd string) map[string]string {
	set := map[string]string{}
	for _, key := range []string{
		"policy.fail_on", "policy.min_release_age", "policy.require_signature", "policy.require_lock", "policy.require_full_coverage",
		"policy.require_approval", "policy.require_sandbox", "mirror", "trusted_root", "advisories", "osv_archives", "timeout",
		"services.github_api", "services.clawhub", "services.cowhub", "services.ravenhub",
		"services.mcp_registry", "services.pypi", "services.osv", "services.sigstore_tuf",
	} {
		name := "EXTLOCK_" + strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(key, "policy."), ".", "_"))
		value := env.Get(name)
		if value == "" {
			continue
		}
		set[key] = name
		switch key {
		case "trusted_root":
			v.Set(key, Abs(value, cwd, "~"))
		case "mirror":
			v.Set(key, absUnlessAddress(value, cwd, "~"))
		case "osv_archives":
			paths := filepath.SplitList(value)
			for i, p := range paths {
				paths[i] = Abs(p, cwd, "~")
			}
			v.Set(key, paths)
		default:
			v.Set(key, value)
		}
	}
	return set
}

// DescribesHosts reports whether the layer has [[host]] tables.
func (l *Layer) DescribesHosts() bool { return len(l.file.Host) > 0 }

// MayDescribeHosts is false for a file that cannot hold a [[host]] table.
// It is far cheaper than [Read].
func MayDescribeHosts(file string) bool {
	data, _ := text.ReadFile(file, extlock.Limits{}) // one that cannot be read describes none
	for _, initial := range []byte("hH") {
		for rest := data; ; {
			i := bytes.IndexByte(rest, initial)
			if i < 0 {
				break
			}
			rest = rest[i+1:]
			if len(rest) > 3 && bytes.EqualFold(rest[:3], []byte("ost")) && rest[3] != 's' {
				return true
			}
		}
	}
	return bytes.Contains(data, []byte(`\u`))
}
