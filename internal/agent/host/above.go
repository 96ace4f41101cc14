package host

import (
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
)

// AboveRoot starts the root of a key in a folder above the project. What lies
// there differs between machines, so it is the user's and never the project's.
const AboveRoot = aboveLabel + "@"

const aboveLabel = "above"

// declareAbove repeats the project's sources in the folders above it that their hosts read too.
func (v *view) declareAbove() {
	if v.env.Project == "" || v.env.Home == "" {
		return
	}
	own := v.sources(extlock.Project)
	repository := v.repository()
	near := repository != v.env.Project // hosts search for most things up to the repository's root, or else the home folder
	for inner := v.env.Project; inner != filepath.Dir(inner); inner = filepath.Dir(inner) {
		dir := filepath.Dir(inner)
		near = near && dir != v.env.Home
		// The home folder has sources of its own, and a worktree has a copy of what its checkout holds.
		if dir == v.env.Home || filepath.Dir(v.env.Project) == filepath.Join(dir, ".claude", "worktrees") {
			continue
		}
		if _, inHome := below(v.env.Home, dir); !inHome && v.env.System == "" {
			return // the rest of this machine is not that home's
		}
		at := v.named(aboveLabel, dir)
		at.work = dir // so that a fingerprint does not depend on where extlock runs
		for _, s := range own {
			reaches := s.has(fromAnyAbove) || near && (s.has(nested) || s.has(nestedInVersion2) && s.kind == extlock.Prompt)
			if reaches && !s.has(borrowed) || near && s.has(fromRepository) && dir == repository {
				moved := s.under(at)
				moved.traits = moved.traits&^(target|nested|nestedInVersion2) | version2
				s.by.add(*moved)
			}
		}
		near = near && dir != repository
	}
}

// noteAbove names the skills, prompts and servers of the repository around a project, for an inventory that leaves them out.
func (v *view) noteAbove() {
	repository := v.repository()
	for dir := v.env.Project; repository != "" && dir != repository; {
		dir = filepath.Dir(dir)
		at := v.named(aboveLabel, dir)
		for _, s := range v.sources(extlock.Project) {
			if !s.has(nested|nestedInVersion2) || s.has(borrowed) || !slices.Contains(kindsFromAbove, s.kind) {
				continue
			}
			if moved := s.under(at); moved.exists() {
				s.by.note(finding(RuleLoadedAbove, extlock.Info, moved.abs, "is loaded here too, and is not checked with this project"))
			}
		}
	}
}

var kindsFromAbove = []extlock.Kind{extlock.Skill, extlock.Prompt, extlock.MCP}

// repository returns the root of the repository that the project is in, or "".
func (v *view) repository() string {
	for dir := v.env.Project; dir != v.env.Home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if root("", dir).join(".git").exists() {
			return dir
		}
	}
	return ""
}

// otherStarts returns the user's private part of the folders beside the project
// itself that a session takes it from: the one that it starts in, and the repository's root.
func (v *view) otherStarts() []keyedPath {
	var dirs []keyedPath
	if _, inside := below(v.env.Project, v.env.Cwd); !inside {
		return nil
	}
	for _, dir := range slices.Compact([]string{v.env.Cwd, v.repository()}) {
		if dir != "" && dir != v.env.Project {
			dirs = append(dirs, v.local(dir))
		}
	}
	return dirs
}
