package mcp

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/extlock/extlock"
)

// fromServer passes one of the server's lines to the client, less what is withheld.
func (r *relay) fromServer(f frame) error {
	messages, _, err := f.parse(true)
	if err != nil || !isProtocol(messages) {
		r.log.send(f)
		// A reply that is broken after its id would leave the client waiting.
		if len(messages) == 1 && messages[0].version.present() && messages[0].id.present() &&
			messages[0].result.present() && !r.isOwn(f, messages[0]) {
			return r.client.write(frame{data: errorReply(f.bytes(messages[0].id), codeInternal,
				fmt.Sprintf("extlock withheld the server's reply: %v", err))})
		}
		return nil
	}
	var edits []edit
	dropped := make([]bool, len(messages))
	for i, m := range messages {
		switch {
		case r.isOwn(f, m):
			dropped[i] = true
			select {
			case r.ownReplies <- reply{f, m}:
			default: // nobody asked, or it came too late
			}
		case m.ambiguous != "":
			text := fmt.Sprintf("withheld a message from the server that repeats the key %q, or spells it in another case", m.ambiguous)
			r.notice(text)
			dropped[i] = !m.id.present() || m.method.present()
			if !dropped[i] {
				edits = append(edits, edit{m.span, errorReply(f.bytes(m.id), codeInternal, "extlock "+text)})
			}
		default:
			edits = append(edits, r.withhold(f, m)...)
		}
	}
	cuts, rest := without(messages, dropped)
	if !rest {
		return nil
	}
	edits = append(edits, cuts...)
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	return r.client.write(f, edits...)
}

func (r *relay) isOwn(f frame, m message) bool {
	return !m.method.present() && bytes.HasPrefix(f.bytes(m.id), []byte(r.ownID))
}

// withhold returns the edits that leave only recorded definitions in a message.
func (r *relay) withhold(f frame, m message) (edits []edit) {
	method := f.text(m.method)
	for _, c := range catalogs {
		if method != "" && method == "notifications/"+c.key+"/list_changed" {
			r.record.forget(c.kind)
		}
		if !c.in(m).present() {
			continue
		}
		var kept [][]byte
		cut := false
		seen := map[toolName]toolStatus{}
		f.definitions(c.kind, c.in(m), func(at span, tool extlock.Tool, err error) {
			if err != nil {
				r.notice(fmt.Sprintf("withheld a definition from %s: %v", r.Name, err))
			} else if s := r.record.judge(tool, seen); s != approved {
				r.notice("withheld " + r.explain(toolName{c.kind, tool.Name}, s))
			} else {
				kept = append(kept, f.bytes(at))
				return
			}
			cut = true
		})
		r.record.remember(seen, r.record.epoch())
		if cut {
			edits = append(edits, edit{c.in(m), array(kept)})
		}
	}
	if f.hasValue(m.instructions) {
		tool, err := f.definition(extlock.ServerInstructions, m.instructions)
		if err != nil || r.record.judge(tool, map[toolName]toolStatus{}) != approved {
			r.notice(fmt.Sprintf("withheld the instructions of %s: they are not those that were locked. %s", r.Name, r.advice()))
			edits = append(edits, edit{m.instructions, []byte(`""`)})
		}
	}
	return edits
}

func array(items [][]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

func (r *relay) explain(t toolName, why toolStatus) string {
	return fmt.Sprintf("the %s %.100q of %s: %s. %s", t.kind, t.name, r.Name, why, r.advice())
}

func (r *relay) advice() string {
	return "A person can review and approve the change with: extlock accept --probe " + r.Name
}
