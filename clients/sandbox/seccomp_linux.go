package sandbox

import (
	"encoding/binary"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// syscallFilter returns the seccomp program that bubblewrap installs. It refuses what no namespace separates from the host:
// the kernel's keyrings, sockets to a virtual machine's host, io_uring (which could open one), and typing into a terminal.
func syscallFilter() ([]byte, error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("precept run works on amd64 and arm64, and this is %s", runtime.GOARCH)
	}
	const (
		numberAt, archAt, argumentsAt = 0, 4, 16 // in seccomp_data
		x32Calls                      = 1 << 30
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, ifSo, ifNot uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test, K: value, Jt: ifSo, Jf: ifNot}
	}
	refuse := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	program := []unix.SockFilter{
		load(archAt), jump(unix.BPF_JEQ, arch, 1, 0), refuse(unix.ENOSYS),
		load(numberAt), jump(unix.BPF_JGE, x32Calls, 0, 1), refuse(unix.ENOSYS),
	}
	for _, call := range []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP} {
		program = append(program, jump(unix.BPF_JEQ, call, 0, 1), refuse(unix.ENOSYS))
	}
	for _, r := range []struct{ call, argument, value uint32 }{
		{unix.SYS_SOCKET, 0, unix.AF_VSOCK}, {unix.SYS_IOCTL, 1, unix.TIOCSTI}, {unix.SYS_IOCTL, 1, unix.TIOCLINUX},
	} {
		program = append(program, load(numberAt), jump(unix.BPF_JEQ, r.call, 0, 3),
			load(argumentsAt+8*r.argument), jump(unix.BPF_JEQ, r.value, 0, 1), refuse(unix.EPERM))
	}
	return binary.Append(nil, binary.NativeEndian, append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}))
}
