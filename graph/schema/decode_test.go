package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// taking returns a schema whose action has one argument, x.
func taking(t *testing.T, field string) (*schema.Schema, *schema.Action) {
	t.Helper()
	s := mustLink(t, `
nodes: {Order: {}, Customer: {}}
records:
  Line: {order: Order, amount: money, note: {type: string, optional: true}}
  Contact: {kind: string, address: {type: date, personal: true}}
actions: {act: {effect: read, args: {x: `+field+`}}}`)
	return s, s.Actions["act"]
}

func TestArgumentsThatAreRead(t *testing.T) {
	for _, c := range []struct{ field, json, want string }{
		{"string", `"a\u00e9"`, `"aé"`},
		{"bool", `false`, `false`},
		{"int", `-9223372036854775808`, `-9223372036854775808`},
		{"int", `9007199254740993`, `9007199254740993`},
		{"int", `2.0`, `2`},
		{"decimal", `0.10000000000000000001`, `"0.10000000000000000001"`},
		{"decimal", `"1.50"`, `"1.50"`},
		{"{type: decimal, signed: true}", `-1`, `"-1"`},
		{"money", `"5 EUR"`, `"5.00 EUR"`},
		{"money", `"1.005 KWD"`, `"1.005 KWD"`},
		{"{type: list<money>, signed: true}", `["-5.00 EUR"]`, `["-5.00 EUR"]`},
		{"date", `"2028-02-29"`, `"2028-02-29"`},
		{"timestamp", `"2026-03-01T10:00:00+02:00"`, `"2026-03-01T08:00:00Z"`},
		{"duration", `"2d"`, `"48h0m0s"`},
		{"{type: list<string>, enum: [a, b]}", `["b","a"]`, `["b","a"]`},
		{"map<int>", `{"b":1,"a":2}`, `{"a":2,"b":1}`},
		{"{type: int, nullable: true}", `null`, `null`},
		{"Order", `"1"`, `"Order/1"`},
		{"Order", `"Order/1"`, `"Order/1"`},
		{"Order", `"2026/17"`, `"Order/2026/17"`},
		{"Line", `{"order":"1","amount":"1.00 EUR"}`, `{"amount":"1.00 EUR","order":"Order/1"}`},
	} {
		s, action := taking(t, c.field)
		args, _, err := s.ParseArgs(action, `{"x":`+c.json+`}`)
		if err != nil {
			t.Errorf("%s as %s: %v", c.json, c.field, err)
		} else if got := value.JSON(args); got != `{"x":`+c.want+`}` {
			t.Errorf("%s as %s: got %s, want %s", c.json, c.field, got, c.want)
		}
	}
}

func TestArgumentsThatAreRefused(t *testing.T) {
	for _, c := range []struct{ field, json, want string }{
		{"string", `1`, "args.x: expected a string"},
		{"string", `null`, "args.x: it may not be null; give a string"},
		{"string", `"\ud800"`, "args.x: this is not JSON"},
		{"string", `"a","x":"a"`, `args: "x" is given twice`},
		{"string", `"a","X":"a"`, `args: there is no field "X"; did you mean "x"?`},
		{"string", `"a"} {"x":"b"`, "args: there is more text"},
		{"{type: string, optional: true}", `null`, "args.x: it may not be null; leave it out"},
		{"{type: int, nullable: true}", `null,"x":1`, `args: "x" is given twice`},
		{"{type: string, enum: [plus, basic]}", `"Plus"`, `args.x: "Plus" is not in its enum; did you mean "plus"?`},
		{"{type: map<string>, enum: [a]}", `{"k":"b"}`, `args.x["k"]: "b" is not in its enum`},
		{"bool", `"true"`, "args.x: expected true or false"},
		{"int", `"1"`, "args.x: expected a whole number"},
		{"int", `1.5`, "args.x: 1.5 is not a whole number"},
		{"int", `9223372036854775808`, "fits 64 bits"},
		{"int", `1e999999999`, "args.x: "},
		{"decimal", `-0.1`, "args.x: it may not be negative"},
		{"decimal", `"-0.1"`, "args.x: it may not be negative"},
		{"money", `5`, "args.x: expected money"},
		{"money", `"-0.01 EUR"`, "args.x: it may not be negative"},
		{"money", `"1.005 EUR"`, "too many decimal places"},
		{"date", `"2026-02-29"`, "args.x: "},
		{"timestamp", `"2026-03-01T10:00:00"`, "offset"},
		{"list<int>", `[1,null]`, "args.x[1]: expected a whole number"},
		{"list<int>", `[1,`, "not JSON"},
		{"list<int>", `1`, "args.x: expected a list<int>"},
		{"map<int>", `{"a":1,"a":1}`, "args.x: "},
		{"Order", `1`, "args.x: expected the id of a node of type Order, in quotes"},
		{"Order", `"Customer/1"`, `args.x: "Customer/1" is of type Customer; expected Order`},
		{"Order", `"Order/"`, "the id is empty"},
		{"Order", `"1 "`, "a space at one end"},
		{"Order", `"1\u0000"`, "a control character"},
		{"Order", `"` + strings.Repeat("9", schema.MaxID+1) + `"`, "longer than 512 bytes"},
		{"list<Line>", `[{"order":"1"}]`, `args.x[0]: "amount" is missing; give money`},
		{"{type: list<Line>, signed: true}", `[{"order":"1","amount":"-1.00 EUR"}]`, "args.x[0].amount: it may not be negative"},
	} {
		s, action := taking(t, c.field)
		if _, _, err := s.ParseArgs(action, `{"x":`+c.json+`}`); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s as %s: got %v, want %s", c.json, c.field, err, c.want)
		}
	}
	s, action := taking(t, "int")
	for _, json := range []string{``, `null`, `[]`, `1`, `{}`, `{"x":1`} {
		if args, _, err := s.ParseArgs(action, json); err == nil {
			t.Errorf("%q was read as %s", json, value.JSON(args))
		}
	}
}

func TestANullableArgumentMayBeLeftOut(t *testing.T) {
	s, action := taking(t, "{type: int, nullable: true}")
	if args, _, err := s.ParseArgs(action, `{}`); err != nil || args.Field("x") != nil {
		t.Errorf("got %v and %v, want no x", args, err)
	}
}

func TestNodesAreListedAtAnyDepth(t *testing.T) {
	s, action := taking(t, "map<list<Line>>")
	_, refs, err := s.ParseArgs(action, `{"x":{"a":[{"order":"1","amount":"1 EUR"},{"order":"Order/2","amount":"1 EUR"}]}}`)
	if got := fmt.Sprint(refs); err != nil || got != "[Order/1 Order/2]" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestNoErrorQuotesAPersonalValue(t *testing.T) {
	const secret = "4711"
	for field, json := range map[string]string{
		"{type: date, personal: true}":              `"4711"`,
		"{type: int, personal: true}":               `4711.5`,
		"{type: money, personal: true}":             `"4711.001 EUR"`,
		"{type: string, personal: true, enum: [a]}": `"4711"`,
		"{type: list<date>, personal: true}":        `["4711"]`,
		"{type: map<int>, personal: true}":          `{"4711":1,"4711":1}`,
		"{type: Contact, personal: true}":           `{"4711":1}`,
		"list<Contact>":                             `[{"kind":"a","address":"4711"}]`,
	} {
		s, action := taking(t, field)
		if _, _, err := s.ParseArgs(action, `{"x":`+json+`}`); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s as %s: got %v, want an error without the value", json, field, err)
		}
	}
}

func TestErasedArgumentsKeepTheirPublicParts(t *testing.T) {
	s, action := taking(t, "map<list<Contact>>")
	args, _, err := s.ParseArgs(action, `{"x":{"k":[{"kind":"a","address":"2026-01-01"}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	public := action.Public(args)
	if want := `{"x":{"k":[{"address":null,"kind":"a"}]}}`; public != want {
		t.Fatalf("got %s, want %s", public, want)
	}
	if args, err = s.ParseStoredArgs(action, public, true); err != nil {
		t.Fatal(err)
	}
	contact := args.Field("x").(*value.Map).Field("k").([]any)[0].(*value.Map)
	if contact.Field("address") != any(value.Erased{}) || contact.Field("kind") != "a" {
		t.Errorf("got %#v, want the address erased and the kind kept", contact)
	}
}

func TestStoredArgumentsOutliveTheirSchema(t *testing.T) {
	s, action := taking(t, "{type: string, enum: [new]}, added: int")
	if args, err := s.ParseStoredArgs(action, `{"x":"old","dropped":[1]}`, false); err != nil || value.JSON(args) != `{"x":"old"}` {
		t.Errorf("got %v and %v", args, err)
	}
	if _, err := s.ParseStoredArgs(action, `{"x":1}`, false); err == nil {
		t.Error("a number was read as a string")
	}
}

func TestAFactMayBeNegativeOrNull(t *testing.T) {
	s := mustLink(t, "nodes: {A: {balance: money, closed: {type: date, optional: true}}}")
	fields := s.Nodes["A"].Fields
	if v, err := s.ParseValue(fields["balance"], []byte(`"-1.00 EUR"`)); err != nil || value.Text(v) != "-1.00 EUR" {
		t.Errorf("got %v and %v", v, err)
	}
	if v, err := s.ParseValue(fields["closed"], []byte(`null`)); err != nil || v != any(value.Null{}) {
		t.Errorf("got %v and %v", v, err)
	}
	if _, err := s.ParseValue(fields["balance"], []byte(`null`)); err == nil {
		t.Error("a required property took null")
	}
}
