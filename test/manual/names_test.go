package manual

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/test/rig"
)

// A synopsis such as "precept why [--all] ID|BUNDLE" is no shell, so commands are found by their look.
var (
	continuation = regexp.MustCompile(`\\\n|\n +\[`)
	prose        = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"|(^| )# .*`)
	invocation   = regexp.MustCompile(`(?m)(?:^|[ (]|\./|cmd/)precept( .*?)(?: -- | \| [a-z]+ -| &&|;|$)`)
	commandName  = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagName     = regexp.MustCompile(`[ \[(](--[a-z][a-z-]*)`)

	helpCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	helpFlag    = regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[a-z-]+)`)
)

// A helpCache has the help of each command that has been asked for it.
type helpCache map[string]string

// list returns what a pattern finds in a command's help.
func (h helpCache) list(t *testing.T, command []string, pattern *regexp.Regexp) (names []string) {
	t.Helper()
	key := strings.Join(command, " ")
	if h[key] == "" {
		out, err := exec.Command(rig.Binary(t), append([]string{"help"}, command...)...).Output()
		rig.Check(t, err)
		_, h[key], _ = strings.Cut(string(out), "Usage:")
	}
	for _, match := range pattern.FindAllStringSubmatch(h[key], -1) {
		names = append(names, match[1])
	}
	return names
}

// unknown returns the commands and the flags that a text names and the binary lacks.
func (h helpCache) unknown(t *testing.T, text string) (missing []string) {
	t.Helper()
	text = prose.ReplaceAllString(continuation.ReplaceAllString(text, " "), "")
	for _, call := range invocation.FindAllStringSubmatch(text, -1) {
		var command []string
		for word := range strings.FieldsSeq(call[1]) {
			below := h.list(t, command, helpCommand)
			if len(below) == 0 || !commandName.MatchString(word) {
				break
			}
			if !slices.Contains(below, word) {
				missing = append(missing, strings.Join(append(command, word), " "))
				break
			}
			command = append(command, word)
		}
		for _, flag := range flagName.FindAllStringSubmatch(call[1], -1) {
			if !slices.Contains(h.list(t, command, helpFlag), flag[1]) {
				missing = append(missing, strings.Join(append(command, flag[1]), " "))
			}
		}
	}
	return missing
}

func TestEveryCommandAndFlagExists(t *testing.T) {
	t.Parallel()
	h := helpCache{}
	const mistaken = `t=$(precept grant bot --role agent \
  --actions pay) # precept says --nothing
./precept review accept ID
precept serve [--data DIR | --stor URL]
      [--cash MIB]
precept actions -- npx --yes
precept frob`
	want := []string{"grant --actions", "review accept", "serve --stor", "serve --cash", "frob"}
	if got := h.unknown(t, mistaken); !slices.Equal(got, want) {
		t.Fatalf("of some mistakes it finds %q, want %q", got, want)
	}
	for _, p := range allPages(t) {
		passages := p.spans
		for _, b := range p.blocks {
			passages = append(passages, b.passage)
		}
		for _, passage := range passages {
			for _, name := range h.unknown(t, passage.text) {
				t.Errorf("%s: there is no precept %s", passage.place, name)
			}
		}
	}
}
