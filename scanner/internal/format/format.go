// Package format holds a skill against the Agent Skills specification at
// agentskills.io. Hosts add fields of their own, so an unknown field is no fault.
package format

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/scanner/internal/markdown"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// The specification's limits, in characters.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
)

// maxBytes is the size of the largest SKILL.md that is checked.
const maxBytes = 1 << 20

type checker struct {
	files    fs.FS
	path     string // of SKILL.md
	findings []extlock.Finding
}

// Check returns the faults of the skill in dir, whose name has to be folder unless that is empty.
func Check(files fs.FS, dir, folder string) []extlock.Finding {
	entries, _ := fs.ReadDir(files, dir) // the scan reports what cannot be read
	name := manifest.SkillFile(entries)
	c := checker{files: files, path: path.Join(dir, name)}
	if info, err := fs.Stat(files, c.path); err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil
	}
	data, err := fs.ReadFile(files, c.path)
	if err != nil {
		return nil
	}
	if name != "SKILL.md" {
		c.fault(0, "has to be named SKILL.md, in these very letters")
	}
	content := string(text.Decode(data))
	if front := c.frontMatter(content); front != nil {
		c.name(front.Get("name"), folder)
		c.field("description", front.Get("description"), maxDescription)
		if v := front.Get("compatibility"); !v.Absent() {
			c.field("compatibility", v, maxCompatibility)
		}
	}
	c.links(content)
	return c.findings
}

func (c *checker) fault(line int, format string, args ...any) {
	c.findings = append(c.findings,
		extlock.Finding{Rule: rule.SkillFormat, Severity: extlock.Low, Path: c.path, Line: line, Message: fmt.Sprintf(format, args...)})
}

// frontMatter returns the fields, or nil after saying why there are none.
func (c *checker) frontMatter(content string) *conf.Value {
	var first markdown.Block
	for first = range markdown.Blocks(content) {
		break
	}
	if first.Kind != markdown.FrontMatter {
		c.fault(1, "does not start with a name and a description between two --- lines")
		return nil
	}
	// The line break stands for the opening ---, so that lines count as in the file.
	front, err := conf.Parse([]byte("\n"+first.Text), conf.YAML)
	if fault, ok := errors.AsType[*conf.Error](err); ok {
		c.fault(fault.Line, "its front matter is not valid YAML: %s", fault.Reason)
		return nil
	}
	return conf.NewObject(front.Fields()...)
}

// field checks a field that has to hold text, and returns that text.
func (c *checker) field(key string, v *conf.Value, most int) string {
	s := strings.TrimSpace(v.Scalar())
	switch n := utf8.RuneCountInString(s); {
	case v.Absent():
		c.fault(1, "has no %s", key)
	case s == "":
		c.fault(v.Line, "its %s is empty, or is not text", key)
	case n > most:
		c.fault(v.Line, "its %s has %d characters, and may have %d", key, n, most)
	}
	return s
}

func (c *checker) name(v *conf.Value, folder string) {
	name := norm.NFKC.String(c.field("name", v, maxName))
	illegal := func(r rune) bool {
		return r != '-' && !unicode.In(r, unicode.Letter, unicode.Number) || r != unicode.ToLower(r)
	}
	switch {
	case name == "":
	case strings.ContainsFunc(name, illegal) || strings.Contains("-"+name+"-", "--"):
		c.fault(v.Line, "its name %.80q may hold only lower-case letters and digits, with single hyphens between them", name)
	case folder != "" && name != norm.NFKC.String(folder):
		c.fault(v.Line, "its name %.80q is not that of its folder, %q", name, folder)
	}
}

// linkOrCode matches an inline link, whose target is its first or second group. It also matches a code span, which holds no link.
var linkOrCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("``.*?``|`[^`]*`" + `|\]\(\s*(?:<([^<>\n]+)>|([^\s()]+))(?:\s+"[^"]*")?\s*\)`)
})

// links finds links to files that are not there. One that leads out of the files is for the installer to judge.
func (c *checker) links(content string) {
	line, counted := 1, 0
	for block := range markdown.Blocks(content) {
		isProse := block.Kind != markdown.Fence && block.Kind != markdown.Comment && block.Kind != markdown.FrontMatter
		if !isProse || !strings.Contains(block.Text, "](") {
			continue
		}
		for _, at := range linkOrCode().FindAllStringSubmatchIndex(block.Text, -1) {
			start, end := max(at[2], at[4]), max(at[3], at[5])
			if start < 0 || !c.isDead(block.Text[start:end]) {
				continue
			}
			if offset := block.Offset + start; offset > counted {
				line, counted = line+strings.Count(content[counted:offset], "\n"), offset
			}
			c.fault(line, "links to %s, which is not there", block.Text[start:end])
		}
	}
}

func (c *checker) isDead(link string) bool {
	// A bare word such as "url", or a target with a variable in it, is an example of a link.
	if !strings.ContainsAny(link, "./") || strings.ContainsAny(link, "{$<*~…") || strings.Contains(link, "...") {
		return false
	}
	u, err := url.Parse(link)
	if err != nil || u.Scheme != "" || u.Path == "" || path.IsAbs(u.Path) {
		return false
	}
	target := path.Join(path.Dir(c.path), u.Path)
	_, err = fs.Lstat(c.files, target)
	return fs.ValidPath(target) && errors.Is(err, fs.ErrNotExist)
}
