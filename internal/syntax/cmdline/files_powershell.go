package cmdline

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

var powerShellVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\$env:(\w+)`) })

// FromPowerShell respells a script so that its simple commands, paths and
// variables read as a POSIX shell's.
func FromPowerShell(script string) string {
	script = strings.NewReplacer("`\r\n", " ", "`\n", " ", `\`, "/").Replace(script)
	if rest, ok := strings.CutPrefix(strings.TrimSpace(script), "& "); ok {
		script = rest
	}
	return powerShellVariable().ReplaceAllString(script, "$${$1}")
}

// cmdlet records what one of PowerShell's commands for files does, and reports whether name is one.
func (t *tracer) cmdlet(name string, c command) bool {
	name = strings.ToLower(name)
	if !among("copy-item move-item remove-item new-item set-content add-content out-file expand-archive invoke-webrequest iwr "+
		"invoke-restmethod irm", name) {
		return false
	}
	named, operands := map[string]string{}, []string(nil)
	for args := c.argv[1:]; len(args) > 0; args = from(args, 1) {
		switch option := strings.ToLower(args[0]); {
		case among("-path -literalpath -filepath -uri", option):
			named["from"], args = at(args, 1), from(args, 1)
		case among("-destination -destinationpath -outfile", option):
			named["to"], args = at(args, 1), from(args, 1)
		case among("-itemtype -type -value -target -encoding -erroraction -filter -include -exclude -method -headers -body", option):
			named[option], args = at(args, 1), from(args, 1)
		case !isOption(option):
			operands = append(operands, args[0])
		}
	}
	take := func(key string) (word string) {
		word = named[key]
		if word == "" {
			word, operands = at(operands, 0), from(operands, 1)
		}
		return word
	}
	switch first := take("from"); name {
	case "copy-item":
		t.copy("cp", []string{"-r", "--", first, cmp.Or(take("to"), ".")})
	case "move-item":
		t.copy("mv", []string{"--", first, cmp.Or(take("to"), ".")})
	case "remove-item":
		t.each(File{Op: OpRemove, Program: name, Tree: true}, first)
	case "expand-archive":
		t.each(File{Op: OpExtract, Program: name, Source: t.source(first)}, cmp.Or(take("to"), "."))
	case "new-item":
		switch kind := strings.ToLower(cmp.Or(named["-itemtype"], named["-type"])); {
		case kind == "directory":
			t.made(resolve(t.dir, first))
		case among("symboliclink junction hardlink", kind):
			t.each(File{Op: OpWrite, Program: name, Link: true, Tree: true, Source: t.source(cmp.Or(named["-target"], named["-value"]))},
				first)
		default:
			t.each(File{Op: OpWrite, Program: name}, first)
		}
	case "set-content", "add-content", "out-file":
		t.each(File{Op: OpWrite, Program: name}, first)
	default:
		t.each(File{Op: OpWrite, Program: name, Source: first}, named["to"])
	}
	return true
}
