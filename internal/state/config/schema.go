package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report/rules"
	"github.com/extlock/extlock/verify"
)

// file is extlock.toml. A nil pointer is a setting that the layer leaves alone.
type file struct {
	Extension  []Declaration
	Policy     policySection
	Signer     []Signer
	LockSigner []Signer `mapstructure:"lock_signer"`
	Waiver     []waiverSection
	Host       []host.Custom
	Catalog    []catalogSection

	TrustedRoot *string     `mapstructure:"trusted_root"`
	Advisories  *Advisories `mapstructure:"advisories"`
	OSVArchives []string    `mapstructure:"osv_archives"`
	Mirror      string
	Timeout     *duration
	Services    Services
	Limits      limitsSection
	Run         Run

	SecondOpinion SecondOpinion `mapstructure:"second_opinion"`
}

type policySection struct {
	FailOn           *extlock.Severity `mapstructure:"fail_on"`
	MinReleaseAge    *duration         `mapstructure:"min_release_age"`
	AllowSources     []string          `mapstructure:"allow_sources"`
	DenySources      []string          `mapstructure:"deny_sources"`
	DenyDigests      []string          `mapstructure:"deny_digests"`
	DenyCapabilities []string          `mapstructure:"deny_capabilities"`
	FullCoverage     *bool             `mapstructure:"require_full_coverage"`
	RequireSandbox   *bool             `mapstructure:"require_sandbox"`
	RequireSignature *bool             `mapstructure:"require_signature"`
	RequireLock      *bool             `mapstructure:"require_lock"`
	RequireApproval  *bool             `mapstructure:"require_approval"`
	AllowExceptions  *bool             `mapstructure:"allow_exceptions"`
	AllowCleanAdds   *bool             `mapstructure:"allow_clean_installs"`
}

// A Signer is a [[signer]] table. Key and Root are paths.
type Signer struct {
	Sources                                 []string
	Issuer, Identity, Repository, Key, Root string
}

type waiverSection struct {
	Rule, Digest, Reason string
	Expires              date
}

type limitsSection struct {
	BundleBytes  *size `mapstructure:"bundle_bytes"`
	Entries      *size
	FileBytes    *size `mapstructure:"file_bytes"`
	PathDepth    *size `mapstructure:"path_depth"`
	ArchiveDepth *size `mapstructure:"archive_depth"`
	ReplyBytes   *size `mapstructure:"reply_bytes"`
}

// Services are the addresses of outside services. Empty means the public one.
type Services struct {
	GitHubAPI   string `mapstructure:"github_api"`
	ClawHub     string
	CowHub      string
	RavenHub    string
	MCPRegistry string `mapstructure:"mcp_registry"`
	PyPI        string
	OSV         string
	SigstoreTUF string `mapstructure:"sigstore_tuf"`
}

// SecondOpinion names the model that --second-opinion asks.
type SecondOpinion struct {
	URL, Model string
	// KeyEnv names the variable that holds the key, if the server wants one.
	KeyEnv string `mapstructure:"key_env"`
}

// Run holds the settings for starting servers.
type Run struct {
	// PassEnv names variables that every server gets beside its own.
	PassEnv []string `mapstructure:"pass_env"`
	// AllowScripts names the packages whose install scripts may run.
	AllowScripts []string `mapstructure:"allow_scripts"`
}

// Advisories says what to do about OSV.
type Advisories string

// The settings for advisories, from loosest to tightest.
const (
	AdvisoriesOff     Advisories = "off"
	AdvisoriesWarn    Advisories = "warn"
	AdvisoriesRequire Advisories = "require"
)

type duration time.Duration

// ParseDuration reads a length of time as the settings have it.
func ParseDuration(text string) (time.Duration, error) {
	var d duration
	err := d.UnmarshalText([]byte(text))
	return time.Duration(d), err
}

// UnmarshalText adds days to the units of [time.ParseDuration].
func (d *duration) UnmarshalText(text []byte) error {
	s, unit := strings.ReplaceAll(string(text), " ", ""), int64(1)
	if days, ok := strings.CutSuffix(s, "d"); ok {
		s, unit = days+"h", 24
	}
	v, err := time.ParseDuration(s)
	if err != nil || v < 0 || int64(v) > math.MaxInt64/unit {
		return fmt.Errorf("%q is not a length of time such as \"90m\", \"24h\" or \"7d\"", text)
	}
	*d = duration(int64(v) * unit)
	return nil
}

func (d duration) String() string {
	if d > 0 && time.Duration(d)%time.Hour == 0 {
		return fmt.Sprintf("%dh", time.Duration(d)/time.Hour)
	}
	return time.Duration(d).String()
}

type size int64

// UnmarshalText reads a number with an optional KiB, MiB or GiB.
func (s *size) UnmarshalText(text []byte) error {
	digits, shift := string(text), 0
	for i, unit := range []string{"KiB", "MiB", "GiB"} {
		if rest, ok := strings.CutSuffix(digits, unit); ok {
			digits, shift = rest, 10*(i+1)
		}
	}
	n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 62-shift)
	if err != nil || n <= 0 {
		return fmt.Errorf("%q is not a positive number or a size such as \"512MiB\"", text)
	}
	*s = size(n << shift)
	return nil
}

// A date is the instant at which a waiver ends. A day counts whole, in UTC.
type date struct{ end time.Time }

// UnmarshalText reads a day, or an instant in RFC 3339.
func (d *date) UnmarshalText(text []byte) (err error) {
	if day, err := time.Parse(time.DateOnly, string(text)); err == nil {
		d.end = day.AddDate(0, 0, 1)
		return nil
	}
	if d.end, err = time.Parse(time.RFC3339, string(text)); err != nil {
		return fmt.Errorf("%q is not a date such as 2027-06-30", text)
	}
	return nil
}

func (f *file) validate() error {
	if s := f.Policy.FailOn; s != nil && !s.Valid() {
		return keyError("fail_on", "is %q; use info, low, medium, high or critical", *s)
	}
	if a := f.Advisories; a != nil && *a != AdvisoriesOff && *a != AdvisoriesWarn && *a != AdvisoriesRequire {
		return keyError("advisories", "is %q; use off, warn or require", *a)
	}
	if list := f.Policy.AllowSources; list != nil && len(list) == 0 {
		return keyError("allow_sources", `is empty, which could mean every source or none; leave it out, or set deny_sources = ["*"]`)
	}
	return errors.Join(
		eachValue("allow_sources", f.Policy.AllowSources, verify.CheckPattern),
		eachValue("deny_sources", f.Policy.DenySources, verify.CheckPattern),
		eachValue("deny_digests", f.Policy.DenyDigests, CheckDigest),
		eachValue("deny_capabilities", f.Policy.DenyCapabilities, checkCapability),
		each("extension", f.Extension, Declaration.validate),
		each("signer", f.Signer, Signer.validate),
		each("lock_signer", f.LockSigner, Signer.validateForLock),
		each("waiver", f.Waiver, waiverSection.validate),
		each("catalog", f.Catalog, catalogSection.validate),
		checkMirror(f.Mirror),
		each("host", f.Host, host.Custom.Validate),
	)
}

func each[T any](table string, list []T, validate func(T) error) error {
	for i, v := range list {
		if err := validate(v); err != nil {
			key := fmt.Sprintf("%s[%d]", table, i)
			if inner, ok := errors.AsType[*placedError](err); ok {
				return &placedError{key: key + "." + inner.key, message: inner.message}
			}
			return &placedError{key: key, message: fmt.Sprintf("this [[%s]] %v", table, err)}
		}
	}
	return nil
}

func (s Signer) validate() error {
	keyless := s.Repository != "" || s.Identity != "" && s.Root == ""
	switch {
	case s.Key != "" && (s.Root != "" || keyless || s.Issuer != ""):
		return errors.New("names a key beside another kind of signer; give each a table of its own")
	case keyless && s.Issuer == "":
		return errors.New("needs an issuer, since any issuer could vouch for that name")
	case !keyless && s.Key == "" && s.Root == "":
		return errors.New("needs a repository, an identity, a key or a root")
	}
	return eachValue("sources", s.Sources, verify.CheckPattern)
}

func (s Signer) validateForLock() error {
	if len(s.Sources) > 0 || s.Root != "" {
		return errors.New("takes a key, or an issuer with an identity or a repository")
	}
	return s.validate()
}

func (w waiverSection) validate() error {
	switch {
	case w.Rule == "" || strings.TrimSpace(w.Reason) == "":
		return errors.New("needs a rule and a reason")
	case !ruleIDs()[w.Rule]:
		return keyError("rule", "is %q, which is no rule; list them: extlock explain", w.Rule)
	case !strings.HasPrefix(w.Digest, "h1:"):
		return errors.New(`needs the extension's fingerprint as digest = "h1:...", so that it lapses when the content changes`)
	}
	return nil
}

var ruleIDs = sync.OnceValue(func() map[string]bool {
	ids := map[string]bool{}
	for _, r := range rules.All() {
		ids[r.ID] = true
	}
	return ids
})
