package e2e_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
)

const modulePath = "github.com/precept-graph/precept"

// What is installed is the working tree, as the one commit of a repository of the test's own.
func TestTheBinaryInstalledFromAGitURLRunsTheDemo(t *testing.T) {
	t.Parallel()
	tenanttest.Slow(t)
	if _, err := exec.LookPath("git"); err != nil {
		tenanttest.Lacking(t, "this needs git")
	}
	rig.DependOnSources(t)
	dir, env := t.TempDir(), os.Environ()
	must := func(name string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
		}
		return strings.TrimSpace(string(out))
	}
	tree, err := filepath.Abs(repoRoot)
	if err != nil {
		t.Fatal(err)
	}
	repository := filepath.Join(dir, "precept.git")
	downloads := filepath.Join(must("go", "env", "GOMODCACHE"), "cache", "download")
	env = append(withoutGit(env), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file")
	must("git", "init", "--quiet", "--bare", "--initial-branch=main", repository)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--message=The working tree"}, {"tag", "v0.0.1"}} {
		must("git", append([]string{"--git-dir", repository, "--work-tree", tree, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}

	env = append(env, "GOPRIVATE="+modulePath, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath)
	// The dependencies come from the user's cache, which has checked them, and is only read.
	env = append(env, "GOBIN="+dir, "GOMODCACHE="+moduleCache(t), "GOFLAGS="+must("go", "env", "GOFLAGS")+" -modcacherw", "GOPROXY=file://"+downloads, "GONOPROXY=", "GOSUMDB=off")
	env = append(env, "GODEBUG=goindex=0") // the index would go on listing the files that an earlier v0.0.1 had
	must("go", "install", modulePath+"/cmd/precept@v0.0.1")
	if out := must(filepath.Join(dir, "precept"), "demo"); !strings.Contains(out, "━━ refunds ━━") || !strings.Contains(out, "DENY  refund.issue") {
		t.Errorf("the demo printed:\n%s", out)
	}
}

// withoutGit leaves out the variables with which a git hook would point at the user's own repository.
func withoutGit(env []string) (rest []string) {
	for _, setting := range env {
		if !strings.HasPrefix(setting, "GIT_") {
			rest = append(rest, setting)
		}
	}
	return rest
}

// moduleCache returns one that lacks this module, and is the test's alone until it ends.
// Its path is always the same, since the build cache knows a package by its folder, unless GOFLAGS has -trimpath.
func moduleCache(t *testing.T) string {
	cache, err := os.UserCacheDir()
	cache = filepath.Join(cache, "precept", "install")
	if err = errors.Join(err, os.MkdirAll(cache, 0o700)); err != nil {
		t.Fatal(err)
	}
	lock, err := os.Open(cache)
	if err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, lock)
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	for _, ours := range []string{modulePath + "@v0.0.1", "cache/download/" + modulePath, "cache/vcs"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(cache, ours)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return cache
}
