package load

import (
	"context"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An Approver is who reads or answers proposals.
type Approver struct {
	Actor
	PrincipalErr error // why their provider did not say which principal they are; nil if it did, or need not
	// CheckLoosening says why a change that was proposed can no longer be made.
	CheckLoosening func(*storedv1.Loosening, *schema.Schema, value.Instant) error
}

// whyNotApprovable is [proposal.whyStale] for a proposal of any kind.
func (p proposal) whyNotApprovable(asker Approver, view graph.View, now value.Instant) string {
	if why := p.whyStale(asker.Actor, view, now); why != "" || p.loosening() == nil {
		return why
	} else if err := asker.CheckLoosening(p.loosening(), view.Definitions().Schema, now); err != nil {
		return err.Error()
	}
	return ""
}

// loosening returns the change of a proposal that is no pack's, or nil.
func (p proposal) loosening() *storedv1.Loosening { return p.GetProposal().GetLoosening() }

// approveLoosening writes the answer and then the change, which is its proposer's.
func (l *Loader) approveLoosening(ctx context.Context, actor Approver, p proposal, answer *record.PreparedEntry) (proposal, error) {
	e := &storedv1.Entry{Actor: p.GetActor()}
	switch change := p.loosening(); {
	case change.GetToken() != nil:
		e.Kind = &storedv1.Entry_Token{Token: change.GetToken()}
	case change.GetIssuer() != nil:
		e.Kind = &storedv1.Entry_Issuer{Issuer: change.GetIssuer()}
	case change.GetMode() != nil:
		e.Kind = &storedv1.Entry_Mode{Mode: change.GetMode()}
	default:
		e.Kind = &storedv1.Entry_Proposal{Proposal: &storedv1.Proposal{Required: new(false)}}
	}
	change, err := record.Prepare(e)
	if err != nil {
		return p, err
	}
	return l.commitAnswer(ctx, actor.Actor, p, func(b *ledger.Batch) (*record.Entry, error) {
		if why := p.whyNotApprovable(actor, b.View(), b.Now()); why != "" {
			return nil, p.staleError(why)
		}
		answered := b.Add(answer)
		b.Add(change)
		return answered, nil
	})
}
