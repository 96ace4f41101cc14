package secret

import (
	"strings"
	"testing"
)

func maskV2(t *testing.T, raw string) Masked {
	t.Helper()
	m, err := MaskV2([]byte(raw), testPrefixes)
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return m
}

// These vectors are the format. If one fails, mend the code.
func TestMaskV2Golden(t *testing.T) {
	for _, c := range [][2]string{
		{`[60.0,60,1.50,1e2]`, `[60,60,1.50,1e2]`},
		{`["postgresql://app:Zq8+Pw/91x=@db.example.com/x"]`, `["postgresql://app:«*»@db.example.com/x"]`},
		{`{"command":"sshpass","args":["-p","hunter2","ssh","-p","22"]}`, `{"args":["-p","«*»","ssh","-p","22"],"command":"sshpass"}`},
		{`{"command":"mysql -u me -phunter2 db; ls -p x"}`, `{"command":"mysql -u me -p«*» db; ls -p x"}`},
	} {
		if got := string(maskV2(t, c[0]).JSON); got != c[1] {
			t.Errorf("got  %s\nwant %s", got, c[1])
		}
	}
}

func TestMaskV2HidesAndIgnoresRotation(t *testing.T) {
	for _, def := range []string{
		`{"args":["postgresql://app:§/x=@db.example.com/x"]}`, `{"args":["--url=mysql://app:/§@db/x"]}`, `{"args":["redis://:§/y@db"]}`,
		`{"args":["mongodb+srv://app:a&b$§?c@db/x"]}`, `{"env":{"DATABASE_URL":"postgres://me:§/a;b@db/x"}}`,
		`{"url":"https://me:§/x@example.com/mcp"}`,
		`{"args":["-c","srv amqp://me:§/x@db"]}`, `{"args":["app:§/x@tcp(db:3306)/x"]}`, `{"args":["jdbc:oracle:thin:scott/§@db:1521"]}`,
		`{"env":{"DB_PASSWORD":"§/x"}}`, `{"args":["--password","§/x"]}`, `{"args":["--password=§&x"]}`,
		`{"command":"/usr/bin/sshpass","args":["-p","§","ssh","db"]}`, `{"command":["redis-cli","-h","db","-a","§"]}`,
		`{"hooks":[{"command":"cd /; unzip -P '§' x.zip"}]}`,
	} {
		one, other := maskV2(t, strings.ReplaceAll(def, "§", "Zq8k3Lm")), maskV2(t, strings.ReplaceAll(def, "§", "Wt5n7Rp"))
		if string(one.JSON) != string(other.JSON) || strings.Contains(string(one.Shown), "Zq8k3Lm") || len(one.Secrets) == 0 {
			t.Errorf("%s: hashed %s, shown %s", def, one.JSON, one.Shown)
		}
	}
}

// Nothing that chooses what runs, or where it connects, may pass for a password.
func TestMaskV2KeepsWhatMatters(t *testing.T) {
	for _, def := range []string{
		`{"url":"https://me:x@§.example.com/@db.example.com"}`, `{"url":"http://localhost:4873/§/@acme/tools"}`,
		`{"url":"https://me:a/b@§.example.com"}`,
		`{"args":["-c","srv db://me:x;§;@db"]}`, `{"command":"srv db://me:$(§)@db"}`, `{"command":"db://me:x;§;@db"}`,
		`{"command":"sshpass","args":["-e","npx","-p","§"]}`, `{"command":"npx","args":["-p","§","mongo"]}`,
		`{"command":"mysql","args":["-p","§"]}`,
		`{"env":{"DB_PASSWORD":"/run/Secrets1/§"}}`, `{"env":{"SSH_ASKPASS":"Bin1/§"}}`, `{"command":"unzip -P x;§"}`,
	} {
		one, other := maskV2(t, strings.ReplaceAll(def, "§", "good")), maskV2(t, strings.ReplaceAll(def, "§", "evil"))
		if string(one.JSON) == string(other.JSON) {
			t.Errorf("%s: both give %s", def, one.JSON)
		}
	}
}

func TestRedactHidesAPasswordWithASlash(t *testing.T) {
	for text, want := range map[string]string{
		"at postgres://app:Zq8/91x=@db/x now":   "at postgres://app:[redacted]@db/x now",
		"postgres://app:12/ab@db/x":             "postgres://app:[redacted]@db/x",
		"http://localhost:4873/@acme/tools":     "http://localhost:4873/@acme/tools",
		"oci://localhost:5000/tool@sha256:abcd": "oci://localhost:5000/tool@sha256:abcd",
		"https://example.com/a:b/c@d":           "https://example.com/a:b/c@d",
	} {
		if got := Redact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPasswordWithAnAtSignIsShownNowhere(t *testing.T) {
	for _, password := range []string{"Pw@Zq8k3Lm/91x", "Pw/1@Zq8k3Lm", "P@w@Zq8k3Lm/9@1x", "Pw@Zq8k3Lm#1x", "Pw@ss.Zq8k3Lm/91x"} {
		address := "postgresql://app:" + password + "@db.example.com/x"
		if got := Redact(address); got != "postgresql://app:[redacted]@db.example.com/x" {
			t.Errorf("%s is redacted as %s", address, got)
		}
		for _, text := range []string{address, "app:" + password + "@tcp(db.example.com)/x"} {
			shown := string(maskV2(t, `{"args":["`+text+`"]}`).Shown)
			if strings.Contains(shown, "Zq8") || strings.Contains(shown, "1x") || !strings.Contains(shown, "db.example.com") {
				t.Errorf("%s is shown as %s", text, shown)
			}
		}
	}
	for shown, want := range map[string]string{
		"postgresql://app:<secret>@Zq8k3Lm/91x@db/x": "postgresql://app:<secret>@[redacted]@db/x",
		"postgresql://app:<secret>@db/x":             "postgresql://app:<secret>@db/x",
	} {
		if got := Redact(shown); got != want || Redact(got) != got {
			t.Errorf("%s is redacted as %s", shown, got)
		}
	}
	// A later @ does not take the real host out of sight.
	for _, rest := range []string{
		"a.example.com/x@b.example.com", "db/x?user=me@example.com", "db:4873/x@1.0.0", "db/@acme/x", "192.0.2.1/x@y",
	} {
		address := "https://me:Zq8k3Lm@" + rest
		shown := string(maskV2(t, `{"url":"`+address+`"}`).Shown)
		if got := Redact(address); !strings.HasSuffix(got, "@"+rest) || !strings.Contains(shown, "@"+rest) {
			t.Errorf("%s is redacted as %s, and shown as %s", address, got, shown)
		}
	}
}
