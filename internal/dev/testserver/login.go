package testserver

import (
	"encoding/base64"
	"fmt"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"testing"
)

// RegistryPassword is that of the one user of a [PrivateRegistry].
const RegistryPassword = "made-up-password"

// PrivateRegistry starts the real docker-registry, which wants a login for every request, behind a
// server that counts and can spoil those. It also returns Docker's config.json with that login.
func PrivateRegistry(tb testing.TB) (front *Server, dockerConfig string) {
	tb.Helper()
	dir := tb.TempDir()
	Files{"htpasswd": "team:$2a$04$JwXKxLWZMoz25S35sa5UhOYSIDyuG2D.chezP4dt4KO6GXaaMPfRm\n"}.Write(tb, dir)
	host := launch(tb, "docker-registry", "/v2/", func(host string) string {
		return fmt.Sprintf("version: 0.1\nlog: {level: error, accesslog: {disabled: true}}\nauth: {htpasswd: {realm: team, path: %q}}\n"+
			"storage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n", filepath.Join(dir, "htpasswd"), dir, host)
	}, func(string) []string { return []string{"serve", "config.yaml"} })
	front = Serve(tb, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host}))
	login := Object{"auth": base64.StdEncoding.EncodeToString([]byte("team:" + RegistryPassword))}
	return front, JSON(Object{"auths": Object{front.Host: login}})
}
