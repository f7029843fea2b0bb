package footprint

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const maxInstructionBytes = 4 << 20

var (
	// memoryFile matches the files that a host reads as instructions, together with the files that they import.
	memoryFile = regexp.MustCompile(`(?i)/(?:(?:claude|agents|gemini)(?:\.\w+)?\.md|\.claude/rules/.*\.md)$`)
	importLine = regexp.MustCompile(`(?:^|[^\w@])@((?:\\ |[^\s#])+)`)
)

// instructions are the files that instruct the agent, whatever their own names.
type instructions struct {
	home    string
	files   map[string]string // by real path in folded case: the name under which the host comes to read it
	links   map[string]string // likewise, the folders that links among the host's settings lead to
	entries int               // how many entries of folders were searched
}

// NameInstructions marks the written paths that are part of the agent's instructions. It adds to a path's Names
// the CLAUDE.md that imports it, links to it or lies in it. hostDir has the user's own instructions.
func (f *Footprint) NameInstructions(project, hostDir, home string) {
	if len(f.Writes) == 0 {
		return
	}
	found := &instructions{home: home, files: map[string]string{}, links: map[string]string{}}
	for dir := project; ; dir = filepath.Dir(dir) {
		for _, name := range []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules"} {
			found.search(filepath.Join(dir, name), filepath.Join(dir, name))
		}
		if dir == "/" {
			break
		}
	}
	for _, name := range []string{"CLAUDE.md", "rules"} {
		found.search(filepath.Join(hostDir, name), filepath.Join(home, ".claude", name))
	}
	found.search(project, project)
	for i := range f.Writes {
		found.addNames(&f.Writes[i])
		if found.entries > maxEntries && strings.HasSuffix(fold(f.Writes[i].Real), ".md") {
			f.Unseen = append(f.Unseen, "whether instructions in so large a project import "+f.Writes[i].Real)
		}
	}
}

// search looks through a file or a folder, which the host knows by another name where a link leads to it.
func (in *instructions) search(root, knownAs string) {
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error { // the function returns no error
		in.entries++
		name := knownAs + strings.TrimPrefix(path, root)
		switch {
		case in.entries > maxEntries:
			return fs.SkipAll
		case err != nil:
		case d.IsDir() && (d.Name() == ".git" || d.Name() == "node_modules"):
			return fs.SkipDir
		case !d.IsDir() && memoryFile.MatchString(name):
			in.read(path, name)
		case d.Type() == fs.ModeSymlink && strings.Contains(fold(name)+"/", "/.claude/"):
			if p, err := Locate(path); err == nil && in.links[fold(p.Real)] == "" {
				in.links[fold(p.Real)] = name
				in.search(p.Real, name)
			}
		}
		return nil
	})
}

// read notes a file, which need not exist, and all that it imports.
func (in *instructions) read(path, knownAs string) {
	p, err := Locate(path)
	if err != nil || in.files[fold(p.Real)] != "" {
		return
	}
	in.files[fold(p.Real)] = knownAs
	for _, m := range importLine.FindAllStringSubmatch(textOf(p.Real), -1) {
		written := strings.ReplaceAll(m[1], `\ `, " ")
		if rest, inHome := strings.CutPrefix(written, "~/"); inHome {
			written = filepath.Join(in.home, rest)
		}
		for _, target := range []string{written, strings.TrimRight(written, ".,;:!?)]*_`'\"")} {
			in.read(filepath.Clean(absolute(filepath.Dir(path), target)), knownAs)
			in.read(filepath.Clean(absolute(filepath.Dir(p.Real), target)), knownAs)
		}
	}
}

// textOf returns nothing for what is not a plain file that can be read.
func textOf(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	text, _ := io.ReadAll(io.LimitReader(f, maxInstructionBytes))
	return string(text)
}

func (in *instructions) addNames(p *Path) {
	written := fold(p.Real)
	var names []string
	for file, name := range in.files {
		if file == written || p.Deep && strings.HasPrefix(file, written+"/") {
			names = append(names, name)
		}
	}
	for target, name := range in.links {
		if rest, within := strings.CutPrefix(written+"/", target+"/"); within {
			names = append(names, filepath.Join(name, rest))
		} else if p.Deep && strings.HasPrefix(target, written+"/") {
			names = append(names, name)
		}
	}
	slices.Sort(names) // the same call must give the same arguments
	for _, name := range names[:min(len(names), maxItems)] {
		p.addName(name)
	}
}
