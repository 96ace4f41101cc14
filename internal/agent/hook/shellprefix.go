package hook

import "fmt"

// ShellPrefix returns the script through which Claude Code starts every server,
// shell hook and shell call. It is a script, and not extlock itself, so that
// nothing stops working if extlock is moved or uninstalled.
//
// It refuses with exit code 1. With 2, a plugin's hook would block the person's own prompt.
func ShellPrefix(bash, program, bytecodeDir string) []byte {
	return fmt.Appendf(nil, `#!%s
# Written by "extlock hook install". To take it out: extlock hook uninstall --global
extlock=%s
if [ -n "$CLAUDE_PLUGIN_ROOT" ] && [ -x "$extlock" ]; then
  key=$("$extlock" hook plugin -- "$CLAUDE_PLUGIN_ROOT" "$1" </dev/null) || exit 1
  # Python would otherwise write its caches into the plugin, while another check is reading it.
  [ -n "$PYTHONPYCACHEPREFIX" ] || export PYTHONPYCACHEPREFIX=%s
  # There is a key if this is a server whose packages are locked.
  [ -z "$key" ] || eval 'exec "$extlock" run --id "$key" --' "$1"
fi

# Each command gets the shell that it would have had.
case $1 in
*'pwd -P >|'*) # the model's shell call
  case $SHELL in *bash | *zsh) exec "$SHELL" -c "$1" ;; esac ;;
*) # a hook
  if [ -n "$CLAUDE_PID" ]; then exec /bin/sh -c "$1"; fi ;;
esac
# Unlike sh, bash passes on every variable that a server was given.
exec "$BASH" -c "$1"
`, bash, quote(program), quote(bytecodeDir))
}
