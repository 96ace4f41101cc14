package report

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/package-url/packageurl-go"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/registry"
)

// pinOf reads one of an extension's Runs. A range or an npm tag is no version.
func pinOf(reference string) extlock.Pin {
	ref, err := registry.Parse(reference)
	scheme, _, _ := strings.Cut(reference, "://")
	switch {
	case (err != nil || ref.Type() != extlock.SourceGit) &&
		(strings.HasPrefix(scheme, "http") || strings.HasPrefix(scheme, "ws")) && scheme != reference:
		return extlock.Pin{Type: extlock.SourceURL, Source: reference}
	case err != nil || ref.Source() == "":
		return extlock.Pin{Source: reference}
	}
	pin := extlock.Pin{Type: ref.Type(), Source: ref.Source()}
	switch pin.Type {
	case extlock.SourceNPM:
		version := reference[strings.LastIndex(reference, "@")+1:]
		if _, err := semver.StrictNewVersion(version); err == nil {
			pin.Version = version
		}
	case extlock.SourcePyPI:
		if _, version, _ := strings.Cut(reference, "=="); !strings.ContainsAny(version, "*,;") {
			pin.Version = version
		}
	case extlock.SourceOCI:
		var tagged string
		tagged, pin.Revision, _ = strings.Cut(reference, "@")
		_, pin.Version, _ = strings.Cut(path.Base(tagged), ":")
	case extlock.SourceGit:
		_, pin.Version, _ = strings.Cut(reference, "#")
	}
	return pin
}

func packageName(pin extlock.Pin) string {
	return strings.TrimPrefix(strings.TrimPrefix(pin.Source, string(pin.Type)+":"), "//")
}

// purl returns a pin's package URL. A local folder has none.
func purl(pin extlock.Pin) string {
	name := packageName(pin)
	u := packageurl.PackageURL{Type: string(pin.Type), Name: path.Base(name), Version: pin.Version, Subpath: pin.Path}
	qualify := func(key, value string) {
		if value != "" {
			u.Qualifiers = append(u.Qualifiers, packageurl.Qualifier{Key: key, Value: value})
		}
	}
	switch repository, onGitHub := strings.CutPrefix(name, "github.com/"); {
	case pin.Type == "" || pin.Type == extlock.SourceLocal:
		return ""
	case pin.Type == extlock.SourceNPM:
		u.Namespace = strings.TrimSuffix(strings.TrimSuffix(name, u.Name), "/")
	case pin.Type == extlock.SourcePyPI:
	case pin.Type == extlock.SourceOCI:
		u.Version = pin.Revision
		qualify("repository_url", name)
		qualify("tag", pin.Version)
	case pin.Type == extlock.SourceGit && onGitHub:
		u.Type, u.Namespace, u.Version = packageurl.TypeGithub, path.Dir(repository), cmp.Or(pin.Revision, pin.Version)
	case pin.Type == extlock.SourceGit:
		u.Type, u.Version = packageurl.TypeGeneric, cmp.Or(pin.Revision, pin.Version)
		qualify("vcs_url", "git+"+strings.TrimPrefix(cmp.Or(pin.URL, "https://"+name), "git+"))
	default:
		u.Type, u.Namespace = packageurl.TypeGeneric, path.Join(string(pin.Type), path.Dir(name))
		qualify("download_url", pin.URL)
	}
	if u.Normalize() != nil {
		return ""
	}
	return u.ToString()
}

// bomHashes returns those of the digests that are a SHA-256 or a SHA-512.
func bomHashes(digests ...string) []bomHash {
	var hashes []bomHash
	for _, digest := range digests {
		for _, form := range []struct {
			prefix, algorithm string
			size              int
			decode            func(string) ([]byte, error)
		}{
			{"h1:", "SHA-256", sha256.Size, base64.StdEncoding.DecodeString},
			{"sha256:", "SHA-256", sha256.Size, hex.DecodeString},
			{"sha512-", "SHA-512", sha512.Size, base64.StdEncoding.DecodeString},
		} {
			if text, ok := strings.CutPrefix(digest, form.prefix); ok {
				if sum, err := form.decode(text); err == nil && len(sum) == form.size {
					hashes = append(hashes, bomHash{form.algorithm, hex.EncodeToString(sum)})
				}
			}
		}
	}
	return hashes
}
