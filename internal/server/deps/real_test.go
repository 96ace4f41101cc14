package deps_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testnpm"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/mcp"
	"github.com/extlock/extlock/internal/server/proc"
)

func runJob(file string) error {
	var j job
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	ctx, o := context.Background(), deps.Options{CacheDir: j.CacheDir, Env: j.Env}
	dir, err := deps.Ensure(ctx, o, j.Packages)
	if err != nil {
		return err
	}
	argv, err := deps.Command(ctx, o, dir, j.Packages, "")
	if err != nil {
		return err
	}
	status, err := launch.Run(ctx, launch.Server{Argv: append(argv, j.Args...), Env: launch.Environment(j.Env, nil, nil), Tools: j.Tools})
	if err == nil {
		os.Exit(status)
	}
	return err
}

func jobFor(o deps.Options, packages []extlock.Package, args ...string) job {
	return job{CacheDir: o.CacheDir, Env: o.Env, Packages: packages, Args: args}
}

func official(name string) deps.Request {
	return npm("@modelcontextprotocol/server-" + name + "@2026.8.31")
}

func machineOptions(tb testing.TB) deps.Options {
	testenv.Program(tb, "npm")
	return options(tb, must(testnpm.MachineEnv())(tb)...)
}

// typeScriptClient calls a tool and then lists them all, with the official
// client that the tree holds.
const typeScriptClient = `
const sdk = process.argv[1] + '/node_modules/@modelcontextprotocol/sdk/dist/cjs/client/';
const client = new (require(sdk + 'index.js').Client)({name: 'test', version: '1'});
const {StdioClientTransport} = require(sdk + 'stdio.js');
client.connect(new StdioClientTransport({command: process.argv[3], args: process.argv.slice(4)}))
  .then(() => client.callTool({name: process.argv[2], arguments: {message: 'hello'}}))
  .then(() => client.listTools()).then((r) => { console.log(r.tools.map((t) => t.name).join(' ')); return client.close(); });`

func TestOfficialServers(t *testing.T) {
	for name, c := range map[string]struct {
		arg   string
		tools []string
	}{
		"filesystem": {".", []string{"list_allowed_directories", "read_text_file"}},
		"everything": {"stdio", []string{"echo", "get-roots-list", "trigger-sampling-request", "simple-prompt", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := machineOptions(t)
			packages := lock(t, o, official(name))
			o.Env, o.Offline = testenv.Env(t), true
			dir := must(deps.Ensure(t.Context(), o, packages))(t)

			top := packages[slices.IndexFunc(packages, func(p extlock.Package) bool { return p.Top })]
			folder := filepath.Join(dir, top.Path)
			files := slices.DeleteFunc(must(dirhash.DirFiles(folder, ""))(t), func(f string) bool {
				return strings.HasPrefix(f, "node_modules/")
			})
			if sum := must(dirhash.Hash1(files, func(f string) (io.ReadCloser, error) {
				return os.Open(filepath.Join(folder, f))
			}))(t); sum != top.Digest {
				t.Errorf("dirhash gives %s, the lock %s", sum, top.Digest)
			}

			argv := append(must(deps.Command(t.Context(), o, dir, packages, ""))(t), c.arg)
			target := must(launch.Server{Argv: argv, Env: launch.Environment(o.Env, nil, nil), Dir: t.TempDir()}.Target())(t)
			tools := must(mcp.Probe(t.Context(), target))(t)
			for _, want := range c.tools {
				if !slices.ContainsFunc(tools, func(tool extlock.Tool) bool { return tool.Name == want }) {
					t.Errorf("%q is not among the %d definitions", want, len(tools))
				}
			}

			proxied := jobFor(o, packages, c.arg)
			proxied.Tools = tools
			client := slices.Concat([]string{argv[0], "-e", typeScriptClient, dir, c.tools[0]}, proxied.argv(t))
			if out, err := proc.Command(client, o.Env, t.TempDir()).CombinedOutput(); err != nil ||
				!strings.Contains(string(out), c.tools[0]) || strings.Contains(string(out), "withheld") {
				t.Errorf("the TypeScript client: %v: %s", err, out)
			}
			must(deps.Ensure(t.Context(), o, packages))(t) // use has changed nothing
		})
	}
}

// BenchmarkFirstReply times server-filesystem from start to its first reply:
// checked and started directly, and through a warm npx, by turns.
func BenchmarkFirstReply(b *testing.B) {
	o := machineOptions(b)
	request := official("filesystem")
	packages := lock(b, o, request)
	dir := b.TempDir()
	first := func(argv []string) time.Duration {
		start := time.Now()
		p, pipes, err := proc.Starter(nil).StartPiped(proc.Command(argv, o.Env, dir))
		check(b, err)
		defer pipes.Close()
		defer p.Stop(0)
		must(io.WriteString(pipes.In, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",`+
			`"capabilities":{},"clientInfo":{"name":"b","version":"1"}}}`+"\n"))(b)
		if line := must(bufio.NewReader(pipes).ReadString('\n'))(b); !strings.Contains(line, "serverInfo") {
			b.Fatal(line)
		}
		return time.Since(start)
	}
	ours, npx := jobFor(o, packages, dir).argv(b), []string{testenv.Program(b, "npx"), "-y", request.Specs[0], dir}
	first(ours)
	first(npx)
	var ourTimes, npxTimes, checkTimes []time.Duration
	for b.Loop() {
		ourTimes, npxTimes = append(ourTimes, first(ours)), append(npxTimes, first(npx))
		start := time.Now()
		must(deps.Ensure(b.Context(), o, packages))(b)
		checkTimes = append(checkTimes, time.Since(start))
	}
	median := func(d []time.Duration) float64 { slices.Sort(d); return d[len(d)/2].Seconds() * 1000 }
	b.ReportMetric(median(ourTimes), "ms/run")
	b.ReportMetric(median(npxTimes), "ms/npx")
	b.ReportMetric(median(checkTimes), "ms/check")
	b.ReportMetric(median(npxTimes)/median(ourTimes), "times-faster")
}
