package slab_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/precept-graph/precept/internal/base/slab"
)

func TestValuesComeZeroAndAreNeverShared(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s slab.Of[int]
	for range 200 {
		var given [][]int
		for i := range random.IntN(20) {
			n := random.IntN(1 << random.IntN(10))
			values := s.Make(n)
			if len(values) != n || cap(values) != n || slices.ContainsFunc(values, func(v int) bool { return v != 0 }) {
				t.Fatalf("asked for %d, got %v with room for %d", n, values, cap(values))
			}
			copy(values, slices.Repeat([]int{i + 1}, n))
			given = append(given, values)
		}
		for i, values := range given {
			if slices.ContainsFunc(values, func(v int) bool { return v != i+1 }) {
				t.Fatalf("the values that were set to %d are now %v", i+1, values)
			}
		}
		s.Reset()
	}
}

func TestLikeUsesAllocateNothing(t *testing.T) {
	var s slab.Of[int]
	use := func() {
		for range 30 {
			s.New()
		}
		s.Reset()
	}
	use()
	if n := testing.AllocsPerRun(10, use); n != 0 {
		t.Errorf("each use made %v allocations", n)
	}
}
