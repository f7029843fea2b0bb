package footprint

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file follows, in a sandbox, the text that commands print, pipe and write to files, since a shell may go on to run it.

// A content is the text of a stream or a file. It is nil where only running the command would tell.
type content *string

// A target is a file that gets a command's output.
type target struct {
	real    string
	appends bool
}

var echoOption = regexp.MustCompile(`^-[neE]+$`)

// printedBy returns what a simple command prints.
func (s *script) printedBy(fields []string, dir string) content {
	if len(fields) == 0 {
		return nil
	}
	args := fields[1:]
	switch fields[0] {
	case "echo":
		for len(args) > 0 && echoOption.MatchString(args[0]) {
			args = args[1:]
		}
		return new(strings.ReplaceAll(strings.Join(args, " "), `\n`, "\n") + "\n")
	case "printf":
		if len(args) == 0 {
			return nil
		}
		var text strings.Builder
		format, values := args[0], args[1:]
		for isFirst := true; isFirst || len(values) > 0 && strings.Contains(format, "%s"); isFirst = false {
			line := format
			for n := strings.Count(format, "%s"); n > 0 && len(values) > 0; n, values = n-1, values[1:] {
				line = strings.Replace(line, "%s", values[0], 1)
			}
			text.WriteString(line)
		}
		if strings.ContainsAny(strings.NewReplacer("%s", "", `\n`, "", `\t`, "").Replace(format), `%\`) {
			return nil
		}
		return new(strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(text.String()))
	case "tee":
		for _, name := range operandsOf(args) {
			s.sendOutputTo(dir, name, hasOption(args, "a", "append"))
		}
		return s.stdin
	case "cat":
		if len(args) == 0 {
			return s.stdin
		} else if len(args) == 1 {
			return s.contentOf(absolute(dir, args[0]))
		}
	}
	return nil
}

// sendOutputTo notes that the current command's output goes to a file.
func (s *script) sendOutputTo(dir, name string, appends bool) {
	t := target{realPath(absolute(dir, name)), appends}
	if !slices.Contains(s.current.targets, t) {
		s.current.targets = append(s.current.targets, t)
	}
}

// noteWritten notes what the files hold that the current command has written.
func (s *script) noteWritten() {
	texts := map[string]content{}
	for _, t := range s.current.targets {
		texts[t.real] = s.stdout
		if t.appends && s.stdout != nil && (exists(t.real) || s.isRewritten(t.real)) {
			texts[t.real] = nil
			if before := s.contentOf(t.real); before != nil {
				texts[t.real] = new(*before + *s.stdout)
			}
		}
	}
	for _, real := range s.current.rewrites {
		before, now := s.written[real], texts[real]
		if before == nil && s.isRewritten(real) { // this write may not happen
			continue
		} else if before != nil && now != nil && !strings.HasPrefix(*now, *before) { // which it has depends on what ran
			now = new(*before + "\n" + *now)
		}
		s.written[real] = now
	}
}

func (c *confinement) isRewritten(real string) bool {
	_, found := c.written[real]
	return found
}

// contentOf returns what a file holds at this point of the command line.
func (s *script) contentOf(name string) content {
	if text, found := s.written[realPath(name)]; found {
		return text
	} else if text, isWhole := readScript(name); isWhole {
		return &text
	}
	return nil
}

// realPath follows the links in an absolute path, if it can.
func realPath(name string) string {
	if p, err := Locate(name); err == nil {
		return p.Real
	}
	return filepath.Clean(name)
}

// anyOf returns a content with all that a command may print, in any of the folders that it may be in.
func anyOf(contents []content) content {
	var texts []string
	for _, text := range contents {
		if text == nil {
			return nil
		}
		texts = append(texts, *text)
	}
	return new(strings.Join(slices.Compact(texts), "\n"))
}
