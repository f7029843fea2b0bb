package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Answer approves a proposal, which makes its change in the same write, or rejects it.
// Its author may reject it too. Repeating an answer changes nothing.
func (l *Loader) Answer(ctx context.Context, by *access.Identity, id string, approves bool, note string) (*preceptv1.Proposal, error) {
	answer, err := prepareApprovalStep(by, &storedv1.Proposal{Answers: id, Approves: approves, Note: note})
	if err != nil {
		return nil, err
	}
	p, err := retryOnConflict(ctx, l, func(view graph.View) (p proposal, _ error) {
		known, err := l.readApprovals(ctx)
		if err != nil {
			return p, err
		}
		switch p, err = known.find(id); {
		case err != nil:
			return p, err
		case p.GetRevision() > view.Revision():
			return p, ErrConflict
		case p.answer != nil && p.answer.GetProposal().GetApproves() == approves && isAuthorOf(by, p.answer):
			return p, nil
		case p.answer != nil:
			return p, p.alreadyAnsweredError()
		case approves:
			return l.approve(ctx, by, view, p, answer)
		}
		return l.commitAnswer(ctx, by, p, func(b *ledger.Batch) (*record.Entry, error) { return b.Add(answer), nil })
	})
	if err != nil {
		return nil, err
	}
	return p.describe(by, l.Access, l.Graph.Head(), l.Ledger.Now()), nil
}

// isAuthorOf reports whether someone wrote a proposal or an answer, under any of their credentials.
func isAuthorOf(by *access.Identity, e *record.Entry) bool {
	return by.GetName() == e.GetActor() || overlap(by.Aliases(), e.GetProposal().GetAliases())
}

// commitAnswer calls add under the log's lock, to write a proposal's answer, unless another answer has come first.
// It returns the proposal with that answer.
func (l *Loader) commitAnswer(ctx context.Context, by *access.Identity, p proposal, add addFunc) (proposal, error) {
	err := l.withApprovals(ctx, by, func(b *ledger.Batch, known *approvalState) (err error) {
		if known.proposals[known.index(p.ID())].answer != nil {
			return ErrConflict
		}
		p.answer, err = add(b)
		return err
	})
	return p, err
}

type addFunc func(*ledger.Batch) (*record.Entry, error)

func (l *Loader) approve(ctx context.Context, by *access.Identity, view graph.View, p proposal, answer *record.PreparedEntry) (proposal, error) {
	if why := p.whyNotApprover(by); why != "" {
		return p, fmt.Errorf("%w: %s", access.ErrForbidden, why)
	} else if p.loosening() != nil {
		return l.approveLoosening(ctx, by, p, answer)
	} else if why := p.whyOutdated(view); why != "" {
		return p, p.staleError(why)
	}
	c, err := l.recheckProposed(ctx, view, p.pack())
	if _, isInvalid := errors.AsType[*input.Error](err); isInvalid {
		return p, p.staleError(err.Error())
	} else if err != nil {
		return p, err
	}
	pack, err := record.Prepare(&storedv1.Entry{Actor: p.GetActor(), Kind: &storedv1.Entry_Pack{Pack: c.entry}})
	if err != nil {
		return p, err
	}
	return l.commitAnswer(ctx, by, p, func(b *ledger.Batch) (*record.Entry, error) {
		if c.conflicts(b.View()) {
			return nil, ErrConflict
		} else if why := p.whyStale(l.Access, b.View(), b.Now()); why != "" {
			return nil, p.staleError(why)
		}
		e := b.Add(answer)
		c.addTo(b, pack)
		return e, nil
	})
}

// whyNotApprover says why a person may not approve a proposal, or returns "".
func (p proposal) whyNotApprover(by *access.Identity) string {
	switch {
	case !by.Is(access.Author):
		return "only an author or an admin approves a proposal"
	case isAuthorOf(by, p.Entry):
		return "nobody approves their own proposal, under any of their credentials; ask another author"
	case by.PrincipalErr != nil:
		return "only a known person can approve, and " + by.PrincipalErr.Error()
	}
	return ""
}

// recheckProposed checks a proposed pack again, against the facts and the policies that the tenant has by now.
func (l *Loader) recheckProposed(ctx context.Context, view graph.View, proposed *storedv1.Pack) (_ *packChange, err error) {
	old := view.Definitions()
	c := &packChange{view: view, entry: proto.CloneOf(proposed), schema: old.Schema}
	c.policies = append(old.Policies(), c.entry.GetPolicies()...)
	if c.entry.GetSchema() != nil {
		if c.schema, err = schema.New(c.entry.GetSchema()); err != nil {
			return nil, err
		}
		if err := l.checkStoredFacts(ctx, c); err != nil {
			return nil, err
		}
	}
	for _, stored := range c.entry.GetMaps() {
		if stored.GetText() == "" {
			continue
		}
		m, err := ingest.ParseMap(ingest.TextFile(stored.GetFile(), stored.GetText()))
		if err == nil {
			err = ingest.Conversion{Map: m}.CheckSchema(c.schema)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := l.checkPackFitsSources(c, rules.NewPolicySet(c.schema, c.policies)); err != nil {
		return nil, err
	}
	// The entry must not list fact files that another edition has replaced meanwhile.
	hasSameFacts := func(p editions) bool {
		return p[0].revision == c.entry.GetEdition().GetFirst() && sameContent(p.factFiles(), c.entry.GetFiles()[1:])
	}
	if isPack := len(c.entry.GetFiles()) > 0; isPack && !slices.ContainsFunc(packsAt(view), hasSameFacts) {
		if c.entry.GetEdition() == nil {
			c.entry.Edition = addedBy(c.entry, old.Schema.Decl)
		}
		c.entry.Files = c.entry.GetFiles()[:1] // the schema file
		c.entry.Edition.NoFacts = true
	}
	_, err = rules.NewPolicySet(c.schema, c.policies).Check(l.Ledger.Now(), c.entry.GetPolicies())
	return c, err
}

// whyNotApprovable is [proposal.whyStale] for a proposal of any kind.
func (p proposal) whyNotApprovable(grants *access.State, view graph.View, now value.Instant) string {
	if why := p.whyStale(grants, view, now); why != "" || p.loosening() == nil {
		return why
	} else if err := grants.CheckProposed(p.loosening(), view.Definitions().Schema, now); err != nil {
		return err.Error()
	}
	return ""
}

// loosening returns the change of access that a proposal makes, or nil for a pack's proposal.
func (p proposal) loosening() *storedv1.Loosening { return p.GetProposal().GetLoosening() }

// approveLoosening writes the answer, and then the change in its proposer's name.
func (l *Loader) approveLoosening(ctx context.Context, by *access.Identity, p proposal, answer *record.PreparedEntry) (proposal, error) {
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
	return l.commitAnswer(ctx, by, p, func(b *ledger.Batch) (*record.Entry, error) {
		if why := p.whyNotApprovable(l.Access, b.View(), b.Now()); why != "" {
			return nil, p.staleError(why)
		}
		answered := b.Add(answer)
		b.Add(change)
		return answered, nil
	})
}
