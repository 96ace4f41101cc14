package extlock

// SourceType names the protocol by which a [Pin] is fetched.
type SourceType string

// The types of source.
const (
	SourceLocal     SourceType = "local" // a folder or archive on disk
	SourceGit       SourceType = "git"
	SourceURL       SourceType = "url" // an archive or a lone SKILL.md
	SourceNPM       SourceType = "npm"
	SourcePyPI      SourceType = "pypi"
	SourceOCI       SourceType = "oci"
	SourceClawHub   SourceType = "clawhub"
	SourceCowHub    SourceType = "cowhub"
	SourceRavenHub  SourceType = "ravenhub"
	SourceWellKnown SourceType = "well-known"
	SourceMCP       SourceType = "mcp" // a remote server listed in the MCP Registry
	// SourceProgram is a program of unknown origin that a server or hook runs. It is only matched by policy, never fetched.
	SourceProgram SourceType = "program"
)

// A Pin is what a reference resolved to. It is the same on every machine: it
// holds no credential, mirror address or clock time.
type Pin struct {
	Type SourceType `json:"type"`
	// Source is the publisher's name for the thing, without a version, in the
	// form that policy patterns match: "github.com/acme/tools",
	// "npm:@acme/tools", "oci://ghcr.io/acme/tools", "example.com/x.zip",
	// "./vendor/x".
	Source string `json:"source"`
	// URL is where to fetch from, when Source alone does not say.
	URL string `json:"url,omitempty"`
	// Version is the release's name, for people. It is not an identity.
	Version string `json:"version,omitempty"`
	// Revision cannot move: a commit, an npm integrity or a "sha256:" digest.
	// It is empty where a source has none, and the fingerprint is then the pin.
	Revision string `json:"revision,omitempty"`
	// Path is the extension's folder inside the source; empty for its root.
	Path string `json:"path,omitempty"`
	// Via is the catalogue entry that led to the source, if one did:
	// "plugin:name@marketplace" or "mcp:io.github.acme/server@1.2.0".
	Via string `json:"via,omitempty"`
}

// IsZero reports whether p is empty, as it is for an adopted extension.
func (p Pin) IsZero() bool { return p == Pin{} }
