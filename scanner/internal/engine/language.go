package engine

import (
	"path"
	"strings"

	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
)

// Language types a text by its first line, then by its name, and where the
// name says nothing by what its lines look like.
func Language(name, text string) flow.Language {
	if strings.HasPrefix(text, "#!") {
		first, _, _ := strings.Cut(withLineFeeds(text[2:min(len(text), 200)]), "\n")
		for word := range strings.FieldsSeq(first) {
			if lang := command.Interprets(command.Name(word)); lang != flow.Unknown {
				return lang
			}
		}
	}
	base := strings.ToLower(path.Base(name))
	if flow.HasPrefix(base, "dockerfile", "makefile", "justfile") {
		return flow.Sh
	}
	if lang := named(strings.TrimPrefix(path.Ext(base), ".")); lang != flow.Unknown {
		return lang
	}
	return sniff(text)
}

// named returns the language for a file's extension or a fence's label.
func named(label string) flow.Language {
	switch label {
	case "sh", "bash", "zsh", "shell", "console", "terminal", "shell-session", "shellscript", "fish", "ksh", "command",
		"dockerfile", "makefile", "make", "mk", "bashrc", "zshrc", "envrc":
		return flow.Sh
	case "py", "python", "python3", "pyw", "pth", "pyi":
		return flow.Python
	case "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "javascript", "typescript", "node":
		return flow.JavaScript
	case "ps1", "psm1", "powershell", "pwsh", "ps", "bat", "cmd", "batch", "vbs":
		return flow.PowerShell
	case "rb", "ruby", "gemspec", "rake":
		return flow.Ruby
	case "pl", "pm", "perl":
		return flow.Perl
	case "php":
		return flow.PHP
	case "go", "golang", "rs", "rust", "java", "cs", "csharp", "kt", "kotlin", "swift", "c", "cpp", "cc", "lua", "groovy", "gradle", "r":
		return flow.CLike
	case "md", "markdown", "mdx", "mdc", "rst", "html", "htm":
		return flow.Markdown
	case "json", "jsonc", "json5", "jsonl", "ipynb", "yaml", "yml", "toml", "xml", "plist", "svg", "xsd", "ini", "service",
		"desktop", "gyp", "map":
		return flow.Data
	}
	return flow.Unknown
}

func sniff(text string) flow.Language {
	head := strings.TrimSpace(withLineFeeds(text[:min(len(text), 2048)]))
	switch {
	case flow.HasPrefix(head, "<?php"):
		return flow.PHP
	case flow.HasPrefix(head, "{", "[{", "[\n", "<?xml", "[Unit]", "[Service]", "[Desktop Entry]"):
		return flow.Data
	case strings.Contains(head, "```"):
		return flow.Markdown
	}
	for line := range strings.Lines(head) {
		switch line = strings.TrimSpace(line); {
		case flow.HasPrefix(line, "const ", "let ", "var ", "import ") && flow.HasAny(line, " = ", "require(", ` from "`, " from '"),
			flow.HasPrefix(line, "require(", "fetch("):
			return flow.JavaScript
		case strings.HasPrefix(line, "import ") && (strings.Count(line, " ") < 5 || strings.Contains(line, ";")),
			strings.HasPrefix(line, "from ") && strings.Contains(line, " import "),
			strings.HasPrefix(line, "def ") && strings.HasSuffix(line, ":"), flow.HasPrefix(line, "__import__(", "exec("):
			return flow.Python
		case commandLanguage(line) == flow.PowerShell && !strings.HasSuffix(line, "."):
			return flow.PowerShell
		case flow.HasPrefix(line, "set -e", "export ", "if [ ", "if [[ ", "curl -", "wget -", "rm -", "chmod "),
			strings.Contains(line, "=$("), strings.Contains(line, "() {") && !strings.HasPrefix(line, "func"):
			return flow.Sh
		}
	}
	return flow.Markdown
}

var powerShellWords = keyword.Any(`invoke-expr,invoke-web,invoke-rest,new-object ,iwr , irm ,(irm ,| iex,|iex,iex(,iex (,
	get-content ,get-childitem ,start-process ,start-job ,remove-item ,$env:`)

// commandLanguage tells which shell a command line is for.
func commandLanguage(line string) flow.Language {
	if (powerShellWords(line) || strings.HasPrefix(line, "irm ")) && !flow.HasPrefix(line, "powershell", "pwsh") {
		return flow.PowerShell
	}
	return flow.Sh
}
