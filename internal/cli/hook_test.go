package cli

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestASignalMakesTheHookBlock(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		home := t.TempDir()
		cmd := exec.Command("precept", "hook", "--server", silent.Addr().String(), "--token", "a", "--timeout", "1h")
		cmd.Env = []string{"HOME=" + home, "CLAUDE_PROJECT_DIR=" + home}
		cmd.Stdin = strings.NewReader(`{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/","tool_use_id":"t","tool_name":"TaskList","tool_input":{}}`)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		go func() { // once it is waiting for an answer
			if _, err := silent.Accept(); err == nil {
				_ = cmd.Process.Signal(signal) // if it has ended, its status tells
			}
		}()
		err = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 2 {
			t.Errorf("%v: %v, want exit status 2", signal, err)
		}
		if err := silent.Close(); err != nil {
			t.Error(err)
		}
	}
}
