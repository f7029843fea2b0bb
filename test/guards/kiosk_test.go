package guards

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var kioskServer rig.Server

func TestMain(m *testing.M) { kioskServer.Main(m, "kiosk") }

type refuel struct {
	Line string `json:"line"`
	GB   int    `json:"gb,omitempty"`
}

// A kiosk guards a tool that counts its runs, and notes what its customer is shown.
type kiosk struct {
	*rig.Kiosk
	t     *testing.T
	runs  int
	shown []string
}

func newKiosk(t *testing.T) *kiosk {
	t.Parallel()
	return &kiosk{Kiosk: kioskServer.Kiosk(t), t: t}
}

func (k *kiosk) refuel(gb int, options ...precept.Option) *precept.Refusal {
	_, err := precept.Guard(k.Client(), "refuel", func(context.Context, refuel) (int, error) {
		k.runs++
		return gb, nil
	})(k.t.Context(), refuel{k.Line, gb}, options...)
	refusal, _ := errors.AsType[*precept.Refusal](err)
	return refusal
}

func (k *kiosk) answers(answer func(precept.Confirmation) (bool, error)) precept.Option {
	return precept.AskCustomer(func(_ context.Context, c precept.Confirmation) (bool, error) {
		if c.Principal != k.Customer {
			k.t.Errorf("%s is asked, want %s", c.Principal, k.Customer)
		}
		k.shown = append(k.shown, c.Text)
		return answer(c)
	})
}

func yes(precept.Confirmation) (bool, error) { return true, nil }

// expect checks a call's refusal, which is "" where the tool has run, and the prices that the customer has seen.
func (k *kiosk) expect(r *precept.Refusal, want string, prices ...string) {
	k.t.Helper()
	switch {
	case want == "" && (r != nil || k.runs != 1):
		k.t.Errorf("the tool ran %d times, and the refusal is %v", k.runs, r)
	case want != "" && (r == nil || k.runs != 0 || !strings.Contains(r.Error(), want) || strings.Contains(r.Error(), "a GB")):
		k.t.Fatalf("the tool ran %d times, and the refusal is %v; want %q", k.runs, r, want)
	}
	if !slices.EqualFunc(k.shown, prices, func(text, price string) bool { return text == k.Question(price) }) {
		k.t.Errorf("the customer saw %q, want the prices %q", k.shown, prices)
	}
}

func TestAYesRunsTheToolOnce(t *testing.T) {
	k := newKiosk(t)
	k.expect(k.refuel(1, k.answers(yes), precept.CallID("1")), "", "2.00")
	if k.refuel(1, k.answers(yes), precept.CallID("1")) == nil {
		t.Error("a replay was not refused")
	}
	k.expect(nil, "", "2.00")
}

func TestANoRunsNothingEvenIfTheRulesHaveSinceAllowedIt(t *testing.T) {
	k := newKiosk(t)
	r := k.refuel(1, k.answers(func(precept.Confirmation) (bool, error) {
		k.SetPrice("0.00")
		return false, nil
	}))
	k.expect(r, "The customer declined", "2.00")
	c, err := k.Client().GetConfirmation(t.Context(), r.DecisionID)
	if err != nil || !r.Declined || c.Status != preceptv1.ReviewStatus_REVIEW_STATUS_REJECTED {
		t.Errorf("the case is %v, %v", c, err)
	}
}

func TestAFailureToAskLeavesTheCaseOpen(t *testing.T) {
	k := newKiosk(t)
	r := k.refuel(1, k.answers(func(c precept.Confirmation) (bool, error) { return true, errors.New(c.Text) }))
	k.expect(r, "the customer gave no answer", "2.00")
	k.expect(k.refuel(1, k.answers(yes), precept.Approval(r.ReviewID)), "", "2.00", "2.00")
}

func TestOnlyAConfirmerAsks(t *testing.T) {
	k := newKiosk(t)
	host := k.ExecutorToken
	for token, want := range map[string]string{"": "PRECEPT_CONFIRMER_TOKEN", k.Token: "PRECEPT_CONFIRMER_TOKEN", k.MuteExecutor: "could not be asked"} {
		k.ExecutorToken, k.ConfirmerToken = "", token
		k.expect(k.refuel(1, k.answers(yes)), want)
	}
	k.ExecutorToken, k.ConfirmerToken = k.MuteExecutor, host
	k.expect(k.refuel(1, k.answers(yes)), "", "2.00")
}

func TestAHostMayConfirmBetweenTwoCalls(t *testing.T) {
	k := newKiosk(t)
	r := k.refuel(1)
	k.expect(r, "refuel needs the customer's confirmation (review "+r.ReviewID+"): This host cannot ask for it.")
	c, err := k.Client().GetConfirmation(t.Context(), r.ReviewID)
	rig.Check(t, err)
	for _, text := range []string{"", "Pay nothing?"} {
		other := c
		other.Text = text
		if _, err := k.Client().ConfirmReview(t.Context(), other, true); err == nil {
			t.Errorf("a yes to %q was taken", text)
		}
	}
	_, err = k.Client().ConfirmReview(t.Context(), c, true)
	rig.Check(t, err)
	k.expect(k.refuel(1, precept.Approval(r.ReviewID)), "")
}

func TestANewPriceIsAskedAgainButNotForEver(t *testing.T) {
	k := newKiosk(t)
	k.expect(k.refuel(1, k.answers(func(precept.Confirmation) (bool, error) {
		k.SetPrice(fmt.Sprint(2+len(k.shown), ".00"))
		return true, nil
	})), "keeps changing", "2.00", "3.00", "4.00")
	k.shown = nil
	k.expect(k.refuel(1, k.answers(func(precept.Confirmation) (bool, error) {
		k.SetPrice("9.00")
		return true, nil
	})), "", "5.00", "9.00")
}

func TestAConfirmedCaseStillWaitsForItsReviewer(t *testing.T) {
	k := newKiosk(t)
	r := k.refuel(6, k.answers(yes))
	k.expect(r, "refuel needs a person's approval (review "+r.ReviewID+"): That is a lot.", "2.00")
	k.expect(k.refuel(6, k.answers(yes), precept.Approval(r.ReviewID)), "That is a lot.", "2.00")
	k.expect(k.refuel(6, precept.Approval(r.ReviewID)), "needs a person's approval", "2.00")
	k.Answer(r.ReviewID, true)
	k.expect(k.refuel(6, k.answers(yes), precept.Approval(r.ReviewID)), "", "2.00")
}

func TestAPriceThatChangesDuringTheWaitIsAskedAgain(t *testing.T) {
	k := newKiosk(t)
	asked, done := make(chan string), make(chan *precept.Refusal)
	go func() {
		done <- k.refuel(6, precept.Wait(patience), k.answers(func(c precept.Confirmation) (bool, error) {
			asked <- c.ReviewID
			return true, nil
		}))
	}()
	for range 2 {
		id := <-asked
		rig.Eventually(t, "the yes is relayed", func() bool {
			c, err := k.Client().GetConfirmation(t.Context(), id)
			return err == nil && c.Answered
		})
		k.SetPrice("3.00")
		k.Answer(id, true)
	}
	k.expect(<-done, "", "2.00", "3.00")
}

func TestAPlanReservesNothing(t *testing.T) {
	k := newKiosk(t)
	resume := precept.Step{Action: "resume", Args: refuel{Line: k.Line}}
	for range 2 {
		got, err := k.Client().ValidatePlan(t.Context(), resume, resume, precept.Step{Action: "refuel", Args: refuel{k.Line, 1}}, precept.Step{})
		rig.Check(t, err)
		if got[0].WouldGet != tenanttest.Allow || got[1].WouldGet != tenanttest.Deny || !got[2].Reasons[0].GetConfirm() || got[3].WouldGet == tenanttest.Allow {
			t.Errorf("got %v", got)
		}
	}
}

func TestOptionsComeInPages(t *testing.T) {
	k := newKiosk(t)
	k.SetLine(k.Line+"2", "0.00")
	var got []string
	for option, err := range k.Client().AllOptions(t.Context(), &preceptv1.ListOptionsRequest{PageSize: 1}) {
		rig.Check(t, err)
		got = append(got, fmt.Sprint(option.GetAction(), " ", option.GetOutlook()))
	}
	if want := "[refuel OUTLOOK_NEEDS_REVIEW refuel OUTLOOK_OPEN resume OUTLOOK_OPEN resume OUTLOOK_OPEN]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
