package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "manual DIR",
		Short:   "Write a man page for each command",
		Example: "  extlock manual ~/.local/share/man/man1",
		Hidden:  true,
		Args:    takes(1, 1, "one folder"),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := os.MkdirAll(args[0], 0o777)
			if err == nil {
				err = writeManual(args[0], cmd.Root())
			}
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
}

func writeManual(dir string, cmd *cobra.Command) error {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			if err := writeManual(dir, sub); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(dir, pageName(cmd)+".1"), []byte(manPage(cmd)), 0o666)
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// roff escapes text, so that no line of it is taken for a request.
func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n.", "\n\\&.").Replace("\n" + text)
	return strings.TrimRight(text[1:], "\n")
}

// manPage has no date, so that a release can be built again to the byte.
func manPage(cmd *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"extlock %s\" \"extlock manual\"\n", roff(strings.ToUpper(pageName(cmd))), roff(version()))
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&page, ".SH %q\n%s\n", title, strings.TrimSuffix(body, "\n"))
		}
	}
	item := func(term, meaning string) string { return ".TP\n\\fB" + roff(term) + "\\fR\n" + roff(meaning) + "\n" }
	options := func(flags *pflag.FlagSet) (list string) {
		flags.VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			name := strings.TrimSpace("--" + f.Name + " " + value)
			if f.Shorthand != "" {
				name = "-" + f.Shorthand + ", " + name
			}
			if !f.Hidden {
				list += item(name, usage)
			}
		})
		return list
	}
	var commands string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			commands += item(pageName(sub)+"(1)", sub.Short)
		}
	}
	section("NAME", roff(pageName(cmd)+" - "+cmd.Short))
	if cmd.Runnable() {
		section("SYNOPSIS", roff(cmd.UseLine()))
	} else {
		section("SYNOPSIS", roff(cmd.CommandPath()+" COMMAND [flags]"))
	}
	section("DESCRIPTION", roff(cmd.Long))
	section("COMMANDS", commands)
	section("OPTIONS", options(cmd.LocalFlags()))
	section("GLOBAL OPTIONS", options(cmd.InheritedFlags()))
	if cmd.Example != "" {
		section("EXAMPLES", ".nf\n"+roff(cmd.Example)+"\n.fi")
	}
	if cmd.HasParent() {
		section("SEE ALSO", roff(pageName(cmd.Parent())+"(1)"))
	} else {
		section("EXIT STATUS", item("0", "pass or review")+item("1", "block")+
			item("2", "wrong usage, or a configuration or lock that cannot be read")+item("3", "something could not be checked"))
	}
	return page.String()
}
