package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A mount puts a file or a folder of the host at a path inside.
type mount struct {
	path   string
	source string
	// origin is the user's file or folder that it shows, of which source may be a copy. It is empty for the sandbox's own.
	origin string
	kind   mountKind
}

type mountKind int

const (
	readOnly mountKind = iota
	writable
	memory  // a tmpfs, with no source
	mask    // source is empty, and nobody may open it
	symlink // source is the link's target
)

// A mountTable is the whole file system inside, by path.
type mountTable map[string]mount

func (t mountTable) add(m mount) { t[m.path] = m }

// sorted puts each mount after those above it.
func (t mountTable) sorted() []mount {
	return slices.SortedFunc(maps.Values(t), func(a, b mount) int { return strings.Compare(a.path, b.path) })
}

// at returns the mount that would show a path just as it is shown now. It is false where nothing holds the path.
func (t mountTable) at(path string) (mount, bool) {
	for above := path; above != "/"; above = filepath.Dir(above) {
		m, ok := t[above]
		if !ok {
			continue
		}
		m.path, m.source = path, m.source+path[len(above):]
		if m.origin != "" {
			m.origin += path[len(above):]
		}
		return m, true
	}
	return mount{}, false
}

// showing returns the places inside at which a path of the host can be seen.
func (t mountTable) showing(origin string) (places []mount) {
	for _, m := range t {
		if m.origin == "" || !isWithin(origin, m.origin) {
			continue
		}
		if place, _ := t.at(m.path + origin[len(m.origin):]); place.origin == origin {
			places = append(places, place)
		}
	}
	return places
}

// inMemory returns the paths of the tmpfs mounts.
func (t mountTable) inMemory() (paths []string) {
	for path, m := range t {
		if m.kind == memory {
			paths = append(paths, path)
		}
	}
	return paths
}

// removeUnder removes the mounts below a path.
func (t mountTable) removeUnder(path string) {
	maps.DeleteFunc(t, func(below string, _ mount) bool { return below != path && isWithin(below, path) })
}

// pinParents mounts each writable folder above a path on itself. A mount point cannot be renamed,
// so nothing else can then be put at the path.
func (t mountTable) pinParents(path string) error {
	parent := filepath.Dir(path)
	if parent == "/" {
		return nil
	} else if err := t.pinParents(parent); err != nil {
		return err
	}
	m, ok := t.at(parent)
	if _, isMounted := t[parent]; isMounted || !ok || m.kind != writable && m.kind != memory {
		return nil
	} else if m.kind == memory {
		t.add(mount{path: parent, kind: memory})
		return nil
	}
	if err := os.Mkdir(m.source, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Lstat(m.source); err != nil || !info.IsDir() { // an earlier session may have left a link in a cache
		return fmt.Errorf("%s is not a folder; remove it", m.source)
	}
	t.add(m)
	return nil
}

// checkMountPoint refuses a path that goes through a link which an earlier session left in a cache.
// Bubblewrap would follow that to make the mount point, while it can still see the host's files.
func (t mountTable) checkMountPoint(path string) error {
	for ; path != "/"; path = filepath.Dir(path) {
		above, ok := t.at(filepath.Dir(path))
		if !ok || above.kind != writable || above.origin != "" {
			continue
		}
		source := filepath.Join(above.source, filepath.Base(path))
		if _, err := os.Readlink(source); err == nil {
			return fmt.Errorf("%s is a link, where the sandbox needs a file or a folder; remove it", source)
		}
	}
	return nil
}

// isWithin reports whether a path is a folder, or is under it. Both are clean and absolute.
func isWithin(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

func isWithinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return isWithin(path, folder) })
}

// outermost returns, in order, the paths that are under no other.
func outermost(paths []string) (outer []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !isWithinAny(path, outer) {
			outer = append(outer, path)
		}
	}
	return outer
}
