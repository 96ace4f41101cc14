package readonly

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownNamespace returns the number of this process's user namespace.
func ownNamespace() uint64 {
	var stat unix.Stat_t
	_ = unix.Stat("/proc/self/ns/user", &stat) // no helper starts without /proc
	return stat.Ino
}

// isIn reports whether a process is in a user namespace, or in one below it, as those of an agent's own sandbox are.
func isIn(pid int, namespace uint64) bool {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/ns/user", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	for err == nil {
		var stat unix.Stat_t
		found, child := unix.Fstat(fd, &stat) == nil && stat.Ino == namespace, fd
		if !found {
			fd, err = unix.IoctlRetInt(child, unix.NS_GET_PARENT)
		}
		if unix.Close(child); found {
			// A process that has ended keeps its user namespace until it is reaped, and no other.
			_, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/ns/mnt")
			return err == nil
		}
	}
	return false
}

// occupants returns the processes in the keeper's namespace.
func occupants(keeper int, namespace uint64) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != keeper && isIn(pid, namespace) {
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
		for _, pid := range occupants(own, ownNamespace()) {
			if !slices.Contains(killed, pid) {
				more, killed = true, append(killed, pid)
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
			}
		}
	}
}
