package signature_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/verify/signature"
)

const password = "correct hörse"

// A desk is a folder in which the real cosign runs. Its signing configuration
// and trusted root are empty, so it contacts no service.
type desk struct {
	testing.TB
	dir, program string
	env          []string
}

const (
	signOffline   = "--yes --key cosign.key --signing-config sc.json --trusted-root tr.json"
	verifyOffline = "--key cosign.pub --trusted-root tr.json --insecure-ignore-tlog"
)

func newDesk(tb testing.TB) desk {
	d := desk{tb, tb.TempDir(), testenv.Program(tb, "cosign"), append(testenv.Env(tb), "COSIGN_PASSWORD="+password)}
	d.cosign("signing-config create --out sc.json")
	d.cosign("trusted-root create --out tr.json")
	d.write("file", []byte("content"))
	d.write("other", []byte("Content"))
	return d
}

func (d desk) try(words ...string) error {
	cmd := exec.CommandContext(d.Context(), d.program, strings.Fields(strings.Join(words, " "))...)
	cmd.Dir, cmd.Env = d.dir, d.env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cosign %s: %w\n%s", words[0], err, out)
	}
	return nil
}

func (d desk) cosign(words ...string) {
	d.Helper()
	if err := d.try(words...); err != nil {
		d.Fatal(err)
	}
}

func (d desk) read(name string) []byte { return must(os.ReadFile(filepath.Join(d.dir, name))) }

func (d desk) write(name string, data []byte) {
	must(0, os.WriteFile(filepath.Join(d.dir, name), data, 0o600))
}

func (d desk) check(bundle, file string) extlock.Signature {
	return signature.CheckFile(keyed(d.read("cosign.pub")), d.read(bundle), bytes.NewReader(d.read(file)))
}

func (d desk) signer() extlock.Signer {
	return extlock.Signer{Key: must(signature.KeyID(d.read("cosign.pub")))}
}

func saying(secret string) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(secret), nil }
}

func TestCosignBlobs(t *testing.T) {
	for name, private := range map[string]crypto.Signer{
		"generated": nil,
		"P-384":     must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"P-521":     must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),
		"RSA":       must(rsa.GenerateKey(rand.Reader, 2048)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			if private == nil {
				d.cosign("generate-key-pair")
			} else {
				d.write("plain.pem", privatePEM(private))
				d.cosign("import-key-pair --key plain.pem --output-key-prefix cosign")
			}
			key := must(signature.LoadKey(d.read("cosign.key"), saying(password)))
			d.write("ours.json", must(key.SignFile(bytes.NewReader(d.read("file")))))
			d.cosign("verify-blob", verifyOffline, "--bundle ours.json file")
			if d.try("verify-blob", verifyOffline, "--bundle ours.json other") == nil {
				t.Error("cosign accepted our signature for another file")
			}
			d.cosign("sign-blob", signOffline, "--bundle theirs.json file")
			for _, bundle := range []string{"ours.json", "theirs.json"} {
				expectSigner(t, d.check(bundle, "file"), d.signer())
				expect(t, d.check(bundle, "other"), extlock.Invalid, differs)
			}
		})
	}
}

func TestCosignStatements(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.cosign("generate-key-pair")
	if _, err := signature.LoadKey(d.read("cosign.key"), saying("wrong")); err == nil || !strings.Contains(err.Error(), "wrong password") {
		t.Errorf("with a wrong password: %v", err)
	}
	d.write("predicate.json", []byte("{}"))
	d.cosign("attest-blob", signOffline, "--predicate predicate.json --type https://example.com/note --bundle theirs.json file")
	expectSigner(t, d.check("theirs.json", "file"), d.signer())
	expect(t, d.check("theirs.json", "other"), extlock.Invalid, differs)

	// An OMS subject is the digest of the files' digests: of one, here.
	key := must(signature.LoadKey(d.read("cosign.key"), saying(password)))
	d.write("ours.json", must(key.SignTree("demo", fstest.MapFS{"SKILL.md": file("content")})))
	d.write("digests", must(hex.DecodeString(digestsOf([]byte("content"))["sha256"])))
	d.cosign("verify-blob-attestation", verifyOffline, "--type https://model_signing/signature/v1.0 --bundle ours.json digests")
}

// startRegistry runs the real distribution registry on loopback.
func startRegistry(d desk) string {
	program := testenv.Program(d, "docker-registry")
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	addr := probe.Addr().String()
	probe.Close()
	d.write("registry.yml", fmt.Appendf(nil, "version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: %q}\n", addr))
	cmd := exec.CommandContext(d.Context(), program, "serve", "registry.yml")
	cmd.Dir, cmd.Env = d.dir, d.env
	must(0, cmd.Start())
	d.Cleanup(func() { _ = cmd.Wait() }) // killed when the test's context ends
	for range 600 {
		if resp, err := http.Get("http://" + addr + "/v2/"); err == nil {
			resp.Body.Close()
			return addr
		}
		time.Sleep(50 * time.Millisecond)
	}
	d.Fatal("the registry did not start")
	return ""
}

func firstLayer(ref name.Reference) (data []byte, annotations map[string]string) {
	image := must(remote.Image(ref))
	layer := must(image.Manifest()).Layers[0]
	r := must(must(image.LayerByDigest(layer.Digest)).Compressed())
	defer r.Close()
	return must(io.ReadAll(r)), layer.Annotations
}

func TestCosignImages(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.cosign("generate-key-pair")
	repo := must(name.NewRepository(startRegistry(d) + "/skills/demo"))
	image := must(random.Image(64, 1))
	must(0, remote.Write(repo.Tag("1"), image))
	digest := must(image.Digest())
	ref := repo.Digest(digest.String())
	d.cosign("sign", signOffline, ref.String())
	d.cosign("sign --yes --key cosign.key --use-signing-config=false --new-bundle-format=false --tlog-upload=false", ref.String())

	bundle := extlock.Attestation{Format: extlock.CosignBundle, Subject: repo.Name(), Digests: digestsOf(must(image.RawManifest()))}
	legacy := bundle
	legacy.Format = extlock.CosignLegacy
	bundle.Data, _ = firstLayer(repo.Digest(must(must(remote.Referrers(ref)).IndexManifest()).Manifests[0].Digest.String()))
	legacy.Data, legacy.Annotations = firstLayer(repo.Tag("sha256-" + digest.Hex + ".sig"))

	trust := keyed(d.read("cosign.pub"))
	for _, a := range []extlock.Attestation{bundle, legacy} {
		expectSigner(t, check(trust, a), d.signer())
		expect(t, check(keyed(), a), extlock.Untrusted, "no key is configured")
		expect(t, check(keyed(newKey().PublicKey()), a), extlock.Invalid, "another key")
		a.Digests = digestsOf(nil)
		expect(t, check(trust, a), extlock.Invalid, differs)
		expect(t, check(keyed(), a), extlock.Invalid, differs)
	}
	expect(t, check(trust, with(bundle, pad(bundle.Data, "dsseEnvelope.payload"))), extlock.Invalid, altered)
	expect(t, check(trust, with(legacy, append(legacy.Data, ' '))), extlock.Invalid, "")
	legacy.Subject += "2"
	expect(t, check(trust, legacy), extlock.Verified, "")
}
