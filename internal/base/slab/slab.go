// Package slab hands out memory that one decision after another uses again. Memory that is
// new is seldom in the processor's cache, and collecting it goes over the whole of the graph's.
// Knowing when nothing refers to it any more is left to its users.
package slab

const (
	least = 4
	most  = 256 // values that outlast a Reset, so that one large decision leaves nothing large behind
)

// Of hands out zero values of a type. Its own zero value is ready for use.
type Of[T any] struct {
	array []T
	used  int
}

// Make returns n values, with no room for more.
func (s *Of[T]) Make(n int) []T {
	if s.used+n > len(s.array) {
		s.array, s.used = make([]T, max(n, min(2*len(s.array), most), least)), 0
	}
	s.used += n
	return s.array[s.used-n : s.used : s.used]
}

// New returns one value.
func (s *Of[T]) New() *T { return &s.Make(1)[0] }

// Reset takes back all that was handed out.
func (s *Of[T]) Reset() {
	clear(s.array[:s.used])
	if len(s.array) > most {
		s.array = nil
	}
	s.used = 0
}
