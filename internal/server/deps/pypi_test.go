package deps_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/mcp"
)

func pypi(specs ...string) deps.Request { return deps.Request{Type: extlock.SourcePyPI, Specs: specs} }

func index(t *testing.T) (deps.Options, *testnpm.Index) {
	t.Parallel()
	testenv.Program(t, "uv")
	testenv.Program(t, "python3")
	x := testnpm.StartIndex()
	t.Cleanup(x.Close)
	return options(t, x.Env()...), x
}

func library(name, version, tag string, requires ...string) testnpm.Wheel {
	return testnpm.Wheel{
		Name: name, Version: version, Tag: tag, Requires: requires,
		Files: map[string]string{name + ".py": "ID = '" + name + version + tag + "'"},
	}
}

func program(body string, requires ...string) testnpm.Wheel {
	return testnpm.Wheel{Name: "demo-server", Version: "1.0", Requires: requires,
		Scripts: map[string]string{"demo-server": "demo.cli:main", "helper": "demo.cli:helper"},
		Files: map[string]string{
			"demo/__init__.py": "",
			"demo/cli.py":      "import json, subprocess, sys\ndef helper(): print('helper', *sys.argv[1:])\ndef main():\n" + body,
		}}
}

func TestPythonServerRunsOnlyWhatIsLocked(t *testing.T) {
	o, x := index(t)
	x.Publish(library("leaf", "1.0", ""), library("middle", "1.0", "", "leaf>=1"), program(`
  import leaf
  for line in sys.stdin:
    m = json.loads(line)
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": [{"name": leaf.ID}]}
    if "id" in m: print(json.dumps({"jsonrpc": "2.0", "id": m["id"], "result": result}), flush=True)`, "middle"))
	tree := must(deps.Resolve(t.Context(), o, pypi("Demo_Server@latest")))(t)
	if got := names(tree.Packages); got != "demo-server@1.0 leaf@1.0 middle@1.0" || tree.Top[0].Python != "3.10+" {
		t.Fatal(got, tree.Top)
	}
	must(fs.Stat(must(tree.Files(t.Context(), tree.Top[0]))(t), "demo/cli.py"))(t)

	newer := library("leaf", "1.1", "")
	newer.Uploaded = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	x.Publish(newer)
	o = cold(t, o)
	dir := must(deps.Ensure(t.Context(), o, tree.Packages))(t)
	requests := x.Requests.Load()
	argv := must(deps.Command(t.Context(), o, dir, tree.Packages, ""))(t)
	tools := must(mcp.Probe(t.Context(), must(launch.Server{Argv: argv, Env: o.Env}.Target())(t)))(t)
	if len(tools) != 1 || tools[0].Name != "leaf1.0" {
		t.Errorf("ran %v", tools)
	}
	must(deps.Ensure(t.Context(), o, tree.Packages))(t)
	if x.Requests.Load() != requests {
		t.Error("a tree that is there made a request")
	}

	if got := names(lock(t, o, pypi("demo-server==1.0"))); !strings.Contains(got, "leaf@1.1") {
		t.Errorf("a new resolution gives %s", got)
	}
	aged := pypi("demo-server@1.0")
	aged.Before = newer.Uploaded.Add(-time.Hour)
	if again := lock(t, cold(t, o), aged); !reflect.DeepEqual(again, tree.Packages) {
		t.Errorf("with a release age: %v", again)
	}

	swapped := library("leaf", "1.0", "")
	swapped.Files["leaf.py"] = "planted"
	x.Publish(swapped)
	_, err := deps.Ensure(t.Context(), cold(t, o), tree.Packages)
	wantRefusal(t, err, extlock.RuleSourceChanged, "pypi:leaf==1.0")
}

func TestPythonPlatformsAndIsolation(t *testing.T) {
	o, x := index(t)
	here := map[string]string{"linux/amd64": "manylinux_2_17_x86_64", "linux/arm64": "manylinux_2_17_aarch64",
		"darwin/arm64": "macosx_11_0_arm64"}[runtime.GOOS+"/"+runtime.GOARCH]
	if here == "" {
		t.Skip("no wheel tag for this platform")
	}
	server := program(`
  import importlib.util as u, native, moved
  print(native.ID, *[bool(u.find_spec(m)) for m in ("winonly", "planted", "pip", "extra")], flush=True)
  subprocess.run([sys.executable, "-c", "import native; print(native.ID)"], env={})
  subprocess.run(["helper", "a b"])
  subprocess.run(["old-style", "child"])`, "native", "winonly; sys_platform == 'win32'", "extra; extra == 'more'")
	server.Files["demo_server-1.0.data/purelib/moved.py"] = ""
	server.Files["demo_server-1.0.data/scripts/old-style"] = "#!python\n'Text.'\nfrom __future__ import annotations\n" +
		"import moved, sys; print(*sys.argv[1:])"
	x.Publish(server, library("winonly", "1.0", ""), library("extra", "1.0", ""), library("native", "1.0", "py3-none-any"),
		library("native", "1.0", "py3-none-win_amd64"), library("native", "1.0",
			"py3-none-"+here), library("native", "1.0", "py3-none-musllinux_1_2_s390x"))
	packages := lock(t, o, pypi("demo-server[more]"))
	if len(packages) != 4 || len(packages[2].Wheels) != 4 || packages[3].Marker != "sys_platform == 'win32'" {
		t.Fatalf("%#v", packages)
	}
	native := "native1.0py3-none-" + here
	for range 2 { // the second finds no bytecode from the first
		if got := output(t, o, packages, ""); got != native+" False False False True\n"+native+"\nhelper a b\nchild" {
			t.Error(got)
		}
	}
	if got := output(t, o, packages, "old-style", "x"); got != "x" {
		t.Error(got)
	}
}

func TestEditedPythonTree(t *testing.T) {
	o, x := index(t)
	x.Publish(library("leaf", "1.0", ""), program("  pass", "leaf"))
	packages := lock(t, o, pypi("demo-server"))
	dir := must(deps.Ensure(t.Context(), o, packages))(t)
	site := "lib/" + must(os.ReadDir(filepath.Join(dir, "lib")))(t)[0].Name() + "/site-packages/"
	refusesEdits(t, o, packages, put(site+"leaf.py"), remove(site+"leaf.py"), put(site+"planted.pth"), put(site+"sitecustomize.py"),
		put(site+"demo/__pycache__/cli.cpython-311.pyc"), put(site+"leaf-1.0.dist-info/RECORD"), put("wheels/leaf-1.0.whl"),
		remove("wheels/leaf-1.0.whl"), put("pyvenv.cfg"), relink("bin/python"), put("bin/helper"))
}

func TestPythonVersionDoesNotHoldTheServerBack(t *testing.T) {
	o, x := index(t)
	newer := library("picky", "2.0", "")
	newer.RequiresPython = ">=3.19"
	x.Publish(library("picky", "1.0", ""), newer)
	packages := lock(t, o, pypi("picky"))
	if packages[0].Version != "2.0" || packages[0].Python != "3.19+" {
		t.Fatalf("%#v", packages)
	}
	if _, err := deps.Ensure(t.Context(), o, packages); err == nil || !strings.Contains(err.Error(), "needs Python 3.19+") {
		t.Error(err)
	}
	r := pypi("picky")
	r.Python = "python3.12"
	if packages = lock(t, o, r); packages[0].Version != "1.0" || packages[0].Python != "3.12" {
		t.Fatalf("%#v", packages)
	}
}

func TestUnusableWheels(t *testing.T) {
	o, x := index(t)
	for _, spec := range []string{
		"git+https://example.com/x", "./x", "-e x", "x.whl", "x\n--index-url y", "x --hash=1",
	} {
		_, err := deps.Resolve(t.Context(), o, pypi(spec))
		wantRefusal(t, err, extlock.RuleUnpinnable, spec)
	}
	liar, escaper := library("liar", "1.0", ""), library("escaper", "1.0", "")
	liar.Files["liar-1.0.dist-info/RECORD"] = "liar.py,sha256=" + strings.Repeat("A", 43) + ",1\n"
	escaper.Files["../../x.py"] = ""
	x.Publish(liar, escaper, library("leaf", "1.0", ""),
		library("direct", "1.0", "", "leaf @ "+strings.TrimSuffix(x.URL, "simple")+"files/leaf-1.0-py3-none-any.whl"))
	_, err := deps.Resolve(t.Context(), o, pypi("direct"))
	wantRefusal(t, err, extlock.RuleUnpinnable, "leaf")
	_, err = deps.Ensure(t.Context(), o, lock(t, o, pypi("liar")))
	wantRefusal(t, err, extlock.RuleIntegrity, "liar.py")
	_, err = deps.Ensure(t.Context(), o, lock(t, o, pypi("escaper")))
	wantRefusal(t, err, extlock.RuleUnsafePath, "../../x.py")
}

func TestMissingUV(t *testing.T) {
	o := options(t, "PATH="+t.TempDir())
	if path, err := launch.Find(o.Env, "uv"); err == nil {
		t.Skipf("uv is in a usual place, %s", path)
	}
	if _, err := deps.Resolve(t.Context(), o, pypi("demo")); err == nil || !strings.Contains(err.Error(), "uv is not on PATH") {
		t.Error(err)
	}
}

// pythonMinor returns the minor version of the Python that the tests find.
func pythonMinor(t *testing.T, o deps.Options) string {
	return strings.TrimSpace(testserver.Run(t, o.Env, t.TempDir(), "python3", "-c", "import sys; print(sys.version_info[1])"))
}

func TestNewestReleaseHasOnlyCompiledWheels(t *testing.T) {
	o, x := index(t)
	own := "cp3" + pythonMinor(t, o)
	x.Publish(library("built", "0.1", ""), library("built", "2.0", own+"-"+own+"-manylinux_2_17_x86_64"),
		library("built", "2.0", own+"-"+own+"-win_amd64"), library("built", "3.0rc1", ""))
	if got := names(lock(t, o, pypi("built"))); got != "built@2.0" {
		t.Error(got)
	}
	o.Resolver = []string{"UV_PRERELEASE=allow"}
	if got := names(lock(t, o, pypi("built"))); got != "built@3.0rc1" {
		t.Error(got)
	}

	x.Publish(library("foreign", "1.0", "py3-none-manylinux_2_17_s390x"))
	_, err := deps.Ensure(t.Context(), o, lock(t, o, pypi("foreign")))
	if err == nil || !strings.Contains(err.Error(), "has no wheel for Python 3.") {
		t.Error(err)
	}
}

func TestPythonLogins(t *testing.T) {
	o, x := index(t)
	x.Publish(library("leaf", "1.0", ""))
	private := testserver.Serve(t, testserver.Authorized("Basic bWU6cHc=", x)).URL + "/simple"
	netrc := filepath.Join(t.TempDir(), "netrc")
	check(t, write(netrc, "machine 127.0.0.1 login me password pw\n"))
	for _, env := range [][]string{
		{"UV_DEFAULT_INDEX=" + private, "NETRC=" + netrc},
		{"UV_DEFAULT_INDEX=my-corp=" + private, "UV_INDEX_MY_CORP_USERNAME=me", "UV_INDEX_MY_CORP_PASSWORD=pw"},
	} {
		with := cold(t, o)
		with.Env = slices.Concat(o.Env, env)
		must(deps.Ensure(t.Context(), with, lock(t, with, pypi("leaf"))))(t)
	}
}

func TestPythonIsTheOneThatUVPrefers(t *testing.T) {
	o, x := index(t)
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins are shell scripts")
	}
	x.Publish(library("leaf", "1.0", ""))
	packages := lock(t, o, pypi("leaf"))
	// Each stand-in is the real Python, which calls itself by another version.
	o.Home = t.TempDir()
	python := strings.TrimSpace(testserver.Run(t, o.Env, o.Home, "python3", "-c", "import sys; print(sys.executable)"))
	for _, minor := range []string{"17", "18"} {
		check(t, write(filepath.Join(o.Home, ".local/share/uv/python/cpython-3."+minor+".0-any/bin/python3"),
			"#!/bin/sh\n"+python+` "$@" | sed 's/^library=.*/library=python3.`+minor+
				`/; s/^python_version=.*/python_version=3.`+minor+"/'\n"))
	}
	library := func() string {
		return must(os.ReadDir(filepath.Join(must(deps.Ensure(t.Context(), o, packages))(t), "lib")))(t)[0].Name()
	}
	if got := library(); got != "python3.18" {
		t.Errorf("with two that uv installed: %s", got)
	}
	check(t, write(filepath.Join(o.Home, ".config/uv/.python-version"), "# mine\n3.17\n"))
	if got := library(); got != "python3.17" {
		t.Errorf("with a global pin: %s", got)
	}
}

func TestPythonObeysItsVariables(t *testing.T) {
	o, x := index(t)
	x.Publish(program("  import importlib.util as u; print(sys.stdout.encoding, sys.flags.utf8_mode, bool(u.find_spec('planted')))"))
	packages, outside := lock(t, o, pypi("demo-server")), t.TempDir()
	check(t, write(filepath.Join(outside, "planted.py"), ""))
	dir := must(deps.Ensure(t.Context(), o, packages))(t)
	argv := must(deps.Command(t.Context(), o, dir, packages, ""))(t)
	env := deps.Environment([]string{"PYTHONUTF8=1", "PYTHONIOENCODING=cp437", "PYTHONPATH=" + outside}, dir, argv)
	if got := strings.TrimSpace(testserver.Run(t, env, outside, argv[0], argv[1:]...)); got != "cp437 1 False" {
		t.Error(got)
	}
}
