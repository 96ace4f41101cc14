// Package apm reads the files of Microsoft's Agent Package Manager, and says
// what its install command would take from a package. It follows apm 0.35.
package apm

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
)

// Name is the installer's, and the rest are its files and folders.
const (
	Name         = "apm"
	LockFile     = "apm.lock.yaml"
	ManifestFile = "apm.yml"
	Modules      = "apm_modules" // its copies of whole packages
	UserFolder   = ".apm"        // in the home folder, with the three above
)

// A Dependency is one package in apm's lock.
type Dependency struct {
	Host, Repository string // as github.com and acme/kit
	Path             string // the package's folder or file in the repository
	Ref              string // as apm.yml asks for it
	Commit           string // empty for a package from a folder or a registry
	Local            string // its folder, as apm.yml spells it
	Skills           []string
	// Deployed are the files and folders that apm wrote, from the project or the home folder.
	Deployed []string

	origin, tag, spelled string
}

// ParseLock returns the packages in a lock.
func ParseLock(data []byte) ([]Dependency, error) {
	doc, err := conf.Parse(withoutDeployments(text.Decode(data)), conf.YAML)
	if err != nil {
		return nil, err
	}
	var list []Dependency
	for _, v := range doc.Get("dependencies").List() {
		d := Dependency{
			Path: v.Get("virtual_path").Str(), Commit: v.Get("resolved_commit").Scalar(), Local: v.Get("local_path").Str(),
			Ref: v.First("constraint", "resolved_ref").Scalar(), tag: v.Get("resolved_tag").Scalar(),
			Skills: v.Get("skill_subset").Strings(), Deployed: v.Get("deployed_files").Strings(),
		}
		d.Host, d.Repository = splitAddress(v.Get("repo_url").Str())
		d.Host, d.spelled = cmp.Or(v.Get("host").Str(), d.Host), cmp.Or(v.Get("materialization_repo_url").Str(), d.Repository)
		d.origin = "https://" + d.Host
		if v.Get("is_insecure").True() {
			d.origin = "http://" + d.Host
		}
		if port := v.Get("port").Scalar(); port != "" {
			d.origin += ":" + port
		}
		if v.Get("source").Str() == "registry" {
			d.Commit = ""
		}
		list = append(list, d)
	}
	return list, nil
}

// withoutDeployments blanks a list that repeats deployed_files at many times the length, since a hook parses the lock often.
func withoutDeployments(data []byte) []byte {
	kept, skipping := make([]byte, 0, len(data)), false
	for line := range bytes.Lines(data) {
		if !bytes.ContainsAny(line[:1], " -#\r\n") {
			skipping = bytes.HasPrefix(line, []byte("deployments:"))
		}
		if skipping {
			line = []byte("\n")
		}
		kept = append(kept, line...)
	}
	return kept
}

// splitAddress takes a repository's URL, SSH address or short name apart.
func splitAddress(address string) (host, rest string) {
	_, afterScheme, isURL := strings.Cut(address, "://")
	if isURL {
		address = afterScheme
	} else if strings.HasPrefix(address, "git@") {
		address = strings.Replace(address, ":", "/", 1)
	}
	address = strings.TrimSuffix(strings.Trim(address, "/"), ".git")
	host, rest, _ = strings.Cut(address, "/")
	if !isURL && !strings.ContainsAny(host, ".:") {
		return "github.com", address
	}
	host, _, _ = strings.Cut(host[strings.LastIndex(host, "@")+1:], ":")
	return host, rest
}

// Reference spells the package as extlock does, at a git ref if one is given.
func (d Dependency) Reference(ref string) string {
	reference := "git+" + d.origin + "/" + d.Repository + ".git//" + d.Path
	switch parts := strings.Split(d.Repository, "/"); {
	case d.origin == "https://github.com":
		reference = d.Repository + "/" + d.Path
	case d.Host == "dev.azure.com" && len(parts) == 3:
		reference = "git+" + d.origin + "/" + path.Join(parts[0], parts[1], "_git", parts[2]) + "//" + d.Path
	}
	return strings.TrimSuffix(strings.TrimRight(reference, "/")+"#"+ref, "#")
}

// Follows returns the branch, tag or commit that the package is asked for by, or "" for the default branch.
func (d Dependency) Follows() string {
	if len(d.Ref) >= 7 && strings.HasPrefix(d.Commit, d.Ref) {
		return d.Commit // git fetches no commit by a part of its name
	}
	return cmp.Or(d.tag, d.Ref)
}

// String is the package's name for people.
func (d Dependency) String() string { return cmp.Or(d.Local, path.Join(d.Repository, d.Path)) }

// IsFile reports whether the package is a single prompt, subagent or file of instructions.
func (d Dependency) IsFile() bool { return path.Ext(d.Path) == ".md" }

// Folder returns where apm keeps its copy of the package.
func (d Dependency) Folder() string {
	if d.IsFile() {
		stem := strings.TrimSuffix(path.Base(d.Path), ".md")
		return path.Join(Modules, d.spelled+"-"+strings.TrimSuffix(stem, path.Ext(stem)))
	}
	return path.Join(Modules, d.spelled, d.Path)
}
