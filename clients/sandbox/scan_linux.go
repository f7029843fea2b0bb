package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// An entry is what a folder's listing says of one name. It costs no stat.
type entry struct {
	name  string
	inode uint64
	kind  uint8 // such as unix.DT_DIR
}

// A visitor gets a folder's entries, or the error that listing it gave, and returns the names of the folders to enter.
// It is called from several goroutines.
type visitor func(dir string, entries []entry, err error) ([]string, error)

const listingBytes = 16 << 10

// walk visits the folders under a root in parallel. It follows no link.
func walk(root string, visit visitor) error {
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	var enter func(dir string, buffer []byte) error
	enter = func(dir string, buffer []byte) error {
		entries, err := list(dir, buffer)
		if isGone(err) {
			return nil
		}
		names, err := visit(dir, entries, err)
		if err != nil {
			return err
		}
		for _, name := range names {
			child := dir + "/" + name
			if group.TryGo(func() error { return enter(child, make([]byte, listingBytes)) }) {
				continue
			}
			if err := enter(child, buffer); err != nil {
				return err
			}
		}
		return nil
	}
	group.Go(func() error { return enter(root, make([]byte, listingBytes)) })
	return group.Wait()
}

// list reads a folder. Unlike os.ReadDir, it gives the inodes, which show hard links.
func list(dir string, buffer []byte) (entries []entry, _ error) {
	fd, err := openWithoutLinks(unix.AT_FDCWD, dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer func() { _ = unix.Close(fd) }() // it was only read
	for {
		n, err := unix.Getdents(fd, buffer)
		if err != nil {
			return nil, &fs.PathError{Op: "list", Path: dir, Err: err}
		} else if n == 0 {
			return entries, nil
		}
		entries = slices.Grow(entries, n/32)
		for records := buffer[:n]; len(records) > 0; records = records[binary.NativeEndian.Uint16(records[16:]):] {
			name, _, _ := bytes.Cut(records[19:], []byte{0}) // see linux_dirent64 in getdents(2)
			e := entry{string(name), binary.NativeEndian.Uint64(records), records[18]}
			if e.kind == unix.DT_UNKNOWN { // some file systems do not say
				var stat unix.Stat_t
				if err := unix.Fstatat(fd, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return nil, &fs.PathError{Op: "stat", Path: dir + "/" + e.name, Err: err}
				}
				e.kind = uint8(stat.Mode >> 12)
			}
			if e.name != "." && e.name != ".." {
				entries = append(entries, e)
			}
		}
	}
}

func openWithoutLinks(dir int, path string, flags uint64) (fd int, _ error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// isGone reports whether an error says that there is no longer a folder at a path.
func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func exists(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil
}

func hasNames(entries []entry, names ...string) bool {
	for _, name := range names {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.name == name }) {
			return false
		}
	}
	return true
}
