package footprint

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file lists, in a sandbox, the files that common programs change, whatever their options.

// operandsOf returns the arguments that are not options. An option's value is among them, unless it is one of the valued options.
func operandsOf(args []string, valued ...string) (operands []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return append(operands, args[i+1:]...)
		case slices.Contains(valued, arg):
			i++
		case arg != "" && arg[0] != '-':
			operands = append(operands, arg)
		}
	}
	return operands
}

// valuesOf returns the values of some options, whether they are the next word or follow an "=".
func valuesOf(args []string, names ...string) (values []string) {
	for i, arg := range args {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(names, name) {
			values = append(values, value)
		} else if slices.Contains(names, arg) && i+1 < len(args) {
			values = append(values, args[i+1])
		}
	}
	return values
}

// hasOption reports whether the arguments have one of some letters, also in a group such as -rf,
// or one of some long options, also cut short as getopt and git allow.
func hasOption(args []string, letters string, long ...string) bool {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return false
		case strings.HasPrefix(name, "--"):
			if slices.ContainsFunc(long, func(option string) bool { return strings.HasPrefix(option, name[2:]) }) {
				return true
			}
		case strings.HasPrefix(name, "-") && strings.ContainsAny(name, letters):
			return true
		}
	}
	return false
}

var (
	patchedFile = regexp.MustCompile(`(?m)^(?:\+\+\+ |--- |rename to |copy to )"?(?:[ab]/)?([^\t\n"]+)`)
	// scriptFollows matches the options of sed and perl whose value is the script.
	scriptFollows = regexp.MustCompile(`^(?:-[A-Za-z]*[ef]|--expression|--file)$`)
)

// addChanges lists the files that a command changes, and reports whether that is all of its footprint.
func (s *script) addChanges(name string, args []string, dir string) bool {
	in := invocation{script: s, dir: dir}
	switch name {
	case "rm", "unlink", "shred":
		s.removeAll(operandsOf(args), dir, hasOption(args, "rR", "recursive"))
		return true
	case "rimraf":
		s.removeAll(operandsOf(args), dir, true)
		return true
	case "chmod", "chown", "touch":
		defer func(before []string) { s.current.rewrites = before }(s.current.rewrites) // the content stays
		fallthrough
	case "tee", "truncate":
		return in.writeAll(s.withListed(operandsOf(args, "-d", "-t", "-s")), extent{})
	case "cp", "install", "ln", "mv", "rsync":
		return s.addCopies(name, args, dir)
	case "sed", "perl":
		return hasOption(args, "i", "in-place") && in.writeAll(s.withListed(editedFiles(args)), extent{})
	case "awk", "gawk":
		if operands := operandsOf(args, "-i", "-v", "-F"); slices.Contains(args, "inplace") && len(operands) > 0 {
			in.writeAll(s.withListed(operands[1:]), extent{})
		}
	case "dd":
		in.writeAll(valuesOf(args, "of"), extent{})
	case "ed", "ex", "sponge":
		in.writeAll(s.withListed(operandsOf(args, "-c")), extent{})
	case "patch":
		if operands := operandsOf(args, "-i", "-p", "-d"); len(operands) > 0 {
			s.write(dir, operands[0], extent{})
		}
		s.addPatched(slices.Concat(operandsOf(args), valuesOf(args, "--input")), dir)
	case "find":
		if slices.Contains(args, "-delete") {
			s.removeAll([]string{s.wordFor(s.found(args, dir))}, dir, false)
		}
	case "grep", "rg", "ls", "ps", "set", "git": // their -o names no file
	default:
		in.writeAll(valuesOf(args, "-o", "-O", "--output", "--output-document", "--outfile"), extent{})
	}
	return false
}

// editedFiles returns the operands of sed or perl, without the script.
func editedFiles(args []string) []string {
	options := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !scriptFollows.MatchString(arg) })
	operands := operandsOf(args, options...)
	if len(operands) > 0 && len(options) == 0 && !hasOption(args, "e", "expression", "file") {
		return operands[1:]
	}
	return operands
}

// addCopies lists where files are copied, linked or moved to, and for a move, where from.
func (s *script) addCopies(name string, args []string, dir string) bool {
	targets := valuesOf(args, "-t", "--target-directory")
	operands := operandsOf(args, "-t", "--target-directory", "-m", "--exclude")
	if name == "rsync" {
		targets, operands = nil, operandsOf(args, "--exclude")
	}
	if operands = append(operands, targets...); len(operands) == 1 && name == "ln" {
		operands = append(operands, ".")
	} else if len(operands) < 2 {
		return false
	}
	sources, target := s.withListed(operands[:len(operands)-1]), operands[len(operands)-1]
	isScratch := func(source string) bool { return s.isScratch(absolute(dir, target) + "/" + filepath.Base(source)) }
	toScratch := !slices.ContainsFunc(sources, func(source string) bool { return !isScratch(source) })
	if toScratch {
		s.write(dir, target, extent{})
		for _, source := range sources {
			s.current.rewrites = append(s.current.rewrites, realPath(absolute(dir, target)+"/"+filepath.Base(source)))
		}
	} else {
		invocation{s, parsedArgs{operands: append(slices.Clip(sources), target)}, dir}.writeTarget(extent{})
		s.addCopiedWithin(sources, target, dir)
	}
	switch {
	case name == "rsync" && hasOption(args, "", "delete"):
		s.removeAll([]string{target}, dir, true)
	case name == "mv" && toScratch: // which ends with the session
		s.removeAll(operands[:len(operands)-1], dir, true)
	case name == "mv":
		invocation{script: s, dir: dir}.writeAll(sources, extent{deep: true})
	}
	return invocation{script: s, dir: dir}.readAll(operands[:len(operands)-1], extent{})
}

// addCopiedWithin lists the files that instruct the agent among those that a folder brings along.
func (s *script) addCopiedWithin(sources []string, target, dir string) {
	for _, source := range sources {
		if !isDir(absolute(dir, source)) {
			continue
		}
		_, known := s.walk([]string{source}, dir, func(name, within string, _ fs.DirEntry) bool {
			if memoryFile.MatchString(name) && !inDependency.MatchString(within) || strings.HasPrefix(within, "/.github/") {
				s.write(dir, target+within, extent{})
			}
			return false
		})()
		if !known {
			s.unclear("all that is in %s", source)
		}
	}
}

// addPatched lists the files that a patch changes. It may be in a file, or be fed to the command.
func (s *script) addPatched(files []string, dir string) {
	var patches string
	for _, name := range slices.Concat(files, s.inputs) {
		patches += textOf(absolute(dir, name)) + "\n"
	}
	for _, input := range s.possibleInputs {
		patches += input.text + "\n"
	}
	changed := patchedFile.FindAllStringSubmatch(patches, -1)
	if len(changed) == 0 {
		s.risk(Unclear, "which files the patch changes")
	}
	for _, m := range changed {
		s.write(dir, m[1], extent{})
	}
}
