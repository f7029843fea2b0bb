package footprint

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file follows, in a sandbox, the shell scripts that a command runs.

const (
	maxScriptBytes = 1 << 20
	maxScripts     = 200 // of one command line
	// allParameters is the name, among the variables, of a script's arguments, with a NUL before each.
	allParameters = "all parameters"
)

var (
	shellShebang = regexp.MustCompile(`^#!.*[/ ](?:a|ba|da|k|z)?sh(?:\s|$)`)
	// generatedScript matches the scripts that tools make.
	generatedScript = regexp.MustCompile(`/(?:gradlew|mvnw|configure|bin/activate)$`)
	movesParameters = regexp.MustCompile(`\bshift\b|\bset +(?:--|[^-+ ])`)
	// ownFolder matches how scripts ask for the folder that they are in, or one near it.
	ownFolder    = regexp.MustCompile(`^dirname (?:-- )?"?(?:\$0|\$\{0\}|\$\{?BASH_SOURCE(?:\[0\])?\}?)"?$`)
	allArguments = regexp.MustCompile(`^(?:"\$@"|"\$\{@\}"|\$@|\$\*)$`)
)

// readScript returns a regular file's text, and whether that is all of it.
func readScript(name string) (text string, isWhole bool) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	f, err := os.Open(name) //nolint:gosec // the agent is about to run it
	if err != nil {
		return "", false
	}
	defer func() { _ = f.Close() }() // it was only read
	start, err := io.ReadAll(io.LimitReader(f, maxScriptBytes+1))
	return string(start), err == nil && len(start) <= maxScriptBytes
}

// runShell adds what a shell does that is given no -c, or what source does.
func (s *script) runShell(name string, args []string, dir string) {
	operands := operandsOf(args, "-o", "-O", "-eo", "-euo", "-euxo", "-exo", "--rcfile", "--init-file")
	options, parameters := args, []string(nil)
	if len(operands) > 0 {
		at := slices.Index(args, operands[0])
		options, parameters = args[:at], args[at+1:]
	}
	switch {
	case hasOption(options, "n", "version", "help"):
	case len(operands) > 0 && operands[0] != "/dev/stdin" && !hasOption(options, "s"):
		for _, file := range s.withListed(operands[:1]) {
			s.runFile(absolute(dir, file), parameters, dir, !shells.MatchString(name))
		}
	case s.stdin == nil:
		s.risk(Unclear, "which script the shell is fed")
	default:
		text := s.stdin
		s.stdin = nil
		s.withParameters(nil, func() { s.runScript(*text, dir, s.onlySure) })
		s.stdin = text
	}
}

// runByPath adds what a program does that is named by its path, if it is a shell script.
func (s *script) runByPath(fields []string, dir string) {
	name := absolute(dir, fields[0])
	text, isRewritten := s.written[realPath(name)]
	if !isRewritten && isFile(name) {
		start, _ := readScript(name)
		text = &start
	}
	isScript := strings.HasSuffix(name, ".sh") // what a compiler has just made is none
	if text != nil {
		isScript = shellShebang.MatchString(*text) || !strings.HasPrefix(*text, "#!") && !strings.Contains(*text, "\x00")
	}
	if isScript {
		s.runFile(name, fields[1:], dir, false)
	}
}

// runFile adds what the script in a file does. One that is sourced shares its caller's variables.
func (s *script) runFile(name string, parameters []string, dir string, isSourced bool) {
	real, text := realPath(name), s.contentOf(name)
	switch {
	case text == nil && (isUnknown(filepath.Base(name)) || s.isRewritten(real) || isFile(name) && !s.isEstablished(real)):
		s.risk(Unclear, "what the script %s does", filepath.Base(name))
		return
	case text == nil || !s.enter(real):
		return
	}
	defer s.leave()
	run := func() { s.runScript(*text, dir, func() bool { return s.isEstablished(real) }) }
	if isSourced && len(parameters) == 0 {
		run()
	} else if movesParameters.MatchString(*text) {
		s.withParameters([]string{name, unknownPart}, run)
	} else {
		s.withParameters(append([]string{name}, parameters...), run)
	}
}

// enter notes that a script is being followed, unless it is already. It must be left again.
func (s *script) enter(key string) bool {
	if slices.Contains(s.running, key) {
		return false
	}
	s.running = append(s.running, key)
	return true
}

func (s *script) leave() { s.running = s.running[:len(s.running)-1] }

// isEstablished reports whether a script is other than the agent's new work: committed as it is, or a tool's.
func (s *script) isEstablished(real string) bool {
	switch {
	case s.isRewritten(real) || s.isScratch(real):
		return false
	case generatedScript.MatchString(real) || inDependency.MatchString(real):
		return true
	case !slices.ContainsFunc(s.lasting(), func(folder string) bool { return within(real, folder) }):
		return filepath.Dir(real) != s.Home
	}
	work := s.unsavedWork()
	return work.root != "" && within(real, work.root) && !slices.Contains(work.changed, real) && !slices.Contains(work.untracked, real)
}

// runScript adds a script's risks, and the files that it changes. What it reads and which hosts it reaches is left to the sandbox,
// since it may well never get to that line. With onlySure, what cannot be told of it is no risk, as for any other program.
func (s *script) runScript(text, dir string, onlySure func() bool) {
	s.scripts++
	if s.scripts > maxScripts {
		s.risk(Unclear, "what so many scripts do")
		return
	}
	reads, addresses, variables, outer := s.Reads, s.Addresses, s.Variables, s.onlySure
	s.onlySure = onlySure
	s.runText(text, dir)
	s.Reads, s.Addresses, s.Variables, s.onlySure = reads, addresses, variables, outer
}

// withArguments puts the arguments of the current script in place of "$@".
func (s *script) withArguments(words []*syntax.Word, dirs []string) (static []staticWord) {
	for _, w := range words {
		all, isKnown := s.values[allParameters]
		if !isKnown || !allArguments.MatchString(s.source(w)) {
			static = append(static, s.staticWords([]*syntax.Word{w}, dirs)...)
			continue
		}
		for _, argument := range strings.Split(all, "\x00")[1:] {
			static = append(static, staticWord{Word: &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: argument}}}})
		}
	}
	return static
}

var plainPattern = regexp.MustCompile(`^[\w:.-]+$`)

// choose follows the branches of a case that may be taken, such as the one that a script's first argument names.
func (s *script) choose(clause *syntax.CaseClause, dirs []string) []string {
	word := s.expand(s.staticWords([]*syntax.Word{clause.Word}, dirs), dirs[0])
	isKnown := len(word) == 1 && !isUnknown(word[0]) && s.repeating == 0 &&
		!slices.ContainsFunc(clause.Items, func(item *syntax.CaseItem) bool { return item.Op != syntax.Break })
	ended := dirs
	for _, item := range clause.Items {
		mayMatch := !isKnown
		for _, pattern := range item.Patterns {
			s.opaque(pattern, dirs)
			mayMatch = mayMatch || !plainPattern.MatchString(s.source(pattern)) || s.source(pattern) == word[0]
		}
		if mayMatch {
			_, after := s.sequence(item.Stmts, dirs)
			ended = s.union(ended, after)
		}
	}
	return ended
}
