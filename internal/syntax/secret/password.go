package secret

import (
	"slices"
	"strings"
	"sync"
)

// A passwordFlag takes a password, which only the name of its program reveals.
type passwordFlag struct {
	flags, programs string // separated by spaces
	joined          bool   // only "-pWORD" holds one: alone, the flag prompts
	clusters        bool   // it may end a run of letters, as in -sSu
	after           string // what ends the user's name, where the value starts with that
}

var passwordFlags = [...]passwordFlag{
	{flags: "-P", programs: "zip unzip sqlcmd bcp ipmitool"},
	{flags: "-p -hp", programs: "7z 7za 7zr 7zz rar unrar mysql mysqladmin mysqldump mysqlimport mariadb mariadb-dump", joined: true},
	{flags: "-p", programs: "sshpass login mongo mongosh mongodump mongorestore cqlsh unar"}, // docker login, az login, ...
	{flags: "-a", programs: "redis-cli valkey-cli"},
	{flags: "-w", programs: "ldapsearch ldapadd ldapmodify ldapdelete add-generic-password add-internet-password"},
	{flags: "-k", programs: "openssl"},
	{flags: "-pass -passin -passout", programs: "openssl", after: ":"},
	{flags: "-storepass -keypass", programs: "keytool jarsigner"},
	{flags: "-u -U --user --proxy-user", programs: "curl", after: ":", clusters: true},
	{flags: "-a --auth", programs: "http https xh", after: ":"},
	{flags: "-U --user", programs: "smbclient rpcclient", after: "%"},
}

var passwordPrograms = sync.OnceValue(func() map[string][]*passwordFlag {
	programs := map[string][]*passwordFlag{"ssh": nil, "scp": nil} // after sshpass, their -p is their own
	for i, p := range &passwordFlags {
		for name := range strings.SplitSeq(p.programs, " ") {
			programs[name] = append(programs[name], &passwordFlags[i])
		}
	}
	return programs
})

// A command follows which program a text is at. It reads no byte twice.
type command struct {
	read  int
	flags []*passwordFlag
}

// advance reads on to i, the start of a flag.
func (c *command) advance(s string, i int) {
	if c.read < i-window {
		*c = command{read: i - window}
	}
	for word := c.read; c.read < i; c.read++ {
		at := c.read
		if tokenByte[s[at]] {
			continue
		}
		// A folder or a URL's scheme names no program.
		if name := s[word:at]; name != "" && strings.IndexByte("/:=", s[at]) < 0 {
			if flags, known := passwordPrograms()[strings.TrimSuffix(strings.ToLower(name), ".exe")]; known {
				c.flags = flags
			}
		}
		word = at + 1
		line := strings.TrimSuffix(s[:at], "\r")
		continued := strings.HasSuffix(line, `\`) || strings.HasSuffix(line, ",") // in a shell, or a JSON array
		if s[at] == ';' || s[at] == '|' || s[at] == '\n' && !continued || strings.HasPrefix(s[at:], "& ") {
			c.flags = nil
		}
	}
}

// password finds the value of the flag at i, if its program takes a password there.
func (c *command) password(s string, i int) Match {
	c.advance(s, i)
	for _, p := range c.flags {
		for flag := range strings.SplitSeq(p.flags, " ") {
			end := flagEnd(s, i, flag, p.clusters)
			if end < 0 {
				continue
			}
			start, apart := operand(s, end)
			switch {
			case apart && p.joined, apart && start < 0:
				continue
			case !apart && strings.HasPrefix(s[end:], "=") && len(flag) > 3:
				start = end + 1
			case !apart && (len(flag) > 3 || flag == "-k"): // the start of a longer flag
				continue
			case !apart:
				start = end
			}
			if m := passwordAt(s, start, p.after); m.End > m.Start {
				c.read = m.End
				return m
			}
		}
	}
	return Match{}
}

// flagEnd returns the end of the flag if it stands at i, or -1.
func flagEnd(s string, i int, flag string, cluster bool) int {
	if strings.HasPrefix(s[i:], flag) {
		return i + len(flag)
	}
	end := i + 1
	for cluster && end < len(s) && end-i < 12 && alnum(s[end]) {
		end++
	}
	if end > i+1 && flag == "-"+s[end-1:end] {
		return end
	}
	return -1
}

// passwordAt returns the span of the password in the word that starts at i.
func passwordAt(s string, i int, after string) Match {
	stop := " \t\r\n\"'`\\&;|<>()"
	for _, quote := range [...]string{`\"`, `"`, `'`} {
		if strings.HasPrefix(s[i:], quote) {
			i, stop = i+len(quote), quote+"\"\\\r\n"
			break
		}
	}
	v := s[i:min(len(s), i+window)]
	if n := strings.IndexAny(v, stop); n >= 0 {
		v = v[:n]
	}
	user := ""
	if after != "" {
		user, v, _ = strings.Cut(v, after)
		i += len(user) + len(after)
	}
	switch {
	case v == "" || reference(v) || strings.Contains(v, "$(") || strings.Contains(v, "${") || strings.Contains(v, "`"):
	case user == "env" || user == "file" || user == "fd": // where openssl is to look
	case strings.HasPrefix(v, "/") || strings.HasPrefix(v, "./") || strings.HasPrefix(v, "~/") || strings.Contains(v, "://"):
	case strings.ContainsAny(v, " \t") && strings.ContainsAny(v, "|;&<>/()"): // it could be a command
	case strings.Contains(v, ":") && strings.Trim(v, digits+":.") == "": // docker run --name mongo -p 80:80
	case slices.Contains(strings.Fields(sentenceWords), v):
	default:
		return Match{Start: i, End: i + len(v)}
	}
	return Match{}
}
