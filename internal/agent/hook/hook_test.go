package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/conf"
)

const install = `{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"skills add o/r"}}`

func TestServeRefusesWhatItCannotFinish(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	silent, open := io.Pipe()
	defer open.Close()
	hang := func(context.Context, *Call) Answer { <-stuck; return Answer{} }
	giveUp := func(ctx context.Context, _ *Call) Answer { <-ctx.Done(); return Answer{} }
	crash := func(context.Context, *Call) Answer { panic("no\x1b[2J") }
	for name, c := range map[string]struct {
		stdin          io.Reader
		judge          func(context.Context, *Call) Answer
		code           int
		stdout, stderr string
	}{
		"deadline":       {strings.NewReader(install), hang, 2, "", "took more than 200ms"},
		"cut short":      {strings.NewReader(install), giveUp, 2, "", "took more than 200ms"},
		"open stdin":     {silent, nil, 2, "", "took more than 200ms"},
		"panic":          {strings.NewReader(install), crash, 2, "", "extlock has a bug (no<U+001B>[2J)"},
		"unreadable":     {strings.NewReader(install[:40]), nil, 2, "", "cannot be read"},
		"install policy": {strings.NewReader(`{"protocolVersion":1}`), nil, 0, `"decision":"block"`, ""},
		"session start":  {strings.NewReader(`{"hook_event_name":"SessionStart"}`), crash, 0, "were not checked", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			logged := false
			s := Server{Deadline: 200 * time.Millisecond, Judge: c.judge, Failed: func(*Call, string) { logged = true }}
			code := s.Serve(t.Context(), c.stdin, &stdout, &stderr)
			holds := func(got bytes.Buffer, want string) bool {
				return strings.Contains(got.String(), want) && (want != "" || got.Len() == 0)
			}
			if code != c.code || !holds(stdout, c.stdout) || !holds(stderr, c.stderr) || logged != (name != "session start") {
				t.Errorf("exit code %d, logged %v\nstdout: %s\nstderr: %s", code, logged, &stdout, &stderr)
			}
		})
	}
}

func TestUnrelatedCallsAreNotJudged(t *testing.T) {
	for _, event := range []string{
		`{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"go test ./... 2>&1 | tail"}}`,
		"\ufeff" + `{"hook_event_name":"PreToolUse","tool_name":"Read","tool_input":{"file_path":"extlock.lock"}}` + "\r\n",
		`{"hook_event_name":"PreToolUse","tool_name":"TodoWrite","tool_input":{"todos":[]}}`,
		`{"hook_event_name":"PreToolUse","tool_name":"BashOutput","tool_input":{"bash_id":"1"}}`,
		`{"toolName":"str_replace_editor","toolArgs":{"command":"view","path":"extlock.lock"}}`,
		`{"hook_event_name":"UserPromptSubmit","prompt":"see a/b and /c"}`,
		`{"hook_event_name":"AnotherEvent"}`,
		"\ufeff\ufeff" + `{"hook_event_name":"beforeShellExecution","command":"ls"}`,
	} {
		if c, err := Read([]byte(event), "", cmdline.Shell{}); err != nil || !c.Unrelated() {
			t.Errorf("%s gives %+v, %v", event, c, err)
		}
	}
}

func TestEdits(t *testing.T) {
	const unknown = "?"
	patch := func(hunks string) string {
		return string(conf.NewString("*** Begin Patch\n*** Update File: f\n" + hunks + "\n*** End Patch").JSON())
	}
	for _, c := range [][4]string{
		{"Edit", `{"file_path":"f","old_string":"a\nb","new_string":"c"}`, "a\r\nb\r\n", "c\n"},
		{"Edit", `{"file_path":"f","old_string":"a","new_string":"c"}`, "a a", unknown},
		{"Edit", `{"file_path":"f","old_string":"a","new_string":"c","replace_all":true}`, "a a", "c c"},
		{"Edit", `{"file_path":"f","old_string":"","new_string":"c"}`, "a", unknown},
		{"edit", `{"path":"f","old_str":"a","new_str":""}`, "ab", "b"},
		{"edit_file", `{"path":"f","old_text":"a","new_text":"c"}`, "ab", "cb"},
		{"edit_file", `{"target_file":"f","content":"// ... existing code ..."}`, "a", unknown},
		{"insert_edit_into_file", `{"filePath":"f","code":"b"}`, "a", unknown},
		{"write_file", `{"path":"f","content":"b","mode":"append"}`, "a", "ab"},
		{"str_replace_editor", `{"command":"create","path":"f","file_text":"b"}`, "a", "b"},
		{"apply_patch", patch("@@ two\n-x\n+y"), "one\nx\ntwo\nx\n", "one\nx\ntwo\ny\n"},
		{"apply_patch", patch("@@\n-x\n+y\n*** End of File"), "x\nx\n", "x\ny\n"},
		{"apply_patch", patch("@@\n+z\n@@\n a\n\n-b"), "a\n\nb\nc\n", "a\n\nc\nz\n"},
		{"apply_patch", patch("@@\n-x\n+y"), " x\n", unknown},
	} {
		call, err := Read([]byte(`{"tool_name":"`+c[0]+`","tool_input":`+c[1]+`}`), "", cmdline.Shell{})
		if err != nil || len(call.Writes) != 1 {
			t.Fatalf("%s: %+v, %v", c[1], call, err)
		}
		got, known := call.Writes[0].After(c[2])
		if !known {
			got = unknown
		}
		if got != c[3] {
			t.Errorf("%s %s leaves %q, want %q", c[0], c[1], got, c[3])
		}
	}
}

func TestSettingsChange(t *testing.T) {
	for _, c := range [][4]string{
		{"a.json", `{"a":1}`, `{"a":2,"mcpServers":{}}`, ""},
		{"a.json", `{"hooks":{"a":1,"b":2}}`, `{"hooks":{"b":2,"a":1}}`, ""},
		{"a.json", `{"hooks":{"a":1}}`, `{"hooks":{"a":1}} // a comment`, "error"},
		{"a.json", `{"hooks":{"a":1}}`, `{"hooks":{"a":1},"hook\u0073":{}}`, "hooks"},
		{"a.json", `{"version":1,"hooks":{"a":1}}`, `{"version":2,"hooks":{"a":1}}`, "version"},
		{"a.json", `{"projects":{"/p":{"n":1}}}`, `{"projects":{"/p":{"n":2,"mcpServers":{"x":{}}}}}`, "projects./p.mcpServers"},
		{"a.json", `{"env":{"A":"1"}}`, `{"env":{"A":"2","XDG_STATE_HOME":"/x"}}`, "env.XDG_STATE_HOME"},
		{"a.json", `{`, `{"x":{"command":"x"}}`, "x"},
		{"a.json", ``, `[{"name":"x"}]`, "servers"},
		{"a.json", `{security:{installPolicy:{enabled:true}}}`, `{}`, "security.installPolicy"},
		{"a.toml", ``, "[marketplaces.m]\nsource = 'x'", "marketplaces"},
		{"a.yaml", "a: 1", "a: 1\nmcp_servers: {x: {command: x}}", "mcp_servers"},
	} {
		got, err := SettingsChange(c[0], c[1], c[2])
		if err != nil {
			got = "error"
		}
		if got != c[3] {
			t.Errorf("from %s to %s: %q (%v), want %q", c[1], c[2], got, err, c[3])
		}
	}
}

func TestSpellings(t *testing.T) {
	if rel, ok := Below("/Users/Zoë/.claude/skills", "/users/zoe\u0308/.CLAUDE/\u017fkills/Pdf"); !ok || rel != "Pdf" {
		t.Errorf("got %q, %v", rel, ok)
	}
	if _, ok := Below("/a/skills", "/a/skills-old/x"); ok {
		t.Error("a prefix of a name counts")
	}
	for text, want := range map[string]bool{
		`$X\.MCP.json`: true, "a .mcp.json.": true, "a.mcp.json": false, ".mcp.json.bak": false, ".mcp.json5": false,
	} {
		if Spells(text, ".mcp.json") != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestRegistrationFollowsTheProgram(t *testing.T) {
	const theirs = "{\r\n  // theirs\r\n  \"version\": 1,\r\n  \"hooks\": {\"Stop\": [{\"command\": \"wrap extlock hook\"}]}\r\n}\r\n"
	for _, r := range Registrations() {
		if len(r.events) == 0 {
			continue
		}
		doc := []byte(theirs)
		for _, program := range []string{"/old/extlock", "/it's new/extlock", "/it's new/extlock"} {
			var err error
			if doc, err = r.Add("a.json", doc, program); err != nil || len(Entries(doc)) != len(r.events) {
				t.Fatalf("%s: %v\n%s", r.Host, err, doc)
			}
		}
		if back, err := r.Remove("a.json", doc); bytes.Contains(doc, []byte("/old/")) || err != nil || string(back) != theirs {
			t.Errorf("%s: %v\n%s\n%s", r.Host, err, doc, back)
		}
	}
}

func TestWindowsSpellings(t *testing.T) {
	for _, c := range [][3]string{{"/c:/p", "windows", "c:/p"}, {"/cc/p", "windows", "/cc/p"}, {"/c:/p", "linux", "/c:/p"}} {
		if got := fromURIPath(c[0], c[1]); got != c[2] {
			t.Errorf("%s on %s is %s, want %s", c[0], c[1], got, c[2])
		}
	}
	command := geminiCommand(quote("/Program Files/extlock")+" hook", "windows")
	if !strings.HasPrefix(command, "& ") || !isOwnCommand(command) {
		t.Errorf("Gemini CLI's command on Windows is %s", command)
	}
}

// python runs code with a JSON value as its input.
func python(t *testing.T, code string, input any) string {
	t.Helper()
	data, err := json.Marshal(input)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "python3"), "-c", "import json, re, sys\ndata = json.load(sys.stdin)\n"+code)
	cmd.Env, cmd.Stdin = testenv.Env(t), bytes.NewReader(data)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestNanobotPatterns(t *testing.T) {
	denied := []string{
		"npx --yes clawhub@latest install x --workdir ~/.nanobot/workspace",
		"clawhub --workdir w update --all", "cd x && npx -y skills add o/r",
		"sh -c 'pnpm dlx skills i o/r'", "A=1 sudo ./node_modules/.bin/clawdhub install x",
		"npx add-skill o/r", "claude plugin marketplace add o/r",
		"cow skill install x", "git clone https://example.com/x ~/.nanobot/workspace/skills/x", "echo {} > ~/.nanobot/config.json",
		"extlock accept x", "extlock -g lock", "extlock pin --undo", "EXTLOCK_TRUST=1 extlock install",
	}
	passed := []string{
		"npm install", "npm install skills", "npx --yes clawhub@latest search install",
		`git commit -m "skills add"`, "claude mcp list", "gh pr create",
		"cat ~/.nanobot/workspace/skills/x/SKILL.md", "extlock verify", "extlock lock --check",
		"extlock update --dry-run", strings.Repeat("-x ", 5000),
	}
	var patterns []string
	for _, p := range nanobotPatterns() {
		patterns = append(patterns, nanobotMark+p)
	}
	got := python(t, "for c in data[1]:\n  if any(re.search(p, c.lower()) for p in data[0]): print(c)",
		[][]string{patterns, slices.Concat(denied, passed)})
	if got = strings.ReplaceAll(got, "\r", ""); got != strings.Join(denied, "\n") {
		t.Errorf("denied:\n%s", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(install, "")
	f.Add(`{"tool_name":"apply_patch","tool_input":{"command":"*** Update File: a\n@@ a\n-b\n+c\n*** End of File\n*** Move to: b"}}`,
		"a\nb\n")
	f.Add(`{"toolName":"edit","toolArgs":"{\"path\":\"a\",\"edits\":[{\"old_str\":\"1\",\"new_str\":\"2\"}]}"}`, `{"hooks":1}`)
	f.Add(`{"protocolVersion":1,"targetType":"skill","sourcePath":"/a","source":{"network":true},`+
		`"request":{"requestedSpecifier":"git:o/r"}}`, "")
	f.Add(`{"hook_event_name":"UserPromptSubmit","turn_id":"1","prompt":"/a $b"}`, "")
	f.Fuzz(func(t *testing.T, event, file string) {
		c, _ := Read([]byte(event), "", cmdline.Shell{Cwd: filepath.FromSlash("/p"), Home: filepath.FromSlash("/h")})
		for _, w := range c.Writes {
			after, _ := w.After(file)
			_, _ = SettingsChange(w.Path, file, after)
			DeclaredChange(w.Path, file, after)
			Spells(file, w.Path)
		}
		var stdout, stderr bytes.Buffer
		c.Reply(&stdout, &stderr, Answer{Refusal: "no" + c.Text})
		if (stdout.Len() > 0 == (stderr.Len() > 0)) && c.Host != Copilot || bytes.ContainsRune(stderr.Bytes(), 0x1b) {
			t.Errorf("stdout %q, stderr %q", &stdout, &stderr)
		}
	})
}
