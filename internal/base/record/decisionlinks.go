package record

import (
	"encoding/hex"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func decisionLinks(links []store.Link, d *storedv1.Decision, order string) []store.Link {
	action := d.GetRequest().GetAction()
	links = append(links,
		store.Link{Type: LinkAction, To: ActionTarget(action), Order: order},
		store.Link{Type: LinkVerdict, To: VerdictTarget(d.GetVerdict()), Order: order})
	links = nodeLinks(links, d.GetAbout(), action, order, IsCountedAllow(d) || IsAllowedRedemption(d))
	for _, node := range d.GetNamed() {
		links = append(links, store.Link{Type: LinkNamed, To: NodeTarget(node), Order: order})
	}
	if digest := d.GetRequestDigest(); digest != nil {
		links = append(links, store.Link{Type: LinkObservedRun, To: RequestTarget(digest), Order: order})
	}
	for _, rule := range decidingRules(d) {
		links = append(links, store.Link{Type: LinkRule, To: RuleTarget(rule), Order: order})
	}
	if d.GetObserved() != nil {
		links = append(links, store.Link{Type: LinkObserved, To: TenantTarget, Order: order})
	}
	if d.GetShadow().GetDiffers() {
		links = append(links, store.Link{Type: LinkShadowed, To: TenantTarget, Order: order})
	}
	earlier := d.GetRedemption().GetRevision()
	if IsCountedAllow(d) && d.GetApproval().GetWhyVoid() == "" { // only its one use, so that an agent cannot make a case slow to read
		earlier = d.GetApproval().GetReviewRevision()
	}
	if earlier > 0 {
		links = append(links, store.Link{Type: linkFollows, To: EntryKey(earlier), Order: order})
	}
	return links
}

func nodeLinks(links []store.Link, nodes []string, action, order string, counts bool) []store.Link {
	start := len(links)
	for _, node := range nodes {
		links = append(links, store.Link{Type: LinkAbout, To: NodeTarget(node), Order: order})
	}
	if counts {
		counted := action + sep + order
		for _, about := range links[start:] {
			links = append(links, store.Link{Type: LinkCounts, To: about.To, Order: counted})
		}
	}
	return links
}

// decidingRules returns the rules that a decision's reasons name, as "policy#rule".
func decidingRules(d *storedv1.Decision) (rules []string) {
	for _, r := range d.GetReasons() {
		if name := r.GetPolicy() + "#" + r.GetRuleId(); r.GetRuleId() != "" && !slices.Contains(rules, name) {
			rules = append(rules, name)
		}
	}
	return rules
}

// VerdictTarget returns the link target of a verdict.
func VerdictTarget(v storedv1.Verdict) string { return verdictPrefix + storedv1.Verdict_name[int32(v)] }

// RequestTarget returns the link target of a request's digest.
func RequestTarget(digest []byte) string { return requestPrefix + hex.EncodeToString(digest) }

// IsAttempt reports whether a decision was an agent's attempt to act: neither a dry run nor the redemption of a permit.
func IsAttempt(d *storedv1.Decision) bool {
	return d != nil && !d.GetRequest().GetDryRun() && d.GetRedemption() == nil
}

// IsCountedAllow reports whether a decision let an action go ahead. It counts until a settlement releases it.
func IsCountedAllow(d *storedv1.Decision) bool {
	return d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW && IsAttempt(d)
}

// IsAllowedRedemption reports whether a decision is a redemption that passed, and so tells when its
// action ran. Those of evaluators before the fourth have no links by which a cap could find them.
func IsAllowedRedemption(d *storedv1.Decision) bool {
	return d.GetRedemption() != nil && d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW && d.GetEvaluatorVersion() >= 4
}

// MaxPermitTTL is the most that a permit may last, and so how far past a window a cap must look.
const MaxPermitTTL = time.Hour

// ReleasesAllow reports whether an outcome ends its ALLOW's count.
func ReleasesAllow(status storedv1.OutcomeStatus) bool {
	return status != storedv1.OutcomeStatus_OUTCOME_STATUS_UNSPECIFIED && status != storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
}
