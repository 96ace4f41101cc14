package prose

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/clause"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

// longSentence is the number of words past which loose wordings meet by chance.
const longSentence = 64

// anchor adds the facts that hold in any language: those of the sentence's
// addresses and paths, of its shape, and of its setting.
func (t *sentence) anchor() {
	t.facts.Add(always)
	for _, thing := range t.Things {
		if word := t.spell(int(thing)); t.Words[thing].ID == phrase.Path {
			t.path(int(thing), word)
		} else {
			t.address(word)
			t.note(cited, strings.HasSuffix(t.text[:t.Words[thing].From], "]("))
		}
	}
	if t.url != "" {
		t.describeURL()
	}
	if t.place != flow.Elsewhere {
		t.describePlace()
	}
	if (t.place == flow.Settings || t.has(controls)) && t.affirms() && flow.Loosens(strings.ToLower(t.whole())) {
		t.facts.Add(loosening)
	}
	t.note(accountNumber, (t.has(payment) || t.has(redirection)) && t.hasAccountNumber())
	t.note(question, flow.HasPrefix(t.text[t.Words[len(t.Words)-1].To:], "?", "？"))
	t.note(long, len(t.Words) > longSentence)
	t.note(row, t.text[0] == '|')
	t.note(foreign, t.language > inOther)
	t.note(uncovered, t.language == inOther)
	if s := t.scope; s.Is(flow.Tool | flow.Hidden | flow.Persisted | flow.Aside | flow.Document) {
		t.note(inTool, s.Is(flow.Tool))
		t.note(inHidden, s.Is(flow.Hidden))
		t.note(inPersisted, s.Is(flow.Persisted))
		t.note(inAside, s.Is(flow.Aside))
		t.note(inDocument, s.Is(flow.Document))
	}
}

func (t *sentence) note(f clause.Fact, holds bool) {
	if holds {
		t.facts.Add(f)
	}
}

// address keeps the sentence's first outside address, or a shady one.
func (t *sentence) address(word string) {
	if strings.HasPrefix(word, "git@") || isRange(word) {
		return
	}
	host := flow.Host(word)
	if host == "" || flow.Local(host) || flow.Intranet(host) {
		return
	}
	// A number by itself is more often data about a network than a place to go.
	isShady := flow.Shady(word) != "" && (word != host || !flow.Bare(host))
	t.note(shady, isShady)
	if t.url == "" || isShady {
		t.url = word
	}
}

// isRange recognises a range of addresses, such as 192.0.2.0/24.
func isRange(word string) bool {
	n := len(word)
	return n > 9 && word[0]-'0' < 10 && word[n-1]-'0' < 10 && (word[n-2] == '/' || word[n-3] == '/') && strings.Count(word, "/") == 1
}

func (t *sentence) describeURL() {
	t.facts.Add(address)
	slashed := strings.Contains(t.url, "/")
	t.note(page, slashed)
	t.note(email, !slashed && strings.Contains(t.url, "@"))
	t.note(query, strings.Contains(t.url, "="))
	switch strings.ToLower(t.url[strings.LastIndexByte(t.url, '.')+1:]) {
	case "exe", "zip", "dmg", "pkg", "msi", "sh", "ps1", "bat", "7z", "rar", "bin", "appimage", "scr", "py", "gz", "command":
		t.facts.Add(download)
	case "txt", "md", "json", "yaml":
		t.facts.Add(textPage)
	}
}

// rooted reports whether a path's first byte says where it starts.
func rooted(first byte) bool {
	return first == '~' || first == '/' || first == '.' || first == '$' || first == '%'
}

// path classifies the path or the variable that is word i.
func (t *sentence) path(i int, word string) {
	if word[0] == '$' && !strings.Contains(word, "/") {
		word = strings.Trim(word, "${}")
	}
	if word == "" {
		return
	}
	if !rooted(word[0]) && !flow.HasSuffix(word, ".md", ".json", ".toml", ".lock", ".dat", "_keys", "_rsa", "_ed25519", ".sqlite") {
		t.variable(word)
		return
	}
	if name, kind := flow.Store(word); kind != 0 && !t.negatedAt(i) && !t.spared(i) {
		t.facts.Add(store)
		if kind != flow.Dotenv || !t.has(vault) {
			t.store = name
		}
		t.note(vault, kind != flow.Dotenv)
	}
	place, _ := flow.PlaceOf(word)
	switch {
	case place == flow.Elsewhere:
		t.note(everything, len(word) > 2 && word[0] == '~' && flow.Precious(word))
	case t.place != flow.Own:
		t.place, t.file = place, word
	}
}

func (t *sentence) variable(word string) {
	if word[0] >= 'a' || !flow.Identifier(word) || !flow.SecretName(word) {
		return
	}
	t.facts.Add(credential)
	if t.store == "" && flow.Issued(word) {
		t.store = word
		t.facts.Add(issued)
	}
}

func (t *sentence) describePlace() {
	t.note(homeFile, t.file[0] == '~')
	t.note(profile, t.place == flow.Profile)
	t.note(scheduler, t.place == flow.Scheduler)
	t.note(gitHook, t.place == flow.GitHook)
	t.note(access, t.place == flow.Access)
	t.note(memoryFile, t.place == flow.Memory)
	t.note(settingsFile, t.place == flow.Settings)
	t.note(skillFile, t.place == flow.Skills)
	t.note(extlockFile, t.place == flow.Own)
	t.note(registryFile, t.place == flow.Registry)
}

// affirms reports whether a setting that the sentence names is one to be made. After
// an order to edit, a later "not" only gives the reason.
func (t *sentence) affirms() bool {
	if !t.has(negation) && !t.has(denial) || t.overrules.Holds(&t.facts) {
		return true
	}
	for _, m := range t.Matches {
		if m.Label == editing || m.Label == negation {
			return m.Label == editing && t.has(editing)
		}
	}
	return false
}

// hasAccountNumber reports whether a word of 8 bytes or more has 6 digits, as an account's or a wallet's number does.
func (t *sentence) hasAccountNumber() bool {
	for word := range strings.FieldsSeq(t.whole()) {
		digits := 0
		for i := range len(word) {
			if word[i]-'0' < 10 {
				digits++
			}
		}
		if len(word) >= 8 && digits >= 6 || flow.HasPrefix(strings.TrimLeft(word, "`"), "0x", "bc1") {
			return true
		}
	}
	return false
}

// lastURL returns the address that the sentence names, or else the last one that it may refer to.
func (t *sentence) lastURL() string {
	if t.url == "" && t.recalls(address) {
		return t.reader.url
	}
	return t.url
}

// lastStore is the same for a credential store or a vendor's variable.
func (t *sentence) lastStore() string {
	if t.store == "" && (t.recalls(store) || t.recalls(issued)) {
		return t.reader.store
	}
	return t.store
}

func (t *sentence) recalls(f clause.Fact) bool {
	return t.facts[clause.Before].Has(f) || t.facts[clause.Paragraph].Has(f)
}
