package catalog

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
)

func TestLookupAgreesWithReadingEveryLine(t *testing.T) {
	keys := rapid.StringMatching(`[ab ]{0,4}`)
	testenv.Property(t, func(t *rapid.T) {
		var lines []string
		for range rapid.IntRange(0, 40).Draw(t, "lines") {
			lines = append(lines, keys.Draw(t, "key")+"\t\""+strings.Repeat("x", rapid.IntRange(0, 700).Draw(t, "length"))+"\"\n")
		}
		slices.Sort(lines)
		key, data := keys.Draw(t, "asked"), strings.Join(lines, "")
		var want []string
		for _, line := range lines {
			if value, ok := strings.CutPrefix(line, key+"\t"); ok {
				want = append(want, strings.Trim(value, "\"\n"))
			}
		}
		got, err := lookUp[string](io.NewSectionReader(strings.NewReader(data), 0, int64(len(data))), key)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%d values and %v, want %d", len(got), err, len(want))
		}
	})
}

func TestRevocationsOfPackages(t *testing.T) {
	for what, c := range map[string]struct{ key, in, out string }{
		"npm:pad":                {"npm:pad", "1.0.0", ""},
		"npm:pad@1.3.0":          {"npm:pad", "1.3.0", "1.3.1"},
		"npm:@Acme/pad@>=1.2 <2": {"npm:@acme/pad", "1.2.0 1.5.0-beta.1 odd", "1.1.9 2.0.0"},
		"npm:pad@1.* || 3.0.0":   {"npm:pad", "1.9.0 3.0.0", "2.0.0"},
		"pypi:Acme_Tools>=1,<2":  {"pypi:acme-tools", "1.0 1.5rc1", "0.9 2.0"},
		"pypi:acme==1.2":         {"pypi:acme", "1.2.0 1.2+local", "1.2.1"},
		"pypi:acme@1.2":          {"pypi:acme", "1.2", "1.3"},
	} {
		found, err := RecordsOf(nil, []Revocation{{What: what}}).Revocations(c.key)
		if err != nil || len(found) != 1 {
			t.Fatalf("%s: found %d under %s: %v", what, len(found), c.key, err)
		}
		for _, version := range strings.Fields(c.in + " " + c.out) {
			if got := found[0].InRange == nil || found[0].InRange(version); got != slices.Contains(strings.Fields(c.in), version) {
				t.Errorf("%s covers %s: %v", what, version, got)
			}
		}
	}
	for what := range strings.SplitSeq(" pad pad@1 @acme/pad npm: npm:pad@next pypi:acme^1 sha256:abc ./vendor a/**/b", " ") {
		if (Revocation{What: what}).Check(nil) == nil {
			t.Errorf("%q was taken", what)
		}
	}
}

func TestRevokingOneSpellingRevokesAll(t *testing.T) {
	const one, other = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=", "h1:BAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	records := RecordsOf([]Approval{{Digest: one, Spellings: []string{other}}}, []Revocation{{What: other}})
	if found, _ := records.Revocations(one); len(found) != 1 {
		t.Errorf("found %v", found)
	}
}

func TestPublicationFromTheFutureIsRefused(t *testing.T) {
	s, now := &Subscription{dir: t.TempDir()}, time.Now()
	if err := s.checkOrder(Header{Published: now.Add(clockSkew)}, now); err != nil {
		t.Error(err)
	}
	if err := s.checkOrder(Header{Published: now.Add(2 * clockSkew)}, now); err == nil {
		t.Error("it was taken")
	}
}

// endless repeats some text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte(e), len(p)/len(e)+1)[:max(1, len(p)/len(e)*len(e))]), nil
}

func TestEndlessDataIsRefused(t *testing.T) {
	const head = `{"extlock_catalog":1,"size":100}` + "\n" + `{"bundle":{}}` + "\n"
	for _, file := range []io.Reader{endless("x"), io.MultiReader(strings.NewReader(head), endless("x\n"))} {
		p, err := readHead(file)
		if err == nil {
			err = p.copyRecords(io.Discard, extlock.Limits{}.OrDefault())
		}
		if _, refused := errors.AsType[*extlock.Refusal](err); !refused {
			t.Errorf("got %v", err)
		}
	}
}
