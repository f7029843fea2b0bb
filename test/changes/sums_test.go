package changes

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAWithdrawalCountsOnceThroughEachState(t *testing.T) {
	b := newBank(t)
	id := b.allowed("withdraw", `"n":40`)
	b.balance(60, 100) // pending
	b.report(id, succeeded, "")
	b.balance(60, 60) // done
	b.says("core", account(`"balance":60`))
	b.balance(20, 60) // unclear: the source lags by an hour
	b.wait(time.Hour)
	b.says("core", `"covers":["Account"]`)
	b.balance(60, 60) // booked

	b.report(b.allowed("withdraw", `"n":60`), failed, "")
	b.balance(60, 60) // released
}

func TestAPendingDepositPaysForNothing(t *testing.T) {
	b := newBank(t)
	id := b.allowed("deposit", `"n":50`)
	b.expect(request("withdraw", `"n":150`), deny, "Only 100 is left")
	b.report(id, succeeded, "")
	b.expect(request("withdraw", `"n":150`), allow)
}

func TestADenialSaysWhichUnreportedChangeItRestsOn(t *testing.T) {
	b := newBank(t)
	id := b.allowed("withdraw", `"n":40`)
	for n, rests := range map[int]bool{61: true, 101: false} {
		remedy := b.expect(request("withdraw", fmt.Sprint(`"n":`, n)), deny, "Only 60 is left").GetReasons()[0].GetRemedy()
		if strings.Contains(remedy, id+", whose outcome nobody has reported") != rests {
			t.Errorf("withdrawing %d has the remedy %q", n, remedy)
		}
	}
}

func TestWhatDoesNotBookAChange(t *testing.T) {
	for name, say := range map[string]func(*bank){
		"the time of a load": func(b *bank) { b.saidAt("core", "", account(`"balance":60`)) },
		"a bare date":        func(b *bank) { b.saidAt("core", "2026-03-11", account(`"balance":60`)) }, // in Kiribati it began before the success
		"an outranked source": func(b *bank) {
			b.saidAt("cards", "2026-03-10T12:30:00Z", account(`"balance":60`))
			b.says("core", account(`"balance":60`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBank(t)
			b.did("withdraw", `"n":40`)
			b.wait(13 * time.Hour)
			say(b)
			b.balance(20, 60)
		})
	}
}

func TestASuccessIsNoEarlierThanItsReport(t *testing.T) {
	b := newBank(t)
	id, ranAt := b.allowed("withdraw", `"n":40`), tenanttest.Time(t, b.now.Format(time.RFC3339))
	b.wait(2 * time.Hour)
	b.says("core", account(`"balance":100`))
	_, err := b.ReportOutcome(t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: succeeded, At: ranAt})
	b.must(err)
	b.balance(60, 100)
}

func TestAFactIsNoLaterThanItsLoad(t *testing.T) {
	b := newBank(t)
	b.did("withdraw", `"n":40`)
	b.wait(58 * time.Minute)
	b.saidAt("core", b.now.Add(4*time.Minute).Format(time.RFC3339), account(`"balance":100`))
	b.wait(10 * time.Minute)
	b.balance(60, 100)
}

func TestALaterPeriodMakesADoneChangeUnclear(t *testing.T) {
	b := newBank(t)
	b.says("core", account(`"balance":500`)+`,"valid_from":"2026-03-10T13:00:00Z"`)
	b.did("deposit", `"n":50`)
	b.balance(150, 150)
	b.wait(time.Hour)
	b.balance(500, 550)
}

func TestAFactThatNamesTheDecisionBooksIt(t *testing.T) {
	b := newBank(t)
	first, second := b.allowed("withdraw", `"n":40`), b.did("withdraw", `"n":10`)
	b.says("core", account(`"status":"open"`)+`,"decision":"`+first+`"`)
	b.balance(50, 90) // it books only its own field
	b.says("core", account(`"balance":60`)+`,"decision":"`+first+`"`)
	b.balance(50, 60)
	b.says("core", account(`"balance":50`)+`,"decision":"`+second+`"`)
	b.balance(50, 50)
	b.saidAt("cards", "2026-03-10T11:00:00Z", account(`"balance":100`))
	b.balance(50, 100) // and only for its own source
}

func TestRunsWithinBooksWhatNobodyReported(t *testing.T) {
	b := newBank(t)
	req := request("quick_withdraw", `"n":40`)
	req.IdempotencyKey, req.WantPermit = "k", true
	req.PermitTtl = durationpb.New(time.Hour)
	res := b.expect(req, allow)
	if got := res.GetPermitExpiresAt().AsTime(); !got.Equal(b.now.Add(10 * time.Minute)) {
		t.Errorf("the permit ends at %v", got)
	}
	b.allowed("withdraw", `"n":1`)
	b.wait(69 * time.Minute)
	b.says("core", account(`"balance":60`))
	b.balance(19, 60)
	b.wait(time.Minute)
	b.says("core", account(`"balance":60`))
	b.balance(59, 60) // the other action states no runs_within
	b.expect(req, deny, "the time to run it is over")
}

func TestAnUndoneDepositIsAReverseChange(t *testing.T) {
	b := newBank(t)
	b.report(b.did("deposit", `"n":7`), undone, "")
	b.balance(100, 100) // the source has not spoken, and so never showed it
	id := b.did("deposit", `"n":50`)
	b.wait(time.Hour)
	b.says("core", account(`"balance":150`))
	b.balance(150, 150)
	b.report(id, undone, "")
	b.balance(100, 150)
	b.wait(time.Hour)
	b.says("core", account(`"balance":100`))
	b.balance(100, 100)
}

func TestARuleMustHoldBetweenTheExtremesToo(t *testing.T) {
	b := newBank(t)
	b.allowed("withdraw", `"n":30`)
	b.allowed("withdraw", `"n":30`)
	b.rule("a.balance != 70", deny)
	b.rule("a.balance != 71", allow)
	b.rule("a.balance % 10 == 0", allow)
	b.rule("math.abs(a.balance - 70) > 5", deny)
	b.rule("a.balance > 50 ? a.balance >= 70 : a.balance == 40", allow)
	for i := range 9 {
		b.allowed("deposit", fmt.Sprint(`"n":`, 100<<i))
	}
	b.rule("a.balance != 71", review, "in more ways than can be tried")
	b.rule("a.balance != 40", deny)
	b.rule("a.balance != 39 && (a.balance * 2 - 80).div(3, 0) >= 0", allow)
}

func TestFieldsVaryIndependently(t *testing.T) {
	b := newBank(t)
	b.says("core", `"node":"Account/2","props":{"balance":100,"status":"open"}`)
	b.expect(&preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"accounts":["1","2","1"],"n":10}`}, allow)
	b.balance(80, 100)
	b.between(`a.balance - lookup("Account", "2").value().balance`, -20, 10)
}

func TestManyFieldsInDoubtNeedNoSearch(t *testing.T) {
	b := newBank(t)
	var lines, ids []string
	for i := 2; i < 40; i++ {
		lines = append(lines, fmt.Sprintf(`"node":"Account/%d","props":{"balance":10,"status":"open"}`, i),
			fmt.Sprintf(`"edge":"owner","from":"Account/%d","to":"Person/ann"`, i))
		ids = append(ids, fmt.Sprintf(`"%d"`, i))
	}
	b.says("core", lines...)
	b.expect(&preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"accounts":[` + strings.Join(ids, ",") + `],"n":1}`}, allow)
	b.rule("a.owner.accounts.all(x, x.balance >= 9)", allow)
	b.rule("a.owner.accounts.filter(x, x.balance < 9).size() == 0", allow)
	b.between("a.owner.accounts.sum(x, x.balance)", 442, 480)
	b.between("a.owner.accounts.count(x, x.balance == 9)", 0, 38)
}

func TestAChangeThatDiffersBetweenReadingsIsUnknown(t *testing.T) {
	b := newBank(t)
	id := b.allowed("withdraw", `"n":40`)
	b.Observe(true, "empty")
	res := b.expect(request("empty", ""), review, "CHANGE_UNKNOWN")
	if _, err := b.AnswerReview(t.Context(), tenanttest.SecondAdmin(), &preceptv1.AnswerReviewRequest{ReviewId: res.GetReviewId(), Approve: true}); err == nil {
		t.Error("it was approved")
	}
	b.report(id, succeeded, "")
	b.did("empty", "")
	b.balance(0, 0)
}

func TestAnObservedDepositEarnsNothing(t *testing.T) {
	b := newBank(t)
	b.load(schema, policies+"---\n{policy: no, version: 1, restricts: [deposit], rules: [{id: never, require: 'false'}]}")
	b.Observe(true, "deposit")
	b.did("deposit", `"n":50`)
	b.balance(100, 150)
}

func TestAddingToAFieldWithNoValue(t *testing.T) {
	b := newBank(t)
	id := b.allowed("refund", `"amount":"40.00 EUR"`)
	b.rule("has(a.refunded)", deny)
	b.rule("!has(a.refunded)", deny)
	b.rule(`a.?refunded.orValue(money("0 EUR")) <= money("40 EUR")`, allow)
	b.rule(`a.?refunded.orValue(money("0 EUR")) < money("40 EUR")`, deny)
	b.report(id, succeeded, "")
	b.rule(`a.refunded == money("40 EUR")`, allow)
	b.allowed("refund", `"amount":"1.00 USD"`)
	b.rule(`a.refunded.amount < 1000`, review, "another currency")
}

func TestEachKeyOfAMapIsASumOfItsOwn(t *testing.T) {
	b := newBank(t)
	b.allowed("seat", `"cabin":"first","n":1`)
	b.did("seat", `"cabin":"coach","n":2`)
	b.between(`a.seats["first"]`, 0, 1)
	b.between(`a.?seats[?"coach"].orValue(0)`, 7, 7)
	b.allowed("seat", `"cabin":"roof","n":1`)
	b.rule(`"roof" in a.seats`, deny)
	b.between(`a.seats[?"roof"].orValue(0)`, -1, 0)
}

func TestSetsAndSumsOnOneField(t *testing.T) {
	b := newBank(t)
	b.did("withdraw", `"n":10`)
	id := b.allowed("reset", `"n":5`)
	b.balance(5, 90)
	b.report(id, succeeded, "")
	b.did("deposit", `"n":2`)
	b.balance(7, 7)
}

func TestARedemptionWorksOutItsChangesAgain(t *testing.T) {
	b := newBank(t)
	req := request("withdraw", `"n":100`)
	req.WantPermit = true
	b.redeem(req, b.expect(req, allow).GetPermit(), allow) // it does not count against itself
	b.balance(0, 100)

	b = newBank(t)
	req = request("empty", "")
	req.WantPermit = true
	permit := b.expect(req, allow).GetPermit()
	b.says("core", account(`"balance":120`))
	b.redeem(req, permit, deny)
	b.balance(120, 120)
}

func TestRacingWithdrawalsNeverOverdraw(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		b := newBank(t)
		tenants := []*tenanttest.Tenant{b.Tenant}
		for len(tenants) < replicas {
			tenants = append(tenants, tenanttest.Open(t, b.Store, b.now.Format(time.RFC3339)))
		}
		var allows atomic.Int32
		var racers sync.WaitGroup
		for i := range 200 {
			racers.Go(func() {
				res, err := tenants[i%replicas].ValidateAction(t.Context(), tenant.Admin(), request("withdraw", `"n":10`))
				if err != nil {
					t.Error(err)
				} else if res.GetVerdict() == allow {
					allows.Add(1)
				}
				b.Replays(res.GetDecisionId())
			})
		}
		racers.Wait()
		if allows.Load() != 10 {
			t.Errorf("%d replicas gave %d ALLOWs", replicas, allows.Load())
		}
	}
}

func TestAFieldWithNoValueIsNeverReadAsZero(t *testing.T) {
	b := newBank(t)
	b.allowed("refund", `"amount":"40.00 EUR"`)
	b.rule(`!has(a.refunded) || a.refunded > money("0 EUR")`, allow)
}

func TestADenialSaysWhatSettlesAnUnclearChange(t *testing.T) {
	b := newBank(t)
	id := b.did("withdraw", `"n":40`)
	b.says("core", account(`"balance":60`))
	remedy := b.expect(request("withdraw", `"n":60`), deny).GetReasons()[0].GetRemedy()
	if !strings.Contains(remedy, "already hold decision "+id) || !strings.Contains(remedy, "--as-of") {
		t.Errorf("the remedy is %q", remedy)
	}
}
