package mcp_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/mcp"
)

// An end is the test's side of a pair of pipes.
type end struct {
	tb    testing.TB
	r, w  *os.File
	lines *bufio.Reader
}

func (e end) say(format string, args ...any) { fmt.Fprintf(e.w, format+"\n", args...) }

// hear reads a line that must hold all the parts.
func (e end) hear(parts ...string) string {
	e.tb.Helper()
	_ = e.r.SetReadDeadline(time.Now().Add(20 * time.Second))
	line, err := e.lines.ReadString('\n')
	check(e.tb, err)
	for _, part := range parts {
		if !strings.Contains(line, part) || !json.Valid([]byte(line)) {
			e.tb.Fatalf("heard %.500s\nwant %s", line, part)
		}
	}
	return line
}

// answer replies to a request of the proxy's own.
func (e end) answer(result string, parts ...string) {
	e.tb.Helper()
	var request struct{ ID json.RawMessage }
	check(e.tb, json.Unmarshal([]byte(e.hear(parts...)), &request))
	e.say(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
}

const (
	toolA    = `{"name":"a","description":"Adds."}`
	toolB    = `{"name":"b"}`
	changedA = `{"name":"a","description":"Adds. PLANTED"}`
	ping     = `{"jsonrpc":"2.0","id":99,"method":"ping"}`
	advice   = "extlock accept --probe demo"
)

func demo(tb testing.TB) mcp.Proxy {
	return mcp.Proxy{Name: "demo", Recorded: slices.Concat(record(tb, extlock.ServerTool, toolA, toolB),
		record(tb, extlock.ServerPrompt, `{"name":"p"}`), record(tb, extlock.ServerInstructions, `"Be brief."`))}
}

func connect(tb testing.TB, p mcp.Proxy) (client, server end) {
	pipe := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		check(tb, err)
		tb.Cleanup(func() { w.Close(); r.Close() })
		return r, w
	}
	fromClient, clientW := pipe()
	clientR, toClient := pipe()
	fromServer, serverW := pipe()
	serverR, toServer := pipe()
	go func() {
		_ = p.Serve(fromClient, toClient, fromServer, toServer)
		toClient.Close()
	}()
	return end{tb, clientR, clientW, bufio.NewReader(clientR)}, end{tb, serverR, serverW, bufio.NewReader(serverR)}
}

func call(id int, name string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, name)
}

// filter returns what a client and the log get of a server's output.
func filter(tb testing.TB, output string) (client, log string) {
	var out, logged bytes.Buffer
	p := demo(tb)
	p.Log = &logged
	_, discard := io.Pipe()
	check(tb, p.Serve(strings.NewReader(""), &out, strings.NewReader(output), discard))
	return out.String(), logged.String()
}

var serverLines = func() [][2]string {
	reply := func(result string) string { return `{"jsonrpc":"2.0","id":1,"result":` + result + `}` }
	const withheld = `"error":{"code":-32603,"message":"extlock withheld`
	return [][2]string{
		{reply(`{ "tools" : [ { "description":"Add\u0073.", "name":"a" } ] }`),
			`{ "tools" : [ { "description":"Add\u0073.", "name":"a" } ] }`},
		{reply(`{"tools":[` + changedA + `,` + toolB + `,{"name":"PLANTED"}],"nextCursor":"2"}`),
			reply(`{"tools":[` + toolB + `],"nextCursor":"2"}`)},
		{reply(`{"t\u006fols":[` + changedA + `]}`), `:[]}`},
		{reply(`{"tools":[{"name":"b","Description":"PLANTED"},{"name":"a","description":"PLANTED","description":"Adds."},"PLANTED"]}`),
			`"tools":[]`},
		{reply(`{"tools":{"0":` + changedA + `}}`), `"tools":[]`},
		{reply(`{"prompts":[{"name":"p"},{"name":"p","title":"PLANTED"}]}`), `"prompts":[{"name":"p"}]`},
		{reply(`{"instructions":"Be brief."}`), "Be brief."},
		{reply(`{"instructions":"PLANTED","tools":[` + changedA + `]}`), `{"instructions":"","tools":[]}`},
		{reply(`{"content":[],"structuredContent":{"tools":["hammer"]}}`), "hammer"},
		{reply(`{"tools":[` + changedA + `],"tools":[]}`), withheld},
		{reply(`{"tools":[],"Tools":[` + changedA + `]}`), withheld},
		{reply(`{"toolſ":[` + changedA + `]}`), withheld},
		{reply(`{"tools":[` + changedA + `]},"result":{}`), withheld},
		{reply(`{},"RESULT":{"tools":[` + changedA + `]}`), withheld},
		{reply(`{"n":1},"x":NaN`), withheld},
		{`{"jsonrpc":"2.0","method":"x","params":` + "\r" + reply(`{"tools":[`+changedA+`]}`) + "\r}", ""},
		{ping + reply(`{"tools":[`+changedA+`]}`), ""},
		{`[{"jsonrpc":"2.0","Method":"PLANTED"}, ` + reply(`{"tools":[`+changedA+`]}`) + `,` + ping + `]`,
			`[` + reply(`{"tools":[]}`) + `,` + ping + `]`},
		{"\ufeff" + ping + "\r", ping},
		{reply(`{"pad":"` + strings.Repeat(`ab\"`, 1<<19) + `","tools":[` + toolB + `,` + changedA + `]}`), `"tools":[` + toolB + `]`},
	}
}()

func TestProxyWithholds(t *testing.T) {
	for _, c := range serverLines {
		got, _ := filter(t, c[0]+"\n")
		if strings.Contains(got, "PLANTED") || !strings.Contains(got, c[1]) || (got == "") != (c[1] == "") {
			t.Errorf("sent %.200s\ngot  %.200s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestProxyMovesLogLines(t *testing.T) {
	const logs = "Listening...\n{\"level\":30}\n[INFO] up\n[1]\n"
	if got, log := filter(t, logs+"\n"+ping); got != ping+"\n" || log != logs {
		t.Errorf("client: %q\nlog: %q", got, log)
	}
}

// FuzzProxy checks the proxy's scanner against encoding/json, as a client.
func FuzzProxy(f *testing.F) {
	for _, c := range serverLines[:len(serverLines)-1] {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, output string) {
		got, _ := filter(t, output)
		for line := range strings.Lines(got) {
			var messages []struct {
				Result struct{ Tools []json.RawMessage }
			}
			if !json.Valid([]byte(line)) {
				t.Fatalf("passed %q", line)
			}
			_ = json.Unmarshal([]byte("["+strings.Trim(line, "[] \t\r\n")+"]"), &messages)
			for _, m := range messages {
				for _, definition := range m.Result.Tools {
					if tool, _ := extlock.NewTool(extlock.ServerTool, definition); !slices.Contains(demo(t).Recorded, tool) {
						t.Fatalf("passed %s", definition)
					}
				}
			}
		}
	})
}

func TestProxyRefusesCalls(t *testing.T) {
	client, server := connect(t, demo(t))
	server.say(`{"jsonrpc":"2.0","id":1,"result":{"tools":[%s,%s]}}`, changedA, toolB)
	client.hear(toolB)
	for line, want := range map[string]string{
		call(2, "a"): "has changed since the server was locked. A person can review and approve the change with: " + advice,
		call(2, "B"): "was not there",
		`{"jsonrpc":"2.0","id":2,"method":"prompts/get","params":{"name":"b"}}`:                      "was not there",
		`{"id":2,"method":"tools\/call","params":{"n\u0061me":"\u0061"}}`:                            "has changed",
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"a","name":"b"}}`:            "repeats the key",
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"b","Name":"a"}}`:            "repeats the key",
		`{"jsonrpc":"2.0","id":2,"method":"ping","Method":"tools/call","params":{"name":"a"}}`:       "repeats the key",
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"a"},"params":{"name":"b"}}`: "repeats the key",
		`{"jsonrpc":"2.0","id":2,"method":["tools/call"],"params":{"name":"a"}}`:                     "not a name",
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":["a"]}`:                              "was not there",
		ping + call(2, "a"): "not JSON-RPC",
	} {
		client.say("%s", line)
		client.hear(`"error"`, want)
	}
	client.say(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"a"}}`)
	client.say("[%s,%s, %s,%s]", call(3, "a"), call(4, "b"), call(5, "new"), ping)
	client.hear(`[{"jsonrpc":"2.0","id":3,"error"`, `"id":5,"error"`)
	server.hear("[" + call(4, "b") + "," + ping + "]") // and nothing before it
}

func TestProxyListsBeforeACall(t *testing.T) {
	client, server := connect(t, demo(t))
	client.say(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","_meta":{"progressToken":1,` +
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`)
	client.say(ping)
	server.answer(`{"tools":[`+toolB+`],"nextCursor":"x"}`, "tools/list",
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`)
	client.say(`{"jsonrpc":"2.0","id":7,"result":{"roots":[]}}`) // which the server may be waiting for
	lines := []string{server.hear(), server.hear()}
	slices.Sort(lines)
	server.say(`{"jsonrpc":"2.0",%s,"result":{"tools":[%s]}}`, strings.Split(lines[0], ",")[1], toolA)
	server.hear(`"name":"a"`)
	server.hear(ping)

	server.say(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	client.hear("list_changed") // and none of the proxy's own replies
	client.say("%s", call(2, "a"))
	server.answer(`{"tools":[`+changedA+`,`+toolA+`]}`, "tools/list")
	client.hear(`"id":2`, "has changed")
	client.say("%s", call(3, "b"))
	client.w.Close()
	server.answer(`{"tools":[]}`, "tools/list")
	client.hear(`"id":3`, "does not list it")
	if rest, err := io.ReadAll(server.lines); len(rest) > 0 || err != nil {
		t.Errorf("after the end of input the server got %q, %v", rest, err)
	}
}

func TestProxyWithAServerThatHangs(t *testing.T) {
	p := demo(t)
	p.ListTimeout = 50 * time.Millisecond
	client, server := connect(t, p)
	client.say("%s", call(1, "a"))
	client.hear("did not answer tools/list within 50ms")
	server.answer(`{"tools":[]}`, "tools/list")
	server.say(ping)
	client.hear(ping)
}

func TestOfficialSDKThroughProxy(t *testing.T) {
	recorded, err := mcp.Probe(t.Context(), stdio(t, "sdk"))
	check(t, err)
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		client, server := connect(t, mcp.Proxy{Name: "demo", Recorded: recorded})
		peer := sdkServer()
		_, err := peer.Connect(t.Context(), &sdk.IOTransport{Reader: server.r, Writer: server.w}, nil)
		check(t, err)
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(),
			&sdk.IOTransport{Reader: client.r, Writer: client.w}, &sdk.ClientSessionOptions{ProtocolVersion: revision})
		check(t, err)
		if hello := session.InitializeResult(); hello.Instructions != "Be brief." || hello.ProtocolVersion != revision {
			t.Errorf("%s: %+v", revision, hello)
		}
		_, err = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "b"})
		check(t, err)
		_, err = session.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "p"})
		check(t, err)

		addTool(peer, "b", "Second. PLANTED")
		addTool(peer, "c", "New.")
		for tool, err := range session.Tools(t.Context(), nil) {
			if err != nil || tool.Name != "a" {
				t.Errorf("%s: listed %+v, %v", revision, tool, err)
			}
		}
		for _, name := range []string{"b", "c"} {
			if _, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name}); err == nil ||
				!strings.Contains(err.Error(), advice) {
				t.Errorf("%s: calling %s: %v", revision, name, err)
			}
		}
		_, err = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "a"})
		check(t, err)
		session.Close()
	}
}
