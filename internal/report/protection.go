package report

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// Protection is what protect does to a machine, and what holds afterwards.
type Protection struct {
	Undo  bool             `json:"undo"`
	Hosts []HostProtection `json:"hosts"`
	// Pinned are the keys of what this run pins, and Files the hosts' files that it edits.
	Pinned []string `json:"pinned"`
	Files  []string `json:"files"`
}

// HostProtection says in words what is enforced for one host.
type HostProtection struct {
	Host string `json:"host"`
	// Hook is what was done about its hook, or empty if it can have none.
	Hook        Action   `json:"hook"`
	Enforced    []string `json:"enforced"`
	NotEnforced []string `json:"not_enforced"`
}

// HasWork reports whether the run that r is about changes anything.
func (p *Protection) HasWork(r *Report) bool {
	return len(p.Files) > 0 || p.hooked() != nil || slices.ContainsFunc(r.Extensions, func(e Extension) bool { return e.Action != "" })
}

func (p *Protection) hooked() (hosts []string) {
	for _, host := range p.Hosts {
		if host.Hook == Installed || host.Hook == Removed {
			hosts = append(hosts, host.Host)
		}
	}
	return hosts
}

// protection writes the plan before the question, and afterwards what holds. Each fits a screen.
func (t *term) protection(r *Report) {
	p, families := r.Protection, group(r.Extensions)
	planning := t.style.Preview || r.DryRun
	if !t.style.Agreed && !t.style.Quiet {
		t.plan(r, families, planning)
	}
	if t.style.Preview {
		return
	}
	for _, host := range p.Hosts {
		if p.Undo && len(host.NotEnforced) == 0 || t.style.Quiet {
			continue
		}
		t.line("%s", painted{bold, host.Host})
		for _, line := range host.Enforced {
			t.line("  %s \t%s", mark(extlock.Pass), line)
		}
		for _, line := range host.NotEnforced {
			t.line("  %s \t%s", painted{yellow, "-"}, line)
		}
	}
	open := pick(families, func(f *family) bool { return f.verdict() == extlock.Block })
	for _, f := range families {
		if f.verdict() == extlock.Incomplete || t.style.Verbose && f.verdict() != extlock.Pass {
			t.extension(f, false)
		}
	}
	t.rest(r)
	if open != nil && !p.Undo {
		t.line("%s \t%s: %s", mark(extlock.Block), "refused until you decide", t.some(names(open), 6))
		t.steps([]Step{{Why: "Decide", Command: "extlock accept --global"}})
	}
	switch {
	case planning || t.style.Quiet:
	case p.Undo && p.HasWork(r):
		t.line("Protection is off. Your lock stays, for the next time that you run: extlock protect")
	case !p.Undo && len(p.Hosts) > 0:
		t.line("To take it off: extlock protect --undo")
	}
}

func (t *term) plan(r *Report, families []*family, planning bool) {
	p := r.Protection
	switch {
	case p.Undo && !p.HasWork(r):
		t.line("Nothing is pinned, and no hook is registered.")
	case len(p.Hosts)+len(families) == 0:
		t.line("No agent is set up here yet. Once one is, run this again.")
	case !p.HasWork(r):
		t.line("Nothing new to lock, pin or register.")
	case planning:
		t.line("extlock would:")
	default:
		t.line("extlock has:")
	}
	step := func(verb, past, what string) {
		if !planning {
			verb = past
		}
		if what != "" {
			t.line("  %s  \t%s", painted{bold, verb + strings.Repeat(" ", max(0, 8-len(verb)))}, what)
		}
	}
	did := func(actions ...Action) []Extension {
		return pick(families, func(f *family) bool { return slices.Contains(actions, f.Action) })
	}
	pinned := pick(families, func(f *family) bool { return slices.Contains(p.Pinned, f.Key) })
	step("lock", "locked", kindCounts(did(Locked, Accepted)))
	if noted := pick(families, func(f *family) bool { return f.Action == Locked && f.hasScannersFinding() }); noted != nil {
		look := "extlock audit --global --verbose"
		if planning {
			look = "extlock protect --dry-run --verbose"
		}
		step("", "", "with findings worth a look in "+t.some(names(noted), 4)+"; see: "+look)
	}
	step("pin", "pinned", kindCounts(pinned))
	if slices.ContainsFunc(pinned, func(e Extension) bool { return e.Kind == extlock.MCP }) {
		step("", "", "a pinned server gets only the variables that its entry names")
	}
	step("confine", "confined", kindCounts(did(Confined)))
	step("unpin", "unpinned", kindCounts(did(Unpinned)))
	if p.Undo {
		step("unhook", "unhooked", strings.Join(p.hooked(), ", "))
	} else {
		step("hook", "hooked", strings.Join(p.hooked(), ", "))
	}
	var files []string
	for _, file := range p.Files {
		if !strings.Contains(t.short(file), "/extlock/") || t.style.Verbose { // extlock's own say nothing to a person
			files = append(files, t.short(file))
		}
	}
	step("edit", "edited", t.some(files, 6))
	if t.style.Preview && !p.Undo {
		step("ask", "", t.some(names(pick(families, func(f *family) bool { return f.verdict() == extlock.Block })), 6))
	}
}

// hasScannersFinding reports whether it has a finding to review that lies in one of its files.
func (f *family) hasScannersFinding() bool {
	return slices.ContainsFunc(f.Findings, func(j verify.Judgement) bool { return j.Verdict == extlock.Review && j.Path != "" })
}

func pick(families []*family, fits func(*family) bool) (list []Extension) {
	for _, f := range families {
		if fits(f) {
			list = append(list, *f.Extension)
		}
	}
	return list
}

func names(extensions []Extension) (list []string) {
	for _, e := range extensions {
		list = append(list, e.Name)
	}
	return list
}
