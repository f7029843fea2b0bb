package neo4j_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/internal/storetest"
	"github.com/precept-graph/precept/graph/store/neo4j"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestSuite(t *testing.T) {
	db := tenanttest.Neo4j(t)
	storetest.Run(t, func(*testing.T) storetest.Tenants {
		run := tenanttest.NewName()
		return func(name string) store.Store { return db.Tenant(run + name) }
	})
}

func TestOpenSaysWhatIsWrongWithoutThePassword(t *testing.T) {
	u, err := url.Parse(tenanttest.Neo4jURL(t))
	if err != nil {
		t.Fatal(err)
	}
	password, _ := u.User.Password()
	for config, want := range map[*neo4j.Config]string{
		{URL: "bolt://" + u.Host + "/neo4j", Password: password}:  "",
		{URL: "bolt://nobody:" + password + "@" + u.Host}:         "check the user and the password",
		{URL: "neo4j://" + u.Host}:                                "check the user and the password",
		{URL: "neo4j://" + u.Host + "/other", Password: password}: "other",
		{URL: "http://neo4j:" + password + "@" + u.Host}:          "the schemes are neo4j and bolt",
		{URL: "neo4j://neo4j:" + password + "%@" + u.Host}:        "the schemes are neo4j and bolt",
	} {
		config.Model = record.Model()
		db, err := neo4j.Open(t.Context(), *config)
		if err == nil {
			tenanttest.CloseAfter(t, db)
		}
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password)) {
			t.Errorf("%s: got %v, want %q", config.URL, err, want)
		}
	}
}
