package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// recheckCode keeps the code of an edited subject where it still runs the
// same packages, and resolves it where it does not.
func (w *Workspace) recheckCode(ctx context.Context, u *subject) {
	launches, old := u.launches(), *u
	u.code, u.servers, u.ev.Runs = lockfile.Code{}, nil, slices.Clone(u.server.Runs)
	for name, l := range launches {
		if code := old.codeOf(name); server.Satisfies(code, l) {
			u.setCode(name, code)
			u.ev.Runs = append(u.ev.Runs, pinsOf(code)...)
		}
	}
	if kept := !u.code.IsZero(); kept && u.entry != nil {
		// What was learned of that code still holds.
		u.ev.Findings, u.ev.Signature = append(u.ev.Findings, u.entry.Waived...), signatureOf(*u.entry)
		u.absorb(scanner.Result{Capabilities: u.entry.Capabilities})
	} else if u.Key.Kind == extlock.MCP {
		u.ev.Main = extlock.Pin{}
	}
	w.pinCode(ctx, u)
}

func signatureOf(e lockfile.Entry) *extlock.Signature {
	if len(e.Signers) == 0 {
		return &extlock.Signature{Status: extlock.Unsigned}
	}
	return &extlock.Signature{Status: extlock.Verified, Signers: e.Signers}
}

// renewCode resolves the code of an adopted server or plugin again, and reports
// whether it has any.
func (w *Workspace) renewCode(ctx context.Context, u *subject, signers []string) bool {
	if u.ev.Absent || len(u.entry.AllCode()) == 0 {
		return false
	}
	if w.inspect(ctx, u, recording); u.edited() {
		return true
	}
	u.code, u.servers, u.ev.Runs, u.ev.Main = lockfile.Code{}, nil, slices.Clone(u.server.Runs), extlock.Pin{}
	u.ev.Question, u.ev.ApprovedSigners, u.table = verify.Replacement, signers, u.entry.Files
	w.pinCode(ctx, u)
	next := w.record(u, u.entry.Key)
	if len(next.AllCode()) < len(u.entry.AllCode()) && len(u.gaps)+len(u.ev.Errors) == 0 {
		u.fail(errors.New("what it runs could not be resolved again"))
	}
	if d := report.Between(*u.entry, next); len(u.gaps)+len(u.ev.Errors) == 0 && len(d.Packages.Added)+len(d.Packages.Removed) > 0 {
		if u.diff = d; w.allowed(u) {
			u.action = report.Outdated
			u.noteTools()
		}
	}
	return true
}
