package hook

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Paths compares paths as any file system might: through links, dangling ones
// too, and whatever their letter case. It asks the disk about each name once.
type Paths struct{ seen map[string]node }

type node struct {
	real string
	info fs.FileInfo // nil if nothing is there
}

// maxLinks is where systems give up on a chain of links.
const maxLinks = 40

func (p *Paths) resolve(name string, links int) node {
	if n, ok := p.seen[name]; ok {
		return n
	}
	n, dir := node{real: name}, parent(name)
	look := !strings.HasPrefix(name, `\\`) // to ask about a share is to contact its host
	if dir != name {
		above := p.resolve(dir, links)
		look = above.info != nil
		if above.real != dir {
			n.real = filepath.Join(above.real, filepath.Base(name))
		}
	}
	if look {
		n.info, _ = os.Lstat(n.real) // what cannot be seen is compared by its name
	}
	if n.info != nil && n.info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 && links < maxLinks {
		if target, err := filepath.EvalSymlinks(n.real); err == nil {
			n.real = target
			n.info, _ = os.Lstat(target)
		} else if target, err := os.Readlink(n.real); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(n.real), target)
			}
			n = p.resolve(filepath.Clean(target), links+1)
		}
	} else if n.info != nil && runtime.GOOS == "windows" && strings.Contains(filepath.Base(name), "~") {
		if long, err := filepath.EvalSymlinks(n.real); err == nil { // a short name
			n.real = long
		}
	}
	if p.seen == nil {
		p.seen = make(map[string]node, 512)
	}
	p.seen[name] = n
	return n
}

// parent is [filepath.Dir] without the cleaning, which was most of a call's time.
func parent(name string) string {
	if i := strings.LastIndexByte(name, filepath.Separator); i > len(filepath.VolumeName(name)) {
		return name[:i]
	}
	return filepath.Dir(name)
}

// Real returns where an absolute path leads.
func (p *Paths) Real(name string) string { return p.resolve(name, 0).real }

// Stat describes what is at the end of a path, or returns nil.
func (p *Paths) Stat(name string) fs.FileInfo { return p.resolve(name, 0).info }

// Forms returns the spellings of a path: as it is, with the links to its folder
// resolved, and if follow is set, with a link at its end resolved too.
func (p *Paths) Forms(name string, follow bool) []string {
	forms := []string{name}
	if dir := parent(name); p.Real(dir) != dir {
		forms = append(forms, filepath.Join(p.Real(dir), filepath.Base(name)))
	}
	if end := p.Real(name); follow && end != forms[len(forms)-1] {
		forms = append(forms, end)
	}
	return forms
}

// Within reports whether one of a path's forms is place or lies below it, and
// returns the slash path from there, which is "" for the place itself.
func (p *Paths) Within(place string, forms []string) (string, bool) {
	for _, dir := range p.Forms(place, true) {
		for _, form := range forms {
			if rel, ok := Below(dir, form); ok {
				return rel, true
			}
		}
	}
	return "", false
}

// An Index finds the places that a path is in, or above.
type Index struct {
	paths     *Paths
	places    []string
	spellings []spelling
}

// A spelling is one form of a place.
type spelling struct {
	place        int
	form, folded string
}

// A Hit is a place, by its number, and the slash path between it and what was asked about.
type Hit struct {
	Place int
	Rel   string
}

// Index prepares clean, absolute places for many questions.
func (p *Paths) Index(places []string) *Index {
	x := &Index{paths: p, places: places, spellings: make([]spelling, 0, len(places))}
	for i, place := range places {
		for _, form := range p.Forms(place, true) {
			x.spellings = append(x.spellings, spelling{i, form, foldPath(form)})
		}
	}
	return x
}

// Holding returns the places that one of a path's forms is, or lies in.
func (x *Index) Holding(forms []string) (hits []Hit) {
	for _, form := range forms {
		folded := foldPath(form)
		for _, s := range x.spellings {
			if !strings.HasPrefix(folded, s.folded) {
				continue
			}
			if rel, ok := Below(s.form, form); ok {
				hits = append(hits, Hit{s.place, rel})
			}
		}
	}
	last := forms[len(forms)-1]
	if end := x.paths.resolve(last, 0); end.real == last && end.info != nil && end.info.Mode().IsRegular() && len(hits) == 0 {
		for i, place := range x.places { // a hard link
			if in := x.paths.Stat(place); in != nil && in.Size() == end.info.Size() && os.SameFile(end.info, in) {
				hits = append(hits, Hit{Place: i})
			}
		}
	}
	return hits
}

// Under returns the places that lie below one of a path's forms.
func (x *Index) Under(forms []string) (hits []Hit) {
	for _, form := range forms {
		folded := foldPath(form)
		for _, s := range x.spellings {
			if !strings.HasPrefix(s.folded, folded) {
				continue
			}
			if rel, ok := Below(form, s.form); ok && rel != "" {
				hits = append(hits, Hit{s.place, rel})
			}
		}
	}
	return hits
}

func foldPath(name string) string {
	if runtime.GOOS != "windows" {
		return foldCase(name)
	}
	names := strings.Split(name, `\`)
	for i := range names {
		names[i] = Fold(names[i])
	}
	return strings.Join(names, `\`)
}

// Below is [Paths.Within] for two clean paths as they are spelled.
func Below(dir, name string) (string, bool) {
	dir, name = strings.TrimSuffix(filepath.ToSlash(dir), "/"), filepath.ToSlash(name)
	for more := true; more; {
		var a, b string
		a, dir, more = strings.Cut(dir, "/")
		if b, name, _ = strings.Cut(name, "/"); a != b && Fold(a) != Fold(b) {
			return "", false
		}
	}
	return name, true
}

// Fold gives one spelling for all that some file system takes for one name.
func Fold(name string) string {
	if runtime.GOOS == "windows" && len(name) > 2 {
		name, _, _ = strings.Cut(name, ":") // a stream of the file
		name = strings.TrimRight(name, ". ")
	}
	return foldCase(name)
}

func foldCase(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		s = strings.ToUpper(norm.NFC.String(s))
	}
	return strings.ToLower(s)
}

// Spells reports whether text has a slash path in it, as whole names.
func Spells(text, rel string) bool {
	text, rel = foldCase(strings.ReplaceAll(text, `\`, "/")), foldCase(rel)
	inName := func(i int) bool {
		return i >= 0 && i < len(text) &&
			(text[i] == '-' || text[i] == '_' || 'a' <= text[i] && text[i] <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	for from := 0; rel != ""; {
		i := strings.Index(text[from:], rel)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(rel)
		if suffix := inName(end+1) && text[end] == '.'; !inName(start-1) && !inName(end) && !suffix {
			return true
		}
		from = start + 1
	}
	return false
}
