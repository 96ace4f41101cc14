package child

import (
	"os/exec"

	"github.com/extlock/extlock/internal/launch/proc"
)

// A job object does not keep a program from its console.
func start(cmd *exec.Cmd) (Process, error) { return proc.Start(cmd) }
