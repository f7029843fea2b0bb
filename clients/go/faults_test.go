package precept_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const shortTimeout = 300 * time.Millisecond

func (k *cashier) expectUndecided(err error) {
	k.t.Helper()
	text := refusal(k.t, err, "Precept could not decide, so pay did not run: ").Error()
	if strings.Contains(text, k.Token) || strings.Contains(text, k.ExecutorToken) || len(text) > 400 {
		k.t.Errorf("the refusal has a token, or is long: %s", text)
	}
	k.ran(0)
}

func TestWithNoServerTheToolDoesNotRun(t *testing.T) {
	for name, impostor := range rig.Impostors() {
		t.Run(name, func(t *testing.T) {
			k := newCashier(t)
			k.Server, k.Timeout = impostor(t), shortTimeout
			k.expectUndecided(k.pay(10))
		})
	}
}

func TestAFaultAtAnyStepStopsTheTool(t *testing.T) {
	for method, amount := range map[string]int{"ValidateAction": 10, "GetReview": 60, "Redeem": 10} {
		for name, fault := range rig.Faults() {
			t.Run(method+" "+name, func(t *testing.T) {
				k := newCashier(t)
				k.Server, k.Timeout = server.Faulty(t, method, fault), shortTimeout
				k.expectUndecided(k.pay(amount, precept.Wait(time.Millisecond)))
			})
		}
	}
}

// altered is the fault that adds some fields to the server's answer, or changes them.
func altered[M proto.Message](m M, alter func(M)) rig.Fault {
	return func(_ context.Context, forward func() ([]byte, error)) ([]byte, error) {
		data, err := forward()
		if err = errors.Join(err, proto.Unmarshal(data, m)); err != nil {
			return nil, err
		}
		alter(m)
		return proto.Marshal(m)
	}
}

func TestOnlyAWholeAllowRunsTheTool(t *testing.T) {
	type first = preceptv1.ValidateActionResponse
	type second = preceptv1.RedeemResponse
	for name, fault := range map[string]rig.Fault{
		"ValidateAction with an unknown verdict": altered(&first{}, func(r *first) { r.Verdict = 9 }),
		"ValidateAction with no id":              altered(&first{}, func(r *first) { r.DecisionId = "" }),
		"ValidateAction as a dry run":            altered(&first{}, func(r *first) { r.DryRun = true }),
		"ValidateAction with no permit":          altered(&first{}, func(r *first) { r.Permit = "" }),
		"Redeem with an unknown verdict":         altered(&second{}, func(r *second) { r.Verdict = 9 }),
		"Redeem with no id":                      altered(&second{}, func(r *second) { r.DecisionId = "" }),
		"Redeem of another permit":               altered(&second{}, func(r *second) { r.PermitDecisionId = "1-00000000" }),
		"Redeem with a new obligation":           altered(&second{}, func(r *second) { r.Obligations = []*preceptv1.Obligation{{Name: "new"}} }),
	} {
		t.Run(name, func(t *testing.T) {
			k := newCashier(t)
			k.Server = server.Faulty(t, strings.Fields(name)[0], fault)
			k.expectUndecided(k.pay(10))
		})
	}
}

func TestALostReplyIsRetriedAndCountsOnce(t *testing.T) {
	for _, method := range []string{"ValidateAction", "Redeem", "ReportOutcome"} {
		t.Run(method, func(t *testing.T) {
			k := newCashier(t)
			var calls atomic.Int32
			k.Server = server.Faulty(t, method, func(_ context.Context, forward func() ([]byte, error)) ([]byte, error) {
				data, err := forward()
				if calls.Add(1) > 2 {
					return data, err
				}
				return nil, status.Error(codes.Unavailable, "the connection was lost")
			})
			rig.Check(t, k.pay(10))
			k.ran(1)
			k.Expect("ALLOW SUCCEEDED")
		})
	}
}

func TestAfterALostReplyOnlyTheCallsOwnAllowRuns(t *testing.T) {
	k := newCashier(t)
	var calls atomic.Int32
	k.ExecutorToken = ""
	k.Server = server.Faulty(t, "ValidateAction", func(_ context.Context, forward func() ([]byte, error)) ([]byte, error) {
		data, err := forward()
		if calls.Add(1)%2 == 0 {
			return data, err
		}
		return nil, status.Error(codes.Unavailable, "the connection was lost")
	})
	rig.Check(t, k.pay(10, precept.CallID("a")))
	refused(t, k.pay(10, precept.CallID("a")), "it may have run")
	k.ran(1)
}

func TestACallThatIsShedIsRetried(t *testing.T) {
	k := newCashier(t)
	busy, err := status.New(codes.ResourceExhausted, "busy").WithDetails(&errdetails.RetryInfo{})
	rig.Check(t, err)
	var calls atomic.Int32
	k.Server = server.Faulty(t, "ValidateAction", func(_ context.Context, forward func() ([]byte, error)) ([]byte, error) {
		if calls.Add(1) > 1 {
			return forward()
		}
		return nil, busy.Err()
	})
	rig.Check(t, k.pay(10))
	k.ran(1)
}

func TestAStopBeforeTheRedemptionStopsTheTool(t *testing.T) {
	k := newCashier(t)
	k.Server = server.Faulty(t, "Redeem", func(_ context.Context, forward func() ([]byte, error)) ([]byte, error) {
		k.Stop(true)
		return forward()
	})
	refused(t, k.pay(10), "Precept denied pay")
	k.ran(0)
	k.Expect("ALLOW REFUSED")
}

func TestAFailedRedemptionReleasesOnlyAnAllowThatNobodyElseHas(t *testing.T) {
	k := newCashier(t)
	k.Server = server.Faulty(t, "Redeem", rig.Answering(nil))
	k.expectUndecided(k.pay(10))
	k.expectUndecided(k.pay(10, precept.CallID("a")))
	k.Expect("ALLOW FAILED, ALLOW")
}

func TestAFailedReportDoesNotHideTheResult(t *testing.T) {
	k := newCashier(t)
	k.Server = server.Faulty(t, "ReportOutcome", rig.Answering(nil))
	rig.Check(t, k.pay(10))
	k.Expect("ALLOW")
}
