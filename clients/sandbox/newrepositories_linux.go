package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

// plainSetting matches the keys that git init, clone, submodule and worktree write, none of which names a program.
var plainSetting = regexp.MustCompile(`^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|worktree|sparsecheckout(cone)?)|` +
	`index\.sparse|extensions\.(objectformat|refstorage)|user\.(name|email)|remote\..*\.(url|fetch)|branch\..*\.(remote|merge)|submodule\..*\.(url|active))$`)

// disarmNewRepositories sets aside the hooks and unusual settings of the repositories that the session made.
// The host's git would run them, even from `git status` in the folder above. It returns their paths.
func (l *layout) disarmNewRepositories() (disarmed []string, err error) {
	gitDirs, err := l.gitDirsAtEnd()
	disarm := func(path string, isArmed func(string) bool) {
		if _, missing := os.Lstat(path); missing == nil && isArmed(path) {
			disarmed, err = append(disarmed, path), errors.Join(err, setAside(path))
		}
	}
	isNew := func(dir string) bool { return isWithinAny(dir, l.roots) && !slices.Contains(l.found.gitDirs, dir) }
	for _, dir := range gitDirs {
		if isNew(dir) {
			disarm(dir+"/commondir", isUnusualCommonDir)
			disarm(dir+"/config.worktree", l.hasUnusualSettings)
		}
		if common, _ := filepath.EvalSymlinks(commonDirOf(dir)); isNew(common) {
			disarm(common+"/config", l.hasUnusualSettings)
			disarm(common+"/hooks", hasHooks)
		}
	}
	return disarmed, err
}

// gitDirsAtEnd returns the real paths of the folders that git would now take for repositories.
func (l *layout) gitDirsAtEnd() (gitDirs []string, err error) {
	after := &findings{}
	visit := func(dir string, entries []entry, err error) (enter []string, _ error) {
		if slices.ContainsFunc(l.hiddenFolders, func(hidden fs.FileInfo) bool { return isAt(hidden, dir) }) {
			return nil, nil
		} else if errors.Is(err, fs.ErrPermission) && os.Chmod(dir, 0o700) == nil { // git needs no listing to enter it
			entries, _ = list(dir, make([]byte, listingBytes))
		}
		after.addRepository(dir, entries)
		for _, e := range entries {
			if e.kind == unix.DT_DIR {
				enter = append(enter, e.name)
			}
		}
		return enter, nil
	}
	for _, root := range l.roots {
		err = errors.Join(err, walk(root, visit))
	}
	for _, workTree := range after.workTrees { // its .git may be a link, or name another folder
		if dir, err := filepath.EvalSymlinks(gitDirOf(workTree)); err == nil {
			after.gitDirs = append(after.gitDirs, dir)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(after.gitDirs))), err
}

// isAt reports whether a folder of the session's start is now at a path. It looks only if the names match,
// since a hidden folder can move with the one above it, but cannot be renamed.
func isAt(folder fs.FileInfo, path string) bool {
	if folder.Name() != filepath.Base(path) {
		return false
	}
	now, err := os.Lstat(path)
	return err == nil && os.SameFile(folder, now)
}

// isUnusualCommonDir accepts only what git worktree writes. Git may follow any other text to another folder than commonDirOf does.
func isUnusualCommonDir(path string) bool {
	placeholder, _ := placeholderText(path)
	return !isPlainFile(path) || !slices.Contains([]string{"../..\n", placeholder}, string(readSmallFile(path)))
}

func (l *layout) hasUnusualSettings(path string) bool {
	return !isPlainFile(path) || slices.ContainsFunc(l.git.settings("/", "--file", path), func(s gitSetting) bool {
		if s.key == "core.worktree" { // where a checkout writes
			workTree, _ := filepath.EvalSymlinks(filepath.Dir(path) + "/" + s.value)
			return filepath.IsAbs(s.value) || !isWithinAny(workTree, l.roots)
		}
		return !plainSetting.MatchString(s.key)
	})
}

func hasHooks(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() == fs.ModeSymlink {
		return true
	}
	hooks, _ := os.ReadDir(path) // a file has none
	return slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return filepath.Ext(hook.Name()) != ".sample" })
}

// isPlainFile is false for a link, which may lead elsewhere by the time git follows it, and for a pipe, on which git would wait.
func isPlainFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}
