package webhook

import (
	"slices"
	"strconv"
	"testing"
)

func TestWhereBurstsStart(t *testing.T) {
	for name, c := range map[string]struct {
		size        uint32
		times, want []int64
	}{
		"too few":                         {3, []int64{0, 1}, nil},
		"too slow":                        {3, []int64{0, 6, 12, 18, 24}, nil},
		"the window's edge":               {3, []int64{0, 5, 10}, []int64{10}},
		"a long one":                      {3, []int64{0, 1, 2, 3, 4, 8, 12, 16, 20, 24}, []int64{2}},
		"another after a pause":           {3, []int64{0, 1, 2, 20, 21, 22}, []int64{2, 22}},
		"no denial is part of two":        {3, []int64{0, 1, 9, 12, 13, 14}, []int64{9, 14}},
		"a trickle hides no later burst":  {3, []int64{0, 1, 2, 11, 20, 29, 38, 47, 48}, []int64{2, 48}},
		"a burst of one ends with a lull": {1, []int64{0, 5, 30}, []int64{0, 30}},
	} {
		b := newBurstDetector(c.size, 10)
		var got []int64
		for i, at := range c.times {
			b.add("other "+strconv.Itoa(i), b.upTo+1, at)
			b.add("bot", b.upTo+1, at)
			b.add("bot", b.upTo, at) // as when its event is tried again
			if b.starts[b.upTo] {
				got = append(got, at)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: bursts start at %v, want %v", name, got, c.want)
		}
	}
}

func TestOldDenialsAreForgotten(t *testing.T) {
	b := newBurstDetector(2, 10)
	for i := range 10_000 {
		b.add(strconv.Itoa(i), uint64(i+1), int64(i)*100)
	}
	if kept := len(b.agents) + len(b.starts); kept > 100 {
		t.Errorf("%d things are kept", kept)
	}
}
