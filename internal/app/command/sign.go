package command

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify/signature"
)

// SignOptions are the arguments of sign.
type SignOptions struct {
	Dir      string // a skill's folder; empty for the scope's lock
	KeyFile  string
	Password func() ([]byte, error) // called if the key is encrypted
}

// Sign signs a folder or the lock. It returns the file that it wrote, and the name of the key.
func Sign(ctx context.Context, options scope.Options, opts SignOptions) (file, keyID string, err error) {
	s, err := withSettings(options, scope.Mode{Command: "sign"})
	if err != nil {
		return "", "", err
	}
	defer s.Close()
	pem, err := text.ReadFile(s.Abs(opts.KeyFile), s.Limits())
	if err != nil {
		return "", "", scope.Usagef("cannot read the key: %w", err)
	}
	key, err := signature.LoadKey(pem, opts.Password)
	if err != nil {
		return "", "", scope.Usagef("%s: %w", opts.KeyFile, err)
	}
	var bundle []byte
	if opts.Dir == "" {
		file = s.LockSignaturePath()
		bundle, err = signLock(ctx, s, key)
	} else {
		file = filepath.Join(s.Abs(opts.Dir), signature.OMSFile)
		bundle, err = signFolder(ctx, s, s.Abs(opts.Dir), key)
	}
	if err != nil {
		return "", "", err
	}
	return file, key.ID(), store.WriteFile(file, bundle, 0o666)
}

func signLock(ctx context.Context, s *scope.Scope, key *signature.Key) ([]byte, error) {
	if err := s.Acquire(ctx); err != nil {
		return nil, err
	}
	data, err := text.ReadRaw(s.LockPath(), s.Limits())
	if err != nil {
		return nil, scope.Usagef("cannot read the lock: %w", err)
	}
	if _, err := lockfile.Parse(data); err != nil {
		return nil, scope.Usagef("%s %w", s.LockPath(), err)
	}
	// What is signed is what git will hold.
	return key.SignFile(bytes.NewReader(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))))
}

// signFolder signs the files that add would take from dir.
func signFolder(ctx context.Context, s *scope.Scope, dir string, key *signature.Key) ([]byte, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, scope.Usagef("%s is not a folder; to sign the lock, use --lock", dir)
	}
	files, err := tree.Dir(dir, s.Limits(), nil)
	if err != nil {
		return nil, err
	}
	if err := files.Check(); err != nil {
		return nil, err
	}
	if files, err = s.InGitForm(ctx, dir, files); err != nil {
		return nil, err
	}
	clean, _, err := lockfile.Sweep(files, s.Limits())
	if err != nil {
		return nil, err
	}
	return key.SignTree(filepath.Base(dir), clean)
}
