package advisory

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A search is one pass over archives. Nearly all their records are about other
// packages, so a record is decoded only if it holds one of the names.
type search struct {
	limits extlock.Limits
	wanted map[project][]Package

	mu         sync.Mutex
	hits       map[Package][]*record
	ecosystems map[string]bool // those of which a record was seen
	faults     []error
}

func searchArchives(ctx context.Context, opts Options, packages []Package) (map[Package][]*record, error) {
	s := &search{limits: opts.Limits, wanted: map[project][]Package{}, hits: map[Package][]*record{}, ecosystems: map[string]bool{}}
	for _, p := range packages {
		s.wanted[p.project()] = append(s.wanted[p.project()], p)
	}
	for _, name := range opts.Archives {
		files, err := archivesAt(name)
		s.fail(err)
		for _, file := range files {
			s.fail(s.archive(ctx, file))
		}
	}
	if len(s.faults) == 0 {
		for _, p := range packages {
			if ecosystem := p.project().Ecosystem; !s.ecosystems[ecosystem] {
				s.fail(fmt.Errorf("no record is about %s: add OSV's %[1]s/all.zip", ecosystem))
				s.ecosystems[ecosystem] = true
			}
		}
	}
	if len(s.faults) == 0 {
		return s.hits, nil
	}
	err := slices.MinFunc(s.faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if more := len(s.faults) - 1; more > 0 {
		err = fmt.Errorf("%w (and %d more)", err, more)
	}
	return s.hits, fmt.Errorf("OSV archive: %w", err)
}

func (s *search) fail(err error) {
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = append(s.faults, err)
	}
}

// archivesAt returns name, or the zip files below it if it is a folder.
func archivesAt(name string) ([]string, error) {
	in, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !in.IsDir() {
		return []string{name}, nil
	}
	var files []string
	err = fs.WalkDir(os.DirFS(name), ".", func(file string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.EqualFold(path.Ext(file), ".zip") {
			files = append(files, filepath.Join(name, filepath.FromSlash(file)))
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = errors.New("holds no .zip file")
	}
	if err != nil {
		return files, fmt.Errorf("%s: %w", name, err)
	}
	return files, nil
}

func (s *search) archive(ctx context.Context, name string) error {
	if in, err := os.Stat(name); err == nil && !in.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	z, err := zip.OpenReader(name)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer z.Close()
	var wg sync.WaitGroup
	for part := range slices.Chunk(z.File, len(z.File)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() { s.part(ctx, name, part) })
	}
	wg.Wait()
	return ctx.Err()
}

func (s *search) part(ctx context.Context, archive string, files []*zip.File) {
	var buf bytes.Buffer
	ecosystems := map[string]bool{}
	for _, f := range files {
		if ctx.Err() != nil {
			return
		}
		if !strings.HasSuffix(f.Name, ".json") || strings.HasPrefix(f.Name, "__MACOSX/") {
			continue
		}
		if f.UncompressedSize64 > uint64(s.limits.ReplyBytes) {
			s.fail(tooLarge(archive+"!"+f.Name, s.limits))
			continue
		}
		err := readEntry(&buf, f)
		if err == nil {
			err = s.record(buf.Bytes(), ecosystems)
		}
		if err != nil {
			s.fail(fmt.Errorf("%s!%s: %w", archive, f.Name, err))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range ecosystems {
		s.ecosystems[name] = true
	}
}

// readEntry relies on archive/zip to stop at the stated size and check the CRC.
func readEntry(buf *bytes.Buffer, f *zip.File) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	buf.Reset()
	_, err = buf.ReadFrom(r)
	return err
}

func (s *search) record(data []byte, ecosystems map[string]bool) error {
	for name := range values(data, `"ecosystem"`) {
		ecosystems[name] = true
	}
	if !s.mentioned(data) {
		return nil
	}
	r := new(record)
	if err := json.Unmarshal(text.Decode(data), r); err != nil {
		return err
	}
	if r.Withdrawn != "" {
		return nil
	}
	var fault error
	done := map[project]bool{}
	for _, a := range r.Affected {
		name := a.Package.normal()
		if done[name] {
			continue
		}
		done[name] = true
		for _, p := range s.wanted[name] {
			if m := r.match(p); m.affected {
				s.mu.Lock()
				s.hits[p] = append(s.hits[p], r)
				s.mu.Unlock()
			} else if m.unknown {
				fault = fmt.Errorf("its versions cannot be compared with %s", p)
			}
		}
	}
	return fault
}

// mentioned reports whether a record may be about a wanted package. One that
// names nothing may be damaged, so it is decoded too.
func (s *search) mentioned(data []byte) bool {
	named := false
	for name := range values(data, `"name"`) {
		if s.wanted[project{"npm", name}] != nil || s.wanted[project{"PyPI", name}.normal()] != nil {
			return true
		}
		named = true
	}
	return !named
}

// values yields the strings that follow a quoted key anywhere in a JSON text.
// Inside a string a quote is escaped, so prose cannot pass for a key.
func values(data []byte, key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := data; ; {
			var ok bool
			if _, rest, ok = bytes.Cut(rest, []byte(key)); !ok {
				return
			}
			after, ok := bytes.CutPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":"))
			if after = bytes.TrimLeft(after, " \t\r\n"); !ok || len(after) == 0 || after[0] != '"' {
				continue
			}
			raw, _, _ := bytes.Cut(after[1:], []byte(`"`))
			value := string(raw)
			if strings.Contains(value, `\`) && json.NewDecoder(bytes.NewReader(after)).Decode(&value) != nil {
				continue
			}
			if !yield(value) {
				return
			}
		}
	}
}
