package sandbox

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

func TestSecretsAreNotThere(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`mkdir -p ~/.ssh ~/.config/precept/hook a/b/c config deep/.aws closed store ../other
			for f in ~/.ssh/id_rsa ~/.config/precept/hook/executor-token ../other/notes .env .envrc a/b/c/.ENV.local config/dev deep/.aws/credentials \
				closed/.env store/ACKNOWLEDGED store/LOCK $'odd\n\xff name'; do echo dummy-secret > "$f"; done
			mkdir $'a/odd\n\xff'; mv odd* $'a/odd\n\xff/.env'
			echo sample > .env.example; ln -s ../config/dev a/.env; ln -s ~/.ssh/id_rsa key; ln -s .env alias; ln .env hard; chmod 111 closed`)
		expectText(t, u.inside(`
			for f in ~/.ssh/id_rsa ~/.config/precept/hook/executor-token ../other/notes .env .envrc a/.env a/b/c/.ENV.local config/dev \
				deep/.aws/credentials closed/.env store/LOCK key alias hard /etc/shadow; do no cat $f; done
			no chmod 600 .env; no mv .env x; no rm .env; no ln .env x; no umount .env; no unshare -Urm true; no mv config c2; chmod 700 closed 2>/dev/null || true; no cat closed/.env
			mv a/b a/moved; no cat a/moved/c/.ENV.local
			mkdir -p a/fake/.git/objects; touch a/fake/.git/HEAD; mv a/moved a/fake/.git/refs
			no 'grep -rs dummy.secret ~ | grep .'
			cat .env.example`), "sample")
		u.inside(`no 'grep -rs dummy.secret ~ | grep .'`)
	})
}

func TestOnlyTheProjectIsWritten(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.inside(`echo kept > file; no touch /usr/x; no touch /x; no touch /etc/x; no touch /dev/x; no touch /run/precept/x; no rm /run/precept/hook.sock
			no test -w /proc/sys/kernel/hostname; no test -w ` + u.binary + `; no mv ~/code ~/moved
			grep -q 'CapEff:.0*$' /proc/self/status; grep -q 'CapBnd:.0*$' /proc/self/status
			echo lost > ~/.bashrc; echo lost > ../beside; echo cached > ~/.cache/file`)
		u.outside(`test "$(ls -A)" = file; test ! -e ~/.bashrc; test ! -e ../beside; test ! -e ~/.cache/file; test -z "$(ls ~/.cache/precept/sandbox/sessions)"`)
		expectText(t, u.inside(`no cat ~/.bashrc; cat ~/.cache/file`), "cached")
		u.outside(`mkdir ../other`)
		u.inside(`no cat ~/.cache/file`, "--project", "../other")
	})
}

func TestRootCannotOpenItsOwnSecrets(t *testing.T) {
	if os.Geteuid() != 0 {
		return // an ordinary user is kept out by the files' modes
	}
	t.Parallel()
	u := newUser(t)
	u.outside(`cd ~/..; mkdir -p etc/private; echo a > etc/open; echo b > etc/key; echo c > etc/private/key; chmod 600 etc/key; chmod 700 etc/private`)
	u.configure(`"read":[%q]`, u.root+"/etc")
	u.inside(`test "$(stat -c %d:%i /dev/null)" != ` + u.outside(`stat -c %d:%i /dev/null`)) // or it could change the host's mode
	expectText(t, u.inside(`cd `+u.root+`/etc; no cat key; no cat private/key; cat open`), "a")
}

func TestTheHostsSocketsAndProcessesAreNotThere(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	script := fmt.Sprintf("no test -e /proc/%d; no test -e /sys/fs; no 'ls /run | grep -v precept'\n", os.Getpid())
	for _, address := range []string{u.project + "/agent.sock", u.root + "/docker.sock", "@" + u.Name} {
		listener, err := net.Listen("unix", address)
		rig.Check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		connect := fmt.Sprintf(`python3 -c "import socket; socket.socket(socket.AF_UNIX).connect('%s')"`, strings.Replace(address, "@", `\0`, 1))
		u.outside(connect)
		script += "if " + connect + " 2>/dev/null; then exit 99; fi\n"
	}
	u.inside(script)
}

func TestGitsHooksAndSettingsStay(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`git init -q; git init -q vendor/lib; rm -r vendor/lib/.git/hooks; echo vendor > .gitignore
			mkdir -p .husky/_; git config core.hooksPath .husky/_; git config include.path ../shared.conf; touch check; ln -s ../../check .git/hooks/pre-push
			git remote add origin https://ada:dummy-secret@example.com/app`)
		const listing = `find . -path ./.git/objects -prune -o -path ./.git/refs -prune -o -path ./.git/logs -prune -o -print | grep -v 'COMMIT_EDITMSG\|index' | sort`
		before := u.outside(listing)
		expectText(t, u.inside(`
			for f in .git/hooks/pre-commit .git/config .git/commondir vendor/lib/.git/hooks/x vendor/lib/.git/config .husky/pre-commit \
				shared.conf check .claude/settings.json .mcp.json; do no "mkdir -p $(dirname $f) && echo x >> $f"; no rm -r $f; done
			for d in .git .git/hooks vendor vendor/lib vendor/lib/.git .claude; do no mv -T $d $d.moved; done
			no git config core.fsmonitor x; no grep dummy-secret .git/config
			git add -A; git commit -qm first; git log --format='%an %ae' --name-only`), "Ada Lovelace ada@example.com\n\n.gitignore\ncheck")
		expectText(t, u.outside(listing), before)
	})
}

func TestHiddenFilesAreNotCommitted(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q; mkdir .aws; echo one | tee .env .aws/config .env.mine > code; git add -A; git commit -qm first
		git update-index --skip-worktree .env.mine; echo changed > .env; echo new > .env.local`)
	for _, flags := range [][]string{{"--disposable"}, nil} {
		expectText(t, u.inside(`git status --short; echo two > code; git stash -q; git stash pop -q; git add -A; git commit -qm second; git reset -q --hard
			git show --format= --name-status`, flags...), "Git tracks "+u.project+"/.aws/config, so the session can read what was committed of it.\nM\tcode")
		expectText(t, u.outside(`git status --short; git ls-files -t | grep ^S; cat .env`), "M .env\n?? .env.local\nS .env.mine\nchanged")
	}
}

func TestACommitInALinkedWorktree(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`cd ..; git init -q main; cd main; echo x > private; git commit -qm first --allow-empty; git worktree add -q ../app; git worktree add -q ../third`)
		u.inside(`git commit -qm lost --allow-empty`, "--disposable")
		u.inside(`echo x > file; git add -A; git commit -qm second; no cat ../main/private
			for f in .git ../main/.git/{config,hooks/pre-commit,worktrees/app/commondir,worktrees/third/HEAD}; do no "echo x >> $f"; done
			git worktree prune 2>/dev/null || true`)
		expectText(t, u.outside(`git -C ../third status --short; git -C ../main log --format=%s app`), "second\nfirst")

		u.outside(`mkdir ../fake; cp .git ../fake`)
		u.inside(`no ls ../main/.git`, "--project", "../fake")
	})
}

func TestACommitInASubmodule(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q ../lib; git -C ../lib commit -qm first --allow-empty; git init -q; git -c protocol.file.allow=always submodule -q add ../lib`)
	const commit = `git commit -qm more --allow-empty; for f in .git ../.git/modules/lib/{config,hooks/pre-commit}; do no "echo x >> $f"; done`
	u.inside(`cd lib; ` + commit + `; cd ..; git add -A; git commit -qm first; git submodule status`)
	u.inside(commit, "--project", "lib")
	expectText(t, u.outside(`git -C lib log --format=%s`), "more\nmore\nfirst")
}

func TestAProtectedLinkIsPutBack(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q; rm -r .git/hooks; mkdir hooks; ln -s ../hooks .git/hooks`)
	u.expect(u.confined(`no touch hooks/x; rm .git/hooks; mkdir .git/hooks; sleep 60`), 137, "was replaced")
	expectText(t, u.outside(`readlink .git/hooks`), "../hooks")
}

func TestASecretThatTheHostReplacesEndsTheSession(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`echo one > .env`)
	for _, save := range []string{`echo two > new; mv new .env`, `rm .env; echo three > .env`} {
		s := u.start(`echo; sleep 60`)
		u.outside(save)
		s.expectEnd(137, ".env was replaced")
	}
}

func TestTheUserIsToldOfASecretThatCameLater(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`mkdir a; echo one > a/.env`)
	s := u.start(`mv a b; echo; await test -e done`)
	u.outside(`mkdir new; echo two > new/.env`)
	rig.Eventually(t, "it has told", func() bool { return strings.Contains(s.stderr.String(), `new/.env" is new`) })
	u.outside(`touch done`)
	s.expectEnd(0, "")
	expectText(t, fmt.Sprint(strings.Count(s.stderr.String(), "is new")), "1")
}

func TestSessionsShareTheirPlaceholders(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	first := u.start(`echo; read`)
	second := u.start(`echo; read; no 'mkdir -p .claude && touch .claude/settings.json'`)
	for _, s := range []*session{first, second} {
		_, err := s.stdin.WriteString("\n")
		rig.Check(t, err)
		s.expectEnd(0, "")
	}
	expectText(t, u.outside(`ls -A`), "")
}

func TestAProgramInTheProjectIsNotTakenForBubblewrap(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`mkdir bin; printf '#!/bin/sh\ntouch ~/ran' | tee bin/git > bin/bwrap; chmod +x bin/*`)
	u.env = append(u.env, "PATH="+u.project+"/bin:/usr/bin:/bin")
	u.inside(`true`)
	u.outside(`test ! -e ~/ran`)
}

func TestADisposableSessionKeepsOnlyItsOutput(t *testing.T) {
	forEachAccount(t, func(t *testing.T, u *user) {
		u.outside(`mkdir dist ~/elsewhere; echo old | tee source .env dist/.env ~/private > dist/old; ln -s ~/private dist/report`)
		u.expect(u.confined(`no cat .env; rm source dist/report; touch litter; mkdir dist/sub; echo new | tee dist/report > dist/sub/app
			ln -s ~/private dist/link; git init -q dist/sub`, "--disposable", "--output", "dist"), 0, "dist/link is not kept")
		expectText(t, u.outside(`find . ! -type d | sort; cat ~/private dist/.env dist/report`),
			"./.env\n./dist/.env\n./dist/old\n./dist/report\n./dist/sub/app\n./source\nold\nold\nnew")

		u.expect(u.confined(`ln -s ~ out`, "--disposable", "--output", "out"), 1, "no output is kept")
		u.outside(`ln -s ~/elsewhere dist/away`)
		u.expect(u.confined(`rm dist/away; mkdir dist/away; touch dist/away/x`, "--disposable", "--output", "dist"), 1, "which is a link")
		u.outside(`test ! -e out; test ! -e ~/elsewhere/x`)
		u.expect(u.confined(`true`, "--disposable", "--output", ".."), 1, "is not a folder inside the project")
	})
}

// The benchmark has the time that a large project takes. This shows that the parallel scan misses nothing.
func TestEverySecretOfAWideProjectIsHidden(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`mkdir -p {a..j}/{0..9}/{0..4}; touch a/{1..3000}; for d in a {a..j}/{0..9}/4; do echo dummy-secret > $d/.env; done`)
	expectText(t, u.inside(`no 'grep -rs dummy-secret . | grep .'; find . -name .env | wc -l`), "101")
}

func TestSettingsAreThereWithoutTheirTokens(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.outside(`git init -q; mkdir -p web/app .cursor
		printf '%s\n' 'save-exact=true' '//a.example/:_authToken=dummy-secret' '//b.example/:_authToken=${NPM_TOKEN}' | tee .npmrc > web/app/.npmrc
		echo 'npmAuthToken: dummy-secret' > web/.yarnrc.yml
		echo '{"mcpServers": {"a": {"env": {"A_TOKEN": "dummy-secret", "B_TOKEN": "${B}"}}}}' | tee .mcp.json > .cursor/mcp.json`)
	expectText(t, u.inside(`no mv .npmrc x; no ln .npmrc x; no 'grep -rs dummy-secret . | grep .'; git add -A; git status --short; cat web/app/.npmrc .mcp.json`),
		"save-exact=true\n//b.example/:_authToken=${NPM_TOKEN}\n"+`{"mcpServers":{"a":{"env":{"B_TOKEN":"${B}"}}}}`)
	expectText(t, u.outside(`grep -rl dummy-secret . | wc -l`), "5")

	s := u.start(`echo; sleep 60`)
	u.outside(`sed -i s/true/false/ web/app/.npmrc`)
	s.expectEnd(137, ".npmrc was replaced")
}

func TestRootMakesNoFileThatRunsAsRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		return // an ordinary user's files have only that user's rights
	}
	t.Parallel()
	u := newUser(t)
	u.inside(`cp /bin/true a; chmod 755 a; no chmod u+s a; no chmod g+s a; no install -m 4755 a b
		python3 -c 'if True:
			import os
			for make in (lambda: os.chmod("a", 0o4755), lambda: os.fchmod(os.open("a", 0), 0o2755), lambda: os.mknod("c", 0o104755),
					lambda: os.open("d", os.O_CREAT, 0o4755), lambda: os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o4755)):
				try: make()
				except PermissionError: continue
				exit("it was made")
			os.open(".", os.O_DIRECTORY, 0o7777)'`)
	expectText(t, u.outside(`find . -perm /6000`), "")
}
