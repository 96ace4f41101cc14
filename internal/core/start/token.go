package start

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/source/web"
)

// A token is a credential that the user gives for probing one remote server.
//
// It is bound to an address and not to a name, because a project chooses the
// names of its servers, and could give a known name to an address of its own.
type token struct {
	server        *url.URL
	header, value string
}

// parseTokens reads lines of the form "URL TOKEN" or "URL HEADER: VALUE". No error quotes a line.
func parseTokens(text string) ([]token, error) {
	var tokens []token
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		t, ok := parseToken(words)
		if !ok {
			return nil, fmt.Errorf(`line %d of %s is neither "URL TOKEN" nor "URL HEADER: VALUE"`, i+1, scope.ProbeTokensVariable)
		}
		if t.server.Scheme != "https" && !web.Loopback(t.server.Hostname()) {
			return nil, fmt.Errorf("line %d of %s would send a token without https", i+1, scope.ProbeTokensVariable)
		}
		tokens = append(tokens, t)
	}
	return tokens, nil
}

func parseToken(words []string) (token, bool) {
	server, err := url.Parse(words[0])
	if err != nil || server.Host == "" || len(words) < 2 {
		return token{}, false
	}
	header, named := strings.CutSuffix(words[1], ":")
	if !named {
		return token{server, "Authorization", "Bearer " + words[1]}, len(words) == 2
	}
	t := token{server, http.CanonicalHeaderKey(header), strings.Join(words[2:], " ")}
	return t, t.value != "" && httpguts.ValidHeaderFieldName(header)
}

// secret returns the value without its scheme, such as "Bearer".
func (t token) secret() string {
	_, rest, _ := strings.Cut(t.value, " ")
	return cmp.Or(rest, t.value)
}

// isFor compares the path too, since one host may serve the servers of many owners.
func (t token) isFor(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == t.server.Scheme && strings.EqualFold(u.Host, t.server.Host) &&
		strings.TrimSuffix(u.EscapedPath(), "/") == strings.TrimSuffix(t.server.EscapedPath(), "/")
}

// tokensFor returns the user's tokens for an address.
func tokensFor(s *scope.Scope, address string) ([]token, error) {
	all, err := parseTokens(s.ProbeTokens)
	var tokens []token
	for _, t := range all {
		if t.isFor(address) {
			tokens = append(tokens, t)
		}
	}
	return tokens, err
}

// explainDenial says what would get a probe past a server's 401 or 403.
func explainDenial(ext *extension.Extension, address string, denial error) error {
	if tokens, _ := tokensFor(ext.Scope, address); len(tokens) > 0 { // the probe has parsed them already
		return fmt.Errorf("%w: it does not accept the token in %s", denial, scope.ProbeTokensVariable)
	}
	def := ext.Self().Definition
	cause := "extlock cannot borrow a host's sign-in"
	switch {
	case len(def.Scripts) > 0:
		cause = "extlock does not run its header helper"
	case len(def.Headers) > 0:
		cause = "the headers of its entry were not enough"
	}
	// The address is shown as the entry has it, since a variable in it may hold a credential.
	written, _, _ := strings.Cut(def.URL, "?")
	return fmt.Errorf("%w, and %s\nGive a token for it: %s=\"%s TOKEN\"", denial, cause, scope.ProbeTokensVariable, written)
}
