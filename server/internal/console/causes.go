package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Limits on what a causal graph draws, so that it fits a screen. The page's trace has the rest.
const (
	maxCauses        = 7
	maxFacts         = 9
	maxFactsPerCause = 5
	maxSideFacts     = 2 // of one rule's facts that did not decide
	maxSources       = 8
)

// A cause is a rule, a policy or a reason, with what it read.
type cause struct {
	name, outcome, tone, link string
	decisive, isUnknown       bool
	readings                  []*v1.Reading
	scopeReadings             []*v1.Reading // what made its policy govern
	turn                      int           // its position among its policy's rules that held, so that the policies take turns
}

// drawCauses draws verdict ← rules ← facts ← sources, the decisive ones first.
func drawCauses(d *v1.Decision) *diagram {
	g := causalGraph{
		diagram: &diagram{Label: "The verdict, the rules behind it, the facts that they read, and the sources of those", Columns: []*column{
			{Title: "Verdict", X: 1, Width: 150}, {Title: "Rules", X: 205, Width: 310},
			{Title: "Facts", X: 595, Width: 310}, {Title: "Sources", X: 975, Width: 124},
		}},
		facts: map[string]*box{}, sources: map[string]*box{}, omitted: map[string]bool{},
	}
	tone := enumText(d.GetVerdict())
	verdict := g.add(g.Columns[0], tone+" solid", "", line{Class: "name", Text: strings.ToUpper(tone)}, line{Class: "note", Text: d.GetAction()})
	drawn, others := causesOf(d)
	if len(drawn) > maxCauses {
		others += len(drawn) - maxCauses
		drawn = drawn[:maxCauses]
	}
	for _, c := range drawn {
		wireTone := "quiet"
		if c.decisive {
			wireTone = c.tone
		}
		b := g.add(g.Columns[1], c.tone, c.link, line{Class: "name", Text: c.name}, line{Class: "note", Text: c.outcome, wraps: c.tone != "allow"})
		g.join(verdict, b, wireTone)
		g.addReadings(b, c, wireTone)
	}
	if others > 0 {
		g.join(verdict, g.add(g.Columns[1], "more", "#trace", line{Class: "note", Text: count(others, "other rule") + " in the full trace"}), "quiet")
	}
	if len(g.omitted) > 0 {
		g.add(g.Columns[2], "more", "#trace", line{Class: "note", Text: count(len(g.omitted), "other fact") + " in the full trace"})
	}
	return g.arrange()
}

type causalGraph struct {
	*diagram
	facts, sources map[string]*box
	omitted        map[string]bool // the readings that there was no room for
}

func readingKey(r *v1.Reading) string { return readingQuestion(r) + "@" + fullTime(r.GetAt()) }

func isUnknown(r *v1.Reading) bool {
	return r.GetState() == v1.ReadingState_READING_STATE_UNKNOWN && !r.GetKnownPartSufficed()
}

// addReadings draws what a cause read. Where its result is unknown, only the unknown facts count as decisive.
func (g causalGraph) addReadings(rule *box, c cause, tone string) {
	onlyUnknown := c.isUnknown && slices.ContainsFunc(c.readings, isUnknown)
	sideFacts := 0
	for i, r := range mostInformativeFirst(c.readings) {
		if c.decisive && (!onlyUnknown || isUnknown(r)) {
			g.addReading(rule, r, tone, i < maxFactsPerCause)
		} else {
			sideFacts++
			g.addReading(rule, r, "quiet", sideFacts <= maxSideFacts)
		}
	}
	for _, r := range mostInformativeFirst(c.scopeReadings) {
		sideFacts++
		g.addReading(rule, r, "quiet", sideFacts <= maxSideFacts)
	}
}

func (g causalGraph) addReading(rule *box, r *v1.Reading, tone string, hasRoom bool) {
	key := readingKey(r)
	b := g.facts[key]
	if b == nil && (!hasRoom || len(g.facts) == maxFacts) {
		g.omitted[key] = true
		return
	}
	if b == nil {
		boxTone := tone
		if isUnknown(r) {
			boxTone = "review"
		} else if tone == "allow" {
			boxTone = "quiet"
		}
		b = g.add(g.Columns[2], boxTone+" fact", readingLink(r),
			line{Class: "note", Text: readingQuestion(r)}, line{Class: "value", Text: readingAnswer(r)}, line{Class: "note", Text: remark(r)})
		g.facts[key] = b
		delete(g.omitted, key)
	}
	g.join(rule, b, tone)
	for _, f := range supportingFacts(r) {
		name := f.GetSource()
		if g.sources[name] == nil && len(g.sources) < maxSources {
			g.sources[name] = g.add(g.Columns[3], "quiet", link("decisions", "source", name), line{Class: "name", Text: name})
		}
		if g.sources[name] != nil {
			g.join(b, g.sources[name], tone)
		}
	}
}

// remark returns what a reading's answer does not tell by itself.
func remark(r *v1.Reading) string {
	lapsed := factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_LAPSED)
	losers := factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_LOSER)
	switch {
	case isUnknown(r):
		return r.GetCause()
	case len(r.GetChanges()) > 0:
		return changeEffects(r)
	case len(r.GetPaths()) > 0:
		return r.GetPaths()[0].GetText()
	case len(losers) > 0:
		return fmt.Sprintf("outranks %s, which says %s", losers[0].GetSource(), factClaims(losers[0])[0].GetValue())
	case len(lapsed) > 0 && lapsed[0].GetValidTo() != nil && !lapsed[0].GetRetract():
		return factClaims(lapsed[0])[0].GetValue() + " until " + shortTime(lapsed[0].GetValidTo())
	case r.GetAt() != nil:
		return "as it was on " + shortTime(r.GetAt())
	}
	return ""
}

// mostInformativeFirst returns each reading once, the most informative first.
func mostInformativeFirst(readings []*v1.Reading) (kept []*v1.Reading) {
	seen := map[string]bool{}
	for _, r := range readings {
		if key := readingKey(r); !seen[key] {
			seen[key] = true
			kept = append(kept, r)
		}
	}
	weight := func(r *v1.Reading) int {
		switch {
		case len(r.GetPaths()) > 0:
			return 2
		case isUnknown(r), len(r.GetChanges()) > 0:
			return 3
		case readingAnswer(r) != none:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(kept, func(a, b *v1.Reading) int { return cmp.Compare(weight(b), weight(a)) })
	return kept
}

// causesOf returns what is worth drawing, the decisive first, and how many other rules there are.
func causesOf(d *v1.Decision) (causes []cause, others int) {
	allowed := d.GetVerdict() == v1.Verdict_VERDICT_ALLOW
	tone := enumText(d.GetVerdict())
	lacksSource := slices.ContainsFunc(d.GetReasons(), record.IsSourceUnavailable)
	for _, r := range record.BriefReasons(d.GetReasons()) {
		if r.GetRule() == "" {
			c := cause{name: title(enumText(r.GetCode())), outcome: r.GetMessage(), tone: tone, link: "#why", decisive: true}
			if r.GetCode() < v1.ReasonCode_REASON_CODE_STOPPED || r.GetCode() == v1.ReasonCode_REASON_CODE_CHANGE_UNKNOWN { // the others rest on no fact
				c.readings = slices.DeleteFunc(slices.Clone(d.GetTrace().GetReadings()), func(r *v1.Reading) bool {
					return r.GetState() == v1.ReadingState_READING_STATE_KNOWN && len(r.GetChanges()) == 0
				})
			}
			causes = append(causes, c)
		}
	}
	var lesser []cause
	for _, p := range d.GetTrace().GetPolicies() {
		switch c, isWorthDrawing := policyCause(p, allowed); {
		case !isWorthDrawing, lacksSource && c.isUnknown:
		case c.decisive:
			causes = append(causes, c)
		default:
			lesser = append(lesser, c)
		}
		held := 0
		for _, r := range p.GetRules() {
			switch c := ruleCause(p, r); {
			case lacksSource && c.isUnknown:
				others++
			case r.GetDecisive():
				c.decisive = true
				c.tone = tone
				c.scopeReadings = p.GetFacts()
				causes = append(causes, c)
			case r.GetApproved(), r.GetConfirmed():
				c.decisive = true
				causes = slices.Insert(causes, 0, c)
			case allowed && c.tone == "allow":
				c.decisive = true
				c.turn = held
				held++
				causes = append(causes, c)
			case r.GetResult() == v1.RuleResult_RULE_RESULT_FAILED, r.GetResult() == v1.RuleResult_RULE_RESULT_UNKNOWN:
				lesser = append(lesser, c)
			default:
				others++
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(a.turn, b.turn) })
	return append(causes, lesser...), others
}

func ruleCause(p *v1.PolicyTrace, r *v1.RuleTrace) cause {
	c := cause{name: r.GetRule(), outcome: "Held: " + r.GetRequire(), tone: "allow", link: ruleLink(r.GetRule(), p.GetVersion()), readings: r.GetFacts()}
	switch {
	case r.GetApproved():
		c.tone, c.outcome = "review", "Asked for review, and was approved"
	case r.GetConfirmed():
		c.tone, c.outcome = "review", "Asked the principal, who confirmed"
	case r.GetCause() != "": // even where it held, or failed: its guard may be what is unknown
		c.tone, c.outcome = "quiet", "Cannot tell: "+r.GetCause()
		c.isUnknown = true
	case r.GetResult() != v1.RuleResult_RULE_RESULT_HELD:
		c.tone, c.outcome = "quiet", cmp.Or(r.GetMessage(), title(enumText(r.GetResult())))
	case r.GetRequire() == "true":
		c.outcome = "It applies, and asks nothing more"
	}
	return c
}

// policyCause returns a policy as a cause. It is worth drawing for a policy whose scope or clock is unknown, for one that
// governs an ALLOW with no rules, and for one that is out of scope because a fact has ended, such as a membership.
func policyCause(p *v1.PolicyTrace, allowed bool) (c cause, isWorthDrawing bool) {
	c = cause{
		name: fmt.Sprintf("%s v%d", p.GetPolicy(), p.GetVersion()), outcome: title(p.GetExplanation()), tone: "quiet",
		link: policyLink(p.GetPolicy(), p.GetVersion()), readings: p.GetFacts(),
	}
	switch p.GetStatus() {
	case v1.PolicyStatus_POLICY_STATUS_IN_DOUBT:
		c.tone = "review"
		c.decisive = p.GetDecisive()
		c.isUnknown = true
		return c, true
	case v1.PolicyStatus_POLICY_STATUS_GOVERNED:
		c.tone = "allow"
		c.decisive = true
		return c, allowed && len(p.GetRules()) == 0
	case v1.PolicyStatus_POLICY_STATUS_OUT_OF_SCOPE:
		c.readings = slices.DeleteFunc(slices.Clone(c.readings), func(r *v1.Reading) bool {
			return len(factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_LAPSED)) == 0
		})
		return c, !allowed && len(c.readings) > 0
	default:
		return c, false
	}
}
