package signature_test

import (
	"bytes"
	"crypto/x509"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/verify/signature"
)

func file(content string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(content)} }

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

// changed returns files with one of them replaced, or removed if f is nil.
func changed(files fstest.MapFS, name string, f *fstest.MapFile) fstest.MapFS {
	files = maps.Clone(files)
	files[name] = f
	if f == nil {
		delete(files, name)
	}
	return files
}

func signedWith(files fstest.MapFS, sig []byte) fstest.MapFS {
	return changed(files, signature.OMSFile, &fstest.MapFile{Data: sig})
}

func skill() fstest.MapFS {
	return fstest.MapFS{"SKILL.md": file("# Demo\n"), "a/b.txt": file("b"), "a.txt": file("a"), "dé jà/.gitignore": file("c")}
}

func nvidiaSkill(tb testing.TB) fstest.MapFS {
	dir, files := os.DirFS(testenv.Shared(tb, "vectors", "oms", "mcore-split-pr")), fstest.MapFS{}
	must(0, fs.WalkDir(dir, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[name] = &fstest.MapFile{Data: must(fs.ReadFile(dir, name))}
		}
		return err
	}))
	return files
}

func expectDiffers(tb testing.TB, got extlock.Signature, want string) {
	tb.Helper()
	var list []string
	for _, c := range got.Differs {
		list = append(list, fmt.Sprint(c.Type, " ", c.Path))
	}
	expect(tb, got, extlock.Invalid, differs)
	if strings.Join(list, ", ") != want {
		tb.Errorf("got %q, want %q", list, want)
	}
}

func TestNVIDIACertificate(t *testing.T) {
	files, ca := nvidiaSkill(t), vector(t, "oms/nv-agent-root-cert.pem")
	trust := signature.Trust{Roots: [][]byte{ca}, Now: today}
	want := extlock.Signer{Identity: "CN=NVIDIA Agent Skills Signing 001,O=NVIDIA Corporation,C=US",
		Root: "sha256:6f1bb875b77aea3fc878a7a3237497235c53657601375c0ef4bdcde69e843782"}
	expectSigner(t, signature.Check(trust, nil, files), want)
	if ids := must(signature.RootIDs(ca)); !slices.Equal(ids, []string{want.Root}) {
		t.Errorf("RootIDs = %v", ids)
	}

	// The bundle carries its own root, which must count for nothing.
	other := signature.Trust{Roots: [][]byte{authority{}.issue("other", asCA).pem()}, Now: today}
	for _, trust := range []signature.Trust{{}, other} {
		expect(t, signature.Check(trust, nil, files), extlock.Untrusted, "not a configured root")
	}
	for _, trust := range []signature.Trust{{}, trust} {
		run := func(name string, f *fstest.MapFile) extlock.Signature {
			return signature.Check(trust, nil, changed(files, name, f))
		}
		expectDiffers(t, run("SKILL.md", file("other")), "modified SKILL.md")
		expectDiffers(t, run("evals/evals.json", nil), "removed evals/evals.json")
		expectDiffers(t, run("evals/.git/run.sh", file("")), "added evals/.git/run.sh")
		expectDiffers(t, run(".github-extra", file("")), "added .github-extra")
		expectDiffers(t, run("more.md", link("SKILL.md")), "added more.md")
		crlf := bytes.ReplaceAll(files["SKILL.md"].Data, []byte("\n"), []byte("\r\n"))
		expect(t, run("SKILL.md", file(string(crlf))), extlock.Invalid, "line endings")

		swapped := changed(changed(files, "SKILL.md", files["BENCHMARK.md"]), "BENCHMARK.md", files["SKILL.md"])
		expectDiffers(t, signature.Check(trust, nil, swapped), "modified BENCHMARK.md, modified SKILL.md")
		linked := changed(changed(files, ".github/x", files["SKILL.md"]), "SKILL.md", link(".github/x"))
		expectDiffers(t, signature.Check(trust, nil, linked), "modified SKILL.md")

		sig := files[signature.OMSFile].Data
		expect(t, run(signature.OMSFile, file(string(flip(sig, "dsseEnvelope.signatures.0.sig")))), extlock.Invalid, altered)
		expect(t, run(signature.OMSFile, file(string(pad(sig, "dsseEnvelope.payload")))), extlock.Invalid, altered)
		expect(t, run(signature.OMSFile, file("")), extlock.Invalid, "malformed")
		expect(t, run(signature.OMSFile, &fstest.MapFile{Mode: fs.ModeNamedPipe}), extlock.Invalid, "not a regular file")
		expect(t, run(signature.OMSFile, nil), extlock.Unsigned, "")
	}

	more := changed(changed(changed(files, ".github/run.sh", file("")), ".gitignore", file("")), ".git/HEAD", file(""))
	got := signature.Check(trust, nil, more)
	expectSigner(t, got, want)
	if !slices.Equal(got.Uncovered, []string{".github/run.sh", ".gitignore"}) {
		t.Errorf("Uncovered = %q", got.Uncovered)
	}
	trust.Now = today.AddDate(2, 0, 0)
	expect(t, signature.Check(trust, nil, files), extlock.Invalid, "to 2028-04-22")
}

func TestKeylessOMSVector(t *testing.T) {
	const digest = "61d4849d9d90076d6215f4d525f13d6574af8e3f67aef3e6f36fc40a14fdd226"
	bundle, trust := vector(t, "oms/keyless.bundle.json"), publicGood(t)
	expectSigner(t, signature.CheckDigest(trust, bundle, digest),
		extlock.Signer{Issuer: "https://sigstore.verify.ibm.com/oauth2", Identity: "stefanb@us.ibm.com"})
	expect(t, signature.CheckDigest(trust, bundle, digestsOf(nil)["sha256"]), extlock.Invalid, differs)
	expect(t, signature.CheckDigest(trust, pad(bundle, "dsseEnvelope.payload"), digest), extlock.Invalid, altered)
	files := signedWith(fstest.MapFS{"signme-1": file("other"), "ignore-me": file("")}, bundle)
	expectDiffers(t, signature.Check(trust, nil, files), "modified signme-1, removed signme-2")
}

func TestOMSKeyMode(t *testing.T) {
	key := newKey()
	sig := must(key.SignTree("demo", skill()))
	files := signedWith(skill(), sig)
	expectSigner(t, signature.Check(keyed(key.PublicKey()), nil, files), extlock.Signer{Key: key.ID()})
	expect(t, signature.Check(keyed(newKey().PublicKey()), nil, files), extlock.Invalid, "another key")
	expect(t, signature.Check(keyed(), nil, files), extlock.Untrusted, "no key is configured")
	expectDiffers(t, signature.Check(keyed(), nil, changed(files, "a.txt", nil)), "removed a.txt")

	if hint := get(sig, "verificationMaterial.publicKey.hint"); hint != digestsOf(key.PublicKey())["sha256"] {
		t.Errorf("the hint %v is not the digest of the PEM text", hint)
	}
	again := must(key.SignTree("demo", files))
	if statement := decoded(again, "dsseEnvelope.payload"); !bytes.Equal(statement, decoded(sig, "dsseEnvelope.payload")) ||
		get(statement, "predicate.resources.1.name") != "a.txt" {
		t.Errorf("signing again gave %s", statement)
	}
	early := set(sig, "verificationMaterial.publicKey", object{"rawBytes": key.PublicKey(), "keyDetails": "PKIX_ECDSA_P256_SHA_256"})
	expect(t, signature.Check(keyed(key.PublicKey()), nil, signedWith(files, early)), extlock.Verified, "")

	for want, files := range map[string]fstest.MapFS{
		"no files":     {".gitignore": file("")},
		"l is a link":  changed(skill(), "l", link("a.txt")),
		"is not UTF-8": changed(skill(), "\xff", file("")),
	} {
		if _, err := key.SignTree("demo", files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Signing NVIDIA's files must list them as their own tool did.
func TestSignTreeAgreesWithTheReference(t *testing.T) {
	files := nvidiaSkill(t)
	theirs := decoded(files[signature.OMSFile].Data, "dsseEnvelope.payload")
	ours := decoded(must(newKey().SignTree("mcore-split-pr", files)), "dsseEnvelope.payload")
	for _, path := range []string{"_type", "subject", "predicateType", "predicate.resources", "predicate.serialization.method",
		"predicate.serialization.hash_type", "predicate.serialization.allow_symlinks"} {
		if !reflect.DeepEqual(get(ours, path), get(theirs, path)) {
			t.Errorf("%s: %v, want %v", path, get(ours, path), get(theirs, path))
		}
	}
}

func TestOMSCertificateMode(t *testing.T) {
	root := authority{}.issue("root", asCA)
	middle := root.issue("middle", asCA)
	run := func(leaf authority, chain ...authority) extlock.Signature {
		text := append(privatePEM(leaf.key), leaf.pem()...)
		for _, a := range chain {
			text = append(text, a.pem()...)
		}
		sig := must(must(signature.LoadKey(text, nil)).SignTree("demo", skill()))
		return signature.Check(signature.Trust{Roots: [][]byte{root.pem()}, Now: today}, nil, signedWith(skill(), sig))
	}
	leaf := middle.issue("leaf", nil)
	expectSigner(t, run(leaf, middle), extlock.Signer{Identity: "CN=leaf", Root: must(signature.RootIDs(root.pem()))[0]})
	expect(t, run(leaf), extlock.Untrusted, "not a configured root")
	expect(t, run(leaf.issue("under a leaf", nil), leaf, middle), extlock.Invalid, "does not verify")
	expect(t, run(authority{}.issue("self-made", nil), middle, root), extlock.Invalid, "does not verify")
	expect(t, run(root.issue("old", func(c *x509.Certificate) { c.NotAfter = today.AddDate(0, 0, -1) })), extlock.Invalid, "expired")
	expect(t, run(root.issue("web", func(c *x509.Certificate) {
		c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	})), extlock.Invalid, "key usage")
	expect(t, run(root.issue("mail", func(c *x509.Certificate) {
		c.KeyUsage = x509.KeyUsageKeyAgreement
	})), extlock.Invalid, "not for signing")
}

// Each statement here is soundly signed, so only its content is at issue.
func TestOMSStatements(t *testing.T) {
	in := newInstance()
	leaf := in.certify(author, nil)
	statement := decoded(must(newKey().SignTree("demo", skill())), "dsseEnvelope.payload")
	run := func(files fstest.MapFS, path string, value any) extlock.Signature {
		return signature.Check(rooted(in.root), nil, signedWith(files, in.attest(leaf, set(statement, path, value))))
	}
	expectSigner(t, run(skill(), "subject.0.name", "renamed"), byAuthor)
	expect(t, run(skill(), "predicateType", provenance), extlock.Invalid, "predicate type")
	expect(t, run(skill(), "subject.0.digest", digestsOf(nil)), extlock.Invalid, "not the digest of the listed files")
	expect(t, run(skill(), "predicate.resources", nil), extlock.Invalid, "empty")
	expect(t, run(skill(), "predicate.resources.0.digest", "00"), extlock.Invalid, "no SHA-256")
	expect(t, run(skill(), "predicate.resources.0.name", "../SKILL.md"), extlock.Invalid, "inside the skill")
	expect(t, run(skill(), "predicate.resources.0.name", "a.txt"), extlock.Invalid, "twice")
	expect(t, run(skill(), "predicate.serialization.method", "shards"), extlock.Untrusted, `not checked: it hashes "shards"`)
	expect(t, run(skill(), "predicate.serialization.hash_type", "blake3"), extlock.Untrusted, "blake3")

	const ignore = "predicate.serialization.ignore_paths"
	cached := changed(skill(), "cache/x", file(""))
	if got := run(cached, ignore, []string{"cache/"}); got.Status != extlock.Verified || !slices.Equal(got.Uncovered, []string{"cache/x"}) {
		t.Errorf("an ignored folder: %+v", got)
	}
	expectDiffers(t, run(cached, ignore, []string{"cach", "x", "*", "", ".", "/"}), "added cache/x")
	expectDiffers(t, run(changed(skill(), "a.txt", file("")), ignore, []string{"a.txt"}), "modified a.txt")

	linked := changed(changed(skill(), ".github/a", file("a")), "a.txt", link(".github/a"))
	expectSigner(t, run(linked, "predicate.serialization.allow_symlinks", true), byAuthor)
	expectDiffers(t, run(changed(linked, ".github/a", nil), "predicate.serialization.allow_symlinks", true), "modified a.txt")
}

type unreadable struct {
	fs.FS
	name string
}

func (u unreadable) Open(name string) (fs.File, error) {
	if name == u.name {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return u.FS.Open(name)
}

func TestUnreadableFileIsNotPassed(t *testing.T) {
	key := newKey()
	files := signedWith(skill(), must(key.SignTree("demo", skill())))
	for _, name := range []string{signature.OMSFile, "a", "a.txt"} {
		got := signature.Check(keyed(key.PublicKey()), nil, unreadable{files, name})
		expect(t, got, extlock.Untrusted, name+": permission denied")
		if !got.Unchecked {
			t.Errorf("%s: not marked as unchecked", name)
		}
	}
}

func TestAnyChangeToASignedTreeIsNamed(t *testing.T) {
	key := newKey()
	names := rapid.StringMatching(`([ab]/){0,2}[c-fé .<&]{1,3}x`)
	property := func(t *rapid.T) {
		files := fstest.MapFS{}
		for name, content := range rapid.MapOfN(names, rapid.String(), 1, 8).Draw(t, "files") {
			files[name] = file(content)
		}
		name := rapid.OneOf(names, rapid.SampledFrom(slices.Sorted(maps.Keys(files)))).Draw(t, "name")
		files = signedWith(files, must(key.SignTree("demo", files)))
		if got := signature.Check(keyed(key.PublicKey()), nil, files); got.Status != extlock.Verified {
			t.Fatalf("unchanged: %+v", got)
		}
		f, want := file(""), extlock.Added
		if old := files[name]; old != nil {
			f, want = file(string(old.Data)+"!"), extlock.Modified
			if rapid.Bool().Draw(t, "remove") {
				f, want = nil, extlock.Removed
			}
		}
		got := signature.Check(keyed(key.PublicKey()), nil, changed(files, name, f))
		if got.Status != extlock.Invalid || len(got.Differs) != 1 || got.Differs[0].Path != name || got.Differs[0].Type != want {
			t.Fatalf("%s %s: %+v", name, want, got)
		}
	}
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(0, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, property)
}
