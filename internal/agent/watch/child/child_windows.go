package child

import (
	"os/exec"

	"github.com/extlock/extlock/internal/server/proc"
)

// A job object does not keep a program from its console.
func start(cmd *exec.Cmd) (Process, error) { return proc.Start(cmd) }
