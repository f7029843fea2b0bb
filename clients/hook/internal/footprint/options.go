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

func (a parsedArgs) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return a.optionValues[name] != nil })
}

func (a parsedArgs) values(names ...string) (all []string) {
	for _, name := range names {
		all = append(all, a.optionValues[name]...)
	}
	return all
}

// parse reads arguments as getopt does. It reports false on an option that is not known.
func (o options) parse(args []string) (parsedArgs, bool) {
	parsed := parsedArgs{optionValues: map[string][]string{}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		needsValue, known := "", true
		switch {
		case arg == "--":
			parsed.operands = append(parsed.operands, args...)
			return parsed, true
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			parsed.operands = append(parsed.operands, arg)
		case strings.HasPrefix(arg, "--"):
			needsValue, known = o.readLong(parsed, arg[2:])
		case !strings.Contains(o.flags, "#") || !bareNumber.MatchString(arg):
			needsValue, known = o.readShort(parsed, arg[1:])
		}
		if !known || needsValue != "" && len(args) == 0 {
			return parsed, false
		} else if needsValue != "" {
			parsed.optionValues[needsValue] = append(parsed.optionValues[needsValue], args[0])
			if len(parsed.operands) > 0 {
				parsed.lateValues = append(parsed.lateValues, args[0])
			}
			args = args[1:]
		}
	}
	return parsed, true
}

// readLong and readShort return the option whose value is the next argument, if there is one.
func (o options) readLong(parsed parsedArgs, arg string) (needsValue string, known bool) {
	name, value, joined := strings.Cut(arg, "=")
	listed := func(suffix string) bool { return slices.Contains(strings.Fields(o.long), name+suffix) }
	if listed("=") && !joined {
		return name, true
	}
	parsed.optionValues[name] = append(parsed.optionValues[name], value)
	return "", !strings.HasSuffix(name, "?") && (listed("=") || listed("?") || listed("") && !joined)
}

func (o options) readShort(parsed parsedArgs, letters string) (needsValue string, known bool) {
	for i, letter := range letters {
		name := string(letter)
		switch rest := letters[i+1:]; {
		case strings.Contains(o.valued, name) && rest == "":
			return name, true
		case strings.Contains(o.valued, name):
			parsed.optionValues[name] = append(parsed.optionValues[name], rest)
			return "", true
		case letter == '#' || !strings.Contains(o.flags, name):
			return "", false
		}
		parsed.optionValues[name] = append(parsed.optionValues[name], "")
	}
	return "", true
}
