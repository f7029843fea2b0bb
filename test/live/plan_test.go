package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

type steps = []*preceptv1.ValidateActionRequest

func TestAPlansStepsAreDoneOnTopOfOneRead(t *testing.T) {
	s := newShop(t, "")
	s.db.Exec("insert into refunds values (1, 1, 10)")
	planned := s.ExpectPlan(steps{refund(1, 60), refund(1, 60), withdraw(-50), withdraw(150), withdraw(1), refund(1, 30)}, allow, deny, allow, allow, deny, allow)
	for _, res := range planned {
		if got, first := res.GetTrace().GetSourceReads()[0], planned[0].GetTrace().GetSourceReads()[0]; got.String() != first.String() {
			t.Errorf("one step read %v, and the first %v", got, first)
		}
	}
	s.Expect(refund(1, 90), allow)
	s.proxy.Stop()
	s.replica("").Replays(planned[5].GetDecisionId())
	s.exports(planned[5])
	s.verifies()
}

func TestALongPlanTakesFewRounds(t *testing.T) {
	s := newShop(t, "")
	s.db.Exec("insert into orders select id, 7, 'paid', 100, null from generate_series(101, 150) id")
	var plan steps
	var want []preceptv1.Verdict
	for i := range 50 {
		plan, want = append(plan, refund(101+i, 60), refund(101+i, 60)), append(want, allow, deny)
	}
	s.ExpectPlan(plan, want...)
}

func TestASourceThatIsDownHoldsBackOnlyTheStepsThatNeedIt(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }))
	defer down.Close()
	s := newShop(t, fmt.Sprintf("risk:\n  http: %s\n  read: {Score: {get: '/{id}', map: scores}}", down.URL))
	_, err := s.TryPack(map[string]string{
		"schema.yaml":     "pack: scores\nactions: {score: {effect: read, args: {score: Score}}}",
		"policies/p.yaml": "{policy: scores, version: 1, permits: [score], rules: [{id: r, require: args.score.points > 0}]}",
	})
	s.must(err)
	s.ExpectPlan(steps{action("score", `{"score":"1"}`), refund(1, 60), refund(1, 60)}, review, allow, deny)
}
