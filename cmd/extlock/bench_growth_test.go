package main_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testserver"
)

// BenchmarkGrowth looks for a step that is quadratic. It gives the CPU time of a
// command for ten times the extensions, as a multiple that should be under 10 or near it.
func BenchmarkGrowth(b *testing.B) {
	program := releaseAccount(b).program
	var accounts [2]*account
	for i, n := range []int{300, 3000} {
		accounts[i] = crowdedAccount(b, program, n)
	}
	for _, command := range []string{"verify", "audit", "scan .", "lock --check", "install", "update --dry-run"} {
		b.Run(strings.Fields(command)[0], func(b *testing.B) {
			var costs [2]cost
			for b.Loop() {
				for i, a := range accounts {
					costs[i].add(b, a.command(program, strings.Fields(command)...), 1)
				}
			}
			costs[1].beside(b, costs[0], "tenth")
		})
	}
}

// crowdedAccount has n each of adopted skills with a table, skills from a
// source, skills in one plugin, unlocked skills, and another installer's records.
func crowdedAccount(b *testing.B, program string, n int) *account {
	a := newAccount(b)
	a.program = program
	locked := testserver.Files{".claude/skills/kit/.claude-plugin/plugin.json": `{"name": "kit"}`}
	later, records := testserver.Files{}, testserver.Object{}
	var tables strings.Builder
	for i := range n {
		skill := func(files testserver.Files, dir, name string) {
			files[fmt.Sprint(dir, name, i, "/SKILL.md")] = fmt.Sprintf("---\nname: %s%d\ndescription: Says hello.\n---\n", name, i)
		}
		skill(locked, ".claude/skills/", "adopted")
		skill(locked, "sources/", "sourced")
		skill(locked, ".claude/skills/kit/skills/", "part")
		skill(later, ".claude/skills/", "new")
		records[fmt.Sprint("other", i)] = testserver.Object{"source": "acme/tools", "sourceType": "github"}
		fmt.Fprintf(&tables, "[[extension]]\npath = \".claude/skills/adopted%d\"\nmutable = [\"out/\"]\n", i)
		fmt.Fprintf(&tables, "[[extension]]\nsource = \"./sources/sourced%d\"\nhosts = [\"claude-code\"]\n", i)
	}
	locked["extlock.toml"], locked["skills-lock.json"] = tables.String(), testserver.JSON(testserver.Object{"skills": records})
	a.write(locked)
	for _, command := range []string{"trust", "lock", "install"} {
		a.exits(0, command)
	}
	a.write(later)
	return a
}
