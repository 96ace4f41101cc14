package sandbox

import (
	"os/exec"

	"github.com/extlock/extlock/internal/server/proc"
)

// start names sandbox-exec by its absolute path, so that nothing on PATH can stand in for it.
func (p *Policy) start(cmd *exec.Cmd) (*proc.Process, error) {
	return p.startSeatbelt("/usr/bin/sandbox-exec", cmd)
}
