package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

var (
	// ErrApproval is wrapped by the error of a step that is not possible while, or because, changes need approval.
	ErrApproval = errors.New("not possible")
	// ErrNoProposal is wrapped by the error of an id that names no proposal.
	ErrNoProposal = errors.New("not found")
)

// An approvalState is what the log says, as of one revision, about who changed the rules and who approved. It is never modified.
type approvalState struct {
	revision  uint64
	required  bool
	proposals []proposal               // oldest first
	packs     map[uint64]*record.Entry // by revision
}

// A proposal is its entry, with that of its answer once it has one.
type proposal struct {
	*record.Entry
	answer *record.Entry
}

func (p proposal) pack() *storedv1.Pack { return p.GetProposal().GetPack() }

func (p proposal) status() string {
	switch {
	case p.answer == nil:
		return "open"
	case p.answer.GetProposal().GetApproves():
		return "approved"
	}
	return "rejected"
}

// readApprovals brings the approval state up to the graph's head. Under the log's lock that is the whole log, since each
// entry that affects approvals ends its batch. It takes no lock of its own, which a commit would have to wait for.
func (l *Loader) readApprovals(ctx context.Context) (*approvalState, error) {
	last, head := l.approvals.Load(), l.Graph.Head().Revision()
	next := &approvalState{packs: map[uint64]*record.Entry{}}
	if last != nil && last.revision >= head {
		return last, nil
	} else if last != nil {
		erasures := store.Range{From: record.Order(last.revision + 1), Limit: 1}
		erased, err := logread.Collect(l.Store.Linked(ctx, record.LinkErases, record.TenantTarget, erasures))
		if err != nil {
			return nil, err
		} else if len(erased) == 0 { // an erasure may have removed a note, so after one all is read again
			next = &approvalState{last.revision, last.required, slices.Clone(last.proposals), maps.Clone(last.packs)}
		}
	}
	since := store.Range{From: record.Order(next.revision + 1), To: record.Order(head + 1)}
	for e, err := range record.LinkedEntries(ctx, l.Store, record.LinkConfig, record.TenantTarget, since) {
		if err != nil {
			return nil, err
		}
		next.follow(e)
	}
	next.revision = head
	l.approvals.CompareAndSwap(last, next)
	return next, nil
}

func (a *approvalState) follow(e *record.Entry) {
	switch step := e.GetProposal(); {
	case e.GetPack() != nil:
		a.packs[e.GetRevision()] = e
	case step == nil:
	case step.Required != nil:
		a.required = step.GetRequired()
	case step.GetPack() != nil, step.GetLoosening() != nil:
		a.proposals = append(a.proposals, proposal{Entry: e})
	default:
		if i := a.index(step.GetAnswers()); i >= 0 {
			a.proposals[i].answer = e
		}
	}
}

func (a *approvalState) index(id string) int {
	return slices.IndexFunc(a.proposals, func(p proposal) bool { return p.ID() == id })
}

func (a *approvalState) find(id string) (proposal, error) {
	if i := a.index(id); i >= 0 {
		return a.proposals[i], nil
	}
	return proposal{}, fmt.Errorf("proposal %s: %w; precept policy proposals lists them", input.Quote(id), ErrNoProposal)
}

// prepareApprovalStep encodes the entry of a proposal, an answer or a change of the setting, with who makes it.
func prepareApprovalStep(by *access.Identity, step *storedv1.Proposal) (*record.PreparedEntry, error) {
	step.Aliases, step.Grants = by.Aliases(), by.Grants
	return record.Prepare(&storedv1.Entry{Actor: by.GetName(), Kind: &storedv1.Entry_Proposal{Proposal: step}})
}

// withApprovals runs build under the log's lock, if the caller is still in force then.
func (l *Loader) withApprovals(ctx context.Context, by *access.Identity, build func(*ledger.Batch, *approvalState) error) error {
	if _, err := l.readApprovals(ctx); err != nil { // so that little is left to read with the lock held
		return err
	}
	return l.Ledger.Commit(ctx, ledger.Write{EndsBatch: true, Build: func(b *ledger.Batch) error {
		if err := l.Access.CheckInForce(by, b.Now()); err != nil {
			return err
		}
		known, err := l.readApprovals(ctx)
		if err != nil {
			return err
		}
		return build(b, known)
	}})[0]
}

// RequireApproval sets whether changes need a second person, and returns a revision from which that holds.
// Turning it off is only proposed: it then returns the proposal's id instead.
func (l *Loader) RequireApproval(ctx context.Context, by *access.Identity, required bool) (revision uint64, proposalID string, err error) {
	step := &storedv1.Proposal{Required: &required}
	if !required {
		step = &storedv1.Proposal{Loosening: &storedv1.Loosening{Kind: &storedv1.Loosening_EndsApproval{EndsApproval: true}}}
	}
	prepared, err := prepareApprovalStep(by, step)
	if err != nil {
		return 0, "", err
	}
	err = l.withApprovals(ctx, by, func(b *ledger.Batch, known *approvalState) error {
		revision, proposalID = 0, ""
		switch {
		case known.required == required:
			revision = b.View().Revision()
		case required:
			revision = b.Add(prepared).GetRevision()
		default:
			proposalID = b.Add(prepared).ID()
		}
		return nil
	})
	return revision, proposalID, err
}

// EndApproval turns approval off without a second person.
func (l *Loader) EndApproval(ctx context.Context) error {
	off := &storedv1.Proposal{Required: new(false), Note: "the server was started with --approval-off"}
	prepared, err := record.Prepare(&storedv1.Entry{Actor: access.Host, Kind: &storedv1.Entry_Proposal{Proposal: off}})
	if err != nil {
		return err
	}
	return l.withApprovals(ctx, access.Root(), func(b *ledger.Batch, known *approvalState) error {
		if known.required {
			b.Add(prepared)
		}
		return nil
	})
}

// checkMayExtendSchema refuses a built-in map's additions to the schema, unless an author makes them and they need no approval.
func (l *Loader) checkMayExtendSchema(ctx context.Context, by *access.Identity, c *ingest.Conversion) error {
	if !by.Is(access.Author) {
		return fmt.Errorf("%w: the map would add to the schema, which only an author may; have one load its pack first", access.ErrForbidden)
	}
	known, err := l.readApprovals(ctx)
	if err == nil && known.required {
		err = fmt.Errorf("%w: the map %s would add to the schema, and this tenant requires approval of that; "+
			"load the pack that `precept init --map %[2]s` gives, and have it approved first", ErrApproval, c.Map.Name())
	}
	return err
}
