// Package decide makes the verdict. It is a pure function of a request, its caller, the policies, a view of
// the graph and a time, so any decision can be made again. Storing a decision, and putting it into words, are left to others.
//
// [Decide] has the steps, and each has a file:
//
//  1. request.go refuses a request that is not granted, or does not fit the schema and the graph.
//  2. evaluation.go picks each policy's version, and evaluates its rules.
//  3. verdict.go combines their results: some policy must permit the action, and DENY beats REVIEW beats ALLOW.
//  4. strictest.go repeats 2 and 3 under what-ifs, such as that a stale value still holds, and keeps the strictest verdict.
//     doubt.go does the same where an earlier ALLOW's change may or may not have happened.
//     live.go holds the request back if a live source has not answered what the policies needed.
//  5. approval.go turns a REVIEW that people have approved into an ALLOW.
//     confirmation.go adds what is special where the principal must say yes.
//  6. rollout.go handles policies and actions that are being tried out, and are not yet enforced.
//
// Some terms, all from docs/concepts.md:
//
//   - A decision's trace is its stored record of each rule's result, and of all that it read.
//   - A grant is the actions and the nodes that a caller's token may ask about.
//   - A request's principal is the node that the agent acts for, such as a customer.
//   - A plan is one action's schema and compiled policies.
//   - A policy's version either "permits" its actions, subject to its rules, or only restricts them. What none permits is denied.
//   - A policy's clock is an expression for the time that picks its version, such as the day of the purchase.
//   - A version's scope, and a rule's guard, are conditions on which requests they apply to.
//   - The version "in force" at some time is the highest one that is valid then.
//   - A version "governs" a request if the clock picks it and the request is within its scope.
//   - A rule "matches" a request that is within its version's scope and its own guard. It "applies" unless another rule overrides it.
//   - A floor is a rule that no other overrides, that nobody can approve, and that observing does not relax.
//   - An obligation is something that a rule tells the caller to do along with an ALLOW, such as to redact a field.
//   - A decision is linked to the nodes that it is "about": those in its request, and any extra ones that its
//     action's "about" key gives. A cap is a rule that counts the earlier ALLOWs about a node.
//   - An action's "changes" say what it does to the graph, such as to subtract from a balance. Later decisions read them.
//   - An action can be "observed" while it is tried out: it then gets ALLOW, and its true verdict is only recorded.
//   - A version can be "in shadow" while it is tried out: it is evaluated, and its verdict is only recorded.
//   - Personal values and free text can be erased later. The log has only a "seal", a salted hash, in their place.
//   - A permit, the noun, is a signed ALLOW. Redeeming it, just before the action runs, decides its request once more.
package decide

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// The verdicts, from the mildest to the strictest.
const (
	allow  = storedv1.Verdict_VERDICT_ALLOW
	review = storedv1.Verdict_VERDICT_REVIEW
	deny   = storedv1.Verdict_VERDICT_DENY
)

// An Input is what a decision is made from, apart from the graph and the time.
type Input struct {
	Policies *rules.PolicySet // of the reader's view
	Request  *storedv1.Request
	Caller   *storedv1.Caller
	FollowUp FollowUp

	// Scratch is memory to reuse, or nil. The decision is then valid only until the scratch is used again.
	Scratch *Scratch
	// Watch, which may be nil, learns what the verdict owes to some of the arguments. It has no bearing on the verdict.
	Watch *rules.Watch
}

// Decide decides a request at the reader's time. It fails only where the reader does: the store is down, or the budget or the time is used up.
func Decide(reader *graph.Reader, in Input) (*storedv1.Decision, error) {
	d, scratch := newDecision(reader, in)
	plan := in.Policies.Plan(in.Request.GetAction())
	reader.ApplyChanges(in.Policies)
	in.FollowUp.excludeEarlierDecisions(reader)

	var refusals []*storedv1.Reason
	request := &scratch.request
	*request, refusals = checkRequest(reader, plan, in.Request, in.Caller)
	request.allowedAt, request.inputs.Watch = in.FollowUp.allowedAt(reader.Now()), in.Watch
	d.Request = request.toStore(in.Request)
	var result combinedVerdict
	if len(refusals) > 0 {
		d.Verdict, d.Reasons = deny, append(unavailableSources(reader), refusals...)
	} else {
		result = strictestVerdict(&scratch.enforced, reader, request, plan, in.Caller.GetActionIsObserved())
		d.Verdict, d.Reasons = result.verdict, result.reasons
		d.Policies, d.Obligations = result.results, result.obligations
		if in.FollowUp.Redemption == nil && len(reader.Unanswered()) == 0 { // a shadow's query must not fail with one that counts
			d.Shadow = shadowVerdict(&scratch.shadow, reader, request, in, d.GetVerdict())
		}
	}

	err := scratch.recordTrace(reader, request.nodes, result.extraNodes)
	if err == nil && in.FollowUp.Approval != nil && d.GetVerdict() == review {
		err = in.FollowUp.applyApproval(reader, d, result, changesOf(reader, request, plan))
	}
	if err = cmp.Or(err, reader.Err()); err != nil {
		return nil, err
	}
	if in.Caller.GetActionIsObserved() && d.GetVerdict() != allow {
		observe(d, plan, result)
	}
	if d.GetVerdict() == allow {
		if refusal := in.FollowUp.refuseOtherEffects(d, result.changes); refusal != nil {
			d.Verdict, d.Reasons = deny, refusal
		}
	}
	if d.GetVerdict() != allow {
		d.Obligations = nil
		if Approvable(d) && AsksPrincipal(d.GetReasons()) {
			d.ProposedChanges = proposed(result.changes)
		}
		return d, nil
	}
	d.Changes = result.changes
	if plan.Action.RunsWithin > 0 && d.GetRedemption() == nil {
		d.RunsBy = new(int64(reader.Now().Add(plan.Action.RunsWithin)))
	}
	return d, nil
}

// A FollowUp ties a request to earlier decisions on the same action. The zero value is a first request.
type FollowUp struct {
	Approval   *storedv1.Approval   // people's answer to an earlier REVIEW, which the request offers
	Reviewed   *storedv1.Decision   // that REVIEW; not needed where the approval is already known to be void
	Redemption *storedv1.Redemption // the earlier ALLOW whose permit the request redeems
}

// allowedAt returns the time of the ALLOW that a request would rest on: its own, unless it is a redemption.
func (f FollowUp) allowedAt(now value.Instant) value.Instant {
	if f.Redemption == nil {
		return now
	}
	return value.InstantOr(f.Redemption.Now, now)
}

// excludeEarlierDecisions keeps a request from counting against itself in a cap.
func (f FollowUp) excludeEarlierDecisions(reader *graph.Reader) {
	if f.Approval != nil && f.Approval.GetWhyVoid() == "" {
		reader.ExcludeDecisions(f.Approval.GetReviewRevision())
	}
	if f.Redemption != nil {
		reader.ExcludeDecisions(f.Redemption.GetRevision())
	}
}

// refuseOtherEffects refuses a redemption that is about a node that its permit's ALLOW was not, or that has other changes.
// Caps and balances count that ALLOW, and not the redemption, so they would miss what the action does.
func (f FollowUp) refuseOtherEffects(d *storedv1.Decision, changes []*storedv1.Change) []*storedv1.Reason {
	switch {
	case f.Redemption == nil:
	case slices.ContainsFunc(d.GetAbout(), func(node string) bool { return !slices.Contains(f.Redemption.GetAbout(), node) }):
		return reasonf(storedv1.Code_CODE_PERMIT_REFUSED, "What the action is about has changed since the permit. Ask again.")
	case !sameChanges(changes, f.Redemption.GetChanges()):
		return reasonf(storedv1.Code_CODE_PERMIT_REFUSED, "What the action would change is no longer what the permit was for. Ask again.")
	}
	return nil
}
