// Package logread reads and decodes records, in the ways that the engine's writers and readers share.
// What the records are is left to package record.
package logread

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Full decodes the nodes and reads that an entry's summary leaves out, and charges their size to ctx's budget.
func Full(ctx context.Context, summary *record.Entry) (*record.Entry, error) {
	if err := budget.SpendBytes(ctx, summary.EncodedSize()); err != nil {
		return nil, err
	}
	return summary.Full()
}

// Collect returns all that a scan yields, or its first error.
func Collect[T any](scan iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range scan {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

type message[T any] interface {
	*T
	proto.Message
}

// Each decodes each record of a scan, and visits it with its personal values. It stops at the first error.
func Each[T any, M message[T]](scan iter.Seq2[store.Record, error], visit func(record.WithPersonal, M) error) error {
	for owner, err := range record.JoinPersonal(scan) {
		if err != nil {
			return err
		}
		body := M(new(T))
		if err := record.Decode(owner.Record, body); err != nil {
			return err
		}
		if err := visit(owner, body); err != nil {
			return err
		}
	}
	return nil
}

// Pointers returns the revision that each of some pointers holds. A pointer that does not exist is left out.
func Pointers(ctx context.Context, s store.Store, keys ...string) (map[string]uint64, error) {
	recs, err := s.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	revisions := map[string]uint64{}
	for _, rec := range recs {
		var p storedv1.Pointer
		if err := record.Decode(rec, &p); err != nil {
			return nil, err
		}
		revisions[rec.Key] = p.GetRevision()
	}
	return revisions, nil
}

// IsKnownNode reports whether any fact, live answer or decision names a node.
func IsKnownNode(ctx context.Context, s store.Store, node string) (bool, error) {
	facts := record.NodeRange(node)
	facts.Limit = 1
	for _, err := range s.Scan(ctx, facts) {
		return true, err
	}
	for _, link := range []string{record.LinkIncoming, record.LinkAbout, record.LinkAnswered, record.LinkNamed} {
		for _, err := range s.Linked(ctx, link, record.NodeTarget(node), store.Range{Limit: 1}) {
			return true, err
		}
	}
	return false, nil
}
