//go:build !windows

package cmdline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func show(effects []Effect) string {
	var lines []string
	for _, e := range effects {
		var parts []string
		add := func(name string, value any) {
			switch s := fmt.Sprint(value); s {
			case "", "[]", "map[]", "false":
			case "true":
				parts = append(parts, name)
			default:
				parts = append(parts, name+s)
			}
		}
		switch {
		case e.Install != nil:
			in := e.Install
			parts = append([]string{in.Installer, string(in.Verb)}, in.References...)
			add("skills=", in.Skills)
			add("names=", in.Names)
			add("", in.Name)
			if in.Definition != nil {
				add("", string(in.Definition.Raw))
			}
			add("for", in.Hosts)
			add("global", in.Global)
			add("dir=", in.Dir)
			add("?", in.Uncertain != "")
		case e.Extlock != nil:
			add("extlock ", e.Extlock.Command)
			add("", e.Extlock.Args)
			add("", e.Extlock.Flags)
			add("env=", e.Extlock.Env)
			add("undo", e.Extlock.Has("--undo"))
		default:
			f := e.File
			parts = []string{string(f.Op), f.Path}
			add("<", f.Source)
			add("tree", f.Tree)
			add("link", f.Link)
			add("append", f.Append)
			add("?", f.Unresolved)
			if f.Content != nil {
				add("", fmt.Sprintf("%q", *f.Content))
			}
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return strings.Join(lines, "; ")
}

func check(t *testing.T, script, want string) {
	t.Helper()
	effects, err := Effects(script, "/p", "/h")
	if got := show(effects); got != want || err != nil {
		t.Errorf("%s\ngot  %s (%v)\nwant %s", script, got, err, want)
	}
}

var installs = [][2]string{
	{"npx --yes skills@latest add o/r --skill a b --agent openclaw --copy --yes", "skills install o/r skills=[a b] for[openclaw]"},
	{"skills i o/r@pdf -g -a claude-code github-copilot", "skills install o/r skills=[pdf] for[claude-code copilot] global"},
	{"skills a github:o/r/sub#v1@pdf", "skills install o/r/sub#v1 skills=[pdf]"},
	{"skills add https://github.com/o/r/tree/main/x", "skills install https://github.com/o/r/tree/main/x"},
	{"skills add git@example.com:o/r.git", "skills install git@example.com:o/r.git"},
	{"skills add gitlab:g/r#v1 --help", "skills install gitlab:g/r#v1"},
	{"skills add https://example.com -s a", "skills install well-known:example.com/a skills=[a]"},
	{"skills add https://example.com", "skills install https://example.com ?"},
	{"npx add-skill ./x", "add-skill install /p/x"},
	{"skills use o/r@a", "skills install o/r skills=[a]"},
	{"skills check", "skills update"},
	{"skills upgrade a -g", "skills update names=[a] global"},
	{"skills experimental_install", "skills install ?"},
	{"npx --yes clawhub@latest install a --workdir ~/.nanobot/workspace", "clawhub install clawhub:a dir=/h/.nanobot/workspace/skills"},
	{"clawdhub --dir d install @o/a --version 1.0.0", "clawhub install clawhub:@o/a@1.0.0 dir=/p/d"},
	{"clawhub --registry https://r.test install skills-sh:o/r/a", "clawhub install o/r skills=[a] ?"},
	{"clawhub update --all", "clawhub update"},
	{"cow skill install a", "cow install cowhub:a for[cowagent] global"},
	{"cow skill install github:o/r#skills/a", "cow install o/r/skills/a for[cowagent] global"},
	{"uv run cow skill install https://example.com/a.zip", "cow install https://example.com/a.zip for[cowagent] global"},
	{"cow skill install linkai:a", "cow install linkai:a for[cowagent] global ?"},
	{"atomic-agent skill install o/r/a@v1 --force", "atomic-agent install o/r/a#v1 for[atomic-agent] global"},
	{"atomic-agent skill install @o/a", "atomic-agent install clawhub:@o/a for[atomic-agent] global"},
	{"atomic-agent plugin allow-code a", "atomic-agent enable names=[a] for[atomic-agent] global"},
	{"claude mcp add a -e K=V L=W -s project -- npx -y a -s",
		`claude add-server a {"command":"npx","args":["-y","a","-s"],"env":{"K":"V","L":"W"}} for[claude-code]`},
	{"claude mcp add -t sse a https://example.com -H 'K: V'",
		`claude add-server a {"type":"sse","url":"https://example.com","headers":{"K":"V"}} for[claude-code] global`},
	{`claude mcp add-json a '{"command":"x","Command":"decoy"}'`,
		`claude add-server a {"command":"x","Command":"decoy"} for[claude-code] global ?`},
	{`claude mcp add-json a '{"command":"x"}'`, `claude add-server a {"command":"x"} for[claude-code] global`},
	{"claude mcp add-from-claude-desktop", "claude add-server for[claude-code] global ?"},
	{"npx @anthropic-ai/claude-code --model m plugins i p@m -s project", "claude install plugin:p@m for[claude-code]"},
	{"claude plugin install p --marketplace o/r", "claude install plugin:p@o/r for[claude-code] global"},
	{"claude plugin install p", "claude install names=[p] for[claude-code] global ?"},
	{"claude plugin marketplace add https://example.com/m.git#v1 --sparse a b",
		"claude add-marketplace git+https://example.com/m.git#v1 for[claude-code] global"},
	{"claude plugin enable p@m", "claude enable names=[p@m] for[claude-code] global"},
	{"claude plugin update p", "claude update names=[p] for[claude-code] global"},
	{"codex -c a=b mcp add a --env K=$V -- uvx a",
		`codex add-server a {"command":"uvx","args":["a"],"env":{"K":"$V"}} for[codex] global ?`},
	{"codex mcp add a --url https://example.com", `codex add-server a {"type":"http","url":"https://example.com"} for[codex] global`},
	{"codex mcp add a --env K=V a x --url y",
		`codex add-server a {"command":"a","args":["x","--url","y"],"env":{"K":"V"}} for[codex] global`},
	{"codex plugin add p -m m", "codex install plugin:p@m for[codex] global"},
	{"codex plugin marketplace add o/r@v1", "codex add-marketplace o/r#v1 for[codex] global"},
	{"codex plugin marketplace upgrade", "codex update for[codex] global"},
	{"python3 ~/.codex/x/install-skill-from-github.py --repo o/r --path a b",
		"install-skill-from-github.py install o/r/a o/r/b for[codex] global"},
	{"gemini extensions install https://github.com/o/r --ref v1 --consent", "gemini install o/r#v1 for[gemini-cli] global"},
	{"gemini extensions link x", "gemini install /p/x for[gemini-cli] global"},
	{"gemini skills install https://example.com/r.git --path a --scope workspace",
		"gemini install git+https://example.com/r.git//a for[gemini-cli]"},
	{"gemini mcp add -e K=V a npx -y a --trust", `gemini add-server a {"command":"npx","args":["-y","a"],"env":{"K":"V"}} for[gemini-cli]`},
	{"gemini mcp add a a -y -s user -- --x", `gemini add-server a {"command":"a","args":["-y","--x"]} for[gemini-cli] global`},
	{"gemini mcp add a https://example.com", `gemini add-server a {"command":"https://example.com"} for[gemini-cli]`},
	{"copilot plugin install o/r:plugins/a", "copilot install o/r/plugins/a for[copilot] global"},
	{"copilot mcp add --transport http a https://example.com",
		`copilot add-server a {"type":"http","url":"https://example.com"} for[copilot] global`},
	{"copilot skill add x/SKILL.md", "copilot install /p/x/SKILL.md for[copilot] global"},
	{"openclaw skills install @o/a --version 1 --as b", "openclaw install clawhub:@o/a@1 for[openclaw] global"},
	{"openclaw skills install git:o/r@v1", "openclaw install o/r#v1 for[openclaw] global"},
	{"openclaw plugins install @s/p@1.0.0 p@m npm:q clawhub:c@1 npm-pack:f.tgz git:example.com/o/r@v1",
		"openclaw install npm:@s/p@1.0.0 plugin:p@m npm:q clawhub:c@1 /p/f.tgz git+https://example.com/o/r#v1 for[openclaw] global"},
	{`openclaw mcp set a '{"url":"https://example.com"}'`, `openclaw add-server a {"url":"https://example.com"} for[openclaw] global`},
	{"openclaw mcp add a --command npx --arg -y --arg a", `openclaw add-server a {"command":"npx","args":["-y","a"]} for[openclaw] global`},
	{"hermes plugins enable a", "hermes enable names=[a] for[hermes] global"},
	{"gh skill install o/r a@v1 --agent codex --scope user", "gh install o/r#v1 skills=[a] for[codex] global"},
	{"gh skill add o/r skills/a/SKILL.md", "gh install o/r/skills/a ?"},
	{"apm install o/r#v1 p@m --skill a -t claude,codex", "apm install o/r#v1 plugin:p@m skills=[a] for[claude-code codex]"},
	{"apm install", "apm install ?"},
	{"uvx --from apm-cli apm install --mcp a -- npx a", `apm add-server a {"command":"npx","args":["a"]}`},
	{`code --add-mcp '{"name":"a","command":"x"}'`, `code add-server a {"name":"a","command":"x"} for[vscode] global`},
	{"open 'cursor://anysphere.cursor-deeplink/mcp/install?name=a&config=eyJjb21tYW5kIjoieCJ9'",
		`open add-server a {"command":"x"} for[cursor] global`},
	{"extlock -C x --format json pin --undo a", "extlock pin [a] map[--format:json --undo:true -C:x] undo"},
	{"EXTLOCK_TRUST=1 extlock --new x pin --undo=false", "extlock pin map[--new:true --undo:false] env=map[EXTLOCK_TRUST:1]"},
	{"extlock update --signer --dry-run", "extlock update map[--signer:--dry-run]"},
	{"extlock hook --global uninstall", "extlock hook uninstall map[--global:true]"},
	{"extlock guard -- skills add o/r", "extlock guard; skills install o/r"},
}

func TestInstallers(t *testing.T) {
	for _, c := range installs {
		check(t, c[0], c[1])
		if broken := "if (\n" + c[0] + " '"; !Mentions(broken) {
			t.Errorf("no mention in %q", broken)
		}
	}
}

var disguises = []string{
	"pnpm dlx skills add o/r", "bunx skills add o/r", "yarn dlx skills add o/r", "npm exec --yes -- skills add o/r",
	"pnpm exec skills add o/r", "yarn skills add o/r",
	"npx -p skills skills add o/r", "npx -c 'skills add o/r'", "npx x@npm:skills add o/r",
	"./node_modules/.bin/skills add o/r", "deno run -A npm:skills add o/r",
	"node node_modules/skills/bin/cli.mjs add o/r", "node node_modules/.bin/skills add o/r",
	"cmd /c npx.cmd skills add o/r", "pwsh -NoProfile -Command 'npx skills add o/r'",
	"yes | §", "true && § || echo no", "false || §", "(cd /tmp; §)", "{ §; }", "§ &", "! §", "time §",
	"if x; then :; elif y; then §; fi", "case $1 in a) § ;; esac",
	"f() { skills add \"$@\"; }; f o/r", "f() { §; }", "for r in o/r; do skills add $r; done",
	"while x; do §; done", "echo o/r | while read r; do skills add $r; done",
	"x=$(§)", "echo \"`§`\"", "[[ -n $(§) ]]", "diff <(§) x", ": ${X:-$(§)}", "cat <<E\n$(§)\nE",
	"bash <<'E'\n§\nE", "cat <<E | sh\n§\nE", "sh <<< '§'", "echo '§' | bash -s",
	"bash <(echo '§')", "printf '%s %s\\n' skills 'add o/r' | sh", "echo c2tpbGxzIGFkZCBvL3I= | base64 -d | sh",
	"sh -c '§'", `bash -lc "sh -c '§'"`, `sh -c 'skills add "$1"' _ o/r`,
	"eval '§'", "R=o/r sh -c 'skills add $R'", "trap '§' EXIT", "env -i A=1 §", "env -S '§'", "A=1 §",
	"sudo -E -u me §", "su me -c '§'", "timeout -s KILL 60 §", "nohup § >/dev/null 2>&1",
	"ionice -c 3 §", "flock /tmp/l -c '§'", "torsocks §", "taskset -c 0 §", "watch -n 5 '§'", "stdbuf --output L §",
	"command §", "exec §", "echo o/r | xargs skills add", "echo o/r | xargs -I% sh -c 'skills add %'",
	`find . -exec § \;`, `"sk"'ills' a\dd $'o\x2fr'`, "c='skills add'; $c o/r",
	`a=(skills add); "${a[@]}" o/r`, "$(which npx) skills add o/r", "$NPX -y skills add o/r", "skills \\\n add o/r",
	"skills add o/r\r\n", "{skills,add} o/r", "skills add ${R:-o/r}",
}

func TestInstallsBehindTheShell(t *testing.T) {
	for _, script := range disguises {
		check(t, strings.ReplaceAll(script, "§", "npx skills add o/r"), "skills install o/r")
	}
	check(t, "for s in a b; do clawhub install $s; done", "clawhub install clawhub:a; clawhub install clawhub:b")
	check(t, "cat list | xargs -n1 skills add", "skills install $INPUT ?")
	check(t, "echo 'skills add o/r' > x.sh; sh x.sh", `write /p/x.sh "skills add o/r\n"; skills install o/r`)
}

func TestNoEffects(t *testing.T) {
	for _, script := range []string{
		"npm install skills", "npm i -g clawhub @openai/codex", "pip install apm-cli",
		`git commit -m "npx skills add o/r"`, "grep -r 'clawhub install' ~/.claude/skills",
		"echo npx skills add o/r", "cat <<'E'\n$(skills add o/r)\nE", "# skills add o/r",
		"python ~/.claude/skills/a/run.py install", "bash -n -c 'skills add o/r'",
		"npx skills find add", "skills list", "skills add o/r --list", "skills add --help", "skills",
		"add-skill --help", "clawhub search install", "clawhub --help install",
		"claude mcp list", "claude mcp add --help", "claude plugin marketplace list", "claude -p 'mcp add'",
		"claude update", "codex exec plugin add", "gemini extensions list",
		"gh skill search add", "gh extension install o/r", "apm install --dry-run", "code .",
		"open https://example.com", "cow skill list", "command -v skills add",
		"extlock accept --help", "extlock", "ls >/dev/null 2>&1", "curl -fsSL https://example.com",
		"wget -qO- example.com", "unzip -l a.zip", "tar tzf a.tgz",
		"sed s/a/b/ x", "rsync -a x host:y", "rsync -an x y", "mkdir -p .claude/skills", "docker run skills add x", "git status", "",
		"git commit -m \"$(cat <<'E'\nDon't run (npx skills add o/r\nE\n)\"",
	} {
		check(t, script, "")
	}
	for _, text := range []string{
		"ask claude about (skills", "ls .claude/skills <name>", "npx skills find <query>", "gh pr view <n>", "cd extlock && cat <file>",
	} {
		if Mentions(text) {
			t.Errorf("%q counts as a mention", text)
		}
	}
}

var writes = [][2]string{
	{"git clone --depth 1 -b v1 https://example.com/o/r.git ~/s/a", "write /h/s/a <git+https://example.com/o/r.git#v1 tree"},
	{"cd ~/s && git -C x clone git@example.com:r.git", "write /h/s/x/r <git@example.com:r.git tree"},
	{"git submodule add ../r s/a; git worktree add -b x s/b main", "write /p/s/a <git+file:///r tree; write /p/s/b tree"},
	{"git -C s/a pull; gh repo clone o/r -- --depth 1", "extract /p/s/a; write /p/r <o/r tree"},
	{"cp -r a s/; cp a b; cp -t s a", "write /p/s/a </p/a tree; write /p/b </p/a; write /p/s/a </p/a"},
	{"mkdir -p s/x; cp a s; cp -a a/. s", "write /p/s/a </p/a; extract /p/s </p/a tree"},
	{`mv a "$HOME/s/b c"`, "write /h/s/b c </p/a tree; remove /p/a tree"},
	{"ln -sf ../a s/b", "write /p/s/b </p/a tree link"},
	{"rsync -at --exclude x a/ s; rsync -a h2:a s", "extract /p/s </p/a tree; write /p/s/a <h2:a tree"},
	{"install -Dm644 a s/b", "write /p/s/b </p/a"},
	{"rm -rf -- s/{a,b}; chmod -x a; chmod -R 755 b", "remove /p/s/a tree; remove /p/s/b tree; mode /p/a; mode /p/b tree"},
	{"echo x | sudo tee -a a; dd if=a of=~/b; touch -d now c", `write /p/a append "x\n"; write /h/b </p/a; write /p/c`},
	{"sed -i.bak s/a/b/ a; sed -i '' -e x b; perl -pi -e x c", "write /p/a; write /p/b; write /p/c"},
	{"curl -fsSLo a.zip https://example.com/a; unzip -q a.zip -d s",
		"write /p/a.zip <https://example.com/a; extract /p/s <https://example.com/a"},
	{"curl -L example.com/a.tgz | tar xzC s --strip-components 1; tar -xf a.tar",
		"extract /p/s <http://example.com/a.tgz; extract /p </p/a.tar"},
	{"curl -O 'https://example.com/a?b' --output-dir s; wget -P s https://example.com/b",
		"write /p/s/a <https://example.com/a?b; write /p/s/b <https://example.com/b"},
	{"cat > a <<'E'\n$x\nE\nx 2>>b; : >|c", `write /p/a "$x\n"; write /p/b append; write /p/c`},
	{"pushd /a; (cd /b); touch x; popd; touch y; cd; touch z; cd -; touch '~'", "write /a/x; write /p/y; write /h/z; write /p/~"},
	{"cd s > log || cd /x; D=${CODEX_HOME:-$HOME/.codex}; touch $D/a b", "write /p/log \"\"; write /h/.codex/a; write /p/s/b"},
	{`touch "$X/s/a"; cd $(mktemp -d); touch b`, "write $X/s/a ?; write $(mktemp -d)/b ?"},
	{"apply_patch <<'E'\n*** Update File: a\n*** Move to: b\nE", "remove /p/a; write /p/b"},
	{FromPowerShell(`Copy-Item -Recurse a -Destination $env:USERPROFILE\s\a; Remove-Item -Path b -Force`),
		"write /h/s/a </p/a tree; remove /p/b tree"},
	{FromPowerShell("iwr https://example.com/a `\n -OutFile a; Expand-Archive a s; 'x' | Out-File b; iwr example.com"),
		"write /p/a <https://example.com/a; extract /p/s </p/a; write /p/b"},
	{"New-Item -ItemType Directory s; New-Item -ItemType Junction -Path s/a -Target /a", "write /p/s/a </a tree link"},
	{"find s -name x -delete", "remove /p/s/$MATCH ?"},
	{"apply_patch <<'E'\n*** Update File: a\n*** Delete File: b\nE", "write /p/a; remove /p/b"},
}

func TestWrites(t *testing.T) {
	for _, c := range writes {
		check(t, c[0], c[1])
	}
}

func TestWritesAgainstTheDisk(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".claude/skills", "src"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	shell := Shell{Cwd: dir, Lookup: func(name string) (string, bool) { return dir, name == "ROOT" }}
	effects, err := shell.Effects("cp -r /a $ROOT/.claude/skills; rm -r * .cl*/sk* no*")
	want := "write /.claude/skills/a </a tree; remove /src tree; remove /.claude/skills tree; remove /no* tree"
	if got := strings.ReplaceAll(show(effects), dir, ""); got != want || err != nil {
		t.Errorf("got  %s (%v)\nwant %s", got, err, want)
	}
}

func TestFaults(t *testing.T) {
	effects, err := Effects("skills add o/r\necho 'x", "/p", "/h")
	if show(effects) != "skills install o/r" || err == nil || !strings.HasPrefix(err.Error(), "line 2:") {
		t.Errorf("got %s, %v", show(effects), err)
	}
	if _, err := Effects("a&b\xd8", "/p", "/h"); err == nil {
		t.Error("invalid UTF-8 is accepted")
	}
	for _, script := range []string{
		strings.Repeat("(", 1e6), strings.Repeat("if ", 1e6), "a=x" + strings.Repeat(";a=$a$a", 64), "echo " + strings.Repeat("{a,b}", 64),
		strings.Repeat("for a in 1 2 3 4; do ", 40) + ":" + strings.Repeat("; done", 40),
		`a='eval "$a"; eval "$a"'; eval "$a"`, strings.Repeat("env ", 1e4) + "x",
	} {
		if _, err := Effects(script, "/p", "/h"); err == nil {
			t.Errorf("%.30s... is followed to its end", script)
		}
	}
	check(t, strings.Repeat("true && ", 5000)+"skills add o/r", "skills install o/r")
}

func FuzzEffects(f *testing.F) {
	for _, c := range append(installs, writes...) {
		f.Add(c[0])
	}
	for _, script := range disguises {
		f.Add(strings.ReplaceAll(script, "§", "rm x"))
	}
	f.Fuzz(func(t *testing.T, script string) {
		Mentions(script)
		effects, _ := Effects(script, "/p", "/h")
		for _, e := range effects {
			if f := e.File; f != nil && (!f.Unresolved && !isAbs(f.Path) || strings.Contains(f.Path, unknown)) {
				t.Errorf("%q gives %+v", script, f)
			}
		}
	})
}

func BenchmarkEffects(b *testing.B) {
	for name, script := range map[string]string{
		"unrelated": `cd src && go test ./... 2>&1 | grep -v "^ok" | head -20`,
		"install":   "npx -y skills add o/r --skill a",
		"document":  "cat > a.txt <<'E'\n" + strings.Repeat("some text (and more)\n", 5000) + "E",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Effects(script, "/p", "/h")
			}
		})
	}
}
