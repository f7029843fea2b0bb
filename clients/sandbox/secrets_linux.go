package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// findings are what a scan finds in the folders that a session can write. All are real paths of the host.
type findings struct {
	mu sync.Mutex
	// named are hidden for what they are called or what they hold, so a later scan finds them wherever they are moved.
	named []string
	// placed are hidden for where they are, such as a link's target, so their folders must not be renamed.
	placed []string
	// links are symbolic links with a secret's name.
	links []string
	// gitDirs are the folders in which git keeps a repository, and workTrees those that have a .git.
	gitDirs, workTrees []string
	// heads are the folders that have a HEAD, and so could become repositories.
	heads []string
	// settings are the files that may have tokens among their settings.
	settings []string
	// linked are the hidden files that have further names, by inode.
	linked map[uint64]fs.FileInfo
}

func (f *findings) add(list *[]string, path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = append(*list, path)
}

func (f *findings) hidden() []string { return slices.Concat(f.named, f.placed) }

// scan finds the secrets and the repositories under some roots. The private paths are hidden whatever their names.
// It starts a watch on each folder before it lists it.
func scan(roots, private []string, hides func(name string) bool, w *watch) (*findings, error) {
	f := &findings{placed: slices.Clone(private)}
	for _, root := range roots {
		if err := w.add(root, 0); err != nil {
			return nil, err
		} else if err := walk(root, f.visitor(private, hides, w)); err != nil {
			return nil, err
		}
	}
	for _, link := range f.links {
		target, err := filepath.EvalSymlinks(link)
		if err == nil && !slices.ContainsFunc(roots, func(root string) bool { return isWithin(root, target) }) {
			f.placed = append(f.placed, target)
		}
	}
	return f, f.addHardLinks(roots)
}

func (f *findings) visitor(private []string, hides func(string) bool, w *watch) visitor {
	return func(dir string, entries []entry, err error) (enter []string, _ error) {
		switch {
		case slices.Contains(private, dir):
			return nil, nil
		case errors.Is(err, fs.ErrPermission) || isDataFolder(entries): // its owner could make the first readable again
			f.add(&f.named, dir)
			return nil, nil
		case err != nil:
			return nil, err
		}
		f.addRepository(dir, entries)
		for _, e := range entries {
			switch {
			case e.kind == unix.DT_SOCK && e.name == ".git": // see makePlaceholder
			case e.kind == unix.DT_SOCK || e.kind == unix.DT_FIFO: // a process of the host may be at the other end
				f.add(&f.named, dir+"/"+e.name)
			case hides(e.name):
				if e.kind == unix.DT_LNK {
					f.add(&f.links, dir+"/"+e.name)
				} else {
					f.add(&f.named, dir+"/"+e.name)
				}
			case e.kind == unix.DT_DIR:
				enter, err = append(enter, e.name), errors.Join(err, w.add(dir+"/"+e.name, 0))
			case isSettingsFile(dir, e.name):
				f.add(&f.settings, dir+"/"+e.name)
			}
		}
		return enter, err
	}
}

// addRepository notes a folder if git would take it for a repository or a work tree.
func (f *findings) addRepository(dir string, entries []entry) {
	if hasNames(entries, "HEAD") {
		f.add(&f.heads, dir)
	}
	if hasNames(entries, "HEAD") && (hasNames(entries, "objects", "refs") || hasNames(entries, "commondir")) {
		f.add(&f.gitDirs, dir)
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.name == ".git" && e.kind != unix.DT_SOCK }) {
		f.add(&f.workTrees, dir)
	}
}

// isDataFolder recognizes the embedded store of a Precept server, under any name.
func isDataFolder(entries []entry) bool { return hasNames(entries, "ACKNOWLEDGED", "LOCK") }

// addHardLinks hides the other names of hidden files. It walks again only if one of them has any.
func (f *findings) addHardLinks(roots []string) error {
	hidden := f.hidden()
	linked := map[uint64]fs.FileInfo{}
	f.linked = linked
	for _, path := range hidden {
		if info, err := os.Lstat(path); err == nil && info.IsDir() && !isWithinAny(path, roots) {
			continue
		}
		_ = filepath.WalkDir(path, func(name string, _ fs.DirEntry, _ error) error { // the function returns no error
			if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() && statOf(info).Nlink > 1 {
				linked[statOf(info).Ino] = info
			}
			return nil
		})
	}
	if len(linked) == 0 {
		return nil
	}
	for _, root := range roots {
		err := walk(root, func(dir string, entries []entry, _ error) (enter []string, _ error) { // the first walk has dealt with errors
			for _, e := range entries {
				if e.kind != unix.DT_DIR && linked[e.inode] == nil || slices.Contains(hidden, dir+"/"+e.name) {
					continue
				}
				if e.kind == unix.DT_DIR {
					enter = append(enter, e.name)
				} else if info, err := os.Lstat(dir + "/" + e.name); err == nil && os.SameFile(info, linked[e.inode]) {
					f.add(&f.named, dir+"/"+e.name)
				}
			}
			return enter, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// programFolders hold installed programs. They are too large to look through at each start, but for their settings.
var programFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/nix", "/snap", "/home/linuxbrew"}

// systemSecrets returns what must be hidden in a path that can be read: the host's sockets, and what not every user may read.
// A read-only mount stops neither a connection to a socket, nor root from opening its own files.
func systemSecrets(path, home string) (secrets []string) {
	roots := []string{path}
	if info, err := os.Lstat(path); err == nil && info.IsDir() && (isWithin(path, home) || isWithinAny(path, programFolders)) {
		roots = []string{path + "/etc", path + "/local/etc", path + "/var", path + "/local/var"}
	}
	checksModes := os.Geteuid() == 0 && !isWithin(path, home)
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error { // what cannot be listed here cannot be inside
			if err != nil || d.Type() == fs.ModeSymlink {
				return nil
			}
			isSecret := !d.IsDir() && !d.Type().IsRegular()
			if checksModes && !isSecret {
				info, err := d.Info()
				isSecret = err == nil && info.Mode()&0o004 == 0
			}
			if isSecret {
				secrets = append(secrets, name)
			}
			if isSecret && d.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
	}
	return secrets
}
