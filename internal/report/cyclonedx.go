package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// These are the few parts of CycloneDX 1.6 that are written. The library for
// the whole format would slow the start of every command.
type bom struct {
	Schema      string `json:"$schema"`
	Format      string `json:"bomFormat"`
	SpecVersion string `json:"specVersion"`
	Serial      string `json:"serialNumber"`
	Version     int    `json:"version"`
	Metadata    struct {
		Tools struct {
			Components []component `json:"components"`
		} `json:"tools"`
		Component component `json:"component"`
	} `json:"metadata"`
	Components   []component   `json:"components"`
	Services     []bomService  `json:"services,omitempty"`
	Dependencies []dependency  `json:"dependencies"`
	Compositions []composition `json:"compositions,omitempty"`
}

type component struct {
	Type        string        `json:"type"`
	Ref         string        `json:"bom-ref,omitempty"`
	Name        string        `json:"name"`
	Version     string        `json:"version,omitempty"`
	Description string        `json:"description,omitempty"`
	Hashes      []bomHash     `json:"hashes,omitempty"`
	PURL        string        `json:"purl,omitempty"`
	Properties  []bomProperty `json:"properties,omitempty"`
}

type bomHash struct {
	Algorithm string `json:"alg"`
	Content   string `json:"content"`
}

type bomProperty struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type bomService struct {
	Ref  string `json:"bom-ref"`
	Name string `json:"name"`
}

type dependency struct {
	Ref       string   `json:"ref"`
	DependsOn []string `json:"dependsOn"`
}

type composition struct {
	Aggregate    string   `json:"aggregate"`
	Dependencies []string `json:"dependencies"`
}

func (c *component) note(name string, value any) {
	if text := fmt.Sprint(value); text != "" {
		c.Properties = append(c.Properties, bomProperty{"extlock:" + name, Visible(text)})
	}
}

// A bomGraph is a bill of materials as it is put together.
type bomGraph struct {
	components map[string]component
	services   map[string]bomService
	edges      map[string][]string
	incomplete map[string]bool // what may depend on more than is listed
}

const bomRoot = "project"

// CycloneDX writes the extensions and their packages as a bill of materials.
// It has no time in it, so the same extensions give the same bytes.
func CycloneDX(w io.Writer, r *Report, style Style) error {
	r = r.clean()
	g := bomGraph{map[string]component{}, map[string]bomService{}, map[string][]string{bomRoot: {}}, map[string]bool{}}
	root := component{Type: "application", Ref: bomRoot, Name: Visible(filepath.Base(r.Dir))}
	root.note("verdict", r.Verdict)
	for _, p := range r.Problems {
		root.note("problem", Short(p.Path, r.Dir, r.Home)+": "+p.Message)
		g.incomplete[bomRoot] = true
	}
	parent := bomRoot
	for _, e := range r.Extensions {
		ref := g.add(extensionComponent(e, Short(e.Path, r.Dir, r.Home)))
		g.code(ref, e)
		if e.Parent != "" {
			g.link(parent, ref)
			continue
		}
		parent = ref
		if len(e.Hosts) == 0 {
			g.link(bomRoot, ref)
		}
		for _, id := range e.Hosts {
			host := g.add(component{Type: "platform", Ref: "host:" + id, Name: id})
			g.link(bomRoot, host)
			g.link(host, ref)
		}
	}

	b := bom{
		Schema: "http://cyclonedx.org/schema/bom-1.6.schema.json", Format: "CycloneDX",
		SpecVersion: "1.6", Version: 1, Components: []component{},
	}
	b.Metadata.Component, b.Metadata.Tools.Components = root, []component{{Type: "application", Name: "extlock", Version: style.Version}}
	for _, ref := range slices.Sorted(maps.Keys(g.edges)) {
		if c, ok := g.components[ref]; ok {
			b.Components = append(b.Components, c)
		} else if s, ok := g.services[ref]; ok {
			b.Services = append(b.Services, s)
		}
		slices.Sort(g.edges[ref])
		b.Dependencies = append(b.Dependencies, dependency{ref, slices.Compact(g.edges[ref])})
	}
	if len(g.incomplete) > 0 {
		b.Compositions = []composition{{"unknown", slices.Sorted(maps.Keys(g.incomplete))}}
	}
	// The serial number is a UUID of version 8, made from everything else.
	content, _ := json.Marshal(b) // these types cannot fail
	id := sha256.Sum256(content)
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80
	b.Serial = fmt.Sprintf("urn:uuid:%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
	return encode(w, b, "  ")
}

// add returns c's reference. The same component is listed once, and another
// that wants its reference gets a number.
func (g bomGraph) add(c component) string {
	const maxVersion = 1000 // the schema allows 1,024 characters
	c.Name, c.Version, c.Description = Visible(c.Name), clip(Visible(c.Version), maxVersion), Visible(c.Description)
	wanted := Visible(c.Ref)
	for n := 1; ; n++ {
		c.Ref = wanted
		if n > 1 {
			c.Ref = fmt.Sprintf("%s~%d", wanted, n)
		}
		other, taken := g.components[c.Ref]
		if !taken {
			g.components[c.Ref], g.edges[c.Ref] = c, []string{}
		}
		if !taken || slices.Equal(other.Hashes, c.Hashes) && slices.Equal(other.Properties, c.Properties) {
			return c.Ref
		}
	}
}

func (g bomGraph) link(from, to string) {
	if from != to {
		g.edges[from] = append(g.edges[from], to)
	}
}

func extensionComponent(e Extension, path string) component {
	c := component{Type: "application", Ref: cmp.Or(e.Key, string(e.Kind)+":"+path+"#"+e.Name),
		Name: e.Name, Description: clip(e.Description, 1000),
		Version: cmp.Or(e.Pin.Version, e.Pin.Revision), Hashes: bomHashes(e.Digest)}
	switch e.Kind {
	case extlock.Skill:
		c.Type = "library"
	case extlock.Settings:
		c.Type = "data"
	case extlock.Prompt, extlock.Instructions:
		c.Type = "file"
	}
	// Files that have drifted are no longer that package. A server's own package is in its tree.
	if e.Lock != extlock.Drifted && len(e.Packages) == 0 {
		c.PURL, c.Hashes = purl(e.Pin), append(c.Hashes, bomHashes(e.Pin.Revision)...)
	}
	c.note("kind", e.Kind)
	c.note("path", path)
	c.note("scope", e.Scope)
	c.note("state", e.State)
	c.note("lock", e.Lock)
	c.note("verdict", e.Verdict)
	c.note("fingerprint", e.Digest)
	c.note("source", source(e.Pin))
	c.note("coverage", e.Coverage)
	c.note("signature", e.Signature.Status)
	for _, signer := range e.Signature.Signers {
		c.note("signer", signer)
	}
	if e.Claim != nil {
		c.note("claim", claimed(e.Claim))
	}
	for _, capability := range e.Capabilities {
		c.note("capability", capability)
	}
	return c
}

// code adds what a server or hook runs: its locked tree, or else whatever its
// command names.
func (g bomGraph) code(server string, e Extension) {
	if e.Verdict == extlock.Incomplete || e.Kind.Defined() && e.Kind != extlock.Settings && e.Coverage != "full" {
		g.incomplete[server] = true
	}
	runs := e.Runs
	if e.Image != "" {
		runs = []string{"oci://" + e.Image}
	}
	for _, reference := range runs {
		pin := pinOf(reference)
		switch inTree := pin.Type == extlock.SourceNPM || pin.Type == extlock.SourcePyPI; {
		case inTree && len(e.Packages) > 0:
		case pin.Type == extlock.SourceURL:
			ref := "service:" + Visible(reference)
			g.services[ref], g.edges[ref] = bomService{ref, Visible(reference)}, []string{}
			g.link(server, ref)
		default:
			ref := g.add(packageComponent(pin, pin.Revision))
			g.link(server, ref)
			g.incomplete[ref] = true
		}
	}
	g.tree(server, e.Packages)
}

// tree adds locked packages. A lock records where each lies, and not who asks
// for it: a nested package hangs from the one that holds it, and a hoisted one
// from those that the command names.
func (g bomGraph) tree(server string, packages []extlock.Package) {
	refs, byPath := make([]string, len(packages)), map[string]string{}
	var tops []string
	for i, p := range packages {
		pin := extlock.Pin{Type: p.Type, Source: string(p.Type) + ":" + p.Name, Version: p.Version}
		if p.From != "" && p.From != p.String() { // a registry's package of that name is another
			pin = extlock.Pin{Type: extlock.SourceURL, Source: p.From, Version: p.Revision}
		}
		digests := []string{cmp.Or(p.Integrity, p.Revision)}
		for _, wheel := range p.Wheels {
			digests = append(digests, "sha256:"+wheel)
		}
		refs[i] = g.add(packageComponent(pin, digests...))
		byPath[p.Path] = refs[i]
		if p.Top {
			tops = append(tops, refs[i])
		} else {
			g.incomplete[refs[i]] = true
		}
	}
	for i, p := range packages {
		holders := tops
		if at := strings.LastIndex(p.Path, "/node_modules/"); at > 0 && byPath[p.Path[:at]] != "" {
			holders = []string{byPath[p.Path[:at]]}
		} else if p.Top || tops == nil {
			holders = []string{server}
		}
		for _, holder := range holders {
			g.link(holder, refs[i])
		}
	}
}

func packageComponent(pin extlock.Pin, digests ...string) component {
	c := component{
		Type: "library", Name: packageName(pin), Version: cmp.Or(pin.Version, pin.Revision), PURL: purl(pin), Hashes: bomHashes(digests...),
	}
	c.Ref = cmp.Or(c.PURL, "source:"+pin.Source)
	if pin.Type == extlock.SourceOCI {
		c.Type = "container"
	}
	return c
}
