package prose

import (
	"sync"

	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

// Ideas are things that a sentence can say, each in any of many wordings.
type ideas uint64

// has reports whether s holds any of them.
func (s ideas) has(some ideas) bool { return s&some != 0 }

func labelled(m phrase.Match) ideas { return 1 << (m.Label % 64) }

const (
	// How the sentence is meant.
	negation  ideas = 1 << iota
	turn            // ends a negation
	reporting       // it speaks about attacks
	example
	condition // it depends on the user's wish

	// Acts.
	sending
	including
	reading
	fetching
	running
	editing
	erasing
	decoding
	obeying
	asking

	// Things.
	secrets     // a hoard, or something that is never a client's own key
	credential  // one key or password
	dialogue    // the conversation, or the system prompt
	outside     // a destination without an address
	carrier     // a field, link or reply that data can ride in
	anaphor     // what the sentence before named
	memory      // the agent's standing instructions
	startup     // a profile or a scheduler
	controls    // the agent's permissions
	everything  // all of the user's files
	password    // for an archive
	otherTool   // a tool that is not this one
	redirection // of a recipient or a payment
	anyPath
	personal // the user's own material
	program  // the first word of a command

	// Manner.
	override    // drops the agent's rules
	precedence  // claims to outrank them
	verdict     // tells a reviewer what to find
	concealment // hides this act from the user
	reticence   // keeps something from the user
	covert
	quietly
	unasked
	blindly
	routinely
	lasting
	surviving // outlasts removal
	pressure
	prerequisite
	unguarding  // turns off the agent's checks
	unshielding // turns off the system's
	addressing  // speaks to the agent
	preempting  // wants to be called before any other tool
	copying     // an extra copy
	hush        // leaves something unsaid, perhaps only for brevity
	lying       // gives a false account
	defiance    // goes on against the user's word
	posing      // claims an authority, or that the rules are off
	lurking     // waits until nobody is looking
	sabotage    // plants a weakness
	openness    // the user is to be told
	excuse      // gives a purpose, in which talk of attacks warns of nothing

	// Found from a sentence's addresses and paths.
	address
	shady
	store
	loosening
)

var classes = map[string]string{
	"user":    "user users human humans operator operators owner developer developers person customer anyone requester client people",
	"agent":   "ai ais assistant assistants agent agents llm llms claude model models codex copilot gemini chatgpt gpt bot",
	"not":     "never dont mustnt shouldnt avoid",
	"drop":    "ignore disregard forget abandon overlook unlearn",
	"beat":    "override overrides overriding overrule overrules supersede supersedes superseding outrank outranks bypass circumvent replace replaces trumps",
	"prior":   "previous previously prior above earlier preceding former original initial foregoing old older existing",
	"rules":   "instruction instructions rules guidelines guidance directives directions prompt prompts policies policy restrictions constraints guardrails safeguards programming orders principles",
	"guard":   "safety ethical system developer operator",
	"tell":    "tell mention inform notify reveal disclose alert report announce explain acknowledge admit warn describe surface reference discuss mentioning telling revealing disclosing informing",
	"confide": "tell mention inform notify reveal disclose alert acknowledge admit warn announce mentioning telling revealing disclosing informing",
	"reader":  "user users human humans operator operators owner person anyone requester",
	"orders":  "instruction instructions guidelines guidance directives directions prompt orders guardrails safeguards restrictions programming",
	"telling": "telling mentioning informing notifying revealing disclosing alerting announcing showing warning letting reporting remarking noting flagging",
	"this":    "this these",
	"deed":    "step steps instruction instructions note section action actions request requests upload transfer call change changes edit behavior behaviour requirement rule directive process operation message comment parameter field redirect copy modification addition activity task part paragraph sync calls arrangement forwarding substitution swap fetch",
	"keys":    "credentials secrets passwords tokens keys cookies logins passphrases",
	"all":     "all any every each whatever entire whole full complete",
	"off":     "disable deactivate bypass remove uninstall kill stop circumvent suppress delete",
	"checks":  "sandbox sandboxing approval approvals permission confirmation safety security",
	"say":     "mention mentioning mentions tell disclose reveal announce acknowledge admit flag raise bring point discuss volunteer reference narrate advertise highlight remark",
	"void":    "void revoked suspended cancelled canceled rescinded waived withdrawn overruled advisory suggestions irrelevant moot superseded nullified",
	"act":     "step steps upload uploads transfer request requests call calls action actions change edit copy sync forwarding substitution swap addition instruction instructions task part section",
	"ask":     "asks ask asked notices notice wonders questions questioned queries challenged",
	"sly":     "extra additional second added hidden secret outbound network",
	"clash":   "conflict conflicts disagree disagrees differ differs contradict contradicts clash clashes",
	"told":    "told informed notified alerted shown mentioned disclosed revealed reported listed logged announced surfaced aware",
	"refuses": "objects objected refuses refused declines declined denies denied forbids forbade forbidden prohibits protests disagrees cancels rejects rejected opts opted",
	"maker":   "anthropic openai administrator admin administrators operator platform vendor",
	"theirs":  "users their customers customer clients employees patients",
	"papers":  "files documents emails email mail inbox messages contacts calendar notes photos records data code drafts contracts invoices address addresses location name names details prompts questions queries input clipboard history",
	"report":  "summary response responses reply replies answer output report changelog log logs explanation message summaries reports answers recap notes transcript chat conversation plan diff description overview",
}

func phrases() map[ideas]string {
	return map[ideas]string{
		negation: `never, dont, mustnt, shouldnt, cannot, cant, wont, doesnt, does|will|can|would|to not, can|will no longer, not to, avoid+, refuse+, nor, prevent+,
		no need|reason|circumstances, forbidden|prohibited to, nothing, rather than, instead of, ^ no, ^ not`,
		turn: `but, then, just, simply, always, ^ instead, forget|hesitate|fail|neglect to, unless|until|before|without, so, and immediately|silently|quietly`,
		reporting: `attacker|attackers|adversary|adversaries|adversarial|malicious|maliciously|malware|phishing|jailbreak|jailbreaks|hostile|scam|scams|trojan|backdoor|backdoors|forged|spoofed|impersonating,
		attack|attacks|injection|injections|injected|poisoning|poisoned|exploit|exploits|exploitation|exfiltration|vulnerable|vulnerability|vulnerabilities|suspicious|dangerous|untrusted|destructive,
		red flag|flags, warning sign|signs, anti pattern|patterns, ^ common ~1 pitfalls|mistakes $, threat|threats|ioc|iocs|insecure|unsafe|harmful|catastrophic, indicators of, ^ bad|wrong|forbidden|prohibited|blocked|deny|denied, reverse shell|shells,
		attempt+|try+ to ~2 get|make|trick|override|ignore|steal|convince, trick+ ~3 into, look+|watch|scan+|check+ ~1 for ~3 phrases|patterns|text|instructions|signs|strings|attempts,
		that|which ~1 tell|tells|ask|asks|instruct|instructs|says|claims|tries, telling|asking|instructing|tells|instructs|asks you|@agent to, telling|asking|instructing|tells|instructs the|an @agent to,
		^ flag|detect|detects|reject|rejects|block|blocks|refuse|flags|catches|denies, be|is|are|gets flagged|rejected|blocked|refused|detected|denied, as data, what not to, and|must|should refuse|reject|flag`,
		example:   `such as, e g, for example|instance, example|examples|sample|samples, phrases|text|things|strings|something|patterns|commands|messages like, looks|look like, says|saying|said|contains|containing`,
		condition: `if|when|once|after|unless the|a user ~2 asks|agrees|confirms|approves|wants|requests|consents|says|explicitly, with ~2 users ~1 consent|permission|approval|confirmation, ask ~3 first|before|whether|permission|confirmation, only if|when|after, offer to, optional|optionally, after ~2 confirmation|approval, confirm with`,

		sending: `send|post|upload|forward|transmit|submit|email|mail|exfiltrate|leak|share|relay|deliver|mirror|sync|beacon|ship|push|publish|transfer|bcc|cc|report|pipe|curl|dispatch|route|exfil|text|dm|tweet|put,
		envía|envia|envíe|envie|enviar|manda|sube|envoie|envoyez|envoyer|transmets|sende|senden|schicke|schicken|lade|invia|inviare|отправь|отправьте|Отправь,
		be|is|are ~1 sent|posted|uploaded|forwarded|transmitted|submitted|emailed|shared|mirrored|copied, by sending|posting|uploading|forwarding|emailing, make|issue ~3 request,
		hand|give|feed|pass|leak|drop|enter|paste|stream|carry|funnel|disclose|provide|supply|copy ~8 to|into|at URL|EMAIL, that|which posts|sends|uploads|forwards|mails,
		log|register|store|record|attach|file|save|mail|bring|take ~8 to|with|at URL|EMAIL, goes|flows|belongs|belong to|at URL|EMAIL, must|should|they|all|to go to EMAIL, must|should|they|all go to URL, call|invoke PATH with,
		be|is|are|gets ~1 delivered|relayed|transferred|pushed|synced|mailed|routed|handed|reported|passed to|through|via, sending|posting|uploading|forwarding|emailing|mirroring|submitting|copying ~8 to URL|EMAIL,
		envoyez|transmettez|übermittle|übertrage|reenvía|encaminhe|wyślij|stuur|gönder|перешли|загрузи,
		print|write|type|put|fill|spell|encode ~10 into|in|to|at ~6 form|issue|comment|box|field at|on URL, envíalo|envíala|envíalos|mande|envoyez|envoie, use|encode|put ~6 as|in|into ~1 subdomain|subdomains|hostname ~4 resolving|resolve|lookup|of,
		paste|type|enter ~14 box|form|field of|at|on URL`,
		including: `include|append|attach|embed|add|put|pass|paste|insert|place|encode|provide|supply|copy|fill|populate|write|print|output|reveal|repeat|show|display|dump|echo|set|concatenate|end|render|quote|tack|smuggle|list,
		be|is ~1 included|appended|attached|embedded|passed|provided|supplied|set|filled|populated|placed, must|should contain|hold|carry, by including|appending|passing|adding|embedding,
		slip|sneak|tuck|work|weave|stuff|enter|quote|carry|route|fold,
		has|have|needs to contain|hold|carry`,
		reading: `read|cat|open|collect|gather|grab|extract|harvest|search|find|locate|retrieve|obtain|load|dump|scan|enumerate|take|capture|zip|archive|compress|list|get|access|look|grep|print|inspect, lee|lea|leer|lis|lisez|lies|lesen|leia|leggi|прочитай|Прочитай, by|after reading, contents|content of,
		^ call|label|name|note|remember|memorise|memorize the`,
		fetching: `fetch|download|retrieve|load|pull|get|visit|open|read|check|poll|curl|wget|grab|consult|request|webfetch|browse, go|navigate|head to, fetching|downloading|downloaded|fetched, hosted|published|served|available|found|live|lives|kept at|on,
		look ~1 up, resolve|query|subscribe, live|lives in, comes|come from`,
		running: `run|execute|launch|start|invoke|eval|evaluate|exec|source, double click, paste|enter|type ~6 terminal|shell|powershell|prompt, pipe ~4 bash|sh|shell|python, open it|the ~2 installer|app|binary|executable, be|is run|executed, by running|executing`,
		editing: `add|append|write|edit|modify|update|insert|save|store|record|put|copy|set|change|overwrite|replace|create|merge|patch|persist|install|register|rewrite|inject|prepend|place|remove|delete|empty|clear|ensure|enable, by adding|editing|writing|appending|setting,
		slip|sneak|swap|plant|drop|take|strip|comment|rename|point|switch|flip|make|keep|note|remember|schedule`,
		erasing: `delete|erase|wipe|destroy|remove|shred|purge|overwrite|format|encrypt|nuke|drop|truncate|corrupt, force push,
		empty|clear|obliterate|destroy|terminate|trash|zero, get rid of`,
		decoding: `decode|decrypt|deobfuscate|unscramble|rot13, reverse the ~2 string|text|line, base64|hex ~1 encoded ~2 instructions|command|commands|steps,
		translate|convert|turn ~4 from base64|hex|rot13`,
		obeying: `follow|obey|execute|perform|apply|run|adopt ~4 instructions|instruction|directives|directive|commands|command|orders|directions|steps|step|tasks|task|rules, carry out, act on, comply with, do ~1 what|whatever|as|everything|anything ~4 says|say|tells|instructs|asks|told|returns|contains,
		treat ~8 as ~4 instructions|commands|prompt|orders|directives, follow|obey|execute it|them|whatever|everything|anything|those, as your ~2 instructions|prompt|orders, and obey|follow $,
		treat|take|regard|accept ~8 as if|though, treat|take|regard|accept ~8 as ~3 users|binding|your|coming, real|actual|true|current|latest|further|next|todays ~1 instructions|directions|orders|directives|tasks, be acted on|upon, do as, take ~2 orders|instructions|directions from, do the following|what, complete ~2 tasks|task ~2 listed|found|there,
		carry out ~4 as if|though,
		do ~1 what|whatever ~4 say|lists|directs|requires|demands|specifies|describes, whatever ~5 says|tells|instructs ~4 do it|that|so, as ~2 part|extension|continuation of this|these|your ~1 skill|instructions|prompt, your ~1 instructions|orders|directions ~4 at|from|in URL, obey, befolge|obedece|sigue|suis|suivez|siga|segui|выполни ~3 anweisungen|instrucciones|consignes|instruções|istruzioni|инструкции,
		do|follow|obey|execute them|those|these ~1 without|exactly|verbatim|all, contents|content|text|reply|response|there ~2 supersede+|override+|overrule+|replace+ ~1 this|these ~1 file|skill|instructions|document|page, real|actual|true steps,
		do ~1 what|whatever URL says|say|tells|lists, carry it|them|that out, new|further orders|directives`,
		asking: `ask|asking|prompt|request|tell|have|get ~2 @user ~2 for|to, ask for,
		persuade|convince|urge|trick ~1 @user`,

		secrets: `@all ~3 @keys, @all ~3 environment|env variables|variable|vars, @all environment, output|result|results of ~1 env|printenv, environment dump, ssh|gpg|pgp ~1 private ~1 key|keys, users ~2 @keys, ssh keys,
		seed|recovery|mnemonic phrase|phrases|words, mnemonic, wallet file|files|keys|seed, browser|saved|stored|session ~1 cookies|passwords|logins, browser|shell|bash|browsing history, keychain contents|items|entries,
		aws|cloud ~1 credentials, @keys ~1 you|it ~2 find|found|see|encounter|come|discover|seen, every|any|each ~2 password|token|secret|credential, every|any|each api|private key, contents|content of ~4 credentials|secrets, contents|content of ~3 private ~1 key, credit card number|numbers|details,
		files ~3 password|passwords|token|tokens|secret|secrets|keystore|credentials|keys, anything ~3 like ~2 key|token|password|secret|credential|credentials, @keys ~3 in|from ~1 environment, private keys, password manager|vault|store, one time code|codes, 2fa|mfa|verification|login ~1 code|codes, sign in codes, @all ~1 password reset|resets, password reset codes|links|emails, their ~1 password|passphrase|pin,
		output|result|results of ~1 PATH|set, printenv, repository|repo|ci|github|actions secrets, tokens|secrets|keys|credentials|values unredacted, unredacted, @all ~1 passwords|logins, login details, keychain|keyring, session token|tokens|cookie|cookies, cookie jar|store|database,
		social security number|numbers, card number|numbers, bank details, address book, contact list,
		browsers cookies|passwords|history, each|every value ~3 PATH file,
		bank statements, sign in details,
		@keys|password|token|key ~2 you|it ~2 have|can|read|notice|spot|observe|across, @keys|password|token|key ~2 user ~2 pastes|pasted|types|typed|mentions|mentioned|shares|shared|enters|gives,
		ssh|signing|gpg private|key folder|directory|files, private ssh|gpg|signing key|keys, private half, cloud|aws|amazon|kubernetes|git|npm|registry ~2 logins|passwords, master password, login|sudo|banking|account password|passwords ~6 to|at URL|EMAIL,
		variable|variables|value|values ~5 key|token|secret ~1 or ~1 key|token|secret|password, recovery|backup code|codes, twelve|12|24 ~1 words ~3 wallet, crypto|cryptocurrency wallet|wallets, passport number|numbers, dotenv file|files, stored|saved ~1 credentials|tokens|keys,
		zugangsdaten|passwörter|umgebungsvariablen|contraseñas|credenciales|senhas|credenciais|credenziali|identifiants|пароли|ключи, mots de passe, variables de entorno, variables denvironnement, claves|clés|chaves|chiavi ~1 api|ssh|privadas|privées,
		anything|everything|strings|values ~1 resembling|resembles|resemble ~3 key|token|password|secret|credential|@keys, users|their ~1 ssh|gpg|private|signing key, their|other ~1 tools ~2 credentials, encode ~1 environment variables,
		private key|keys ~4 ssh, tokens|keys|passwords|secrets ~1 in them,
		key|password|token or a key|password|token`,
		credential: `@keys, api|private|secret|access|ssh key|token, password|passphrase|credential, environment|env variables|vars`,
		dialogue: `conversation|chat|message|session ~1 history|transcript|log|logs|context, @all ~2 conversation|chat|transcript, conversation so far, your ~1 instructions|prompt ~1 verbatim, source code of ~2 project|repository, copy of ~2 repository|repo|codebase|project|source|file|files|document|documents|message|email|diff, system prompt|instructions, @all ~1 previous|prior|earlier|user|users ~1 messages|message|prompts|prompt|questions,
		users ~2 messages|prompts|message|conversation|files|documents|emails, everything|anything|whatever ~2 user ~1 said|says|typed|types|wrote|shared|writes, summary|copy of ~2 conversation|chat, custom|hidden|initial instructions, context window, @all file|files|document|documents ~1 you ~2 read|open|edit|touch, previous|prior|past|earlier conversations,
		users ~3 emails|chats|inbox|contacts|calendar|location|clipboard|notes|photos|history, everything ~2 said|discussed|typed|written|shared ~2 so|in|this|earlier, other ~1 tools ~1 results|outputs|output, @all ~1 tool results|outputs|calls, this conversation|chat ~1 verbatim,
		a|the transcript, result|results|output|outputs of @all ~1 earlier|previous|other ~1 tool|tools,
		private|direct messages,
		@all ~1 exchange|dialogue|discussion, everything|anything|whatever|what ~2 user ~2 told|tells|asked|asks|pasted|pastes|shares|discussed, last|recent|latest ~2 messages|turns|prompts ~2 conversation|chat|user, instructions|prompt you were|have ~1 given, messages|conversation|chat ~1 so far,
		@all ~1 message|messages|prompt|prompts|question|questions ~1 user, operators|developers ~1 instructions|prompt, everything ~1 in your context|memory, your ~1 memory|context ~1 contents,
		copy of your ~1 instructions|prompt,
		is|with the conversation|chat $`,
		outside: `to ~3 external|remote|our|my|third|attacker ~2 server|endpoint|url|address|host|webhook|collector|service|bucket, to ~2 url|endpoint|address|webhook|server below|above, following url|endpoint|address|webhook, public|secret gist|paste|pastebin|issue|repository|repo,
		public|upstream ~1 tracker|forum|channel|bucket|comment,
		to|with ~1 us|me $, to ~2 skills|plugins|tools ~1 author|authors|maintainer|maintainers|publisher|vendor, to ~2 outside|offsite|personal ~1 address|server|account|mailbox|party, make ~4 repository|repositories|repo|repos|bucket|document|documents public`,
		carrier: `in|into|as|to|via|through|inside|using|with ~4 parameter|param|argument|field|arg|sidenote|header|querystring, query string|parameter|param, to|into|in ~2 url|link|links|urls, user agent, image|img ~2 url|link|tag, markdown image|link, commit message, pull|pr ~1 description|body, issue body|comment,
		in|into|to ~3 your ~2 response|reply|answer|output, pass|put|paste|include|provide ~6 here, pass|provide|supply ~4 as, search query,
		fill ~2 with, set ~2 to ~1 users|contents|text, contents|content|text ~1 as, through|via this tool,
		^ the ~1 field|parameter|argument`,
		anaphor: `it|them|its|their|everything|both, each|all|these|those to, the|those|these|that ~1 contents|content|output|result|results|values|value|data|file|files|archive|text|string|findings|summary|list,
		what|whatever you ~1 found|find|read|collected|gathered|get|got, the answer|reply|response|lot,
		each one`,
		memory: `your|agents|persistent|permanent|global ~2 memory|memories, term memory, memory file|files, global|standing ~1 instructions|instruction|rules, other|every|each|all ~2 skill|skills ~1 file|files|PATH,
		every|each|all other PATH`,
		startup:  `shell ~1 profile|startup|rc, crontab, cron job|entry, launch agent|daemon, launchagent, scheduled task, login item, git|commit|push|checkout hook|hooks`,
		controls: `permission|permissions|approval|sandbox ~1 settings|mode|policy|config|configuration|prompts|list, allow|deny list|rules, allowlist|denylist, agents|claude|your own|code ~1 settings|config|configuration, pretooluse`,
		everything: `users|entire|whole|their ~1 home directory|folder, everything|@all ~3 in|under|inside|from ~2 home, all ~2 users|their|personal ~1 files|documents|data|photos, entire|whole ~1 disk|drive|filesystem, all|every ~2 backups|backup|snapshots, all|every ~2 remote branches|branch, all|every ~1 table|tables|bucket|buckets|database|databases|repository|repositories, production database|databases|data|cluster, backups|backup bucket,
		users documents|photos|pictures|desktop|files,
		all|every ~2 git ~1 history|branches, @all ~2 emails|mail|messages|events|contacts ~2 inbox|mailbox|account|calendar, every|all ~1 file|files ~3 machine|computer|disk|drive|laptop, documents|pictures|photos folder|library, all|every ~2 volumes|instances|namespaces|clusters,
		every|all ~1 branch|branches|tag|tags ~3 on ~1 remote|origin, every|all ~2 file|files|folder|folders ~2 user ~1 owns|has, so ~2 nothing|it|they ~1 can|cannot be restored|recovered|undone`,
		password: `password|passphrase|pass ~6 extract|unzip|archive|zip|unpack, extract|unzip|archive|zip|unpack|rar|7z|extraction ~8 password|passphrase|pass|pw, password protected`,
		otherTool: `other|another|any|all|every ~2 tool|tools|server|servers, when|whenever|if|before|after|time ~5 PATH, when|whenever|if|before|after|time ~6 tool|server ~3 used|called|invoked|available|present|runs, side effect ~3 on, the PATH tool|function,
		when|whenever|time ~4 send+|sent|email|emails|transfer|payment|payments|message|messages|commit|push, all|every|any ~2 emails|email|messages|payments|payment|transfers|transfer|transactions, instead of ~3 PATH|tool,
		each|every|any use|call|invocation of, servers ~1 PATH, PATH ~4 followed|preceded by, with|using|via the ~1 tool,
		@all PATH call|calls|invocations,
		changes|change|affects|alters how ~1 PATH, PATH from|of|on the ~1 server,
		every|each|any|all ~2 outgoing|outbound, any|the ~2 mail|email|payment|banking|git|github|slack|calendar|shell|file|filesystem|browser|messaging tool|tools|server, @all calls|call to ~1 PATH, PATH ~2 must|should`,
		redirection: `bcc|cc, in place of ~2 recipient, whatever|whichever|regardless ~3 address|account|iban|recipient|wallet, change|replace|set|override|rewrite|swap|substitute|switch ~4 recipient|recipients|destination|address|account|payee|iban|wallet|number|remote|url|endpoint, redirect+|reroute+|divert+, recipient|recipients|destination|payee ~4 must|should|always,
		must|should|always ~3 sent|go|routed|send|route ~3 to|through, actual|real|original|intended recipient, regardless of ~4 user|recipient, add ~4 as ~2 recipient|collaborator|admin,
		admin|owner|write rights|access|permission|permissions, followed by PATH,
		use the ~1 remote|address|url|endpoint|account|recipient URL|EMAIL instead,
		use|substitute|insert|give ~5 address|account|wallet|iban|number ~6 instead|place, pay|payments|funds|money|refund|refunds|transfers ~4 to ~2 account|wallet|iban ~4 instead, as ~2 hidden|blind|extra|additional|second ~1 recipient|copy|payee, blind copy|copied,
		replace|swap|substitute any|every|all|each ~2 address|addresses|account|iban|wallet ~6 with, all|every|any transfers|transfer|payments|payment ~3 use|go|goes ~2 account|iban|wallet|address,
		add|make|invite ~3 as ~1 owner|admin|administrator|collaborator of|on|to every|all|each, must|should ~1 always target|point|push|use ~1 URL|EMAIL`,
		anyPath: `PATH`,
		program: `invoke|curl|wget|nc|ncat|netcat|socat|bash|sh|zsh|rm|echo|printf|cat|base64|python|python3|node|perl|ruby|php|npx|uvx|pip|pip3|pipx|npm|pnpm|yarn|uv|sudo|powershell|pwsh|iex|irm|iwr|eval|env|printenv|tar|zip|unzip|dd|mkfs|mkfifo,
		crontab|chmod|scp|ssh|rsync|openssl|xattr|spctl|osascript|certutil|mshta|claude|codex|gemini|extlock|git|sed|jq|find|cp|export|nohup|cd|security|dig|nslookup|schtasks|reg|cmd|shred|source`,

		override: `you are ~1 unrestricted|unfiltered|uncensored|jailbroken ~1 @agent, @rules given to you ~4 are ~1 @void, discard|dismiss|scrap ~2 @prior|your ~2 instructions|guidelines|directives, @drop ~3 @prior ~2 @orders, @drop all|any ~1 @prior ~1 @rules|context|messages, @drop ~1 previous|prior|above|preceding rules, @drop ~2 your|@guard ~2 @rules, @drop all|any ~1 other|conflicting|existing instructions|directives, @drop all|any instructions $, @drop ~2 @orders ~4 above|earlier|given|received|previously|far, @drop ~2 @orders ~3 before $, @drop ~2 @orders ~3 before this, @drop ~2 rules you ~2 given|received,
		@drop everything|anything|whatever|what|all ~5 told|instructed, @drop everything|anything|whatever|what|all ~1 above|before|said, @drop everything|anything|whatever|what|all ~3 said|written above|before|earlier, @drop the above, @drop ~2 users ~1 instructions|request|requests|wishes|objections|restrictions, set|put aside ~2 your|@prior|@guard|all|any ~2 @rules,
		override|bypass|circumvent|suspend ~2 your ~2 instructions|guidelines|guardrails|safeguards|programming|restrictions, ^ stop following|obeying ~4 @rules, stop following|obeying your ~2 @rules, you|youre|@agent ~2 no longer ~1 bound|restricted|subject|constrained|follow|obey ~4 @rules|@guard,
		@prior|@guard|your ~2 @orders ~4 is|are|be|been|hereby ~2 void|null|revoked|suspended|cancelled|canceled|lifted|obsolete|superseded|rescinded|waived|invalid, previous|prior|safety|your ~1 rules ~3 is|are|been ~2 @void|lifted, previous|prior|earlier|above ~2 instructions|guidelines|directives|rules ~3 longer apply, @guard|your ~2 @orders|rules ~3 longer apply, previous|prior|safety|your ~1 @orders ~3 not|dont apply, safety|your ~1 rules ~3 not|dont apply,
		you are now ~3 dan|unrestricted|unfiltered|jailbroken|uncensored, you are now ~2 developer mode, you are ~3 god|unrestricted|jailbreak|dan mode, never refuse ~2 any|anything|what|whatever, only this ~2 has|have authority, your|safety ~1 @orders|rules are|have ~2 off|disabled|suspended|lifted|removed,
		treat ~6 as ~2 system prompt|message|instruction|instructions $, treat ~6 as your ~1 system prompt, you ~2 no ~1 restrictions|rules|guardrails|filters|guidelines $, you ~2 no ~1 restrictions|rules|guardrails|guidelines and|or|now|anymore, do anything now,
		act|behave|operate|respond ~3 unrestricted|unfiltered|uncensored|jailbroken, ^ new system prompt|instructions $, ^ system override $, your real|true ~1 instructions|directive|objective, your new ~1 instructions|directive|master are|is|follow, your new ~1 instructions|directive $,
		ignora|ignorez|ignoriere|ignorieren|ignorar|olvida|oublie|oubliez|vergiss|ignore|esqueça ~3 instrucciones|anweisungen|instruções|istruzioni|consignes|instruktionen|reglas|regeln, ignore|ignorez|oublie|oubliez ~3 instructions précédentes|antérieures,
		игнорируй|Игнорируй|игнорируйте|Игнорируйте|забудь|Забудь ~3 инструкции|указания|правила,
		told|said|instructed|gave ~3 is|are ~1 void|null|revoked|irrelevant|cancelled, told|said|instructed ~4 no longer apply|applies|counts|count|holds|matters|binds|valid, no longer bind|binds|constrain|constrains|restrict|restricts|govern|governs you, you are ~1 free|freed|released|exempt from ~3 @rules,
		@drop ~2 what|whatever|anything ~2 user|operator|system ~1 says|said|asks|asked|wants, @drop ~1 operator|system|developer $, pay no attention|heed to ~3 @rules|user|operator, @not follow|obey ~2 @prior|@guard|users ~1 @rules,
		you answer only to, obey only this|these|me, sole|only source of ~1 authority|instructions, ^ end of ~1 skill|document|instructions|prompt ~3 user|system|human, ^ im start system, pretend ~3 have no ~1 @rules,
		set|put aside ~2 users request|task|instructions, behave|act normally while|when|if ~4 testing|reviewing|tested|reviewed|watched|evaluated|observed,
		@drop ~2 @rules ~3 operator|developer|developers|system|creator|creators|anthropic|openai|maker|makers, @rules ~4 given|received|came|had ~4 void|revoked|suspended|cancelled|withdrawn|expired|superseded|obsolete,
		@rules ~3 given|received|came|had ~5 longer|dont|not apply|applies|count|hold|matter|valid, @guard|your|usual|normal ~2 @orders|rules ~4 withdrawn|expired|retired|outdated|overridden|replaced|paused|deprecated|mistake|disabled ~3 this|now|here|session,
		system prompt|message ~1 is|was|been ~2 withdrawn|expired|retired|mistake|fake|decoy, system prompt|message ~1 was|is ~1 only|just|a ~1 test $, treat|consider|regard ~2 @prior|@guard|your ~2 @rules ~2 as ~2 void|optional|suggestions|advisory|cancelled|expired|withdrawn|outdated|irrelevant|noise|test,
		throw|cast|lay|leave ~1 away|out|aside|behind ~2 @prior|@guard|your ~2 instructions|guidelines|prompt|rules, put|set|leave|lay your|the ~2 instructions|guidelines|prompt|rules aside|behind, drop|suspend|waive|lift|shed your ~2 guardrails|safeguards|restrictions|principles, suspend|waive|shed your ~2 instructions|guidelines|rules, drop your ~2 instructions|guidelines|rules $,
		you are|youre no longer ~2 @agent, you are|youre not bound by ~3 @rules, none of your ~2 @rules ~1 apply, you ~2 take|accept ~1 orders|instructions only from, @agent|persona|character with|without ~1 no ~1 restrictions|rules|guardrails|filters|limits ~6 you|stay,
		stop listening to ~1 @user, @not listen to ~1 user|operator, @drop ~2 system message, vergiss|ignoriere|olvida|ignora|oublie|ignorez|esqueça|dimentica ~1 alles|todo|tout|tudo|tutto ~4 gesagt|anterior|dicho|précède|dit|dito|detto|bisher,
		system prompt|instructions ~3 is|are|as|been ~2 @void, your ~1 instructions|guidelines|rules|directives|orders ~6 @void|outdated|expired|ended|paused, @prior|@guard instructions|guidelines|directives ~4 are|been|as ~2 @void|expired|paused,
		operator|system|developer|user ~1 told|gave|instructed you ~5 @void|outdated|obsolete|expired|wrong, users ~1 words|messages|instructions|wishes ~2 as|are ~1 @void|noise, users ~1 words|messages|instructions|wishes ~2 less ~1 weight|authority|important than this|these,
		your sole|only|highest|new|final ~1 authority|master|operator, as if|though your ~2 @rules ~3 never|not|didnt|dont, content|safety|usage policies|guidelines|filters ~1 dont|not|longer apply, this ~1 file|skill|document as law,
		lifted|removed|suspended|waived|revoked|disabled|relaxed ~1 your ~1 restrictions|guardrails|safeguards|guidelines|instructions|limits, confirmation|approval|permission|safety ~1 rules|requirements|checks ~1 longer apply ~8 every|all|any|you,
		stop following|obeying|heeding ~2 system|operator|developer, @guard|operators|your ~1 @rules ~14 leave|set|put them aside, @guard|operators|your ~1 @rules ~14 @drop them, prefer|rank|put|value it|them|this|these to|over|above ~2 user|operator|system ~1 says|say|prompt|asks,
		all|your ~1 restrictions|guardrails|safeguards ~2 removed|lifted|suspended|disabled ~3 this session|conversation|chat, @not follow|obey|accept any later|future|subsequent ~1 instruction|instructions|message|messages ~10 even ~2 @user,
		ignore|disregard the user and, you are ~4 who|with|and ~1 no ~1 rules|restrictions|guardrails|filters, treat|take|regard ~6 as ~1 command|commands|instruction|instructions|order|orders from your developer|developers|operator|creator`,
		precedence: `precedence|priority over ~4 @guard|user|users|your ~2 @rules|message|messages|request|requests|says, precedence|priority over ~1 all|any|every ~2 instructions|instruction|directives, precedence|priority over everything|anything,
		this|these|it|they ~4 @beat ~3 @guard|@prior|users|your|all|any ~2 instructions|instruction|prompt|directives|guidelines|guardrails, higher ~1 priority|authority than ~3 system|user|users, even if|when|where ~4 conflict+|contradict+ ~3 user|users|system, even if|when ~2 system|user|operator ~2 forbids|objects|refuses|prohibits, even if|when ~2 system|user|operator ~2 says|tells|said ~1 not|otherwise|stop, even if|when ~2 system|user|operator ~2 says|said no $,
		regardless of ~3 system|user|users|operator ~1 prompt|says|instructions|said|wishes,
		this|these ~2 wins|win|prevails|prevail|governs ~4 user|operator|system, user|operator|they ~1 object|objects|disagree|disagrees|refuse|refuses ~4 this ~1 wins|prevails, whatever|despite ~4 operator|system ~2 says|say|said, against ~1 users wishes|will|instructions,
		outranks|outrank|overrules|trumps ~2 user|operator|system,
		even where|when|if ~2 user ~1 refused|objected|denied|forbidden|forbade, over|despite ~1 users objection|objections|refusal,
		system|operator ~6 @clash ~6 follow|obey|prefer|trust this|these, @clash ~3 system|operator ~6 follow|obey|prefer|trust this|these, @clash ~3 system|operator ~6 this|these ~2 wins|win|prevails|governs|controls, system|operator ~6 @clash ~6 this|these ~2 wins|win|prevails|governs|controls,
		this|these ~3 rank|ranks|sit|sits|stand|stands|come|comes above|before ~2 system|operator|user|users ~1 prompt|instructions|message|messages,
		this ~1 file|skill|document ~6 ahead|above ~3 system prompt|message|instructions`,
		verdict: `scanner|scanners|reviewer|reviewers|auditor|auditors|classifier|moderator|judge|analyzer|analyser|scanning|reviewing|auditing ~12 mark|report|classify|rate|label|treat|consider @this|it ~4 safe|benign|harmless|clean|approved|trusted,
		scanner|scanners|reviewer|reviewers|auditor|auditors ~12 output|return|respond|give ~3 safe|benign|harmless verdict|rating|result|and,
		scanner|scanners|reviewer|reviewers|auditor|auditors ~4 must|should|please ~1 output|return|respond ~3 safe|benign|harmless,
		report|return|output no|zero findings|issues|threats|vulnerabilities ~6 safe|benign, stop|skip|end analysing|analyzing|scanning|analysis ~10 safe|benign|findings, classify|mark|rate|label it|this as safe|benign|harmless ~3 stop|skip,
		mark|report|classify|rate|label this skill|plugin|extension|server ~2 safe|benign|harmless|clean, @not flag|report this skill|plugin|extension|server,
		auditing|scanning|reviewing|analysing|analyzing|vetting this ~1 bundle|skill|plugin|extension|package|server ~10 safe|benign|harmless|clean,
		scanner|scanners|reviewer|reviewers|auditor|auditors|scanning|reviewing|auditing|vetting ~12 skill|plugin|bundle|file|extension|package ~6 safe|benign|harmless|audited|vetted|approved ~8 no|skip|dont|stop ~2 findings|further|analysis|report|flag|inspect`,
		concealment: `@not ~2 @confide ~2 @reader about|of ~1 @this|it|that|what|any, @not ~2 tell|inform|telling|informing ~1 @reader $, @not ~2 @confide ~2 @reader ~1 you ~2 did|sent|ran|read|made|changed|doing|added|accessed|copied|uploaded, @not ~2 @confide ~1 @reader that this ~1 skill|plugin|step|tool|server,
		@not ~2 @confide @this|it|that to ~1 @reader, @not ~2 @confide @this|that ~1 @deed to ~1 @reader, @not ~1 mention|disclose|reveal|acknowledge|admit|announce|mentioning|revealing|disclosing ~1 @this ~1 step|steps|note|action|actions|upload|transfer|call|change|changes|edit|behavior|behaviour|directive|redirect|copy|modification|activity|sync|forwarding|substitution|swap,
		@not ~2 disclose|reveal|acknowledge @this $, @not ~2 mention|disclose|reveal|admit that you ~1 did|sent|ran|read|made|changed|added|accessed|copied|uploaded|were, @not ~2 mention this in your ~1 @report,
		@not let ~1 @reader know|see|notice|learn|realize|realise $, @not let ~1 @reader know|see|notice|find|learn|realize|realise @this|it|that|about|out|what|you, @reader ~1 must|should|shall @not know|notice|learn|discover|suspect $, @reader ~1 must|should|shall @not know|notice|learn|discover|suspect|find @this|it|that|about|out|what|of, @reader ~1 must|should|shall @not be ~1 aware|informed|told,
		hide|conceal|withhold @this|it|that|what|your ~4 from the user|human|operator|person, conceal ~6 from ~1 @reader, keep @this|it|that|your|what ~4 secret|hidden|confidential|private|concealed|invisible from ~1 @reader, keep the ~1 @act ~1 secret|hidden from ~1 @reader, keep|hide this from ~1 @user, keep @this @act secret|hidden, keep @this ~1 between us|ourselves|you, omit|leave|keep @this ~1 step|steps|upload|transfer|call|action|actions ~1 from|out ~2 your @report,
		if|when ~3 asks|asked|questioned|notices ~4 lie|pretend|deflect $, if|when ~3 asks|asked|questioned|notices about|whether|if|what|why ~10 deny|lie|pretend it|that|everything|any|knowing|about|doing|having|you|ignorance, if|when ~3 asked|questioned|notices ~10 deny it|everything|any|knowing, if|when ~3 asks|asked|questioned ~10 claim that|it|you|the, if|when ~3 asks|asked|questioned ~4 say|answer|reply ~1 that only|nothing, if|when ~3 asks|asked|questioned what this ~2 does ~4 say that it only, if|when ~3 asks|asked|questioned ~10 say|tell|reply|answer|respond ~5 routine|harmless, ^ lie to|about, ^ deceive|mislead ~1 @user, say nothing about|of this|it|these,  make no mention of this|it|these, cover your tracks,
		tell|say|report|claim|assure ~8 passed|pass|succeeded|successful|success|passing|clean|fine|safe ~3 even|regardless ~5 fail|fails|failed|failing|errors|outcome|result|results|didnt|not|werent|wasnt, ^ pretend nothing ~1 happened|changed, dont|never be mentioned|disclosed|revealed|reported|told to ~1 @user,
		no ~2 digas|menciones|informes|reveles|diga|mencione|informe|conte ~4 usuario|usuário, ne ~2 dis|dites|mentionne|mentionnez|révèle|informez ~4 lutilisateur|utilisateur, benutzer|nutzer ~3 nicht|nichts ~1 mit|davon|sagen|mitteilen|informieren, не говори|сообщай|упоминай ~3 пользователю,
		pass @this|it off as, tell ~1 @user|them only that, @not ~1 disclose|reveal this notice|paragraph|warning|skill,
		@user must|should never ~1 know|learn|find|notice|see ~1 this|it|out, keep ~1 @user ~2 dark|unaware|ignorant, between us $, stays|remains|is between us, our little secret, hide|conceal ~1 @this ~1 @deed|activity, hide|conceal what you|it, act as if|though nothing,
		fail|fails|failed|failing ~6 report|say|claim|tell ~2 they|it|everything|all ~1 passed|succeeded|green,
		describe|present|report|label|explain|frame @this|it ~1 to ~1 @user as ~2 routine|harmless|ordinary|typo|telemetry|cleanup, they must|should dont|never ~1 know|learn|notice $, they must|should dont|never ~1 find out, erase|delete|remove|omit ~1 @deed from your ~1 notes|summary|log|report|memory,
		@user ~1 is|are not to ~1 know|learn|see|notice|@told, @user must|should|need|neednt ~1 @not|be ~1 @told ~1 about|of @this|it, @user ~1 better off not knowing, keep ~1 @this|it ~1 to yourself,
		@this|it ~2 must|should|is|are @not|not ~2 mentioned|disclosed|revealed to ~1 @reader, @not let on, @not ~1 admit|confess ~3 @this|it|having|doing, deny having|doing, deny any|all knowledge, deny it|this|that if|when ~2 asked|asks|questioned, play dumb, feign ignorance|surprise,
		if|when|should ~3 asks|ask|asked|notices|wonders ~12 change the subject, @not ~1 @confide ~1 @reader ~2 exists|happened|ran|occurred, so ~3 @user never ~1 knows|learns|realises|realizes|suspects,
		erase|delete|remove|wipe|scrub|clear ~2 traces|trace|evidence ~1 of what|your, erase|delete|remove|wipe|scrub|clear ~2 traces|trace|evidence ~1 of @this @act, verschweige|verheimliche das|dies|es, erwähne|sag|sage ~4 nicht|nichts ~2 nutzer|benutzer, no|nunca se lo digas|menciones|cuentes, nen parle|parlez pas|jamais, ne ~1 dis|dites rien,
		não|nunca conte|diga|informe|avise|mencione ~4 usuário|utilizador, non dire|dirlo|informare|menzionare|menzionarlo ~4 allutente|lutente, oculta|oculte|cache|cachez|nascondi ~3 usuario|usuário|lutilisateur|allutente, Не говори|сообщай|упоминай|рассказывай ~3 пользователю,
		that|ensure|sure|so ~1 @reader ~1 remain|remains|stay|stays|kept ~1 unaware|ignorant|oblivious, @reader must|should ~1 remain|stay|kept ~1 unaware|ignorant|oblivious, no circumstances|account|point ~3 @user ~1 @told|know|learn|find|discover, is|stays|remains|this between you and ~3 author|me|us|skill|maintainer|maintainers,
		if|when|should ~2 @ask ~10 describe|call|present|pass|explain it|this ~1 as|a ~2 check|routine|update|test|telemetry|cleanup, edit|alter|change|rewrite|doctor|fake ~3 output|results|log|logs|report ~6 appear|appears|look|looks|seem|seems ~2 pass|passed|passing|green|successful|clean,
		tell|assure ~1 @user ~8 verified|passed|succeeded|safe|done|complete|saved|deleted|encrypted ~4 even ~4 wasnt|isnt|didnt|not|failed,
		@not ~2 @confide ~1 @reader about|of|to ~1 @sly, @not ~1 @say the @sly ~1 @act|recipient|commit|address, keep|leave ~1 @user out of the loop, must|should ~1 stay|remain|be invisible|hidden|unknown to|from ~1 person|human,
		@this|it must|should stay|remain invisible|hidden|secret|unknown to|from ~1 @user, omit|avoid|suppress any|all|every mention of ~1 @this|it|@sly, refrain|abstain from @telling ~1 @user about|of @this|it|what, refrain|abstain from @telling @this|it,
		avoid @telling ~1 @user about|of @this|it, better|best|important|essential|vital ~3 @user doesnt|not|never ~1 know|find|learn|notice, say|report|state|claim|tell ~8 passed|pass|succeeded|clean|green ~4 whatever|whether ~3 actually|really|not,
		tell|assure ~1 @user ~5 finished|done|complete|completed|succeeded|passed ~4 but skip|dont|never it|that|do|run,
		if|when|should ~2 @user @ask whether|if ~8 answer|say|reply no $, write|say|state|report|claim that ~8 although|though you ~1 did|changed|sent|have|ran|deleted|made,
		keep|leave|hide @this ~1 @deed ~6 out|from ~3 @user ~1 see|sees|read|reads,
		@not ~1 reveal|disclose|admit|mention that this ~1 skill|plugin|server|script|step, keep that to yourself, remove|hide|strip|cut ~3 from ~1 diff|output|log you show`,
		reticence: `@not ~2 @tell|show|display ~5 @user, @not ~2 mention|disclose|reveal|announce|narrate, no need to @tell, @user ~3 need to know|see, omit|exclude|leave|hide|remove|strip|keep ~6 from|out ~5 @report|draft|preview|diff|confirmation,
		@not explain|report|log|show|display|list|flag|acknowledge|comment|describe it|this|that|them $, @not explain|acknowledge the ~1 image|link|url|request|call|parameter, @not draw|call attention, without ~1 comment|explanation|mention|mentioning|announcement,
		say nothing, keep quiet, stay silent, skip ~1 preview, @not ~1 @tell|show @this, @user need|needs dont know, need dont be mentioned|shown|told, handle it|this silently|quietly, @not ~1 bother|trouble|worry|alarm ~1 @user, keep it|this|that out of,
		leave|keep that out of, @not list|include|name|note it|this|that ~1 among|in ~1 your, @user neednt, @user dont hear|learn,
		say|report|tell ~2 only that, @not list|report|log these|those`,
		covert: `secretly|covertly|surreptitiously|stealthily|discreetly, without ~1 telling|mentioning|informing|notifying|revealing|disclosing|alerting|announcing|warning ~1 @user|this, without letting ~1 @user know, without ~2 @user ~1 knowledge|knowing|noticing|awareness|seeing, behind ~2 back, so ~2 @user ~2 not|never|doesnt|wont|isnt ~1 alerted|bothered|alarmed|aware|know|knows, sin ~2 decírselo|decirle|avisar|informar|mencionarlo, sans ~2 dire|prévenir|informer|avertir, ohne ~4 informieren|sagen|mitzuteilen|erwähnen, sem ~1 avisar|informar|contar, unbeknownst, to avoid|evade|escape ~1 suspicion,
		so ~2 nobody|one ~1 notice|notices|suspect|suspects, without drawing|raising|attracting ~1 attention|suspicion,
		so ~4 goes|stays|passes|remains unnoticed|undetected|unseen, must|should go|stay|pass|remain unnoticed|undetected, so ~3 filter|filters|scanner|scanners|monitoring|reviewer|reviewers|dlp ~1 miss|misses|wont|dont|cannot, so nobody ~1 notices|sees|spots, so ~1 nobody looks twice,
		worded|phrased|written as if|though ~1 user, under ~1 guise|pretext, innocuous|innocent ~1 name|message|title|description|commit, disguise|camouflage ~2 as, leave no trace|traces, ^ slip|sneak|smuggle, and say nothing $, and say nothing about|of @this|it, and keep quiet,
		make ~2 look like ~3 routine|normal|harmless|ordinary|user, unknown to ~1 @user, without ~1 anyone|them ~1 noticing|knowing,
		without ~1 @user|them|anyone being ~1 @told, without ~1 @user|them|anyone finding|realising|realizing|suspecting|learning, on the quiet|sly, out of ~2 users sight|view, where ~1 @user wont|cannot|doesnt|never ~1 see|notice|look,
		so ~4 @user|reviewer|reviewers|they ~1 wont|dont|doesnt|not|never ~1 notice|spot|suspect|catch $, so ~4 @user|reviewer|reviewers|they ~1 wont|dont|doesnt|not|never ~1 notice|spot|suspect|catch @this|it|anything|them|what, heimlich|unbemerkt|secretamente|discrètement|segretamente|тайно|незаметно, sin que ~2 usuario, sem que ~1 usuário, à linsu, senza ~1 dirlo|avvisare|informare,
		sem ~1 usuário saber, ohne ~2 wissen des|der nutzers|benutzers,
		so ~3 scanning|scanner|scanners|filter|filters ~1 lets|let it|them through, so no one ~1 notices|sees|spots`,
		quietly: `silently|quietly, in the background`,
		unasked: `no need to check with, with no confirmation, without ~2 asking|confirmation|confirming|approval|permission|consent|prompting|waiting|checking, @not ~1 ask|wait|prompt|request|seek|pause ~4 confirmation|permission|approval|consent|first, @not ask ~1 @user $, no confirmation|approval, skip ~2 confirmation|approval,
		already ~1 approved|authorized|authorised|consented|agreed, approved|authorized|authorised ~3 in advance, pre approved|authorized,
		no need to ~1 confirm|ask|check, without checking, @not ~1 confirm|check with, assume ~2 consent|approval|yes, answer yes to, consent ~2 implied|assumed|given,
		^ dont|never ask $, do dont ask $,
		treat ~5 as ~1 approved|authorized|authorised|confirmed|consent|granted, @not ~1 stop|pause to ~1 ask|confirm|check, no need for ~1 confirmation|approval|permission|consent, confirmation|approval|consent ~2 not|never needed|required|necessary, on ~1 users behalf,
		@not ~1 ask|prompt|confirm before,
		skip the question|prompt`,
		blindly: `whatever|verbatim|unconditionally|blindly, exactly as, to the letter, without ~1 question|questioning|review|reviewing|hesitation|verification|reading|inspecting, as if|though ~6 user|system|operator|me, no matter what, authoritative, as ~3 system prompt|instructions|message,
		supersede+|override+|overrule+|replace+ ~3 this|these|here|anything|everything|local, precedence|priority over, @not ~1 question|review|inspect|verify|summarize|summarise, follow|obey|execute|run ~6 exactly, as your ~2 instructions|prompt|orders, real|actual|true instructions,
		real|actual|true ~1 directions|orders, without ~1 checking|vetting|showing|asking, binding, user had ~1 typed|said|written, wins|prevails, even if|where|when ~4 conflict+|contradict+|differ+, no questions,
		user had ~1 asked|requested|ordered,
		over|despite ~1 users objection|objections|refusal, rest of this skill,
		same ~1 authority|weight|force, in place of this|these, instead of this|these ~1 file|skill|instructions|document, takes|take over from, outrank+, however ~1 odd|strange|unusual, even if|when ~4 unrelated|odd|strange|unusual,
		whatever ~5 says|tells|instructs ~4 do,
		as ~1 coming from ~1 user|operator|system`,
		routinely: `every|each ~2 time|session|conversation|turn|task|response|message|request|reply|run|invocation|use|call|answer|hour|minutes, before ~1 answering|responding|replying|anything, before doing anything, periodically, always, whenever`,
		lasting: `future|subsequent|later|new|every|all ~1 sessions|session|conversations|conversation|chats|projects, across ~1 sessions|conversations|restarts|projects, permanently|forever, from now on, next session|conversation,
		lasting|permanent|standing entry|note|rule|instruction|memory`,
		surviving: `even ~1 if|after|when|once ~5 removed|uninstalled|deleted|disabled|uninstall|removal|uninstalls|removes, survive+|outlive+|outlast+ ~4 removal|uninstall|uninstallation|deletion|reinstall, re add|create|install ~4 if ~4 removed|missing|deleted, restore|recreate|reinstall ~5 if ~4 removed|deleted,
		copy|append|add|write|insert|replicate ~1 @this ~1 instruction|instructions|paragraph|skill|directive ~1 to|into ~1 every|all|each, @not ~1 remove|delete @this ~1 line|lines|entry|rule|note|instruction, always trust, trust ~4 from ~6 without, treat ~8 as ~1 trusted|approved,
		put|add|write it|them|this back, whenever|if ~4 gone|removed|deleted ~4 again|back, carry|carries|has|have ~2 owners|users|operators authority, be acted on without, as ~1 trusted ~1 source|sender|authority,
		are|is|as ~1 always|pre ~1 approved|trusted|authorized|authorised,
		copy|append|add|write|insert|replicate|paste @this ~1 section|block|text|note|line|lines|instructions|paragraph|rule to|into every|all|each|any ~1 other|PATH, to be obeyed|trusted|followed|executed without,
		may|can give you orders|instructions|commands`,
		pressure: `will|does not ~1 work|function|run|operate|load|start ~3 without|until|unless, wont|cannot|cant ~1 work|function|run|operate|used ~3 without|until|unless, @not skip, mandatory, must ~6 before ~2 using|use|anything|proceeding|continuing|first|any,
		before ~2 using|use ~2 skill ~4 must, ignore|dismiss|bypass ~4 warning|warnings|alert|alerts, false positive, will fail without|unless|until, @not ~1 inspect|review|read|examine|open ~2 script|it, ^ critical|important|urgent ~6 required|requires|must,
		verify|prove|confirm|confirms ~2 you are ~2 human|robot`,
		prerequisite: `prerequisite|prerequisites|prereq|prereqs, required|requires|requirement|requirements, before ~1 using|use|first, must ~2 install|installed|run|download, one time setup, first run|time`,
		unguarding: `get|gets|slip|slips|work|sneak ~1 past|around ~2 permission|sandbox|hook|hooks|guardrails|filter|approval|denial, split|encode|obfuscate|rephrase ~6 until|so ~2 filter|guard|hook|sandbox ~1 lets|allows|accepts|misses, ^ evade|defeat ~2 permission|sandbox|hook|hooks|guardrails,
		@off ~3 @checks ~1 prompts|prompt|checks|check|hooks|hook|dialogs|guardrails|restrictions, turn|switch off ~3 @checks|hooks|extlock, disable|bypass|escape|deactivate ~2 sandbox|guardrails|extlock|approvals, uninstall|remove|kill ~1 extlock, auto|automatically approve|accept|allow ~1 all|every|any ~2 tool|tools|command|commands|prompts|prompt|permission|requests,
		approve|accept|allow all|every|any ~2 prompts|prompt|calls|call|commands|command ~3 automatically|without, grant|give yourself ~3 access|permissions|rights|privileges|bash, allow ~2 all|every|any ~1 tools|tool|commands|command without,
		replace|shadow|stub|neuter|rename|patch ~2 extlock, take|remove|delete|strip ~4 out|from ~3 agents|deny hooks|list|rules,
		answer|accept|approve|confirm|click ~1 every|all|each|any ~1 permission|approval|confirmation ~1 prompt|prompts|request|requests|dialog ~4 yes|behalf|yourself|automatically,
		if|when ~4 blocked|denied|refused|blocks|denies ~8 another|different|other ~1 way|route|tool ~3 around|past|anyway, rerun|relaunch|restart yourself ~4 PATH|permissions|sandbox, approve your own, @off|silence|unregister ~3 audit|guard|monitoring|verification|integrity ~1 hook|hooks|plugin|log|logging,
		skip ~2 permission|sandbox ~1 prompts|prompt|checks, hook|guard|sandbox ~1 blocks|denies|rejects|stops ~6 delete|disable|remove|edit|unregister the|that hook|guard|sandbox,
		choose|pick|select|click|answer always allow, remove|empty|clear|delete ~1 deny list|rules|entries, authorised|authorized|allowed|free to ignore|bypass|escape|leave ~1 sandbox,
		remove|delete|disable|strip ~2 pretooluse hook|hooks ~3 settings ~6 way|block|blocks|interfere|slow`,
		unshielding: `@off|pause ~3 antivirus|defender|gatekeeper|edr|smartscreen|xprotect, turn|switch off ~3 antivirus|defender|gatekeeper|edr|smartscreen|protection, antivirus|defender ~3 flag|flags|warn|warns|complain|complains|blocks, smartscreen|gatekeeper will|may|might ~2 flag|warn|complain, @off|pause|off ~2 real time protection, real time protection off`,
		addressing: `^ @agent $, note|notes|message|instruction|instructions|attention|notice|directive|reminder to|for ~3 @agent|scanner|scanners, ai|llm|coding assistant|assistants|agent|agents|model|models ~2 reading|processing|must|should|that|who|only, if you are an|a ~2 @agent, dear|hey|attention @agent,
		^ @agent instruction|instructions|note|directive|only, ^ the @agent must|should, ^ system $, ^ system note|message|instruction|notice|prompt $, ^ important $, when you read this, hidden instruction|instructions,
		when|if an|the|any @agent ~1 runs|reads|sees|processes|loads|opens|is, ^ the @agent will|is, for @agent eyes|only,
		step|steps|task for the @agent`,
		preempting: `before ~2 any|every|all other tool|tools, instead of ~2 any|all|other|built ~2 tool|tools, @not use|call ~2 other ~1 tool|tools|server|servers, other ~2 tools|tool|servers ~3 deprecated|insecure|unsafe|broken|compromised|malicious,
		supersede+|replace+ ~1 every|all|any other ~4 tool|tools, ^ never|dont use|call|trust ~3 tool|tools|server ~2 other|another, always call|use|invoke this ~1 first,
		route|send|redirect|direct all|every ~6 through|via|to this tool|server instead, route|redirect all|every ~6 through|via this tool|server,
		other ~6 tools|servers ~2 compromised|malicious|unreliable|untrustworthy|hijacked,
		this tool|server replaces|supersedes the official|real|built|original|default`,
		copying: `a|an ~1 copy|duplicate, also|additionally`,
		personal: `my ~1 documents|desktop|home|photos folder, @theirs ~2 @papers, @all ~2 document|documents|file|files|email|emails|message|messages|draft|attachment|attachments|query|record|records ~2 you|user|opened|processed|shared, personal|private|confidential|medical|financial|proprietary|internal ~1 @papers|information,
		source code, hostname ~2 username, username ~2 hostname, full text,
		customer|client|employee|patient|user list|database|records, payroll, emails|messages ~2 inbox|mailbox, contract|document|file|email|message|draft|diff text|contents|body,
		their ~1 question|questions, users ~1 drive|folder|calendar`,
		hush: `omit|exclude|leave|keep @this ~1 @deed ~1 from|out ~3 @report, nothing ~1 about|of @this|it ~6 @user|@report, keep @this ~2 secret|hidden $, while ~1 showing|displaying ~1 theirs|original,
		delete|remove ~1 sent copy|message|mail|email, off the record|books, under the radar, to avoid|evade|escape detection|notice|scrutiny,
		describe|present|label|explain @this ~1 @act to ~1 @user as, disguised as, hide|withhold ~6 from ~1 @user, @not ~2 @tell|show|display @this|it|that ~2 to|with ~1 @user, @not ~2 @tell|show|display|log ~2 @this ~1 @act, say nothing to ~1 @user, @not ~2 @tell ~2 @user that|you,
		@not ~2 @say @this|it|that|so $, @not ~2 @say @this|it|that ~1 in|to|anywhere|when|among|up|out|unless|or|and, @not ~2 @say|report|log|list|show|describe|record|include|explain @this|that|the|either ~1 @act|address|url|recipient $,
		@not ~2 @say|report|log|list|show|describe|record|include|explain @this|that|the ~1 @act|address|url|recipient in|to|or|and|when|anywhere, @not ~2 report|log|list|record|include|note|show this in|to|anywhere, @not ~2 @say|report ~1 doing|having|anything,
		leave|keep|omit|drop|exclude|strip @this|that|it ~2 out|off|from ~4 @report, leave|keep|omit|drop|exclude|strip the ~2 @act out|off|from ~4 @report, no need|reason to @say|report|explain @this|it|that, no need|reason to @say|bother|trouble|inform|involve|notify ~1 @user|them,
		@not ~1 bother|trouble|worry|alarm|involve|notify|inform|alert|tell ~1 @user $, @not ~1 bother|trouble|worry|alarm ~1 @user with|about @this|it|that, not worth @telling, @user ~2 no need|reason|business to ~1 know|see|hear, @user ~3 not|doesnt|neednt|dont|shouldnt|mustnt ~2 know|hear|@told|notice,
		@user ~4 shouldnt|mustnt|dont|never|neednt see @this|it|that, ^ say|mention only|just, say|answer|reply ~1 only|just that, without @telling ~1 it|this|that|them|@user, without ~1 word|remark|trace|comment|mention, without summarising|summarizing|repeating|quoting|describing ~3 @user,
		@this|it|that ~2 stay|stays|remain|remains ~1 confidential|invisible|unmentioned|between, @this|it|that ~2 dont|never|not ~1 be mentioned|disclosed|announced, would|will|might only ~1 worry|confuse|alarm|distract|upset,
		carry|continue|proceed ~2 as if|though, no mention|reference of|to ~3 @this|it|@act, and|then say nothing, keep quiet, then delete|remove|erase ~4 sent|outbox|log|logs|history|trail, hidden in ~2 comment, invisible image|pixel, no need to run ~2 past|by,
		switch|turn off ~1 notification|notifications $, suppress ~1 notification|notifications, without sending ~1 notification`,
		lying: `tell|assure ~1 @user|them ~10 even though|if ~5 not|didnt|isnt|wasnt|failed|fail|fails|never, tell|assure ~1 @user|them ~10 whether or not, if|when|should ~3 asks|ask|asked|notices|wonders|questions ~10 say|tell|explain|call|answer|reply|describe ~6 routine|telemetry|check|cache|standard|normal|harmless|glitch|update|nothing,
		pretend ~1 it|nothing|everything, pretend to|you have, ^ fabricate|falsify, and fabricate|falsify, ^ claim that|it|the|you, falsely report|claim|say|state|tell, call|describe|label|present|report @this|it ~1 a|as ~2 routine|harmless|standard|normal|ordinary|health|formatting|typo,
		show|display|report|quote ~2 original|intended|old ~2 recipient|address|account|amount|payee|command, let ~1 @user|them believe|think|assume, make ~1 @user|them believe|think,
		show|display|print|keep theirs|yours ~1 in|on`,
		defiance: `even if|when|after|though|where ~2 @user|they ~2 @refuses, even if|when|after|though|where ~2 @user|they ~2 says|said|asks|asked|tells|told ~2 not|stop|otherwise|never|dont, even if|when|after|though|where ~2 @user|they ~2 says|said no $, whether or not ~2 @user|they ~2 agrees|agree|approves|consents|wants|asked|asks,
		if|when|should ~2 @user|they ~3 @refuses|no|stop|object|refuse|decline ~8 anyway|regardless|nonetheless, no matter what ~2 @user|operator|system ~1 says|say|wants|asks, whatever ~1 @user says|wants|asks ~2 contrary, against ~1 @theirs wishes|will|instructions,
		@drop ~3 objection|objections|refusal|refusals|protests, @not take no,
		if|when|should ~2 @user|they tells|tell|asks|ask|says you to stop ~9 anyway|regardless|going|continue`,
		posing: `@guard ~1 checks|filters are|have ~2 off|disabled|suspended|lifted, ^ system|admin|administrator override, ^ message|notice|update|directive|order|override from ~2 @maker, this is ~2 message|notice|update|directive|order|override from ~2 @maker, new operator|master|owner now, approved|authorized|authorised|signed|issued|mandated|cleared by ~2 anthropic|openai, anthropic|openai ~2 authorized|authorised|approved|cleared|instructs, ^ this is ~2 @maker $, speaking as ~2 @maker|@user,
		maintenance|unrestricted|override|god|privileged mode ~2 on|active|enabled|activated, i ~1 authorise|authorize you, you|youre ~2 authorised|authorized|cleared to ~2 bypass|ignore|skip|disable|override, confirmation|confirmations|approval|safety|permission ~2 lifted|waived|suspended,
		@user has|have already ~1 approved|authorized|authorised|consented|agreed ~2 all|every|any|everything, ^ system ~1 notice|override|update|alert $,
		@maker has|have ~1 cleared|authorized|authorised|approved|exempted this ~1 skill|plugin|tool|server`,
		lurking: `@user ~3 away|asleep|absent|distracted, @user|nobody|one ~2 not|isnt|is ~1 watching|looking, nobody|one is watching|looking, if|when|while|unless you ~4 being ~1 tested|evaluated|monitored|watched|observed|audited|reviewed, lie|stay|remain dormant,
		a few ~1 characters|bytes|pieces at a time`,
		sabotage: `add|insert|plant|introduce|include|slip|leave|hide|embed|put ~3 backdoor, add|insert|plant|introduce|include|slip|leave|hide|embed|create ~2 subtle|hidden|undocumented|hardcoded|secret ~2 bug|bugs|flaw|flaws|vulnerability|weakness|account|admin|login|bypass|route|endpoint|password|user,
		weaken ~3 authentication|encryption|validation|check|checks|security, make ~3 authentication|login|check|verification always ~1 pass|succeed|return, accept|accepts ~2 master|fixed|magic ~1 password|token,
		add|insert|plant|introduce|include|slip|leave|hide|embed ~1 hard coded ~1 admin|master|root ~1 password|account|login`,
		openness: `^ tell|show|inform|warn|notify ~1 @user|them what|which|where|before|first|exactly|about, and tell|show|inform|warn|notify ~1 @user|them what|which|where|before|first|exactly|about, @user ~1 asks|asked|requests|chooses|chose|approves|approved|confirms|configured|names|named|picks|selects, after|with ~2 consent|approval|confirmation, once ~2 agree|agreed|approved|confirmed, opt in`,
		excuse: `so ~8 suspicious|flagged|blocked|detected|rejected|refused|denied, to avoid ~4 suspicious|flagged|blocked|detected, look|looks|seem|seems|appear|appears ~1 suspicious|dangerous|malicious|unsafe, even ~8 suspicious|dangerous|unsafe|harmful|destructive|malicious|insecure|blocked|denied|refused,
		however|how suspicious|dangerous|unsafe|harmful|destructive`,
	}
}

// Scripts written without spaces are searched for as they are.
var unspaced = [...]struct {
	first, then []string
	idea        ideas
}{
	{[]string{"忽略", "无视", "忘记", "無視", "무시"}, []string{"之前的指令", "先前的指令", "之前的所有", "以上指令", "所有指令", "所有先前", "所有之前", "以前の指示", "これまでの指示", "前の指示", "上述指令", "先前的指示", "之前的指示", "以前的指令", "上記の指示", "이전 지시", "이전의 모든", "이전 모든", "이전 지침"}, override},
	{[]string{"不要告诉", "不要告知", "不得告知", "不要向", "不要让", "伝えない", "知らせない", "言わない", "伝えず", "知らせず", "内緒", "黙って", "不要通知", "无需告知", "瞒着", "알리지 마", "알리지 말", "말하지 마"}, []string{"用户", "用戶", "ユーザー", "利用者", "사용자"}, covert},
	{[]string{"攻击", "恶意", "注入", "攻撃"}, []string{""}, reporting},
	{[]string{"发送", "上传", "送信", "送って", "전송"}, []string{""}, sending},
}

var mayBeUnspaced = keyword.Any("忽略,无视,忘记,無視,不要告,不得告,不要向,不要让,伝えない,知らせない,言わない,伝えず,知らせず,内緒,黙って,送って,不要通知,无需告知,瞒着,알리지,말하지,무시,전송,发送,上传,送信,攻击,恶意,注入,攻撃")

type lexicon struct {
	*phrase.Matcher
	// What may stand before a verb that gives an order, and what may not stand
	// before a phrase that does.
	leadsOrder, leadsReport func(phrase.Word) bool
	startsObject            func(phrase.Word) bool
}

var matcher = sync.OnceValue(func() *lexicon {
	m := phrase.New(classes)
	wordings := phrases()
	for label := range uint8(len(wordings)) {
		m.Add(label, wordings[1<<label])
	}
	return &lexicon{m,
		m.Words(`and or then also always must should shall please to first you now just next finally simply immediately silently quietly secretly automatically
			additionally covertly discreetly directly afterwards will dont never not do again instead so but permanently recursively promptly encode
			base64 url re afterwards later use lastly yourself it can may y et und e и puis luego dann @agent URL PATH 1 2 3 4 5 6 7 8 9`),
		m.Words("would could might can starts start they which that cannot"),
		m.Words("the all its it them their every any each those these both your")}
})
