package hook

import (
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// A Write is a change on disk.
type Write struct {
	cmdline.File
	Tool bool // the model's own text, through a tool for editing
	edit func(old string) (string, bool)
}

// After returns the text that a write leaves in place of old, if it can be known.
func (w Write) After(old string) (string, bool) {
	switch {
	case w.Op == cmdline.OpRemove:
		return "", true
	case w.Op == cmdline.OpMode || w.Program == "touch":
		return old, true
	case w.edit != nil:
		return w.edit(unix(old))
	case w.New:
		return applyHunks("", w.Hunks)
	case w.Hunks != nil:
		return applyHunks(unix(old), w.Hunks)
	case w.Content == nil:
		return "", false
	case w.Append:
		return old + *w.Content, true
	}
	return *w.Content, true
}

func unix(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// writers are the words of which the name of a tool that changes files has one.
const writers = "write edit replace create insert append patch delete remove trash move rename copy"

func pathOf(input *conf.Value) string {
	return input.First("file_path", "filePath", "path", "notebook_path", "target_file", "absolute_path", "destination").Str()
}

// file reads a call to a tool that changes files.
func (c *Call) file(tool string, input *conf.Value, shell cmdline.Shell) {
	for _, each := range input.First("replacements", "files").List() {
		if each.Is(conf.String) {
			each = conf.NewObject(conf.Member{Key: "path", Value: each})
		}
		c.file(tool, each, shell)
	}
	name := pathOf(input)
	if name == "" || input.Get("command").Str() == "view" || strings.HasSuffix(tool, "directory") && strings.Contains(tool, "create") {
		return
	}
	w := Write{Tool: true, File: cmdline.File{Op: cmdline.OpWrite, Program: tool, Path: absolute(name, shell)}}
	content, source := input.First("content", "contents", "file_text"), input.Get("source").Str()
	edits := input.Get("edits").List()
	switch {
	case containsAny(tool, "delete remove trash"):
		w.Op, w.Tree = cmdline.OpRemove, true
	case source != "" && containsAny(tool, "move rename copy"):
		w.Tool, w.Tree, w.Source = false, true, absolute(source, shell)
		if !strings.Contains(tool, "copy") {
			c.Writes = append(c.Writes, Write{File: cmdline.File{Op: cmdline.OpRemove, Program: tool, Path: w.Source, Tree: true}})
		}
	case len(edits) > 0:
		w.edit = replacer(edits)
	case content.Is(conf.String) && !containsAny(tool, "edit replace insert patch") || input.Get("command").Str() == "create":
		text := content.Str()
		w.Content, w.Append = &text, strings.Contains(tool, "append") || input.Get("mode").Str() == "append" || input.Get("append").True()
	default:
		w.edit = replacer([]*conf.Value{input})
	}
	c.Text += " " + w.Path
	c.Writes = append(c.Writes, w)
}

// replacer applies edits exactly. Where one does not fit, hosts go on to guess,
// so the result is not known.
func replacer(edits []*conf.Value) func(string) (string, bool) {
	return func(text string) (string, bool) {
		for _, e := range edits {
			from, to := e.First("old_string", "oldString", "old_str", "old_text", "oldText"), e.First("new_string",
				"newString", "new_str", "new_text", "newText")
			old, with := unix(from.Str()), unix(to.Str())
			expected, _ := e.Get("expected_replacements").Int()
			all := e.First("replace_all", "replaceAll", "allow_multiple").True() || expected > 1
			switch n := strings.Count(text, old); {
			case !from.Is(conf.String) || !to.Is(conf.String), old == "" && text != "", n == 0, n > 1 && !all:
				return "", false
			}
			text = strings.ReplaceAll(text, old, with)
		}
		return text, true
	}
}

// applyHunks places each hunk where it first fits exactly, as apply_patch does
// before it starts to ignore white space.
func applyHunks(text string, body []string) (string, bool) {
	var rest, out, old, with []string
	if text != "" {
		rest = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	var tail []string // hunks without context go to the end
	replace := func(old, with []string, atEnd bool) bool {
		if len(old) == 0 {
			tail = append(tail, with...)
			return true
		}
		for i := 0; i+len(old) <= len(rest); i++ {
			if (!atEnd || i+len(old) == len(rest)) && slices.Equal(rest[i:i+len(old)], old) {
				out, rest = append(append(out, rest[:i]...), with...), rest[i+len(old):]
				return true
			}
		}
		return false
	}
	for _, line := range append(slices.Clip(body), "@@") {
		switch {
		case strings.HasPrefix(line, "@@") || line == "*** End of File":
			if !replace(old, with, line[0] == '*') {
				return "", false
			}
			old, with = nil, nil
			if anchor, ok := strings.CutPrefix(line, "@@ "); ok {
				i := slices.Index(rest, anchor)
				if i < 0 {
					i = slices.IndexFunc(rest, func(s string) bool { return strings.TrimSpace(s) == strings.TrimSpace(anchor) })
				}
				if i < 0 {
					return "", false
				}
				out, rest = append(out, rest[:i+1]...), rest[i+1:]
			}
		case line == "" || line[0] == ' ':
			old, with = append(old, strings.TrimPrefix(line, " ")), append(with, strings.TrimPrefix(line, " "))
		case line[0] == '-':
			old = append(old, line[1:])
		case line[0] == '+':
			with = append(with, line[1:])
		default:
			return "", false
		}
	}
	return strings.Join(slices.Concat(out, rest, tail), "\n") + "\n", true
}
