package footprint

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"mvdan.cc/sh/v3/syntax"
)

// This file follows, in a sandbox, the commands that a package.json or a Makefile gives a name.

// runTasks adds what a package manager or make runs of the project's own.
func (s *script) runTasks(name string, args []string, dir string) {
	switch name {
	case "npm", "pnpm", "yarn", "bun":
		s.runPackageScripts(name, args, dir)
	case "make", "gmake":
		s.runMake(args, dir)
	}
}

func (s *script) runPackageScripts(manager string, args []string, dir string) {
	for _, other := range valuesOf(args, "--prefix", "--cwd", "--dir", "-C") {
		dir = absolute(dir, other)
	}
	operands := operandsOf(args, "--prefix", "--cwd", "--dir", "-C", "--registry", "-w", "--workspace", "--filter")
	if len(operands) == 0 && manager == "yarn" {
		operands = []string{"install"}
	} else if len(operands) > 1 && slices.Contains([]string{"run", "run-script"}, operands[0]) {
		operands = operands[1:]
	} else if len(operands) > 0 {
		operands[0] = cmp.Or(map[string]string{"ci": "install", "i": "install", "t": "test"}[operands[0]], operands[0])
	}
	if len(operands) == 0 {
		return
	}
	for dir = realPath(dir); dir != "/" && !exists(dir+"/package.json") && !s.isRewritten(dir+"/package.json"); {
		dir = filepath.Dir(dir)
	}
	file, task := realPath(dir+"/package.json"), operands[0]
	var manifest struct {
		Scripts map[string]string `json:"scripts"`
	}
	if text := s.taskFile(file); json.Unmarshal([]byte(text), &manifest) != nil || !s.enter(file+" "+task) {
		return
	}
	defer s.leave()
	names := []string{"pre" + task, task, "post" + task}
	if task == "install" {
		names = append(names, "prepare")
	}
	for _, name := range names {
		command, found := manifest.Scripts[name]
		if !found {
			continue
		}
		if at := slices.Index(args, task); name == task && at >= 0 {
			command += quoted(slices.DeleteFunc(slices.Clone(args[at+1:]), func(arg string) bool { return arg == "--" }))
		}
		s.withParameters(nil, func() { s.runScript(command, dir, func() bool { return s.isEstablished(file) }) })
	}
}

// taskFile returns a file's text. After a change that cannot be followed, such as by sed, that is the text before it.
func (s *script) taskFile(name string) string {
	if text := s.contentOf(name); text != nil {
		return *text
	}
	text, _ := readScript(name)
	return text
}

// quoted returns words for a shell, with a space before each.
func quoted(words []string) (text string) {
	for _, word := range words {
		word, _ = syntax.Quote(word, syntax.LangBash) // it fails only on a NUL, which no argument can have
		text += " " + word
	}
	return text
}

// A makefile is the plain part of one: its rules by their targets, and its variables.
type makefile struct {
	first     string
	rules     map[string]*makeRule
	variables map[string]string
}

type makeRule struct{ needs, recipe []string }

var (
	makeAssignment = regexp.MustCompile(`^(?:export +|override +)?(\w+)\s*([:?+!]*)=\s*(.*)$`)
	makeRuleStart  = regexp.MustCompile(`^([^:#=]+)::?([^=;#]*)(?:;(.*)|#.*)?$`)
	makeReference  = regexp.MustCompile(`\$(?:\([^()]*\)|\{[^{}]*\}|[^({\x00])`)
)

// runMake follows the targets' recipes. Make's language is only partly read, so only what is sure counts.
func (s *script) runMake(args []string, dir string) {
	for _, other := range valuesOf(args, "-C", "--directory") {
		dir = absolute(dir, other)
	}
	m := makefile{rules: map[string]*makeRule{}, variables: map[string]string{"MAKE": "make", "RM": "rm -f", "CURDIR": dir}}
	files := valuesOf(args, "-f", "--file")
	if len(files) == 0 {
		files = []string{"GNUmakefile", "makefile", "Makefile"}
	}
	for _, file := range files {
		m.read(s.taskFile(absolute(dir, file)))
	}
	var targets []string
	for _, operand := range operandsOf(args, "-C", "--directory", "-f", "--file") {
		if name, value, isVariable := strings.Cut(operand, "="); isVariable {
			m.variables[name] = value
		} else if strings.Trim(operand, "0123456789"+unknownPart) != "" { // which would be a number of jobs
			targets = append(targets, operand)
		}
	}
	if len(targets) == 0 {
		targets = []string{cmp.Or(m.variables["DEFAULT_GOAL"], m.first)}
	}
	if slices.Contains(args, "-n") || slices.Contains(args, "--dry-run") || !s.enter(realPath(dir)+" make"+quoted(targets)) {
		return
	}
	defer s.leave()
	var commands string
	for ; len(targets) > 0; targets = targets[1:] {
		rule := m.rules[targets[0]]
		if rule == nil {
			continue
		}
		delete(m.rules, targets[0])
		targets = append(targets, rule.needs...)
		for _, line := range rule.recipe { // each has a shell of its own, and one that does not parse must not hide the others
			line = "(" + strings.TrimLeft(m.expand(line), "@+- \t") + "\n)\n"
			if _, err := syntax.NewParser().Parse(strings.NewReader(line), ""); err == nil {
				commands += line
			}
		}
	}
	s.withParameters(nil, func() { s.runScript(commands, dir, func() bool { return true }) })
}

func (m *makefile) read(text string) {
	var current []*makeRule
	for line := range strings.SplitSeq(strings.NewReplacer("\\\n", " ", "\n.DEFAULT_GOAL", "\nDEFAULT_GOAL").Replace("\n"+text), "\n") {
		recipe, isRecipe := strings.CutPrefix(line, "\t")
		if set := makeAssignment.FindStringSubmatch(line); set != nil {
			value, _, _ := strings.Cut(set[3], "#")
			if old, isSet := m.variables[set[1]]; isSet && set[2] == "+" {
				value = old + " " + value
			} else if set[2] == "!" {
				value = unknownPart
			}
			m.variables[set[1]] = strings.TrimSpace(value)
		} else if start := makeRuleStart.FindStringSubmatch(line); start != nil && !isRecipe {
			current, recipe, isRecipe = m.addRules(start[1], start[2]), start[3], true
		}
		for _, rule := range current {
			if isRecipe {
				rule.recipe = append(rule.recipe, recipe)
			}
		}
	}
}

func (m *makefile) addRules(targets, needs string) (rules []*makeRule) {
	for name := range strings.FieldsSeq(m.expand(targets)) {
		if m.first == "" && !strings.HasPrefix(name, ".") && !strings.Contains(name, "%") {
			m.first = name
		}
		rule := cmp.Or(m.rules[name], &makeRule{})
		rule.needs = append(rule.needs, strings.Fields(m.expand(needs))...)
		m.rules[name], rules = rule, append(rules, rule)
	}
	return rules
}

// expand puts the values of plain variables in a text, and marks what else make would put there as unknown.
func (m *makefile) expand(text string) string {
	const maxRounds = 8
	for round := 0; round < maxRounds && len(text) < maxPathBytes; round++ {
		text = makeReference.ReplaceAllStringFunc(text, func(reference string) string {
			if reference == "$$" {
				return "$\x00" // which no later round takes for a reference
			} else if value, isSet := m.variables[strings.Trim(reference, "$(){}")]; isSet {
				return value
			}
			return unknownPart
		})
	}
	return strings.ReplaceAll(text, "\x00", "")
}
