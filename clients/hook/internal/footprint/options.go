package footprint

import (
	"regexp"
	"slices"
	"strings"
)

// options are those of a program that are known to do nothing but what its entry in programs.go says.
type options struct {
	flags  string // letters that take no value; "#" admits a bare number, as in head -5
	valued string // letters that take one
	long   string // names, with spaces between; "name=" takes a value, and "name?" may, after "="
}

// A line is a program's arguments, sorted out.
type line struct {
	given    map[string][]string // each option's values, by its letter or its name
	operands []string
	// strays are the values of options that follow an operand, which BSD's programs take for operands.
	strays []string
}

var bareNumber = regexp.MustCompile(`^-\d+$`)

func (l line) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return l.given[name] != nil })
}

func (l line) values(names ...string) (all []string) {
	for _, name := range names {
		all = append(all, l.given[name]...)
	}
	return all
}

// parse reads arguments as getopt does. It reports false on an option that is not known.
func (o options) parse(args []string) (line, bool) {
	l := line{given: map[string][]string{}}
	for len(args) > 0 {
		arg, wants, known := args[0], "", true
		args = args[1:]
		switch {
		case arg == "--":
			l.operands, args = append(l.operands, args...), nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			l.operands = append(l.operands, arg)
		case strings.HasPrefix(arg, "--"):
			wants, known = o.readLong(l, arg[2:])
		case !strings.Contains(o.flags, "#") || !bareNumber.MatchString(arg):
			wants, known = o.readShort(l, arg[1:])
		}
		if !known || wants != "" && len(args) == 0 {
			return l, false
		} else if wants != "" {
			l.given[wants] = append(l.given[wants], args[0])
			if len(l.operands) > 0 {
				l.strays = append(l.strays, args[0])
			}
			args = args[1:]
		}
	}
	return l, true
}

// readLong and readShort return the option whose value is the next argument, if there is one.
func (o options) readLong(l line, arg string) (wants string, known bool) {
	name, value, joined := strings.Cut(arg, "=")
	listed := func(suffix string) bool { return slices.Contains(strings.Fields(o.long), name+suffix) }
	if listed("=") && !joined {
		return name, true
	}
	l.given[name] = append(l.given[name], value)
	return "", !strings.HasSuffix(name, "?") && (listed("=") || listed("?") || listed("") && !joined)
}

func (o options) readShort(l line, letters string) (wants string, known bool) {
	for i, letter := range letters {
		name := string(letter)
		switch rest := letters[i+1:]; {
		case strings.Contains(o.valued, name) && rest == "":
			return name, true
		case strings.Contains(o.valued, name):
			l.given[name] = append(l.given[name], rest)
			return "", true
		case letter == '#' || !strings.Contains(o.flags, name):
			return "", false
		}
		l.given[name] = append(l.given[name], "")
	}
	return "", true
}
