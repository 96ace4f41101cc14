// Package flow judges behaviour. The readers of each language turn source text
// into [Value]s and report what is done with them (read, sent, written, run);
// this package decides which of those acts are findings and capabilities, so
// that the same act gets the same answer in every language.
package flow

import "strings"

// Taint says where a value came from.
type Taint uint16

// The origins that matter.
const (
	Secret   Taint = 1 << iota // the content of a credential store
	Dotenv                     // a whole .env file
	Environ                    // the whole environment
	Key                        // one credential from the environment
	Keys                       // credentials of several vendors
	Private                    // history, conversation, clipboard, documents
	Machine                    // user name, host name and the like
	Download                   // a reply from the network
	Socket                     // a raw connection, or what was read from it
	Decoded                    // text that was encoded in the bundle
	Locked                     // unpacked with a password
	Shell                      // the streams of an interactive shell
	Event                      // what a host gives a hook on standard input
	Listing                    // every repository, bucket or the like that an account has
	Packed                     // encoded or compressed by the code itself
	Answer                     // what a downloaded command printed

	// Sensitive is what must not leave the machine.
	Sensitive = Secret | Dotenv | Environ | Keys | Private
)

// MaxText bounds the text of a computed value, so that doubling a string in a
// loop costs nothing. Literals may be longer.
const MaxText = 16 << 10

// Hole stands in a value's text for a part that is not known. A part that has
// a name is written ${name}. Both are valid shell, so that a command which is
// only partly known can still be parsed.
const Hole = "${_}"

// A Value is what is known about a string, a stream or an object. At four
// words, the compiler keeps it in registers.
type Value struct {
	Text  string
	from  *provenance
	Taint Taint
}

// A provenance is never changed once it is made.
type provenance struct {
	source, url string
	file        *File // with at, where the value came in
	at          int
	issuers     issuers // of the keys that were merged into it
}

// From returns a value from a sensitive source, which is named for messages.
func From(t Taint, source string) Value { return Value{Taint: t, from: &provenance{source: source}} }

// FromURL returns a value that came over the network.
func FromURL(t Taint, url string) Value { return Value{Taint: t, from: &provenance{url: url}} }

// Source names v's sensitive origin.
func (v Value) Source() string {
	if v.from == nil {
		return ""
	}
	return v.from.source
}

// URL returns where a download came from.
func (v Value) URL() string {
	if v.from == nil {
		return ""
	}
	return v.from.url
}

// Text returns a constant.
func Text(s string) Value { return Value{Text: s} }

// Is reports whether v has any of the given origins.
func (v Value) Is(t Taint) bool { return v.Taint&t != 0 }

// Known reports whether all of v's text is known.
func (v Value) Known() bool { return v.Text != "" && !strings.Contains(v.Text, "${") }

// Opaque reports whether none of v's text is known.
func (v Value) Opaque() bool {
	t := strings.TrimSpace(v.Text)
	return t == "" || strings.HasPrefix(t, "${") && strings.IndexByte(t, '}') == len(t)-1
}

// With returns v with the origins of w added.
func (v Value) With(w Value) Value {
	if w.Taint == 0 {
		return v
	}
	return v.merge(w)
}

func (v Value) merge(w Value) Value {
	if v.from == nil {
		v.from = w.from
	} else if w.from != nil && w.from != v.from {
		merged := *v.from
		if v.Is(Key) && w.Is(Key) && merged.source != w.from.source {
			a, b := issuerOf(merged.source), issuerOf(w.from.source)
			if a != 0 && b != 0 && a != b {
				v.Taint |= Keys
			}
			merged.issuers |= a | b
		}
		if w.from.source != "" &&
			(merged.source == "" || !v.Is(Sensitive) && (w.Is(Sensitive) || w.Is(Key) && vendorOf(merged.source) == nil)) {
			merged.source, merged.file, merged.at = w.from.source, w.from.file, w.from.at
		}
		merged.issuers |= w.from.issuers
		if merged.file == nil {
			merged.file, merged.at = w.from.file, w.from.at
		}
		if merged.url == "" {
			merged.url = w.from.url
		}
		if merged != *v.from {
			v.from = new(merged)
		}
	}
	v.Taint |= w.Taint
	return v
}

// Origin returns v without its text: the result of computing something from v.
func (v Value) Origin() Value { v.Text = ""; return v }

// Retext returns v with other text.
func (v Value) Retext(s string) Value { v.Text = s; return v }

// Plus returns v followed by w.
func (v Value) Plus(w Value) Value {
	switch {
	case v.Text == "":
		v.Text = w.Text
	case len(v.Text)+len(w.Text) <= MaxText:
		v.Text += w.Text
	}
	return v.With(w)
}

// Shown returns v with a hole in place of unknown text.
func (v Value) Shown() Value {
	if v.Text == "" {
		v.Text = Hole
	}
	return v
}

// Narrowed returns one field of v. One field of the environment or of a .env
// file is an ordinary setting.
func (v Value) Narrowed() Value {
	v.Text = ""
	v.Taint &^= Environ | Dotenv | Keys
	return v
}

// Field returns the field of v that has a given name. The name or id of
// something that the agent did says little of what it did.
func (v Value) Field(name string) Value {
	if v.Is(Event) && (HasSuffix(name, "name", "Name", "_id", "Id", "_type", "skill", "model", "version")) {
		v.Taint &^= Event
	}
	return v.Narrowed()
}

// Origins returns a value without text that has the origins of them all.
func Origins(values []Value) (out Value) {
	for _, v := range values {
		out = out.With(v)
	}
	return out
}

// Join returns the values with sep between them.
func Join(values []Value, sep string) Value {
	var out Value
	var text strings.Builder
	for i, v := range values {
		out = out.With(v)
		if i > 0 && text.Len() > MaxText {
			continue
		}
		if i > 0 {
			text.WriteString(sep)
		}
		text.WriteString(v.Text)
	}
	return out.Retext(text.String())
}

// Either returns one value that stands for any of several, as a loop's
// variable does: it has all their origins, and the text that matters most.
func Either(values []Value) Value {
	var out, names Value
	best := 0
	for i, v := range values {
		out = out.With(v)
		if i >= 64 {
			continue
		}
		if Identifier(v.Text) && v.Text[0] < 'a' && SecretName(v.Text) { // names to be looked up
			names = names.With(From(Key, v.Text))
			out.Taint |= names.Taint & Keys
		}
		if rank := Interest(v.Text); rank > best {
			best, out.Text = rank, v.Text
		}
	}
	return out.Shown()
}

// Interest ranks text by how much it could matter as a path, a name or a URL.
func Interest(text string) int {
	if text == "" {
		return 0
	}
	if _, kind := Store(text); kind != 0 {
		return 4 + int(kind&Secret)
	}
	if place, _ := PlaceOf(text); place != Elsewhere || Precious(text) && len(text) > 1 {
		return 3
	}
	if strings.Contains(text, "://") || text[len(text)-1] < 'a' && Identifier(text) && SecretName(text) && vendorOf(text) != nil {
		return 2
	}
	return 1
}
