package readonly

import (
	"os"
	"slices"
	"strconv"
	"syscall"
)

// namespaceOf names the mount namespace of a process, or is "" if that cannot be read.
func namespaceOf(pid int) string {
	name, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/mnt")
	return name
}

// occupants returns the processes that share the keeper's namespace.
func occupants(keeper int, namespace string) (pids []int) {
	entries, _ := os.ReadDir("/proc") // no helper starts without it
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != keeper && namespaceOf(pid) == namespace {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Occupants returns the processes that run in the cage, wherever they have detached to.
func (c *Cage) Occupants() []int { return occupants(c.keeper, c.namespace) }

// evict kills all that would otherwise run on unprotected.
func evict() {
	own := os.Getpid()
	var killed []int
	for more := true; more; {
		more = false
		for _, pid := range occupants(own, namespaceOf(own)) {
			if !slices.Contains(killed, pid) {
				more, killed = true, append(killed, pid)
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
			}
		}
	}
}
