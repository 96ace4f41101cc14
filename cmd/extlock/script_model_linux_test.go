package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A scriptedModel answers each request with the next line of a script. A line "NAME JSON" calls a tool.
// The line "done" ends a turn, as a subagent must before its parent goes on; so does the end of the script.
type scriptedModel struct {
	sync.Mutex
	calls []string
	told  []string // each string of each request, once
}

// codexSession finds the number of a shell that Codex has left running, which a call spells @SESSION@.
var codexSession = regexp.MustCompile(`running with session ID (\d+)`)

// A modelCall is one answer. With no tool, it ends the turn.
type modelCall struct{ id, tool, input string }

// modelProtocols give the events of a streamed answer, by the end of the request's path.
var modelProtocols = map[string]func(modelCall) []string{
	"/messages":              anthropicEvents,
	"/chat/completions":      chatEvents,
	"/responses":             responsesEvents,
	":streamGenerateContent": geminiEvents,
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for suffix, events := range modelProtocols {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			continue
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events(m.answer(r.Body)) {
			var named struct{ Type string }
			if json.Unmarshal([]byte(event), &named) == nil && named.Type != "" {
				fmt.Fprintf(w, "event: %s\n", named.Type)
			}
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
		return
	}
	http.NotFound(w, r)
}

func (m *scriptedModel) answer(body io.Reader) modelCall {
	m.Lock()
	defer m.Unlock()
	var whole bytes.Buffer
	tokens := json.NewDecoder(io.TeeReader(body, &whole))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if text, ok := token.(string); ok && !slices.Contains(m.told, text) {
			m.told = append(m.told, text)
		}
	}
	// A request that offers no tools is the client's own, such as one for a session's title.
	var request struct{ Tools []json.RawMessage }
	if json.Unmarshal(whole.Bytes(), &request) != nil || len(request.Tools) == 0 || len(m.calls) == 0 {
		return modelCall{id: "end"}
	}
	call := modelCall{id: fmt.Sprint("call_", len(m.calls))}
	if line := strings.TrimSpace(m.calls[0]); line != "done" {
		call.tool, call.input, _ = strings.Cut(line, " ")
	}
	m.calls = m.calls[1:]
	if running := codexSession.FindSubmatch(whole.Bytes()); running != nil {
		call.input = strings.ReplaceAll(call.input, "@SESSION@", string(running[1]))
	}
	return call
}

func anthropicEvents(c modelCall) []string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`, "end_turn"
	if c.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, c.id, c.tool)
		delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, c.input), "tool_use"
	}
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + c.id + `","type":"message","role":"assistant","content":[],` + usage + `}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},` + usage + `}`,
		`{"type":"message_stop"}`,
	}
}

func chatEvents(c modelCall) []string {
	delta, stop := `"content":"done"`, "stop"
	if c.tool != "" {
		function := fmt.Sprintf(`{"name":%q,"arguments":%q}`, c.tool, c.input)
		delta, stop = fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"type":"function","function":%s}]`, c.id, function), "tool_calls"
	}
	const chunk = `{"id":"r","object":"chat.completion.chunk","created":1,"model":"scripted","choices":[{"index":0,%s}]}`
	return []string{
		fmt.Sprintf(chunk, `"delta":{"role":"assistant",`+delta+`}`),
		fmt.Sprintf(chunk, `"delta":{},"finish_reason":"`+stop+`"`),
		"[DONE]",
	}
}

func responsesEvents(c modelCall) []string {
	item := `{"type":"message","role":"assistant","id":"m","content":[{"type":"output_text","text":"done"}]}`
	if c.tool != "" {
		name := fmt.Sprintf(`"name":%q`, c.tool)
		if namespace, tool, ok := strings.Cut(c.tool, "."); ok { // Codex groups a server's tools so
			name = fmt.Sprintf(`"namespace":%q,"name":%q`, namespace, tool)
		}
		item = fmt.Sprintf(`{"type":"function_call","call_id":%q,%s,"arguments":%q}`, c.id, name, c.input)
	}
	return []string{
		`{"type":"response.created","response":{"id":"r"}}`,
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"r"}}`,
	}
}

func geminiEvents(c modelCall) []string {
	part := `{"text":"done"}`
	if c.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, c.tool, c.input)
	}
	return []string{`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}]}`}
}
