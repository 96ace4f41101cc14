package main

// These script commands declare, serve and inspect MCP servers.

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["mcp-remote"] = mcpRemote
	commands["mcp-entry"] = mcpEntry
	commands["mcp-find"] = mcpFind
	commands["mcp-gone"] = mcpGone
	programs["mcp-fake"] = testnpm.FakeMain
}

// mcp-remote FILE TOKEN serves the official Go SDK's server at $REMOTE/mcp and
// $REMOTE/sse, to those who have TOKEN. Each line of FILE is a tool's name and
// description, read anew for each session.
func mcpRemote(ts *testscript.TestScript, _ bool, args []string) {
	file := ts.MkAbs(args[0])
	server := func(*http.Request) *mcp.Server {
		s := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, &mcp.ServerOptions{PageSize: 1})
		data, _ := os.ReadFile(file) // an absent file has no tools
		for line := range strings.Lines(string(data)) {
			name, description, _ := strings.Cut(strings.TrimSpace(line), " ")
			s.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`)},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return nil, errors.ErrUnsupported
				})
		}
		return s
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(server, nil))
	mux.Handle("/sse", mcp.NewSSEHandler(server, nil))
	ts.Setenv("REMOTE", testserver.Serve(testOf(ts), testserver.Authorized("Bearer "+args[1], mux)).URL)
}

// An mcpServerEntry is a server in a host's settings.
type mcpServerEntry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
}

type mcpSettings struct {
	Servers map[string]mcpServerEntry `json:"mcpServers"`
}

// mcp-entry NAME [VARIABLE=VALUE...] COMMAND ARG... puts a server in .mcp.json.
func mcpEntry(ts *testscript.TestScript, _ bool, args []string) {
	settings := mcpSettings{Servers: map[string]mcpServerEntry{}}
	if data, err := os.ReadFile(ts.MkAbs(".mcp.json")); err == nil {
		ts.Check(json.Unmarshal(data, &settings))
	}
	env, rest := map[string]string{}, args[1:]
	for ; strings.Contains(rest[0], "="); rest = rest[1:] {
		name, value, _ := strings.Cut(rest[0], "=")
		env[name] = value
	}
	settings.Servers[args[0]] = mcpServerEntry{rest[0], rest[1:], env}
	ts.Check(os.WriteFile(ts.MkAbs(".mcp.json"), []byte(testserver.JSON(settings)+"\n"), 0o666))
}

// mcp-find VARIABLE SUFFIX sets a variable to the one path in the installed
// trees that ends so. Negated, it requires that there is none.
func mcpFind(ts *testscript.TestScript, neg bool, args []string) {
	var found []string
	trees := filepath.Join(ts.Getenv("HOME"), ".cache/extlock/servers/trees")
	ts.Check(filepath.WalkDir(trees, func(name string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(filepath.ToSlash(name), "/"+args[1]) {
			found = append(found, name)
		}
		return err
	}))
	if neg && len(found) > 0 || !neg && len(found) != 1 {
		ts.Fatalf("found %q", found)
	}
	ts.Setenv(args[0], strings.Join(found, ""))
}

// mcp-gone PIDS requires that the processes, with spaces between them, end.
func mcpGone(ts *testscript.TestScript, _ bool, args []string) {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		testOf(ts).Skip("needs /proc")
	}
	for pid := range strings.FieldsSeq(args[0]) {
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
			if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
				break
			} else if time.Now().After(deadline) {
				ts.Fatalf("still running: %s", stat)
			}
		}
	}
}
