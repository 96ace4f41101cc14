package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// A span is a range of a frame's bytes. The zero span is something absent.
type span struct{ start, end int64 }

func (s span) present() bool { return s.end > s.start }

// A frame is one line of the stdio transport, or one body or event over HTTP.
// A long one is kept on disk, so that memory does not grow with a message.
type frame struct {
	data  []byte
	spool *tree.Spool // in place of data
}

func (f frame) all() span {
	if f.spool != nil {
		return span{0, f.spool.Size()}
	}
	return span{0, int64(len(f.data))}
}

// maxValue bounds what is taken into memory from a frame: one definition, id or name.
const maxValue = 4 << 20

// bytes returns a span's content, or nil if it is larger than maxValue.
func (f frame) bytes(s span) []byte {
	switch {
	case s.end-s.start > maxValue:
		return nil
	case f.spool == nil:
		return f.data[s.start:s.end]
	}
	b := make([]byte, s.end-s.start)
	if n, _ := f.spool.ReadAt(b, s.start); n < len(b) {
		return nil
	}
	return b
}

// An edit replaces a span of a frame.
type edit struct {
	span
	with []byte
}

// writeTo writes the frame, with edits that are in order, and a newline.
func (f frame) writeTo(w *bufio.Writer, edits ...edit) error {
	var at int64
	end := f.all().end
	for _, e := range append(edits, edit{span{end, end}, []byte{'\n'}}) {
		if f.spool == nil {
			_, _ = w.Write(f.data[at:e.start]) // a write error lasts until Flush
		} else if _, err := io.Copy(w, io.NewSectionReader(f.spool, at, e.start-at)); err != nil {
			return err
		}
		_, _ = w.Write(e.with)
		at = e.end
	}
	return w.Flush()
}

func tooLarge(limit int64) error {
	return &extlock.Refusal{
		Rule:   extlock.RuleLimit,
		Reason: fmt.Sprintf("an MCP message is larger than the limit of %s (limits.reply_bytes)", tree.Size(limit)),
	}
}

// A lineReader splits a stream into frames.
type lineReader struct {
	r     *bufio.Reader
	limit int64
}

func newLineReader(r io.Reader, limits extlock.Limits) lineReader {
	return lineReader{bufio.NewReaderSize(r, 64<<10), limits.OrDefault().ReplyBytes}
}

// next returns the next line that is not blank, without its newline.
func (l lineReader) next() (frame, error) {
	const inMemory = 1 << 20
	var f frame
	for {
		part, err := l.r.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte{'\n'})
		if f.all().end == 0 {
			part = bytes.TrimPrefix(part, []byte("\ufeff"))
		}
		if f.all().end+int64(len(part)) > l.limit {
			return frame{}, tooLarge(l.limit)
		}
		f.data = append(f.data, part...)
		if f.spool != nil || len(f.data) > inMemory {
			if f.spool == nil {
				f.spool = new(tree.Spool)
			}
			if _, err := f.spool.Write(f.data); err != nil {
				return frame{}, fmt.Errorf("cannot hold a large MCP message: %w", err)
			}
			f.data = f.data[:0]
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case f.spool != nil || len(bytes.TrimSpace(f.data)) > 0:
			return f, nil
		case err != nil:
			return frame{}, err
		default:
			f = frame{}
		}
	}
}
