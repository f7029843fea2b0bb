package rig

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Binary returns the path of the precept binary: the one in PRECEPT_TEST_BINARY, or else one built from the working tree.
func Binary(t testing.TB) string {
	t.Helper()
	DependOnSources(t)
	path, err := BuildBinary()
	Check(t, err)
	return path
}

// BuildBinary is [Binary] for a TestMain. The tests that then use the binary must call [DependOnSources].
func BuildBinary() (string, error) {
	if built := os.Getenv("PRECEPT_TEST_BINARY"); built != "" {
		return built, nil
	}
	return buildOnce()
}

// Each checkout has one path for its binary, in the user's cache. go build leaves a file
// that is up to date alone, so the binary is linked once for each change, not for each package of tests.
var buildOnce = sync.OnceValues(func() (string, error) {
	root, rootErr := repositoryRoot()
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(rootErr, cacheErr); err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "precept", "binaries", fmt.Sprint(crc32.ChecksumIEEE([]byte(root))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, "lock")).Lock() // packages are tested side by side
	if err != nil {
		return "", err
	}
	defer unlock()
	binary := filepath.Join(dir, "precept")
	_, err = goCommand("build", "-C", root, "-buildvcs=false", "-ldflags=-w", "-o", binary, "./cmd/precept")
	return binary, err
})

var repositoryRoot = sync.OnceValues(func() (string, error) {
	goMod, err := goCommand("env", "GOMOD")
	return filepath.Dir(goMod), err
})

// DependOnSources makes go test forget a cached result when any file of the repository changes.
// The cache knows only of the files that a test itself opens, and would miss a change to the binary's code.
// It ignores what TestMain opens before the tests start.
func DependOnSources(t testing.TB) {
	t.Helper()
	Check(t, listFoldersOnce())
}

var listFoldersOnce = sync.OnceValue(func() error {
	root, err := repositoryRoot()
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // it has just been deleted
			return nil
		case err == nil && d.IsDir() && path != "." && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		}
		return err
	})
})

// goCommand runs go, and returns what it prints.
func goCommand(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
