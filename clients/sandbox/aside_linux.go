package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// untrusted ends the name of a file that a session made, and that a program of the host would have obeyed.
const untrusted = ".untrusted"

// insideRoot is a link to / that exists only in a sandbox. So a link that goes through it leads nowhere on the host.
const insideRoot = runFolder + "/inside"

// inFolder calls a function with a short path to a folder, which stays that folder whatever a session moves meanwhile.
// It follows no link, so that a session cannot have a change made outside the project.
func inFolder(dir string, do func(fixed string) error) error {
	fd, err := openWithoutLinks(unix.AT_FDCWD, dir, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	folder := os.NewFile(uintptr(fd), dir)
	return errors.Join(do(pathOf(folder)), folder.Close())
}

// addMode gives a folder's owner some rights, which a session may have taken away.
func addMode(dir string, rights fs.FileMode) error {
	return inFolder(dir, func(fixed string) error {
		info, err := os.Stat(fixed)
		if err != nil || info.Mode()&rights == rights {
			return err
		}
		return os.Chmod(fixed, info.Mode()|rights)
	})
}

// changeBeside is inFolder for the folder that has a path, which it first makes writable.
func changeBeside(path string, do func(fixed, name string) error) error {
	_ = addMode(filepath.Dir(path), 0o300) // if that matters, the change fails
	return inFolder(filepath.Dir(path), func(fixed string) error { return do(fixed+"/", filepath.Base(path)) })
}

// freeName returns a name that ends in .untrusted, and that nothing in a folder has.
func freeName(fixed, name string) string {
	name = name[:min(len(name), 200)]
	if exists(fixed + name + untrusted) {
		name += "." + rand.Text()[:8]
	}
	return name + untrusted
}

// setAside renames a file so that no program obeys it, and returns its new name.
func setAside(path string) (aside string, _ error) {
	err := changeBeside(path, func(fixed, name string) error {
		aside = freeName(fixed, name)
		return os.Rename(fixed+name, fixed+aside)
	})
	return aside, err
}

// keepInside sets a file or a folder aside, and in the same step leaves a link to it that works only in a sandbox.
// Git inside goes on reading and writing it through that link, while git outside finds nothing.
func keepInside(path string) error {
	err := changeBeside(path, func(fixed, name string) error {
		aside := freeName(fixed, name)
		target := insideRoot + filepath.Dir(path) + "/" + aside
		if os.Symlink(target, fixed+aside) == nil {
			if unix.Renameat2(unix.AT_FDCWD, fixed+name, unix.AT_FDCWD, fixed+aside, unix.RENAME_EXCHANGE) == nil {
				return nil
			}
			_ = os.Remove(fixed + aside) // some file systems cannot exchange
		}
		if err := os.Rename(fixed+name, fixed+aside); err != nil {
			return err
		}
		_ = os.Symlink(target, fixed+name) // the host is safe without it
		return nil
	})
	if isGone(err) {
		return nil
	}
	return err
}

func isInsideLink(path string) bool {
	target, _ := os.Readlink(path) // it may be no link
	return isWithin(target, insideRoot)
}

// repointInsideLink mends the link in a repository that has been moved or copied.
func repointInsideLink(path string) {
	target, _ := os.Readlink(path) // it may have gone
	want := insideRoot + filepath.Dir(path) + "/" + filepath.Base(target)
	if target == want || !strings.HasSuffix(target, untrusted) {
		return
	}
	_ = changeBeside(path, func(fixed, name string) error { // the host is safe either way
		temp := fixed + ".precept-" + rand.Text()
		return errors.Join(os.Symlink(want, temp), os.Rename(temp, fixed+name))
	})
}

// removeInsideLink returns the name of what the link led to.
func removeInsideLink(path string) (aside string, _ error) {
	target, _ := os.Readlink(path) // then removing it fails too
	return filepath.Base(target), changeBeside(path, func(fixed, name string) error { return os.Remove(fixed + name) })
}
