package definition

import (
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/lockfile"
)

// People write these digests into waivers, so they hold for every release. Each
// is that of: printf '%s\n' LINE... | sort | openssl dgst -sha256 -binary | base64
func TestDigestsAreFrozen(t *testing.T) {
	code := []lockfile.Code{{Image: "b@sha256:2"}, {Image: "a@sha256:1"}}
	if got, want := CodeDigest(code), "h1:j2msN4eUhA9RqTK0ZnBOEpg4rd1miDqofMWMFGCzm60="; got != want {
		t.Errorf("code: got %s, want %s", got, want)
	}
	if got, want := ToolsDigest([]extlock.Tool{{Kind: "tool", Name: "add",
		Digest: "sha256:1"}}), "h1:Jxs5ia2brNHGZkJSn823llE666OO3UZLnuQqsr6ruTE="; got != want {
		t.Errorf("tools: got %s, want %s", got, want)
	}
}
