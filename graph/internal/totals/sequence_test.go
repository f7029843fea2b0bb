package totals_test

import (
	"math/rand/v2"
	"testing"

	"github.com/precept-graph/precept/graph/internal/totals"
)

// The model has zero for a gap.
func TestASequenceAgreesWithAPlainList(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, oneIn := range []int{1, 2, 40} {
		var q totals.Sequence
		var model []int64
		for range 400 {
			n, term := int64(0), totals.Term{}
			if random.IntN(oneIn) == 0 {
				n = 1 + random.Int64N(1000)
				term = totals.Of(n)
			}
			if i := random.IntN(3*len(model) + 1); i < len(model) {
				q.Set(i, term)
				model[i] = n
			} else {
				q.Append(term)
				model = append(model, n)
			}
			for range 20 {
				to := random.IntN(len(model) + 1)
				check(t, &q, model, random.IntN(to+1), to)
			}
		}
	}
}

func check(t *testing.T, q *totals.Sequence, model []int64, from, to int) {
	t.Helper()
	count, total, before := 0, int64(0), -1
	for i, n := range model[:to] {
		if n != 0 {
			before = i
			if i >= from {
				count, total = count+1, total+n
			}
		}
	}
	sum := q.Sum(nil, from, to)
	parts, _ := sum.Subtotals()
	if sum.Count() != count || count > 0 && parts[0] != any(total) || q.LastBefore(to) != before {
		t.Fatalf("%v from %d to %d: got %d terms, %v and %d before; want %d, %d and %d", model, from, to, sum.Count(), parts, q.LastBefore(to), count, total, before)
	}
}
