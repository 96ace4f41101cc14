package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// fromClient passes one of the client's lines to the server, less the calls
// that are refused.
func (r *relay) fromClient(f frame) error {
	messages, batch, err := f.parse(true)
	if err != nil { // a lenient server might find a call in it
		return r.client.write(frame{data: errorReply(nil, codeParse, fmt.Sprintf("extlock refused the message: %v", err))})
	}
	// Replies do not wait, since the server may need one before it can list.
	asks := slices.ContainsFunc(messages, func(m message) bool { return m.method.present() })
	if !asks || r.waiting.Load() == 0 {
		statuses := r.statuses(f, messages, false)
		if !slices.Contains(statuses, unknown) {
			r.forward(f, messages, batch, statuses)
			return nil
		}
	}
	r.waiting.Add(1)
	r.held <- func() { r.forward(f, messages, batch, r.statuses(f, messages, true)) }
	return nil
}

// uses returns the tool or prompt that a message uses, if it uses one.
func uses(f frame, m message) (catalog, toolName, bool) {
	method := f.text(m.method)
	for _, c := range catalogs {
		if strings.EqualFold(method, c.use) {
			return c, toolName{c.kind, f.text(m.name)}, true
		}
	}
	return catalog{}, toolName{}, false
}

// statuses returns the status of what each message uses. With ask, none is unknown.
func (r *relay) statuses(f frame, messages []message, ask bool) []toolStatus {
	out := make([]toolStatus, len(messages))
	for i, m := range messages {
		out[i] = approved
		if c, name, ok := uses(f, m); ok && m.ambiguous == "" {
			if out[i] = r.record.toolStatus(name); out[i] == unknown && ask {
				out[i] = r.look(c, name, f.bytes(m.meta))
			}
		}
	}
	return out
}

func (r *relay) forward(f frame, messages []message, batch bool, statuses []toolStatus) {
	var refusals [][]byte
	dropped := make([]bool, len(messages))
	for i, m := range messages {
		var text string
		code := codeInvalidParams
		switch {
		case m.ambiguous != "":
			code, text = codeInvalidRequest, fmt.Sprintf("refused a message that repeats the key %q, or spells it in another case",
				m.ambiguous)
		case m.method.present() && f.text(m.method) == "": // JavaScript reads ["tools/call"] as a string
			code, text = codeInvalidRequest, "refused a message whose method is not a name"
		case statuses[i] != approved:
			_, name, _ := uses(f, m)
			text = "refused " + r.explain(name, statuses[i])
		default:
			continue
		}
		dropped[i] = true
		r.notice(text)
		if m.id.present() && m.method.present() {
			refusals = append(refusals, errorReply(f.bytes(m.id), code, "extlock "+text))
		}
	}
	if len(refusals) > 0 && batch {
		r.client.send(frame{data: array(refusals)})
	} else if len(refusals) > 0 {
		r.client.send(frame{data: refusals[0]})
	}
	if cuts, rest := without(messages, dropped); rest {
		r.server.send(f, cuts...)
	}
}

// look asks the server for a whole catalog, as the client that sent meta would.
func (r *relay) look(c catalog, name toolName, meta []byte) toolStatus {
	var identity map[string]json.RawMessage
	_ = json.Unmarshal(meta, &identity) // before revision 2026-07-28 there is none
	maps.DeleteFunc(identity, func(key string, _ json.RawMessage) bool {
		return key != metaRevision && key != metaCapabilities && key != metaClientInfo
	})
	epoch := r.record.epoch()
	tools, err := c.list(func(method string, p params) (frame, message, error) {
		p.Meta = identity
		return r.call(method, p)
	}, r.Limits, func(error) {}) // an unreadable definition leaves its name unlisted
	if err != nil {
		return toolStatus(fmt.Sprintf("its definition cannot be checked: %v", err))
	}
	seen := map[toolName]toolStatus{}
	for _, t := range tools {
		r.record.judge(t, seen)
	}
	r.record.remember(seen, epoch)
	return cmp.Or(seen[name], unlisted)
}

// call makes a request of the proxy's own. Only one goroutine does.
func (r *relay) call(method string, p params) (frame, message, error) {
	select {
	case <-r.ownReplies: // to a request that timed out
	default:
	}
	r.ownCount++
	id := fmt.Sprintf(`%s%d"`, r.ownID, r.ownCount)
	r.server.send(frame{data: outgoing{ID: []byte(id), Method: method, Params: &p}.encode()})
	for timeout := time.After(r.ListTimeout); ; {
		select {
		case got := <-r.ownReplies:
			if string(got.bytes(got.id)) == id {
				return got.frame, got.message, got.failed(got.message)
			}
		case <-timeout:
			return frame{}, message{}, fmt.Errorf("the server did not answer %s within %v", method, r.ListTimeout)
		case <-r.ended:
			return frame{}, message{}, errors.New("the server has ended")
		}
	}
}
