// Package decode undoes the encodings that hide text. Each codec returns its
// result and whether the input was well formed.
package decode

import (
	"compress/bzip2"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/extlock/extlock/scanner/internal/keyword"
)

func without(s, set string) string {
	if !strings.ContainsFunc(set, func(r rune) bool { return strings.ContainsRune(s, r) }) { // far quicker than ContainsAny on long text
		return s
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(set, r) {
			return -1
		}
		return r
	}, s)
}

// Base64 decodes either alphabet, padded or not, and base32. PowerShell's
// UTF-16 comes out as UTF-8.
func Base64(s string) (string, bool) {
	s = without(strings.TrimRight(s, "=\r\n"), " \t\r\n=")
	var data []byte
	var err error
	switch {
	case len(s) >= 16 && strings.Trim(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == "":
		data, err = base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(s)
	case strings.Contains(s, "-") || strings.Contains(s, "_"):
		data, err = base64.RawURLEncoding.DecodeString(s)
	default:
		data, err = base64.RawStdEncoding.DecodeString(s)
	}
	if err != nil {
		return "", false
	}
	if len(data) >= 4 && data[0] != 0 && data[1] == 0 && data[3] == 0 {
		data = slices.DeleteFunc(data, func(b byte) bool { return b == 0 })
	}
	return string(data), true
}

// Hex decodes pairs of hexadecimal digits.
func Hex(s string) (string, bool) {
	data, err := hex.DecodeString(without(s, " \t\r\n"))
	if err != nil {
		return "", false
	}
	return string(data), true
}

// Percent decodes a URL's escapes.
func Percent(s string) (string, bool) {
	out, err := url.PathUnescape(s)
	return out, err == nil
}

// Reverse returns s backwards.
func Reverse(s string) (string, bool) {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes), true
}

// Rot13 moves each letter half way round the alphabet.
func Rot13(s string) (string, bool) {
	return strings.Map(func(r rune) rune {
		switch lower := r | 0x20; {
		case lower >= 'a' && lower <= 'm':
			return r + 13
		case lower >= 'n' && lower <= 'z':
			return r - 13
		}
		return r
	}, s), true
}

// Inflate decompresses gzip, zlib, bzip2 or raw deflate, to at most 8 times
// the input and 4 KiB, so that a bomb costs no more than its size.
func Inflate(s string) (string, bool) {
	var r io.Reader
	var err error
	switch in := strings.NewReader(s); {
	case strings.HasPrefix(s, "\x1f\x8b"):
		r, err = gzip.NewReader(in)
	case strings.HasPrefix(s, "x"):
		r, err = zlib.NewReader(in)
	case strings.HasPrefix(s, "BZh"):
		r = bzip2.NewReader(in)
	default:
		r = flate.NewReader(in)
	}
	if err != nil {
		return "", false
	}
	data, err := io.ReadAll(io.LimitReader(r, 8*int64(len(s))+4096))
	return string(data), err == nil
}

// Escapes interprets the backslash escapes of C and its heirs. It also reports
// whether several plain letters were written as numbers, which only hides them.
func Escapes(s string) (text string, hiding bool) {
	if strings.IndexByte(s, '\\') < 0 {
		return s, false
	}
	out := make([]byte, 0, len(s))
	letters, others := 0, 0
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 || i+1 == len(s) {
			return string(append(out, s...)), letters >= 4 && letters > others
		}
		out, s = append(out, s[:i]...), s[i+1:]
		if r, n := numbered(s); n > 0 {
			if lower := r | 0x20; lower >= 'a' && lower <= 'z' {
				letters++
			} else if r < ' ' || r > '~' {
				others++
			}
			if r < 0x100 && s[0] != 'u' {
				out = append(out, byte(r))
			} else {
				out = utf8.AppendRune(out, r)
			}
			s = s[n:]
			continue
		}
		switch j := strings.IndexByte("ntre\\\"'`/$", s[0]); {
		case j >= 0:
			out = append(out, "\n\t\r\x1b\\\"'`/$"[j])
		case s[0] != '\n':
			out = append(out, '\\', s[0])
		}
		s = s[1:]
	}
}

// numbered reads an escape that gives a code, after its backslash.
func numbered(s string) (r rune, length int) {
	from, to, base := 1, 0, 16
	switch c := s[0]; {
	case c == 'x':
		to = 3
	case strings.HasPrefix(s, "u{"):
		from, to, length = 2, strings.IndexByte(s[:min(len(s), 9)], '}'), 1
	case c == 'u':
		to = 5
	case c == 'U':
		to = 9
	case c >= '0' && c <= '7':
		from, base = 0, 8
		for to < min(len(s), 3) && s[to] >= '0' && s[to] <= '7' {
			to++
		}
	}
	if to <= from || to > len(s) {
		return 0, 0
	}
	n, err := strconv.ParseUint(s[from:to], base, 21)
	if err != nil {
		return 0, 0
	}
	return rune(n), to + length
}

// Readable reports whether s is text rather than the bytes of something else.
func Readable(s string) bool {
	head, odd := s[:min(len(s), 1024)], 0
	for rest := head; rest != ""; {
		const ones = 0x0101010101010101
		if len(rest) >= 8 { // most are eight bytes of printable ASCII
			if w := keyword.Eight(rest); ((w-'\t'*ones)|w)&(0x80*ones) == 0 &&
				(^(w+(0x80-' ')*ones)&(w+(0x7F-'\n')*ones))&(0x80*ones) == 0 {
				rest = rest[8:]
				continue
			}
		}
		r, n := utf8.DecodeRuneInString(rest)
		if rest = rest[n:]; r == utf8.RuneError || r < ' ' && r != '\n' && r != '\t' && r != '\r' {
			odd++
		}
	}
	return len(s) >= 4 && odd*32 <= len(head)
}
