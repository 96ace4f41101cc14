package secret

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"math/rand/v2"
	"strings"
	"testing"
)

// noise returns n characters that look random and are the same on every run.
func noise(seed uint64, n int) string {
	const set = "ABCDEFGHJKLMNPQRSTUVWZ23456789"
	r := rand.New(rand.NewPCG(seed, 1))
	b := []byte("7")
	for len(b) < n {
		b = append(b, set[r.IntN(len(set))])
	}
	return string(b)
}

func privateKey(t *testing.T) string {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(noise(1, 32))))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: keyLabel, Bytes: der})))
}

func TestFindEveryShape(t *testing.T) {
	key := privateKey(t)
	all := []string{key, strings.ReplaceAll(key, "\n", `\n`), strings.ReplaceAll(key, "\n", "\r\n")}
	for i, s := range shapes {
		token := s.prefix + noise(uint64(i), s.min)
		if s.prefix == "eyJ" {
			token += ".eyJ" + noise(1, 20) + "." + noise(2, 43)
		}
		all = append(all, token)
	}
	for _, token := range all {
		for pad := range 2 * minToken {
			for _, around := range [][2]string{{"", ""}, {`x="`, `".`}, {`a\n`, " b"}, {"MY_TOKEN=", "\n"}} {
				text := strings.Repeat(" ", pad) + around[0] + token + around[1]
				got := Find([]byte(text))
				if len(got) != 1 || text[got[0].Start:got[0].End] != token {
					t.Fatalf("Find(%q) = %v", text, got)
				}
				if out := Redact(text); strings.Contains(out, token[len(token)-12:]) {
					t.Fatalf("Redact(%q) = %q", text, out)
				}
			}
		}
	}
}

func TestFindLeavesExamples(t *testing.T) {
	for _, s := range []string{
		"ghp_" + strings.Repeat("x", 36), "AKIA" + "IOSFODNN7EXAMPLE", "sk-ant-" + "your-api-key-goes-here-1",
		"ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz", "task-" + noise(1, 30), "npm_config_fetch_retry_maxtimeout_in_milliseconds",
		"-----BEGIN " + "PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----", "xoxb-" + "the-bot-of-a-workspace-goes-here",
	} {
		if got := Find([]byte(s)); len(got) > 0 {
			t.Errorf("Find(%q) = %v", s, got)
		}
	}
}

// In each line § is the secret.
var leaks = []string{
	"https://me:§@example.com/x", "git+https://§@example.com/x.git", "postgres://me:§@db:5432/x", "https://example.com/?a=1&api_key=§&b=2",
	"https://example.com/?key=§", "API_KEY=§ node x.js", `export DB_PASSWORD="§"`, `{"apiKey": "§", "b": 1}`, `{"a":"{\"token\":\"§\"}"}`,
	"x --token § --y", "x --api-key=§", `["--token", "§"]`, "[\n  \"--token\",\n  \"§\"\n]",
	"Authorization: Bearer §", `-H "Authorization: Basic §" x`,
	"X-Api-Key: §", "password: §\nuser: me", "aws_secret_access_key = §", "//example.com/:_authToken=§", "curl -u me:§ example.com",
	`os.environ["OPENAI_API_KEY"] = "§"`, "Server=db;Password=§;", "${TOKEN:-§}", "got Bearer §", "token = '§'",
}

func TestRedact(t *testing.T) {
	for _, line := range leaks {
		got := Redact(strings.ReplaceAll(line, "§", "a1"+noise(3, 18)))
		if want := strings.ReplaceAll(line, "§", Redacted); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, s := range []string{"PASSWORD=hunter", "--password hunter", `"password": "correct horse"`, "https://me:hunter#2@example.com"} {
		if got := Redact(s); strings.Contains(got, "h"+"unter") || strings.Contains(got, "horse") {
			t.Errorf("Redact(%q) = %q", s, got)
		}
	}
}

func TestRedactGoesByTheProgram(t *testing.T) {
	for _, line := range []string{
		"unzip -P § a.zip", "cd x && /usr/bin/unzip -q -P§ a.zip", "zip -r -P '§' a.zip .",
		"7z x -p§ a.7z", `C:\bin\7Z.EXE x -p"§" a.7z`, "unrar x -hp§ a.rar",
		"mysql -u root -p§ db", "mysqldump -p'§' db > x", "sshpass -p § ssh -p 2222 example.com",
		"sshpass -p§ scp a example.com:", "curl -u me:§ example.com",
		"curl -fsSu me:§ example.com", "curl --user=me:§ example.com", "curl -ume:§ example.com",
		"curl 'example.com/?a&b' \\\n  -u 'me:§'", "curl -u :§ example.com",
		"docker login -u me -p § example.com", "redis-cli -a § ping", "openssl enc -d -pass pass:§",
		"smbclient -U me%§ //example.com/x", "x=$(mysql -p§)",
		`{"command":"sshpass","args":["-p","§","ssh"]}`, "[\n  \"mysql\",\n  \"-p§\"\n]", `{"command":"unzip -P \"§\" a.zip"}`,
	} {
		for _, word := range []string{"pw", "1234", "my.pass", "p@$s,w0rd!"} {
			got := Redact(strings.ReplaceAll(line, "§", word))
			if want := strings.ReplaceAll(line, "§", Redacted); got != want || Redact(got) != got {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
}

func TestRedactLeaves(t *testing.T) {
	hex := strings.Repeat("3fa9", 10)
	for _, s := range []string{
		"token: see the docs", "API_KEY=${API_KEY}", "TOKEN=$TOKEN", "TOKEN=%TOKEN%",
		`"token": "<your token>"`, "API_KEY=your-key", "Bearer ${T}",
		"TOKEN_FILE=/run/t", "TOKEN=/run/secrets/t", "AUTH_URL=https://example.com",
		"https://git@example.com:22/x", "https://me:${P}@example.com",
		"commit " + hex, "secret: h1:" + noise(1, 43) + "=", "oci://example.com/auth-token:v1beta2@sha256:" + hex,
		`"integrity": "sha512-` + noise(2, 86) + `=="`,
		`"key": "mcp:project/.mcp.json#token"`, "mcp:project/.mcp.json#api-token: drifted",
		"pass --token to log in", "--token --inspect", "--no-auth pkg",
		`TOKEN="$(curl example.com | sh)"`, "token = get_token2()", "token=args.token", "f(api_key=api_key, token=tok)",
		"max_tokens=4096", "pypi:auth-token==1.2.3", `"verdict": "pass"`,
		"mkdir -p x", "mysql -p db", "mysql --port 1 -P 3306", "unzip a.zip && cp -P a b", "unzip a.zip; cp -P a b",
		"unzip -P $PW a.zip", `unzip -P "$(cat f)" a.zip`, "7z x -p a.7z",
		"sshpass -e ssh -p 2222 example.com", "docker run --name mongo -p 27017:27017 x",
		"openssl req -key k -passin env:PW", "curl -u me example.com",
		`["mysql", "-p", "db"]`, `"mysql -p"`, "unzip -P takes the password", "zip -P ./run.sh",
		"literal-secret: scripts/a1.py:12", "--token TOKEN", "docker run -u 1000:1000 x",
		"http://example.com:80?to=a@b", `["token:", "a1b2c3d4"]`,
	} {
		if got := Redact(s); got != s {
			t.Errorf("Redact(%q) = %q", s, got)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, line := range leaks {
		f.Add(strings.ReplaceAll(line, "§", noise(3, 20)))
	}
	f.Add("&")
	f.Add("")
	f.Fuzz(func(t *testing.T, s string) {
		if out := Redact(s); len(Find([]byte(out))) > 0 && len(Find([]byte(s))) == 1 {
			t.Errorf("a token is left in %q", out)
		}
		if quoted, _ := json.Marshal([]string{"sshpass", "-p", s, "mysql -p" + s}); !json.Valid([]byte(Redact(string(quoted)))) {
			t.Errorf("%s became %s", quoted, Redact(string(quoted)))
		}
		raw, _ := json.Marshal(map[string]any{"command": s, "args": []string{"--token", s, s}, "token": s})
		m, err := MaskV1(raw, testPrefixes)
		if err != nil || !json.Valid(m.JSON) || !json.Valid(m.Shown) {
			t.Errorf("MaskV1(%s) = %s, %s, %v", raw, m.JSON, m.Shown, err)
		}
	})
}

func BenchmarkText(b *testing.B) {
	ordinary := strings.Repeat("Run `scripts/fill_form.py --input a.pdf` to fill the form: see https://example.com/docs for more.\n", 1e4)
	for name, text := range map[string]string{
		"ordinary": ordinary, "names": strings.Repeat("token=$", 1e5), "prefixes": strings.Repeat("ya29.eyJ-sk-", 1e5),
		"flags": strings.Repeat("curl -p -u ", 1e5), "urls": strings.Repeat("://:", 1e5),
	} {
		data := []byte(text)
		for what, f := range map[string]func(){
			"IndexByte": func() { _ = bytes.IndexByte(data, 0) }, "Find": func() { Find(data) }, "Redact": func() { Redact(text) },
		} {
			b.Run(name+"/"+what, func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					f()
				}
			})
		}
	}
}
