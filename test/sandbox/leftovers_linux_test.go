package sandbox

import (
	"strings"
	"syscall"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

func TestTokensInClaudeCodesSettingsStayOutside(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`mkdir ~/.claude .claude; git init -q
		echo '{"hooks": {}, "env": {"ANTHROPIC_API_KEY": "dummy", "DB": "pg://a:dummy@b", "MAX_THINKING_TOKENS": "9"}}' |
			tee ~/.claude/settings.json > .claude/settings.local.json; git add -A; git commit -qm first`)
	const shown = `{"env":{"MAX_THINKING_TOKENS":"9"},"hooks":{}}`
	expectText(t, u.inside(`cat ~/.claude/settings.json .claude/settings.local.json; git status --short`),
		"Git tracks "+u.project+"/.claude/settings.local.json, so the session can read what was committed of it.\n"+shown+shown)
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
	u.ownGroup = true // Linux drops these signals in a group that no shell could resume
	s := u.start(`echo; sleep 60`)
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
		rig.Check(t, s.Process.Signal(signal))
	}
	u.Stop(true)
	s.expectEnd(137, "Precept ended the session")
}

// This bubblewrap mounts what it would if another session had put a link to the home folder there for a moment.
func TestAMountThatShowsAnotherFolderRunsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q a`)
	u.wrapBubblewrap(`set -- $1 $2 --bind ` + u.home + ` ` + u.project + `/a/.git $3 $4 $5 $6`)
	u.expect(u.confined(`true`), 1, "changed while the sandbox was being built")
}

// wrapBubblewrap has a script run after the project has been scanned, and before anything is mounted.
func (u *user) wrapBubblewrap(script string) {
	u.t.Helper()
	text := "#!/bin/sh\ncd " + u.project + "\n" + script + "\nexec " + u.outside(`mkdir -p ~/bin; PATH=/usr/local/bin:/usr/bin command -v bwrap`) + ` "$@"`
	write := u.command("sh", "-c", "cat > ~/bin/bwrap; chmod +x ~/bin/bwrap") // a file that this process had open could be too busy to run
	write.Stdin = strings.NewReader(text)
	u.expect(write, 0, "")
	u.env = append(u.env, "PATH="+u.home+"/bin:/usr/bin:/bin")
}

func TestASecretThatTheScanMissedRunsNothing(t *testing.T) {
	t.Parallel()
	for name, move := range map[string]string{
		"by its name":   `mv ~/away/named a/b`,
		"by its tokens": `mv ~/away/settings a/b`,
		"by a link":     `mkdir a/b; ln .env ~/away/copy/notes; mv ~/away/copy a/b`,
		"in a new file": `echo dummy-secret > a/.env`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.outside(`mkdir -p a ~/away/{named/deep,settings,copy}; echo dummy-secret | tee .env > ~/away/named/deep/.env; ln .env ~/away/second
				echo _auth=dummy-secret > ~/away/settings/.npmrc`)
			u.wrapBubblewrap("HOME=" + u.home + "; " + move)
			u.expect(u.confined(`touch ran`), 1, "changed while the sandbox was being built")
			u.wrapBubblewrap(`mkdir -p c/d; mv c e`) // other moves do no harm
			u.inside(`test ! -e ran; no 'grep -rs dummy-secret . | grep .'`)
		})
	}
}
