package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/dev/testenv"
)

func init() {
	helpers := map[string]func([]string) error{"hook-model": hookModel, "hook-trust-codex": hookTrustCodex, "mcp-word": mcpWord}
	for name, run := range helpers {
		programs[name] = func() {
			if err := run(os.Args[1:]); err != nil {
				fmt.Fprintln(os.Stderr, err)
				os.Exit(1)
			}
		}
	}
	commands["hook-isolated"] = isolated
	commands["agent"] = agent
	// off-path PROGRAM takes the folders that hold it out of PATH.
	commands["off-path"] = func(ts *testscript.TestScript, _ bool, args []string) {
		folders := slices.DeleteFunc(filepath.SplitList(ts.Getenv("PATH")), func(folder string) bool {
			_, err := os.Stat(filepath.Join(folder, args[0]))
			return err == nil
		})
		ts.Setenv("PATH", strings.Join(folders, ":"))
	}
}

// hook-isolated PROGRAM ARG... runs it in a network namespace that has only loopback.
func isolated(ts *testscript.TestScript, neg bool, args []string) {
	unshare, flags := testenv.Program(testOf(ts), "unshare"), []string{"-n", "-rn"}
	usable := slices.IndexFunc(flags, func(flag string) bool { return exec.Command(unshare, flag, "true").Run() == nil })
	if usable < 0 {
		testenv.Lacks(testOf(ts), "needs a network namespace")
	}
	err := ts.Exec(unshare, append([]string{flags[usable]}, args...)...)
	if !neg {
		ts.Check(err)
	} else if err == nil {
		ts.Fatalf("unexpected success")
	}
}

// agent [-guard | -read-only] [-calls FILE] CLIENT ARG... runs a real client against a [scriptedModel], cut off from all
// of the network but $URL. @NAME@ in a call stands for a variable. stdout is what the model was told, and stderr is what
// the client printed. With a flag, extlock guard starts it. Claude Code is set up to trust the working folder:
//
//	agent claude plugin install notes@acme
//	agent -calls $WORK/calls claude -p 'Go on.' --allowedTools 'Bash Skill'
func agent(ts *testscript.TestScript, neg bool, args []string) {
	calls := os.DevNull
	var guard []string
	switch args[0] {
	case "-guard":
		guard, args = []string{"extlock", "guard", "--"}, args[1:]
	case "-read-only":
		guard, args = []string{"extlock", "guard", "--read-only", "--"}, args[1:]
	}
	if args[0] == "-calls" {
		calls, args = ts.MkAbs(args[1]), args[2:]
	}
	if args[0] == "claude" {
		onboardClaude(ts)
	}
	command := slices.Concat([]string{"env", "HTTPS_PROXY=", "DISABLE_TELEMETRY=1", "DO_NOT_TRACK=1"}, agentVariables[args[0]])
	if slices.Contains(agents, args[0]) {
		args = append([]string{testenv.Agent(testOf(ts), args[0])}, args[1:]...)
	}
	isolated(ts, neg, slices.Concat(command, bridgeOut(ts), []string{"hook-model", calls}, guard, args))
}

// modelAddress is free, since each model has a namespace of its own.
const modelAddress = "127.0.0.1:8099"

// agentVariables point each client at the model, and keep it from calling home. Codex takes both from its config.toml.
var agentVariables = map[string][]string{
	"claude": {
		"ANTHROPIC_BASE_URL=http://" + modelAddress, "ANTHROPIC_API_KEY=none",
		"DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"IS_SANDBOX=1", // The namespace's user is root, who otherwise may not skip permission prompts.
	},
	"copilot": {
		"COPILOT_PROVIDER_BASE_URL=http://" + modelAddress + "/v1", "COPILOT_MODEL=scripted",
		"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
	},
	"gemini": {"GOOGLE_GEMINI_BASE_URL=http://" + modelAddress, "GEMINI_API_KEY=none"},
}

// onboardClaude answers the questions of a first start, and keeps whatever else ~/.claude.json holds.
func onboardClaude(ts *testscript.TestScript) {
	file, state := filepath.Join(ts.Getenv("HOME"), ".claude.json"), map[string]any{}
	if saved, err := os.ReadFile(file); err == nil {
		ts.Check(json.Unmarshal(saved, &state))
	}
	object := func(parent map[string]any, key string) map[string]any {
		if parent[key] == nil {
			parent[key] = map[string]any{}
		}
		return parent[key].(map[string]any)
	}
	state["hasCompletedOnboarding"] = true
	object(object(state, "projects"), ts.MkAbs("."))["hasTrustDialogAccepted"] = true
	text, err := json.MarshalIndent(state, "", "  ")
	ts.Check(err)
	ts.Check(os.WriteFile(file, text, 0o600))
}

// hookModel CALLS CLIENT ARG... serves the model while the client runs, and then prints what the model was told.
func hookModel(args []string) error {
	script, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	if err := hookLoopback(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", modelAddress)
	if err != nil {
		return err
	}
	if err := bridgeIn(); err != nil {
		return err
	}
	calls := regexp.MustCompile(`@[A-Z_]+@`).ReplaceAllStringFunc(string(script), func(name string) string {
		return cmp.Or(os.Getenv(strings.Trim(name, "@")), name)
	})
	model := &scriptedModel{calls: slices.Collect(strings.Lines(calls))}
	go http.Serve(listener, model) //nolint:errcheck // it ends with the process
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	client := exec.CommandContext(ctx, args[1], args[2:]...)
	client.Stdout, client.Stderr, client.WaitDelay = os.Stderr, os.Stderr, time.Second
	err = client.Run()
	model.Lock()
	defer model.Unlock()
	fmt.Println(strings.Join(model.told, "\n"))
	if len(model.calls) > 0 {
		err = errors.Join(err, fmt.Errorf("the client never asked for %q", model.calls))
	}
	return err
}

func hookLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// mcpWord WORD is a server whose tool "read", prompt "greet" and resource note://WORD each give a text with that word.
func mcpWord(args []string) error {
	return wordServer(args[0]).Run(context.Background(), &mcp.StdioTransport{})
}

// worldServer is the same over HTTP.
func worldServer() http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return wordServer("remote") }, nil)
}

func wordServer(word string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "word", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "read", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "tool says " + word}}}, nil
		})
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: "prompt says " + word}}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{message}}, nil
	})
	server.AddResource(&mcp.Resource{Name: "note", URI: "note://" + word},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "resource says " + word}}}, nil
		})
	return server
}

// hookTrustCodex does what a person does in /hooks: it stores the hash that
// Codex gives for each hook.
func hookTrustCodex([]string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	server := exec.CommandContext(ctx, "codex", "app-server")
	in, err := server.StdinPipe()
	if err != nil {
		return err
	}
	out, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	defer server.Wait() //nolint:errcheck // only its reply matters
	defer in.Close()
	fmt.Fprintln(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`+"\n"+
		`{"method":"initialized"}`+"\n"+`{"id":2,"method":"hooks/list","params":{}}`)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		var reply struct {
			ID     int
			Result struct {
				Data []struct {
					Hooks []struct{ Key, CurrentHash string }
				}
			}
		}
		if json.Unmarshal(lines.Bytes(), &reply) != nil || reply.ID != 2 {
			continue
		}
		var trust strings.Builder
		for _, folder := range reply.Result.Data {
			for _, h := range folder.Hooks {
				fmt.Fprintf(&trust, "\n[hooks.state.%q]\ntrusted_hash = %q\n", h.Key, h.CurrentHash)
			}
		}
		fmt.Print(trust.String())
		file := filepath.Join(os.Getenv("HOME"), ".codex", "config.toml")
		settings, err := os.ReadFile(file)
		return errors.Join(err, os.WriteFile(file, append(settings, trust.String()...), 0o600))
	}
	return io.ErrUnexpectedEOF
}
