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
const maxNesting = 8

var (
	shells       = regexp.MustCompile(`^(?:ba|da|k|z)?sh$`)
	notProgram   = regexp.MustCompile(`^[-\d{]|^\w+=`) // an option, its number or an assignment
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
	analyzeText := func(text string) { s.runText(text, dir) }
	run := func(fields []string) { s.runWords(fields, dir) }
	_, isWrapper := wrappers[name]
	switch {
	case name != fields[0]:
		run(append([]string{name}, args...))
	case name == "egrep" || name == "fgrep" || name == "ugrep":
		run(append([]string{"grep"}, args...))
	case name == "eval":
		analyzeText(strings.Join(args, " "))
	case name == "source" || name == "." || shells.MatchString(name) && !slices.ContainsFunc(args, scriptOption.MatchString):
		if s.Confined {
			s.runShell(name, args, dir)
		} else {
			s.startsShell = true
		}
	case shells.MatchString(name):
		after := args[slices.IndexFunc(args, scriptOption.MatchString):]
		if i := slices.IndexFunc(after, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 {
			s.withParameters(after[i+1:], func() { analyzeText(after[i]) })
		}
	case isWrapper:
		s.runWrapped(name, args, dir)
	case s.Confined: // addChanges has listed these
	case name == "chmod" || name == "truncate" || (name == "sed" || name == "perl") && slices.ContainsFunc(args, inPlace.MatchString):
		invocation{script: s, dir: dir}.writeAll(operands, extent{})
	case (name == "cp" || name == "install" || name == "ln" || name == "rsync") && len(operands) > 1:
		invocation{s, parsedArgs{operands: operands}, dir}.writeTarget(extent{})
	}
}

func (s *script) runText(text, dir string) {
	s.nested(func(inner *script) { inner.analyzeText(text, dir) })
}

// runWords adds a command that another runs. If its first word has a space, the other gives it to a shell, as watch does.
func (s *script) runWords(fields []string, dir string) {
	if len(fields) > 0 && strings.Contains(fields[0], " ") {
		s.runText(strings.Join(fields, " "), dir)
	} else if len(fields) > 0 {
		s.nested(func(inner *script) { inner.run(fields, dir) })
	}
}

// nested adds the files, hosts and variables of a command that another command runs.
func (s *script) nested(analyze func(inner *script)) {
	if s.depth == maxNesting {
		s.risk(Unclear, "what commands do that are nested so deep")
		return
	}
	inner := &script{collector: &collector{Footprint: s.Footprint, Place: s.Place, entries: s.entries, confinement: s.confinement}, current: &step{}, depth: s.depth + 1}
	inner.Unknown, inner.Unseen = nil, nil // the outer command is unknown already, which covers these
	analyze(inner)
	s.Reads, s.Writes, s.Addresses, s.Variables = inner.Reads, inner.Writes, inner.Addresses, inner.Variables
	s.entries = inner.entries
	s.looked, s.passesNames = append(s.looked, inner.looked...), s.passesNames || inner.passesNames
	s.startsShell = s.startsShell || inner.startsShell
	if s.Confined {
		s.current.rewrites = append(s.current.rewrites, inner.current.rewrites...)
	}
}

// addHeredoc notes the text of a here-document or a here-string.
func (s *script) addHeredoc(w *syntax.Word, dirs []string) {
	static := s.staticWords([]*syntax.Word{w}, dirs)[0]
	text, _ := expand.Literal(&expand.Config{Env: s.environ(dirs[0])}, static.Word) // static words cannot fail
	if s.Confined {
		s.stdin = &text
	}
	for _, dir := range dirs {
		s.possibleInputs = append(s.possibleInputs, snippet{text, dir})
	}
}
