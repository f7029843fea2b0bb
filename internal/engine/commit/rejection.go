package commit

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func rejectedReason(c *record.Entry, isDeclined bool) *storedv1.Reason {
	if isDeclined {
		return access.Refusal(storedv1.Code_CODE_REJECTED, "The principal declined this request, in case %s.", c.ID())
	}
	return access.Refusal(storedv1.Code_CODE_REJECTED, "A reviewer rejected this request, in case %s.", c.ID())
}

// earlierRejection returns a refusal if a request needs people's approval, and people have rejected the same request on
// the same facts. Otherwise an agent could ask until it met a milder reviewer. An approval that came after the
// rejection wins. reader is the decision's own, so that what is compared is in its read set.
func (w *Writer) earlierRejection(ctx context.Context, reader *graph.Reader, d *storedv1.Decision, in decisionInput) (*storedv1.Reason, error) {
	needsPeople := d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW || len(d.GetLifted()) > 0 || d.GetObserved() != nil
	if !needsPeople || in.Redemption != nil {
		return nil, nil
	}
	for r, err := range w.rejectionsLike(ctx, d) {
		if err != nil {
			return nil, err
		}
		isDecline := isReply(r.Vote)
		if !w.bearsOn(r.Vote, d, in.answeredAt) || !sameByValue(reader.Schema(), r.Case.GetDecision().GetRequest(), in.request) {
			continue
		} else if isDecline && len(d.GetLifted()) > 0 { // a no takes back each earlier yes, whatever has changed since
			return rejectedReason(r.Case, true), reader.Err()
		}
		rejected, err := w.fullEntry(ctx, r.Case.GetRevision())
		if err != nil {
			return nil, err
		} else if reader.SameFacts(rejected.GetDecision(), rejected.GetRevision()) {
			return rejectedReason(rejected, isDecline), reader.Err()
		}
	}
	return nil, reader.Err()
}

// bearsOn reports whether a rejection can stand against a decision. Only a reviewer's
// later approval outweighs a reviewer's rejection, and only the principal's later yes their no.
func (w *Writer) bearsOn(rejection *record.Entry, d *storedv1.Decision, answered answeredAt) bool {
	isLifted := len(d.GetLifted()) > 0
	switch {
	case !isReply(rejection):
		return !isLifted || rejection.GetRevision() > answered.approval
	case isLifted:
		return decide.AsksPrincipal(d.GetLifted()) && rejection.GetRevision() > answered.confirmation
	}
	return decide.AsksPrincipal(record.IfEnforced(d).GetReasons()) && w.Ledger.Now() < value.Instant(rejection.GetTime()).Add(declineTTL)
}

// sameByValue reports whether two requests for one action have the same principal and arguments, however they are spelt.
// An erased argument counts as the same, unless the request has no principal and names no node to go by.
func sameByValue(s *schema.Schema, recorded, r *storedv1.Request) bool {
	action := s.Actions[r.GetAction()]
	if action == nil || principalOf(s, recorded) != principalOf(s, r) {
		return false
	}
	erased := record.Erased(recorded.GetArgs())
	was, err := s.ParseStoredArgs(action, record.Args(recorded), erased)
	if err != nil {
		return false
	}
	is, named, err := s.ParseArgs(action, r.GetArgs().GetText())
	return err == nil && value.MayBeSame(was, is) && (!erased || len(named) > 0 || principalOf(s, r) != "")
}

// principalOf returns the node that a request acts for. It is empty where there is none, or it cannot be read.
func principalOf(s *schema.Schema, r *storedv1.Request) value.Ref {
	if r.GetPrincipal() == "" || s.Principal == nil {
		return ""
	}
	ref, err := s.ParseRef(r.GetPrincipal(), s.Principal)
	if err != nil {
		return ""
	}
	return ref
}

const (
	rejectionTTL = 90 * 24 * time.Hour
	maxSimilar   = 5
)

// A Rejection is a rejected case's decision, with the vote that ended it.
type Rejection struct{ Case, Vote *record.Entry }

// A rejectionIndex holds the rejections within [rejectionTTL]. It is read from the log when it is first needed.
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

// FollowRejections applies an entry of the log, once it is durable.
func (w *Writer) FollowRejections(e *record.Entry) {
	if v := e.GetVote(); v != nil && !v.GetApproves() {
		w.rejections.latest.Store(e.GetRevision())
	}
}

// SimilarRejections returns the latest rejections of other requests for a case's action that share a node with it, newest first.
func (w *Writer) SimilarRejections(ctx context.Context, e *record.Entry) (similar []Rejection, _ error) {
	for r, err := range w.rejectionsLike(ctx, e.GetDecision()) {
		if err != nil {
			return nil, err
		} else if r.Case.GetRevision() == e.GetRevision() || isReply(r.Vote) {
			continue
		}
		vote, err := w.entrySummary(ctx, r.Vote.GetRevision()) // the index may have a note that has since been erased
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
func (w *Writer) rejectionsLike(ctx context.Context, d *storedv1.Decision) iter.Seq2[Rejection, error] {
	return func(yield func(Rejection, error) bool) {
		since := w.Ledger.Now().Add(-rejectionTTL)
		recent, err := w.rejectionsSince(ctx, since)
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
			rejected, err := w.entrySummary(ctx, r.vote.GetVote().GetDecision())
			if !yield(Rejection{rejected, r.vote}, err) || err != nil {
				return
			}
		}
	}
}

// comparedNodes returns a request's principal, task and nodes. It leaves out the agent, which asks
// for everyone, unless the request is about nothing but its agent and task.
func comparedNodes(d *storedv1.Decision) []string {
	nodes := slices.DeleteFunc(slices.Clone(d.GetAbout()), func(node string) bool { return strings.HasPrefix(node, "Agent/") })
	if !slices.ContainsFunc(nodes, func(node string) bool { return !strings.HasPrefix(node, "Task/") }) {
		return d.GetAbout()
	}
	return nodes
}

// rejectionsSince brings the index up to the graph's head, and returns it.
func (w *Writer) rejectionsSince(ctx context.Context, since value.Instant) ([]indexedRejection, error) {
	index := &w.rejections
	index.mu.Lock()
	defer index.mu.Unlock()
	head := w.Graph.Head().Revision()
	if index.revision > 0 && index.latest.Load() <= index.revision {
		return index.all, nil
	}
	var all []indexedRejection
	var withdrawn []uint64
	unread := store.Range{From: record.Order(index.revision + 1), To: record.Order(head + 1), Reverse: true}
	for e, err := range record.LinkedEntries(ctx, w.Store, record.LinkAccess, record.TenantTarget, unread) {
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
		rejected, err := w.entrySummary(ctx, all[i].vote.GetVote().GetDecision())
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
