package manifest

import (
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// A listing is a plugin's entry in a marketplace. It may say what the plugin's
// own manifest would, and for a plugin that has no manifest it is all there is.

// ClaudeManifest is where Claude Code looks for a plugin's manifest.
const ClaudeManifest = ".claude-plugin/plugin.json"

// CatalogFiles are where hosts look for a marketplace's list.
func CatalogFiles() []string {
	return []string{
		".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json", ".github/plugin/marketplace.json",
		".cursor-plugin/marketplace.json", "marketplace.json",
	}
}

// ListedFolder returns a plugin's place inside its marketplace as it is
// written, if it lies there. Root is the marketplace's metadata.pluginRoot.
func ListedFolder(listing *conf.Value, root string) (folder string, inside bool) {
	source := listing.Get("source")
	switch kind := source.Get("source").Str(); {
	case source.Str() != "" && root != "" && !strings.HasPrefix(source.Str(), "."):
		return root + "/" + source.Str(), true
	case source.Str() != "":
		return source.Str(), true
	case kind == "local":
		return source.Get("path").Str(), true
	case kind == "url" && strings.HasPrefix(source.Get("url").Str(), "."):
		return source.Get("url").Str() + "/" + source.Get("path").Str(), true
	}
	return "", false
}

// ChoosesSkills reports whether only the skills that a listing names load. That
// is how several plugins share one folder of skills.
func ChoosesSkills(listing *conf.Value) bool {
	folder, inside := ListedFolder(listing, "")
	wholeRepository := inside && path.Clean(folder) == "."
	return len(listing.Get("skills").Strings()) > 0 && (wholeRepository || listing.Get("strict").False())
}

// Unchosen returns the folders of the skills that would load from a plugin's files, but for its listing.
func Unchosen(fsys fs.FS, listing *conf.Value) (folders []string) {
	if !ChoosesSkills(listing) {
		return nil
	}
	all, _ := Parts(fsys) // whoever reads the plugin reports its faults
	chosen, _ := PartsWith(fsys, listing)
	for _, part := range all {
		overlaps := func(kept Part) bool {
			return strings.HasPrefix(kept.Path+"/", part.Path+"/") || strings.HasPrefix(part.Path, kept.Path+"/")
		}
		if strings.HasPrefix(part.Path, "skills/") && part.Definition == nil && !slices.ContainsFunc(chosen, overlaps) {
			folders = append(folders, part.Path)
		}
	}
	return folders
}

// FromListing returns the manifest that a listing stands for. It is locked among
// the plugin's files, so these fields and their order never change. Those that
// only describe the plugin are left out, since a marketplace rewords them freely.
func FromListing(listing *conf.Value) []byte {
	var members []conf.Member
	for _, field := range []string{
		"name", "skills", "commands", "agents", "workflows", "outputStyles",
		"hooks", "mcpServers", "lspServers", "monitors", "userConfig", "channels", "dependencies",
	} {
		if value := listing.Get(field); !value.Absent() {
			members = append(members, conf.Member{Key: field, Value: value})
		}
	}
	data, _ := json.MarshalIndent(conf.NewObject(members...).JSON(), "", "  ") // it is valid JSON already
	return append(data, '\n')
}
