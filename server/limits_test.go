package server_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAnIngesterSpeaksOnlyForItsSources(t *testing.T) {
	s := newFixture(t)
	file := func(lines ...string) *v1.File { return &v1.File{Name: "a.jsonl", Text: strings.Join(lines, "\n")} }
	table := &v1.File{Name: "a.csv", Text: "id,total,at\n7,5.00,2026-02-01T00:00:00Z\n"}
	token := s.tokens["ingester"]
	before := s.records()
	for name, req := range map[string]proto.Message{
		"a line":             &v1.LoadFactsRequest{File: file(orderLine("1", "erp"), orderLine("2", "carrier"))},
		"a dry run":          &v1.LoadFactsRequest{File: file(orderLine("2", "carrier")), DryRun: true},
		"a retraction":       &v1.LoadFactsRequest{File: file(`{"node":"Order/ours","retract":true,"source":"carrier"}`)},
		"covers":             &v1.LoadFactsRequest{File: file(`{"covers":["*"],"valid_from":"always","source":"carrier"}`)},
		"a snapshot":         &v1.LoadFactsRequest{File: file(orderLine("1", "erp"), `{"covers":["Order"],"snapshot":true,"source":"carrier"}`)},
		"a mapping's source": &v1.LoadFactsRequest{File: table, Mapping: &v1.Mapping{Name: "orders", Source: "carrier"}},
		"a map of its own":   &v1.LoadFactsRequest{File: table, Mapping: &v1.Mapping{File: &v1.File{Name: "m.yaml", Text: strings.Replace(shopMap, "erp", "carrier", 1)}}},
		"an event":           &v1.LoadEventRequest{Map: "orders", PayloadJson: orderEvent, Source: "carrier"},
	} {
		s.byGRPC(token, req).is(t, name, codes.PermissionDenied, "no ingester of the source carrier")
	}
	s.route(token, http.MethodPost, "/events/orders?source=carrier", orderEvent).is(t, "/events/", codes.PermissionDenied, "carrier")
	if s.records() != before {
		t.Error("a refused load left records")
	}
	s.byGRPC(token, &v1.LoadFactsRequest{File: table, Mapping: &v1.Mapping{Name: "orders"}}).is(t, "its own source", codes.OK)
	carrier := s.grant(&v1.Grant{Name: "carrier", Roles: []string{"ingester"}, Sources: []string{"carrier"}})
	s.route(carrier, http.MethodPost, "/events/orders", orderEvent).is(t, "the map's source", codes.PermissionDenied, "erp")
	s.route(carrier, http.MethodPost, "/events/orders?source=carrier", orderEvent).is(t, "its own in place of the map's", codes.OK)
}

func TestAnAuthorLoadsNoFacts(t *testing.T) {
	s := newFixture(t)
	pack := shopPack(&v1.File{Name: "facts/b.jsonl", Text: orderLine("1", "erp")})
	pack.Files[1].Text = strings.Replace(shopPolicy, "version: 1", "version: 2, valid_from: always", 1)
	before := s.records()
	s.byGRPC(s.tokens["author"], pack).is(t, "an author", codes.PermissionDenied, "facts/b.jsonl")
	if s.records() != before {
		t.Error("a part of the pack was loaded")
	}
	both := s.grant(&v1.Grant{Name: "both", Roles: []string{"author", "ingester"}, Sources: []string{"erp"}})
	s.byGRPC(both, pack).is(t, "an author who is that source's ingester", codes.OK, "p v2")
}

func TestAnAgentReadsOnlyItsOwn(t *testing.T) {
	s := newFixture(t)
	agent := s.tokens["agent"]
	task := func(id string) string {
		return must(t, s.CreateTaskCredential, s.Recognise(agent), &v1.CreateTaskCredentialRequest{Task: id, Actions: []string{"refund"}}).GetToken()
	}
	first := task("first")
	again := tenanttest.Refund("ours", 60)
	again.ReviewId = s.refund(first, 60).GetReviewId()
	reads := []proto.Message{&v1.GetDecisionRequest{DecisionId: again.GetReviewId()}, &v1.GetReviewRequest{ReviewId: again.GetReviewId()}}
	for who, token := range map[string]string{"another agent": s.grantRole("other", "agent"), "another task": task("second")} {
		for _, req := range append(reads, again) {
			s.byGRPC(token, req).is(t, fmt.Sprintf("%s, %T", who, req), codes.NotFound)
		}
	}
	for _, token := range []string{first, task("first"), agent} {
		for _, req := range reads {
			got := s.byGRPC(token, req)
			got.is(t, fmt.Sprintf("its own, %T", req), codes.OK, again.GetReviewId())
			if strings.Contains(got.text, `"trace"`) {
				t.Errorf("an agent got a trace: %s", got.text)
			}
		}
	}
	allowed := &v1.GetDecisionRequest{DecisionId: s.allowed().GetDecisionId()}
	s.byGRPC(first, allowed).is(t, "a task, its agent's decision", codes.NotFound)
	s.byGRPC(s.tokens["reviewer"], allowed).is(t, "a reviewer, a decision that is no case", codes.NotFound)
}

func TestATokenThatEndsWhileItsBodyComesIsRefused(t *testing.T) {
	s := newFixture(t)
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, conn)
	replies := bufio.NewReader(conn)
	exchange := func(text string, want int) {
		if _, err := conn.Write([]byte(text)); err != nil {
			t.Fatal(err)
		}
		if res, err := http.ReadResponse(replies, nil); err != nil || res.Body.Close() != nil || res.StatusCode != want {
			t.Fatalf("got %v, %v; want %d", res, err, want)
		}
	}
	exchange(fmt.Sprintf("POST /events/orders HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		s.tokens["ingester"], len(orderEvent)), http.StatusContinue)
	must(t, s.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "ours-ingester"})
	exchange(orderEvent, http.StatusUnauthorized)
}
