package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A watch tells of the names that appear in some folders, through inotify. Linux keeps the events until they are read.
type watch struct {
	fd int
	// file is the same descriptor, for waiting on it.
	file   *os.File
	buffer []byte

	mu sync.Mutex
	// folders has the path at which each watched folder was last seen.
	folders map[int32]string
	// closed are the folders that could not be watched or listed, for their modes or those above them.
	closed []string
}

// An event is a name that was made, moved in or written to.
type event struct {
	dir, name string
	isFolder  bool
	isMove    bool
}

// errEventsLost says that more has happened than Linux could keep, so that every folder must be looked at again.
var errEventsLost = errors.New("too many files changed at once")

func newWatch() (*watch, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("the project cannot be watched (%w), so nothing was run; raise the sysctl fs.inotify.max_user_instances", err)
	}
	return &watch{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), buffer: make([]byte, 64<<10), folders: map[int32]string{}}, nil
}

// add watches a folder for new names, and for the further events given. Call it before listing the folder, so that
// nothing falls between the two.
func (w *watch) add(dir string, further uint32) error {
	id, err := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_MASK_ADD|further)
	switch {
	case errors.Is(err, unix.ENOSPC):
		return errors.New("the project has more folders than Linux will watch; raise the sysctl fs.inotify.max_user_watches")
	case isGone(err):
		return nil
	case errors.Is(err, fs.ErrPermission):
		w.addClosed(dir)
		return nil
	case err != nil:
		return &fs.PathError{Op: "watch", Path: dir, Err: err}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.folders[int32(id)] = dir
	return nil
}

func (w *watch) addClosed(dir string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = append(w.closed, dir)
}

// takeClosed returns the folders to try again.
func (w *watch) takeClosed() []string {
	closed := slices.Compact(slices.Sorted(slices.Values(w.closed)))
	w.closed = nil
	return closed
}

// wait returns once there are events, or at a deadline.
func (w *watch) wait(deadline time.Time) {
	if conn, err := w.file.SyscallConn(); err == nil && w.file.SetReadDeadline(deadline) == nil {
		_ = conn.Read(func(uintptr) bool { return w.queued() > 0 }) // the error is the deadline
	}
}

// interrupt ends a wait early.
func (w *watch) interrupt() { _ = w.file.SetReadDeadline(time.Now()) } // otherwise it ends at its deadline

// queued returns the size of the events that have not been read.
func (w *watch) queued() int {
	size, _ := unix.IoctlGetUint32(w.fd, unix.TIOCINQ) // it does not fail on inotify
	return int(size)
}

// events returns those that have come so far, without waiting.
func (w *watch) events() (events []event, lost error) {
	for left := w.queued(); left > 0; {
		n, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			return nil, errEventsLost
		}
		left -= n
		for records := w.buffer[:n]; len(records) > 0; { // see inotify_event in inotify(7)
			id, mask := int32(binary.NativeEndian.Uint32(records)), binary.NativeEndian.Uint32(records[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(records[12:])
			name := string(bytes.TrimRight(records[unix.SizeofInotifyEvent:end], "\x00"))
			records = records[end:]
			switch {
			case mask&unix.IN_Q_OVERFLOW != 0:
				lost = errEventsLost
			case mask&unix.IN_IGNORED != 0:
				delete(w.folders, id)
			case name != "" && w.folders[id] != "":
				events = append(events, event{w.folders[id], name, mask&unix.IN_ISDIR != 0, mask&unix.IN_MOVED_TO != 0})
			}
		}
	}
	return events, lost
}

func (w *watch) close() { _ = w.file.Close() } // it was only read
