package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify/signature"
)

// SignOptions are the arguments of sign.
type SignOptions struct {
	Dirs    []string // skills' folders
	Lock    bool
	KeyFile string
	NewKey  bool // make the key, in KeyFile and KeyFile.pub
	// Password is called for a new key, and for one that is encrypted.
	Password func() ([]byte, error)
}

// Signed is what sign wrote.
type Signed struct {
	Schema int      `json:"schema"`
	File   string   `json:"file"` // the first of Files
	Files  []string `json:"files"`
	Key    string   `json:"key"`
	NewKey *NewKey  `json:"new_key,omitempty"`
}

// A NewKey is the two files of a key that sign made.
type NewKey struct {
	Private   string `json:"private"`
	Public    string `json:"public"`
	Encrypted bool   `json:"encrypted"`

	content []byte
}

// Sign signs folders or the lock. It writes nothing unless it can sign them all.
func Sign(ctx context.Context, options scope.Options, opts SignOptions) (Signed, error) {
	result := Signed{Schema: 1}
	s, err := withSettings(options, scope.Mode{Command: "sign"})
	if err != nil {
		return result, err
	}
	defer s.Close()
	if err := checkSignable(s, opts); err != nil {
		return result, err
	}
	var key *signature.Key
	if opts.NewKey {
		key, result.NewKey, err = makeKey(s, opts)
	} else {
		key, err = loadKey(s, opts.KeyFile, opts.Password)
	}
	if err != nil {
		return result, err
	}
	bundles, err := signAll(ctx, s, key, opts)
	if err != nil {
		return result, err
	}
	if opts.NewKey {
		if err := result.NewKey.write(key); err != nil {
			return result, err
		}
	}
	result.Key, result.Files = key.ID(), slices.Sorted(maps.Keys(bundles))
	for _, file := range result.Files {
		if err := store.WriteFile(file, bundles[file], 0o666); err != nil {
			return result, err
		}
		result.File = cmp.Or(result.File, file)
	}
	return result, nil
}

func checkSignable(s *scope.Scope, opts SignOptions) error {
	for _, typed := range opts.Dirs {
		dir := s.Abs(typed)
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || typed == "" {
			return scope.Usagef("%q is not a folder; to sign the lock, use --lock", typed)
		}
		if _, inside := store.Within(store.Real(dir), store.Real(s.Abs(opts.KeyFile))); inside {
			return scope.Usagef("the private key %s lies in %s, and would be published with it; keep it elsewhere", opts.KeyFile, typed)
		}
		if _, isBundle := manifest.Identify(os.DirFS(dir), "."); !isBundle {
			s.UI.Notice(typed + " is not a skill itself. Its signature does not count for a skill inside it, so name each of those.")
		}
	}
	return nil
}

func loadKey(s *scope.Scope, file string, password func() ([]byte, error)) (*signature.Key, error) {
	pem, err := text.ReadFile(s.Abs(file), s.Limits())
	if err != nil {
		return nil, scope.Usagef("cannot read the key: %w", err)
	}
	key, err := signature.LoadKey(pem, password)
	if err != nil {
		return nil, scope.Usagef("%s: %w", file, err)
	}
	return key, nil
}

func makeKey(s *scope.Scope, opts SignOptions) (*signature.Key, *NewKey, error) {
	files := &NewKey{Private: s.Abs(opts.KeyFile), Public: s.Abs(opts.KeyFile) + ".pub"}
	for _, path := range []string{files.Private, files.Public} {
		if _, err := os.Lstat(path); err == nil {
			return nil, nil, scope.Usagef("%s exists, and a key is never replaced; sign with --key, or choose another name", s.Short(path))
		}
	}
	if _, inside := store.Within(s.Project.Dir, files.Private); inside && s.Project.Dir != s.Home {
		s.UI.Notice(opts.KeyFile + " will lie in this project. Do not commit it.")
	}
	password, err := opts.Password()
	if err != nil {
		return nil, nil, scope.Usage(err)
	}
	key, content, err := signature.NewKey(password)
	files.content, files.Encrypted = content, len(password) > 0
	return key, files, err
}

// write creates both files, or neither.
func (k *NewKey) write(key *signature.Key) error {
	if err := os.MkdirAll(filepath.Dir(k.Private), 0o700); err != nil {
		return err
	}
	if err := createFile(k.Private, k.content, 0o600); err != nil {
		return err
	}
	if err := createFile(k.Public, key.PublicKey(), 0o666); err != nil {
		return errors.Join(err, os.Remove(k.Private))
	}
	return nil
}

func createFile(path string, data []byte, perm os.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// signAll returns each signature, by the path of its file.
func signAll(ctx context.Context, s *scope.Scope, key *signature.Key, opts SignOptions) (bundles map[string][]byte, err error) {
	bundles = map[string][]byte{}
	if opts.Lock {
		bundles[s.LockSignaturePath()], err = signLock(ctx, s, key)
		return bundles, err
	}
	for _, typed := range opts.Dirs {
		dir := s.Abs(typed)
		for _, other := range opts.Dirs {
			if rel, inside := store.Within(s.Abs(other), dir); inside && rel != "." {
				return nil, scope.Usagef("%s lies in %s, whose signature has to cover its own; sign the inner one first", typed, other)
			}
		}
		if bundles[filepath.Join(dir, signature.OMSFile)], err = signFolder(ctx, s, dir, key); err != nil {
			return nil, fmt.Errorf("%s: %w", typed, err)
		}
	}
	return bundles, nil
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
