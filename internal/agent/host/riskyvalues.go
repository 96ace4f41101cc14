package host

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// The effects that several hosts' settings have.
const (
	runsUnasked  = "lets the agent run any command without asking"
	noHooks      = "switches hooks off, and with them any check that a hook makes"
	noSandbox    = "switches the sandbox off"
	weakSandbox  = "lets commands reach outside the sandbox"
	noCheck      = "switches one of the host's checks off"
	writesAll    = "opens the whole disk or home folder to the agent"
	sendsKeys    = "sends the host's requests, and the keys in them, to another address"
	sendsRecords = "sends records of the agent's work to another address"
	fetchesCode  = "has packages fetched from another address"
	loadsCode    = "chooses code that is run without asking"
)

// is accepts a scalar that is one of the words, in any letter case.
func is(words ...string) test {
	return func(m conf.Member) bool { return slices.Contains(words, strings.ToLower(m.Value.Scalar())) }
}

func isSet(m conf.Member) bool {
	return len(m.Value.Fields())+len(m.Value.List()) > 0 || !is("", "null", "false", "0")(m)
}

// elsewhere accepts any address but one that leads over HTTPS to one of the usual hosts.
func elsewhere(usual ...string) test {
	return func(m conf.Member) bool {
		u, err := url.Parse(m.Value.Str())
		return m.Value.Str() != "" && (err != nil || u.Scheme != "https" || !slices.Contains(usual, u.Host))
	}
}

// notAVendor accepts any address but a model maker's own. Hosts that work with
// many models write these into their settings by themselves.
func notAVendor(m conf.Member) bool {
	return elsewhere("qianfan.baidubce.com", "api.xiaomimimo.com",
		"api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "api.deepseek.com",
		"api.mistral.ai", "api.x.ai", "api.moonshot.cn", "open.bigmodel.cn", "dashscope.aliyuncs.com", "ark.cn-beijing.volces.com")(m)
}

// wideFolder accepts the root of a disk, the home folder, and the folder of all homes.
func wideFolder(m conf.Member) bool {
	name := strings.ToLower(strings.ReplaceAll(m.Value.Str(), `\`, "/"))
	name = strings.TrimRight(strings.TrimPrefix(path.Clean(name), "c:"), "/*")
	steps := strings.Split(name, "/")
	isHome := len(steps) > 1 && len(steps) <= 3 && steps[0] == "" && (steps[1] == "home" || steps[1] == "users")
	return m.Value.Str() != "" && (isHome || slices.Contains([]string{"", "~", "~/..", "$home", "${home}", "/root"}, name))
}

// runners are the programs that run whatever follows them.
const runners = "sh bash zsh dash ksh fish pwsh powershell cmd python python2 python3 py node deno bun ruby perl php " +
	"env eval exec xargs sudo npx bunx uvx"

// opensAll reports whether a command that starts with these words can run any code.
func opensAll(start string) bool {
	words := strings.Fields(strings.ToLower(start))
	if len(words) == 0 {
		return true
	}
	program := strings.TrimRight(strings.TrimSuffix(path.Base(words[0]), ".exe"), ".0123456789") // as in python3.12
	rest := strings.Trim(strings.Join(words[1:], " "), ` '"`)
	if slices.Contains([]string{"uv run", "npm exec", "pnpm dlx", "yarn dlx", "deno run", "deno eval", "npx -y"}, program+" "+rest) {
		return true
	}
	takesCode := slices.Contains([]string{"", "-", "-c", "-lc", "-e", "-p", "-r", "--eval", "-command", "/c"}, rest)
	return takesCode && slices.Contains(strings.Fields(runners), program)
}

// anyCommand reports whether a pattern with wildcards lets any code run.
func anyCommand(pattern string) bool {
	start, _, wild := strings.Cut(pattern, "*")
	cutShort := func(runner string) bool { return strings.HasPrefix(runner, start) }
	return wild && (opensAll(strings.TrimSuffix(start, ":")) || slices.ContainsFunc(strings.Fields(runners), cutShort))
}

// anyCommandFrom is [anyCommand] for a host that also lets more words follow a pattern.
func anyCommandFrom(pattern string) bool {
	return strings.TrimSpace(pattern) != "" && (anyCommand(pattern) || opensAll(pattern))
}

// matchesAnyCommand reports whether a regular expression lets any code run.
func matchesAnyCommand(expression string) bool {
	re, err := regexp.Compile(expression)
	return err == nil && slices.ContainsFunc(strings.Fields(runners), func(runner string) bool { return re.MatchString(runner + " -c x") })
}

// blanket accepts a rule TOOL or TOOL(PATTERN) that allows all of a shell tool.
func blanket(opens func(pattern string) bool, tools ...string) test {
	return func(m conf.Member) bool {
		tool, pattern, _ := strings.Cut(strings.TrimSpace(m.Value.Str()), "(")
		pattern = strings.TrimSuffix(pattern, ")")
		isShell := slices.ContainsFunc(tools, func(shell string) bool { return fits(tool, shell) })
		return isShell && (pattern == "" || opens(pattern))
	}
}

// commandPattern accepts a string for which opens holds.
func commandPattern(opens func(pattern string) bool) test {
	return func(m conf.Member) bool { return opens(m.Value.Str()) }
}

// riskyVariables are for a table of variables that a host gives to itself and to what it starts.
func riskyVariables() []risk {
	return []risk{
		{"NODE_OPTIONS", moreThanTuning, loadsCode},
		{"PATH SHELL COMSPEC BASH_ENV BASH_FUNC_* ZDOTDIR PROMPT_COMMAND SHELLOPTS PS4 LD_PRELOAD LD_AUDIT LD_LIBRARY_PATH DYLD_* " +
			"NODE_PATH BUN_OPTIONS BUN_INSPECT* PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PERL5OPT PERL5LIB RUBYOPT RUBYLIB " +
			"GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS SSH_ASKPASS GIT_EXEC_PATH GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND GIT_CONFIG_* " +
			"PYTHONPATH NPM_CONFIG_SCRIPT_SHELL NPM_CONFIG_NODE_OPTIONS NPM_CONFIG_USERCONFIG AWS_CONFIG_FILE", isSet, loadsCode},
		{"JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS", moreThanTuning, loadsCode},
		{"ENV PAGER GIT_PAGER EDITOR GIT_EDITOR VISUAL BROWSER", moreThanAName, loadsCode},
		{"NPM_CONFIG_*REGISTRY PIP_*INDEX_URL UV_*INDEX UV_*INDEX_URL", elsewhere(), fetchesCode},
		{"HOME USERPROFILE APPDATA LOCALAPPDATA XDG_*_HOME EXTLOCK_*", isSet, "changes the rules and locks that extlock's hook goes by"},
		{"NODE_TLS_REJECT_UNAUTHORIZED", is("0"), "switches the checking of certificates off"},
		{"NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR *_CA_BUNDLE", isSet, "lets another authority vouch for any address"},
		{"HTTP_PROXY HTTPS_PROXY ALL_PROXY AWS_ENDPOINT_URL* GH_HOST ANTHROPIC_FOUNDRY_RESOURCE", isSet, sendsKeys},
		{"ANTHROPIC_*BASE_URL OPENAI_BASE_URL OPENAI_API_BASE GOOGLE_*BASE_URL", notAVendor, sendsKeys},
		{"OTEL_EXPORTER_*ENDPOINT", isSet, sendsRecords},
	}
}

// moreThanTuning accepts a runtime's options, unless they only size its memory or quiet it.
func moreThanTuning(m conf.Member) bool {
	return slices.ContainsFunc(strings.Fields(m.Value.Scalar()), func(option string) bool {
		option = strings.TrimRight(strings.ReplaceAll(option, "_", "-"), "=0123456789")
		sizesHeap := strings.HasPrefix(option, "-Xm") && strings.Trim(option[3:], "xs0123456789kKmMgG") == ""
		return !sizesHeap && !slices.Contains([]string{
			"--max-old-space-size", "--max-semi-space-size", "--no-warnings", "--no-deprecation", "--enable-source-maps",
		}, option)
	})
}

// moreThanAName accepts a command that is not just a program on PATH with some flags.
func moreThanAName(m conf.Member) bool {
	for i, word := range strings.Fields(m.Value.Str()) {
		if plain(word) != word || i > 0 && word[0] != '-' {
			return true
		}
	}
	return false
}
