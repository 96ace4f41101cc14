package pick

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// holds reports whether the folder inner lies below outer.
func holds(outer, inner string) bool {
	if outer == "." {
		return inner != "."
	}
	rest, ok := strings.CutPrefix(inner, outer)
	return ok && strings.HasPrefix(rest, "/")
}

// material names the folders in which a skill keeps what it works with. A SKILL.md there is a sample.
var material = []string{
	"assets", "references", "resources", "scripts", "template", "templates", "example", "examples", "test", "tests", "testdata", "fixtures",
}

// collects reports whether the skill at outer is only an overview beside the
// skill at inner. It is so at the top of a source, and around a folder named skills.
func collects(outer, inner string) bool {
	between := strings.Split(path.Dir(strings.TrimPrefix(inner, outer+"/")), "/")
	if slices.ContainsFunc(between, isMaterial) {
		return false
	}
	return outer == "." || path.Base(outer) == "skills" || slices.Contains(between, "skills")
}

func isMaterial(folder string) bool { return slices.Contains(material, strings.ToLower(folder)) }

// Collected returns the folders of the skills for which the skill at the top of files is an overview.
// Dir is where that skill lies in its source.
func Collected(files fs.FS, dir string) []string {
	var folders []string
	for _, b := range Locate(files, extlock.Skill, true) {
		if b.Dir != "." && collects(dir, path.Join(dir, b.Dir)) {
			folders = append(folders, b.Dir)
		}
	}
	return folders
}

// standalone returns what "*" means: each bundle that is not a part of another.
func standalone(choices []Choice) []Choice {
	return where(choices, func(c Choice) bool {
		return !slices.ContainsFunc(choices, func(outer Choice) bool {
			return holds(outer.Dir, c.Dir) && (outer.Kind != extlock.Skill || !collects(outer.Dir, c.Dir))
		})
	})
}

// withoutNamesakes keeps, of several bundles with one name, the one that is
// locked. It also leaves out an overview in favour of a skill that it holds.
func withoutNamesakes(choices []Choice) []Choice {
	return where(choices, func(c Choice) bool {
		return c.locked != nil || !slices.ContainsFunc(choices, func(other Choice) bool {
			return other.Called == c.Called && (other.locked != nil || holds(c.Dir, other.Dir))
		})
	})
}
