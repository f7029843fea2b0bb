package footprint

import "slices"

// look lists a path of which only the name, the size or the like is read, as by ls or test -f.
// It is listed with no Names, so a rule sees where it is, but does not take it for a secret that is read.
func (c *collector) look(dir, name string) {
	if name == "/dev/null" {
		return
	}
	var found []Path
	c.addPath(&found, absolute(dir, name), extent{})
	for _, p := range found {
		add(c, &c.Reads, Path{Real: p.Real}, Path.same)
		c.looked = append(c.looked, p)
	}
}

func (s *script) look(dir, name string) {
	s.usePath(name)
	s.collector.look(dir, name)
}

func (in invocation) lookAtAll(names []string) bool {
	for _, name := range names {
		in.look(in.dir, name)
	}
	return true
}

func (in invocation) looks() bool { return in.lookAtAll(in.operands) }
func (in invocation) lists() bool { return in.lookAtAll(orCurrentDir(in.operands)) }

// readLookedAt lists what was only looked at as read. It is for a command line that passes names on, as in ls .env | xargs cat.
func (c *collector) readLookedAt() {
	for _, p := range c.looked {
		add(c, &c.Reads, p, Path.same)
	}
}

// test is known for a question about one file. It knows no "--", and its -v runs what a subscript holds.
func (s *script) test(args []string, dir string) bool {
	if len(args) > 0 && args[0] == "!" {
		args = args[1:]
	}
	if len(args) != 2 || !slices.Contains(fileTests, args[0]) {
		return false
	}
	s.look(dir, args[1])
	return true
}

var fileTests = []string{"-d", "-e", "-f", "-h", "-L", "-r", "-s", "-w", "-x"}

// onlyLooks reports whether a program reads no file's content, though it is not known in full.
func onlyLooks(name string, args []string) bool {
	switch name {
	case "ls", "stat", "readlink", "realpath", "test", "[":
		return true
	case "git":
		untracks, isParsed := options{flags: "fqr", long: "cached ignore-unmatch"}.parse(args)
		return isParsed && untracks.has("cached") && slices.Index(untracks.operands, "rm") == 0
	case "find":
		return !slices.ContainsFunc(args, findActs.MatchString)
	}
	return false
}
