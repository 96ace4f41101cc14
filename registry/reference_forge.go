package registry

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// cloneAddress matches the host and path of a repository on the forges whose addresses need no ".git".
var cloneAddress = regexp.MustCompile(`^(` + strings.Join([]string{
	`(bitbucket\.org|codeberg\.org|gitea\.com|gitee\.com)/[^/]+/[^/]+`,
	`git\.sr\.ht/~[^/]+/[^/]+`,
	`git-codecommit(-fips)?\.[a-z0-9-]+\.amazonaws\.com(\.cn)?/v1/repos/[^/]+`,
	`git\.[a-z0-9-]+\.codecatalyst\.aws/v1/[^/]+/[^/]+/[^/]+`,
	`source\.developers\.google\.com/p/[^/]+/r/.+`,
	`[a-z0-9-]+\.googlesource\.com/[^+]+`, // a "+" starts the address of a page or an archive
}, "|") + `)$`)

func isCloneAddress(host, clean string) bool {
	return cloneAddress.MatchString(host+"/"+clean) && !namesFile(clean)
}

// namesFile reports whether a path ends in the name of something that is downloaded.
func namesFile(p string) bool {
	return archiveStem(p) != "" || strings.EqualFold(path.Ext(p), ".md")
}

// isAzureRepository reports whether a path ends in _git/NAME, as on Azure DevOps, which may be on any host.
func isAzureRepository(parts []string) bool {
	last := len(parts) - 1
	return last > 0 && parts[last-1] == "_git" && !namesFile(parts[last])
}

// parseAzure reads the address of a repository there. That of a page in it
// has the folder and the ref in its query: ?path=/skills/pdf&version=GBmain.
func parseAzure(s string, query url.Values) (Reference, error) {
	ref, err := parseGitURL(s)
	if err != nil {
		return ref, err
	}
	version := query.Get("version")
	for prefix, kind := range map[string]string{"GB": "refs/heads/", "GT": "refs/tags/", "GC": ""} {
		if name, ok := strings.CutPrefix(query.Get("version"), prefix); ok {
			version = kind + name
		}
	}
	version = cmp.Or(ref.version, version)
	return ref.inRepository(cmp.Or(ref.path, query.Get("path")), version, version != "")
}
