package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/lockfile"
)

func TestTrimCacheTakesTheOldestThatNoLockNames(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, project := Store{Cache: t.TempDir(), State: t.TempDir()}, t.TempDir()
	entry := lockfile.Entry{
		Key: extlock.Key{Kind: extlock.Skill, Root: "project", Path: "notes"}, Name: "notes",
		Files: lockfile.Table{{Path: "SKILL.md", Mode: lockfile.Executable}},
	}
	lock := lockfile.New()
	lock.Set(entry)
	text, err := lock.Bytes()
	check(err)
	check(os.WriteFile(filepath.Join(project, "lock"), text, 0o600))
	check(s.Remember(Memory{Dir: project, HadLock: true}))
	check(os.Mkdir(filepath.Join(s.Cache, "bundles"), 0o700))
	for age, fingerprint := range []string{"newest", "older", entry.Fingerprint()} {
		file := s.bundleFile(fingerprint)
		check(os.WriteFile(file, nil, 0o600))
		check(os.Truncate(file, MaxBundleBytes*2/5)) // it is sparse, and takes no space
		check(os.Chtimes(file, time.Time{}, time.Now().AddDate(0, 0, -age)))
	}
	s.TrimCache("lock")
	if !s.HasBundle("newest") || s.HasBundle("older") || !s.HasBundle(entry.Fingerprint()) {
		t.Errorf("left %v", list(filepath.Join(s.Cache, "bundles"), "*"))
	}
}
