package signature_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/verify/signature"
)

const (
	actions = "https://token.actions.githubusercontent.com"
	differs = "the file differs from what was signed"
	altered = "was altered"
)

// today is a day on which NVIDIA's signing certificate is valid.
var today = time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)

// must is for steps that cannot fail unless the test itself is wrong.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func vector(tb testing.TB, name string) []byte {
	tb.Helper()
	return must(os.ReadFile(testenv.Shared(tb, "vectors", name)))
}

func rooted(root []byte) signature.Trust {
	return signature.Trust{TrustedRoot: func() ([]byte, error) { return root, nil }, Now: today}
}

func publicGood(tb testing.TB) signature.Trust {
	tb.Helper()
	return rooted(vector(tb, "sigstore/trusted_root.json"))
}

func keyed(keys ...[]byte) signature.Trust { return signature.Trust{Keys: keys} }

func digestsOf(data []byte) map[string]string {
	return map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(data)), "sha512": fmt.Sprintf("%x", sha512.Sum512(data))}
}

func check(trust signature.Trust, attestations ...extlock.Attestation) extlock.Signature {
	return signature.Check(trust, attestations, nil)
}

// expect checks the status and reason, and that only a verified result has signers.
func expect(tb testing.TB, got extlock.Signature, status extlock.SignatureStatus, reason string) {
	tb.Helper()
	if got.Status != status || !strings.Contains(got.Reason, reason) || (status == extlock.Verified) != (len(got.Signers) > 0) {
		tb.Errorf("got %+v, want %s with the reason %q", got, status, reason)
	}
}

func expectSigner(tb testing.TB, got extlock.Signature, want extlock.Signer) {
	tb.Helper()
	if got.Status != extlock.Verified || got.Unchecked || got.Reason != "" || len(got.Signers) != 1 || got.Signers[0] != want {
		tb.Errorf("got %#v\nwant the one signer %#v", got, want)
	}
}

// edit replaces the value at a dotted path in a JSON document. A nil
// replacement removes it.
func edit(doc []byte, path string, change func(old any) any) []byte {
	var top any
	dec := json.NewDecoder(bytes.NewReader(doc))
	dec.UseNumber()
	must(0, dec.Decode(&top))
	var walk func(node any, steps []string) any
	walk = func(node any, steps []string) any {
		if len(steps) == 0 {
			return change(node)
		}
		if list, ok := node.([]any); ok {
			i := must(strconv.Atoi(steps[0]))
			list[i] = walk(list[i], steps[1:])
			return list
		}
		object := node.(map[string]any)
		if object[steps[0]] = walk(object[steps[0]], steps[1:]); object[steps[0]] == nil {
			delete(object, steps[0])
		}
		return object
	}
	return must(json.Marshal(walk(top, strings.Split(path, "."))))
}

func set(doc []byte, path string, value any) []byte {
	return edit(doc, path, func(any) any { return value })
}

func get(doc []byte, path string) (value any) {
	edit(doc, path, func(old any) any { value = old; return old })
	return value
}

func decoded(doc []byte, path string) []byte {
	return must(base64.StdEncoding.DecodeString(get(doc, path).(string)))
}

// flip changes the last bit of a base64 value.
func flip(doc []byte, path string) []byte {
	raw := decoded(doc, path)
	raw[len(raw)-1] ^= 1
	return set(doc, path, raw)
}

// pad adds a space to a base64 JSON value, which keeps its meaning.
func pad(doc []byte, path string) []byte { return set(doc, path, append(decoded(doc, path), ' ')) }

func pemOf(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func privatePEM(key crypto.Signer) []byte {
	return pemOf("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func newECDSA() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func newKey() *signature.Key { return must(signature.LoadKey(privatePEM(newECDSA()), nil)) }
