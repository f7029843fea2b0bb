package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const changedSchema = `
sources: {db: {feeds: ["*"]}}
nodes: {Order: {status: string, note: string}, Tag: {}}
edges: {tagged: {from: Order, to: Tag}}
actions: {tag: {effect: reversible, args: {order: Order, tag: string}}}
`

const changedMap = `
map: db
source: db
envelope: debezium
columns: {id: , status: , note: , order: , tag: }
facts:
  - {table: orders, node: {Order: row.id}, props: {status: row.status, note: row.note}}
  - {table: tags, edge: tagged, from: {Order: row.order}, to: {Tag: row.tag}, key: row.id, moves: true}
  - {table: tags, node: {Tag: row.tag}}
`

// Many changes share a commit time. They arrive in any order, some twice, in batches of any size.
func TestChangeEventsEndAsTheTablesDo(t *testing.T) {
	tt, run := New(t, now), 0
	if _, err := tt.TryPack(map[string]string{"schema.yaml": changedSchema, "maps/db.yaml": changedMap, "policies/p.yaml": "{policy: p, version: 1, permits: [tag], rules: [{id: r, require: args.tag != \"\", else: deny}]}"}); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(rt *rapid.T) {
		run++
		var events []string
		var status, note, tag string // empty while there is no such row
		micros := int64(lateMay)*1e6 + 1
		emit := func(table, op, side, row string) {
			micros += rapid.SampledFrom([]int64{0, 0, 0, 1, 2000}).Draw(rt, "wait")
			events = append(events, fmt.Sprintf(`{"op":%q,%q:{"id":%d,%s},"source":{"table":%q,"ts_us":%d,"lsn":%d}}`, op, side, run, row, table, micros, 95+len(events)))
		}
		word := rapid.SampledFrom([]string{"a", "b", "c"})
		for range rapid.IntRange(1, 12).Draw(rt, "changes") {
			switch kind := rapid.IntRange(0, 5).Draw(rt, "kind"); {
			case kind == 0 && status != "":
				status, note = "", ""
				emit("orders", "d", "before", `"status":"","note":""`)
			case kind == 1 && status != "":
				status = word.Draw(rt, "status")
				emit("orders", "u", "after", `"status":"`+status+`","note":"__debezium_unavailable_value"`)
			case kind == 2 && tag != "":
				emit("tags", "d", "before", fmt.Sprintf(`"order":%d,"tag":%q`, run, tag))
				tag = ""
			case kind == 2 || kind == 3:
				tag = word.Draw(rt, "tag")
				emit("tags", "u", "after", fmt.Sprintf(`"order":%d,"tag":%q`, run, tag))
			default:
				status, note = word.Draw(rt, "status"), word.Draw(rt, "note")
				emit("orders", "c", "after", `"status":"`+status+`","note":"`+note+`"`)
			}
		}
		events = append(events, rapid.SliceOfN(rapid.SampledFrom(events), 0, 4).Draw(rt, "repeats")...)
		for batch := range slices.Chunk(rapid.Permutation(events).Draw(rt, "order"), rapid.IntRange(1, 5).Draw(rt, "batch")) {
			send(t, tt, "db", "["+strings.Join(batch, ",")+"]")
		}
		tt.Facts(fmt.Sprintf(`{"covers":["tagged"],"of":"Order/%d","source":"db","valid_from":"always"}`, run))
		got := strings.Join(fields(t, tt, fmt.Sprint("Order/", run), now), " ")
		has := func(text string) bool { return strings.Contains(got, text) }
		isRight := has("status="+status) && has("note="+note) && strings.Count(got, "Tag/") == len(tag) && (tag == "" || has("Tag/"+tag))
		if status == "" {
			isRight = has("status=?") || !has("status=")
		}
		if !isRight {
			rt.Fatalf("the tables end with %q, %q and %q, and the graph with %s", status, note, tag, got)
		}
	})
}

func TestTheDebeziumStarterFollowsAnOrder(t *testing.T) {
	tt := starter(t, "debezium")
	order := func(second int, op, side, refunded string) string {
		return fmt.Sprintf(`{"op":%q,%q:{"id":1,"customer_id":null,"status":"paid","currency":"EUR","total":"100.00","refunded":%q},`+
			`"source":{"table":"orders","ts_ms":%d000}}`, op, side, refunded, lateMay+second)
	}
	send(t, tt, "debezium", order(5, "u", "after", "30.00"), order(1, "r", "after", "0.00"))
	expectLeft(tt, "order", "1", 70)
	if got := fields(t, tt, "Order/1", "2026-05-20T00:00:03Z"); !slices.Contains(got, "refunded=0.00 EUR") {
		t.Errorf("its history: %q", got)
	}
	send(t, tt, "debezium", order(9, "d", "before", "0.00"), "null", order(7, "u", "after", "31.00"))
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: `{"order":"1","amount":"1.00 EUR"}`}, Deny, "UNKNOWN_ENTITY")
}
