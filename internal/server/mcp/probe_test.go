package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/server/mcp"
)

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "slow-fake":
		time.Sleep(500 * time.Millisecond)
		testnpm.FakeMain()
	case len(os.Args) > 1 && os.Args[1] == "fake":
		testnpm.FakeMain()
	case len(os.Args) > 1 && os.Args[1] == "sdk":
		_ = sdkServer().Run(context.Background(), new(sdk.StdioTransport))
	default:
		os.Exit(m.Run())
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func stdio(tb testing.TB, args ...string) mcp.Target {
	self, err := os.Executable()
	check(tb, err)
	return mcp.Target{Transport: extlock.Stdio, Argv: append([]string{self}, args...)}
}

func raw(definitions ...string) (out []json.RawMessage) {
	for _, d := range definitions {
		out = append(out, []byte(d))
	}
	return out
}

func summary(tools []extlock.Tool) string {
	var out []string
	for _, t := range tools {
		out = append(out, string(t.Kind)+":"+t.Name)
	}
	return strings.Join(out, " ")
}

func addTool(s *sdk.Server, name, description string) {
	sdk.AddTool(s, &sdk.Tool{Name: name, Description: description},
		func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{}, nil, nil
		})
}

func sdkServer() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "peer"}, &sdk.ServerOptions{Instructions: "Be brief.", PageSize: 1})
	addTool(s, "a", "First.")
	addTool(s, "b", "Second.")
	s.AddPrompt(&sdk.Prompt{Name: "p"}, func(context.Context, *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		return &sdk.GetPromptResult{}, nil
	})
	return s
}

func TestProbeOfficialSDKOnEveryTransport(t *testing.T) {
	server := func(*http.Request) *sdk.Server { return sdkServer() }
	remote := func(transport extlock.Transport, h http.Handler) mcp.Target {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Key") != "k" {
				t.Errorf("%s came without the entry's header", r.Method)
			}
			h.ServeHTTP(w, r)
		}))
		t.Cleanup(s.Close)
		return mcp.Target{Transport: transport, URL: s.URL, Headers: map[string]string{"X-Key": "k"}}
	}
	stateless := sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	want, err := mcp.Probe(t.Context(), stdio(t, "sdk"))
	if summary(want) != "instructions: prompt:p tool:a tool:b" {
		t.Fatal(summary(want), err)
	}
	for name, target := range map[string]mcp.Target{
		"streamable":  remote(extlock.HTTP, sdk.NewStreamableHTTPHandler(server, nil)),
		"stateless":   remote(extlock.HTTP, stateless),
		"sse":         remote(extlock.SSE, sdk.NewSSEHandler(server, nil)),
		"sse as http": remote(extlock.HTTP, sdk.NewSSEHandler(server, nil)),
		"2026 only": remote(extlock.HTTP, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Protocol-Version") != "2026-07-28" {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			stateless.ServeHTTP(w, r)
		})),
	} {
		if got, err := mcp.Probe(t.Context(), target); !slices.Equal(got, want) {
			t.Errorf("%s: %s, %v", name, summary(got), err)
		}
	}
}

func TestProbeEveryRevision(t *testing.T) {
	fake := testnpm.Fake{Tools: raw(`{"name":"a","x-unknown":1}`, `{"name":"b"}`), Capable: raw(`{"name":"b","title":"B"}`, `{"name":"c"}`),
		PageSize: 1, Log: `{"level":"info","id":1}`, Instructions: strings.Repeat("i", 100)}
	for _, c := range []struct{ program, revision, ignore string }{
		{"fake", "2024-11-05", "server/discover"}, {"fake", "2025-03-26", ""}, {"fake", "2025-06-18", ""}, {"fake", "2025-11-25", ""},
		{"fake", "2026-07-28", ""}, {"slow-fake", "2026-07-28", ""},
	} {
		fake.Revisions, fake.Ignore = []string{c.revision}, []string{c.ignore}
		target := stdio(t, c.program, fake.Arg())
		target.DiscoverTimeout = 300 * time.Millisecond
		got, err := mcp.Probe(t.Context(), target)
		if summary(got) != "instructions: tool:a tool:b tool:b tool:c" || got[1].JSON != `{"name":"a","x-unknown":1}` {
			t.Errorf("%v: %v, %v", c, got, err)
		}
	}
	if got, err := mcp.Probe(t.Context(),
		stdio(t, "fake", testnpm.Fake{DieOn: "server/discover", Tools: fake.Tools}.Arg())); len(got) != 2 {
		t.Errorf("a server that dies of an unknown method: %v, %v", got, err)
	}
}

func TestProbeFailsClearly(t *testing.T) {
	fake := func(f testnpm.Fake) mcp.Target { return stdio(t, "fake", f.Arg()) }
	remote := func(transport extlock.Transport, h http.HandlerFunc) mcp.Target {
		s := httptest.NewServer(h)
		t.Cleanup(s.Close)
		return mcp.Target{Transport: transport, URL: s.URL + "?key=hunter2"}
	}
	other := remote(extlock.HTTP, func(http.ResponseWriter, *http.Request) { t.Error("another origin was asked") })
	hung, large := fake(testnpm.Fake{Ignore: []string{"initialize", "server/discover"},
		Linger: true}), fake(testnpm.Fake{Instructions: strings.Repeat("x", 2000)})
	stateless := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server {
		return sdkServer()
	}, &sdk.StreamableHTTPOptions{Stateless: true})
	var greetings atomic.Int32
	hung.Timeout, large.Limits.ReplyBytes = 200*time.Millisecond, 1024
	for want, target := range map[string]mcp.Target{
		"did not answer initialize within 200ms":                           hung,
		"status 7 before it answered; its last output was:\ndying as told": fake(testnpm.Fake{DieOn: "tools/list"}),
		"larger than the limit of 1 KiB":                                   large,
		"protocol revision 2031-01-01":                                     fake(testnpm.Fake{Revisions: []string{"2031-01-01"}}),
		`repeats the key "name"`:                                           fake(testnpm.Fake{Tools: raw(`{"name":"a","name":"b"}`)}),
		"cannot start":                                                     {Transport: extlock.Stdio, Argv: []string{t.TempDir()}},
		"cannot be probed":                                                 {Transport: extlock.WebSocket},
		"HTTP 401 Unauthorized": remote(extlock.HTTP,
			func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }),
		"holds no MCP reply": remote(extlock.HTTP,
			func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }),
		"second connection: the server answered HTTP 503": remote(extlock.HTTP, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Method") == "server/discover" && greetings.Add(1) > 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			stateless.ServeHTTP(w, r)
		}),
		"not the pinned URL": remote(extlock.HTTP, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		}),
		"another origin": remote(extlock.SSE, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "event: endpoint\r\ndata: %s\r\n\r\n", other.URL)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}),
	} {
		if _, err := mcp.Probe(t.Context(), target); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func record(tb testing.TB, kind extlock.ToolKind, definitions ...string) (tools []extlock.Tool) {
	for _, d := range definitions {
		tool, err := extlock.NewTool(kind, []byte(d))
		check(tb, err)
		tools = append(tools, tool)
	}
	return tools
}

func TestCompare(t *testing.T) {
	old := record(t, extlock.ServerTool, `{"name":"same"}`, `{"name":"gone"}`, `{"name":"edited"}`, `{"name":"forked"}`)
	old[0].JSON = ""
	found := record(t, extlock.ServerTool, `{"name":"new"}`, `{"name":"edited","title":"x"}`,
		`{ "name": "same" }`, `{"name":"forked"}`, `{"name":"forked","a":1}`)
	var got string
	for _, d := range mcp.Compare(old, found) {
		got += fmt.Sprintln(d.Name, d.Type, len(d.Old), len(d.New))
	}
	if got != "edited modified 1 1\nforked modified 0 1\ngone removed 1 0\nnew added 0 1\n" {
		t.Error(got)
	}
}
