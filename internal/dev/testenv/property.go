package testenv

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on the same generated cases in every run, unless
// -rapid.seed asks for others.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
