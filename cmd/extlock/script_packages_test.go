package main

// These script commands publish the npm packages, wheels and images of MCP servers.

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	commands["mcp-registry"] = mcpRegistry
	commands["mcp-npm"] = mcpNPM
	commands["mcp-wheel"] = mcpWheel
	commands["mcp-image"] = mcpImage
}

// mcpShared returns what a script keeps under a name, made at its first use.
func mcpShared[T any](ts *testscript.TestScript, name string, create func() T) T {
	type key struct {
		ts   *testscript.TestScript
		name string
	}
	value, ok := stages.Load(key{ts, name})
	if !ok {
		value = create()
		stages.Store(key{ts, name}, value)
		ts.Defer(func() { stages.Delete(key{ts, name}) })
	}
	return value.(T)
}

// npm would use the absent proxy even for loopback.
const mcpDirect = "NO_PROXY=127.0.0.1"

func mcpSetenv(ts *testscript.TestScript, env ...string) {
	for _, v := range env {
		name, value, _ := strings.Cut(v, "=")
		ts.Setenv(name, value)
	}
}

// mcp-registry verdaccio|machine points npm at a real verdaccio, or at the
// registry that this machine's npm uses. Without it, mcp-npm starts "sources".
func mcpRegistry(ts *testscript.TestScript, _ bool, args []string) {
	needs(ts, false, []string{"node", "npm"})
	if args[0] == "machine" {
		env, err := testnpm.MachineEnv()
		ts.Check(err)
		// With a trusted root from a file, nothing but the registry is asked.
		root := testenv.Shared(testOf(ts), "vectors", "sigstore", "trusted_root.json")
		mcpSetenv(ts, append([]string{"HTTPS_PROXY=", "EXTLOCK_TRUSTED_ROOT=" + root}, env...)...)
		return
	}
	needs(ts, false, args)
	r, err := testnpm.StartRegistry(testOf(ts).TempDir())
	ts.Check(err)
	ts.Defer(r.Close)
	mcpSetenv(ts, append(mcpShared(ts, "verdaccio", func() *testnpm.Registry { return r }).Env(), mcpDirect)...)
}

// The packages of mcp-npm and mcp-wheel know their own release and those that
// they load. A server has one tool, which tells that and how it was started.
const (
	mcpNodeLibrary = `const p = require('./package.json')
module.exports = [p.name + '@' + p.version, ...Object.keys(p.dependencies || {}).map(d => require(d))].join(' ')
`
	mcpNodeServer = `#!/usr/bin/env node
const about = ['runs ' + require('./index.js'), 'args ' + JSON.stringify(process.argv.slice(2)),
  ...Object.entries(process.env).map(e => e.join('='))]
require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method} = JSON.parse(line)
  const result = {
    'initialize': {protocolVersion: '2025-06-18', capabilities: {tools: {}}, serverInfo: {name: 'about', version: '1'}},
    'ping': {},
    'tools/list': {tools: [{name: 'about', description: 'Tells of ' + require('./package.json').version, inputSchema: {type: 'object'}}]},
    'tools/call': {content: [{type: 'text', text: about.join('\n')}]},
  }[method]
  const answer = result ? {result} : {error: {code: -32601, message: 'no such method'}}
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...answer}))
})
`
	mcpPythonServer = `
def main():
    import json, os, sys
    about = ["runs " + RELEASES, "args " + json.dumps(sys.argv[1:])] + ["=".join(e) for e in os.environ.items()]
    for line in sys.stdin:
        request = json.loads(line)
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "about", "version": "1"}},
            "tools/list": {"tools": [{"name": "about", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "\n".join(about)}]},
        }.get(request["method"])
        if "id" in request:
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`
)

func mcpAge(ts *testscript.TestScript, age string) time.Time {
	d, err := time.ParseDuration(age)
	ts.Check(err)
	return time.Now().Add(-d)
}

// mcp-npm NAME VERSION [OPTION...] publishes a package. The options are server,
// DEPENDENCY@RANGE, age=DURATION, files=DIR and a JSON object for package.json.
func mcpNPM(ts *testscript.TestScript, _ bool, args []string) {
	dependencies := map[string]string{}
	manifest := testserver.Object{"name": args[0], "version": args[1], "dependencies": dependencies}
	r := testserver.NPMRelease{Name: args[0], Version: args[1], Manifest: manifest, Published: mcpAge(ts, "1000h"),
		Files: testserver.Files{"index.js": mcpNodeLibrary}}
	for _, option := range args[2:] {
		switch name, value, _ := strings.Cut(option, "="); {
		case option == "server":
			manifest["bin"], r.Files["cli.js"] = map[string]string{filepath.Base(args[0]): "cli.js"}, mcpNodeServer
		case name == "age":
			r.Published = mcpAge(ts, value)
		case name == "files":
			maps.Copy(r.Files, scriptFiles(ts, value, false))
		case option[0] == '{':
			ts.Check(json.Unmarshal([]byte(option), &manifest))
		default:
			at := 1 + strings.Index(option[1:], "@")
			dependencies[option[:at]] = option[at+1:]
		}
	}
	r.Files["package.json"] = testserver.JSON(manifest)
	if verdaccio := mcpShared(ts, "verdaccio", func() *testnpm.Registry { return nil }); verdaccio != nil {
		ts.Check(verdaccio.Publish(r.Files))
		return
	}
	if stageOf(ts).server == nil {
		needs(ts, false, []string{"node", "npm"})
		cmdSources(ts, false, nil)
		mcpSetenv(ts, "npm_config_registry="+ts.Getenv("URL"), "npm_config_fetch_retries=0", mcpDirect)
	}
	stageOf(ts).npm.Publish(r)
}

// mcp-wheel NAME VERSION [OPTION...] publishes a wheel on an index at
// $UV_DEFAULT_INDEX. The options are server, age=DURATION, undated, tag=TAG, files=DIR, sdist or
// source=DIR (in place of the wheel), and requirements; those that are bare names are imported.
// A first word of index=VARIABLE chooses another index, at $VARIABLE.
func mcpWheel(ts *testscript.TestScript, _ bool, args []string) {
	variable := "UV_DEFAULT_INDEX"
	if other, ok := strings.CutPrefix(args[0], "index="); ok {
		variable, args = other, args[1:]
	}
	index := mcpShared(ts, variable, func() *testserver.PyPI {
		needs(ts, false, []string{"uv", "python3"})
		index := new(testserver.PyPI)
		mcpSetenv(ts, variable+"="+testserver.Serve(testOf(ts), index).URL+"/simple",
			"UV_PYTHON_DOWNLOADS=never", "UV_HTTP_RETRIES=0", mcpDirect)
		return index
	})
	w, file := testnpm.Wheel{Name: args[0], Version: args[1]}, testserver.PythonFile{Project: args[0], Uploaded: mcpAge(ts, "1000h")}
	code := fmt.Sprintf("RELEASES = %q\n", w.Name+"@"+w.Version)
	w.Files = map[string]string{}
	for _, option := range args[2:] {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "server":
			w.Scripts, code = map[string]string{w.Name: w.Name + ":main"}, code+mcpPythonServer
		case "age":
			file.Uploaded = mcpAge(ts, value)
		case "undated":
			file.Uploaded = time.Time{}
		case "files":
			maps.Copy(w.Files, scriptFiles(ts, value, false))
		case "tag":
			w.Tag = value
		case "source":
			stem := w.Name + "-" + w.Version
			file.Name, file.Data = stem+".tar.gz", scriptFiles(ts, value, false).Under(stem).TarGz()
		case "sdist":
			stem := w.Name + "-" + w.Version
			setup := fmt.Sprintf("open(%q, 'w')\n", filepath.Join(ts.Getenv("WORK"), "built"))
			file.Name, file.Data = stem+".tar.gz", testserver.Files{"setup.py": setup}.Under(stem).TarGz()
		default:
			w.Requires = append(w.Requires, option)
			if !strings.ContainsAny(option, ";<>=") {
				code += fmt.Sprintf("RELEASES += ' ' + __import__(%q).RELEASES\n", option)
			}
		}
	}
	w.Files[w.Name+"/__init__.py"] = code
	if file.Data == nil {
		file.Name, file.Data = w.Filename(), w.Bytes()
	}
	index.Publish(file)
}

// mcp-image REPOSITORY:TAG TEXT pushes a manifest, whose one layer is TEXT, to a
// real registry at $IMAGES, and sets $DIGEST.
func mcpImage(ts *testscript.TestScript, _ bool, args []string) {
	tb := testOf(ts)
	host := mcpShared(ts, "images", func() string { return testserver.DockerRegistry(tb) })
	dir, env := tb.TempDir(), testenv.Env(tb)
	testserver.Files{"config.json": `{"os":"linux","architecture":"amd64"}`,
		"layer": string(testserver.Files{"text": args[1]}.TarGz())}.Write(tb, dir)
	testserver.Run(tb, env, dir, "oras", "push", "--plain-http", host+"/"+args[0],
		"--config", "config.json:application/vnd.oci.image.config.v1+json", "layer:application/vnd.oci.image.layer.v1.tar+gzip")
	mcpSetenv(ts, "IMAGES="+host, "DIGEST="+testserver.Run(tb, env, dir, "oras", "resolve", "--plain-http", host+"/"+args[0]))
}
