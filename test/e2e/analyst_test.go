package e2e_test

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// An analyst runs Cypher on one tenant, whose name is $tenant, with Neo4j's own driver.
type analyst struct {
	t      *testing.T
	driver neo4j.DriverWithContext
	tenant string
}

type params = map[string]any

// analystOf returns an analyst of a storage on the shared Neo4j.
func analystOf(t *testing.T, where storage) *analyst {
	return connectAnalyst(t, tenanttest.Neo4jURL(t), where[slices.Index(where, "--tenant")+1])
}

func connectAnalyst(t *testing.T, address, tenant string) *analyst {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := u.User.Password()
	driver, err := neo4j.NewDriverWithContext(u.Scheme+"://"+u.Host, neo4j.BasicAuth(u.User.Username(), password, ""))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = driver.Close(context.Background()) })
	return &analyst{t, driver, tenant}
}

func (a *analyst) records(cypher string, extra params) []*neo4j.Record {
	a.t.Helper()
	all := params{"tenant": a.tenant}
	maps.Copy(all, extra)
	result, err := neo4j.ExecuteQuery(a.t.Context(), a.driver, cypher, all, neo4j.EagerResultTransformer)
	if err != nil {
		a.t.Fatalf("%s: %v", cypher, err)
	}
	return result.Records
}

// rows returns each row as fmt prints a slice.
func (a *analyst) rows(cypher string, extra params) (rows []string) {
	a.t.Helper()
	for _, r := range a.records(cypher, extra) {
		rows = append(rows, fmt.Sprint(r.Values))
	}
	return rows
}

func (a *analyst) expect(cypher string, extra params, want ...string) {
	a.t.Helper()
	if got := a.rows(cypher, extra); !slices.Equal(got, want) {
		a.t.Errorf("%s\ngot:\n%s\nwant:\n%s", cypher, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// ofTenant matches the tenant's nodes as n, by the index.
const ofTenant = `MATCH (n:Record) WHERE n.key STARTS WITH $tenant + '\u0000' `

// graph returns every node and relationship, in order, without the tenant's name or the marks of commits.
func (a *analyst) graph() (lines []string) {
	a.t.Helper()
	for _, r := range a.records(ofTenant+"RETURN labels(n), properties(n), [(n)-[l]->(to) | [type(l), l.at, to.key]]", nil) {
		labels, props := sortedTexts(r.Values[0]), r.Values[1].(map[string]any)
		delete(props, "commit")
		lines = append(lines, strings.ReplaceAll(fmt.Sprint(labels, props, sortedTexts(r.Values[2])), a.tenant, ""))
	}
	slices.Sort(lines)
	return lines
}

func sortedTexts(list any) (texts []string) {
	for _, item := range list.([]any) {
		texts = append(texts, fmt.Sprint(item))
	}
	slices.Sort(texts)
	return texts
}
