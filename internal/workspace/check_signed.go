package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify"
	"github.com/extlock/extlock/verify/signature"
)

// SignedBy is a signer that a command line asks for. Files are paths.
type SignedBy struct {
	Bundle, Key, Root, TrustedRoot string
	Identity, Issuer               string
}

// demand makes the signer of a command line one more layer of policy.
func (w *Workspace) demand(by SignedBy) error {
	if by.TrustedRoot != "" {
		if err := w.user.cfg.UseTrustedRoot(w.abs(by.TrustedRoot)); err != nil {
			return &UsageError{err}
		}
	}
	if by.Key+by.Root+by.Identity+by.Issuer == "" {
		return nil
	}
	if strings.Contains(by.Identity, "*") {
		return usagef("--certificate-identity is exact, as in cosign, and takes no *; for a pattern, write a [[signer]] table in extlock.toml")
	}
	signer := config.Signer{Identity: by.Identity, Issuer: by.Issuer}
	if by.Key != "" {
		signer.Key = w.abs(by.Key)
	}
	if by.Root != "" {
		signer.Root = w.abs(by.Root)
	}
	if err := w.scope.cfg.Demand(signer); err != nil {
		return &UsageError{err}
	}
	return nil
}

// checkFile checks any file, or a "sha256:" digest, against a detached bundle.
func (w *Workspace) checkFile(name string, by SignedBy) (*report.Report, error) {
	if by.Key == "" && by.Identity == "" {
		return nil, usagef("--bundle needs --key, or --certificate-identity and --certificate-oidc-issuer: anyone can sign a file")
	}
	if err := w.demand(by); err != nil {
		return nil, err
	}
	cfg := w.scope.cfg
	bundle, err := text.ReadFile(w.abs(by.Bundle), cfg.Limits)
	if err != nil {
		return nil, usagef("cannot read the bundle: %w", err)
	}
	item := host.Item{Name: filepath.Base(name), Path: w.abs(name), Scope: w.scope.kind}
	sig, digest, err := checkBytes(w.withRoot(cfg.Demanded()), bundle, item.Path)
	if given, ok := strings.CutPrefix(name, "sha256:"); ok && errors.Is(err, fs.ErrNotExist) {
		sig, digest, item.Path = signature.CheckDigest(w.withRoot(cfg.Demanded()), bundle, given), given, ""
	} else if err != nil {
		return nil, usagef("cannot read the file: %w", err)
	}
	layers := cfg.Policy.Signers
	r := w.newReport("check")
	r.Add(newRow(item, verify.Evidence{Fingerprint: "sha256:" + digest, Signature: &sig}, verify.DecideSigned(sig, layers[len(layers)-1:])))
	return r, nil
}

// checkBytes also returns the SHA-256 of the very bytes that it checked.
func checkBytes(trust signature.Trust, bundle []byte, path string) (sig extlock.Signature, digest string, err error) {
	if in, err := os.Stat(path); err == nil && !in.Mode().IsRegular() {
		return sig, "", errors.New(path + " is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return sig, "", err
	}
	defer f.Close()
	h := sha256.New()
	sig = signature.CheckFile(trust, bundle, io.TeeReader(f, h))
	_, err = io.Copy(h, f) // whatever a bad bundle left unread
	return sig, hex.EncodeToString(h.Sum(nil)), err
}
