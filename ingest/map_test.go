package ingest_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
)

const secret = "a key that only tests use"

func testKey() ([]byte, error) { return []byte(secret), nil }

// hashed is the id of a text that is already in lower case, as docs/authors/maps.md defines it.
func hashed(text string) string {
	sum := func(text string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	return "hk" + sum("")[:6] + "-" + sum(text)[:32]
}

func parseMap(body string) (*ingest.Map, error) {
	return ingest.ParseMap(ingest.TextFile("m.yaml", "map: m\nsource: erp\n"+body))
}

func mapOf(t *testing.T, body string) *ingest.Map {
	t.Helper()
	m, err := parseMap(body)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

var sourceKey = regexp.MustCompile(`,"source":"\w+"(,"export":true)?`)

// converted returns a file's facts without their source, quotes and outer braces, and then its notes; or else its error.
func converted(c ingest.Conversion, text string) (lines []string) {
	name := "in.csv"
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		name = "in.json"
	}
	c.Key = testKey
	var out strings.Builder
	file := c.Open(ingest.TextFile(name, text))
	if err := file.WriteJSONL(&out); err != nil {
		return []string{"error: " + err.Error()}
	}
	for line := range strings.Lines(sourceKey.ReplaceAllString(out.String(), "")) {
		lines = append(lines, strings.NewReplacer(`"`, "", "T00:00:00Z", "").Replace(line[1:len(line)-2]))
	}
	return append(lines, file.Notes...)
}

// expectLines checks some lines, in which … stands for any text.
func expectLines(t *testing.T, name string, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
	}) {
		t.Errorf("%s: got\n\t%s\nwant\n\t%s", name, strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func TestEachKeyOfAMap(t *testing.T) {
	const order = "facts: [{node: {Order: row.id}}]\n"
	for _, c := range []struct {
		name, body, file string
		want             []string
	}{
		{
			"types", `columns: {id: {type: int}, b: {type: bool}, d: {type: decimal}, cur: , m: {type: money, currency: row.cur},
  e: {from: [Gone, Fee], type: money, currency: EUR}, day: {type: date}, t: {type: timestamp}, span: {type: duration}}
facts: [{node: {Order: row.id}, props: {b: row.b, d: row.d, m: row.m, e: row.e, day: row.day, t: row.t, span: row.span}}]`,
			"id,b,d,cur,m,Fee,day,t,span\n7,yes,0.25,jpy,500,2.5,4 Mar 2026,2026-03-04 10:00 +0100,90m",
			[]string{"node:Order/7,props:{b:true,d:0.25,m:500 JPY,e:2.50 EUR,day:2026-03-04,t:2026-03-04T09:00:00Z,span:1h30m…}"},
		},
		{
			"times and refs", `timezone: Europe/Berlin
columns: {id: , a: {type: date}, b: {type: date}}
as_of: row.b
ref: '"row " + row.id'
facts:
  - {node: {Order: row.id}, valid_from: always}
  - {node: {Order: row.id}, valid_from: row.a.start(), valid_to: row.b, correction: true, as_of: row.a, ref: '7'}`,
			"id,a,b\n1,2026-03-01,2026-04-01",
			[]string{
				"node:Order/1,valid_from:always,ref:row 1,as_of:2026-04-01",
				"node:Order/1,valid_from:2026-02-28T23:00:00Z,valid_to:2026-04-01,correction:true,ref:7,as_of:2026-03-01",
			},
		},
		{
			"each, let and retract", `columns: {id: , of: , gone: {type: bool}}
let: [{parts: 'row.of.split(" ")'}]
facts:
  - {edge: watches, each: parts, let: {n: int(item)}, when: n != 3, from: {Customer: row.id}, to: {Order: n}, key: n * 2, props: {level: n}, retract: row.gone}`,
			"id,of,gone\na,1 3 2,no\nb,5,yes",
			[]string{
				"edge:watches,from:Customer/a,to:Order/1,key:2,props:{level:1}", "edge:watches,from:Customer/a,to:Order/2,key:4,props:{level:2}",
				"edge:watches,from:Customer/b,to:Order/5,key:10,retract:true",
			},
		},
		{
			"when, and a repeat", "columns: {id: }\nwhen: row.id != \"x\"\n" + order, "id\n1\nx\n1",
			[]string{"node:Order/1", "in.csv: the map makes no fact of 1 of the 3 rows"},
		},
		{
			"group", "columns: {id: , v: {optional: true}}\ngroup: row.id\nsame: row.v\nfacts: [{node: {Item: 'row.id + string(position)'}}]", "id,v\na,1\nb,2\na,\na,1",
			[]string{"node:Item/a1", "node:Item/b1", "node:Item/a2", "node:Item/a3"},
		},
		{"a group that disagrees", "columns: {id: , v: {optional: true}}\ngroup: row.id\nsame: row.v\n" + order, "id,v\na,1\na,\na,2", []string{"error: in.csv:4: an earlier row…(m.yaml:5:7)"}},
		{"a blank group", "columns: {id: , v: {optional: true}}\ngroup: row.v\n" + order, "id,v\na,", []string{"error: in.csv:2: the row's group is blank…"}},
		{"checks", "columns: {id: {type: int}}\nchecks: [{require: row.id < 2, because: too high}]\n" + order, "id\n1\n2", []string{"error: in.csv:3: too high"}},
		{
			"reading options", "header: [id, v, d]\nnulls: [nil]\ndelimiter: '|'\npercent: fraction\nfirst_year: 1950\ndate_order: dmy\n" +
				"columns: {id: , v: {type: decimal, optional: true}, d: {type: date}}\nfacts: [{node: {Order: row.id}, props: {v: row.v, d: row.d}}]",
			"1|nil|3/4/50\n2|25%|3/4/49", []string{"node:Order/1,props:{v:null,d:1950-04-03}", "node:Order/2,props:{v:0.25,d:2049-04-03}"},
		},
		{
			"records and lists", `within: data
columns: {id: a.id, tags: {type: list<int>}, to: {type: record, fields: {city: , zip: {optional: true}}}}
facts: [{node: {Order: row.id}, props: {tags: row.tags, to: row.to}}]`,
			`{"data":[{"a":{"id":1},"tags":[1,2],"to":{"city":"Ulm","zip":null}}]}`, []string{"node:Order/1,props:{tags:[1,2],to:{city:Ulm}}"},
		},
		{
			"salesforceId", "columns: {id: }\nfacts: [{node: {Order: salesforceId(row.id)}}]", "id\n001A0000006Vm9r\n001A0000006Vm9rIAC\nNot-An-Id-Of-15",
			[]string{"node:Order/001A0000006Vm9rIAC", "node:Order/Not-An-Id-Of-15"},
		},
		{"a bad cell that nothing uses", "columns: {id: , n: {type: int}}\n" + order, "id,n\n1,many", []string{"node:Order/1"}},
		{
			"a bad cell takes no default", "columns: {id: , n: {type: int, optional: true}}\nfacts: [{node: {Order: row.id}, props: {n: 'row.?n.orValue(0)'}}]",
			"id,n\n1,many", []string{`error: in.csv:2: column "n": "many"…`},
		},
		{"a missing header", "columns: {id: , n: }\n" + order, "id,m\n1,2", []string{`error: in.csv:1: …"n"…`}},
	} {
		expectLines(t, c.name, converted(ingest.Conversion{Map: mapOf(t, c.body)}, c.file), c.want...)
	}
}

func TestABlankSaysNoneAndAMissingColumnSaysNothing(t *testing.T) {
	const (
		node, edge     = "node: {Order: row.id}, ", "edge: agent, from: {Order: row.id}, "
		blank, nothing = "error: in.csv:2: …blank…", "in.csv: the map makes no fact…|in.csv: for lack of a column, rows say nothing of …"
	)
	for _, c := range []struct{ fact, blank, unsaid string }{
		{node + "props: {a: row.x, b: '1'}", "node:Order/1,props:{a:null,b:1}", "node:Order/1,props:{b:1}"},
		{node + "props: {a: x, b: '1'}", "node:Order/1,props:{a:null,b:1}", "node:Order/1,props:{b:1}"},
		{node + "props: {a: row.x.addDays(1), b: '1'}", blank, "node:Order/1,props:{b:1}"},
		{node + "props: {a: 'row.x == today0', b: '1'}", blank, "node:Order/1,props:{b:1}"},
		{node + "props: {a: '[row.x]', b: '1'}", blank, "node:Order/1,props:{b:1}"},
		{node + "props: {a: 'row.?x.optMap(d, d.addDays(1))', b: '1'}", "node:Order/1,props:{a:null,b:1}", "node:Order/1,props:{b:1}"},
		{node + "props: {a: 'row.?x.orValue(today0)', b: '1'}", "node:Order/1,props:{a:2026-01-01,b:1}", "node:Order/1,props:{b:1}"},
		{node + "props: {a: has(row.x), b: said(row.x)}", "node:Order/1,props:{a:false,b:true}", "node:Order/1,props:{b:false}"},
		{node + "as_of: row.x, valid_from: row.x, ref: 'row.?x.optMap(d, string(d))'", "node:Order/1", "node:Order/1"},
		{node + "valid_to: row.x", "node:Order/1", nothing},
		{edge + "to: {Customer: '1'}, key: row.s", "edge:agent,from:Order/1,to:Customer/1", nothing},
		{edge + "to: {Customer: row.s}", "edge:agent,from:Order/1,to:null", nothing},
		{edge + "to: {Customer: hash(row.s)}", blank, nothing},
		{edge + "to: {Customer: '1'}, props: {a: row.x}", "edge:agent,from:Order/1,to:Customer/1,props:{a:null}", "error: in.csv:2: …an edge is replaced whole…"},
		{"node: {Order: row.s}", blank, nothing},
		{node + "when: row.b", blank, nothing},
		{node + "retract: row.b", blank, nothing},
	} {
		m := mapOf(t, `missing: unsaid
columns: {id: {missing: error}, x: {type: date, optional: true}, s: {optional: true}, b: {type: bool, optional: true}}
let: {x: row.x, today0: date("2026-01-01")}
facts: [{`+c.fact+"}]")
		expectLines(t, "blank: "+c.fact, converted(ingest.Conversion{Map: m}, "id,x,s,b\n1,,,"), c.blank)
		expectLines(t, "unsaid: "+c.fact, converted(ingest.Conversion{Map: m}, "id\n1"), strings.Split(c.unsaid, "|")...)
	}
}

func TestNothingIsCoveredThatARowHasNoColumnFor(t *testing.T) {
	m := mapOf(t, `missing: unsaid
columns: {id: {missing: error}, note: , holds: {type: list<string>}, orders: {type: list<string>}}
facts:
  - {covers: [note, watches, orders, "*"], of: {Customer: row.id}, snapshot: true}
  - {node: {Customer: row.id}, props: {note: row.note}}
  - {edge: watches, each: row.holds, from: {Customer: row.id}, to: {Order: item}}
  - {edge: placed_by, each: row.orders, from: {Order: item}, to: {Customer: row.id}}
snapshot: [Customer, watches]`)
	const noted, of, note = "node:Customer/1,props:{note:n}", ",of:Customer/1,snapshot:true", "in.json: for lack of a column, rows say nothing of "
	for row, want := range map[string][]string{
		`,"note":"n","holds":[],"orders":[]`: {noted, "covers:[note,watches,orders,*]" + of, "covers:[Customer.id,Customer.note,watches],snapshot:true"},
		`,"note":"n","orders":[]`:            {noted, "covers:[note,orders]" + of, "covers:[Customer.id,Customer.note],snapshot:true", note + "watches"},
		`,"note":"n","holds":[]`:             {noted, "covers:[note,watches]" + of, "covers:[Customer.id,Customer.note,watches],snapshot:true", note + "placed_by"},
		``:                                   {"node:Customer/1", "covers:[Customer.id],snapshot:true", note + "placed_by, watches"},
	} {
		expectLines(t, row, converted(ingest.Conversion{Map: m, Snapshot: true}, `{"id":1`+row+"}"), want...)
	}
}

func TestAMistakeInAMapIsPlaced(t *testing.T) {
	const columns, facts = "columns: {id: , n: {type: int}}\n", "facts: [{node: {Order: row.id}}]\n"
	for body, want := range map[string]string{
		columns + facts + "snapshots: [Order]":                          `5:1: …"snapshots"…"snapshot"…`,
		columns + facts + "snapshot: [Ordr]":                            `5:12: the map writes no "Ordr"…"Order"…`,
		columns + facts + "date_order: ydm":                             `5:13: …dmy…`,
		columns + facts + "when: row.n":                                 `5:7: the type of this is int, and it must be bool…`,
		columns + facts + "as_of: row.id":                               `5:8: …timestamp or date…`,
		columns + facts + "same: row.id":                                `5:7: …add "group"`,
		columns + facts + "let: {row: '1'}":                             `5:7: the name row is taken…`,
		columns + facts + "let: {a: b, b: a}":                           `5:…`,
		columns + facts + "when: now > now":                             `5:7: …now…`,
		columns + "facts: []":                                           `4:8: a map needs at least one fact`,
		columns + "facts: [{node: {Order: row.idd}}]":                   `4:…"idd"…"id"…`,
		columns + "facts: [{node: Order}]":                              `4:16: write a node as its type and its id…`,
		columns + "facts: [{props: {}}]":                                `4:9: a fact needs one of the keys…`,
		columns + "facts: [{covers: [Order]}]":                          `4:9: …"of"…`,
		columns + "facts: [{node: {Order: item}, each: row.n}]":         `4:37: each takes a list…`,
		"columns: {id: {type: integer}}\n" + facts:                      `3:22: a column has no type "integer"…`,
		"columns: {id: {type: money}}\n" + facts:                        `3:15: "currency" and the type money go together…`,
		"columns: {id: {type: money, currency: EURO}}\n" + facts:        `3:39: …EURO…`,
		"columns: {id: {type: money, currency: row.cur}}\n" + facts:     `3:39: there is no string column "cur"…`,
		"columns: {id: {type: record}}\n" + facts:                       `3:15: "fields" and the type record…`,
		"columns: {id: {missing: null, optional: sometimes}}\n" + facts: `3:…`,
	} {
		_, err := parseMap(body)
		expectLines(t, body, []string{fmt.Sprint(err)}, "m.yaml:"+want)
	}
}

func schemaOf(t *testing.T, text string) *schema.Schema {
	t.Helper()
	decl, err := schema.Parse("schema.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	s, err := schema.New(decl)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAMapMustFitTheSchema(t *testing.T) {
	const ends = "from: {Order: row.id}, to: {Customer: row.id}"
	s := schemaOf(t, shop)
	for _, c := range []struct{ source, fact, want string }{
		{"", "node: {Customer: hash(row.name)}, props: {name: row.name}", "<nil>"},
		{"", "covers: [orders, name], of: {Customer: row.id}", "<nil>"},
		{"erpp", "node: {Order: row.id}", `m.yaml:2:9: the schema has no source "erpp"…"erp"…`},
		{"carrier", "node: {Order: row.id}", "m.yaml:4:17: carrier does not feed Order;…"},
		{"carrier", "node: {Order: row.id}, props: {status: row.id}", "m.yaml:4:41: carrier does not feed Order.status;…"},
		{"carrier", "edge: agent, " + ends, "m.yaml:4:16: carrier does not feed agent;…"},
		{"", "node: {Ordr: row.id}", `m.yaml:4:17: the schema has no node type "Ordr"…"Order"…`},
		{"", "node: {Order: row.id}, props: {totl: row.id}", `m.yaml:4:41: Order has no property "totl"…"total"…`},
		{"", "node: {Order: row.id}, props: {total: row.id}", "m.yaml:4:48: Order.total is of type money, and this gives string…"},
		{"", "node: {Order: row.id}, props: {status: 'null'}", "m.yaml:4:…and this gives null…"},
		{"", "node: {Order: row.id}, props: {status: row.name.lowerAscii()}", "m.yaml:4:49: this is made from a personal column…"},
		{"", "edge: agnt, " + ends, `m.yaml:4:16: the schema has no edge "agnt"…`},
		{"", "edge: watches, " + ends, "m.yaml:4:16: watches goes from Customer…"},
		{"", "edge: agent, key: row.id, " + ends, "m.yaml:4:28: …remove the key"},
		{"", "covers: [order], of: {Customer: row.id}", `m.yaml:4:19: Customer has no field "order"…`},
	} {
		m := mapOf(t, "columns: {id: , name: {personal: true}}\nfacts: [{"+c.fact+"}]")
		expectLines(t, c.fact, []string{fmt.Sprint(ingest.Conversion{Map: m, Source: c.source}.CheckSchema(s))}, c.want)
	}
}

const personalColumns = `columns:
  id:
  mail: {personal: true}
  who: {type: record, personal: true, fields: {name: , home: {type: record, fields: {zip: {type: int}}}}}
  all: {type: list<string>, personal: true}
let: {lower: row.mail.lowerAscii()}
`

func TestAPersonalColumnIsNeverKeptForEver(t *testing.T) {
	facts := []string{
		"node: {A: item}, each: row.all", "node: {A: row.id}, ref: row.mail", "node: {A: row.id}, as_of: date(row.mail)",
		"node: {A: row.id}, valid_from: date(row.mail)", "node: {A: row.id}, valid_to: date(row.mail)", "covers: [a], of: {A: row.mail}",
		"edge: e, from: {A: row.id}, to: {A: row.mail}", "edge: e, from: {A: row.id}, to: {A: row.id}, key: row.mail",
	}
	for _, id := range []string{
		"row.mail", "lower", "hash(row.id) + row.mail", "salesforceId(row.mail)", "row.who.name", "row.who.home.zip", "row.all[0]", `row.all.join("")`,
		`row.?mail.orValue("")`, "row.?mail.optMap(m, m)", "[row.mail].map(m, m)[0]", `{"a": row.mail}.a`, `row.id == "" ? row.id : row.mail`,
		"[row][0].mail", `"%s".format([row.mail])`, `row.id.replace("1", row.mail)`, "{row.mail: 1}.map(k, k)[0]",
	} {
		facts = append(facts, "node: {A: '"+id+"'}")
	}
	for _, fact := range facts {
		_, err := parseMap(personalColumns + "facts: [{" + fact + "}]")
		expectLines(t, fact, []string{fmt.Sprint(err)}, "m.yaml:9:…made from a personal column…")
	}
}

func TestNoErrorOfAMapQuotesAPersonalCell(t *testing.T) {
	for _, formula := range []string{
		"int(row.mail)", "date(lower)", "row.who.home.zip", `{"a": 1}[row.mail]`, "date(row.mail) > date(row.id)", "hash(string(date(row.mail)))",
		"row.all.map(m, money(m))", `row.id.matches(row.mail + "(")`, `row.all.exists(m, decimal(m) > 0)`, `date(row.mail) > date(row.id) ? 1 : 2`,
	} {
		m := mapOf(t, personalColumns+"facts: [{node: {A: row.id}, props: {p: '"+formula+"'}}]")
		got := converted(ingest.Conversion{Map: m}, `{"id":"2026-01-01","mail":"ann","who":{"name":"ann","home":{"zip":"ann"}},"all":["ann"]}`)
		expectLines(t, formula, got, "error: in.json:1: …")
		if regexp.MustCompile(`\bann\b`).MatchString(got[0]) {
			t.Errorf("%s: %s", formula, got[0])
		}
	}
}

func TestAHashedID(t *testing.T) {
	for text, same := range map[string]string{"ann@x.example": "ann@x.example", " Ann@X.Example\t": "ann@x.example", "ZOE\u0308": "zo\u00eb"} {
		if id, err := ingest.HashKey(testKey).ID(text); err != nil || id != hashed(same) || ingest.KeyFingerprint(id) != id[:8] {
			t.Errorf("%q: got %s, %v; want %s", text, id, err, hashed(same))
		}
	}
	if id, err := ingest.HashKey(testKey).ID(" "); err == nil {
		t.Errorf("a blank has the id %s", id)
	}
	if _, err := ingest.HashKey(nil).ID("ann"); err == nil || !strings.Contains(err.Error(), "PRECEPT_HASH_KEY") {
		t.Errorf("without a key: %v", err)
	}
	for _, id := range []string{"hk1", hashed("a") + "0", strings.Replace(hashed("a"), "-", "0", 1), "xx" + hashed("a")[2:]} {
		if mark := ingest.KeyFingerprint(id); mark != "" {
			t.Errorf("%s has the mark %s", id, mark)
		}
	}
}

func TestARowNamesItsDecision(t *testing.T) {
	m := mapOf(t, `columns: {id: , by: {from: meta.by, missing: unsaid}, other: {optional: true, missing: blank}}
decision: row.by
facts: [{node: {Order: row.id}}, {node: {Item: row.id}, when: has(row.other), decision: row.other.lowerAscii()}]`)
	named := func(meta string) []string { return converted(ingest.Conversion{Map: m}, `{"id":"1",`+meta+`}`) }
	expectLines(t, "for the row, and for one fact", named(`"meta":{"by":" 6-8c41aa07 "},"other":"7-8C41AA07"`),
		"node:Order/1,decision:6-8c41aa07", "node:Item/1,decision:7-8c41aa07")
	for _, meta := range []string{
		`{}`, `null`, `"text"`, `{"by":null}`, `{"by":""}`, `{"by":6}`, `{"by":{"a":1}}`, `{"by":["6-8c41aa07"]}`, `{"by":"\ufffd"}`,
		`{"by":"6-8c41"}`, `{"by":"06-8c41aa07"}`, `{"by":"see 6-8c41aa07"}`, `{"by":"6-8c41aa07\nann@x.example"}`,
	} {
		expectLines(t, meta, named(`"meta":`+meta), "node:Order/1")
	}
	expectLines(t, "in a table", converted(ingest.Conversion{Map: m}, "id,meta.by\n1,6-8c41aa07\n2,\n3,#REF!\n4,1.2E+15"),
		"node:Order/1,decision:6-8c41aa07", "node:Order/2", "node:Order/3", "node:Order/4")
}

// A later as_of could book a change that was made during that day.
func TestABareDateIsNeverLaterThanItsDaysStart(t *testing.T) {
	const facts = "\nas_of: row.d\nfacts: [{node: {Order: row.id}}]"
	for columns, want := range map[string]string{
		"timezone: America/Los_Angeles\ncolumns: {id: , d: {type: date}}":      "2026-03-04",
		"timezone: Asia/Tokyo\ncolumns: {id: , d: {type: date}}":               "2026-03-04", // midnight UTC, which stands for a bare date
		"timezone: Asia/Tokyo\ncolumns: {id: , d: {type: timestamp}}":          "2026-03-03T15:00:00Z",
		"timezone: America/Los_Angeles\ncolumns: {id: , d: {type: timestamp}}": "2026-03-04T08:00:00Z",
	} {
		expectLines(t, columns, converted(ingest.Conversion{Map: mapOf(t, columns+facts)}, "id,d\n1,2026-03-04"), "node:Order/1,as_of:"+want)
	}
	undated := mapOf(t, "timezone: America/Los_Angeles\ncolumns: {id: }\nfacts: [{node: {Order: row.id}}]")
	expectLines(t, "--as-of", converted(ingest.Conversion{Map: undated, AsOf: new(instant(t, "2026-03-04"))}, "id\n1"), "node:Order/1,as_of:2026-03-04")
}
