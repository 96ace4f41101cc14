package report

import (
	"strings"
	"testing"
)

func TestNewPatch(t *testing.T) {
	token := func(tail string) string { return "use ghp" + "_" + "Zq81LmXw4TbR7cVn2KdY9sHe5JfA3uGo" + tail + "\n" }
	key := func(middle string) string {
		lines := strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n", 6)
		return "-----BEGIN " + "PRIVATE KEY-----\n" + lines + strings.Repeat(middle, 16) + "\n" + lines + "-----END " + "PRIVATE KEY-----\n"
	}
	for _, c := range []struct{ name, old, next, hunks, omitted string }{
		{name: "a line", old: "a\nb\n", next: "a\nc\n", hunks: "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{name: "saved on Windows", old: "\ufeffa\r\nb\r\n", next: "\ufeffa\r\nc\r\n", hunks: "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{name: "a new file", next: "a", hunks: "@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n"},
		{name: "line endings", old: "a\n", next: "a\r\n", omitted: "only its line endings or encoding changed"},
		{name: "binary", old: "a\x00", next: "abc", omitted: "binary, 2 → 3 bytes"},
		{name: "another token", old: token("6PiB"), next: token("7QjC"), hunks: "@@ -1 +1 @@\n-use [redacted]\n+use [redacted]\n"},
		{name: "the middle of a key", old: key("Ab3d"), next: key("Zy9x"), omitted: "only a credential changed"},
	} {
		if got := NewPatch("f", []byte(c.old), []byte(c.next)); got.Hunks != c.hunks || got.Omitted != c.omitted {
			t.Errorf("%s: got %q (%s), want %q (%s)", c.name, got.Hunks, got.Omitted, c.hunks, c.omitted)
		}
	}
}
