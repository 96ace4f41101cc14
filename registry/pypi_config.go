package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"

	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/syntax/text"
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
	prefix := "UV_INDEX_" + strings.ToUpper(strings.ReplaceAll(pkgname.Python(name), "-", "_"))
	user, password := c.getenv(prefix+"_USERNAME"), c.getenv(prefix+"_PASSWORD")
	if u, err := url.Parse(address); err == nil && user+password != "" {
		u.User = url.UserPassword(user, password)
		return u.String()
	}
	return address
}

func (c *Client) configHome() string {
	return cmp.Or(c.getenv("APPDATA"), c.getenv("XDG_CONFIG_HOME"), inside(c.opts.Home, ".config"))
}

func (c *Client) uvFiles() []string {
	if file := c.getenv("UV_CONFIG_FILE"); file != "" || c.getenv("UV_NO_CONFIG") != "" {
		return []string{file}
	}
	return []string{inside(c.configHome(), "uv", "uv.toml"), "/etc/uv/uv.toml"}
}

func (c *Client) pipFiles() []string {
	return []string{c.getenv("PIP_CONFIG_FILE"), inside(c.configHome(), "pip", "pip.conf"), inside(c.configHome(), "pip", "pip.ini"),
		inside(c.opts.Home, "Library", "Application Support", "pip", "pip.conf"), inside(c.opts.Home, ".pip", "pip.conf"), "/etc/pip.conf"}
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
		address := c.namedIndex(index.Name + "=" + index.URL)
		if index.Default {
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
	settings, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true, InsensitiveKeys: true},
		data)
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
	data, _ := c.readSettings(cmp.Or(c.getenv("NETRC"), inside(c.opts.Home, ".netrc"))) // an open index needs none
	var machine, login, password string
	for words := strings.Fields(string(data)); len(words) > 1 &&
		(machine != host || words[0] != "machine" && words[0] != "default"); words = words[1:] {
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
