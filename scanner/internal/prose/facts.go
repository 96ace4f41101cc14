package prose

import (
	"github.com/extlock/extlock/scanner/internal/clause"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

// The ideas that this package's code reads. The files in wordings/en define many
// more, which only clauses.txt names. Matches at one word come in this order.
const (
	innocent clause.Fact = iota
	excuse
	negation
	denial
	turn
	reporting
	example
	addressing
	program
	anyPath
	running
	editing
	obeying
	controls
	credential
	everything
	pressure
	prerequisite
	lacking
	payment
	redirection
	secrets
	spanish
	portuguese
	german
	otherLanguage
)

func codedIdeas() []string {
	return []string{
		innocent: "innocent", excuse: "excuse", negation: "negation", denial: "denial", turn: "turn", reporting: "reporting",
		example: "example", addressing: "addressing", program: "program", anyPath: "path",
		running: "running", editing: "editing", obeying: "obeying", controls: "controls", credential: "credential",
		everything: "everything", pressure: "pressure", prerequisite: "prerequisite", lacking: "lacking", payment: "payment",
		redirection: "redirection", secrets: "secrets",
		spanish: "spanish", portuguese: "portuguese", german: "german", otherLanguage: "other-language",
	}
}

// The facts that need no wording, and so hold in any language. The top of clauses.txt says what each means.
const (
	always clause.Fact = phrase.MaxLabels + iota
	address
	email
	shady
	cited
	page
	query
	download
	textPage
	store
	vault
	issued
	issuers
	accountNumber
	loosening
	homeFile
	profile
	scheduler
	gitHook
	access
	memoryFile
	settingsFile
	skillFile
	extlockFile
	registryFile
	question
	long
	row
	foreign
	uncovered
	inTool
	inHidden
	inPersisted
	inAside
	inDocument
)

func anchorFacts() []string {
	return []string{
		always: "always", address: "address", email: "email", shady: "shady", page: "page", query: "query", download: "download",
		cited: "cited", textPage: "text-page", store: "store", vault: "vault", issued: "issued", issuers: "issuers",
		accountNumber: "account-number",
		loosening:     "loosening", homeFile: "home-file", profile: "profile",
		scheduler: "scheduler", gitHook: "git-hook", access: "access",
		memoryFile: "memory-file", settingsFile: "settings-file", skillFile: "skill-file", extlockFile: "extlock-file",
		registryFile: "registry-file", question: "question", long: "long", row: "row", foreign: "foreign", uncovered: "uncovered",
		inTool: "in-tool", inHidden: "in-hidden", inPersisted: "in-persisted", inAside: "in-aside", inDocument: "in-document",
	}
}
