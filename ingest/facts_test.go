package ingest_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
)

const shop = `
sources:
  erp: {feeds: ["*"]}
  carrier: {feeds: [Order.delivered_on]}
nodes:
  Customer: {name: {type: string, personal: true}, born: {type: date, personal: true}, tags: {type: map<int>, personal: true}}
  Order: {total: money, delivered_on: date, status: {type: string, indexed: true}}
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  agent: {from: Order, to: Customer, one: true, optional: true}
  watches: {from: Customer, to: [Order, Customer], props: {level: int}}
`

const (
	sound = `{"node":"Order/1","props":{"status":"é😀"},"source":"erp"}`
	now   = "2026-06-01"
)

func instant(t *testing.T, text string) value.Instant {
	t.Helper()
	at, err := value.ParseInstant(text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func readAsOf(t *testing.T, asOf *value.Instant, lines ...string) (facts []ingest.Fact, err error) {
	t.Helper()
	decl, err := schema.Parse("schema.yaml", shop)
	s, linkErr := schema.New(decl)
	if err = errors.Join(err, linkErr); err != nil {
		t.Fatal(err)
	}
	file, err := ingest.ScanFacts(ingest.TextFile("f.jsonl", strings.Join(lines, "\n")))
	if err != nil {
		return nil, err
	}
	for f, err := range file.Facts(s, ingest.Times{Now: instant(t, now), AsOf: asOf}) {
		if err != nil {
			return nil, err
		}
		facts = append(facts, f)
	}
	return facts, nil
}

func read(t *testing.T, lines ...string) ([]ingest.Fact, error) {
	t.Helper()
	return readAsOf(t, nil, lines...)
}

func expectError(t *testing.T, line int, want string, lines ...string) {
	t.Helper()
	_, err := read(t, lines...)
	e, ok := errors.AsType[*input.Error](err)
	if !ok || e.File != "f.jsonl" || e.Line != line || !strings.Contains(e.Message, want) {
		t.Errorf("%.200q\ngot  %v\nwant f.jsonl:%d: …%s…", lines, err, line, want)
	}
}

func TestABadLineIsNamed(t *testing.T) {
	const (
		order   = `{"source":"erp","node":"Order/1",`
		watches = `{"source":"erp","edge":"watches","from":"7",`
		placed  = `{"source":"erp","edge":"placed_by","from":"1"`
		covers  = `{"source":"erp","covers":`
	)
	for bad, want := range map[string]string{
		`[` + sound + `]`:                     "expected a JSON object",
		`# a comment`:                         "expected a JSON object",
		sound + `,`:                           "more text after the object",
		sound + sound:                         "more text after the object",
		`{"node":"Order/1",`:                  "the object does not end",
		`{'node':'Order/1'}`:                  "this is not JSON, from byte 2 on",
		`{"source":"erp"}`:                    `one of the keys "node", "edge" and "covers"`,
		`{"node":"Order/1"}`:                  `needs a "source"`,
		`{"node":"Order/1","source":"ERP"}`:   `no source "ERP"; did you mean "erp"?`,
		`{"node":"1","source":"erp"}`:         `has no type`,
		`{"node":"Ordr/1","source":"erp"}`:    `did you mean "Order"?`,
		`{"node":"Order/","source":"erp"}`:    `the id is empty`,
		`{"node":1,"source":"erp"}`:           `node: expected a string`,
		`{"node":null,"source":"erp"}`:        `needs a node in "node"`,
		order + `"source":"erp"}`:             `the key "source" is repeated`,
		order + `"valid_too":"2027-01-01"}`:   `did you mean "valid_to"?`,
		order + `"edge":"placed_by"}`:         `a node's line has no key "edge"`,
		order + `"retract":"true"}`:           "retract: expected true or false",
		order + `"valid_from":"01/02/2026"}`:  "valid_from: \"01/02/2026\" is not a time",
		order + `"valid_from":""}`:            "is not a time",
		order + `"as_of":"2026-01-01T10:00"}`: "with its offset",
		order + `"valid_to":"always"}`:        `only valid_from can be "always"`,
		order + `"valid_to":"2020-01-01"}`:    "give a valid_from",
		order + `"props":[]}`:                 "props: expected an object",
		order + `"props":{"totl":"1 EUR"}}`:   `Order has no property "totl"; did you mean "total"?`,
		order + `"props":{"total":1}}`:        "Order.total: expected money",
		order + `"props":{"total":null}}`:     "Order.total: it may not be null",
		order + `"props":{"placed_by":"7"}}`:  "is an edge; give it a line of its own",

		order + `"as_of":"2026-06-01T00:05:01Z"}`:                             "more than five minutes ahead",
		order + `"valid_from":"2026-01-01","valid_to":"2026-01-01"}`:          "is not after valid_from",
		order + `"props":{"status":"a","status":"a"}}`:                        `the key "status" is repeated`,
		order + `"retract":true,"props":{"totl":null}}`:                       `no property "totl"`,
		`{"node":"Order/1","source":"carrier"}`:                               "carrier does not feed Order;",
		`{"node":"Order/1","source":"carrier","props":{"total":"1 EUR"}}`:     "carrier does not feed Order.total",
		`{"edge":"placed_by","from":"1","to":"7","source":"carrier"}`:         "carrier does not feed placed_by",
		`{"edge":"orders","from":"Customer/7","to":"Order/1","source":"erp"}`: `no edge "orders"`,
		`{"covers":["Customer"],"source":"carrier"}`:                          "carrier feeds nothing of Customer",

		watches + `"to":"1"}`:                            `to: "1" has no type`,
		watches + `"retract":true}`:                      `needs a node in "to"`,
		watches + `"to":"Order/1","props":{"levl":1}}`:   `watches has no property "levl"`,
		watches + `"to":"Order/1","key":7}`:              "key: expected a string",
		placed + `}`:                                     `needs a node in "to"`,
		placed + `,"to":null}`:                           `needs a node in "to"`,
		placed + `,"to":"Order/2"}`:                      "expected Customer",
		placed + `,"to":"7","key":"a"}`:                  "has no parallel edges",
		`{"source":"erp","edge":"agent","from":"1"}`:     `needs a node in "to"`,
		covers + `[]}`:                                   "name at least one",
		covers + `null}`:                                 "name at least one",
		covers + `[1]}`:                                  "expected a list of strings",
		covers + `["Ordr"]}`:                             `did you mean "Order"?`,
		covers + `["orders"]}`:                           `no type, property or edge "orders"`,
		covers + `["*"],"of":null}`:                      `needs a node in "of"`,
		covers + `["total"],"of":"Customer/7"}`:          `Customer has no field "total"`,
		covers + `["*"],"snapshot":true,"retract":true}`: "neither valid_to nor retract",
	} {
		expectError(t, 3, want, sound, "", bad, sound)
	}
}

func TestNoErrorQuotesAPersonalValue(t *testing.T) {
	for _, props := range []string{`{"born":"4711"}`, `{"tags":{"4711":"a"}}`, `{"tags":{"4711":1,"4711":1}}`} {
		if _, err := read(t, `{"node":"Customer/7","source":"erp","props":`+props+`}`); err == nil || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s: got %v, want an error without the value", props, err)
		}
	}
}

func TestTwoValuesForOneStart(t *testing.T) {
	const (
		order   = `{"source":"erp","node":"Order/1",`
		paid    = order + `"props":{"status":"paid"}`
		open    = order + `"props":{"status":"open"}`
		placed  = `{"source":"erp","edge":"placed_by","from":"1",`
		watches = `{"source":"erp","edge":"watches","from":"7","to":"Order/1"`
	)
	for _, pair := range [][2]string{
		{paid + `}`, open + `}`},
		{paid + `}`, open + `,"correction":true,"valid_to":"2027-01-01"}`},
		{paid + `}`, open + `,"valid_from":"2026-06-01T02:00:00+02:00"}`},
		{paid + `}`, paid + `,"retract":true}`},
		{paid + `}`, order + `"retract":true}`},
		{placed + `"to":"7"}`, placed + `"to":"8"}`},
		{placed + `"to":"7"}`, placed + `"retract":true}`},
		{watches + `,"props":{"level":1}}`, watches + `,"props":{"level":2}}`},
		{`{"source":"erp","node":"Customer/7","props":{"name":"A"}}`, `{"source":"erp","node":"Customer/7","props":{"name":"B"}}`},
	} {
		expectError(t, 3, "this line and line 1 say two things", pair[0], `{"source":"erp","node":"Order/2"}`, pair[1])
	}
	expectError(t, 2, "two things", paid+`,"as_of":"2026-01-01"}`, open+`,"as_of":"2026-02-01"}`, `{"source":"erp","covers":["Order"],"snapshot":true}`)

	for _, pair := range [][2]string{
		{paid + `}`, paid + `,"valid_to":"2027-01-01"}`},
		{paid + `}`, open + `,"valid_from":"2026-07-01"}`},
		{paid + `}`, open + `,"valid_from":"2026-06-01","as_of":"2026-05-01"}`},
		{order + `"props":{"total":"1 EUR"}}`, order + `"props":{"total":"1.00 EUR"}}`},
		{order + `"props":{"delivered_on":"2026-01-01"}}`, `{"source":"carrier","node":"Order/1","props":{"delivered_on":"2026-01-02"}}`},
		{watches + `,"props":{"level":1}}`, watches + `,"props":{"level":2},"key":"b"}`},
	} {
		if facts, err := read(t, pair[:]...); err != nil || len(facts) != 2 {
			t.Errorf("%s: got %d facts and %v", pair, len(facts), err)
		}
	}
}

func TestDefaultTimesAndSnapshots(t *testing.T) {
	const (
		order    = `{"source":"erp","node":"Order/1","props":{"status":"a","total":"1 EUR"}`
		placed   = `{"source":"erp","edge":"placed_by","from":"1","to":"7"}`
		snapshot = `{"source":"erp","snapshot":true,"as_of":"2026-03-01","covers":`
	)
	given := instant(t, "2026-05-01")
	for name, c := range map[string]struct {
		asOf  *value.Instant
		lines []string
		want  string // each fact that is no covers line: its props, as_of and start
	}{
		"the time of the load": {nil, []string{order + `}`}, "2 06-01 06-01 undated;"},
		"the load's as_of":     {&given, []string{order + `}`}, "2 05-01 05-01;"},
		"its own":              {&given, []string{order + `,"as_of":"2026-04-01","valid_from":"2026-01-01"}`}, "2 04-01 01-01;"},
		"a later snapshot":     {nil, []string{order + `,"as_of":"2026-04-01"}`, placed, snapshot + `["Order"]}`}, "2 03-01 03-01;0 06-01 06-01 undated;"},
		"an escaped key":       {nil, []string{order + `}`, strings.Replace(snapshot, "snap", `\u0073nap`, 1) + `"*"}`}, "2 03-01 03-01;"},
		"one property":         {&given, []string{order + `}`, snapshot + `["Order.total"]}`}, "1 05-01 05-01;1 03-01 03-01;"},
		"an inverse edge":      {&given, []string{placed, snapshot + `["orders"],"of":"Customer/7"}`}, "0 03-01 03-01;"},
		"another node":         {&given, []string{placed, snapshot + `["orders"],"of":"Customer/8"}`}, "0 05-01 05-01;"},
	} {
		facts, err := readAsOf(t, c.asOf, c.lines...)
		var got string
		for _, f := range facts {
			if f.GetCovers() == nil {
				got += fmt.Sprintf("%d %s %s%s;", len(f.GetProps()), value.Instant(f.GetAsOf()).Time().Format("01-02"),
					value.Instant(f.GetValidFrom()).Time().Format("01-02"), map[bool]string{false: " undated"}[f.GetDated()])
			}
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestAPersonalValueIsSealed(t *testing.T) {
	facts, err := read(t, `{"node":"Customer/7","props":{"name":"Ada Lovelace"},"source":"erp"}`)
	if err != nil {
		t.Fatal(err)
	}
	if f := facts[0]; strings.Contains(f.String(), "Ada") || f.GetProps()[0].GetSeal() == nil || !strings.Contains(f.Personal.String(), "Ada") {
		t.Errorf("got %v beside %v, want the name only in the second", f.Fact, f.Personal)
	}
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEveryEncodingGivesTheSameFactsAndDigest(t *testing.T) {
	text := sound + "\n\n" + sound
	crlf := strings.ReplaceAll(text, "\n", "\r\n") + "\r\n"
	digest := func(text string) []byte {
		f, err := ingest.ScanFacts(ingest.TextFile("f.jsonl", text))
		if err != nil {
			t.Fatal(err)
		}
		return f.Digest
	}
	for name, data := range map[string]string{
		"a byte order mark": "\ufeff" + text, "CRLF": crlf, "spaces": " " + sound + "\t\n \n" + sound + "\n\n",
		"UTF-16LE": inUTF16(binary.LittleEndian, crlf), "UTF-16BE": inUTF16(binary.BigEndian, text),
	} {
		facts, err := read(t, data)
		if err != nil || len(facts) != 2 || facts[1].GetLine() != 3 || facts[1].GetProps()[0].GetJson() != `"é😀"` {
			t.Errorf("%s: got %v and %v", name, facts, err)
		} else if !bytes.Equal(digest(data), digest(text)) {
			t.Errorf("%s: the digest differs", name)
		}
	}
	if bytes.Equal(digest(sound), digest(text)) {
		t.Error("two files have one digest")
	}
}

func TestBytesThatCannotBeRead(t *testing.T) {
	latin1 := strings.Replace(sound, "é", "\xe9", 1)
	expectError(t, 2, "not UTF-8", sound, latin1, sound)
	expectError(t, 2, "UTF-8", "\ufeff"+sound, latin1, sound)
	expectError(t, 9001, "not UTF-8", strings.Repeat(sound+"\n", 9000)+latin1)
	expectError(t, 2, "not UTF-8", sound, sound[:strings.Index(sound, "😀")+2])
	expectError(t, 1, "JSON", inUTF16(binary.LittleEndian, `{"node":"Order/1","source":"erp"}`)[2:])

	padded := func(size int) string { return strings.Replace(sound, "é", strings.Repeat("e", size-len(sound)+2), 1) }
	expectError(t, 2, "longer than 1048576 bytes", sound, padded(input.MaxLine+1), sound)
	if _, err := read(t, padded(input.MaxLine-1), `{"node":"Order/2","source":"erp"}`); err != nil {
		t.Error(err)
	}
}

func TestALineNamesItsDecision(t *testing.T) {
	line := func(decision string) string { return `{"node":"Order/1","source":"erp","decision":` + decision + `}` }
	facts, err := read(t, line(`"6-8c41aa07"`), line(`null`))
	if err != nil || facts[0].GetDecision() != "6-8c41aa07" || facts[1].GetDecision() != "" {
		t.Errorf("%v, %v", facts, err)
	}
	expectError(t, 2, `decision: "6-8c41" is not a decision's id`, sound, line(`"6-8c41"`))
	expectError(t, 1, "decision: expected a string", line(`6`))
}
