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

// plainSetting matches the keys that git init, clone and submodule write, none of which names a program.
var plainSetting = regexp.MustCompile(`^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|worktree)|` +
	`extensions\.(objectformat|refstorage)|user\.(name|email)|remote\..*\.(url|fetch)|branch\..*\.(remote|merge)|submodule\..*\.(url|active))$`)

// disarmNewRepositories sets aside the hooks and unusual settings of the repositories that the session made.
// The host's git would run them, even from `git status` in the folder above. It returns their paths.
func (l *layout) disarmNewRepositories() (disarmed []string, err error) {
	after, hidden := &findings{}, l.found.hidden()
	visit := func(dir string, entries []entry, err error) (enter []string, _ error) {
		if slices.Contains(hidden, dir) {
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
		after.gitDirs = append(after.gitDirs, gitDirOf(workTree))
	}
	for _, dir := range after.gitDirs {
		common, _ := filepath.EvalSymlinks(commonDirOf(dir))
		if !isWithinAny(common, l.roots) || slices.Contains(l.found.gitDirs, common) {
			continue
		}
		var armed []string
		if slices.ContainsFunc(l.git.settings("/", "--file", common+"/config"), func(s gitSetting) bool { return !plainSetting.MatchString(s.key) }) {
			armed = append(armed, common+"/config")
		}
		hooks, _ := os.ReadDir(common + "/hooks") // there may be none
		if slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return filepath.Ext(hook.Name()) != ".sample" }) {
			armed = append(armed, common+"/hooks")
		}
		for _, path := range armed {
			err = errors.Join(err, setAside(path))
		}
		disarmed = append(disarmed, armed...)
	}
	return disarmed, err
}
