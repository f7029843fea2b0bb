package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestTheExitStatusAndTheStreamsArePassedOn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.expect(u.confined(`sleep 60 & echo oops >&2; exit 7`), 7, "oops")
	u.expectEnding("exit code 7")
	u.expect(u.confined(`kill -KILL $$`), 137, "")
	u.expect(u.command(u.binary, "run", "missing"), 127, `"missing" is not in the sandbox`)
	expectText(t, u.outside(`echo text > ~/in; `+u.binary+` run sh -c 'cat; echo changed > /proc/self/fd/0' < ~/in; cat ~/in`), "text\ntext")
}

func TestAFileForTheOutputCanOnlyBeAddedTo(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		const script = `test -p /dev/stdout; echo one; echo two >&2; : > /proc/self/fd/1; echo three > /dev/stderr; seq 100000`
		expectText(t, u.outside(`echo before > ~/log; `+u.binary+` run sh -ec '`+script+`' >> ~/log 2>&1; head -4 ~/log; tail -1 ~/log`), "before\none\ntwo\nthree\n100000")
		u.expect(u.command("sh", "-c", u.binary+" run echo text > /dev/full"), 1, "output is lost")
	})
}

func TestSignalsArePassedOn(t *testing.T) {
	t.Parallel()
	s := newUser(t).start(`trap 'exit 5' TERM; kill -TERM 1; echo; sleep 60 & wait`)
	rig.Check(t, s.Process.Signal(syscall.SIGTERM))
	s.expectEnd(5, "")
}

func TestTheCommandHasATerminalOfItsOwn(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		cmd := u.confined(`tty; stty size
			no "python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")'"
			trap 'exit 6' INT; read line; echo "got $line"; for _ in {1..600}; do sleep 0.05; done`)
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
		rig.Check(t, err)
		t.Cleanup(func() { _ = errors.Join(cmd.Process.Kill(), terminal.Close()) })
		screen := bufio.NewReader(terminal)
		for _, step := range [][2]string{{"/dev/pts/0", ""}, {"30 100", "hello\r"}, {"hello", ""}, {"got hello", "\x03"}} {
			line, _ := screen.ReadString('\n')
			expectText(t, strings.TrimSpace(line), step[0])
			_, err = io.WriteString(terminal, step[1])
			rig.Check(t, err)
		}
		err = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 6 {
			t.Errorf("Ctrl-C gave %v, want status 6", err)
		}
	})
}

func TestNothingOutlivesAKill(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`git init -q; echo x > .env; git add -A; git commit -qm first`)
		s := u.start(`setsid nohup sleep 600 & echo; wait`)
		rig.Check(t, s.Process.Kill())
		s.expectEnd(-1, "")
		u.expectEnding("precept run killed")
		expectText(t, u.outside(`ls -A . ~/.cache/precept/sandbox/sessions | grep -v :; git ls-files -t`), ".env\n.git\n\nH .env")
	})
}

func TestNoTokenIsInside(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		const real = "dummy-github-token"
		u.configure(`"environment":["COPY*","PRECEPT_*","GH_*"],"credentials":[{"variable":"GH_TOKEN","hosts":["example.com"]}]`)
		u.env = append(u.env, "GH_TOKEN="+real, "COPY="+real, "COPY2=Bearer "+u.Token, "COPY3=plain", "UNLISTED=dummy-unlisted")
		u.outside(`echo dummy-file > ~/open`)
		open, err := os.Open(u.home + "/open")
		rig.Check(t, err)
		tenanttest.CloseAfter(t, open)
		cmd := u.confined(`test -n "$GH_TOKEN"; no cat /proc/1/environ; no readlink /proc/1/fd/3
			cat /proc/[0-9]*/{environ,cmdline} /proc/self/fd/{3..30} /run/precept/* 2>/dev/null || true`, "--token", u.Token)
		cmd.ExtraFiles = append(make([]*os.File, 20), open)
		out := u.expect(cmd, 0, "COPY3=plain")
		for _, secret := range []string{u.Token, real, "dummy-unlisted", "dummy-file", "PRECEPT_"} {
			if strings.Contains(out, secret) {
				t.Errorf("%q can be read inside", secret)
			}
		}
		u.expect(u.confined("echo "+real), 1, "has a real token in it")
	})
}

func TestTheTimeLimitEndsASession(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	u := newUser(t)
	u.configure(`"seconds":1`)
	u.expect(u.confined(`sleep 60`), 137, "time limit of 1s")
	u.expectEnding("time limit")
}

// As root there is a cgroup, and as an ordinary user there is usually none.
func TestMemoryAndProcessesAreBoundedForTheWholeSession(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.configure(`"memory_mib":100,"processes":30,"seconds":30`)
		const hold = `python3 -c 'import time; x = b"x" * (40 << 20); time.sleep(%s)'`
		u.inside(fmt.Sprintf(hold, "0.2"))
		u.expect(u.confined(`for i in 1 2 3 4; do `+fmt.Sprintf(hold, "60")+` & done; wait`), 137, "100 MiB of memory")
		u.expectEnding("memory limit")
		u.expect(u.confined(`for f in ~/file /dev/shm/file /var/tmp/file; do head -c 40M /dev/zero > $f; done; sleep 60`), 137, "100 MiB of memory")

		out, _ := u.confined(`python3 -c 'import subprocess, time; [subprocess.Popen(["sleep", "60"]) for _ in range(60)]; time.sleep(60)'`).CombinedOutput()
		if !strings.Contains(string(out), "Resource temporarily unavailable") && !strings.Contains(string(out), "limit of 30 processes") {
			t.Errorf("60 processes were not stopped:\n%s", out)
		}
	})
}

func TestAStopEndsASession(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.start(`trap '' TERM; echo; sleep 60`)
	u.Stop(true)
	u.Stop(false) // even a short one
	s.expectEnd(137, "Precept ended the session")
	u.expectEnding("stopped")

	u.Stop(true)
	if out, _ := u.confined(`touch ran`).CombinedOutput(); !strings.Contains(string(out), "stop") || u.outside(`ls`) != "" {
		t.Errorf("a stopped agent got: %s", out)
	}
}

func TestARevocationEndsASession(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.start(`echo; sleep 60`)
	access, err := preceptv1.NewAccessServiceClient(server.Admin().Conn()).GetAccess(t.Context(), &preceptv1.GetAccessRequest{})
	rig.Check(t, err)
	for _, g := range access.GetGrants() {
		if g.GetTask() == u.Decisions()[0].GetTask() {
			u.admin("revoke", fmt.Sprint(g.GetId()))
		}
	}
	s.expectEnd(137, "its credential was revoked")
	u.expectEnding("credential refused")

	s = u.start(`echo; sleep 60`)
	u.admin("revoke", u.Name)
	s.expectEnd(137, "its credential was revoked")
}

func TestAServerThatStaysAwayEndsASession(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	u := newUser(t)
	link := tcpproxy.New(t, "tcp://"+u.Server)
	u.env = append(u.env, "PRECEPT_SERVER="+strings.TrimPrefix(link.URL, "tcp://"))
	s := u.start(`echo; sleep 60`)
	link.Hang()
	s.expectEnd(137, "has not answered")
	link.Stop() // so that the first report never arrives
	link.Resume()
	u.expect(u.confined(`exit 3`), 3, "")
	expectText(t, u.Decisions()[0].GetOutcomes()[0].GetEnding(), "server away")
	expectText(t, u.outside(`find ~/.cache/precept/sandbox/endings -type f`), "")
}

func TestItNeverRunsUnconfined(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.expect(u.confined(`touch ~/ran`, "--project", u.home), 2, "is the home folder")

	cmd := u.confined(`touch ~/ran`)
	cmd.Env = append(cmd.Env, "PATH=/nowhere")
	u.expect(cmd, 1, "apt install bubblewrap")

	// Within this bubblewrap, as on Ubuntu 24.04, no user namespace can be made.
	walls := []string{"--unshare-user", "--disable-userns", "--dev-bind", "/", "/"}
	u.expect(u.command("bwrap", append(walls, u.confined(`touch ~/ran`).Args...)...), 1, "apparmor_parser")
	u.expectEnding("not started")
	u.outside(`test ! -e ~/ran; test -z "$(ls -A)"`)
}

func TestAnAllowWithoutKnownBoundsRunsNothing(t *testing.T) {
	t.Parallel()
	stricter := rig.Folder(t, map[string]string{"policies/more.yaml": `
policy: more
version: 1
valid_from: always
restricts: [sandbox.start]
rules:
  - {id: ask, require: '!args.command.contains("reviewed")', else: review, because: A person decides.}
  - {id: odd, when: 'args.command.contains("gpu")', obligations: {gpu: "true"}}
  - {id: typo, when: 'args.command.contains("typo")', obligations: {limits: '{"second": 1}'}}
`})
	rig.Check(t, os.CopyFS(stricter, os.DirFS(pack)))
	u := newUserOf(t, rig.Serve(t, "--pack", stricter))
	u.expect(u.confined(`touch gpu`), 1, `the obligation "gpu"`)
	u.expect(u.confined(`touch typo`), 1, `there is no limit "second"`)

	u.expect(u.confined(`echo reviewed`), 3, "run the same command again")
	u.Answer(u.Review(), true)
	u.expect(u.confined(`touch reviewed`), 3, "")
	expectText(t, u.inside(`echo reviewed`), "reviewed")
	u.expect(u.confined(`echo reviewed`), 3, "")

	asked := len(u.Decisions())
	waiting := u.confined(`echo reviewed later`, "--wait", "1m")
	rig.Check(t, waiting.Start())
	rig.Eventually(t, "it has asked", func() bool { return len(u.Decisions()) > asked })
	u.Answer(u.Review(), true)
	rig.Check(t, waiting.Wait())

	u.admin("observe", "sandbox.start")
	u.inside(`no touch /reviewed`)
	// A source that has sent nothing makes the bounds unknown.
	rig.Check(t, exec.Command("sed", "-i", `/^sources:/a\  other: {feeds: ["*"], fresh_for: ever}`, stricter+"/schema.yaml").Run())
	u.admin("load", stricter)
	u.expect(u.confined(`touch observed`), 1, "without the obligation")
	expectText(t, u.outside(`ls -A`), "")
}
