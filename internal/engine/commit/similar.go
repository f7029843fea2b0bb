package commit

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	rejectionTTL = 90 * 24 * time.Hour
	maxSimilar   = 5
)

// A Rejection is a rejected case's decision, with the vote that ended it.
type Rejection struct{ Case, Vote *record.Entry }

// rejectionIndex is an index of the rejections within [rejectionTTL]. It is read from the log when it is first needed.
type rejectionIndex struct {
	latest atomic.Uint64 // the revision of the last rejection or withdrawal since the process began

	mu       sync.Mutex
	revision uint64             // up to which the log has been read
	all      []indexedRejection // newest first; never modified
}

// An indexedRejection holds none of the request's arguments, which may be erased.
type indexedRejection struct {
	vote   *record.Entry
	action string
	nodes  []string
}

// FollowRejections must be told of each entry, once it is durable.
func (c *Writer) FollowRejections(e *record.Entry) {
	if v := e.GetVote(); v != nil && !v.GetApproves() {
		c.rejections.latest.Store(e.GetRevision())
	}
}

// SimilarRejections returns the latest rejections of other requests for a case's action that share a node with it, newest first.
func (c *Writer) SimilarRejections(ctx context.Context, e *record.Entry) (similar []Rejection, _ error) {
	for r, err := range c.rejectionsLike(ctx, e.GetDecision()) {
		if err != nil {
			return nil, err
		} else if r.Case.GetRevision() == e.GetRevision() {
			continue
		}
		vote, err := c.entrySummary(ctx, r.Vote.GetRevision()) // the index may have a note that has since been erased
		if err != nil {
			return nil, err
		}
		similar = append(similar, Rejection{r.Case, vote})
		if len(similar) == maxSimilar {
			break
		}
	}
	return similar, nil
}

// rejectionsLike yields the rejections of requests for a decision's action that share a node with it, newest first.
func (c *Writer) rejectionsLike(ctx context.Context, d *storedv1.Decision) iter.Seq2[Rejection, error] {
	return func(yield func(Rejection, error) bool) {
		since := c.Ledger.Now().Add(-rejectionTTL)
		recent, err := c.rejectionsSince(ctx, since)
		if err != nil {
			yield(Rejection{}, err)
			return
		}
		nodes := comparedNodes(d)
		for _, r := range recent {
			shares := func(node string) bool { return slices.Contains(r.nodes, node) }
			if value.Instant(r.vote.GetTime()) < since || r.action != d.GetRequest().GetAction() || !slices.ContainsFunc(nodes, shares) {
				continue
			}
			rejected, err := c.entrySummary(ctx, r.vote.GetVote().GetDecision())
			if !yield(Rejection{rejected, r.vote}, err) || err != nil {
				return
			}
		}
	}
}

// comparedNodes returns a request's principal, task and nodes. One agent asks for everyone, so it is among them only where there is no node to go by.
func comparedNodes(d *storedv1.Decision) []string {
	nodes := slices.DeleteFunc(slices.Clone(d.GetAbout()), func(node string) bool { return strings.HasPrefix(node, "Agent/") })
	if !slices.ContainsFunc(nodes, func(node string) bool { return !strings.HasPrefix(node, "Task/") }) {
		return d.GetAbout()
	}
	return nodes
}

// rejectionsSince brings the index up to the graph's head, and returns it.
func (c *Writer) rejectionsSince(ctx context.Context, since value.Instant) ([]indexedRejection, error) {
	index := &c.rejections
	index.mu.Lock()
	defer index.mu.Unlock()
	head := c.Graph.Head().Revision()
	if index.revision > 0 && index.latest.Load() <= index.revision {
		return index.all, nil
	}
	var all []indexedRejection
	var withdrawn []uint64
	unread := store.Range{From: record.Order(index.revision + 1), To: record.Order(head + 1), Reverse: true}
	for e, err := range record.LinkedEntries(ctx, c.Store, record.LinkAccess, record.TenantTarget, unread) {
		if err != nil {
			return nil, err
		} else if value.Instant(e.GetTime()) < since {
			break
		} else if isRejection(e) {
			all = append(all, indexedRejection{vote: e})
		} else if e.GetVote().GetWithdraws() > 0 {
			withdrawn = append(withdrawn, e.GetVote().GetWithdraws())
		}
	}
	for i := range all {
		rejected, err := c.entrySummary(ctx, all[i].vote.GetVote().GetDecision())
		if err != nil {
			return nil, err
		}
		all[i].action, all[i].nodes = rejected.GetDecision().GetRequest().GetAction(), comparedNodes(rejected.GetDecision())
	}
	index.revision = head
	index.all = slices.DeleteFunc(append(all, index.all...), func(r indexedRejection) bool {
		return value.Instant(r.vote.GetTime()) < since || slices.Contains(withdrawn, r.vote.GetRevision())
	})
	return index.all, nil
}
