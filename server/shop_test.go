package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	rpccode "google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/apijson"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	shopSchema = `
sources: {erp: {rank: 1, feeds: ["*"]}, carrier: {rank: 2, feeds: ["*"]}}
nodes: {Order: {total: money}}
actions:
  refund: {effect: irreversible, args: {order: Order, amount: money}}
  note: {effect: reversible, args: {order: Order}}
`
	shopPolicy = `{policy: p, version: 1, permits: [refund], rules: [{id: large, require: args.amount <= money("50.00 EUR"), else: review}]}`
	shopMap    = `
map: orders
source: erp
columns: {id: id, total: {from: total, type: money, currency: EUR}, at: {from: at, type: timestamp}}
as_of: row.at
facts: [{node: {Order: row.id}, props: {total: row.total}}]
`
	orderEvent = `{"id":"7","total":"5.00","at":"2026-02-01T00:00:00Z"}`
)

func shopPack(facts ...*preceptv1.File) *preceptv1.LoadPackRequest {
	return &preceptv1.LoadPackRequest{Files: append([]*preceptv1.File{
		{Name: "schema.yaml", Text: shopSchema}, {Name: "policies/p.yaml", Text: shopPolicy}, {Name: "maps/orders.yaml", Text: shopMap},
	}, facts...)}
}

func orderLine(id, source string) string {
	return `{"node":"Order/` + id + `","props":{"total":"100.00 EUR"},"valid_from":"always","source":"` + source + `"}`
}

// A shop is a tenant with one order, in which a refund above 50.00 needs review. Its clock stands still until it is moved.
type shop struct {
	*tenant.Tenant
	t       *testing.T
	store   store.Store
	elapsed atomic.Int64
}

func openShop(t *testing.T, s store.Store, name string) *shop {
	t.Helper()
	sh := &shop{t: t, store: s}
	var err error
	if sh.Tenant, err = tenant.Open(t.Context(), s, tenant.Options{Name: name, Clock: sh.now}); err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, sh)
	return sh
}

// twoShops returns two tenants of one database. The second's name starts with the first's.
func twoShops(t *testing.T) (ours, theirs *shop) {
	db, err := embedded.InMemory()
	if err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, db)
	ours, theirs = openShop(t, db.Tenant("shop"), "shop"), openShop(t, db.Tenant("shop2"), "shop2")
	must(t, ours.LoadPack, tenant.Admin(), shopPack(&preceptv1.File{Name: "facts/a.jsonl", Text: orderLine("ours", "erp")}))
	must(t, theirs.LoadPack, tenant.Admin(), shopPack(&preceptv1.File{Name: "facts/a.jsonl", Text: orderLine("theirs", "erp")}))
	return ours, theirs
}

func (s *shop) now() time.Time {
	return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(s.elapsed.Load()))
}

func (s *shop) advanceClock(d time.Duration) { s.elapsed.Add(int64(d)) }

// must makes a call that must succeed, with no server between.
func must[Req, Res any](t *testing.T, method func(context.Context, *tenant.Caller, Req) (Res, error), by *tenant.Caller, req Req) Res {
	t.Helper()
	res, err := method(t.Context(), by, req)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// grant makes or replaces a grant, and returns its token.
func (s *shop) grant(g *preceptv1.Grant) string {
	s.t.Helper()
	res := must(s.t, s.CreateGrant, tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: g, Replace: true})
	if id := res.GetProposalId(); id != "" {
		must(s.t, s.AnswerProposal, tenanttest.SecondAdmin(), &preceptv1.AnswerProposalRequest{ProposalId: id, Approve: true})
	}
	return res.GetToken()
}

// grantRole returns a token with one role. An agent has refunds, and an ingester the source erp.
func (s *shop) grantRole(name, role string) string {
	s.t.Helper()
	g := &preceptv1.Grant{Name: name, Roles: []string{role}}
	switch role {
	case "agent":
		g.Actions = []string{"refund"}
	case "ingester":
		g.Sources = []string{"erp"}
	}
	return s.grant(g)
}

// refund asks for a refund of whole euros, with a permit.
func (s *shop) refund(token string, euros int) *preceptv1.ValidateActionResponse {
	s.t.Helper()
	req := tenanttest.Refund("ours", euros)
	req.WantPermit = true
	return must(s.t, s.ValidateAction, s.Recognise(token), req)
}

// records counts what the tenant has stored.
func (s *shop) records() (n int) {
	for _, err := range s.store.Scan(s.t.Context(), store.Range{}) {
		n++
		if err != nil {
			s.t.Fatal(err)
		}
	}
	return n
}

// An answer is the status of a call, and its response or its error's message.
type answer struct {
	code codes.Code
	text string
}

// methodOf returns the method that takes a request.
func methodOf(t *testing.T, req proto.Message) (path string, method protoreflect.MethodDescriptor) {
	for _, path := range apiMethods(t) {
		d, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(path[1:], "/", ".")))
		if method := d.(protoreflect.MethodDescriptor); method.Input() == req.ProtoReflect().Descriptor() {
			return path, method
		}
	}
	t.Fatalf("no method takes a %T", req)
	return "", nil
}

// byGRPC calls the method that takes a request. An empty token sends no header.
func (c *client) byGRPC(token string, req proto.Message) answer {
	path, method := methodOf(c.t, req)
	output, err := protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName())
	if err != nil {
		c.t.Fatal(err)
	}
	ctx := c.t.Context()
	res := output.New().Interface()
	if token != "" {
		ctx = c.as(token)
	}
	if err := c.conn.Invoke(ctx, path, req, res); err != nil {
		return answer{status.Code(err), status.Convert(err).Message()}
	}
	return answer{codes.OK, c.marshal(res)}
}

// byHTTP is byGRPC in the other protocol.
func (c *client) byHTTP(token string, req proto.Message) answer {
	path, _ := methodOf(c.t, req)
	return c.route(token, http.MethodPost, path, c.marshal(req))
}

func (c *client) marshal(m proto.Message) string {
	text, err := apijson.Marshal(m)
	if err != nil {
		c.t.Fatal(err)
	}
	return string(text)
}

func (c *client) route(token, verb, path, body string) answer {
	var header []string
	if token != "" {
		header = []string{"Bearer " + token}
	}
	code, text := c.send(verb, path, body, header...)
	if code == http.StatusOK {
		return answer{codes.OK, text}
	}
	var refusal map[string]string
	if err := json.Unmarshal([]byte(text), &refusal); err != nil || rpccode.Code_value[refusal["code"]] == 0 {
		c.t.Fatalf("%s: got %d %s", path, code, text)
	}
	return answer{codes.Code(rpccode.Code_value[refusal["code"]]), refusal["message"]}
}

// is checks an answer's status, and that it holds some texts.
func (a answer) is(t *testing.T, what string, code codes.Code, texts ...string) {
	t.Helper()
	ok := a.code == code
	for _, text := range texts {
		ok = ok && strings.Contains(a.text, text)
	}
	if !ok {
		t.Errorf("%s: got %s %.400s; want %s with %q", what, a.code, a.text, code, texts)
	}
}
