package testserver

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/extlock/extlock/internal/dev/testenv"
)

// Verdaccio starts the real npm registry of that name, with no uplink, and
// returns its host and port. Any token may publish.
func Verdaccio(tb testing.TB) string {
	tb.Helper()
	return launch(tb, "verdaccio", "/-/ping", func(string) string {
		return "storage: ./store\nuplinks: {}\nweb: {enable: false}\nmax_body_size: 100mb\nlog: {type: stdout, level: error}\n" +
			"packages: {'@*/*': {access: $all, publish: $all, unpublish: $all}, '**': {access: $all, publish: $all, unpublish: $all}}\n"
	}, func(host string) []string { return []string{"-c", "./config.yaml", "-l", host} })
}

// DockerRegistry starts the real OCI registry of that name, and returns its
// host and port. It has no referrers API, so signatures are found by tag.
func DockerRegistry(tb testing.TB) string {
	tb.Helper()
	return launch(tb, "docker-registry", "/v2/", func(host string) string {
		return fmt.Sprintf("version: 0.1\nlog: {level: error, accesslog: {disabled: true}}\n"+
			"storage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}\nhttp: {addr: %q}\n", tb.TempDir(), host)
	}, func(string) []string { return []string{"serve", "config.yaml"} })
}

func launch(tb testing.TB, program, health string, config func(host string) string, args func(host string) []string) string {
	tb.Helper()
	path := testenv.Program(tb, program)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(tb, err)
	host := listener.Addr().String()
	dir := tb.TempDir()
	Files{"config.yaml": config(host)}.Write(tb, dir)
	output, err := os.Create(filepath.Join(dir, "output"))
	check(tb, err)
	defer output.Close()
	cmd := exec.Command(path, args(host)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, testenv.Env(tb), output, output
	check(tb, listener.Close())
	check(tb, cmd.Start())
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	tb.Cleanup(func() { _ = cmd.Process.Kill(); <-exited })

	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	for deadline := time.After(2 * time.Minute); ; {
		if resp, err := client.Get("http://" + host + health); err == nil {
			resp.Body.Close()
			return host
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		said, _ := os.ReadFile(output.Name())
		tb.Fatalf("%s did not start:\n%s", program, said)
	}
}
