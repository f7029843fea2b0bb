package server_test

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

const (
	ourSecret   = "ours, and only for these tests"
	theirSecret = "theirs, and only for these tests"
)

func eventsEntry(source, mapName, signature, secret string) string {
	return fmt.Sprintf("%s:\n  events:\n    %s: {signature: %s, secret: %q}\n", source, mapName, signature, secret)
}

func hashKey() ([]byte, error) { return []byte("a key that only tests use"), nil }

// openWithSources opens a shop that has a sources file, and loads some packs into it.
func openWithSources(t *testing.T, s store.Store, name, sourcesFile string, packs ...*v1.LoadPackRequest) *shop {
	t.Helper()
	sources, err := live.ParseFile(input.File{Name: "sources.yaml", Text: sourcesFile}, nil)
	if err != nil {
		t.Fatal(err)
	}
	sh := &shop{t: t, store: s}
	if sh.Tenant, err = tenant.Open(t.Context(), s, tenant.Options{Name: name, Clock: sh.now, Sources: sources, HashKey: hashKey}); err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, sh)
	for _, pack := range packs {
		must(t, sh.LoadPack, tenant.Admin(), pack)
	}
	return sh
}

func signedShop(t *testing.T, name, secret string) *shop {
	return openWithSources(t, tenanttest.NewStore(t), name, eventsEntry("erp", "orders", "stripe", secret), shopPack())
}

func mac(secret, text string) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(text))
	return h.Sum(nil)
}

func asStripe(secret, body string, at time.Time) http.Header {
	return http.Header{"Stripe-Signature": {fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac(secret, fmt.Sprint(at.Unix(), ".", body)))}}
}

// asShopify gives each delivery a new id.
func asShopify(body string) http.Header {
	return http.Header{"X-Shopify-Hmac-Sha256": {base64.StdEncoding.EncodeToString(mac(ourSecret, body))}, "X-Shopify-Webhook-Id": {rand.Text()}}
}

// post sends an event, and checks the status and that the answer holds a text.
func (c *client) post(path string, h http.Header, body io.Reader, wantStatus int, want string) {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, "http://"+c.address+path, body)
	if err != nil {
		c.t.Fatal(err)
	}
	req.Header = h
	res, err := c.http.Do(req)
	if err != nil {
		c.t.Fatal(err)
	}
	defer func() { _ = res.Body.Close() }()
	if got, _ := io.ReadAll(res.Body); res.StatusCode != wantStatus || !strings.Contains(string(got), want) {
		c.t.Errorf("%s: got %d %s, want %d with %s", path, res.StatusCode, got, wantStatus, want)
	}
}

// known returns what is known of a node, as text.
func (s *shop) known(node string) string {
	res, _ := s.GetNodeHistory(s.t.Context(), tenant.Admin(), &v1.GetNodeHistoryRequest{Node: node})
	var fields []string
	for _, f := range res.GetFields() {
		fields = append(fields, f.GetField()+"="+f.GetValue())
	}
	return strings.Join(fields, " ")
}

func TestASignatureTakesThePlaceOfAToken(t *testing.T) {
	ours, theirs := signedShop(t, "shop", ourSecret), signedShop(t, "shop2", theirSecret)
	var pauses atomic.Int32
	c := serveWith(t, server.Options{Pause: func(context.Context, time.Duration) { pauses.Add(1) }}, theirs, ours)
	send := func(path string, h http.Header, status int, want string) {
		t.Helper()
		c.post(path, h, strings.NewReader(orderEvent), status, want)
	}
	good := asStripe(ourSecret, orderEvent, ours.now())
	both := http.Header{"Stripe-Signature": {good.Get("Stripe-Signature") + "," + asStripe(theirSecret, orderEvent, ours.now()).Get("Stripe-Signature")}}
	before := ours.records() + theirs.records()
	send("/events/orders", nil, http.StatusUnauthorized, "no token")
	send("/events/orders", asStripe(ourSecret, orderEvent, ours.now().Add(-301*time.Second)), http.StatusUnauthorized, "five minutes")
	send("/events/orders", asStripe(ourSecret, orderEvent, ours.now().Add(301*time.Second)), http.StatusUnauthorized, "five minutes")
	send("/events/orders", both, http.StatusUnauthorized, "two sources")
	send("/events/orders?source=carrier", good, http.StatusForbidden, "leave ?source= out")
	send(v1.GraphService_LoadEvent_FullMethodName, good, http.StatusUnauthorized, "no token")
	for range 10 {
		send("/events/orders", asStripe("a guess", orderEvent, ours.now()), http.StatusUnauthorized, "the signature is not")
		send("/events/orders", asShopify(orderEvent), http.StatusUnauthorized, "the signature is not")
		send("/events/stripe-api", good, http.StatusUnauthorized, "the signature is not")
	}
	slowed := pauses.Load()
	if ours.records()+theirs.records() != before || slowed == 0 {
		t.Errorf("refused events left %d records, and had %d pauses", ours.records()+theirs.records()-before, slowed)
	}

	send("/events/orders?source=erp", good, http.StatusOK, `"facts":`)
	if !strings.Contains(ours.known("Order/7"), "total=5.00 EUR") || strings.Contains(theirs.known("Order/7"), "EUR") || pauses.Load() != slowed {
		t.Errorf("ours has %q, and theirs %q", ours.known("Order/7"), theirs.known("Order/7"))
	}
	for e, err := range record.ScanSummaries(t.Context(), ours.store, 2, 2) {
		if err != nil || e.GetActor() != "source:erp" {
			t.Errorf("the load's entry: %v, %v", e, err)
		}
	}
	relayed := asStripe("a secret that only the relay has", orderEvent, ours.now())
	relayed.Set("Authorization", "Bearer "+theirs.grantRole("relay", "ingester"))
	send("/events/orders", relayed, http.StatusOK, `"facts":`)
}

func starterPack(t *testing.T, name string) *v1.LoadPackRequest {
	files, _, err := ingest.PackStarter{Map: name}.Draft()
	if err != nil {
		t.Fatal(err)
	}
	pack := &v1.LoadPackRequest{}
	for name, text := range files {
		if !strings.HasPrefix(name, "cases/") {
			pack.Files = append(pack.Files, &v1.File{Name: name, Text: text})
		}
	}
	return pack
}

func TestAnOldShopifyBodyChangesNothing(t *testing.T) {
	order := func(second int, total, more string) string {
		return fmt.Sprintf(`{"admin_graphql_api_id":"gid://shopify/Order/5","name":"#1","email":"ann@x.example","created_at":"2026-02-01T00:00:00Z",`+
			`"updated_at":"2026-02-02T00:00:0%dZ","cancelled_at":null,"currency":"EUR","total_price":%q,"total_outstanding":"0",`+
			`"financial_status":"paid","refunds":[]%s}`, second, total, more)
	}
	// The second has the same facts as the first, and the last the same date as the one before it.
	bodies := []string{order(1, "300", ""), order(1, "300", `,"tags":"a"`), order(2, "200", ""), order(2, "100", "")}
	s, sources := tenanttest.NewStore(t), eventsEntry("shopify", "shopify-webhooks", "shopify", ourSecret)
	sh := openWithSources(t, s, "shop", sources, starterPack(t, "shopify-webhooks"))
	sendAll := func(want string) {
		t.Helper()
		c := serve(t, sh)
		for _, body := range bodies {
			c.post("/events/shopify-webhooks", asShopify(body), strings.NewReader(body), http.StatusOK, want)
		}
	}
	sendAll("")
	slices.Reverse(bodies)
	id, _ := ingest.HashKey(hashKey).ID("ann@x.example")
	for _, then := range []func(){
		func() {},
		func() { must(t, sh.Erase, tenant.Admin(), &v1.EraseRequest{Node: "Customer/" + id}) },
		func() { sh = openWithSources(t, s, "shop", sources) },
	} {
		then()
		before := sh.records()
		sendAll(`"skipped":true`)
		if sh.records() != before || !strings.Contains(sh.known("Order/#1"), "total=100.00 EUR") {
			t.Errorf("%d new records, and the order is %s", sh.records()-before, sh.known("Order/#1"))
		}
	}
	if got := sh.known("Customer/" + id); strings.Contains(got, "ann@") {
		t.Errorf("the erased customer is back: %s", got)
	}
}

func TestASignedEventMustBeDated(t *testing.T) {
	pack := shopPack()
	pack.Files[2].Text = strings.Replace(shopMap, "type: timestamp", "type: timestamp, missing: blank", 1)
	sh := openWithSources(t, tenanttest.NewStore(t), "shop", eventsEntry("erp", "orders", "shopify", ourSecret), pack)
	const undated = `{"id":"7","total":"5.00"}`
	serve(t, sh).post("/events/orders", asShopify(undated), strings.NewReader(undated), http.StatusBadRequest, "gives no as_of")
}

func TestASignedEventHasOnlyAnIngestersRights(t *testing.T) {
	const refund = `{"object":"event","id":"evt_1","created":1772000000,"data":{"object":{"object":"refund","id":"re_1","charge":"ch_1",` +
		`"created":1772000000,"currency":"eur","amount":5,"status":"pending"}}}`
	sources := eventsEntry("erp", "orders", "stripe", ourSecret) + eventsEntry("stripe", "stripe-api", "stripe", ourSecret)
	sh := openWithSources(t, tenanttest.NewStore(t), "shop", sources, shopPack(&v1.File{Name: "facts/a.jsonl", Text: orderLine("ours", "erp")}))
	c, agent := serve(t, sh), sh.grantRole("bot", "agent")
	must(t, sh.SetSwitch, tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "tenant", Stop: true}})

	before := sh.records()
	c.post("/events/stripe-api", asStripe(ourSecret, refund, sh.now()), strings.NewReader(refund), http.StatusForbidden, "would add to the schema")
	if sh.records() != before {
		t.Error("a built-in map extended the schema")
	}
	c.post("/events/orders", asStripe(ourSecret, orderEvent, sh.now()), strings.NewReader(orderEvent), http.StatusOK, "")
	if got := sh.refund(agent, 1).GetVerdict(); got != tenanttest.Deny {
		t.Errorf("after an event, a stopped tenant gave %s", got)
	}
}

func TestSignedEventsAreAdmittedLikeAnyCall(t *testing.T) {
	sh := signedShop(t, "shop", ourSecret)
	c := serveWith(t, server.Options{Rate: 1}, sh)
	for sent := 0; ; sent++ {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+c.address+"/events/orders", strings.NewReader(orderEvent))
		req.Header = asStripe(ourSecret, orderEvent, sh.now())
		res, err := c.http.Do(req)
		if err != nil || res.Body.Close() != nil || sent == 100 {
			t.Fatalf("%d events passed the rate: %v", sent, err)
		} else if res.StatusCode == http.StatusTooManyRequests {
			break
		}
	}
}

func TestAnUnverifiedBodyIsBounded(t *testing.T) {
	sh := signedShop(t, "shop", ourSecret)
	c := serve(t, sh)
	large := orderEvent + strings.Repeat(" ", 4<<20)
	c.post("/events/orders", asStripe(ourSecret, large, sh.now()), strings.NewReader(large), http.StatusRequestEntityTooLarge, "at most")
	c.post("/events/orders", asStripe(ourSecret, large, sh.now()), io.MultiReader(strings.NewReader(large)), http.StatusRequestEntityTooLarge, "at most")

	for range 40 { // more than the budget, if a length that is only claimed were reserved
		conn := dial(t, c.address)
		_, _ = fmt.Fprint(conn, "POST /events/orders HTTP/1.1\r\nHost: shop\r\nStripe-Signature: t=1\r\nExpect: 100-continue\r\nContent-Length: 4000000\r\n\r\n")
		if line, err := bufio.NewReader(conn).ReadString('\n'); err != nil || !strings.Contains(line, "100") {
			t.Fatalf("got %q, %v", line, err)
		}
	}
	fits := orderEvent + strings.Repeat(" ", 500<<10)
	c.post("/events/orders", asStripe(ourSecret, fits, sh.now()), strings.NewReader(fits), http.StatusOK, `"facts":`)
}

func TestMistakesInEventsAreNamedAtTheStart(t *testing.T) {
	pack := shopPack(&v1.File{Name: "maps/undated.yaml", Text: "{map: undated, source: erp, columns: {id: id}, facts: [{node: {Order: row.id}}]}"})
	pack.Files[0].Text = strings.Replace(shopSchema, `rank: 2, feeds: ["*"]`, "rank: 2, feeds: [Order.id]", 1)
	entry := func(source, mapName string) string { return eventsEntry(source, mapName, "stripe", ourSecret) }
	for sources, want := range map[string]string{
		entry("epr", "orders"):                              `sources.yaml:3:5: the schema has no source "epr"`,
		entry("erp", "order"):                               `sources.yaml:3:5: there is no map "order"`,
		entry("erp", "undated"):                             `sources.yaml:3:5: the map undated has no "as_of"`,
		entry("carrier", "orders"):                          "carrier does not feed Order.total",
		entry("stripe", "stripe-api"):                       "sources.yaml:3:5: the map stripe-api would add to the schema",
		entry("erp", "orders") + entry("carrier", "orders"): "sources.yaml:6:5: the source erp of the tenant shop has the same map and secret",
	} {
		err := tenant.CheckSenders(t.Context(), openWithSources(t, tenanttest.NewStore(t), "shop", sources, pack).Tenant)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%sgot %v, want %s", sources, err, want)
		}
	}
	ours := signedShop(t, "shop", ourSecret).Tenant
	if err := tenant.CheckSenders(t.Context(), ours, signedShop(t, "shop2", theirSecret).Tenant); err != nil {
		t.Error(err)
	} else if tenant.CheckSenders(t.Context(), ours, signedShop(t, "shop3", ourSecret).Tenant) == nil {
		t.Error("two tenants may share a map and a secret")
	}
}
