package sandbox

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// syscallFilter returns the seccomp program that bubblewrap installs. It refuses what no namespace separates from the host:
// the kernel's keyrings, sockets to a virtual machine's host, io_uring (which could open one), and typing into a terminal.
// It also keeps root from making a file that would run as root, or with root's group, for any user of the host.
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
	if os.Geteuid() == 0 {
		program = append(program, load(numberAt), jump(unix.BPF_JEQ, unix.SYS_OPENAT2, 0, 1), refuse(unix.ENOSYS)) // a filter cannot read its mode
		for _, c := range callsWithModes() {
			check := []unix.SockFilter{load(argumentsAt + 8*c.mode), jump(unix.BPF_JSET, unix.S_ISUID|unix.S_ISGID, 0, 1), refuse(unix.EPERM)}
			if c.isOpen { // its mode means nothing unless its flags make a file
				check = append([]unix.SockFilter{load(argumentsAt + 8*(c.mode-1)), jump(unix.BPF_JSET, unix.O_CREAT|unix.O_TMPFILE&^unix.O_DIRECTORY, 0, 3)}, check...)
			}
			program = append(append(program, load(numberAt), jump(unix.BPF_JEQ, c.number, 0, uint8(len(check)))), check...)
		}
	}
	return binary.Append(nil, binary.NativeEndian, append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}))
}

// A modeCall is a system call that sets a file's mode, with the position of that argument.
type modeCall struct {
	number, mode uint32
	isOpen       bool
}

func callsWithModes() []modeCall {
	calls := []modeCall{
		{unix.SYS_FCHMOD, 1, false}, {unix.SYS_FCHMODAT, 2, false}, {unix.SYS_FCHMODAT2, 2, false}, {unix.SYS_MKNODAT, 2, false}, {unix.SYS_OPENAT, 3, true},
	}
	if runtime.GOARCH == "amd64" {
		const open, creat, chmod, mknod = 2, 85, 90, 133 // arm64 has none of these
		calls = append(calls, modeCall{open, 2, true}, modeCall{creat, 1, false}, modeCall{chmod, 1, false}, modeCall{mknod, 1, false})
	}
	return calls
}
