// Package footprint tells what a coding agent's tool call would touch: which files, hosts and
// programs, and what about it cannot be told beforehand. It runs nothing, and only looks at the file system.
//
// Whether any of that is allowed is left to a pack's rules.
package footprint

import (
	"fmt"
	"slices"
)

// most is how many items of one kind a footprint lists.
const most = 400

// A Footprint is what one call would touch. Its JSON is arguments of seed/agent-floor's actions.
type Footprint struct {
	Reads     []Path    `json:"reads,omitempty"`
	Writes    []Path    `json:"writes,omitempty"`
	Addresses []Address `json:"addresses,omitempty"`
	// Variables are those that it reads or sets by name.
	Variables []string `json:"variables,omitempty"`
	// Unknown are the commands of which only the words are known. Each word is among Reads or Addresses too.
	Unknown []Command `json:"unknown,omitempty"`
	// Unseen says what else cannot be told. Where it or Unknown has anything, the other lists are not whole.
	Unseen []string `json:"unseen,omitempty"`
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
}

// A tracer adds to a footprint.
type tracer struct {
	Footprint
	Place
	entries int // of folders, that it has looked at
}

func (t *tracer) unseen(format string, args ...any) {
	if what := fmt.Sprintf("%.200s", fmt.Sprintf(format, args...)); len(t.Unseen) < 10 && !slices.Contains(t.Unseen, what) {
		t.Unseen = append(t.Unseen, what)
	}
}

// add puts an item in one of the tracer's lists, unless it is there or the list is full.
func add[T any](t *tracer, list *[]T, item T, same func(T, T) bool) {
	switch {
	case has(*list, item, same):
	case len(*list) == most:
		t.unseen("more than %d files, hosts or commands", most)
	default:
		*list = append(*list, item)
	}
}

func equal[T comparable](a, b T) bool { return a == b }
