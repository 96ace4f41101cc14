package stage

import "github.com/extlock/extlock/internal/state/config"

// RequireSigner adds a [[signer]] table that names a key or a root.
func (c *Change) RequireSigner(signer config.Signer) error {
	table := struct {
		Sources []string `json:"sources"`
		Key     string   `json:"key,omitempty"`
		Root    string   `json:"root,omitempty"`
	}{signer.Sources, signer.Key, signer.Root}
	return c.setInManifest(table, "signer", "-")
}
