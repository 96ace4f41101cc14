package main

import (
	"bufio"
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
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/dev/testenv"
)

func init() {
	for name, run := range map[string]func([]string) error{"hook-model": hookModel, "hook-trust-codex": hookTrustCodex} {
		programs[name] = func() {
			if err := run(os.Args[1:]); err != nil {
				fmt.Fprintln(os.Stderr, err)
				os.Exit(1)
			}
		}
	}
	// hook-isolated PROGRAM ARG... runs it in a network namespace that has only loopback.
	commands["hook-isolated"] = func(ts *testscript.TestScript, _ bool, args []string) {
		unshare, flags := testenv.Program(testOf(ts), "unshare"), []string{"-n", "-rn"}
		usable := slices.IndexFunc(flags, func(flag string) bool { return exec.Command(unshare, flag, "true").Run() == nil })
		if usable < 0 {
			testenv.Lacks(testOf(ts), "needs a network namespace")
		}
		ts.Check(ts.Exec(unshare, append([]string{flags[usable]}, args...)...))
	}
}

// hookModelAddress is free, since each model has a namespace of its own.
const hookModelAddress = "127.0.0.1:8099"

// hookModel CALLS CLIENT ARG... runs a client against a model that makes the
// tool calls in a file, one "NAME JSON" a line. It prints the last request,
// which holds all that the model was told.
func hookModel(args []string) error {
	script, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	if err := hookLoopback(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", hookModelAddress)
	if err != nil {
		return err
	}
	model := &hookScriptedModel{calls: strings.Split(strings.TrimSpace(string(script)), "\n")}
	go http.Serve(listener, model) //nolint:errcheck // it ends with the process
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	client := exec.CommandContext(ctx, args[1], args[2:]...)
	client.Stdout, client.Stderr, client.WaitDelay = os.Stderr, os.Stderr, time.Second
	err = client.Run()
	model.Lock()
	defer model.Unlock()
	fmt.Println(model.told)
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

// A hookScriptedModel speaks OpenAI's Responses protocol and Gemini's.
type hookScriptedModel struct {
	sync.Mutex
	calls []string
	told  string
}

func (m *hookScriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Input, Contents json.RawMessage }
	responses := strings.HasSuffix(r.URL.Path, "/responses")
	if json.NewDecoder(r.Body).Decode(&request) != nil || !responses && !strings.HasSuffix(r.URL.Path, ":streamGenerateContent") {
		http.NotFound(w, r)
		return
	}
	m.Lock()
	defer m.Unlock()
	m.told = string(request.Input) + string(request.Contents)
	var tool, input string
	if len(m.calls) > 0 {
		tool, input, _ = strings.Cut(m.calls[0], " ")
		m.calls = m.calls[1:]
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if !responses {
		part := `{"text":"done"}`
		if tool != "" {
			part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, tool, input)
		}
		fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`+"\n\n", part)
		return
	}
	item := `{"type":"message","role":"assistant","id":"m","content":[{"type":"output_text","text":"done"}]}`
	if tool != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"c%d","name":%q,"arguments":%s}`, len(m.calls), tool, strconv.Quote(input))
	}
	for _, event := range []string{
		`"response.created","response":{"id":"r"}`,
		`"response.output_item.done","item":` + item,
		`"response.completed","response":{"id":"r"}`,
	} {
		fmt.Fprintf(w, "data: {\"type\":%s}\n\n", event)
	}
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
