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

// parsedArgs are a program's arguments, split into options and operands.
type parsedArgs struct {
	optionValues map[string][]string // each option's values, by its letter or its name
	operands     []string
	// lateValues are the values of options that follow an operand. BSD's programs take them for operands.
	lateValues []string
}

var bareNumber = regexp.MustCompile(`^-\d+$`)

func (l parsedArgs) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return l.optionValues[name] != nil })
}

func (l parsedArgs) values(names ...string) (all []string) {
	for _, name := range names {
		all = append(all, l.optionValues[name]...)
	}
	return all
}

// parse reads arguments as getopt does. It reports false on an option that is not known.
func (o options) parse(args []string) (parsedArgs, bool) {
	l := parsedArgs{optionValues: map[string][]string{}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		needsValue, known := "", true
		switch {
		case arg == "--":
			l.operands = append(l.operands, args...)
			return l, true
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			l.operands = append(l.operands, arg)
		case strings.HasPrefix(arg, "--"):
			needsValue, known = o.readLong(l, arg[2:])
		case !strings.Contains(o.flags, "#") || !bareNumber.MatchString(arg):
			needsValue, known = o.readShort(l, arg[1:])
		}
		if !known || needsValue != "" && len(args) == 0 {
			return l, false
		} else if needsValue != "" {
			l.optionValues[needsValue] = append(l.optionValues[needsValue], args[0])
			if len(l.operands) > 0 {
				l.lateValues = append(l.lateValues, args[0])
			}
			args = args[1:]
		}
	}
	return l, true
}

// readLong and readShort return the option whose value is the next argument, if there is one.
func (o options) readLong(l parsedArgs, arg string) (needsValue string, known bool) {
	name, value, joined := strings.Cut(arg, "=")
	listed := func(suffix string) bool { return slices.Contains(strings.Fields(o.long), name+suffix) }
	if listed("=") && !joined {
		return name, true
	}
	l.optionValues[name] = append(l.optionValues[name], value)
	return "", !strings.HasSuffix(name, "?") && (listed("=") || listed("?") || listed("") && !joined)
}

func (o options) readShort(l parsedArgs, letters string) (needsValue string, known bool) {
	for i, letter := range letters {
		name := string(letter)
		switch rest := letters[i+1:]; {
		case strings.Contains(o.valued, name) && rest == "":
			return name, true
		case strings.Contains(o.valued, name):
			l.optionValues[name] = append(l.optionValues[name], rest)
			return "", true
		case letter == '#' || !strings.Contains(o.flags, name):
			return "", false
		}
		l.optionValues[name] = append(l.optionValues[name], "")
	}
	return "", true
}
