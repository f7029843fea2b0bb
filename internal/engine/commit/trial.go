package commit

import (
	"context"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Try returns the decision that a first request would get on a view, and writes nothing. It adds to reads what it needs of the live sources.
func (w *Writer) Try(ctx context.Context, view graph.View, now value.Instant, reads *sources.Reads, in decide.Input) (*storedv1.Decision, error) {
	for ctx.Err() == nil { // a reader does not look at it while it has all that it needs in memory
		reader := reads.On(view).Reader(ctx, now)
		d, err := decide.Decide(reader, in)
		questions := reader.Unanswered()
		var rejection *storedv1.Reason
		if err == nil && !reads.WillAsk(questions) {
			rejection, err = w.earlierRejection(ctx, reader, d, decisionInput{request: in.Request})
		}
		reader.Release()
		switch {
		case err != nil:
			return nil, err
		case rejection != nil:
			d.Verdict, d.Reasons = storedv1.Verdict_VERDICT_DENY, []*storedv1.Reason{rejection}
			return d, nil
		case !reads.WillAsk(questions):
			return d, nil
		}
		if in.Watch != nil {
			clear(in.Watch.Conditions)
		}
		if err := w.Sources.Ask(ctx, reads, questions); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// RecordOptions writes what a caller is about to be told is open.
func (w *Writer) RecordOptions(ctx context.Context, by *access.Identity, options *storedv1.Options) (*record.Entry, error) {
	return w.commit(ctx, by, ledger.Write{}, func(b *ledger.Batch) (*record.Entry, error) {
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Options{Options: options}})
	})
}
