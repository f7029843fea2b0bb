package live

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A variant is the shop with some differences.
type variant struct {
	sql    string            // run after its tables are made
	schema []string          // pairs of an old text and a new one
	maps   map[string]string // of erp; added, or in place of the shop's
	reads  string            // in place of the shop's
	http   http.HandlerFunc  // in place of the database

	policies string // in place of the shop's
}

func (v variant) files() map[string]string {
	files := packFiles()
	files["schema.yaml"] = strings.NewReplacer(v.schema...).Replace(schema)
	files["policies/p.yaml"] = cmp.Or(v.policies, policies)
	for name, text := range v.maps {
		files["maps/"+name+".yaml"] = fmt.Sprintf("map: %s\nsource: erp%s", name, text)
	}
	return files
}

// try returns the shop, and the error of its start. A test may take such a refusal for a right answer.
func (v variant) try(t *testing.T) (*shop, error) {
	t.Helper()
	s := &shop{t: t}
	if v.reads == "" {
		v.reads = reads
	}
	if v.http != nil {
		server := httptest.NewServer(v.http)
		t.Cleanup(server.Close)
		s.file = "erp:\n  timeout: 1m\n  http: " + server.URL + v.reads
	} else {
		s.db = databases.Postgres(t)
		s.db.Exec(tables + ";" + v.sql)
		s.proxy = tcpproxy.New(t, s.db.URL)
		s.file = "erp:\n  timeout: 1m\n  postgres: " + s.proxy.URL + v.reads
	}
	s.Tenant = open(t, tenanttest.NewStore(t), s.file)
	if _, err := s.TryPack(v.files()); err != nil {
		return s, err
	}
	_, err := s.StartSources(t.Context())
	return s, err
}

func (v variant) open(t *testing.T) *shop {
	t.Helper()
	s, err := v.try(t)
	s.must(err)
	return s
}

// neverPasses checks that a rule is refused, or that nobody can get the first order past it.
func (s *shop) neverPasses(condition string) {
	s.t.Helper()
	loaded, err := s.tryRule("require: '" + condition + "'")
	if err != nil {
		s.t.Log("refused:", err)
		return
	}
	if res := s.Ask(check(1)); res.GetVerdict() == allow || res.GetVerdict() == review && !res.GetReasons()[0].GetNeedsFacts() {
		s.t.Errorf("%s: got %v %v; the pack's warnings were %q", condition, res.GetVerdict(), res.GetReasons(), loaded.GetWarnings())
	}
}

func action(name, args string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: name, ArgsJson: args}
}

// itemsInTheRow gives each order's row its items, which the map covers.
var itemsInTheRow = variant{
	sql: `alter table orders add items jsonb default '[{"id":1,"sku":"pen"}]'`,
	schema: []string{
		"Refund, placed_by", "Refund, Item, item_of, placed_by", "  Score:", "  Item: {sku: string}\n  Score:",
		"  reports_to:", "  item_of: {from: Item, to: Order, one: true, inverse: items}\n  reports_to:",
	},
	maps: map[string]string{"orders": strings.Replace(maps["orders"], "columns: {", "columns: {items: {type: list<record>, fields: {id: {type: int}, sku: }}, ", 1) + `
  - {each: row.items, node: {Item: item.id}, props: {sku: item.sku}}
  - {each: row.items, edge: item_of, from: {Item: item.id}, to: {Order: row.id}}
  - {covers: [items], of: {Order: row.id}}`},
}

// tags gives orders a list of edges, which only some variants read.
func tags(mapKeys, read string) variant {
	return variant{
		sql:    "create table tags (order_id int, tag text, slot text, since date)",
		schema: []string{"Refund, placed_by", "Refund, Tag, tags, placed_by", "  Score:", "  Tag: {}\n  Score:", "  reports_to:", "  tags: {from: Order, to: Tag}\n  reports_to:"},
		maps: map[string]string{"tags": `
columns: {order_id: {type: int}, tag: , slot: {optional: true}, since: {type: date, optional: true}}
facts:
  - {node: {Tag: row.tag}}
  - {edge: tags, from: {Order: row.order_id}, to: {Tag: row.tag}` + mapKeys + `}`},
		reads: reads + read,
	}
}
