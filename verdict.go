package extlock

import "slices"

// A Verdict is the gate's answer for an extension or a whole report.
type Verdict string

// The verdicts, from best to worst.
const (
	Pass       Verdict = "pass"
	Review     Verdict = "review"     // worth a look, but allowed
	Incomplete Verdict = "incomplete" // something could not be checked
	Block      Verdict = "block"
)

var verdicts = []Verdict{Pass, Review, Incomplete, Block}

// Compare is negative, zero or positive as v is better than, equal to or worse than w.
// The empty verdict is the best, so that [Verdict.Worst] can start from it. An
// unknown one, as a later release may report, is the worst.
func (v Verdict) Compare(w Verdict) int { return v.rank() - w.rank() }

func (v Verdict) rank() int {
	if i := slices.Index(verdicts, v); i >= 0 || v == "" {
		return i
	}
	return len(verdicts)
}

// Worst returns the worse of v and w.
func (v Verdict) Worst(w Verdict) Verdict {
	if v.Compare(w) < 0 {
		return w
	}
	return v
}

// Allowed reports whether an extension with this verdict may be installed or run.
func (v Verdict) Allowed() bool { return v == Pass || v == Review }
