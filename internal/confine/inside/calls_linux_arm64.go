package inside

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var olderSupervised, olderRefused []uint32

// Modern returns a call as it is, since arm64 has only the forms with a folder for each path.
func Modern(number int32, args [6]uint64) (int32, [6]uint64) { return number, args }
