package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// runFolder is where the sandbox's own files are inside: the hook's socket, and the settings for git and TLS.
const runFolder = "/run/precept"

// A layout turns a session's bounds into its file system.
type layout struct {
	*Session
	*bounds
	journal *journal
	git     git
	mounts  mountTable
	// roots are the user's folders that can be written.
	roots   []string
	found   *findings
	guarded guardedPaths
	// ignored are the hidden paths and the placeholders, which git must not add.
	ignored []string
	// hiddenFolders are those of the host that the session cannot have changed, wherever it moves them.
	hiddenFolders []fs.FileInfo
	// committed are the hidden files, and those shown without their tokens, that git tracks.
	committed []string
	watch     *watch
	baseline  baseline
}

func newLayout(s *Session, b *bounds, j *journal, guarded guardedPaths, w *watch) (*layout, error) {
	l := &layout{Session: s, bounds: b, journal: j, mounts: mountTable{}, guarded: guarded, watch: w}
	if err := l.findRoots(); err != nil {
		return nil, err
	}
	l.git = git{findProgram("git", l.roots), j.folder, l.sourceOf("")}
	settings := make(chan gitSettings, 1)
	go func() { settings <- l.git.settings(s.Project) }()

	var err error
	if l.found, err = scan(l.roots, s.Private, b.hides, w); err != nil {
		return nil, fmt.Errorf("looking for secret files: %w", err)
	}
	if err := l.addOwnFolders(); err != nil {
		return nil, err
	} else if err := l.addRoots(); err != nil {
		return nil, err
	} else if err := l.addReadable(); err != nil {
		return nil, err
	}
	user := <-settings
	if err := j.change(func() error { return l.guard(user) }); err != nil {
		return nil, err
	}
	if len(l.mounts.showing(s.Project)) == 0 {
		return nil, fmt.Errorf("sandbox.start was allowed, but %s can be neither read nor written; have the pack give it in the obligation write", s.Project)
	}
	return l, errors.Join(l.writeGitSettings(user), l.recordBaseline())
}

// guard adds the mounts that protect and hide.
func (l *layout) guard(user gitSettings) error {
	for _, path := range slices.Concat(l.protect, []string{".git/hooks", ".git/config"}) {
		if err := l.protectPath(filepath.Join(l.Project, path), false); err != nil {
			return err
		}
	}
	if err := l.protectRepositories(user); err != nil {
		return err
	} else if err := l.removeTokensFromSettings(); err != nil {
		return err
	}
	for _, link := range l.found.links {
		if err := l.keepLink(link); err != nil {
			return err
		}
	}
	for _, m := range l.mounts.sorted() {
		if err := l.mounts.checkMountPoint(m.path); err != nil {
			return err
		} else if m.origin == "" && m.kind == writable { // nothing relies on where a cache is
			continue
		}
		if err := l.mounts.pinParents(m.path); err != nil {
			return err
		}
	}
	if err := l.hidePaths(l.found.placed, true); err != nil {
		return err
	} else if err := l.hidePaths(l.found.named, false); err != nil {
		return err
	}
	return l.skipTrackedSecrets()
}

// findRoots resolves the paths that can be written. A linked worktree also needs its repository.
func (l *layout) findRoots() error {
	for _, path := range l.write {
		real, err := filepath.EvalSymlinks(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("the obligation write names %s, which is not there; make it", path)
		case err != nil:
			return err
		case isWithin(l.Home, real):
			return fmt.Errorf("the obligation write names %s, which holds the home folder; name a project in it", path)
		case real != path && isWithinAny(filepath.Dir(path), l.write):
			return fmt.Errorf("the obligation write names %s, a link that a session could have made; name its target", path)
		}
		l.roots = append(l.roots, real)
	}
	if isWithinAny(l.Project, l.roots) {
		if repository := repositoryElsewhere(l.Project); repository != "" {
			l.roots = append(l.roots, repository)
		}
	}
	l.roots = outermost(l.roots)
	return nil
}

// addOwnFolders adds the folders that the host does not share: home, the temporary ones and the caches.
func (l *layout) addOwnFolders() error {
	for _, path := range []string{l.Home, "/var/tmp", "/dev/shm"} {
		l.mounts.add(mount{path: path, kind: memory})
	}
	own := map[string]string{"/tmp": l.journal.path("tmp")} // on disk, since builds fill it
	for _, path := range l.caches {
		name := fmt.Sprintf("%s-%.8x", filepath.Base(path), sha256.Sum256([]byte(path)))
		own[path] = filepath.Join(l.cacheFolder(), name)
	}
	for path, source := range own {
		if err := os.MkdirAll(source, 0o700); err != nil {
			return err
		}
		l.mounts.add(mount{path: path, source: source, kind: writable})
	}
	l.mounts.add(mount{path: runFolder, source: l.journal.path("run")})
	l.mounts.add(mount{path: "/etc/hosts", source: l.journal.path("hosts")})
	hostname, _ := os.Hostname() // few programs look it up
	return errors.Join(
		os.Mkdir(l.journal.path("run"), 0o700), os.Mkdir(l.journal.path("no-folder"), 0), os.WriteFile(l.journal.path("no-file"), nil, 0),
		os.Symlink("/", l.journal.path("run/"+filepath.Base(insideRoot))),
		os.WriteFile(l.journal.path("hosts"), []byte("127.0.0.1 localhost "+hostname+"\n::1 localhost\n"), 0o600),
	)
}

func (l *layout) cacheFolder() string {
	if l.Disposable {
		return l.journal.path("caches")
	}
	return filepath.Join(l.State, "caches", fmt.Sprintf("%s-%.8x", filepath.Base(l.Project), sha256.Sum256([]byte(l.Project))))
}

func (l *layout) addRoots() error {
	for _, root := range l.roots {
		l.mounts.add(mount{path: root, source: l.sourceOf(root), origin: root, kind: writable})
		if !l.Disposable {
			continue
		}
		if err := copyTree(root, l.sourceOf(root), l.found.hidden()); err != nil {
			return fmt.Errorf("copying the project: %w", err)
		}
	}
	return nil
}

// sourceOf returns where the session's writes to a path in its roots go.
func (l *layout) sourceOf(path string) string {
	if l.Disposable {
		return l.journal.path("copy") + path
	}
	return path
}

func (l *layout) addReadable() error {
	var links [][2]string // they come last, when most of their targets are already shown
	for _, path := range slices.Sorted(slices.Values(slices.Concat(l.read, l.Setup))) {
		real, err := filepath.EvalSymlinks(path)
		switch {
		case err != nil || isWithinAny(real, l.Private):
		case isWithin(l.Home, real) || isWithinAny(real, []string{"/proc", "/dev"}):
			return fmt.Errorf("the obligation read names %s, which holds the home folder or the host's processes or devices; name only the parts that are needed", path)
		case isWithinAny(path, l.roots) || isWithinAny(real, l.roots):
			if isWithinAny(real, l.roots) && !slices.Contains(l.roots, real) {
				l.mounts.add(mount{path: real, source: l.sourceOf(real), origin: real})
			}
		case real == path:
			l.show(path, real)
		default:
			links = append(links, [2]string{path, real})
		}
	}
	for _, link := range links {
		path, real := link[0], link[1]
		l.show(real, real)
		if filepath.Dir(path) == "/" { // such as /bin
			l.mounts.add(mount{path: path, source: real, kind: symlink})
		} else {
			l.show(path, real)
		}
	}
	return nil
}

// show makes a path of the host readable at a path inside, unless a folder above it already does.
func (l *layout) show(path, real string) {
	if m, ok := l.mounts.at(path); ok && (m.origin != "" || m.kind == symlink) {
		return
	}
	l.mounts.add(mount{path: path, source: real, origin: real})
	l.found.placed = append(l.found.placed, systemSecrets(real, l.Home)...)
}

// hidePaths covers some paths of the host, wherever they can be seen, with a file or a folder that cannot be opened.
func (l *layout) hidePaths(paths []string, pin bool) error {
	for _, path := range outermost(paths) {
		for _, place := range l.mounts.showing(path) {
			info, err := os.Lstat(place.source)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			cover := mount{path: place.path, source: l.journal.path("no-file"), kind: mask}
			if info.IsDir() {
				cover.source = l.journal.path("no-folder")
				l.mounts.removeUnder(place.path)
				l.hiddenFolders = append(l.hiddenFolders, info)
			}
			l.mounts.add(cover)
			if isWithinAny(path, l.roots) {
				l.ignored = append(l.ignored, path)
			}
			if info.Mode().Type()&(fs.ModeSocket|fs.ModeNamedPipe) == 0 { // a server makes those anew at each start
				err = l.guarded.add(place.source, false)
			}
			if err == nil && pin {
				err = l.mounts.pinParents(place.path)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
