package e2e_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestTheCopyOutlivesAStoreThatIsDestroyedUnderLoad(t *testing.T) {
	tenanttest.Slow(t)
	t.Setenv("PRECEPT_BACKUP_KEY", "a key for copies that only tests use")
	url := t.TempDir()
	doomed := embedded(t)
	s := start(t, doomed, "--pack", shop(t, nil), "--backup", url)
	s.must("load", factsFile(t, orders(shopOrders, "100.00 EUR")))
	spent, err := s.ValidateAction(t.Context(), refund(0, "100.00 EUR"))
	if err != nil || spent.GetVerdict() != allow {
		t.Fatal(spent, err)
	}

	var mu sync.Mutex
	var received []string
	stop := keepDoing(t, 4, func(worker int) {
		if res, err := s.ValidateAction(t.Context(), refund(1+worker, "10.00 EUR")); err == nil {
			mu.Lock()
			defer mu.Unlock()
			received = append(received, res.GetDecisionId())
		}
	})
	var early string // a decision that the copy gets by itself, while the load goes on
	eventually(t, "there is load", func() bool {
		mu.Lock()
		defer mu.Unlock()
		if len(received) > 100 {
			early = received[100]
		}
		return early != ""
	})
	eventually(t, "the copy has that decision", func() bool {
		copied := regexp.MustCompile(`copy 1 is sound: (\d+) revisions`).FindStringSubmatch(s.try("verify", "--backup", url).stdout)
		if copied == nil {
			return false
		}
		size, _ := record.RevisionOf(copied[1])
		revision, _ := record.RevisionOf(early)
		return size >= revision
	})
	s.kill()
	stop()
	if err := os.RemoveAll(doomed[1]); err != nil {
		t.Fatal(err)
	}
	if o := run(t, "", slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--backup", url}, doomed)...); !strings.Contains(o.stderr, "behind the copy") {
		t.Fatalf("an empty store gave %+v", o)
	}

	where := newStorage(t)
	o := run(t, "", slices.Concat([]string{"restore", url, "--from-tenant", "default"}, where)...)
	if o.status != 0 || !strings.Contains(o.stdout, "the restored log ends at 20") {
		t.Fatalf("%+v", o)
	}
	t.Logf("%d verdicts were received; %s", len(received), o.stdout)
	restored := start(t, where, "--backup", url)
	restored.must("verify", "--against", reportedHead(o.stdout))
	for _, id := range []string{spent.GetDecisionId(), early} {
		if replay, err := restored.ReplayDecision(t.Context(), &preceptv1.ReplayDecisionRequest{DecisionId: id}); err != nil || !replay.GetSame() {
			t.Errorf("replay of %s: %v, %v", id, replay, err)
		}
	}
	restored.expect(9, "1.00 EUR", deny)
	restored.must("resume", "tenant")
	restored.expect(9, "1.00 EUR", allow)
	restored.expect(0, "1.00 EUR", deny)
}
