package footprint

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// wrappers run a command that is among their words. Each is listed with its options that take a value.
var wrappers = map[string]string{
	"builtin": "", "busybox": "", "chronic": "", "command": "", "doas": "-u", "env": "-u -C --unset --chdir", "exec": "-a", "find": "",
	"flock": "-w", "ionice": "-c -n", "nice": "-n", "nohup": "", "parallel": "-j -I", "setsid": "", "stdbuf": "-i -o -e", "strace": "-e -o",
	"sudo": "-u -g -p -D --user --group", "taskset": "-c", "time": "-f -o", "timeout": "-k -s --signal", "trap": "", "unbuffer": "",
	"watch": "-n", "xargs": "-a -d -E -I -L -n -P -s", "xvfb-run": "-s",
}

// wrappedCommand returns the command that a wrapper runs, which may be empty.
func wrappedCommand(name string, args []string) []string {
	valued := strings.Fields(wrappers[name])
	for i := 0; i < len(args); i++ {
		if slices.Contains(valued, args[i]) {
			i++
		} else if !notProgram.MatchString(args[i]) {
			return args[i:]
		}
	}
	return nil
}

// runWrapped adds the commands that a wrapper runs.
func (s *script) runWrapped(name string, args []string, dir string) {
	command := wrappedCommand(name, args)
	own := args[:len(args)-len(command)]
	switch name {
	case "command":
		if hasOption(own, "vV") {
			return
		}
	case "env":
		for _, other := range valuesOf(own, "-C", "--chdir") {
			dir = absolute(dir, other)
		}
		for _, option := range own {
			if text, joined := strings.CutPrefix(strings.Replace(option, "--split-string=", "-S", 1), "-S"); joined && text != "" {
				command = append([]string{text + " "}, command...)
			}
		}
	case "flock": // its first word is the lock's file
		command = wrappedCommand(name, command[min(1, len(command)):])
	case "trap":
		command = command[:min(1, len(command))]
	case "find":
		s.runForFound(args, dir)
		return
	case "xargs", "parallel":
		s.passesNames = true
		if s.Confined && len(command) > 0 {
			command = s.withInput(own, command)
		}
	}
	s.runWords(command, dir)
}

// withInput puts a word for the input of xargs where xargs would put it.
func (s *script) withInput(own, command []string) []string {
	word, marks := s.wordFor(s.input), valuesOf(own, "-I", "--replace")
	if hasOption(own, "a", "arg-file") || slices.Contains(command, ":::") {
		word = unknownPart
	}
	for _, option := range own {
		if mark, joined := strings.CutPrefix(option, "-I"); joined && mark != "" {
			marks = append(marks, mark)
		}
	}
	if len(marks) == 0 && !slices.Contains(command, "{}") {
		return append(slices.Clip(command), word)
	}
	return replaceInAll(command, append(marks, "{}")[0], word)
}

func replaceInAll(words []string, old, replacement string) (replaced []string) {
	for _, word := range words {
		replaced = append(replaced, strings.ReplaceAll(word, old, replacement))
	}
	return replaced
}

// runForFound adds each command that find runs.
func (s *script) runForFound(args []string, dir string) {
	word := "{}"
	if s.Confined {
		word = s.wordFor(s.found(args, dir))
	}
	for i, arg := range args {
		if strings.HasPrefix(arg, "-exec") || strings.HasPrefix(arg, "-ok") {
			command := args[i+1:]
			end := slices.IndexFunc(append(slices.Clip(command), ";"), func(arg string) bool { return arg == ";" || arg == "+" })
			s.runWords(replaceInAll(command[:end], "{}", word), dir)
		}
	}
}

var (
	// launcher matches how the commands start that run a program of a project's environment.
	launcher    = regexp.MustCompile(`^(?:bunx|corepack|npx|pnpx|uvx|(?:bundle|mise|npm|pnpm|pyenv|yarn) (?:dlx|exec|x)|(?:conda|hatch|pdm|pipenv|pipx|poetry|uv) run)$`)
	interpreter = regexp.MustCompile(`^(?:(?:ba|da|z)?sh|node|python[\d.]*|tsx)$`)
)

// runLaunched adds, in a sandbox, the program that one such as npx or python -m starts.
func (s *script) runLaunched(name string, args []string, dir string) {
	switch {
	case launcher.MatchString(name):
	case len(args) > 0 && launcher.MatchString(name+" "+args[0]):
		args = args[1:]
	case !interpreter.MatchString(name) || len(args) == 0:
		return
	case args[0] == "-m":
	case filepath.Base(args[0]) != "setup.py" && !releaseScript.MatchString(filepath.Base(args[0])):
		return
	}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		takesValue := slices.Contains([]string{"-n", "-p", "-w", "--extra", "--from", "--group", "--package", "--python", "--with"}, args[0])
		if args = args[1:]; takesValue && len(args) > 0 {
			args = args[1:]
		}
	}
	if len(args) > 0 {
		program := args[0]
		if at := strings.LastIndex(program, "@"); at > 0 { // a version
			program = program[:at]
		}
		s.runWords(append([]string{program}, args[1:]...), dir)
	}
}
