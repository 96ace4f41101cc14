package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/extlock/extlock/internal/testenv"
	"github.com/extlock/extlock/internal/testserver"
)

func init() {
	maps.Copy(commands, map[string]func(*testscript.TestScript, bool, []string){
		"mkskill": cmdMkskill, "put": cmdPut, "append": cmdAppend, "utf16": cmdUTF16, "commit": cmdCommit,
		"pack": cmdPack, "members": cmdMembers, "same": cmdSame, "remember": cmdRemember, "unchanged": cmdUnchanged,
		"kept": cmdKept, "says": cmdSays, "take": cmdTake, "terminal": cmdTerminal, "meanwhile": cmdMeanwhile,
		"sources": cmdSources, "publish": cmdPublish, "fault": cmdFault, "requests": cmdRequests,
	})
}

// A stage is what one script has set up.
type stage struct {
	server     *testserver.Server
	npm        testserver.NPM
	remembered map[string]testserver.Files
	meanwhile  func()
}

var stages sync.Map // by *testscript.TestScript

func stageOf(ts *testscript.TestScript) *stage {
	s, known := stages.LoadOrStore(ts, new(stage))
	if !known {
		ts.Defer(func() { stages.Delete(ts) })
	}
	return s.(*stage)
}

func unescaped(ts *testscript.TestScript, s string) string {
	plain, err := strconv.Unquote(`"` + strings.ReplaceAll(s, `"`, `\"`) + `"`)
	ts.Check(err)
	return plain
}

func smallSkill(name string) testserver.Files {
	return testserver.Files{
		"SKILL.md":        "---\nname: " + name + "\ndescription: Fills forms.\n---\nRun scripts/fill.sh.\n",
		"scripts/fill.sh": "#!/bin/sh\necho one\n",
	}
}

// mkskill DIR... writes skills of two files: SKILL.md, and an executable
// scripts/fill.sh that says "echo one".
func cmdMkskill(ts *testscript.TestScript, _ bool, args []string) {
	for _, dir := range args {
		smallSkill(filepath.Base(dir)).Write(testOf(ts), ts.MkAbs(dir))
	}
}

// put FILE TEXT writes a file, and its folders. TEXT may hold Go's escapes.
func cmdPut(ts *testscript.TestScript, _ bool, args []string) {
	name := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(name), 0o777))
	ts.Check(os.WriteFile(name, []byte(unescaped(ts, args[1])), 0o666))
}

// append FILE TEXT adds a line, in which Go's escapes count, to a file.
func cmdAppend(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0])+unescaped(ts, args[1])+"\n"), 0o666))
}

// utf16 FILE saves a file again as Windows PowerShell's ">" would.
func cmdUTF16(ts *testscript.TestScript, _ bool, args []string) {
	data, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+ts.ReadFile(args[0]))))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}

// commit DIR commits everything in DIR, which becomes a repository if it is
// none, and sets $COMMIT.
func cmdCommit(ts *testscript.TestScript, _ bool, args []string) {
	testenv.Program(testOf(ts), "git")
	git := func(rest ...string) { ts.Check(ts.Exec("git", append([]string{"-C", ts.MkAbs(args[0])}, rest...)...)) }
	if _, err := os.Stat(ts.MkAbs(filepath.Join(args[0], ".git"))); err != nil {
		git("init", "-q", "-b", "main", "--template=")
	}
	git("add", "-A")
	git("commit", "-q", "--allow-empty", "-m", "change")
	git("rev-parse", "HEAD")
	ts.Setenv("COMMIT", strings.TrimSpace(ts.ReadFile("stdout")))
}

// filesIn reads a folder but for .git. An absent one is empty. With modes, an
// executable file's name ends in "*".
func filesIn(dir string, modes bool) (testserver.Files, error) {
	files, fsys := testserver.Files{}, os.DirFS(dir)
	err := fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case d.Type()&fs.ModeSymlink != 0:
			target, err := fs.ReadLink(fsys, name)
			files[name] = "-> " + target
			return err
		case !d.Type().IsRegular():
			return nil
		}
		data, err := fs.ReadFile(fsys, name)
		if info, _ := d.Info(); modes && info != nil && info.Mode()&0o100 != 0 {
			name += "*"
		}
		files[name] = string(data)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) && len(files) == 0 {
		err = nil
	}
	return files, err
}

func scriptFiles(ts *testscript.TestScript, dir string, modes bool) testserver.Files {
	files, err := filesIn(ts.MkAbs(dir), modes)
	ts.Check(err)
	return files
}

// differing returns the names under which two folders differ.
func differing(a, b testserver.Files) []string {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool {
		x, inA := a[name]
		y, inB := b[name]
		return inA == inB && x == y
	})
}

// same DIR DIR requires the same files, links and execute bits, and some.
func cmdSame(ts *testscript.TestScript, neg bool, args []string) {
	a, b := scriptFiles(ts, args[0], true), scriptFiles(ts, args[1], true)
	if names := differing(a, b); len(a) == 0 || (len(names) == 0) == neg {
		ts.Fatalf("%d files against %d; these differ: %q", len(a), len(b), names)
	}
}

// remember DIR... notes what folders hold, for unchanged.
func cmdRemember(ts *testscript.TestScript, _ bool, args []string) {
	s := stageOf(ts)
	s.remembered = map[string]testserver.Files{}
	for _, dir := range args {
		s.remembered[ts.MkAbs(dir)] = scriptFiles(ts, dir, true)
	}
}

// unchanged requires that the folders last remembered hold just what they did.
func cmdUnchanged(ts *testscript.TestScript, _ bool, _ []string) {
	if len(stageOf(ts).remembered) == 0 {
		ts.Fatalf("nothing was remembered")
	}
	for dir, before := range stageOf(ts).remembered {
		if names := differing(before, scriptFiles(ts, dir, true)); len(names) > 0 {
			ts.Fatalf("changed in %s: %q", dir, names)
		}
	}
}

// kept NAME TEXT requires a file of that name, holding TEXT, in the quarantine.
func cmdKept(ts *testscript.TestScript, neg bool, args []string) {
	found := false
	for name, content := range scriptFiles(ts, filepath.Join(ts.Getenv("HOME"), ".local/state/extlock/quarantine"), false) {
		found = found || strings.HasSuffix(name, "/"+args[0]) && strings.Contains(content, args[1])
	}
	if found == neg {
		ts.Fatalf("in the quarantine: %v", found)
	}
}

// says REGEXP... requires each in the last stdout or stderr; negated, none.
func cmdSays(ts *testscript.TestScript, neg bool, args []string) {
	out := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	for _, pattern := range args {
		if regexp.MustCompile("(?m)"+pattern).MatchString(out) == neg {
			ts.Fatalf("match of %#q: %v", pattern, neg)
		}
	}
}

// take NAME FILE REGEXP sets a variable to the first match in a file.
func cmdTake(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindString(ts.ReadFile(args[1]))
	if match == "" {
		ts.Fatalf("no match in %s", args[1])
	}
	ts.Setenv(args[0], match)
}

// pack DIR FILE makes a zip, or else a gzipped tar, of what DIR holds.
func cmdPack(ts *testscript.TestScript, _ bool, args []string) {
	files := scriptFiles(ts, args[0], false)
	data := files.TarGz()
	if strings.HasSuffix(args[1], ".zip") {
		data = files.Zip()
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), data, 0o666))
}

// members FILE MEMBER... makes an archive of a SKILL.md and then exactly these
// members: NAME, NAME:link:TARGET, NAME:zeros:COUNT, and for a tar
// NAME:hardlink:TARGET, NAME:fifo and NAME:device.
func cmdMembers(ts *testscript.TestScript, _ bool, args []string) {
	var tarred, zipped bytes.Buffer
	gz := gzip.NewWriter(&tarred)
	tw, zw := tar.NewWriter(gz), zip.NewWriter(&zipped)
	for _, member := range append([]string{"SKILL.md"}, args[1:]...) {
		f := strings.SplitN(unescaped(ts, member)+"::", ":", 4)
		h, body := &tar.Header{Name: f[0], Mode: 0o644}, ""
		switch f[1] {
		case "":
			body = smallSkill("pdf")["SKILL.md"]
		case "zeros":
			body = strings.Repeat("\x00", scriptInt(ts, f[2]))
		default:
			h.Typeflag, h.Linkname = map[string]byte{"link": tar.TypeSymlink, "hardlink": tar.TypeLink, "fifo": tar.TypeFifo, "device": tar.TypeChar}[f[1]], f[2]
		}
		h.Size = int64(len(body))
		ts.Check(tw.WriteHeader(h))
		zh := &zip.FileHeader{Name: h.Name, Method: zip.Deflate}
		zh.SetMode(h.FileInfo().Mode())
		w, err := zw.CreateHeader(zh)
		ts.Check(err)
		_, err = io.WriteString(w, body+h.Linkname)
		ts.Check(err)
		_, err = io.WriteString(tw, body)
		ts.Check(err)
	}
	ts.Check(errors.Join(tw.Close(), gz.Close(), zw.Close()))
	if strings.HasSuffix(args[0], ".zip") {
		tarred = zipped
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), tarred.Bytes(), 0o666))
}

func scriptInt(ts *testscript.TestScript, s string) int {
	n, err := strconv.Atoi(s)
	ts.Check(err)
	return n
}

// sources [TOKEN] starts a server at $URL, or $HOST: $WORK's files under
// /files/, its repositories under /git/, and an npm registry at the root, which
// wants TOKEN if there is one.
func cmdSources(ts *testscript.TestScript, _ bool, args []string) {
	s, mux := stageOf(ts), http.NewServeMux()
	var npm http.Handler = &s.npm
	if len(args) > 0 {
		npm = testserver.Authorized("Bearer "+args[0], npm)
	}
	mux.Handle("/", npm)
	mux.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(ts.Getenv("WORK")))))
	mux.Handle("/git/", http.StripPrefix("/git", testserver.GitHTTP(testOf(ts), ts.Getenv("WORK"))))
	s.server = testserver.Serve(testOf(ts), mux)
	ts.Setenv("URL", s.server.URL)
	ts.Setenv("HOST", s.server.Host)
}

// publish NAME VERSION DIR [OPTION...] adds a release to the registry. In place
// of DIR, a name ending in .tgz is a real package. The options are tag=TAG,
// age=DURATION and integrity=LIE.
func cmdPublish(ts *testscript.TestScript, _ bool, args []string) {
	r := testserver.NPMRelease{Name: args[0], Version: args[1]}
	if strings.HasSuffix(args[2], ".tgz") {
		ts.Setenv("TARBALL", testenv.Package(testOf(ts), args[2]))
		r.Tarball = []byte(ts.ReadFile(ts.Getenv("TARBALL")))
	} else {
		r.Files = scriptFiles(ts, args[2], false)
	}
	for _, option := range args[3:] {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "tag":
			r.Tag = value
		case "age":
			age, err := time.ParseDuration(value)
			ts.Check(err)
			r.Published = time.Now().Add(-age)
		default:
			r.Dist = testserver.Object{name: value}
		}
	}
	stageOf(ts).npm.Publish(r)
}

// fault MATCH TIMES hang|stall|cut|DELAY|STATUS [RETRY-AFTER] spoils the answers
// to addresses that hold MATCH; -1 times is always.
func cmdFault(ts *testscript.TestScript, _ bool, args []string) {
	do := map[string]testserver.Fault{"hang": testserver.Hang, "stall": testserver.Stall, "cut": testserver.CutShort}[args[2]]
	if delay, err := time.ParseDuration(args[2]); err == nil {
		do = testserver.Delay(delay)
	} else if do == nil {
		do = testserver.Status(scriptInt(ts, args[2]), "not now", append([]string{"Retry-After"}, args[3:]...)...)
	}
	stageOf(ts).server.Fail(args[0], scriptInt(ts, args[1]), do)
}

// requests MATCH COUNT requires so many requests so far to addresses that hold
// MATCH; with =NAME in place of COUNT, it sets that variable.
func cmdRequests(ts *testscript.TestScript, _ bool, args []string) {
	got := strconv.Itoa(len(stageOf(ts).server.Requests(args[0])))
	if name, ok := strings.CutPrefix(args[1], "="); ok {
		ts.Setenv(name, got)
	} else if got != args[1] {
		ts.Fatalf("%s requests, want %s", got, args[1])
	}
}

// meanwhile FILE TEXT is put, done while the question of the next terminal command waits.
func cmdMeanwhile(ts *testscript.TestScript, _ bool, args []string) {
	stageOf(ts).meanwhile = func() { cmdPut(ts, false, args) }
}

// terminal TYPED CODE PROGRAM ARG... runs a program on a terminal, types once it
// shows a question, and requires that exit code. The screen becomes stdout.
func cmdTerminal(ts *testscript.TestScript, _ bool, args []string) {
	typed := unescaped(ts, args[0])
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[2], args[3:]...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"TERM=xterm"}
	for _, name := range strings.Fields("PATH HOME TMPDIR HTTPS_PROXY GIT_CONFIG_NOSYSTEM NO_COLOR EXTLOCK_ADVISORIES") {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	if errors.Is(err, pty.ErrUnsupported) {
		testOf(ts).Skip("needs a pseudo-terminal")
	}
	ts.Check(err)
	defer tty.Close()
	var screen []byte
	question := regexp.MustCompile(`(\[y/N\]|Enter:) $`)
	for buf := make([]byte, 4096); err == nil; {
		var n int
		n, err = tty.Read(buf)
		if screen = append(screen, buf[:n]...); typed != "" && question.Match(screen) {
			if s := stageOf(ts); s.meanwhile != nil {
				s.meanwhile()
				s.meanwhile = nil
			}
			_, err = tty.WriteString(typed)
			typed = ""
		}
	}
	_ = cmd.Wait() // the exit code is compared below
	fmt.Fprint(ts.Stdout(), strings.ReplaceAll(string(screen), "\r\n", "\n"))
	if code := strconv.Itoa(cmd.ProcessState.ExitCode()); code != args[1] || ctx.Err() != nil {
		ts.Fatalf("exit code %s, want %s; time-out: %v", code, args[1], ctx.Err())
	}
}
