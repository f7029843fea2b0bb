package cache

import (
	"fmt"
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
