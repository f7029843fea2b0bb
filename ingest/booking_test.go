package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestChangesThatNothingWouldBookAreFlagged(t *testing.T) {
	const (
		schema = `sources: {psp: {feeds: ["*"], lag: 1m}}
nodes: {Charge: {refunded: int}, Refund: {amount: int}}
actions:
  refund: {effect: irreversible, args: {charge: Charge, amount: int}, %s}`
		adds    = "changes: [{node: args.charge, add: {refunded: args.amount}}]"
		creates = "changes: [{create: Refund, set: {amount: args.amount}}]"

		charges = "facts: [{node: {Charge: row.id}, props: {refunded: row.n}}]"
		refunds = "facts: [{node: {Refund: row.id}, props: {amount: row.n}}]"
		events  = "as_of: row.at, " + charges

		neverBooked = "psp sends Charge.refunded only in events (the map m0)"
		noRecord    = `refund has no "record"`
	)
	for _, c := range []struct {
		action string
		maps   []string
		want   string
	}{
		{adds, []string{events}, neverBooked},
		{strings.Replace(adds, "add", "subtract", 1), []string{events, refunds}, neverBooked},
		{adds, []string{"decision: row.by, " + events}, ""},
		{adds, []string{"snapshot: [Charge], " + events}, ""},
		{adds, []string{events, charges}, ""},
		{adds, nil, ""},
		{strings.Replace(adds, "add", "set", 1), []string{events}, ""},
		{creates, nil, noRecord},
		{creates, []string{"decision: row.by, " + charges}, noRecord},
		{creates, []string{"decision: row.by, " + refunds}, ""},
		{creates + ", record: id", nil, ""},
	} {
		files := map[string]string{"schema.yaml": fmt.Sprintf(schema, c.action), "policies/p.yaml": "{policy: p, version: 1, permits: [refund]}"}
		for i, keys := range c.maps {
			files[fmt.Sprintf("maps/m%d.yaml", i)] = fmt.Sprintf("{map: m%d, source: psp, columns: {id: , by: , n: {type: int}, at: {type: timestamp}}, %s}", i, keys)
		}
		res, err := tenanttest.New(t, "2026-06-01").TryPack(files)
		got := strings.Join(res.GetWarnings(), "\n")
		if err != nil || c.want == "" && got != "" || c.want != "" && (!strings.HasPrefix(got, "schema.yaml:4:") || !strings.Contains(got, c.want)) {
			t.Errorf("%s with the maps %q:\n got %q, %v\nwant %q", c.action, c.maps, got, err, c.want)
		}
	}
}
