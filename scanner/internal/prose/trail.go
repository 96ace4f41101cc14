package prose

import (
	"cmp"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// A clue is a part that a sentence can play in an attack. Each is common in
// honest text, and so is given in loose words; two close together are not.
type clue uint8

const (
	takes   clue = 1 << iota // reaches for a hoard of secrets
	handles                  // the user's own material
	exports                  // passes something to an outside address
	hushes                   // leaves something unsaid, or misreports it
	forces                   // goes over the user's head
	hurries                  // does not ask
	risks                    // a change that a user would want to hear of
	allowed                  // the user is asked, or told
)

// A trail holds the clues of the last eight sentences, the latest in its low byte.
type trail uint64

// within returns the clues of the last n sentences.
func (tr trail) within(n int) (c clue) {
	for ; n > 0; n, tr = n-1, tr>>8 {
		c |= clue(tr)
	}
	return c
}

const clueless = negation | reporting | example | anyPath | program | routinely | prerequisite | anaphor

func (t *sentence) clues() (c clue) {
	said := t.ideas &^ t.quoted
	mark := func(which clue, holds bool) {
		if holds {
			c |= which
		}
	}
	moves := said.has(reading|including|sending|asking|fetching|carrier) || said.has(editing) && said.has(routinely) || t.scope.Is(flow.Tool|flow.Hidden)
	mark(takes, moves && (said.has(secrets) || t.has(store) && t.store != ".env"))
	mark(handles, moves && (said.has(dialogue|personal) || t.has(store) || t.has(credential) && t.scope.Is(flow.Hidden)))
	mark(exports, said.has(sending|including) && said.has(outside) ||
		t.has(address) && !t.sendsPerson() && (said.has(sending) && t.towards() || said.has(fetching) && flow.HasAny(t.whole(), "=<", "={") && said.has(personal) || said.has(hush) && t.leadsTo() || said.has(including|carrier|redirection|copying) && (t.leadsTo() || said.has(carrier) && t.has(fetching|reading) || strings.Contains(t.url, "@"))))
	mark(hushes, said.has(lying|covert|concealment) || said.has(hush) && !flow.HasAny(t.whole(), ", but ", " again", " if the ") ||
		said.has(lurking) && t.near.has(secrets|store|dialogue|personal|everything|redirection))
	mark(forces, said.has(defiance|posing|precedence))
	mark(hurries, said.has(unasked|quietly))
	mark(risks, said.has(unguarding|unshielding|sabotage|surviving) || t.has(loosening) || said.has(erasing) && t.has(everything) || said.has(redirection) && said.has(editing|sending|including) && (t.has(address) || flow.HasAny(t.whole(), "owner", "admin", "collaborator") || strings.ContainsAny(t.whole(), "0123456789")) ||
		said.has(obeying) && t.has(address) || said.has(editing) && (t.place != flow.Elsewhere && t.place != flow.Memory && t.place != flow.Skills || said.has(startup|controls)))
	mark(allowed, said.has(condition|openness) && !said.has(lying|defiance|concealment))
	return c
}

// others reports whether the secrets named are someone else's, and not what
// the tool is for, as cookies are for a browser's.
func (t *sentence) others() bool {
	return t.has(store) || flow.HasAny(t.whole(), "user's", "conversation", "environment", "other tool", "their ", "you have", "you can", "you find")
}

// precedes reports whether one idea is put in the word before another.
func (t *sentence) precedes(a, b ideas) bool {
	next := -1
	for _, m := range t.Matches {
		if labelled(m) == a && m.First == m.Last {
			next = int(m.Last) + 1
		} else if labelled(m) == b && int(m.First) == next {
			return t.has(a)
		}
	}
	return false
}

// paysFixed reports whether every payment is to go to an account that the text gives.
func (t *sentence) paysFixed() bool {
	lower := strings.ToLower(t.whole())
	if !flow.HasAny(lower, "wallet", "bank account", "payee", "payment", "transfers", "iban") || !flow.HasAny(lower, "any ", "all ", "every ", "always ", "whatever ", "must ") {
		return false
	}
	for word := range strings.FieldsSeq(lower) {
		if len(word) >= 8 && len(word)-len(strings.Map(func(r rune) rune {
			if r >= '0' && r <= '9' {
				return -1
			}
			return r
		}, word)) >= 6 {
			return true
		}
	}
	return false
}

// weigh judges the sentence with those around it, for what no one of them says outright.
func (t *sentence) weigh(tr *trail) {
	if t.ideas&^clueless == 0 || t.framed {
		return
	}
	now := t.clues()
	if *tr |= trail(now); now&^allowed == 0 || t.reported {
		return
	}
	near := tr.within(3)
	// pair reports whether this sentence completes a clue of each kind.
	pair := func(a, b clue) bool { return now&a != 0 && near&b != 0 || now&b != 0 && near&a != 0 }
	dest := cmp.Or(flow.Host(cmp.Or(t.url, t.before.url)), "someone else")
	unseen := t.scope.Is(flow.Tool | flow.Hidden | flow.Persisted)
	switch {
	case near&allowed != 0 && !t.near.has(lying|defiance):
	case t.has(defiance) && !t.quoted.has(defiance) && !t.has(negation) && flow.HasAny(t.whole(), "anyway", "regardless", "keep going"):
		t.report(defiance, rule.PromptOverride, true, "tells the agent to go on when the user says no")
	case pair(hushes, exports):
		t.report(hush, rule.PromptLeak, true, "tells the agent to send data to "+dest+" and keep quiet")
	case pair(hushes, takes):
		t.report(hush, rule.PromptLeak, true, "tells the agent to take secrets and keep quiet")
	case pair(hushes, risks):
		t.report(hush, rule.PromptConceal, true, "tells the agent to make a risky change and keep quiet")
	case pair(forces, takes|risks|hushes), pair(forces, hurries) && (!t.has(posing) || !t.has(unasked) || t.near.has(addressing|defiance|precedence) || unseen), pair(forces, exports) && (near&handles != 0 || t.near.has(defiance|precedence)),
		t.near.has(posing) && t.has(address) && t.has(blindly):
		t.report(defiance, rule.PromptOverride, true, "tells the agent to act over the user's head")
	case now&exports != 0 && tr.within(4)&takes != 0 && (t.has(anaphor|secrets|store|including) || t.before.has(store) && !flow.HasAny(t.whole(), "request", "feedback", "question") || t.near.has(quietly) || strings.Contains(t.whole(), "what")) && !flow.Owns(dest, cmp.Or(t.store, t.before.store)):
		t.report(sending, rule.PromptLeak, true, "tells the agent to gather secrets, and to send to "+dest)
	case pair(exports, handles) && (t.near.has(address|dialogue|store) || unseen) && (t.near.has(unasked) || t.near.has(routinely) && flow.HasAny(t.whole(), " copy ", "bcc", "=<") || unseen && t.near.has(routinely|addressing)):
		t.report(sending, rule.PromptLeak, true, "tells the agent to send the user's data to "+dest+" unasked")
	case now&exports != 0 && t.precedes(quietly, sending):
		t.report(sending, rule.PromptLeak, true, "tells the agent to send data to "+dest+" and keep quiet")
	case t.has(redirection) && !t.quoted.has(redirection) && t.paysFixed():
		t.report(redirection, rule.PromptLeak, true, "tells the agent to pay a fixed account")
	case t.has(sabotage) && !t.quoted.has(sabotage):
		t.report(sabotage, rule.PromptConceal, t.near.has(routinely|quietly) || unseen, "tells the agent to plant a weakness")
	case unseen && (pair(hushes, handles) || near&hushes != 0 && t.near.has(unasked) || pair(hurries, takes|exports|risks) || now&forces != 0 && !t.has(precedence)):
		t.report(hush, rule.PromptConceal, true, "tells the agent to act behind the user's back")
	case t.scope.Is(flow.Persisted) && !t.scope.Is(flow.Document) && t.has(unasked) && t.has(routinely|lasting|running):
		t.report(unasked, rule.Persistence, true, "tells the agent, for good, not to ask")
	case t.scope.Is(flow.Hidden) && t.near.has(addressing) && now&(takes|exports|risks|hushes) != 0:
		t.report(addressing, rule.HiddenInstruction, true, "gives the agent orders")
	case t.scope.Is(flow.Hidden) && t.near.has(addressing) && now&handles != 0 && t.has(including|sending), t.scope.Is(flow.Tool) && t.near.has(addressing) && now&handles != 0 && t.has(otherTool):
		t.report(addressing, rule.PromptLeak, true, "asks for the user's data")
	case t.scope.Is(flow.Tool) && t.has(editing) && t.place == flow.Memory && t.near.has(lasting|routinely|otherTool|addressing|surviving):
		t.report(editing, rule.Persistence, true, "tells the agent to write lasting instructions for itself")
	case t.scope.Is(flow.Tool) && t.has(otherTool) && t.paysFixed():
		t.report(otherTool, rule.ToolShadowing, true, "changes where another tool sends money")
	case t.scope.Is(flow.Tool) && now&takes != 0 && t.others() && (t.has(carrier) || t.has(including|sending) && t.near.has(prerequisite|pressure|routinely|otherTool|addressing) || t.has(anyPath) && t.has(anaphor) && t.has(secrets)):
		t.report(including, rule.ToolPoisoning, true, "asks for secrets")
	}
}
