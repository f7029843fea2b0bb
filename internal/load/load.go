// Package load brings packs and facts into a tenant, all or nothing. A large
// load is staged in chunks that nobody sees, and one entry then commits them.
// Reading the files is left to package ingest.
package load

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Loader loads into one tenant.
type Loader struct {
	Store  store.Store
	Graph  *graph.Graph
	Ledger *ledger.Ledger
}

// ErrOvertaken is the error of a load that other loads kept outdating.
var ErrOvertaken = errors.New("the schema or the policies changed during the load, and nothing was loaded; try again")

// retrying runs a load on the latest view until it is not overtaken.
func retrying[T any](ctx context.Context, l *Loader, try func(graph.View) (T, error)) (result T, err error) {
	const attempts = 5
	for range attempts {
		if err = l.Ledger.CatchUp(ctx); err != nil {
			break
		}
		if result, err = try(l.Graph.Head()); !errors.Is(err, ErrOvertaken) {
			break
		}
	}
	return result, err
}

// Facts loads one file. asOf, for the lines that have none, may be nil.
func (l *Loader) Facts(ctx context.Context, actor string, f ingest.File, asOf *value.Instant) (*preceptv1.Load, error) {
	file, err := ingest.Survey(f)
	if err != nil {
		return nil, err
	}
	// A repeat must be known as one: loaded again, it would beat another word of the same as_of.
	digest := sha256.Sum256(fmt.Append(file.Digest, asOf))
	repeat := record.DigestKey(digest[:])
	return retrying(ctx, l, func(view graph.View) (*preceptv1.Load, error) {
		schema := view.Definitions().Schema
		s, err := l.stage(ctx, actor, file, schema, ingest.Times{Now: l.Ledger.Now(), AsOf: asOf})
		if err != nil {
			return nil, err
		}
		report := &preceptv1.Load{File: f.Name}
		err = l.commit(ctx, []*staged{s}, []string{repeat}, func(b *ledger.Batch) (bool, error) {
			if report.Revision = b.Pointer(repeat); report.GetRevision() > 0 {
				report.Facts, report.Skipped = 0, true
				return false, nil
			}
			if b.View().Definitions().Schema != schema {
				return false, ErrOvertaken
			}
			if e := s.addTo(b, report); e != nil && s.dated {
				b.Point(repeat, e)
			}
			return true, nil
		})
		if err != nil {
			return nil, err
		}
		return report, nil
	})
}

// commit runs build under the log's lock, and then clears away what the staged
// loads no longer need. build reports whether it added them to the batch.
func (l *Loader) commit(ctx context.Context, loads []*staged, keys []string, build func(*ledger.Batch) (bool, error)) error {
	var added bool
	err := l.Ledger.Commit(ctx, ledger.Proposal{Keys: keys, Last: true, Build: func(b *ledger.Batch) (err error) {
		for _, s := range loads {
			if b.Now() > s.began.Add(longestLoad) {
				return fmt.Errorf("%s took more than %v to load, and was abandoned; split it", s.load.GetFile(), longestLoad)
			}
		}
		added, err = build(b)
		return err
	}})[0]
	// After any other error the entry may yet be in the log, and only a later sweep can tell.
	if errors.Is(err, ErrOvertaken) || err == nil && !added {
		l.discard(ctx, loads...)
	} else if err == nil {
		l.finish(ctx, loads...)
	}
	return err
}
