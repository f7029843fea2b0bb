package graph

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"
)

// A fieldKey names one field of a node, from one source. Each edge of a list is a field of its own.
type fieldKey struct {
	field       string // empty for the node itself, which is what a fact with no props is about
	to, edgeKey string // of an edge in a list
	source      string
	isProperty  bool
}

func (k *fieldKey) isEdge() bool { return !k.isProperty && k.field != "" }

// sameField reports whether two keys differ in nothing but their source.
func (k *fieldKey) sameField(other *fieldKey) bool {
	return k.field == other.field && k.to == other.to && k.edgeKey == other.edgeKey
}

func compareKeys(a, b *fieldKey) int {
	return cmp.Or(strings.Compare(a.field, b.field), strings.Compare(a.to, b.to), strings.Compare(a.edgeKey, b.edgeKey), strings.Compare(a.source, b.source))
}

// A keyInterner lets all nodes share the keys that name no other node, of which a schema has few. It numbers them from zero.
type keyInterner struct {
	mu      sync.Mutex
	numbers map[fieldKey]int
	all     atomic.Pointer[[]*fieldKey]
}

func (in *keyInterner) intern(k fieldKey) *fieldKey {
	if k.to != "" {
		return new(k)
	}
	number := in.numberOf(k)
	return in.byNumber()[number]
}

func (in *keyInterner) numberOf(k fieldKey) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	number, known := in.numbers[k]
	if !known {
		if in.numbers == nil {
			in.numbers = map[fieldKey]int{}
		}
		number = len(in.numbers)
		in.numbers[k] = number
		in.all.Store(new(append(in.byNumber(), new(k))))
	}
	return number
}

// byNumber returns the keys that have been numbered so far.
func (in *keyInterner) byNumber() []*fieldKey {
	if all := in.all.Load(); all != nil {
		return *all
	}
	return nil
}
