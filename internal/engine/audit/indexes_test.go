package audit_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A lossyStore does not write the links of one type, or the records of one label.
type lossyStore struct {
	store.Store
	lost string
}

func (s lossyStore) without(recs []store.Record) (kept []store.Record) {
	for _, rec := range recs {
		rec.Links = slices.DeleteFunc(slices.Clone(rec.Links), func(l store.Link) bool { return l.Type == s.lost })
		if rec.Label != s.lost {
			kept = append(kept, rec)
		}
	}
	return kept
}

func (s lossyStore) Stage(ctx context.Context, recs []store.Record) error {
	return s.Store.Stage(ctx, s.without(recs))
}

func (s lossyStore) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	return s.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		recs, head, err := build(head)
		return s.without(recs), head, err
	})
}

func TestVerifyFindsAMissingLinkOrPointer(t *testing.T) {
	for lost, want := range map[string]string{
		"nothing": "", record.LinkCounts: record.LinkCounts, record.LinkConfig: record.LinkConfig, record.LinkIncoming: record.LinkIncoming, record.LabelPointer: "a pointer",
	} {
		tt := tenanttest.Open(t, lossyStore{tenanttest.NewStore(t), lost}, "2026-06-01").Refunds(1, 2)
		tt.Pack(tenanttest.RefundSchema+`edges: {replaces: {from: Order, to: Order}}`, tenanttest.RefundPolicy)
		tt.Facts(`{"edge":"replaces","from":"Order/2","to":"Order/1","source":"erp"}`)
		id := tt.Expect(tenanttest.Refund(1, 60), tenanttest.Allow).GetDecisionId()
		call(t, tt.ReportOutcome, tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED})
		res, err := tt.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{})
		if faults := strings.Join(res.GetFaults(), "\n"); err != nil || !strings.Contains(faults, want) || (faults == "") != (want == "") {
			t.Errorf("without %s: got %q, %v", lost, faults, err)
		}
	}
}
