package cases

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestALiveDecisionIsSavedWithWhatItRead(t *testing.T) {
	bank := tenanttest.NewBank(t, "w1")
	tt := tenanttest.ReadingLive(t, bank.Files(), nil)
	pack := fstest.MapFS{}
	for name, text := range bank.Files() {
		pack[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var all []*preceptv1.ValidateActionResponse
	ask := func(req *preceptv1.ValidateActionRequest, want preceptv1.Verdict) string {
		all = append(all, tt.Expect(req, want))
		return all[len(all)-1].GetDecisionId()
	}
	ask(tenanttest.Pay("nobody", 1), tenanttest.Deny)
	ask(tenanttest.Reward("w1", 25), tenanttest.Allow)
	ask(tenanttest.Reward("w1", 1), tenanttest.Deny)
	paid := ask(tenanttest.Pay("w1", 40), tenanttest.Allow)
	ask(tenanttest.Pay("w1", 61), tenanttest.Deny)
	tt.Settle(paid, "SUCCEEDED") // and the wallet was topped up, so its answer is one from before that ALLOW
	ask(tenanttest.Pay("w1", 100), tenanttest.Allow)

	bank.Down.Store(true)
	for _, res := range all {
		saved, err := save(t, tt, res.GetDecisionId(), pack, false)
		if err != nil {
			t.Errorf("%s: %v", res.GetDecisionId(), err)
			continue
		}
		was := answers(must(Fetch(t.Context(), localLog{tt.Tenant}, res.GetDecisionId())).decision.GetTrace())
		if is := answers(saved.result.Response.GetTrace()); !slices.Equal(was, is) {
			t.Errorf("%s\nread %q\nin place of %q", saved.Text, is, was)
		}
	}
	failed := ask(tenanttest.Pay("w1", 1), tenanttest.Review)
	if _, err := save(t, tt, failed, pack, false); err == nil || !strings.Contains(err.Error(), "a live source failed") {
		t.Errorf("saving a decision that the source failed: %v", err)
	}
}
