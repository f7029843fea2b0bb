package footprint

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// An invocation is one run of a known program. Its methods add its footprint, and report false where they cannot tell what that is.
type invocation struct {
	*script
	parsedArgs
	dir string
}

// A program is one whose footprint follows from its arguments. None of them starts another.
type program struct {
	options
	addFootprint func(invocation) bool
}

// searchLong are the long options that grep and rg share.
const searchLong = "regexp= line-number ignore-case word-regexp fixed-strings invert-match count files-with-matches only-matching " +
	"quiet no-filename with-filename max-count= context= after-context= before-context= "

var programs = map[string]program{
	"basename":  {options{}, invocation.touchesNothing},
	"dirname":   {options{}, invocation.touchesNothing},
	"false":     {options{}, invocation.touchesNothing},
	"pwd":       {options{flags: "LP"}, invocation.touchesNothing},
	"sleep":     {options{}, invocation.touchesNothing},
	"tr":        {options{flags: "cds"}, invocation.touchesNothing},
	"true":      {options{}, invocation.touchesNothing},
	"uname":     {options{flags: "amrs"}, invocation.touchesNothing},
	"which":     {options{flags: "a"}, invocation.touchesNothing},
	"whoami":    {options{}, invocation.touchesNothing},
	"cat":       {options{flags: "AbEensTtv"}, invocation.reads},
	"cmp":       {options{flags: "ls"}, invocation.reads},
	"cut":       {options{flags: "s", valued: "bcdf"}, invocation.reads},
	"head":      {options{flags: "#q", valued: "cn", long: "lines= bytes="}, invocation.reads},
	"nl":        {options{valued: "bw"}, invocation.reads},
	"readlink":  {options{flags: "f"}, invocation.looks},
	"realpath":  {options{}, invocation.looks},
	"sha256sum": {options{}, invocation.reads},
	"sort":      {options{flags: "bfhnruV", valued: "kt"}, invocation.reads},
	"stat":      {options{flags: "Lt", valued: "c", long: "format="}, invocation.looks},
	"tail":      {options{flags: "#fq", valued: "cn", long: "lines= bytes="}, invocation.reads},
	"wc":        {options{flags: "clmw"}, invocation.reads},
	"du":        {options{flags: "achks", valued: "d"}, invocation.lists},
	"ls":        {options{flags: "1AadFhilRrSst", long: "color?"}, invocation.lists},
	"diff":      {options{flags: "bBiquw", valued: "U"}, invocation.diff},
	"sed":       {options{flags: "n"}, invocation.sed},
	"uniq":      {options{flags: "cdiu"}, invocation.uniq},
	"grep":      {options{"cEFHhIiLlnoPqrsvwx", "ABCem", searchLong + "recursive extended-regexp color? include="}, invocation.grep},
	"rg":        {options{"cFHIilNnoqSsUvwx", "ABCegmt", searchLong + "color= glob= type= files hidden no-heading no-ignore"}, invocation.ripgrep},
	"mkdir":     {options{flags: "pv"}, invocation.mkdir},
	"rmdir":     {options{}, invocation.writes},
	"tee":       {options{flags: "a"}, invocation.writes},
	"touch":     {options{}, invocation.writes},
	"rm":        {options{flags: "fRrv", long: "force recursive"}, invocation.remove},
	"cp":        {options{flags: "fnpv"}, invocation.copy},
	"mv":        {options{flags: "fnv"}, invocation.move},
	"curl":      {options{"fIiSsv", "dHmoX", "fail head include silent show-error compressed data= header= max-time= output= request="}, invocation.curl},
}

// run adds a simple command's footprint.
func (s *script) run(fields []string, dir string) {
	fields = withoutMessages(fields)
	if s.Confined && s.runConfined(fields, dir) || s.runKnown(fields[0], fields[1:], dir) {
		return
	}
	readsNothing := onlyLooks(fields[0], fields[1:])
	add(s.collector, &s.Unknown, Command{fields[0], strings.Join(fields, " ")}, equal)
	s.current.writes = true
	s.analyzeUnknown(fields, dir)
	if _, isWrapper := wrappers[fields[0]]; isWrapper && s.Confined { // the command within has listed its own words
		return
	}
	takesExclude := s.Confined || fields[0] == "tar" // for another program, the word after it may be a file to read
	if !strings.Contains(fields[0], "/") {
		fields = fields[1:]
	}
	for i, field := range fields {
		isExcluded := strings.HasPrefix(field, "--exclude=") || takesExclude && i > 0 && fields[i-1] == "--exclude"
		if _, value, joined := strings.Cut(field, "="); joined && !startsURL.MatchString(field) {
			field = value
		}
		switch {
		case startsURL.MatchString(field):
			s.addAddress(field)
		case field == "" || strings.HasPrefix(field, "-") || strings.Contains(field, "\n"):
		case readsNothing || isExcluded:
			s.look(dir, field)
		default:
			s.read(dir, strings.TrimPrefix(field, "@"), extent{})
		}
	}
}

var (
	startsURL   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]*://`)
	plainFormat = regexp.MustCompile(`^(?:[^-%]|%[%s])(?:[^%]|%[%s])*$`) // %n sets a variable, as do -v and, in zsh, %d
	printsLines = regexp.MustCompile(`^\d+(?:,(?:\d+|\$))?p$`)
	plainHeader = regexp.MustCompile(`^(?i:accept|content-type|user-agent): [ -~]*$`)
)

// runKnown adds a command's footprint, and reports whether it knows the program and its options.
func (s *script) runKnown(name string, args []string, dir string) bool {
	switch name {
	case "echo":
		s.possibleInputs = append(s.possibleInputs, snippet{strings.Join(args, " "), dir})
		return true
	case "printf":
		s.possibleInputs = append(s.possibleInputs, snippet{strings.ReplaceAll(strings.Join(args, "\n"), `\n`, "\n"), dir})
		return len(args) > 0 && plainFormat.MatchString(args[0]) &&
			!strings.Contains(strings.NewReplacer(`\n`, "", `\t`, "").Replace(args[0]), `\`)
	case "test":
		return s.test(args, dir)
	case "[":
		return len(args) > 0 && args[len(args)-1] == "]" && s.test(args[:len(args)-1], dir)
	case "find":
		return s.find(args, dir)
	case "git":
		return s.git(args, dir)
	}
	p, known := programs[name]
	parsed, isParsed := p.parse(args)
	if !known || !isParsed || slices.ContainsFunc(parsed.values(slices.Collect(maps.Keys(parsed.optionValues))...), s.current.isOneOfSeveralMatches) {
		return false
	}
	in := invocation{s, parsed, dir}
	if name != "curl" && name != "rg" { // each has one implementation
		in.readAll(parsed.lateValues, extent{})
	}
	return p.addFootprint(in)
}

func (in invocation) readAll(names []string, ext extent) bool {
	for _, name := range names {
		in.read(in.dir, name, ext)
	}
	return true
}

func (in invocation) writeAll(names []string, ext extent) bool {
	for _, name := range names {
		in.write(in.dir, name, ext)
	}
	return true
}

func orCurrentDir(names []string) []string {
	if len(names) == 0 {
		return []string{"."}
	}
	return names
}

func (invocation) touchesNothing() bool { return true }
func (in invocation) reads() bool       { return in.readAll(in.operands, extent{}) }
func (in invocation) writes() bool      { return in.writeAll(in.operands, extent{}) }
func (in invocation) uniq() bool        { return len(in.operands) < 2 && in.reads() } // a second is its output

// mkdir also makes the folders that a ".." leaves again.
func (in invocation) mkdir() bool {
	return !slices.ContainsFunc(in.operands, func(name string) bool { return strings.Contains(name, "/..") }) && in.writes()
}

func (in invocation) remove() bool {
	return in.writeAll(in.operands, extent{deep: in.has("r", "R", "recursive")})
}

// diff follows the links in a folder, and a descriptor may be one.
func (in invocation) diff() bool {
	mayBeFolder := func(name string) bool { return strings.HasPrefix(name, "/dev/std") || !isFile(absolute(in.dir, name)) }
	return !slices.ContainsFunc(in.operands, mayBeFolder) && in.reads()
}

// sed's scripts can write files and run programs, so only one that prints some lines is known.
func (in invocation) sed() bool {
	return len(in.operands) > 0 && printsLines.MatchString(in.operands[0]) && in.readAll(in.operands[1:], extent{})
}

// searchedFiles returns a search's operands, without the first if that is surely the pattern.
func (in invocation) searchedFiles() []string {
	if in.has("e", "regexp", "files") || len(in.operands) == 0 || slices.Contains(in.current.matches, in.operands[0]) {
		return in.operands
	}
	return in.operands[1:]
}

// grep is ugrep in Claude Code's shell, which even without -r reads the files in a folder that it is given.
func (in invocation) grep() bool {
	ext := searchExtent(in.values("include")...)
	if in.has("r", "recursive") {
		return in.readAll(orCurrentDir(in.searchedFiles()), ext)
	}
	ext.flat = true
	return in.readAll(in.searchedFiles(), ext)
}

func (in invocation) ripgrep() bool {
	if in.has("files") {
		return in.lists()
	}
	return in.readAll(orCurrentDir(in.searchedFiles()), searchExtent(in.values("g", "glob")...))
}

func (in invocation) copy() bool {
	return in.writeTarget(extent{}) && in.readAll(in.operands[:len(in.operands)-1], extent{})
}

func (in invocation) move() bool {
	if !in.writeTarget(extent{deep: true}) {
		return false
	}
	sources := in.operands[:len(in.operands)-1]
	in.current.moves = in.current.moves || slices.ContainsFunc(sources, func(name string) bool {
		info, err := os.Lstat(absolute(in.dir, name))
		return err != nil || !info.Mode().IsRegular()
	})
	if in.current.moves && len(sources) > 1 && slices.ContainsFunc(sources, func(name string) bool { return !exists(absolute(in.dir, name)) }) {
		in.unseen("what a path leads to once mv has moved a folder or a link")
	}
	return in.writeAll(sources, extent{deep: true})
}

// writeTarget lists where the operands are copied or moved: to the last operand, and also into it,
// since an earlier command may have made it a folder or removed it.
func (in invocation) writeTarget(ext extent) bool {
	if len(in.operands) < 2 || in.current.isOneOfSeveralMatches(in.operands[len(in.operands)-1]) {
		return false
	}
	target := in.operands[len(in.operands)-1]
	in.write(in.dir, target, extent{deep: ext.deep && !isDir(absolute(in.dir, target))})
	for _, source := range in.operands[:len(in.operands)-1] {
		in.write(in.dir, target+"/"+filepath.Base(source), ext)
	}
	return true
}

// curl is known only where it follows no redirect, sends no file and cannot be turned to another host by a header.
func (in invocation) curl() bool {
	if slices.ContainsFunc(in.values("d", "data"), func(data string) bool { return strings.HasPrefix(data, "@") }) ||
		slices.ContainsFunc(in.values("H", "header"), func(header string) bool { return !plainHeader.MatchString(header) }) ||
		slices.ContainsFunc(in.values("X", "request"), func(method string) bool { return strings.Trim(method, "ACDEGHLOPSTU") != "" }) ||
		slices.ContainsFunc(in.values("o", "output"), func(name string) bool { return strings.Contains(name, "#") }) { // filled in from the URL
		return false
	}
	for _, url := range in.operands {
		if !strings.Contains(url, "://") {
			url = "http://" + url
		}
		in.addAddress(url)
		if !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
			in.unseen("what curl does with %s", url)
		}
	}
	return in.writeAll(in.values("o", "output"), extent{})
}

func (s *script) find(args []string, dir string) bool {
	start := slices.IndexFunc(append(slices.Clip(args), "-"), func(arg string) bool { return strings.IndexAny(arg, "-!(") == 0 })
	for tests := args[start:]; len(tests) > 0; tests = tests[1:] {
		switch tests[0] {
		case "!", "(", ")", "-a", "-and", "-empty", "-not", "-o", "-or", "-print", "-print0", "-prune":
		case "-iname", "-ipath", "-maxdepth", "-mindepth", "-mmin", "-mtime", "-name", "-path", "-size", "-type":
			if tests = tests[1:]; len(tests) == 0 {
				return false
			}
		default:
			return false
		}
	}
	return invocation{script: s, dir: dir}.lookAtAll(orCurrentDir(args[:start]))
}
