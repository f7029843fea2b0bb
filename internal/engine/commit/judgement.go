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

// maxLag is how much older than its entry a decision's time may be. A long
// queue, or a clock behind another replica's, must not keep a window open.
const maxLag = time.Second

// A question is all that a decision is made from, apart from its view and its time.
type question struct {
	decide.FollowUp
	request *storedv1.Request
	caller  *storedv1.Caller
	actor   string
	epoch   epoch            // from before the caller was made
	permit  *storedv1.Permit // for an ALLOW; may be nil

	approvedAt uint64 // the revision of the last approval that its case has
}

// A judgement is a decision that is not in the log yet. Every batch outdates the zero value.
type judgement struct {
	decision *storedv1.Decision // in brief
	draft    *record.PreparedEntry
	basis    graph.ReadSet
	epoch    epoch
	premises premises
	spent    int // of its budget
}

func (c *Writer) judge(ctx context.Context, view graph.View, now value.Instant, q question) (judgement, error) {
	reader := view.Reader(ctx, now)
	defer reader.Release()
	scratch, reused := c.scratches.Get().(*decide.Scratch)
	if !reused {
		scratch = &decide.Scratch{}
	}
	defer c.scratches.Put(scratch)
	d, err := decide.Decide(reader, decide.Input{Policies: c.Catalog.Of(view), Request: q.request, Caller: q.caller, FollowUp: q.FollowUp, Scratch: scratch})
	if err != nil {
		return judgement{}, err
	}
	if rejection, err := c.standingRejection(ctx, reader, d, q); err != nil {
		return judgement{}, err
	} else if rejection != nil {
		q.caller.Refusal = rejection
		j, err := c.judge(ctx, view, now, q)
		j.basis = reader.ReadSet()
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
		return judgement{}, err
	}
	return judgement{decision: draft.Decision(), draft: draft, basis: reader.ReadSet(), epoch: q.epoch}, nil
}

// An epoch changes with what bears on decisions from outside the graph.
type epoch struct {
	switches   uint64 // and modes
	rejections uint64
}

func (c *Writer) epoch() epoch { return epoch{c.Access.Epoch(), c.rejections.latest.Load()} }

// outdated reports whether a judgement might come out otherwise at the end of a batch, even on the same [premises].
func (c *Writer) outdated(j judgement, b *ledger.Batch, atPresent bool) bool {
	now := value.Instant(j.decision.GetNow())
	return b.View().ConflictsWith(j.basis) || j.epoch.rejections != c.epoch().rejections || atPresent && (now.Add(maxLag) < b.Now() || now > b.Now())
}

func (c *Writer) announce(e *record.Entry) {
	if c.Decided != nil && e != nil {
		c.Decided(e)
	}
}
