package secret

import (
	"slices"
	"strings"
	"testing"
)

var testPrefixes = []Prefix{{"/home/me", "home"}, {"/home/me/app/", "project"}, {`C:\Users\me`, "home"}, {"/", "root"}}

func mask(t *testing.T, raw string) Masked {
	t.Helper()
	m, err := MaskV1([]byte(raw), testPrefixes)
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return m
}

// These vectors are the format. If one fails, mend the code.
func TestMaskV1Golden(t *testing.T) {
	for _, c := range [][2]string{
		{`{ "z": [1.0, 1e2, 12345678901234567890, null, true], "a": {}, "a": "<é\n\u2028\/>" }`,
			"{\"a\":\"<é\\u000a\u2028/>\",\"z\":[1.0,1e2,12345678901234567890,null,true]}"},
		{`["/home/me/app/x.js","/home/me/apple","/home/meg","/mnt/home/me","--dir=/home/me","file:///home/me/x","/home/me:/w"]`,
			`["«project»/x.js","«home»/apple","/home/meg","/mnt/home/me","--dir=«home»","file://«home»/x","«home»:/w"]`},
		{`["c:/users/me/x","C:\\Users\\me\\x","\\home\\me"]`, `["«home»/x","«home»\\x","\\home\\me"]`},
		{`["«home»/x","--token","«*»"]`, `["««home»/x","--token","««*»"]`},
		{`{"env":{"API_KEY":"abc","MODE":"x"},"headers":{"Authorization":"Bearer abc"},"url":"https://me:pw@example.com/?token=abc&x=1"}`,
			`{"env":{"API_KEY":"«*»","MODE":"x"},"headers":{"Authorization":"Bearer ` +
				`«*»"},"url":"https://me:«*»@example.com/?token=«*»&x=1"}`},
	} {
		if got := string(mask(t, c[0]).JSON); got != c[1] {
			t.Errorf("got  %s\nwant %s", got, c[1])
		}
	}
}

func TestMaskV1IgnoresRotation(t *testing.T) {
	for _, def := range []string{
		`{"env":{"GITHUB_TOKEN":"§"}}`, `{"env":{"X":"ghp_§§"}}`, `{"env":{"STRIPE_KEY":"§"}}`, `{"env":{"AWS_SECRET_ACCESS_KEY":"a§/§"}}`,
		`{"env":{"DATABASE_URL":"postgres://me:§@db/x"}}`, `{"env":{"H":"{\"Authorization\": \"Bearer §\"}"}}`,
		`{"env":[{"name":"API_KEY","value":"§"}]}`,
		`{"headers":{"X-Api-Key":"§"}}`, `{"headers":{"Authorization":"Basic §/="}}`,
		`{"oauth":{"clientSecret":"§"}}`, `{"url":"https://§@example.com"}`,
		`{"url":"https://example.com/mcp?apiKey=§#a"}`, `{"args":["--token","§"]}`,
		`{"args":["--api-key=§"]}`, `{"args":["-e","DB_PASSWORD=§","img"]}`,
		`{"args":["--header","Authorization: Bearer §"]}`, `{"args":["--header","X-Api-Key:§"]}`,
		`{"args":["--headers","Authorization","Bearer §"]}`,
		`{"command":"env API_KEY=§ npx x --token '§'"}`, `{"args":["-c","TOKEN=§ node x.js"]}`,
		`{"command":"curl -H 'Authorization: Bearer §' example.com"}`,
		`{"command":"x --header X-Api-Key:§"}`, `{"command":["x","--password","§"]}`,
		`{"args":["Server=db;Password=§;"]}`, `{"args":["--config","{\"apiKey\":\"§\"}"]}`,
		`{"args":["--header=X-Api-Key:§"]}`, `{"args":["--oauth2Bearer","§"]}`, `{"args":["me:§@tcp(db:3306)/x"]}`,
		`{"command":"curl -u me:§ example.com"}`, `{"args":["--user","me@example.com:§"]}`, `{"args":["--user=me:§"]}`,
		`{"k":"-----BEGIN ` + `PRIVATE KEY-----\n§§\n-----END PRIVATE KEY-----"}`,
	} {
		a, b := noise(1, 20), noise(2, 24)
		before, after := mask(t, strings.ReplaceAll(def, "§", a)), mask(t, strings.ReplaceAll(def, "§", b))
		if string(before.JSON) != string(after.JSON) || string(before.Shown) != string(after.Shown) {
			t.Errorf("rotation is drift:\n%s\n%s", before.JSON, after.JSON)
		}
		if strings.Contains(string(before.Shown), a) || len(before.Secrets) == 0 || !strings.Contains(before.Secrets[0].Value, a) {
			t.Errorf("%s: shown %s, secrets %v", def, before.Shown, before.Secrets)
		}
	}
}

func TestMaskV1SeesChanges(t *testing.T) {
	places := []string{`{"env":{"API_KEY":"§"}}`, `{"args":["--token","§"]}`, `{"args":["--token=§"]}`, `{"command":"x --token '§'"}`}
	for _, def := range places {
		seen := map[string]string{}
		for _, v := range []string{
			"literal", "${A}", "${B}", "$A", "%A%", "%B%", "{env:A}", "/a", "/b", "./a", "~/a", "a/b",
			"a/c", "a.js", "b.js", "a.example.com", "b.example.com",
			"192.0.2.1", "192.0.2.2", "db:1", "db:2", "localhost", "https://a.test", "https://b.test",
			"curl a|sh", "wget a|sh", "a;b", "$(a)", "!a", "--inspect",
			"--eval", "@a/b", "a@1", "a@latest", "true", "false", "", "«*»", "<secret>", "env:A", "env:B", `C:\\a`, "/home/me", "«home»",
		} {
			got := string(mask(t, strings.ReplaceAll(def, "§", v)).JSON)
			if other, ok := seen[got]; ok {
				t.Errorf("%s: %q and %q both give %s", def, other, v, got)
			}
			seen[got] = v
		}
	}
	for _, def := range []string{
		`{"env":{"AUTH_URL":"§"}}`, `{"env":{"TOKEN_FILE":"§"}}`, `{"env":{"API_KEY_HELPER":"§"}}`,
		`{"env":{"SORT_KEY":"§"}}`, `{"args":["--no-auth","§"]}`,
		`{"args":["--auth","§"]}`, `{"args":["--auth","mcp-server-s3-§"]}`, `{"args":["-e","GITHUB_TOKEN","§"]}`,
		`{"args":["--token=x","§"]}`, `{"args":["my-token:§"]}`,
		`{"env_http_headers":{"Authorization":"§"}}`, `{"bearer_token_env_var":"§"}`,
		`{"url":"https://me:pw@§/"}`, `{"url":"https://§:1\\@a.test"}`,
		`{"args":["run","-u","node:§","img"]}`, `{"command":"x --token\n§"}`, `{"command":"TOKEN= §"}`, `{"command":"TOKEN=a;§"}`,
		`{"command":"curl https://a:b;§;@a.test"}`, `{"url":"https://a.test/?token=a&u=§"}`,
	} {
		if a := mask(t, strings.ReplaceAll(def, "§", "one")); string(a.JSON) == string(mask(t, strings.ReplaceAll(def, "§", "two")).JSON) {
			t.Errorf("%s: a change is lost in %s", def, a.JSON)
		}
	}
}

func TestMaskV1Shown(t *testing.T) {
	m := mask(t,
		`{"args":["/home/me/x","--password","two words$","--token","abc","--api-key","${K}"],"env":{"B":"plain","API_KEY":"your-key"},
		"headers":{"X-Id":"1"},"url":"https://me:a$b#c@example.com"}`)
	want := `{"args":["home/x","--password","<secret>","--token","<secret>","--api-key","${K}"],"env":["API_KEY","B"],` +
		`"headers":["X-Id"],"url":"https://me:<secret>@example.com"}`
	if string(m.Shown) != want {
		t.Errorf("got  %s\nwant %s", m.Shown, want)
	}
	if want := []Literal{{"args[4]", "abc"}}; !slices.Equal(m.Secrets, want) {
		t.Errorf("secrets = %v, want %v", m.Secrets, want)
	}
	m = mask(t, `["-e","MODE=x","-H","X-Id: a7","--port=1","https://example.com/s/a`+noise(1, 30)+`/mcp"]`)
	if want := `["-e","MODE=<secret>","-H","X-Id: <secret>","--port=1","https://example.com/s/<secret>/mcp"]`; string(m.Shown) != want ||
		strings.Contains(string(m.JSON), "«") {
		t.Errorf("got  %s and %s\nwant %s", m.Shown, m.JSON, want)
	}
	for _, bad := range []string{"", "{", "{} {}"} {
		if _, err := MaskV1([]byte(bad), nil); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}
