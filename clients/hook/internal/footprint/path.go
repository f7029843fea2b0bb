package footprint

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	maxLinks     = 40
	maxEntries   = 300_000 // of folders, for one call
	maxPathBytes = 4096
)

// A Path is a file or a folder, which need not exist.
type Path struct {
	// Real is absolute, with every link followed.
	Real string `json:"real"`
	// Names are the paths by which it is reached, before and after each link, with letter case folded. A deep folder
	// also has one path within it for each name that may mark a secret or a setting, such as .ssh.
	// A written file also has the instruction files that import it or link to it.
	// A path of which only the name, the size or the like is read has none.
	Names []string `json:"names"`
	// Deep is set where all that is in the folder is touched too.
	Deep bool `json:"deep,omitzero"`
}

func (p Path) same(q Path) bool {
	return p.Real == q.Real && p.Deep == q.Deep && slices.Equal(p.Names, q.Names)
}

// An extent is how much of a folder is touched.
type extent struct {
	deep         bool
	flat         bool     // only the files directly in it
	namePatterns []string // patterns, one of which a file's name must match; nil for every file
}

// Locate follows an absolute path as the kernel would, so that ".." after a link leaves the link's target.
func Locate(name string) (Path, error) {
	p := Path{Real: "/", Names: []string{fold(filepath.Clean(name))}}
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(p.Real, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, syscall.EINVAL), errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), // no link
			errors.Is(err, syscall.ENAMETOOLONG) && len(filepath.Base(next)) > 255: // no file can have that name
			p.Real = next
			continue
		case err != nil:
			return p, err
		case links == maxLinks:
			return p, syscall.ELOOP
		case filepath.IsAbs(target):
			p.Real = "/"
		}
		p.addName(filepath.Join(next, filepath.Join(rest...)))
		links++
		rest = append(strings.Split(target, "/"), rest...)
	}
	p.addName(p.Real)
	return p, nil
}

func (p *Path) addName(name string) {
	if name = fold(name); !slices.Contains(p.Names, name) {
		p.Names = append(p.Names, name)
	}
}

// fold gives one spelling to the names that some file system takes for the same.
func fold(name string) string {
	return norm.NFC.String(cases.Fold().String(strings.ToValidUTF8(name, "\uFFFD")))
}

// absolute does not clean the path, which would be wrong after a link.
func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

// addPath lists an absolute path, both as the kernel reads it and as a program that cleans it first does.
func (c *collector) addPath(list *[]Path, name string, ext extent) {
	if len(name) > maxPathBytes {
		c.unseen("a path of over %d bytes", maxPathBytes)
		return
	}
	if c.isOneOfMany(*list, name) {
		return
	}
	wallsHideSecrets := c.Confined && list == &c.Reads
	for _, spelling := range slices.Compact([]string{name, filepath.Clean(name)}) {
		p, err := Locate(spelling)
		if err != nil {
			c.unseen("where %s leads", name)
		} else if p.Deep = ext.deep && !isFile(p.Real); p.Deep && !wallsHideSecrets {
			c.addSensitiveNames(&p, ext)
		}
		if valid := strings.ToValidUTF8(p.Real, "\uFFFD"); valid != p.Real {
			c.unseen("a path that is not UTF-8")
			p.Real = valid
		}
		add(c, list, p, Path.same)
	}
}

// addLink lists a link itself as written, since a write may replace the link and not follow it.
func (c *collector) addLink(name string) {
	dir, base := filepath.Split(strings.TrimRight(name, "/"))
	if _, err := os.Readlink(dir + base); err != nil {
		return
	}
	if p, err := Locate(dir); err == nil { // otherwise addPath has noted the failure
		p.Real = filepath.Join(p.Real, base)
		add(c, &c.Writes, Path{Real: p.Real, Names: []string{fold(p.Real)}}, Path.same)
	}
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func isLink(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode().Type() == fs.ModeSymlink
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// sensitiveName matches the parts of a path under which secrets and settings are kept: hidden names, the
// folders in .config, SSH's keys and Precept's data.
var sensitiveName = regexp.MustCompile(`(?i)/(?:\.config/[^/]+|\.[^/]+|id_[a-z0-9]+$|precept-data\b)`)

// addSensitiveNames adds one path for each sensitive name in a folder. It follows no link.
func (c *collector) addSensitiveNames(p *Path, ext extent) {
	seen := map[string]bool{}
	_ = filepath.WalkDir(p.Real, func(name string, d fs.DirEntry, err error) error { // the function returns no error
		c.entries++
		if c.entries > maxEntries || len(seen) > maxItems {
			c.unclear("all that is in %s", p.Real)
			return fs.SkipAll
		}
		if err == nil && d.IsDir() && ext.flat && name != p.Real {
			return fs.SkipDir
		} else if err != nil || d.IsDir() || !matchesAny(ext.namePatterns, d.Name()) { // what cannot be listed, the call cannot list either
			return nil
		}
		within := strings.TrimPrefix(name, strings.TrimSuffix(p.Real, "/"))
		for _, at := range sensitiveName.FindAllStringIndex(within, -1) {
			if part := within[at[0]:min(at[1]+1, len(within))]; !seen[part] { // with the slash that tells a folder from a file
				seen[part] = true
				p.addName(name)
			}
		}
		return nil
	})
}

func matchesAny(patterns []string, name string) bool {
	return patterns == nil || slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, err := path.Match(fold(pattern), fold(name))
		return matches || err != nil
	})
}

// byExtension matches the filters that mean the same to every search tool, such as *.go, **/*_test.go and *.{ts,tsx}.
var byExtension = regexp.MustCompile(`^(?:\*\*/)?([\w*.-]*)(?:\{([\w,]+)\})?$`)

// searchExtent returns the extent of a search through the files that match any filter. One that it cannot read matches all.
func searchExtent(filters ...string) extent {
	ext := extent{deep: true}
	for _, filter := range filters {
		m := byExtension.FindStringSubmatch(filter)
		if m == nil || m[1]+m[2] == "" {
			return extent{deep: true}
		}
		for ending := range strings.SplitSeq(m[2], ",") {
			ext.namePatterns = append(ext.namePatterns, m[1]+ending)
		}
	}
	return ext
}
