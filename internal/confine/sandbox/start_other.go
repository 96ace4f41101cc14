//go:build !darwin && !(linux && (amd64 || arm64))

package sandbox

import (
	"os/exec"
	"runtime"

	"github.com/extlock/extlock/internal/server/proc"
)

func (*Policy) start(*exec.Cmd) (*proc.Process, error) {
	return nil, &unavailableError{"extlock has no sandbox for " + runtime.GOOS + " on " + runtime.GOARCH}
}
