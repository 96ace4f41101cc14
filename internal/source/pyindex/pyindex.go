// Package pyindex reads which Python indexes a user has set up, and the logins
// for them. The scan and uv both get their indexes from here, so that a package
// is never checked on one index and installed from another.
package pyindex

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/syntax/text"
)

// Public is the index that is used when none is set up.
const Public = "https://pypi.org/simple"

// A User is whose settings are read. Like uvx, this package reads no project's.
type User struct {
	Env    []string
	Home   string // without one, no file of the user's is read
	Only   string // an index that takes the place of all others
	Limits extlock.Limits
}

// Settings are a user's indexes.
type Settings struct {
	// Indexes are in the order in which they are asked, with any login inside the address.
	Indexes []string
	// Fallback is the last of them, if uv would not find that one by itself.
	Fallback string
	// UV is the text of a uv.toml that makes "uv pip" behave as uvx does.
	UV []byte
}

// Read returns uv's indexes. Where uv has no default one, it is pip's.
func (u User) Read() (s Settings, err error) {
	for _, index := range strings.Fields(u.getenv("UV_INDEX") + " " + u.getenv("UV_EXTRA_INDEX_URL")) {
		s.Indexes = append(s.Indexes, u.namedIndex(index))
	}
	main := u.namedIndex(cmp.Or(u.getenv("UV_DEFAULT_INDEX"), u.getenv("UV_INDEX_URL")))
	merged := map[string]any{}
	for _, file := range u.uvFiles() {
		extra, standard, err := u.readUV(file, merged)
		if err != nil {
			return s, fmt.Errorf("cannot read uv's configuration %s: %w", file, err)
		}
		s.Indexes, main = append(s.Indexes, extra...), cmp.Or(main, standard)
	}
	delete(merged, "pip") // which "uv pip" obeys, and uvx does not
	switch {
	case u.Only != "":
		maps.DeleteFunc(merged, func(key string, _ any) bool {
			return slices.Contains([]string{"index", "index-url", "extra-index-url", "find-links"}, key)
		})
		s.Indexes, s.Fallback = nil, u.Only
		main = u.Only
	case main == "":
		if s.Fallback, err = u.pipIndex(); err != nil {
			return s, err
		}
		main = cmp.Or(s.Fallback, Public)
	}
	s.Indexes = append(s.Indexes, main)
	s.UV, err = toml.Marshal(merged)
	return s, err
}

// Login returns the login for an address: that of an index on the same host and
// port, or else the one in .netrc. It is nil if there is none.
func (u User) Login(indexes []string, address *url.URL) *url.Userinfo {
	for _, index := range indexes {
		at, err := url.Parse(index)
		if err == nil && at.User != nil && at.Scheme == address.Scheme && strings.EqualFold(at.Host, address.Host) {
			return at.User
		}
	}
	return u.netrcLogin(address.Hostname())
}

// PythonPin returns the Python that the user has told uv to prefer, or "".
func (u User) PythonPin() string {
	if request := u.getenv("UV_PYTHON"); request != "" {
		return request
	}
	data, _ := u.readSettings(inside(u.configHome(), "uv", ".python-version")) // few users have one
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

func (u User) getenv(key string) string { return environ.Get(u.Env, key) }

// inside returns the path of a user's file, or "" where their folder is not known.
func inside(dir string, elem ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// CutName splits uv's [NAME=]URL.
func CutName(index string) (name, address string) {
	name, address, named := strings.Cut(index, "=")
	if !named || strings.ContainsAny(name, ":/") {
		return "", index
	}
	return name, address
}

// namedIndex reads uv's [NAME=]URL, and puts that name's login into the URL.
func (u User) namedIndex(index string) string {
	name, address := CutName(index)
	prefix := "UV_INDEX_" + strings.ToUpper(strings.ReplaceAll(pkgname.Python(name), "-", "_"))
	user, password := u.getenv(prefix+"_USERNAME"), u.getenv(prefix+"_PASSWORD")
	if at, err := url.Parse(address); err == nil && name != "" && user+password != "" {
		at.User = url.UserPassword(user, password)
		return at.String()
	}
	return address
}

func (u User) configHome() string {
	return cmp.Or(u.getenv("APPDATA"), u.getenv("XDG_CONFIG_HOME"), inside(u.Home, ".config"))
}

func (u User) uvFiles() []string {
	if file := u.getenv("UV_CONFIG_FILE"); file != "" || u.getenv("UV_NO_CONFIG") != "" {
		return []string{file}
	}
	return []string{inside(u.configHome(), "uv", "uv.toml"), "/etc/uv/uv.toml"}
}

func (u User) pipFiles() []string {
	return []string{u.getenv("PIP_CONFIG_FILE"), inside(u.configHome(), "pip", "pip.conf"), inside(u.configHome(), "pip", "pip.ini"),
		inside(u.Home, "Library", "Application Support", "pip", "pip.conf"), inside(u.Home, ".pip", "pip.conf"), "/etc/pip.conf"}
}

// readSettings returns nothing for a file that is not there.
func (u User) readSettings(file string) ([]byte, error) {
	data, err := text.ReadFile(file, u.Limits)
	if errors.Is(err, fs.ErrNotExist) || file == os.DevNull {
		return nil, nil
	}
	return data, err
}

// readUV returns the indexes of a uv.toml, and adds its settings below those in merged.
func (u User) readUV(file string, merged map[string]any) (extra []string, main string, err error) {
	var settings struct {
		Index []struct {
			Name, URL         string
			Default, Explicit bool
		}
		IndexURL      string   `toml:"index-url"`
		ExtraIndexURL []string `toml:"extra-index-url"`
	}
	var all map[string]any
	data, err := u.readSettings(file)
	if err == nil {
		err = cmp.Or(toml.Unmarshal(data, &settings), toml.Unmarshal(data, &all))
	}
	for key, value := range all {
		above, set := merged[key]
		first, _ := above.([]any)
		if more, isList := value.([]any); isList { // uv joins lists, and otherwise takes the first value
			merged[key] = append(first, more...)
		} else if !set {
			merged[key] = value
		}
	}
	for _, index := range settings.Index {
		address := u.namedIndex(index.Name + "=" + index.URL)
		if index.Default {
			main = cmp.Or(main, address)
		} else if !index.Explicit {
			extra = append(extra, address)
		}
	}
	return append(extra, settings.ExtraIndexURL...), cmp.Or(main, settings.IndexURL), err
}

func (u User) pipIndex() (string, error) {
	if index := u.getenv("PIP_INDEX_URL"); index != "" {
		return index, nil
	}
	for _, file := range u.pipFiles() {
		index, err := u.readPip(file)
		if err != nil {
			return "", fmt.Errorf("cannot read pip's configuration %s: %w", file, err)
		}
		if index != "" {
			return index, nil
		}
	}
	return "", nil
}

func (u User) readPip(file string) (string, error) {
	data, err := u.readSettings(file)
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
func (u User) netrcLogin(host string) *url.Userinfo {
	data, _ := u.readSettings(cmp.Or(u.getenv("NETRC"), inside(u.Home, ".netrc"))) // an open index needs none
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
