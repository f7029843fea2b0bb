package server_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// withOptions returns the gateway with a token that may list the options of some actions.
func (g gateway) withOptions(t *testing.T, actions ...string) gateway {
	grant := &v1.Grant{Name: "searcher", Roles: []string{"agent"}, Actions: actions, Principal: "*", Options: true}
	g.token = must(t, g.CreateGrant, tenant.Admin(), &v1.CreateGrantRequest{Grant: grant}).GetToken()
	return g
}

func (g gateway) search(members ...string) answer {
	return g.route(g.token, http.MethodPost, "/access/v1/search/action", "{"+strings.Join(members, ",")+"}")
}

func found(names ...string) string {
	if len(names) == 0 {
		return `"results":[]`
	}
	return `"results":[{"name":"` + strings.Join(names, `"},{"name":"`) + `"}]`
}

func TestAuthZENSearchFindsTheOpenActions(t *testing.T) {
	plain := newGateway(t)
	g := plain.withOptions(t, "refund", "read", "pay", "fetch")
	g.search(customer, order).is(t, "their order", codes.OK, found("pay", "read", "refund"), `"next_token":""`)
	g.search(customer, `"resource":{"type":"order","id":"2"}`).is(t, "another's order", codes.OK, found("pay", "read"))
	g.search(customer, `"resource":{"type":"Order","id":"1","properties":{"amount":"60.00 EUR"}}`).is(t, "a review", codes.OK, found("pay", "read"))
	g.search(customer, `"resource":{"type":"route","id":"/b"}`).is(t, "a closed route", codes.OK, found())
	g.search(customer, `"resource":{"type":"planet","id":"1"}`).is(t, "no argument", codes.OK, found())
	g.search(`"subject":{"type":"user","id":"nobody"}`, order).is(t, "an unknown subject", codes.OK, found())
	g.search(customer, `"resource":{"type":"Order","id":"none"}`).is(t, "an unknown resource", codes.OK, found())
	g.search(customer, `"resource":{"type":"Order","id":"1","properties":{"amount":"much"}}`).is(t, "a bad amount", codes.OK, found("pay", "read"))
	for range 2 {
		g.ask(customer, refundOf(50), order).is(t, "an evaluation", codes.OK, yes)
	}
	g.search(customer, `"resource":{"type":"Order","id":"1","properties":{"amount":"1.00 EUR"}}`).is(t, "a spent cap", codes.OK, found("pay", "read"))

	g.search(customer).is(t, "no resource", codes.InvalidArgument, "resource: give its type and its id")
	g.search(order).is(t, "no subject", codes.InvalidArgument, "subject: give its type and its id")
	plain.search(customer, order).is(t, "no grant", codes.PermissionDenied, "--options")
	g.route("", http.MethodGet, "/.well-known/authzen-configuration", "").is(t, "metadata", codes.OK, `/access/v1/search/action"`)
	g.token = ""
	g.search(customer, order).is(t, "no token", codes.Unauthenticated)
}

func TestAuthZENSearchComesInPages(t *testing.T) {
	g := newGateway(t).withOptions(t, "refund", "read", "pay")
	first := g.search(customer, order, `"page":{"limit":2}`)
	first.is(t, "the first page", codes.OK, found("pay", "read"), `"count":2`)
	token := `"token":` + regexp.MustCompile(`"next_token":("[^"]+")`).FindStringSubmatch(first.text)[1]
	for _, page := range []string{`"page":{` + token + `}`, `"page":{"limit":2,` + token + `}`} {
		g.search(customer, order, page).is(t, "the last page", codes.OK, found("refund"), `"next_token":""`)
	}
	g.search(customer, order, `"page":{"limit":1,`+token+`}`).is(t, "another limit", codes.InvalidArgument, "page.token")
	g.search(customer, `"resource":{"type":"Order","id":"2"}`, `"page":{`+token+`}`).is(t, "another resource", codes.InvalidArgument, "page.token")
	g.search(customer, order, `"page":{"limit":-1}`).is(t, "a negative limit", codes.InvalidArgument)
}

func TestAuthZENSearchTriesEachArgumentThatTheResourceCouldBe(t *testing.T) {
	g := newGateway(t).withOptions(t, "merge")
	g.search(customer, `"resource":{"type":"Order","id":"1","properties":{"from":"Order/2"}}`).is(t, "the second", codes.OK, found("merge"))
}
