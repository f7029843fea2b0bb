package audit

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Changes returns a page of the entries that changed who may do what, newest first.
func (a *Auditor) Changes(ctx context.Context, req *preceptv1.ListChangesRequest) (*preceptv1.ListChangesResponse, error) {
	last, err := a.pageStart(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	res := &preceptv1.ListChangesResponse{}
	var page []*record.Entry
	changes := store.Range{To: record.Order(last + 1), Reverse: true}
	for e, err := range record.LinkedEntries(ctx, a.Store, record.LinkAccess, record.TenantTarget, changes) {
		if err != nil {
			return nil, err
		} else if len(page) == PageSize(req.GetPageSize()) {
			res.NextPageToken = strconv.FormatUint(e.GetRevision(), 10)
			break
		}
		page = append(page, e)
	}
	targets, err := a.targetsOf(ctx, page)
	if err != nil {
		return nil, err
	}
	for _, e := range page {
		kind, summary := describeChange(e, targets[targetOf(e)])
		res.Changes = append(res.Changes, &preceptv1.AccessChange{
			Revision: e.GetRevision(), RecordedAt: timestampOf(value.Instant(e.GetTime())), Actor: e.GetActor(), Kind: kind, Summary: summary,
		})
	}
	return res, nil
}

// targetOf returns the revision of the grant that an entry revokes, or of the case that it answers, or zero.
func targetOf(e *record.Entry) uint64 {
	return cmp.Or(e.GetRevocation().GetGrant(), e.GetVote().GetDecision())
}

// targetsOf reads the targets of some entries in one round trip.
func (a *Auditor) targetsOf(ctx context.Context, entries []*record.Entry) (map[uint64]*record.Entry, error) {
	var revisions []uint64
	for _, e := range entries {
		if target := targetOf(e); target > 0 && !slices.Contains(revisions, target) {
			revisions = append(revisions, target)
		}
	}
	targets, err := a.entriesAt(ctx, revisions...)
	if err == nil && len(targets) < len(revisions) {
		err = fmt.Errorf("the log lacks %d of the entries that its changes name; run precept verify", len(revisions)-len(targets))
	}
	return targets, err
}

func describeChange(e, target *record.Entry) (kind, summary string) {
	switch s, i, w, v := e.GetSwitch(), e.GetIssuer(), e.GetWebhook(), e.GetVote(); {
	case e.GetErasure() != nil:
		return describeErasure(e.GetErasure())
	case e.GetRetention().GetDays() > 0:
		return "setting", fmt.Sprintf("set decisions to keep their personal values for %d days", e.GetRetention().GetDays())
	case e.GetRetention() != nil:
		return "setting", "set decisions to keep their personal values for ever"
	case e.GetLiveSources() != nil:
		return "sources", describeLiveSources(e.GetLiveSources())
	case e.GetProposal() != nil:
		return describeProposal(e.GetProposal())
	case e.GetToken() != nil:
		return "grant", "granted " + holderOf(e.GetToken()) + ": " + record.DescribeRights(e.GetToken())
	case e.GetSession() != nil:
		return "sign-in", "signed in as " + e.GetActor() + ": " + record.DescribeRights(e.GetSession().GetRights())
	case e.GetRevocation().GetPerson() != "":
		return "revocation", withNote(describeEndOfSessions(e.GetRevocation()), e.GetRevocation().GetReason())
	case e.GetRevocation() != nil && target.GetSession() != nil:
		return "sign-out", fmt.Sprintf("signed out of session %d", target.GetRevision())
	case e.GetRevocation() != nil:
		revoked := fmt.Sprintf("revoked grant %d, of %s", target.GetRevision(), holderOf(target.GetToken()))
		return "revocation", withNote(revoked, e.GetRevocation().GetReason())
	case v.GetRelayedFor() != "" && v.GetApproves():
		return "confirmation", "relayed the yes of " + v.GetRelayedFor() + " to " + describeCase(target)
	case v.GetRelayedFor() != "":
		return "decline", "relayed the no of " + v.GetRelayedFor() + " to " + describeCase(target)
	case v.GetApproves():
		return "approval", withNote(fmt.Sprintf("approved %s until %s", describeCase(target), toSecond(v.GetExpires())), v.GetNote())
	case v.GetWithdraws() > 0:
		return "withdrawal", withNote("withdrew their answer to "+describeCase(target), v.GetNote())
	case v != nil:
		return "rejection", withNote("rejected "+describeCase(target), v.GetNote())
	case s.GetStop():
		return "switch", withNote(strings.TrimSpace("stopped the "+s.GetKind()+" "+s.GetTarget()), s.GetReason())
	case s != nil:
		return "switch", withNote(strings.TrimSpace("resumed the "+s.GetKind()+" "+s.GetTarget()), s.GetReason())
	case e.GetMode().GetObserve():
		return "mode", withNote("began to observe "+strings.Join(e.GetMode().GetActions(), ", "), e.GetMode().GetReason())
	case e.GetMode() != nil:
		return "mode", withNote("began to enforce "+strings.Join(e.GetMode().GetActions(), ", "), e.GetMode().GetReason())
	case i.GetJwksUrl() != "":
		trust := fmt.Sprintf("trusted %s for the audience %s, with keys from %s", i.GetIssuer(), i.GetAudience(), hostOf(i.GetJwksUrl()))
		if i.GetPrincipalClaim() != "" {
			trust += " and principals in the claim " + i.GetPrincipalClaim()
		}
		return "issuer", trust + record.DescribeClient(i.GetClient())
	case i != nil:
		return "issuer", "stopped trusting " + i.GetIssuer()
	case w != nil:
		return "webhook", describeWebhook(w)
	case e.GetRotation().GetVoid():
		return "rotation", "rotated the keys, and made the earlier permits void"
	}
	return "rotation", "rotated the keys"
}

func describeEndOfSessions(r *storedv1.Revocation) string {
	if r.GetGrant() == 0 {
		return "revoked all sessions of " + r.GetPerson()
	}
	return fmt.Sprintf("revoked session %d, of %s", r.GetGrant(), r.GetPerson())
}

func describeLiveSources(live *storedv1.LiveSources) string {
	var parts []string
	for _, s := range live.GetSources() {
		var reads []string
		for _, read := range s.GetReads() {
			reads = append(reads, read.GetName())
		}
		parts = append(parts, s.GetName()+" ("+strings.Join(reads, ", ")+")")
	}
	if len(parts) == 0 {
		return "stopped reading any source live"
	}
	return "set the live sources to " + strings.Join(parts, "; ")
}

func holderOf(t *storedv1.Token) string {
	if t.GetTask() != "" {
		return t.GetName() + " in the task " + t.GetTask()
	}
	return t.GetName()
}

func describeCase(e *record.Entry) string {
	return fmt.Sprintf("case %s (%s, by %s)", e.ID(), e.GetDecision().GetRequest().GetAction(), e.GetDecision().GetCaller().GetAgent())
}

func toSecond(t int64) string { return value.Instant(t).Time().Format(time.RFC3339) }

func withNote(summary, note string) string {
	if note == "" {
		return summary
	}
	return summary + ": " + note
}

// hostOf leaves out the rest of an address, since that is often a secret.
func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an address that cannot be read"
	}
	return u.Host
}

func describeErasure(e *storedv1.Erasure) (kind, summary string) {
	if e.GetCompletes() > 0 {
		return "erased", fmt.Sprintf("completed the erasure of revision %d", e.GetCompletes())
	} else if e.GetLastExpired() > 0 {
		return "erasure", fmt.Sprintf("began to erase the personal values of the decisions at revisions %d to %d, whose retention period is over",
			e.GetFirstExpired(), e.GetLastExpired())
	}
	const maxListed = 5
	whose := slices.Clone(e.GetNodes())
	for _, revision := range e.GetDecisions() {
		whose = append(whose, fmt.Sprint("the entry at revision ", revision))
	}
	if len(whose) > maxListed {
		whose = append(whose[:maxListed], fmt.Sprint("and ", len(whose)-maxListed, " more"))
	}
	return "erasure", withNote("began to erase the personal values of "+strings.Join(whose, ", "), e.GetReason())
}

func describeProposal(p *storedv1.Proposal) (kind, summary string) {
	switch {
	case p.GetRequired():
		return "setting", "required a second person's approval of changes to the schema, policies and maps"
	case p.Required != nil:
		return "setting", withNote("stopped requiring approval of changes to the schema, policies and maps", p.GetNote())
	case p.GetApproves():
		return "approval", withNote("approved proposal "+p.GetAnswers(), p.GetNote())
	case p.GetLoosening() != nil:
		return "proposal", "proposed to " + record.DescribeLoosening(p.GetLoosening())
	case p.GetPack() == nil:
		return "rejection", withNote("rejected proposal "+p.GetAnswers(), p.GetNote())
	}
	var parts []string
	if p.GetPack().GetSchema() != nil {
		parts = append(parts, "a change to the schema")
	}
	for _, version := range p.GetPack().GetPolicies() {
		parts = append(parts, rules.VersionName(version))
	}
	for _, m := range p.GetPack().GetMaps() {
		if m.GetText() == "" {
			parts = append(parts, "the removal of the map "+m.GetName())
		} else {
			parts = append(parts, "the map "+m.GetName())
		}
	}
	return "proposal", "proposed " + strings.Join(parts, ", ")
}
