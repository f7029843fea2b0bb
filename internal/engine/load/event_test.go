package load_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestMain(m *testing.M) {
	if OnSharedStore() {
		SeedProperties(5, 5)
	} else {
		SeedProperties(10, 40)
	}
	m.Run()
}

func tryEvent(t *testing.T, tt *Tenant, name, payload string) (*preceptv1.Load, error) {
	res, err := tt.LoadEvent(t.Context(), tenant.Admin(), &preceptv1.LoadEventRequest{Map: name, PayloadJson: payload})
	return res.GetLoad(), err
}

func send(t *testing.T, tt *Tenant, name string, payloads ...string) (last *preceptv1.Load) {
	t.Helper()
	for _, payload := range payloads {
		var err error
		if last, err = tryEvent(t, tt, name, payload); err != nil {
			t.Fatalf("%s: %v", payload, err)
		}
	}
	return last
}

// fields returns all that is known of a node at a time, as "name=value", with ? for an unknown.
func fields(t *testing.T, tt *Tenant, node, at string) (all []string) {
	res, err := tt.GetNodeHistory(t.Context(), tenant.Admin(), &preceptv1.GetNodeHistoryRequest{Node: node, At: Time(t, at)})
	if err != nil {
		return []string{tenant.Code(err).String()}
	}
	for _, f := range res.GetFields() {
		state := map[preceptv1.ReadingState]string{preceptv1.ReadingState_READING_STATE_UNKNOWN: "?", preceptv1.ReadingState_READING_STATE_ABSENT: "none"}
		all = append(all, f.GetField()+"="+f.GetValue()+state[f.GetState()])
	}
	return all
}

func expectFields(t *testing.T, tt *Tenant, node string, want ...string) {
	t.Helper()
	got := fields(t, tt, node, now)
	for _, field := range want {
		if !slices.Contains(got, field) {
			t.Errorf("%s lacks %s: %q", node, field, got)
		}
	}
}

const lateMay = 1779235200

func stripeEvent(second int, object string) string {
	return fmt.Sprintf(`{"object":"event","id":"evt_%d","created":%d,"data":{"object":%s}}`, second, lateMay+second, object)
}

// A charge is one of 100.00 EUR. more has further keys, each after a comma.
type charge struct {
	id, status, more   string
	captured, refunded int
	disputed           bool
}

func (c charge) String() string {
	return fmt.Sprintf(`{"object":"charge","id":%q,"created":%d,"currency":"eur","amount":10000,"status":%q,"customer":"cus_1",`+
		`"captured":%t,"amount_captured":%d,"amount_refunded":%d,"disputed":%t%s}`, c.id, lateMay, c.status, c.captured > 0, c.captured, c.refunded, c.disputed, c.more)
}

func outcome(kind, id, charge, status string, amount int) string {
	return fmt.Sprintf(`{"object":%q,"id":%q,"charge":%q,"created":%d,"currency":"eur","amount":%d,"status":%q}`, kind, id, charge, lateMay, amount, status)
}

// payment draws a charge's life as its events, many of them in one second, and returns how it ends.
func payment(rt *rapid.T, id string) (events []string, c charge) {
	c, second := charge{id: id, status: "pending"}, 0
	tell := func(object any) {
		second += rapid.SampledFrom([]int{0, 0, 1, 60}).Draw(rt, "wait")
		events = append(events, stripeEvent(second, fmt.Sprint(object)))
	}
	tell(c)
	c.status = "succeeded"
	tell(c)
	c.captured, c.more = 10000, `,"refunds":{"data":[],"has_more":false}`
	tell(c)
	c.more = ""
	for i, amount := range rapid.SliceOfN(rapid.IntRange(1, 3000), 0, 2).Draw(rt, "refunds") {
		c.refunded += amount
		tell(outcome("refund", fmt.Sprint(id, "_", i), id, "pending", amount))
		tell(c)
		tell(outcome("refund", fmt.Sprint(id, "_", i), id, "succeeded", amount))
	}
	if c.disputed = rapid.Bool().Draw(rt, "disputed"); c.disputed {
		tell(outcome("dispute", id, id, "needs_response", 10000))
		tell(outcome("dispute", id, id, "lost", 10000))
	}
	return events, c
}

// shuffledWithRepeats returns each of some payloads at least once, in any order.
func shuffledWithRepeats(rt *rapid.T, payloads []string) []string {
	again := rapid.SliceOfN(rapid.SampledFrom(payloads), 0, 3).Draw(rt, "repeats")
	return rapid.Permutation(slices.Concat(payloads, again)).Draw(rt, "order")
}

// agree checks that tenants know the same of some nodes at some times.
func agree(t *testing.T, rt *rapid.T, tenants []*Tenant, nodes, times []string) {
	for _, node := range nodes {
		for _, at := range times {
			want := fields(t, tenants[0], node, at)
			for _, tt := range tenants[1:] {
				if got := fields(t, tt, node, at); !slices.Equal(got, want) {
					rt.Fatalf("%s at %s:\n%q\nand in order\n%q", node, at, got, want)
				}
			}
		}
	}
}

func TestStripeEventsGiveOneGraphInAnyOrder(t *testing.T) {
	tenants, trial := []*Tenant{New(t, now), New(t, now), New(t, now)}, 0
	rapid.Check(t, func(rt *rapid.T) {
		trial++
		id := fmt.Sprint("ch_", trial)
		events, last := payment(rt, id)
		send(t, tenants[0], "stripe-api", events...)
		send(t, tenants[1], "stripe-api", shuffledWithRepeats(rt, events)...)
		send(t, tenants[2], "stripe-api", "["+strings.Join(shuffledWithRepeats(rt, events), ",")+"]")
		agree(t, rt, tenants, []string{"Charge/" + id, "Refund/" + id + "_0", "Refund/" + id + "_1", "Dispute/" + id}, []string{"2026-03-01", now})
		expectFields(t, tenants[1], "Charge/"+id, "status=succeeded", "captured=true", fmt.Sprint("disputed=", last.disputed),
			fmt.Sprintf("refunded=%d.%02d EUR", last.refunded/100, last.refunded%100))
		if last.refunded > 0 {
			expectFields(t, tenants[1], "Refund/"+id+"_0", "status=succeeded", "charge=Charge/"+id)
		}
	})
}

func TestBODSStatementsGiveOneGraphInAnyOrder(t *testing.T) {
	tenants, trial := []*Tenant{New(t, now), New(t, now), New(t, now)}, 0
	day := func(n int) string { return fmt.Sprintf("2026-01-%02d", n) }
	rapid.Check(t, func(rt *rapid.T) {
		trial++
		var statements, days []string
		state := func(id, kind, status string, on int, details string) {
			statements = append(statements, fmt.Sprintf(
				`{"recordId":"%s%d","recordType":%q,"recordStatus":%q,"statementDate":%q,"recordDetails":{%s}}`, id, trial, kind, status, day(on), details))
		}
		state("p", "person", "new", 1, "")
		state("co", "entity", "new", 1, `"name":"Co"`)
		start, stated, share := 1, 2, 0
		statuses := []string{"new", "updated", "updated", "closed"}[:rapid.IntRange(2, 4).Draw(rt, "statements")]
		for i, status := range statuses {
			gap := rapid.IntRange(0, 3).Draw(rt, "gap")
			if i == 2 { // nothing tells which of one day's two updates is the later
				gap++
			}
			stated += gap
			if rapid.Bool().Draw(rt, "restarts") {
				start = rapid.IntRange(start, stated).Draw(rt, "start")
			}
			share = 10 * (i + 1)
			state("r", "relationship", status, stated, fmt.Sprintf(
				`"subject":"co%d","interestedParty":"p%[1]d","interests":[{"type":"shareholding","startDate":%q,"share":{"exact":%d}}]`, trial, day(start), share))
			days = append(days, day(start), day(stated))
		}
		send(t, tenants[0], "bods", statements...)
		send(t, tenants[1], "bods", shuffledWithRepeats(rt, statements)...)
		send(t, tenants[2], "bods", "["+strings.Join(shuffledWithRepeats(rt, statements), ",")+"]")
		owner := fmt.Sprint("Party/p", trial)
		for _, at := range append(days, now) {
			want := shareOf(t, tenants[0], owner, at)
			if a, b := shareOf(t, tenants[1], owner, at), shareOf(t, tenants[2], owner, at); a != want || b != want {
				rt.Fatalf("on %s the share is %q in order, %q shuffledWithRepeats and %q in one file", at, want, a, b)
			}
		}
		if got, closed := shareOf(t, tenants[1], owner, now), len(statuses) == 4; closed && got != "" || !closed && got != fmt.Sprint(share) {
			rt.Fatalf("after %q the share is %q", statuses, got)
		}
	})
}

// shareOf returns what a party holds of its one company.
func shareOf(t *testing.T, tt *Tenant, party, at string) (share string) {
	res, err := tt.GetNodeHistory(t.Context(), tenant.Admin(), &preceptv1.GetNodeHistoryRequest{Node: party, At: Time(t, at)})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range res.GetFields() {
		for _, e := range f.GetEvidence() {
			if f.GetField() == "owns" && e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_WINNER {
				share += strings.Trim(e.GetFact().GetProps()[0].GetJson(), `"`)
			}
		}
	}
	return share
}

func TestRepeatedLateAndCrossedEvents(t *testing.T) {
	tt := starter(t, "stripe-api")
	refund := func(amount string) *preceptv1.ValidateActionRequest {
		return &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: `{"charge":"ch_1","amount":"` + amount + ` EUR"}`, DryRun: true}
	}
	c := charge{id: "ch_1", status: "succeeded", captured: 8000, more: `,"refunds":{"data":[],"has_more":false}`}
	paid := stripeEvent(0, c.String())
	first := send(t, tt, "stripe-api", paid)
	if again := send(t, tt, "stripe-api", paid); !again.GetSkipped() || again.GetRevision() != first.GetRevision() {
		t.Errorf("a repeat gave %v", again)
	}
	expectFields(t, tt, "Charge/ch_1", "refunds=[]")
	tt.Expect(refund("80.00"), Allow)
	tt.Expect(refund("80.01"), Deny, "of the 80.00 EUR paid")

	late := stripeEvent(5, c.String())
	c.refunded, c.more = 3000, ""
	send(t, tt, "stripe-api", stripeEvent(9, c.String()), late)
	expectFields(t, tt, "Charge/ch_1", "refunded=30.00 EUR", "refunds=[]?")
	tt.Expect(refund("50.01"), Deny, "already refunded 30.00 EUR")

	send(t, tt, "stripe-api", stripeEvent(20, outcome("refund", "re_2", "ch_2", "succeeded", 100)))
	expectFields(t, tt, "Refund/re_2", "charge=?")
	send(t, tt, "stripe-api", stripeEvent(10, charge{id: "ch_2", status: "succeeded"}.String()))
	expectFields(t, tt, "Refund/re_2", "charge=Charge/ch_2")

	send(t, tt, "stripe-api", stripeEvent(30, outcome("dispute", "dp_1", "ch_1", "needs_response", 100)), stripeEvent(30, c.String()))
	tt.Expect(refund("1.00"), Deny, "disputed")
}

func TestAPaymentsExportKeepsWhatTheAPISaidWasCaptured(t *testing.T) {
	tt := starter(t, "stripe-payments")
	send(t, tt, "stripe-api", stripeEvent(0, charge{id: "ch_1", status: "succeeded", captured: 8000}.String()))
	file(t, tt, "stripe-payments", "id,Created (UTC),Amount,Amount Refunded,Currency,Status,Captured,Dispute Status\n"+
		"ch_1,2026-03-01 00:00,100,0,eur,Paid,true,\nch_2,2026-03-01 00:00,100,0,eur,Paid,true,", "--snapshot", "--as-of", now)
	for id, want := range map[string]preceptv1.Verdict{"ch_1": Deny, "ch_2": Allow} {
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: `{"charge":"` + id + `","amount":"100.00 EUR"}`}, want)
	}
}

func TestAnEventThatCannotBeOrdered(t *testing.T) {
	tt := New(t, now)
	for _, c := range [][3]string{
		{"shopify-orders", "{}", `has no "as_of"`}, {"stripe", "{}", "there is no map"}, {"stripe-api", " ", "the event is empty"},
		{"stripe-api", `{"object":`, "stripe-api event:1"}, {"stripe-api", stripeEvent(1e8, charge{id: "c", status: "failed"}.String()), "five minutes ahead"},
	} {
		if _, err := tryEvent(t, tt, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
	if load := send(t, tt, "stripe-api", charge{id: "ch_1", status: "failed"}.String()); !strings.Contains(fmt.Sprint(load.GetNotes()), "the latest word") {
		t.Errorf("a bare object gave %v", load)
	}
}
