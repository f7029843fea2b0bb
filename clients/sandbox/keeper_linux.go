package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	precept "github.com/precept-graph/precept/clients/go"
)

// The descriptors that the keeper gets: the sandbox's first process, and the session's locked journal.
const (
	keeperProcessFD = 3
	keeperJournalFD = 4
)

// keeperScript runs its arguments if its input ends without a line. A shell starts much sooner than this program does.
const keeperScript = `read -r line || exec "$@"; exec 2>&-`

// startKeeper starts a process that outlives this one, and calls [Session.ClearUp] unless it is dismissed first.
func (r *run) startKeeper(b *box) (dismiss func(), _ error) {
	pidFD, pidErr := unix.PidfdOpen(b.first.Pid, 0)
	// The last close of an inotify takes Linux some milliseconds. Nobody waits for the keeper, so it gets that too.
	watchFD, watchErr := unix.FcntlInt(uintptr(r.layout.watch.fd), unix.F_DUPFD_CLOEXEC, 0)
	first, watch := os.NewFile(uintptr(pidFD), "first process"), os.NewFile(uintptr(watchFD), "inotify")
	defer func() { _ = errors.Join(first.Close(), watch.Close()) }() // the keeper has its own

	cmd := exec.Command("/bin/sh", append([]string{"-c", keeperScript, "precept-keeper"}, r.Last...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PRECEPT_TOKEN="+r.Config.Token), os.Stderr
	cmd.ExtraFiles = []*os.File{first, r.layout.journal.file, watch}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that a kill of the whole job spares it
	input, inputErr := cmd.StdinPipe()
	err := errors.Join(pidErr, watchErr, inputErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("the process that would clear up after a kill did not start, so nothing was run: %w", err)
	}
	return func() {
		_, _ = input.Write([]byte("\n")) // it may have been killed
		go func() { _ = cmd.Wait() }()
	}, nil
}

// ClearUp does what [Session.Run] would have done at its end, had it not been killed. Only the command line Last calls it.
func (s *Session) ClearUp(ctx context.Context) error {
	signal.Ignore(syscall.SIGPIPE) // nobody may be reading its notices any more
	if err := unix.PidfdSendSignal(keeperProcessFD, unix.SIGKILL, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
		return errors.New("only `precept run` starts this command")
	}
	for { // a first process ends only after all the others
		if _, err := unix.Poll([]unix.PollFd{{Fd: keeperProcessFD, Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	j := &journal{folder: newJournalFolder(s.State), notify: s.Notify, file: os.NewFile(keeperJournalFD, "journal")}
	j.git = findProgram("git", baselineOf(readChanges(pathOf(j.file))).roots)
	err := errors.Join(closeOnExec(), j.close())
	s.Config.ExecutorToken = ""
	agent, agentErr := precept.New(s.Config)
	if agentErr != nil {
		return errors.Join(err, agentErr)
	}
	s.reportOwedEndings(ctx, agent)
	return errors.Join(err, agent.Close())
}
