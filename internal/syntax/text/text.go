// Package text turns a file as people save it into UTF-8.
package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// Decode drops a byte order mark, and converts UTF-16 or UTF-32 that has one.
func Decode(data []byte) []byte {
	if IsUTF32(data) {
		out, _ := utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM).NewDecoder().Bytes(data) // it follows the mark, and never fails
		return out
	}
	out, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders replace, and never fail
	return out
}

// IsUTF32 reports whether data has the mark of UTF-32 and is valid as that. One
// of the two marks could also be the start of UTF-16.
func IsUTF32(data []byte) bool {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		order = binary.BigEndian
	default:
		return false
	}
	for ; len(data) >= 4; data = data[4:] {
		if order.Uint32(data) > utf8.MaxRune {
			return false
		}
	}
	return true
}

// ReadFile reads and decodes a settings file. It neither hangs on a FIFO nor
// reads past the limit for such a file.
func ReadFile(name string, limits extlock.Limits) ([]byte, error) {
	data, err := ReadRaw(name, limits)
	return Decode(data), err
}

// ReadRaw is [ReadFile] without the decoding, for a caller that will edit.
func ReadRaw(name string, limits extlock.Limits) ([]byte, error) {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	in, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !in.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	if limit := limits.OrDefault().ReplyBytes; in.Size() > limit {
		return nil, &extlock.Refusal{Rule: extlock.RuleLimit, Path: name,
			Reason: fmt.Sprintf("is larger than the limit of %s (limits.reply_bytes)", tree.Size(limit))}
	}
	data := make([]byte, in.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

// Cut shortens a text to about most bytes, between two characters.
func Cut(s string, most int) string {
	if len(s) <= most {
		return s
	}
	for most > 0 && !utf8.RuneStart(s[most]) {
		most--
	}
	return s[:most] + "..."
}

// ReadIfPresent is [ReadRaw] for a file that need not exist. It then returns nil.
func ReadIfPresent(name string, limits extlock.Limits) ([]byte, error) {
	data, err := ReadRaw(name, limits)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
