// Package footprint tells what a coding agent's tool call would touch: which files, hosts and
// programs, and what about it cannot be told beforehand. It only looks at the file system, and in a sandbox asks git
// which files have changes.
//
// Whether any of that is allowed is left to a pack's rules.
package footprint

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxItems is how many items of one kind a footprint lists.
const maxItems = 400

// A Footprint is what one call would touch. Its JSON is arguments of seed/agent-floor's actions.
type Footprint struct {
	Reads     []Path    `json:"reads,omitempty"`
	Writes    []Path    `json:"writes,omitempty"`
	Addresses []Address `json:"addresses,omitempty"`
	// Variables are those that it reads or sets by name.
	Variables []string `json:"variables,omitempty"`
	// Unknown are the commands of which only the words are known. Each word is among Reads or Addresses too.
	Unknown []Command `json:"unknown,omitempty"`
	// Unseen says what else cannot be told. Where it or Unknown has anything, the other lists are incomplete.
	Unseen []string `json:"unseen,omitempty"`
	// Risks are what a sandbox does not contain. Outside one it is nil, and is left out, since older packs do not declare it.
	Risks []Risk `json:"risks,omitzero"`
}

// A Command is a program with its arguments.
type Command struct {
	// Program is as it was written.
	Program string `json:"program"`
	// Text is all the words, with spaces between them.
	Text string `json:"text"`
}

// Covers reports whether a footprint shows all that another does, apart from words that are read as paths and name no file.
func (f Footprint) Covers(other Footprint) bool {
	found := slices.DeleteFunc(slices.Clone(other.Reads), func(p Path) bool {
		return !exists(p.Real) && !slices.ContainsFunc(other.Writes, func(written Path) bool { return written.Real == p.Real })
	})
	return hasAll(f.Reads, found, Path.same) && hasAll(f.Writes, other.Writes, Path.same) &&
		hasAll(f.Addresses, other.Addresses, equal) && hasAll(f.Variables, other.Variables, equal) &&
		hasAll(f.Unknown, other.Unknown, func(a, b Command) bool { return a.Program == b.Program }) &&
		hasAll(f.Risks, other.Risks, func(a, b Risk) bool { return a.Kind == b.Kind }) &&
		(len(f.Unseen)+len(f.Unknown) > 0 || len(other.Unseen) == 0)
}

func hasAll[T any](list, items []T, same func(T, T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !has(list, item, same) })
}

func has[T any](list []T, item T, same func(T, T) bool) bool {
	return slices.ContainsFunc(list, func(other T) bool { return same(item, other) })
}

// A Place is where a call is made. Both folders are absolute.
type Place struct {
	Dir, Home string
	// CDPath is set where cd may look in other folders first.
	CDPath bool
	// Confined is set in a sandbox, where Project is the project's real path.
	Confined bool
	Project  string
	// Writable are the real paths of the host's that a sandbox can change.
	Writable []string
}

// A collector builds a footprint.
type collector struct {
	Footprint
	Place
	entries int // how many entries of folders it has looked at
	// looked are the paths of which it reads only the name or the like. passesNames is set if another command may be given those names.
	looked       []Path
	passesNames  bool
	*confinement // is nil outside a sandbox, and for any tool but a shell
}

// unseen notes something that cannot be told without running the call.
func (c *collector) unseen(format string, args ...any) {
	if what := fmt.Sprintf("%.200s", fmt.Sprintf(format, args...)); len(c.Unseen) < 10 && !slices.Contains(c.Unseen, what) {
		c.Unseen = append(c.Unseen, what)
	}
}

// add puts an item in one of the collector's lists, unless it is there or the list is full.
func add[T any](c *collector, list *[]T, item T, same func(T, T) bool) {
	switch {
	case has(*list, item, same):
	case len(*list) == maxItems:
		c.unseen("more than %d files, hosts or commands", maxItems)
		if any(list) == any(&c.Writes) {
			c.risk(Unclear, "all the files that it changes")
		}
	default:
		*list = append(*list, item)
	}
}

func equal[T comparable](a, b T) bool { return a == b }

// An Address is where a connection goes.
type Address struct {
	// Host is in lower case, with no final dot and no brackets. It is "(unclear)" for a URL that programs may read in different ways.
	Host string `json:"host"`
	// Port is 0 where it is not known.
	Port int `json:"port"`
}

// plainURL leaves out all that parsers disagree on: a user's name, a backslash, and escapes or other letters in the host.
var plainURL = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+]*)://(?:([A-Za-z0-9.-]+)|\[([0-9A-Fa-f:.]+)\])(?::(\d{1,5}))?(?:[/?#][^\x00-\x20]*)?$`)

// AddressOf returns where a URL leads.
func AddressOf(url string) Address {
	m := plainURL.FindStringSubmatch(url)
	if m == nil {
		return Address{Host: "(unclear)"}
	}
	port, err := strconv.Atoi(m[4])
	if err != nil {
		port = map[string]int{"http": 80, "ws": 80, "https": 443, "wss": 443, "ssh": 22}[strings.ToLower(m[1])]
	}
	return Address{strings.TrimSuffix(strings.ToLower(m[2]+m[3]), "."), port}
}

func (c *collector) addAddress(url string) { add(c, &c.Addresses, AddressOf(url), equal) }
