package testnpm

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Fake is an MCP server on the stdio transport that does as its fields say.
// It answers any tools/call with the text "called NAME", unless the call's
// arguments ask for more:
//
//	{"env": true}      the text is its environment
//	{"size": N}        the text is N bytes long
//	{"change": true}   it switches to Later, and sends a list-changed notice first
//	{"spawn": true}    it starts a long "sleep"; the text is its own and that pid
//	{"exit": N}        it exits with status N
type Fake struct {
	Revisions    []string          // those it speaks, newest first; 2025-11-25 back to 2024-11-05
	Tools        []json.RawMessage // as listed
	Capable      []json.RawMessage // also listed to a client with any capability
	Later        []json.RawMessage // in place of Tools after a change
	Prompts      []json.RawMessage
	Instructions string
	PageSize     int
	Log          string   // a line printed on standard output before each reply
	Ignore       []string // methods that it never answers
	DieOn        string   // a method at which it exits with status 7
	Linger       bool     // it stays after the end of its input
}

// FakeMain is a program, for testscript.Main or a TestMain. Its argument is a
// [Fake] as JSON, or the name of a file that holds one.
func FakeMain() {
	arg := os.Args[len(os.Args)-1]
	data, err := os.ReadFile(arg)
	if err != nil {
		data = []byte(arg)
	}
	var f Fake
	if err := json.Unmarshal(data, &f); err != nil {
		fmt.Fprintln(os.Stderr, "fake MCP server:", err)
		os.Exit(2)
	}
	os.Exit(f.Serve(os.Stdin, os.Stdout))
}

// Arg returns the argument for [FakeMain].
func (f Fake) Arg() string {
	data, err := json.Marshal(f)
	if err != nil {
		panic(err)
	}
	return string(data)
}

type fakeRequest struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor, ProtocolVersion string
		Capabilities                  map[string]json.RawMessage
		Meta                          struct {
			Capabilities map[string]json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
		Arguments struct {
			Env, Change, Spawn bool
			Size               int
			Exit               *int
		}
	}
}

type object = map[string]any

// Serve answers until its input ends, and returns its exit status.
func (f Fake) Serve(in io.Reader, out io.Writer) int {
	if f.Revisions == nil {
		f.Revisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
	}
	capable := false
	enc := json.NewEncoder(out)
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			if f.Linger {
				time.Sleep(time.Minute)
			}
			return 0
		}
		requests := make([]fakeRequest, 1)
		batch := line[0] == '['
		if batch {
			_ = json.Unmarshal(line, &requests) // what it cannot read it ignores
		} else {
			_ = json.Unmarshal(line, &requests[0])
		}
		var replies []object
		for _, r := range requests {
			switch capable = capable || len(r.Params.Capabilities) > 0; {
			case r.Params.Arguments.Exit != nil:
				return *r.Params.Arguments.Exit
			case r.Method != "" && r.Method == f.DieOn:
				fmt.Fprintln(os.Stderr, "dying as told")
				return 7
			case r.ID == nil || r.Method == "" || slices.Contains(f.Ignore, r.Method):
				continue
			case r.Params.Arguments.Change:
				f.Tools = f.Later
				_ = enc.Encode(object{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
			}
			reply := object{"jsonrpc": "2.0", "id": r.ID, "error": object{"code": -32601, "message": "no such method"}}
			if result := f.answer(r, capable || len(r.Params.Meta.Capabilities) > 0); result != nil {
				reply = object{"jsonrpc": "2.0", "id": r.ID, "result": result}
			}
			replies = append(replies, reply)
		}
		if f.Log != "" {
			fmt.Fprintln(out, f.Log)
		}
		if batch {
			_ = enc.Encode(replies) // a client that has gone closes our input too
		} else if replies != nil {
			_ = enc.Encode(replies[0])
		}
	}
}

func (f Fake) answer(r fakeRequest, capable bool) object {
	const stateless = "2026-07-28"
	hello := object{"capabilities": object{"tools": object{"listChanged": true}, "prompts": object{}},
		"serverInfo": object{"name": "fake", "version": "1"}}
	if f.Instructions != "" {
		hello["instructions"] = f.Instructions
	}
	page := func(key string, all []json.RawMessage) object {
		from, _ := strconv.Atoi(r.Params.Cursor)
		to := min(from+cmp.Or(f.PageSize, len(all)), len(all))
		result := object{key: append([]json.RawMessage{}, all[from:to]...)}
		if to < len(all) {
			result["nextCursor"] = strconv.Itoa(to)
		}
		return result
	}
	switch last := f.Revisions[len(f.Revisions)-1]; {
	case r.Method == "server/discover" && f.Revisions[0] == stateless:
		hello["supportedVersions"] = f.Revisions
		return hello
	case r.Method == "initialize" && last != stateless:
		hello["protocolVersion"] = last
		if slices.Contains(f.Revisions, r.Params.ProtocolVersion) {
			hello["protocolVersion"] = r.Params.ProtocolVersion
		}
		return hello
	case r.Method == "tools/list" && capable:
		return page("tools", slices.Concat(f.Tools, f.Capable))
	case r.Method == "tools/list":
		return page("tools", f.Tools)
	case r.Method == "prompts/list":
		return page("prompts", f.Prompts)
	case r.Method == "prompts/get":
		return object{"messages": []object{}}
	case r.Method == "ping":
		return object{}
	case r.Method != "tools/call":
		return nil
	}
	text := "called " + r.Params.Name
	switch args := r.Params.Arguments; {
	case args.Env:
		text = strings.Join(os.Environ(), "\n")
	case args.Size > 0:
		text = strings.Repeat("x", args.Size)
	case args.Spawn:
		if child := exec.Command("sleep", "60"); child.Start() == nil {
			text = fmt.Sprint(os.Getpid(), child.Process.Pid)
		}
	}
	return object{"content": []object{{"type": "text", "text": text}}}
}
