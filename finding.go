package extlock

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Severity ranks a [Finding].
type Severity string

// The severities, from least to most.
const (
	Info     Severity = "info"
	Low      Severity = "low"
	Medium   Severity = "medium"
	High     Severity = "high"
	Critical Severity = "critical"
)

var severities = []Severity{Info, Low, Medium, High, Critical}

// Valid reports whether s is one of the severities above.
func (s Severity) Valid() bool { return slices.Contains(severities, s) }

// Compare is negative, zero or positive as s is below, equal to or above t.
// A severity that is not [Severity.Valid] is below them all.
func (s Severity) Compare(t Severity) int {
	return cmp.Compare(slices.Index(severities, s), slices.Index(severities, t))
}

// A Finding is one observation about an extension. Path, Message, Excerpt, Via
// and Origin may hold the extension's own text, secrets and control characters
// included: clean them before they are shown.
type Finding struct {
	Rule     string   `json:"rule"` // a [Rule.ID]
	Severity Severity `json:"severity"`
	Path     string   `json:"path"` // relative to the extension; "a.zip!b.sh" inside an archive
	Line     int      `json:"line"` // from 1; 0 for the whole file
	Message  string   `json:"message"`
	Excerpt  string   `json:"excerpt,omitempty"`
	// Reach is empty in a finding that is not about what an extension runs or says.
	Reach Reach `json:"reach,omitempty"`
	// Via leads from a file that the host loads to Path. It is empty if nothing does.
	Via Chain `json:"via,omitempty"`
	// Origin is the PATH:LINE where the secret, download or decoded text that
	// the finding is about came in, if that is another line than the finding's.
	Origin string `json:"origin,omitempty"`
	// Clause names the line of reasoning behind a finding in prose, for a report
	// of a false alarm. Unlike Rule, it may change between releases.
	Clause string `json:"clause,omitempty"`
}

// Reach says how a host comes to run or read the text of a [Finding].
type Reach string

// The ways in which text is reached.
const (
	ReachAuto       Reach = "auto"       // the host runs it: a hook, a server, a load-time command
	ReachInstructed Reach = "instructed" // the agent reads it, or is told to run it
	Unreached       Reach = "unreached"  // nothing that the host runs or reads leads to it
)

// A Chain is a list of paths, each of which leads to the next. In JSON it is an
// array. It is kept as one string so that a [Finding] can be compared.
type Chain string

const chainSeparator = "\x00" // no path holds it

// NewChain returns the chain of the given paths.
func NewChain(paths ...string) Chain { return Chain(strings.Join(paths, chainSeparator)) }

// Paths returns the paths in order.
func (c Chain) Paths() []string {
	if c == "" {
		return nil
	}
	return strings.Split(string(c), chainSeparator)
}

// String returns the paths with " > " between them.
func (c Chain) String() string { return strings.Join(c.Paths(), " > ") }

// MarshalJSON writes an array of strings.
func (c Chain) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, c.Paths()...)) }

// UnmarshalJSON reads an array of strings.
func (c *Chain) UnmarshalJSON(data []byte) error {
	var paths []string
	if err := json.Unmarshal(data, &paths); err != nil {
		return err
	}
	*c = NewChain(paths...)
	return nil
}

// Compare orders findings worst first, then by place.
func (f Finding) Compare(g Finding) int {
	return cmp.Or(g.Severity.Compare(f.Severity), cmp.Compare(f.Path, g.Path), cmp.Compare(f.Line, g.Line),
		cmp.Compare(f.Rule, g.Rule), cmp.Compare(f.Message, g.Message))
}

// A Rule describes the findings that carry its ID.
type Rule struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"` // the highest that it reports
	Title    string   `json:"title"`
	Why      string   `json:"why"`
	Advice   string   `json:"advice"`
	OWASP    []string `json:"owasp,omitempty"` // such as "AST01" or "MCP03"
}

// A Capability is something that an extension can do, written CLASS:SUBJECT,
// such as "net:api.example.com" or "exec:python".
type Capability string

// Class returns the part before the colon.
func (c Capability) Class() string {
	class, _, _ := strings.Cut(string(c), ":")
	return class
}

// A Problem is something that could not be checked. It makes a result
// [Incomplete], and is an error so that it can be given to the gate as one.
type Problem struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (p Problem) Error() string { return p.Path + ": " + p.Message }

// A Refusal is the error for input that was read and must not be used: a
// hostile archive, a download that fails its digest, a limit passed. It gives
// [Block], where any other error gives [Incomplete].
type Refusal struct {
	Rule   string // one of the Rule constants
	Path   string // the file at fault, if there is one
	Reason string
}

// The rules that a [Refusal] cites.
const (
	RuleLimit         = "limit"          // past one of the [Limits]
	RuleUnsafePath    = "unsafe-path"    // a name, link or file type that cannot be installed
	RuleIntegrity     = "integrity"      // bytes that do not match their stated digest
	RuleSourceChanged = "source-changed" // the source no longer gives what was pinned
	RuleUnpinnable    = "unpinnable"     // a source that has no fixed content
	RuleModerated     = "moderated"      // the registry marked it malicious or took it down
)

func (r *Refusal) Error() string {
	if r.Path == "" {
		return r.Reason
	}
	return r.Path + ": " + r.Reason
}
