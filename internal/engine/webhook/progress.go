package webhook

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	tryTimeout = 10 * time.Second
	// leaseTTL covers one try. The lease is renewed before each.
	leaseTTL = tryTimeout + 5*time.Second
)

// errHeldUp ends a round: the receiver has failed, or another process has the lease.
var errHeldUp = errors.New("held up")

// A progress is a webhook's stored progress. A record never changes, so each write is a new version.
type progress struct {
	*storedv1.WebhookProgress
	version  uint64   // zero if none is stored
	replaced []string // the keys of earlier versions, which are still to be deleted
}

func (p *progress) leaseTo(holder string, now value.Instant) {
	p.Holder, p.LeaseUntil = holder, int64(now.Add(leaseTTL))
}

func (p *progress) isLeasedToAnother(holder string, now value.Instant) bool {
	return p.GetHolder() != holder && int64(now) < p.GetLeaseUntil()
}

// waits reports whether it is too soon after a failure to try again.
func (p *progress) waits(set *settings, now value.Instant) bool {
	return int64(now) < p.GetRetryAt() && p.GetSetAt() >= set.revision
}

// hasOwnWork reports whether something is to be sent that the log will not give.
func (p *progress) hasOwnWork(set *settings, now value.Instant) bool {
	isAsideDue := p.GetSetAside() > 0 && (int64(now) >= p.GetAsideRetryAt() || p.GetSetAt() < set.revision)
	return !set.isRemoved() && (isAsideDue || len(p.GetNotices()) > 0)
}

// latest reads the highest version of a record into m, and returns that version. It is zero if there is none.
func (d *Dispatcher) latest(ctx context.Context, prefix string, m proto.Message) (version uint64, _ error) {
	last := store.Prefix(prefix)
	last.Reverse, last.Limit = true, 1
	found, err := logread.Collect(d.writer.Store.Scan(ctx, last))
	if err != nil || len(found) == 0 {
		return 0, err
	} else if err := record.Decode(found[0], m); err != nil {
		return 0, err
	}
	return strconv.ParseUint(strings.TrimPrefix(found[0].Key, prefix), 16, 64)
}

func (d *Dispatcher) keysIn(ctx context.Context, r store.Range) (keys []string, _ error) {
	for rec, err := range d.writer.Store.Scan(ctx, r) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, rec.Key)
	}
	return keys, nil
}

func deliveryRecord(key string, m proto.Message) store.Record {
	return store.Record{Key: key, Label: record.LabelDelivery, Body: record.Encode(m)}
}

// writeOnce stores a record durably, unless its key is taken. It reports whether it did.
func (d *Dispatcher) writeOnce(ctx context.Context, rec store.Record) (isNew bool, _ error) {
	err := d.writer.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		found, err := d.writer.Store.Get(ctx, []string{rec.Key})
		isNew = len(found) == 0
		if err != nil || !isNew {
			return nil, head, err
		}
		return []store.Record{rec}, head, nil
	})
	return isNew, err
}

func (s *sender) progressKey(version uint64) string {
	return record.ProgressPrefix(s.id) + record.Order(version)
}

func (s *sender) load(ctx context.Context) (_ *progress, err error) {
	p := &progress{WebhookProgress: &storedv1.WebhookProgress{}}
	p.version, err = s.latest(ctx, record.ProgressPrefix(s.id), p.WebhookProgress)
	return p, err
}

// adopt starts a webhook of format 5 at the head of the log, since its earlier events were sent from memory.
func (s *sender) adopt(ctx context.Context) error {
	if s.isFromLog || s.settings.Load().isRemoved() {
		return nil
	}
	p, err := s.load(ctx)
	if err == nil && p.version == 0 {
		_, err = s.writeOnce(ctx, deliveryRecord(s.progressKey(1), &storedv1.WebhookProgress{Position: s.followed.Load()}))
	}
	return err
}

// nextVersion returns the record that would save the progress, unless another process has written one.
func (s *sender) nextVersion(ctx context.Context, p *progress) ([]store.Record, error) {
	stored, err := s.load(ctx)
	if err != nil {
		return nil, err
	} else if stored.version != p.version || stored.isLeasedToAnother(s.holder, s.now()) {
		return nil, errHeldUp
	}
	return []store.Record{deliveryRecord(s.progressKey(p.version+1), p.WebhookProgress)}, nil
}

func (s *sender) noteSaved(p *progress) {
	p.replaced = append(p.replaced, s.progressKey(p.version))
	p.version++
}

// save is for the holder of the lease. It neither locks the log nor waits for the disk.
func (s *sender) save(ctx context.Context, p *progress) error {
	next, err := s.nextVersion(ctx, p)
	if err != nil {
		return err
	} else if err := s.writer.Store.Stage(ctx, next); err != nil {
		return err
	}
	s.noteSaved(p)
	return nil
}

// takeLease writes under the log's lock, which decides between two processes that want the lease.
func (s *sender) takeLease(ctx context.Context, p *progress) error {
	err := s.writer.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		p.leaseTo(s.holder, s.now())
		next, err := s.nextVersion(ctx, p)
		return next, head, err
	})
	if err == nil {
		s.noteSaved(p)
	}
	return err
}

// renew saves the progress with a fresh lease.
func (s *sender) renew(ctx context.Context, p *progress) error {
	p.leaseTo(s.holder, s.now())
	return s.save(ctx, p)
}

// withLease takes the lease, runs work, and then saves the progress and gives the lease back. work's context ends if the settings change.
func (s *sender) withLease(ctx context.Context, set *settings, p *progress, work func(context.Context) error) (err error) {
	s.known = nil            // until what is stored is sure
	if p.GetHolder() != "" { // its holder died, and left its versions behind
		if p.replaced, err = s.keysIn(ctx, store.Range{From: s.progressKey(0), To: s.progressKey(p.version)}); err != nil {
			return err
		}
	}
	if p.GetSetAt() < set.revision {
		p.SetAt, p.RetryAt, p.AsideRetryAt, p.AsideCursor = set.revision, 0, 0, ""
		p.Failures, p.FailingSince = 0, 0
	}
	if err := s.takeLease(ctx, p); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(set.current, cancel)()
	workErr := work(ctx)

	ctx, cancelSave := context.WithTimeout(context.WithoutCancel(ctx), tryTimeout) // or the last event would be sent again
	defer cancelSave()
	p.Holder, p.LeaseUntil = "", 0
	if err := s.save(ctx, p); err != nil {
		return err
	}
	s.known = p
	return cmp.Or(s.writer.Store.Purge(ctx, p.replaced), workErr)
}
