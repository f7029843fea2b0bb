package commit_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (d *fixture) reportSuccess(id, record, cost string) (*preceptv1.Outcome, error) {
	req := &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: succeeded, Record: record, Cost: cost}
	res, err := d.ReportOutcome(d.t.Context(), d.executor, req)
	return res.GetOutcome(), err
}

func TestAMissingRecordIsAddedOnceAndNeverReplaced(t *testing.T) {
	d := refundFixture(t)
	id := d.ask(d.bot, tenanttest.Refund(1, 60), allow).GetDecisionId()
	first, err := d.reportSuccess(id, "", "0.25 USD")
	d.expectError(err, codes.OK, "")
	later := d.reopened("2026-06-01T15:00:00Z")
	for _, step := range []struct {
		record, cost string
		code         codes.Code
	}{
		{"r1", "0.50 USD", codes.AlreadyExists}, {"r1", "0.25 USD", codes.OK}, {"r1", "", codes.OK}, {"", "0.25 USD", codes.OK}, {"r2", "", codes.AlreadyExists},
	} {
		_, err := later.reportSuccess(id, step.record, step.cost)
		later.expectError(err, step.code, "only a missing record can be added")
	}
	got := later.recorded(id).GetOutcomes()
	want := &preceptv1.Outcome{Status: succeeded, ReportedBy: "payments", At: first.GetAt(), Record: "r1", Revision: got[len(got)-1].GetRevision(), AddsRecord: true}
	if len(got) != 2 || !proto.Equal(got[0], first) || !proto.Equal(got[1], want) {
		t.Errorf("the outcomes are %v", got)
	}
	later.expectLeft(40)
	verified, err := later.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{})
	if err != nil || len(verified.GetFaults()) > 0 {
		t.Errorf("got %v, %v", verified, err)
	}
}

func TestNoRecordIsAddedToASuccessThatHasOneOrWasUndone(t *testing.T) {
	d := refundFixture(t)
	named := d.ask(d.bot, tenanttest.Refund(1, 10), allow).GetDecisionId()
	_, err := d.reportSuccess(named, "r1", "")
	d.expectError(err, codes.OK, "")
	_, err = d.reportSuccess(named, "r2", "")
	d.expectError(err, codes.AlreadyExists, "never changes")

	reversed := d.ask(d.bot, tenanttest.Refund(1, 60), allow).GetDecisionId()
	d.expectError(d.report(reversed, succeeded), codes.OK, "")
	d.expectError(d.report(reversed, undone), codes.OK, "")
	_, err = d.reportSuccess(reversed, "r3", "")
	d.expectError(err, codes.FailedPrecondition, "final")
	d.expectLeft(90)
}

func TestOfRecordsThatRaceOnTwoReplicasOneIsAdded(t *testing.T) {
	d := refundFixture(t)
	id := d.ask(d.bot, tenanttest.Refund(1, 60), allow).GetDecisionId()
	d.expectError(d.report(id, succeeded), codes.OK, "")
	replicas := []*fixture{d, d.reopened(noon)}
	errs := make([]error, 24)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { _, errs[i] = replicas[i%2].reportSuccess(id, fmt.Sprint("r", i%3), "") })
	}
	racers.Wait()
	got := d.recorded(id).GetOutcomes()
	if len(got) != 2 {
		t.Fatalf("the outcomes are %v", got)
	}
	for i, err := range errs {
		want := codes.AlreadyExists
		if got[1].GetRecord() == fmt.Sprint("r", i%3) {
			want = codes.OK
		}
		d.expectError(err, want, "")
	}
}

func TestAnAllowAndItsRedemptionSayHowToRunTheAction(t *testing.T) {
	d := refundFixture(t)
	if plain := d.ask(d.bot, tenanttest.Refund(1, 10), allow); plain.GetExecution() != nil {
		t.Errorf("an action that says nothing of it has %v", plain.GetExecution())
	}
	d.Pack(`actions: {note.add: {effect: reversible, record: data.0.id, runs_within: 10m}}`, `
policy: notes
version: 1
permits: [note.add]
rules: [{id: any, require: "true"}]
`)
	want := &preceptv1.Execution{RecordPath: "data.0.id", RunsBy: tenanttest.Time(t, "2026-06-01T12:10:00Z"), TimeLeft: durationpb.New(10 * time.Minute)}
	allowed, redemption := d.permit(d.bot, &request{Action: "note.add", ArgsJson: "{}"})
	if !proto.Equal(allowed.GetExecution(), want) {
		t.Errorf("the ALLOW has %v", allowed.GetExecution())
	}
	want.TimeLeft = durationpb.New(7 * time.Minute)
	if redeemed := d.reopened("2026-06-01T12:03:00Z").redeem(redemption, allow); !proto.Equal(redeemed.GetExecution(), want) {
		t.Errorf("its redemption has %v", redeemed.GetExecution())
	}
}
