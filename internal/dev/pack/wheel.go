package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// wheelTags returns the platforms of a wheel. The binary is static, so one serves glibc and musl. Go 1.26 needs macOS 12.
func (b build) wheelTags() []string {
	return map[string][]string{
		"linux/amd64":   {"manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
		"linux/arm64":   {"manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
		"darwin/amd64":  {"macosx_12_0_x86_64"},
		"darwin/arm64":  {"macosx_12_0_arm64"},
		"windows/amd64": {"win_amd64"},
		"windows/arm64": {"win_arm64"},
	}[b.os+"/"+b.arch]
}

// pythonVersion spells a semantic version as PEP 440 does. A prerelease that Python has no word for comes before all others.
func pythonVersion(version string) string {
	base, pre, isPre := strings.Cut(version, "-")
	if m := regexp.MustCompile(`^(?:(a)lpha|(b)eta|(rc))\.?(0|[1-9]\d*)$`).FindStringSubmatch(pre); m != nil {
		return base + strings.Join(m[1:], "")
	}
	if isPre {
		return base + ".dev0+" + strings.ToLower(strings.ReplaceAll(pre, "-", "."))
	}
	return base
}

// wheel writes a wheel whose one script is the binary itself, so that no Python starts when extlock does.
func (r release) wheel(b build) error {
	tags := b.wheelTags()
	if tags == nil {
		return nil // Python has no name for the platform
	}
	version := pythonVersion(r.version)
	name := "extlock-" + version
	metadata := fmt.Sprintf("Metadata-Version: 2.4\nName: extlock\nVersion: %s\nSummary: %s\n"+
		"License-Expression: %s\nLicense-File: LICENSE\nProject-URL: Homepage, %s\n", version, summary, licence, homepage)
	about := "Wheel-Version: 1.0\nGenerator: extlock\nRoot-Is-Purelib: false\n"
	for _, tag := range tags {
		about += "Tag: py3-none-" + tag + "\n"
	}
	files := slices.Concat(
		below(name+".data/scripts", b.program),
		below(name+".dist-info/licenses", b.licence),
		below(name+".dist-info", file{name: "METADATA", data: []byte(metadata)}, file{name: "WHEEL", data: []byte(about)}),
	)
	record := file{name: name + ".dist-info/RECORD"}
	for _, f := range files {
		sum := sha256.Sum256(f.data)
		record.data = fmt.Appendf(record.data, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(f.data))
	}
	record.data = fmt.Appendf(record.data, "%s,,\n", record.name)
	data, err := zipped(append(files, record), r.time)
	return r.write(name+"-py3-none-"+strings.Join(tags, ".")+".whl", data, err)
}
