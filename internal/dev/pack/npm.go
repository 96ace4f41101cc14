package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"strings"
)

//go:embed launcher.js
var launcher []byte

// An npmManifest is a package.json. It has no field for scripts, since installing runs nothing.
type npmManifest struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	License     string `json:"license"`
	Repository  string `json:"repository"`

	Bin      map[string]string `json:"bin,omitempty"`
	Optional map[string]string `json:"optionalDependencies,omitempty"`

	OS  []string `json:"os,omitempty"`
	CPU []string `json:"cpu,omitempty"`
	// Unplugged has Yarn keep the package out of a zip, from which no program can start.
	Unplugged bool `json:"preferUnplugged,omitempty"`
}

// node returns what Node calls the platform.
func (b build) node() (platform, arch string) {
	names := map[string]string{"windows": "win32", "amd64": "x64"}
	return cmp.Or(names[b.os], b.os), cmp.Or(names[b.arch], b.arch)
}

func (b build) npmName() string {
	platform, arch := b.node()
	return "@extlock/" + platform + "-" + arch
}

// npmPlatform writes the package that holds one binary. npm installs only the one that fits the machine.
func (r release) npmPlatform(b build) error {
	platform, arch := b.node()
	m := npmManifest{Name: b.npmName(), OS: []string{platform}, CPU: []string{arch}, Unplugged: true}
	return r.npmPackage(m, append(below("bin", b.program), b.licence)...)
}

// npmLauncher writes the package that people install.
func (r release) npmLauncher(builds []build) error {
	script := file{name: "bin/extlock.js", data: launcher, executable: true}
	m := npmManifest{Name: "extlock", Bin: map[string]string{"extlock": script.name}, Optional: map[string]string{}}
	for _, b := range builds {
		m.Optional[b.npmName()] = r.version
	}
	return r.npmPackage(m, script, builds[0].licence)
}

// npmPackage writes a package under the name that "npm pack" would give it.
func (r release) npmPackage(m npmManifest, files ...file) error {
	m.Version, m.Description, m.License, m.Repository = r.version, summary, licence, "git+"+homepage+".git"
	manifest, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	data, err := tarball(below("package", append(files, file{name: "package.json", data: append(manifest, '\n')})...), r.time)
	return r.write(strings.NewReplacer("@", "", "/", "-").Replace(m.Name)+"-"+r.version+".tgz", data, err)
}
