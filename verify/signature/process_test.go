package signature_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify/signature"
)

// TestMain lets the test binary stand in for a command, so that a benchmark
// counts the cost of starting a process on both sides.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "verify-blob" {
		m.Run()
		return
	}
	trust := signature.Trust{Keys: [][]byte{must(os.ReadFile("cosign.pub"))}, TrustedRoot: func() ([]byte, error) {
		return os.ReadFile("public.json")
	}}
	bundle := must(os.ReadFile(os.Args[2]))
	var got extlock.Signature
	if digest, ok := strings.CutPrefix(os.Args[3], "sha256:"); ok {
		got = signature.CheckDigest(trust, bundle, digest)
	} else {
		got = signature.CheckFile(trust, bundle, bytes.NewReader(must(os.ReadFile(os.Args[3]))))
	}
	if got.Status != extlock.Verified {
		fmt.Println(got)
		os.Exit(1)
	}
}

// BenchmarkAgainstCosign verifies one bundle in a new process, turn about with
// "cosign verify-blob", and reports the CPU time of each.
func BenchmarkAgainstCosign(b *testing.B) {
	d, keyless := newDesk(b), githubVector(b)
	d.cosign("generate-key-pair")
	d.cosign("sign-blob", signOffline, "--bundle key.json file")
	d.write("keyless.json", keyless.Data)
	d.write("public.json", vector(b, "sigstore/trusted_root.json"))
	who := check(publicGood(b), keyless).Signers[0]
	for _, c := range []struct{ name, flags, artifact string }{
		{"key", verifyOffline, "file"},
		{"keyless", "--trusted-root public.json --certificate-identity " + who.Identity + " --certificate-oidc-issuer " + who.Issuer,
			"sha256:" + keyless.Digests["sha256"]},
	} {
		b.Run(c.name, func(b *testing.B) {
			cpu := func(program, args string) time.Duration {
				cmd := exec.CommandContext(b.Context(), program, strings.Fields("verify-blob "+args+" "+c.name+".json "+c.artifact)...)
				cmd.Dir, cmd.Env = d.dir, d.env
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
				return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			var ours, theirs time.Duration
			for b.Loop() {
				ours += cpu(must(os.Executable()), "")
				theirs += cpu(d.program, c.flags+" --bundle")
			}
			b.ReportMetric(ours.Seconds()*1000/float64(b.N), "our-cpu-ms")
			b.ReportMetric(theirs.Seconds()*1000/float64(b.N), "cosign-cpu-ms")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
		})
	}
}
