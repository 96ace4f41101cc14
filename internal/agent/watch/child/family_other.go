//go:build unix && !linux

package child

import (
	"fmt"
	"os/exec"
	"strings"
)

// Only Linux ends a process with its parent.
func endWithParent(*exec.Cmd) {}

// children maps each process to those that it started.
func children() map[int][]int {
	all := map[int][]int{}
	table, _ := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=").Output() // without it, only the agent itself is reached
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil {
			all[parent] = append(all[parent], pid)
		}
	}
	return all
}
