package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// maxProposals bounds the open proposals, and the answered ones that are listed.
const maxProposals = 100

// needsApproval reports whether a pack's entry must be proposed, and cannot be loaded directly.
func (l *Loader) needsApproval(ctx context.Context, entry *storedv1.Pack) (bool, error) {
	if entry.GetSchema() == nil && len(entry.GetPolicies()) == 0 && len(entry.GetMaps()) == 0 { // only its facts change
		return false, nil
	}
	known, err := l.readApprovals(ctx)
	return err == nil && known.required, err
}

// propose holds a pack's entry for approval. Its facts stay out, since nothing in an entry can be erased.
//
// A pack that a server offers at its start is not even proposed: nobody can
// tell who put it there, so that person could approve it alone.
func (p *packLoad) propose(ctx context.Context) error {
	entry, report := p.entry, p.report
	for _, load := range report.GetLoads() {
		if !load.GetSkipped() {
			report.WaitingFacts = append(report.WaitingFacts, load.GetFile())
		}
	}
	report.NeedsApproval, report.Loads = true, nil
	if entry.GetAtStart() {
		return nil
	}
	entry.Files = slices.DeleteFunc(entry.Files, func(m *storedv1.FileMark) bool { return slices.Contains(report.GetWaitingFacts(), m.GetName()) })
	entry.Edition.NoFacts = entry.GetEdition().GetNoFacts() || len(report.GetWaitingFacts()) > 0
	prepared, err := prepareApprovalStep(p.by, &storedv1.Proposal{Pack: entry, WaitingFacts: report.GetWaitingFacts()})
	if err != nil {
		return err
	}
	return p.withApprovals(ctx, p.by, func(b *ledger.Batch, known *approvalState) error {
		if !known.required || b.View().Definitions() != p.view.Definitions() {
			return ErrConflict
		}
		report.ProposalId, err = p.addProposal(b, known, entry, prepared)
		report.Revision = b.View().Revision()
		return err
	})
}

// addProposal writes the proposal of a change, which prepared encodes, unless the same is open. It returns the id of either.
func (l *Loader) addProposal(b *ledger.Batch, known *approvalState, change *storedv1.Pack, prepared *record.PreparedEntry) (string, error) {
	open := slices.DeleteFunc(slices.Clone(known.proposals), func(other proposal) bool { return other.answer != nil })
	isSame := func(other proposal) bool {
		return other.pack() != nil && sameChange(other.pack(), change) && other.whyStale(l.Access, b.View(), b.Now()) == ""
	}
	if i := slices.IndexFunc(open, isSame); i >= 0 {
		return open[i].ID(), nil
	} else if len(open) >= maxProposals {
		return "", fmt.Errorf("%w: %d proposals are open, which is the most; approve or reject some first", ErrApproval, len(open))
	}
	return b.Add(prepared).ID(), nil
}

func sameChange(a, b *storedv1.Pack) bool {
	change := func(p *storedv1.Pack) *storedv1.Pack {
		return &storedv1.Pack{Schema: p.GetSchema(), Policies: p.GetPolicies(), Maps: p.GetMaps()}
	}
	return len(a.GetPolicies()) == len(b.GetPolicies()) && input.EqualIgnoringPlaces(change(a), change(b))
}

// whyStale says why a proposal can no longer be approved, or returns "".
func (p proposal) whyStale(grants *access.State, view graph.View, now value.Instant) string {
	if why := p.whyOutdated(view); why != "" {
		return why
	} else if !grants.StillCounts(p.Entry, now) { // it may have been stolen, or its holder may be back under another name
		return "the grant of its author, " + p.GetActor() + ", has ended, or their session was revoked"
	}
	return ""
}

// whyOutdated says which of the things that a proposal changes has changed since, or returns "". Its diff would mislead.
func (p proposal) whyOutdated(view graph.View) string {
	was, is := view.At(p.GetRevision()).Definitions(), view.Definitions()
	if p.pack().GetSchema() != nil && was.Schema != is.Schema {
		return "the schema has changed since it was made"
	}
	for _, v := range is.Versions[len(was.Versions):] {
		name := v.GetName().GetText()
		if slices.ContainsFunc(p.pack().GetPolicies(), func(q *storedv1.Policy) bool { return q.GetName().GetText() == name }) {
			return fmt.Sprintf("%s has gained version %d since it was made", name, v.GetVersion())
		}
	}
	for _, q := range p.pack().GetPolicies() {
		if rules.HigherVersions(is.Policies(), q).Hides(q) {
			return rules.VersionName(q) + " would never govern, since a higher version is in force at all its times"
		}
	}
	for _, m := range p.pack().GetMaps() {
		if storedMap(was.Packs, m.GetName()) != storedMap(is.Packs, m.GetName()) {
			return "the map " + m.GetName() + " has changed since it was made"
		}
	}
	return ""
}

// Proposed returns what an open proposal would load. Its schema is the tenant's whole new one, or nil if that does not change.
func (l *Loader) Proposed(ctx context.Context, id string) (*storedv1.Pack, error) {
	known, err := l.readApprovals(ctx)
	if err != nil {
		return nil, err
	}
	p, err := known.find(id)
	switch {
	case err != nil:
		return nil, err
	case p.answer != nil:
		return nil, p.alreadyAnsweredError()
	case p.pack() == nil:
		return nil, fmt.Errorf("%w: proposal %s has no pack to try", ErrApproval, p.ID())
	}
	if why := p.whyOutdated(l.Graph.Head()); why != "" {
		return nil, p.staleError(why)
	}
	return p.pack(), nil
}

func (p proposal) alreadyAnsweredError() error {
	return fmt.Errorf("%w: proposal %s was already %s, by %s", ErrApproval, p.ID(), p.status(), p.answer.GetActor())
}

func (p proposal) staleError(why string) error {
	again := "load the pack again"
	if len(p.pack().GetFiles()) == 0 {
		again = "make the change again"
	}
	return fmt.Errorf("%w: proposal %s is stale: %s; reject it, and %s", ErrApproval, p.ID(), why, again)
}
