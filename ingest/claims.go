package ingest

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// A conflictFinder finds two lines that give one field two values, from the same source, as_of and valid_from. It keeps only hashes.
type conflictFinder struct {
	buckets
	file  string
	seed  maphash.Seed
	names map[string]uint32 // numbers the names that a message may need
}

func newConflictFinder(file string) *conflictFinder {
	return &conflictFinder{file: file, seed: maphash.MakeSeed(), names: map[string]uint32{}}
}

func (c *conflictFinder) add(l line) error {
	const retracted = "retracted"
	add := func(name, to, key, content string) {
		if _, seen := c.names[name]; !seen {
			c.names[name] = uint32(len(c.names))
		}
		subject := maphash.Comparable(c.seed, struct {
			source, node, name, to, key string
			asOf, from                  value.Instant
		}{l.GetSource(), l.GetNode(), name, to, key, value.Instant(l.GetAsOf()), value.InstantOr(l.ValidFrom, value.Always)})
		c.put(valueHash{subject, maphash.String(c.seed, content), l.GetLine(), c.names[name]})
	}
	switch node := value.Ref(l.GetNode()).Type(); {
	case l.GetCovers() != nil:
	case l.GetEdge() != "":
		content := []string{l.GetTo()}
		for _, p := range l.GetProps() {
			content = append(content, p.GetName(), p.GetJson())
		}
		if l.GetRetract() {
			content = []string{retracted}
		}
		if l.isOneEdge {
			add(l.GetEdge(), "", "", strings.Join(content, "\x00"))
		} else {
			add(l.GetEdge(), l.GetTo(), l.GetKey(), strings.Join(content, "\x00"))
		}
	case l.GetRetract() && len(l.GetProps()) == 0:
		add(node, "", "", retracted)
	default:
		if !l.GetRetract() {
			add(node, "", "", "")
		}
		for _, p := range l.GetProps() {
			add(l.fields[p.GetName()].Topic, "", "", p.GetJson())
		}
	}
	return c.spillIfFull()
}

// check returns an error for the first line that contradicts an earlier one.
func (c *conflictFinder) check() error {
	var first, second valueHash
	err := c.each(func(bucket []valueHash) {
		slices.SortFunc(bucket, func(a, b valueHash) int {
			return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.line, b.line))
		})
		for i := 1; i < len(bucket); i++ {
			if a, b := bucket[i-1], bucket[i]; a.subject == b.subject && a.value != b.value && (second.line == 0 || b.line < second.line) {
				first, second = a, b
			}
		}
	})
	if err != nil {
		return err
	}
	for name, n := range c.names {
		if second.line > 0 && n == second.name {
			return &input.Error{File: c.file, Line: int(second.line), Message: fmt.Sprintf(
				"this line and line %d say two things of the same %s from the same start; remove one, or give it a later as_of or valid_from",
				first.line, name)}
		}
	}
	return nil
}
