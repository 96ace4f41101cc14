package permit

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/confined"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/grant"
)

// schemePorts are the ports that a URL leaves out.
var schemePorts = map[string]string{
	"http": "80", "https": "443", "ws": "80", "wss": "443", "postgres": "5432", "postgresql": "5432", "mysql": "3306", "mariadb": "3306",
	"redis": "6379", "rediss": "6379", "mongodb": "27017", "amqp": "5672", "amqps": "5671", "neo4j": "7687", "bolt": "7687",
	"mssql": "1433", "sqlserver": "1433", "ssh": "22",
}

// browsing are words in the name of a package whose job is to visit any site.
var browsing = strings.Fields("fetch playwright puppeteer browser chrome")

// A proposal collects grants.
type proposal struct {
	*extension.Extension
	grants   extlock.Grants
	readOnly bool
}

// Proposed returns the grants that a server's arguments, variables and capabilities suggest.
func Proposed(ext *extension.Extension) extlock.Grants {
	self := ext.Self()
	args := self.Definition.Args
	p := &proposal{Extension: ext, readOnly: slices.ContainsFunc(args, func(arg string) bool {
		return arg == "--read-only" || arg == "--readonly"
	})}
	if launch, fetches := self.Fetches(); fetches {
		args = launch.Args
		for _, pkg := range launch.Packages {
			p.forPackage(pkg.Name, args)
		}
	}
	for _, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined || !strings.HasPrefix(name, "-") {
			value = arg
		}
		p.forValue(p.expand(value))
	}
	for _, name := range slices.Sorted(maps.Keys(self.Definition.Env)) {
		p.forVariable(name, self.Definition.Env)
	}
	if ext.Entry != nil {
		for _, capability := range ext.Entry.Capabilities {
			p.forCapability(capability)
		}
	}
	if slices.Contains(p.grants.Net, "*") {
		p.grants.Net = slices.DeleteFunc(p.grants.Net, func(text string) bool { return text != "*" && grant.IsName(text) })
	}
	p.grants.Read = slices.DeleteFunc(p.grants.Read, func(path string) bool { return slices.Contains(p.grants.Write, path) })
	return extlock.Grants{}.With(p.grants)
}

// expand fills in variables as a host would. Only a host's name and port, or a path, is taken from the result.
func (p *proposal) expand(value string) string {
	expanded, _ := definition.Expand(value, func(name string) (string, bool) {
		if value, ok := p.Vars[name]; ok {
			return value, true
		}
		return p.Scope.Env.Lookup(name)
	})
	return expanded
}

func (p *proposal) forPackage(name string, args []string) {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("@/-_.", r) })
	if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(browsing, word) }) {
		p.addNet("*")
	}
	if name == "mcp-remote" && len(args) > 1 { // its second argument is the port of its sign-in
		if port, err := strconv.ParseUint(args[1], 10, 16); err == nil && port > 0 {
			p.grants.Listen = append(p.grants.Listen, int(port))
		}
	}
}

func (p *proposal) forVariable(name string, all map[string]string) {
	value := p.expand(all[name])
	stem, isHost := strings.CutSuffix(name, "HOST")
	if !isHost || strings.Contains(value, "/") {
		if !filepath.IsAbs(value) || !isTooWide(p.Ref, value) { // such as a variable that only says where home is
			p.forValue(value)
		}
		return
	}
	usual := map[string]string{"PG": "5432", "POSTGRES_": "5432", "MYSQL_": "3306", "REDIS_": "6379"}[stem]
	if port := cmp.Or(p.expand(all[stem+"PORT"]), usual); port != "" && !strings.Contains(value, ":") {
		value = net.JoinHostPort(value, port)
	}
	p.addNet(value)
}

var dataFile = regexp.MustCompile(`(?i)\.(db|sqlite3?|duckdb|jsonl|log)$`)

func (p *proposal) forValue(value string) {
	if address, err := url.Parse(value); err == nil && address.Hostname() != "" {
		scheme, _, _ := strings.Cut(address.Scheme, "+")
		if port, err := strconv.ParseUint(cmp.Or(address.Port(), schemePorts[scheme]), 10, 16); err == nil {
			p.addNet(grant.Target(strings.ToLower(address.Hostname()), uint16(port)))
		}
		return
	}
	if value == "" || strings.HasPrefix(value, "-") || strings.Contains(value, "$") {
		return
	}
	s := p.Scope
	path := config.Abs(value, cmp.Or(p.Dir, s.Project.Dir), s.Home)
	if value == "~" {
		path = s.Home
	}
	if loaded := p.Self().Loaded; loaded != nil && slices.Contains(loaded.Paths, path) {
		return
	}
	// A server of the user's that is given a relative path works in whichever project its host is in.
	spell := func(path string) string { return extension.GrantPath(s, path) }
	if s.IsUser() && !filepath.IsAbs(value) && !strings.HasPrefix(value, "~") {
		spell = func(absolute string) string {
			rest, _ := filepath.Rel(cmp.Or(p.Dir, s.Project.Dir), absolute) // both are absolute
			return filepath.ToSlash(rest)
		}
	}
	info, err := os.Stat(path)
	switch {
	case strings.HasPrefix(path, "/usr/") || strings.HasPrefix(path, "/etc/") || strings.HasPrefix(path, "/opt/"):
		// It can read those anyway.
	case dataFile.MatchString(path) && !p.readOnly && !isTooWide(p.Ref, filepath.Dir(path)):
		p.addPath(&p.grants.Write, spell(filepath.Dir(path)))
	case err != nil:
	case (info.IsDir() || dataFile.MatchString(path)) && !p.readOnly:
		p.addPath(&p.grants.Write, spell(path))
	default:
		p.addPath(&p.grants.Read, spell(path))
	}
}

// forCapability takes public names and ordinary folders. What the server writes in its home goes to its private one.
func (p *proposal) forCapability(capability extlock.Capability) {
	class, subject, _ := strings.Cut(string(capability), ":")
	switch {
	case class == "net" && grant.IsName(subject) && !grant.IsLocal(subject) && strings.Trim(subject, "0123456789.") != "":
		p.addNet(subject)
	case class == "read" && strings.HasPrefix(subject, "~/"):
		path := filepath.Join(p.Scope.Home, subject[1:])
		if _, err := os.Stat(path); err == nil && !heldBy(confined.CredentialStores(p.Scope.Home), path) {
			p.addPath(&p.grants.Read, subject)
		}
	}
}

func (p *proposal) addNet(text string) {
	if _, err := grant.ParseNet(text); err == nil {
		p.grants.Net = append(p.grants.Net, text)
	}
}

func (p *proposal) addPath(list *[]string, path string) {
	if grant.Check(extlock.Grants{Read: []string{path}}) == nil {
		*list = append(*list, path)
	}
}
