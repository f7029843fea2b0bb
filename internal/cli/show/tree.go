package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// What a brief tree shows, so that it fits a screen. It leaves out no reason, but for the unknowns of a source that failed.
const (
	briefReadings     = 6   // under a reason, or a policy that did not govern
	briefHeldReadings = 3   // under a rule that held
	briefBranches     = 8   // of each kind that is not a reason
	briefValue        = 100 // characters of one value
)

// A branch is a rule, a policy or a reason, with what it rests on.
type branch struct {
	head    string
	details []string
}

// A tree draws one decision.
type tree struct {
	decision *preceptv1.Decision
	all      bool            // it is a full tree; a brief one leaves out what matters least
	shown    map[string]bool // the keys of the readings so far
}

// Tree returns the lines that explain a decision: the verdict, what decided it,
// then what did not. Unless all is set it leaves out what matters least.
func Tree(d *preceptv1.Decision, all bool) []string {
	var next []branch
	if d.GetVerdict() == preceptv1.Verdict_VERDICT_REVIEW && !d.GetDryRun() && d.GetRedeems() == "" {
		next = []branch{{head: "→ opened a case: precept review show " + d.GetDecisionId()}}
	}
	return draw(d, all, next)
}

// draw returns a decision's tree. next are the last branches, which say what the reader can do next.
func draw(d *preceptv1.Decision, all bool, next []branch) []string {
	t := &tree{decision: d, all: all, shown: map[string]bool{}}
	var branches []branch
	if d.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW && d.GetObserved() == nil {
		branches = slices.Concat(t.obligations(), t.approval(), t.held(), t.objections(), t.notGoverning(), t.skippedRules(), t.governing())
	} else {
		branches = slices.Concat(t.observed(), t.reasons(d.GetReasons()), t.objections(), t.unjudged(), t.suppositions(), t.obligations(),
			t.notGoverning(), t.skippedRules(), t.held(), t.governing())
	}
	branches = slices.Concat(branches, t.plan(), t.sourceReads(), t.shadow(), t.changes(), t.followUps(), next)
	headline := Verdict(d.GetVerdict()) + "  " + t.request()
	if len(branches) == 0 {
		return []string{headline, "└─ " + t.byline()}
	}
	lines := []string{headline, "│  " + t.byline()}
	for i, b := range branches {
		fork, stem := "├─ ", "│    "
		if i == len(branches)-1 {
			fork, stem = "└─ ", "     "
		}
		lines = slices.Concat(lines, []string{fork + b.head}, prefixed(stem, b.details))
	}
	return lines
}

// Verdict returns a verdict's word, such as "ALLOW".
func Verdict(v preceptv1.Verdict) string { return strings.TrimPrefix(v.String(), "VERDICT_") }

func requestText(d *preceptv1.Decision) string { return (&tree{decision: d}).request() }

func (t *tree) request() string {
	words := []string{cmp.Or(t.decision.GetTrace().GetAction(), t.decision.GetAction())}
	for _, c := range claimsOf(t.decision) {
		words = append(words, strings.TrimPrefix(c.GetName()+"=", "=")+t.shorten(c.GetValue()))
	}
	return strings.Join(words, "  ")
}

// byline returns the line under the verdict: who asked, for whom and when.
func (t *tree) byline() string {
	d, trace := t.decision, t.decision.GetTrace()
	var parts []string
	if len(trace.GetClaims()) > 0 {
		parts = append(parts, "arguments are claims")
	}
	if d.GetDryRun() {
		parts = append(parts, "dry run")
	}
	principal := d.GetPrincipal()
	if trace != nil {
		principal = trace.GetPrincipal()
	}
	parts = slices.Concat(parts, labelled("by", d.GetAgent()), labelled("task", d.GetTask()), labelled("for", t.shorten(principal)))
	if trace != nil {
		parts = append(parts, "at "+t.time(trace.GetNow()))
	} else {
		parts = append(parts, labelled("recorded", formatTime(d.GetRecordedAt()))...)
	}
	return strings.Join(append(parts, "decision "+d.GetDecisionId()), " · ")
}

// reasons returns the reasons that name no policy. The trace has the others, if there is one.
func (t *tree) reasons(all []*preceptv1.Reason) (branches []branch) {
	if !t.all {
		all = record.BriefReasons(all)
	}
	for _, r := range all {
		if record.IsSourceUnavailable(r) {
			branches = append(branches, unavailableSource(r))
			continue
		} else if r.GetRule() != "" {
			if t.decision.GetTrace() == nil {
				branches = append(branches, untracedReason(r))
			}
			continue
		}
		mark := "✗ "
		if isUnknownEffect(r) || r.GetCode() == preceptv1.ReasonCode_REASON_CODE_STALE_ENTITY {
			mark = "? "
		}
		b := branch{head: mark + strings.TrimPrefix(r.GetCode().String(), "REASON_CODE_") + ": " + r.GetMessage()}
		if r.GetRetryable() {
			b.details = append(b.details, "worth a retry: the record may be on its way")
		}
		if r.GetCode() < preceptv1.ReasonCode_REASON_CODE_STOPPED || isUnknownEffect(r) { // the other codes do not depend on facts
			missing := slices.DeleteFunc(slices.Clone(t.decision.GetTrace().GetReadings()), func(r *preceptv1.Reading) bool {
				return len(r.GetChanges()) == 0 && (r.GetState() == preceptv1.ReadingState_READING_STATE_KNOWN || len(r.GetEvidence()) == 0)
			})
			b.details = append(b.details, t.readings(t.notYetShown(missing), briefReadings)...)
		}
		branches = append(branches, b)
	}
	return branches
}

// isUnknownEffect reports whether a reason is that the action's nodes or changes are unknown. Nobody can approve that.
func isUnknownEffect(r *preceptv1.Reason) bool {
	return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_ABOUT_UNKNOWN || r.GetCode() == preceptv1.ReasonCode_REASON_CODE_CHANGE_UNKNOWN
}

// objections returns the rules that failed or are unknown, and the policies that may or may not govern. The decisive ones come first.
func (t *tree) objections() []branch {
	var decisive, others []branch
	add := func(first bool, b branch) {
		if first {
			decisive = append(decisive, b)
		} else {
			others = append(others, b)
		}
	}
	for _, p := range t.decision.GetTrace().GetPolicies() {
		if p.GetStatus() == preceptv1.PolicyStatus_POLICY_STATUS_IN_DOUBT && !t.hidesUnknowns() {
			b := t.policy("? ", p)
			b.details = append(t.approvers(p.GetPolicy()), b.details...)
			add(p.GetDecisive(), b)
		}
		for _, r := range p.GetRules() {
			isHidden := t.hidesUnknowns() && r.GetResult() != preceptv1.RuleResult_RULE_RESULT_FAILED
			if isObjection(r) && !isHidden {
				add(r.GetDecisive(), t.objection(p, r))
			}
		}
	}
	return append(decisive, t.limit(others, "rule")...)
}

// suppositions returns what had to be supposed to find the reasons.
func (t *tree) suppositions() (branches []branch) {
	for _, sentence := range t.decision.GetTrace().GetSuppositions() {
		branches = append(branches, branch{head: "! " + sentence})
	}
	return branches
}

// plan returns what a step of a plan assumed.
func (t *tree) plan() []branch {
	if sentence := t.decision.GetTrace().GetPlan(); sentence != "" {
		return []branch{{head: "– " + sentence}}
	}
	return nil
}

func isObjection(r *preceptv1.RuleTrace) bool {
	return r.GetDecisive() || r.GetResult() == preceptv1.RuleResult_RULE_RESULT_FAILED || r.GetResult() == preceptv1.RuleResult_RULE_RESULT_UNKNOWN
}

func (t *tree) objection(p *preceptv1.PolicyTrace, r *preceptv1.RuleTrace) branch {
	b := branch{head: "? " + ruleTitle(p, r) + ": cannot tell: " + r.GetCause()}
	if r.GetResult() == preceptv1.RuleResult_RULE_RESULT_FAILED {
		b.head = "✗ " + ruleTitle(p, r) + ": " + strings.TrimSpace(r.GetMessage())
		if r.GetCause() != "" {
			b.details = append(b.details, "cannot tell whether it applies: "+r.GetCause())
		}
	}
	if r.GetRemedy() != "" && t.decision.GetVerdict() != preceptv1.Verdict_VERDICT_ALLOW {
		b.details = append(b.details, "remedy: "+strings.TrimSpace(r.GetRemedy()))
	}
	facts := slices.Concat(r.GetFacts(), t.scopeFacts(p))
	b.details = slices.Concat(b.details, t.approvers(r.GetRule()), t.ruleText(r), t.readings(facts, briefReadings))
	return b
}

// scopeFacts returns the facts that made a policy govern. A brief tree shows them under the policy's first rule.
func (t *tree) scopeFacts(p *preceptv1.PolicyTrace) []*preceptv1.Reading {
	if t.all {
		return nil
	}
	return t.notYetShown(p.GetFacts())
}

func (t *tree) ruleText(r *preceptv1.RuleTrace) (lines []string) {
	if r.GetCites() != "" {
		lines = append(lines, "cites "+strings.TrimSpace(r.GetCites()))
	}
	if t.all {
		lines = append(lines, "requires "+strings.Join(strings.Fields(r.GetRequire()), " "))
	}
	return lines
}

// held returns the rules that held: each of them for an ALLOW, and otherwise their number.
func (t *tree) held() []branch {
	var branches []branch
	var unlisted uint64
	listEach := t.decision.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW
	for _, p := range t.decision.GetTrace().GetPolicies() {
		for _, r := range p.GetRules() {
			switch {
			case r.GetResult() != preceptv1.RuleResult_RULE_RESULT_HELD || isObjection(r):
			case t.all:
				branches = append(branches, branch{"✓ " + ruleTitle(p, r), append(t.ruleText(r), t.readings(r.GetFacts(), 0)...)})
			case listEach && (len(branches) < briefBranches || slices.ContainsFunc(r.GetFacts(), hasPaths)):
				facts := t.notYetShown(slices.Concat(r.GetFacts(), p.GetFacts()))
				branches = append(branches, branch{"✓ " + ruleTitle(p, r), t.readings(facts, briefHeldReadings)})
			default:
				unlisted++
			}
		}
	}
	if unlisted > 0 {
		branches = append(branches, branch{head: "✓ " + Count(unlisted, "other rule") + " held"})
	}
	return branches
}

// notGoverning returns the policy versions that did not govern, first those that facts ruled out.
// In a brief tree, those with the same explanation and facts share a branch.
func (t *tree) notGoverning() []branch {
	var groups [][]*preceptv1.PolicyTrace
	for _, p := range t.decision.GetTrace().GetPolicies() {
		if s := p.GetStatus(); s == preceptv1.PolicyStatus_POLICY_STATUS_GOVERNED || s == preceptv1.PolicyStatus_POLICY_STATUS_IN_DOUBT {
			continue
		}
		if i := slices.IndexFunc(groups, func(g []*preceptv1.PolicyTrace) bool { return t.sameExplanation(g[0], p) }); i >= 0 && !t.all {
			groups[i] = append(groups[i], p)
		} else {
			groups = append(groups, []*preceptv1.PolicyTrace{p})
		}
	}
	slices.SortStableFunc(groups, func(a, b []*preceptv1.PolicyTrace) int {
		return cmp.Compare(min(len(b[0].GetFacts()), 1), min(len(a[0].GetFacts()), 1))
	})
	branches := make([]branch, len(groups))
	for i, group := range groups {
		titles := make([]string, len(group))
		for j, p := range group {
			titles[j] = policyTitle(p)
		}
		facts := group[0].GetFacts()
		if last := len(facts) - 1; last > 0 && !t.all { // the last fact read is what settled it, so it is shown again
			facts = append(t.notYetShown(facts[:last]), facts[last])
		}
		branches[i] = branch{"– " + strings.Join(titles, ", ") + ": " + group[0].GetExplanation(), t.readings(facts, briefReadings)}
	}
	return t.limit(branches, "policy version")
}

func (t *tree) sameExplanation(a, b *preceptv1.PolicyTrace) bool {
	return a.GetExplanation() == b.GetExplanation() &&
		slices.EqualFunc(a.GetFacts(), b.GetFacts(), func(x, y *preceptv1.Reading) bool { return t.key(x) == t.key(y) })
}

func (t *tree) policy(mark string, p *preceptv1.PolicyTrace) branch {
	return branch{mark + policyTitle(p) + ": " + p.GetExplanation(), t.readings(p.GetFacts(), briefReadings)}
}

// skippedRules returns the rules that were overridden, and in a full tree those whose guard was false.
func (t *tree) skippedRules() []branch {
	var branches []branch
	for _, p := range t.decision.GetTrace().GetPolicies() {
		for _, r := range p.GetRules() {
			switch {
			case isObjection(r):
			case r.GetResult() == preceptv1.RuleResult_RULE_RESULT_OVERRIDDEN:
				branches = append(branches, branch{head: "– " + ruleTitle(p, r) + ": overridden by " + r.GetOverriddenBy()})
			case r.GetResult() == preceptv1.RuleResult_RULE_RESULT_NOT_APPLICABLE && t.all:
				branches = append(branches, branch{"– " + ruleTitle(p, r) + ": does not apply", t.readings(r.GetFacts(), 0)})
			}
		}
	}
	return t.limit(branches, "overridden rule")
}

// governing returns the policies that governed, and what was read for no rule. A brief tree has
// only those policies of an ALLOW none of whose rules applied, since one of them may be what permits it.
func (t *tree) governing() (branches []branch) {
	trace, allowed := t.decision.GetTrace(), t.decision.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW
	for _, p := range trace.GetPolicies() {
		hasApplicableRule := slices.ContainsFunc(p.GetRules(), func(r *preceptv1.RuleTrace) bool {
			return r.GetResult() != preceptv1.RuleResult_RULE_RESULT_NOT_APPLICABLE
		})
		if p.GetStatus() == preceptv1.PolicyStatus_POLICY_STATUS_GOVERNED && (t.all || allowed && !hasApplicableRule) {
			branches = append(branches, t.policy("• ", p))
		}
	}
	branches = t.limit(branches, "policy version")
	if t.all && len(trace.GetReadings()) > 0 {
		branches = append(branches, branch{"• also read", t.readings(trace.GetReadings(), 0)})
	}
	if t.all && len(trace.GetAbout()) > 0 {
		branches = append(branches, branch{head: "• linked to " + strings.Join(trace.GetAbout(), ", ")})
	}
	return branches
}

func (t *tree) limit(branches []branch, noun string) []branch {
	if t.all || len(branches) <= briefBranches {
		return branches
	}
	return append(branches[:briefBranches], branch{head: moreLine(len(branches)-briefBranches, noun)})
}

func moreLine(n int, noun string) string { return "… " + Count(n, "more "+noun) }

func (t *tree) shorten(text string) string {
	if runes := []rune(text); !t.all && len(runes) > briefValue {
		return string(runes[:briefValue]) + "…"
	}
	return text
}

func policyTitle(p *preceptv1.PolicyTrace) string {
	return fmt.Sprintf("%s v%d", p.GetPolicy(), p.GetVersion())
}

func ruleTitle(p *preceptv1.PolicyTrace, r *preceptv1.RuleTrace) string {
	title := policyTitle(p) + " " + strings.TrimPrefix(r.GetRule(), p.GetPolicy())
	if r.GetFloor() {
		title += " (floor)"
	}
	return title
}
