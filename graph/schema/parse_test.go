package schema_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// link merges some packs' schemas in order.
func link(texts ...string) (*schema.Schema, error) {
	merged := &storedv1.Schema{}
	for _, text := range texts {
		decl, err := schema.Parse("schema.yaml", text)
		if err != nil {
			return nil, err
		}
		merged = schema.Merge(merged, decl)
	}
	return schema.New(merged)
}

func mustLink(t *testing.T, texts ...string) *schema.Schema {
	t.Helper()
	s, err := link(texts...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAMistakeSaysWhereWhatAndWhatToDo(t *testing.T) {
	const order = "nodes:\n  Order:\n    total: money\n"
	for text, want := range map[string]string{
		"nodse: {}":                                `1:1: a schema has no key "nodse"; did you mean "nodes"?`,
		"nodes: {}\n---\nedges: {}":                `3:1: a schema is one YAML document`,
		"nodes: [Order]":                           `1:8: expected "key: value" lines`,
		order + "    total: int":                   `4:5: the key "total" is repeated; it is also on line 3`,
		order + "    n: !!str int":                 `4:8: YAML reads a leading "!" as a tag`,
		order + "    paid: mony":                   `4:11: there is no type "mony"; did you mean "money"?`,
		order + "    paid: list<mony>":             `4:11: there is no type "mony"`,
		order + "    paid: list<money":             `4:11: there is no type "list<money"`,
		order + "    rate: float":                  `4:11: there is no type "float"; there are no binary floats, so use decimal`,
		order + "    paid:":                        `4:5: a field needs the key "type"`,
		order + "    2nd: int":                     `4:5: "2nd" is not a name`,
		order + "    id: string":                   `4:5: Order already has a field "id"`,
		order + "    next: Order":                  `4:5: the property next names a node; declare an edge instead`,
		order + "    n: {type: int, optinal: yes}": `4:20: a field has no key "optinal"; did you mean "optional"?`,
		order + "    n: {type: int, optional: y}":  `4:30: "y" is not allowed here; write true or false`,
		order + "    n: {type: int, optional: }":   `4:20: "optional" has no value`,
		order + "    n: {type: int, enum: [1]}":    `4:5: n is of type int, and only strings can have an enum`,
		order + "    n: {type: string, enum: []}":  `4:29: an enum needs at least one value`,

		order + "    n: {type: int, nullable: true}":                                      `4:20: a field has no key "nullable"`,
		order + "    n: {type: money, indexed: true}":                                     `4:5: n is of type money; only a string, int, bool or date can be indexed`,
		order + "    n: {type: string, indexed: true, personal: true}":                    `4:5: n cannot be both personal and indexed`,
		order + "  money: {}":                                                             `4:3: there is already a type money`,
		order + "records: {Order: {}}":                                                    `4:11: there is already a type Order`,
		order + "records: {A: {b: B}, B: {a: list<A>}}":                                   `4:11: the record A contains itself`,
		order + "principal: Ordre":                                                        `4:12: there is no node type "Ordre"; did you mean "Order"?`,
		order + "edges:\n  e: {from: Order}":                                              `5:6: an edge needs the key "to"`,
		order + "edges:\n  e: {from: Order, to: []}":                                      `5:3: the edge e needs a type for both`,
		order + "edges:\n  e: {from: Order, to: Odrer}":                                   `5:24: there is no node type "Odrer"`,
		order + "edges:\n  total: {from: Order, to: Order}":                               `5:3: Order already has a field "total"`,
		order + "edges:\n  Order: {from: Order, to: Order}":                               `5:3: Order is also a node type`,
		order + "edges:\n  e: {from: Order, to: Order, inverse: e}":                       `5:40: Order already has a field "e"`,
		order + "edges:\n  e: {from: Order, to: Order, optional: true}":                   `5:41: only a "one" edge can be optional`,
		order + "edges:\n  e: {from: Order, to: Order, merge: max}":                       `5:38: "max" is not allowed here; write union or rank`,
		order + "sources:\n  erp: {rank: 1}":                                              `5:8: a source needs the key "feeds"`,
		order + "sources:\n  erp: {feeds: [Order.totl]}":                                  `5:17: there is no type, property or edge "Order.totl"; did you mean "Order.total"?`,
		order + "sources:\n  erp: {feeds: [Order], rank: high}":                           `5:31: "high" is not a whole number`,
		order + "sources:\n  erp: {feeds: [Order], fresh_for: 24}":                        `5:36: fresh_for is a duration above zero`,
		order + "sources:\n  erp: {feeds: [Order], fresh_for: 0s}":                        `5:36: fresh_for is a duration above zero`,
		order + "sources:\n  erp: {feeds: [Order], fresh_for: -1d}":                       `5:36: fresh_for is a duration above zero`,
		order + "actions:\n  a: {args: {}}":                                               `5:6: an action needs the key "effect"`,
		order + "actions:\n  a: {effect: write}":                                          `5:15: "write" is not allowed here`,
		order + "actions:\n  a: {effect: read, args: {o: {type: Order, personal: true}}}": `5:28: o names a node, and an id is never personal`,
	} {
		if _, err := link(text); err == nil || !strings.Contains(err.Error(), "schema.yaml:"+want) {
			t.Errorf("%s\ngot  %v\nwant schema.yaml:%s", text, err, want)
		}
	}
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	_, err := link("nodes:\n  A: {x: strng}\n  B: {y: bol}")
	if err == nil || !strings.Contains(err.Error(), "schema.yaml:2:10:") || !strings.Contains(err.Error(), "\nschema.yaml:3:10:") {
		t.Errorf("got %v, want an error on each line", err)
	}
}

const shop = `
sources:
  erp:     {rank: 10, feeds: ["*"]}
  carrier: {rank: 20, feeds: [Order.delivered_on], fresh_for: 2d}
  crm:     {feeds: [Customer, Order.placed_by]}
nodes:
  Customer: {name: {type: string, personal: true}}
  Order: {total: money, delivered_on: date}
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  knows:     {from: Customer, to: [Customer, Order], merge: rank, props: {since: date}}
principal: Customer
actions:
  refund: {effect: irreversible, args: {order: Order, amount: money}}
`

func feeders(f *schema.Field) string {
	var names []string
	for _, s := range f.Feeders {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func TestFeedersComeFromTheHighestRankDown(t *testing.T) {
	s := mustLink(t, shop)
	order, customer := s.Nodes["Order"], s.Nodes["Customer"]
	for f, want := range map[*schema.Field]string{
		order.Existence: "erp", order.Fields["total"]: "erp", order.Fields["delivered_on"]: "carrier erp", order.Fields["placed_by"]: "erp crm",
		customer.Existence: "erp crm", customer.Fields["name"]: "erp crm", customer.Fields["orders"]: "erp crm",
		customer.Fields["knows"]: "erp", // a type does not stand for its edges
	} {
		if got := feeders(f); got != want {
			t.Errorf("%s is fed by %q, want %q", f.QualifiedName, got, want)
		}
	}
	if got := s.Sources["carrier"].FreshFor; got != 48*time.Hour {
		t.Errorf("the carrier is fresh for %v", got)
	}
}

func TestWhatANameOfOneNodeStandsFor(t *testing.T) {
	s := mustLink(t, shop)
	for name, want := range map[string]string{
		"*": "<placed_by Customer Customer.name knows", "Customer": "Customer Customer.name", "name": "Customer.name",
		"Customer.name": "Customer.name", "orders": "<placed_by", "placed_by": "<placed_by", "knows": "knows", "total": "", "Order": "",
	} {
		fields, err := s.NodeFieldsNamed(s.Nodes["Customer"], name)
		var topics []string
		for _, f := range fields {
			topics = append(topics, f.QualifiedName)
		}
		slices.Sort(topics)
		if strings.Join(topics, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %v and %v, want %q", name, topics, err, want)
		}
	}
}
