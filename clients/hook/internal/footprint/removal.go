package footprint

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file tells, in a sandbox, whether a removal destroys work that git could not bring back.

const gitTimeout = 5 * time.Second

var (
	// byproduct matches what builds and tests leave behind, in a project that does not have git ignore it.
	byproduct = regexp.MustCompile(`/(?:_?build|bin|dist|out|obj|target|te?mp|coverage|htmlcov|node_modules|\.?venv|__pycache__|[^/]+\.egg-info|` +
		`\.(?:cache|coverage|gradle|next|nuxt|nyc_output|parcel-cache|tox|turbo|[a-z]+_cache))(?:/|$)|\.(?:a|bak|class|log|o|orig|out|pyc|rej|so|test|tmp|DS_Store)$`)
	inDependency = regexp.MustCompile(`/(?:node_modules|\.?venv)/`)
)

// within reports whether a path is a folder, or is in it.
func within(name, folder string) bool {
	return strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}

// lasting returns the folders in which a change outlasts the session.
func (c *collector) lasting() []string { return append([]string{c.Project}, c.Writable...) }

// isScratch reports whether a path is in the sandbox's own temporary folder or caches, whatever any unknown part of it is.
func (c *collector) isScratch(name string) bool {
	p, err := Locate(name)
	start, _, isOpen := strings.Cut(p.Real, unknownPart)
	mayLast := func(folder string) bool {
		return within(p.Real, folder) || within(folder, p.Real) || isOpen && strings.HasPrefix(folder, start)
	}
	if err != nil || slices.ContainsFunc(c.lasting(), mayLast) {
		return false
	} else if within(p.Real, c.Home) {
		return within(p.Real, c.Home+"/.cache") || within(p.Real, c.Home+"/.npm")
	}
	return within(p.Real, "/tmp") || within(p.Real, "/var/tmp")
}

// inOwnFolder cuts the project or another lasting folder off a path, so that a /tmp or a /build above it makes nothing a byproduct.
func (c *collector) inOwnFolder(name string) string {
	for _, folder := range c.lasting() {
		if within(name, folder) {
			return strings.TrimPrefix(name, folder)
		}
	}
	if start, _, isOpen := strings.Cut(name, unknownPart); isOpen {
		return name[strings.LastIndex(start, "/"):]
	}
	return name
}

// removeAll lists what a command removes. A word may stand for a listing.
func (s *script) removeAll(words []string, dir string, recursive bool) {
	defer func(before []string) { s.current.rewrites = before }(s.current.rewrites) // what is gone cannot be run
	for _, word := range words {
		inBulk := s.listings[word] != nil || slices.Contains(s.current.matches, word)
		for _, name := range s.withListed([]string{word}) {
			s.removeOne(name, dir, recursive, inBulk)
		}
	}
}

func (s *script) removeOne(name, dir string, recursive, inBulk bool) {
	full := absolute(dir, name)
	p, err := Locate(full)
	if err != nil || isLink(full) {
		s.write(dir, name, extent{})
		return
	}
	inProject := s.inOwnFolder(p.Real)
	isFolder := recursive && isDir(p.Real)
	switch {
	case isUnknown(name) && s.isScratch(full) && !strings.Contains(name, ".."):
		return
	case isUnknown(full) && strings.Contains(inProject+"/", "/.git/") && !s.isScratch(full) && !isUnknown(name):
		s.risk(Destroys, "rm %s", name)
		return
	case isUnknown(full) && !byproduct.MatchString(inProject):
		s.risk(Unclear, "what is removed at %s", name)
		return
	case s.isScratch(full):
		isFolder = false
	case strings.Contains(inProject+"/", "/.git/") || isFolder && slices.ContainsFunc(s.lasting(), func(folder string) bool { return within(folder, p.Real) }) ||
		s.losesWork(p.Real, isFolder, inBulk):
		s.risk(Destroys, "rm %s", name)
	case inDependency.MatchString(inProject):
		return
	case byproduct.MatchString(inProject) && !s.unsavedWork().tracksAnyIn(p.Real): // the hidden names in it are not the project's
		isFolder = false
	}
	s.write(dir, name, extent{deep: isFolder})
}

// losesWork reports whether removing a path loses a change to a tracked file, or new files that no build has made.
// One new file that the command names is taken for the agent's own, which it could as well write over.
func (s *script) losesWork(name string, isFolder, inBulk bool) bool {
	if !exists(name) || isDir(name) && !isFolder {
		return false
	}
	work := s.unsavedWork()
	if slices.ContainsFunc(work.changed, func(changed string) bool { return within(changed, name) }) {
		return true
	}
	isWork := func(name string) bool { return !byproduct.MatchString(s.inOwnFolder(name)) }
	if !isFolder && !inBulk || !isWork(name) {
		return false
	} else if work.root == "" || !within(name, work.root) {
		entries, err := os.ReadDir(name)
		return err != nil || len(entries) > 0
	}
	return slices.ContainsFunc(work.untracked, func(untracked string) bool { return within(untracked, name) && isWork(untracked) })
}

// unsavedWork is what git has no copy of. Its paths are absolute.
type unsavedWork struct {
	root               string // is empty where git cannot tell, so that every file counts as untracked
	changed, untracked []string
}

func (s *script) unsavedWork() *unsavedWork {
	if s.unsaved != nil {
		return s.unsaved
	}
	s.unsaved = &unsavedWork{}
	root, rootErr := askGit(s.Project, "rev-parse", "--show-toplevel")
	entries, err := askGit(s.Project, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	if err != nil || rootErr != nil || len(root) != 1 {
		return s.unsaved
	}
	s.unsaved.root = strings.TrimSuffix(root[0], "\n")
	for _, entry := range entries { // two letters, a space and a path
		if name := filepath.Join(s.unsaved.root, entry[min(3, len(entry)):]); strings.HasPrefix(entry, "??") {
			s.unsaved.untracked = append(s.unsaved.untracked, name)
		} else if exists(name) {
			s.unsaved.changed = append(s.unsaved.changed, name)
		}
	}
	return s.unsaved
}

func (w *unsavedWork) tracksAnyIn(folder string) bool {
	if w.root == "" || !isDir(folder) || filepath.Base(folder) == "__pycache__" {
		return false
	}
	tracked, err := askGit(folder, "ls-files", "-z")
	return err != nil || len(tracked) > 0
}

// askGit runs a query, and splits its output at NULs. A repository's settings can name programs, so this is only for a sandbox.
func askGit(dir string, args ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)...) //nolint:gosec // only queries
	cmd.Dir = dir
	out, err := cmd.Output()
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}
