package footprint

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file tells, in a sandbox, which files a command may name in its output, as in find … | xargs rm.

const (
	maxListed   = 20_000
	maxSearched = 5000 // files whose content is read
)

// A listing returns absolute paths that include all that a command prints, or false if it cannot tell.
type listing func() ([]string, bool)

// wordFor returns a word that stands for a listing's files.
func (s *script) wordFor(l listing) string {
	if l == nil {
		return unknownPart
	}
	word := unknownPart + strconv.Itoa(len(s.listings)+1)
	s.listings[word] = l
	return word
}

// withListed replaces each word that stands for a listing with its files.
func (s *script) withListed(words []string) (all []string) {
	for _, word := range words {
		if l := s.listings[word]; l != nil {
			if names, known := l(); known {
				all = append(all, names...)
				continue
			}
		}
		all = append(all, word)
	}
	return all
}

func fixedListing(names []string, dir string) listing {
	if slices.ContainsFunc(names, isUnknown) {
		return nil
	}
	var all []string
	for _, name := range names {
		all = append(all, absolute(dir, name))
	}
	return func() ([]string, bool) { return all, true }
}

// either joins the listings of a command that may run in either of two folders.
func either(a, b listing) listing {
	if a == nil || b == nil {
		return nil
	}
	return func() ([]string, bool) {
		first, firstIsKnown := a()
		second, secondIsKnown := b()
		return slices.Concat(first, second), firstIsKnown && secondIsKnown
	}
}

var plainText = regexp.MustCompile(`^[\w -]+$`)

// listingOf returns the listing of a command that prints files' names, or else nil.
func (s *script) listingOf(fields []string, dir string) listing {
	if len(fields) == 0 || slices.ContainsFunc(fields, isUnknown) {
		return nil
	}
	name, args := fields[0], fields[1:]
	parsed, isParsed := programs[name].parse(args)
	switch {
	case name == "find" && !slices.ContainsFunc(args, findActs.MatchString) && !slices.Contains(args, "-printf"):
		return s.found(args, dir)
	case name == "echo" && !strings.Contains(strings.Join(args, ""), `\`):
		return fixedListing(strings.Fields(strings.Join(args, " ")), dir)
	case name == "git" && len(args) > 0 && args[0] == "ls-files":
		return func() ([]string, bool) { return s.listedByGit(dir, operandsOf(args[1:]), args[1:]) }
	case !isParsed:
	case name == "ls" && len(parsed.operands) > 0 && (parsed.has("d") || !slices.ContainsFunc(parsed.operands, func(n string) bool { return isDir(absolute(dir, n)) })):
		return fixedListing(parsed.operands, dir)
	case (name == "grep" || name == "rg") && parsed.has("l", "files-with-matches", "files"):
		return invocation{s, parsed, dir}.matchingFiles(name == "rg" && !parsed.has("hidden", "g", "glob"))
	case slices.Contains([]string{"head", "sort", "tail", "uniq"}, name) && len(parsed.operands) == 0 && !parsed.has("c", "bytes"),
		name == "grep" && len(parsed.operands) == 1 && !parsed.has("e", "regexp", "o", "only-matching", "r", "recursive"):
		return s.input
	}
	return nil
}

// matchingFiles lists the files that a search goes through. Where it can, it leaves out those that do not match.
func (in invocation) matchingFiles(skipsHidden bool) listing {
	ext, text := searchExtent(in.values("include", "g", "glob")...), ""
	if len(in.operands) > 0 && plainText.MatchString(in.operands[0]) && !in.has("e", "regexp", "files", "v", "invert-match") {
		text = strings.ToLower(in.operands[0])
	}
	return in.walk(orCurrentDir(in.searchedFiles()), in.dir, func(name, within string, d fs.DirEntry) bool {
		if !d.Type().IsRegular() || !matchesAny(ext.namePatterns, d.Name()) || skipsHidden && strings.Contains(within, "/.") {
			return false
		} else if text == "" || in.entries > maxSearched && !in.isNotable(name) {
			return true
		}
		content := textOf(name)
		return len(content) == maxInstructionBytes || strings.Contains(strings.ToLower(content), text)
	})
}

var findActs = regexp.MustCompile(`^-(?:delete|exec|ok|fprint|fls|files0-from)`)

// found lists what find may find. It goes by -name and -type, and takes any other test to hold.
func (s *script) found(args []string, dir string) listing {
	start := slices.IndexFunc(append(slices.Clip(args), "-"), func(arg string) bool { return strings.IndexAny(arg, "-!(") == 0 })
	tests := args[start:]
	if end := slices.IndexFunc(tests, findActs.MatchString); end >= 0 {
		if slices.ContainsFunc(tests[end+1:], func(arg string) bool { return arg == "-o" || arg == "-or" || arg == "," }) {
			end = 0
		}
		tests = tests[:end]
	}
	if slices.ContainsFunc(args[:start], isUnknown) || slices.ContainsFunc(tests, isUnknown) || slices.Contains(tests, "-L") || slices.Contains(tests, "-H") {
		return nil
	}
	return s.walk(orCurrentDir(args[:start]), dir, func(_, _ string, d fs.DirEntry) bool {
		e := findExpression{tests, d}
		return e.anyOf() || len(e.rest) > 0
	})
}

// A findExpression is evaluated for one file, to false only where find surely leaves it out.
type findExpression struct {
	rest  []string
	entry fs.DirEntry
}

func (e *findExpression) next() string {
	if len(e.rest) == 0 {
		return ""
	}
	word := e.rest[0]
	e.rest = e.rest[1:]
	return word
}

func (e *findExpression) anyOf() bool {
	earlier, current := false, true
	for len(e.rest) > 0 && e.rest[0] != ")" {
		if e.rest[0] == "-o" || e.rest[0] == "-or" || e.rest[0] == "," {
			e.next()
			earlier, current = earlier || current, true
		} else if !e.test() {
			current = false
		}
	}
	return earlier || current
}

func (e *findExpression) test() bool {
	switch e.next() {
	case "!", "-not":
		e.test()
	case "(":
		defer e.next()
		return e.anyOf()
	case "-name", "-iname":
		pattern := e.next()
		return strings.Contains(pattern, "[") || matchesAny([]string{pattern}, e.entry.Name())
	case "-type":
		kind := e.next()
		return kind != "d" && kind != "f" || e.entry.IsDir() == (kind == "d")
	}
	return true
}

// walk lists the entries under some folders that a filter keeps. The filter also gets the part of each path that is within its folder.
func (s *script) walk(roots []string, dir string, keeps func(name, within string, d fs.DirEntry) bool) listing {
	return func() (names []string, known bool) {
		known = true
		for _, root := range roots {
			root = filepath.Clean(absolute(dir, root))
			_ = filepath.WalkDir(root+"/", func(name string, d fs.DirEntry, err error) error { // the function returns no error
				s.entries++
				if s.entries > maxEntries || len(names) > maxListed {
					known = false
					return fs.SkipAll
				} else if err == nil && keeps(name, strings.TrimPrefix(name, root), d) || err != nil && isFile(root) {
					names = append(names, filepath.Clean(name))
				}
				return nil
			})
		}
		return names, known
	}
}

// listedByGit lists the files that git ls-files prints with its usual options.
func (s *script) listedByGit(dir string, patterns, args []string) (names []string, known bool) {
	if len(args) > len(patterns) && slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !slices.Contains([]string{"--", "-z", "-m"}, arg)
	}) {
		return nil, false
	}
	listed, err := askGit(dir, append([]string{"ls-files", "-z", "--"}, patterns...)...)
	for _, name := range listed {
		names = append(names, absolute(dir, name))
	}
	return names, err == nil && len(names) <= maxListed
}
