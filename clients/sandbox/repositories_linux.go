package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// protectRepositories protects whatever the host's git would later run or obey.
func (l *layout) protectRepositories(user gitSettings) error {
	var paths []string
	for _, workTree := range l.found.workTrees {
		if info, err := os.Lstat(workTree + "/.git"); err == nil && !info.IsDir() {
			paths = append(paths, workTree+"/.git")
		}
		settings := user
		if workTree != l.Project && namesPrograms.Match(readSmallFile(commonDirOf(gitDirOf(workTree))+"/config")) {
			settings = l.git.settings(workTree)
		}
		programs, includes := settings.paths(workTree, l.Home)
		paths = append(paths, programs...)
		for _, path := range includes {
			if err := l.protectPath(path, true); err != nil {
				return err
			}
		}
	}
	for _, dir := range slices.Sorted(slices.Values(l.found.gitDirs)) {
		paths = append(paths, l.controlFiles(dir)...)
	}
	for _, path := range paths {
		if err := l.protectPath(path, false); err != nil {
			return err
		}
	}
	return l.removePasswords()
}

var namesPrograms = regexp.MustCompile(`(?i)hookspath|include|fsmonitor`)

// controlFiles returns the paths from which git takes the settings and the hooks of one of its folders.
func (l *layout) controlFiles(dir string) []string {
	common := commonDirOf(dir)
	paths := []string{dir + "/commondir"}
	if bytes.Contains(bytes.ToLower(readSmallFile(common+"/config")), []byte("worktreeconfig")) {
		paths = append(paths, dir+"/config.worktree")
	}
	if common != dir { // it is a linked worktree's
		dotGit := resolve(dir, string(bytes.TrimSpace(readSmallFile(dir+"/gitdir"))))
		if !isWithinAny(dotGit, l.roots) { // or else git would prune it, since it cannot see that worktree
			return []string{dir}
		}
		return append(paths, dir+"/gitdir")
	}
	hooks, _ := os.ReadDir(dir + "/hooks") // there may be none
	paths = append(paths, dir+"/config", dir+"/hooks")
	for _, hook := range hooks {
		if hook.Type() == os.ModeSymlink {
			paths = append(paths, dir+"/hooks/"+hook.Name())
		}
	}
	return paths
}

// paths returns the hooks and programs that the settings name, and the further files of settings.
func (all gitSettings) paths(workTree, home string) (paths, includes []string) {
	for _, s := range all {
		value := expandHome(s.value, home)
		switch {
		case value == "":
		case s.key == "include.path" || strings.HasPrefix(s.key, "includeif."):
			includes = append(includes, resolve(filepath.Dir(s.file), value))
		case s.key == "core.hookspath" && filepath.Base(value) == "_": // husky's, which run the scripts beside that folder
			paths = append(paths, filepath.Dir(resolve(workTree, value)))
		case s.key == "core.hookspath" || s.key == "core.fsmonitor" && strings.Contains(value, "/"):
			paths = append(paths, resolve(workTree, value))
		}
	}
	return paths, includes
}

func expandHome(path, home string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(home, rest)
	}
	return path
}

var gitPassword = regexp.MustCompile(`(?im)(https?://)[^/@\s]+@|^\s*extraheader\s*=.*$`)

// removePasswords shows a repository's settings without the tokens that a clone or a CI job may have left there.
func (l *layout) removePasswords() error {
	for i, dir := range l.found.gitDirs {
		text := readSmallFile(dir + "/config")
		if m, ok := l.mounts.at(dir + "/config"); !ok || m.origin == "" || !gitPassword.Match(text) {
			continue
		}
		source := l.journal.path(fmt.Sprint("git-config-", i))
		if err := os.WriteFile(source, gitPassword.ReplaceAll(text, []byte("$1")), 0o600); err != nil {
			return err
		}
		real, err := filepath.EvalSymlinks(dir + "/config")
		if err != nil {
			return err
		}
		for _, place := range l.mounts.showing(real) {
			l.mounts.add(mount{path: place.path, source: source})
		}
	}
	return nil
}

// ignoredByWorkTree returns the hidden paths and the placeholders, each relative to the nearest work tree above it.
func (l *layout) ignoredByWorkTree() map[string][]string {
	paths := map[string][]string{}
	for _, path := range l.ignored {
		dir := filepath.Dir(path)
		for dir != "/" && !slices.Contains(l.found.workTrees, dir) {
			dir = filepath.Dir(dir)
		}
		if dir != "/" && !isWithin(path, dir+"/.git") {
			paths[dir] = append(paths[dir], path[len(dir)+1:])
		}
	}
	return paths
}

// skipTrackedSecrets sets git's skip-worktree bit on the tracked files that are hidden, so that git takes them as unchanged.
func (l *layout) skipTrackedSecrets() error {
	for workTree, paths := range l.ignoredByWorkTree() {
		if dir, _ := filepath.EvalSymlinks(gitDirOf(workTree)); !isWithinAny(dir, l.roots) {
			continue
		}
		original := workTree
		workTree = l.sourceOf(workTree)
		tracked, err := l.git.tracked(workTree, paths)
		if err != nil {
			return err
		}
		var files []string
		for file, isSkipped := range tracked {
			if exists(original + "/" + file) {
				l.committed = append(l.committed, original+"/"+file)
			}
			c := change{Kind: skippedFile, Path: workTree, Detail: file}
			if !isSkipped || l.journal.isHeld(c) { // otherwise the bit is the user's own
				err = errors.Join(err, l.journal.record(c))
			}
			if !isSkipped {
				files = append(files, file)
			}
		}
		if err == nil && len(files) > 0 {
			err = l.git.skip(workTree, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// carriedSettings are those of the user's that git has inside. The rest may hold secrets, or name programs that are not there.
var carriedSettings = []string{"user.name", "user.email", "init.defaultbranch", "core.autocrlf", "pull.rebase"}

// writeGitSettings writes the system configuration that git has inside.
func (l *layout) writeGitSettings(user gitSettings) error {
	config := "[include]\npath = /etc/gitconfig\n[core]\nexcludesFile = " + runFolder + "/gitignore\n"
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, key := range carriedSettings {
		if value := user.get(key); value != "" {
			section, name, _ := strings.Cut(key, ".")
			config += fmt.Sprintf("[%s]\n%s = \"%s\"\n", section, name, quote.Replace(value))
		}
	}
	var ignore []byte
	global := slices.DeleteFunc(slices.Clone(user), func(s gitSetting) bool { return isWithinAny(s.file, l.roots) })
	if name := expandHome(cmp.Or(global.get("core.excludesfile"), "~/.config/git/ignore"), l.Home); filepath.IsAbs(name) {
		ignore = readSmallFile(name)
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, paths := range l.ignoredByWorkTree() {
		for _, path := range paths {
			ignore = append(ignore, "\n/"+escape.Replace(path)...)
		}
	}
	return errors.Join(os.WriteFile(l.journal.path("run/gitconfig"), []byte(config), 0o600), os.WriteFile(l.journal.path("run/gitignore"), ignore, 0o600))
}
