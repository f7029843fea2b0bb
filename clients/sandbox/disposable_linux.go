package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyTree copies a folder with its modes, times and links. What is hidden is left empty.
func copyTree(from, to string, hidden []string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(from); err == nil && !info.IsDir() {
		return copyFile(from, to)
	} else if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	return walk(from, func(dir string, entries []entry, err error) (enter []string, _ error) {
		for _, e := range entries {
			source := dir + "/" + e.name
			target, isHidden := to+source[len(from):], slices.Contains(hidden, source)
			switch {
			case err != nil:
			case e.kind == unix.DT_DIR:
				err = os.Mkdir(target, 0o755)
				if !isHidden {
					enter = append(enter, e.name)
				}
			case e.kind == unix.DT_LNK:
				link, readErr := os.Readlink(source)
				err = errors.Join(readErr, os.Symlink(link, target))
			case e.kind != unix.DT_REG:
			case isHidden:
				err = os.WriteFile(target, nil, 0o600)
			default:
				err = copyFile(source, target)
			}
		}
		return enter, err
	})
}

// copyFile makes a new file, and follows a link at neither end. It drops the set-user-ID bit and its like.
func copyFile(from, to string) error {
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // it was only read
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// keepOutput copies the output folder's files into the real project, once nothing of the session runs.
// It returns what it left out: links, repositories, and whatever the session could not have changed.
func (l *layout) keepOutput() (leftOut []string, _ error) {
	from := l.sourceOf(l.Output)
	if !isWithinAny(l.Output, l.roots) {
		return nil, fmt.Errorf("the output is not kept, since %s could not be written", l.Output)
	}
	if real, err := filepath.EvalSymlinks(from); err != nil || real != from {
		return nil, fmt.Errorf("no output is kept, since the session left no folder at %s", l.Output)
	}
	err := filepath.WalkDir(from, func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := l.Output + name[len(from):]
		m, _ := l.mounts.at(target)
		_, headErr := os.Lstat(name + "/HEAD")
		isRepository := strings.EqualFold(d.Name(), ".git") || headErr == nil
		if m.kind != writable || isRepository || l.guarded[name] != nil || !d.IsDir() && !d.Type().IsRegular() {
			leftOut = append(leftOut, target)
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if d.IsDir() {
			return makeRealFolder(target)
		}
		return replaceFile(name, target)
	})
	return leftOut, err
}

// replaceFile leaves what is at the target as it was, unless the whole copy takes its place.
func replaceFile(from, to string) error {
	temp := filepath.Join(filepath.Dir(to), ".precept-"+rand.Text())
	err := copyFile(from, temp)
	if err == nil {
		err = os.Rename(temp, to)
	}
	if err != nil {
		_ = os.Remove(temp) // it may not have been made
	}
	return err
}

// makeRealFolder makes a folder and those above it, and refuses a path that has a link.
func makeRealFolder(path string) error {
	if path == "/" {
		return nil
	} else if err := makeRealFolder(filepath.Dir(path)); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.Mkdir(path, 0o755)
	} else if err == nil && !info.IsDir() {
		return fmt.Errorf("the output is not copied into %s, which is a link or a file; remove it", path)
	}
	return err
}
