package command

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/permit"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
)

// Sandboxes is what this machine can enforce, and each server's sandbox.
type Sandboxes struct {
	Schema int `json:"schema"`
	sandbox.Enforcement
	Servers []ServerSandbox `json:"servers"`
}

// A ServerSandbox is the state of one server.
type ServerSandbox struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// State is confined, learning or unconfined, and Why explains the last.
	State   string          `json:"state"`
	Why     string          `json:"why,omitempty"`
	Grants  *extlock.Grants `json:"grants,omitempty"`
	Denials []permit.Denial `json:"denials,omitempty"`
}

// ListSandboxes describes the scope's servers.
func ListSandboxes(ctx context.Context, options scope.Options) (list Sandboxes, err error) {
	list = Sandboxes{Schema: 1, Servers: []ServerSandbox{}}
	_, err = reading(ctx, options, scope.Mode{Command: "sandbox", Offline: true}, func(s *scope.Scope) (*report.Report, error) {
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		servers := survey.Filter(v.Refs, func(ref *extension.Ref) bool { return ref.IsServer() && !ref.Absent && !ref.Generated })
		found, err := evidence.AllOnDisk(ctx, s.UI, servers, evidence.Glancing)
		if err != nil {
			return nil, err
		}
		for _, ext := range found {
			list.Servers = append(list.Servers, describeSandbox(ext))
		}
		list.Enforcement, err = sandbox.Detect(s.Home)
		return nil, err
	})
	return list, err
}

func describeSandbox(ext *extension.Extension) ServerSandbox {
	row := ServerSandbox{Name: ext.Name, Key: ext.Key.String(), State: "unconfined", Denials: permit.Denials(ext.Ref)}
	if ext.Entry != nil {
		row.Grants = ext.Entry.Sandbox
	}
	switch self := ext.Self(); {
	case self.Unconfinable() != "":
		row.Why = self.Unconfinable()
	case !self.Pinned:
		row.Why = "is not pinned: " + ext.Scope.Command("pin", ext.Selector())
	case ext.SandboxState().Learning():
		row.State = "learning"
	case row.Grants == nil:
		row.Why = "has no grants: " + ext.Scope.Command("sandbox", ext.Selector())
	default:
		row.State = "confined"
	}
	return row
}

// WriteSandboxes is the list as text.
func WriteSandboxes(w io.Writer, list Sandboxes) error {
	var out strings.Builder
	fmt.Fprintf(&out, "level  %s\n", list.Level)
	if list.Reason != "" {
		fmt.Fprintf(&out, "  since %s\n", list.Reason)
	}
	for _, gap := range list.Gaps {
		fmt.Fprintf(&out, "  %s\n", gap)
	}
	if strings.Contains(list.Reason, "withholds") {
		out.WriteString("  On Ubuntu, an AppArmor profile lifts that: extlock sandbox --apparmor\n")
	}
	for _, server := range list.Servers {
		fmt.Fprintf(&out, "%s  %s\n", report.Visible(server.Name), strings.TrimSuffix(server.State+", since it "+server.Why, ", since it "))
		if server.Grants != nil {
			for _, line := range server.Grants.Lines() {
				fmt.Fprintf(&out, "  %s\n", report.Visible(line))
			}
		}
		for _, denial := range server.Denials {
			fmt.Fprintf(&out, "  %s\n", denial)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
