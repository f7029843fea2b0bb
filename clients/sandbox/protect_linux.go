package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxLinks = 40 // as in Linux

// protectPath keeps a path from being changed, made or replaced, along with whatever links lead it to.
// Only what exists can be mounted on, so the first part that is missing gets a placeholder:
// a folder, which git does not see, unless the path must be a file.
func (l *layout) protectPath(path string, mustBeFile bool) error {
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		at, rest = filepath.Join(at, rest[0]), rest[1:]
		m, _ := l.mounts.at(at)
		canChange := m.kind == writable && m.origin == at
		source := at
		if isWithinAny(at, l.roots) {
			source = l.sourceOf(at)
		}
		info, err := os.Lstat(source)
		isMissing := errors.Is(err, fs.ErrNotExist)
		switch {
		case canChange && (isMissing || l.journal.isHeld(change{Kind: placeholder, Path: source})):
			_, isFile := placeholderText(source)
			if err := l.addPlaceholder(source, isMissing, len(rest) == 0 && (isFile || mustBeFile)); err != nil {
				return fmt.Errorf("protecting %s: %w", path, err)
			}
			l.ignored = append(l.ignored, at)
			rest = nil
		case err != nil:
			return nil // the session cannot reach it either
		case info.Mode().Type() == fs.ModeSymlink:
			target, err := os.Readlink(source)
			links++
			if err = errors.Join(err, l.keepLink(at)); err != nil || links > maxLinks {
				return errors.Join(fmt.Errorf("%s cannot be protected, since its links cannot be followed", path), err)
			}
			at, rest = filepath.Dir(at), append(strings.Split(target, "/"), rest...)
			if filepath.IsAbs(target) {
				at = "/"
			}
		case !info.IsDir():
			rest = nil
		}
	}
	m, _ := l.mounts.at(at)
	if m.kind != writable || m.origin != at {
		return nil
	}
	m.kind = readOnly
	l.mounts.add(m)
	return l.guarded.add(m.source, true)
}

// keepLink guards a symbolic link, which cannot be mounted on: if it is replaced, the session ends, and it is put back.
func (l *layout) keepLink(path string) error {
	m, _ := l.mounts.at(path)
	if m.kind != writable || m.origin != path {
		return nil
	}
	target, err := os.Readlink(m.source)
	if err != nil {
		return err
	}
	return errors.Join(l.guarded.add(m.source, true), l.mounts.pinParents(path), l.journal.record(change{Kind: keptLink, Path: m.source, Detail: target}))
}

// addPlaceholder makes a placeholder, or shares the one that another session has made.
func (l *layout) addPlaceholder(path string, isMissing, isFile bool) error {
	if err := l.journal.record(change{Kind: placeholder, Path: path}); err != nil || !isMissing {
		return err
	}
	return makePlaceholder(path, isFile)
}

// makePlaceholder makes what means the same as nothing to the programs that look at a path.
func makePlaceholder(path string, isFile bool) error {
	text, _ := placeholderText(path)
	switch {
	case filepath.Base(path) == ".git": // Go would take a folder for a repository, and git would refuse a file
		return unix.Mknod(path, unix.S_IFSOCK|0o600, 0)
	case !isFile:
		return os.Mkdir(path, 0o755)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

func placeholderText(path string) (text string, isFile bool) {
	switch name := filepath.Base(path); {
	case name == "commondir":
		return "./\n", true
	case name == ".mcp.json":
		return `{"mcpServers": {}}` + "\n", true
	case filepath.Ext(name) == ".json":
		return "{}\n", true
	default:
		return "", slices.Contains([]string{"config", "config.worktree"}, name) || filepath.Ext(name) == ".md"
	}
}

// removePlaceholder leaves one that the user has since filled, or replaced with a link.
func removePlaceholder(path string) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() == fs.ModeSymlink {
		return
	}
	if info.Mode().IsRegular() {
		want, _ := placeholderText(path)
		if text, err := os.ReadFile(path); err != nil || string(text) != want {
			return
		}
	}
	_ = os.Remove(path) // it fails on a folder that is not empty
}

func restoreLink(path, target string) error {
	if now, _ := os.Readlink(path); now == target {
		return nil
	} else if _, err := setAside(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if isWithin(target, insideRoot) { // it was only for another session, see keepInside
		return nil
	}
	return os.Symlink(target, path)
}
