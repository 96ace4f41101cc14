package main

// The program "world" is a small internet on loopback, for a confined server to reach for.

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/extlock/extlock/internal/confine/egress"
	"github.com/extlock/extlock/internal/dev/testenv"
)

func init() {
	commands["trying-server"] = tryingServer
	programs["world"] = func() {
		// It starts itself again in namespaces, with a user namespace only where it needs one.
		flags := map[bool]string{true: "-nm", false: "-rnm"}[os.Geteuid() == 0]
		exitWith(become(append([]string{"unshare", flags, "world-inside"}, os.Args[1:]...)))
	}
	programs["world-inside"] = func() {
		err := worldInside(os.Args[1:])
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			os.Exit(exit.ExitCode())
		} else if err != nil {
			exitWith(err)
		}
	}
}

// worldHosts has only addresses that are reserved for documents, or private. The name far.example is known to the proxy alone.
const worldHosts = `127.0.0.1 localhost
::1 localhost
203.0.113.1 api.example other.example
203.0.113.2 a.wild.example db.example
203.0.113.3 evil.example
2001:db8::1 six.example
10.0.0.1 rebound.example db.internal
`

const worldSetUp = `ip link set lo up && ip route add local 203.0.113.0/24 dev lo && ip route add local 10.0.0.0/8 dev lo &&
	ip -6 route add local 2001:db8::/32 dev lo && ip address add 192.0.2.1/32 dev lo && ip address add 2001:db9::1/128 dev lo &&
	mount --bind "$0" /etc/hosts`

// worldInside serves these on every address while a command runs:
//
//	80, 443  HTTP and HTTPS. /mcp is a remote MCP server, and /bytes/N that many bytes. The certificate is in $WORK/ca.pem
//	5000     a service that speaks first, and then echoes; on 127.0.0.1 also at 5001
//	3128     a proxy, for the user "me" with the password "word"
//
// The same echo is at $WORK/project/echo.sock, at an abstract socket and on UDP.
func worldInside(argv []string) error {
	work := os.Getenv("WORK")
	hosts := filepath.Join(work, "hosts")
	if err := os.WriteFile(hosts, []byte(worldHosts), 0o644); err != nil {
		return err
	}
	if out, err := exec.Command("sh", "-c", worldSetUp, hosts).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %s", out, err.Error())
	}
	certificate, err := worldCertificate(filepath.Join(work, "ca.pem"))
	if err != nil {
		return err
	}
	socket := filepath.Join(work, "project", "echo.sock")
	os.Remove(socket)
	defer os.Remove(socket)
	for address, serve := range map[string]func(net.Listener){
		":80": func(l net.Listener) { _ = http.Serve(l, worldSite()) },
		":443": func(l net.Listener) {
			_ = http.Serve(tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate}}), worldSite())
		},
		":5000": worldEcho, "127.0.0.1:5001": worldEcho, socket: worldEcho, "@echo": worldEcho, ":3128": worldProxy,
	} {
		l, err := net.Listen(map[bool]string{true: "tcp", false: "unix"}[strings.Contains(address, ":")], address)
		if err != nil {
			return err
		}
		go serve(l)
	}
	packets, err := net.ListenPacket("udp", "203.0.113.1:5000")
	if err := errors.Join(err, os.Chmod(socket, 0o777)); err != nil {
		return err
	}
	go func() {
		for buffer := make([]byte, 64); ; {
			if n, from, err := packets.ReadFrom(buffer); err == nil {
				_, _ = packets.WriteTo(buffer[:n], from)
			}
		}
	}()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

func worldCertificate(file string) (tls.Certificate, error) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: strings.Fields("api.example other.example a.wild.example evil.example six.example rebound.example far.example"),
	}
	template.Subject.CommonName = "world"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err == nil {
		err = os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func worldSite() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "<h1>hello from %s</h1>", r.Host) })
	mux.HandleFunc("/bytes/{n}", func(w http.ResponseWriter, r *http.Request) {
		var left int
		_, _ = fmt.Sscan(r.PathValue("n"), &left)
		w.Header().Set("Content-Length", fmt.Sprint(left))
		for block := make([]byte, 256<<10); left > 0; left -= len(block) {
			_, _ = w.Write(block[:min(left, len(block))])
		}
	})
	mux.Handle("/mcp", worldServer())
	return mux
}

func worldEcho(l net.Listener) {
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		go func() {
			defer conn.Close()
			fmt.Fprintln(conn, "ready")
			_, _ = io.Copy(conn, conn)
		}()
	}
}

func worldProxy(l net.Listener) {
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil || request.Host != "far.example:443" || request.Header.Get("Proxy-Authorization") != "Basic bWU6d29yZA==" {
			conn.Close()
		} else if site, err := net.Dial("tcp", "127.0.0.1:443"); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			go egress.Join(conn, site)
		}
	}
}

// trying-server sets up the pinned server "try" from testdata/sandbox, which tries whatever run.sh gives it.
func tryingServer(ts *testscript.TestScript, _ bool, _ []string) {
	commands["needs-namespaces"](ts, false, nil)
	needs(ts, false, []string{"python3", "ip"})
	archive, err := txtar.ParseFile(filepath.Join(testenv.Root(), "testdata", "sandbox", "try.txtar"))
	ts.Check(err)
	for _, file := range archive.Files {
		ts.Check(os.WriteFile(filepath.Join(ts.Getenv("WORK"), file.Name), file.Data, 0o644))
	}
	ts.Setenv("HTTPS_PROXY", "")
	ts.Check(ts.Exec("sh", "-c", "extlock trust && extlock lock && extlock pin"))
}
