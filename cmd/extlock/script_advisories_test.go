package main

// These script commands stand in for the OSV service.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["osv"] = scriptOSV
	commands["mcp-osv"] = mcpOSV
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
			if json.Unmarshal([]byte(text), &record) == nil && record.Affected[0].Package == p &&
				slices.Contains(record.Affected[0].Versions, version) {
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

// mcp-osv ID ECOSYSTEM NAME VERSION turns advisories on, from a service that
// knows this one.
func mcpOSV(ts *testscript.TestScript, _ bool, args []string) {
	type object = testserver.Object
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/vulns/"+args[0], func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, testserver.JSON(object{"id": args[0], "summary": "A test record",
			"affected": []object{{"package": object{"ecosystem": args[1], "name": args[2]}, "versions": args[3:]}}}))
	})
	mux.HandleFunc("POST /v1/querybatch", func(w http.ResponseWriter, r *http.Request) {
		var batch struct {
			Queries []struct {
				Package struct{ Ecosystem, Name string }
				Version string
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&batch) // what it cannot read has no results
		results := make([]object, len(batch.Queries))
		for i, q := range batch.Queries {
			results[i] = (object{})
			if slices.Equal(args[1:], []string{q.Package.Ecosystem, q.Package.Name, q.Version}) {
				results[i]["vulns"] = []object{{"id": args[0], "modified": "2026-01-01T00:00:00Z"}}
			}
		}
		fmt.Fprint(w, testserver.JSON(object{"results": results}))
	})
	mcpSetenv(ts, "EXTLOCK_ADVISORIES=warn", "EXTLOCK_SERVICES_OSV="+testserver.Serve(testOf(ts), mux).URL)
}
