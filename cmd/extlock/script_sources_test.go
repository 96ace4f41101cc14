package main

// These script commands serve extensions on loopback, and make the server fail.

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["sources"] = cmdSources
	commands["publish"] = cmdPublish
	// publish-claw SLUG DIR adds a skill to the hub.
	commands["publish-claw"] = func(ts *testscript.TestScript, _ bool, args []string) {
		files := scriptFiles(ts, args[1], false)
		stageOf(ts).clawHub.Publish(testserver.ClawRelease{Owner: "acme", Slug: args[0], Version: "1.0.0", Files: files})
	}
	commands["fault"] = cmdFault
	commands["requests"] = cmdRequests
}

// sources [TOKEN] starts a server at $URL, or $HOST: $WORK's files under
// /files/, its repositories under /git/, a ClawHub, and an npm registry at the
// root, which wants TOKEN if there is one.
func cmdSources(ts *testscript.TestScript, _ bool, args []string) {
	s, mux := stageOf(ts), http.NewServeMux()
	var npm http.Handler = &s.npm
	if len(args) > 0 {
		npm = testserver.Authorized("Bearer "+args[0], npm)
	}
	mux.Handle("/", npm)
	mux.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(ts.Getenv("WORK")))))
	mux.Handle("/git/", http.StripPrefix("/git", testserver.GitHTTP(testOf(ts), ts.Getenv("WORK"))))
	mux.Handle("/api/v1/", &s.clawHub)
	s.server = testserver.Serve(testOf(ts), mux)
	ts.Setenv("URL", s.server.URL)
	ts.Setenv("HOST", s.server.Host)
}

// publish NAME VERSION DIR [OPTION...] adds a release to the registry. In place
// of DIR, a name ending in .tgz is a real package. The options are tag=TAG,
// age=DURATION and integrity=LIE.
func cmdPublish(ts *testscript.TestScript, _ bool, args []string) {
	r := testserver.NPMRelease{Name: args[0], Version: args[1]}
	if strings.HasSuffix(args[2], ".tgz") {
		ts.Setenv("TARBALL", testenv.Package(testOf(ts), args[2]))
		r.Tarball = []byte(ts.ReadFile(ts.Getenv("TARBALL")))
	} else {
		r.Files = scriptFiles(ts, args[2], false)
	}
	for _, option := range args[3:] {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "tag":
			r.Tag = value
		case "age":
			age, err := time.ParseDuration(value)
			ts.Check(err)
			r.Published = time.Now().Add(-age)
		default:
			r.Dist = testserver.Object{name: value}
		}
	}
	stageOf(ts).npm.Publish(r)
}

// fault MATCH TIMES hang|stall|cut|DELAY|STATUS [RETRY-AFTER] spoils the answers
// to addresses that hold MATCH; -1 times is always.
func cmdFault(ts *testscript.TestScript, _ bool, args []string) {
	do := map[string]testserver.Fault{"hang": testserver.Hang, "stall": testserver.Stall, "cut": testserver.CutShort}[args[2]]
	if delay, err := time.ParseDuration(args[2]); err == nil {
		do = testserver.Delay(delay)
	} else if do == nil {
		do = testserver.Status(scriptInt(ts, args[2]), "not now", append([]string{"Retry-After"}, args[3:]...)...)
	}
	stageOf(ts).server.Fail(args[0], scriptInt(ts, args[1]), do)
}

// requests MATCH COUNT requires so many requests so far to addresses that hold
// MATCH; with =NAME in place of COUNT, it sets that variable.
func cmdRequests(ts *testscript.TestScript, _ bool, args []string) {
	got := strconv.Itoa(len(stageOf(ts).server.Requests(args[0])))
	if name, ok := strings.CutPrefix(args[1], "="); ok {
		ts.Setenv(name, got)
	} else if got != args[1] {
		ts.Fatalf("%s requests, want %s", got, args[1])
	}
}
