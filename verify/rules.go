package verify

import (
	"slices"

	"github.com/extlock/extlock"
)

// The gate's own rules. A caller may put one in [Evidence.Findings]: it keeps
// its fixed weight there too.
const (
	RuleDrift              = "drift"
	RuleMissing            = "missing"
	RuleUnlocked           = "unlocked"
	RuleLockLost           = "lock-lost"
	RuleLockOutdated       = "lock-outdated"
	RuleLockStale          = "lock-stale"
	RuleLockForged         = "lock-forged"
	RuleLockUpgrade        = "lock-upgrade"
	RuleLockSecret         = "secret-in-lock"
	RuleOccupied           = "occupied"
	RuleUntrusted          = "untrusted-project"
	RuleMode               = "mode"
	RuleLineEndings        = "line-endings"
	RuleBytecodeCache      = "bytecode-cache"
	RuleMutable            = "mutable"
	RuleFollowed           = "followed"
	RuleNewCapability      = "new-capability"
	RuleUnchecked          = "unchecked"
	RuleNote               = "note"
	RuleDeniedSource       = "denied-source"
	RuleDeniedDigest       = "denied-digest"
	RuleDeniedCapability   = "denied-capability"
	RuleUncovered          = "uncovered"
	RuleUnconfined         = "unconfined"
	RuleGrantsChanged      = "grants-changed"
	RuleSandboxDenied      = "sandbox-denied"
	RuleReleaseAge         = "release-age"
	RuleSignatureInvalid   = "signature-invalid"
	RuleSignatureUntrusted = "signature-untrusted"
	RuleUnsignedFile       = "unsigned-file"
	RuleSignerRequired     = "signer-required"
	RuleWrongSigner        = "wrong-signer"
	RuleSignerChanged      = "signer-changed"
	RuleSignerReplaced     = "signer-replaced"
	RuleSourceReplaced     = "source-replaced"
	RuleNoOrigin           = "no-origin"
	RuleUnapproved         = "unapproved"
	RuleRevoked            = "revoked"
	RuleCatalogStale       = "catalog-stale"
)

type rule struct {
	extlock.Rule
	verdict extlock.Verdict
}

// Rules describes the gate's own rules, which no waiver lifts.
func Rules() []extlock.Rule {
	out := make([]extlock.Rule, len(table))
	for i, r := range table {
		out[i] = r.Rule
		out[i].OWASP = slices.Clone(r.OWASP)
	}
	return out
}

// NewFinding returns a finding of one of the gate's own rules.
func NewFinding(rule, path, message string) extlock.Finding {
	return extlock.Finding{Rule: rule, Severity: lookup(rule).Severity, Path: path, Message: message}
}

func lookup(id string) rule {
	for _, r := range table {
		if r.ID == id {
			return r
		}
	}
	return rule{}
}

func define(id string, verdict extlock.Verdict, title, why, advice string, owasp ...string) rule {
	severity := extlock.Medium
	switch verdict {
	case extlock.Block:
		severity = extlock.High
	case extlock.Pass:
		severity = extlock.Info
	}
	return rule{extlock.Rule{ID: id, Severity: severity, Title: title, Why: why, Advice: advice, OWASP: owasp}, verdict}
}

// low raises a passing rule's severity from info, so that reports show it.
func (r rule) low() rule {
	r.Severity = extlock.Low
	return r
}

var table = []rule{
	define(RuleDrift, extlock.Block, "Differs from the lock",
		"Approval belongs to exact bytes, and these are others.",
		"Keep the change with `extlock accept NAME`, or undo it with `extlock install --restore NAME`.", "AST07", "MCP04"),
	define(RuleMissing, extlock.Block, "Locked, but not on disk",
		"The agent runs without something that the lock says it has.",
		"Run `extlock install`, or `extlock remove NAME` if it is no longer wanted."),
	define(RuleUnlocked, extlock.Block, "Not in the lock",
		"An agent loads it, and nobody approved it.",
		"Record it with `extlock lock`, or set it aside with `extlock remove NAME`.", "AST09", "MCP09"),
	define(RuleLockLost, extlock.Block, "The lock is gone",
		"Deleting a lock would otherwise switch every check off.",
		"Restore it from version control, or run `extlock trust --forget` if it was removed on purpose.", "AST09"),
	define(RuleLockOutdated, extlock.Block, "The lock is out of date",
		"extlock.toml or the project holds something that the lock does not say.",
		"Run the command that the report names, and commit the lock."),
	define(RuleLockStale, extlock.Review, "An entry for nothing",
		"A lock's entry is neither declared nor on disk, or is for a host that is no longer declared, yet approves those bytes; "+
			"or a table in extlock.toml is about nothing.",
		"Drop the entry with `extlock lock --prune`, take the copy away with `extlock remove KEY`, or correct the table."),
	define(RuleLockForged, extlock.Block, "An entry that its source does not bear out",
		"A lock is plain text, so an entry can claim a source or a signer that its bytes never had.",
		"Do not merge it. Take the entry out and make it again with `extlock lock`.", "AST02", "MCP04"),
	define(RuleLockUpgrade, extlock.Pass, "The lock could hold more",
		"It was written in version 1 of the format, which holds no findings, settings or imports, and less of the code that runs.",
		"Run `extlock lock --upgrade`, and commit the lock.").low(),
	define(RuleLockSecret, extlock.Review, "A credential in the lock",
		"Version 1 of the format wrote some passwords out, and a lock is shared.",
		"Run `extlock lock --upgrade`, and change the password if the lock was ever committed.", "MCP01"),
	define(RuleOccupied, extlock.Block, "Its place is taken",
		"Installing would overwrite something else.",
		"Choose another name with `--name`, or set the other aside with `extlock remove NAME`."),
	define(RuleUntrusted, extlock.Block, "The project is not trusted",
		"A cloned repository could otherwise approve itself, so its waivers, `editable`, `mutable`, "+
			".npmrc and outside sources wait for a person.",
		"Read extlock.toml, then run `extlock trust`. In CI, pass `--trust`."),
	define(RuleMode, extlock.Review, "A file's mode differs",
		"Several hosts and file systems drop the execute bit, which breaks scripts.",
		"`extlock install` restores it."),
	define(RuleLineEndings, extlock.Review, "Line endings were converted",
		"The text is the same, but the bytes are not, usually because of git's autocrlf.",
		"Mark the folder `-text` in .gitattributes, or run `extlock install --restore NAME`."),
	define(RuleBytecodeCache, extlock.Review, "Cached Python bytecode",
		"Python writes these as it runs, and would also run a forged one in place of the checked source.",
		"`extlock install` clears them.", "AST08"),
	define(RuleMutable, extlock.Pass, "Made by use, and not checked",
		"The path is declared `mutable`, so its content is neither fingerprinted nor scanned.",
		"Keep `mutable` patterns narrow."),
	define(RuleFollowed, extlock.Review, "Updated by its host",
		"The plugin is declared `follow = true`, and the new version passed the gate with no new capability.",
		"Record it with `extlock accept NAME`.", "AST07"),
	define(RuleNewCapability, extlock.Review, "Can do more than before",
		"A harmful update usually needs a host, program or file that the old version did not.",
		"Read the changed files before you approve them.", "AST07", "MCP02"),
	define(RuleUnchecked, extlock.Incomplete, "Could not be checked",
		"What was not checked has not passed.",
		"Mend the cause that the message names, and run the command again."),
	define(RuleNote, extlock.Pass, "For your information",
		"Something was skipped, held back or allowed for, and the message says what.", "Nothing to do."),
	define(extlock.RuleLimit, extlock.Block, "Past a limit",
		"Input without bounds could exhaust the machine, and what lies past a limit was not checked.",
		"If the size is expected, raise the limit that the message names under [limits] in your own configuration.", "AST08"),
	define(extlock.RuleUnsafePath, extlock.Block, "A file that cannot be installed",
		"A name or link that leaves the bundle, two names that are one on some system, or a device, could reach or hide other files.",
		"Remove or rename the file, or tell the publisher.", "AST02"),
	define(extlock.RuleIntegrity, extlock.Block, "Does not match its digest",
		"The bytes are not those that their registry or their lock vouches for.",
		"Try once more. If it stays, do not use them.", "AST02", "MCP04"),
	define(extlock.RuleSourceChanged, extlock.Block, "The source no longer has the locked bytes",
		"History was rewritten, or a release was replaced or removed.",
		"Look at what it has now with `extlock update NAME`.", "AST07", "MCP04"),
	define(extlock.RuleUnpinnable, extlock.Block, "Cannot be pinned",
		"The source has no fixed content, so an approval would mean nothing.",
		"Use a release, a commit or a local copy.", "AST07", "MCP04"),
	define(extlock.RuleModerated, extlock.Block, "Taken down by its registry",
		"The registry marked it malicious, or removed it.", "Do not use it.", "AST01", "MCP04"),
	define(RuleDeniedSource, extlock.Block, "Its source is not allowed",
		"Policy lists the sources that may be used. A skill or plugin of unknown origin matches only the pattern `adopted`.",
		"`extlock policy` shows the lists and where each was set.", "AST02", "MCP04"),
	define(RuleDeniedDigest, extlock.Block, "These bytes are revoked",
		"Policy denies this fingerprint, commit or package digest.",
		"Move to another version with `extlock update NAME`, or remove it.", "AST02", "MCP04"),
	define(RuleUnapproved, extlock.Block, "No catalogue approves it",
		"Policy has `require_approval`, and no reviewer has approved these bytes, or a server's packages or grants.",
		"Send your reviewers the command in the report, and run `extlock catalog sync` once they have published.", "AST09", "MCP09"),
	define(RuleRevoked, extlock.Block, "Revoked by a catalogue",
		"Your reviewers have withdrawn these bytes, their source, or a package that they run.",
		"Move to another release with `extlock update NAME`, or remove it.", "AST02", "MCP04"),
	define(RuleCatalogStale, extlock.Incomplete, "A catalogue is missing or too old",
		"It may have revoked something since this machine's copy was published.",
		"Run `extlock catalog sync`. If that does not help, its owners have to publish it again."),
	define(RuleDeniedCapability, extlock.Block, "Can do something that policy denies",
		"Policy lists capabilities that no extension may have.",
		"`extlock policy` shows the list and where it was set.", "AST03", "MCP02"),
	define(RuleUncovered, extlock.Block, "Runs code that is not locked",
		"Policy has `require_full_coverage`, and this code could change unnoticed.",
		"Install what it fetches into the project, or start it in a way that extlock can follow.", "AST07", "MCP04"),
	define(RuleUnconfined, extlock.Block, "A server has no sandbox",
		"Policy has `require_sandbox`, or its approval has grants, and this server could reach all your files and the network.",
		"Pin it, and then run `extlock sandbox NAME`.", "AST06", "MCP02"),
	define(RuleGrantsChanged, extlock.Block, "A server's grants differ from the lock",
		"A grant counts only once a person has seen it and it is in the lock.",
		"`extlock sandbox NAME` shows the difference, and records it.", "AST03", "MCP02"),
	define(RuleSandboxDenied, extlock.Review, "A confined server was denied something",
		"It may lack a grant that it needs, or be reaching for what it should not have.",
		"If it does need that, run the command in the finding.", "AST03", "MCP02"),
	define(RuleReleaseAge, extlock.Block, "Too new",
		"Most malicious releases are found and withdrawn within hours or days.",
		"Wait, or ask for an older version.", "AST02", "MCP04"),
	define(RuleSignatureInvalid, extlock.Block, "The signature is wrong",
		"A signature is present, and it is not one over these bytes by the expected key.",
		"Do not use it. Tell the publisher.", "AST02", "MCP04"),
	define(RuleSignatureUntrusted, extlock.Pass, "Signed under an unknown key or root",
		"Anyone can make a key, so this counts for no more than no signature.",
		"Name the publisher's key or root in a [[signer]] table."),
	define(RuleUnsignedFile, extlock.Pass, "A file outside the signature",
		"The signer left it out, so it has no known author. It is still scanned and fingerprinted.", "Read it as unsigned."),
	define(RuleSignerRequired, extlock.Block, "A signature is required",
		"Policy asks for a verified signature from this source.",
		"Use a signed release. For a lock, have a named signer run `extlock sign --lock`.", "AST02", "MCP04"),
	define(RuleWrongSigner, extlock.Block, "Signed by someone else",
		"The signature is sound, but its signer is not the one that was asked for.",
		"Check the publisher's identity before you change the [[signer]] table.", "AST02", "MCP04"),
	define(RuleSignerReplaced, extlock.Review, "The lock now records another signer",
		"Someone approved a change of signer since the revision that the lock is compared with.",
		"Confirm it with the publisher before you merge.", "AST02", "MCP04"),
	define(RuleSourceReplaced, extlock.Review, "The lock now records another source",
		"Since the revision that the lock is compared with, the entry has moved to another source or lost its pin.",
		"Read its files in `extlock diff --patch` before you merge.", "AST02", "MCP04"),
	define(RuleNoOrigin, extlock.Pass, "No known origin",
		"Neither a lock nor an installer says where it came from, so it cannot be reinstalled, updated or compared with its source.",
		"Add it again from its source with `extlock add`, or declare it `editable` if it is your own.", "AST09"),
	define(RuleSignerChanged, extlock.Block, "The signer changed",
		"A new signer, or none, is what a stolen publishing token looks like.",
		"Once you have confirmed it, run `extlock update NAME --signer WHO` (`none` for no signature).", "AST02", "MCP04"),
}
