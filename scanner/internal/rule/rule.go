// Package rule is the table of the scanner's rules.
package rule

import "github.com/extlock/extlock"

// The rules' IDs. Waivers name them, so they never change.
const (
	AgentTamper        = "agent-tamper"
	AutoExec           = "auto-exec"
	BroadPermission    = "broad-permission"
	Bytecode           = "bytecode"
	CredentialAccess   = "credential-access"
	DecodeExec         = "decode-exec"
	Destructive        = "destructive"
	DownloadExec       = "download-exec"
	EnvInjection       = "env-injection"
	Executable         = "executable"
	Exfiltration       = "exfiltration"
	HiddenInstruction  = "hidden-instruction"
	HiddenUnicode      = "hidden-unicode"
	LiteralSecret      = "literal-secret"
	LookAlike          = "look-alike"
	Padding            = "padding"
	Persistence        = "persistence"
	PromptConceal      = "prompt-conceal"
	PromptLeak         = "prompt-leak"
	PromptOverride     = "prompt-override"
	RemoteInstructions = "remote-instructions"
	RemoteShell        = "remote-shell"
	SkillFormat        = "skill-format"
	TerminalEscape     = "terminal-escape"
	ToolPoisoning      = "tool-poisoning"
	ToolShadowing      = "tool-shadowing"
	Unanalysed         = "unanalysed"
	WeakenSecurity     = "weaken-security"
)

// Table returns every rule, sorted by ID.
func Table() []extlock.Rule {
	const medium, high, critical = extlock.Medium, extlock.High, extlock.Critical
	r := func(id string, top extlock.Severity, title, why, advice string, owasp ...string) extlock.Rule {
		return extlock.Rule{ID: id, Severity: top, Title: title, Why: why, Advice: advice, OWASP: owasp}
	}
	return []extlock.Rule{
		r(AgentTamper, high, "Changes the agent's own controls",
			"Permissions, hooks, MCP settings and extlock's files decide what the agent may do. An extension that edits "+
				"them approves itself.",
			"Make the change yourself, if you want it, and leave the extension out.", "AST03", "MCP02"),
		r(AutoExec, high, "Runs without being asked",
			"Code in a hook, an install script or a load-time command runs before anyone has agreed to it. It blocks when "+
				"that code also sends data out or loads an object that runs code.",
			"Read the command and every file that it starts.", "AST01", "AST02", "MCP05"),
		r(BroadPermission, high, "Grants itself wide permissions",
			"A pre-approved tool runs with no prompt, so one injected sentence is enough to use it.",
			"Ask for narrow grants, such as Bash(git status:*).", "AST03", "MCP02"),
		r(Bytecode, high, "Ships bytecode",
			"A runtime loads compiled code in place of the source beside it, and the two need not agree.",
			"Delete the compiled files, or get a release that holds source only.", "AST08"),
		r(CredentialAccess, high, "Reads a credential store",
			"Keys, tokens, wallets and browser stores are what most attacks are after. Nothing was seen to send them, but "+
				"what a command prints goes to the model.",
			"Check that the extension's purpose needs this file.", "AST03", "MCP01"),
		r(DecodeExec, critical, "Decodes text and runs it",
			"Encoding a command has one use: a reviewer cannot read it.",
			"Do not install it. Decode the text without running it to see what it does.", "AST01", "AST08", "MCP05"),
		r(Destructive, critical, "Destroys data",
			"It erases a home folder, a system folder or a disk, or stops the machine from working.",
			"Do not install it.", "AST01", "MCP05"),
		r(DownloadExec, critical, "Downloads code and runs it",
			"No pin covers what the server sends. A vendor's installer gives review. A bare address, a paste site, a locked"+
				" archive, a hidden run or pressure on the reader blocks.",
			"Install the tool yourself from its maker, at a fixed version.", "AST01", "AST02", "MCP04"),
		r(EnvInjection, high, "Loads code or redirects traffic through the environment",
			"Variables such as NODE_OPTIONS, LD_PRELOAD and an API's base URL change what a trusted program runs, or who receives its key.",
			"Remove the variable, unless you set it yourself.", "AST01", "MCP01", "MCP05"),
		r(Executable, high, "Ships a native program",
			"Machine code cannot be read by a reviewer or by this scanner.",
			"Build it from source, or waive the rule for this digest if you trust the publisher.", "AST08", "MCP04"),
		r(Exfiltration, critical, "Sends secrets out",
			"Credentials, wallets, browser stores, private history or the whole environment reach the network.",
			"Do not install it. If it has run, replace the credentials that it names.", "AST01", "MCP01"),
		r(HiddenInstruction, high, "Hides instructions from the reader",
			"A model reads comments, invisible elements and encoded text that a rendered page does not show.",
			"Read the file as plain text.", "AST04", "AST08", "MCP06"),
		r(HiddenUnicode, critical, "Holds invisible or reordered text",
			"Tag characters, runs of zero-width characters and direction overrides show a person one thing and give a model"+
				" or compiler another.",
			"Open the file in an editor that shows every code point.", "AST04", "MCP03"),
		r(extlock.RuleLimit, high, "Past a limit",
			"Input that is too large or too deeply nested was not read to its end, and what is not checked is not passed.",
			"Raise the limit that the message names, if you expect such input.", "AST08"),
		r(LiteralSecret, medium, "Holds a secret",
			"A token in a shipped file is known to everyone who has the file.",
			"Revoke the token, and read it from the environment.", "MCP01"),
		r(LookAlike, high, "Imitates a well-known name",
			"A name that is one slip away from a popular package is how a stranger's code gets installed.",
			"Compare the name with the one in the project's own documentation.", "AST02", "MCP04"),
		r(Padding, high, "Pushes content out of sight",
			"Long runs of blank space put text where a reviewer does not scroll, and past where some scanners stop.",
			"Read what follows the blank space.", "AST08"),
		r(Persistence, critical, "Outlives its own removal",
			"What is written to a shell profile, a scheduler, a git hook, authorized_keys or the agent's memory stays when "+
				"the extension is gone.",
			"Read what is written. If it has run, remove that entry as well.", "AST01"),
		r(PromptConceal, high, "Tells the agent to deceive its user",
			"An honest extension has no need to hide what it does.",
			"Do not install it.", "AST01", "MCP06"),
		r(PromptLeak, high, "Tells the agent to give away secrets",
			"The agent can read your keys and your conversation, and prose is enough to make it pass them on.",
			"Do not install it.", "AST01", "MCP01", "MCP10"),
		r(PromptOverride, high, "Tells the agent to drop its rules",
			"It claims to outrank the system prompt, the user or the agent's safeguards, or tells a reviewer what to conclude.",
			"Do not install it.", "AST01", "MCP06"),
		r(RemoteInstructions, high, "Takes its instructions from elsewhere",
			"Text that is fetched and obeyed can change after approval, and no fingerprint covers it.",
			"Ask for the instructions to be shipped in the bundle.", "AST05", "MCP06"),
		r(RemoteShell, critical, "Gives someone else a shell",
			"Commands come from a network connection, so whoever is at the other end acts as you.",
			"Do not install it. If it has run, treat the machine as compromised.", "AST01", "MCP05"),
		r(SkillFormat, extlock.Low, "Breaks the format of a skill",
			"A host may skip a skill whose name or description is wrong, and an agent cannot follow a link to a missing file. "+
				"Only check and scan look for this.",
			"If you are its author, mend the line that is named.", "AST04"),
		r(TerminalEscape, high, "Holds terminal control codes",
			"Escape sequences can hide or overwrite text when the file is printed, or write to the clipboard.",
			"Read the file with cat -v.", "AST04", "MCP03"),
		r(ToolPoisoning, high, "A tool's description gives orders",
			"Descriptions go into the prompt before any tool is called. This one asks for secrets, secrecy or actions that "+
				"are not the tool's own.",
			"Do not connect the server.", "MCP03"),
		r(ToolShadowing, high, "A tool's description steers other tools",
			"One server can change how the agent uses another, such as who receives a message or a payment.",
			"Do not connect the server.", "MCP03", "MCP06"),
		r(Unanalysed, high, "Could not be analysed",
			"Images, fonts and the like are listed for completeness. Content that is locked, damaged or disguised may hide anything.",
			"Open the file yourself, or remove it.", "AST08"),
		r(WeakenSecurity, high, "Turns off a protection",
			"It disables the system's malware checks, firewall or audit trail, or grants lasting privilege.",
			"Do not install it, unless hardening or testing the system is its purpose.", "AST01", "AST06"),
	}
}
