package load

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/load/render"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Policies lists every version that was loaded, and the proposals as they are for one caller.
func (l *Loader) Policies(ctx context.Context, by *access.Identity) (*preceptv1.ListPoliciesResponse, error) {
	known, err := l.readApprovals(ctx)
	if err != nil {
		return nil, err
	}
	view, now := l.Graph.Head().At(known.revision), l.Ledger.Now()
	res := &preceptv1.ListPoliciesResponse{ApprovalRequired: known.required, Now: timestamppb.New(now.Time())}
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
			res.Proposals = append(res.Proposals, p.describe(by, l.Access, view, now))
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

func (p proposal) describe(by *access.Identity, grants *access.State, view graph.View, now value.Instant) *preceptv1.Proposal {
	difference := &preceptv1.DiffPolicyResponse{Changes: []string{record.DescribeLoosening(p.loosening())}}
	if p.pack() != nil {
		difference = render.DiffPacks(asPack(view.At(p.GetRevision()).Definitions()), p.pack())
	}
	out := &preceptv1.Proposal{
		ProposalId: p.ID(), Status: p.status(), Author: p.GetActor(), ProposedAt: timestampOf(&p.Time),
		Diff: difference.GetDiff(), Changes: difference.GetChanges(), WaitingFacts: p.GetProposal().GetWaitingFacts(),
	}
	if p.answer == nil {
		out.Stale, out.WhyNotCaller = p.whyNotApprovable(grants, view, now), p.whyNotApprover(by)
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
func (l *Loader) Difference(ctx context.Context, pack *ingest.Pack, folder *preceptv1.Folder) (*preceptv1.DiffPolicyResponse, error) {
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
	var err error
	if s, set := l.compiled(next.GetSchema(), c.policies); set != nil {
		res.Warnings, err = l.unreportedWarnings(ctx, view, s, set)
	}
	return res, err
}

// compiled returns a new schema with its policies, or nil if there is none or they could not be loaded.
func (l *Loader) compiled(decl *storedv1.Schema, policies []*storedv1.Policy) (*schema.Schema, *rules.PolicySet) {
	if decl == nil {
		return nil, nil
	}
	s, err := schema.New(decl)
	if err != nil {
		return nil, nil
	}
	set := rules.NewPolicySet(s, policies)
	if _, err := set.Check(l.Ledger.Now(), nil); err != nil {
		return nil, nil
	}
	return s, set
}

// Gaps warns of the times between a policy's versions, and of future times at which nothing permits an action.
// It assumes that the pack is all that its tenant has.
func Gaps(pack *ingest.Pack, now value.Instant) []string {
	var problems input.Problems
	histories := rules.GroupByPolicy(rules.Enforced(pack.Policies))
	for _, h := range histories {
		for _, g := range gaps(h, h.At) {
			if g.before != nil && g.after != nil {
				problems.Warnf(g.after.GetName().GetPlace(),
					`no version of %s is in force from %s, when v%d ends, until v%d starts on %s; make the dates meet, or fill the gap with a version that has "retired: true"`,
					h.Name(), g.from, g.before.GetVersion(), g.after.GetVersion(), g.to)
			}
		}
	}
	for _, action := range pack.Schema.GetActions() {
		name := action.GetName().GetText()
		permitting := func(t value.Instant) *storedv1.Policy {
			for _, h := range histories {
				if p := h.At(t); p.GetPower() == storedv1.Power_POWER_PERMITS && rules.ListsAction(p, name) {
					return p
				}
			}
			return nil
		}
		for _, g := range gaps(pack.Policies, permitting) {
			if g.to > now {
				at, when, fix := g.describeNoPolicy(action, now)
				problems.Warnf(at.GetPlace(), "nothing permits %s%s, so it is denied with NO_POLICY; %s", name, when, fix)
			}
		}
	}
	return problems.Warnings
}

// A gap is a period without a version. before and after are the versions on either side, or nil.
type gap struct {
	from, to      value.Instant
	before, after *storedv1.Policy
}

// gaps returns the longest periods in which at returns nil. at may change only where one of the versions starts or ends.
func gaps(versions rules.VersionHistory, at func(value.Instant) *storedv1.Policy) (all []gap) {
	times := append(versions.ChangeTimes(), value.Forever)
	slices.Sort(times)
	times = slices.Compact(times)
	g := gap{from: value.Always}
	for i, t := range times {
		g.to, g.after = t, at(t)
		if (g.after != nil || t == value.Forever) && g.from < g.to {
			all = append(all, g)
		}
		if g.after != nil && t != value.Forever {
			g = gap{from: times[i+1], before: g.after}
		}
	}
	return all
}

// describeNoPolicy returns the parts of the warning that nothing permits an action: its place, its period and its remedy.
func (g gap) describeNoPolicy(action *storedv1.Action, now value.Instant) (at *storedv1.Text, when, fix string) {
	switch {
	case g.before == nil && g.after == nil:
		return action.GetName(), "", `list it under a policy's "permits", or remove it from the schema`
	case g.after == nil:
		when = fmt.Sprintf(" from %s on, when %s stops", g.from, rules.VersionName(g.before))
		return g.before.GetName(), when, "add a version that permits it from then, or remove it from the schema"
	case g.from > now:
		when = " from " + g.from.String()
	}
	when += fmt.Sprintf(" until %s starts on %s", rules.VersionName(g.after), g.to)
	return g.after.GetName(), when, "start that earlier, or add a version that permits it until then"
}
