package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A backupFile is a backup's path, and the head that was reported for it.
type backupFile struct{ path, head string }

func reportedHead(output string) string {
	_, head, _ := strings.Cut(output, "the head is ")
	return strings.TrimSpace(head)
}

func (s *server) backUp() backupFile {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "backup")
	return backupFile{path, reportedHead(s.must("backup", path))}
}

func restore(t *testing.T, file backupFile, to storage) {
	t.Helper()
	if o := run(t, "", slices.Concat([]string{"restore", file.path}, to)...); o.status != 0 || file.head == "" || reportedHead(o.stdout) != file.head {
		t.Fatalf("restoring %s gave %+v", file.head, o)
	}
}

func (f backupFile) read(t *testing.T) []byte {
	data, err := os.ReadFile(f.path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// backUpWhileBusy takes a backup of several pages while a server with the help desk's pack decides and loads.
func backUpWhileBusy(t *testing.T, s *server) backupFile {
	var tickets strings.Builder
	for i := range 2100 {
		fmt.Fprintf(&tickets, `{"node":"Ticket/old%d","props":{"status":"closed"},"source":"erp"}`+"\n", i)
	}
	s.must("load", factsFile(t, tickets.String()))
	fresh := factsFile(t, `{"node":"Ticket/new","props":{"status":"new","caller":"Private"},"source":"erp"}`)
	var loads atomic.Int64
	stop := keepDoing(t, 2, func(worker int) {
		if worker == 0 {
			if o := s.try("load", fresh); o.status != 0 {
				t.Errorf("%+v", o)
			}
			loads.Add(1)
		} else if _, err := s.ValidateAction(t.Context(), &preceptv1.ValidateActionRequest{Action: "ticket.touch", ArgsJson: `{"ticket":"1"}`}); err != nil {
			t.Error(err)
		}
	})
	defer stop()
	eventually(t, "the server is busy", func() bool { return loads.Load() > 0 })
	file, before := s.backUp(), loads.Load()
	eventually(t, "the log has outgrown the backup", func() bool { return loads.Load() > before+1 || t.Failed() })
	return file
}

func TestSharedStoreTakesATenantAndGivesItBack(t *testing.T) {
	t.Parallel()
	shared, last := onShared(t), embedded(t)
	origin := start(t, embedded(t), "--pack", refundsPack(), "--pack", helpDeskPack(t))
	day := decideRefunds(origin)
	origin.checkHelpDesk() // so that the backup has decisions with personal values
	file := backUpWhileBusy(t, origin)
	origin.must("verify", "--against", file.head)

	neighbour := start(t, onShared(t), "--pack", shop(t, nil))
	stop := keepDoing(t, 1, func(int) { neighbour.expect(0, "100.00 EUR", allow) })
	restore(t, file, shared)
	stop()
	neighbour.must("verify")
	if tenanttest.SharedKind() == tenanttest.Neo4jKind {
		day.checkQueries(analystOf(t, shared))
	}

	second := start(t, shared)
	again := second.backUp()
	restore(t, again, last)
	third := start(t, last)
	third.must("verify", "--against", again.head)

	for _, s := range []*server{second, third} {
		s.must("resume", "tenant")
		for _, res := range []*preceptv1.ValidateActionResponse{day.first, day.second, day.late} {
			replay, err := s.ReplayDecision(t.Context(), &preceptv1.ReplayDecisionRequest{DecisionId: res.GetDecisionId()})
			if err != nil || !replay.GetSame() || !proto.Equal(replay.GetRecorded().GetTrace(), res.GetTrace()) {
				t.Errorf("replay of %s: %v, %v", res.GetDecisionId(), replay, err)
			}
		}
		for _, search := range []*preceptv1.ListDecisionsRequest{{Node: "Customer/15"}, {Action: "queue.close"}, {Verdict: deny}} {
			want, _ := origin.ListDecisions(t.Context(), search)
			if got, err := s.ListDecisions(t.Context(), search); err != nil || len(got.GetDecisions()) == 0 || !proto.Equal(got, want) {
				t.Errorf("%v: got %v, %v; want %v", search, got, err, want)
			}
		}
		if repeat := s.ask(refundFor(15, 1501, "30.00 EUR", "first"), deny); !strings.Contains(repeat.String(), day.first.GetDecisionId()) {
			t.Errorf("a key that was bound to %v gave %v", day.first, repeat)
		}
		if _, err := s.ValidateAction(t.Context(), refundFor(15, 1501, "1.00 EUR", "first")); status.Code(err) != codes.AlreadyExists {
			t.Errorf("reusing a key gave %v", err)
		}
		s.ask(refundFor(15, 1501, "40.01 EUR", ""), deny)
		s.ask(refundFor(15, 1501, "40.00 EUR", ""), allow)
		s.checkHelpDesk()
		s.must("verify", "--against", file.head)
	}
}

func TestABackupTakenWhileServingRestoresThroughAPipe(t *testing.T) {
	t.Parallel()
	s, to := start(t, newStorage(t), "--pack", shop(t, nil)), newStorage(t)
	s.ask(refund(0, "60.00 EUR"), allow)
	piped := s.try("backup", "-")
	flags := slices.Concat([]string{"restore", "-"}, to)
	if o := run(t, piped.stdout[:len(piped.stdout)/2], flags...); o.status != 1 || !strings.Contains(o.stderr, "standard input is damaged or cut short") {
		t.Errorf("half of a backup gave %+v", o)
	}
	if o := run(t, piped.stdout, flags...); o.status != 0 || reportedHead(o.stdout) != reportedHead(piped.stderr) || !strings.Contains(o.stderr, "precept resume tenant") {
		t.Errorf("the backup said %s, and the restore %+v", piped.stderr, o)
	}
	if o := run(t, piped.stdout, flags...); o.status != 1 || !strings.Contains(o.stderr, "a restore replaces nothing") {
		t.Errorf("a second restore gave %+v", o)
	}
	restored := start(t, to)
	restored.expect(0, "40.00 EUR", deny)
	restored.must("resume", "tenant")
	restored.expect(0, "40.01 EUR", deny)
	restored.expect(0, "40.00 EUR", allow)
}

func TestAFailedBackupLeavesTheLastOne(t *testing.T) {
	t.Parallel()
	s := start(t, newStorage(t), "--pack", shop(t, nil))
	file := s.backUp()
	if info, err := os.Stat(file.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the backup: %v, %v", info, err)
	}
	before := file.read(t)
	s.stop()
	o := s.try("backup", file.path)
	if beside, err := os.ReadDir(filepath.Dir(file.path)); o.status == 0 || err != nil || len(beside) != 1 || !bytes.Equal(file.read(t), before) {
		t.Errorf("got %+v, and the folder has %v, %v", o, beside, err)
	}
}
