package stage

import (
	"strconv"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// DeclareGrants writes a server's grants into its table in extlock.toml, or into a new one. Nil takes its sandbox away.
func (c *Change) DeclareGrants(ref extension.Ref, grants *extlock.Grants) error {
	if ref.Decl == nil {
		if grants == nil {
			return nil
		}
		return c.Declare(config.Declaration{Name: ref.Name, Kind: extlock.MCP, Sandbox: grants})
	}
	table := ref.Decl.Declaration
	pointer := []string{"extension", strconv.Itoa(ref.Decl.SandboxIndex), "sandbox"}
	switch onlyGrants := table.Source == "" && !table.Editable && !table.Follow && len(table.Mutable) == 0; {
	case grants != nil:
		return c.setInManifest(grants, pointer...)
	case table.Sandbox == nil:
		return nil
	case onlyGrants:
		pointer = pointer[:2]
	}
	return c.editManifest(func(doc []byte) ([]byte, error) { return confedit.Delete(doc, confedit.TOML, pointer) })
}
