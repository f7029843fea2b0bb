package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A monitor follows what appears in the folders that a session can write, from the first scan on.
// It keeps new repositories from the host's git, and finds the secrets that the scan did not.
type monitor struct {
	*layout

	mu sync.Mutex
	// repositories are the folders that have a HEAD or a .git.
	repositories map[string]bool
	// secrets have appeared, or have been moved, since they were last taken.
	secrets []string
}

func newMonitor(l *layout) *monitor {
	m := &monitor{layout: l, repositories: map[string]bool{}}
	for _, dir := range slices.Concat(l.found.workTrees, l.found.heads) {
		m.repositories[dir] = true
	}
	return m
}

// confirmScan makes sure, once the mounts are in place, that the scan has missed no secret, as it could have if
// another session moved a folder meanwhile. It goes on until it has looked through every folder where it now is.
func (m *monitor) confirmScan() error {
	const rounds = 100
	for range rounds {
		hadMoves, err := m.catchUp()
		switch {
		case err != nil:
			return err
		case len(m.secrets) > 0:
			return fmt.Errorf("%s changed while the sandbox was being built, so nothing was run; try again", m.secrets[0])
		case !hadMoves:
			return nil
		}
	}
	return errors.New("the project's folders kept moving while the sandbox was being built, so nothing was run; try again")
}

// batchTime is how long events gather, so that a build does not wake this process for each file.
const batchTime = 2 * time.Millisecond

// start follows the changes until the sandbox has ended. The channel has an error if it cannot keep the host safe.
func (m *monitor) start(b *box, notices io.Writer) (failed <-chan error, stop func()) {
	failure, stopped := make(chan error, 1), make(chan struct{})
	texts := make(chan string, maxNotices) // so that an output that nobody reads does not hold up the watch
	go func() {
		for text := range texts {
			_, _ = fmt.Fprintln(notices, text) // there is nowhere to report a failure
		}
	}()
	go func() {
		if err := m.follow(b.ended, b.root, texts); err != nil {
			failure <- err
		}
		close(texts)
		close(stopped)
	}()
	return failure, func() {
		m.watch.interrupt()
		<-stopped
	}
}

const maxNotices = 5

// follow gets the sandbox's root folder, through which it sees whether a secret is hidden.
func (m *monitor) follow(done <-chan struct{}, root *os.File, notices chan<- string) error {
	told := map[string]bool{}
	for nextCheck := time.Now().Add(checkInterval); ; {
		m.watch.wait(nextCheck)
		select {
		case <-done:
			return nil
		default:
		}
		_, err := m.catchUp()
		if err == nil && !time.Now().Before(nextCheck) {
			err = m.checkAgain()
			nextCheck = time.Now().Add(checkInterval)
		}
		if err != nil {
			return err
		}
		for _, path := range m.secrets {
			inside, err := statWithoutLinks(int(root.Fd()), "."+path)
			isOpen := err == nil && inside.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 && inside.Mode&unix.S_IFMT != unix.S_IFLNK
			if isOpen && !told[path] && len(told) < maxNotices && m.isSecret(filepath.Dir(path), entry{name: filepath.Base(path)}) {
				told[path] = true
				notices <- fmt.Sprintf("%q is new, so this session can read it. If you put a secret there, start a new session.", path)
			}
		}
		m.secrets = nil
		time.Sleep(batchTime)
	}
}

// catchUp deals with the events so far. It reports whether a folder had been moved.
func (m *monitor) catchUp() (hadMoves bool, _ error) {
	events, lost := m.watch.events()
	folders, touched := map[string]bool{}, map[string]bool{}
	if lost != nil {
		hadMoves = true
		for _, root := range m.roots {
			folders[root] = true
		}
	}
	for _, e := range events {
		path := e.dir + "/" + e.name
		if isWithinAny(path, m.Private) {
			continue
		}
		if m.isSecret(e.dir, entry{name: e.name}) {
			m.secrets = append(m.secrets, path)
		}
		if e.isFolder {
			folders[path], hadMoves = true, hadMoves || e.isMove
		}
		if isRepositoryName(e.name) || m.repositories[e.dir] {
			touched[e.dir] = true
		} else if filepath.Base(e.dir) == "hooks" {
			touched[filepath.Dir(e.dir)] = true
		}
	}
	for dir := range touched {
		if err := m.checkRepository(dir); err != nil {
			return hadMoves, err
		}
	}
	for dir := range folders {
		if err := m.enter(dir); err != nil {
			return hadMoves, err
		}
	}
	return hadMoves, nil
}

// checkAgain finds what gives no event: a write through a hard link or a memory map, or a folder that can be entered again.
func (m *monitor) checkAgain() (err error) {
	for _, dir := range m.watch.takeClosed() {
		err = errors.Join(err, m.enter(dir))
	}
	for _, dir := range slices.Collect(maps.Keys(m.repositories)) {
		err = errors.Join(err, m.checkRepository(dir))
	}
	return err
}

// enter watches and looks through a folder that is new at its path, with all that is under it.
func (m *monitor) enter(top string) error {
	if err := m.watch.add(top, 0); err != nil {
		return err
	}
	return walk(top, func(dir string, entries []entry, err error) (enter []string, _ error) {
		switch {
		case m.baseline.isHidden(dir):
			m.addSecret(dir)
			return nil, nil
		case len(dir) > longestFolder:
			return nil, fmt.Errorf("%.100s… is too deep to be watched", dir)
		case errors.Is(err, fs.ErrPermission):
			if unix.Access(dir, unix.X_OK) == nil { // git needs no listing to enter it
				_ = addMode(dir, 0o400) // another user's stays closed, to the session too
			}
			m.addSecret(dir)
			m.watch.addClosed(dir)
			return nil, nil
		case err != nil:
			return nil, err
		case isDataFolder(entries):
			m.addSecret(dir)
		}
		for _, e := range entries {
			if m.isSecret(dir, e) {
				m.addSecret(dir + "/" + e.name)
			}
			if e.kind == unix.DT_DIR {
				enter, err = append(enter, e.name), errors.Join(err, m.watch.add(dir+"/"+e.name, 0))
			}
		}
		if slices.ContainsFunc(entries, func(e entry) bool { return isRepositoryName(e.name) }) {
			err = errors.Join(err, m.checkRepository(dir))
		}
		return enter, err
	})
}

// isSecret reports whether a scan would now hide a name, or some of what is in it.
func (m *monitor) isSecret(dir string, e entry) bool {
	if m.hides(e.name) || m.found.linked[e.inode] != nil || e.name != ".git" && (e.kind == unix.DT_SOCK || e.kind == unix.DT_FIFO) {
		return true
	} else if !isSettingsFile(dir, e.name) {
		return false
	}
	_, hasTokens := withoutTokens(dir + "/" + e.name)
	return hasTokens
}

func (m *monitor) addSecret(path string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.secrets = append(m.secrets, path)
}

// isRepositoryName is true for the names without one of which a folder is nothing to git.
func isRepositoryName(name string) bool {
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "HEAD")
}

// checkRepository keeps from the host's git what it would obey in a folder. A disposable session writes to no folder that git knows.
func (m *monitor) checkRepository(dir string) error {
	mayHave := func(name string) bool { // a folder that is closed for now may have anything
		_, err := os.Lstat(dir + "/" + name)
		return !isGone(err)
	}
	isRepository := !m.Disposable && (mayHave("HEAD") || mayHave(".git"))
	m.mu.Lock()
	if isRepository {
		m.repositories[dir] = true
	} else {
		delete(m.repositories, dir)
	}
	m.mu.Unlock()
	paths := m.baseline.controlPaths(dir)
	if !isRepository || len(paths) == 0 {
		return nil
	}
	err := m.watch.add(dir, unix.IN_MODIFY)
	for _, path := range paths {
		if isInsideLink(path) {
			repointInsideLink(path)
		} else if m.baseline.isUntrusted(path) {
			err = errors.Join(err, keepInside(path))
		}
	}
	return err
}
