package footprint

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// deepest is how many commands within commands are followed.
const deepest = 4

var (
	shells = regexp.MustCompile(`^(?:ba|da|k|z)?sh$`)
	// wrappers run a command that is among their words.
	wrappers     = regexp.MustCompile(`^(?:builtin|busybox|command|doas|env|exec|find|nice|nohup|setsid|stdbuf|sudo|time|timeout|watch|xargs)$`)
	notProgram   = regexp.MustCompile(`^[-\d{]|=`) // an option, its number or an assignment
	scriptOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	inPlace      = regexp.MustCompile(`^(?:-[Elnpr]*i|--in-place)`)
)

// A snippet is text that a shell might run, with the folder that it would run in.
type snippet struct{ text, dir string }

// lookInside adds what the words of an unknown command show that it touches, as in sh -c 'cat a' or
// sudo rm a. The command stays unknown, but a rule that denies those files or hosts then denies it too.
func (s *script) lookInside(fields []string, dir string) {
	name, args := filepath.Base(fields[0]), fields[1:]
	operands := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "" || arg[0] == '-' || strings.Contains(arg, "\n") })
	follow := func(text string) { s.inside(func(inner *script) { inner.follow(text, dir) }) }
	run := func(fields []string) { s.inside(func(inner *script) { inner.run(fields, dir) }) }
	switch {
	case name != fields[0]:
		run(append([]string{name}, args...))
	case name == "egrep" || name == "fgrep" || name == "ugrep":
		run(append([]string{"grep"}, args...))
	case name == "eval":
		follow(strings.Join(args, " "))
	case shells.MatchString(name) && !slices.ContainsFunc(args, scriptOption.MatchString):
		s.fedShell = true
	case shells.MatchString(name):
		after := args[slices.IndexFunc(args, scriptOption.MatchString):]
		if i := slices.IndexFunc(after, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			follow(after[i])
		}
	case wrappers.MatchString(name):
		run(wrapped(name, args))
	case name == "chmod" || name == "truncate" || (name == "sed" || name == "perl") && slices.ContainsFunc(args, inPlace.MatchString):
		invocation{script: s, dir: dir}.writeAll(operands, reach{})
	case (name == "cp" || name == "install" || name == "ln" || name == "rsync") && len(operands) > 1:
		invocation{s, line{operands: operands}, dir}.land(reach{})
	}
}

// wrapped returns the command that a wrapper runs, or one that does nothing.
func wrapped(name string, args []string) []string {
	if name == "find" {
		args = args[slices.IndexFunc(append(slices.Clip(args), "-exec"), func(arg string) bool { return strings.HasPrefix(arg, "-exec") }):]
	}
	for i, arg := range args {
		isUser := i > 0 && args[i-1] == "-u"
		if !notProgram.MatchString(arg) && !isUser {
			return args[i:]
		}
	}
	return []string{"true"}
}

// inside adds the files, hosts and variables of what another command runs.
func (s *script) inside(trace func(inner *script)) {
	if s.depth == deepest {
		return
	}
	inner := &script{tracer: &tracer{Footprint: s.Footprint, Place: s.Place, entries: s.entries}, current: &step{}, depth: s.depth + 1}
	inner.Unknown, inner.Unseen = nil, nil // the outer command stands for these
	trace(inner)
	s.Reads, s.Writes, s.Addresses, s.Variables = inner.Reads, inner.Writes, inner.Addresses, inner.Variables
	s.entries, s.fedShell = inner.entries, s.fedShell || inner.fedShell
}

// feed notes the text of a here-document or a here-string.
func (s *script) feed(w *syntax.Word, dirs []string) {
	known := s.knowable([]*syntax.Word{w}, dirs)[0]
	text, _ := expand.Literal(&expand.Config{Env: expand.ListEnviron("HOME=" + s.Home)}, known.Word) // only what cannot fail is left in it
	for _, dir := range dirs {
		s.printed = append(s.printed, snippet{text, dir})
	}
}
