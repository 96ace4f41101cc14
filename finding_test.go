package extlock_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/extlock/extlock"
)

func TestAChainIsAnArrayInJSON(t *testing.T) {
	want := extlock.Finding{Reach: extlock.ReachAuto, Via: extlock.NewChain("hooks/hooks.json", "a, b\n.sh")}
	data, err := json.Marshal(want)
	if err != nil || !strings.Contains(string(data), `"reach":"auto","via":["hooks/hooks.json","a, b\n.sh"]`) {
		t.Fatalf("got %s, %v", data, err)
	}
	var got extlock.Finding
	if err := json.Unmarshal(data, &got); err != nil || got != want {
		t.Errorf("read back %+v, %v", got, err)
	}
}
