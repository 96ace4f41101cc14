//go:build unix

package tree

import (
	"errors"
	"io"
	"syscall"
)

// A rawFile is read with plain system calls. Most files here are small, and an
// os.File spends more on registering with the poller than on reading one.
type rawFile struct {
	fd   int
	name string
}

// open does not hang should a FIFO have taken the file's place.
func open(name string) (io.ReadCloser, error) {
	for {
		fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			return &rawFile{fd, name}, nil
		} else if !errors.Is(err, syscall.EINTR) {
			return nil, pathError("open", name, err)
		}
	}
}

func (f *rawFile) Read(p []byte) (int, error) {
	for {
		switch n, err := syscall.Read(f.fd, p); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, pathError("read", f.name, err)
		case n == 0 && len(p) > 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (f *rawFile) Close() error {
	fd := f.fd
	f.fd = -1 // a second call must not close another's file
	return syscall.Close(fd)
}
