package testserver

import (
	"path/filepath"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
)

// PushSkill has real oras push a skill in the Agent Skills layout to a
// host/repository:tag on loopback, and returns its digest.
func PushSkill(tb testing.TB, target, name string, files Files) string {
	tb.Helper()
	const prefix = "application/vnd.agentskills.skill."
	dir, env := tb.TempDir(), testenv.Env(tb)
	Files{"config.json": JSON(Object{"name": name}), "skill.tgz": string(files.Under(name).TarGz())}.Write(tb, dir)
	Run(tb, env, dir, "oras", "push", "--plain-http", target, "--artifact-type", prefix+"v1",
		"--config", "config.json:"+prefix+"config.v1+json", "skill.tgz:"+prefix+"content.v1.tar+gzip")
	return Run(tb, env, dir, "oras", "resolve", "--plain-http", target)
}

// A Cosign signs with real cosign and a new key, and contacts no Sigstore service.
type Cosign struct {
	PublicKey string // the file's path
	tb        testing.TB
	dir       string
	env       []string
}

// NewCosign makes a key pair.
func NewCosign(tb testing.TB) *Cosign {
	tb.Helper()
	c := &Cosign{tb: tb, dir: tb.TempDir(), env: append(testenv.Env(tb), "COSIGN_PASSWORD=")}
	c.PublicKey = filepath.Join(c.dir, "cosign.pub")
	c.run("generate-key-pair")
	c.run("signing-config", "create", "--out", "config.json")
	c.run("trusted-root", "create", "--out", "root.json")
	return c
}

func (c *Cosign) run(args ...string) {
	c.tb.Helper()
	Run(c.tb, c.env, c.dir, "cosign", args...)
}

// SignFile writes FILE.sigstore.json beside a file.
func (c *Cosign) SignFile(file string) {
	c.tb.Helper()
	c.run("sign-blob", "--yes", "--key", "cosign.key", "--signing-config", "config.json", "--trusted-root", "root.json",
		"--bundle", file+".sigstore.json", file)
}

// Sign attaches a bundle to host/repository@digest.
func (c *Cosign) Sign(target string) {
	c.tb.Helper()
	c.run("sign", "--yes", "--key", "cosign.key", "--signing-config", "config.json", "--trusted-root", "root.json", target)
}

// SignLegacy attaches a signature under the ".sig" tag.
func (c *Cosign) SignLegacy(target string) {
	c.tb.Helper()
	c.run("sign", "--yes", "--key", "cosign.key", "--use-signing-config=false", "--new-bundle-format=false", "--tlog-upload=false", target)
}
