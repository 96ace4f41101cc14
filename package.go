package extlock

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Package is one package of an MCP server's dependency tree. A tree's
// packages cover every platform, and are enough to rebuild it with no
// resolution. They never say which registry or mirror to ask.
//
// Its text form is one line: the type, NAME@VERSION, and then these words in
// this order, each left out when empty.
//
//	npm NAME@VERSION top optional bundled scripts at=PATH os=A,B cpu=A,B libc=A,B sha512-... h1:...
//	pypi NAME@VERSION top python=3.10+ sha256=HEX,HEX ; MARKER
//
// "at" is left out for the usual place, node_modules/NAME. A package that is no
// ready release has "build from=REFERENCE rev=REVISION h1:..." in place of its hashes.
type Package struct {
	Type    SourceType // [SourceNPM] or [SourcePyPI]
	Name    string     // as published; normalised for PyPI
	Version string
	Top     bool // asked for by the server's command, not only by another package

	// Path is an npm package's folder in the tree, such as
	// "node_modules/a/node_modules/b". It ends in an alias where one is used.
	Path     string
	Optional bool // the tree works without it on a platform that it does not support
	// Bundled is set for a package that comes inside another's tarball. That
	// package's hashes cover it, so it has none of its own.
	Bundled bool
	Scripts bool // has install scripts
	// OS, CPU and LibC are as in package.json: "linux", "!win32".
	OS, CPU, LibC []string
	Integrity     string // "sha512-" and the tarball's digest in base64
	Digest        string // the "h1:" of the tarball's regular files

	// Wheels holds the SHA-256 of each wheel of a PyPI release, in hex, sorted.
	// Which files are unpacked differs by wheel, so there is no Digest: they
	// are checked against the wheel itself.
	Wheels []string
	// Python is the interpreter that a top package's tree was resolved for:
	// "3.12" for that version only, "3.10+" for it or any later one.
	Python string
	Marker string // the PEP 508 condition under which it is installed

	// From is set for a package that is no ready release. It is the reference of
	// the repository or archive that was asked for, or of a release that has only
	// an sdist. Digest is then that of the source's files.
	From     string
	Revision string // the commit, or the archive's "sha256:"
	Build    bool   // its own code has to run to make a package of the source
}

// String returns the package as a reference, such as "npm:@acme/tools@1.2.0".
func (p Package) String() string {
	if p.Type == SourcePyPI {
		return "pypi:" + p.Name + "==" + p.Version
	}
	return string(p.Type) + ":" + p.Name + "@" + p.Version
}

// MarshalText implements [encoding.TextMarshaler]. It fails for a package that
// [Package.UnmarshalText] would refuse.
func (p Package) MarshalText() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("package %.100q: %w", p.String(), err)
	}
	words := []string{string(p.Type), p.Name + "@" + p.Version}
	add := func(present bool, word string) {
		if present {
			words = append(words, word)
		}
	}
	list := func(key string, values []string) { add(len(values) > 0, key+"="+strings.Join(values, ",")) }
	add(p.Top, "top")
	add(p.Optional, "optional")
	add(p.Bundled, "bundled")
	add(p.Scripts, "scripts")
	add(p.Path != "" && p.Path != "node_modules/"+p.Name, "at="+p.Path)
	list("os", p.OS)
	list("cpu", p.CPU)
	list("libc", p.LibC)
	add(p.Build, "build")
	add(p.From != "", "from="+p.From)
	add(p.Revision != "", "rev="+p.Revision)
	add(p.Integrity != "", p.Integrity)
	add(p.Digest != "", p.Digest)
	add(p.Python != "", "python="+p.Python)
	list("sha256", p.Wheels)
	add(p.Marker != "", "; "+p.Marker)
	return []byte(strings.Join(words, " ")), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It accepts only what
// [Package.MarshalText] writes, so no name can be taken for an option or an
// address, and no path leaves the tree.
func (p *Package) UnmarshalText(text []byte) error {
	line, marker, _ := strings.Cut(string(text), " ; ")
	words := strings.Split(line, " ")
	if len(words) < 2 || !strings.Contains(words[1], "@") {
		return fmt.Errorf("%.100q does not start with TYPE NAME@VERSION", text)
	}
	at := strings.LastIndex(words[1], "@")
	q := Package{Type: SourceType(words[0]), Name: words[1][:at], Version: words[1][at+1:], Marker: marker}
	if q.Type == SourceNPM {
		q.Path = "node_modules/" + q.Name
	}
	flags := map[string]*bool{"top": &q.Top, "optional": &q.Optional, "bundled": &q.Bundled, "scripts": &q.Scripts, "build": &q.Build}
	lists := map[string]*[]string{"os": &q.OS, "cpu": &q.CPU, "libc": &q.LibC, "sha256": &q.Wheels}
	for _, word := range words[2:] {
		switch key, value, _ := strings.Cut(word, "="); {
		case strings.HasPrefix(word, "sha512-"):
			q.Integrity = word
		case strings.HasPrefix(word, "h1:"):
			q.Digest = word
		case key == "at":
			q.Path = value
		case key == "from":
			q.From = value
		case key == "rev":
			q.Revision = value
		case key == "python":
			q.Python = value
		case flags[word] != nil:
			*flags[word] = true
		case lists[key] != nil:
			*lists[key] = strings.Split(value, ",")
		default:
			return fmt.Errorf("package %.100q: unknown word %.100q", q.String(), word)
		}
	}
	again, err := q.MarshalText()
	if err != nil {
		return err
	}
	if string(again) != string(text) {
		return fmt.Errorf("package %.100q: a word is repeated, empty or out of order", q.String())
	}
	*p = q
	return nil
}

const (
	charsDigit = "0123456789"
	charsLower = charsDigit + "abcdefghijklmnopqrstuvwxyz"
	charsAlnum = charsLower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// spelledWith reports whether s is not empty and holds only the given characters.
func spelledWith(s, chars string) bool { return s != "" && strings.Trim(s, chars) == "" }

func (p Package) check() error {
	if err := p.checkSource(); err != nil {
		return err
	}
	switch p.Type {
	case SourceNPM:
		return p.checkNPM()
	case SourcePyPI:
		return p.checkPyPI()
	}
	return errors.New("its type is neither npm nor pypi")
}

func (p Package) checkSource() error {
	sum, isHash := strings.CutPrefix(p.Revision, "sha256:")
	switch {
	case p.From == "" && (p.Revision != "" || p.Build):
		return errors.New("it has a field that goes with from")
	case p.From == "":
	case !spelledWith(p.From, charsAlnum+"-._~:/?#@!&+=%") || !spelledWith(p.From[:1], charsAlnum):
		return errors.New("its source holds a character that a lock cannot")
	case strings.HasPrefix(p.From, "pypi:") && p.From != p.String():
		return errors.New("its source is another release")
	case !validSHA256(sum) && (isHash || len(sum) != 40 || !spelledWith(sum, charsDigit+"abcdef")):
		return errors.New("its rev is neither a commit nor a sha256: digest")
	case p.Bundled || p.Integrity != "" || len(p.Wheels) > 0 || !validBase64(p.Digest, "h1:", 32):
		return errors.New("a package from a source has an h1: digest and no other")
	}
	return nil
}

func (p Package) checkNPM() error {
	badPlatform := func(s string) bool { return !spelledWith(strings.TrimPrefix(s, "!"), charsAlnum+"_-.") }
	switch {
	case !validNPMName(p.Name):
		return errors.New("its name is not one that npm allows")
	case !validNPMVersion(p.Version):
		return errors.New("its version is not an exact one")
	case !validNPMPath(p.Path):
		return fmt.Errorf("%.100q is not a place inside node_modules", p.Path)
	case slices.ContainsFunc(slices.Concat(p.OS, p.CPU, p.LibC), badPlatform):
		return errors.New("its os, cpu or libc is not a plain word")
	case len(p.Wheels) > 0 || p.Python != "" || p.Marker != "":
		return errors.New("it has a field that belongs to pypi")
	case p.Bundled && (p.Integrity != "" || p.Digest != "" || p.Top || !strings.Contains(p.Path, "/node_modules/")):
		return errors.New("a bundled package lies inside another and has no hashes of its own")
	case !p.Bundled && p.From == "" && (!validBase64(p.Integrity, "sha512-", 64) || !validBase64(p.Digest, "h1:", 32)):
		return errors.New("it needs a sha512- integrity and an h1: digest")
	}
	return nil
}

func (p Package) checkPyPI() error {
	minor, isPython3 := strings.CutPrefix(strings.TrimSuffix(p.Python, "+"), "3.")
	switch {
	case !spelledWith(p.Name, charsLower+"-") || slices.Contains(strings.Split(p.Name, "-"), ""):
		return errors.New("its name is not a normalised PyPI name")
	case !spelledWith(p.Version, charsLower+".!+") || !spelledWith(p.Version[:1], charsDigit):
		return errors.New("its version is not an exact one")
	case p.Path != "" || p.Optional || p.Bundled || p.Scripts || p.Integrity != "" ||
		p.Digest != "" && p.From == "" || len(p.OS)+len(p.CPU)+len(p.LibC) > 0:
		return errors.New("it has a field that belongs to npm")
	case p.Python != "" && (!isPython3 || !spelledWith(minor, charsDigit)):
		return errors.New("its python is not of the form 3.12 or 3.10+")
	case p.Marker != "" && (!spelledWith(p.Marker, charsAlnum+" _.'()<>=!~*+-,") || strings.TrimSpace(p.Marker) != p.Marker):
		return errors.New("its marker holds a character that markers do not")
	case len(p.Wheels) == 0 && p.From == "":
		return errors.New("it needs the sha256 of at least one wheel")
	}
	for i, sum := range p.Wheels {
		if !validSHA256(sum) || i > 0 && p.Wheels[i-1] >= sum {
			return errors.New("its sha256 is not a sorted list of digests in hex")
		}
	}
	return nil
}

func validSHA256(s string) bool { return len(s) == 64 && spelledWith(s, charsDigit+"abcdef") }

func validBase64(s, prefix string, size int) bool {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(s, prefix))
	return err == nil && len(raw) == size && s == prefix+base64.StdEncoding.EncodeToString(raw)
}

func validNPMName(name string) bool {
	// Windows drops a final dot, which would make two names one folder.
	part := func(s string) bool {
		return spelledWith(s, charsAlnum+"-_.~") && s[0] != '.' && s[len(s)-1] != '.' && !strings.EqualFold(s, "node_modules")
	}
	if scoped, ok := strings.CutPrefix(name, "@"); ok {
		scope, rest, _ := strings.Cut(scoped, "/")
		return len(name) <= 214 && part(scope) && part(rest)
	}
	return len(name) <= 214 && part(name) && name[0] != '-'
}

func validNPMVersion(v string) bool {
	core := v
	if i := strings.IndexAny(v, "-+"); i >= 0 {
		core = v[:i]
	}
	numbers := strings.Split(core, ".")
	// npm reads a version that ends like a tarball as a local file.
	lower := strings.ToLower(v)
	file := strings.HasSuffix(lower, ".tgz") || strings.HasSuffix(lower, ".tar") || strings.HasSuffix(lower, ".tar.gz")
	return spelledWith(v, charsAlnum+".+-") && spelledWith(core, charsDigit+".") &&
		len(numbers) == 3 && !slices.Contains(numbers, "") && !file
}

func validNPMPath(path string) bool {
	names := strings.Split("/"+path, "/node_modules/")
	return names[0] == "" && len(names) > 1 && !slices.ContainsFunc(names[1:], func(s string) bool { return !validNPMName(s) })
}
