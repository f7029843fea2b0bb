package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

// The descriptors that the first process gets: a socket to precept run, and then the command's three streams.
const (
	controlFD = 3
	streamsFD = 4
)

// An order tells the first process what to run. After it come the numbers of the signals to pass on.
type order struct {
	// Command and Environment are bytes, since they need not be UTF-8.
	Command, Environment [][]byte
	Processes            int64
	// IsTerminal says which of the three streams are the sandbox's own terminal.
	IsTerminal [3]bool
}

// Inside is the sandbox's first process. It hands the proxy's listener and a new terminal out, starts the command,
// and returns the command's exit status. When it exits, Linux kills all that is left inside.
func Inside() (status int, _ error) {
	if os.Getpid() != 1 {
		return 0, errors.New("only `precept run` starts this command")
	}
	signal.Notify(make(chan os.Signal, 1)) // so that no signal from inside ends it
	if err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), closeOnExec()); err != nil {
		return 0, err
	}
	terminal, err := handOut()
	if err != nil {
		return 0, err
	}
	var o order
	control := jsontext.NewDecoder(os.NewFile(controlFD, "control"))
	if err := json.UnmarshalDecode(control, &o); err != nil {
		return 0, err
	}
	child, status := o.start(terminal)
	if child == 0 {
		return status, nil
	}
	go passSignals(control, child)
	for {
		var state unix.WaitStatus
		pid, err := unix.Wait4(-1, &state, unix.WUNTRACED, nil) // orphans end up here too
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid != child:
		case state.Stopped(): // there is no shell here to bring it back
			_ = unix.Kill(-child, unix.SIGCONT)
		case state.Signaled():
			return 128 + int(state.Signal()), nil
		default:
			return state.ExitStatus(), nil
		}
	}
}

// proxyAddress is free, since the loopback inside is new. The port is above those that servers and the kernel pick.
const proxyAddress = "127.0.0.1:61080"

// handedOut are the files that the first process gives to precept run.
type handedOut struct{ listener, terminal, root *os.File }

// handOut sends the files of [handedOut], and returns the terminal's other end.
func handOut() (*os.File, error) {
	listener, err := net.Listen("tcp4", proxyAddress)
	if err != nil {
		return nil, err
	}
	socket, socketErr := listener.(*net.TCPListener).File()
	master, terminal, terminalErr := pty.Open()
	root, rootErr := os.Open("/")
	if err := errors.Join(socketErr, terminalErr, rootErr); err != nil {
		return nil, err
	}
	rights := unix.UnixRights(int(socket.Fd()), int(master.Fd()), int(root.Fd()))
	return terminal, errors.Join(unix.Sendmsg(controlFD, []byte{0}, rights, nil, 0),
		listener.Close(), socket.Close(), master.Close(), root.Close())
}

// start returns the command's process id. If it cannot start it, it says why, and returns the status that a shell would.
func (o order) start(terminal *os.File) (pid, status int) {
	attributes := &os.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: true}}
	for i, isTerminal := range o.IsTerminal {
		stream := os.NewFile(uintptr(streamsFD+i), "stream")
		if isTerminal {
			stream = terminal
			attributes.Sys.Setctty, attributes.Sys.Ctty = true, i
		}
		attributes.Files = append(attributes.Files, stream)
	}
	os.Clearenv()
	for _, variable := range o.Environment {
		name, value, _ := strings.Cut(string(variable), "=")
		_ = os.Setenv(name, value) // it came from an environment
	}
	var command []string
	for _, word := range o.Command {
		command = append(command, string(word))
	}
	// Each user namespace has its own count of processes. Root is exempt, and a lower limit that is already set stays.
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: uint64(o.Processes), Max: uint64(o.Processes)})
	program, err := exec.LookPath(command[0])
	if err == nil || errors.Is(err, exec.ErrDot) {
		var child *os.Process
		if child, err = os.StartProcess(program, command, attributes); err == nil {
			return child.Pid, 0
		}
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		_, _ = fmt.Fprintf(attributes.Files[2], "%q is not in the sandbox; if it is installed, add its folder to the pack's obligation read\n", command[0])
		return 0, 127
	}
	_, _ = fmt.Fprintf(attributes.Files[2], "%q cannot be run: %v\n", command[0], errors.Unwrap(err))
	return 0, 126
}

// passSignals ends the sandbox once precept run has gone.
func passSignals(control *jsontext.Decoder, child int) {
	for {
		var s syscall.Signal
		switch err := json.UnmarshalDecode(control, &s); {
		case err != nil:
			os.Exit(1)
		case s == unix.SIGINT || s == unix.SIGQUIT || s == unix.SIGHUP: // a terminal sends these to the whole group
			_ = unix.Kill(-child, s)
		default:
			_ = unix.Kill(child, s)
		}
	}
}

// closeOnExec keeps the descriptors that this process has inherited from the programs that it starts.
func closeOnExec() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, e := range open {
		var fd int
		if _, err := fmt.Sscan(e.Name(), &fd); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}
