package live

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestASourceThatIsDownOrHangsHoldsBackWhatNeedsIt(t *testing.T) {
	s := newShop(t, "  timeout: 500ms")
	s.Expect(dry(refund(1, 10)), allow)
	for _, fail := range []func(){s.proxy.Stop, s.proxy.Hang} {
		fail()
		s.heldBack(refund(1, 10), "Cannot read erp")
		s.Expect(&preceptv1.ValidateActionRequest{Action: "ping"}, allow)
		s.proxy.Resume()
		s.Expect(dry(refund(1, 10)), allow)
	}
}

func TestABatchWaitsOnceForASourceThatHangs(t *testing.T) {
	s := newShop(t, "  timeout: 200ms")
	s.proxy.Hang()
	req := &preceptv1.ValidateActionsRequest{}
	for id := range 500 { // each waiting in turn would take 100 s
		req.Requests = append(req.Requests, check(id))
	}
	res, err := s.ValidateActions(t.Context(), tenant.Admin(), req)
	s.must(err)
	for _, r := range res.GetResults() {
		if r.GetResponse().GetVerdict() != review || !strings.Contains(r.String(), "did not answer within 200ms") {
			t.Fatalf("got %v", r)
		}
	}
	if queries := s.metric("precept_source_queries_total"); queries > 1 {
		t.Errorf("it sent %v queries", queries)
	}
}

func TestObservingDoesNotLiftASourceThatIsDown(t *testing.T) {
	s := newShop(t, "")
	s.Observe(true, "check")
	s.rule("o.total < 0", allow)
	s.proxy.Stop()
	s.heldBack(check(1))
}

func TestARetryIsDecidedAnewOnceTheSourceIsBack(t *testing.T) {
	s, req := newShop(t, ""), refund(1, 10)
	req.IdempotencyKey = "k"
	s.proxy.Stop()
	s.heldBack(req)
	s.proxy.Resume()
	first := s.Expect(req, allow)
	s.proxy.Stop()
	if again := s.Expect(req, allow); again.GetDecisionId() != first.GetDecisionId() {
		t.Errorf("the key got %s, and then %s", first.GetDecisionId(), again.GetDecisionId())
	}
}

func TestAnApprovalDoesNotOutliveTheSource(t *testing.T) {
	s, req := newShop(t, ""), refund(1, 95)
	res := s.Expect(req, review)
	s.must(s.answer(res, true))
	req.ReviewId = res.GetReviewId()
	s.proxy.Stop()
	s.heldBack(req)
	s.proxy.Resume()
	s.Expect(req, allow)
}

func TestAReplicaWithNoSourcesFileAllowsNothingThatNeedsOne(t *testing.T) {
	s := newShop(t, "")
	s.Facts(`{"node":"Order/1","props":{"status":"paid","total":100},"source":"erp"}`, `{"covers":["*"],"source":"erp"}`)
	s.replica("").heldBack(refund(1, 10), "not started with a sources file")

	loadedOnly := tenanttest.OpenWith(t, s.Store, "2026-03-10", func(o *tenant.Options) { o.Clock, o.StopReading = time.Now, true })
	_, err := loadedOnly.StartSources(t.Context())
	s.must(err)
	s.proxy.Stop()
	loadedOnly.Expect(refund(1, 10), allow)
}

func TestARowThatDoesNotFitItsMapIsNotQuoted(t *testing.T) {
	s := newShop(t, "")
	s.db.Exec("alter table orders alter total type text; update orders set total = 'a secret'")
	res := s.replica(s.file).Expect(refund(1, 10), review, "does not fit the map orders")
	if strings.Contains(res.String(), "a secret") {
		t.Errorf("got %v", res)
	}
}

// withScores returns a shop with a second source, over HTTP.
func withScores(t *testing.T, settings string, handler http.HandlerFunc) *shop {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return newShop(t, fmt.Sprintf("%s\nrisk: {http: '%s', timeout: 1m, read: {Score: {get: '/{id}', map: scores, absent_on: 404}}}", settings, server.URL))
}

func TestASlowSourceHoldsNoConnectionOfAnother(t *testing.T) {
	asked, answer := make(chan bool, 1), make(chan bool)
	s := withScores(t, "  connections: 1", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/7" {
			asked <- true
			<-answer
		}
		_, _ = fmt.Fprint(w, `{"id":"7","points":1}`)
	})
	_, err := s.tryRule(`require: 'lookup("Score", o.placed_by.id).value().points == 1 && o.placed_by.orders.size() == 2'`)
	s.must(err)
	done := make(chan bool)
	go func() {
		defer close(done)
		s.Expect(check(1), allow)
	}()
	<-asked
	s.Expect(refund(1, 10), allow)
	close(answer)
	<-done
}

func TestASourceThatOnlyAShadowOrASkippedRuleReadsStopsNothing(t *testing.T) {
	s := withScores(t, "", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	const needsScore = `require: 'lookup("Score", "7").hasValue()'`
	_, err := s.tryRule("when: o.total > 50, " + needsScore)
	s.must(err)
	s.heldBack(check(1), "Cannot read risk")
	if res := s.Expect(check(3), allow); len(res.GetTrace().GetSourceReads()) != 1 {
		t.Errorf("it read %v", res.GetTrace().GetSourceReads())
	}
	_, err = s.TryPack(map[string]string{
		"schema.yaml": "pack: shadow", "policies/p.yaml": "{policy: shadow, version: 1, shadow: true, restricts: [refund], rules: [{id: r, " + needsScore + "}]}",
	})
	s.must(err)
	if res := s.Expect(refund(1, 10), allow); res.GetShadow().GetVerdict() != review {
		t.Errorf("the shadow gave %v", res.GetShadow())
	}
}

func TestAnObjectOfAnotherShapeIsNeverAnAbsence(t *testing.T) {
	for _, body := range []string{`{"error":"oops"}`, `{"id":"8","points":1}`, `<html>`, `{}`} {
		s := withScores(t, "", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/7" { // the check at the start
				w.WriteHeader(http.StatusNotFound)
				return
			}
			_, _ = fmt.Fprint(w, body)
		})
		_, err := s.tryRule(`require: '!lookup("Score", "7").hasValue()'`)
		s.must(err)
		s.heldBack(check(1), "Cannot read risk")
	}
}

func TestAnotherReplicasFileDoesNotBringBackLoadedFacts(t *testing.T) {
	s := newShop(t, "")
	s.Facts(`{"node":"Order/2","props":{"status":"paid","total":100},"source":"erp"}`, `{"covers":["*"],"source":"erp"}`)
	s.Expect(dry(refund(2, 10)), deny)
	_, err := s.replica("{}").StartSources(t.Context())
	s.must(err)
	if res := s.Ask(dry(refund(2, 10))); res.GetVerdict() == allow {
		t.Error("a server whose own file reads Order live allowed a refund of a cancelled order, on a loaded fact")
	}
}

func TestTheServersLogNamesTheColumnAndNoPersonalValue(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	s := variant{
		sql:  "alter table orders alter total type text; update orders set total = 'a secret'",
		maps: map[string]string{"orders": strings.Replace(maps["orders"], "total: {type: int}", "total: {type: int, personal: true}", 1)}, schema: []string{"total: int", "total: {type: int, personal: true}"},
	}.open(t)
	s.Expect(refund(1, 10), review)
	if strings.Contains(log.String(), "a secret") || !strings.Contains(log.String(), "total") {
		t.Errorf("it logged %s", &log)
	}
}

func TestAShadowRuleCannotHoldBackTheVerdict(t *testing.T) {
	s := newShop(t, "")
	s.db.Exec("insert into refunds values (1, 1, null)")
	s.Expect(check(1), allow)
	_, err := s.TryPack(map[string]string{
		"schema.yaml": "pack: shadow", "policies/p.yaml": "{policy: shadow, version: 1, shadow: true, restricts: [check], rules: [{id: r, require: args.order.refunds.size() < 5}]}",
	})
	s.must(err)
	s.Expect(check(1), allow)
}

func TestWaitingForAClockCountsAgainstTheTimeout(t *testing.T) {
	s := variant{
		sql:   "insert into customers select i, 'x', 0, i + 1 from generate_series(100, 110) i; update customers set boss = 100 where id = 7",
		reads: strings.Replace(reads, "* from customers", "*, clock_timestamp() + interval '600 ms' as at from customers", 1),
		maps:  map[string]string{"customers": strings.NewReplacer("columns: {", "columns: {at: {type: timestamp}, ", "props:", "valid_from: row.at, props:").Replace(maps["customers"])},
	}.open(t)
	_, err := s.tryRule("require: o.placed_by.reports_to.reports_to.reports_to.reports_to.balance == 0")
	s.must(err)
	s.replica(strings.Replace(s.file, "timeout: 1m", "timeout: 1s", 1)).heldBack(check(1), "did not answer within 1s")
}
