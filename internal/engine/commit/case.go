package commit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// OpenFor is how long a case takes answers, and the longest that an approval lasts.
const OpenFor = 7 * 24 * time.Hour

// A Status is the state of a case. The numbers are those of precept.v1.ReviewStatus.
type Status uint8

// The statuses.
const (
	Open Status = iota + 1
	Approved
	Rejected
	Expired
	Used
	NeedsFacts
	Ran
)

func (s Status) phrase() string {
	return map[Status]string{
		Open: "is still open", Approved: "already has its approvals", Rejected: "was rejected", Expired: "has run out",
		Used: "has been used", NeedsFacts: "cannot be approved", Ran: "is closed, since its action has run",
	}[s]
}

// A Case is a REVIEW decision, with its votes and its status.
type Case struct {
	*record.Entry
	Status  Status
	Needs   []RequiredApprovals // none where it asks only its principal
	Votes   []*record.Entry     // of reviewers
	Replies []*record.Entry     // of its principal, as confirmers relayed them
	Expires value.Instant
	UsedBy  *record.Entry
	RanIn   *record.Entry // an ALLOW of the same request, which only observing gave

	approvals     []*record.Entry // the votes that still count
	confirmations []*record.Entry // the replies that do
}

// Withdrawal returns the vote that took an answer back, or nil.
func (c *Case) Withdrawal(answer *record.Entry) *record.Entry {
	if i := slices.IndexFunc(c.Votes, func(e *record.Entry) bool { return e.GetVote().GetWithdraws() == answer.GetRevision() }); i >= 0 {
		return c.Votes[i]
	}
	return nil
}

// isRejectionInForce reports whether a vote is a rejection that has not been withdrawn.
func (c *Case) isRejectionInForce(vote *record.Entry) bool {
	return isRejection(vote) && c.Withdrawal(vote) == nil
}

// IsCase reports whether a decision opened a case.
func IsCase(d *storedv1.Decision) bool {
	return d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && record.IsAttempt(d)
}

// Case returns the case that a decision opened, as the store has it now.
func (w *Writer) Case(ctx context.Context, e *record.Entry, now value.Instant) (*Case, error) {
	c := &Case{Entry: e, Needs: w.requiredApprovals(e)}
	for later, err := range record.FollowUps(ctx, w.Store, e.GetRevision()) {
		switch {
		case err != nil:
			return nil, err
		case isReply(later):
			c.Replies = append(c.Replies, later)
		case later.GetVote() != nil:
			c.Votes = append(c.Votes, later)
		default:
			c.UsedBy = later
		}
	}
	if c.UsedBy == nil {
		run, err := w.observedRun(ctx, e)
		if err != nil {
			return nil, err
		} else if run != nil && (value.Instant(run.GetTime()) < c.closes() || w.wasApprovedAt(c, run, now)) {
			c.RanIn = run
		}
	}
	w.setStatus(c, now)
	return c, nil
}

// closes returns when the case stops taking answers.
func (c *Case) closes() value.Instant { return value.Instant(c.GetTime()).Add(OpenFor) }

// ApprovalEnd returns when an answer to a case stops counting, or zero if it is no approval that counts now.
func (w *Writer) ApprovalEnd(c *Case, answer *record.Entry, now value.Instant) value.Instant {
	if c.Status != Open && c.Status != Approved || !slices.Contains(c.approvals, answer) {
		return 0
	}
	return w.endOf(answer.GetVote(), now)
}

// endOf returns the earliest of an approval's own end and the ends of the grants that it rests on.
func (w *Writer) endOf(approval *storedv1.Vote, now value.Instant) value.Instant {
	end := value.Instant(approval.GetExpires())
	for _, revision := range approval.GetGrants() {
		if grant := w.Access.Grant(revision, now); grant != nil {
			end = min(end, value.InstantOr(grant.GetToken().Expires, value.Forever))
		}
	}
	return end
}

// requiredApprovals lists the groups that the rules which asked for review name, each with its highest quorum.
func (w *Writer) requiredApprovals(e *record.Entry) (needs []RequiredApprovals) {
	if !decide.AsksReviewers(e.GetDecision().GetReasons()) {
		return nil
	}
	policies := w.PolicySets.Of(w.Graph.Head().At(e.GetRevision() - 1))
	for _, r := range e.GetDecision().GetReasons() {
		for _, rule := range policies.RulesBehind(r) {
			if rule.GetConfirm() {
				continue
			}
			i := slices.IndexFunc(needs, func(n RequiredApprovals) bool { return n.Group == rule.GetApprovers() })
			if i < 0 {
				i = len(needs)
				needs = append(needs, RequiredApprovals{Group: rule.GetApprovers(), Quorum: 1})
			}
			needs[i].Quorum = max(needs[i].Quorum, rule.GetQuorum())
		}
	}
	if len(needs) == 0 {
		return []RequiredApprovals{{Quorum: 1}}
	}
	slices.SortFunc(needs, func(a, b RequiredApprovals) int { return cmp.Compare(a.Group, b.Group) })
	return needs
}

// setStatus works out a case's status. An approval counts until it runs out or is withdrawn, or its reviewer's grant ends.
func (w *Writer) setStatus(c *Case, now value.Instant) {
	c.approvals = w.approvalsAt(c, c.Votes, math.MaxUint64, now, now)
	c.confirmations = w.approvalsAt(c, c.Replies, math.MaxUint64, now, now)
	firstExpiry := value.Forever
	for _, e := range slices.Concat(c.approvals, c.confirmations) {
		firstExpiry = min(firstExpiry, w.endOf(e.GetVote(), now))
	}
	switch met := meetsQuorums(c.Needs, c.approvals) && !c.lacksConfirmation(); {
	case c.UsedBy != nil:
		c.Status = Used
	case slices.ContainsFunc(c.Votes, c.isRejectionInForce), c.isDeclined():
		c.Status = Rejected
	case slices.ContainsFunc(c.Votes, isRejection): // withdrawing a rejection brings back no approval
		c.Status = Expired
	case c.RanIn != nil:
		c.Status = Ran
	case !decide.Approvable(c.GetDecision()):
		c.Status = NeedsFacts
	case met:
		c.Status, c.Expires = Approved, firstExpiry
	case now >= c.closes() || w.wasEverApproved(c, now):
		c.Status = Expired
	default:
		c.Status, c.Expires = Open, c.closes()
	}
}

// approvalsAt returns the approvals, among some answers to a case, that had been given by a revision, and had not run out at a time.
// Those that were withdrawn, or whose reviewers' grants have ended by now, are left out. So are those
// from a backup, which may have been used since it was made.
func (w *Writer) approvalsAt(c *Case, answers []*record.Entry, revision uint64, at, now value.Instant) []*record.Entry {
	return slices.DeleteFunc(slices.Clone(answers), func(e *record.Entry) bool {
		v := e.GetVote()
		return !v.GetApproves() || e.GetRevision() > revision || value.Instant(v.GetExpires()) <= at || c.Withdrawal(e) != nil ||
			!w.Access.StillCounts(e, now) || c.UsedBy == nil && w.Access.BeforeRestore(e.GetRevision())
	})
}

// wasEverApproved reports whether the case once had all its approvals, counting only those that are not withdrawn.
func (w *Writer) wasEverApproved(c *Case, now value.Instant) bool {
	return slices.ContainsFunc(slices.Concat(c.Votes, c.Replies), func(then *record.Entry) bool { return w.wasApprovedAt(c, then, now) })
}

// wasApprovedAt reports whether the answers that had been given by an entry, and still count, were all that the case needs.
func (w *Writer) wasApprovedAt(c *Case, then *record.Entry, now value.Instant) bool {
	counted := func(answers []*record.Entry) []*record.Entry {
		return w.approvalsAt(c, answers, then.GetRevision(), value.Instant(then.GetTime()), now)
	}
	return meetsQuorums(slices.Clone(c.Needs), counted(c.Votes)) && (!c.AsksPrincipal() || len(counted(c.Replies)) > 0)
}

// RequiredApprovals is how many approvals a case needs from one group, and how many it has.
type RequiredApprovals struct {
	Group            string // empty for any reviewer
	Quorum, Approved uint32
}

// meetsQuorums sets each need's Approved, and reports whether all have their quorum. Each approval is a different
// person's, and counts for only one named group: for finance and legal, someone who is in both is not enough.
// A need without a group only asks for that many people, whatever else they count for.
func meetsQuorums(needs []RequiredApprovals, approvals []*record.Entry) bool {
	m := groupMatching{needs: needs, assigned: make([][]*record.Entry, len(needs))}
	for _, approval := range approvals {
		m.assign(approval, make([]bool, len(needs)))
	}
	met := true
	for i := range needs {
		n := &needs[i]
		n.Approved = uint32(len(m.assigned[i]))
		if n.Group == "" {
			n.Approved = min(uint32(len(approvals)), n.Quorum)
		}
		met = met && n.Approved >= n.Quorum
	}
	return met
}

// A groupMatching assigns as many approvals as it can to groups, up to each group's quorum, by augmenting paths.
type groupMatching struct {
	needs    []RequiredApprovals
	assigned [][]*record.Entry // by need
}

// assign puts an approval in a group that has not been tried. It may move another approval to a different group to make room.
func (m groupMatching) assign(approval *record.Entry, tried []bool) bool {
	for i, n := range m.needs {
		if tried[i] || !slices.Contains(approval.GetVote().GetGroups(), n.Group) {
			continue
		}
		tried[i] = true
		if len(m.assigned[i]) < int(n.Quorum) {
			m.assigned[i] = append(m.assigned[i], approval)
			return true
		}
		for j, other := range m.assigned[i] {
			if m.assign(other, tried) {
				m.assigned[i][j] = approval
				return true
			}
		}
	}
	return false
}

// caseInBatch returns a case as it is at the end of a batch. A vote ends its batch, so the store has all the votes.
func (w *Writer) caseInBatch(ctx context.Context, b *ledger.Batch, e *record.Entry) (*Case, error) {
	c, err := w.Case(ctx, e, b.Now())
	if err == nil && b.Pointer(record.MilestoneKey(e.GetRevision(), record.ApprovalUsed)) > 0 {
		c.Status = Used
	}
	return c, err
}

// addApproval adds the approval of an attempt's case to the input, or says there why it is void.
// It returns the case's status, or zero if the case is for another request or an erasure has voided it.
func (w *Writer) addApproval(ctx context.Context, b *ledger.Batch, a *attempt, in *decisionInput) (Status, error) {
	in.Approval = &storedv1.Approval{ReviewRevision: a.Case.GetRevision(), Id: a.Case.ID()}
	if !a.isSameRequest(a.Case.GetDecision()) {
		in.Approval.WhyVoid = "it was for another request"
		return 0, nil
	}
	c, err := w.caseInBatch(ctx, b, a.Case)
	if err != nil {
		return 0, err
	}
	if c.Status == Rejected {
		in.caller.Refusal = cmp.Or(in.caller.GetRefusal(), rejectedReason(c.Entry, c.isDeclined()))
	}
	if c.Status != Approved {
		in.Approval.WhyVoid = "the case " + c.Status.phrase()
		return c.Status, nil
	}
	if a.Case.EncodedSize() > 0 { // its reads are needed, and are too large to decode under the lock
		return 0, errPutOff
	}
	in.Approval.WhyVoid, err = w.whyVoidedByErasure(ctx, c.GetRevision(), c.GetDecision())
	if err != nil || in.Approval.GetWhyVoid() != "" {
		return 0, err
	}
	in.Reviewed = c.GetDecision()
	for _, reply := range c.confirmations {
		in.Approval.ConfirmedBy, in.answeredAt.confirmation = reply.GetActor(), reply.GetRevision()
	}
	for _, vote := range c.approvals {
		in.Approval.Approvers = append(in.Approval.Approvers, vote.GetActor())
		in.answeredAt.approval = vote.GetRevision()
	}
	return Approved, nil
}

// whyApprovalEnded returns the refusal of an approved ALLOW once too few of its reviewers still have their grants, or else nil.
func (w *Writer) whyApprovalEnded(ctx context.Context, allow *record.Entry, now value.Instant) (*storedv1.Reason, error) {
	d := allow.GetDecision()
	if len(d.GetLifted()) == 0 {
		return nil, nil
	}
	e, err := w.entrySummary(ctx, d.GetApproval().GetReviewRevision())
	if err != nil {
		return nil, err
	}
	c, err := w.Case(ctx, e, now)
	if err != nil || w.wasApprovedAt(c, allow, now) {
		return nil, err
	}
	who := "a reviewer"
	if c.AsksPrincipal() {
		who = "a reviewer or a confirmer"
	}
	return access.Refusal(storedv1.Code_CODE_PERMIT_REFUSED,
		"The ALLOW %s rests on the approval of %s whose grant has ended. Ask again.", allow.ID(), who), nil
}

// whyVoidedByErasure says why a case's approval is void if one of its nodes has since been erased, or else returns "".
// Erased values all look alike, so nothing would show that one had changed after the approval.
func (w *Writer) whyVoidedByErasure(ctx context.Context, revision uint64, approved *storedv1.Decision) (void string, _ error) {
	for e, err := range record.LinkedEntries(ctx, w.Store, record.LinkErases, record.TenantTarget, store.Range{From: record.Order(revision)}) {
		if err != nil {
			return "", err
		}
		erased := func(node string) bool {
			_, found := slices.BinarySearch(e.GetErasure().GetNodes(), node)
			return found
		}
		if slices.ContainsFunc(approved.GetAbout(), erased) || slices.ContainsFunc(approved.GetNodes(), erased) {
			return "personal values that it was given on have been erased", nil
		}
	}
	return "", nil
}
