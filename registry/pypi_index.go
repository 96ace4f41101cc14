package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/net/html"
	"gopkg.in/ini.v1"

	"github.com/extlock/extlock/internal/text"
	"github.com/extlock/extlock/internal/web"
)

const publicIndex = "https://pypi.org/simple"

// pythonIndexes returns the indexes to ask, in order. Like uvx, it reads no
// project's settings.
func (c *Client) pythonIndexes(ctx context.Context) ([]string, error) {
	if c.opts.Services.PyPI != "" {
		return []string{c.opts.Services.PyPI}, nil
	}
	return once(ctx, &c.memo, "python indexes", func() ([]string, error) {
		var extra []string
		for _, index := range strings.Fields(c.getenv("UV_INDEX") + " " + c.getenv("UV_EXTRA_INDEX_URL")) {
			extra = append(extra, c.namedIndex(index))
		}
		main := c.namedIndex(cmp.Or(c.getenv("UV_DEFAULT_INDEX"), c.getenv("UV_INDEX_URL")))
		for _, file := range c.uvFiles() {
			more, standard, err := c.readUV(file)
			if err != nil {
				return nil, fmt.Errorf("cannot read uv's configuration %s: %w", file, err)
			}
			extra, main = append(extra, more...), cmp.Or(main, standard)
		}
		main = cmp.Or(main, c.getenv("PIP_INDEX_URL"))
		for _, file := range c.pipFiles() {
			var err error
			if main == "" {
				if main, err = c.readPip(file); err != nil {
					return nil, fmt.Errorf("cannot read pip's configuration %s: %w", file, err)
				}
			}
		}
		return append(extra, cmp.Or(main, publicIndex)), nil
	})
}

// namedIndex reads uv's [NAME=]URL, and puts that name's login into the URL.
func (c *Client) namedIndex(s string) string {
	name, address, _ := strings.Cut(s, "=")
	if address == "" || name != "" && !word(name, "._-") {
		return s
	}
	prefix := "UV_INDEX_" + strings.ToUpper(strings.ReplaceAll(normalizePython(name), "-", "_"))
	user, password := c.getenv(prefix+"_USERNAME"), c.getenv(prefix+"_PASSWORD")
	if u, err := url.Parse(address); err == nil && user+password != "" {
		u.User = url.UserPassword(user, password)
		return u.String()
	}
	return address
}

func (c *Client) configHome() string {
	return cmp.Or(c.getenv("APPDATA"), c.getenv("XDG_CONFIG_HOME"), filepath.Join(c.opts.Home, ".config"))
}

func (c *Client) uvFiles() []string {
	if file := c.getenv("UV_CONFIG_FILE"); file != "" || c.getenv("UV_NO_CONFIG") != "" {
		return []string{file}
	}
	return []string{filepath.Join(c.configHome(), "uv", "uv.toml"), "/etc/uv/uv.toml"}
}

func (c *Client) pipFiles() []string {
	return []string{c.getenv("PIP_CONFIG_FILE"), filepath.Join(c.configHome(), "pip", "pip.conf"), filepath.Join(c.configHome(), "pip", "pip.ini"),
		filepath.Join(c.opts.Home, "Library", "Application Support", "pip", "pip.conf"), filepath.Join(c.opts.Home, ".pip", "pip.conf"), "/etc/pip.conf"}
}

// readSettings returns nothing for a file that is not there.
func (c *Client) readSettings(file string) ([]byte, error) {
	data, err := text.ReadFile(file, c.opts.Limits)
	if errors.Is(err, fs.ErrNotExist) || file == os.DevNull {
		return nil, nil
	}
	return data, err
}

func (c *Client) readUV(file string) (extra []string, main string, err error) {
	var settings struct {
		Index []struct {
			Name, URL         string
			Default, Explicit bool
		}
		IndexURL      string   `toml:"index-url"`
		ExtraIndexURL []string `toml:"extra-index-url"`
	}
	data, err := c.readSettings(file)
	if err == nil {
		err = toml.Unmarshal(data, &settings)
	}
	for _, index := range settings.Index {
		if address := c.namedIndex(index.Name + "=" + index.URL); index.Default {
			main = cmp.Or(main, address)
		} else if !index.Explicit {
			extra = append(extra, address)
		}
	}
	return append(extra, settings.ExtraIndexURL...), cmp.Or(main, settings.IndexURL), err
}

func (c *Client) readPip(file string) (string, error) {
	data, err := c.readSettings(file)
	if len(data) == 0 {
		return "", err
	}
	settings, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true, InsensitiveKeys: true}, data)
	if err != nil {
		return "", errors.New("it is not in INI form") // the library would quote a line, with its password
	}
	value := func(section string) string {
		return cmp.Or(settings.Section(section).Key("index-url").String(), settings.Section(section).Key("index_url").String())
	}
	return strings.TrimSpace(cmp.Or(value("install"), value("global"))), nil
}

// netrcLogin returns the user's login for a host, or nil.
func (c *Client) netrcLogin(host string) *url.Userinfo {
	data, _ := c.readSettings(cmp.Or(c.getenv("NETRC"), filepath.Join(c.opts.Home, ".netrc"))) // an open index needs none
	var machine, login, password string
	for words := strings.Fields(string(data)); len(words) > 1 && (machine != host || words[0] != "machine" && words[0] != "default"); words = words[1:] {
		switch words[0] {
		case "machine":
			machine, login, password, words = words[1], "", "", words[1:]
		case "login":
			login, words = words[1], words[1:]
		case "password":
			password, words = words[1], words[1:]
		}
		if len(words) == 0 {
			break
		}
	}
	if machine != host || password == "" {
		return nil
	}
	return url.UserPassword(login, password)
}

// A project is a package's page on an index.
type project struct {
	Files  []pythonFile
	Status struct{ Status, Reason string } `json:"project-status"`

	index string
	at    *url.URL // what addresses are relative to
	auth  func(*url.URL) string
}

type pythonFile struct {
	Filename, URL, Provenance string
	Hashes                    struct{ SHA256 string }
	Yanked                    json.RawMessage // false, true or a reason
	Uploaded                  time.Time       `json:"upload-time"`
}

func (f pythonFile) yanked() bool {
	return f.Yanked != nil && string(f.Yanked) != "false" && string(f.Yanked) != "null"
}

// project asks the first index that has the package, and no other, so that a
// namesake on a later one is never taken.
func (c *Client) project(ctx context.Context, name string) (*project, error) {
	return once(ctx, &c.memo, "pypi "+name, func() (p *project, err error) {
		indexes, err := c.pythonIndexes(ctx)
		for _, index := range indexes {
			if p, err = c.projectAt(ctx, index, name); !errors.Is(err, ErrNotFound) {
				break
			}
		}
		return p, err
	})
}

func (c *Client) projectAt(ctx context.Context, index, name string) (*project, error) {
	p := new(project)
	if p.index, p.auth = service(index); !strings.Contains(index, "@") {
		p.auth = web.AuthFor(index, basicAuth(c.netrcLogin(hostOf(index))))
	}
	reply, err := c.web.Get(ctx, web.Request{Service: "the Python index", URL: p.index + "/" + name + "/", Auth: p.auth,
		Accept: "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"})
	if err != nil {
		return nil, err
	}
	if p.at = reply.URL; !strings.Contains(reply.Header.Get("Content-Type"), "json") {
		p.readHTML(text.Decode(reply.Body))
	} else if err := json.Unmarshal(text.Decode(reply.Body), p); err != nil {
		return nil, failf(ErrUnreachable, "the Python index did not answer with the JSON expected: %v", err)
	}
	p.Files = slices.DeleteFunc(p.Files, func(f pythonFile) bool { return !word(f.Filename, "._-+!") })
	return p, nil
}

// readHTML reads a page of PEP 503.
func (p *project) readHTML(page []byte) {
	for z := html.NewTokenizer(bytes.NewReader(page)); z.Next() != html.ErrorToken; {
		tag := z.Token()
		attrs := map[string]string{}
		for _, attr := range tag.Attr {
			attrs[attr.Key] = attr.Val
		}
		link, err := p.at.Parse(attrs["href"])
		switch {
		case tag.Data == "meta" && attrs["name"] == "pypi:project-status":
			p.Status.Status = attrs["content"]
		case err != nil || attrs["href"] == "":
		case tag.Data == "base":
			p.at = link
		case tag.Data == "a":
			f := pythonFile{Filename: path.Base(link.Path), Provenance: attrs["data-provenance"]}
			if sum, ok := strings.CutPrefix(link.Fragment, "sha256="); ok {
				f.Hashes.SHA256 = sum
			}
			if reason, yanked := attrs["data-yanked"]; yanked {
				f.Yanked = marshal(reason)
			}
			f.Uploaded, _ = time.Parse(time.RFC3339, attrs["data-upload-time"])
			link.Fragment = ""
			f.URL = link.String()
			p.Files = append(p.Files, f)
		}
	}
}

func (p *project) request(address, accept string) web.Request {
	if u, err := p.at.Parse(address); err == nil {
		u.Fragment = ""
		address = u.String()
	}
	return web.Request{Service: "the Python index", URL: address, Accept: accept, Auth: p.auth, From: hostOf(p.index)}
}
