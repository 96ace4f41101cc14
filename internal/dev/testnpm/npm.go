// Package testnpm gives tests real package registries on loopback, small
// packages to put in them, and an MCP server that does as it is told.
package testnpm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock/internal/server/proc"
)

// A Registry is a running verdaccio with no uplink.
type Registry struct {
	URL     string
	process *proc.Process
}

// StartRegistry starts the verdaccio on PATH with its data in dir. It ends with
// Close, or with this process.
func StartRegistry(dir string) (*Registry, error) {
	program, err := exec.LookPath("verdaccio")
	if err != nil {
		return nil, err
	}
	const config = "storage: ./store\nuplinks: {}\nweb: {enable: false}\nlog: {type: stdout, level: error}\n" +
		"packages: {'**': {access: $all, publish: $all}}\n"
	if err := os.WriteFile(filepath.Join(dir, "verdaccio.yaml"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().String()
	free.Close()
	var output proc.Tail
	cmd := proc.Command([]string{program, "-c", "verdaccio.yaml", "-l", address}, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, dir)
	cmd.Stdout, cmd.Stderr = &output, &output
	r := &Registry{URL: "http://" + address + "/"}
	if r.process, err = proc.Start(cmd); err != nil {
		return nil, err
	}
	for timeout := time.After(2 * time.Minute); ; {
		select {
		case <-r.process.Done():
			return nil, fmt.Errorf("verdaccio exited: %s", &output)
		case <-timeout:
			r.Close()
			return nil, fmt.Errorf("verdaccio did not start: %s", &output)
		case <-time.After(50 * time.Millisecond):
			if conn, err := net.Dial("tcp", address); err == nil {
				return r, conn.Close()
			}
		}
	}
}

// Close stops the registry.
func (r *Registry) Close() { r.process.Stop(0) }

// Env returns the variables that point npm at the registry.
func (r *Registry) Env() []string {
	return []string{"npm_config_registry=" + r.URL, "npm_config_fetch_retries=0"}
}

// Tarball packs files, by path, as "npm pack" would.
func Tarball(files map[string]string) []byte {
	var out bytes.Buffer // which takes every write
	z := gzip.NewWriter(&out)
	w := tar.NewWriter(z)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_ = w.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(files[name]))})
		_, _ = io.WriteString(w, files[name])
	}
	w.Close()
	z.Close()
	return out.Bytes()
}

// Publish publishes files, which include a package.json, as the latest release.
func (r *Registry) Publish(files map[string]string) error {
	var id struct{ Name, Version string }
	var manifest map[string]any
	for _, into := range []any{&id, &manifest} {
		if err := json.Unmarshal([]byte(files["package.json"]), into); err != nil {
			return fmt.Errorf("package.json: %w", err)
		}
	}
	tarball, file := Tarball(files), id.Name[strings.Index(id.Name, "/")+1:]+"-"+id.Version+".tgz"
	sum := sha512.Sum512(tarball)
	manifest["dist"] = map[string]string{"integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
		"tarball": r.URL + id.Name + "/-/" + file}
	body, err := json.Marshal(map[string]any{
		"_id": id.Name, "name": id.Name, "dist-tags": map[string]string{"latest": id.Version},
		"versions":     map[string]any{id.Version: manifest},
		"_attachments": map[string]any{file: map[string]any{"data": tarball, "length": len(tarball)}},
	})
	if err != nil {
		return err
	}
	req, err := http.NewRequest(http.MethodPut, r.URL+url.PathEscape(id.Name), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusCreated {
		text, _ := io.ReadAll(res.Body)
		return fmt.Errorf("publishing %s@%s: %s: %s", id.Name, id.Version, res.Status, text)
	}
	return nil
}

// ReadDir returns the files below a folder, for [Registry.Publish] or a [Wheel].
func ReadDir(dir string) (map[string]string, error) {
	files := map[string]string{}
	return files, filepath.WalkDir(dir, func(name string, e os.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := os.ReadFile(name)
		rel, _ := filepath.Rel(dir, name)
		files[filepath.ToSlash(rel)] = string(data)
		return err
	})
}

// MachineEnv returns the variables that give npm and uv, with a temporary home,
// the registries that this machine uses.
func MachineEnv() (env []string, err error) {
	for _, key := range []string{"registry", "cafile"} {
		out, err := exec.Command("npm", "config", "get", key).Output()
		if err != nil {
			return nil, fmt.Errorf("npm config get %s: %w", key, err)
		}
		if value := strings.TrimSpace(string(out)); value != "null" {
			env = append(env, "npm_config_"+key+"="+value)
		}
	}
	for _, name := range []string{
		"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "UV_DEFAULT_INDEX", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy",
	} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env, nil
}
