package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

// A change is something that a session needs on the host, and that must be undone once no session needs it.
type change struct {
	Kind         changeKind
	Path, Detail string
}

type changeKind string

const (
	placeholder changeKind = "placeholder"
	keptLink    changeKind = "link"          // Detail is its target
	skippedFile changeKind = "skip-worktree" // Path is a work tree, and Detail a file in it
	madeCgroup  changeKind = "cgroup"

	// These make up a [baseline].
	writableRoot  changeKind = "root"
	oldRepository changeKind = "repository"
	oldWorkTree   changeKind = "work tree"
	hiddenFolder  changeKind = "hidden folder" // Path is its name, and Detail its device and inode
)

// A journal is a session's folder on the host, with the list of its changes. The session holds a lock on that list,
// so the next one can tell a session that runs from one that was killed, and clear up after the second.
type journal struct {
	folder string
	git    string
	notify func(text string)
	file   *os.File
	// isClosing has the next change give up the lock on the file, so that it is this session that clears up after itself.
	isClosing bool
	// held are the changes of the sessions that run, and those that are postponed. It is current only within change.
	held map[change]bool
	// postponed is why the last change could not yet take some skip-worktree bits off.
	postponed error
}

// newJournalFolder stands for a journal's folder until that is made.
func newJournalFolder(state string) string { return filepath.Join(state, "sessions", "new") }

func openJournal(s *Session, git string) (*journal, error) {
	j := &journal{folder: newJournalFolder(s.State), git: git, notify: s.Notify}
	sessions := filepath.Dir(j.folder)
	if err := os.MkdirAll(sessions, 0o700); err != nil {
		return nil, err
	}
	err := j.change(func() (err error) {
		if j.folder, err = os.MkdirTemp(sessions, ""); err != nil {
			return err
		}
		j.file, err = lockFile(j.path("changes"), unix.LOCK_EX)
		return err
	})
	if err != nil {
		return nil, err
	}
	return j, nil
}

func (j *journal) path(name string) string { return filepath.Join(j.folder, name) }

// change runs a function while no other session changes or undoes anything. It first clears up after the sessions that have ended.
func (j *journal) change(do func() error) error {
	sessions := filepath.Dir(j.folder)
	lock, err := lockFile(sessions+".lock", unix.LOCK_EX)
	if err != nil {
		return err
	}
	if j.isClosing {
		_ = unix.Flock(int(j.file.Fd()), unix.LOCK_UN) // closing the file would not do, since the keeper has it open too
	}
	ended, err := j.undoEnded(sessions)
	if err == nil {
		err = do()
	}
	err = errors.Join(err, lock.Close())
	for _, folder := range ended {
		removeTree(folder)
	}
	return err
}

// record notes a change before it is made.
func (j *journal) record(c change) error {
	line, err := json.Marshal([][]byte{[]byte(c.Kind), []byte(c.Path), []byte(c.Detail)}) // a path need not be UTF-8
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
	}
	return err
}

func (j *journal) isHeld(c change) bool { return j.held[c] }

// close undoes the changes that no other session needs, and removes the session's folder.
func (j *journal) close() error {
	ownChanges := readChanges(j.path("changes"))
	j.isClosing = true
	err := errors.Join(j.change(func() error { return nil }), j.file.Close())
	if slices.ContainsFunc(ownChanges, func(c change) bool { return c.Kind == skippedFile }) {
		err = errors.Join(err, j.postponed)
	}
	return err
}

// undoEnded returns the folders of the sessions that have ended.
func (j *journal) undoEnded(sessions string) (ended []string, _ error) {
	entries, err := os.ReadDir(sessions)
	if err != nil {
		return nil, err
	}
	j.held, j.postponed = map[change]bool{}, nil
	var left []change
	var baselines []baseline
	var locks []*os.File
	for _, e := range entries {
		folder := filepath.Join(sessions, e.Name())
		name := filepath.Join(folder, "changes")
		lock, err := lockFile(name, unix.LOCK_EX|unix.LOCK_NB)
		switch {
		case errors.Is(err, unix.EWOULDBLOCK):
			for _, c := range readChanges(name) {
				j.held[c] = true
			}
		case err == nil:
			changes := readChanges(name)
			left, ended = append(left, changes...), append(ended, folder)
			baselines, locks = append(baselines, baselineOf(changes)), append(locks, lock)
		case !errors.Is(err, fs.ErrNotExist): // otherwise another session is removing it
			return nil, err
		}
	}
	for _, b := range baselines {
		isShared := slices.ContainsFunc(b.roots, func(root string) bool { return j.isHeld(change{Kind: writableRoot, Path: root}) })
		err = errors.Join(err, b.disarm(isShared, j.notify))
	}
	err = errors.Join(err, j.undo(slices.DeleteFunc(left, j.isHeld), ended))
	for _, lock := range locks { // only now, so that nothing is forgotten if this process is killed meanwhile
		err = errors.Join(err, lock.Truncate(0), lock.Close())
	}
	return ended, err
}

func (j *journal) undo(changes []change, ended []string) (err error) {
	skipped := map[string][]string{}
	for _, c := range changes {
		if real, _ := filepath.EvalSymlinks(filepath.Dir(c.Path)); real != filepath.Dir(c.Path) || isWithinAny(c.Path, ended) {
			continue // its folder has gone, or is a disposable copy
		}
		switch c.Kind {
		case placeholder:
			removePlaceholder(c.Path)
		case keptLink:
			err = errors.Join(err, restoreLink(c.Path, c.Detail))
		case skippedFile:
			skipped[c.Path] = append(skipped[c.Path], c.Detail)
		case madeCgroup:
			_ = os.Remove(c.Path) // an empty cgroup that stays does no harm
		}
	}
	for workTree, files := range skipped {
		if cause := (git{program: j.git, scratch: ended[0]}).unskip(workTree, files); cause != nil {
			j.postponed = fmt.Errorf("git takes %q as unchanged until the next `precept run` can undo that: %w", files, cause)
			err = errors.Join(err, j.postpone(workTree, files))
		}
	}
	return err
}

// postpone leaves some skip-worktree bits for the next session to take off, as when a git that was killed has left the index locked.
func (j *journal) postpone(workTree string, files []string) error {
	folder, err := os.MkdirTemp(filepath.Dir(j.folder), "")
	if err != nil {
		return err
	}
	later := &journal{folder: folder}
	if later.file, err = lockFile(later.path("changes"), unix.LOCK_EX); err != nil {
		return err
	}
	for _, file := range files {
		c := change{Kind: skippedFile, Path: workTree, Detail: file}
		j.held[c], err = true, errors.Join(err, later.record(c))
	}
	return errors.Join(err, later.file.Close())
}

func readChanges(name string) (changes []change) {
	text, _ := os.ReadFile(name) // a list that is gone has no changes
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		var fields [3][]byte
		if json.UnmarshalDecode(decoder, &fields) != nil {
			return changes
		}
		changes = append(changes, change{changeKind(fields[0]), string(fields[1]), string(fields[2])})
	}
}

func lockFile(name string, how int) (*os.File, error) {
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// removeTree also removes folders that are read-only, as those of Go's modules are. The next session tries again on what stays.
func removeTree(folder string) {
	if os.RemoveAll(folder) == nil {
		return
	}
	_ = filepath.WalkDir(folder, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(folder)
}
