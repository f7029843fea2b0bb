package hook

import (
	"cmp"
	"fmt"
	"net"
	"syscall"
)

// checkServedFromOutside has the kernel say who listens at a socket. It gives the process id 0 only for a process outside
// the caller's own namespace and those below it, where the agent can start none.
func checkServedFromOutside(socket string) error {
	c, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }() // nothing was sent
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	var peer *syscall.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		peer, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	})
	if err = cmp.Or(controlErr, err); err == nil && peer.Pid != 0 {
		return fmt.Errorf("process %d listens there; end it, and remove the socket", peer.Pid)
	}
	return err
}
