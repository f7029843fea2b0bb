package cache

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheSizeIsThatOfTheItemsAndStaysWithinItsBound(t *testing.T) {
	const maxSize = 10_000
	c := New(maxSize)
	for i := range 500 {
		if k := (Key{Kind(i % 3), fmt.Sprint("A/", i%50), ""}); c.Get(k) == nil {
			c.Grow(c.Add(k, i), ItemSize+i*7%2000)
		} else if i%2 == 0 {
			c.Remove(c.Peek(k))
		}
		sum, inRing, byTarget := 0, 0, 0
		for it := c.ring.newer; it != &c.ring; it = it.newer {
			sum, inRing = sum+it.size, inRing+1
		}
		for _, it := range c.byTarget {
			for ; it != nil; it = it.sameTarget {
				byTarget++
			}
		}
		if sum > maxSize || sum != c.size || inRing > maxSize/ItemSize || byTarget != inRing {
			t.Fatalf("%d items, of which %d can be found, take %d and are counted as %d; the bound is %d", inRing, byTarget, sum, c.size, maxSize)
		}
	}
}

func TestAPackedPartIsTheLastThatWasPutOrIsGone(t *testing.T) {
	for _, maxSize := range []int{300, 20_000, 1 << 30} {
		random, c, want := rand.New(rand.NewPCG(1, uint64(maxSize))), New(maxSize), map[Key]Packed{}
		for i := range 20_000 {
			k := Key{Kind(random.IntN(2)), fmt.Sprint("A/", random.IntN(60)), []string{"", "1"}[random.IntN(2)]}
			switch n := random.IntN(1000); {
			case n == 0:
				c.RemoveKinds(func(kind Kind) bool { return kind == k.Kind })
				maps.DeleteFunc(want, func(other Key, _ Packed) bool { return other.Kind == k.Kind })
			case n < 100:
				c.RemoveKey(k)
				delete(want, k)
			case n < 500:
				part := Packed(strings.Repeat(fmt.Sprint(i), random.IntN(1+random.IntN(1000))))
				want[k] = part
				if it := c.Add(k, nil); !c.Pack(it, part) {
					c.Remove(it)
					delete(want, k)
				}
			}
			got, found := c.GetPacked(k)
			if part, wasPut := want[k]; found && (!wasPut || got != part) || !found && wasPut && maxSize == 1<<30 {
				t.Fatalf("step %d: %v has %.20q (found: %t), want %.20q", i, k, got, found, part)
			}
			held := 0
			for _, block := range c.packed.all {
				held += len(block)
			}
			if size, _ := c.Size(); size > maxSize || held-c.packed.start != c.packed.used+c.packed.unused || held > 2*size+2*maxBlock {
				t.Fatalf("step %d: the blocks hold %d bytes, and the size is %d of %d", i, held, size, maxSize)
			}
		}
	}
}
