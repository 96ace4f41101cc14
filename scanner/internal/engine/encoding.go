package engine

import (
	"regexp"
	"strings"
	"sync"

	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// byteOrderMark returns the mark by which data is to be decoded, or "". A shell
// or a model reads plain text behind a false mark as it stands, so the scan does too.
func byteOrderMark(data []byte) string {
	s := view(data)
	switch {
	case strings.HasPrefix(s, "\xef\xbb\xbf"):
		return string(data[:3])
	case text.IsUTF32(data):
		return string(data[:4])
	case !markedUTF16(s), decode.Readable(s[2:]) && mixesEncodings(s):
		return ""
	}
	return string(data[:2])
}

func markedUTF16(data string) bool { return flow.HasPrefix(data, "\xff\xfe", "\xfe\xff") }

var plainWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[a-z]{3} [ -~\n]{12}`) })

// mixesEncodings reports whether a file that is marked as UTF-16 holds words of one byte a letter.
func mixesEncodings(data string) bool { return markedUTF16(data) && plainWords().MatchString(data) }
