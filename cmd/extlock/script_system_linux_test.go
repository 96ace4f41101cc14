package main

// These let a script run a command as another kind of user, or on a weaker system.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/dev/testenv"
)

func init() {
	programs["as-user"] = func() { exitWith(asUser(os.Args[1:])) }
	programs["as-root"] = func() { exitWith(asRoot(os.Args[1:])) }
	programs["no-namespaces"] = func() { exitWith(withoutNamespaces(os.Args[1:])) }
	programs["without"] = func() { exitWith(without(os.Args[1], os.Args[2:])) }
	// needs-namespaces skips the script on a system that refuses them.
	commands["needs-namespaces"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		if exec.Command(testenv.Program(testOf(ts), "unshare"), "-rm", "true").Run() != nil {
			testenv.Lacks(testOf(ts), "needs user namespaces")
		}
	}
}

func exitWith(err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(125)
}

func become(argv []string) error {
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, argv, os.Environ())
}

// as-user COMMAND... runs it without privileges. Root first gives the script's folder to the user that it becomes.
func asUser(argv []string) error {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return become(argv)
	}
	work := os.Getenv("WORK")
	err := filepath.WalkDir(work, func(name string, _ fs.DirEntry, _ error) error {
		if err := os.Lchown(name, nobody, nobody); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if errors.Is(err, syscall.EINVAL) { // this root is only a user in a namespace, and can stop being root there
		return become(append([]string{"unshare", "--map-user=1000", "--map-group=1000"}, argv...))
	}
	// The tests' own temporary folders are closed to others.
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH"))[:2], work) {
		for ; filepath.Dir(dir) != dir && !isSticky(dir); dir = filepath.Dir(dir) {
			if info, statErr := os.Stat(dir); statErr == nil && isTemporary(dir) {
				err = errors.Join(err, os.Chmod(dir, info.Mode().Perm()|0o055))
			}
		}
	}
	if err = errors.Join(err, syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
		return err
	}
	return become(argv)
}

func isSticky(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0
}

func isTemporary(dir string) bool {
	return filepath.Dir(dir) != dir && (isSticky(filepath.Dir(dir)) || isTemporary(filepath.Dir(dir)))
}

// as-root COMMAND... runs it as root, which for anyone else is the root of a user namespace.
func asRoot(argv []string) error {
	if os.Geteuid() != 0 {
		argv = append([]string{"unshare", "--map-root-user"}, argv...)
	}
	return become(argv)
}

// no-namespaces COMMAND... runs it where no further user namespace can be made, as in a container.
func withoutNamespaces(argv []string) error {
	const script = `echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`
	return become(append([]string{"unshare", "--map-current-user", "--keep-caps", "sh", "-c", script, "sh"}, argv...))
}

// without FEATURE COMMAND... runs it on a system that lacks one of these:
//
//	mounts    a namespace can be made and not used, as on Ubuntu 24.04
//	landlock  the kernel has none
//	listener  another program holds the only seccomp listener, as WSL may
func without(feature string, argv []string) error {
	number := map[string]uint32{"mounts": unix.SYS_MOUNT, "landlock": unix.SYS_LANDLOCK_CREATE_RULESET, "listener": unix.SYS_ACCT}[feature]
	verdict, flags := uint32(unix.SECCOMP_RET_ERRNO|unix.EACCES), uintptr(0)
	if feature == "listener" {
		verdict, flags = unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: verdict}, {Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: 4, Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	// This process stays, so that it keeps the listener.
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}
