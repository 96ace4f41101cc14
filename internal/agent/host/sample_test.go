package host

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
)

// setUp unpacks an archive in the samples' format. Variables are NAME=VALUE,
// with the same placeholders.
func setUp(tb testing.TB, archive string, variables ...string) Env {
	tb.Helper()
	home, project := testenv.Unpack(tb, txtar.Parse([]byte(archive)))
	return envFor(home, project, variables...)
}

func envFor(home, project string, variables ...string) Env {
	fill := strings.NewReplacer("@HOME@", home, "@PROJECT@", project)
	return Env{Home: home, Project: project, GOOS: "linux", Getenv: func(name string) string {
		for _, v := range variables {
			if value, ok := strings.CutPrefix(v, name+"="); ok {
				return fill.Replace(value)
			}
		}
		return ""
	}}
}

// inventory also checks what must hold of every item.
func inventory(t *testing.T, env Env, scopes ...extlock.Scope) Inventory {
	t.Helper()
	m := Open(env)
	inv := m.Inventory(scopes...)
	seen := map[extlock.Key]bool{}
	var top extlock.Key
	for _, it := range inv.Items {
		for _, key := range append([]extlock.Key{it.Key}, it.Aliases...) {
			if seen[key] {
				t.Errorf("%s is listed twice", key)
			}
			seen[key] = true
			if back, err := extlock.ParseKey(key.String()); err != nil || back != key {
				t.Errorf("ParseKey(%q) = %v, %v", key, back, err)
			}
			if strings.Contains(key.String(), filepath.Base(filepath.Dir(filepath.Dir(env.Home)))) {
				t.Errorf("%s holds an absolute path", key)
			}
			scope := extlock.User
			if key.Root == "project" {
				scope = extlock.Project
			}
			if _, err := m.Locate(key, scope); err != nil || key == it.Key && scope != it.Scope {
				t.Errorf("Locate(%s, %s): %v", key, it.Scope, err)
			}
		}
		if it.Parent == nil {
			top = it.Key
		} else if *it.Parent != top {
			t.Errorf("%s does not follow its parent %s", it.Key, it.Parent)
		}
		if it.Key.Kind.Defined() && it.Definition == nil || len(it.Hosts) == 0 || it.Name == "" {
			t.Errorf("incomplete item %+v", it)
		}
	}
	return inv
}

func same(t *testing.T, got, want []string) {
	t.Helper()
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("unexpected: %s", line)
		}
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("missing:    %s", line)
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d lines, want %d", len(got), len(want))
	}
}

func TestSamples(t *testing.T) {
	for _, name := range testenv.Samples(t) {
		t.Run(name, func(t *testing.T) {
			home, project := testenv.Sample(t, name)
			inv := inventory(t, envFor(home, project))
			var got, want []string
			for _, it := range inv.Items {
				if k := it.Key.Kind; k == extlock.Skill || k == extlock.Plugin || k == extlock.MCP {
					got = append(got, fmt.Sprint(k, " ", it.Name, " ", it.Path, " ", it.State))
				}
			}
			for _, row := range testenv.SampleRows(t, name, home) {
				want = append(want, fmt.Sprint(row.Kind, " ", row.Name, " ", row.Path, " ", row.State))
			}
			same(t, got, want)
			if len(inv.Problems) > 0 {
				t.Errorf("problems: %v", inv.Problems)
			}
		})
	}
}
