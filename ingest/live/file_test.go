package live

import (
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/base/input"
)

func parseSources(text string) ([]*Source, error) {
	return ParseFile(input.File{Name: "sources.yaml", Text: text}, func(name string) (string, bool) {
		value, found := map[string]string{"URL": "postgres://u:secret@db/shop", "KEY": "secret${URL}", "EMPTY": ""}[name]
		return value, found
	})
}

func TestParseFile(t *testing.T) {
	sources, err := parseSources(`
erp:
  postgres: ${URL}
  read:
    Order: {query: "select '${KEY}' where $1", map: orders}
billing:
  http: https://billing.example.com
  headers: {Authorization: "Bearer ${KEY}"}
  max_age: 5s
  timeout: 500ms
  connections: 2
  read:
    Invoice.lines: {get: "/v1/{id}", map: lines, absent_on: 404, rows: a.b, next_page: {param: after, from: meta.next}}
`)
	if err != nil {
		t.Fatal(err)
	}
	erp, billing := sources[0], sources[1]
	if erp.Kind != Postgres || erp.URL != "postgres://u:secret@db/shop" || erp.MaxAge != 0 || erp.Timeout != 2*time.Second || erp.Connections != 8 {
		t.Errorf("got %+v", erp)
	}
	if r := erp.Reads[0]; !r.IsOfNode() || r.Text() != "select '${KEY}' where $1" { // a query is logged, so no secret goes into one
		t.Errorf("got %+v", r)
	}
	if billing.Headers["Authorization"] != "Bearer secret${URL}" || billing.MaxAge != 5*time.Second || billing.Timeout != time.Second/2 || billing.Connections != 2 {
		t.Errorf("got %+v", billing)
	}
	if r := billing.Reads[0]; r.IsOfNode() || r.AbsentOn[0] != 404 || r.Rows != "a.b" || *r.NextPage != (NextPage{Param: "after", From: "meta.next"}) {
		t.Errorf("got %+v", r)
	}
	if sources, err := parseSources("{}"); err != nil || len(sources) != 0 {
		t.Errorf("got %v, %v", sources, err)
	}
}

func TestMistakesInASourcesFile(t *testing.T) {
	const sql, api = "erp:\n  postgres: ${URL}\n  read: {Order: {query: q, map: m}}\n  ", "erp:\n  http: x\n  read:\n    Order: {map: m, "
	for text, want := range map[string]string{
		"":                                           "one YAML document",
		"erp: {postgres: x}":                         `neither "read" nor "events"`,
		"erp: postgres://u:secret@db/x":              "sources.yaml:1:6: ",
		"postgres://u:secret@db/x":                   "sources.yaml:1:1: ",
		sql + "mysql: x":                             "4:10: erp is already read by postgres",
		sql + "headers: {A: secret}":                 `only a source with "http"`,
		sql + "timeout: 0s":                          "above zero",
		sql + "timeout: 5":                           "4:12: ",
		sql + "max_age: -1s":                         "not below zero",
		sql + "connections: 0":                       "from 1 to 1000",
		sql + "time_out: 1s":                         `"timeout"`,
		api + `get: "/{id}", query: q}`:              "query",
		api + `get: "v1/{id}"}`:                      "start it with one /",
		api + `get: "//host/{id}"}`:                  "start it with one /",
		api + `get: /v1}`:                            "has no {id}",
		api + `get: "/{id}?k=${KEY}"}`:               "only {id} is filled in",
		api + `get: "/{id}#x"}`:                      "not a valid path",
		api + `get: "/{id}", absent_on: [404, 500]}`: "only 404, 410 and 204",
		api + `get: "/{id}", absent_on: 200}`:        "only 404, 410 and 204",
		api + `get: "/{id}", next_page: {param: p}}`: `either "from"`,
		api + `get: "/{id}", next_page: {param: p, count: pages}}`:                    "?p=0 or ?p=1",
		api + `get: "/{id}", next_page: link}`:                                        "none",
		"erp: {read: {Order: {query: q, map: m}}}":                                    "nothing to read from",
		strings.Replace(sql, "${URL}", "${EMPTY}", 1):                                 "EMPTY is not set",
		strings.Replace(sql, "Order", "Order.a.b", 1):                                 "such as Order or Order.refunds",
		strings.Replace(sql, "query: q", `query: " "`, 1):                             "the query is empty",
		strings.Replace(api, "x", "x\n  headers: Bearer secret", 1) + `get: "/{id}"}`: "3:12: ",
	} {
		_, err := parseSources(text)
		wantSafeError(t, err, want)
	}
}
