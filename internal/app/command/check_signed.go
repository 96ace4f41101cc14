package command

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
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/scope"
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

// demand makes the signer one more layer of the scope's policy.
func (by SignedBy) demand(s *scope.Scope) error {
	if by.TrustedRoot != "" {
		if err := s.User.Config.UseTrustedRoot(s.Abs(by.TrustedRoot)); err != nil {
			return scope.Usage(err)
		}
	}
	if by.Key+by.Root+by.Identity+by.Issuer == "" {
		return nil
	}
	if strings.Contains(by.Identity, "*") {
		return scope.Usagef("--certificate-identity is exact, as in cosign, and takes no *; " +
			"for a pattern, write a [[signer]] table in extlock.toml")
	}
	signer := config.Signer{Identity: by.Identity, Issuer: by.Issuer}
	if by.Key != "" {
		signer.Key = s.Abs(by.Key)
	}
	if by.Root != "" {
		signer.Root = s.Abs(by.Root)
	}
	return scope.Usage(s.Config.Demand(signer))
}

// checkFile checks any file, or a "sha256:" digest, against a detached bundle.
func checkFile(s *scope.Scope, name string, by SignedBy) (*report.Report, error) {
	if by.Key == "" && by.Identity == "" {
		return nil, scope.Usagef("--bundle needs --key, or --certificate-identity and --certificate-oidc-issuer: anyone can sign a file")
	}
	if err := by.demand(s); err != nil {
		return nil, err
	}
	bundle, err := text.ReadFile(s.Abs(by.Bundle), s.Limits())
	if err != nil {
		return nil, scope.Usagef("cannot read the bundle: %w", err)
	}
	trust := s.WithTrustedRoot(s.Config.Demanded())
	item := host.Item{Name: filepath.Base(name), Path: s.Abs(name), Scope: s.Kind}
	found, digest, err := checkBytes(trust, bundle, item.Path)
	if given, ok := strings.CutPrefix(name, "sha256:"); ok && errors.Is(err, fs.ErrNotExist) {
		found, digest, item.Path = signature.CheckDigest(trust, bundle, given), given, ""
	} else if err != nil {
		return nil, scope.Usagef("cannot read the file: %w", err)
	}
	layers := s.Config.Policy.Signers
	line := explain.Line(item, verify.DecideSigned(found, layers[len(layers)-1:]))
	line.Digest, line.Signature = "sha256:"+digest, found
	r := s.NewReport()
	r.Add(line)
	return r, nil
}

// checkBytes also returns the SHA-256 of the very bytes that it checked.
func checkBytes(trust signature.Trust, bundle []byte, path string) (found extlock.Signature, digest string, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return found, "", errors.New(path + " is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return found, "", err
	}
	defer file.Close()
	hash := sha256.New()
	found = signature.CheckFile(trust, bundle, io.TeeReader(file, hash))
	_, err = io.Copy(hash, file) // a bad bundle leaves the file unread
	return found, hex.EncodeToString(hash.Sum(nil)), err
}
