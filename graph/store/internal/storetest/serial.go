package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
)

// testSerial holds any range of the links of serial records, in writes of any size, to a sorted list.
func testSerial(t *testing.T, tenants Tenants) {
	s, random := tenants("t"), rand.New(rand.NewPCG(5, 6))
	targets, groups := []string{"a", "ab"}, []string{"", "pay\x1f", "pay.out\x1f"}
	orders, last := map[string][]string{}, 0
	for write := range 12 {
		var recs []store.Record
		for range 1 + random.IntN(12) {
			last += 1 + random.IntN(2)*random.IntN(200)
			number := fmt.Sprintf("%016x", last)
			r := rec("e/" + number)
			for _, target := range targets {
				order := groups[random.IntN(len(groups))] + number
				if random.IntN(4) > 0 {
					r.Links, orders[target] = append(r.Links, to(target, order)), append(orders[target], order)
				}
			}
			r.Serial = write >= 2 // the first are as an earlier format, or a restore, has them
			recs = append(recs, r)
		}
		put(t, s, recs...)
	}
	bound := func(all []string) string {
		order := all[random.IntN(len(all))]
		return []string{"", order, order + "/p", order[:random.IntN(len(order))], order[:len(order)-1] + "8"}[random.IntN(5)]
	}
	for range 150 {
		target := targets[random.IntN(len(targets))]
		r := store.Range{From: bound(orders[target]), To: bound(orders[target]), Reverse: random.IntN(2) == 0, Limit: random.IntN(2) * random.IntN(8)}
		expect(t, s.Linked(t.Context(), link, target, r), serialKeys(orders[target], r)...)
	}
}

func serialKeys(orders []string, r store.Range) (keys []string) {
	for _, order := range slices.Sorted(slices.Values(orders)) {
		if r.From <= order && (r.To == "" || order < r.To) {
			keys = append(keys, "e/"+order[strings.LastIndex(order, "\x1f")+1:])
		}
	}
	if r.Reverse {
		slices.Reverse(keys)
	}
	if r.Limit > 0 {
		return keys[:min(len(keys), r.Limit)]
	}
	return keys
}
