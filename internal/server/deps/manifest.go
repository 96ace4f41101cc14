package deps

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/text"
)

// A manifest is what matters here of a package.json.
type manifest struct {
	Name, Version                      string
	OS, CPU, LibC                      words
	Bin                                json.RawMessage
	Directories                        struct{ Bin string }
	Scripts                            struct{ Preinstall, Install, Postinstall, Prepare string }
	Dependencies, OptionalDependencies map[string]string
	Gypfile                            json.RawMessage
}

// words is a list that may be written as one string.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*w = []string{one}
	} else {
		_ = json.Unmarshal(data, (*[]string)(w)) // any other shape restricts nothing
	}
	*w = slices.DeleteFunc(*w, func(s string) bool { return s == "" })
	return nil
}

func parseManifest(data []byte) (m manifest, err error) {
	err = json.Unmarshal(text.Decode(data), &m)
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !odd { // npm ignores a field of the wrong type
		return m, fmt.Errorf("cannot read its package.json: %w", err)
	}
	return m, nil
}

func readManifest(folder string) (manifest, error) {
	data, err := readSmall(filepath.Join(folder, "package.json"))
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(data)
}

// installSteps returns the arguments for npm of each step that it would run on
// installing the package.
func (m manifest) installSteps(hasGypFile bool) (steps [][]string) {
	s := m.Scripts
	if hasGypFile && s.Preinstall == "" && s.Install == "" && string(m.Gypfile) != "false" {
		steps = append(steps, []string{"exec", "--call=node-gyp rebuild"})
	}
	for _, step := range [][2]string{{"preinstall", s.Preinstall}, {"install", s.Install}, {"postinstall", s.Postinstall}} {
		if step[1] != "" {
			steps = append(steps, []string{"run-script", step[0]})
		}
	}
	return steps
}

// bins returns the programs of the package in a folder: their files by name,
// both cleaned as npm cleans them, so that neither leaves its folder.
func (m manifest) bins(folder string) map[string]string {
	inside := func(p string) string { return path.Clean("/" + strings.ReplaceAll(p, `\`, "/"))[1:] }
	declared := map[string]string{}
	var one string
	if json.Unmarshal(m.Bin, &one) == nil {
		declared[m.Name] = one
	} else if json.Unmarshal(m.Bin, &declared) != nil && m.Directories.Bin != "" {
		entries, _ := os.ReadDir(filepath.Join(folder, inside(m.Directories.Bin))) // npm too ignores its absence
		for _, e := range entries {
			declared[e.Name()] = m.Directories.Bin + "/" + e.Name()
		}
	}
	bins := map[string]string{}
	for name, file := range declared {
		_, name = path.Split(inside(name))
		if file = inside(file); name != "" && file != "" && (bins[name] == "" || file < bins[name]) {
			bins[name] = file
		}
	}
	return bins
}
