package cmdline

import (
	"slices"
	"strings"
)

// wrapped is the command inside a program such as env.
type wrapped struct {
	argv   []string
	env    map[string]string
	dir    string
	alters bool // starting argv directly would not be the same
}

func assignment(word string) (name string, ok bool) {
	name, _, ok = strings.Cut(word, "=")
	return name, ok && only(name, letters+digits+"_")
}

// unwrap reports whether argv is a program that only runs the rest of its line.
func unwrap(argv []string) (w wrapped, ok bool) {
	g, skip, dir := grammar{ordered: true}, 0, ""
	name := program(argv[0])
	switch name {
	case "env", "cross-env":
		g.values, dir = "-u --unset -C --chdir -S --split-string -P -a --argv0", "-C --chdir"
	case "sudo", "doas":
		g.values, dir = "-u --user -g --group -h --host -p --prompt -C --close-from -D --chdir -R --chroot -T -U -r --role -t --type", "-D --chdir"
	case "exec":
		g.values = "-a"
	case "command", "builtin", "nohup", "setsid", "busybox", "call", "corepack", "unbuffer":
	case "time":
		g.values = "-f --format -o --output"
	case "timeout", "gtimeout":
		g.values, skip = "-s --signal -k --kill-after", 1
	case "nice", "ionice":
		g.values = "-n --adjustment -c --class"
	case "stdbuf":
		g.values = "-i -o -e"
	case "caffeinate":
		g.values = "-t -w"
	case "flock":
		g.values, skip = "-w --timeout -E", 1
	case "wsl":
		g.values = "-d --distribution -u --user --cd"
	default:
		return w, false
	}
	a := g.parse(argv[1:])
	if name == "command" && a.has("-v -V") {
		return w, false
	}
	w.argv, w.dir = from(a.operands, skip), a.value(dir)
	w.alters = !among("env cross-env exec command builtin nohup call", name) || a.has("-u --unset")
	if line := a.value("-S --split-string"); line != "" && name == "env" {
		w.argv = slices.Concat([]string{"env"}, fields(line), w.argv)
	}
	if name == "flock" && at(w.argv, 0) == "-c" {
		w.argv = append([]string{"sh"}, w.argv...)
	}
	for ; len(w.argv) > 0; w.argv = w.argv[1:] {
		key, value, set := strings.Cut(w.argv[0], "=")
		if w.argv[0] == "-" {
			continue
		}
		if !set || !among("env cross-env sudo", name) {
			break
		}
		if w.env == nil {
			w.env = map[string]string{}
		}
		w.env[key] = value
	}
	return w, true
}
