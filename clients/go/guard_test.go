package precept_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var server rig.Server

func TestMain(m *testing.M) { server.Main(m, "testdata/till", "../../seed/refunds") }

type payment struct {
	Amount int         `json:"amount"`
	Serial json.Number `json:"serial,omitempty"`
	Tags   []string    `json:"tags,omitempty"`
	Unseen string      `json:"-"`
}

// A cashier is an agent with a tool that counts its runs.
type cashier struct {
	*rig.Agent
	t    *testing.T
	runs atomic.Int32
	fail error
}

func newCashier(t *testing.T) *cashier {
	t.Parallel()
	return &cashier{Agent: server.Agent(t, "*"), t: t}
}

func (k *cashier) pay(amount int, options ...precept.Option) error {
	_, err := precept.Guard(k.Client(), "pay", func(context.Context, payment) (string, error) {
		k.runs.Add(1)
		return "paid", k.fail
	})(k.t.Context(), payment{Amount: amount}, options...)
	return err
}

func (k *cashier) ran(want int32) {
	k.t.Helper()
	if got := k.runs.Load(); got != want {
		k.t.Errorf("the tool ran %d times, want %d", got, want)
	}
}

func refusal(t *testing.T, err error, text string) *precept.Refusal {
	t.Helper()
	r, is := errors.AsType[*precept.Refusal](err)
	if !is || !strings.Contains(r.Error(), text) {
		t.Fatalf("got %v, want a refusal with %q", err, text)
	}
	return r
}

func refused(t *testing.T, err error, text string) {
	t.Helper()
	_ = refusal(t, err, text)
}

func TestTheAllowedCallRunsOnceAndTheDeniedNever(t *testing.T) {
	k := newCashier(t)
	rig.Check(t, k.pay(10))
	r := refusal(t, k.pay(101), "Precept denied pay: That is too much. Pay less.")
	if r.Verdict != preceptv1.Verdict_VERDICT_DENY || r.DecisionID != k.Decisions()[1].GetDecisionId() || r.Reasons[0].GetRule() != "pay#most" {
		t.Errorf("got %#v", r)
	}
	k.ran(1)
	k.Expect("ALLOW SUCCEEDED, DENY")
}

func TestTheReviewedCallRunsOnlyAfterApproval(t *testing.T) {
	k := newCashier(t)
	id := refusal(t, k.pay(60), "pay needs a person's approval (review ").ReviewID
	refused(t, k.pay(60, precept.Approval(id), precept.Wait(100*time.Millisecond)), "(review "+id+"): That is a lot.")
	k.Answer(id, true)
	refused(t, k.pay(61, precept.Approval(id)), "another request")
	k.ran(0)
	rig.Check(t, k.pay(60, precept.Approval(id)))
	refused(t, k.pay(60, precept.Approval(id)), "has been used")
	k.ran(1)
}

func TestWaitingRefreshesAndAsksAgain(t *testing.T) {
	for _, approve := range []bool{true, false} {
		t.Run(fmt.Sprint(approve), func(t *testing.T) {
			k, refreshed, done := newCashier(t), 0, make(chan error)
			go func() {
				done <- k.pay(60, precept.Wait(time.Minute), precept.Refresh(func(context.Context, json.RawMessage) error { refreshed++; return nil }))
			}()
			id := k.Review()
			k.ran(0)
			k.Answer(id, approve)
			err := <-done
			if approve {
				rig.Check(t, err)
				k.ran(1)
			} else {
				refused(t, err, "A reviewer rejected")
				k.ran(0)
			}
			if refreshed != 2 {
				t.Errorf("refreshed %d times, want 2", refreshed)
			}
		})
	}
}

func TestAFailedRefreshAsksNothing(t *testing.T) {
	k, down := newCashier(t), errors.New("the ERP is down")
	if err := k.pay(1, precept.Refresh(func(context.Context, json.RawMessage) error { return down })); !errors.Is(refusal(t, err, "so pay did not run"), down) {
		t.Errorf("got %v", err)
	}
	k.ran(0)
	k.Expect("")
}

func TestACallThatComesAgainDoesNotRunAgain(t *testing.T) {
	k := newCashier(t)
	k.fail = errors.New("timed out") // so that no outcome settles it
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { _ = k.pay(10, precept.CallID("call_0")) })
	}
	all.Wait()
	k.ran(1)
	k.fail = nil
	rig.Check(t, k.pay(11, precept.CallID("call_0")))
	k.Expect("ALLOW, ALLOW SUCCEEDED")
}

func TestACallThatMayHaveRunSaysSo(t *testing.T) {
	k := newCashier(t)
	k.fail = errors.New("timed out")
	with, without := k.ExecutorToken, ""
	for i, tokens := range [][2]string{{with, with}, {without, without}, {without, with}} {
		for _, k.ExecutorToken = range tokens {
			err := k.pay(10, precept.CallID(fmt.Sprint(i)))
			if !errors.Is(err, k.fail) && !refusal(t, err, "it may have run").MayHaveRun {
				t.Errorf("got %#v", err)
			}
		}
	}
	k.ran(3)
	k.Expect("ALLOW, ALLOW, ALLOW")
}

func TestACallThatComesAgainFindsItsApproval(t *testing.T) {
	k := newCashier(t)
	id := refusal(t, k.pay(60, precept.CallID("a")), "approval").ReviewID
	refused(t, k.pay(60, precept.CallID("a")), id)
	k.Answer(id, true)
	rig.Check(t, k.pay(60, precept.CallID("a")))
	refused(t, k.pay(60, precept.CallID("a")), "Precept denied")
	k.ran(1)
}

func TestTwoTasksMayUseOneCallID(t *testing.T) {
	k := newCashier(t)
	tasks := preceptv1.NewAccessServiceClient(k.Client().Conn())
	for range 2 {
		task, err := tasks.CreateTaskCredential(t.Context(), &preceptv1.CreateTaskCredentialRequest{Principal: "Customer/7", Actions: []string{"pay"}})
		rig.Check(t, err)
		k.Token = task.GetToken()
		rig.Check(t, k.pay(10, precept.CallID("call_0")))
	}
	k.Expect("ALLOW SUCCEEDED, ALLOW SUCCEEDED")
}

func TestWithNoExecutorEachRunCounts(t *testing.T) {
	k := newCashier(t)
	k.ExecutorToken = ""
	for range 3 {
		rig.Check(t, k.pay(10))
	}
	refused(t, k.pay(10), "Three are enough.")
	k.Expect("ALLOW, ALLOW, ALLOW, DENY")
	_, err := k.Client().Authorize(t.Context(), "launch", []byte("{}"))
	refused(t, err, "set PRECEPT_EXECUTOR_TOKEN")
}

func TestOnlyNoEffectReleasesTheCount(t *testing.T) {
	k := newCashier(t)
	for _, k.fail = range []error{errors.New("timed out"), fmt.Errorf("declined: %w", precept.ErrNoEffect)} {
		if err := k.pay(10); !errors.Is(err, k.fail) {
			t.Errorf("got %v, want %v", err, k.fail)
		}
	}
	k.Expect("ALLOW, ALLOW FAILED")
}

func TestAnInnerToolsNoEffectDoesNotReleaseTheOuter(t *testing.T) {
	k := newCashier(t)
	k.fail = precept.ErrNoEffect
	_, err := precept.Guard(k.Client(), "pay", func(context.Context, payment) (string, error) {
		return "", fmt.Errorf("paid one, and not the other: %w", k.pay(10))
	})(t.Context(), payment{Amount: 1})
	if !errors.Is(err, precept.ErrNoEffect) {
		t.Errorf("got %v", err)
	}
	k.Expect("ALLOW, ALLOW FAILED")
}

func TestTheToolGetsWhatPreceptSawAndSaysWhatItMade(t *testing.T) {
	k := newCashier(t)
	sent := payment{Amount: 1, Serial: "9007199254740993.10", Tags: []string{"<a>"}, Unseen: "x"}
	got, err := precept.Guard(k.Client(), "pay", func(ctx context.Context, p payment) (string, error) {
		precept.Produced(ctx, "p-1", "0.0042 USD")
		return fmt.Sprint(p), nil
	}, precept.Refresh(func(_ context.Context, args json.RawMessage) error {
		sent.Tags[0] = "changed"
		clear(args)
		return nil
	}))(t.Context(), sent)
	rig.Check(t, err)
	if got != "{1 9007199254740993.10 [<a>] }" {
		t.Errorf("the tool got %s", got)
	}
	d := k.Decisions()[0]
	o, digest := d.GetOutcomes()[0], fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(`"`+got+`"`)))
	if d.GetArgsJson() != `{"amount":1,"serial":9007199254740993.10,"tags":["<a>"]}` || o.GetRecord() != "p-1" || o.GetCost() != "0.0042 USD" || o.GetResultDigest() != digest {
		t.Errorf("the log has %s, %v", d.GetArgsJson(), o)
	}
}

func TestTheHalvesWorkApart(t *testing.T) {
	k := newCashier(t)
	clearance, err := k.Client().Authorize(t.Context(), "launch", []byte("{}"))
	rig.Check(t, err)
	k.Token = ""
	rig.Check(t, k.Client().Report(t.Context(), clearance.DecisionID, precept.Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}))
	k.Expect("ALLOW SUCCEEDED")
}

func TestARecordThatMayBeOnItsWayIsWorthARetry(t *testing.T) {
	k := newCashier(t)
	_, err := k.Client().Authorize(t.Context(), "refund.issue", []byte(`{"order":"none","amount":"1.00 EUR"}`), precept.Principal("Customer/7"))
	refused(t, err, "It may be worth trying again.")
}
