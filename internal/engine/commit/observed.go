package commit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// requestDigest is the same for requests that are the same by value. It leaves out whatever can be erased, so others may share it.
// As for a rejection, the agent matters only to a request that names no node. It is nil for a request that does not fit the schema.
func requestDigest(s *schema.Schema, d *storedv1.Decision) []byte {
	r := d.GetRequest()
	action := s.Actions[r.GetAction()]
	if action == nil {
		return nil
	}
	args, named, err := s.ParseArgs(action, r.GetArgs().GetText())
	if err != nil {
		return nil
	}
	asker := principalOf(s, r)
	if asker == "" && len(named) == 0 {
		asker = value.Ref("Agent/" + d.GetCaller().GetAgent())
	}
	public, _ := action.AfterErasure(args)
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", action.Name, asker, public))
	return digest[:]
}

// observedRun returns the first ALLOW that only observing gave to a case's request since the case opened, or nil.
func (w *Writer) observedRun(ctx context.Context, c *record.Entry) (*record.Entry, error) {
	head := w.Graph.Head()
	schemas := []*schema.Schema{head.At(c.GetRevision()).Definitions().Schema, head.Definitions().Schema} // marking an argument personal changes the digest
	for _, s := range slices.Compact(schemas) {
		digest := requestDigest(s, c.GetDecision())
		if digest == nil {
			continue
		}
		search := runSearch{c.GetRevision(), record.RequestTarget(digest)}
		later := store.Range{From: record.Order(w.runSearches.readTo(search) + 1)}
		for run, err := range record.LinkedSummaries(ctx, w.Store, record.LinkObservedRun, search.target, later) {
			if err != nil {
				return nil, err
			}
			request := run.GetDecision().GetRequest()
			if record.Erased(request.GetArgs()) || sameByValue(s, request, c.GetDecision().GetRequest()) {
				return run, nil
			}
			w.runSearches.advance(search, run.GetRevision())
		}
	}
	return nil, nil
}

// A runSearch looks for a case's request among the observed ALLOWs that have one digest.
type runSearch struct {
	caseRevision uint64
	target       string
}

// runSearches remembers how far each search found nothing, since requests that differ only in free text all share a digest.
type runSearches struct {
	mu   sync.Mutex
	last map[runSearch]uint64
}

func (r *runSearches) readTo(s runSearch) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(r.last[s], s.caseRevision)
}

func (r *runSearches) advance(s runSearch, revision uint64) {
	const maxRemembered = 20_000
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil || len(r.last) > maxRemembered {
		r.last = map[runSearch]uint64{}
	}
	r.last[s] = revision
}
