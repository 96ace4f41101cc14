package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/source/catalog"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/source/ocirepo"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify"
)

// PublishOptions are the flags of catalog publish.
type PublishOptions struct {
	In, To string
	// KeyFile signs. If it is empty, cosign does, with CosignArgs.
	KeyFile    string
	Password   func() ([]byte, error) // called if the key is encrypted
	CosignArgs []string
	Terminal   io.Writer // where cosign tells a person how to log in
	Lift       bool      // a revocation may be left out that the last publication had
}

// Published is the result of [CatalogPublish].
type Published struct {
	Schema      int       `json:"schema"`
	File        string    `json:"file"`
	To          string    `json:"to,omitempty"`
	ID          string    `json:"id"`
	Published   time.Time `json:"published"`
	Approvals   int       `json:"approvals"`
	Revocations int       `json:"revocations"`
	Key         string    `json:"key,omitempty"`
	Lifted      []string  `json:"lifted,omitempty"`
	DryRun      bool      `json:"dry_run,omitempty"`
}

// CatalogPublish checks a catalogue's folder, signs all of it as one file, and may push that to a registry.
func CatalogPublish(ctx context.Context, options scope.Options, opts PublishOptions) (result Published, err error) {
	s, err := withSettings(options, scope.Mode{Command: "catalog publish", Reviewing: opts.In})
	if err != nil {
		return result, err
	}
	defer s.Close()
	folder, err := Decision{In: opts.In}.folder(s, true)
	if err != nil {
		return result, err
	}
	clients := s.CatalogClients()
	defer clients.Close()
	draft, err := folder.Draft(s.Now)
	if err != nil {
		return result, scope.Usage(err)
	}
	result = Published{Schema: 1, File: folder.Path(catalog.FileName), To: opts.To, DryRun: s.DryRun}
	if result.Lifted, err = opts.follow(ctx, s, draft); err != nil {
		return result, err
	}
	sign := func(data []byte) ([]byte, error) { return opts.cosign(ctx, s, data) }
	if opts.KeyFile != "" {
		key, err := loadKey(s, opts.KeyFile, opts.Password)
		if err == nil {
			err = scope.Usage(folder.CheckKey(key))
		}
		if err != nil {
			return result, err
		}
		result.Key, sign = key.ID(), func(data []byte) ([]byte, error) { return key.SignFile(bytes.NewReader(data)) }
	}
	if !s.DryRun {
		var file []byte
		if file, err = draft.Seal(sign); err == nil && opts.To != "" {
			err = catalog.Push(ctx, clients, opts.To, file)
		}
		if err == nil {
			err = folder.Keep(file)
		}
	}
	result.ID, result.Published, result.Approvals, result.Revocations = draft.ID, draft.Published, draft.Approvals, draft.Revocations
	return result, err
}

// follow compares the draft with what it replaces. To publish from an old
// checkout would otherwise take revocations back without anyone meaning to.
func (o PublishOptions) follow(ctx context.Context, s *scope.Scope, draft *catalog.Draft) (lifted []string, err error) {
	clients := s.CatalogClients()
	defer clients.Close()
	places := []string{s.Abs(o.In)}
	if o.To != "" {
		places = append(places, o.To)
	}
	for _, place := range places {
		source, err := catalog.ParseSource(place, s.Cwd, s.Home)
		if place == o.To && (err != nil || !strings.HasPrefix(place, ocirepo.Scheme)) {
			return nil, scope.Usagef("--to takes oci://HOST/NAME[:TAG]; for git or https, commit or upload the file that publish writes")
		}
		earlier, err := source.Open(ctx, clients)
		if ocirepo.IsAbsent(err) {
			continue
		}
		var more []string
		if err == nil {
			more, err = draft.Follow(earlier, s.Limits())
			earlier.Close()
		}
		if _, damaged := errors.AsType[*extlock.Refusal](err); damaged { // to publish again is how that is mended
			s.UI.Alert(fmt.Sprintf("what was last published in %s is not compared: %v", place, err))
		} else if err != nil {
			return nil, fmt.Errorf("what was last published in %s: %w", place, err)
		}
		lifted = append(lifted, more...)
	}
	if lifted = slices.Compact(slices.Sorted(slices.Values(lifted))); len(lifted) > 0 && !o.Lift {
		reason := fmt.Sprintf("what was last published revokes %s, and the folder does not\n"+
			"If this checkout is old, update it. If that is meant, pass --lift.", strings.Join(report.Few(lifted, 5), ", "))
		return nil, &extlock.Refusal{Rule: verify.RuleRevoked, Reason: reason}
	}
	return lifted, nil
}

// cosign returns the bundle that cosign makes of some bytes: keyless, unless its arguments say otherwise.
func (o PublishOptions) cosign(ctx context.Context, s *scope.Scope, data []byte) ([]byte, error) {
	dir, err := os.MkdirTemp("", "extlock-cosign-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	signed, bundle := filepath.Join(dir, catalog.FileName), filepath.Join(dir, "bundle.json")
	args := slices.Concat([]string{"sign-blob", "--yes", "--new-bundle-format", "--bundle", bundle}, o.CosignArgs, []string{signed})
	cmd, err := gitcmd.Program(ctx, s.Env, "cosign", args...)
	if err != nil {
		return nil, scope.Usagef("--cosign needs that program: %w", err)
	}
	cmd.Dir, cmd.Stderr = s.Cwd, o.Terminal
	if err = os.WriteFile(signed, data, 0o600); err == nil {
		err = cmd.Run()
	}
	if err != nil {
		return nil, fmt.Errorf("cosign did not sign: %w", err)
	}
	return os.ReadFile(bundle)
}

// Rotated is the result of [CatalogRotate].
type Rotated struct {
	Schema int    `json:"schema"`
	File   string `json:"file,omitempty"`
	From   string `json:"from"`
	To     string `json:"to"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// RotateOptions are the flags of catalog rotate.
type RotateOptions struct {
	In, KeyFile string
	Password    func() ([]byte, error) // called if the key is encrypted
	To          string                 // the file of the next public key
}

// CatalogRotate has the key that signs a catalogue hand it over to another.
func CatalogRotate(options scope.Options, opts RotateOptions) (result Rotated, err error) {
	s, err := withSettings(options, scope.Mode{Command: "catalog rotate", Reviewing: opts.In})
	if err != nil {
		return result, err
	}
	folder, err := Decision{In: opts.In}.folder(s, true)
	if err != nil {
		return result, err
	}
	key, err := loadKey(s, opts.KeyFile, opts.Password)
	if err != nil {
		return result, err
	}
	next, err := text.ReadFile(s.Abs(opts.To), s.Limits())
	if err != nil {
		return result, scope.Usagef("cannot read the new key: %w", err)
	}
	result = Rotated{Schema: 1, From: key.ID(), DryRun: s.DryRun}
	if result.To, err = folder.CheckHandover(key, next); err != nil || s.DryRun {
		return result, scope.Usage(err)
	}
	name, err := folder.HandOver(key, next)
	result.File = folder.Path(name)
	return result, err
}
