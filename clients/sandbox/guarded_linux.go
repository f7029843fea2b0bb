package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// guardedPaths are the hidden and protected paths of the host, as they were when the session began. They are watched,
// since Linux drops a mount when the host replaces the file under it, as many editors do to save.
type guardedPaths map[string]*guardedFile

type guardedFile struct {
	// handle keeps the file's inode from being given to a new file.
	handle *os.File
	info   fs.FileInfo
	// mustStay is false for a secret, which the session may move along with its folder.
	mustStay bool
}

func (g guardedPaths) add(path string, mustStay bool) error {
	if g[path] != nil {
		return nil
	}
	handle, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	info, err := handle.Stat()
	if err != nil {
		return errors.Join(err, handle.Close())
	}
	g[path] = &guardedFile{handle, info, mustStay}
	return nil
}

func (g guardedPaths) check() error {
	for path, before := range g {
		if now, err := os.Lstat(path); err == nil && !os.SameFile(before.info, now) || err != nil && before.mustStay {
			return fmt.Errorf("%s was replaced or removed, so it was no longer hidden or protected", path)
		}
	}
	return nil
}

func (g guardedPaths) close() {
	for _, f := range g {
		_ = f.handle.Close() // nothing was read or written
	}
}
