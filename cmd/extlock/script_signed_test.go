package main

// These script commands publish releases and make keys, for the scripts about signatures.

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["hub-npm"] = scriptHubNPM
	commands["npmvectors"] = scriptNPMVectors
	commands["hub-key"] = scriptHubKey
	commands["hub-oci"] = scriptHubOCI
}

var scriptRegistries sync.Map

// scriptRegistry returns the script's fake npm registry, which npm's variable names.
func scriptRegistry(ts *testscript.TestScript) *testserver.NPM {
	npm, started := scriptRegistries.LoadOrStore(ts, new(testserver.NPM))
	if !started {
		ts.Setenv("NO_PROXY", "127.0.0.1") // npm sends plain http through HTTPS_PROXY too
		ts.Setenv("npm_config_registry", testserver.Serve(testOf(ts), npm.(*testserver.NPM)).URL)
	}
	return npm.(*testserver.NPM)
}

// hub-npm NAME VERSION DIR [AGE] publishes a folder, AGE ago.
func scriptHubNPM(ts *testscript.TestScript, _ bool, args []string) {
	files, err := testnpm.ReadDir(ts.MkAbs(args[2]))
	ts.Check(err)
	age, err := time.ParseDuration(append(args, "1000h")[3])
	ts.Check(err)
	scriptRegistry(ts).Publish(testserver.NPMRelease{Name: args[0], Version: args[1], Files: files, Published: time.Now().Add(-age)})
}

// npmvectors NAME VERSION TARBALL [ATTESTATIONS] publishes a real tarball with
// a file of attestations, under npm's real keys.
func scriptNPMVectors(ts *testscript.TestScript, _ bool, args []string) {
	npm := scriptRegistry(ts)
	if npm.Keys == nil {
		npm.Keys = []byte(ts.ReadFile(testenv.Shared(testOf(ts), "vectors", "npm", "keys.json")))
	}
	release := testserver.NPMRelease{Name: args[0], Version: args[1], Tarball: []byte(ts.ReadFile(testenv.Package(testOf(ts), args[2])))}
	if len(args) > 3 {
		release.Attestations = []byte(ts.ReadFile(args[3]))
	}
	npm.Publish(release)
}

// hub-key PATH... writes a publisher's key pair to PATH.key and PATH.pub.
func scriptHubKey(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		ts.Check(err)
		private, err := x509.MarshalPKCS8PrivateKey(key)
		ts.Check(err)
		public, err := x509.MarshalPKIXPublicKey(key.Public())
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(name+".key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
		ts.Check(os.WriteFile(ts.MkAbs(name+".pub"), pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), 0o600))
	}
}

// hub-oci TAG DIR has oras push a folder as $OCI/acme/notes:TAG, to a real
// registry that it starts, and sets $DIGEST.
func scriptHubOCI(ts *testscript.TestScript, _ bool, args []string) {
	if ts.Getenv("OCI") == "" {
		ts.Setenv("OCI", testserver.DockerRegistry(testOf(ts)))
	}
	files, err := testnpm.ReadDir(ts.MkAbs(args[1]))
	ts.Check(err)
	ts.Setenv("DIGEST", testserver.PushSkill(testOf(ts), ts.Getenv("OCI")+"/acme/notes:"+args[0], "notes", files))
}
