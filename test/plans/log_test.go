package plans

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// An overtakenStore runs something just after its next Get, which is while a plan is being judged.
type overtakenStore struct {
	store.Store
	meanwhile atomic.Pointer[func()]
}

func (s *overtakenStore) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	recs, err := s.Store.Get(ctx, keys)
	if run := s.meanwhile.Swap(nil); run != nil {
		(*run)()
	}
	return recs, err
}

// overtaken returns a tenant with a wallet, which runs something once its next plan has begun.
func overtaken(t *testing.T, meanwhile func(*tenanttest.Tenant)) *tenanttest.Tenant {
	s := &overtakenStore{Store: tenanttest.NewStore(t)}
	tenanttest.Open(t, s, today).Wallets(1)
	tt := tenanttest.Open(t, s, today) // with nothing cached
	s.meanwhile.Store(new(func() { meanwhile(tt) }))
	return tt
}

func TestAPlanThatWasOvertakenReplaysEverywhere(t *testing.T) {
	tt := overtaken(t, func(tt *tenanttest.Tenant) {
		tt.Expect(tenanttest.Pay(1, 100), allow)
		tt.Facts(`{"node":"Wallet/1","props":{"balance":"5.00 EUR"},"source":"bank"}`)
	})
	pay := tenanttest.Pay(1, 60)
	last := tt.ExpectPlan(steps{pay, tenanttest.Reward(1, 5), pay}, allow, allow, deny)[2]
	ctx, admin, id := t.Context(), tenant.Admin(), last.GetDecisionId()
	if !strings.Contains(last.GetTrace().GetPlan(), "revision 2 ") || last.GetRevision() != 7 {
		t.Fatalf("it was not overtaken: %s at revision %d", last.GetTrace().GetPlan(), last.GetRevision())
	}

	file := must(tt.ExportDecision(ctx, admin, &v1.ExportDecisionRequest{DecisionId: id})).GetBundle()
	if replay := must(must(evidence.Open("bundle", bytes.NewReader(file), nil)).Replay(ctx)); !replay.GetSame() {
		t.Errorf("its bundle: %q", replay.GetDifferences())
	}
	if explained := must(tt.ExplainDecision(ctx, admin, &v1.ExplainDecisionRequest{DecisionId: id})); !strings.Contains(fmt.Sprint(explained.GetObstacles()), "40.00 EUR") {
		t.Errorf("its explanation: %v", explained)
	}

	var saved bytes.Buffer
	must(backup.Write(&saved, func(token string) (*v1.ExportRecordsResponse, error) {
		return tt.ExportRecords(ctx, admin, &v1.ExportRecordsRequest{PageToken: token})
	}))
	into := tenanttest.NewStore(t)
	must(backup.Restore(ctx, into, "backup", &saved, time.Now()))
	restored := tenanttest.Open(t, into, today).Resume()
	restored.Replays(id)
	if faults := must(restored.VerifyLog(ctx, admin, &v1.VerifyLogRequest{})).GetFaults(); len(faults) > 0 {
		t.Errorf("verify: %q", faults)
	}
}

func TestAPlanIsJudgedAgainAfterANewPolicyOrAStop(t *testing.T) {
	for _, meanwhile := range []func(*tenanttest.Tenant){
		func(tt *tenanttest.Tenant) {
			tt.Pack(tenanttest.WalletSchema, tenanttest.WalletPolicy+"---\n{policy: none, version: 1, restricts: [pay], rules: [{id: r, require: 'false'}]}")
		},
		func(tt *tenanttest.Tenant) {
			must(tt.SetSwitch(t.Context(), tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "tenant", Stop: true}}))
		},
	} {
		overtaken(t, meanwhile).ExpectPlan(steps{tenanttest.Pay(1, 1)}, deny)
	}
}

func TestABacktestLeavesOutAPlan(t *testing.T) {
	tt := tenanttest.New(t, today).Wallets(1)
	pay := tenanttest.Pay(1, 40)
	tt.ExpectPlan(steps{pay, pay, pay}, allow, allow, deny)
	draft := `{policy: payments, version: 2, valid_from: always, permits: [pay], rules: [{id: funds, require: args.amount * 2 <= args.wallet.balance}]}`
	report := must(tt.Backtest(t.Context(), tenant.Admin(), &v1.BacktestRequest{
		Selection: &v1.Selection{DryRuns: true},
		Files:     []*v1.File{{Name: "schema.yaml", Data: []byte(tenanttest.WalletSchema)}, {Name: "policies/p.yaml", Data: []byte(draft)}},
	})).GetReport()
	if report.GetDecided() > 0 || report.GetDryRuns() != 3 {
		t.Errorf("got %v", report)
	}
	if report := must(tt.LookBack(t.Context(), tenant.Admin(), &v1.LookBackRequest{Selection: &v1.Selection{DryRuns: true}})).GetReport(); len(report.GetFlips()) > 0 {
		t.Errorf("a look-back found %v", report)
	}
}

func TestAnErasureReachesWhatALaterStepQuotes(t *testing.T) {
	tt := tenanttest.New(t, today)
	tt.Pack(tenanttest.WalletSchema, `{policy: p, version: 1, permits: [rename]}
---
{policy: q, version: 1, permits: [pay], rules: [{id: r, require: 'args.wallet.holder == ""', because: "It is ${args.wallet.holder}'s."}]}`)
	tt.Facts(tenanttest.Wallet(1))
	rename := &v1.ValidateActionRequest{Action: "rename", ArgsJson: `{"wallet":"1","holder":"Zebedee"}`}
	last := tt.ExpectPlan(steps{rename, tenanttest.Pay(1, 1)}, allow, deny)[1]
	if got := last.GetReasons()[0].GetMessage(); got != "It is Zebedee's." {
		t.Fatalf("got %q", got)
	}
	must(tt.Erase(t.Context(), tenant.Admin(), &v1.EraseRequest{Nodes: []string{"Wallet/1"}}))
	for rec, err := range tt.Store.Scan(t.Context(), store.Range{}) {
		if err != nil || bytes.Contains(rec.Body, []byte("Zebedee")) {
			t.Errorf("the record %q has it: %v", rec.Key, err)
		}
	}
	replay := must(tt.ReplayDecision(t.Context(), tenant.Admin(), &v1.ReplayDecisionRequest{DecisionId: last.GetDecisionId()}))
	if !strings.Contains(fmt.Sprint(replay.GetDifferences()), "lacks erased data") {
		t.Errorf("the replay gave %q", replay.GetDifferences())
	}
}
