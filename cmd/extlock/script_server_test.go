package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/testenv"
	"github.com/extlock/extlock/internal/testnpm"
	"github.com/extlock/extlock/internal/testserver"
)

func init() {
	programs["mcp-fake"], programs["mcp-host"] = testnpm.FakeMain, mcpHostMain
	maps.Copy(commands, map[string]func(*testscript.TestScript, bool, []string){
		"mcp-registry": mcpRegistry, "mcp-npm": mcpNPM, "mcp-wheel": mcpWheel, "mcp-image": mcpImage, "mcp-osv": mcpOSV,
		"mcp-remote": mcpRemote, "mcp-entry": mcpEntry, "mcp-find": mcpFind, "mcp-gone": mcpGone,
	})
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
		skipIfShort(ts, "downloads real servers")
		env, err := testnpm.MachineEnv()
		ts.Check(err)
		mcpSetenv(ts, append([]string{"HTTPS_PROXY="}, env...)...)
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
const about = ['runs ' + require('./index.js'), 'args ' + JSON.stringify(process.argv.slice(2)), ...Object.entries(process.env).map(e => e.join('='))]
require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method} = JSON.parse(line)
  const result = {
    'initialize': {protocolVersion: '2025-06-18', capabilities: {tools: {}}, serverInfo: {name: 'about', version: '1'}},
    'tools/list': {tools: [{name: 'about', description: 'Tells of ' + require('./package.json').version, inputSchema: {type: 'object'}}]},
    'tools/call': {content: [{type: 'text', text: about.join('\n')}]},
  }[method]
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...(result ? {result} : {error: {code: -32601, message: 'no such method'}})}))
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
	r := testserver.NPMRelease{Name: args[0], Version: args[1], Manifest: manifest, Published: mcpAge(ts, "1000h"), Files: testserver.Files{"index.js": mcpNodeLibrary}}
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
// $UV_DEFAULT_INDEX. The options are server, age=DURATION, tag=TAG, sdist (in
// place of the wheel), and requirements; those that are bare names are imported.
func mcpWheel(ts *testscript.TestScript, _ bool, args []string) {
	index := mcpShared(ts, "pypi", func() *testserver.PyPI {
		needs(ts, false, []string{"uv", "python3"})
		index := new(testserver.PyPI)
		mcpSetenv(ts, "UV_DEFAULT_INDEX="+testserver.Serve(testOf(ts), index).URL+"/simple", "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_RETRIES=0", mcpDirect)
		return index
	})
	w, file := testnpm.Wheel{Name: args[0], Version: args[1]}, testserver.PythonFile{Project: args[0], Uploaded: mcpAge(ts, "1000h")}
	code := fmt.Sprintf("RELEASES = %q\n", w.Name+"@"+w.Version)
	for _, option := range args[2:] {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "server":
			w.Scripts, code = map[string]string{w.Name: w.Name + ":main"}, code+mcpPythonServer
		case "age":
			file.Uploaded = mcpAge(ts, value)
		case "tag":
			w.Tag = value
		case "sdist":
			stem := w.Name + "-" + w.Version
			setup := fmt.Sprintf("open(%q, 'w')\n", filepath.Join(ts.Getenv("WORK"), "built"))
			file.Name, file.Data = stem+".tar.gz", testserver.Files{"setup.py": setup}.Under(stem).TarGz()
		default:
			if w.Requires = append(w.Requires, option); !strings.ContainsAny(option, ";<>=") {
				code += fmt.Sprintf("RELEASES += ' ' + __import__(%q).RELEASES\n", option)
			}
		}
	}
	if w.Files = map[string]string{w.Name + "/__init__.py": code}; file.Data == nil {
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
	testserver.Files{"config.json": `{"os":"linux","architecture":"amd64"}`, "layer": string(testserver.Files{"text": args[1]}.TarGz())}.Write(tb, dir)
	testserver.Run(tb, env, dir, "oras", "push", "--plain-http", host+"/"+args[0],
		"--config", "config.json:application/vnd.oci.image.config.v1+json", "layer:application/vnd.oci.image.layer.v1.tar+gzip")
	mcpSetenv(ts, "IMAGES="+host, "DIGEST="+testserver.Run(tb, env, dir, "oras", "resolve", "--plain-http", host+"/"+args[0]))
}

// mcp-osv ID ECOSYSTEM NAME VERSION turns advisories on, from a service that
// knows this one.
func mcpOSV(ts *testscript.TestScript, _ bool, args []string) {
	type object = testserver.Object
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/vulns/"+args[0], func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, testserver.JSON(object{"id": args[0], "summary": "A test record",
			"affected": []object{{"package": object{"ecosystem": args[1], "name": args[2]}, "versions": args[3:]}}}))
	})
	mux.HandleFunc("POST /v1/querybatch", func(w http.ResponseWriter, r *http.Request) {
		var batch struct {
			Queries []struct {
				Package struct{ Ecosystem, Name string }
				Version string
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&batch) // what it cannot read has no results
		results := make([]object, len(batch.Queries))
		for i, q := range batch.Queries {
			if results[i] = (object{}); slices.Equal(args[1:], []string{q.Package.Ecosystem, q.Package.Name, q.Version}) {
				results[i]["vulns"] = []object{{"id": args[0], "modified": "2026-01-01T00:00:00Z"}}
			}
		}
		fmt.Fprint(w, testserver.JSON(object{"results": results}))
	})
	mcpSetenv(ts, "EXTLOCK_ADVISORIES=warn", "EXTLOCK_SERVICES_OSV="+testserver.Serve(testOf(ts), mux).URL)
}

// mcp-remote FILE TOKEN serves the official Go SDK's server at $REMOTE/mcp and
// $REMOTE/sse, to those who have TOKEN. Each line of FILE is a tool's name and
// description, read anew for each session.
func mcpRemote(ts *testscript.TestScript, _ bool, args []string) {
	file := ts.MkAbs(args[0])
	server := func(*http.Request) *mcp.Server {
		s := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, &mcp.ServerOptions{PageSize: 1})
		data, _ := os.ReadFile(file) // an absent file has no tools
		for line := range strings.Lines(string(data)) {
			name, description, _ := strings.Cut(strings.TrimSpace(line), " ")
			s.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`)},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return nil, errors.ErrUnsupported
				})
		}
		return s
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(server, nil))
	mux.Handle("/sse", mcp.NewSSEHandler(server, nil))
	ts.Setenv("REMOTE", testserver.Serve(testOf(ts), testserver.Authorized("Bearer "+args[1], mux)).URL)
}

// An mcpServerEntry is a server in a host's settings.
type mcpServerEntry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
}

type mcpSettings struct {
	Servers map[string]mcpServerEntry `json:"mcpServers"`
}

// mcp-entry NAME [VARIABLE=VALUE...] COMMAND ARG... puts a server in .mcp.json.
func mcpEntry(ts *testscript.TestScript, _ bool, args []string) {
	settings := mcpSettings{Servers: map[string]mcpServerEntry{}}
	if data, err := os.ReadFile(ts.MkAbs(".mcp.json")); err == nil {
		ts.Check(json.Unmarshal(data, &settings))
	}
	env, rest := map[string]string{}, args[1:]
	for ; strings.Contains(rest[0], "="); rest = rest[1:] {
		name, value, _ := strings.Cut(rest[0], "=")
		env[name] = value
	}
	settings.Servers[args[0]] = mcpServerEntry{rest[0], rest[1:], env}
	ts.Check(os.WriteFile(ts.MkAbs(".mcp.json"), []byte(testserver.JSON(settings)+"\n"), 0o666))
}

// mcp-find VARIABLE SUFFIX sets a variable to the one path in the installed
// trees that ends so. Negated, it requires that there is none.
func mcpFind(ts *testscript.TestScript, neg bool, args []string) {
	var found []string
	ts.Check(filepath.WalkDir(filepath.Join(ts.Getenv("HOME"), ".cache/extlock/servers/trees"), func(name string, _ os.DirEntry, err error) error {
		if strings.HasSuffix(filepath.ToSlash(name), "/"+args[1]) {
			found = append(found, name)
		}
		return err
	}))
	if neg && len(found) > 0 || !neg && len(found) != 1 {
		ts.Fatalf("found %q", found)
	}
	ts.Setenv(args[0], strings.Join(found, ""))
}

// mcp-gone PIDS requires that the processes, with spaces between them, end.
func mcpGone(ts *testscript.TestScript, _ bool, args []string) {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		testOf(ts).Skip("needs /proc")
	}
	for pid := range strings.FieldsSeq(args[0]) {
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
			if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
				break
			} else if time.Now().After(deadline) {
				ts.Fatalf("still running: %s", stat)
			}
		}
	}
}

// An mcpSession is the client's side of a server on the stdio transport.
type mcpSession struct {
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *bufio.Reader
	id   int
	seen func(line []byte)
}

func mcpStart(cmd *exec.Cmd) (*mcpSession, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	return &mcpSession{cmd: cmd, in: in, out: bufio.NewReader(out), seen: func([]byte) {}}, errors.Join(inErr, outErr, cmd.Start())
}

// ask sends a request and returns the line that answers it.
func (s *mcpSession) ask(method string, params testserver.Object) ([]byte, error) {
	s.id++
	fmt.Fprintln(s.in, testserver.JSON(testserver.Object{"jsonrpc": "2.0", "id": s.id, "method": method, "params": params}))
	for {
		line, err := s.out.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		s.seen(line)
		var reply struct {
			ID     int
			Method string
		}
		if json.Unmarshal(line, &reply) == nil && reply.ID == s.id && reply.Method == "" {
			return line, nil
		}
	}
}

func (s *mcpSession) initialize(revision string, capabilities json.RawMessage) ([]byte, error) {
	reply, err := s.ask("initialize", testserver.Object{"protocolVersion": revision, "capabilities": capabilities, "clientInfo": testserver.Object{"name": "test", "version": "1"}})
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return reply, err
}

// end closes the server's input, and waits for it.
func (s *mcpSession) end() error {
	s.in.Close()
	for line, err := s.out.ReadBytes('\n'); err == nil; line, err = s.out.ReadBytes('\n') {
		s.seen(line)
	}
	return s.cmd.Wait()
}

// mcp-host [FLAG...] NAME STEP... starts a server from a settings file as a
// host does, prints all that it sends, and exits as it does. A step is a method,
// whose pages are followed; TOOL or TOOL={arguments}; or TERM, INT or KILL.
func mcpHostMain() {
	flags := flag.NewFlagSet("mcp-host", flag.ExitOnError)
	file, dir := flags.String("file", ".mcp.json", "the settings"), flags.String("dir", "", "the server's working directory")
	path := flags.String("path", os.Getenv("PATH"), "the server's PATH")
	revision, capabilities := flags.String("revision", "2025-06-18", "of the protocol"), flags.String("capabilities", "{}", "the client's")
	must := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			fmt.Fprintln(os.Stderr, "mcp-host:", err)
			os.Exit(99)
		}
	}
	must(flags.Parse(os.Args[1:]))
	var settings mcpSettings
	data, err := os.ReadFile(*file)
	must(err, json.Unmarshal(data, &settings), os.Setenv("PATH", *path))
	entry := settings.Servers[flags.Arg(0)]
	cmd := exec.Command(os.ExpandEnv(entry.Command), entry.Args...)
	cmd.Dir, cmd.Stderr = *dir, os.Stderr
	for i, arg := range cmd.Args {
		cmd.Args[i] = os.ExpandEnv(arg)
	}
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Environ(), name+"="+os.ExpandEnv(value))
	}
	s, err := mcpStart(cmd)
	must(err)
	time.AfterFunc(90*time.Second, func() { must(errors.New("the server hangs"), cmd.Process.Kill()) })
	s.seen = mcpPrint
	base := testserver.Object{}
	if *revision == "2026-07-28" {
		base["_meta"] = testserver.Object{"io.modelcontextprotocol/protocolVersion": *revision, "io.modelcontextprotocol/clientCapabilities": json.RawMessage(*capabilities)}
		_, _ = s.ask("server/discover", base) // a server that has gone shows in the exit code
	} else {
		_, _ = s.initialize(*revision, json.RawMessage(*capabilities))
	}
	for _, step := range flags.Args()[1:] {
		if signal, ok := map[string]syscall.Signal{"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "KILL": syscall.SIGKILL}[step]; ok {
			must(cmd.Process.Signal(signal))
			_, _ = io.Copy(io.Discard, s.out) // so that the signal ends it, and not the end of its input
			continue
		}
		params := maps.Clone(base)
		if name, arguments, has := strings.Cut(step, "="); !strings.Contains(name, "/") {
			if step, params["name"] = "tools/call", name; has {
				params["arguments"] = json.RawMessage(arguments)
			}
		} else if has {
			step, params["name"] = name, arguments
		}
		for more := true; more; {
			var page struct{ Result struct{ NextCursor string } }
			line, _ := s.ask(step, params)
			more = json.Unmarshal(line, &page) == nil && page.Result.NextCursor != ""
			params["cursor"] = page.Result.NextCursor
		}
	}
	_ = s.end() // the status is passed on below
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(cmd.ProcessState.ExitCode())
}

// mcpPrint shows a tool's text as text, a long one by its length, and any other
// message as it came.
func mcpPrint(line []byte) {
	var reply struct {
		JSONRPC string
		Result  struct{ Content []struct{ Text string } }
	}
	switch err := json.Unmarshal(line, &reply); {
	case err != nil || reply.JSONRPC != "2.0":
		fmt.Printf("not protocol: %s", line)
	case len(reply.Result.Content) == 0:
		fmt.Printf("%s", line)
	case len(reply.Result.Content[0].Text) > 1<<20:
		fmt.Println(strconv.Itoa(len(reply.Result.Content[0].Text)), "bytes")
	default:
		fmt.Println(reply.Result.Content[0].Text)
	}
}
