package tree

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// spillAt keeps nine real skills in ten off the disk.
const spillAt = 256 << 10

var buffers = sync.Pool{New: func() any { b := make([]byte, 64<<10); return &b }}

// A Spool is a private buffer that moves to a nameless temporary file once it
// is large. The zero value is ready. Write it from one goroutine, then read it
// from any. The file goes when the spool is collected or the process ends.
type Spool struct {
	mem  []byte
	file *os.File
	size int64
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.mem)+len(p) <= spillAt {
		s.mem = append(s.mem, p...)
		s.size += int64(len(p))
		return len(p), nil
	}
	if s.file == nil {
		if err := s.spill(); err != nil {
			return 0, fmt.Errorf("cannot keep a temporary copy: %w", err)
		}
	}
	n, err := s.file.Write(p)
	s.size += int64(n)
	return n, err
}

func (s *Spool) spill() error {
	const windowsDeleteOnClose = 0x04000000
	flag := os.O_RDWR | os.O_CREATE | os.O_EXCL
	if runtime.GOOS == "windows" {
		flag |= windowsDeleteOnClose
	}
	name := filepath.Join(os.TempDir(), "extlock-"+rand.Text())
	f, err := os.OpenFile(name, flag, 0o600)
	if err != nil {
		return err
	}
	if runtime.GOOS != "windows" {
		if err := os.Remove(name); err != nil {
			return err
		}
	}
	if _, err := f.Write(s.mem); err != nil {
		return err
	}
	s.file, s.mem = f, nil
	return nil
}

// ReadAt implements [io.ReaderAt].
func (s *Spool) ReadAt(p []byte, off int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, off)
	}
	return bytes.NewReader(s.mem).ReadAt(p, off)
}

// Entry returns the whole spool as a file.
func (s *Spool) Entry(path string) Entry {
	return Entry{Path: path, Size: s.size, Open: s.opener(0, s.size)}
}

func (s *Spool) opener(start, size int64) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(s, start, size)), nil }
}
