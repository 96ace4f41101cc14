package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// spentFile lists a scope's stage folders that are of no more use, and could not be
// deleted. On Windows, one file that another program holds open is enough for that.
func (s Store) spentFile(dir string) string { return filepath.Join(s.scopeDir(dir), "spent.json") }

func (s Store) spent(dir string) (stages []string) {
	_, _ = readJSON(s.spentFile(dir), &stages) // a damaged list only leaves some folders behind
	return stages
}

// deleteLater notes a stage folder for [Store.deleteSpent], and tells the person.
func (s Store) deleteLater(dir, stage string, cause error) error {
	message := fmt.Sprintf("the temporary folder %s could not be deleted (%v); the next change tries again", stage, withoutPath(cause))
	return errors.Join(writeJSON(s.spentFile(dir), append(s.spent(dir), stage)), s.leaveMessage(dir, message))
}

// deleteSpent deletes the noted folders that can be deleted by now.
func (s Store) deleteSpent(dir string) {
	stages := s.spent(dir)
	if len(stages) == 0 {
		return
	}
	stages = slices.DeleteFunc(stages, func(stage string) bool {
		return !strings.HasPrefix(filepath.Base(stage), stagePrefix) || os.RemoveAll(stage) == nil
	})
	_ = writeJSON(s.spentFile(dir), stages) // failing that, the next run tries them all again
}
