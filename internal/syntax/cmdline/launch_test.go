package cmdline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock"
)

// describe lists the fields that are set. An exact package ends in "!".
func describe(l Launch) string {
	parts := []string{l.Launcher}
	for _, p := range l.Packages {
		parts = append(parts, p.Reference()+map[bool]string{true: "!"}[p.Exact])
	}
	add := func(name string, value any) {
		if s := fmt.Sprint(value); s != "" && s != "[]" && s != "map[]" {
			parts = append(parts, name+"="+s)
		}
	}
	add("bin", l.Bin)
	add("script", l.Script)
	add("preload", l.Preload)
	add("args", l.Args)
	add("env", l.Env)
	add("remote", l.Remote)
	add("registry", l.Registry)
	add("python", l.Python)
	if l.Opaque != "" {
		parts = append(parts, "opaque")
	}
	return strings.Join(parts, " ")
}

var launches = [][2]string{
	{`npx -y @a/b@latest --port 1 -p x`, "npx npm:@a/b@latest args=[--port 1 -p x]"},
	{`npx --registry https://r.test --loglevel error -q -- a@v1.2.3-rc.1`, "npx npm:a@1.2.3-rc.1! registry=https://r.test"},
	{`npx --no-fund a@1.2`, "npx npm:a@1.2"},
	{`npx --made-up a b`, "npx npm:b"},
	{`npx -p a --package=@s/b@^1 b x`, "npx npm:@s/b@^1 npm:a bin=b args=[x]"},
	{`npx good@npm:other@1.0.0`, "npx npm:other@1.0.0!"},
	{`npx good@https://example.com/x.tgz`, "npx https://example.com/x.tgz"},
	{`npx acme/tools#main`, "npx acme/tools#main"},
	{`npx ./server`, "npx ./server opaque"},
	{`npx a@${V}`, "npx npm:a@${V} opaque"},
	{`npx -p a -c "a | b"`, "npx npm:a opaque"},
	{`npx --no-install a`, "npx npm:a opaque"},
	{`npx -y tsx src/main.ts data.db`, "npx npm:tsx script=src/main.ts args=[src/main.ts data.db]"},
	{`npx mcp-remote@0.1.0 https://example.com/mcp --header x`,
		"npx npm:mcp-remote@0.1.0! args=[https://example.com/mcp --header x] remote=https://example.com/mcp"},
	{`npx -y supergateway --stdio "npx a"`, "npx npm:supergateway args=[--stdio npx a] opaque"},
	{`npm exec a x --yes -- --port 1`, "npm npm:a args=[x --port 1]"},
	{`npm --silent x --package=a -- b`, "npm npm:a bin=b"},
	{`npm run start`, "npm args=[run start] opaque"},
	{`pnpm --package=a dlx b x`, "pnpm npm:a bin=b args=[x]"},
	{`pnpx a`, "pnpx npm:a"},
	{`yarn dlx -q a@2.0.0 -q`, "yarn npm:a@2.0.0! args=[-q]"},
	{`bunx --bun a`, "bunx npm:a"},
	{`bun x a`, "bun npm:a"},
	{`bun run --cwd ${ROOT} --silent start`, "bun opaque"},
	{`bun run --cwd ${ROOT} main.ts`, "bun script=${ROOT}/main.ts"},
	{`deno run -A npm:a@1.0.0`, "deno npm:a@1.0.0! opaque"},

	{`uvx -p 3.12 a.b[x]@1.0 -p 1`, "uvx pypi:a.b==1.0! bin=a.b args=[-p 1] python=3.12"},
	{`uvx a@latest`, "uvx pypi:a bin=a"},
	{`uvx a==1.*`, "uvx pypi:a==1.* bin=a"},
	{`uvx --from "a>=1,<2" --with b[x,y],c==2 cmd`, "uvx pypi:a>=1,<2 pypi:b pypi:c==2! bin=cmd"},
	{`uvx --from git+ssh://git@example.com/a@v1 a`, "uvx git+ssh://git@example.com/a#v1 bin=a"},
	{`uvx --from "a @ https://example.com/a.whl" a`, "uvx https://example.com/a.whl bin=a"},
	{`uvx --with-requirements r.txt a`, "uvx pypi:a bin=a opaque"},
	{`uv -q tool run --index i=https://r.test a`, "uvx pypi:a bin=a registry=https://r.test"},
	{`uv --directory /srv run --with b main.py x`, "uv pypi:b script=/srv/main.py args=[x] opaque"},
	{`uv run python -u main.py`, "uv bin=python script=main.py args=[-u main.py] opaque"},
	{`pipx run --spec a==1 --no-cache cmd x`, "pipx pypi:a==1! bin=cmd args=[x]"},
	{`python3 -m pipx run a`, "pipx pypi:a bin=a"},

	{`docker run -i --rm -e K -v /a:/b --network=none example.com:5000/a:1 stdio`, "docker oci://example.com:5000/a:1 args=[stdio]"},
	{`podman --log-level debug container run -ite K -p80:80 a/b:1@sha256:ab`, "podman oci://docker.io/a/b:1@sha256:ab!"},
	{`docker run node x.js`, "docker oci://docker.io/library/node args=[x.js]"},
	{`docker exec -i c x`, "docker args=[exec -i c x] opaque"},

	{`node -r ./a.js --import=./b.mjs --enable-source-maps ${ROOT}/s.js data`,
		"node script=${ROOT}/s.js preload=[./a.js ./b.mjs] args=[data]"},
	{`node -e x`, "node args=[-e x] opaque"},
	{`.venv/bin/python3.12 -uW ignore s.py -m x`, "python3.12 script=s.py args=[-m x]"},
	{`python -m a.b -c x`, "python bin=a.b args=[-c x] opaque"},
	{`java -Xmx1g -jar s.jar`, "java script=s.jar"},
	{`bash -eu -o pipefail run.sh x`, "bash script=run.sh args=[x]"},
	{`./bin/server --stdio`, "server script=./bin/server args=[--stdio]"},
	{`gh mcp`, "gh args=[mcp] opaque"},
	{`./npx a`, "npx npm:a preload=[./npx] opaque"},

	{`cmd.exe /d /C NPX.CMD -y a C:\data`, `npx npm:a args=[C:\data]`},
	{`cmd /c "npx -y a"`, "npx npm:a"},
	{`"C:\Program Files\nodejs\npx.cmd" a`, "npx npm:a"},
	{`/usr/bin/env A=1 npm_config_registry=https://r.test /opt/bin/npx a`,
		"npx npm:a env=map[A:1 npm_config_registry:https://r.test] registry=https://r.test"},
	{`env NODE_OPTIONS="-r /x.js" node s.js`, "node script=s.js preload=[/x.js] env=map[NODE_OPTIONS:-r /x.js]"},
	{`sudo -u x npx a`, "npx npm:a opaque"},
	{`sh -c "export A=1; B=2 exec npx a 'x y'"`, "npx npm:a args=[x y] env=map[A:1 B:2]"},
	{`bash -lc "cd /srv && node s.js $X"`, "node script=/srv/s.js args=[$X]"},
	{`sh -c "npx a $HOME"`, "npx npm:a args=[$HOME] opaque"},
	{`sh -c ". ./env.sh; npx a | tee log"`, "npx npm:a preload=[./env.sh] opaque"},
	{`sh -c "npx a ("`, "sh opaque"},
	{`env /bin/docker --context c run -i img x`, "docker oci://docker.io/library/img args=[x]"},
	{`extlock run --id k -- npx a -- x`, "npx npm:a args=[-- x]"},
	{`/bin/extlock -C /p run --id=k --offline -- uvx a`, "uvx pypi:a bin=a"},
	{`./extlock run --id k -- npx a`, "extlock script=./extlock args=[run --id k -- npx a]"},
}

func TestParse(t *testing.T) {
	for _, c := range launches {
		argv := fields(c[0])
		for _, def := range []extlock.Definition{{Command: argv[0], Args: argv[1:]}, {Command: c[0]}} {
			if got := describe(Parse(def)); got != c[1] {
				t.Errorf("%q %q\ngot  %s\nwant %s", def.Command, def.Args, got, c[1])
			}
		}
	}
}

func TestParseDefinitions(t *testing.T) {
	for want, def := range map[string]extlock.Definition{
		" opaque":                                   {},
		" remote=https://example.com opaque":        {Transport: extlock.SSE, URL: "https://example.com", Command: "npx"},
		"server script=/Applications/My App/server": {Command: "/Applications/My App/server"},
		"npx npm:a args=[x] env=map[A:1]":           {Command: "A=1 npx -y a", Args: []string{"x"}},
		"uvx pypi:a bin=a registry=https://r.test/s": {Command: "uvx", Args: []string{"a"},
			Env: map[string]string{"UV_DEFAULT_INDEX": "https://r.test/s"}},
	} {
		if got := describe(Parse(def)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestParseScript(t *testing.T) {
	for script, want := range map[string][]string{
		`if [ -f "${F:-./x}" ]; then exit 0; fi; npx a@1.0.0 --p "${P:-./p}"`: {"npx npm:a@1.0.0! args=[--p ${P:-./p}]"},
		`"${ROOT}"/run.cmd start ${user_config.key}`: {
			"run script=${ROOT}/run.cmd args=[start ${user_config.key}]",
		},
		`cd "$DIR" && jq . | python3 ~/x.py "$(./y.sh)"`: {"jq args=[.] opaque",
			"y.sh script=$DIR/y.sh", "python3 script=~/x.py args=[$(./y.sh)]"},
		`bash -c 'uvx a; npx b'`:      {"uvx pypi:a bin=a", "npx npm:b"},
		"\ufeffnode a.js\r\nnode \"b": {"node script=a.js", "sh opaque"},
	} {
		var got []string
		for _, l := range ParseScript(script) {
			got = append(got, describe(l))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s\ngot  %q\nwant %q", script, got, want)
		}
	}
}

func TestUnwrap(t *testing.T) {
	inner, id, ok := Unwrap(fields(`C:\bin\extlock.exe run --id k -- npx a`))
	if !ok || id != "k" || !slices.Equal(inner, []string{"npx", "a"}) {
		t.Errorf("got %q, %q, %v", inner, id, ok)
	}
	for _, line := range []string{
		"extlock run --id k --", "extlock --trust run --id k -- x", "extlock run --id k --trust -- x", "extlock run --id=k -- x y",
		"./extlock run --id k -- x", "/tmp/extlock.cmd run --id k -- x", "npx run --id k -- x",
	} {
		if _, _, ok := Unwrap(fields(line)); ok {
			t.Errorf("%s is accepted", line)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range launches {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, l := range append(ParseScript(line), Parse(extlock.Definition{Command: line})) {
			if len(l.Packages) == 0 && l.Script == "" && l.Opaque == "" {
				t.Errorf("%q runs nothing, and does not say why: %+v", line, l)
			}
		}
	})
}
