package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func neo4jManual(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(repoRoot, "docs", "operators", "neo4j.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func refundsPack() string { return filepath.Join(repoRoot, "seed", "refunds") }

// ask returns a decision that must have a verdict.
func (s *server) ask(req *preceptv1.ValidateActionRequest, want preceptv1.Verdict) *preceptv1.ValidateActionResponse {
	s.t.Helper()
	res, err := s.ValidateAction(s.t.Context(), req)
	if err != nil || res.GetVerdict() != want {
		s.t.Fatalf("%v: got %s %v, %v; want %s", req, res.GetVerdict(), res.GetReasons(), err, want)
	}
	return res
}

func refundFor(customer, order int, amount, key string) *preceptv1.ValidateActionRequest {
	req := refund(order, amount)
	req.Principal, req.IdempotencyKey = fmt.Sprint("Customer/", customer), key
	return req
}

// A dayOfRefunds is some decisions on seed/refunds. Order 1501, of 100.00 EUR, has a lifetime guarantee.
type dayOfRefunds struct {
	first, second, late *preceptv1.ValidateActionResponse
}

func decideRefunds(s *server) (day dayOfRefunds) {
	day.first = s.ask(refundFor(15, 1501, "30.00 EUR", "first"), allow)
	day.second = s.ask(refundFor(15, 1501, "30.00 EUR", ""), allow)
	s.ask(refundFor(15, 1501, "50.00 EUR", ""), deny)
	day.late = s.ask(refundFor(7, 1001, "10.00 EUR", ""), deny)
	s.ask(refundFor(11, 1101, "10.00 EUR", ""), deny)
	dry := refundFor(15, 1501, "1.00 EUR", "")
	dry.DryRun = true
	s.ask(dry, allow)
	return day
}

// checkQueries runs the manual's queries on a tenant that has had that day, and no other refunds.
func (day dayOfRefunds) checkQueries(a *analyst) {
	t := a.t
	t.Helper()
	var queries []string
	for _, match := range regexp.MustCompile("(?s)```cypher\n(.*?)```").FindAllStringSubmatch(neo4jManual(t), -1) {
		queries = append(queries, match[1])
	}
	if len(queries) != 5 {
		t.Fatalf("the manual has %d queries", len(queries))
	}

	var cited, got []string
	for _, f := range factsIn(day.late) {
		cited = append(cited, fmt.Sprint(f.GetNode(), " ", f.GetEdge(), " ", f.GetSource(), " ", f.GetFile(), " ", f.GetLine(), " ", f.GetRevision()))
	}
	behind := params{"decision": day.late.GetDecisionId()}
	for _, r := range a.records(queries[0], behind) {
		got = append(got, strings.ReplaceAll(fmt.Sprintf("%v %v %v %v %v %v", slices.Delete(r.Values, 2, 3)...), "<nil>", ""))
	}
	slices.Sort(cited)
	slices.Sort(got)
	if !slices.Equal(got, slices.Compact(cited)) {
		t.Errorf("the facts behind a decision are\n%q\nand its trace has\n%q", got, cited)
	}
	for _, want := range []string{"[[delivered_on 2026-03-03]] carrier facts/carrier.jsonl 2", "[[delivered_on 2026-03-05]] erp facts/erp.jsonl 9"} {
		if rows := fmt.Sprint(a.rows(queries[0], behind)); !strings.Contains(rows, "[Order/1001 <nil> "+want) {
			t.Errorf("%s lacks %s", rows, want)
		}
	}

	args := refund(1501, "30.00 EUR").GetArgsJson()
	a.expect(queries[1], params{"customer": "Customer/15"}, fmt.Sprintf("[Order/1501 [%s %[1]s]]", args))
	a.expect(queries[1], params{"customer": "Customer/11"}, "[Order/1101 []]", "[Order/1102 []]")

	ofRefunds := func(query string) []string {
		return slices.DeleteFunc(a.rows(query, nil), func(row string) bool { return !strings.HasPrefix(row, "[refunds.") })
	}
	if rules, want := ofRefunds(queries[2]), []string{"[refunds.standard#window DENY 2]", "[refunds.cap#within-total DENY 1]"}; !slices.Equal(rules, want) {
		t.Errorf("the rules that stop the most are %q, want %q", rules, want)
	}

	var allowed []any
	for _, r := range a.records(queries[3], params{"source": "erp"}) {
		if r.Values[2] == "refund.issue" {
			allowed = append(allowed, r.Values[0], r.Values[3])
		}
	}
	if want := []any{day.first.GetDecisionId(), args, day.second.GetDecisionId(), args}; !slices.Equal(allowed, want) {
		t.Errorf("the ALLOWs that read the ERP are %v, want %v", allowed, want)
	}
	a.expect(queries[3], params{"source": "carrier"}) // only the late refunds read a day of delivery

	versions := ofRefunds(queries[4])
	if want := []string{
		"[refunds.cap 4 <nil> ALLOW 3]", "[refunds.cap 4 <nil> DENY 3]", "[refunds.eu 2 <nil> DENY 1]",
		"[refunds.lifetime 1 <nil> ALLOW 3]", "[refunds.lifetime 1 <nil> DENY 1]",
		"[refunds.limit 4 3 ALLOW 3]", "[refunds.limit 4 3 DENY 3]",
		"[refunds.standard 1 <nil> ALLOW 3]", "[refunds.standard 1 <nil> DENY 3]",
	}; !slices.Equal(versions, want) {
		t.Errorf("the policy versions are\n%q, want\n%q", versions, want)
	}
}

func TestNeo4jAnswersTheManualsQueries(t *testing.T) {
	t.Parallel()
	where := onNeo4j(t)
	decideRefunds(start(t, where, "--pack", refundsPack())).checkQueries(analystOf(t, where))
}
