package erasure_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/erasure"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	mailSchema = `
sources: {erp: {feeds: ["*"], lag: 1h, fresh_for: ever}}
nodes:
  Customer: {iban: {type: string, personal: true}}
  Agent: {}
actions:
  mail: {effect: irreversible, args: {to: {type: string, personal: true}}}
  post: {effect: irreversible, args: {text: string}}
  set_iban:
    effect: reversible
    args: {of: Customer, iban: {type: string, personal: true}}
    changes: [{node: args.of, set: {iban: args.iban}}]
  pay: {effect: irreversible, args: {to: Customer}}
`
	mailPolicies = `
{policy: open, version: 1, permits: [set_iban]}
---
{policy: mail, version: 1, permits: [mail], rules: [{id: once, require: '!prior(agent, "mail").exists(d, d.args.to == args.to)', because: 'Not ${args.to} again.'}]}
---
{policy: post, version: 1, permits: [post], rules: [{id: look, require: 'args.text == ""', else: review}]}
---
{policy: pay, version: 1, permits: [pay], rules: [{id: home, require: 'args.to.iban.startsWith("DE")'}]}
`
	day = 24 * time.Hour
)

// after returns the time that is a while after noon.
func after(d time.Duration) string {
	start, _ := time.Parse(time.RFC3339, noon)
	return start.Add(d).Format(time.RFC3339)
}

func openMail(t *testing.T, s store.Store) shop {
	tt := Open(t, s, noon)
	tt.Pack(mailSchema, mailPolicies)
	tt.Facts(CoverAll, line(`"node":"Customer/7"`, `"iban":"DE-Bruno"`))
	return shop{tt, t}
}

func mail(to string) *request { return ask("mail", "", `{"to":"`+to+`"}`) }

func (s shop) retain(period string) *preceptv1.SetRetentionResponse {
	s.t.Helper()
	res, err := s.SetRetention(s.t.Context(), tenant.Admin(), &preceptv1.SetRetentionRequest{Period: period})
	s.must(err)
	return res
}

// expireAt moves the clock to a while after noon, and does what the tenant does each minute.
func (s shop) expireAt(d time.Duration) {
	s.t.Helper()
	s.SetClock(after(d))
	s.must(s.EraseExpired(s.t.Context()))
}

// expiries counts the erasures that the retention period has begun.
func (s shop) expiries() int {
	s.t.Helper()
	res, err := s.ListChanges(s.t.Context(), tenant.Admin(), &preceptv1.ListChangesRequest{})
	s.must(err)
	return len(slices.DeleteFunc(res.GetChanges(), func(c *preceptv1.AccessChange) bool {
		return !strings.Contains(c.GetSummary(), "retention period is over")
	}))
}

func (s shop) has(text string) {
	s.t.Helper()
	if len(s.holding(text)) == 0 {
		s.t.Errorf("%q is gone too soon", text)
	}
}

func TestValuesGoWhenTheirPeriodEndsAndTheProofsHold(t *testing.T) {
	s := openMail(t, NewStore(t))
	replica := shop{Open(t, s.Store, noon), t}
	allowed := replica.Expect(mail("Alice"), Allow).GetDecisionId()
	replica.Expect(mail("Alice"), Deny, "Alice")
	s.Ask(ask("mail", "", `{"to":"Alice`))
	s.Ask(&request{Action: "mail", ArgsJson: `{"to":"Alice's dry run"}`, DryRun: true})
	s.Plan(mail("Alice's plan"), ask("post", "", `{"text":"Alice's step"}`))
	s.Expect(ask("set_iban", "", `{"of":"7","iban":"FR-Alice"}`), Allow)
	_, err := s.ListOptions(t.Context(), tenant.Admin(), &preceptv1.ListOptionsRequest{Action: "mail", ArgsJson: `{"to":"Alice's option"}`})
	s.must(err)
	opened, err := s.ValidateAction(t.Context(), s.Agent("bot", "post"), ask("post", "", `{"text":"about Alice"}`))
	s.must(err)
	_, err = s.AnswerReview(t.Context(), tenant.Admin(), &preceptv1.AnswerReviewRequest{ReviewId: opened.GetDecisionId(), Reject: true, Note: "Alice objects"})
	s.must(err)
	_, err = s.SetSwitch(t.Context(), tenant.Admin(), &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "agent", Target: "bot", Stop: true, Reason: "it loops"}})
	s.must(err)
	s.SetClock(after(time.Second))
	s.Expect(mail("Carla"), Allow)
	head := s.verify(nil)

	s.retain("30d")
	s.expireAt(30*day - 2*time.Hour)
	s.has("Alice")
	s.expireAt(30 * day)
	s.lacksAlice()
	for _, stays := range []string{"Carla", "DE-Bruno", "it loops"} { // a younger decision, a fact, and a stop's reason
		s.has(stays)
	}
	s.verify(head)
	_, err = s.ExportDecision(t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: allowed})
	s.must(err)
	replica.Expect(mail("Dora"), Review, "erased") // its cache has lost the value too
}

func TestWhatExpiredGivesNoAllow(t *testing.T) {
	s := openMail(t, NewStore(t))
	keyed := mail("Alice")
	keyed.IdempotencyKey = "k"
	s.Expect(keyed, Allow)
	s.Settle(s.Expect(ask("set_iban", "", `{"of":"7","iban":"FR-Alice"}`), Allow).GetDecisionId(), "SUCCEEDED")
	pay := ask("pay", "", `{"to":"7"}`)
	s.Expect(pay, Deny)
	s.retain("15d")
	s.expireAt(15 * day)
	s.lacksAlice()

	for _, s := range []shop{s, {Open(t, s.Store, after(15*day)), t}} {
		if _, err := s.ValidateAction(t.Context(), tenant.Admin(), keyed); !errors.Is(err, commit.ErrConflict) {
			t.Errorf("a retry gave %v", err)
		}
		s.Expect(mail("Alice"), Review, "erased") // a cap by a personal value
		s.Expect(pay, Review, "erased")           // the source's older value does not come back
	}
}

// A watchedStore counts reads and scrubs.
type watchedStore struct {
	store.Store
	scans, scrubs atomic.Int32
}

func (w *watchedStore) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	if strings.HasPrefix(ranges[0].From, record.EntryPrefix) {
		w.scans.Add(1)
	}
	return w.Store.Scan(ctx, ranges...)
}

func (w *watchedStore) Scrub(context.Context) error {
	w.scrubs.Add(1)
	return nil
}

func TestValuesExpireOnceADayAndAnIdleTenantWritesNothing(t *testing.T) {
	w := &watchedStore{Store: NewStore(t)}
	s := openMail(t, w)
	s.retain("20d")
	for hour := range 6 {
		s.SetClock(after(time.Duration(hour) * time.Hour))
		s.Ask(mail("Alice"))
	}
	s.expireAt(20 * day)
	scans := w.scans.Load()
	for hour := range 24 {
		s.expireAt(20*day + time.Duration(hour)*time.Hour)
	}
	if w.scans.Load() != scans {
		t.Error("the log was read while nothing was due")
	}
	shop{Open(t, w.Store, after(20*day+23*time.Hour)), t}.expireAt(20*day + 23*time.Hour) // a restart does not start the day anew
	s.has("Alice")
	for _, days := range []time.Duration{21, 22, 50, 100} {
		s.expireAt(days * day)
		s.lacksAlice()
	}
	if s.expiries() != 2 || w.scrubs.Load() > 2 || w.scrubs.Load() == 0 { // the other process may have finished the second
		t.Errorf("%d erasures and %d scrubs, want 2 erasures with at most a scrub each", s.expiries(), w.scrubs.Load())
	}
}

func TestReplicasShareOnePeriodAndOneErasure(t *testing.T) {
	s := openMail(t, NewStore(t))
	s.Ask(mail("Alice"))
	s.retain("15d")
	replicas := []shop{s, {Open(t, s.Store, noon), t}, {Open(t, s.Store, noon), t}}
	s.retain("forever")
	replicas[1].expireAt(20 * day) // it has not heard of that yet
	s.has("Alice")

	s.SetClock(after(20 * day))
	if res := s.retain("16d"); res.GetDecisions() != 1 {
		t.Errorf("got %v, want one decision that is due", res)
	}
	var all sync.WaitGroup
	for _, replica := range replicas {
		replica.SetClock(after(20 * day))
		all.Go(func() {
			if err := errors.Join(replica.Ready(t.Context()), replica.EraseExpired(t.Context())); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	s.lacksAlice()
	res, err := replicas[2].GetRetention(t.Context(), tenant.Admin(), &preceptv1.GetRetentionRequest{})
	if err != nil || res.GetPeriod() != "16d" || res.GetErasedThrough() == 0 || s.expiries() != 1 {
		t.Errorf("got %v and %v, after %d erasures", res, err, s.expiries())
	}
}

func TestAnotherProcessFinishesAnExpiryThatWasCutShort(t *testing.T) {
	for deletions := range int32(4) {
		f := &failingStore{Store: NewStore(t)}
		s := openMail(t, f)
		for range 3 {
			s.Ask(mail("Alice"))
		}
		s.retain("15d")
		f.left.Store(deletions)
		s.SetClock(after(15 * day))
		_ = s.EraseExpired(t.Context()) // the failure may be that of the tenant's own job
		if len(s.keys(record.ErasingPrefix)) != 1 {
			t.Fatal("no erasure is pending")
		}

		restarted := shop{Open(t, f.Store, after(15*day)), t}
		s.must(restarted.ResumeErasures(t.Context()))
		restarted.lacksAlice()
		restarted.verify(nil)
		if len(restarted.keys(record.ErasingPrefix)) > 0 || restarted.expiries() != 1 {
			t.Error("the erasure is still pending, or was begun again")
		}
	}
}

func TestNothingExpiresInARestoredTenantUntilItIsResumed(t *testing.T) {
	s := openMail(t, NewStore(t))
	s.Ask(mail("Alice"))
	s.retain("15d")
	s.must(s.Store.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		return ledger.StopAfterLoss(t.Context(), s.Store, head, &storedv1.Switch{Reason: "It was restored."}, Time(t, noon).AsTime())
	}))
	s.expireAt(20 * day)
	s.has("Alice")
	s.Resume()
	s.expireAt(20 * day)
	s.lacksAlice()
}

func TestAPeriodIsDaysOrForever(t *testing.T) {
	for text, want := range map[string]string{
		"90d": "90d", "15d": "15d", "forever": "forever", "6m": "minutes or months", "6M": "minutes or months", "0": "at once or never",
		"0d": "at once or never", "14d": "at least 15d", "36501d": "hundred years", "90": "whole number of days", "": "whole number of days",
		"-90d": "whole number of days", "1.5d": "whole number of days", "1y": "whole number of days", "never": "whole number of days",
		"4294967386d": "whole number of days",
	} {
		period, err := erasure.ParsePeriod(text)
		if err == nil && period.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want %s", text, period, err, want)
		}
	}
	if _, err := erasure.ParsePeriod(erasure.Period(2 * commit.OpenFor / day).String()); err == nil {
		t.Error("a period may end while a case's approval counts")
	}
}
