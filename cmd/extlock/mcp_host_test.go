package main

// The program mcp-host is the client's side of an MCP server.

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/extlock/extlock/internal/dev/testserver"
)

func init() {
	programs["mcp-host"] = mcpHostMain
}

// An mcpSession is the client's side of a server on the stdio transport.
type mcpSession struct {
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *bufio.Reader
	id   int
	seen func(line []byte)
}

func mcpStart(cmd *exec.Cmd) (*mcpSession, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	return &mcpSession{cmd: cmd, in: in, out: bufio.NewReader(out), seen: func([]byte) {}}, errors.Join(inErr, outErr, cmd.Start())
}

// ask sends a request and returns the line that answers it.
func (s *mcpSession) ask(method string, params testserver.Object) ([]byte, error) {
	s.id++
	fmt.Fprintln(s.in, testserver.JSON(testserver.Object{"jsonrpc": "2.0", "id": s.id, "method": method, "params": params}))
	for {
		line, err := s.out.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		s.seen(line)
		var reply struct {
			ID     int
			Method string
		}
		if json.Unmarshal(line, &reply) == nil && reply.ID == s.id && reply.Method == "" {
			return line, nil
		}
	}
}

func (s *mcpSession) initialize(revision string, capabilities json.RawMessage) ([]byte, error) {
	reply, err := s.ask("initialize", testserver.Object{"protocolVersion": revision, "capabilities": capabilities,
		"clientInfo": testserver.Object{"name": "test", "version": "1"}})
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return reply, err
}

// end closes the server's input, and waits for it.
func (s *mcpSession) end() error {
	s.in.Close()
	for line, err := s.out.ReadBytes('\n'); err == nil; line, err = s.out.ReadBytes('\n') {
		s.seen(line)
	}
	return s.cmd.Wait()
}

// mcp-host [FLAG...] NAME STEP... starts a server from a settings file as a
// host does, prints all that it sends, and exits as it does. A step is a method,
// whose pages are followed; TOOL or TOOL={arguments}; or TERM, INT or KILL.
func mcpHostMain() {
	flags := flag.NewFlagSet("mcp-host", flag.ExitOnError)
	file, dir := flags.String("file", ".mcp.json", "the settings"), flags.String("dir", "", "the server's working directory")
	path := flags.String("path", os.Getenv("PATH"), "the server's PATH")
	revision, capabilities := flags.String("revision", "2025-06-18", "of the protocol"), flags.String("capabilities", "{}", "the client's")
	must := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			fmt.Fprintln(os.Stderr, "mcp-host:", err)
			os.Exit(99)
		}
	}
	must(flags.Parse(os.Args[1:]))
	var settings mcpSettings
	data, err := os.ReadFile(*file)
	must(err, json.Unmarshal(data, &settings), os.Setenv("PATH", *path))
	entry := settings.Servers[flags.Arg(0)]
	cmd := exec.Command(os.ExpandEnv(entry.Command), entry.Args...)
	cmd.Dir, cmd.Stderr = *dir, os.Stderr
	for i, arg := range cmd.Args {
		cmd.Args[i] = os.ExpandEnv(arg)
	}
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Environ(), name+"="+os.ExpandEnv(value))
	}
	s, err := mcpStart(cmd)
	must(err)
	time.AfterFunc(90*time.Second, func() { must(errors.New("the server hangs"), cmd.Process.Kill()) })
	s.seen = mcpPrint
	base := testserver.Object{}
	if *revision == "2026-07-28" {
		base["_meta"] = testserver.Object{"io.modelcontextprotocol/protocolVersion": *revision,
			"io.modelcontextprotocol/clientCapabilities": json.RawMessage(*capabilities)}
		_, _ = s.ask("server/discover", base) // a server that has gone shows in the exit code
	} else {
		_, _ = s.initialize(*revision, json.RawMessage(*capabilities))
	}
	for _, step := range flags.Args()[1:] {
		if signal, ok := map[string]syscall.Signal{"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "KILL": syscall.SIGKILL}[step]; ok {
			must(cmd.Process.Signal(signal))
			_, _ = io.Copy(io.Discard, s.out) // so that the signal ends it, and not the end of its input
			continue
		}
		params := maps.Clone(base)
		if name, arguments, has := strings.Cut(step, "="); !strings.Contains(name, "/") {
			step, params["name"] = "tools/call", name
			if has {
				params["arguments"] = json.RawMessage(arguments)
			}
		} else if has {
			step, params["name"] = name, arguments
		}
		for more := true; more; {
			var page struct{ Result struct{ NextCursor string } }
			line, _ := s.ask(step, params)
			more = json.Unmarshal(line, &page) == nil && page.Result.NextCursor != ""
			params["cursor"] = page.Result.NextCursor
		}
	}
	_ = s.end() // the status is passed on below
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(cmd.ProcessState.ExitCode())
}

// mcpPrint shows a tool's text as text, a long one by its length, and any other
// message as it came.
func mcpPrint(line []byte) {
	var reply struct {
		JSONRPC string
		Result  struct{ Content []struct{ Text string } }
	}
	switch err := json.Unmarshal(line, &reply); {
	case err != nil || reply.JSONRPC != "2.0":
		fmt.Printf("not protocol: %s", line)
	case len(reply.Result.Content) == 0:
		fmt.Printf("%s", line)
	case len(reply.Result.Content[0].Text) > 1<<20:
		fmt.Println(strconv.Itoa(len(reply.Result.Content[0].Text)), "bytes")
	default:
		fmt.Println(reply.Result.Content[0].Text)
	}
}
