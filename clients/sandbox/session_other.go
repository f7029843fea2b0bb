//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

var errLinuxOnly = errors.New("precept run works only on Linux, so nothing was run; use it in a Linux virtual machine, or in WSL 2")

// Run fails, since there is no sandbox on this system.
func (s *Session) Run(context.Context) (status int, _ error) { return 0, errLinuxOnly }

// ClearUp fails likewise.
func (s *Session) ClearUp(context.Context) error { return errLinuxOnly }

// Inside fails likewise.
func Inside() (status int, _ error) { return 0, errLinuxOnly }
