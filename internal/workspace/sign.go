package workspace

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify/signature"
)

// Sign signs a skill's folder, or with no folder the scope's lock. It returns
// the file that it wrote, and the name of the key.
func (w *Workspace) Sign(ctx context.Context, dir, keyFile string, password func() ([]byte, error)) (file, keyID string, err error) {
	if err := w.configure(); err != nil {
		return "", "", err
	}
	pem, err := text.ReadFile(w.abs(keyFile), w.scope.cfg.Limits)
	if err != nil {
		return "", "", usagef("cannot read the key: %w", err)
	}
	key, err := signature.LoadKey(pem, password)
	if err != nil {
		return "", "", usagef("%s: %w", keyFile, err)
	}
	var bundle []byte
	if dir == "" {
		file = filepath.Join(w.scope.dir, config.LockSignatureName)
		bundle, err = w.signLock(ctx, key)
	} else {
		file = filepath.Join(w.abs(dir), signature.OMSFile)
		bundle, err = w.signFolder(ctx, w.abs(dir), key)
	}
	if err != nil {
		return "", "", err
	}
	return file, key.ID(), store.WriteFile(file, bundle, 0o666)
}

func (w *Workspace) signLock(ctx context.Context, key *signature.Key) ([]byte, error) {
	if err := w.acquire(ctx); err != nil {
		return nil, err
	}
	data, err := text.ReadRaw(w.scope.lockPath(), w.scope.cfg.Limits)
	if err != nil {
		return nil, usagef("cannot read the lock: %w", err)
	}
	if _, err := lockfile.Parse(data); err != nil {
		return nil, usagef("%s %w", w.scope.lockPath(), err)
	}
	// What is signed is what git will hold.
	return key.SignFile(bytes.NewReader(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))))
}

// signFolder signs the files that add would take from dir.
func (w *Workspace) signFolder(ctx context.Context, dir string, key *signature.Key) ([]byte, error) {
	if in, err := os.Stat(dir); err != nil || !in.IsDir() {
		return nil, usagef("%s is not a folder; to sign the lock, use --lock", dir)
	}
	limits := w.scope.cfg.Limits
	t, err := tree.Dir(dir, limits, nil)
	if err == nil {
		err = t.Check()
	}
	if err == nil {
		t, err = w.network.gitform.Apply(ctx, dir, t)
	}
	if err != nil {
		return nil, err
	}
	files, _, err := lockfile.Sweep(t, limits)
	if err != nil {
		return nil, err
	}
	return key.SignTree(filepath.Base(dir), files)
}
