package cmdline

import (
	"slices"
	"strings"
)

// interpret takes the first operand for a script, unless one of the inline options gives code.
func (l *Launch) interpret(args []string, a arguments, inline string) {
	switch name := at(a.operands, 0); {
	case a.has(inline):
		l.Args = args
		l.opaque("it runs code from its command line")
	case name == "" || name == "-":
		l.Args = args
		l.opaque("%s is given no script", l.Launcher)
	default:
		l.Args = from(a.operands, 1)
		l.Script = under(l.Dir, name)
	}
}

func (l *Launch) interpreter(_ reader, args []string) {
	g, inline := grammar{values: "-e -E -I -r -C", attached: "-M -m -W -i", ordered: true}, "-e -E"
	switch l.Launcher {
	case "php":
		g, inline = grammar{values: "-c -d -r", ordered: true}, "-r"
	case "java", "dotnet":
		i := slices.IndexFunc(args, func(w string) bool { return hasSuffix(w, ".jar .dll .java .cs") })
		if i < 0 || among("-cp -classpath --class-path", at(args, i-1)) {
			l.Args = args
			l.opaque("%s is given no single file to run", l.Launcher)
		} else {
			l.interpret(args, arguments{operands: args[i:]}, "")
		}
		return
	}
	l.interpret(args, g.parse(args), inline)
}

// containerSwitches are the options of docker run and podman run that take no value.
const containerSwitches = "-i -t -d -P -q --interactive --tty --detach --rm --rmi --init --privileged --read-only " +
	"--read-only-tmpfs --publish-all " +
	"--quiet --no-healthcheck --oom-kill-disable --sig-proxy --disable-content-trust --use-api-socket --help --env-host --http-proxy " +
	"--no-hosts --no-hostname --passwd --replace --rootfs --tls-verify --unsetenv-all -D --debug --tls --tlsverify -r --remote"

// containerOperands passes over options, of which nearly all take a value.
func containerOperands(args []string) []string {
	for len(args) > 0 && isOption(args[0]) {
		word := args[0]
		args = args[1:]
		if word == "--" {
			break
		}
		if word[1] != '-' {
			word = "-" + strings.TrimLeft(word[1:], "itdPqDr")
		}
		if word != "-" && !among(containerSwitches, word) && !strings.Contains(word, "=") && (word[1] == '-' || len(word) == 2) {
			args = from(args, 1)
		}
	}
	return args
}

func (l *Launch) container(_ reader, args []string) {
	rest := containerOperands(args)
	if at(rest, 0) == "container" {
		rest = rest[1:]
	}
	operands := containerOperands(from(rest, 1))
	if at(rest, 0) != "run" || len(operands) == 0 || slices.Contains(args[:len(args)-len(operands)], "--rootfs") {
		l.Args = args
		l.opaque("%s %s names no image", l.Launcher, at(rest, 0))
		return
	}
	l.Args = from(operands, 1)
	l.Packages = []Package{image(operands[0])}
}
