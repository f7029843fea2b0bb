package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A baseline is what a session could write, and what was there at its start. Any other repository there is new,
// and the host's git must not obey its hooks or settings, as it would even in a `git status` of the folder above.
// A baseline is a part of the journal, so that it outlasts a session that is killed.
type baseline struct {
	roots []string
	has   map[change]bool
	// hiddenNames spare a look at most folders.
	hiddenNames map[string]bool
}

func baselineOf(changes []change) baseline {
	b := baseline{has: map[change]bool{}, hiddenNames: map[string]bool{}}
	for _, c := range changes {
		b.has[c] = true
		switch c.Kind {
		case writableRoot:
			b.roots = append(b.roots, c.Path)
		case hiddenFolder:
			b.hiddenNames[c.Path] = true
		}
	}
	return b
}

// recordBaseline is called before the command starts.
func (l *layout) recordBaseline() (err error) {
	var changes []change
	for _, dir := range l.found.gitDirs {
		changes = append(changes, change{Kind: oldRepository, Path: dir})
	}
	for _, workTree := range l.found.workTrees {
		dir := gitDirOf(workTree)
		real, _ := filepath.EvalSymlinks(dir) // it may lead nowhere
		isFixed := slices.Contains(l.found.gitDirs, real) || !isWithinAny(cmp.Or(real, dir), l.roots)
		if isFixed { // or else the session decides where it leads
			changes = append(changes, change{Kind: oldWorkTree, Path: workTree})
		}
	}
	for _, info := range l.hiddenFolders {
		changes = append(changes, hiddenFolderChange(info))
	}
	if !l.Disposable {
		for _, root := range l.roots { // last, since without them nothing counts as new
			changes = append(changes, change{Kind: writableRoot, Path: root})
		}
	}
	for _, c := range changes {
		err = errors.Join(err, l.journal.record(c))
	}
	l.baseline = baselineOf(changes)
	return err
}

// hiddenFolderChange has no whole path, since a hidden folder can move with the one above it, though it cannot be renamed.
func hiddenFolderChange(info fs.FileInfo) change {
	return change{Kind: hiddenFolder, Path: info.Name(), Detail: fmt.Sprint(statOf(info).Dev, ":", statOf(info).Ino)}
}

// isHidden reports whether the session cannot have changed a folder.
func (b baseline) isHidden(dir string) bool {
	if !b.hiddenNames[filepath.Base(dir)] {
		return false
	}
	info, err := os.Lstat(dir)
	return err == nil && b.has[hiddenFolderChange(info)]
}

// controlPaths returns the paths that git would obey in a folder, if that is a new work tree or a new repository.
func (b baseline) controlPaths(dir string) (paths []string) {
	isNew := func(kind changeKind, dir string) bool {
		return isWithinAny(dir, b.roots) && !b.has[change{Kind: kind, Path: dir}]
	}
	if isNew(oldWorkTree, dir) {
		paths = append(paths, dir+"/.git")
	}
	if !isNew(oldRepository, dir) || !exists(dir+"/HEAD") {
		return paths
	}
	commonDirs := []string{dir}
	if exists(dir + "/commondir") { // which is set aside unless it names one of these
		commonDirs = append(commonDirs, filepath.Dir(filepath.Dir(dir)))
	} else if !hasObjects(dir) {
		return paths
	}
	paths = append(paths, dir+"/commondir", dir+"/config.worktree")
	for _, common := range commonDirs {
		if isNew(oldRepository, common) && hasObjects(common) {
			paths = append(paths, common+"/config", common+"/hooks")
		}
	}
	return paths
}

func hasObjects(dir string) bool { return exists(dir+"/objects") && exists(dir+"/refs") }

// isUntrusted reports whether a control path has more than git's own commands write there.
// A link never passes, since it may lead elsewhere by the time git follows it; nor does a pipe, on which git would wait.
func (b baseline) isUntrusted(path string) bool {
	info, err := os.Lstat(path)
	name := filepath.Base(path)
	switch {
	case err != nil || name == ".git" && (info.IsDir() || info.Mode().Type() == fs.ModeSocket): // see makePlaceholder
		return false
	case name == "hooks" && info.IsDir():
		hooks, err := os.ReadDir(path)
		return err != nil && !isGone(err) || slices.ContainsFunc(hooks, func(hook os.DirEntry) bool { return filepath.Ext(hook.Name()) != ".sample" })
	case !info.Mode().IsRegular():
		return true
	}
	text := readSmallFile(path)
	switch {
	case text == nil || len(text) >= smallFileBytes:
		return true
	case len(text) == 0 || name == "hooks":
		return false
	case name == ".git":
		target, ok := strings.CutPrefix(strings.TrimSuffix(string(text), "\n"), "gitdir: ")
		return !ok || !b.staysInRoots(filepath.Dir(path), target)
	case name == "commondir":
		placeholder, _ := placeholderText(path)
		return string(text) != "../..\n" && string(text) != placeholder
	}
	return !b.hasPlainSettings(filepath.Dir(path), string(text))
}

// staysInRoots reports whether a path in one of git's files leads to a folder that is watched, and without a link.
// Elsewhere it could lead to the sandbox's caches, which the session can write too.
func (b baseline) staysInRoots(dir, target string) bool {
	path := resolve(dir, target)
	_, err := statWithoutLinks(unix.AT_FDCWD, path)
	isPlain := target == filepath.Clean(target) && !strings.ContainsAny(target, "\x00\r\n")
	return isPlain && isWithinAny(path, b.roots) && (err == nil || errors.Is(err, fs.ErrNotExist))
}

var (
	// plainSetting matches the keys that git init, clone, submodule and worktree write, and some that tests often set. None names a program.
	plainSetting = regexp.MustCompile(`^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf|sparsecheckout(cone)?)|` +
		`index\.sparse|extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees)|user\.(name|email)|(commit|tag)\.gpgsign|gc\.auto|init\.defaultbranch|` +
		`(pull|branch\..*)\.rebase|remote\..*\.(url|fetch|tagopt|mirror|promisor|partialclonefilter)|branch\..*\.(remote|merge)|submodule\.(.*\.url|(.*\.)?active))$`)
	sectionLine = regexp.MustCompile(`^\[([A-Za-z]+)(?: "([^"\\\x00\r]*)")?\]$`)
	settingLine = regexp.MustCompile(`^([A-Za-z]+) ?= ?([^\\\x00\r]*)$`)
)

// hasPlainSettings reads only the simple lines that git itself writes, so that git cannot take the text to mean anything else.
func (b baseline) hasPlainSettings(gitDir, text string) bool {
	section := ""
	for line := range strings.Lines(text) {
		line = strings.Trim(line, " \t\n")
		header, setting := sectionLine.FindStringSubmatch(line), settingLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			section = strings.ToLower(header[1]) + "."
			if strings.Contains(line, `"`) {
				section += header[2] + "."
			}
		case setting == nil:
			return false
		case section+strings.ToLower(setting[1]) == "core.worktree": // where a checkout writes
			if strings.ContainsAny(setting[2], "\"#;\t") || setting[2] != strings.TrimSpace(setting[2]) || !b.staysInRoots(gitDir, setting[2]) {
				return false
			}
		case !plainSetting.MatchString(section + strings.ToLower(setting[1])):
			return false
		}
	}
	return true
}

// longestFolder leaves room, in Linux's 4,096 bytes for a path, for a folder's name and a repository's files.
const longestFolder = 3500

// disarm sets aside for good what the host's git would obey, once nothing of the session runs, and tells the user.
// If another session still runs there, it leaves the links through which that one finds its hooks and settings.
func (b baseline) disarm(isShared bool, notify func(string)) (err error) {
	var mu sync.Mutex
	var hasRenamed atomic.Bool
	report := func(path, aside string, cause error) {
		mu.Lock()
		defer mu.Unlock()
		if cause == nil {
			notify(fmt.Sprintf("The session made %s, which git would obey. It is now %s; read it before you rename it back.", path, aside))
		} else if !isGone(cause) {
			err = errors.Join(err, fmt.Errorf("the session made %s, which git would obey; remove it: %w", path, cause))
		}
	}
	visit := func(dir string, entries []entry, err error) (enter []string, _ error) {
		if len(dir) > longestFolder { // the project's index then no longer leads git there
			aside, err := setAside(dir)
			report(dir, aside, err)
			return nil, nil
		} else if b.isHidden(dir) {
			return nil, nil
		}
		if (errors.Is(err, fs.ErrPermission) || unix.Access(dir, unix.X_OK) != nil) && addMode(dir, 0o700) == nil {
			entries, _ = list(dir, make([]byte, listingBytes))
		}
		for _, e := range entries {
			if e.kind == unix.DT_DIR {
				enter = append(enter, e.name)
			} else if e.kind == unix.DT_LNK && !isShared && isInsideLink(dir+"/"+e.name) {
				aside, err := removeInsideLink(dir + "/" + e.name)
				report(dir+"/"+e.name, aside, err)
			}
		}
		if !slices.ContainsFunc(entries, func(e entry) bool { return isRepositoryName(e.name) }) {
			return enter, nil
		}
		for _, path := range b.controlPaths(dir) {
			if !isInsideLink(path) && b.isUntrusted(path) {
				aside, err := setAside(path)
				report(path, aside, err)
				if err == nil {
					hasRenamed.Store(true)
				}
			}
		}
		return enter, nil
	}
	for isDue := true; isDue; isDue = hasRenamed.Swap(false) { // what is set aside may have further repositories, or be named by one
		for _, root := range b.roots {
			_ = walk(root, visit) // visit returns no error
		}
	}
	return err
}
