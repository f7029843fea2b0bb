package footprint

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxNesting is how deep commands within commands are followed.
const maxNesting = 4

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

// analyzeUnknown adds what the words of an unknown command show that it touches, as in sh -c 'cat a' or
// sudo rm a. The command stays unknown, but a rule that denies those files or hosts then denies it too.
func (s *script) analyzeUnknown(fields []string, dir string) {
	name, args := filepath.Base(fields[0]), fields[1:]
	operands := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "" || arg[0] == '-' || strings.Contains(arg, "\n") })
	analyzeText := func(text string) { s.nested(func(inner *script) { inner.analyzeText(text, dir) }) }
	run := func(fields []string) { s.nested(func(inner *script) { inner.run(fields, dir) }) }
	switch {
	case name != fields[0]:
		run(append([]string{name}, args...))
	case name == "egrep" || name == "fgrep" || name == "ugrep":
		run(append([]string{"grep"}, args...))
	case name == "eval":
		analyzeText(strings.Join(args, " "))
	case shells.MatchString(name) && !slices.ContainsFunc(args, scriptOption.MatchString):
		s.startsShell = true
	case shells.MatchString(name):
		after := args[slices.IndexFunc(args, scriptOption.MatchString):]
		if i := slices.IndexFunc(after, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			analyzeText(after[i])
		}
	case wrappers.MatchString(name):
		run(wrappedCommand(name, args))
	case name == "chmod" || name == "truncate" || (name == "sed" || name == "perl") && slices.ContainsFunc(args, inPlace.MatchString):
		invocation{script: s, dir: dir}.writeAll(operands, extent{})
	case (name == "cp" || name == "install" || name == "ln" || name == "rsync") && len(operands) > 1:
		invocation{s, parsedArgs{operands: operands}, dir}.writeTarget(extent{})
	}
}

// wrappedCommand returns the command that a wrapper runs, or one that does nothing.
func wrappedCommand(name string, args []string) []string {
	if name == "find" {
		isExec := func(arg string) bool { return strings.HasPrefix(arg, "-exec") }
		args = args[slices.IndexFunc(append(slices.Clip(args), "-exec"), isExec):]
	}
	for i, arg := range args {
		isUser := i > 0 && args[i-1] == "-u"
		if !notProgram.MatchString(arg) && !isUser {
			return args[i:]
		}
	}
	return []string{"true"}
}

// nested adds the files, hosts and variables of a command that another command runs.
func (s *script) nested(analyze func(inner *script)) {
	if s.depth == maxNesting {
		return
	}
	inner := &script{collector: &collector{Footprint: s.Footprint, Place: s.Place, entries: s.entries}, current: &step{}, depth: s.depth + 1}
	inner.Unknown, inner.Unseen = nil, nil // the outer command is unknown already, which covers these
	analyze(inner)
	s.Reads, s.Writes, s.Addresses, s.Variables = inner.Reads, inner.Writes, inner.Addresses, inner.Variables
	s.entries = inner.entries
	s.startsShell = s.startsShell || inner.startsShell
}

// addHeredoc notes the text of a here-document or a here-string.
func (s *script) addHeredoc(w *syntax.Word, dirs []string) {
	static := s.staticWords([]*syntax.Word{w}, dirs)[0]
	text, _ := expand.Literal(&expand.Config{Env: expand.ListEnviron("HOME=" + s.Home)}, static.Word) // static words cannot fail
	for _, dir := range dirs {
		s.possibleInputs = append(s.possibleInputs, snippet{text, dir})
	}
}
