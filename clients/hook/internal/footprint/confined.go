package footprint

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Risk is something that a command does which a sandbox does not contain.
type Risk struct {
	Kind RiskKind `json:"kind"`
	Text string   `json:"text"`
}

// A RiskKind is one of the values that seed/agent-floor's schema lists.
type RiskKind string

// The text of the first two is a command. That of Unclear says what cannot be told.
const (
	Sends    RiskKind = "sends"    // it pushes, publishes, uploads, or changes something elsewhere
	Destroys RiskKind = "destroys" // it can destroy uncommitted work or history
	Unclear  RiskKind = "unclear"  // it may do either, or change any file
)

const (
	maxRisks = 10
	// maxOrdinaryPaths is how many paths a list has in a sandbox before only the notable ones are added.
	maxOrdinaryPaths = 100
)

// A confinement is the state of the analysis of a command line in a sandbox, which the commands within it share.
// Since an unknown program may run there, this analysis follows variables, loops and pipes, to find the few things that may not.
type confinement struct {
	risks      []Risk
	values     map[string]string // of the variables that the command line sets
	iterations int               // how many rounds of loops were followed

	listings      map[string]listing // by the word that stands for each
	input, output listing            // of the current command, and of the last; nil where it is not known

	stdin, stdout content            // of the current command, and of the last
	written       map[string]content // the files that the command line has written, by their real paths

	running   []string    // the scripts that the current command is inside of
	scripts   int         // how many were followed
	onlySure  func() bool // whether what is unclear in the current script is no risk; it may have to ask git
	repeating int         // how many loops the current command is inside of

	unsaved *unsavedWork // is read on first use
}

func (c *collector) risk(kind RiskKind, format string, args ...any) {
	if c.confinement == nil || kind == Unclear && c.onlySure() {
		return
	}
	r := Risk{kind, fmt.Sprintf("%.200s", fmt.Sprintf(format, args...))}
	if len(c.risks) < maxRisks && !slices.Contains(c.risks, r) {
		c.risks = append(c.risks, r)
	}
}

// unclear notes something unseen that could hide a risk, and so matters in a sandbox too.
func (c *collector) unclear(format string, args ...any) {
	c.unseen(format, args...)
	c.risk(Unclear, format, args...)
}

func isUnknown(word string) bool { return strings.Contains(word, unknownPart) }

// runConfined adds a command's risks, and the files that it changes. It reports whether that is all of its footprint.
func (s *script) runConfined(fields []string, dir string) bool {
	name, args := filepath.Base(fields[0]), fields[1:]
	text := strings.Join(fields, " ")
	switch {
	case isUnknown(name):
		s.risk(Unclear, "which program `%s` runs", text)
	case name == "shift" || name == "set" && len(operandsOf(args, "-o", "+o", "-eo", "-euo", "-euxo", "-exo")) > 0 && !strings.HasPrefix(args[0], "+"):
		s.forgetParameters()
	case name == "git":
		s.gitRisks(args, dir, text)
	case sends(name, args):
		s.risk(Sends, "%s", text)
	case name == "read" || name == "mapfile" || name == "readarray" || name == "unset" || name == "getopts" || name == "printf" && slices.Contains(args, "-v"):
		s.readInto(name, args)
	}
	if strings.Contains(fields[0], "/") && !isUnknown(name) {
		s.runByPath(fields, dir)
	}
	s.runTasks(name, args, dir)
	s.runLaunched(name, args, dir)
	return s.addChanges(name, args, dir)
}

// mayBeAnyFile matches a name of which too little is known to tell it from a file that instructs the agent, or runs later.
var mayBeAnyFile = regexp.MustCompile(`(?i)(?:^|/)\.?` + unknownPart + `[\d` + unknownPart + `]*(?:\.md|\.json)?/*$`)

// notable matches the paths that rules tell apart by name.
var notable = regexp.MustCompile(`(?i)/\.[^/.]|\.md$|/head$|/id_\w+$|/precept-data|venv/bin/`)

func (c *collector) isNotable(name string) bool {
	return notable.MatchString(strings.TrimPrefix(name, c.Project)) || isLink(name)
}

// isOneOfMany reports whether a path may be left out of a list, so that a command on thousands of files fits in a request.
func (c *collector) isOneOfMany(list []Path, name string) bool {
	return c.Confined && len(list) >= maxOrdinaryPaths && !c.isNotable(name)
}
