package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// faultyChanges prepare a victim, and return the command that changes its project.
var faultyChanges = map[string]func(v *victim) []string{
	"add": func(v *victim) []string { return v.add("pdf") },
	"install": func(v *victim) []string {
		v.ok(v.add("pdf")...)
		for _, name := range []string{"project/.agents/skills/pdf", "project/.claude/skills/pdf", "home/.cache"} {
			got(0, os.RemoveAll(v.path(name)))(v.t)
		}
		return []string{"install"}
	},
	"restore": func(v *victim) []string {
		v.ok(v.add("pdf")...)
		testserver.Files{"mine.md": myWork}.Write(v.t, v.path("project/.claude/skills/pdf"))
		return []string{"install", "--restore"}
	},
	"update": func(v *victim) []string {
		v.ok(v.add("pdf")...)
		v.release("two")
		return []string{"update", "--yes"}
	},
}

const myWork = "My only copy.\n"

// An interruption holds what a change that is broken off must come to.
type interruption struct {
	*victim
	args          []string
	before, after testserver.Files
	reset         func()
	took          time.Duration
}

func eachChange(t *testing.T, test func(*testing.T, *interruption)) {
	for name, prepare := range faultyChanges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := &interruption{victim: newVictim(t)}
			in.args = prepare(in.victim)
			in.before, in.reset = in.project(), in.save()
			start := time.Now()
			in.ok(in.args...)
			in.took, in.after = time.Since(start), in.project()
			if maps.Equal(in.before, in.after) {
				t.Fatal("the command changes nothing")
			}
			test(t, in)
		})
	}
}

// whole requires that no file or skill is half old and half new.
func (in *interruption) whole(when string) {
	in.t.Helper()
	now := in.project()
	for _, prefix := range []string{"extlock.toml", "extlock.lock", ".claude/skills/pdf/", ".agents/skills/pdf/"} {
		part := func(files testserver.Files) testserver.Files {
			files = maps.Clone(files)
			maps.DeleteFunc(files, func(name, _ string) bool {
				return name != prefix && (!strings.HasSuffix(prefix, "/") || !strings.HasPrefix(name, prefix))
			})
			return files
		}
		// A folder is absent between the two renames that replace it.
		swapping := len(part(now)) == 0 && strings.HasSuffix(prefix, "/")
		if !swapping && !maps.Equal(part(now), part(in.before)) && !maps.Equal(part(now), part(in.after)) {
			in.t.Fatalf("%s: %s is neither old nor new: %q", when, prefix, differing(part(now), part(in.after)))
		}
	}
}

// finish requires that the command, run again, ends as if nothing had happened.
func (in *interruption) finish(when string) {
	in.t.Helper()
	if out, err := in.command("extlock", in.args...).CombinedOutput(); err != nil {
		in.t.Fatalf("%s: the next run: %v\n%s", when, err, out)
	}
	if names := differing(in.project(), in.after); len(names) > 0 {
		in.t.Fatalf("%s: after the next run these differ: %q", when, names)
	}
	if in.before[".claude/skills/pdf/mine.md"] == "" {
		return
	}
	for _, content := range got(filesIn(in.path("home/.local/state/extlock/quarantine"), false))(in.t) {
		if content == myWork {
			return
		}
	}
	in.t.Fatalf("%s: the edited copy is lost", when)
}

// kill runs the command until so many things have happened in the project's
// upper folders, and then for a while. It reports whether that ended it.
func (in *interruption) kill(events int, delay time.Duration) bool {
	watcher := got(fsnotify.NewWatcher())(in.t)
	defer watcher.Close()
	for _, dir := range []string{".", ".claude", ".claude/skills", ".agents", ".agents/skills"} {
		got(0, watcher.Add(in.path("project/"+dir)))(in.t)
	}
	cmd, done := in.command("extlock", in.args...), make(chan error, 1)
	got(0, cmd.Start())(in.t)
	go func() { done <- cmd.Wait() }()
	for range events {
		select {
		case <-watcher.Events:
		case <-done:
			return false
		}
	}
	time.Sleep(delay)
	_ = cmd.Process.Kill() // it may have ended
	return <-done != nil
}

func TestKilled(t *testing.T) {
	t.Parallel()
	eachChange(t, func(t *testing.T, in *interruption) {
		kills := 0
		try := func(events int, delay time.Duration) {
			in.reset()
			if !in.kill(events, delay) {
				return
			}
			kills++
			when := fmt.Sprintf("killed %v after event %d", delay, events)
			in.whole(when)
			// Another command mends it too: to the old state or the new.
			if kills%2 == 0 && in.args[0] != "install" {
				in.ok("install")
				if now := in.project(); !maps.Equal(now, in.before) && !maps.Equal(now, in.after) {
					t.Fatalf("%s: install leaves a mixed state: %q", when, differing(now, in.after))
				}
			}
			in.finish(when)
		}
		for i := range 6 {
			try(0, in.took*time.Duration(i+1)/7)
		}
		for events := range 14 {
			try(events+1, 0)
		}
		if kills == 0 {
			t.Error("every run ended before it could be killed")
		}
		t.Logf("%d kills", kills)
	})
}

// cramped moves $1 to a disk of its own with $2 KiB free, runs the remaining
// arguments, and moves it back.
const cramped = `
dir=$1 free=$2; shift 2
cp -a "$dir" "$dir.copy" && mount -t tmpfs -o size=4m tmpfs "$dir" && cp -a "$dir.copy/." "$dir" || exit 99
mount -o remount,size=$(($(df -k --output=used "$dir" | tail -1) + free))k "$dir" || exit 99
(cd "$(dirname "$dir")/project" && "$@"); code=$?
rm -r "$dir.copy" && cp -a "$dir" "$dir.copy" && umount -l "$dir" && rm -r "$dir" && mv "$dir.copy" "$dir" || exit 99
exit $code`

func TestFullDisk(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).CombinedOutput(); err != nil {
		testenv.Lacks(t, "needs a mount namespace: %v: %s", err, out)
	}
	cause := regexp.MustCompile(`(?i)no space left|disk is full`)
	eachChange(t, func(t *testing.T, in *interruption) {
		failures := 0
		for dir, sizes := range map[string][]int{"project": {0, 24, 60, 112, 116}, "home": {0, 48}, "tmp": {0}} {
			for _, free := range sizes {
				in.reset()
				when := fmt.Sprintf("%d KiB free for %s", free, dir)
				onSmallDisk := []string{"-rm", "sh", "-c", cramped, "sh", in.path(dir), strconv.Itoa(free), "extlock"}
				cmd := in.command("unshare", append(onSmallDisk, in.args...)...)
				cmd.Dir = in.dir
				out, err := cmd.CombinedOutput()
				if err != nil {
					failures++
					if !cause.Match(out) || bytes.Contains(out, []byte("no longer")) {
						t.Errorf("%s: %v, and the cause is not named:\n%s", when, err, out)
					}
				} else if names := differing(in.project(), in.after); len(names) > 0 {
					t.Errorf("%s: success, but these differ: %q\n%s", when, names, out)
				}
				in.whole(when)
				in.finish(when)
			}
		}
		if failures == 0 {
			t.Error("the disk was never full")
		}
	})
}

func TestAtOnce(t *testing.T) {
	t.Parallel()
	v := newVictim(t)
	together := func(all ...[]string) {
		var wg sync.WaitGroup
		for _, args := range all {
			wg.Go(func() {
				if out, err := v.command("extlock", args...).CombinedOutput(); err != nil {
					t.Errorf("extlock %s: %v\n%s", strings.Join(args, " "), err, out)
				}
			})
		}
		wg.Wait()
		v.ok("verify")
		v.ok("lock", "--check")
	}
	together(v.add("a"), v.add("b"), v.add("c"), v.add("d"), v.add("pdf"), v.add("pdf"))
	if declared := strings.Count(v.project()["extlock.toml"], "[[extension]]"); declared != 6 {
		t.Errorf("%d declarations, want 6", declared)
	}
	for _, name := range []string{"project/.claude", "project/.agents", "home/.cache"} {
		got(0, os.RemoveAll(v.path(name)))(t)
	}
	together([]string{"install"}, []string{"install"}, []string{"install"})
	v.release("two")
	update := []string{"update", "--yes"}
	together(update, update, []string{"install"}, []string{"remove", "a"}, []string{"lock"})
	if files := v.project(); !strings.Contains(files[".claude/skills/pdf/docs/0.md"], "two") || files[".claude/skills/a/SKILL.md"] != "" {
		t.Error("the update or the removal was lost")
	}
}
