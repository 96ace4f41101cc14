package launch

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/environ"
)

// The variables that every server gets, where they are set. None holds a
// secret or names code to load.
const (
	baseEverywhere = "PATH HOME LANG LANGUAGE LC_* TZ TERM NO_COLOR " +
		"SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE NO_PROXY no_proxy"
	baseUnix = "USER LOGNAME SHELL TMPDIR DISPLAY WAYLAND_DISPLAY " +
		"XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR __CF_USER_TEXT_ENCODING"
	baseWindows = "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA " +
		"PROGRAMFILES PROGRAMFILES(X86) SYSTEMDRIVE SYSTEMROOT TEMP TMP USERDOMAIN USERNAME USERPROFILE WINDIR"
	// Hosts set these to tell a server who started it, and where.
	baseHosts = "CLAUDECODE CLAUDE_CODE_SESSION_ID CLAUDE_PROJECT_DIR CLAUDE_PLUGIN_ROOT CLAUDE_PLUGIN_DATA " +
		"PLUGIN_ROOT PLUGIN_DATA GEMINI_CLI WORKSPACE_FOLDER_PATHS"
	// These pass only when they hold no user name or password.
	baseProxies = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy"
	// These tell docker or podman where their engine is.
	baseDocker = "DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY CONTAINER_HOST CONTAINER_CONNECTION"
)

// Environment returns a server's whole environment, sorted: a small base and
// the declared variables, both taken from parent, and then extra.
//
// A host puts an entry's "env" values into the environment of the command that
// it starts, which is extlock, so an entry declares names and their values come
// from parent. A name may end in "*" to match a prefix, but a variable that
// makes an interpreter load code passes only by its full name.
func Environment(parent, declared []string, extra map[string]string) []string {
	return environment(runtime.GOOS, parent, declared, extra)
}

func environment(goos string, parent, declared []string, extra map[string]string) []string {
	base, fold := baseUnix, func(s string) string { return s }
	if goos == "windows" {
		base, fold = baseWindows, strings.ToUpper
	}
	allowed := slices.Concat(strings.Fields(baseEverywhere), strings.Fields(baseHosts), strings.Fields(base), declared)
	proxies := strings.Fields(baseProxies)
	vars := map[string]string{}
	for _, entry := range parent {
		name, value, ok := strings.Cut(entry, "=")
		name = fold(name)
		matches := func(pattern string) bool {
			prefix, wild := strings.CutSuffix(fold(pattern), "*")
			return name == prefix || wild && strings.HasPrefix(name, prefix) && !LoadsCode(name)
		}
		if ok && name != "" && (slices.ContainsFunc(allowed, matches) || slices.Contains(proxies, name) && !strings.Contains(value, "@")) {
			vars[name] = entry
		}
	}
	for name, value := range extra {
		vars[fold(name)] = name + "=" + value
	}
	return slices.Sorted(maps.Values(vars))
}

// LoadsCode reports whether a variable can make a program load code.
func LoadsCode(name string) bool {
	return slices.Contains([]string{"NODE_OPTIONS", "NODE_PATH", "NODE_COMPILE_CACHE", "PYTHONPATH",
		"PYTHONHOME", "PYTHONSTARTUP", "BASH_ENV", "ENV"}, name) ||
		strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_")
}

// WithPath returns env with those of dirs that its PATH lacks at the front of it.
func WithPath(env []string, dirs ...string) []string {
	const separator = string(os.PathListSeparator)
	path := slices.DeleteFunc(strings.Split(environ.Get(env, "PATH"), separator), func(dir string) bool { return dir == "" })
	for _, dir := range slices.Backward(dirs) {
		if !slices.Contains(path, dir) {
			path = slices.Insert(path, 0, dir)
		}
	}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(entry, "PATH=") || runtime.GOOS == "windows" && strings.HasPrefix(strings.ToUpper(entry), "PATH=")
	})
	return append(env, "PATH="+strings.Join(path, separator))
}

// ContainerVariables are those that docker or podman needs: where its engine is,
// and each that "-e NAME" hands to the container.
func ContainerVariables(argv []string) []string {
	names := strings.Fields(baseDocker)
	for i, word := range argv {
		name, joined := strings.CutPrefix(word, "--env=")
		if (joined || i > 0 && (argv[i-1] == "-e" || argv[i-1] == "--env")) && !strings.ContainsAny(name, "=*") {
			names = append(names, name)
		}
	}
	return names
}

// RegistryVariables are those that tell a launcher where packages come from.
// Without them it would take a namesake from the public registry.
func RegistryVariables(launcher string) []string {
	switch launcher {
	case "uv", "uvx", "pipx":
		return strings.Fields("UV_DEFAULT_INDEX UV_INDEX UV_INDEX_* UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_CONFIG_FILE UV_NO_CONFIG " +
			"UV_CONSTRAINT UV_OVERRIDE UV_EXCLUDE_NEWER UV_PRERELEASE UV_KEYRING_PROVIDER UV_NATIVE_TLS UV_SYSTEM_CERTS UV_OFFLINE " +
			"UV_CACHE_DIR UV_TOOL_DIR UV_PYTHON UV_PYTHON_* PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_CONFIG_FILE PIP_CERT NETRC")
	case "npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "deno":
		var names []string
		for key := range strings.FieldsSeq("registry @* //* userconfig globalconfig cafile cache offline before min_release_age") {
			names = append(names, "npm_config_"+key, "NPM_CONFIG_"+strings.ToUpper(key))
		}
		return append(names, "YARN_NPM_REGISTRY_SERVER", "BUN_CONFIG_REGISTRY")
	}
	return nil
}
