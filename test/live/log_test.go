package live

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/evidence"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// exports checks that a decision's bundle replays by itself, and returns what that discloses.
func (s *shop) exports(res *preceptv1.ValidateActionResponse) *preceptv1.BundleContents {
	s.t.Helper()
	exported, err := s.ExportDecision(s.t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: res.GetDecisionId()})
	s.must(err)
	bundle, err := evidence.Open("bundle", bytes.NewReader(exported.GetBundle()), nil)
	s.must(err)
	if replay, err := bundle.Replay(s.t.Context()); err != nil || !replay.GetSame() {
		s.t.Errorf("the bundle's replay: %v %v", replay.GetDifferences(), err)
	}
	return exported.GetContents()
}

func (s *shop) verifies() {
	s.t.Helper()
	if res, err := s.VerifyLog(s.t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
		s.t.Errorf("verify: %v %v", res.GetFaults(), err)
	}
}

func TestAReplayNeedsNoSource(t *testing.T) {
	s := newShop(t, "")
	var all []*preceptv1.ValidateActionResponse
	for i := range 3 {
		all = append(all, s.Ask(refund(1, 30)), s.Ask(refund(9, 1)), s.rule(`find("Order", "status", "paid").size() == 2`, allow))
		s.db.Exec(fmt.Sprintf("insert into refunds values (%d, 1, 20)", i))
	}
	s.db.Drop()
	all = append(all, s.Expect(refund(1, 1), review))
	restarted := s.replica("")
	for _, res := range all {
		restarted.Replays(res.GetDecisionId())
		restarted.exports(res)
	}
	restarted.verifies()
}

func TestABackupHasTheAnswers(t *testing.T) {
	s := newShop(t, "")
	res := s.rule(`o.placed_by.email != ""`, allow)
	var file bytes.Buffer
	_, err := backup.Write(&file, func(token string) (*preceptv1.ExportRecordsResponse, error) {
		return s.ExportRecords(t.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token})
	})
	s.must(err)
	into := tenanttest.NewStore(t)
	_, err = backup.Restore(t.Context(), into, "backup", &file, time.Now())
	s.must(err)
	s.Tenant = open(t, into, s.file).Resume()
	s.Replays(res.GetDecisionId())
	s.Expect(check(1), allow)
	s.verifies()
	if erased, err := s.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Nodes: []string{"Customer/7"}}); err != nil || erased.GetFacts() != 1 {
		t.Errorf("erasing gave %v %v", erased, err)
	}
}

func TestABundleHasOnlyThePersonalValuesThatWereRead(t *testing.T) {
	s := newShop(t, "")
	for condition, want := range map[string]uint32{"o.placed_by.balance > 0": 0, `o.placed_by.email != ""`: 1} {
		if got := s.exports(s.rule(condition, allow)); got.GetPersonalValues() != want {
			t.Errorf("%s: %v", condition, got)
		}
	}
}

func TestAnAnswerThatHasNotChangedIsNotLoggedAgain(t *testing.T) {
	s := newShop(t, "")
	last := s.Expect(dry(withdraw(1)), allow).GetRevision()
	entriesFor := func(in *shop) uint64 {
		before := last
		last = in.Expect(dry(withdraw(1)), allow).GetRevision()
		return last - before
	}
	if same, onReplica := entriesFor(s), entriesFor(s.replica(s.file)); same != 1 || onReplica != 1 {
		t.Errorf("the same rows took %d entries, and %d on a replica", same, onReplica)
	}
	s.db.Exec("update customers set email = 'new@example.com'")
	if changed := entriesFor(s); changed != 2 {
		t.Errorf("a new personal value took %d entries", changed)
	}
}

func TestErasureReachesEveryAnswerAndTheNextIsLoggedWhole(t *testing.T) {
	s := newShop(t, "  max_age: 1h")
	replica := s.replica(s.file)
	const isZebedee = `o.placed_by.email.startsWith("zeb" + "edee")`
	first := s.rule(isZebedee, allow)
	replica.Expect(check(1), allow)
	s.db.Exec("update customers set balance = 1")
	s.Expect(withdraw(1), allow)
	res, err := s.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Nodes: []string{"Order/1"}, Follow: []string{"placed_by"}})
	s.must(err)
	if res.GetFacts() != 2 {
		t.Errorf("it erased %v", res)
	}
	for rec, err := range s.Store.Scan(t.Context(), store.Range{}) {
		s.must(err)
		if bytes.Contains(rec.Body, []byte("zebedee")) {
			t.Errorf("the record %q has it", rec.Key)
		}
	}
	if replay, err := s.ReplayDecision(t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: first.GetDecisionId()}); err != nil || replay.GetSame() {
		t.Errorf("the replay gave %v %v", replay.GetDifferences(), err)
	}
	replica.Expect(check(1), allow)
	s.Expect(check(1), allow)
	s.verifies()
}

func TestABacktestHasOnlyWhatEachDecisionRead(t *testing.T) {
	s := newShop(t, "")
	s.Expect(withdraw(1), allow) // another decision's read of the customer
	res := s.Expect(refund(1, 10), allow)
	s.db.Exec("update orders set total = 1000")
	for condition, want := range map[string]string{"args.order.total > 100": "VERDICT_DENY", "args.order.placed_by.balance > 0": "was not made for this decision"} {
		backtest, err := s.Backtest(t.Context(), tenant.Admin(), &preceptv1.BacktestRequest{Files: []*preceptv1.File{
			{Name: "schema.yaml", Data: []byte("pack: draft")},
			{Name: "policies/p.yaml", Data: []byte("{policy: draft, version: 1, restricts: [refund], rules: [{id: r, require: " + condition + "}]}")},
		}})
		s.must(err)
		if flips := fmt.Sprint(backtest.GetReport().GetFlips()); !strings.Contains(flips, res.GetDecisionId()) || !strings.Contains(flips, want) {
			t.Errorf("%s: %v", condition, backtest)
		}
	}
	if back, err := s.LookBack(t.Context(), tenant.Admin(), &preceptv1.LookBackRequest{}); err != nil || len(back.GetReport().GetFlips()) > 0 {
		t.Errorf("the look-back gave %v %v", back, err)
	}
}

func TestALateAboutLinksEarlierDecisionsByTheirOwnReads(t *testing.T) {
	s, files := newShop(t, ""), packFiles()
	s.Expect(refund(1, 10), allow)
	s.Expect(refund(3, 1), allow)
	files["schema.yaml"] = strings.Replace(schema, "    record: id", "    record: id\n    about: [args.order.placed_by]", 1)
	files["policies/cap.yaml"] = `{policy: cap, version: 1, restricts: [refund], rules: [{id: r, require: 'prior(args.order.placed_by, "refund").size() < 2'}]}`
	_, err := s.TryPack(files)
	s.must(err)
	s.Expect(refund(1, 10), allow)
	s.Expect(refund(1, 10), deny)
}
