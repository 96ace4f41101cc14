//go:build !linux

package readonly

import (
	"fmt"
	"os/exec"
)

// A Cage is never made on this system.
type Cage struct{}

// Start refuses.
func Start(*exec.Cmd, func(*exec.Cmd) error, Plan, string) (*Cage, []string, error) {
	return nil, nil, fmt.Errorf("%w: only Linux has them", ErrRefused)
}

// Update has nothing to update.
func (*Cage) Update(Plan) []string { return nil }

// Occupants has none to return.
func (*Cage) Occupants() []int { return nil }

// Close has nothing to close.
func (*Cage) Close() {}

// Sweep has nothing to remove.
func Sweep(string) {}
