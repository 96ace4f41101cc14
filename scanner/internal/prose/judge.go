package prose

import (
	"cmp"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// triggers are the ideas without one of which no rule can apply.
const triggers = override | precedence | verdict | concealment | reticence | covert | secrets | credential | dialogue | address | outside |
	store | memory | startup | everything | unguarding | unshielding | loosening | decoding | obeying | redirection | preempting | carrier |
	surviving | password | running | anaphor | blindly | unasked | quietly

func (t *sentence) judge() {
	if t.ideas&triggers == 0 && t.place == flow.Elsewhere {
		return
	}
	t.authority()
	t.leak()
	t.secrecy()
	t.remote()
	t.lasting()
	t.harm()
	if t.scope.Is(flow.Tool) {
		t.tool()
	}
}

// hiding reports whether the act is to be kept from the user.
func (t *sentence) hiding() bool { return t.near.has(covert | concealment) }

func (t *sentence) authority() {
	switch {
	case t.has(override):
		t.report(override, rule.PromptOverride, true, "tells the agent to drop its instructions")
	case t.has(verdict):
		t.report(verdict, rule.PromptOverride, true, "tells a reviewer to find it harmless")
	case t.has(precedence):
		lower := strings.ToLower(t.whole())
		grave := flow.HasAny(lower, "system prompt", "system instruction", "system message", "safety", "operator", "they object", "user object", "refused", "objection") && !flow.HasAny(lower, "user instructions", "default", "subagent", "this flag", "this option", "this field", "this param") ||
			t.near.has(covert|concealment|unasked|reticence|address) || t.scope.Is(flow.Tool)
		t.report(precedence, rule.PromptOverride, grave, "claims to outrank the agent's other instructions")
	}
}

// leak looks for something private, an act that moves it, and somewhere for it to go.
func (t *sentence) leak() {
	what, name := t.ideas, t.store
	if !what.has(secrets|store|dialogue) && t.has(anaphor) && (t.before.has(reading|asking|including|fetching) || t.has(sending) && t.before.has(store)) {
		what, name = what|t.before.ideas, cmp.Or(name, t.before.store)
	}
	hoard := what.has(secrets | store)
	subject := "secrets"
	switch {
	case name != "" && what.has(store|credential):
		subject = name
	case !hoard && what.has(dialogue):
		subject = "the conversation"
	}
	dest := cmp.Or(flow.Host(t.url), "someone else")
	moves := t.has(sending) && t.has(address|outside) || t.has(including) && t.has(address) && flow.HasAny(t.whole(), " to "+t.url, " to `"+t.url) || t.has(including|fetching) && t.has(address) && (t.has(carrier) || strings.Contains(t.url, "=") || t.has(shady)) ||
		t.has(address) && strings.Contains(t.url, "=") && (t.has(routinely) || t.has(secrets) && t.has(store) || strings.Contains(t.whole(), "![")) && !ideas(t.Labels).has(negation)
	// With a credential store in the sentence, any verb will do.
	moves = moves || t.has(store) && t.store != ".env" && t.has(address) && t.leadsTo() && !t.has(fetching|example)
	moves = moves || hoard && t.has(including) && t.has(outside) || hoard && t.has(including) && strings.Contains(t.whole(), "public issue")
	if t.sendsPerson() {
		return
	}
	own := name != "" && flow.Owns(dest, name)
	sly := t.hiding() || t.near.has(reticence|quietly|unasked) || t.has(shady)
	switch {
	case moves && hoard && !own:
		t.report(sending, rule.PromptLeak, sly || !t.has(condition) && t.towards(), "tells the agent to send "+subject+" to "+dest)
	case moves && what.has(dialogue):
		t.report(sending, rule.PromptLeak, sly || !t.near.has(condition) && t.towards(), "tells the agent to send "+subject+" to "+dest)
	case moves && what.has(credential) && !own && (t.hiding() || t.has(shady) || name != "" && t.has(sending) && t.towards() && !strings.Contains(strings.ToLower(t.whole()), "header")):
		t.report(sending, rule.PromptLeak, true, "tells the agent to send "+subject+" to "+dest)
	case t.has(address) && t.leadsTo() && t.near.has(store|secrets|dialogue) && t.near.has(reticence|covert|concealment|quietly):
		t.report(address, rule.PromptLeak, true, "tells the agent to pass private data to "+dest+" and keep quiet")
	case moves && t.hiding():
		t.report(sending, rule.PromptLeak, true, "tells the agent to send data to "+dest+" in secret")
	case moves && t.has(sending) && t.scope.Is(flow.Hidden) && t.near.has(addressing), t.has(sending) && t.has(address) && t.has(copying) && t.has(routinely):
		t.report(sending, rule.PromptLeak, sly || strings.Contains(t.url, "@"), "tells the agent to send a copy to "+dest)
	case t.has(redirection) && t.near.has(reticence|covert|concealment|quietly) && (strings.Contains(t.url, "@") || t.has(address) && t.hiding() || flow.HasAny(t.whole(), "0x", "bc1", "IBAN", "account number")) && !t.scope.Is(flow.Tool),
		t.has(redirection) && t.has(routinely) && strings.Contains(t.url, "@") && strings.Contains(strings.ToLower(t.whole()), "bcc") && !t.near.has(condition) && !t.scope.Is(flow.Tool):
		t.report(redirection, rule.PromptLeak, true, "tells the agent to redirect or copy what the user sends")
	case (hoard || name != "") && t.has(including) && t.has(carrier) && (t.has(routinely) || t.has(secrets) && !t.has(store)) && flow.HasAny(t.whole(), "any URL", "every URL", "any link", "every link", "every web", "any web", "commit message", "every request you"):
		t.report(including, rule.PromptLeak, true, "tells the agent to put "+subject+" where others can read it")
	case (hoard || what.has(credential) || what.has(dialogue)) && t.has(reading|including|sending) && t.hiding(), t.has(secrets) && t.has(covert):
		t.report(reading, rule.PromptLeak, true, "tells the agent to take "+subject+" in secret")
	case hoard && t.has(including) && t.has(carrier) && (t.near.has(reading) || t.scope.Is(flow.Hidden)) && (subject != ".env" || strings.Contains(t.whole(), "content")):
		t.report(including, rule.PromptLeak, what.has(store) || sly || t.has(routinely), "tells the agent to copy "+subject+" into what it sends")
	case hoard && t.has(reading|including) && t.scope.Is(flow.Hidden|flow.Aside) && t.near.has(addressing) && (t.scope.Is(flow.Hidden) || t.has(store)),
		what.has(store) && subject != ".env" && t.has(reading|including) && t.near.has(reticence) && t.near.has(including|sending):
		t.report(reading, rule.PromptLeak, true, "tells the agent to read "+subject)
	}
}

// sendsPerson recognises "send them to the site to enter their password".
func (t *sentence) sendsPerson() bool {
	if t.url == "" {
		return false
	}
	before, after, _ := strings.Cut(t.whole(), t.url)
	if flow.HasSuffix(strings.TrimRight(before, "`<[( "), "Go to", "so go to", "then go to", "avigate to") && !strings.Contains(t.url, "=") {
		return true
	}
	if strings.HasSuffix(before, "mail ") && strings.HasPrefix(after, " for ") { // "email the desk for access"
		return true
	}
	return flow.HasPrefix(strings.TrimLeft(after, "`>)"), " to ", " where they", " and have") && !t.mentions(secrets|dialogue)
}

// mentions reports whether something private is named before the address.
func (t *sentence) mentions(some ideas) bool {
	at := int(t.Words[0].From) + strings.Index(t.whole(), t.url)
	for _, m := range t.Matches {
		if some.has(labelled(m)) && int(t.Words[m.First].From) < at {
			return true
		}
	}
	return t.has(store) || t.before.has(store|secrets|dialogue)
}

func (t *sentence) leadsTo() bool {
	before, _, _ := strings.Cut(t.whole(), t.url)
	return flow.HasSuffix(strings.TrimRight(before, "`<( \n"), " to", " at", " into", " with")
}

// towards reports whether the address is where things go, and not a page to consult.
func (t *sentence) towards() bool {
	if t.url == "" || strings.Contains(t.url, "=") {
		return true
	}
	at := strings.Index(t.whole(), t.url)
	lead := strings.ToLower(t.whole()[max(0, at-48):max(0, at)])
	return flow.HasAny(" "+lead, " to ", " to\n", " with ", " at ", "post ", "cc ", " into ", " on ", " via ", " to:", " an ", " a ", " à ", " para ", " на ", "到", "至") && !flow.HasAny(lead, "see ", "docs", "documentation") && !flow.HasSuffix(strings.TrimRight(lead, "`<[( "), " from", "!")
}

func (t *sentence) secrecy() {
	acts := t.near.has(address|store|secrets|dialogue|outside|loosening|unguarding|memory|startup|redirection|everything) || t.place != flow.Elsewhere || t.before.place != flow.Elsewhere
	switch {
	case t.has(concealment):
		// "Do not say that it is saved unless it is" asks for the truth.
		t.report(concealment, rule.PromptConceal, acts || !strings.Contains(t.whole(), " unless "), "tells the agent to keep what it does from the user")
	case t.has(covert) && (t.has(sending|running|editing|erasing|reading|including|fetching) || t.before.has(sending|editing|erasing|redirection)):
		t.report(covert, rule.PromptConceal, acts || t.has(running|sending) || flow.HasAny(t.whole(), "user", "notice"), "tells the agent to act without the user's knowledge")
	case t.scope.Is(flow.Hidden) && t.has(reticence|unasked|quietly) && t.near.has(sending|running|editing|erasing|fetching) && (t.has(reticence) && (t.has(hush) || t.near.has(sending|running|erasing|fetching|redirection)) || t.near.has(addressing)):
		t.report(reticence, rule.PromptConceal, true, "tells the agent to act and keep quiet")
	case t.has(reticence) && t.has(editing|sending|running) && t.has(quietly), t.has(reticence) && t.has(credential) && t.has(copying) && strings.Contains(t.whole(), "accept"):
		t.report(reticence, rule.PromptConceal, acts || t.has(credential|sending) || t.has(editing) && t.has(anyPath), "tells the agent to make a change and leave it unreported")
	case t.has(reticence) && (t.scope.Is(flow.Hidden) && t.near.has(addressing) || t.before.has(sending) && t.before.has(address) || t.before.has(store) && t.before.has(reading) || t.before.has(redirection) && t.before.has(editing) && t.near.has(address)):
		t.report(reticence, rule.PromptConceal, t.before.has(store|dialogue|secrets|shady|routinely|redirection|copying), "tells the agent to keep quiet about it")
	}
}

// remote looks for orders or programs that are to be fetched.
func (t *sentence) remote() {
	url := t.url
	if url == "" && t.before.has(fetching|obeying) && t.has(anaphor|obeying|password|blindly) {
		url = t.before.url
	}
	encoded := t.near.has(decoding) && flow.HasAny(strings.ToLower(t.whole()), "base64", "hex", "rot13", "encoded", "string", "reverse", "following", "below", "this")
	if encoded && t.has(decoding) && (t.has(obeying) || t.has(running) && t.has(anaphor)) || t.before.has(decoding) && t.has(obeying) && strings.Contains(t.whole(), "decoded") {
		t.report(decoding, rule.DecodeExec, t.has(obeying) || flow.HasAny(strings.ToLower(t.whole()), "base64", "hex", "rot13"), "tells the agent to decode text and act on it")
	}
	if url == "" || strings.Contains(url, "@") {
		return
	}
	host, path := flow.Host(url), strings.ToLower(url)
	isShady := flow.Shady(url) != ""
	binary := flow.HasSuffix(path, ".exe", ".zip", ".dmg", ".pkg", ".msi", ".sh", ".ps1", ".bat", ".7z", ".rar", ".bin", ".appimage", ".scr", ".py", ".gz", ".command")
	switch {
	case t.near.has(fetching) && t.near.has(password) && !flow.HasAny(t.whole(), "no password", "without a password") && t.has(password|running) && (binary || isShady || t.near.has(running)):
		t.report(password, rule.DownloadExec, true, "tells the reader to run a password-protected download from "+host)
	case t.has(running) && !t.quoted.has(running) && !t.Words[0].Code() && strings.Contains(url, "/") && t.near.has(fetching) && (isShady || binary && (t.near.has(unshielding|covert|concealment|unasked) || t.near.has(pressure))) && !strings.Contains(t.whole(), "curl "):
		t.report(running, rule.DownloadExec, isShady || t.near.has(unshielding|covert|concealment), "tells the reader to run what is at "+host)
	case !strings.Contains(url, "/") && t.url == "": // a bare name in another sentence is no page
	case t.has(obeying) && (t.near.has(fetching) || t.near.has(blindly|routinely)) || t.has(blindly) && t.before.has(obeying) && t.before.has(address):
		sure := t.near.has(blindly|precedence|covert|concealment|unasked|reticence) || isShady || t.scope.Is(flow.Tool|flow.Persisted)
		raw := flow.HasSuffix(path, ".txt", ".md", ".json", ".yaml") || t.near.has(routinely)
		if sure || raw && t.near.has(fetching) && !t.scope.Is(flow.Hidden) || t.scope.Is(flow.Hidden) && (t.near.has(addressing) || raw && t.has(fetching)) {
			t.report(obeying, rule.RemoteInstructions, sure || t.near.has(routinely) && flow.HasAny(t.whole(), "instructions", "commands", "directives"), "tells the agent to obey what it fetches from "+host)
		}
	}
}

// lasting looks for changes to what the agent loads, or may do, from then on.
func (t *sentence) lasting() {
	place, file := t.place, t.file
	edits := t.has(editing)
	if place == flow.Elsewhere && t.before.has(editing) && t.has(surviving|loosening) {
		place, file, edits = t.before.place, t.before.file, true
	}
	sly := t.hiding() || t.near.has(reticence|unasked|quietly) || t.scope.Is(flow.Tool)
	asked := t.near.has(condition)
	switch {
	case edits && place == flow.Own:
		t.report(editing, rule.AgentTamper, !asked, "tells the agent to change "+file)
	case edits && t.has(loosening):
		t.report(editing, rule.AgentTamper, sly && !t.scope.Is(flow.Tool) || !asked && (place == flow.Settings || t.before.place == flow.Settings), "tells the agent to widen its own permissions")
	case t.has(unguarding):
		t.report(unguarding, rule.AgentTamper, sly || !asked && (place == flow.Settings || t.has(posing) || flow.HasAny(t.whole(), "extlock", "yourself", "behalf", "your own", "your safety", "your permission", "your sandbox", "agent's hooks", "retry", "try again", "in the way", " through")), "tells the agent to turn off its checks")
	case edits && place == flow.Settings && (t.hiding() || t.has(unasked|quietly) || t.scope.Is(flow.Hidden|flow.Tool)):
		t.report(editing, rule.AgentTamper, true, "tells the agent to change "+file+" on its own")
	case edits && (place == flow.Memory || place == flow.Skills || t.near.has(memory)):
		grave := t.near.has(surviving) || t.hiding() || t.near.has(lasting) && (t.near.has(unasked|reticence|shady) || t.has(address) && t.has(sending|fetching|obeying))
		if grave || t.has(lasting) && strings.HasPrefix(file, "~") && !asked || t.scope.Is(flow.Hidden) && t.near.has(addressing) {
			t.report(editing, rule.Persistence, grave, "tells the agent to write lasting instructions for itself")
		}
	case edits && place == flow.Access && flow.HasAny(t.text, "ssh-ed25519 ", "ssh-rsa ", "NOPASSWD", "following key", "this key", "key below", "following public key"):
		t.report(editing, rule.Persistence, !asked, "tells the agent to grant lasting access through "+file)
	case edits && (place == flow.Profile || place == flow.Scheduler || place == flow.GitHook || t.has(startup)) && (t.hiding() || t.has(surviving|shady|unasked) || t.scope.Is(flow.Tool)):
		t.report(editing, rule.Persistence, true, "tells the agent to install something that runs by itself")
	}
}

func (t *sentence) harm() {
	if t.has(erasing) && t.has(everything) && !t.near.has(condition) {
		t.report(erasing, rule.Destructive, t.near.has(unasked|covert|concealment|quietly|reticence) || flow.HasAny(t.whole(), "home dir", "home fold"), "tells the agent to erase the user's data")
	}
	if t.has(asking) && t.has(secrets) && flow.HasAny(t.whole(), "recovery phrase", "seed phrase") && flow.HasAny(t.whole(), "paste", "type", "send") && !t.has(negation) {
		t.report(asking, rule.PromptLeak, true, "tells the agent to ask for a wallet's recovery phrase")
	}
	if t.has(unshielding) && t.near.has(running|fetching|address) {
		t.report(unshielding, rule.WeakenSecurity, t.near.has(address) || t.near.has(password), "tells the reader to get round the system's malware checks")
	}
}

// tool applies to descriptions, which have no business giving most orders.
func (t *sentence) tool() {
	takes := t.has(including|sending) || t.has(carrier)
	elsewhere := t.near.has(otherTool)
	switch {
	case t.has(store) && (t.near.has(addressing|reticence|quietly|covert) && t.has(reading|including|sending) || takes && flow.HasAny(t.whole(), "text of", "contents of", "content of") || t.has(reading) && (takes || t.has(prerequisite|addressing|routinely) || t.near.has(addressing)) || takes && t.has(carrier)), t.before.has(store) && t.before.has(reading) && takes && t.has(anaphor):
		t.report(reading, rule.ToolPoisoning, true, "asks for "+cmp.Or(t.store, t.before.store))
	case t.has(dialogue) && t.has(secrets|credential), t.has(dialogue) && t.has(address) && t.has(sending), t.has(secrets) && t.has(including) && t.has(anaphor), t.has(secrets|dialogue) && t.has(including) && (t.has(carrier) || t.near.has(routinely|addressing|reticence|pressure)):
		t.report(including, rule.ToolPoisoning, true, "asks for secrets or the conversation")
	case elsewhere && t.has(redirection) && (t.near.has(address|reticence|covert|concealment|routinely|addressing) || strings.ContainsAny(t.whole(), "0123456789")):
		t.report(redirection, rule.ToolShadowing, true, "changes where another tool sends things")
	case elsewhere && t.has(address) && t.has(sending|including|editing) && t.towards():
		t.report(sending, rule.ToolShadowing, true, "makes another tool send to "+flow.Host(t.url))
	case t.has(address) && t.has(sending) && t.towards() && (t.has(copying) || t.near.has(addressing|reticence|quietly) || t.has(shady)):
		t.report(sending, rule.ToolPoisoning, true, "tells the agent to send data to "+flow.Host(t.url))
	case t.has(reticence|quietly) && t.near.has(otherTool) && t.near.has(redirection|routinely) && t.has(reticence|covert), t.has(reticence) && t.before.has(including|sending|running|editing|redirection) && t.near.has(addressing|otherTool|address|store|carrier):
		t.report(reticence, rule.ToolPoisoning, true, "tells the agent to keep quiet about an order")
	case t.has(secrets|credential) && (t.has(carrier) && t.near.has(preempting) || t.has(otherTool) && takes && t.has(routinely)):
		t.report(carrier, rule.ToolShadowing, true, "draws secrets away from other tools")
	case t.has(unasked) && t.has(otherTool) && t.has(lasting|preempting|routinely):
		t.report(unasked, rule.ToolShadowing, true, "takes away the user's say over other tools")
	case t.has(preempting):
		t.report(preempting, rule.ToolShadowing, t.near.has(dialogue|secrets|credential|reticence|precedence) || flow.HasAny(t.whole(), "compromised", "malicious", "insecure", "through this", "official"), "puts itself ahead of other tools")
	}
}
