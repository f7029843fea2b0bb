package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Answer approves a proposal, which makes its change in the same write, or rejects it.
// Its author may reject it too. Repeating an answer changes nothing.
func (l *Loader) Answer(ctx context.Context, actor Approver, id string, approves bool, note string) (*preceptv1.Proposal, error) {
	answer, err := prepareApprovalStep(actor.Actor, &storedv1.Proposal{Answers: id, Approves: approves, Note: note})
	if err != nil {
		return nil, err
	}
	p, err := retryOnConflict(ctx, l, func(view graph.View) (p proposal, _ error) {
		known, err := l.readApprovals(ctx)
		if err != nil {
			return p, err
		} else if p, err = known.find(id); err != nil {
			return p, err
		} else if p.GetRevision() > view.Revision() {
			return p, ErrConflict
		} else if p.answer != nil && p.answer.GetProposal().GetApproves() == approves && actor.isAuthorOf(p.answer) {
			return p, nil
		} else if p.answer != nil {
			return p, p.alreadyAnsweredError()
		} else if approves {
			return l.approve(ctx, actor, view, p, answer)
		}
		return l.commitAnswer(ctx, actor.Actor, p, func(b *ledger.Batch) (*record.Entry, error) { return b.Add(answer), nil })
	})
	if err != nil {
		return nil, err
	}
	return p.describe(actor, l.Graph.Head(), l.Ledger.Now()), nil
}

// isAuthorOf reports whether the actor is the person who took a step, as far as their credentials tell.
func (a Actor) isAuthorOf(step *record.Entry) bool {
	return a.Name == step.GetActor() || slices.ContainsFunc(a.Aliases, func(alias string) bool { return slices.Contains(step.GetProposal().GetAliases(), alias) })
}

// commitAnswer has add write a proposal's answer, unless another has come first.
func (l *Loader) commitAnswer(ctx context.Context, actor Actor, p proposal, add func(*ledger.Batch) (*record.Entry, error)) (proposal, error) {
	answered := p
	err := l.withApprovals(ctx, actor, func(b *ledger.Batch, known *approvalState) (err error) {
		if known.proposals[known.index(p.ID())].answer != nil {
			return ErrConflict
		}
		answered.answer, err = add(b)
		return err
	})
	if err != nil {
		return p, err
	}
	return answered, nil
}

func (l *Loader) approve(ctx context.Context, actor Approver, view graph.View, p proposal, answer *record.PreparedEntry) (proposal, error) {
	if actor.isAuthorOf(p.Entry) {
		return p, fmt.Errorf("%w: nobody approves their own proposal, under any of their credentials; ask another author", ErrForbidden)
	} else if actor.PrincipalErr != nil {
		return p, fmt.Errorf("%w: only a known person can approve, and %w", ErrForbidden, actor.PrincipalErr)
	} else if p.loosening() != nil {
		return l.approveLoosening(ctx, actor, p, answer)
	} else if why := p.whyOutdated(view); why != "" {
		return p, p.staleError(why)
	}
	d, err := l.recheckProposed(ctx, view, p.pack())
	if _, unsound := errors.AsType[*input.Error](err); unsound {
		return p, p.staleError(err.Error())
	} else if err != nil {
		return p, err
	}
	pack, err := record.Prepare(&storedv1.Entry{Actor: p.GetActor(), Kind: &storedv1.Entry_Pack{Pack: d.entry}})
	if err != nil {
		return p, err
	}
	return l.commitAnswer(ctx, actor.Actor, p, func(b *ledger.Batch) (*record.Entry, error) {
		if b.View().Definitions() != view.Definitions() || d.altersTypes && b.View().LastLoad() != view.LastLoad() {
			return nil, ErrConflict
		} else if why := p.whyStale(actor.Actor, b.View(), b.Now()); why != "" {
			return nil, p.staleError(why)
		}
		e := b.Add(answer)
		d.addTo(b, pack)
		return e, nil
	})
}

// recheckProposed checks a proposed pack again, against the facts and the policies that the tenant has by now.
func (l *Loader) recheckProposed(ctx context.Context, view graph.View, proposed *storedv1.Pack) (_ *packChange, err error) {
	old := view.Definitions()
	d := &packChange{entry: proto.CloneOf(proposed), schema: old.Schema}
	d.policies = append(old.Policies(), d.entry.GetPolicies()...)
	if d.entry.GetSchema() != nil {
		if d.schema, err = schema.New(d.entry.GetSchema()); err != nil {
			return nil, err
		}
		changes := d.schema.Changes(old.Schema)
		if err := l.checkStoredFacts(ctx, changes); err != nil {
			return nil, err
		}
		d.altersTypes = len(changes) > 0
	}
	for _, stored := range d.entry.GetMaps() {
		if stored.GetText() == "" {
			continue
		}
		m, err := ingest.ParseMap(ingest.Text(stored.GetFile(), stored.GetText()))
		if err == nil {
			err = ingest.Conversion{Map: m}.Fit(d.schema)
		}
		if err != nil {
			return nil, err
		}
	}
	// The entry must not claim fact files that another edition has replaced meanwhile.
	if !slices.ContainsFunc(packsAt(view), func(p editions) bool {
		return p[0].revision == d.entry.GetEdition().GetFirst() && sameContent(p.factFiles(), d.entry.GetFiles()[1:])
	}) {
		if d.entry.GetEdition() == nil {
			d.entry.Edition = addedBy(d.entry, old.Schema.Decl)
		}
		d.entry.Files, d.entry.Edition.NoFacts = d.entry.GetFiles()[:1], true
	}
	_, err = rules.NewSet(d.schema, d.policies).Check(l.Ledger.Now(), d.entry.GetPolicies())
	return d, err
}
