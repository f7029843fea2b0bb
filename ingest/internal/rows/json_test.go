package rows_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/internal/rows"
)

func TestJSONHoldsRowsInManyWays(t *testing.T) {
	for _, c := range []struct{ within, content, want string }{
		{"", `{"id":1}`, "1: 1"},
		{"", "[]", ""},
		{"", "[\n {\"id\":1},\n\n {\n\"id\":2}\n]", "2: 1; 4: 2"},
		{"", "\ufeff{\"id\":1}\r\n\r\n{\"id\":2}{\"id\":3}\r{\"id\":4}", "1: 1; 3: 2; 3: 3; 4: 4"},
		{"", utf16("{\"id\":1}\n", unicode.UseBOM), "1: 1"},
		{"", strings.Repeat("\n", 50_000) + `{"id":1}`, "50001: 1"},
		{"data", "{\"id\":9,\"data\":[\n{\"id\":1,\"data\":[]},\n{\"id\":2}],\"more\":false}\n{\"id\":3}", "2: 1; 3: 2; 4: 3"},
		{"data", `{"data":{"id":9},"id":1}`, "1: 1"},
		{"data", `{"id":9,"data":[]}`, ""},
		{"data", `[{"data":[{"id":1}]},{"data":[{"id":2}]}]`, "1: 1; 1: 2"},
		{"a.b", `{"a":{"b":[{"id":1}]},"id":9} {"a":{"b":null},"id":2}`, "1: 1; 1: 2"},

		{"data", `{"data":[{"id":1}],"data":[]}`, "!repeated"},
		{"data", `{"data":[{"id":1}],"Data":[{"id":2}]}`, "!two lists"},
		{"", "{\"id\":1,\n\"id\":2}", `!:2…key "id" is repeated`},
		{"", `{"id":1,"x":{"a@b.c":1,"a@b.c":2}}`, "!a key is repeated"},
		{"", "[{\"id\":1},\n7]", "!:2…found a number"},
		{"", `[[{"id":1}]]`, "!found a list"},
		{"", "null", "!found null"},
		{"", "[{\"id\":1},\n]", "!not valid JSON"},
		{"", "{\"id\":1},\n{\"id\":2}", "!not valid JSON"},
		{"", "{\"id\":1}\n{\"id\":NaN}", "!:2…not valid JSON"},
		{"", "{\"id\":1}]", "!not valid JSON"},
		{"", "{\"id\":1}\n{\"id\":2", "!:2…cut short"},
		{"", "[{\"id\":1}", "!cut short"},
		{"", "[{\"id\":1},", "!cut short"},
		{"", "{\"id\":1}\n{\"x\":\"\xeb\"}", "!:2…--encoding"},
		{"", utf16(`{"id":1}`, unicode.IgnoreBOM), "!--encoding"},
	} {
		for _, name := range []string{"f.json", "f.jsonl"} {
			t.Run(c.content[:min(40, len(c.content))], func(t *testing.T) {
				got, err := read(file(name, c.content, rows.Options{Within: c.within}), col("id", schema.Int))
				check(t, got, err, c.want)
			})
		}
	}
}

func TestJSONValues(t *testing.T) {
	path := rows.Column{Name: "v", From: []string{"a.b", "c"}, Optional: true}
	unsaid, blank := path, path
	unsaid.Missing, blank.Missing = rows.MissingSaysNothing, rows.MissingIsBlank
	list := rows.Column{Name: "v", Kind: schema.Int, List: true}
	lines := rows.Column{Name: "v", From: []string{"v", "w"}, Kind: schema.Record, List: true, Fields: []rows.Column{
		{Name: "price", From: []string{"p.amount"}, Kind: schema.Money, CurrencyFrom: "in"}, col("in", schema.String),
	}}
	for _, c := range []struct {
		column        rows.Column
		content, want string
	}{
		{path, `{"c":"y","a":{"b":"x"}}`, "x"},
		{path, `{"a.b":"x"}`, "x"},
		{path, `{"a":null,"c":"y"}`, "blank"},
		{path, `{"a":{"b":""},"c":"y"}`, "blank"},
		{path, `{"a":"id_1","c":"y"}`, "y"},
		{path, `{"a":[{"b":"x"}],"c":"y"}`, "y"},
		{path, `{"A":{"\u0042":"\u00e9"}}`, "é"},
		{path, `{"C":"other","c":"y"}`, "y"},
		{col("ab", schema.String), `{"Ab":"x","aB":"y"}`, "!twice"},
		{col("ab", schema.String), `{"Ab":"x","aB":"y","ab":"z"}`, "z"},
		{path, `{"a":{}}`, `!f.json:1: key "a.b" or "c" is missing`},
		{unsaid, `{}`, "unsaid"},
		{blank, `{}`, "blank"},
		{path, `{"c":{}}`, `!key "c" has an object`},
		{path, `{"c":12345678901234567890.10}`, "12345678901234567890.10"},
		{path, `{"c":true}`, "true"},
		{path, `{"c":"'007"}`, "'007"},
		{col("v", schema.String), `{"v":null}`, "!is blank"},
		{col("v", schema.Decimal), `{"v":1.234}`, "1.234"},
		{col("v", schema.Decimal), `{"v":0.10000000000000000001}`, "0.10000000000000000001"},
		{col("v", schema.Decimal), `{"v":"1.234"}`, "1.234"},
		{col("v", schema.Decimal), `{"v":"1,234"} {"v":0.5}`, "!--decimal"},
		{col("v", schema.Decimal), `{"v":"1,234"} {"v":"2.345"}`, "!--decimal"},
		{col("v", schema.Decimal), `{"v":"1.234"} {"v":"0,5"}`, "!has both"},
		{col("v", schema.Int), `{"v":1.23457E+11}`, "123457000000"},
		{col("v", schema.Int), `{"v":true}`, "!not a number"},
		{col("v", schema.Bool), `{"v":"Yes"}`, "true"},
		{col("v", schema.Timestamp), `{"v":"2026-01-02"}`, "!--timezone"},
		{list, `{"v":[1,"2",3.0]}`, "[1,2,3]"},
		{list, `{"v":[]}`, "[]"},
		{list, `{"v":1}`, "!expects a list"},
		{list, `{"v":[1,null]}`, "!item 2"},
		{list, `{"v":[1,"x"]}`, "!not a number"},
		{lines, `{"w":[{"p":{"amount":5},"in":"eur"},{"in":"usd"}]}`, "[5.00 EUR|eur,error|usd]"},
		{lines, `{"v":[7]}`, "!expects an object"},
	} {
		t.Run(c.content, func(t *testing.T) {
			got, err := read(file("f.json", c.content, rows.Options{}), c.column)
			check(t, strings.TrimPrefix(got, "1: "), err, c.want)
		})
	}
}

func TestTheFieldsOfAPersonalRecordArePersonal(t *testing.T) {
	person := rows.Column{Name: "p", Kind: schema.Record, Personal: true, Fields: []rows.Column{col("born", schema.Date)}}
	n := 0
	for row, err := range file("f.json", `{"p":{"born":"secret"}}`, rows.Options{}).Read([]rows.Column{person}) {
		n++
		if err != nil {
			t.Fatal(err)
		}
		err, _ = row.Values[0].(rows.Record)[0].(error)
		check(t, "", err, `!key "p.born": the value is not a date`)
	}
	if n != 1 {
		t.Errorf("%d rows", n)
	}
}
