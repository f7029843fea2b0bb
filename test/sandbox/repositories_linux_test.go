package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
)

// arm makes a repository whose settings have `git status` make the file ran in the project.
const arm = `arm() { git -C $1 config $2 core.fsmonitor "touch $PWD/ran"; }; armed() { git init -q $1; git -C $1 commit -qm a --allow-empty; arm $1; }` + "\n"

// expectNothingRuns runs the host's git in the project and in some of its folders.
func (u *user) expectNothingRuns(folders string) {
	u.t.Helper()
	u.outside(`rm -f ran; for d in . ` + folders + `; do git -C $d status || true; done; test ! -e ran`)
}

func TestGitOutsideObeysNoNewRepository(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`git init -q; git commit -qm first --allow-empty; git config extensions.worktreeConfig true; mkdir -p old/deep cached/.git; touch cached/.git/HEAD`)
		u.inside(`true`)
		cache := u.outside(`echo ~/.cache/precept/sandbox/caches/*/.cache-*`) // where the host has the sandbox's ~/.cache
		s := u.start(arm + `
			armed old/deep/sub; git add old/deep/sub 2>/dev/null
			armed /tmp/moved; cp /tmp/moved/.git/config /tmp/armed; mv /tmp/moved .
			armed secret/.aws; touch secret/{LOCK,ACKNOWLEDGED}
			git worktree add -q linked; arm linked --worktree
			git init -q --separate-git-dir apart.git apart; arm apart
			git init -q locked; chmod 500 locked/.git; chmod 100 locked; cat /tmp/armed > locked/.git/config
			git init -q hard; ln hard/.git/config alias; cat /tmp/armed > alias
			git init -q hooked; touch hooked/.git/hooks/post-index-change; chmod 100 hooked/.git/hooks
			git init -q away; git -C away config core.worktree ../../..
			git init -q piped; rm piped/.git/config; mkfifo piped/.git/config
			git init -q spaced; cp -r spaced/.git 'spaced/c '; cp /tmp/armed 'spaced/c /config'; echo '../c ' > spaced/.git/commondir
			armed ~/.cache/kept; rm -r cached/.git; echo "gitdir: ` + cache + `/kept/.git" > cached/.git
			ln -s ` + cache + `/kept way; mkdir through; echo 'gitdir: ../way/.git' > through/.git
			for f in {old/deep/sub,moved,secret/.aws,locked,hard,away,piped}/.git/config .git/worktrees/linked/config.worktree apart.git/config \
				hooked/.git/hooks spaced/.git/commondir {cached,through}/.git; do await test -L $f; done
			echo; read`)
		const folders = "old/deep/sub moved secret/.aws linked apart locked hard hooked away piped spaced cached through"
		u.expectNothingRuns(folders)
		rig.Check(t, s.stdin.Close())
		s.expectEnd(1, "sub/.git/config, which git would obey. It is now config.untrusted")
		u.expectNothingRuns(folders)
		expectText(t, u.outside(`find . -type l`), "./way")
	})
}

func TestNewRepositoriesWorkInside(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`git init -q; git commit -qm first --allow-empty`)
		u.inside(`git init -q plain; git clone -q . copy; git clone -q --bare . bare.git; git worktree add -q linked; git -C copy worktree add -q ../second
			git -C plain -c protocol.file.allow=always submodule -q add "$PWD" lib
			git init -q test; cd test; git config alias.save 'commit -qm saved --allow-empty'
			printf '#!/bin/sh\necho x >> count' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
			await test -L .git/config -a -L .git/hooks
			git config alias.again save; git again; cd ..; mv test renamed; cd renamed
			await test -e .git/config -a -e .git/hooks
			git again; test $(wc -l < count) = 2; cd ..; rm -rf renamed`)
		expectText(t, u.outside(`find . -name '*.untrusted'; for d in plain/lib copy linked second; do git -C $d status --short; done`), "")
	})
}

func TestANewRepositoryIsSetAsideAfterAKill(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.ownGroup = true
		s := u.start(arm + `echo; read; armed sub; touch sub/.git/config.untrusted; echo; sleep 60`)
		s.suspend()
		s.resume()
		rig.Check(t, syscall.Kill(-s.Process.Pid, syscall.SIGKILL))
		s.expectEnd(-1, "which git would obey")
		u.expectNothingRuns("sub")
	})
}

// suspend stops precept run, so that it sees nothing of what the session does.
func (s *session) suspend() {
	s.t.Helper()
	var status syscall.WaitStatus
	rig.Check(s.t, s.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(s.Process.Pid, &status, syscall.WUNTRACED, nil)
	rig.Check(s.t, err)
}

func TestANewRepositoryIsFoundWhenEventsAreLost(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	text, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	rig.Check(t, err)
	kept, err := strconv.Atoi(strings.TrimSpace(string(text)))
	rig.Check(t, err)
	u := newUser(t)
	s := u.start(arm + fmt.Sprintf(`touch a; echo; read; python3 -c 'import os; [os.rename(*"aba"[i %% 2:][:2]) for i in range(%d)]'`, kept+1) +
		`; armed sub; echo; await test -L sub/.git/config`)
	s.suspend()
	s.resume()
	rig.Check(t, s.Process.Signal(syscall.SIGCONT))
	s.expectEnd(0, "config.untrusted")
}

func TestNothingRunsUnwatched(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	withFewWatches := func(script string) []string { // the limit is that of a new user namespace, not the machine's
		return append([]string{"-Ur", "sh", "-ec", `echo 20 > /proc/sys/user/max_inotify_watches; exec "$@"`, "sh"}, u.confined(script).Args...)
	}
	u.expect(u.command("unshare", withFewWatches(`mkdir {1..30}; sleep 60`)...), 137, "max_user_watches")
	u.expectEnding("watch failed")
	u.expect(u.command("unshare", withFewWatches(`touch ran`)...), 1, "max_user_watches")
	u.outside(`test ! -e ran`)
}

func TestANewFolderCannotPassForAHiddenOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q a/.aws; git -C a/.aws config alias.mine status`)
	u.expect(u.confined(arm+`armed new; mv a b; mkdir a; mv new a/.aws; sleep 60`), 137, "was replaced")
	u.expectNothingRuns("a/.aws")
	u.outside(`git -C b/.aws mine`)
}
