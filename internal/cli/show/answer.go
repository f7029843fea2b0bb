package show

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Answer returns the brief tree of the response to a test case. It does not mark it as a dry run, which most cases are.
func Answer(res *preceptv1.ValidateActionResponse) []string {
	d := Decision(nil, res)
	d.DryRun = false
	return draw(d, false, nil)
}

// Reply returns the brief tree of a decision that was just made, with the permit or the case that its answer gave.
func Reply(d *preceptv1.Decision, res *preceptv1.ValidateActionResponse) []string {
	return draw(d, false, slices.Concat(repeated(res), permit(res), openedCase(res)))
}

// repeated marks an answer that its idempotency key has had before.
func repeated(res *preceptv1.ValidateActionResponse) []branch {
	switch {
	case !res.GetRepeated():
		return nil
	case res.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW:
		return []branch{{head: "! repeated: this key was allowed before, so the action may have run"}}
	}
	return []branch{{head: "– repeated: this key has had this answer before"}}
}

// Decision returns what a request and its answer tell of their decision.
func Decision(req *preceptv1.ValidateActionRequest, res *preceptv1.ValidateActionResponse) *preceptv1.Decision {
	return &preceptv1.Decision{
		Action: req.GetAction(), ArgsJson: req.GetArgsJson(), Principal: req.GetPrincipal(), ReviewId: req.GetReviewId(),
		DecisionId: res.GetDecisionId(), Verdict: res.GetVerdict(), Reasons: res.GetReasons(), Trace: res.GetTrace(),
		Obligations: res.GetObligations(), DryRun: res.GetDryRun(), Observed: res.GetObserved(), Shadow: res.GetShadow(),
	}
}

// Redemption is [Decision] for a permit that was offered.
func Redemption(req *preceptv1.RedeemRequest, res *preceptv1.RedeemResponse) *preceptv1.Decision {
	return &preceptv1.Decision{
		Action: req.GetAction(), ArgsJson: req.GetArgsJson(), Redeems: res.GetPermitDecisionId(),
		DecisionId: res.GetDecisionId(), Verdict: res.GetVerdict(), Reasons: res.GetReasons(), Trace: res.GetTrace(),
		Obligations: res.GetObligations(),
	}
}

func permit(res *preceptv1.ValidateActionResponse) []branch {
	if res.GetPermit() == "" {
		return nil
	}
	head := "→ permit, until " + formatTime(res.GetPermitExpiresAt())
	if res.GetRedeemRequired() {
		head += "; redeem it before the action is run, with precept redeem"
	}
	return []branch{{head, []string{res.GetPermit()}}}
}

func openedCase(res *preceptv1.ValidateActionResponse) []branch {
	id := res.GetReviewId()
	switch {
	case id == "":
		return nil
	case slices.ContainsFunc(record.BriefReasons(res.GetReasons()), isChangeUnknown):
		return []branch{{"→ case " + id + ": nobody can approve it", []string{
			"ask again once the facts have arrived, or the earlier ALLOWs are settled: precept unsettled",
		}}}
	case slices.ContainsFunc(res.GetReasons(), (*preceptv1.Reason).GetNeedsFacts):
		return []branch{{head: "→ case " + id + ": nobody can approve it; ask again once " + awaited(res.GetReasons())}}
	}
	next := "wait for its answer: precept review wait " + id
	if slices.ContainsFunc(res.GetReasons(), (*preceptv1.Reason).GetConfirm) {
		next = "a confirmer relays the principal's yes: precept review confirm " + id + " --principal NODE"
	}
	return []branch{{"→ case " + id, []string{
		next,
		`once it is approved, ask again with "review_id":"` + id + `"`,
	}}}
}

func isChangeUnknown(r *preceptv1.Reason) bool {
	return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_CHANGE_UNKNOWN
}

// untracedReason returns a rule's reason for a caller who gets no trace.
func untracedReason(r *preceptv1.Reason) branch {
	mark, title := "? ", r.GetRule()
	if r.GetCode() == preceptv1.ReasonCode_REASON_CODE_RULE_FAILED {
		mark = "✗ "
	}
	if r.GetFloor() {
		title += " (floor)"
	}
	return branch{
		mark + title + ": " + strings.TrimSpace(r.GetMessage()),
		slices.Concat(labelled("remedy:", strings.TrimSpace(r.GetRemedy())), whoAnswers(r)),
	}
}

// claimsOf returns a decision's arguments: from its trace, or else from their text.
func claimsOf(d *preceptv1.Decision) (claims []*preceptv1.Claim) {
	if d.GetTrace() != nil || d.GetArgsJson() == "" {
		return d.GetTrace().GetClaims()
	}
	args := jsontext.Value(d.GetArgsJson())
	if args.Kind() != '{' || args.Compact() != nil {
		return []*preceptv1.Claim{{Value: d.GetArgsJson()}}
	}
	members := jsontext.NewDecoder(strings.NewReader(string(args)), jsontext.AllowDuplicateNames(true))
	for _, err := members.ReadToken(); err == nil && members.PeekKind() == '"'; {
		claim := &preceptv1.Claim{}
		if claim.Name, err = nextText(members); err == nil {
			claim.Value, err = nextText(members)
		}
		claims = append(claims, claim)
	}
	return claims
}

// nextText reads a value. A string loses its quotes.
func nextText(d *jsontext.Decoder) (string, error) {
	if d.PeekKind() == '"' {
		token, err := d.ReadToken()
		return token.String(), err
	}
	v, err := d.ReadValue()
	return string(v), err
}
