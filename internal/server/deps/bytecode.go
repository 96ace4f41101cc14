package deps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/server/proc"
)

// bytecodeList is the file of a Python tree that has the digest of each of its .pyc files.
//
// Python runs bytecode in place of the source beside it, so a server may not
// write any. Without bytecode, though, every start compiles every import. The
// tree is therefore compiled once, and the digest of this list is kept in the state.
const bytecodeList = "bytecode"

// chooseBytecode prefers a compiled tree that is there to a plain one.
func (t *pythonTree) chooseBytecode() error {
	if t.StateDir == "" {
		return nil
	}
	t.compiled = true
	dir := t.treePath(t)
	if t.recall(filepath.Base(dir)) != "" && exists(dir) {
		return nil
	}
	if t.compiled = t.Precompile; t.compiled {
		return os.RemoveAll(dir) // nothing vouches for its bytecode
	}
	return nil
}

// compileTree compiles a tree that is being built, which runs none of its code.
func (t *pythonTree) compileTree(ctx context.Context, dir string) error {
	argv := []string{t.python["executable"], "-I", "-S", "-B", "-m", "compileall", "-qq", "-f", "-j0",
		"--invalidation-mode=unchecked-hash", `-x[\\/]tests?[\\/]`, "lib"}
	_ = proc.Run(ctx, proc.Command(argv, launch.Environment(t.Env, nil, nil), dir)) // a file that does not compile stays as it is
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var list []byte
	err := fs.WalkDir(os.DirFS(dir), "lib", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() || path.Base(path.Dir(name)) != "__pycache__" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(data), name)
		return err
	})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, bytecodeList), list, 0o644); err != nil {
		return err
	}
	return t.remember(filepath.Base(t.treePath(t)), h1(list))
}

// planBytecode adds the bytecode of a tree that was compiled.
func (t *pythonTree) planBytecode(pl *plan, dir string) error {
	list, err := readSmall(filepath.Join(dir, bytecodeList))
	if err != nil || h1(list) != t.recall(filepath.Base(t.treePath(t))) {
		return refuse(extlock.RuleIntegrity, bytecodeList, "is not the list of the bytecode that was compiled on this machine")
	}
	pl.items[bytecodeList] = &item{checked: true}
	for line := range strings.Lines(string(list)) {
		sum, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		it := new(item)
		_, _ = hex.Decode(it.sum[:], []byte(sum)) // compileTree wrote it
		pl.items[name] = it
	}
	return nil
}

// recall returns what [Options.remember] kept under a name, or "".
func (o Options) recall(name string) string {
	data, _ := os.ReadFile(filepath.Join(o.StateDir, name)) // without it, the thing is made again
	return string(data)
}

// remember keeps the digest of something that was made on this machine, and that the lock therefore cannot vouch for.
func (o Options) remember(name, value string) error {
	if err := os.MkdirAll(o.StateDir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(o.StateDir, name)
	if err := os.WriteFile(file+".new", []byte(value), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
