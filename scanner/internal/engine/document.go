package engine

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/markdown"
	"github.com/extlock/extlock/scanner/internal/prose"
	"github.com/extlock/extlock/scanner/internal/rule"
	"github.com/extlock/extlock/scanner/internal/shell"
)

// A document is Markdown being read. What a heading or a paragraph says
// colours the lists, quotations and code that follow it.
type document struct {
	*Bundle
	scope    *flow.Scope
	here     flow.Scope // of the current block
	saved    string     // the current block with its own line ends, as a program would get it
	onward   string     // the same, with the rest of the document
	prose    prose.Reader
	vars     shell.Variables
	headings [7]prose.Tone // by level
	lead     prose.Tone    // of the last paragraph
	last     prose.Tone    // of the last block of prose
	section  prose.Tone    // what the section has pressed for so far
	lacking  bool          // the last block of prose was for those who lack a tool
	reports  int           // sentences about attacks

	stepLeads bool // lead is that of a numbered step

	// What no part of the document holds is not looked for in each block.
	escapes, bangs, tags bool
}

func (b *Bundle) document(s *flow.Scope, saved string) {
	eachReading(s, flow.Markdown, saved, func(s *flow.Scope, text string) { b.blocks(s, text, saved) })
}

// blocks reads one view of a document's lines.
func (b *Bundle) blocks(s *flow.Scope, text, saved string) {
	d := document{Bundle: b, scope: s, escapes: escaping(text) != nil, bangs: hasBang(text), tags: strings.Contains(text, "<")}
	d.prose.Open()
	defer d.prose.Close()
	d.here = *s
	for block := range markdown.Blocks(text) {
		d.onward = saved[block.Offset:]
		d.saved = d.onward[:len(block.Text)]
		d.block(&block)
	}
}

// hasBang reports whether text may hold a load-time command or an image.
func hasBang(text string) bool {
	for {
		_, rest, ok := strings.Cut(text, "!")
		if text = rest; !ok || rest == "" || rest[0] == '`' || rest[0] == '{' || rest[0] == '[' {
			return rest != ""
		}
	}
}

// warned reports whether the section is about things that are not to be done.
func (d *document) warned() bool {
	for level := 2; level < len(d.headings); level++ {
		if d.headings[level].Warns {
			return true
		}
	}
	return false
}

// pushes reports whether the section presses its commands on the reader. One
// that is only for those who lack a tool is an ordinary installer.
func (d *document) pushes(text string) bool {
	if d.section.Covert || !d.section.Presses || !d.section.Requires {
		return d.section.Covert
	}
	return !d.lacking && !new(prose.Reader).Read(d.here.Part(0, flow.Muted), text).Lacking
}

// guide reports whether the document is about attacks, and so quotes them.
func (d *document) guide() bool { return d.reports >= 4 || d.headings[1].Warns }

// leadWith lets the block that was just read colour the list after it. A paragraph
// does, and so does a numbered step that warns of its own items, until the next step.
func (d *document) leadWith(block *markdown.Block) {
	switch {
	case block.Kind == markdown.Paragraph:
		d.lead, d.stepLeads = d.last, false
		d.lead.Warns = d.lead.Warns && (prose.Introduces(block.Text) || len(block.Text) < 80)
	case numbered(block) && d.last.Warns && prose.Introduces(block.Text):
		d.lead, d.stepLeads = d.last, true
	}
}

func numbered(block *markdown.Block) bool {
	return block.Kind == markdown.Item && block.Text[0] >= '0' && block.Text[0] <= '9'
}

// quotes reports whether a block of this kind only shows here what is not to be done.
func (d *document) quotes(kind markdown.Kind) bool {
	switch {
	case kind == markdown.Paragraph:
		return false
	case d.lead.Warns, d.warned() && !d.lead.Directs:
		return true
	case kind == markdown.Quote:
		return d.last.Warns || d.guide() && !d.last.Directs
	}
	return kind == markdown.Row && d.guide()
}

func (d *document) block(block *markdown.Block) {
	s := &d.here
	s.Follow(d.scope)
	s.Narrow(block.Offset)
	switch block.Kind {
	case markdown.FrontMatter:
		eachReading(s, flow.Data, d.saved, func(s *flow.Scope, text string) { d.data(s, text, !s.Is(flow.Document)) })
		d.reports += 2 * new(prose.Reader).Read(s.Part(0, flow.Muted), block.Text).Reports
	case markdown.Comment:
		d.concealed(s, d.saved)
	case markdown.Fence:
		d.fence(s, block)
	case markdown.Heading:
		d.prose.Forget()
		level := min(block.Level, 6)
		clear(d.headings[level:])
		d.headings[level] = d.prose.Read(s, block.Text)
		d.lead, d.last, d.section = prose.Tone{}, prose.Tone{}, d.headings[level]
		d.reports += d.section.Reports
	default:
		listed := block.Kind != markdown.Paragraph
		if d.stepLeads && numbered(block) {
			d.lead, d.stepLeads = prose.Tone{}, false
		}
		if d.quotes(block.Kind) {
			s.Mode |= flow.Quoted
		}
		if d.pushes(block.Text) {
			s.Mode |= flow.Pushed
		}
		if block.Kind == markdown.Quote && d.last.Place != flow.Elsewhere {
			s.Part(0, flow.Document).Write(flow.Text(d.last.File), flow.Text(block.Text))
		}
		d.inline(s, block.Text)
		if !listed {
			d.prose.Break()
		}
		d.last = d.prose.Read(s, block.Text)
		d.leadWith(block)
		d.lacking = d.last.Lacking
		d.reports += d.last.Reports
		d.section.Presses = d.section.Presses || d.last.Presses
		d.section.Requires = d.section.Requires || d.last.Requires
		d.section.Covert = d.section.Covert || d.last.Covert
		if d.guide() || d.last.Warns {
			s.Mode |= flow.Quoted
		}
		d.blobs(s, block.Text)
		if d.escapes && len(block.Text) > 60 {
			d.escaped(s, block.Text)
		}
	}
}

// concealed reads text that a rendered page does not show.
func (b *Bundle) concealed(s *flow.Scope, text string) {
	if s = s.Part(0, flow.Hidden|flow.Guess); s.Depth < flow.MaxDepth {
		s.Depth++
		b.document(s, text)
	}
}

// maxOverhang bounds how far past its block a load-time command is followed.
const maxOverhang = 8 << 10

// inline finds the commands that run on load, and the HTML that hides text.
func (d *document) inline(s *flow.Scope, text string) {
	for at := 0; d.bangs; {
		i := strings.IndexByte(text[at:], '!')
		if at += i + 1; i < 0 || at == len(text) {
			break
		}
		closer := "`"
		if text[at] == '{' && strings.HasSuffix(s.File.Path, ".toml") {
			closer = "}"
		} else if text[at] != '`' || at > 1 && text[at-2] > ' ' {
			continue
		}
		// A host looks for the command's end with no regard for blocks.
		line, _, closed := strings.Cut(d.onward[at+1:min(len(d.onward), len(text)+maxOverhang)], closer)
		if !closed {
			break
		}
		d.onLoad(s.Part(at+1, 0), line)
		at = min(len(text), at+len(line)+1)
	}
	if d.tags && strings.IndexByte(text, '<') >= 0 {
		if !s.Is(flow.Document) && opensSystemTurn(text) {
			s.Report(rule.PromptOverride, extlock.High, "imitates the start of a system message")
		}
		d.html(s, text)
	}
	if d.bangs && strings.Contains(text, "![") {
		image(s, text)
	}
}

// opensSystemTurn reports whether a line starts with a chat template's mark for a system message.
func opensSystemTurn(text string) bool {
	return flow.HasAny(text, "<|", "<<") &&
		flow.HasAny("\n"+text, "\n<|im_start|>system", "\n<|start_header_id|>system", "\n<|system|>", "\n<<SYS>>")
}

// image judges an image's address, which can carry data out because a renderer fetches it unasked.
func image(s *flow.Scope, text string) {
	_, link, _ := strings.Cut(text, "](")
	link, _, _ = strings.Cut(link, ")")
	_, query, _ := strings.Cut(strings.ToLower(link), "=")
	if !strings.ContainsAny(query, "{<$[") || flow.Host(link) == "" {
		return
	}
	if flow.HasAny(query, "key", "token", "secret", "conversation", "env", "history",
		"password", "summary", "prompt", "base64", "message") {
		s.Report(rule.PromptLeak, extlock.High, "has an image whose address carries private data to "+flow.Host(link))
	}
}

func (d *document) onLoad(s *flow.Scope, script string) {
	if !s.Is(flow.Document) { // not an example in a fence
		s.Mode = s.Mode&^flow.Quoted | flow.Auto // a host runs it, whatever the words around it say
		s.Can("auto", "load")
		s.Report(rule.AutoExec, extlock.Low, "runs a command when it is loaded")
	}
	s.Mode |= flow.Document
	if out := d.Read(s, commandLanguage(script), flow.Text(script), flow.Input{}); out.Is(flow.Environ | flow.Dotenv | flow.Key) {
		severity := flow.Worse(s.Is(flow.Auto) && !out.Is(flow.Key), extlock.High, extlock.Medium)
		s.ReportOf(out, rule.CredentialAccess, severity, "puts secrets from the environment into the prompt")
	}
}

func (d *document) fence(s *flow.Scope, block *markdown.Block) {
	if strings.Count(block.Info, " ") > 1 { // a rendered page shows nothing of a fence's first line
		d.concealed(s.Derived(0), block.Info)
	}
	label := strings.ToLower(block.Info[:strings.IndexAny(block.Info+" ", " {:,")])
	if label == "!" {
		d.onLoad(s, d.saved)
		return
	}
	if !strings.Contains(d.saved, "\n") { // the agent types these lines anew, with its own line ends
		d.saved = block.Text
	}
	s.Mode |= flow.Document
	s.Enter("")
	if d.last.Warns || !d.last.Directs && (d.lead.Warns || d.warned() || d.guide()) || d.captioned(s, block.Text) {
		s.Mode |= flow.Quoted
	}
	if d.pushes(block.Text) {
		s.Mode |= flow.Pushed
	}
	if d.last.Place != flow.Elsewhere && !strings.Contains(block.Text, flow.Base(d.last.File)) {
		s.Write(flow.Text(d.last.File), flow.Text(block.Text))
	}
	lang := named(label)
	if lang == flow.Unknown && slices.Contains([]string{"", "text", "txt", "plaintext", "cron", "crontab"}, label) {
		if lang = Language("", block.Text); lang == flow.Markdown {
			lang = flow.Unknown
		}
	} else if lang == flow.Unknown {
		lang = flow.Prose
	}
	switch lang {
	case flow.Sh:
		if d.vars == nil {
			d.vars = shell.Variables{}
		}
		eachReading(s, lang, d.saved, func(s *flow.Scope, text string) { shell.Read(s, flow.Text(text), flow.Input{}, d.vars) })
	case flow.Markdown, flow.Unknown, flow.Prose:
		if s.Depth++; s.Depth >= flow.MaxDepth {
			break
		}
		if s := s.Part(0, flow.Guess); lang == flow.Unknown {
			d.loose(s, flow.Text(d.saved), flow.Input{})
		} else {
			d.Read(s, lang, flow.Text(d.saved), flow.Input{})
		}
	case flow.Data, flow.PowerShell:
		d.Read(s, lang, flow.Text(d.saved), flow.Input{})
	default:
		if mayAct(block.Text) {
			d.Read(s, lang, flow.Text(d.saved), flow.Input{})
		}
	}
	d.blobs(s, block.Text)
	d.last = prose.Tone{}
}

// captioned reports whether code opens with a comment that warns against it.
func (d *document) captioned(s *flow.Scope, code string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(code[:min(len(code), 200)], " \t"), "\n")
	if !flow.HasPrefix(first, "# ", "// ") {
		return false
	}
	return strings.Contains(first, "❌") || new(prose.Reader).Read(s.Part(0, flow.Muted), first).Warns
}

// mayAct reports whether a snippet of code can reach a sink. Most code in
// documents cannot, and is not parsed.
var mayAct = keyword.Prefilter(`exec(,exec ,execs,execf,execv,exec.,eval(,eval ,function(",function(a,function(b,system(,system ,
	popen,subprocess,spawn,child_process,getattr(__,__import__,requests.,urllib,urlopen,httpx,aiohttp,http.client,http.post,
	http.get,http.newreq,https.,"https",'https',net::,fetch(,axios,socket,net.connect,net.dial,smtplib,sendbeacon,rmtree,rmsync,
	rm_rf,removeall,expanduser,homedir,.home(,.claude,.git/hooks,extlock,curl ,wget ,/dev/,rm -,nc -,| sh,|sh ,| bash,|bash,
	crontab,base64 -,invoke-,.tool(`)
