package control

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	similarFor = 90 * 24 * time.Hour
	maxSimilar = 5
)

// A Rejection is a rejected case's decision, with the vote that ended it.
type Rejection struct{ Case, Vote *record.Entry }

// recentRejections is an index of the rejections within [similarFor]. It is read from the log when it is first needed.
type recentRejections struct {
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

// SimilarRejections returns the latest rejections of other requests for a case's action that share a node with it, newest first.
func (c *Control) SimilarRejections(ctx context.Context, e *record.Entry) (similar []Rejection, _ error) {
	since := c.Ledger.Now().Add(-similarFor)
	recent, err := c.rejectionsSince(ctx, since)
	if err != nil {
		return nil, err
	}
	nodes := comparedNodes(e.GetDecision())
	for _, r := range recent {
		if len(similar) == maxSimilar || value.Instant(r.vote.GetTime()) < since {
			break
		}
		shares := func(node string) bool { return slices.Contains(r.nodes, node) }
		revision := r.vote.GetVote().GetDecision()
		if revision == e.GetRevision() || r.action != e.GetDecision().GetRequest().GetAction() || !slices.ContainsFunc(nodes, shares) {
			continue
		}
		rejected, err := c.entry(ctx, revision)
		if err != nil {
			return nil, err
		}
		similar = append(similar, Rejection{rejected, r.vote})
	}
	return similar, nil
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
func (c *Control) rejectionsSince(ctx context.Context, since value.Instant) ([]indexedRejection, error) {
	index := &c.rejections
	index.mu.Lock()
	defer index.mu.Unlock()
	head := c.Graph.Head().Revision()
	if head == index.revision {
		return index.all, nil
	}
	var all []indexedRejection
	unread := store.Range{From: record.Order(index.revision + 1), To: record.Order(head + 1), Reverse: true}
	for e, err := range record.LinkedEntries(ctx, c.Store, record.LinkAccess, record.Tenant, unread) {
		if err != nil {
			return nil, err
		} else if value.Instant(e.GetTime()) < since {
			break
		} else if Rejects(e) {
			all = append(all, indexedRejection{vote: e})
		}
	}
	for i := range all {
		rejected, err := c.entry(ctx, all[i].vote.GetVote().GetDecision())
		if err != nil {
			return nil, err
		}
		all[i].action, all[i].nodes = rejected.GetDecision().GetRequest().GetAction(), comparedNodes(rejected.GetDecision())
	}
	index.revision = head
	if len(all) > 0 {
		index.all = slices.DeleteFunc(append(all, index.all...), func(r indexedRejection) bool { return value.Instant(r.vote.GetTime()) < since })
	}
	return index.all, nil
}
