package load

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/load/render"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Policies lists every version that was loaded, and the proposals.
func (l *Loader) Policies(ctx context.Context) (*preceptv1.ListPoliciesResponse, error) {
	known, err := l.readApprovals(ctx)
	if err != nil {
		return nil, err
	}
	view, now := l.Graph.Head().At(known.revision), l.Ledger.Now()
	res := &preceptv1.ListPoliciesResponse{ApprovalRequired: known.required}
	approvers := map[uint64]string{} // by the revision of the pack that they approved
	answered := 0
	for _, p := range slices.Backward(known.proposals) {
		if p.answer != nil {
			answered++
		}
		if p.status() == "approved" {
			approvers[p.answer.GetRevision()+1] = p.answer.GetActor()
		}
		if p.answer == nil || answered <= maxProposals {
			res.Proposals = append(res.Proposals, p.describe(l.Access, view, now))
		}
	}
	loaded := map[*storedv1.Policy]uint64{}
	for _, v := range view.Definitions().Versions {
		loaded[v.Policy] = v.Revision
	}
	for _, h := range rules.GroupByPolicy(view.Definitions().Policies()) {
		live := rules.VersionHistory(rules.Enforced(h)).CanStillGovern(now)
		for _, p := range h {
			v := describeVersion(p, known.packs[loaded[p]])
			v.Standing = versionStatus(h, p, now)
			v.CanGovern = slices.Contains(live, p)
			v.Approver = approvers[loaded[p]]
			res.Versions = append(res.Versions, v)
		}
	}
	return res, nil
}

func versionStatus(h rules.VersionHistory, p *storedv1.Policy, now value.Instant) string {
	if !p.GetShadow() {
		h = rules.Enforced(h)
	}
	i := slices.Index(h, p)
	switch from, to := rules.Validity(p); {
	case p.GetShadow() && from <= now && (h.IndexInForce(now) == i || slices.Contains(h.CanStillGovern(now), p)):
		return "in shadow"
	case h.IndexInForce(now) == i && h[i].GetRetired():
		return "retired"
	case h.IndexInForce(now) == i:
		return "in force"
	case from > now && slices.Contains(h.IndexesInForceFrom(now), i):
		return "not yet in force"
	case to <= now:
		return "ended"
	}
	return "superseded"
}

// describeVersion describes a version, given the entry that loaded or proposed it.
func describeVersion(p *storedv1.Policy, e *record.Entry) *preceptv1.PolicyVersion {
	v := &preceptv1.PolicyVersion{
		Policy: p.GetName().GetText(), Version: p.GetVersion(), ValidFrom: timestampOf(p.ValidFrom), ValidTo: timestampOf(p.ValidTo),
		Power: render.Power(p), Actions: render.Texts(p.GetActions()), Cites: p.GetCites(), Yaml: render.Policy(p), Shadow: p.GetShadow(),
		Revision: e.GetRevision(), LoadedAt: timestampOf(&e.Time), Author: e.GetActor(),
	}
	for _, r := range p.GetRules() {
		v.Rules = append(v.Rules, rules.RuleName(p, r))
	}
	return v
}

func timestampOf(stored *int64) *timestamppb.Timestamp {
	if stored == nil {
		return nil
	}
	return timestamppb.New(value.Instant(*stored).Time())
}

func (p proposal) describe(grants *access.State, view graph.View, now value.Instant) *preceptv1.Proposal {
	difference := &preceptv1.DiffPolicyResponse{Changes: []string{record.DescribeLoosening(p.loosening())}}
	if p.pack() != nil {
		difference = render.DiffPacks(asPack(view.At(p.GetRevision()).Definitions()), p.pack())
	}
	out := &preceptv1.Proposal{
		ProposalId: p.ID(), Status: p.status(), Author: p.GetActor(), ProposedAt: timestampOf(&p.Time),
		Diff: difference.GetDiff(), Changes: difference.GetChanges(), WaitingFacts: p.GetProposal().GetWaitingFacts(),
	}
	if p.answer == nil {
		out.Stale = p.whyNotApprovable(grants, view, now)
	} else {
		out.AnsweredBy, out.AnsweredAt, out.Note = p.answer.GetActor(), timestampOf(&p.answer.Time), p.answer.GetProposal().GetNote()
	}
	for _, policy := range p.pack().GetPolicies() {
		v := describeVersion(policy, p.Entry)
		v.Standing = "proposed"
		out.Versions = append(out.Versions, v)
	}
	return out
}

// asPack returns all that a tenant has defined. Of the maps of one name, the last counts.
func asPack(d *graph.Definitions) *storedv1.Pack {
	all := &storedv1.Pack{Schema: d.Schema.Decl, Policies: d.Policies()}
	for _, p := range d.Packs {
		all.Maps = append(all.Maps, p.GetMaps()...)
	}
	return all
}

// Difference says what a pack would change in the tenant's schema, policies and maps. It does not check the pack.
func (l *Loader) Difference(pack *ingest.Pack, folder *preceptv1.Folder) *preceptv1.DiffPolicyResponse {
	view := l.Graph.Head()
	next := render.Stored(pack)
	c := identifyPack(view, pack, nil, Origin{Folder: folder})
	next.Maps = append(next.Maps, c.droppedMaps()...)
	next.Schema = nil
	if c.hasNewSchemaFile {
		next.Schema = c.mergedSchema(pack.Schema)
	}
	for _, p := range pack.Policies {
		if !slices.ContainsFunc(c.policies, func(q *storedv1.Policy) bool { return rules.SameVersion(p, q) }) {
			c.policies = append(c.policies, p)
		}
	}
	res := render.DiffPacks(asPack(view.Definitions()), next)
	res.Changes = append(res.Changes, c.droppedVersions(l.Ledger.Now())...)
	return res
}
