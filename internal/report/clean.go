package report

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extlock/extlock/internal/syntax/secret"
)

// minSecret keeps a credential such as "1" from blanking out a report.
const minSecret = 6

// Redacted returns a deep copy of v with every string cleared of credentials:
// those that look like one, and the known ones. It walks by reflection, so
// that a field added later cannot be forgotten.
func Redacted[T any](v T, known ...string) T {
	known = slices.DeleteFunc(slices.Clone(known), func(s string) bool { return len(s) < minSecret })
	slices.SortFunc(known, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, s := range slices.Compact(known) {
		pairs = append(pairs, s, secret.Redacted)
	}
	redact := secret.Redact
	if pairs != nil {
		replacer := strings.NewReplacer(pairs...)
		redact = func(s string) string { return secret.Redact(replacer.Replace(s)) }
	}
	rewrite(reflect.ValueOf(&v).Elem(), redact)
	return v
}

// rewrite changes v in place, after copying whatever it points to. A nil slice
// becomes an empty one, so that JSON has a list there and never null.
func rewrite(v reflect.Value, f func(string) string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(f(v.String()))
	case reflect.Pointer:
		if !v.IsNil() {
			fresh := reflect.New(v.Type().Elem())
			fresh.Elem().Set(v.Elem())
			rewrite(fresh.Elem(), f)
			v.Set(fresh)
		}
	case reflect.Slice:
		fresh := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(fresh, v)
		for i := range fresh.Len() {
			rewrite(fresh.Index(i), f)
		}
		v.Set(fresh)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				rewrite(field, f)
			}
		}
	case reflect.Map, reflect.Interface:
		panic("report: cannot redact a " + v.Type().String())
	}
}

// clean is the copy of a report that a format may write.
func (r *Report) clean() *Report {
	c := Redacted(r, r.Secrets...)
	c.Secrets = nil
	return c
}

// invisible reports whether a terminal would act on r, or a reader miss it.
func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Co) || 0xe0000 <= r && r <= 0xe01ef
}

// Visible returns s as one line in which every character can be seen.
func Visible(s string) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, invisible) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t':
			b.WriteByte(' ')
		case invisible(r):
			fmt.Fprintf(&b, "<U+%04X>", r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Message makes any text fit for stderr or a log. Lines after the first are
// indented, so that an extension's text cannot pose as a message of its own.
func Message(s string) string {
	lines := strings.Split(secret.Redact(s), "\n")
	for i, line := range lines {
		lines[i] = Visible(line)
	}
	return strings.Join(lines, "\n  ")
}
