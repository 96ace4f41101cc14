package signature

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// OMSFile is where a skill keeps its OpenSSF Model Signing signature.
const OMSFile = "skill.oms.sig"

const (
	omsPredicate = "https://model_signing/signature/v1.0"
	// maxOMSBytes leaves room for the most files that a bundle may have.
	maxOMSBytes = 64 << 20
	// maxTextBytes bounds the files that are read again to explain a mismatch.
	maxTextBytes = 4 << 20
)

// A manifest is the predicate of an OMS statement.
type manifest struct {
	Resources     []resource `json:"resources"`
	Serialization struct {
		Method        string   `json:"method"`
		HashType      string   `json:"hash_type"`
		AllowSymlinks bool     `json:"allow_symlinks"`
		IgnorePaths   []string `json:"ignore_paths"`
	} `json:"serialization"`
}

type resource struct {
	Name      string `json:"name"`
	Algorithm string `json:"algorithm"`
	Digest    string `json:"digest"`
}

// alwaysIgnored returns the top-level names that OMS never signs.
func alwaysIgnored() []string { return []string{".git", ".gitattributes", ".github", ".gitignore"} }

// ignorer returns a test for the files at or below any of the ignored paths.
func (m *manifest) ignorer() func(name string) bool {
	ignored := map[string]bool{}
	for _, name := range append(alwaysIgnored(), m.Serialization.IgnorePaths...) {
		ignored[path.Clean(name)] = true
	}
	return func(name string) bool {
		for ; name != "."; name = path.Dir(name) {
			if ignored[name] {
				return true
			}
		}
		return false
	}
}

// rootDigest is the statement's subject. It covers no file names.
func (m *manifest) rootDigest() (string, error) {
	h := sha256.New()
	for _, r := range m.Resources {
		raw, err := hex.DecodeString(r.Digest)
		if err != nil || len(raw) != sha256.Size || r.Algorithm != "sha256" {
			return "", fmt.Errorf("%q has no SHA-256 digest", r.Name)
		}
		h.Write(raw)
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

// tree checks the OMS signature of files, if they have one.
func (c *checker) tree(files fs.FS) result {
	in, err := fs.Stat(files, OMSFile)
	if errors.Is(err, fs.ErrNotExist) {
		return result{}
	}
	if err != nil {
		return about(OMSFile, unchecked("%v", err))
	}
	return about(OMSFile, c.oms(files, in))
}

func (c *checker) oms(files fs.FS, in fs.FileInfo) result {
	if !in.Mode().IsRegular() {
		return malformed(errors.New("not a regular file"))
	}
	if in.Size() > maxOMSBytes {
		return malformed(fmt.Errorf("larger than the limit of %d MiB", maxOMSBytes>>20))
	}
	data, err := fs.ReadFile(files, OMSFile)
	if err != nil {
		return unchecked("%v", err)
	}
	s, err := parseBundle(data)
	if err != nil {
		return malformed(err)
	}
	return both(c.signer(s), s.coversTree(files))
}

// coversTree compares the signed list with the files, both ways.
func (s *signed) coversTree(files fs.FS) result {
	if s.statement == nil || s.statement.PredicateType != omsPredicate {
		return malformed(errors.New("not a statement with the predicate type " + omsPredicate))
	}
	var m manifest
	if err := json.Unmarshal(s.statement.Predicate, &m); err != nil {
		return malformed(fmt.Errorf("the list of files: %w", err))
	}
	if len(m.Resources) == 0 {
		return malformed(errors.New("the list of files is empty"))
	}
	if how := m.Serialization; how.Method != "files" || how.HashType != "sha256" {
		return unchecked("it hashes %q with %q, and only files with sha256 are supported", how.Method, how.HashType)
	}
	digest, err := m.rootDigest()
	if err != nil {
		return malformed(err)
	}
	if s.covers(subject{digests: map[string]string{"sha256": digest}}).Status != "" {
		return malformed(errors.New("the subject is not the digest of the listed files"))
	}
	want := make(map[string]string, len(m.Resources))
	for _, r := range m.Resources {
		if _, twice := want[r.Name]; twice || !fs.ValidPath(r.Name) {
			return malformed(fmt.Errorf("%q is listed twice, or is not a path inside the skill", r.Name))
		}
		want[r.Name] = strings.ToLower(r.Digest)
	}
	return m.compare(files, want)
}

func (m *manifest) compare(files fs.FS, want map[string]string) result {
	var differs []extlock.Change
	var uncovered []string
	ignored := m.ignorer()
	err := walkFiles(files, func(name string, mode fs.FileMode) error {
		digest, listed := want[name]
		delete(want, name)
		if listed && mode&fs.ModeSymlink != 0 && m.Serialization.AllowSymlinks {
			if in, err := fs.Stat(files, name); err == nil {
				mode = in.Mode()
			}
		}
		switch {
		case !listed && ignored(name):
			uncovered = append(uncovered, name)
		case !listed:
			differs = append(differs, extlock.Change{Path: name, Type: extlock.Added, Detail: "not signed"})
		case !mode.IsRegular():
			differs = append(differs, extlock.Change{Path: name, Type: extlock.Modified, Detail: "no longer a regular file"})
		default:
			got, size, err := hashFile(files, name)
			if err != nil {
				return err
			}
			if got != digest {
				differs = append(differs, extlock.Change{
					Path: name, Type: extlock.Modified, Detail: lineEndings(files, name, size, digest),
				})
			}
		}
		return nil
	})
	if err == nil {
		for name := range want {
			differs = append(differs, extlock.Change{Path: name, Type: extlock.Removed})
		}
	}
	if len(differs) > 0 {
		return filesDiffer(differs)
	}
	if err != nil {
		return unchecked("%v", err)
	}
	slices.Sort(uncovered)
	return result{Uncovered: uncovered}
}

func filesDiffer(differs []extlock.Change) result {
	slices.SortFunc(differs, func(a, b extlock.Change) int { return cmp.Compare(a.Path, b.Path) })
	r := invalid("the file differs from what was signed: %q was %s", differs[0].Path, differs[0].Type)
	if differs[0].Detail != "" {
		r.Reason += " (" + differs[0].Detail + ")"
	}
	if more := len(differs) - 1; more > 0 {
		r.Reason += fmt.Sprintf(", and %d more", more)
	}
	r.Differs = differs
	return r
}

// walkFiles visits all that is not a folder, but for the signature itself and
// a checkout's own .git, which is no part of a skill.
func walkFiles(files fs.FS, visit func(name string, mode fs.FileMode) error) error {
	return fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name == ".git":
			return fs.SkipDir
		case d.IsDir() || name == OMSFile:
			return nil
		}
		return visit(name, d.Type())
	})
}

func hashFile(files fs.FS, name string) (digest string, size int64, err error) {
	f, err := files.Open(name)
	if err != nil {
		return "", 0, err
	}
	defer f.Close()
	h := sha256.New()
	if size, err = io.Copy(h, f); err != nil {
		return "", 0, fmt.Errorf("%s: %w", name, err)
	}
	return hex.EncodeToString(h.Sum(nil)), size, nil
}

// lineEndings names the commonest innocent cause of a mismatch: a checkout that
// converted the file.
func lineEndings(files fs.FS, name string, size int64, signed string) string {
	if size > maxTextBytes {
		return ""
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return ""
	}
	lf := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	for _, form := range [][]byte{lf, bytes.ReplaceAll(lf, []byte("\n"), []byte("\r\n"))} {
		if hex.EncodeToString(sum(crypto.SHA256, form)) == signed {
			return "only its line endings differ; see git's core.autocrlf"
		}
	}
	return ""
}
