package ownership

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/precept-graph/precept/graph/value"
)

// graphOf makes a graph from percentages, by the party held and then by its holder. One party is wanted.
func graphOf(shares [][]int, wanted int) *Graph {
	g := &Graph{Budget: math.MaxInt}
	for v := range shares {
		g.AddParty(map[bool]value.Truth{true: value.Yes}[v == wanted])
	}
	for v, row := range shares {
		r := Register{Party: v}
		for holder, percent := range row {
			s, _ := ParsePercent(fmt.Sprint(percent))
			if percent > 0 {
				r.Holdings = append(r.Holdings, Holding{Holder: holder, Range: Range{s, s}, Certain: true, Settled: s, Claimed: s})
			}
		}
		g.AddRegister(r)
	}
	return g
}

func simpleSum(shares [][]int, v, holder int, passed []bool) (sum float64) {
	if v == holder {
		return 1
	}
	passed[v] = true
	for u, percent := range shares[v] {
		if percent > 0 && !passed[u] {
			sum += float64(percent) / 100 * simpleSum(shares, u, holder, passed)
		}
	}
	passed[v] = false
	return sum
}

func limitSum(shares [][]int, holder int) float64 {
	of := make([]float64, len(shares))
	for range 300 {
		for v, row := range shares {
			sum := 0.0
			for u, percent := range row {
				sum += float64(percent) / 100 * of[u]
			}
			of[v] = sum
			if v == holder {
				of[v] = 1
			}
		}
	}
	return of[0]
}

func TestBoundsHoldAndAreCloseWherePathsAreTooManyToList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 20 {
		// Either all hold each other, or there is a ring of more than maxEnumerated with a few chords.
		n := []int{9, maxEnumerated + 20}[trial%2]
		shares := make([][]int, n)
		for v := range shares {
			shares[v] = make([]int, n)
			for u := 0; n < maxEnumerated && u < n; u++ {
				shares[v][u] = 1 + random.IntN(11)
			}
			if n > maxEnumerated {
				shares[v][(v+1)%n] = 98
				if v%20 == 0 {
					shares[v][random.IntN(n)] += 2
				}
			}
		}
		holder := 1 + random.IntN(n-1)
		got := graphOf(shares, holder).StakeOf().Stakes[0]
		least, most := got.Least.estimate(), got.Most.estimate()
		simple, limit := simpleSum(shares, 0, holder, make([]bool, n)), limitSum(shares, holder)
		if least > simple*(1+1e-12) || most < limit*(1-1e-12) || most > limit+1e-5 || least <= 0 || n > maxEnumerated && least < simple/2 {
			t.Errorf("trial %d: got %s, where simple paths give %g and all paths %g", trial, got.Range, simple, limit)
		}
	}
}

func TestACycleThatLosesNothingEnds(t *testing.T) {
	for _, c := range []struct {
		shares [][]int
		want   string
	}{
		{[][]int{{0, 100, 10}, {100, 0, 0}, {0, 0, 0}}, "10% or more"}, // stated past 100%, so the series has no sum
		{[][]int{{0, 99, 1}, {100, 0, 0}, {0, 0, 0}}, "1–100.0000"},
	} {
		a := graphOf(c.shares, 2).StakeOf()
		if got := a.Stakes[0].String(); len(got) < len(c.want) || got[:len(c.want)] != c.want || a.Unknown.Kind != Cycle {
			t.Errorf("%v gave %s and the unknown %v, want %s", c.shares, got, a.Unknown, c.want)
		}
	}
}
