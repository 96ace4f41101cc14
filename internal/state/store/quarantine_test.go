//go:build unix

package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
)

type shelf struct {
	*testing.T
	Store
	load, skill string
}

func (s shelf) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// onShelves runs a test with the state on a skill's file system, and on another.
func onShelves(t *testing.T, test func(s shelf)) {
	for _, name := range []string{"same", "across"} {
		t.Run(name, func(t *testing.T) {
			s := shelf{T: t, Store: Store{State: t.TempDir()}, load: t.TempDir()}
			if name == "across" {
				dir, err := os.MkdirTemp("/dev/shm", "extlock-test") //nolint:usetesting // it has to be another file system
				if err != nil {
					testenv.Lacks(t, "needs a second file system: %v", err)
				}
				t.Cleanup(func() { os.RemoveAll(dir) })
				s.State = dir
			}
			s.skill = filepath.Join(s.load, "notes")
			s.check(os.MkdirAll(s.skill+"/bin/empty", 0o777))
			s.check(os.WriteFile(s.skill+"/bin/run", []byte("text"), 0o755))
			s.check(os.Symlink("bin/run", s.skill+"/link"))
			test(s)
		})
	}
}

func (s shelf) whole(dir string) {
	s.Helper()
	content, err := os.ReadFile(dir + "/link")
	s.check(err)
	_, err = os.Readlink(dir + "/link")
	s.check(err)
	_, err = os.Stat(dir + "/bin/empty")
	s.check(err)
	if in, _ := os.Stat(dir + "/bin/run"); string(content) != "text" || in.Mode()&0o100 == 0 {
		s.Fatalf("%s has %q with mode %v", dir, content, in.Mode())
	}
}

func (s shelf) holds(dir string, n int) {
	s.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) != n {
		s.Fatalf("%s holds %v", dir, entries)
	}
}

func (s shelf) only() Aside {
	s.Helper()
	all, err := s.Asides()
	if err != nil || len(all) != 1 {
		s.Fatal(all, err)
	}
	return all[0]
}

func TestQuarantineAndRestore(t *testing.T) {
	onShelves(t, func(s shelf) {
		s.check(os.Chmod(s.skill, 0o555))
		_, err := s.Quarantine(s.skill, "why")
		s.check(err)
		s.holds(s.load, 0)
		a := s.only()
		s.whole(a.Path)

		s.check(os.Symlink("nowhere", s.skill))
		if err := s.Restore(a, a.From); !errors.Is(err, fs.ErrExist) {
			s.Fatalf("over a link: %v", err)
		}
		s.check(os.Remove(s.skill))
		s.check(s.Restore(a, a.From))
		s.whole(s.skill)
		s.holds(s.load, 1)
		s.holds(s.asideDir(), 0)
		s.check(os.Chmod(s.skill, 0o755))
	})
}

func TestQuarantineFileAndLink(t *testing.T) {
	onShelves(t, func(s shelf) {
		for _, path := range []string{s.skill + "/link", s.skill + "/bin/run"} {
			a, err := s.Quarantine(path, "why")
			s.check(err)
			s.check(os.WriteFile(path, []byte("newer"), 0o666))
			if err := s.Restore(a, path); !errors.Is(err, fs.ErrExist) {
				s.Fatalf("over a file: %v", err)
			}
			s.check(os.Remove(path))
			s.check(s.Restore(s.only(), path))
			s.whole(s.skill)
		}
		if a, err := s.Quarantine(s.load+"/absent", "why"); err == nil || a.ID != "" {
			s.Fatal(a, err)
		}
		s.holds(s.asideDir(), 0)
		s.holds(s.load, 1)
	})
}

// Each state is what a kill leaves after one more step of a move by copy.
func TestQuarantineCutShort(t *testing.T) {
	onShelves(t, func(s shelf) {
		for steps := range 5 {
			a, err := s.newAside(Aside{From: s.skill, Reason: "why"})
			s.check(err)
			part := filepath.Dir(a.Path) + ".part"
			for _, step := range []func() error{
				func() error {
					return errors.Join(os.Mkdir(filepath.Dir(a.held()), 0o700), os.Rename(s.skill, a.held()))
				},
				func() error { return os.MkdirAll(part+"/bin", 0o700) },
				func() error { return errors.Join(os.RemoveAll(part), copyWhole(a.held(), part, a.Path)) },
				func() error { return os.Remove(a.held() + "/bin/run") },
			}[:steps] {
				s.check(step())
			}
			if steps > 0 {
				s.whole(s.only().Path)
				s.check(s.Restore(s.only(), s.skill))
			}
			s.whole(s.skill)
			if all, err := s.Asides(); len(all) > 0 || err != nil {
				s.Fatal(steps, all, err)
			}
		}
	})
}

func TestQuarantineKeepsLateWrites(t *testing.T) {
	onShelves(t, func(s shelf) {
		before := stamps(s.skill)
		s.check(os.WriteFile(s.skill+"/bin/run", []byte("text, and more"), 0o666))
		s.check(os.WriteFile(s.skill+"/bin/new", nil, 0o666))
		if deleteUnchanged(before) == nil {
			s.Error("what was left is not mentioned")
		}
		s.holds(s.skill, 1)
		s.holds(s.skill+"/bin", 2)
	})
}

func TestQuarantineWithBrokenRecord(t *testing.T) {
	onShelves(t, func(s shelf) {
		a, err := s.Quarantine(s.skill, "why")
		s.check(err)
		s.check(os.WriteFile(filepath.Dir(a.Path)+".json", []byte("{"), 0o600))
		s.check(s.Restore(s.only(), s.skill))
		s.whole(s.skill)
	})
}
