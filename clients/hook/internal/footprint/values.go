package footprint

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// This file follows the values of variables in a sandbox.

const (
	maxLoopValues = 20  // a loop over more is followed once, for all of them together
	maxIterations = 200 // of all the loops of a command line
)

var (
	// makesTemp matches the uses of mktemp that make something in the temporary folder.
	makesTemp    = regexp.MustCompile(`^mktemp(?: -[dqu]+| --directory| --suffix=[\w.]+)*(?: (?:-d?t |/tmp/)[\w.-]+)?$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// environ returns the variables whose values are known in a folder.
func (s *script) environ(dir string) expand.Environ {
	pairs := []string{"HOME=" + s.Home, "PWD=" + dir, "?=0"}
	if s.Confined {
		pairs = append(pairs, "TMPDIR=/tmp")
		for name, value := range s.values {
			pairs = append(pairs, name+"="+value)
		}
	}
	return expand.ListEnviron(pairs...)
}

// confinedPart returns what stands for a variable or a substitution, and adds the commands in it.
func (s *script) confinedPart(part syntax.WordPart, dirs []string) syntax.WordPart {
	s.output = nil
	s.opaque(part, dirs)
	switch part := part.(type) {
	case *syntax.ParamExp:
		if s.isKnown(part) {
			return part
		}
	case *syntax.CmdSubst:
		if len(part.Stmts) != 1 {
			break
		} else if folder, isKnown := s.folderPrinted(part.Stmts[0], dirs); isKnown {
			return &syntax.SglQuoted{Value: folder}
		}
		switch command := s.source(part.Stmts[0]); {
		case command == "pwd":
			return &syntax.ParamExp{Param: &syntax.Lit{Value: "PWD"}}
		case command == "git rev-parse --show-toplevel":
			return &syntax.SglQuoted{Value: s.Project}
		case makesTemp.MatchString(command):
			return &syntax.SglQuoted{Value: "/tmp/tmp.XXXXXXXXXX"}
		}
		return &syntax.Lit{Value: s.wordFor(s.output)}
	}
	return &syntax.Lit{Value: unknownPart}
}

// folderPrinted returns the output of dirname "$0", or of cd FOLDER && pwd, by which scripts find their own folder.
func (s *script) folderPrinted(stmt *syntax.Stmt, dirs []string) (string, bool) {
	if script, isSet := s.values["0"]; isSet && ownFolder.MatchString(s.source(stmt)) {
		return filepath.Dir(script), true
	}
	both, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || both.Op != syntax.AndStmt || !strings.HasPrefix(s.source(both.Y), "pwd") || !strings.HasPrefix(s.source(both.X), "cd ") || len(dirs) != 1 {
		return "", false
	}
	if cd, ok := both.X.Cmd.(*syntax.CallExpr); ok && strings.Count(s.source(cd), "$(") < 2 {
		if to := operandsOf(s.expand(s.staticWords(cd.Args[1:], dirs), dirs[0])); len(to) == 1 && !isUnknown(to[0]) {
			return filepath.Clean(absolute(dirs[0], to[0])), true
		}
	}
	return "", false
}

// isKnown reports whether a variable can be expanded. One whose value is not known can be only as it is.
func (s *script) isKnown(p *syntax.ParamExp) bool {
	known := true
	syntax.Walk(p, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param == nil || node.Excl || node.Index != nil || node.Slice != nil {
				known = false
				break
			}
			value := s.environ("/").Get(node.Param.Value)
			isEdited := node.Exp != nil || node.Repl != nil || node.Length
			known = known && value.IsSet() && (!isEdited || !isUnknown(value.String()))
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp:
			known = false
		}
		return known
	})
	return known
}

// assign notes a variable's value, and adds the commands in it.
func (s *script) assign(a *syntax.Assign, dirs []string) {
	if a.Name == nil || a.Value == nil || a.Index != nil || a.Append {
		s.opaque(a, dirs)
		if a.Name != nil && !a.Naked {
			s.set(a.Name.Value, unknownPart)
		}
		return
	}
	s.variable(a.Name)
	word := s.staticWords([]*syntax.Word{a.Value}, dirs)[0]
	for _, dir := range dirs {
		value, err := expand.Literal(&expand.Config{Env: s.environ(dir)}, word.Word)
		if err != nil {
			value = unknownPart
		}
		s.set(a.Name.Value, value)
	}
}

// set gives a variable its first value. With a second, which one it has depends on what ran, so it is no longer known.
func (s *script) set(name, value string) {
	if old, isSet := s.values[name]; isSet && old != value || len(value) > maxPathBytes {
		value = unknownPart
	}
	s.values[name] = value
}

// readInto notes the variables that a command such as read sets.
func (s *script) readInto(program string, args []string) {
	names := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !variableName.MatchString(arg) })
	for _, name := range names {
		s.values[name] = unknownPart
		if program == "read" && len(names) == 1 {
			s.values[name] = s.wordFor(s.input)
		}
	}
}

// withParameters analyzes a script with its $0, $1 and so on.
func (s *script) withParameters(parameters []string, analyze func()) {
	if !s.Confined {
		analyze()
		return
	}
	outer := s.values
	s.values = maps.Clone(outer)
	s.forgetParameters()
	for i, value := range parameters {
		s.values[strconv.Itoa(i)] = value
	}
	if len(parameters) > 0 {
		s.values[allParameters] = strings.Join(append([]string{""}, parameters[1:]...), "\x00")
	}
	analyze()
	s.values = outer
}

// forgetParameters makes $1 and the rest unknown.
func (s *script) forgetParameters() {
	maps.DeleteFunc(s.values, func(name, _ string) bool { return !variableName.MatchString(name) && name != "0" })
}

// compound follows a declaration, a loop, a condition or a function. It returns the folders that the shell may then be in.
func (s *script) compound(cmd syntax.Command, dirs []string) []string {
	defer func() { s.output = nil }()
	switch cmd := cmd.(type) {
	case *syntax.DeclClause:
		for _, a := range cmd.Args {
			s.assign(a, dirs)
		}
		return dirs
	case *syntax.CaseClause:
		return s.choose(cmd, dirs)
	case *syntax.WhileClause, *syntax.ForClause:
		s.repeating++ // a later round may have other values
		defer func() { s.repeating-- }()
	}
	switch cmd := cmd.(type) {
	case *syntax.ForClause:
		if loop, ok := cmd.Loop.(*syntax.WordIter); ok && len(loop.Items) > 0 {
			return s.loop(loop, cmd.Do, dirs)
		}
	case *syntax.FuncDecl: // it runs later, when any variable may have another value
		outer := s.values
		s.values = map[string]string{}
		dirs = s.opaque(cmd, dirs)
		for name := range s.values {
			outer[name] = unknownPart
		}
		s.values = outer
		return dirs
	}
	return s.opaque(cmd, dirs)
}

// loop follows the body of a for loop once for each value.
func (s *script) loop(loop *syntax.WordIter, body []*syntax.Stmt, dirs []string) []string {
	var values []string
	words := s.staticWords(loop.Items, dirs)
	for _, dir := range dirs {
		values = append(values, s.expand(words, dir)...)
	}
	if len(values) > maxLoopValues || s.iterations+len(values) > maxIterations {
		values = []string{s.wordFor(fixedListing(values, dirs[0]))}
	}
	s.iterations += len(values)
	before, after, ended := s.values, maps.Clone(s.values), dirs
	for _, value := range values {
		s.values = maps.Clone(before)
		s.values[loop.Name.Value] = strings.ToValidUTF8(value, unknownPart)
		_, now := s.sequence(body, dirs)
		ended = s.union(ended, now)
		for name, value := range s.values {
			if value != before[name] {
				after[name] = unknownPart
			}
		}
	}
	s.values = after
	return ended
}
