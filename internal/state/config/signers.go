package config

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// An anchor is a signer rule with the key or root certificate that it names.
type anchor struct {
	rule      verify.SignerRule
	key, root []byte
	layer     *Layer
}

// Trust returns the keys and roots that are configured for a source.
func (c *Config) Trust(pin extlock.Pin) signature.Trust { return trustIn(c.anchors, pin) }

// LockTrust returns the keys that may sign a lock.
func (c *Config) LockTrust() signature.Trust { return trustIn(c.lockAnchors, extlock.Pin{}) }

func trustIn(anchors []anchor, pin extlock.Pin) signature.Trust {
	var t signature.Trust
	for _, a := range anchors {
		if a.key != nil && a.rule.Covers(pin) {
			t.Keys = append(t.Keys, a.key)
		}
		if a.root != nil && a.rule.Covers(pin) {
			t.Roots = append(t.Roots, a.root)
		}
	}
	return t
}

// Demand adds a signer that a command line asks for, of whatever it checks.
// Its paths are absolute.
func (c *Config) Demand(s Signer) error {
	if err := s.validate(); err != nil {
		return fmt.Errorf("the signer on the command line %w", err)
	}
	m := merger{Config: *c}
	a, err := m.anchor(&Layer{}, s)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Key+s.Root, err)
	}
	c.anchors = append(c.anchors, a)
	c.Policy.Signers = append(c.Policy.Signers, []verify.SignerRule{a.rule})
	return nil
}

// Demanded returns the key or root of the last call to [Config.Demand].
func (c *Config) Demanded() signature.Trust {
	return trustIn(c.anchors[len(c.anchors)-1:], extlock.Pin{})
}

// AlreadyDemands reports whether a table of the scope's own file asks of a source what the last call to [Config.Demand] does.
func (c *Config) AlreadyDemands(own *Layer, pin extlock.Pin) bool {
	last := c.anchors[len(c.anchors)-1]
	return slices.ContainsFunc(c.anchors, func(a anchor) bool {
		return a.layer == own && a.rule.Covers(pin) && bytes.Equal(a.key, last.key) && bytes.Equal(a.root, last.root)
	})
}

// UseTrustedRoot takes a trusted root from a command line, which ranks as the user.
func (c *Config) UseTrustedRoot(path string) error {
	for _, s := range c.Settings {
		if s.Name == "trusted_root" && s.Layer == string(System) && s.Ignored == "" && s.Value != path {
			return fmt.Errorf("--trusted-root cannot replace the one that %s sets", s.From)
		}
	}
	c.TrustedRoot = path
	return nil
}

func (m *merger) signers() error {
	for _, l := range m.layers {
		if err := m.addSigners(l, "signer", l.file.Signer, &m.Policy.Signers, &m.anchors); err != nil {
			return err
		}
		if err := m.addSigners(l, "lock_signer", l.file.LockSigner, &m.Policy.LockSigners, &m.lockAnchors); err != nil {
			return err
		}
	}
	// Deleting a signed lock must gain nothing either.
	m.Policy.RequireLock = m.Policy.RequireLock || len(m.Policy.LockSigners) > 0
	return nil
}

func (m *merger) addSigners(l *Layer, table string, sections []Signer, layers *[][]verify.SignerRule, anchors *[]anchor) error {
	var rules []verify.SignerRule
	for _, s := range sections {
		a, err := m.anchor(l, s)
		if err != nil {
			name := s.Key + s.Root
			if isPEM(name) {
				name = "for " + cmp.Or(strings.Join(s.Sources, ", "), "everything")
			}
			return fmt.Errorf("%s: [[%s]] %s: %w", l.Path, table, name, err)
		}
		// A stranger's own key must not be the signature that a higher layer asks for.
		rules = append(rules, a.rule)
		if !m.distrusts(l) || !m.above(l, requiresSignature) {
			*anchors = append(*anchors, a)
		}
		value := a.rule.String()
		if len(s.Sources) > 0 {
			value += ", for " + strings.Join(s.Sources, ", ")
		}
		m.note(l, table, value, "")
	}
	if rules != nil {
		*layers = append(*layers, rules)
	}
	return nil
}

func (m *merger) anchor(l *Layer, s Signer) (a anchor, err error) {
	a.layer = l
	a.rule = verify.SignerRule{Sources: s.Sources, Issuer: s.Issuer, Identity: s.Identity, Repository: s.Repository, Base: m.Policy.Base}
	if s.Key != "" {
		if a.key, err = m.readPEM(l, s.Key, signature.KeyPEM); err == nil {
			a.rule.Key, err = signature.KeyID(a.key)
		}
	}
	if s.Root != "" {
		if a.root, err = m.readPEM(l, s.Root, signature.RootsPEM); err == nil {
			a.rule.Roots, err = signature.RootIDs(a.root)
		}
	}
	return a, err
}

// readPEM returns the public part of a key or root, which a table spells out or names the file of.
func (m *merger) readPEM(l *Layer, value string, public func([]byte) ([]byte, error)) (data []byte, err error) {
	if isPEM(value) {
		return public([]byte(value))
	}
	if data, err = m.readKey(l, value); err != nil {
		return nil, err
	}
	return public(data)
}

func isPEM(value string) bool { return strings.HasPrefix(strings.TrimSpace(value), "-----BEGIN ") }
