package guards

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/precept-graph/precept/internal/test/databases"
	"github.com/precept-graph/precept/internal/test/rig"
	"github.com/precept-graph/precept/internal/test/tcpproxy"
)

// A till is one tenant's system of record. Each of its sales has a total of 100.
type till struct {
	*rig.Server
	*tcpproxy.Proxy
	addSale func(id string)
	insert  func(credit, sale string, amount int)
}

// twoTills returns those of one server's two tenants, of which one reads PostgreSQL and the other HTTP.
func twoTills(t *testing.T) (inDatabase, overHTTP *till) {
	db := databases.Postgres(t)
	db.Exec("create table sales (id text primary key, total int); create table credits (id text primary key, sale text, amount int)")
	inDatabase = &till{
		Proxy:   tcpproxy.New(t, db.URL),
		addSale: func(id string) { db.Exec("insert into sales values ($1, 100)", id) },
		insert: func(credit, sale string, amount int) {
			db.Exec("insert into credits values ($1, $2, $3)", credit, sale, amount)
		},
	}
	overHTTP = newAPI(t)
	token := rand.Text()
	t.Setenv("TILL_DATABASE", inDatabase.URL)
	t.Setenv("TILL_URL", overHTTP.URL)
	t.Setenv("PRECEPT_ADMIN_TOKEN_US", token)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir()) // for the second tenant's keys
	inDatabase.Server = rig.Serve(t,
		"--tenant", "eu", "--pack", "shop", "--sources", "shop/postgres.yaml", "--tenant", "us", "--pack", "shop", "--sources", "shop/http.yaml")
	overHTTP.Server = inDatabase.As(token)
	return inDatabase, overHTTP
}

func newAPI(t *testing.T) *till {
	var mu sync.Mutex
	credits := map[string][]string{} // by sale
	routes := http.NewServeMux()
	routes.HandleFunc("/sales/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"id":%q,"total":100}`, r.PathValue("id"))
	})
	routes.HandleFunc("/sales/{id}/credits", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = fmt.Fprintf(w, "[%s]", strings.Join(credits[r.PathValue("id")], ","))
	})
	api := httptest.NewServer(routes)
	t.Cleanup(api.Close)
	return &till{Proxy: tcpproxy.New(t, api.URL), addSale: func(string) {}, insert: func(credit, sale string, amount int) {
		mu.Lock()
		defer mu.Unlock()
		credits[sale] = append(credits[sale], fmt.Sprintf(`{"id":%q,"sale":%q,"amount":%d}`, credit, sale, amount))
	}}
}
