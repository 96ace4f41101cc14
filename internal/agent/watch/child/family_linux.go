package child

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// endWithParent keeps an agent from running on unwatched.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

// children maps each process to those that it started.
func children() map[int][]int {
	all := map[int][]int{}
	entries, _ := os.ReadDir("/proc") // without it, only the agent itself is reached
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + e.Name() + "/stat")
		var state string
		var parent int
		// The name, in brackets, may hold anything.
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil {
			all[parent] = append(all[parent], pid)
		}
	}
	return all
}
