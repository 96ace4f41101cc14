package launch

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestEnvironment(t *testing.T) {
	parent := strings.Fields("PATH=/bin Path=C:/ SystemRoot=C:/W LC_ALL=C API_KEY=secret OWN_KEY=1 OWN_KEY=2 NODE_ENV=x " +
		"NODE_OPTIONS=-r PYTHONPATH=. LD_PRELOAD=x " +
		"HTTP_PROXY=http://proxy.test HTTPS_PROXY=http://u:p@proxy.test =C:=x")
	for _, c := range []struct{ goos, declared, want string }{
		{"linux", "OWN_KEY UNSET", "HTTP_PROXY=http://proxy.test LC_ALL=C OWN_KEY=2 PATH=/bin X=y"},
		{"linux", "NODE_* LD* PYTHONPATH HTTPS_PROXY",
			"HTTPS_PROXY=http://u:p@proxy.test HTTP_PROXY=http://proxy.test LC_ALL=C NODE_ENV=x PATH=/bin PYTHONPATH=. X=y"},
		{"windows", "own_key", "HTTP_PROXY=http://proxy.test LC_ALL=C OWN_KEY=2 Path=C:/ SystemRoot=C:/W X=y"},
	} {
		if got := strings.Join(environment(c.goos, parent, strings.Fields(c.declared), map[string]string{"X": "y"}), " "); got != c.want {
			t.Errorf("%s with %s:\ngot  %s\nwant %s", c.goos, c.declared, got, c.want)
		}
	}
}

func TestFindFromABarePath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the places are those of Unix")
	}
	home := filepath.Join(t.TempDir(), "a [b]*")
	env := []string{"HOME=" + home, "PATH=.::" + home + "/path"}
	put := func(name, content string) {
		name = filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	put("project/prog", "")
	t.Chdir(filepath.Join(home, "project"))
	if path, err := Find(env, "prog"); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), "prog is not on PATH") {
		t.Fatalf("found %q, %v", path, err)
	}
	put(".nvm/alias/default", "18\n")
	// Each place is better than those before it.
	for _, dir := range []string{".local/bin", ".local/share/fnm/aliases/default/bin", ".nvm/versions/node/v9.1.0/bin",
		".nvm/versions/node/v22.1.0/bin", ".nvm/versions/node/v18.2.0/bin", ".volta/bin", "path"} {
		put(dir+"/prog", "")
		if got, err := Find(env, "prog"); got != filepath.Join(home, dir, "prog") {
			t.Errorf("found %q, %v; want it in %s", got, err, dir)
		}
	}
}
