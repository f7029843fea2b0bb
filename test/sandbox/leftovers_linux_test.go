package sandbox

import (
	"syscall"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

func TestEveryWayToNewGitSettingsIsSetAside(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`git init -q; git commit -qm first --allow-empty; git config extensions.worktreeConfig true; mkdir -p a/.aws`)
		u.expect(u.confined(`arm() { git -C $1 config $2 core.fsmonitor "touch $PWD/ran"; }
			git worktree add -q plain; git worktree add -q linked; arm linked --worktree
			git init -q locked; arm locked; chmod 500 locked/.git
			git init -q spaced; arm spaced; mv spaced/.git 'spaced/c '; mkdir spaced/.git; mv 'spaced/c /HEAD' spaced/.git; echo '../c ' > spaced/.git/commondir
			git init -q away; git -C away config core.worktree ../../..
			git init -q piped; rm piped/.git/config; mkfifo piped/.git/config`), 0, "config.worktree.untrusted")
		u.outside(`for d in linked locked spaced; do git -C $d status || true; done; test ! -e ran
			test ! -e away/.git/config; test ! -e piped/.git/config; git -C plain status`)

		u.expect(u.confined(`git init -q new; git -C new config core.fsmonitor x; mv a b; mkdir a; mv new a/.aws; sleep 60`), 137, "config.untrusted")
	})
}

func TestTokensInClaudeCodesSettingsStayOutside(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`mkdir ~/.claude .claude; git init -q
		echo '{"hooks": {}, "env": {"ANTHROPIC_API_KEY": "dummy", "DB": "pg://a:dummy@b", "MAX_THINKING_TOKENS": "9"}}' |
			tee ~/.claude/settings.json > .claude/settings.local.json; git add -A; git commit -qm first`)
	const shown = `{"env":{"MAX_THINKING_TOKENS":"9"},"hooks":{}}`
	expectText(t, u.inside(`cat ~/.claude/settings.json .claude/settings.local.json; git status --short`), shown+shown)
}

func TestALockedIndexLeavesNoFileSkippedForGood(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q; echo x > .env; git add -A; git commit -qm first`)
	u.expect(u.confined(`touch .git/index.lock`), 1, "until the next `precept run`")
	u.inside(`rm .git/index.lock`)
	expectText(t, u.outside(`git ls-files -t; ls ~/.cache/precept/sandbox/sessions`), "H .env")
}

func TestALinkInPlaceOfAPlaceholderStays(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	s := u.start(`echo; sleep 60`)
	u.outside(`ln -sf ../shared.json .mcp.json`)
	s.expectEnd(137, "was replaced")
	expectText(t, u.outside(`readlink .mcp.json`), "../shared.json")
}

func TestAnOutputThatCannotBeCopiedDeletesNothing(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`mkdir dist; echo old > dist/app`)
		_ = u.confined(`chmod 0 dist/app`, "--disposable", "--output", "dist").Run() // only root can copy it
		expectText(t, u.outside(`ls -A dist; cat dist/app`), "app\nold")
	})
}

func TestALinkInACacheIsNoMountPoint(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(`"caches":["~/.claude"]`)
	u.inside(`ln -s ../made ~/.claude/CLAUDE.md`)
	u.outside(`mkdir ~/.claude; touch ~/.claude/CLAUDE.md`)
	u.expect(u.confined(`true`), 1, "CLAUDE.md is a link")
}

func TestJobControlDoesNotSuspendTheWatch(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.configure(`"seconds":1`)
	u.ownGroup = true // Linux drops these signals in a group that no shell could resume
	s := u.start(`echo; sleep 60`)
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
		rig.Check(t, s.Process.Signal(signal))
	}
	s.expectEnd(137, "time limit")
}

// This bubblewrap mounts what it would if another session had put a link to the home folder there for a moment.
func TestAMountThatShowsAnotherFolderRunsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q a; mkdir ~/bin
		printf '#!/bin/sh\nexec %s $1 $2 --bind %s %s/a/.git $3 $4 $5 $6' "$(command -v bwrap)" ~ "$PWD" > ~/bin/bwrap; chmod +x ~/bin/bwrap`)
	u.env = append(u.env, "PATH="+u.home+"/bin:/usr/bin:/bin")
	u.expect(u.confined(`true`), 1, "changed while the sandbox was being built")
}
