package sandbox

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/clients/sandbox/proxy"
)

// bounds are the obligations of an allowed sandbox.start, joined.
type bounds struct {
	write, read, caches, protect, environment []string

	hide []hideRule
	// hiddenStarts and hiddenEnds have the bytes of which a hidden name must start or end with one. They rule most of a project's files out.
	hiddenStarts, hiddenEnds [256]bool

	credentials []proxy.Credential
	limits      limits
	// given are the names of the obligations that came.
	given []string
}

// A hideRule's exceptions are to its own names only, so that one rule cannot uncover what another hides.
type hideRule struct {
	Names  []string `json:"names"`
	Except []string `json:"except"`
}

type limits struct {
	Seconds   int64 `json:"seconds"`
	MemoryMiB int64 `json:"memory_mib"`
	Processes int64 `json:"processes"`
}

func (l limits) memoryBytes() int64 { return l.MemoryMiB << 20 }

// readers returns, for each obligation's name, the function that adds its value to the bounds.
func (b *bounds) readers() map[string]func(value []byte) error {
	const absolute = "an absolute path"
	return map[string]func([]byte) error{
		"write":       listReader(&b.write, filepath.IsAbs, absolute),
		"read":        listReader(&b.read, filepath.IsAbs, absolute),
		"caches":      listReader(&b.caches, filepath.IsAbs, absolute),
		"protect":     listReader(&b.protect, filepath.IsLocal, "a path within the project"),
		"environment": listReader(&b.environment, func(name string) bool { return name != "" }, "a variable's name"),
		"hide":        b.addHideRule,
		"limits":      b.addLimits,
		"credentials": func(value []byte) error {
			var more []proxy.Credential
			err := json.Unmarshal(value, &more, json.RejectUnknownMembers(true))
			b.credentials = append(b.credentials, more...)
			return err
		},
	}
}

func listReader(list *[]string, isValid func(string) bool, want string) func([]byte) error {
	return func(value []byte) error {
		var items []string
		if err := json.Unmarshal(value, &items); err != nil {
			return err
		}
		for _, item := range items {
			if !isValid(item) || strings.ContainsRune(item, 0) {
				return fmt.Errorf("%q is not %s", item, want)
			}
			*list = append(*list, filepath.Clean(item))
		}
		return nil
	}
}

func (b *bounds) addHideRule(value []byte) error {
	var rule hideRule
	if err := json.Unmarshal(value, &rule, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	for _, globs := range [][]string{rule.Names, rule.Except} {
		for i, glob := range globs {
			if _, err := path.Match(glob, ""); err != nil || glob == "" || strings.Contains(glob, "/") {
				return fmt.Errorf("%q is not a glob of one name, such as .env.*", glob)
			}
			globs[i] = strings.ToLower(glob)
		}
	}
	for _, glob := range rule.Names {
		first, last := glob[0], glob[len(glob)-1]
		switch {
		case isLiteral(first):
			b.hiddenStarts[first] = true
		case isLiteral(last):
			b.hiddenEnds[last] = true
		default:
			b.hiddenEnds = [256]bool(slices.Repeat([]bool{true}, 256))
		}
	}
	b.hide = append(b.hide, rule)
	return nil
}

// maxLimit keeps a limit from overflowing once it is in bytes or nanoseconds.
const maxLimit = 1 << 31

func (b *bounds) addLimits(value []byte) error {
	var given map[string]int64
	if err := json.Unmarshal(value, &given); err != nil {
		return err
	}
	fields := map[string]*int64{"seconds": &b.limits.Seconds, "memory_mib": &b.limits.MemoryMiB, "processes": &b.limits.Processes}
	for name, n := range given {
		field := fields[name]
		switch {
		case field == nil:
			return fmt.Errorf("there is no limit %q; give seconds, memory_mib and processes", name)
		case n <= 0 || n >= maxLimit:
			return fmt.Errorf("%s is %d; give a number from 1 to %d", name, n, maxLimit-1)
		case *field == 0 || n < *field:
			*field = n
		}
	}
	return nil
}

// check refuses an ALLOW that lacks an obligation that narrows the sandbox. Observing gives an ALLOW with only those that are known.
func (b *bounds) check() error {
	for _, name := range []string{"limits", "hide", "protect", "credentials"} {
		if !slices.Contains(b.given, name) {
			return fmt.Errorf("sandbox.start was allowed without the obligation %s, so nothing was run; "+
				"have the pack give it, and if the action is only observed, run `precept enforce sandbox.start`", name)
		}
	}
	if b.limits.Seconds == 0 || b.limits.MemoryMiB == 0 || b.limits.Processes == 0 {
		return errors.New("the obligation limits lacks one of seconds, memory_mib and processes, so nothing was run; have the pack give all three")
	}
	return nil
}

// hides reports whether a file or folder with this name is hidden.
func (b *bounds) hides(name string) bool {
	name = strings.ToLower(name)
	if !b.hiddenStarts[name[0]] && !b.hiddenEnds[name[len(name)-1]] {
		return false
	}
	matches := func(glob string) bool { return matchGlob(glob, name) }
	return slices.ContainsFunc(b.hide, func(r hideRule) bool {
		return slices.ContainsFunc(r.Names, matches) && !slices.ContainsFunc(r.Except, matches)
	})
}

func isLiteral(c byte) bool { return c != '*' && c != '?' && c != '[' && c != ']' && c != '\\' }

// matchGlob is path.Match, but rules most names out by their first or last byte, since it runs for many files of a project.
func matchGlob(glob, name string) bool {
	first, last := glob[0], glob[len(glob)-1]
	if isLiteral(first) && first != name[0] || isLiteral(last) && last != name[len(name)-1] {
		return false
	}
	matches, _ := path.Match(glob, name) // addHideRule has checked the glob
	return matches
}

// passes reports whether a variable is passed on to the command.
func (b *bounds) passes(name string) bool {
	if strings.HasPrefix(name, "PRECEPT_") || slices.ContainsFunc(b.credentials, func(c proxy.Credential) bool { return c.Variable == name }) {
		return false
	}
	return slices.ContainsFunc(b.environment, func(listed string) bool {
		prefix, isPrefix := strings.CutSuffix(listed, "*")
		return listed == name || isPrefix && strings.HasPrefix(name, prefix)
	})
}
