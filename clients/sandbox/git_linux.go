package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// git runs the host's git, in ways that run nothing of a repository's own. Without a program, it finds nothing.
type git struct {
	program, scratch string
	// copyRoot is the folder under which a disposable session has its copies, at their full paths. It is empty for others.
	copyRoot string
}

// indexDir returns the folder with a work tree's index. In a copy, .git may still name the original.
func (g git) indexDir(workTree string) string {
	dir, _ := filepath.EvalSymlinks(gitDirOf(workTree)) // without it there is no index
	if g.copyRoot != "" && !isWithin(dir, g.copyRoot) {
		return g.copyRoot + dir
	}
	return dir
}

// A gitSetting is one line of git's configuration. Its key is in lower case, but for a subsection.
type gitSetting struct{ file, key, value string }

type gitSettings []gitSetting

// settings returns the configuration that git has in a folder.
func (g git) settings(dir string) (settings gitSettings) {
	cmd := exec.Command(g.program, "config", "--list", "--null", "--show-origin")
	cmd.Dir = dir
	out, _ := cmd.Output() // git does not work where it cannot read its settings
	for fields := strings.Split(string(out), "\x00"); len(fields) > 2; fields = fields[2:] {
		key, value, _ := strings.Cut(fields[1], "\n")
		settings = append(settings, gitSetting{resolve(dir, strings.TrimPrefix(fields[0], "file:")), key, value})
	}
	return settings
}

// get returns the value that counts.
func (all gitSettings) get(key string) string {
	for _, s := range slices.Backward(all) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

// onIndex runs a command on a work tree's index. It gives git an empty repository to take settings and hooks from,
// since a session may have made the real one, with filters that git would run.
func (g git) onIndex(workTree string, stdin []string, args ...string) (string, error) {
	dir := g.indexDir(workTree)
	common, empty := commonDirOf(dir), filepath.Join(g.scratch, "git")
	config := ""
	if bytes.Contains(readSmallFile(common+"/config"), []byte("objectformat = sha256")) {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	if err := errors.Join(os.MkdirAll(empty+"/refs", 0o700), os.WriteFile(empty+"/config", []byte(config), 0o600)); err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd := exec.Command(g.program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = workTree, strings.NewReader(strings.Join(stdin, "\x00")), &stderr
	cmd.Env = []string{
		"GIT_DIR=" + dir, "GIT_WORK_TREE=" + workTree, "GIT_COMMON_DIR=" + empty, "GIT_OBJECT_DIRECTORY=" + common + "/objects",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_LITERAL_PATHSPECS=1",
	}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w: %s", args[0], workTree, err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}

// tracked returns the files of the index under some paths, each with whether git skips it in the work tree.
func (g git) tracked(workTree string, paths []string) (map[string]bool, error) {
	dir := g.indexDir(workTree)
	if info, err := os.Lstat(dir + "/index"); err != nil || !info.Mode().IsRegular() || g.program == "" {
		return nil, nil
	}
	out, err := g.onIndex(workTree, nil, append([]string{"ls-files", "-z", "-t", "--"}, paths...)...)
	files := map[string]bool{}
	for line := range strings.SplitSeq(out, "\x00") {
		if tag, file, _ := strings.Cut(line, " "); tag == "H" || tag == "S" {
			files[file] = tag == "S"
		}
	}
	return files, err
}

func (g git) skip(workTree string, files []string) error {
	_, err := g.onIndex(workTree, files, "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

func (g git) unskip(workTree string, files []string) error {
	tracked, err := g.tracked(workTree, files)
	files = slices.DeleteFunc(files, func(file string) bool { return !tracked[file] })
	if len(files) > 0 {
		_, err = g.onIndex(workTree, files, "update-index", "--no-skip-worktree", "-z", "--stdin")
	}
	return err
}

// gitDirOf returns the folder that a work tree's .git is, or names.
func gitDirOf(workTree string) string {
	if named, ok := bytes.CutPrefix(readSmallFile(workTree+"/.git"), []byte("gitdir: ")); ok {
		return resolve(workTree, string(bytes.TrimSpace(named)))
	}
	return workTree + "/.git"
}

// commonDirOf returns the folder with the objects and the settings, which the worktrees of a repository share.
func commonDirOf(gitDir string) string {
	return resolve(gitDir, string(bytes.TrimSpace(readSmallFile(gitDir+"/commondir"))))
}

// repositoryElsewhere returns the repository of a linked worktree or a submodule, or "". The repository must
// name the project in turn, or else a .git file could open any repository to the session.
func repositoryElsewhere(project string) string {
	dir, err := filepath.EvalSymlinks(gitDirOf(project))
	if err != nil || isWithin(dir, project) {
		return ""
	}
	common := commonDirOf(dir)
	if resolve(dir, string(bytes.TrimSpace(readSmallFile(dir+"/gitdir")))) == project+"/.git" && filepath.Dir(dir) == common+"/worktrees" {
		return common
	}
	for line := range strings.Lines(string(readSmallFile(dir + "/config"))) {
		if named, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree = "); ok && resolve(dir, named) == project {
			return dir
		}
	}
	return ""
}

// resolve returns the absolute form of a path that may be relative to a folder.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

const smallFileBytes = 1 << 20

// readSmallFile returns a file's first MiB, or nil if it cannot. It does not wait on a pipe.
func readSmallFile(name string) []byte {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }() // it was only read
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(f, smallFileBytes))
	return text
}
