package audit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestPersonalValuesLiveOnlyBesideTheLogAndCanBeErased(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1)
	tt.Pack(RefundSchema, `
policy: notes
version: 1
permits: [note]
let: {shout: args.text.upperAscii()}
rules:
  - {id: count, require: 'prior(args.order, "note").sum(d, d.args.n) < 5'}
  - {id: new, when: args.n == 2, require: '!prior(args.order, "note").exists(d, d.args.text == args.text)', because: '${shout} ${[args]}'}
  - {id: error, when: args.n == 3, require: 'date(args.text) < today || [args.order.buyer].sum(b, int(b)) > 0'}
`)
	note := func(args string) *preceptv1.ValidateActionRequest {
		return &preceptv1.ValidateActionRequest{Action: "note", ArgsJson: `{"order":"1",` + args + `}`}
	}
	ids := []string{
		tt.Expect(Refund(1, 200), Deny, "Buyer 1").GetDecisionId(),
		tt.Expect(note(`"text":"Secret","n":1`), Allow).GetDecisionId(),
		tt.Expect(note(`"text":"Secret","n":2`), Deny, "SECRET", "Secret").GetDecisionId(),
		tt.Expect(note(`"text":"Secret","n":3`), Review, "Secret").GetDecisionId(),
		tt.Expect(note(`"text":["Secret"],"n":1`), Deny, "INVALID_ARGUMENTS").GetDecisionId(),
		tt.Expect(note(`"Secret":"text","n":1`), Deny, "INVALID_ARGUMENTS", "Secret").GetDecisionId(),
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "other", ArgsJson: `"Secret"`}, Deny).GetDecisionId(),
	}

	var personal []string
	for rec, err := range tt.Store.Scan(t.Context(), store.Range{}) {
		if text := strings.ToLower(rec.Key + string(rec.Body)); err != nil {
			t.Fatal(err)
		} else if rec.Label == record.LabelPersonal {
			personal = append(personal, rec.Key)
		} else if strings.Contains(text, "secret") || strings.Contains(text, "buyer 1") {
			t.Errorf("%s %q holds a personal value", rec.Label, rec.Key)
		}
	}
	if err := tt.Store.Purge(t.Context(), personal); err != nil {
		t.Fatal(err)
	}

	tt = Open(t, tt.Store, "2026-06-02")
	for _, id := range ids {
		res, err := tt.ReplayDecision(t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: id})
		if text := strings.ToLower(res.String()); err != nil || strings.Contains(text, "secret") || strings.Contains(text, "buyer 1") ||
			!slices.ContainsFunc(res.GetDifferences(), func(d string) bool { return strings.Contains(d, "erased") }) {
			t.Errorf("after erasure, %s replays as %v, %v", id, res, err)
		}
	}
	if res, err := tt.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
		t.Errorf("verify: %v, %v", res, err)
	}
	// An erased decision still counts, and what was erased of it is unknown.
	tt.Expect(note(`"text":"Other","n":2`), Review, "erased")
	tt.Expect(note(`"text":"Other","n":4`), Allow)
	tt.Expect(note(`"text":"Other","n":0`), Deny, "notes#count")
}
