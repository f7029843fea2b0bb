package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"google.golang.org/grpc"
)

// A process is a child of this one, and ends with it.
type process struct {
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *bufio.Scanner
	proc procfs.Proc
	conn *grpc.ClientConn // to it, if there is one
}

func start(ctx context.Context, env []string, binary string, args ...string) (*process, error) {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	proc, err := procfs.NewProc(cmd.Process.Pid)
	return &process{cmd: cmd, in: in, out: bufio.NewScanner(out), proc: proc}, err
}

// await returns the rest of the next line that starts so.
func (p *process) await(prefix string) (string, error) {
	for p.out.Scan() {
		if rest, ok := strings.CutPrefix(p.out.Text(), prefix); ok {
			return rest, nil
		}
	}
	return "", fmt.Errorf("%s %s ended early", filepath.Base(p.cmd.Path), p.cmd.Args[1])
}

// end closes its input, sends a signal and waits. It does nothing to a process that it has ended.
func (p *process) end(signal syscall.Signal) {
	_ = p.in.Close()
	_ = p.cmd.Process.Signal(signal)
	_ = p.cmd.Wait()
}

func (p *process) stop() {
	if p.conn != nil {
		_ = p.conn.Close()
	}
	p.end(syscall.SIGTERM)
}

// cpu returns the processor time that it has used.
func (p *process) cpu() (time.Duration, error) {
	stat, err := p.proc.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), err
}

// memory returns what is resident now, and the most that ever was, in MiB.
func (p *process) memory() (now, peak float64, err error) {
	status, err := p.proc.NewStatus()
	return float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20), err
}

// awaitIdle waits until it is idle, and returns the processor time that it used meanwhile:
// compactions and garbage collection, which must not run in another's round.
func (p *process) awaitIdle() (time.Duration, error) {
	const poll, idle = 100 * time.Millisecond, 15 * time.Millisecond // the kernel counts in ticks of 10 ms
	first, err := p.cpu()
	for last, deadline := first, time.Now().Add(10*time.Minute); err == nil && time.Now().Before(deadline); {
		time.Sleep(poll)
		var now time.Duration
		if now, err = p.cpu(); err == nil && now-last < idle {
			return last - first, nil
		}
		last = now
	}
	return 0, cmp.Or(err, fmt.Errorf("%s is never idle", filepath.Base(p.cmd.Path)))
}
