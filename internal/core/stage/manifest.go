package stage

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// editManifest changes extlock.toml in memory, until the commit.
func (c *Change) editManifest(edit func(doc []byte) ([]byte, error)) error {
	if c.manifest == nil {
		c.manifest = slices.Clone(c.scope.Layer.Text)
	}
	edited, err := edit(c.manifest)
	if err != nil {
		return scope.Usagef("cannot edit %s: %w", c.scope.Layer.Path, err)
	}
	c.manifest = append([]byte{}, edited...) // nil would mean that it is not edited
	return nil
}

func setValue(doc []byte, value any, pointer ...string) ([]byte, error) {
	raw, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return confedit.Set(doc, confedit.TOML, pointer, raw)
}

func (c *Change) setInManifest(value any, pointer ...string) error {
	return c.editManifest(func(doc []byte) ([]byte, error) { return setValue(doc, value, pointer...) })
}

// Declare adds a table. Once one has been added, the next is simply appended:
// a checked edit reads the whole file, and a source may hold hundreds of skills.
func (c *Change) Declare(d config.Declaration) error {
	appendable := c.declared && bytes.Contains(c.manifest, []byte("[[extension]]")) && !bytes.Contains(c.manifest, []byte("\r"))
	c.declared = true
	if !appendable {
		return c.setInManifest(d, "extension", "-")
	}
	table, err := setValue([]byte{}, d, "extension", "-")
	if !bytes.HasSuffix(c.manifest, []byte("\n")) {
		c.manifest = append(c.manifest, '\n')
	}
	c.manifest = append(append(c.manifest, '\n'), table...)
	return err
}

// SetHosts changes the hosts of a table.
func (c *Change) SetHosts(d scope.Declaration, hosts []string) error {
	if slices.Equal(hosts, d.Hosts) {
		return nil
	}
	return c.setInManifest(hosts, "extension", strconv.Itoa(d.Index), "hosts")
}

// Undeclare deletes a table. That moves the later ones, so several are deleted from the last to the first.
func (c *Change) Undeclare(d scope.Declaration) error {
	return c.editManifest(func(doc []byte) ([]byte, error) {
		return confedit.Delete(doc, confedit.TOML, []string{"extension", strconv.Itoa(d.Index)})
	})
}

// Waive adds waivers, and takes out the lapsed ones that have expired or that no entry needs any more.
func (c *Change) Waive(waivers, lapsed []verify.Waiver) error {
	for _, waiver := range lapsed {
		names := func(entry lockfile.Entry) bool {
			return slices.Contains([]string{
				entry.Fingerprint(), definition.CodeDigest(entry.AllCode()), definition.ToolsDigest(entry.Tools),
			}, waiver.Digest)
		}
		expired := !waiver.Expires.IsZero() && !c.scope.Now.Before(waiver.Expires)
		if !expired && slices.ContainsFunc(c.scope.Lock.Entries(), names) {
			continue
		}
		if err := c.editManifest(func(doc []byte) ([]byte, error) { return withoutWaiver(doc, waiver) }); err != nil {
			return err
		}
	}
	for _, waiver := range waivers {
		if err := c.addWaiver(waiver); err != nil {
			return err
		}
	}
	return nil
}

// withoutWaiver leaves a document as it is if the waiver is another layer's.
func withoutWaiver(doc []byte, waiver verify.Waiver) ([]byte, error) {
	parsed, _ := conf.Parse(doc, conf.TOML) // it has been read as the scope's settings
	for i, table := range parsed.Get("waiver").List() {
		if table.Get("rule").Str() == waiver.Rule && table.Get("digest").Str() == waiver.Digest {
			return confedit.Delete(doc, confedit.TOML, []string{"waiver", strconv.Itoa(i)})
		}
	}
	return doc, nil
}

func (c *Change) addWaiver(waiver verify.Waiver) error {
	table := struct {
		Rule    string        `json:"rule"`
		Digest  string        `json:"digest"`
		Reason  string        `json:"reason"`
		Expires confedit.Date `json:"expires"`
	}{waiver.Rule, waiver.Digest, waiver.Reason, confedit.Date(waiver.Expires.Format(time.DateOnly))}
	return c.setInManifest(table, "waiver", "-")
}

// MoveWaivers makes the scope's own waivers of one fingerprint name another, from now on.
func (c *Change) MoveWaivers(from, to string) error {
	if from == to || !slices.Contains(c.scope.Layer.WaivedDigests(), from) {
		return nil
	}
	for i, waiver := range c.scope.Config.Policy.Waivers {
		if waiver.Digest == from {
			c.scope.Config.Policy.Waivers[i].Digest = to
		}
	}
	for i, digest := range c.scope.Layer.WaivedDigests() {
		if digest != from {
			continue
		}
		if err := c.setInManifest(to, "waiver", strconv.Itoa(i), "digest"); err != nil {
			return err
		}
	}
	return nil
}
