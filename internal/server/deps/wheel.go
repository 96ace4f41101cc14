package deps

import (
	"archive/zip"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

const wheelDir = "wheels"

func wheelFile(p extlock.Package) string { return wheelDir + "/" + p.Name + "-" + p.Version + ".whl" }

// A wheel is an open archive that is kept in a tree.
type wheel struct {
	*zip.Reader
	file *os.File
	info string // its NAME-VERSION.dist-info folder
}

// openWheel opens a tree's wheel, unless vouch is set and it is not in the lock.
func openWheel(dir string, p extlock.Package, vouch bool) (_ *wheel, err error) {
	f, size, err := openRegular(filepath.Join(dir, wheelFile(p)))
	if err != nil {
		return nil, refuse(extlock.RuleIntegrity, wheelFile(p), "is not there to be read")
	}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	if vouch {
		h := sha256.New()
		if _, err := io.Copy(h, f); err != nil {
			return nil, err
		}
		if !slices.Contains(p.Wheels, hex.EncodeToString(h.Sum(nil))) {
			return nil, refuse(extlock.RuleIntegrity, wheelFile(p), "is not a wheel that the lock vouches for")
		}
	}
	w := &wheel{file: f}
	if w.Reader, err = zip.NewReader(f, size); w.Reader == nil { // with a reader, the error is about names, which are checked later
		return nil, fmt.Errorf("cannot unpack %s: %w", p, err)
	}
	w.findInfo()
	if name, _, err := requirement(strings.TrimSuffix(w.info, ".dist-info")); err != nil || !strings.HasPrefix(name, p.Name+"-") {
		return nil, refuse(extlock.RuleIntegrity, p.String(), "its wheel holds the package %q", w.info)
	}
	return w, nil
}

func (w *wheel) findInfo() {
	for _, member := range w.File {
		if folder, name, _ := strings.Cut(member.Name, "/"); name == "WHEEL" && strings.HasSuffix(folder, ".dist-info") {
			w.info = folder
		}
	}
}

// statedTags returns the tags that a wheel gives itself.
func statedTags(archive *tree.Spool) (tags []string) {
	var w wheel
	if w.Reader, _ = zip.NewReader(archive, archive.Size()); w.Reader == nil { // a damaged one suits no machine
		return nil
	}
	w.findInfo()
	for line := range strings.Lines(string(w.metadata("WHEEL"))) {
		if tag, ok := strings.CutPrefix(line, "Tag:"); ok {
			tags = append(tags, strings.TrimSpace(tag))
		}
	}
	return tags
}

// scriptHeader makes a Python script start with the interpreter beside it,
// wherever its tree lies. The shell runs the second line, and Python skips it as a string.
const scriptHeader = "#!/bin/sh\n'''exec' \"${0%/*}/python\" -s -B \"$0\" \"$@\"\n' '''\n"

// withInterpreter returns a wheel's script with its "#!python" line replaced, as an installer must. It is nil for any other file.
func withInterpreter(f *zip.File) (*item, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	script := bufio.NewReader(r)
	if head, _ := script.Peek(len("#!python")); string(head) != "#!python" { // a shorter file is no script
		return nil, nil
	}
	data, err := io.ReadAll(script)
	_, body, _ := strings.Cut(string(data), "\n")
	if strings.Contains(body, "from __future__") { // which may follow only one string, and the header is one
		return generated(scriptHeader+fmt.Sprintf("exec(compile(bytes.fromhex(\"%x\"), __file__, \"exec\"))\n", "\n"+body), true), err
	}
	return generated(scriptHeader+body, true), err
}

// metadata returns a file of the wheel's dist-info, or nothing.
func (w *wheel) metadata(name string) []byte {
	name = w.info + "/" + name
	i := slices.IndexFunc(w.File, func(f *zip.File) bool { return f.Name == name })
	if i < 0 {
		return nil
	}
	r, err := w.File[i].Open()
	if err != nil {
		return nil
	}
	defer r.Close()
	data, _ := io.ReadAll(io.LimitReader(r, 64<<20)) // unpacking reports a damaged member
	return data
}

// items returns the wheel's files by their place in a tree. Their digests come
// from its RECORD, which spares inflating them at every start.
func (w *wheel) items(p extlock.Package, site string, limits extlock.Limits) (map[string]*item, error) {
	record := csv.NewReader(bytes.NewReader(w.metadata("RECORD")))
	record.FieldsPerRecord = -1
	rows, _ := record.ReadAll() // what it does not give is hashed
	sums := map[string][]byte{}
	for _, row := range rows {
		if len(row) > 1 && strings.HasPrefix(row[1], "sha256=") {
			sums[row[0]], _ = base64.RawURLEncoding.DecodeString(strings.TrimRight(row[1][len("sha256="):], "="))
		}
	}
	items, b := map[string]*item{}, budget{limits, p}
	for _, f := range w.File {
		if err := b.spend(f.Name, int64(f.UncompressedSize64)); err != nil {
			return nil, err
		}
		it := &item{exec: f.Mode()&0o100 != 0, open: f.Open}
		at := path.Join(site, f.Name)
		if data, ok := strings.CutPrefix(path.Clean(f.Name), strings.TrimSuffix(w.info, ".dist-info")+".data/"); ok {
			switch scheme, name, _ := strings.Cut(data, "/"); scheme {
			case "purelib", "platlib":
				at = path.Join(site, name)
			case "scripts":
				at, it.exec = path.Join("bin", name), true
				if script, err := withInterpreter(f); err != nil {
					return nil, fmt.Errorf("cannot unpack %s: %w", p, err)
				} else if script != nil {
					items[at] = script
					continue
				}
			case "headers":
				at = path.Join("include", p.Name, name)
			default:
				at = path.Clean(name)
			}
		}
		if strings.HasSuffix(f.Name, "/") || at == "." {
			continue
		}
		if sum := sums[f.Name]; len(sum) == sha256.Size {
			it.sum = digest(sum)
		} else if err := hashMember(f, &it.sum); err != nil {
			return nil, fmt.Errorf("cannot unpack %s: %w", p, err)
		}
		items[at] = it
	}
	return items, nil
}

func hashMember(f *zip.File, sum *digest) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	h := sha256.New()
	_, err = io.Copy(h, r)
	h.Sum(sum[:0])
	return err
}

// scripts returns, by name, the Python that starts each of the wheel's entry points.
func (w *wheel) scripts() map[string]string {
	plain := func(s, extra string) bool {
		return s != "" && s[0] != '.' && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789_."+extra) == ""
	}
	out := map[string]string{}
	var section string
	for line := range strings.Lines(string(w.metadata("entry_points.txt"))) {
		line = strings.Join(strings.Fields(line), "")
		if strings.HasPrefix(line, "[") {
			section = line
		}
		name, target, _ := strings.Cut(line, "=")
		target, _, _ = strings.Cut(target, "[")
		module, function, _ := strings.Cut(target, ":")
		if (section == "[console_scripts]" || section == "[gui_scripts]") && plain(name, "-+") && plain(module, "") && plain(function, "") {
			out[name] = fmt.Sprintf("import importlib, sys\nif __name__ == \"__main__\":\n    sys.exit(importlib.import_module(%q).%s())\n",
				module, function)
		}
	}
	return out
}
