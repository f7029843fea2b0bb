package footprint

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const mostDirs = 8

var (
	// Shells, and the parser, differ on control characters, and on a line that is continued in a word, a comment or a here-document.
	disputed     = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f]|(?:[^ \t]|#.*|<<(?s:.*))\\\n|\\$`)
	plainMarker  = regexp.MustCompile(`^(?:\w+|'\w+'|"\w+")$`)
	descriptor   = regexp.MustCompile(`^(?:\d|-)$`)
	socketDevice = regexp.MustCompile(`^/dev/(?:tcp|udp)/([^/]*)/(.*)$`)
)

// A script is a command line on its way to a footprint.
type script struct {
	*tracer
	text    string
	current *step
	steps   []*step
	inputs  []string // the files that redirections open for reading
	reopens bool     // it writes to a descriptor by its name, which opens that file anew

	depth    int       // how many commands it is inside of
	printed  []snippet // the texts that it may feed to a command
	fedShell bool      // it starts a shell that may take its script from one of those
}

// A step is what one simple command does that could change the meaning of another.
type step struct {
	globs, writes bool
	moves         bool // a folder or a link, through which a path may then lead elsewhere
	paths         bool
	matches       []string // the words that patterns gave, in an order that turns on the locale
}

// oneOfSeveral reports whether another of a pattern's matches may stand in a word's place.
func (s *step) oneOfSeveral(word string) bool {
	return len(s.matches) > 1 && slices.Contains(s.matches, word)
}

// Shell is the footprint of a command line for Bash.
func (p Place) Shell(text string) Footprint {
	s := &script{tracer: &tracer{Place: p}}
	s.follow(text, p.Dir)
	return s.Footprint
}

func (s *script) follow(text, dir string) {
	s.text = text
	if disputed.MatchString(text) {
		s.unseen("text that shells read in different ways")
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil {
		s.unseen("a command that does not parse: %v", err)
		return
	}
	s.sequence(file.Stmts, []string{dir})
	if s.fedShell {
		for _, fed := range s.printed {
			s.inside(func(inner *script) { inner.follow(fed.text, fed.dir) })
		}
	}
	if s.reopens {
		for _, name := range s.inputs {
			s.touch(&s.Writes, name, reach{})
		}
	}
	s.checkOrder()
}

// sequence, and the methods below it, take the folders that the shell may be in. They return
// those that it may be in after a success, and after any end.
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
	for _, r := range stmt.Redirs {
		s.redirect(r, dirs)
	}
	succeeded, ended = s.command(stmt.Cmd, dirs)
	if stmt.Negated || stmt.Background {
		return ended, ended
	}
	return succeeded, ended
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
			return succeeded, s.either(ended, after)
		}
		_, ended = s.statement(cmd.Y, ended)
		return ended, ended
	default:
		s.opaque(cmd, dirs)
		return dirs, dirs
	}
}

// either returns the folders of both lists.
func (s *script) either(a, b []string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if len(all) > mostDirs {
		s.unseen("which folder a command runs in")
		return all[:mostDirs]
	}
	return all
}

// opaque notes a part that cannot be followed, and all the same lists the commands and the variables in it.
func (s *script) opaque(node syntax.Node, dirs []string) {
	s.unseen("%s", s.source(node))
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			s.statement(n, dirs)
			return false
		case *syntax.ParamExp:
			s.variable(n.Param)
		case *syntax.Assign:
			s.variable(n.Name)
		}
		return true
	})
}

func (s *script) variable(name *syntax.Lit) {
	if name != nil {
		add(s.tracer, &s.Variables, name.Value, equal)
	}
}

func (s *script) source(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.text))
	return strings.ToValidUTF8(s.text[min(int(node.Pos().Offset()), end):end], "")
}

func (s *script) call(call *syntax.CallExpr, dirs []string) (succeeded, ended []string) {
	for _, assign := range call.Assigns { // a variable such as PATH changes what a command is
		s.opaque(assign, dirs)
	}
	words := s.knowable(call.Args, dirs)
	for _, dir := range dirs {
		fields := s.expand(words, dir)
		if len(fields) > 0 && fields[0] == "cd" {
			succeeded = s.either(succeeded, s.cd(fields[1:], dir))
			continue
		} else if len(fields) > 0 {
			s.run(fields, dir)
		}
		succeeded = s.either(succeeded, []string{dir})
	}
	return succeeded, s.either(succeeded, dirs)
}

func (s *script) cd(args []string, dir string) []string {
	if len(args) == 0 {
		args = []string{s.Home}
	}
	if len(args) > 1 || strings.IndexAny(args[0], "-+") == 0 || s.CDPath && !filepath.IsAbs(args[0]) {
		s.unseen("where cd %s leads", strings.Join(args, " "))
		return []string{dir}
	}
	s.read(dir, args[0], reach{})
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
		if !plainMarker.MatchString(s.source(r.Word)) {
			s.unseen("a here-document that ends at %s", s.source(r.Word))
		}
		if r.Hdoc != nil {
			s.feed(r.Hdoc, dirs)
		}
		return
	case syntax.WordHdoc:
		s.feed(r.Word, dirs)
		return
	}
	words := s.knowable([]*syntax.Word{r.Word}, dirs)
	for _, dir := range dirs {
		for _, name := range s.expand(words, dir) {
			switch socket := socketDevice.FindStringSubmatch(name); {
			case (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && descriptor.MatchString(name):
			case socket != nil:
				s.connect("tcp://" + url.QueryEscape(socket[1]) + ":" + url.QueryEscape(socket[2])) // so that no part reads as a path
			case r.Op == syntax.RdrIn:
				if s.file(&s.Reads, dir, name, reach{}) {
					s.inputs = append(s.inputs, absolute(dir, name))
				}
			default:
				s.write(dir, name, reach{})
			}
		}
	}
}

func (s *script) read(dir, name string, r reach) { s.file(&s.Reads, dir, name, r) }

func (s *script) write(dir, name string, r reach) {
	if s.file(&s.Writes, dir, name, r) {
		s.current.writes = true
		s.replace(absolute(dir, name))
	} else if name != "/dev/null" {
		s.reopens = true
	}
}

// file lists a path, and reports whether it is one that keeps anything.
func (s *script) file(list *[]Path, dir, name string, r reach) bool {
	if name == "/dev/null" || !r.deep && slices.Contains([]string{"/dev/stdin", "/dev/stdout", "/dev/stderr"}, name) {
		return false
	} else if strings.IndexAny(name, "~=") == 0 { // as in ~-, or zsh's =program
		s.unseen("where %s leads", name)
	}
	s.current.paths = true
	s.touch(list, absolute(dir, name), r)
	return true
}

// checkOrder notes where one command changes the files by which another was understood.
func (s *script) checkOrder() {
	for _, first := range s.steps {
		if first.writes && slices.ContainsFunc(s.steps, func(other *step) bool { return other != first && other.globs }) {
			s.unseen("what a pattern matches once another command has written")
		}
		if first.moves && slices.ContainsFunc(s.steps, func(other *step) bool { return other != first && other.paths }) {
			s.unseen("what a path leads to once another command has moved a folder or a link")
		}
	}
}
