package extlock_test

import (
	"testing"

	"github.com/extlock/extlock"
)

func TestWorstKeepsAVerdictThatItDoesNotKnow(t *testing.T) {
	var worst extlock.Verdict
	for _, v := range []extlock.Verdict{extlock.Pass, extlock.Review, extlock.Incomplete, extlock.Block, "later"} {
		if worst = worst.Worst(v).Worst(extlock.Pass); worst != v {
			t.Errorf("got %q, want %q", worst, v)
		}
	}
}
