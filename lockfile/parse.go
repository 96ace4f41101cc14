package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/grant"
	"github.com/extlock/extlock/internal/syntax/text"
)

// Errors that [Parse] wraps. Each of its errors reads on from the file's name.
var (
	ErrConflict = errors.New("holds git conflict markers") // see Mend
	ErrNewer    = errors.New("was written by a newer extlock")
)

type document struct {
	Version   int        `toml:"version"`
	Extension []rawEntry `toml:"extension"`
	End       struct{}   `toml:"end"`
}

type rawEntry struct {
	Key          string        `toml:"key"`
	Name         string        `toml:"name"`
	Reference    string        `toml:"reference"`
	Skill        string        `toml:"skill"`
	Pin          rawPin        `toml:"pin"`
	Fingerprint  string        `toml:"fingerprint"`
	Links        []string      `toml:"links"`
	Definition   string        `toml:"definition"`
	Coverage     Coverage      `toml:"coverage"`
	Uncovered    []string      `toml:"uncovered"`
	Installed    []string      `toml:"installed"`
	Sandbox      *[]string     `toml:"sandbox"`
	Signers      []rawSigner   `toml:"signers"`
	Waived       []rawWaived   `toml:"waived"`
	Findings     *[]rawFinding `toml:"findings"`
	Capabilities []string      `toml:"capabilities"`
	Tools        []string      `toml:"tools"`
	Image        string        `toml:"image"`
	Packages     []string      `toml:"packages"`
	Files        []string      `toml:"files"`
	Server       []rawServer   `toml:"server"`
}

// These two are converted to the vocabulary's types and not borrowed from it:
// when one of those gains a field, this stops compiling, where the format would
// otherwise accept the field and never write it.
type (
	rawPin struct {
		Type                                      extlock.SourceType
		Source, URL, Version, Revision, Path, Via string
	}
	rawSigner struct{ Issuer, Identity, Repository, Workflow, Key, Root string }
)

type rawServer struct {
	Name     string   `toml:"name"`
	Image    string   `toml:"image"`
	Packages []string `toml:"packages"`
}

type rawWaived struct {
	Rule     string           `toml:"rule"`
	Severity extlock.Severity `toml:"severity"`
}

type rawFinding struct {
	Rule     string           `toml:"rule"`
	Severity extlock.Severity `toml:"severity"`
	In       string           `toml:"in"`
}

var errBadFinding = errors.New("a finding needs a rule and a severity, and is in its packages, its tools or neither")

func parseFindings(raw []rawFinding) (*Findings, error) {
	all := new(Findings)
	places := all.places()
	for _, f := range raw {
		i := slices.IndexFunc(places, func(in findingsIn) bool { return in.word == f.In })
		if i < 0 || f.Rule == "" || !f.Severity.Valid() {
			return nil, errBadFinding
		}
		*places[i].list = append(*places[i].list, extlock.Finding{Rule: f.Rule, Severity: f.Severity})
	}
	return all, nil
}

// Parse reads a lock, whatever its line endings or byte order mark.
func Parse(data []byte) (*Lock, error) {
	data = text.Decode(data)
	if hasMarkers(data) {
		return nil, ErrConflict
	}
	doc, err := decode(data)
	if err != nil {
		return nil, err
	}
	lock := &Lock{version: doc.Version, entries: make(map[extlock.Key]Entry, len(doc.Extension))}
	for i, raw := range doc.Extension {
		e, err := raw.entry()
		if err == nil && e.Findings != nil && doc.Version < Latest {
			err = fmt.Errorf("it has findings, which need version = %d", Latest)
		}
		if err == nil && e.Sandbox != nil && doc.Version < Latest {
			err = fmt.Errorf("it has a sandbox, which needs version = %d", Latest)
		}
		if err == nil && e.Key.Kind == extlock.Settings && doc.Version < Latest {
			err = fmt.Errorf("it is a setting, which needs version = %d", Latest)
		}
		if err == nil && doc.Version < Latest && (e.Coverage == CoveragePartial || len(e.Installed)+len(e.Uncovered) > 0) {
			err = fmt.Errorf("it says more of its code than version %d can", Version)
		}
		if err != nil {
			return nil, fmt.Errorf("has a bad entry (number %d, %.200s): %w", i+1, raw.Key, err)
		}
		if _, repeated := lock.entries[e.Key]; repeated {
			return nil, fmt.Errorf("has two entries for %s", e.Key)
		}
		lock.Set(e)
		doc.Extension[i] = rawEntry{} // so that a large lock is not held twice
	}
	return lock, nil
}

func decode(data []byte) (*document, error) {
	// The version is read alone, since nothing else of a newer lock need parse.
	head, _, _ := bytes.Cut(data, []byte("\n["))
	var first struct{ Version int }
	if toml.Unmarshal(head, &first) == nil && first.Version > Latest {
		return nil, fmt.Errorf("%w: it has version %d, and this one reads up to %d", ErrNewer, first.Version, Latest)
	}
	doc := new(document)
	err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(doc)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("has an unknown field on line %d: %s", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if !endsWhole(data) {
		return nil, errors.New("is truncated: its last line is not [end]")
	}
	if err != nil {
		fault := conf.TOMLError(data, err)
		return nil, fmt.Errorf("is not valid on line %d: %s", fault.Line, fault.Reason)
	}
	if doc.Version != Version && doc.Version != Latest {
		return nil, fmt.Errorf("does not say version = %d or version = %d", Version, Latest)
	}
	return doc, nil
}

// endsWhole reports whether only comments and blank lines follow [end].
func endsWhole(data []byte) bool {
	for len(data) > 0 {
		i := bytes.LastIndexByte(data, '\n')
		if line, _, _ := bytes.Cut(data[i+1:], []byte("#")); len(bytes.TrimSpace(line)) > 0 {
			return string(bytes.TrimSpace(line)) == "[end]"
		}
		data = data[:max(i, 0)]
	}
	return false
}

func (r rawEntry) entry() (e Entry, err error) {
	e = Entry{Name: r.Name, Reference: r.Reference, Skill: r.Skill, Pin: extlock.Pin(r.Pin),
		Definition: r.Definition, Coverage: r.Coverage, Uncovered: r.Uncovered}
	if e.Key, err = extlock.ParseKey(r.Key); err != nil {
		return e, err
	}
	for _, s := range r.Signers {
		e.Signers = append(e.Signers, extlock.Signer(s))
	}
	for _, w := range r.Waived {
		e.Waived = append(e.Waived, extlock.Finding{Rule: w.Rule, Severity: w.Severity})
	}
	if r.Findings != nil {
		if e.Findings, err = parseFindings(*r.Findings); err != nil {
			return e, err
		}
	}
	if r.Sandbox != nil {
		e.Sandbox = new(extlock.Grants)
		if *e.Sandbox, err = extlock.ParseGrants(*r.Sandbox); err != nil {
			return e, err
		}
	}
	for _, c := range r.Capabilities {
		e.Capabilities = append(e.Capabilities, extlock.Capability(c))
	}
	e.Files, err = parseLines(r.Files, parseFile, err)
	e.Links, err = parseLines(r.Links, extlock.ParseKey, err)
	e.Installed, err = parseLines(r.Installed, parseInstalled, err)
	e.Tools, err = parseLines(r.Tools, parseTool, err)
	e.Code.Image = r.Image
	e.Code.Packages, err = parseLines(r.Packages, parsePackage, err)
	for _, s := range r.Server {
		code := Code{Image: s.Image}
		code.Packages, err = parseLines(s.Packages, parsePackage, err)
		if _, repeated := e.Servers[s.Name]; repeated {
			return e, fmt.Errorf("its server %.100q is repeated", s.Name)
		}
		if e.Servers == nil {
			e.Servers = map[string]Code{}
		}
		e.Servers[s.Name] = code
	}
	if err != nil {
		return e, err
	}
	if err := e.check(); err != nil {
		return e, err
	}
	if e.Fingerprint() != r.Fingerprint {
		return e, fmt.Errorf("its fingerprint is %.60q, but its files give %s", r.Fingerprint, e.Fingerprint())
	}
	return e, nil
}

func parsePackage(line string) (p extlock.Package, err error) {
	err = p.UnmarshalText([]byte(line))
	return p, err
}

func parseTool(line string) (t extlock.Tool, err error) {
	err = t.UnmarshalText([]byte(line))
	return t, err
}

// badImage reports whether an image is named by anything but a digest, or
// could be taken for an option.
func badImage(c Code) bool {
	repository, digest, _ := strings.Cut(c.Image, "@sha256:")
	return c.Image != "" && (repository == "" || repository[0] == '-' || strings.ContainsAny(repository, " @") ||
		len(digest) != 64 || strings.Trim(digest, "0123456789abcdef") != "")
}

func (e Entry) badLink(link extlock.Key) bool {
	return link == e.Key || link.Kind != extlock.Skill || e.Key.Kind != extlock.Skill || path.Base(link.Path) != path.Base(e.Key.Path)
}

// parseLines does nothing after an earlier error, which it passes on.
func parseLines[T any](lines []string, parse func(string) (T, error), err error) ([]T, error) {
	if err != nil || len(lines) == 0 {
		return nil, err
	}
	values := make([]T, len(lines))
	for i, line := range lines {
		if values[i], err = parse(line); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (e Entry) check() error {
	key, err := extlock.ParseKey(e.Key.String())
	_, unnamed := e.Servers[""]
	switch {
	case err != nil:
		return err
	case key != e.Key:
		return fmt.Errorf("its root %.100q is not a plain name", e.Key.Root)
	case !utf8.ValidString(e.Key.String()):
		return errors.New("its key is not UTF-8")
	case unnamed:
		return errors.New("it has a server without a name")
	case e.Name == "":
		return errors.New("it has no name")
	case len(e.Files) == 0:
		return errors.New("it has no files")
	case e.Sourced() && (e.Pin.Type == "" || e.Pin.Source == "" || e.Reference == ""):
		return errors.New("a pin needs a type, a source and a reference")
	case e.Pin.Path != "" && !fs.ValidPath(e.Pin.Path):
		return fmt.Errorf("its pin's path %.200q does not stay inside the source", e.Pin.Path)
	case !slices.Contains([]Coverage{"", CoverageFull, CoveragePartial, CoverageDefinition}, e.Coverage):
		return fmt.Errorf("its coverage %.40q is not full, partial or definition", e.Coverage)
	case slices.ContainsFunc(e.AllCode(), badImage):
		return errors.New("an image is not of the form REPOSITORY@sha256:DIGEST")
	case slices.ContainsFunc(e.Links, e.badLink):
		return errors.New("a link has to be another place for the same skill, under the same name")
	case slices.ContainsFunc(e.Signers, extlock.Signer.IsZero):
		return errors.New("it has an empty signer")
	case slices.ContainsFunc(e.Waived, func(f extlock.Finding) bool { return f.Rule == "" || !f.Severity.Valid() }):
		return errors.New("a waived finding needs a rule and a severity")
	}
	if e.Sandbox != nil {
		return cmp.Or(grant.Check(*e.Sandbox), e.Files.check())
	}
	return e.Files.check()
}
