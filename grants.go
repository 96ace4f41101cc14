package extlock

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Grants say what a confined server may reach, besides the system and its own
// code and data. The zero value grants nothing. A server that is not confined has none at all.
type Grants struct {
	// Read and Write are files and folders: absolute, starting with "~/", or relative to the project.
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Net holds HOST or HOST:PORT. A host is a name, "*.NAME", an address, or "*"
	// for every public one. Without a port, 80 and 443 are meant.
	Net []string `json:"net,omitempty"`
	// Listen are the ports on which this machine can call the server, as a sign-in does.
	Listen []int `json:"listen,omitempty"`
}

// Lines returns one line for each grant, such as "net api.example.com", in a fixed order.
func (g Grants) Lines() []string {
	lines := []string{}
	add := func(kind string, subjects []string) {
		for _, subject := range slices.Compact(slices.Sorted(slices.Values(subjects))) {
			lines = append(lines, kind+" "+subject)
		}
	}
	add("read", g.Read)
	add("write", g.Write)
	add("net", g.Net)
	for _, port := range slices.Compact(slices.Sorted(slices.Values(g.Listen))) {
		add("listen", []string{strconv.Itoa(port)})
	}
	return lines
}

// ParseGrants is the reverse of [Grants.Lines].
func ParseGrants(lines []string) (g Grants, err error) {
	for _, line := range lines {
		kind, subject, _ := strings.Cut(line, " ")
		port, notANumber := strconv.Atoi(subject)
		switch {
		case kind == "read":
			g.Read = append(g.Read, subject)
		case kind == "write":
			g.Write = append(g.Write, subject)
		case kind == "net":
			g.Net = append(g.Net, subject)
		case kind == "listen" && notANumber == nil:
			g.Listen = append(g.Listen, port)
		default:
			return g, fmt.Errorf("%.200q is not read PATH, write PATH, net HOST or listen PORT", line)
		}
	}
	return g, nil
}

// With returns the grants of both, each once.
func (g Grants) With(more Grants) Grants {
	all := Grants{slices.Concat(g.Read, more.Read), slices.Concat(g.Write, more.Write), slices.Concat(g.Net, more.Net),
		slices.Concat(g.Listen, more.Listen)}
	all, _ = ParseGrants(all.Lines()) // its own lines always parse
	return all
}
