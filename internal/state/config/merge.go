package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/verify"
)

// A Config is what the layers add up to.
type Config struct {
	Policy verify.Policy
	// Exceptions is set when the last layer's waivers, editable, mutable and
	// follow count.
	Exceptions bool
	// Forbidden says why they would not count even in a trusted project.
	Forbidden string
	// Sealed is set when a higher layer wants the lock signed: waivers then count, and the rest do not.
	Sealed bool
	// These are set when a layer above the last has written fail_on, or deny_capabilities.
	FailOnSetAbove, CapabilitiesDeniedAbove bool
	// Withheld are the waivers that would count if the project were trusted.
	Withheld []verify.Waiver
	// CatalogsWithheld is set if the same goes for the waivers in some catalogue.
	CatalogsWithheld bool
	// AllowCleanInstalls lets the hook pass an unlocked extension that the gate passes.
	AllowCleanInstalls bool

	TrustedRoot string
	Mirror      string // a folder's absolute path, or an oci:// address
	Advisories  Advisories
	OSVArchives []string
	Timeout     time.Duration
	Services    Services
	Limits      extlock.Limits
	Run         Run
	Hosts       []host.Custom

	SecondOpinion SecondOpinion

	// Settings says where each value came from, for people.
	Settings []Setting

	anchors, lockAnchors []anchor
}

// A Setting is one value, and the layer that gave it.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Layer string `json:"layer"` // a [Level], or "default"
	From  string `json:"from,omitempty"`
	// Ignored says why the value does not count, if it does not.
	Ignored string `json:"ignored,omitempty"`
}

// IsSet reports whether some layer has written a setting, even with its default value.
func (c *Config) IsSet(name string) bool {
	return slices.ContainsFunc(c.Settings, func(s Setting) bool { return s.Name == name && s.Layer != "default" && s.Ignored == "" })
}

type merger struct {
	Config
	layers  []*Layer
	trusted bool
	home    string
}

// Merge adds up layers, highest first. Unless trusted is set, a project's
// layer can only tighten the defaults.
func Merge(layers []*Layer, trusted bool, home string) (*Config, error) {
	m := merger{layers: layers, trusted: trusted, home: home}
	m.Policy.Base.Home = home
	if len(layers) > 0 {
		own := layers[len(layers)-1].owner()
		m.Policy.ApprovalBindsEditable = m.above(own, requiresApproval)
		m.Policy.Base.Dir, _ = filepath.Split(own.Path)
		m.FailOnSetAbove = m.above(own, func(f *file) bool { return f.Policy.FailOn != nil })
		m.CapabilitiesDeniedAbove = m.above(own, func(f *file) bool { return len(f.Policy.DenyCapabilities) > 0 })
	}
	m.scalars()
	m.addresses()
	m.lists()
	m.exceptions()
	return &m.Config, m.signers()
}

func (m *merger) distrusts(l *Layer) bool { return l.Level == Project && !m.trusted }

// above reports whether a layer higher than l has something.
func (m *merger) above(l *Layer, has func(*file) bool) bool {
	return slices.ContainsFunc(m.layers[:slices.Index(m.layers, l.owner())], func(o *Layer) bool { return has(&o.file) })
}

func requiresSignature(f *file) bool {
	return f.Policy.RequireSignature != nil && *f.Policy.RequireSignature
}

const untrusted = "the project is not trusted"

func (m *merger) note(l *Layer, name string, value any, ignored string) {
	m.Settings = append(m.Settings, Setting{Name: name, Value: fmt.Sprint(value), Layer: string(l.Level),
		From: cmp.Or(l.variables[name], l.Path), Ignored: ignored})
}

// tighten merges one value. Tighter reports whether a is stricter than b.
func tighten[T comparable](m *merger, name string, value T, get func(*file) *T, tighter func(a, b T) bool) T {
	var by *Layer
	for _, l := range m.layers {
		switch v := get(&l.file); {
		case v == nil || by != nil && *v == value:
		case by != nil && !tighter(*v, value):
			m.note(l, name, *v, fmt.Sprintf("it would loosen the %s layer", by.Level))
		case m.distrusts(l) && *v != value && !tighter(*v, value):
			m.note(l, name, *v, untrusted)
		case l.joined != nil && *v != value && !tighter(*v, value):
			m.note(l, name, *v, "a catalogue only tightens")
		default:
			value, by = *v, l
		}
	}
	if by != nil {
		m.note(by, name, value, "")
	} else {
		m.Settings = append(m.Settings, Setting{Name: name, Value: fmt.Sprint(value), Layer: "default"})
	}
	return value
}

func (m *merger) scalars() {
	on, off := func(a, _ bool) bool { return a }, func(a, _ bool) bool { return !a }
	p := &m.Policy
	p.FailOn = tighten(m, "policy.fail_on", extlock.High, func(f *file) *extlock.Severity { return f.Policy.FailOn },
		func(a, b extlock.Severity) bool { return a.Compare(b) < 0 })
	p.MinReleaseAge = time.Duration(tighten(m, "policy.min_release_age", 0, func(f *file) *duration { return f.Policy.MinReleaseAge },
		func(a, b duration) bool { return a > b }))
	p.RequireSandbox = tighten(m, "policy.require_sandbox", false, func(f *file) *bool { return f.Policy.RequireSandbox }, on)
	p.RequireFullCoverage = tighten(m, "policy.require_full_coverage", false, func(f *file) *bool { return f.Policy.FullCoverage }, on)
	p.RequireSignature = tighten(m, "policy.require_signature", false, func(f *file) *bool { return f.Policy.RequireSignature }, on)
	p.RequireLock = tighten(m, "policy.require_lock", false, func(f *file) *bool { return f.Policy.RequireLock }, on)
	p.RequireApproval = tighten(m, "policy.require_approval", false, func(f *file) *bool { return f.Policy.RequireApproval }, on)
	tighten(m, "policy.allow_exceptions", true, func(f *file) *bool { return f.Policy.AllowExceptions }, off)
	m.AllowCleanInstalls = tighten(m, "policy.allow_clean_installs", false, func(f *file) *bool { return f.Policy.AllowCleanAdds }, off)

	order := []Advisories{AdvisoriesOff, AdvisoriesWarn, AdvisoriesRequire}
	m.Advisories = tighten(m, "advisories", AdvisoriesWarn, func(f *file) *Advisories { return f.Advisories },
		func(a, b Advisories) bool { return slices.Index(order, a) > slices.Index(order, b) })
	// No time-out is the tighter one: a short one would cut advisories off.
	m.Timeout = time.Duration(tighten(m, "timeout", duration(30*time.Second), func(f *file) *duration { return f.Timeout },
		func(_, _ duration) bool { return false }))

	limit := func(name string, value int64, get func(*limitsSection) *size) int64 {
		return int64(tighten(m, "limits."+name, size(value), func(f *file) *size { return get(&f.Limits) },
			func(a, b size) bool { return a < b }))
	}
	d := extlock.Limits{}.OrDefault()
	m.Limits = extlock.Limits{
		BundleBytes:  limit("bundle_bytes", d.BundleBytes, func(l *limitsSection) *size { return l.BundleBytes }),
		Entries:      int(limit("entries", int64(d.Entries), func(l *limitsSection) *size { return l.Entries })),
		FileBytes:    limit("file_bytes", d.FileBytes, func(l *limitsSection) *size { return l.FileBytes }),
		PathDepth:    int(limit("path_depth", int64(d.PathDepth), func(l *limitsSection) *size { return l.PathDepth })),
		ArchiveDepth: int(limit("archive_depth", int64(d.ArchiveDepth), func(l *limitsSection) *size { return l.ArchiveDepth })),
		ReplyBytes:   limit("reply_bytes", d.ReplyBytes, func(l *limitsSection) *size { return l.ReplyBytes }),
	}
}

// addresses merges what has no tighter and looser: the highest layer wins.
func (m *merger) addresses() {
	for _, l := range m.layers {
		set := func(name string, into *string, value string) {
			switch {
			case value == "":
			case *into != "":
				m.note(l, name, value, "a higher layer has set it")
			default:
				*into = value
				m.note(l, name, value, "")
			}
		}
		if root := l.file.TrustedRoot; root != nil && *root != "" {
			set("trusted_root", &m.TrustedRoot, m.path(l, *root))
		}
		// Only the lock says which files a commit has, so a stranger's lock and mirror could give any under a trusted name.
		if address := l.file.Mirror; address != "" && m.distrusts(l) {
			m.note(l, "mirror", address, untrusted)
		} else if address != "" {
			set("mirror", &m.Mirror, absUnlessAddress(address, filepath.Dir(l.Path), m.home))
		}
		have, want := &m.Services, l.file.Services
		set("services.github_api", &have.GitHubAPI, want.GitHubAPI)
		set("services.clawhub", &have.ClawHub, want.ClawHub)
		set("services.cowhub", &have.CowHub, want.CowHub)
		set("services.ravenhub", &have.RavenHub, want.RavenHub)
		set("services.mcp_registry", &have.MCPRegistry, want.MCPRegistry)
		set("services.pypi", &have.PyPI, want.PyPI)
		set("services.osv", &have.OSV, want.OSV)
		set("services.sigstore_tuf", &have.SigstoreTUF, want.SigstoreTUF)
		set("second_opinion.url", &m.SecondOpinion.URL, l.file.SecondOpinion.URL)
		set("second_opinion.model", &m.SecondOpinion.Model, l.file.SecondOpinion.Model)
		set("second_opinion.key_env", &m.SecondOpinion.KeyEnv, l.file.SecondOpinion.KeyEnv)
	}
}

func (m *merger) path(l *Layer, p string) string { return Abs(p, filepath.Dir(l.Path), m.home) }

func (m *merger) lists() {
	p := &m.Policy
	for _, l := range m.layers {
		add := func(name string, into *[]string, values []string) {
			if len(values) > 0 {
				*into = append(*into, values...)
				m.note(l, name, strings.Join(values, ", "), "")
			}
		}
		f := &l.file
		var allowed []string
		add("policy.allow_sources", &allowed, f.Policy.AllowSources)
		if allowed != nil {
			p.AllowSources = append(p.AllowSources, allowed)
		}
		add("policy.deny_sources", &p.DenySources, f.Policy.DenySources)
		add("policy.deny_digests", &p.DenyDigests, f.Policy.DenyDigests)
		add("policy.deny_capabilities", &p.DenyCapabilities, f.Policy.DenyCapabilities)
		for _, archive := range f.OSVArchives {
			add("osv_archives", &m.OSVArchives, []string{m.path(l, archive)})
		}
	}
}

// exceptions merges what loosens by its nature, and so needs a trusted layer
// that no higher one has forbidden it to.
func (m *merger) exceptions() {
	forbidden, ignored := "", ""
	for _, l := range m.layers {
		if l.joined != nil {
			m.addCatalog(l, ignored)
			forbidden = cmp.Or(forbidden, l.forbidsExceptions())
			continue
		}
		ignored = forbidden
		if ignored == "" && m.distrusts(l) {
			ignored = untrusted
		}
		// A lock's signature does not cover extlock.toml, which could otherwise switch a signed entry off.
		m.Sealed = m.above(l, func(f *file) bool { return len(f.LockSigner) > 0 })
		m.Exceptions, m.Forbidden = ignored == "" && !m.Sealed, forbidden
		m.Policy.BindsEditable = m.above(l, func(f *file) bool {
			return f.Policy.AllowSources != nil || len(f.Policy.DenySources)+len(f.Signer) > 0 || requiresSignature(f)
		})
		for _, w := range l.file.Waiver {
			waiver := verify.Waiver{Rule: w.Rule, Digest: w.Digest, Reason: w.Reason, Expires: w.Expires.end}
			until := ""
			if !waiver.Expires.IsZero() {
				until = " until " + waiver.Expires.Add(-time.Second).Format(time.DateOnly)
			}
			m.note(l, "waiver", fmt.Sprintf("%s in %s%s: %s", w.Rule, w.Digest, until, w.Reason), ignored)
			switch ignored {
			case "":
				m.Policy.Waivers = append(m.Policy.Waivers, waiver)
			case untrusted:
				m.Withheld = append(m.Withheld, waiver)
			}
		}
		add := func(name string, into *[]string, values []string) {
			if len(values) > 0 {
				m.note(l, name, strings.Join(values, ", "), ignored)
			}
			if ignored == "" {
				*into = append(*into, values...)
			}
		}
		add("run.pass_env", &m.Run.PassEnv, l.file.Run.PassEnv)
		add("run.allow_scripts", &m.Run.AllowScripts, l.file.Run.AllowScripts)
		// A host is also a place that a lock may write to.
		for _, h := range l.file.Host {
			switch {
			case m.distrusts(l):
				m.note(l, "host", h.Name, untrusted)
			case l.Level == Project && !h.ProjectOnly():
				m.note(l, "host", h.Name, "a project's host has to load from inside the project")
			default:
				m.note(l, "host", h.Name, "")
				m.Hosts = append(m.Hosts, h)
			}
		}
		forbidden = cmp.Or(forbidden, l.forbidsExceptions())
	}
}

// forbidsExceptions says why the layers below l can make none, or returns "".
func (l *Layer) forbidsExceptions() string {
	if allow := l.file.Policy.AllowExceptions; allow != nil && !*allow {
		return fmt.Sprintf("the %s layer sets allow_exceptions = false", l.Level)
	}
	return ""
}
