package registry

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

func TestPyPIPicksAsUVDoes(t *testing.T) {
	t.Parallel()
	for _, html := range []bool{false, true} {
		t.Run(fmt.Sprint("html=", html), func(t *testing.T) {
			t.Parallel()
			index := &ts.PyPI{HTML: html}
			for i, v := range []string{"0.9", "1.0", "1.0.post1", "1.2", "1.10", "1.11", "2.0rc1", "2.1.dev0"} {
				wheel := ts.Wheel("demo-tool", v, "demo-tool")
				wheel.Uploaded = day(i + 1)
				if v == "1.11" {
					wheel.Yanked = "broken <b>"
				}
				index.Publish(wheel)
			}
			opts := options(t, "UV_DEFAULT_INDEX="+ts.Serve(t, index).URL+"/simple", "UV_PYTHON_DOWNLOADS=never")
			c := open(t, opts)
			for _, spec := range []string{"", "==1.0", "==1.0.0", "<1.2", "~=1.0.0", "==1.*", ">=1,!=1.10", "==1.11", ">=2.0rc1", ">1.11"} {
				ts.Files{"in.txt": "Demo_Tool" + spec}.Write(t, opts.Dir)
				said := ts.Run(t, opts.Env, opts.Dir, "uv", "pip", "compile", "in.txt", "--generate-hashes",
					"--no-header", "--no-annotate", "--no-build")
				a := resolve(t, c, "pypi:Demo_Tool"+spec)
				wantWords(t, said, "demo-tool=="+a.Pin.Version+" ", a.Pin.Revision)
			}
			wantFindings(t, resolve(t, c, "pypi:demo-tool@1.11").Findings, ruleYanked)
			wantError(t, try(t, c, "pypi:demo-tool>3"), ErrNotFound, ">3")
			wantError(t, try(t, c, "pypi:absent"), ErrNotFound, "Python index")

			a := resolve(t, c, "pypi:demo-tool")
			equal(t, "what the launch prints", ts.Run(t, opts.Env, opts.Dir, a.Server.Command, a.Server.Args...), "1.10")
			wantRefusal(t, c.Confirm(t.Context(), ref(t, "pypi:demo-tool<1.5"), a.Pin), extlock.RuleSourceChanged)
			opts.NotAfter = day(4)
			a = resolve(t, open(t, opts), "pypi:demo-tool")
			equal(t, "version and held back", a.Pin.Version+" "+a.HeldBack, "1.2 1.10")
		})
	}
}

func TestPyPIFiles(t *testing.T) {
	t.Parallel()
	index := new(ts.PyPI)
	wheel := ts.Wheel("demo", "1.0", "admin", "demo-mcp")
	wheel.Provenance = []byte(`{"version":1}`)
	unhashed, lying := ts.Wheel("unhashed", "1.0"), ts.Wheel("lying", "1.0")
	unhashed.SHA256, lying.SHA256 = "-", strings.Repeat("0", 64)
	for _, f := range []ts.PythonFile{wheel, unhashed, lying,
		{Project: "demo", Name: "demo-1.0.tar.gz", Data: []byte("sdist")},
		{Project: "demo", Name: "demo-1.0-cp312-cp312-win_amd64.whl", Data: []byte("windows")},
		{Project: "a-2b", Name: "A-2b-3.0.tar.gz", Data: ts.Files{"A-2b-3.0/setup.py": "x"}.TarGz()}} {
		index.Publish(f)
	}
	opts := options(t)
	opts.Services.PyPI = ts.Serve(t, index).URL + "/simple/"
	c := open(t, opts)
	a := resolve(t, c, "pypi:demo[cli]")
	equal(t, "pin", a.Pin, extlock.Pin{
		Type: extlock.SourcePyPI, Source: "pypi:demo", Version: "1.0", Revision: "sha256:" + ts.SHA256(wheel.Data),
	})
	equal(t, "launch", strings.Join(a.Server.Args, " "), "--from demo[cli]==1.0 demo-mcp")

	equal(t, "provenance", a.Attestations[0].Subject+string(a.Attestations[0].Data), wheel.Name+`{"version":1}`)
	wantFindings(t, a.Findings, ruleOtherBuilds)
	wantFiles(t, resolve(t, c, "pypi:a-2b==3"), ts.Files{"setup.py": "x"})
	wantRefusal(t, try(t, c, "pypi:lying"), extlock.RuleIntegrity)

	loose := resolve(t, c, "pypi:unhashed").Pin
	wheel.Data, unhashed.Data = lying.Data, lying.Data
	index.Publish(wheel)
	index.Publish(unhashed)
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleSourceChanged)
	wantRefusal(t, fetchError(t, opts, loose), extlock.RuleSourceChanged)

	closed := &ts.PyPI{Status: "quarantined", HTML: true}
	closed.Publish(wheel)
	opts.Services.PyPI = ts.Serve(t, closed).URL + "/simple"
	wantRefusal(t, fetchError(t, opts, a.Pin), extlock.RuleModerated)
}

func TestPyPIConfiguration(t *testing.T) {
	t.Parallel()
	serve := func(version, auth string) http.Handler {
		index := new(ts.PyPI)
		index.Publish(ts.Wheel("demo", version))
		return ts.Authorized(auth, index)
	}
	// Every host is a fake behind the proxy, the public index too.
	env := ts.Internet(t,
		map[string]http.Handler{hostOf(publicIndex): serve("9", ""), "one.test": serve("1", ""), "two.test": serve("2", ""),
			"login.test": serve("3", basicAuth(url.UserPassword("me", "pw"))), "empty.test": new(ts.PyPI)})
	const uv, pip = ".config/uv/uv.toml", ".config/pip/pip.conf"
	for name, tc := range map[string]struct {
		files ts.Files
		env   string
		want  string
	}{
		"pip":            {ts.Files{pip: "\ufeff[global]\r\nindex-url = https://one.test/simple\r\n"}, "", "1"},
		"pip's variable": {ts.Files{pip: "[global]\nindex-url = https://one.test/simple"}, "PIP_INDEX_URL=https://two.test/simple", "2"},
		"uv over pip": {ts.Files{uv: "[[index]]\nurl = 'https://one.test/simple'\ndefault = true"},
			"PIP_INDEX_URL=https://two.test/simple", "1"},
		"extra first": {ts.Files{uv: "[[index]]\nurl = 'https://one.test/simple'"}, "UV_INDEX=https://empty.test/simple", "1"},
		"named login": {nil,
			"UV_DEFAULT_INDEX=my-corp=https://login.test/simple UV_INDEX_MY_CORP_USERNAME=me UV_INDEX_MY_CORP_PASSWORD=pw", "3"},
		"netrc": {ts.Files{".netrc": "machine a login x password y\n" +
			"machine login.test\n login me\n password pw\nmachine b login x password y"},
			"UV_INDEX_URL=https://login.test/simple", "3"},
		"the public index": {nil, "UV_DEFAULT_INDEX=" + publicIndex + "/", "9"},
	} {
		t.Run(name, func(t *testing.T) {
			c := open(t, options(t, append(strings.Fields(tc.env), env...)...))
			tc.files.Write(t, c.opts.Home)
			a := resolve(t, c, "pypi:demo")
			equal(t, "version", a.Pin.Version+a.Pin.URL, tc.want)
			equal(t, "public", c.Exposure(t.Context(), a.Pin) == Public, tc.want == "9")
		})
	}
}

func TestPyPIStatusInHTML(t *testing.T) {
	p := project{at: &url.URL{Scheme: "https", Host: "example.com"}}
	p.readHTML([]byte(`<meta name="pypi:project-status" content="archived"><meta name="pypi:project-status-reason" content="Moved.">`))
	equal(t, "status", p.Status.Status+" "+p.Status.Reason, "archived Moved.")
}

func FuzzPyPI(f *testing.F) {
	f.Add(`<base href="/x/"><a href="demo-1.0.tar.gz#sha256=ab" data-yanked>x</a><a href="demo-2!1a1+l-py3-none-any.whl">`, "~=1.0,!=1.1.*")
	f.Add(`<a href="demo-1.0.tar.gz">`, "===x")
	f.Fuzz(func(t *testing.T, page, spec string) {
		p := project{at: &url.URL{Scheme: "https", Host: "example.com"}}
		p.readHTML([]byte(page))
		r, err := Parse("pypi:demo" + spec)
		if err != nil {
			return
		}
		if _, file, found := pickPython(p.releases("demo"), pythonRange(r.version), time.Time{}); found &&
			file.yanked() && !pythonRange(r.version).exact() {
			t.Errorf("picked the yanked %s", file.Filename)
		}
	})
}
