//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// limitFiles makes the system refuse the server's writes past a size, as a full disk would: the last one half done.
func (s *server) limitFiles(bytes uint64) {
	rig.Check(s.t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
}

// fill asks for refunds of a cent until the disk is full. It returns the ALLOWs, and the request that failed.
func (s *server) fill(keys string) (allows []string, _ *preceptv1.ValidateActionRequest) {
	s.limitFiles(50_001)
	for {
		req := refund(0, "0.01 EUR")
		req.IdempotencyKey = fmt.Sprint(keys, len(allows))
		res, err := s.ValidateAction(s.t.Context(), req)
		if status.Code(err) == codes.Unavailable && strings.Contains(err.Error(), "the disk is full") {
			if o := s.try("whoami"); !strings.Contains(o.stderr, "the disk is full") || strings.Contains(o.stderr, "is running") {
				s.t.Errorf("a command says %q", o.stderr)
			}
			return allows, req
		}
		if res.GetVerdict() != allow {
			s.t.Fatalf("after %d refunds, got %v, %v", len(allows), res, err)
		}
		allows = append(allows, res.GetDecisionId())
	}
}

func TestAServerOutlastsAFullDisk(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	where := embedded(t)
	s := start(t, where, "--pack", shop(t, nil))
	awaitHealth := func(want healthv1.HealthCheckResponse_ServingStatus) {
		eventually(t, "the server is "+want.String(), func() bool {
			res, _ := s.health.Check(t.Context(), &healthv1.HealthCheckRequest{})
			return res.GetStatus() == want
		})
	}
	var allows []string
	retry := func(req *preceptv1.ValidateActionRequest) {
		res, err := s.ValidateAction(t.Context(), req)
		if res.GetVerdict() != allow {
			t.Fatalf("the retry gave %v, %v", res, err)
		}
		allows = append(allows, res.GetDecisionId())
	}

	allows, failed := s.fill("a")
	awaitHealth(healthv1.HealthCheckResponse_NOT_SERVING)
	s.limitFiles(unix.RLIM_INFINITY)
	awaitHealth(healthv1.HealthCheckResponse_SERVING)
	retry(failed)

	s.stop()
	s = start(t, where)
	more, failed := s.fill("b")
	allows = append(allows, more...)
	s.kill() // which leaves half a write
	s = start(t, where)
	retry(failed)

	for _, id := range allows {
		if res, err := s.ReplayDecision(t.Context(), &preceptv1.ReplayDecisionRequest{DecisionId: id}); !res.GetSame() {
			t.Fatalf("decision %s: %v %v", id, res.GetDifferences(), err)
		}
	}
	left := 100_00 - len(allows)
	s.expect(0, fmt.Sprintf("%d.%02d EUR", left/100, left%100), allow)
	s.expect(0, fmt.Sprintf("%d.%02d EUR", (left+1)/100, (left+1)%100), deny)
	s.must("verify")
}

func TestADamagedFileStopsTheServerByName(t *testing.T) {
	t.Parallel()
	where := embedded(t)
	start(t, where, "--pack", shop(t, nil)).stop()
	start(t, where).stop() // which writes a table
	tables, err := filepath.Glob(filepath.Join(where[1], "*.sst"))
	if err != nil || len(tables) == 0 {
		t.Fatal("there is no table", err)
	}
	for _, table := range tables { // a start reads only some kinds of key, and each kind has tables of its own
		data, err := os.ReadFile(table)
		rig.Check(t, err)
		data[10] ^= 1
		rig.Check(t, os.WriteFile(table, data, 0o600))
	}
	o := run(t, "", "serve", "--listen", "127.0.0.1:0", "--data", where[1])
	if o.status == 0 || !slices.ContainsFunc(tables, func(table string) bool { return strings.Contains(o.stderr, table+" is damaged") }) {
		t.Errorf("got %+v", o)
	}
}

func TestADamagedLogIsKeptOrRefusedAndWhatIsLeftCanBeRestored(t *testing.T) {
	t.Parallel()
	where := embedded(t)
	flipNewestLog := func() {
		logs, err := filepath.Glob(filepath.Join(where[1], "*.log"))
		rig.Check(t, err)
		data, err := os.ReadFile(logs[len(logs)-1])
		rig.Check(t, err)
		data[len(data)-min(len(data), 20)] ^= 1
		rig.Check(t, os.WriteFile(logs[len(logs)-1], data, 0o600))
	}
	s := start(t, where, "--pack", shop(t, nil))
	s.ask(refund(0, "60.00 EUR"), allow)
	s.stop()
	flipNewestLog()
	s = start(t, where)
	s.expect(0, "40.01 EUR", deny)
	s.ask(refund(0, "40.00 EUR"), allow)
	s.kill()
	flipNewestLog()
	for range 2 {
		if o := run(t, "", "serve", "--listen", "127.0.0.1:0", "--data", where[1]); o.status != 1 || !strings.Contains(o.stderr, "lost the last 1 of the writes") {
			t.Fatalf("got %+v", o)
		}
	}
	left := embedded(t)
	if o := run(t, "", "restore", where[1], "--data", left[1]); o.status != 0 {
		t.Fatalf("got %+v", o)
	}
	s = start(t, left)
	s.expect(0, "40.00 EUR", deny)
	s.must("resume", "tenant")
	s.expect(0, "40.00 EUR", allow)
	s.expect(0, "40.01 EUR", deny)
}
