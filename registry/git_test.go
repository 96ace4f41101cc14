package registry

import (
	"encoding/hex"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/extlock/extlock"
	ts "github.com/extlock/extlock/internal/dev/testserver"
)

// forge serves one repository, acme/tools, by git http-backend.
func forge(t *testing.T) (*ts.Repo, http.Handler) {
	t.Helper()
	root := t.TempDir()
	return ts.NewRepo(t, filepath.Join(root, "acme", "tools.git")), ts.GitHTTP(t, root)
}

func onLoopback(t *testing.T) (*ts.Repo, *ts.Server, string) {
	t.Helper()
	repo, h := forge(t)
	s := ts.Serve(t, h)
	return repo, s, "git+" + s.URL + "/acme/tools.git"
}

func TestGitSpellings(t *testing.T) {
	t.Parallel()
	repo, h := forge(t)
	first := repo.Commit(ts.Files{"skills/pdf/SKILL.md": "one", "skills/x/SKILL.md": "---\r\nname: \"sheets\"\r\n---\r\n"})
	repo.Git("tag", "light")
	repo.Git("tag", "-a", "-m", "release", "v1")
	repo.Git("checkout", "-q", "-b", "feature/deep/x")
	branch := repo.Commit(ts.Files{"skills/pdf/SKILL.md": "branch"})
	repo.Git("checkout", "-q", "main")
	middle := repo.Commit(ts.Files{"skills/pdf/SKILL.md": "middle"})
	head := repo.Commit(ts.Files{"skills/pdf/SKILL.md": "two", "alias": "-> skills/pdf"})
	c := open(t, options(t, ts.Internet(t, map[string]http.Handler{gitHub: h, gitLab: h, "git.example.com": h})...))
	body := map[string]string{first: "one", branch: "branch", middle: "middle", head: "two"}
	for s, commit := range map[string]string{
		"acme/tools/skills/pdf":                                                       head,
		"acme/tools/alias":                                                            head,
		"github:acme/tools/skills/pdf/#v1":                                            first,
		"acme/tools/skills/pdf@light":                                                 first,
		"acme/tools/skills/pdf#refs/heads/feature/deep/x":                             branch,
		"acme/tools/skills/pdf#" + middle:                                             middle,
		"acme/tools/skills/pdf#" + middle[:8]:                                         middle,
		"gitlab:acme/tools//skills/pdf":                                               head,
		"https://github.com/acme/tools/tree/feature/deep/x/skills/pdf":                branch,
		"https://github.com/acme/tools/blob/v1/skills/pdf/SKILL.md#L3":                first,
		"https://github.com/acme/tools/tree/" + middle + "/skills/pdf":                middle,
		"https://gitlab.com/acme/tools/-/tree/main/skills/pdf?ref_type=heads":         head,
		"https://raw.githubusercontent.com/acme/tools/refs/heads/main/alias/SKILL.md": head,
		"git+https://git.example.com/acme/tools.git//skills/pdf#v1":                   first,
		"git+" + repo.URL() + "//skills/pdf#" + middle:                                middle,
	} {
		a := resolve(t, c, s)
		equal(t, s, a.Pin.Revision, commit)
		wantFiles(t, a, skill(body[commit]))
		wantFindings(t, a.Findings)
	}
	equal(t, "pin", resolve(t, c, "acme/tools/skills/pdf#v1").Pin,
		extlock.Pin{Type: extlock.SourceGit, Source: "github.com/acme/tools", Version: "v1", Revision: first, Path: "skills/pdf"})
	equal(t, "by folder", resolve(t, c, "acme/tools@pdf").Select, "pdf")
	equal(t, "by name", resolve(t, c, "acme/tools@sheets").Select, "sheets")
	wantError(t, try(t, c, "acme/tools@nothing"), ErrNotFound, "neither a ref nor a skill")
	wantError(t, try(t, c, "acme/tools#nothing"), ErrNotFound, "acme/tools#nothing")
	wantError(t, try(t, c, "acme/tools/nothing"), ErrNotFound, "no folder")
	wantError(t, try(t, c, "acme/nothing"), ErrNotFound)
	wantError(t, try(t, c, "acme/tools#"+strings.Repeat("a", 40)), ErrNotFound, "no commit")
}

func TestGitAmbiguity(t *testing.T) {
	t.Parallel()
	repo, h := forge(t)
	first := repo.Commit(ts.Files{"pdf/SKILL.md": "one"})
	repo.Git("tag", "both")
	repo.Commit(ts.Files{"pdf/SKILL.md": "two"})
	for _, name := range []string{"both", "pdf", first, first[:9]} {
		repo.Git("update-ref", "refs/heads/"+name, "HEAD")
	}
	c := open(t, options(t, ts.Internet(t, map[string]http.Handler{gitHub: h})...))
	wantError(t, try(t, c, "acme/tools#both"), ErrAmbiguous, "#refs/tags/both", "#refs/heads/both")
	wantError(t, try(t, c, "acme/tools@pdf"), ErrAmbiguous, "acme/tools#pdf", "--skill pdf")
	wantError(t, try(t, c, "acme/tools#"+first[:9]), ErrAmbiguous, first)
	wantFiles(t, resolve(t, c, "acme/tools/pdf#"+first), skill("one"))
}

func TestGitPinOutlivesItsRef(t *testing.T) {
	t.Parallel()
	repo, _, address := onLoopback(t)
	repo.Commit(skill("one"))
	repo.Git("tag", "v1")
	pin := resolve(t, open(t, options(t)), address+"#v1").Pin
	repo.Commit(skill("two"))
	repo.Git("tag", "-f", "-a", "-m", "moved", "v1")

	// Version 0 of the protocol refuses a commit that is not a tip.
	for _, version := range []string{"2", "0"} {
		opts := options(t, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=protocol.version", "GIT_CONFIG_VALUE_0="+version)
		c := open(t, opts)
		a, err := c.Fetch(t.Context(), pin)
		ok(t, err)
		wantFiles(t, a, skill("one"))
		wantFiles(t, resolve(t, c, address+"#v1"), skill("two"))
		for _, id := range []string{
			strings.Repeat("1", 40), strings.Repeat("1", 64), repo.Git("rev-parse", "v1"), repo.Git("rev-parse", "HEAD^{tree}"),
		} {
			forged := pin
			forged.Revision = id
			wantRefusal(t, fetchError(t, opts, forged), extlock.RuleSourceChanged)
		}
	}
	repo.Git("checkout", "-q", "--orphan", "rewritten")
	repo.Commit(skill("three"))
	repo.Git("branch", "-M", "main")
	repo.Git("tag", "-d", "v1")
	repo.Git("reflog", "expire", "--expire=now", "--all")
	repo.Git("gc", "-q", "--prune=now")
	wantRefusal(t, fetchError(t, options(t), pin), extlock.RuleSourceChanged, pin.Revision)
}

func TestGitConfirm(t *testing.T) {
	t.Parallel()
	repo, h := forge(t)
	old := repo.Commit(ts.Files{"a/SKILL.md": "one", "ab/SKILL.md": "other"})
	repo.Git("checkout", "-q", "-b", "side")
	side := repo.Commit(ts.Files{"a/SKILL.md": "side"})
	repo.Git("checkout", "-q", "--detach")
	fork := repo.Commit(ts.Files{"a/SKILL.md": "fork"})
	repo.Git("update-ref", "refs/pull/1/head", fork)
	repo.Git("checkout", "-q", "main")
	repo.Commit(ts.Files{"a/SKILL.md": "two"})
	c := open(t, options(t, ts.Internet(t, map[string]http.Handler{gitHub: h})...))
	confirm := func(s, commit, path string) error {
		return c.Confirm(t.Context(), ref(t, s), extlock.Pin{
			Type: extlock.SourceGit, Source: "github.com/acme/tools", Revision: commit, Path: path,
		})
	}
	ok(t, confirm("acme/tools", old, "a"))
	ok(t, confirm("acme/tools/a#side", side, "a"))
	ok(t, confirm("https://github.com/acme/tools/tree/side/a", old, "a"))
	wantRefusal(t, confirm("acme/tools", side, "a"), extlock.RuleSourceChanged, "not in the history")
	wantRefusal(t, confirm("acme/tools", fork, "a"), extlock.RuleSourceChanged, "not in the history")
	wantRefusal(t, confirm("acme/tools#"+fork, fork, "a"), extlock.RuleSourceChanged, "no branch or tag")
	wantRefusal(t, confirm("acme/tools#"+side, old, "a"), extlock.RuleSourceChanged)
	wantRefusal(t, confirm("acme/tools/a", old, "ab"), extlock.RuleSourceChanged, "folder")
	wantRefusal(t, confirm("https://github.com/acme/tools/tree/main/a", old, "ab"), extlock.RuleSourceChanged, "folder")
	wantRefusal(t, confirm("acme/other", old, "a"), extlock.RuleSourceChanged, "another source")

	a, err := c.Resolve(t.Context(), ref(t, "acme/tools/a#"+fork))
	ok(t, err)
	wantFindings(t, a.Findings, ruleForeignCommit)
}

func TestGitFetchesOnceAndShallowly(t *testing.T) {
	t.Parallel()
	repo, s, address := onLoopback(t)
	repo.Commit(ts.Files{"big": string(noise(300 << 10))})
	repo.Git("rm", "-q", "big")
	files := ts.Files{}
	for i := range 20 {
		files[fmt.Sprintf("s%d/SKILL.md", i)] = fmt.Sprint(i)
	}
	repo.Commit(files)
	opts := options(t)
	opts.Limits.BundleBytes = 100 << 10 // less than the history
	c := open(t, opts)
	var group errgroup.Group
	for i := range 20 {
		group.Go(func() error { return try(t, c, fmt.Sprintf("%s//s%d", address, i)) })
	}
	ok(t, group.Wait())
	equal(t, "conversations (one listing, one fetch)", len(s.Requests("info/refs")), 2)
	wantRefusal(t, try(t, c, address+"#"+repo.Git("rev-parse", "HEAD~")), extlock.RuleLimit, "limits.bundle_bytes")
}

func TestGitReadsObjects(t *testing.T) {
	t.Parallel()
	repo := ts.NewRepo(t, filepath.Join(t.TempDir(), "my répo"))
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n"
	want := ts.Files{
		".gitattributes": "* text eol=crlf export-ignore filter=x\n", skillFile: "a\nb\n",
		"naïve name.sh": "#!/bin/sh\n", "in": "-> SKILL.md", "out": "shared",
	}
	repo.Commit(want.Under("s"))
	repo.Commit(ts.Files{
		"s/out": "-> ../common", "common": "shared", "escape/SKILL.md": "x", "escape/l": "-> ../../x",
		"lfs/model": pointer, "sub/SKILL.md": "x",
	})
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",sub/vendor")
	repo.Git("commit", "-q", "-m", "submodule")

	opts := options(t, "GIT_DIR=/nowhere", "GIT_OBJECT_DIRECTORY=/nowhere")
	hooks := t.TempDir()
	mark := "#!/bin/sh\necho ran >" + filepath.Join(hooks, "ran") + "\n"
	ts.Files{"reference-transaction": mark}.Write(t, hooks)
	c := open(t, opts)
	ts.Files{".gitconfig": "[core]\nautocrlf = true\nhooksPath = " + hooks + "\n"}.Write(t, c.opts.Home)
	a := resolve(t, c, "git+"+repo.URL()+"#"+repo.Git("rev-parse", "--short", "HEAD"))
	bundle, pin, err := a.Bundle("s")
	ok(t, err)
	equal(t, "path", pin.Path, "s")
	wantFindings(t, a.BundleFindings(bundle))
	lfs, _, err := a.Bundle("lfs")
	ok(t, err)
	wantFindings(t, a.BundleFindings(lfs), ruleLFSPointer)
	wantFindings(t, a.BundleFindings(struct{ fs.FS }{lfs}), ruleLFSPointer)
	_, _, err = a.Bundle("escape")
	wantRefusal(t, err, extlock.RuleUnsafePath, "outside")
	_, _, err = a.Bundle("sub")
	wantRefusal(t, err, extlock.RuleUnpinnable, "vendor", "submodule")
	if _, err := os.Stat(filepath.Join(hooks, "ran")); err == nil {
		t.Error("a hook ran")
	}

	ok(t, c.Close())
	equal(t, "the bundle, after Close", fmt.Sprint(contents(t, bundle)), fmt.Sprint(want))
	if f, err := bundle.Open("naïve name.sh"); err != nil {
		t.Error(err)
	} else if in, _ := f.Stat(); in.Mode() != 0o755 {
		t.Errorf("mode %v", in.Mode())
	}
	left, err := os.ReadDir(c.getenv("TMPDIR"))
	ok(t, err)
	equal(t, "files left in the temporary folder", len(left), 0)
}

func TestGitOtherServers(t *testing.T) {
	t.Parallel()
	t.Run("sha256", func(t *testing.T) {
		repo := ts.NewRepo(t, t.TempDir(), "--object-format=sha256")
		repo.Commit(skill("long"))
		wantFiles(t, resolve(t, open(t, options(t)), "git+"+repo.URL()), skill("long"))
	})
	t.Run("dumb http", func(t *testing.T) {
		repo := ts.NewRepo(t, t.TempDir())
		repo.Commit(skill("dumb"))
		repo.Git("update-server-info")
		s := ts.Serve(t, http.StripPrefix("/r.git", http.FileServer(http.Dir(filepath.Join(repo.Dir, ".git")))))
		wantFiles(t, resolve(t, open(t, options(t)), s.URL+"/r.git"), skill("dumb"))
	})
	t.Run("ssh", func(t *testing.T) {
		repo, _ := forge(t)
		repo.Commit(skill("ssh"))
		bin := t.TempDir()
		// It runs git's own command for the far end, here.
		ts.Files{"ssh": "#!/bin/sh\nfor last; do :; done\ncd '" + repo.Dir + "/../..' && exec sh -c \"$last\"\n"}.Write(t, bin)
		a := resolve(t, open(t, options(t, "GIT_SSH="+filepath.Join(bin, "ssh"))), "git@git.example.com:acme/tools.git")
		wantFiles(t, a, skill("ssh"))
		equal(t, "source", a.Pin.Source+" "+a.Pin.URL, "git.example.com/acme/tools git@git.example.com:acme/tools.git")
	})
	t.Run("insteadOf", func(t *testing.T) {
		repo, s, _ := onLoopback(t)
		repo.Commit(skill("mirror"))
		c := open(t, options(t))
		ts.Files{".gitconfig": fmt.Sprintf("[url \"%s/\"]\ninsteadOf = https://git.example.invalid/\n", s.URL)}.Write(t, c.opts.Home)
		a := resolve(t, c, "https://git.example.invalid/acme/tools.git")
		wantFiles(t, a, skill("mirror"))
		equal(t, "the pin, which must not name the mirror", a.Pin.Source+a.Pin.URL, "git.example.invalid/acme/tools")
	})
	t.Run("empty", func(t *testing.T) {
		wantError(t, try(t, open(t, options(t)), "git+"+ts.NewRepo(t, t.TempDir()).URL()), ErrNotFound, "empty")
	})
}

func TestGitCredentials(t *testing.T) {
	t.Parallel()
	repo, h := forge(t)
	repo.Commit(skill("private"))
	s := ts.Serve(t, ts.Authorized(basicAuth(url.UserPassword("me", "hunter2")), h))
	address := s.Host + "/acme/tools.git"
	c := open(t, options(t))
	wantError(t, try(t, c, "http://"+address), ErrNotAllowed, "credentials")
	err := try(t, c, "http://me:hunter3@"+address)
	wantError(t, err, ErrNotAllowed)
	a, good := c.Resolve(t.Context(), ref(t, "http://me:hunter2@"+address))
	ok(t, good)
	if all := fmt.Sprint(err, a.Pin); strings.Contains(all, "hunter") {
		t.Errorf("a password in %s", all)
	}
	c = open(t, options(t))
	ts.Files{".gitconfig": "[credential]\nhelper = store\n", ".git-credentials": "http://me:hunter2@" + s.Host + "\n"}.Write(t, c.opts.Home)
	wantFiles(t, resolve(t, c, "http://"+address), skill("private"))
}

func TestGitFaults(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		match string
		times int
		fault ts.Fault
		want  error
	}{
		"busy once":   {"info/refs", 1, ts.Status(429, ""), nil},
		"cut once":    {"/git-upload-pack", 1, ts.CutShort, nil},
		"broken":      {"", -1, ts.Status(500, ""), ErrUnreachable},
		"always cut":  {"/git-upload-pack", -1, ts.CutShort, ErrUnreachable},
		"hangs":       {"info/refs", -1, ts.Hang, ErrUnreachable},
		"stalls":      {"/git-upload-pack", -1, ts.Stall, ErrUnreachable},
		"not allowed": {"", -1, ts.Status(403, ""), ErrNotAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo, s, address := onLoopback(t)
			commit := repo.Commit(skill("x"))
			s.Fail(tc.match, tc.times, tc.fault)
			opts := options(t)
			if name == "hangs" || name == "stalls" {
				opts.Timeout = 500 * time.Millisecond
			}
			// A fault must never read as "the source has changed".
			err := fetchError(t, opts, extlock.Pin{
				Type: extlock.SourceGit, Source: s.Host + "/acme/tools", URL: address[len("git+"):], Revision: commit,
			})
			if tc.want == nil {
				ok(t, err)
			} else {
				wantError(t, err, tc.want, s.Host)
			}
		})
	}
}

func TestGitFileNeedsTrustOutsideTheProject(t *testing.T) {
	t.Parallel()
	opts := options(t)
	opts.Trusted, opts.Offline = false, true
	inside, outside := ts.NewRepo(t, filepath.Join(opts.Dir, "in")), ts.NewRepo(t, t.TempDir())
	inside.Commit(skill("in"))
	outside.Commit(skill("out"))
	ts.Files{"link": "-> " + outside.Dir, "file/.git": "gitdir: " + outside.Dir + "/.git\n"}.Write(t, opts.Dir)
	c := open(t, opts)
	wantFiles(t, resolve(t, c, "git+"+inside.URL()), skill("in"))
	for _, dir := range []string{outside.Dir, opts.Dir + "/link", opts.Dir + "/file"} {
		wantError(t, try(t, c, "git+file://"+dir), ErrUntrusted)
	}
	ts.Files{"plain/x": "", "plain.git": "-> " + outside.Dir}.Write(t, inside.Dir)
	wantError(t, try(t, c, "git+"+inside.URL()+"/plain"), ErrNotFound)
}

func TestKilledClientIsSweptAndLivingOneIsNot(t *testing.T) {
	t.Parallel()
	opts := options(t)
	living, killed := open(t, opts), New(opts)
	kept, err := living.tempDir()
	ok(t, err)
	lost, err := killed.tempDir()
	ok(t, err)
	ok(t, killed.scratch.lock.Close()) // as the system does when a process dies
	_, err = open(t, opts).tempDir()
	ok(t, err)
	if _, err := os.Stat(filepath.Dir(lost)); err == nil {
		t.Error("the dead client's folder is still there")
	}
	_, err = os.Stat(kept)
	ok(t, err)
}

// Git's own commands would not make these trees, but a server can send them.
func TestGitHostileTrees(t *testing.T) {
	t.Parallel()
	repo := ts.NewRepo(t, t.TempDir())
	repo.Commit(skill("0123456789"))
	blob, scratch := repo.Git("rev-parse", "HEAD:"+skillFile), t.TempDir()
	write := func(id string, entries ...string) string {
		raw, err := hex.DecodeString(id)
		ok(t, err)
		ts.Files{"tree": strings.Join(entries, "\x00"+string(raw)) + "\x00" + string(raw)}.Write(t, scratch)
		return repo.Git("hash-object", "-w", "--literally", "-t", "tree", filepath.Join(scratch, "tree"))
	}
	bomb := write(blob, "100644 x")
	for range 40 {
		bomb = write(bomb, "40000 a", "40000 b")
	}
	for branch, id := range map[string]string{
		"escape": write(write(blob, "100644 x"), "40000 .."), "case": write(blob, "100644 A", "100644 a"), "bomb": bomb,
	} {
		repo.Git("branch", branch, repo.Git("commit-tree", "-m", branch, id))
	}
	opts := options(t)
	opts.Limits.Entries, opts.Limits.FileBytes = 100, 9
	c := open(t, opts)
	wantRefusal(t, try(t, c, "git+"+repo.URL()+"#escape"), extlock.RuleUnsafePath, "..")
	wantRefusal(t, try(t, c, "git+"+repo.URL()+"#bomb"), extlock.RuleLimit, "limits.entries")
	wantRefusal(t, try(t, c, "git+"+repo.URL()), extlock.RuleLimit, "limits.file_bytes")
	wantRefusal(t, try(t, open(t, options(t)), "git+"+repo.URL()+"#case"), extlock.RuleUnsafePath, "collides")
}

func TestGitFindsASkillByTheNameThatHostsRead(t *testing.T) {
	repo, h := forge(t)
	repo.Commit(ts.Files{"a/SKILL.md": "---\nname: pdf # forms too\n---\n", "b/skill.md": "---\nname: >-\n  doc\n---\n"})
	c := open(t, options(t, ts.Internet(t, map[string]http.Handler{gitHub: h})...))
	for _, name := range []string{"pdf", "doc"} {
		equal(t, "the skill", resolve(t, c, "acme/tools@"+name).Select, name)
	}
}

func TestGitNamesTheSlipOfOneSlash(t *testing.T) {
	repo, _, address := onLoopback(t)
	repo.Commit(ts.Files{"pdf/SKILL.md": "one"})
	c := open(t, options(t))
	for _, s := range []string{"git+file://" + filepath.ToSlash(t.TempDir()) + "/pdf", address + "/pdf"} {
		wantError(t, try(t, c, s), ErrNotFound, "REPOSITORY//FOLDER")
	}
	if err := try(t, c, address+"#none"); strings.Contains(err.Error(), "//FOLDER") {
		t.Errorf("a missing branch gave %v", err)
	}
}
