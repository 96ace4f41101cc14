package advisory

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/extlock/extlock"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func npm(name, version string) Package  { return Package{extlock.SourceNPM, name, version} }
func pypi(name, version string) Package { return Package{extlock.SourcePyPI, name, version} }

// osv writes a record. extra is more top-level fields, each ending in a comma.
func osv(id, extra, ecosystem, name, affected string) string {
	return fmt.Sprintf(`{"id": %q, %s "affected": [{"package": {"name" : "%s", "ecosystem": %q}, %s}]}`,
		id, extra, name, ecosystem, affected)
}

// span writes a range from words such as "introduced=0".
func span(kind, events string) string {
	var list []map[string]string
	for _, word := range strings.Fields(events) {
		name, version, _ := strings.Cut(word, "=")
		list = append(list, map[string]string{name: version})
	}
	return fmt.Sprintf(`"ranges": [{"type": %q, "events": %s}]`, kind, must(json.Marshal(list)))
}

func writeArchive(name string, records ...string) string {
	must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	f := must(os.Create(name))
	z := zip.NewWriter(f)
	for i, r := range records {
		must(io.WriteString(must(z.Create(strconv.Itoa(i)+".json")), r))
	}
	must(0, errors.Join(z.Close(), f.Close()))
	return name
}

func archiveOf(tb testing.TB, records ...string) Options {
	return Options{Archives: []string{writeArchive(filepath.Join(tb.TempDir(), "all.zip"), records...)}}
}

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		of            func(name, version string) Package
		affected      string
		hit, miss     string
		fixedForFirst string
	}{
		{npm, span("SEMVER", "introduced=0"), "0.0.0-a 9.9.9 not-semver", "", ""},
		{npm, span("SEMVER", "introduced=1.2.0 fixed=1.10.0"), "1.2.0 1.9.0 1.10.0-rc.1", "1.2.0-rc.1 1.10.0 1.10.0+b 2.0.0", "1.10.0"},
		{npm, span("ECOSYSTEM", "fixed=3.1.0 introduced=3.0.0 fixed=1.0.0 introduced=0"), "3.0.5 0.1.0", "1.0.0 2.0.0 3.1.0", "3.1.0"},
		{npm, span("SEMVER", "introduced=1.0.0 last_affected=1.0.0"), "1.0.0", "0.9.0 1.0.1", ""},
		{npm, span("SEMVER", "introduced=0 introduced=2.0.0 fixed=2.0.0 fixed=3.0.0"), "2.0.0 1.0.0", "3.0.0", "3.0.0"},
		{npm, span("SEMVER", "introduced=0 limit=2.0.0"), "1.0.0", "2.0.0", ""},
		{npm, span("SEMVER", "introduced=0 limit=*"), "1.0.0", "", ""},
		{npm, span("GIT", "introduced=0"), "", "1.0.0", ""},
		{npm, `"versions": ["1.0.1", "1.0.2"]`, "1.0.2", "1.0.0 1.0.10 1.0.1-a", ""},
		{pypi, `"versions": ["1.0", "2.0RC1"]`, "1.0.0 2.0rc1", "1.0.post1 2.0", ""},
		{pypi, span("ECOSYSTEM", "introduced=1.0a1 fixed=1.0.post1"), "1.0 1.0b2 1.0rc1", "1.0.dev1 1.0.post1 1.10 1!0.5", "1.0.post1"},
		{pypi, span("SEMVER", "introduced=1.0.0 fixed=2.0.0"), "1.5.0.1", "2.0.0.post1", "2.0.0"},
		{pypi, span("ECOSYSTEM", "introduced=0 fixed=trunk") + `, "versions": ["1.0"]`, "1.0", "2.0", ""},
	} {
		var r record
		must(0, json.Unmarshal([]byte(osv("X", "", c.of("a", "").project().Ecosystem, "a", c.affected)), &r))
		for i, v := range strings.Fields(c.hit) {
			if m := r.match(c.of("a", v)); !m.affected || i == 0 && m.fixed != c.fixedForFirst {
				t.Errorf("%s in %s: %+v", v, c.affected, m)
			}
		}
		for _, v := range strings.Fields(c.miss) {
			if m := r.match(c.of("a", v)); m != (match{}) {
				t.Errorf("%s in %s: %+v", v, c.affected, m)
			}
		}
	}
}

func database() []string {
	all := span("SEMVER", "introduced=0")
	return []string{
		osv("MAL-0000-1", `"summary": "Malicious code in @example/bad",`, "npm", `@example\/bad`, all),
		osv("GHSA-alias", `"aliases": ["MAL-0000-2"],`, "npm", "example-alias", `"versions": ["1.0.0"]`),
		osv("MAL-0000-3", `"withdrawn": "2026-01-01T00:00:00Z",`, "npm", "example-cleared", all),
		osv("GHSA-low", `"summary": "Slow", "database_specific": {"severity": "LOW"},`, "npm", "example-lib", all),
		"\ufeff" + osv("GHSA-high", `"summary": "Path escape", "database_specific": {"severity": "CRITICAL"},`,
			"npm", "example-lib", span("SEMVER", "introduced=0 fixed=1.2.3")),
		osv("GHSA-py", `"aliases": ["CVE-0000-1"], "details": "\nFirst line\r\nSecond",`, "PyPI",
			"Example_.Py", span("ECOSYSTEM", "introduced=0 fixed=2.0")),
		osv("PYSEC-0000-1", `"aliases": ["CVE-0000-1"], "database_specific": {"severity": {"score": 1}},`,
			"PyPI", "example-py", `"versions": ["1.0"]`),
		osv("MAL-0000-4", "", "PyPI", "example-lib", all),
	}
}

func expectDatabase(t *testing.T, opts Options, more ...Package) {
	t.Helper()
	finding := func(rule string, severity extlock.Severity, message string) extlock.Finding {
		return extlock.Finding{Rule: rule, Severity: severity, Message: message}
	}
	want := map[Package][]extlock.Finding{
		npm("@example/bad", "3.0.0"): {finding(RuleMalicious, extlock.Critical,
			"@example/bad@3.0.0 is reported as malicious (MAL-0000-1): Malicious code in @example/bad")},
		npm("example-alias",
			"1.0.0"): {finding(RuleMalicious, extlock.Critical, "example-alias@1.0.0 is reported as malicious (MAL-0000-2)")},
		npm("example-lib", "1.2.3"): {finding(RuleVulnerability, extlock.Low, "example-lib@1.2.3 is affected by GHSA-low: Slow")},
		npm("example-lib", "1.0.0"): {
			finding(RuleVulnerability, extlock.Medium, "example-lib@1.0.0 is affected by GHSA-high: Path escape (fixed in 1.2.3)"),
			finding(RuleVulnerability, extlock.Low, "example-lib@1.0.0 is affected by GHSA-low: Slow"),
		},
		pypi("EXAMPLE.py",
			"1.0"): {finding(RuleVulnerability, extlock.Medium, "EXAMPLE.py@1.0 is affected by GHSA-py: First line (fixed in 2.0)")},
	}
	clean := []Package{npm("example-cleared", "1.0.0"), npm("example-alias", "1.0.1"),
		npm("Example-Lib", "1.0.0"), npm("example-py", "1.0.0"),
		pypi("example-py", "2.0"), {extlock.SourceGit, "example-lib", "1.0.0"}}
	keys := slices.Collect(maps.Keys(want))
	got, err := Lookup(t.Context(), opts, slices.Concat(more, keys, keys, clean))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
	for _, list := range got {
		for _, f := range list {
			if !slices.ContainsFunc(Rules(), func(r extlock.Rule) bool { return r.ID == f.Rule && r.Severity.Compare(f.Severity) >= 0 }) {
				t.Errorf("no rule allows %v", f)
			}
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) Options {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return Options{URL: s.URL + "/"}
}

func TestWhatCountsAsMalware(t *testing.T) {
	for fields, want := range map[string]bool{
		`"database_specific": {"cwe_ids": ["CWE-200", "CWE-506"], "severity": "LOW"},`:            true,
		`"database_specific": {"cwe_ids": ["CWE-507"]},`:                                          true,
		`"summary": "Malware in @example/a",`:                                                     true,
		`"summary": "Malicious Package in a",`:                                                    true,
		`"summary": "Embedded malware in a", "database_specific": {"cwe_ids": ["CWE-829"]},`:      true,
		`"summary": "Malicious code in a (npm)",`:                                                 true,
		`"summary": "Malicious code execution in a",`:                                             false,
		`"summary": "Malicious package can overwrite files",`:                                     false,
		`"database_specific": {"cwe_ids": ["CWE-502", "CWE-5060", 506], "severity": "CRITICAL"},`: false,
		`"database_specific": {"cwe_ids": null},`:                                                 false,
	} {
		p := npm("a", "1.0.0")
		got, err := Lookup(t.Context(), archiveOf(t, osv("GHSA-x", fields, "npm", "a", `"versions": ["1.0.0"]`)), []Package{p})
		if err != nil || len(got[p]) != 1 || (got[p][0].Rule == RuleMalicious) != want {
			t.Errorf("%s gives %v, %v", fields, got, err)
		}
	}
}

func TestOneMissingRecordHidesNoMalware(t *testing.T) {
	refused := make(chan struct{})
	opts := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/querybatch":
			fmt.Fprint(w, `{"results": [{"vulns": [{"id": "GHSA-gone"}, {"id": "GHSA-bad"}]}]}`)
		case "/v1/vulns/GHSA-gone":
			http.NotFound(w, r)
			close(refused)
		default:
			<-refused
			time.Sleep(20 * time.Millisecond) // the refusal has to arrive first
			fmt.Fprint(w, `{"id": "GHSA-bad", "database_specific": {"cwe_ids": ["CWE-506"]}}`)
		}
	})
	p := npm("a", "1.0.0")
	got, err := Lookup(t.Context(), opts, []Package{p})
	if err == nil || len(got[p]) != 2 || got[p][0].Rule != RuleMalicious {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestArchives(t *testing.T) {
	opts := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the API was asked") })
	dir := t.TempDir()
	writeArchive(filepath.Join(dir, "npm", "all.zip"), database()[:5]...)
	writeArchive(filepath.Join(dir, "PyPI", "all.zip"), database()[5:]...)
	opts.Archives = []string{dir}
	expectDatabase(t, opts)
	opts.Archives = append(opts.Archives, archiveOf(t, database()...).Archives...)
	expectDatabase(t, opts)
}

func TestBadArchivesKeepWhatWasFound(t *testing.T) {
	dir, bad := t.TempDir(), npm("@example/bad", "1.0.0")
	damaged := must(os.ReadFile(writeArchive(filepath.Join(dir, "crc.zip"), database()...)))
	damaged[60] ^= 0xff
	must(0, os.WriteFile(filepath.Join(dir, "crc.zip"), damaged, 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "cut.zip"), damaged[:200], 0o600))
	for want, name := range map[string]string{
		"absent.zip":                  filepath.Join(dir, "absent.zip"),
		"holds no .zip file":          t.TempDir(),
		"cut.zip: zip: not a valid":   filepath.Join(dir, "cut.zip"),
		"crc.zip!0.json":              filepath.Join(dir, "crc.zip"),
		"add OSV's PyPI/all.zip":      archiveOf(t).Archives[0],
		"!0.json: unexpected end":     archiveOf(t, database()[0][:30]).Archives[0],
		"limits.reply_bytes":          archiveOf(t, strings.Repeat(" ", 2000)).Archives[0],
		"cannot be compared with p@1": archiveOf(t, osv("X", "", "PyPI", "p", span("ECOSYSTEM", "introduced=0 fixed=trunk"))).Archives[0],
	} {
		opts := archiveOf(t, database()[0])
		opts.Archives, opts.Limits.ReplyBytes = append([]string{name}, opts.Archives...), 1000
		got, err := Lookup(t.Context(), opts, []Package{bad, pypi("p", "1")})
		if err == nil || !strings.Contains(err.Error(), want) || len(got[bad]) != 1 {
			t.Errorf("got %v, %v; want a finding, and an error with %q", got, err, want)
		}
	}
}

func TestAPIBatchesAndPages(t *testing.T) {
	// Spelled out, so that the matching under test does not answer for the server.
	listed := map[string][]string{
		"npm @example/bad 3.0.0": {"MAL-0000-1"}, "npm example-alias 1.0.0": {"GHSA-alias"}, "npm example-cleared 1.0.0": {"MAL-0000-3"},
		"npm example-lib 1.2.3": {"GHSA-low"}, "npm example-lib 1.0.0": {"GHSA-low", "GHSA-high"},
		"PyPI example-py 1.0": {"PYSEC-0000-1", "GHSA-py"},
	}
	var batches, details atomic.Int32
	opts := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if id, ok := strings.CutPrefix(r.URL.Path, "/v1/vulns/"); ok {
			details.Add(1)
			fmt.Fprint(w, database()[slices.IndexFunc(database(), func(s string) bool { return strings.Contains(s, `"id": "`+id+`"`) })])
			return
		}
		batches.Add(1)
		var body struct {
			Queries []struct {
				Package struct{ Ecosystem, Name string }
				Version string
				Token   string `json:"page_token"`
			}
		}
		dec := json.NewDecoder(r.Body)
		dec.DisallowUnknownFields() // nothing else may be sent
		if err := dec.Decode(&body); err != nil || r.Method != http.MethodPost ||
			r.URL.Path != "/v1/querybatch" || len(body.Queries) > 1000 {
			t.Errorf("%s %s with %d queries: %v", r.Method, r.URL, len(body.Queries), err)
		}
		var results []string
		for _, q := range body.Queries {
			if q.Package.Ecosystem != "npm" && q.Package.Ecosystem != "PyPI" {
				t.Errorf("sent %v", q)
			}
			page, _ := strconv.Atoi(q.Token)
			switch ids := listed[q.Package.Ecosystem+" "+q.Package.Name+" "+q.Version][page:]; len(ids) {
			case 0:
				results = append(results, "{}")
			case 1:
				results = append(results, fmt.Sprintf(`{"vulns": [{"id": %q}]}`, ids[0]))
			default:
				results = append(results, fmt.Sprintf(`{"vulns": [{"id": %q}], "next_page_token": "%d"}`, ids[0], page+1))
			}
		}
		fmt.Fprintf(w, `{"results": [%s]}`, strings.Join(results, ","))
	})
	var filler []Package
	for i := range 1500 {
		filler = append(filler, npm("clean", "1.0."+strconv.Itoa(i)))
	}
	expectDatabase(t, opts, filler...)
	if batches.Load() != 3 || details.Load() != 7 {
		t.Errorf("%d batches and %d records fetched, want 3 and 7", batches.Load(), details.Load())
	}
	if got, err := Lookup(t.Context(), opts, []Package{{extlock.SourceOCI, "a", "1"}}); got != nil || err != nil || batches.Load() != 3 {
		t.Errorf("with nothing to ask: %v, %v", got, err)
	}
}

func TestAPIFaults(t *testing.T) {
	say := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	p := npm("a", "1.0.0")
	for want, handler := range map[string]http.HandlerFunc{
		"answered 429":            func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"unexpected EOF":          func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") },
		"OSV's JSON":              say("<html>Sign in</html>"),
		"0 results for 1 queries": say("{}"),
		"has no id":               say(`{"results": [{"vulns": [{}]}]}`),
		"more than 100 pages":     say(`{"results": [{"next_page_token": "again"}]}`),
		"limits.reply_bytes":      say(strings.Repeat(" ", 2000)),
	} {
		opts := serve(t, handler)
		opts.Limits.ReplyBytes = 1000
		_, err := Lookup(t.Context(), opts, []Package{p})
		if _, refused := errors.AsType[*extlock.Refusal](err); err == nil || !strings.Contains(err.Error(), want) ||
			refused != (want == "limits.reply_bytes") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	got, err := Lookup(t.Context(), serve(t, say(`{"results": [{"vulns": [{"id": "MAL-0000-1"}]}]}`)), []Package{p})
	if err == nil || len(got[p]) != 1 || got[p][0].Rule != RuleMalicious {
		t.Errorf("a record that cannot be fetched: got %v, %v", got, err)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hanging := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		must(io.Copy(io.Discard, r.Body))
		cancel()
		<-r.Context().Done()
	})
	for _, opts := range []Options{hanging, archiveOf(t, database()...)} {
		if _, err := Lookup(ctx, opts, []Package{npm("a", "1.0.0")}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

// FuzzRecord checks that skipping records by name never hides one that matches.
func FuzzRecord(f *testing.F) {
	for _, r := range database() {
		f.Add([]byte(r), "1.0.0")
	}
	f.Fuzz(func(t *testing.T, data []byte, version string) {
		var r record
		if json.Unmarshal(data, &r) != nil {
			return
		}
		plain := must(json.MarshalIndent(r, "", "\t"))
		for _, a := range r.Affected {
			for _, p := range []Package{npm(a.Package.Name, version), pypi(a.Package.Name, version)} {
				s := search{wanted: map[project][]Package{p.project(): {p}}}
				s.mentioned(data)
				if r.match(p).affected && !s.mentioned(plain) {
					t.Errorf("%v is affected, and skipped", p)
				}
			}
		}
	})
}

// BenchmarkArchive looks 500 packages up in 200,000 records, beside the cost of
// only unpacking them and of decoding them all.
func BenchmarkArchive(b *testing.B) {
	records := make([]string, 200_000)
	for i := range records {
		extra := fmt.Sprintf(`"summary": "Test record %d", "details": "%s", "references": [{"type": "WEB", `+
			`"url": "https://example.com/%[1]d"}],`,
			i, strings.Repeat(fmt.Sprintf("This text stands for the description of entry %x. ", i*7919), 16))
		records[i] = osv("MAL-0000-"+strconv.Itoa(i), extra, "npm", "example-"+strconv.Itoa(i), span("SEMVER", "introduced=0"))
	}
	opts := archiveOf(b, records...)
	var packages []Package
	for i := range 500 {
		packages = append(packages, npm("example-"+strconv.Itoa(i*800), "1.0.0"))
	}
	each := func(b *testing.B, use func(io.Reader)) {
		for b.Loop() {
			z := must(zip.OpenReader(opts.Archives[0]))
			for _, f := range z.File {
				r := must(f.Open())
				use(r)
				r.Close()
			}
			z.Close()
		}
	}
	b.Run("lookup", func(b *testing.B) {
		for b.Loop() {
			if got := must(Lookup(b.Context(), opts, packages)); len(got) != 250 {
				b.Fatal(len(got))
			}
		}
	})
	b.Run("unpack", func(b *testing.B) { each(b, func(r io.Reader) { must(io.Copy(io.Discard, r)) }) })
	b.Run("decode", func(b *testing.B) { each(b, func(r io.Reader) { must(0, json.NewDecoder(r).Decode(new(record))) }) })
}
