package decide

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/verify"
)

// unconfined says why a server that the extension starts on this machine has no sandbox, or is empty.
func (c Case) unconfined() string {
	self := c.Self()
	startsOne := func(s extension.Server) bool { return s.Kind == extlock.MCP && s.Definition.Transport == extlock.Stdio }
	switch {
	case c.Absent || c.Generated || !slices.ContainsFunc(c.Servers, startsOne):
		return ""
	case !c.IsServer():
		return "starts a server of its own, which cannot be confined"
	case self.Unconfinable() != "":
		return self.Unconfinable()
	case !self.Pinned && !c.Purpose.Has(Start):
		return "does not start through extlock"
	case c.Entry == nil || c.Entry.Sandbox == nil:
		return "has no grants"
	}
	return ""
}

// checkGrants refuses a server whose grants nobody has approved, and says when they are not in force.
func (c *Case) checkGrants() {
	if !c.IsServer() || c.Entry == nil || !c.Purpose.Has(Load|Start|Use|Watch|Listed) {
		return
	}
	declared, locked := c.DeclaredGrants(), c.Entry.Sandbox
	switch {
	case !c.GrantsDiffer():
		if locked != nil && c.NeedsPin() && !c.Purpose.Has(Start) {
			c.Note("has grants, and is not confined to them until it is pinned")
		}
	case declared == nil:
		c.Remark(verify.RuleGrantsChanged, "has a sandbox in the lock, and none in extlock.toml")
	case locked == nil:
		c.Remark(verify.RuleGrantsChanged, "has a sandbox in extlock.toml, and none in the lock")
	default:
		c.Remark(verify.RuleGrantsChanged, "has other grants in extlock.toml than in the lock: %s",
			strings.Join(slices.Concat(only("+", *declared, *locked), only("-", *locked, *declared)), ", "))
	}
}

func only(sign string, in, notIn extlock.Grants) (lines []string) {
	for _, line := range in.Lines() {
		if !slices.Contains(notIn.Lines(), line) {
			lines = append(lines, sign+" "+line)
		}
	}
	return lines
}
