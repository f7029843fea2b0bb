// Package slab is an arena allocator, whose memory one decision after another reuses. That is faster than
// allocating: new memory is seldom in the processor's cache, and each garbage collection walks the whole
// of the graph's cache. Knowing when nothing refers to the memory any more is left to its users.
package slab

const (
	minSize = 4
	maxKept = 256 // values that outlast a Reset, so that one large decision leaves nothing large behind
)

// Of hands out zero values of a type. Its own zero value is ready for use.
type Of[T any] struct {
	array []T
	used  int
}

// Make returns n values, with no room for more.
func (s *Of[T]) Make(n int) []T {
	if s.used+n > len(s.array) {
		s.array, s.used = make([]T, max(n, min(2*len(s.array), maxKept), minSize)), 0
	}
	s.used += n
	return s.array[s.used-n : s.used : s.used]
}

// Empty returns an empty slice with room for n values.
func (s *Of[T]) Empty(n int) []T { return s.Make(n)[:0] }

// New returns one value.
func (s *Of[T]) New() *T { return &s.Make(1)[0] }

// Reset takes back all that was handed out.
func (s *Of[T]) Reset() {
	clear(s.array[:s.used])
	if len(s.array) > maxKept {
		s.array = nil
	}
	s.used = 0
}

// Pointers hands out slices of pointers with the values behind them, as a repeated field of a message has.
type Pointers[T any] struct {
	pointers Of[*T]
	values   Of[T]
}

// Empty returns an empty slice with room for n pointers.
func (p *Pointers[T]) Empty(n int) []*T { return p.pointers.Empty(n) }

// AppendNew appends a new value to a slice, and returns it.
func (p *Pointers[T]) AppendNew(to *[]*T) *T {
	v := p.values.New()
	*to = append(*to, v)
	return v
}

// Reset takes back all that was handed out.
func (p *Pointers[T]) Reset() {
	p.pointers.Reset()
	p.values.Reset()
}
