package main_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// withLogin starts a real registry that wants a login, and gives that to some accounts.
func withLogin(b *testing.B, accounts ...*account) *testserver.Server {
	registry, login := testserver.PrivateRegistry(b)
	for _, a := range accounts {
		testserver.Files{".docker/config.json": login}.Write(b, a.home)
	}
	return registry
}

// publishTree publishes a server that depends on some packages, each of a few real-sized files.
func publishTree(name string, packages int, publish func(name string, manifest testserver.Object, files testserver.Files)) {
	dependencies := map[string]string{}
	for i := range packages + 1 {
		manifest := testserver.Object{"name": fmt.Sprint(name, "-", i), "version": "1.0.0"}
		if i == packages {
			manifest = testserver.Object{"name": name, "version": "1.0.0", "dependencies": dependencies, "bin": "f0.js"}
		} else {
			dependencies[fmt.Sprint(name, "-", i)] = "1.0.0"
		}
		files := testserver.Files{"package.json": testserver.JSON(manifest)}
		for f := range 10 {
			for line := range 50 {
				files[fmt.Sprint("f", f, ".js")] += fmt.Sprintf("exports.v%d = '%.20x'\n", line, sha256.Sum256(fmt.Append(nil, i, f, line)))
			}
		}
		publish(manifest["name"].(string), manifest, files)
	}
}

// BenchmarkCatalog has two targets for 100,000 approvals: a use through the hook
// costs at most 10 ms more than with no catalogue, and a sync with no change is one request.
func BenchmarkCatalog(b *testing.B) {
	plain := releaseAccount(b)
	var npm testserver.NPM
	publishTree("server", 100, func(name string, manifest testserver.Object, files testserver.Files) {
		npm.Publish(testserver.NPMRelease{Name: name, Version: "1.0.0", Manifest: manifest, Files: files})
	})
	plain.env = append(plain.env, "npm_config_registry="+testserver.Serve(b, &npm).URL, "COSIGN_PASSWORD=")
	plain.write(testserver.Files{".claude/skills/notes/SKILL.md": "---\nname: notes\ndescription: Says hello.\n---\n"})
	plain.exits(0, "add", "npm:server", "--kind", "mcp", "--host", "claude-code", "--yes")
	plain.exits(0, "lock")
	plain.exits(0, "pin")

	registry, team := withLogin(b, plain), b.TempDir()
	folder, address := filepath.Join(team, "catalog"), "oci://"+registry.Host+"/team/catalog"
	files := testserver.Files{"catalog/policy.toml": "[policy]\nrequire_approval = true\n"}
	const decided = "by = \"ana@example.com\"\ntime = 2026-01-02T03:04:05Z\nnote = \"read by two of us, and it only formats text\"\n"
	for i := range 100_000 {
		sum := sha256.Sum256(fmt.Append(nil, i))
		digest := "h1:" + base64.StdEncoding.EncodeToString(sum[:])
		files[fmt.Sprintf("catalog/approvals/s%d/%d.toml", i/100, i)] = fmt.Sprintf("digest = %q\n", digest) + decided
	}
	for i := range 1000 {
		files[fmt.Sprintf("catalog/revocations/%d.toml", i)] = fmt.Sprintf("what = \"npm:bad-%d@<2\"\n", i) + decided
	}
	for i := range 20 {
		files[fmt.Sprintf("catalog/revocations/source-%d.toml", i)] = fmt.Sprintf("what = \"github.com/bad-%d\"\n", i) + decided
	}
	files["system.toml"] = fmt.Sprintf("[[catalog]]\nsource = %q\nkey = \"key.pub\"\nmax_age = \"7d\"\n", address)
	files.Write(b, team)
	key := filepath.Join(team, "key")
	plain.exits(0, "sign", "--new-key", key)
	plain.exits(0, "catalog", "approve", "notes", "server", "--in", folder, "--yes")
	subscribed := *plain
	subscribed.env = slices.Concat(plain.env, []string{"EXTLOCK_SYSTEM_CONFIG=" + filepath.Join(team, "system.toml")})
	var publish, first cost
	publish.add(b, plain.command(plain.program, "catalog", "publish", "--in", folder, "--key", key, "--to", address), 0)
	first.add(b, subscribed.command(plain.program, "catalog", "sync"), 0)

	for name, call := range map[string][]string{"skill": {"Skill", "skill", "notes"}, "server": {"mcp__server__tool", "text", "hello"}} {
		b.Run("hook/"+name, func(b *testing.B) {
			var with, without cost
			for b.Loop() {
				with.add(b, subscribed.hookCall(call[0], map[string]string{call[1]: call[2]}), 0)
				without.add(b, plain.hookCall(call[0], map[string]string{call[1]: call[2]}), 0)
			}
			with.beside(b, without, "none")
			b.ReportMetric((with.wall-without.wall).Seconds()*1000/float64(b.N), "ms-more")
			b.ReportMetric((with.cpu-without.cpu).Seconds()*1000/float64(b.N), "cpu-ms-more")
		})
	}
	b.Run("sync", func(b *testing.B) {
		before := len(registry.Requests(""))
		for b.Loop() {
			subscribed.exits(0, "catalog", "sync")
		}
		b.ReportMetric(float64(len(registry.Requests(""))-before)/float64(b.N), "requests")
		b.ReportMetric(publish.wall.Seconds(), "publish-s")
		b.ReportMetric(first.wall.Seconds(), "first-sync-s")
	})
}

// BenchmarkMirror installs with an empty cache. Its target is that a mirror on
// loopback is no slower than the sources, which are git and a real verdaccio on loopback too.
func BenchmarkMirror(b *testing.B) {
	testenv.Program(b, "verdaccio")
	a, repositories := releaseAccount(b), b.TempDir()
	verdaccio, err := testnpm.StartRegistry(b.TempDir())
	a.ok(err)
	b.Cleanup(verdaccio.Close)
	a.env = append(a.env, verdaccio.Env()...)
	publishTree("server", 60, func(_ string, _ testserver.Object, files testserver.Files) { a.ok(verdaccio.Publish(files)) })
	forge, registry := testserver.Serve(b, testserver.GitHTTP(b, repositories)), withLogin(b, a)
	for r := range 5 {
		skills := testserver.Files{}
		for s := range 4 {
			name := fmt.Sprint("s", r, s)
			skills[name+"/SKILL.md"] = "---\nname: " + name + "\ndescription: Says hello.\n---\n" + strings.Repeat("Say hello.\n", 500)
		}
		testserver.NewRepo(b, filepath.Join(repositories, fmt.Sprint(r))).Commit(skills)
		a.exits(0, "add", fmt.Sprint("git+", forge.URL, "/", r), "--skill", "*", "--host", "claude-code", "--yes")
	}
	a.exits(0, "add", "npm:server", "--kind", "mcp", "--host", "claude-code", "--yes")
	a.exits(0, "pin")
	install := func(b *testing.B, spent *cost, mirror string) {
		for _, dir := range []string{".cache", ".npm", ".local/state/extlock/scopes"} {
			a.ok(os.RemoveAll(filepath.Join(a.home, dir)))
		}
		a.ok(os.RemoveAll(filepath.Join(a.project, ".claude")))
		cmd := a.command(a.program, "install", "--trust")
		cmd.Env = append(cmd.Env, "EXTLOCK_MIRROR="+mirror)
		spent.add(b, cmd, 0)
	}
	for kind, mirror := range map[string]string{"oci": "oci://" + registry.Host + "/team/mirror", "folder": b.TempDir()} {
		start := time.Now()
		a.exits(0, "mirror", "push", mirror)
		pushed := time.Since(start)
		b.Run(kind, func(b *testing.B) {
			var mirrored, direct cost
			for b.Loop() {
				asked := len(forge.Requests(""))
				if install(b, &mirrored, mirror); len(forge.Requests("")) > asked {
					b.Fatal("a source was asked")
				}
				install(b, &direct, "")
			}
			mirrored.beside(b, direct, "sources")
			b.ReportMetric(pushed.Seconds(), "push-s")
		})
	}
}
