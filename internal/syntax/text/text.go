// Package text turns a file as people save it into UTF-8.
package text

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// Decode drops a byte order mark, and converts UTF-16 that has one.
func Decode(data []byte) []byte {
	out, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders replace, and never fail
	return out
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
