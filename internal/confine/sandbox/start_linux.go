//go:build amd64 || arm64

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/extlock/extlock/internal/confine/adapt"
	"github.com/extlock/extlock/internal/confine/egress"
	"github.com/extlock/extlock/internal/confine/helper"
	"github.com/extlock/extlock/internal/confine/inside"
	"github.com/extlock/extlock/internal/confine/mount"
	"github.com/extlock/extlock/internal/server/proc"
)

// A session is one confined program, as its supervisor has it.
type session struct {
	*view
	level   Level
	gate    *egress.Gate
	watched []watched

	channel   *helper.Channel
	channelMu sync.Mutex

	spent atomic.Int64 // see spend

	mu      sync.Mutex
	closers []func()
	ended   bool
}

// A refusedError says that the system does not allow a level.
type refusedError struct{ reason string }

func (e *refusedError) Error() string { return e.reason }

// start tries each level in turn, since only an attempt tells what a system allows.
func (p *Policy) start(cmd *exec.Cmd) (*proc.Process, error) {
	var reasons []string
	for _, level := range []Level{Namespaces, Landlock} {
		s := &session{level: level, gate: &egress.Gate{Grants: p.Net, Open: p.OpenNetwork, Proxy: p.Proxy, Note: p.noteNet}}
		process, err := s.start(p, cmd, strings.Join(reasons, "; "))
		if err == nil {
			return process, nil
		}
		s.end()
		if s.channel != nil {
			s.channel.Close()
		}
		if process != nil {
			process.Stop(0)
		}
		refused, ok := errors.AsType[*refusedError](err)
		if !ok {
			return nil, fmt.Errorf("cannot start the program in its sandbox: %w", err)
		}
		reasons = append(reasons, refused.reason)
	}
	return nil, &unavailableError{strings.Join(reasons, "; ")}
}

func (s *session) startHelper(program *exec.Cmd) (process *proc.Process, err error) {
	cmd := proc.Command(program.Args, []string{"GOMAXPROCS=1"}, "/") // the helper starts fewer threads, and passes none of this on
	cmd.Path, cmd.Stdin, cmd.Stdout, cmd.Stderr = program.Path, program.Stdin, program.Stdout, program.Stderr
	if s.channel, err = adapt.To(inside.Role, cmd); err != nil {
		return nil, err
	}
	defer cmd.ExtraFiles[0].Close()
	if s.level == Landlock {
		return proc.StartThen(cmd, s.end)
	}
	cmd.SysProcAttr = helper.Namespaces(unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS)
	mapIDs := adapt.Unforked(cmd.SysProcAttr)
	if process, err = proc.StartThen(cmd, s.end); err == nil {
		err = mapIDs(cmd.Process.Pid)
	}
	if helper.Refuses(err) {
		err = &refusedError{"the system refuses user namespaces"}
	}
	return process, err
}

func (s *session) start(p *Policy, program *exec.Cmd, reason string) (*proc.Process, error) {
	process, err := s.startHelper(program)
	if err != nil {
		return process, err
	}
	spec, err := s.prepare(p, program) // while the helper starts
	if err != nil {
		return process, err
	}
	reply, listener, err := s.ask(spec)
	if reply.WantsKept {
		reply, listener, err = s.ask(s.kept())
	}
	switch {
	case reply.Refused && s.level == Namespaces:
		return process, &refusedError{"the system withholds the use of user namespaces"}
	case reply.Refused:
		return process, &refusedError{"the kernel has no Landlock, or no seccomp"}
	case err != nil:
		return process, err
	}
	var network network = &borrowedNetwork{session: s, listening: map[netip.AddrPort]uint64{}}
	if s.level == Namespaces {
		if network, err = newOwnNetwork(s, listener >= 0); err != nil {
			return process, err
		}
	}
	if listener >= 0 {
		go (&supervisor{session: s, listener: listener, network: network}).serve()
	}
	p.announce(Enforcement{s.level, reason, s.gaps(reply.Landlock, listener >= 0, spec.Networked)})
	// Without namespaces the helper becomes the program, which closes the channel.
	_, pidfd, err := s.ask(inside.Request{Start: true})
	if err != nil && (s.level == Namespaces || !errors.Is(err, io.EOF)) {
		return process, err
	}
	if pidfd >= 0 {
		process.Signaller = s.signaller(pidfd)
	}
	s.onEnd(func() { s.channel.Close() })
	return process, nil
}

// signaller returns a function that signals the process of a pidfd, until the session ends.
func (s *session) signaller(pidfd int) func(os.Signal) error {
	s.onEnd(func() { unix.Close(pidfd) })
	return func(sig os.Signal) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.ended { // the descriptor may be another's by now
			return os.ErrProcessDone
		}
		return unix.PidfdSendSignal(pidfd, sig.(syscall.Signal), nil, 0)
	}
}

// prepare makes the view, and what the helper needs to build it.
func (s *session) prepare(p *Policy, cmd *exec.Cmd) (spec inside.Spec, err error) {
	dir, err := filepath.Abs(cmd.Dir)
	if err != nil {
		return spec, err
	}
	home, _ := mount.Walk(p.Home)
	ownHome := !slices.ContainsFunc(slices.Concat(p.Read, p.Write), func(path string) bool {
		target, _ := mount.Walk(path)
		return within(target, home)
	})
	spec = inside.Spec{
		Namespaces: s.level == Namespaces, Networked: p.OpenNetwork || len(p.Net)+len(p.Listen) > 0,
		Env: withoutOutside(cmd.Env, ownHome),
	}
	spec.Dir, _ = mount.Walk(dir)
	own := slices.Clone(p.Own)
	if p.Browse != nil && (len(p.Listen) > 0 || p.OpenNetwork) {
		folder, err := s.offerBrowser(p)
		if err != nil {
			return spec, err
		}
		own, spec.Env = append(own, folder), withVariables(spec.Env, "BROWSER="+filepath.Join(folder, opener))
	}
	if spec.Namespaces {
		sources := map[string]string{}
		for _, folder := range own {
			folder, _ = mount.Walk(folder)
			sources[folder] = folder
		}
		if own = append(own, "/tmp"); ownHome && home != "/" {
			own = append(own, p.Home)
			if p.OwnHome != "" {
				sources[home], _ = mount.Walk(p.OwnHome)
			}
		}
		s.view = newView(p, systemFolders, own...)
		scratch, _ := s.walker.Walk("/tmp")
		spec.Places, s.watched = s.mounts(dir, sources), s.watchList([]string{scratch, home})
		return spec, nil
	}
	scratch, err := s.scratch()
	if err != nil {
		return spec, err
	}
	own = append(own, scratch)
	spec.Env = withVariables(spec.Env, "TMPDIR="+scratch)
	folder := cmp.Or(p.OwnHome, scratch)
	if ownHome {
		own, spec.Env = append(own, folder), withVariables(spec.Env, "HOME="+folder)
		linkGrants(p, folder)
	}
	// The resolver's settings are often a link into /run.
	s.view = newView(p, append(slices.Clip(systemFolders), "/etc/resolv.conf"), own...)
	folder, _ = s.walker.Walk(folder)
	spec.Places, s.watched = s.rules(), s.watchList([]string{folder})
	return spec, nil
}

// scratch makes a folder that lasts as long as the program.
func (s *session) scratch() (string, error) {
	dir, err := os.MkdirTemp("", "extlock")
	if err != nil {
		return "", err
	}
	s.onEnd(func() { os.RemoveAll(dir) })
	return filepath.EvalSymlinks(dir)
}

// ask sends the helper a message, and returns its reply and the file that came with it, or -1.
func (s *session) ask(message any) (reply inside.Reply, fd int, err error) {
	s.channelMu.Lock()
	defer s.channelMu.Unlock()
	sendErr := s.channel.Send(message) // a helper that has failed has left its reason to be read
	fds, err := s.channel.Receive(&reply)
	switch {
	case reply.Error != "":
		return reply, -1, errors.New(reply.Error)
	case len(fds) == 0:
		return reply, -1, cmp.Or(sendErr, err)
	}
	return reply, fds[0], err
}

// gaps says what this kernel cannot enforce of the policy.
func (s *session) gaps(landlock int, supervised, networked bool) (gaps []string) {
	add := func(applies bool, gap string) {
		if applies {
			gaps = append(gaps, gap)
		}
	}
	if s.level == Landlock {
		add(true, "it can see which files exist, and other programs can call any port that it opens on loopback")
		add(landlock < 3, "it can empty any file of yours")
		add(landlock < 6, "it can signal your other processes")
		add(!supervised, "it can change the mode of any file of yours, and reach all that lies in a granted folder")
		add(!supervised && networked, "its network is not limited")
	}
	add(s.level == Namespaces && !supervised, "in a folder that it may write, it can make a load path that does not exist yet")
	add(!supervised, "another program holds the seccomp listener, so few denials are logged, and it cannot write beside its code")
	return gaps
}

// spend is called before the program can make this process hold another descriptor. What is looked up only
// when it is needed would come out short if none were left, so it is looked up before that can happen.
func (s *session) spend() {
	const harmless = 32 // with the DNS lookups, they take less than half of the usual limit of 1,024
	if s.spent.Add(1) > harmless {
		s.shield()
		egress.FindOwnAddresses()
	}
}

// onEnd has something done when the program has ended, or at once if it has.
func (s *session) onEnd(closer func()) {
	s.mu.Lock()
	ended := s.ended
	s.closers = append(s.closers, closer)
	s.mu.Unlock()
	if ended {
		closer()
	}
}

func (s *session) end() {
	s.mu.Lock()
	closers := s.closers
	s.closers, s.ended = nil, true
	s.mu.Unlock()
	s.gate.Close()
	for _, closer := range closers {
		closer()
	}
}
