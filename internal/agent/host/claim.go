package host

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
)

// skillClaim returns the origin that an installer left in or near a skill.
func (v *view) skillClaim(f *found) *Claim {
	if claim := v.apmClaim(f); claim != nil {
		return claim
	}
	stamp := func(rel string) *conf.Value {
		if top, _, _ := strings.Cut(rel, "/"); !v.holds(f.at, top) {
			return nil
		}
		return v.hint(f.at.join(rel))
	}
	if o := cmp.Or(stamp(".clawhub/origin.json"), stamp(".clawdhub/origin.json")); o.Get("slug").Str() != "" {
		slug := o.Get("slug").Str()
		if owner := o.Get("ownerHandle").Str(); owner != "" && slug[0] != '@' {
			slug = "@" + owner + "/" + slug
		}
		return versioned("clawhub", "clawhub:"+slug, o.Get("installedVersion").Str())
	}
	if o := stamp(".atomic-skill-lock.json"); o.Get("identifier").Str() != "" {
		id, version := o.Get("identifier").Str(), o.Get("version").Str()
		if o.Get("source").Str() == "clawhub" {
			return versioned("atomic-agent", "clawhub:"+id, version)
		}
		return &Claim{Installer: "atomic-agent", Reference: strings.Replace(id, "@", "#", 1), Revision: version}
	}
	if o := stamp(".skillhub.json"); o.Get("id").Scalar() != "" {
		return &Claim{Installer: "raven", Reference: "ravenhub:" + o.Get("id").Scalar()}
	}
	if o := stamp(".install-meta.json"); o.Get("slug").Str() != "" {
		return &Claim{Installer: "raven", Reference: "ravenhub:" + o.Get("slug").Str(), Version: o.Get("version").Str()}
	}
	if o := stamp(".openclaw/source-origin.json"); o.Get("spec").Str() != "" {
		spec := o.Get("spec").Str()
		if repo, ok := strings.CutPrefix(spec, "git:"); ok && !strings.Contains(repo, ":") {
			spec = strings.Replace(repo, "@", "#", 1)
		}
		return &Claim{Installer: "openclaw", Reference: spec}
	}
	if meta := f.entry.Get("metadata"); meta.Get("github-repo").Str() != "" {
		ref := strings.TrimPrefix(strings.TrimPrefix(meta.Get("github-ref").Str(), "refs/tags/"), "refs/heads/")
		return &Claim{Installer: "gh", Reference: gitReference(meta.Get("github-repo").Str(), meta.Get("github-path").Str(), ref)}
	}
	if dir := f.entry.Get("metadata", "local-path").Str(); dir != "" {
		return &Claim{Installer: "gh", Reference: dir}
	}
	return v.skillsLockClaim(f)
}

func versioned(installer, reference, version string) *Claim {
	if version != "" {
		reference += "@" + version
	}
	return &Claim{Installer: installer, Reference: reference, Version: version}
}

// skillsLockClaim reads the records of "npx skills": the one in the folder
// where it was run, or else its global one.
func (v *view) skillsLockClaim(f *found) *Claim {
	if filepath.Dir(f.Path) != f.src.abs {
		return nil
	}
	dir := cmp.Or(f.src.work, filepath.Dir(f.src.abs))
	entry := v.skillsRecord(filepath.Join(dir, "skills-lock.json"), f)
	if entry == nil && f.src.work == "" && !strings.HasSuffix(f.Key.Root, "-workspace") {
		file := v.home().join(".agents/.skill-lock.json").abs
		if state := v.variable("XDG_STATE_HOME"); state != "" {
			file = filepath.Join(state, "skills", ".skill-lock.json")
		}
		entry = v.skillsRecord(file, f)
	}
	source := entry.Get("source").Str()
	if source == "" {
		return nil
	}
	sub, ref := path.Dir(entry.Get("skillPath").Str()), entry.Get("ref").Str()
	switch entry.Get("sourceType").Str() {
	case "github":
		source = gitReference(source, sub, ref)
	case "git", "gitlab":
		source = gitReference(cmp.Or(entry.Get("sourceUrl").Str(), source), sub, ref)
	case "local":
		source = filepath.Join(v.resolve(dir, source), sub)
	case "well-known":
		source = "well-known:" + source + "/" + path.Base(f.Key.Path)
	default:
		source = cmp.Or(entry.Get("sourceUrl").Str(), source)
	}
	return &Claim{Installer: "skills", Reference: source}
}

// skillsRecord indexes each file once, since it has a record for every skill.
func (v *view) skillsRecord(file string, f *found) *conf.Value {
	byName, known := v.records[file]
	if !known {
		byName = map[string]*conf.Value{}
		for _, m := range slices.Backward(v.hint(keyedPath{abs: file}).Get("skills").Fields()) {
			byName[m.Key] = m.Value
		}
		v.records[file] = byName
	}
	return cmp.Or(byName[path.Base(f.Key.Path)], byName[f.Name])
}

// gitReference spells a folder in a repository, which is owner/repo on GitHub or a URL.
func gitReference(repo, sub, ref string) string {
	if repo == "" {
		return ""
	}
	if short, ok := strings.CutPrefix(repo, "https://github.com/"); ok {
		repo = strings.TrimSuffix(strings.TrimRight(short, "/"), ".git")
	}
	separator := "/"
	if strings.Contains(repo, ":") {
		separator = "//"
	}
	if strings.Contains(repo, "://") && !strings.HasPrefix(repo, "git+") {
		repo = "git+" + repo
	}
	if sub = strings.Trim(path.Clean("/"+sub), "/"); sub != "" {
		repo += separator + sub
	}
	if ref != "" {
		repo += "#" + ref
	}
	return repo
}
