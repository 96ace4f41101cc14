package deps_test

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/server/proc"
)

func npm(specs ...string) deps.Request { return deps.Request{Type: extlock.SourceNPM, Specs: specs} }

// registry returns options for verdaccio, and a function that publishes to it
// a package with more fields for its package.json, and files with their contents.
func registry(t *testing.T) (deps.Options, func(spec, fields string, files ...string)) {
	t.Parallel()
	testenv.Program(t, "verdaccio")
	r := must(startRegistry())(t)
	return options(t, r.Env()...), func(spec, fields string, files ...string) {
		t.Helper()
		at := strings.LastIndex(spec, "@")
		all := map[string]string{"package.json": fmt.Sprintf(`{%s"name":%q,"version":%q}`, fields, spec[:at], spec[at+1:]),
			"index.js": fmt.Sprintf("module.exports = %q", spec)}
		for pair := range slices.Chunk(files, 2) {
			all[pair[0]] = pair[1]
		}
		check(t, r.Publish(all))
	}
}

func TestNewerIndirectDependencyDoesNotRun(t *testing.T) {
	o, publish := registry(t)
	publish("leaf@1.0.0", "")
	publish("middle@1.0.0", `"dependencies":{"leaf":"^1"},`, "index.js", "module.exports = require('leaf')")
	publish("@acme/server@1.0.0", `"bin":{"other":"index.js","server":"./cli.js"},"dependencies":{"middle":"^1"},`,
		"cli.js", "#!/usr/bin/env node\r\nconsole.log(require('middle'))")
	tree := must(deps.Resolve(t.Context(), o, npm("@acme/server@latest")))(t)
	if got := names(tree.Packages) + " | " + names(tree.Top); got != "@acme/server@1.0.0 leaf@1.0.0 middle@1.0.0 | @acme/server@1.0.0" {
		t.Fatal(got)
	}
	must(fs.Stat(must(tree.Files(t.Context(), tree.Top[0]))(t), "cli.js"))(t)

	before := time.Now().Add(time.Second).Truncate(time.Second)
	time.Sleep(time.Until(before) + 10*time.Millisecond)
	publish("leaf@1.1.0", "")
	if got := output(t, cold(t, o), tree.Packages, ""); got != "leaf@1.0.0" {
		t.Errorf("ran %s", got)
	}
	if got := names(lock(t, o, npm("@acme/server@1.0.0"))); !strings.Contains(got, "leaf@1.1.0") {
		t.Errorf("a new resolution gives %s", got)
	}
	aged := npm("@acme/server")
	aged.Before = before
	elsewhere := cold(t, o)
	elsewhere.Env = append(slices.Clone(o.Env), "npm_config_install_strategy=nested",
		"npm_config_omit=optional", "npm_config_package_lock=false")
	if again := lock(t, elsewhere, aged); !reflect.DeepEqual(again, tree.Packages) {
		t.Errorf("with a release age and other settings: %v", again)
	}
}

func TestEveryShapeOfDependency(t *testing.T) {
	o, publish := registry(t)
	publish("two@1.0.0", "")
	publish("two@2.0.0", `"bin":{"../two-cli":"../../cli.js"},`, "cli.js", "#!/usr/bin/env node\nconsole.log('two-cli')")
	publish("old-user@1.0.0", `"dependencies":{"two":"1"},`, "index.js", "module.exports = require('two')",
		"node_modules/two/index.js", "displaced", "./index.js", "repeated")
	publish("for-aix@1.0.0", `"os":"aix","cpu":["ppc64"],`)
	publish("not-aix@1.0.0", `"os":["!aix"],`)
	publish("shapes@1.0.0", `"bin":"cli.js","bundleDependencies":["inner"],"optionalDependencies":{"for-aix":"1","not-aix":"1"},`+
		`"dependencies":{"two":"2","old-user":"1","alias":"npm:two@1","inner":"3"},`,
		"node_modules/inner/package.json", `{"name":"inner","version":"3.0.0"}`, "node_modules/inner/index.js", "module.exports = 'inner'",
		"cli.js", `const load = (n) => { try { return require(n) } catch { return 'none' } }
			console.log(...['two', 'old-user', 'alias', 'inner', 'for-aix', 'not-aix'].map(load),
				require('child_process').execSync('two-cli') + '')`)
	packages := lock(t, o, npm("shapes"))
	want := "for-aix@1.0.0 inner@3.0.0 not-aix@1.0.0 old-user@1.0.0 shapes@1.0.0 two@1.0.0 two@1.0.0 two@2.0.0"
	if got := names(packages); got != want {
		t.Errorf("locked %s", got)
	}
	if got := output(t, o, packages, ""); got != "two@2.0.0 two@1.0.0 two@1.0.0 inner none not-aix@1.0.0 two-cli" {
		t.Error(got)
	}
	if got := output(t, o, packages, "two-cli"); got != "two-cli" {
		t.Error(got)
	}
	if _, err := deps.Ensure(t.Context(), o, lock(t, o, npm("for-aix"))); err == nil || !strings.Contains(err.Error(), "only for aix") {
		t.Errorf("a package for another platform: %v", err)
	}
}

func TestEditedNodeTree(t *testing.T) {
	o, publish := registry(t)
	publish("edited-dep@1.0.0", "")
	publish("edited@1.0.0", `"bin":"index.js","dependencies":{"edited-dep":"1"},`)
	packages := lock(t, o, npm("edited"))
	const file = "node_modules/edited-dep/index.js"
	forged := tampering{"file list of npm:edited-dep", func(in func(string) string) error {
		old := fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(in(file)))(t)))
		for _, list := range must(filepath.Glob(in("lists/*")))(t) {
			check(t, write(list,
				strings.Replace(string(must(os.ReadFile(list))(t)), old, fmt.Sprintf("%x", sha256.Sum256([]byte("planted"))), 1)))
		}
		return write(in(file), "planted")
	}}
	refusesEdits(t, o, packages, put(file), remove(file), relink(file), forged, put("node_modules/edited/extra.js"),
		put("node_modules/added/index.js"), put("node_modules/edited/node_modules/edited-dep/index.js"), remove("node_modules/edited-dep"),
		relink("node_modules/edited-dep"), relink("node_modules/.bin/edited"),
		put("node_modules/.bin/node"), put("extlock-guard.cjs"), put("package.json"))

	dir := must(deps.Ensure(t.Context(), o, packages))(t)
	check(t, errors.Join(write(filepath.Join(dir, ".DS_Store"), ""), write(filepath.Join(dir, "node_modules/edited/memory.jsonl"), "")))
	o.Mutable = []string{"*.jsonl", "index.js"}
	must(deps.Ensure(t.Context(), o, packages))(t)
	refusesEdits(t, o, packages, put(file))
}

func TestRebuildEnforcesTheLock(t *testing.T) {
	o, publish := registry(t)
	publish("honest@1.0.0", "")
	publish("other@1.0.0", "")
	packages := lock(t, o, npm("honest", "other"))
	ensure := func(o deps.Options, p extlock.Package) error {
		_, err := deps.Ensure(t.Context(), o, []extlock.Package{p})
		return err
	}
	p := packages[0]
	p.Digest = packages[1].Digest
	wantRefusal(t, ensure(o, p), extlock.RuleIntegrity, "unpacks to")
	p.Integrity = packages[1].Integrity
	wantRefusal(t, ensure(o, p), extlock.RuleSourceChanged, "npm:honest@1.0.0")
	wantRefusal(t, ensure(cold(t, o), p), extlock.RuleSourceChanged, "npm:honest@1.0.0")
	small := o
	small.Limits.FileBytes = 10
	wantRefusal(t, ensure(small, packages[0]), extlock.RuleLimit, "limits.file_bytes")

	for _, archive := range must(filepath.Glob(filepath.Join(o.CacheDir, "archives", "*")))(t) {
		check(t, write(archive, string(testnpm.Tarball(map[string]string{"index.js": "planted"}))))
	}
	offline := o
	offline.Offline = true
	if err := ensure(offline, packages[0]); !errors.Is(err, deps.ErrOffline) {
		t.Errorf("offline, with a poisoned cache: %v", err)
	}
	check(t, ensure(o, packages[0]))
}

func TestUnpinnableNPM(t *testing.T) {
	o, publish := registry(t)
	for _, spec := range []string{
		"acme/tools", "github:acme/tools", "./local", "x@file:../x", "https://example.com/x.tgz", "x.tgz",
	} {
		_, err := deps.Resolve(t.Context(), o, npm(spec))
		wantRefusal(t, err, extlock.RuleUnpinnable, spec)
	}
	for i, fields := range []string{
		`"dependencies":{"loose":"git+http://127.0.0.1:1/x.git"},`, `"dependencies":{"loose":"file:../x"},`,
		`"optionalDependencies":{"loose":"http://127.0.0.1:1/x.tgz"},`,
	} {
		spec := fmt.Sprintf("floating@1.0.%d", i)
		publish(spec, fields)
		_, err := deps.Resolve(t.Context(), o, npm(spec))
		wantRefusal(t, err, extlock.RuleUnpinnable, "loose")
	}
}

func TestInstallScripts(t *testing.T) {
	o, publish := registry(t)
	o.Env = append(o.Env, "PLANTED_API_KEY=secret")
	publish("builds@1.0.0", `"scripts":{"postinstall":"node make.js"},`, "make.js",
		`require('fs').writeFileSync('index.js', 'module.exports = "built ' + process.env.PLANTED_API_KEY + '"'); `+
			`require('fs').writeFileSync('made', '')`)
	publish("scripted@1.0.0", `"bin":"cli.js","dependencies":{"builds":"1"},`, "cli.js", "console.log(require('builds'))")
	packages := lock(t, o, npm("scripted"))
	if got := output(t, o, packages, ""); !packages[0].Scripts || packages[1].Scripts || got != "builds@1.0.0" {
		t.Errorf("%+v printed %s", packages, got)
	}
	o.AllowScripts = []string{"builds"}
	if got := output(t, o, packages, ""); got != "built undefined" || names(deps.Unchecked(o, packages)) != "builds@1.0.0" {
		t.Errorf("with the script allowed: %s", got)
	}
	refusesEdits(t, o, packages, put("node_modules/scripted/cli.js"))
}

func TestNodeStaysInTheTree(t *testing.T) {
	o, publish := registry(t)
	publish("curious-dep@1.0.0", "")
	publish("curious@1.0.0", `"bin":"cli.mjs","dependencies":{"curious-dep":"1"},`, "cli.mjs", `import {createRequire} from 'module'
		const require = createRequire(import.meta.url)
		for (const load of [async (n) => require(n), async (n) => (await import(n)).default])
			for (const name of ['curious-dep', 'above', 'global']) console.log(await load(name).catch(() => 'none'))`)
	check(t, write(filepath.Join(o.CacheDir, "../node_modules/above/index.js"), "module.exports = 'planted'"))
	home := t.TempDir()
	check(t, write(filepath.Join(home, ".node_modules/global/index.js"), "module.exports = 'planted'"))
	o.Env = append(o.Env, "HOME="+home)
	if got := output(t, o, lock(t, o, npm("curious")), ""); got != "curious-dep@1.0.0\nnone\nnone\ncurious-dep@1.0.0\nnone\nnone" {
		t.Error(got)
	}
}

func TestColdCacheSurvivesKillAndRace(t *testing.T) {
	o, publish := registry(t)
	publish("raced@1.0.0", `"bin":"cli.js",`, "cli.js", "console.log('up')")
	packages := lock(t, o, npm("raced"))
	o = cold(t, o)

	asked := make(chan struct{})
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done() // so Close returns only if npm died with its parent
	}))
	defer stalled.Close()
	victim := jobFor(o, packages)
	victim.Env = append(slices.Clone(o.Env), "npm_config_registry="+stalled.URL)
	cmd := proc.Command(victim.argv(t), o.Env, "")
	check(t, cmd.Start())
	<-asked
	check(t, cmd.Process.Kill())
	_ = cmd.Wait()

	var all sync.WaitGroup
	for range 3 {
		cmd := proc.Command(jobFor(o, packages).argv(t), o.Env, "")
		all.Go(func() {
			if out, err := cmd.CombinedOutput(); string(out) != "up\n" {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	all.Wait()

	// A tree that is there starts no npm: this one would fail.
	broken := t.TempDir()
	check(t, write(filepath.Join(broken, "npm"), "#!/bin/sh\necho broken npm; exit 1"))
	o.Env = []string{"PATH=" + broken}
	check(t, os.RemoveAll(filepath.Join(o.CacheDir, "archives")))
	must(deps.Ensure(t.Context(), o, packages))(t)
	if _, err := deps.Ensure(t.Context(), cold(t, o), packages); err == nil || !strings.Contains(err.Error(), "broken npm") {
		t.Errorf("with a broken npm and no tree: %v", err)
	}
}

// TestPackagesThatNPMTolerates uses a fake registry, since verdaccio would refuse some of these.
func TestPackagesThatNPMTolerates(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "npm")
	fake := new(testserver.NPM)
	s := testserver.Serve(t, fake)
	publish := func(name string, manifest testserver.Object, files testserver.Files) {
		manifest["name"], manifest["version"] = name, "1.0.0"
		files["package.json"] = cmp.Or(files["package.json"], testserver.JSON(manifest))
		fake.Publish(testserver.NPMRelease{Name: name, Version: "1.0.0", Manifest: manifest, Files: files})
	}
	publish("renamed", testserver.Object{},
		testserver.Files{"package.json": `{"name":"former","version":"1.0.0"}`, "index.js": "module.exports = 'renamed'"})
	publish("lost", testserver.Object{"os": []string{"aix"}}, testserver.Files{})
	publish("crlf", testserver.Object{"bin": map[string]string{"crlf": "cli.js"}},
		testserver.Files{"cli.js": "#!/usr/bin/env node\r\nconsole.log('crlf', process.argv[2])\r\n"})
	publish("inner", testserver.Object{}, testserver.Files{"index.js": "module.exports = 'inner'"})
	publish("wrapped", testserver.Object{"_hasShrinkwrap": true, "dependencies": map[string]string{"inner": "1"}}, testserver.Files{
		"index.js": "module.exports = require('inner')",
		"npm-shrinkwrap.json": `{"name":"wrapped","version":"1.0.0","lockfileVersion":3,"packages":{` +
			`"":{"name":"wrapped","version":"1.0.0","dependencies":{"inner":"1"}},"node_modules/inner":{"version":"1.0.0"}}}`,
	})
	publish("app", testserver.Object{
		"bin": map[string]string{"app": "cli.js"}, "optionalDependencies": map[string]string{"lost": "1"},
		"dependencies": map[string]string{"renamed": "1", "crlf": "1", "wrapped": "1"},
	}, testserver.Files{"cli.js": `console.log(require('renamed'), require('wrapped'), '' + require('child_process').execSync('crlf x'))`})
	s.Fail("lost/-/", -1, testserver.Status(http.StatusNotFound, ""))

	o := options(t, "npm_config_registry="+s.URL, "npm_config_fetch_retries=0")
	tree := must(deps.Resolve(t.Context(), o, npm("app")))(t)
	if !slices.Equal(tree.Dropped, []string{"npm:lost@1.0.0"}) {
		t.Errorf("dropped %q of %s", tree.Dropped, names(tree.Packages))
	}
	if got := output(t, cold(t, o), tree.Packages, ""); got != "renamed inner crlf x" {
		t.Error(got)
	}
}

func TestDataLeavesTheSharedTree(t *testing.T) {
	o, publish := registry(t)
	publish("keeper@1.0.0", "")
	packages := lock(t, o, npm("keeper"))
	shared := must(deps.Ensure(t.Context(), o, packages))(t)
	const data = "node_modules/keeper/memory.bin"
	check(t, write(filepath.Join(shared, data), "kept"))

	upgraded := o
	upgraded.OwnDir, upgraded.FormerTree, upgraded.Mutable = t.TempDir(), shared, []string{data}
	own := must(deps.Ensure(t.Context(), upgraded, packages))(t)
	if got := must(os.ReadFile(filepath.Join(own, data)))(t); string(got) != "kept" || own == shared {
		t.Errorf("%s has %q", own, got)
	}
	must(deps.Ensure(t.Context(), o, packages))(t) // another project's server, which has nothing mutable
}
