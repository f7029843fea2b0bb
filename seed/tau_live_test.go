package seed_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/seed"
)

func TestTauRetailReadLiveAndReplayedWithNoDatabase(t *testing.T) {
	dir := filepath.Join(tauFolder(t), "retail")
	files := retailWithoutFacts(t)
	db := databases.Postgres(t)
	db.Exec(files["tables.sql"])
	insertRetailFacts(t, db, filepath.Join(dir, "facts.jsonl"))
	delete(files, "tables.sql")
	files["sources.yaml"] += "  timeout: 1m\n" // so that a busy machine fails no case
	tt := tenanttest.ReadingLive(t, files, map[string]string{"RETAIL_URL": db.URL})

	var ids []string
	for _, c := range readTauCases(t, filepath.Join(dir, "cases.jsonl")) {
		c.Request.At = "" // a live row says nothing of the past, and no retail rule reads the time
		ids = append(ids, checkTauCase(t, tt, c))
	}
	if len(ids) < 255 {
		t.Errorf("there are only %d cases", len(ids))
	}
	db.Drop()
	restarted := tenanttest.Open(t, tt.Store, "2100-01-01")
	for _, id := range ids {
		restarted.Replays(id)
	}
}

func retailWithoutFacts(t *testing.T) map[string]string {
	files := map[string]string{}
	for _, pattern := range []string{"*.yaml", "*.sql", "maps/*", "policies/*"} {
		names, _ := fs.Glob(seed.Pack("retail"), pattern) // the patterns are valid
		for _, name := range names {
			text, err := fs.ReadFile(seed.Pack("retail"), name)
			if err != nil {
				t.Fatal(err)
			}
			files[name] = string(text)
		}
	}
	return files
}

// insertRetailFacts makes a row of each node in a file of facts, and a foreign key of each edge.
func insertRetailFacts(t *testing.T, db *databases.DB, path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	columns := map[string]string{
		"held_by": "user_id", "placed_by": "user_id", "variant_of": "product_id", "paid_with": "payment_method_id", "line_of": "order_id", "item": "item_id",
	}
	byType, byNode := map[string][]map[string]any{}, map[string]map[string]any{}
	for line := range strings.Lines(string(text)) {
		var f struct {
			Node, Edge, From, To string
			Props                map[string]any
		}
		if err := json.Unmarshal([]byte(line), &f, json.MatchCaseInsensitiveNames(true)); err != nil {
			t.Fatal(err)
		}
		if typ, id, isNode := strings.Cut(f.Node, "/"); isNode {
			f.Props["id"] = id
			byType[typ], byNode[f.Node] = append(byType[typ], f.Props), f.Props
		} else if _, id, isEdge := strings.Cut(f.To, "/"); isEdge {
			byNode[f.From][columns[f.Edge]] = id
		}
	}
	for _, table := range [][2]string{
		{"User", "users"}, {"PaymentMethod", "payment_methods"}, {"Product", "products"}, {"Item", "items"}, {"Order", "orders"}, {"Line", "order_lines"},
	} {
		rows, err := json.Marshal(byType[table[0]])
		if err != nil {
			t.Fatal(err)
		}
		db.Exec(strings.ReplaceAll("insert into TABLE select * from json_populate_recordset(null::TABLE, $1)", "TABLE", table[1]), string(rows))
	}
}
