package footprint

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxDirs = 8

var (
	// ambiguousText matches what shells and our parser read in different ways: control characters,
	// and a line that is continued in a word, a comment or a here-document.
	ambiguousText   = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f]|(?:[^ \t]|#.*|<<(?s:.*))\\\n|\\$`)
	plainHeredocEnd = regexp.MustCompile(`^(?:\w+|'\w+'|"\w+")$`)
	descriptor      = regexp.MustCompile(`^(?:\d|-)$`)
	socketDevice    = regexp.MustCompile(`^/dev/(?:tcp|udp)/([^/]*)/(.*)$`)
)

// A script is a command line that is being analyzed.
type script struct {
	*collector
	text         string
	current      *step // the command that is being analyzed
	steps        []*step
	inputs       []string // the files that redirections open for reading
	reopensInput bool     // it writes to a name such as /dev/stdin, which opens a redirected file again, for writing

	depth          int       // how many commands it is inside of
	possibleInputs []snippet // the texts that it may feed to a command
	startsShell    bool      // it starts a shell that may take its script from one of those
}

// A step is what one simple command does that could change the meaning of another.
type step struct {
	globs, writes bool
	moves         bool // it moves a folder or a link, so a path may then lead elsewhere
	usesPaths     bool
	matches       []string // the words that its globs gave; their order depends on the locale

	rewrites []string // in a sandbox, the real paths of the files that get another content
	targets  []target // those of them that get its output
}

// isOneOfSeveralMatches reports whether a word came from a glob with several matches, so that another may take its place.
func (s *step) isOneOfSeveralMatches(word string) bool {
	return len(s.matches) > 1 && slices.Contains(s.matches, word)
}

// Shell is the footprint of a command line for Bash.
func (p Place) Shell(text string) Footprint {
	s := &script{collector: &collector{Place: p}}
	if p.Confined {
		s.confinement = &confinement{values: map[string]string{}, listings: map[string]listing{}, written: map[string]content{}, onlySure: func() bool { return false }}
	}
	s.analyzeText(text, p.Dir)
	if p.Confined {
		s.Risks = s.risks
	} else if s.passesNames || s.startsShell {
		s.readLookedAt()
	}
	return s.Footprint
}

func (s *script) analyzeText(text, dir string) {
	s.text = text
	if ambiguousText.MatchString(text) {
		s.unclear("how a shell reads this text, as shells differ on it")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil {
		s.unclear("a command that does not parse: %v", err)
		return
	}
	s.sequence(file.Stmts, []string{dir})
	if s.startsShell {
		for _, input := range s.possibleInputs {
			s.runText(input.text, input.dir)
		}
	}
	if s.reopensInput {
		for _, name := range s.inputs {
			s.addPath(&s.Writes, name, extent{})
		}
	}
	if s.depth == 0 { // otherwise the outer command is unknown already
		s.checkInterference()
	}
}

// sequence and the methods below it take the folders that the shell may be in. They return
// the folders that it may be in after the command has succeeded, and after it has ended in any way.
func (s *script) sequence(list []*syntax.Stmt, dirs []string) (succeeded, ended []string) {
	succeeded, ended = dirs, dirs
	for _, stmt := range list {
		succeeded, ended = s.statement(stmt, ended)
	}
	return succeeded, ended
}

func (s *script) statement(stmt *syntax.Stmt, dirs []string) (succeeded, ended []string) {
	outer := s.current
	defer func() { s.current = outer }()
	s.current = &step{}
	s.steps = append(s.steps, s.current)
	if s.Confined {
		defer func(outer content) { s.stdin = outer }(s.stdin)
	}
	for _, r := range stmt.Redirs {
		s.redirect(r, dirs)
	}
	succeeded, ended = s.command(stmt.Cmd, dirs)
	if s.Confined && !isPipeline(stmt.Cmd) {
		s.output, s.stdout = nil, nil
	}
	if s.Confined {
		s.noteWritten()
	}
	if stmt.Negated || stmt.Background {
		return ended, ended
	}
	return succeeded, ended
}

// isPipeline reports whether all of a command's output comes from its last simple command.
func isPipeline(cmd syntax.Command) bool {
	binary, isBinary := cmd.(*syntax.BinaryCmd)
	_, isSimple := cmd.(*syntax.CallExpr)
	return isSimple || isBinary && binary.Op == syntax.Pipe
}

func (s *script) command(cmd syntax.Command, dirs []string) (succeeded, ended []string) {
	switch cmd := cmd.(type) {
	case nil:
		return dirs, dirs
	case *syntax.CallExpr:
		return s.call(cmd, dirs)
	case *syntax.Block:
		return s.sequence(cmd.Stmts, dirs)
	case *syntax.Subshell:
		s.sequence(cmd.Stmts, dirs)
		return dirs, dirs
	case *syntax.BinaryCmd:
		succeeded, ended = s.statement(cmd.X, dirs)
		if cmd.Op == syntax.AndStmt {
			succeeded, after := s.statement(cmd.Y, succeeded)
			return succeeded, s.union(ended, after)
		}
		if s.Confined && cmd.Op == syntax.Pipe {
			defer func(input listing, stdin content) { s.input, s.stdin = input, stdin }(s.input, s.stdin)
			s.input, s.stdin = s.output, s.stdout
		}
		_, ended = s.statement(cmd.Y, ended)
		return ended, ended
	default:
		if s.Confined {
			dirs = s.compound(cmd, dirs)
			return dirs, dirs
		}
		s.opaque(cmd, dirs)
		return dirs, dirs
	}
}

// union returns the folders of both lists.
func (s *script) union(a, b []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if len(all) > maxDirs {
		s.unclear("which folder a command runs in")
		return all[:maxDirs]
	}
	return all
}

// opaque notes a part that cannot be analyzed, and still lists the commands and the variables in it.
// It returns the folders that those may leave the shell in.
func (s *script) opaque(node syntax.Node, dirs []string) []string {
	s.unseen("%s", s.source(node))
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			_, dirs = s.statement(n, dirs)
			return false
		case *syntax.CmdSubst, *syntax.ProcSubst:
			s.passesNames = true
		case *syntax.ParamExp:
			s.variable(n.Param)
		case *syntax.Assign:
			s.variable(n.Name)
		}
		return true
	})
	return dirs
}

func (s *script) variable(name *syntax.Lit) {
	if name != nil {
		add(s.collector, &s.Variables, name.Value, equal)
	}
}

func (s *script) source(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.text))
	return strings.ToValidUTF8(s.text[min(int(node.Pos().Offset()), end):end], "")
}

func (s *script) call(call *syntax.CallExpr, dirs []string) (succeeded, ended []string) {
	for _, assign := range call.Assigns { // a variable such as PATH changes what a command is
		if s.Confined && len(call.Args) == 0 {
			s.assign(assign, dirs)
		} else {
			s.opaque(assign, dirs)
		}
	}
	staticWords := s.staticWords
	if s.Confined {
		staticWords = s.withArguments
	}
	words, output := staticWords(call.Args, dirs), fixedListing(nil, "")
	var printed []content
	for _, dir := range dirs {
		fields := s.expand(words, dir)
		if s.Confined {
			output, printed = either(output, s.listingOf(fields, dir)), append(printed, s.printedBy(fields, dir))
		}
		if len(fields) > 0 && (fields[0] == "cd" || s.Confined && (fields[0] == "pushd" || fields[0] == "popd")) {
			succeeded = s.union(succeeded, s.cd(fields[1:], dir))
			continue
		} else if len(fields) > 0 {
			s.run(fields, dir)
		}
		succeeded = s.union(succeeded, []string{dir})
	}
	if s.Confined {
		s.output, s.stdout = output, anyOf(printed)
	}
	return succeeded, s.union(succeeded, dirs)
}

func (s *script) cd(args []string, dir string) []string {
	if s.Confined {
		if args = operandsOf(args); len(args) == 0 { // it goes back, or home
			return []string{dir, s.Dir, s.Home}
		}
	}
	if len(args) == 0 {
		args = []string{s.Home}
	}
	if len(args) > 1 || strings.IndexAny(args[0], "-+") == 0 || s.CDPath && !filepath.IsAbs(args[0]) {
		s.unseen("where cd %s leads", strings.Join(args, " "))
		return []string{dir}
	}
	s.read(dir, args[0], extent{})
	// The shell takes ".." off the folder's name, and only if that fails asks the kernel.
	name := absolute(dir, args[0])
	if p, err := Locate(name); err == nil {
		return []string{filepath.Clean(name), p.Real}
	}
	return []string{filepath.Clean(name)}
}

func (s *script) redirect(r *syntax.Redirect, dirs []string) {
	if r.N != nil && !descriptor.MatchString(r.N.Value) {
		s.unseen("%s", s.source(r))
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if !plainHeredocEnd.MatchString(s.source(r.Word)) {
			s.unseen("a here-document that ends at %s", s.source(r.Word))
		}
		if r.Hdoc != nil {
			s.addHeredoc(r.Hdoc, dirs)
		}
		return
	case syntax.WordHdoc:
		s.addHeredoc(r.Word, dirs)
		return
	}
	words := s.staticWords([]*syntax.Word{r.Word}, dirs)
	for _, dir := range dirs {
		for _, name := range s.expand(words, dir) {
			switch socket := socketDevice.FindStringSubmatch(name); {
			case (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && descriptor.MatchString(name):
			case socket != nil:
				s.addAddress("tcp://" + url.QueryEscape(socket[1]) + ":" + url.QueryEscape(socket[2])) // so that no part reads as a path
			case r.Op == syntax.RdrIn:
				if s.addFile(&s.Reads, dir, name, extent{}) {
					s.inputs = append(s.inputs, absolute(dir, name))
				}
				if s.Confined {
					s.stdin = s.contentOf(absolute(dir, name))
				}
			default:
				if s.Confined && r.N == nil {
					s.sendOutputTo(dir, name, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
				}
				s.write(dir, name, extent{})
			}
		}
	}
}

func (s *script) read(dir, name string, ext extent) { s.addFile(&s.Reads, dir, name, ext) }

func (s *script) write(dir, name string, ext extent) {
	if s.Confined && mayBeAnyFile.MatchString(name) && (!filepath.IsAbs(name) || !s.isScratch(name)) {
		s.risk(Unclear, "which file is written at %s", name)
	}
	if s.addFile(&s.Writes, dir, name, ext) {
		s.current.writes = true
		s.addLink(absolute(dir, name))
		if s.Confined {
			s.current.rewrites = append(s.current.rewrites, realPath(absolute(dir, name)))
		}
	} else if name != "/dev/null" {
		s.reopensInput = true
	}
}

// addFile lists a path, and reports whether it did. It skips /dev/null and the standard streams.
func (s *script) addFile(list *[]Path, dir, name string, ext extent) bool {
	if name == "/dev/null" || !ext.deep && slices.Contains([]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}, name) {
		return false
	}
	s.usePath(name)
	s.addPath(list, absolute(dir, name), ext)
	return true
}

func (s *script) usePath(name string) {
	if strings.IndexAny(name, "~=") == 0 { // as in ~-, or zsh's =program
		s.unseen("where %s leads", name)
	}
	s.current.usesPaths = true
}

// checkInterference notes where one command may change the files on which the analysis of another relied.
func (s *script) checkInterference() {
	for _, first := range s.steps {
		if first.writes && slices.ContainsFunc(s.steps, func(other *step) bool { return other != first && other.globs }) {
			s.unseen("what a pattern matches once another command has written")
		}
		if first.moves && slices.ContainsFunc(s.steps, func(other *step) bool { return other != first && other.usesPaths }) {
			s.unseen("what a path leads to once another command has moved a folder or a link")
		}
	}
}
