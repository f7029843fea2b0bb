package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A drive is a file system that can lose what was not synced, and on which some operations can fail.
type drive struct {
	*vfs.MemFS
	fault atomic.Pointer[errorfs.InjectorFunc]
}

func newDrive() *drive { return &drive{MemFS: vfs.NewCrashableMem()} }

func (d *drive) open() (*embedded.DB, error) {
	return embedded.OpenFS(errorfs.Wrap(d.MemFS, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if fault := d.fault.Load(); fault != nil {
			return (*fault)(op)
		}
		return nil
	})), "data")
}

// tenant opens the drive's one tenant. Closing the database is left to the caller, since it may be in trouble.
func (d *drive) tenant(t *testing.T) (*tenanttest.Tenant, *embedded.DB) {
	t.Helper()
	db, err := d.open()
	rig.Check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return tenanttest.Open(t, db.Tenant("shop"), "2026-06-01"), db
}

func (d *drive) setFault(fault errorfs.InjectorFunc) { d.fault.Store(&fault) }

func (d *drive) clearFault() { d.fault.Store(nil) }

// afterPowerLoss returns a drive with what was synced, and a share of the rest.
func (d *drive) afterPowerLoss(percent int, seed uint64) *drive {
	return &drive{MemFS: d.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rand.New(rand.NewPCG(seed, 0))})}
}

func diskFull(op errorfs.Op) error {
	if op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpFileWrite {
		return syscall.ENOSPC
	}
	return nil
}

func isSync(op errorfs.Op) bool {
	return op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSyncTo
}

func keyed(key string, euros int) *preceptv1.ValidateActionRequest {
	req := tenanttest.Refund(1, euros)
	req.IdempotencyKey = key
	return req
}

// expectUnavailable checks that a request, its retry, a dry run, a load and the probe of readiness all fail, and say why.
func expectUnavailable(t *testing.T, tt *tenanttest.Tenant, req *preceptv1.ValidateActionRequest, why string) {
	t.Helper()
	dry := tenanttest.Refund(1, 1)
	dry.DryRun = true
	var errs []error
	for _, req := range []*preceptv1.ValidateActionRequest{req, req, dry} {
		_, err := tt.ValidateAction(t.Context(), tenant.Admin(), req)
		errs = append(errs, err)
	}
	_, err := tt.TryFacts(tenanttest.Hold(1))
	for i, err := range append(errs, err, tt.Ready(t.Context())) {
		if tenant.Code(err) != codes.Unavailable || !strings.Contains(err.Error(), why) {
			t.Errorf("call %d gave %v, want that %s", i, err, why)
		}
	}
}

// expectInLog checks that a tenant's log verifies, and has each of some answers.
func expectInLog(t *testing.T, tt *tenanttest.Tenant, answers ...*preceptv1.ValidateActionResponse) {
	t.Helper()
	for _, res := range answers {
		got, err := tt.ReplayDecision(t.Context(), tenant.Admin(), &preceptv1.ReplayDecisionRequest{DecisionId: res.GetDecisionId()})
		if err != nil || !got.GetSame() || got.GetRecorded().GetVerdict() != res.GetVerdict() {
			t.Fatalf("%s %s came back as %v, %v", res.GetVerdict(), res.GetDecisionId(), got, err)
		}
	}
	if res, err := tt.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
		t.Fatalf("verify: %v %v", res.GetFaults(), err)
	}
}

func TestAFullDiskRefusesEveryCallUntilItHasRoom(t *testing.T) {
	d := newDrive()
	tt, _ := d.tenant(t)
	first := tt.Refunds(1).Expect(keyed("first", 30), allow)
	d.setFault(diskFull)
	expectUnavailable(t, tt, keyed("second", 40), "the disk is full")

	crashed, _ := d.afterPowerLoss(0, 0).tenant(t)
	expectInLog(t, crashed, first)
	crashed.Expect(tenanttest.Refund(1, 70), allow)

	d.clearFault()
	rig.Eventually(t, "the tenant is ready", func() bool { return tt.Ready(t.Context()) == nil })
	second := tt.Expect(keyed("second", 40), allow)
	restarted, _ := d.afterPowerLoss(0, 0).tenant(t)
	expectInLog(t, restarted, first, second)
	tt.Expect(tenanttest.Refund(1, 31), deny)
	tt.Expect(tenanttest.Refund(1, 30), allow) // so the second counts once, and the load that was refused not at all
}

// Pebble shows a write before it is synced. A retry must not be answered from one that was given up on.
func TestNoRetryRestsOnAWriteThatHasRoomAndIsNotYetSynced(t *testing.T) {
	d := newDrive()
	tt, _ := d.tenant(t)
	tt.Refunds(1)
	d.setFault(diskFull)
	expectUnavailable(t, tt, keyed("k", 40), "the disk is full")
	syncing, synced := make(chan struct{}), make(chan struct{})
	begin := sync.OnceFunc(func() { close(syncing) })
	d.setFault(func(op errorfs.Op) error {
		if isSync(op) {
			begin()
			<-synced
		}
		return nil
	})
	<-syncing
	expectUnavailable(t, tt, keyed("k", 40), "the disk is full")
	close(synced)
	rig.Eventually(t, "the tenant is ready", func() bool { return tt.Ready(t.Context()) == nil })
}

func TestAFailedWriteOrSyncIsNeverTriedAgain(t *testing.T) {
	isWrite := func(op errorfs.Op) bool { return op.Kind == errorfs.OpFileWrite }
	for name, c := range map[string]struct {
		on  func(errorfs.Op) bool
		err error
	}{"a sync": {isSync, syscall.EIO}, "a sync without room": {isSync, syscall.ENOSPC}, "a write": {isWrite, syscall.EIO}} {
		t.Run(name, func(t *testing.T) {
			d := newDrive()
			tt, db := d.tenant(t)
			first := tt.Refunds(1).Expect(keyed("first", 30), allow)
			d.setFault(func(op errorfs.Op) error {
				if !c.on(op) {
					return nil
				}
				d.clearFault() // as Linux reports a lost write only once
				return c.err
			})
			expectUnavailable(t, tt, keyed("second", 40), "the disk failed")
			if err := <-db.Failed(); !strings.Contains(err.Error(), c.err.Error()) {
				t.Errorf("it failed with %v", err)
			}
			for _, kept := range []int{0, 100} {
				restarted, _ := d.afterPowerLoss(kept, 0).tenant(t)
				expectInLog(t, restarted, first, restarted.Expect(keyed("second", 40), allow))
				restarted.Expect(tenanttest.Refund(1, 31), deny)
				restarted.Expect(tenanttest.Refund(1, 30), allow)
			}
		})
	}
}

// A start writes the write-ahead log into a table, which Pebble alone would try for ever.
func TestAStartOnAFullDiskSaysSo(t *testing.T) {
	d := newDrive()
	tt, _ := d.tenant(t)
	first := tt.Refunds(1).Expect(keyed("first", 30), allow)
	d = d.afterPowerLoss(0, 0)
	d.setFault(func(op errorfs.Op) error {
		if strings.HasSuffix(op.Path, ".sst") {
			return diskFull(op)
		}
		return nil
	})
	if _, err := d.open(); !strings.Contains(fmt.Sprint(err), "the disk is full") {
		t.Errorf("got %v", err)
	}
	restarted, _ := d.afterPowerLoss(100, 0).tenant(t)
	expectInLog(t, restarted, first)
	d.clearFault()
}

// The power fails before each sync of a start, of decisions, of a load and of a scrub, which writes tables and manifests.
// Of what was not synced, each block of 4 KiB and each name in the folder is kept or lost by chance.
func TestATornWriteLosesNothingAcknowledged(t *testing.T) {
	d := newDrive()
	before, _ := d.tenant(t)
	answers := []*preceptv1.ValidateActionResponse{before.Refunds(1).Expect(tenanttest.Refund(1, 30), allow)}
	type crash struct {
		*drive
		answers int
		loaded  bool
	}
	var mu sync.Mutex
	var crashes []crash
	now := crash{answers: 1}
	d = d.afterPowerLoss(0, 0)
	d.setFault(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if isSync(op) {
			now.drive = d.afterPowerLoss(50+len(crashes)%2*40, uint64(len(crashes)))
			crashes = append(crashes, now)
		}
		return nil
	})
	tt, _ := d.tenant(t)
	var lines []string
	for id := range 200 {
		lines = append(lines, tenanttest.Order(id+2))
	}
	for step := range 6 {
		answers = append(answers, tt.Ask(tenanttest.Refund(1, 30)))
		switch step {
		case 1:
			tt.Facts(lines...)
		case 3:
			rig.Check(t, tt.Store.(store.Scrubber).Scrub(t.Context()))
		}
		mu.Lock()
		now.answers, now.loaded = len(answers), step >= 1
		mu.Unlock()
	}
	mu.Lock()
	d.clearFault()
	all := crashes
	mu.Unlock()

	for i, c := range all {
		t.Run(fmt.Sprint("sync ", i), func(t *testing.T) {
			tt, _ := c.tenant(t)
			expectInLog(t, tt, answers[:c.answers]...)
			first, last := tt.Ask(tenanttest.Refund(2, 1)).GetVerdict(), tt.Ask(tenanttest.Refund(201, 1)).GetVerdict()
			if first != last || c.loaded && first != allow {
				t.Errorf("the load's first order gives %s and its last %s; acknowledged: %t", first, last, c.loaded)
			}
			tt.Expect(tenanttest.Refund(1, 101-30*min(c.answers, 3)), deny)
		})
	}
	if len(all) < 20 {
		t.Errorf("there were only %d syncs", len(all))
	}
}
