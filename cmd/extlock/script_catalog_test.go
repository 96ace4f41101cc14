package main

// These script commands set up what a company has: a private registry, a Sigstore of its own, and many machines.

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["private-registry"] = privateRegistry
	commands["registry-requests"] = registryRequests
	commands["registry-fault"] = registryFault
	commands["private-sigstore"] = privateSigstore
	commands["tagged-files"] = taggedFiles
	commands["machine"] = machine
	commands["doc-step"] = docStep
}

func registryOf(ts *testscript.TestScript) *testserver.Server {
	return mcpShared(ts, "private registry", func() *testserver.Server {
		server, login := testserver.PrivateRegistry(testOf(ts))
		testserver.Files{"docker/config.json": login}.Write(testOf(ts), ts.Getenv("WORK"))
		mcpSetenv(ts, "REGISTRY="+server.Host, "DOCKER_CONFIG="+filepath.Join(ts.Getenv("WORK"), "docker"))
		return server
	})
}

// private-registry starts a real registry at $REGISTRY that wants a login, which $DOCKER_CONFIG has.
func privateRegistry(ts *testscript.TestScript, _ bool, _ []string) { registryOf(ts) }

// registry-requests METHOD COUNT requires so many requests of that method, or
// of any for "*", since its last call. With no arguments it only starts the count anew.
func registryRequests(ts *testscript.TestScript, _ bool, args []string) {
	all, counted := registryOf(ts).Requests(""), mcpShared(ts, "counted", func() *int { return new(int) })
	var found []string
	for _, r := range all[*counted:] {
		if len(args) > 0 && (args[0] == "*" || args[0] == r.Method) {
			found = append(found, r.Method+" "+r.URL.Path)
		}
	}
	if *counted = len(all); len(args) > 0 && len(found) != scriptInt(ts, args[1]) {
		ts.Fatalf("want %s requests, and got:\n%s", args[1], strings.Join(found, "\n"))
	}
}

// registry-fault MATCH TIMES has the registry refuse so many requests to addresses that hold MATCH.
func registryFault(ts *testscript.TestScript, _ bool, args []string) {
	registryOf(ts).Fail(args[0], scriptInt(ts, args[1]), testserver.Status(http.StatusBadRequest, "not now"))
}

// private-sigstore EMAIL... starts one, and writes signing.json, root.json and a token in EMAIL.jwt to $WORK.
func privateSigstore(ts *testscript.TestScript, _ bool, args []string) {
	files := testserver.Files{}
	files["signing.json"], files["root.json"] = testserver.Sigstore(testOf(ts))
	for _, email := range args {
		files[email+".jwt"] = testserver.SigstoreToken(email)
	}
	files.Write(testOf(ts), ts.Getenv("WORK"))
}

// tagged-files serves $WORK at $TAGGED with an ETag, as object stores do. It answers
// a request that has no If-None-Match only while the file $WORK/whole exists.
func taggedFiles(ts *testscript.TestScript, _ bool, _ []string) {
	work := ts.Getenv("WORK")
	ts.Setenv("TAGGED", testserver.Serve(testOf(ts), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := os.Stat(filepath.Join(work, "whole")); err != nil && r.Header.Get("If-None-Match") == "" {
			http.Error(w, "ask conditionally", http.StatusBadRequest)
			return
		}
		data, _ := os.ReadFile(filepath.Join(work, r.URL.Path))
		w.Header().Set("ETag", fmt.Sprintf("%q", testserver.SHA256(data)))
		http.ServeFile(w, r, filepath.Join(work, r.URL.Path))
	})).URL)
}

// machine NAME goes to another person's machine: the home folder $WORK/NAME, and the project in it.
func machine(ts *testscript.TestScript, _ bool, args []string) {
	home := filepath.Join(ts.Getenv("WORK"), args[0])
	ts.Check(os.MkdirAll(filepath.Join(home, "project"), 0o777))
	mcpSetenv(ts, "HOME="+home, "USERPROFILE="+home)
	ts.Check(ts.Chdir(filepath.Join(home, "project")))
}

// doc-step PAGE HEADING [OLD NEW]... runs all that stands under a heading, with every OLD replaced. An sh block has
// to succeed. A console block has to print the lines that it shows, in which "..." stands for anything. A toml
// block is added to the file that its first line names in a comment. Where a reviewer would answer, --yes does.
func docStep(ts *testscript.TestScript, _ bool, args []string) {
	_, section, found := strings.Cut(ts.ReadFile(filepath.Join(testenv.Root(), args[0])), "# "+args[1]+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	blocks := regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```").FindAllStringSubmatch(strings.NewReplacer(args[2:]...).Replace(section), -1)
	if !found || blocks == nil {
		ts.Fatalf("%s has no blocks under %q", args[0], args[1])
	}
	asks := regexp.MustCompile(`extlock catalog (approve|revoke)\b`)
	for _, block := range blocks {
		first, rest, _ := strings.Cut(block[2], "\n")
		ts.Logf("%s", block[2])
		switch block[1] {
		case "sh":
			ts.Check(ts.Exec("sh", "-ec", asks.ReplaceAllString(block[2], "$0 --yes")))
		case "toml":
			ts.Check(ts.Exec("sh", "-ec", `printf %s "$0" >>`+strings.TrimPrefix(first, "# "), rest))
		case "console":
			_ = ts.Exec("sh", "-c", strings.TrimPrefix(first, "$ ")+" 2>&1") // a refusal may be what is shown
			shown := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(rest), " ")), `\.\.\.`, ".*")
			if !regexp.MustCompile("^" + shown + "$").MatchString(strings.Join(strings.Fields(ts.ReadFile("stdout")), " ")) {
				ts.Fatalf("%s shows for %q:\n%s", args[0], first, rest)
			}
		}
	}
}
