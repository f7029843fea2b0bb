package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

var errNoBubblewrap = errors.New("bubblewrap is not installed, so nothing was run; install it, as with `sudo apt install bubblewrap`")

// findProgram looks in PATH, but not in folders that a session can write, such as node_modules/.bin. It returns "" if there is none.
func findProgram(name string, writable []string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(dir, name)
		if _, err := exec.LookPath(path); err != nil || !filepath.IsAbs(dir) {
			continue
		}
		realDir, _ := filepath.EvalSymlinks(dir) // it has just been found
		if real, err := filepath.EvalSymlinks(path); err == nil && !isWithinAny(real, writable) && !isWithinAny(realDir, writable) && !isWithinAny(dir, writable) {
			return real
		}
	}
	return ""
}

// A box is a running bubblewrap, with [Inside] as its first process.
type box struct {
	handedOut
	first   *os.Process
	control *os.File
	// ended is closed once every process inside has gone. Then status and complaint are set.
	ended     chan struct{}
	status    int
	complaint bytes.Buffer
}

// The descriptors that only bubblewrap uses. They follow the first process's.
const (
	infoFD = streamsFD + 3 + iota
	filterFD
	argumentsFD
)

// maxMounts is under bubblewrap's limit of 9,000 arguments.
const maxMounts = 2900

func (l *layout) arguments() ([]string, error) {
	if len(l.mounts) > maxMounts {
		return nil, fmt.Errorf("the project has %d paths to hide or protect, and at most %d can be; run in a smaller folder, or narrow the obligation hide", len(l.mounts), maxMounts)
	}
	args := []string{
		"--unshare-user", "--disable-userns", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1",
		"--info-fd", strconv.Itoa(infoFD), "--seccomp", strconv.Itoa(filterFD),
		"--proc", "/proc", "--dev", "/dev",
	}
	if os.Geteuid() == 0 { // root needs no capability to change the kernel's settings, or the modes of the host's devices
		args = slices.Concat(args, []string{"--remount-ro", "/proc"}, l.ownDevices())
	}
	for _, m := range l.mounts.sorted() {
		if m.kind == memory {
			args = append(args, "--size", strconv.FormatInt(l.limits.memoryBytes(), 10), "--tmpfs", m.path)
			continue
		}
		option := map[mountKind]string{readOnly: "--ro-bind", mask: "--ro-bind", writable: "--bind", symlink: "--symlink"}[m.kind]
		args = append(args, option, m.source, m.path)
	}
	return append(args, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", l.Dir), nil
}

// ownDevices returns the arguments that put copies in place of the host's devices, where root can make copies that work.
func (l *layout) ownDevices() (args []string) {
	var folder unix.Statfs_t
	if unix.Statfs(l.journal.folder, &folder) != nil || folder.Flags&unix.ST_NODEV != 0 {
		return nil
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		var device unix.Stat_t
		source := l.journal.path(name)
		if unix.Stat("/dev/"+name, &device) == nil && unix.Mknod(source, device.Mode, int(device.Rdev)) == nil {
			args = append(args, "--dev-bind", source, "/dev/"+name)
		}
	}
	return args
}

// startBox returns once the first process waits for its order. Before that, it calls limit with the process's id.
func (l *layout) startBox(s streams, limit func(pid int)) (*box, error) {
	program := findProgram("bwrap", l.roots)
	if program == "" {
		return nil, errNoBubblewrap
	}
	args, argsErr := l.arguments()
	filter, filterErr := syscallFilter()
	sockets, socketErr := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	files, streamsErr := s.files()
	info, infoWriter, infoErr := os.Pipe()
	filterPipe, filterPipeErr := pipeFrom(bytes.NewReader(filter))
	argsPipe, argsPipeErr := pipeFrom(strings.NewReader(strings.Join(args, "\x00") + "\x00"))
	if err := errors.Join(argsErr, filterErr, socketErr, streamsErr, infoErr, filterPipeErr, argsPipeErr, closeOnExec()); err != nil {
		s.closeOwn(files)
		return nil, err
	}
	defer func() { _ = info.Close() }() // it was only read

	b := &box{control: os.NewFile(uintptr(sockets[0]), "control"), ended: make(chan struct{})}
	cmd := exec.Command(program, slices.Concat([]string{"--args", strconv.Itoa(argumentsFD), "--"}, l.First)...)
	// The first process does next to nothing, and its threads count against the limit.
	cmd.Env, cmd.Dir, cmd.Stderr = []string{"GOMAXPROCS=1", "GOGC=off"}, "/", &b.complaint
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles = slices.Concat([]*os.File{os.NewFile(uintptr(sockets[1]), "control")}, files, []*os.File{infoWriter, filterPipe, argsPipe})
	err := cmd.Start()
	s.closeOwn(cmd.ExtraFiles) // bubblewrap has its own
	if err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the status says it all
		b.status = cmd.ProcessState.ExitCode()
		close(b.ended)
	}()
	var started struct {
		PID int `json:"child-pid"`
	}
	if err = json.UnmarshalDecode(jsontext.NewDecoder(info), &started); err == nil {
		b.first, _ = os.FindProcess(started.PID) // it never fails on Linux
		limit(started.PID)
		err = b.receive()
	}
	if err != nil {
		_ = errors.Join(b.control.Close(), cmd.Process.Kill()) // it has most likely ended
		<-b.ended
		return nil, explainFailure(program, strings.TrimSpace(b.complaint.String()))
	}
	return b, nil
}

func (b *box) receive() error {
	files := []**os.File{&b.listener, &b.terminal, &b.root}
	rights := make([]byte, unix.CmsgSpace(4*len(files)))
	_, n, _, _, err := unix.Recvmsg(int(b.control.Fd()), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return errors.New("the first process ended")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for i, fd := range fds {
		*files[i] = os.NewFile(uintptr(fd), "sandbox")
	}
	return err
}

// send gives the first process its order, or a signal.
func (b *box) send(message any) error {
	line, err := json.Marshal(message)
	if err == nil {
		_, err = b.control.Write(append(line, '\n'))
	}
	return err
}

// kill returns once every process inside has gone.
func (b *box) kill() {
	_ = b.first.Kill() // it may have ended
	<-b.ended
}

func (b *box) close() {
	b.kill()
	for _, f := range []*os.File{b.control, b.listener, b.terminal, b.root} {
		_ = f.Close() // the other ends have gone
	}
}

// explainFailure adds the fix to what bubblewrap said.
func explainFailure(program, complaint string) error {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(complaint, word) })
	}
	fix := ""
	switch {
	case says("Unknown option"):
		fix = "\nInstall bubblewrap 0.8 or later."
	case says("namespace", "uid map", "RTM_NEW", "mount proc"):
		fix = "\nThis system does not let bubblewrap make user namespaces. On Ubuntu 24.04 and later, allow it with a profile:\n" +
			"  echo 'abi <abi/4.0>, profile bwrap " + program + " flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap\n" +
			"  sudo apparmor_parser -r /etc/apparmor.d/bwrap\n" +
			"Elsewhere, set the sysctl user.max_user_namespaces above 0. A container must itself be allowed to make namespaces."
	}
	return fmt.Errorf("the sandbox could not be built, so nothing was run: %s%s", complaint, fix)
}
