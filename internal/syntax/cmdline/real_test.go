//go:build linux

package cmdline

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/registry"
)

func TestReferencesAreExtlocks(t *testing.T) {
	for _, c := range installs {
		effects, _ := Effects(c[0], "/p", "/h")
		for _, e := range effects {
			if e.Install == nil || e.Install.Uncertain != "" {
				continue
			}
			for _, ref := range e.Install.References {
				if _, err := registry.Parse(ref); err != nil {
					t.Errorf("%s: %v", c[0], err)
				}
			}
		}
	}
}

// snapshot maps each file and link below root to what it holds.
func snapshot(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		data, _ := os.ReadFile(name) // a link may lead nowhere
		files[name] = info.Mode().String() + string(data)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Every file that real programs change lies under an effect, and every effect has such a file.
func TestWritesAgreeWithBash(t *testing.T) {
	bash := testenv.Program(t, "bash")
	for _, script := range []string{
		"cp a d", "cp a n", "cp -r s d", "cp -r s n", "cp -r s/. d", "cp -rT s d", "cp s/* d",
		"cp -t d a b", "cp --parents s/x d", "mv a b d", "mv s n", "mv -T s d",
		"ln -s ../a d", "ln -s s n", "cd d && ln -s ../s", "install -Dm600 a n/m", "rm -r s a",
		"rm s/[x]", "chmod +x a", "chmod -R go-r s", "chmod -w a",
		"sed -i s/a/z/ a", "sed -ni -e 's/b/z/p' b", "echo z | tee n >> a", "dd if=a of=n status=none", "touch d/{m,n}", "truncate -s 0 a",
		"tar cf - s | tar xf - -C d", "tar -C s -cf n.tar x && cd d && tar xf ../n.tar", "mkdir -p m/n; cp a m", "(cd d; touch m); touch n",
		"pushd d >/dev/null; touch m; popd >/dev/null; touch n", `for f in s/*; do cp "$f" "d/$(basename "$f").bak"; done`,
		`D="$PWD/d"; f() { cp "$1" "$D"; }; f a`,
		"echo a b | xargs cp -t d", "git init -q --bare r.git && git clone -q r.git; rm -rf r.git", "exec 3>n",
		"ln -s d l; cp a l", "ln -s a l; echo z > l", "cat > d/n <<-E\n\tx\n\tE",
	} {
		root := t.TempDir()
		run := func(script string) map[string]string {
			cmd := exec.Command(bash, "-c", script)
			cmd.Dir, cmd.Env = root, testenv.Env(t)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v: %s", script, err, out)
			}
			return snapshot(t, root)
		}
		before := run("umask 022; mkdir s d; for f in a b s/x s/y; do echo $f > $f; done")
		effects, err := Effects(script, root, "")
		if err != nil {
			t.Fatal(err)
		}
		after := run(script)
		var changed []string
		for _, files := range []map[string]string{before, after} {
			for name := range files {
				if before[name] != after[name] {
					changed = append(changed, name)
				}
			}
		}
		covers := func(e Effect, name string) bool {
			return name == e.File.Path || (e.File.Tree || e.File.Op == OpExtract) && strings.HasPrefix(name, e.File.Path+"/")
		}
		for _, name := range changed {
			if !slices.ContainsFunc(effects, func(e Effect) bool { return covers(e, name) }) {
				t.Errorf("%s changes %s, but its effects are: %s", script, name, show(effects))
			}
		}
		for _, e := range effects {
			if !slices.ContainsFunc(changed, func(name string) bool { return covers(e, name) }) && base(e.File.Path) != "r.git" {
				t.Errorf("%s does not change %s", script, e.File.Path)
			}
		}
	}
}
