package audit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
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
)

// Changes returns a page of the entries that changed who may do what, newest first.
func (a *Auditor) Changes(ctx context.Context, req *preceptv1.ListChangesRequest) (*preceptv1.ListChangesResponse, error) {
	last, err := parsePageToken(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	head, res := a.Graph.Head().Revision(), &preceptv1.ListChangesResponse{}
	var page []*record.Entry
	for e, err := range a.changes(ctx, min(cmp.Or(last, head), head)) {
		if err != nil {
			return nil, err
		} else if len(page) == PageSize(req.GetPageSize()) {
			res.NextPageToken = strconv.FormatUint(e.GetRevision(), 10)
			break
		}
		page = append(page, e)
	}
	targets, err := a.targets(ctx, page)
	if err != nil {
		return nil, err
	}
	for _, e := range page {
		kind, summary := describeChange(e, targets[targetOf(e)])
		if e.GetErasure() != nil {
			kind, summary = describeErasure(e.GetErasure())
		} else if e.GetProposal() != nil {
			kind, summary = describeProposal(e.GetProposal())
		}
		res.Changes = append(res.Changes, &preceptv1.AccessChange{
			Revision: e.GetRevision(), RecordedAt: timestampOf(value.Instant(e.GetTime())), Actor: e.GetActor(), Kind: kind, Summary: summary,
		})
	}
	return res, nil
}

// changes yields the changes from a revision down. The tokens that the first format
// wrote have only their standing link, and are older than all that have the other.
func (a *Auditor) changes(ctx context.Context, last uint64) iter.Seq2[*record.Entry, error] {
	return func(yield func(*record.Entry, error) bool) {
		below := last + 1
		for _, link := range []string{record.LinkAccess, record.LinkConfig} {
			for e, err := range record.LinkedEntries(ctx, a.Store, link, record.TenantTarget, store.Range{To: record.Order(below), Reverse: true}) {
				if err != nil {
					yield(nil, err)
					return
				} else if below = e.GetRevision(); (link == record.LinkAccess || e.GetToken() != nil) && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// targetOf returns the revision of the grant that an entry revokes, or of the case that it answers, or zero.
func targetOf(e *record.Entry) uint64 {
	return cmp.Or(e.GetRevocation().GetGrant(), e.GetVote().GetDecision())
}

// targets reads the targets of some entries in one round trip.
func (a *Auditor) targets(ctx context.Context, entries []*record.Entry) (map[uint64]*record.Entry, error) {
	var keys []string
	for _, e := range entries {
		if targetOf(e) > 0 {
			keys = append(keys, record.EntryKey(targetOf(e)))
		}
	}
	slices.Sort(keys)
	if len(keys) == 0 {
		return nil, nil
	}
	keys = slices.Compact(keys)
	recs, err := a.Store.Get(ctx, keys)
	if err != nil {
		return nil, err
	} else if len(recs) < len(keys) {
		return nil, fmt.Errorf("the log lacks %d of the entries that its changes name; run precept verify", len(keys)-len(recs))
	}
	targets := map[uint64]*record.Entry{}
	for _, rec := range recs {
		e, _, err := record.DecodeEntry(rec)
		if err != nil {
			return nil, err
		}
		targets[e.GetRevision()] = e
	}
	return targets, nil
}

func describeChange(e, target *record.Entry) (kind, summary string) {
	switch s, i, w, v := e.GetSwitch(), e.GetIssuer(), e.GetWebhook(), e.GetVote(); {
	case e.GetToken() != nil:
		return "grant", "granted " + holderOf(e.GetToken()) + ": " + record.DescribeRights(e.GetToken())
	case e.GetRevocation() != nil:
		return "revocation", withNote(fmt.Sprintf("revoked grant %d, of %s", target.GetRevision(), holderOf(target.GetToken())), e.GetRevocation().GetReason())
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
		return "issuer", trust
	case i != nil:
		return "issuer", "stopped trusting " + i.GetIssuer()
	case w.GetUrl() != "":
		return "webhook", fmt.Sprintf("set the webhook %s to send %s to %s", w.GetName(), strings.Join(w.GetEvents(), ", "), hostOf(w.GetUrl()))
	case w != nil:
		return "webhook", "removed the webhook " + w.GetName()
	case e.GetRotation().GetVoid():
		return "rotation", "rotated the keys, and made the earlier permits void"
	}
	return "rotation", "rotated the keys"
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
