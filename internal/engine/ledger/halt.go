package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Halt makes every later read and write of this process fail with a cause, since what it holds in memory no longer agrees
// with the store. The cause should say what to do. Where it wraps [store.ErrLostEntries], the tenant is also stopped in the log, for all replicas.
func (l *Ledger) Halt(cause error) {
	err := fmt.Errorf("%w: this server has stopped serving the tenant: %w", store.ErrUnavailable, cause)
	if l.halted.CompareAndSwap(nil, &err) {
		slog.Error("a tenant is halted", "error", err)
		close(l.halting)
	}
}

// Halted returns the error that every call fails with after [Ledger.Halt], or nil.
func (l *Ledger) Halted() error {
	if err := l.halted.Load(); err != nil {
		return *err
	}
	return nil
}

// HaltOn halts the ledger if an error of the store is one that no retry may outlast. It returns the error to report.
func (l *Ledger) HaltOn(err error) error {
	switch {
	case errors.Is(err, store.ErrLostEntries):
		l.Halt(fmt.Errorf("%w; if a copy at --backup has them, restore it; otherwise restart the server, which will find the tenant stopped", err))
	case errors.Is(err, store.ErrNewerFormat):
		l.Halt(err)
	default:
		return err
	}
	return l.Halted()
}

// lossReason is what the console and each STOPPED verdict say of a tenant whose store lost entries. It is given the time of the discovery.
const lossReason = "At %s a server found that the store had lost entries, or may have, as when a standby that lagged is promoted. " +
	"If a running copy has them, restore it. Otherwise repeat the revocations, stops, erasures and loads that were lost, " +
	"and allow for the lost ALLOWs, which no cap counts. Then run: precept resume tenant"

// stopForAll writes the stop after a loss of entries, and tries until it has or ctx ends. It
// tries once even then, since nothing but this process may know of the loss.
func (l *Ledger) stopForAll(ctx context.Context) {
	const pause, attemptTimeout = 200 * time.Millisecond, 10 * time.Second
	stop := &storedv1.Switch{LostEntries: true, Reason: fmt.Sprintf(lossReason, l.Now().Time().UTC().Format(time.RFC3339))}
	for storeKnows := false; ; {
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
		err := l.store.Append(attempt, func(head uint64) ([]store.Record, uint64, error) {
			if head >= RestoreMarker { // a restore ends with a stop of its own
				return nil, head, nil
			}
			return StopAfterLoss(attempt, l.store, head, stop, l.Now().Time())
		})
		cancel()
		if err == nil {
			return
		} else if errors.Is(err, store.ErrLostEntries) && !storeKnows { // the ledger or the copy found it first
			storeKnows = true
			continue
		}
		select {
		case <-ctx.Done():
			slog.Error("the store lost entries, and the tenant could not be stopped in it; run: precept stop tenant", "error", err)
			return
		case <-time.After(pause):
		}
	}
}

// StopAfterLoss returns what [store.Store.Append] must write to a log that lacks entries which it once had: the
// entries that void its permits and stop its tenant, and the new head. why has the stop's cause, and must hold no user's text.
func StopAfterLoss(ctx context.Context, s store.Store, size uint64, why *storedv1.Switch, now time.Time) ([]store.Record, uint64, error) {
	tree, last, err := ReadTree(ctx, s, size)
	if err != nil {
		return nil, 0, err
	}
	at := max(cmp.Or(last, &record.Entry{}).GetTime(), now.UnixMicro())
	stop := &storedv1.Switch{Kind: record.TenantSwitch, Stop: true, Restored: true, LostEntries: why.GetLostEntries(), Reason: why.GetReason()}
	var batch record.WriteBatch
	for _, e := range []*storedv1.Entry{
		{Actor: record.HostActor, Kind: &storedv1.Entry_Rotation{Rotation: &storedv1.Rotation{Void: true}}},
		{Actor: record.HostActor, Kind: &storedv1.Entry_Switch{Switch: stop}},
	} {
		prepared, err := record.Prepare(e)
		if err != nil {
			return nil, 0, err
		}
		prepared.AppendTo(&batch, tree.Size()+1, at, tree.Append)
	}
	return batch.Records, tree.Size(), nil
}
