package registry

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

func object(t *testing.T, s string) (v ts.Object) {
	t.Helper()
	ok(t, json.Unmarshal([]byte(s), &v))
	return v
}

func TestMCPRealListings(t *testing.T) {
	t.Parallel()
	registry, npm, index, store, files := new(ts.MCPRegistry), new(ts.NPM), new(ts.PyPI), inMemory(), new(ts.Static)
	for _, name := range []string{"context7", "github-mcp-server", "playwright-mcp", "serena"} {
		data, err := os.ReadFile(testenv.Shared(t, "vectors", "mcp-registry", name+".server.json"))
		ok(t, err)
		registry.Publish(object(t, strings.ReplaceAll(string(data), "${VERSION}", "1.0.0")), "active", day(1))
	}
	program := ts.Files{"package.json": `{"bin":"cli.js"}`, "skills/a/SKILL.md": "a"}
	npm.Publish(ts.NPMRelease{Name: "@upstash/context7-mcp", Version: "2.0.2", Files: program, Published: day(2)})
	npm.Publish(ts.NPMRelease{Name: "@upstash/context7-mcp", Version: "3.0.0", Files: program})
	npm.Publish(ts.NPMRelease{Name: "@playwright/mcp", Version: "0.0.79", Files: program})
	index.Publish(ts.Wheel("serena-agent", "1.5.3", "serena", "serena-agent"))
	image := pushIndex(t, ts.Serve(t, store).Host+"/github/github-mcp-server:1.0.0", ts.Files{"x": "x"}, nil)
	files.Put("/upstash/context7/releases/download/@upstash/context7-mcp@2.0.2/context7.mcpb", mcpBundle())
	c := open(t, options(t, append(ts.Internet(t, map[string]http.Handler{
		"registry.modelcontextprotocol.io": registry, "ghcr.io": store, gitHub: files,
	}),
		"npm_config_registry="+ts.Serve(t, npm).URL, "UV_DEFAULT_INDEX="+ts.Serve(t, index).URL+"/simple")...))

	for s, want := range map[string]string{
		"upstash/context7":              `{"command":"npx","args":["-y","@upstash/context7-mcp@2.0.2"]}`,
		"upstash/context7@2.0.0#remote": `{"type":"http","url":"https://mcp.context7.com/mcp"}`,
		"microsoft/playwright-mcp":      `{"command":"npx","args":["-y","@playwright/mcp@0.0.79"]}`,
		"oraios/serena": `{"command":"uvx","args":["-p","3.13","serena-agent==1.5.3","start-mcp-server",` +
			`"--project-from-cwd","--context","desktop-app"]}`,
		"github/github-mcp-server": `{"command":"docker","args":["run","-i","--rm","-p","127.0.0.1:8085:8085","-e",` +
			`"GITHUB_OAUTH_CALLBACK_PORT=8085",` +
			`"ghcr.io/github/github-mcp-server@` + image + `"]}`,
	} {
		equal(t, s, string(resolve(t, c, "mcp:io.github."+s).Server.Raw), want)
	}
	a := resolve(t, c, "mcp:io.github.upstash/context7")
	equal(t, "pin", a.Name+" "+a.Pin.Source+" "+a.Pin.Version+" "+a.Pin.Via,
		"context7 npm:@upstash/context7-mcp 2.0.2 mcp:io.github.upstash/context7@2.0.0")
	equal(t, "the later of the two times", a.Published, day(2))
	wantFindings(t, resolve(t, c, "mcp:io.github.github/github-mcp-server").Findings, ruleRuntimeArgs)
	wantRefusal(t, try(t, c, "mcp:io.github.upstash/context7#mcpb"), extlock.RuleIntegrity) // ours is not the real bundle
	wantError(t, try(t, c, "mcp:io.github.upstash/context7#oci"), ErrNotFound, "no oci form")
	for _, other := range []string{"npm:@upstash/context7-mcp@3.0.0", "npm:@playwright/mcp"} {
		forged := resolve(t, c, other).Pin
		forged.Via = a.Pin.Via
		wantRefusal(t, c.Confirm(t.Context(), ref(t, "mcp:io.github.upstash/context7"), forged), extlock.RuleSourceChanged)
	}
}

func TestMCPStatusAndAge(t *testing.T) {
	t.Parallel()
	registry, opts := new(ts.MCPRegistry), options(t)
	opts.Services.MCPRegistry = ts.Serve(t, registry).URL
	publish := func(version, status, address string, n int) {
		registry.Publish(object(t, `{"name":"a/b","version":"`+version+`","remotes":[{"type":"sse","url":"`+address+`",
			"variables":{"tenant":{"isRequired":true}},"headers":[{"name":"Authorization","value":"Bearer {api-key}",
			"isRequired":true,"variables":{"api-key":{}}}]}]}`), status, day(n))
	}
	publish("0", "active", "http://example.com", 1)
	publish("1", "deprecated", "https://{tenant}.example.com", 2)
	publish("2", "deleted", "https://example.com", 3)
	publish("3", "active", "https://example.com", 5)
	c := open(t, opts)
	a := resolve(t, c, "mcp:a/b@1")
	equal(t, "remote", string(a.Server.Raw),
		`{"type":"sse","url":"https://${TENANT}.example.com","headers":{"Authorization":"Bearer ${API_KEY}"}}`)
	wantFindings(t, a.Findings, ruleDeprecated)
	wantRefusal(t, try(t, c, "mcp:a/b@2"), extlock.RuleModerated, "deleted")
	wantError(t, try(t, c, "mcp:a/b@4"), ErrNotFound, "MCP Registry")
	wantError(t, try(t, c, "mcp:a/b@0"), ErrNotAllowed, "https")
	opts.NotAfter = day(4)
	older := resolve(t, open(t, opts), "mcp:a/b")
	equal(t, "version and held back", older.Pin.Version+" "+older.HeldBack, "1 3")
	publish("1", "active", "https://example.org", 2)
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleSourceChanged)
}

func TestMCPLaunchStartsThePinnedPackage(t *testing.T) {
	t.Parallel()
	npm, _, opts := fakeNPM(t)
	npm.Publish(ts.NPMRelease{Name: "x", Version: "1.0.0", Files: ts.Files{"package.json": `{"bin":"cli.js"}`}})
	registry, files := new(ts.MCPRegistry), new(ts.Static)
	files.Put("/bundle", mcpBundle())
	opts.Services.MCPRegistry = ts.Serve(t, registry).URL
	for fields, want := range map[string]string{
		`"runtimeArguments":[{"type":"positional","value":"-y"},{"type":"positional","value":"x@latest"},{"type":"positional",` +
			`"value":"serve"}]`: `["-y","x@1.0.0","serve"]`,
		`"runtimeArguments":[{"type":"positional","value":"other-package"}]`: `["-y","x@1.0.0","other-package"]`,
		`"runtimeArguments":[{"type":"named","name":"-y","isRequired":true}],
			"packageArguments":[{"type":"named","name":"--stdio","isRequired":true},
			{"type":"named","name":"--key","isRequired":true}]`: `["-y","x@1.0.0","--stdio","--key","${KEY}"]`,
		`"runtimeArguments":[{"type":"named","name":"--package","value":"x"},` +
			`{"type":"positional","value":"x-mcp"}]`: `["-y","--package","x@1.0.0","x-mcp"]`,
		`"packageArguments":[{"type":"named","name":"--stdio"},{"type":"named","name":"--port","description":"d"},
			{"type":"positional","valueHint":"target_dir","isRequired":true}],
			"environmentVariables":[{"name":"KEY","isRequired":true},
			{"name":"LEVEL","default":"info"}]`: `["-y","x@1.0.0","--stdio","${TARGET_DIR}"],"env":{"KEY":"${KEY}"}}`,
		`"registryType":"mcpb","identifier":"` + ts.Serve(t, files).URL + `/bundle","fileSha256":"` +
			ts.SHA256(mcpBundle()) + `"`: `index.js`,
		`"runtimeArguments":[{"type":"named","name":"--registry","value":"https://example.org"}]`: "",
		`"runtimeArguments":[{"type":"positional","value":"--package=other"}]`:                    "",
		`"environmentVariables":[{"name":"npm_config_registry","value":"https://example.org"}]`:   "",
		`"registryType":"nuget"`:                 "",
		`"transport":{"type":"streamable-http"}`: "",
	} {
		registry.Publish(object(t, `{"name":"a/b","version":"1","packages":[{"registryType":"npm","identifier":"x","version":"1.0.0",`+
			fields+`}]}`), "active", day(1))
		c := open(t, opts)
		if want == "" {
			wantRefusal(t, try(t, c, "mcp:a/b"), extlock.RuleUnpinnable)
		} else {
			wantWords(t, string(resolve(t, c, "mcp:a/b").Server.Raw), want)
		}
	}
}

func TestHeldBackByVersionNotDate(t *testing.T) {
	t.Parallel()
	hub, _, opts := fakeClawHub(t)
	registry := new(ts.MCPRegistry)
	opts.Services.MCPRegistry, opts.NotAfter = ts.Serve(t, registry).URL, day(5)
	for i, version := range []string{"2.0.0", "1.9.1", "nightly", "3.0.0-beta.1", "2.1.0"} {
		hub.Publish(ts.ClawRelease{Owner: "me", Slug: "pdf", Version: version, Files: skill(version), Published: day(i + 2)})
		registry.Publish(object(t, `{"name":"a/b","version":"`+version+`","remotes":[{"type":"sse","url":"https://example.com"}]}`),
			"active", day(i+2))
	}
	for _, s := range []string{"mcp:a/b", "clawhub:pdf"} {
		a := resolve(t, open(t, opts), s)
		equal(t, s, a.Pin.Version+" "+a.HeldBack, "2.0.0 2.1.0")
	}
}

func TestMCPVersionsAndHashes(t *testing.T) {
	t.Parallel()
	npm, _, opts := fakeNPM(t)
	npm.Publish(ts.NPMRelease{Name: "x", Version: "1.0.0", Files: ts.Files{"package.json": `{"bin":"cli.js"}`}})
	registry := new(ts.MCPRegistry)
	opts.Services.MCPRegistry = ts.Serve(t, registry).URL
	publish := func(version, sum string) {
		registry.Publish(object(t, `{"name":"a/b","version":"`+version+`",
			"packages":[{"registryType":"npm","identifier":"x","version":"1.0.0","fileSha256":"`+sum+`"}]}`), "active", day(1))
	}
	c := open(t, opts)
	publish("1.0~rc1", strings.ToUpper(resolve(t, c, "npm:x").digests["sha256"]))
	equal(t, "latest", resolve(t, c, "mcp:a/b").Pin.Via, "mcp:a/b@1.0~rc1")
	equal(t, "by name", resolve(t, c, "mcp:a/b@1.0~rc1").Pin.Via, "mcp:a/b@1.0~rc1")
	publish("2", strings.Repeat("0", 64))
	wantRefusal(t, try(t, c, "mcp:a/b@2"), extlock.RuleIntegrity, "fileSha256")
	publish("build #3", "")
	wantRefusal(t, try(t, open(t, opts), "mcp:a/b"), extlock.RuleUnpinnable, "build #3")
}
