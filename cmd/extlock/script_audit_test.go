package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/testenv"
	"github.com/extlock/extlock/internal/testnpm"
	"github.com/extlock/extlock/internal/testserver"
)

func init() {
	commands["shared"] = scriptShared
	commands["plant"] = scriptPlant
	commands["osv"] = scriptOSV
	commands["npmvectors"] = scriptNPMVectors
	commands["hub-npm"] = scriptHubNPM
	commands["hub-key"] = scriptHubKey
	commands["hub-oci"] = scriptHubOCI
}

// shared copies the real signed data to $WORK/vectors, and sets $V to that.
// shared TARBALL copies a real npm package to the working folder instead.
func scriptShared(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) > 0 {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(testenv.Package(testOf(ts), args[0]))), 0o600))
		return
	}
	dir := filepath.Join(ts.Getenv("WORK"), "vectors")
	ts.Check(os.CopyFS(dir, os.DirFS(testenv.Shared(testOf(ts), "vectors"))))
	ts.Setenv("V", dir)
}

// plant FILE... puts made-up credentials in place of @GITHUB@, @SLACK@, @AWS@ and
// @RANDOM@, which has no known shape. $PLANTED matches a part of any of them.
func scriptPlant(ts *testscript.TestScript, _ bool, args []string) {
	const body = "q8Zr2LmX0vTb7YwK4nHsD6fJ1cPe9GuA3oRi"
	fill := strings.NewReplacer("@GITHUB@", "ghp"+"_"+body, "@SLACK@", "xoxb"+"-2847193650-8273645190-"+body[:24],
		"@AWS@", "AKIA"+strings.ToUpper(body[4:20]), "@RANDOM@", body[:28])
	for _, name := range args {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(fill.Replace(ts.ReadFile(name))), 0o600))
	}
	ts.Setenv("PLANTED", "(?i)"+body[6:16])
}

// osv DIR serves the records DIR/ID.json as OSV does, matching their lists of
// versions. It logs what it is asked in $WORK/osv.log, and packs the records as
// $WORK/archives/npm/all.zip.
func scriptOSV(ts *testscript.TestScript, _ bool, args []string) {
	type pkg struct{ Ecosystem, Name string }
	records, err := testnpm.ReadDir(ts.MkAbs(args[0]))
	ts.Check(err)
	testserver.Files{"archives/npm/all.zip": string(testserver.Files(records).Zip())}.Write(testOf(ts), ts.Getenv("WORK"))
	log, err := os.Create(filepath.Join(ts.Getenv("WORK"), "osv.log"))
	ts.Check(err)
	ts.Defer(func() { log.Close() })
	matching := func(p pkg, version string) (found []testserver.Object) {
		for _, text := range records {
			var record struct {
				ID       string
				Affected []struct {
					Package  pkg
					Versions []string
				}
			}
			if json.Unmarshal([]byte(text), &record) == nil && record.Affected[0].Package == p && slices.Contains(record.Affected[0].Versions, version) {
				found = append(found, testserver.Object{"id": record.ID})
			}
		}
		return found
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/vulns/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(records[r.PathValue("id")+".json"]))
	})
	mux.HandleFunc("POST /v1/querybatch", func(w http.ResponseWriter, r *http.Request) {
		var body json.RawMessage
		var batch struct {
			Queries []struct {
				Package pkg
				Version string
			}
		}
		if json.NewDecoder(r.Body).Decode(&body) != nil || json.Unmarshal(body, &batch) != nil {
			http.Error(w, "not a batch", http.StatusBadRequest)
			return
		}
		_, _ = log.Write(append(body, '\n'))
		var results []testserver.Object
		for _, q := range batch.Queries {
			results = append(results, testserver.Object{"vulns": matching(q.Package, q.Version)})
		}
		_, _ = w.Write([]byte(testserver.JSON(testserver.Object{"results": results})))
	})
	ts.Setenv("EXTLOCK_SERVICES_OSV", testserver.Serve(testOf(ts), mux).URL)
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
