package schema_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func TestASecondPackOnlyAdds(t *testing.T) {
	s := mustLink(t, shop, `
sources:
  carrier: {feeds: [Order.lost]}
  crm:     {feeds: [Vendor], rank: 30, fresh_for: 1h}
nodes:
  Customer: {name: string}
  Order: {lost: bool}
  Vendor: {}
edges:
  placed_by: {from: Order, to: Vendor, one: true}
principal: Vendor
actions:
  refund: {effect: reversible, args: {order: Order}}
`)
	order, carrier := s.Nodes["Order"], s.Sources["carrier"]
	for what, holds := range map[string]bool{
		"a type keeps its fields":             order.Fields["total"] != nil && s.Edges["knows"].Props["since"] != nil,
		"a source gains feeds":                feeders(order.Fields["lost"]) == "carrier erp" && feeders(order.Fields["delivered_on"]) == "carrier erp",
		"a source keeps what is not given":    carrier.Rank == 20 && carrier.FreshFor == 48*time.Hour,
		"a source takes what is given":        feeders(s.Nodes["Customer"].Existence) == "crm erp" && s.Sources["crm"].FreshFor == time.Hour,
		"a star feeds what comes later":       feeders(s.Nodes["Vendor"].Existence) == "crm erp",
		"a field stays personal":              s.Nodes["Customer"].Fields["name"].Personal,
		"an edge gains ends":                  s.Edges["placed_by"].To.Name == "Customer|Vendor",
		"an edge keeps its inverse":           s.Nodes["Vendor"].Fields["orders"] != nil,
		"the principal gains types":           s.Principal.Name == "Customer|Vendor",
		"an action takes its new form, whole": s.Actions["refund"].Effect == "reversible" && s.Actions["refund"].Args.Field("amount") == nil,
	} {
		if !holds {
			t.Errorf("it is not so that %s", what)
		}
	}
	if got := mustLink(t, shop, "sources: {carrier: {feeds: [], fresh_for: ever}}").Sources["carrier"].FreshFor; got != 0 {
		t.Errorf(`after "ever" the carrier is fresh for %v`, got)
	}
}

func TestAPersonalArgumentStaysPersonal(t *testing.T) {
	s := mustLink(t, "actions: {mail: {effect: read, args: {to: {type: string, personal: true}}}}", "actions: {mail: {effect: read, args: {to: string}}}")
	if !s.Actions["mail"].Args.Field("to").Personal {
		t.Error("a second pack made a personal argument public")
	}
}

func TestMergeChangesNeitherSide(t *testing.T) {
	old, added := mustLink(t, shop).Decl, mustLink(t, "nodes: {Customer: {name: string, age: int}}").Decl
	oldCopy, addedCopy := proto.CloneOf(old), proto.CloneOf(added)
	schema.Merge(old, added)
	if !proto.Equal(old, oldCopy) || !proto.Equal(added, addedCopy) {
		t.Error("Merge changed one of its arguments")
	}
	if !proto.Equal(schema.Merge(old, old), old) {
		t.Error("a schema merged with itself differs")
	}
}

func TestChangesThatWouldBreakStoredFacts(t *testing.T) {
	const old = `
records: {Box: {size: int, note: {type: string, nullable: true}}}
nodes:
  A:
    n: int
    kind: {type: string, enum: [x, y]}
    free: string
    maybe: {type: int, optional: true}
    boxes: list<Box>
edges:
  many: {from: A, to: A, props: {w: int}}
  single: {from: A, to: A, one: true, optional: true}
`
	prop := func(name, json string) *storedv1.Fact {
		return &storedv1.Fact{Node: "A/1", Props: []*storedv1.Prop{{Name: name, Json: json}}}
	}
	edge := func(name, to string, props ...*storedv1.Prop) *storedv1.Fact {
		return &storedv1.Fact{Node: "A/1", Edge: name, To: to, Props: props}
	}
	retraction, boxes := prop("n", ""), prop("boxes", `[{"note":null,"size":1}]`)
	retraction.Retract = true
	for _, c := range []struct {
		change string
		stored *storedv1.Fact
		want   string // empty where the fact is unharmed
	}{
		{"nodes: {A: {n: decimal}}", prop("n", "1"), "A.n changes from int to decimal"},
		{"nodes: {A: {n: decimal}}", prop("free", `"a"`), ""},
		{"nodes: {A: {n: decimal}}", retraction, ""},
		{"nodes: {A: {n: {type: int, personal: true}}}", prop("n", "1"), "A.n becomes personal"},
		{"nodes: {A: {n: {type: int, indexed: true}}}", prop("n", "1"), "A.n becomes indexed"},
		{"nodes: {A: {n: {type: int, optional: true}, other: date}}", prop("n", "1"), ""},
		{"nodes: {A: {maybe: int}}", prop("maybe", "null"), "A.maybe becomes required"},
		{"nodes: {A: {maybe: int}}", prop("maybe", "1"), ""},
		{"nodes: {A: {kind: {type: string, enum: [x]}}}", prop("kind", `"y"`), "A.kind loses values"},
		{"nodes: {A: {kind: {type: string, enum: [x]}}}", prop("kind", `"x"`), ""},
		{"nodes: {A: {kind: {type: string, enum: [x, y, z]}}}", prop("kind", `"y"`), ""},
		{"nodes: {A: {kind: string}}", prop("kind", `"y"`), ""},
		{"nodes: {A: {free: {type: string, enum: [x]}}}", prop("free", `"a"`), "A.free loses values"},
		{"records: {Box: {size: string}}", boxes, "A.boxes has a field size that changes from int to string"},
		{"records: {Box: {note: {type: string, optional: true}}}", boxes, "A.boxes has a field note that stops being nullable"},
		{"records: {Box: {weight: int}}", boxes, "A.boxes gains the required field weight"},
		{"records: {Box: {weight: {type: int, optional: true}}}", boxes, ""},
		{"edges: {many: {from: A, to: A, one: true}}", edge("many", "A/2"), "many changes how many edges a node has"},
		{"edges: {many: {from: A, to: A, one: true}}", edge("single", "A/2"), ""},
		{"edges: {single: {from: A, to: A}}", edge("single", "A/2"), "single changes how many edges a node has"},
		{"edges: {single: {from: A, to: A, one: true}}", edge("single", ""), "single becomes required"},
		{"edges: {single: {from: A, to: A, one: true}}", edge("single", "A/2"), ""},
		{"edges: {many: {from: A, to: A, props: {w: string}}}", edge("many", "A/2", &storedv1.Prop{Name: "w", Json: "1"}), "many.w changes from int to string"},
		{"edges: {many: {from: A, to: A, props: {w: string}}}", prop("w", "1"), ""},
		{"edges: {many: {from: A, to: A, merge: rank, inverse: back}}", edge("many", "A/2"), ""},
	} {
		var got []string
		for _, change := range mustLink(t, old, c.change).Redefinitions(mustLink(t, old)) {
			if change.Breaks(c.stored) && change.Place.GetLine() > 0 && slices.ContainsFunc(change.Types, func(n *schema.Node) bool { return n.Name == "A" }) {
				got = append(got, change.What)
			}
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s, on %v: got %q, want %q", c.change, c.stored, got, c.want)
		}
	}
}
