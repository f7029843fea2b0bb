package commit

import (
	"context"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxDecisionAge is how much older than its entry a decision's time may be. A long
// queue, or a clock behind another replica's, must not keep a window open.
const maxDecisionAge = time.Second

// A decisionInput is all that a decision is made from, apart from its view and its time.
type decisionInput struct {
	decide.FollowUp
	request *storedv1.Request
	caller  *storedv1.Caller
	actor   string
	epoch   epoch            // from before the caller was made
	permit  *storedv1.Permit // for an ALLOW; may be nil

	approvedAt uint64 // the revision of the last approval that its case has
}

// A pendingDecision is a decision that is not in the log yet. Every batch outdates the zero value.
type pendingDecision struct {
	decision    *storedv1.Decision // in brief
	prepared    *record.PreparedEntry
	readSet     graph.ReadSet
	epoch       epoch
	assumptions assumptions
	budgetSpent int // of its budget
}

func (c *Writer) decide(ctx context.Context, view graph.View, now value.Instant, q decisionInput) (pendingDecision, error) {
	reader := view.Reader(ctx, now)
	defer reader.Release()
	scratch, reused := c.scratches.Get().(*decide.Scratch)
	if !reused {
		scratch = &decide.Scratch{}
	}
	defer c.scratches.Put(scratch)
	d, err := decide.Decide(reader, decide.Input{Policies: c.Catalog.Of(view), Request: q.request, Caller: q.caller, FollowUp: q.FollowUp, Scratch: scratch})
	if err != nil {
		return pendingDecision{}, err
	}
	if rejection, err := c.earlierRejection(ctx, reader, d, q); err != nil {
		return pendingDecision{}, err
	} else if rejection != nil {
		q.caller.Refusal = rejection
		j, err := c.decide(ctx, view, now, q)
		j.readSet = reader.ReadSet()
		return j, err
	}
	if record.IsCountedAllow(d) && q.permit != nil {
		// A cap counts a permit for as long as it may run, so a long one would hold up a short window.
		d.Permit = q.permit
		if reader.ShortestWindow() > 0 {
			q.permit.Expires = min(q.permit.GetExpires(), int64(now.Add(reader.ShortestWindow())))
		}
	}
	draft, err := record.PrepareDecision(q.actor, d)
	if err != nil {
		return pendingDecision{}, err
	}
	return pendingDecision{decision: draft.Decision(), prepared: draft, readSet: reader.ReadSet(), epoch: q.epoch}, nil
}

// An epoch changes with what bears on decisions from outside the graph.
type epoch struct {
	access     uint64 // and modes
	rejections uint64
}

func (c *Writer) epoch() epoch { return epoch{c.Access.Epoch(), c.rejections.latest.Load()} }

// isOutdated reports whether a judgement might come out otherwise at the end of a batch, even on the same [assumptions].
func (c *Writer) isOutdated(j pendingDecision, b *ledger.Batch, atPresent bool) bool {
	now := value.Instant(j.decision.GetNow())
	return b.View().ConflictsWith(j.readSet) || j.epoch.rejections != c.epoch().rejections || atPresent && (now.Add(maxDecisionAge) < b.Now() || now > b.Now())
}

func (c *Writer) notify(e *record.Entry) {
	if c.OnDecision != nil && e != nil {
		c.OnDecision(e)
	}
}
