package registry

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

const catalogFile = ".claude-plugin/marketplace.json"

func catalog(sources ts.Object) string {
	var plugins []ts.Object
	for name, source := range sources {
		plugins = append(plugins, ts.Object{"name": name, "source": source, "description": "d", "hooks": ts.Object{"Stop": name}})
	}
	return "\ufeff" + ts.JSON(ts.Object{"name": "shop", "metadata": ts.Object{"pluginRoot": "./plugins"}, "plugins": plugins})
}

func TestMarketplaceSources(t *testing.T) {
	t.Parallel()
	tools, h := forge(t)
	first := tools.Commit(skill("first").Under("sub"))
	tools.Git("tag", "v1")
	head := tools.Commit(skill("head").Under("sub"))
	npm, _, opts := fakeNPM(t)
	private, site := new(ts.NPM), new(ts.Static)
	npm.Publish(ts.NPMRelease{Name: "p", Version: "1.0.0", Files: skill("npm")})
	private.Publish(ts.NPMRelease{Name: "p", Version: "1.0.0", Files: skill("private")})
	site.Put("/p.zip", skill("zip").Zip())
	inside := ts.Serve(t, h)

	shop := ts.NewRepo(t, filepath.Join(tools.Dir, "..", "shop.git"))
	list := catalog(ts.Object{
		"relative": "./plugins/here", "bare": "here", "codex": ts.Object{"source": "local", "path": "./plugins/here"},
		"github":   ts.Object{"source": "github", "repo": "acme/tools", "ref": "main", "sha": first},
		"subdir":   ts.Object{"source": "git-subdir", "url": "acme/tools", "path": "sub", "ref": "v1"},
		"url":      ts.Object{"source": "url", "url": "https://git.example.com/acme/tools"},
		"npm":      ts.Object{"source": "npm", "package": "p", "version": "^1"},
		"default":  ts.Object{"source": "npm", "package": "p", "registry": "https://default.example.com/"},
		"private":  ts.Object{"source": "npm", "package": "p", "registry": "https://npm.example.com"},
		"archive":  ts.Object{"source": "archive", "url": "https://example.com/p.zip", "sha256": ts.SHA256(skill("zip").Zip())},
		"lies":     ts.Object{"source": "archive", "url": "https://example.com/p.zip", "sha256": strings.Repeat("0", 64)},
		"command":  ts.Object{"source": "command", "command": "true"},
		"future":   ts.Object{"source": "pip"},
		"escapes":  "../x",
		"option":   ts.Object{"source": "github", "repo": "acme/tools", "ref": "--upload-pack=x"},
		"disk":     ts.Object{"source": "url", "url": tools.URL()},
		"path":     ts.Object{"source": "url", "url": tools.Dir},
		"loopback": ts.Object{"source": "url", "url": inside.URL + "/acme/tools.git"},
		"zipped":   ts.Object{"source": "archive", "url": inside.URL + "/p.zip"},
		"nearby":   ts.Object{"source": "npm", "package": "p", "registry": inside.URL},
	})
	shop.Commit(ts.Files{catalogFile: list, "plugins/here/SKILL.md": "here"})
	site.Put("/marketplace.json", []byte(list))
	opts.Env = append(opts.Env,
		ts.Internet(t, map[string]http.Handler{gitHub: h, "git.example.com": h, "example.com": site, "npm.example.com": private})...)
	opts.Env = append(opts.Env, npmSaying(t, "https://default.example.com")+string(filepath.ListSeparator)+New(opts).getenv("PATH"))
	opts.Marketplaces = map[string]string{"shop": "acme/shop", "list": "https://example.com/marketplace.json"}
	c := open(t, opts)

	for name, want := range map[string]string{"relative": "here", "bare": "here", "codex": "here",
		"github": "first", "subdir": "first", "url": "head",
		"npm": "npm", "default": "npm", "private": "private", "archive": "zip"} {
		a := resolve(t, c, "plugin:"+name+"@shop")
		files := contents(t, a.Files())
		equal(t, name, files[skillFile]+files["sub/"+skillFile], want)
		equal(t, "name and via", a.Name+" "+a.Pin.Via, name+" plugin:"+name+"@shop")
		again, err := c.Fetch(t.Context(), a.Pin)
		ok(t, err)
		equal(t, "inline", string(a.Inline)+string(again.Inline), strings.Repeat(`{"hooks":{"Stop":"`+name+`"}}`, 2))
	}
	equal(t, "another registry's namesake", resolve(t, c, "plugin:private@shop").Pin.Source, "npm:npm.example.com#p")
	for _, market := range []string{
		"acme/shop#main", "https://github.com/acme/shop/blob/main/" + catalogFile, "git+" + shop.URL(),
		shop.Dir, filepath.Join(shop.Dir, catalogFile),
	} {
		wantFiles(t, resolve(t, c, "plugin:relative@"+market), skill("here"))
	}
	equal(t, "from a list alone", resolve(t, c, "plugin:url@list").Pin.Revision, head)
	wantError(t, try(t, c, "plugin:relative@list"), ErrNotFound, "only a list")

	for name, rule := range map[string]string{
		"lies": extlock.RuleIntegrity, "command": extlock.RuleUnpinnable,
		"future": extlock.RuleUnpinnable, "escapes": extlock.RuleUnsafePath,
	} {
		wantRefusal(t, try(t, c, "plugin:"+name+"@shop"), rule, name)
	}
	for name, kind := range map[string]error{"option": ErrReference, "path": ErrReference, "absent": ErrNotFound,
		"disk": ErrNotAllowed, "loopback": ErrNotAllowed, "zipped": ErrNotAllowed, "nearby": ErrNotAllowed} {
		wantError(t, try(t, c, "plugin:"+name+"@shop"), kind, name)
	}
	equal(t, "requests inside", len(inside.Requests("")), 0)
	wantError(t, try(t, c, "plugin:x@unknown"), ErrNotFound, "plugin:x@owner/repo")
	wantError(t, try(t, c, "plugin:x@acme/tools"), ErrNotFound, catalogFile)

	for name, forge := range map[string]func(*extlock.Pin){
		"github":   func(p *extlock.Pin) { p.Revision = head },
		"relative": func(p *extlock.Pin) { p.Path = "plugins" },
		"url":      func(p *extlock.Pin) { p.Source, p.URL = "github.com/acme/tools", "" },
		"npm":      func(p *extlock.Pin) { p.Via = "plugin:npm@list" },
	} {
		pin := resolve(t, c, "plugin:"+name+"@shop").Pin
		forge(&pin)
		wantRefusal(t, c.Confirm(t.Context(), ref(t, "plugin:"+name+"@shop"), pin), extlock.RuleSourceChanged)
	}

	// The entry at the pinned commit counts, on a machine that knows no marketplace too.
	pin := resolve(t, c, "plugin:relative@shop").Pin
	shop.Commit(ts.Files{catalogFile: strings.ReplaceAll(list, "Stop", "Start")})
	for _, opts.Marketplaces = range []map[string]string{opts.Marketplaces, nil} {
		a, err := open(t, opts).Fetch(t.Context(), pin)
		ok(t, err)
		wantWords(t, string(a.Inline), "Stop")
	}
}
