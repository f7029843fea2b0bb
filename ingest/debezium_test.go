package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/ingest"
)

// change returns a change event at midnight on 1 March 2026. Its row is what comes after, or for a delete before.
func change(op, table, row string) string {
	before, after := "null", row
	if op == "d" {
		before, after = row, "null"
	}
	return fmt.Sprintf(`{"before":%s,"after":%s,"op":%q,"ts_ms":1,"source":{"db":"shop","schema":"public","table":%q,"ts_ms":1772323200000,"lsn":7}}`,
		before, after, op, table)
}

// withSchema puts an event in Kafka Connect's envelope, which describes the column v.
func withSchema(v, event string) string {
	return `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"v",` + v + `}]}]},"payload":` + event + "}"
}

func convertChanges(body, text string) []string {
	m, err := ingest.ParseMap(ingest.TextFile("m.yaml", "map: m\nsource: erp\nenvelope: debezium\n"+body))
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	return converted(ingest.Conversion{Map: m}, text)
}

func TestDebeziumEncodings(t *testing.T) {
	const (
		decimal     = `"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
		unavailable = "props:{n:1}"
	)
	named := func(name string) string { return `"name":"io.debezium.` + name + `"` }
	for _, c := range []struct{ column, schema, value, want string }{
		{"type: money, currency: EUR", decimal, `"JxA="`, "v:100.00 EUR"},
		{"type: decimal", decimal, `"2PA="`, "v:-100}"},
		{"type: decimal", decimal, `"AA=="`, "v:0}"},
		{"type: decimal", decimal, `"1234"`, "v:-26588.24}"},
		{"type: string", strings.Replace(decimal, "2", "0", 1), `"JxA="`, "v:10000}"},
		{"type: decimal", `"type":"string"`, `"1234"`, "v:1234}"},
		{"type: decimal, encoded: base64 3", decimal, `"JxA="`, "v:100}"},
		{"type: decimal", "", `{"scale":3,"value":"JxA="}`, "v:10}"},
		{"type: decimal, encoded: base64 2", "", `"JxA="`, "v:100}"},
		{"type: decimal, encoded: text", "", `"1234"`, "v:1234}"},
		{"type: decimal", "", `"12.34"`, "v:12.34}"},
		{"type: decimal", "", `12.5`, "v:12.5}"},
		{"type: decimal", "", `"1234"`, "may be a decimal in base64"},
		{"type: money, currency: EUR", "", `"EUR5"`, "may be a decimal in base64"},
		{"type: decimal, encoded: base64 2", "", `"12.34"`, "is not a decimal in base64"},
		{"type: decimal", `"name":"org.apache.kafka.connect.data.Decimal"`, `"JxA="`, "with a scale"},
		{"type: list<decimal>", `"type":"array","items":{` + decimal + "}", `["JxA=","AQ=="]`, "v:[100,0.01]"},
		{"type: date", named("time.Date"), "20513", "v:2026-03-01}"},
		{"type: date", "", "-1", "v:1969-12-31}"},
		{"type: date", "", "1772323200000", "years 1 to 9999"},
		{"type: timestamp", named("time.MicroTimestamp"), "1772323200000001", "v:2026-02-28T23:00:00.000001Z"},
		{"type: timestamp", named("time.Timestamp"), "1772323200001", "v:2026-02-28T23:00:00.001Z"},
		{"type: timestamp", named("time.NanoTimestamp"), "1772323200000001000", "v:2026-02-28T23:00:00.000001Z"},
		{"type: timestamp", named("time.ZonedTimestamp"), `"2026-03-01T10:00:00.5Z"`, "v:2026-03-01T10:00:00.5Z"},
		{"type: timestamp, encoded: us", "", "1772323200000000", "v:2026-02-28T23:00:00Z"},
		{"type: timestamp", "", "1772323200000000", "no schema to give its unit"},
		{"type: timestamp", named("time.MicroTimestamp"), "9223372036825200000", "list it under nulls"},
		{"type: duration", named("time.MicroDuration"), "90000000", "v:1m30s"},
		{"type: int, from: v.a", named("data.Json"), `"{\"a\":5}"`, "v:5}"},
		{"optional: true", "", "null", "v:null"},
		{"", "", `"__debezium_unavailable_value"`, unavailable},
		{"type: int, from: v.a", "", `"__debezium_unavailable_value"`, unavailable},
		{"", "", `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`, unavailable},
		{"type: list<string>", "", `[ "__debezium_unavailable_value" ]`, unavailable},
		{"type: list<int>", "", strings.ReplaceAll(fmt.Sprintf("%d", []byte("__debezium_unavailable_value")), " ", ","), unavailable},
	} {
		event := change("u", "orders", `{"id":1,"v":`+c.value+"}")
		if c.schema != "" {
			event = withSchema(c.schema, event)
		}
		got := convertChanges("table: orders\ntimezone: Europe/Berlin\ncolumns: {id: , v: {"+c.column+"}}\nfacts: [{node: {Order: row.id}, props: {n: '1', v: row.v}}]", event)
		expectLines(t, c.column+" "+c.value, got[:1], "…"+c.want+"…")
	}
}

func TestDebeziumOperations(t *testing.T) {
	const body = `
columns: {id: , customer: , plan: , status: }
when: '!has(row.id) || row.id != "9"'
facts:
  - {table: orders, node: {Order: row.id}, when: 'row.status != "draft"', valid_from: always, props: {status: row.status}}
  - {table: orders, node: {Customer: row.customer}}
  - {table: orders, edge: placed_by, from: {Order: row.id}, to: {Customer: row.customer}}
  - {table: public.plans, edge: holds, from: {Customer: row.customer}, to: {Plan: row.plan}, key: row.id, moves: true}
  - {table: public.plans, node: {Plan: row.plan}}
`
	const dated, order = "sequence:7,as_of:2026-03-01", `{"id":1,"customer":2,"status":"paid"}`
	written := []string{"node:Order/1,props:{status:paid},valid_from:always," + dated, "node:Customer/2," + dated, "edge:placed_by,…" + dated}
	deleted := "node:Order/1,retract:true," + dated
	deletion := change("d", "orders", `{"id":1,"customer":0,"status":""}`)
	mysql := strings.NewReplacer(`"lsn":7`, `"file":"bin.000012","pos":345,"row":6,"ts_us":1772323200000123`, `"schema":"public",`, "")
	for text, want := range map[string][]string{
		change("c", "orders", order):                                      written,
		withSchema(`"type":"x"`, change("r", "orders", order)):            written,
		"[" + change("u", "orders", order) + ",null," + deletion + "]":    append(written, deleted),
		deletion + "\n" + `{"schema":null,"payload":null}`:                {deleted},
		mysql.Replace(deletion):                                           {"…sequence:1200000000034500000006,as_of:2026-03-01T00:00:00.000123Z"},
		change("d", "plans", `{"id":5,"customer":2,"plan":"plus"}`):       {"edge:holds,from:Customer/2,to:Plan/plus,key:5,retract:true,moves:true," + dated},
		change("d", "plans", `{"id":5,"customer":null,"plan":null}`):      {`error: …"customer" is blank…`},
		change("d", "others", order):                                      {"…no fact of 1 of the 1 rows"},
		change("t", "others", "null"):                                     {"…no fact of 1 of the 1 rows"},
		change("c", "others", `{"no":"id"}`):                              {"…no fact of 1 of the 1 rows"},
		change("t", "orders", "null"):                                     {"error: in.json:1: the table orders was truncated…"},
		change("d", "orders", "null"):                                     {`error: …no "before"…`},
		change("x", "orders", order):                                      {"error: …not a change event…"},
		order:                                                             {"error: …not a change event…"},
		strings.Replace(deletion, "1772323200000", "0", 1):                {"error: …has no time…"},
		`{"ts_ms":1772323200000}`:                                         nil,
		`{"status":"END","id":"1","event_count":2,"data_collections":[]}`: nil,
		`{"source":{"db":"shop"},"ddl":"create table t ()"}`:              nil,
		`{"op":"m","source":{"table":""},"message":{}}`:                   nil,
	} {
		expectLines(t, text, convertChanges(body, text), want...)
	}
}

func TestMistakesInAMapOfChanges(t *testing.T) {
	for body, want := range map[string]string{
		"columns: {id: }\nfacts: [{node: {Order: row.id}}]":                                            `…the "table" that it is from`,
		"table: t\ncolumns: {id: , at: {type: date}}\nas_of: row.at\nfacts: [{node: {Order: row.id}}]": `…remove "as_of"…`,
		"table: t\ncolumns: {id: {encoded: base64}}\nfacts: [{node: {Order: row.id}}]":                 "error: m.yaml:5:25: write base64 with…",
		"table: t\ncolumns: {ids: {type: list<int>}}\nfacts: [{node: {Order: item}, each: row.ids}]":   "…first fact is the row itself…",
	} {
		expectLines(t, body, convertChanges(body, "{}"), want)
	}
	if _, err := ingest.ParseMap(ingest.TextFile("m.yaml", "{map: m, source: erp, table: t, columns: {id: }, facts: [{node: {Order: row.id}}]}")); err == nil {
		t.Error("a table with no envelope was taken")
	}
}
