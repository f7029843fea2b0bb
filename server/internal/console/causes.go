package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// What a causal graph draws, so that it fits a screen. The page's trace has the rest.
const (
	mostCauses     = 7
	mostFacts      = 9
	mostFactsOfOne = 5
	mostAsides     = 2 // of one rule's facts that did not decide
	mostSources    = 8
)

// A cause is a rule, a policy or a reason, with what it read.
type cause struct {
	name, outcome, tone, link string
	decisive, doubt           bool
	readings                  []*v1.Reading
	context                   []*v1.Reading // what made its policy govern
	turn                      int           // among its policy's rules that held, so that each policy is drawn before any is twice
}

// drawCauses draws verdict ← rules ← facts ← sources, the decisive ones first.
func drawCauses(d *v1.Decision) *diagram {
	g := causalGraph{
		diagram: &diagram{Label: "The verdict, the rules behind it, the facts that they read, and the sources of those", Columns: []*column{
			{Title: "Verdict", X: 1, Width: 150}, {Title: "Rules", X: 205, Width: 310}, {Title: "Facts", X: 595, Width: 310}, {Title: "Sources", X: 975, Width: 124},
		}},
		facts: map[string]*box{}, sources: map[string]*box{}, left: map[string]bool{},
	}
	tone := word(d.GetVerdict())
	verdict := g.add(g.Columns[0], tone+" solid", "", line{Class: "name", Text: strings.ToUpper(tone)}, line{Class: "note", Text: d.GetAction()})
	drawn, others := causesOf(d)
	if len(drawn) > mostCauses {
		drawn, others = drawn[:mostCauses], others+len(drawn)-mostCauses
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
	if len(g.left) > 0 {
		g.add(g.Columns[2], "more", "#trace", line{Class: "note", Text: count(len(g.left), "other fact") + " in the full trace"})
	}
	return g.arrange()
}

type causalGraph struct {
	*diagram
	facts, sources map[string]*box
	left           map[string]bool // the readings that there was no room for
}

func readingKey(r *v1.Reading) string { return question(r) + "@" + stamp(r.GetAt()) }

func isUnknown(r *v1.Reading) bool { return r.GetState() == v1.ReadingState_READING_STATE_UNKNOWN }

// addReadings takes, of a cause that is in doubt, only the unknown facts as decisive.
func (g causalGraph) addReadings(rule *box, c cause, tone string) {
	inDoubt, asides := c.doubt && slices.ContainsFunc(c.readings, isUnknown), 0
	for i, r := range telling(c.readings) {
		if c.decisive && (!inDoubt || isUnknown(r)) {
			g.addReading(rule, r, tone, i < mostFactsOfOne)
		} else {
			asides++
			g.addReading(rule, r, "quiet", asides <= mostAsides)
		}
	}
	for _, r := range telling(c.context) {
		asides++
		g.addReading(rule, r, "quiet", asides <= mostAsides)
	}
}

func (g causalGraph) addReading(rule *box, r *v1.Reading, tone string, room bool) {
	key := readingKey(r)
	b := g.facts[key]
	if b == nil && (!room || len(g.facts) == mostFacts) {
		g.left[key] = true
		return
	} else if b == nil {
		boxTone := tone
		if isUnknown(r) {
			boxTone = "review"
		} else if tone == "allow" {
			boxTone = "quiet"
		}
		b = g.add(g.Columns[2], boxTone+" fact", readingLink(r), line{Class: "note", Text: question(r)}, line{Class: "value", Text: answer(r)}, line{Class: "note", Text: remark(r)})
		g.facts[key] = b
		delete(g.left, key)
	}
	g.join(rule, b, tone)
	for _, f := range grounds(r) {
		name := f.GetSource()
		if g.sources[name] == nil && len(g.sources) < mostSources {
			g.sources[name] = g.add(g.Columns[3], "quiet", link("decisions", "source", name), line{Class: "name", Text: name})
		}
		if g.sources[name] != nil {
			g.join(b, g.sources[name], tone)
		}
	}
}

// remark returns what a reading's answer does not tell by itself.
func remark(r *v1.Reading) string {
	lapsed, losers := playing(r, v1.EvidenceRole_EVIDENCE_ROLE_LAPSED), playing(r, v1.EvidenceRole_EVIDENCE_ROLE_LOSER)
	switch {
	case r.GetCause() != "":
		return r.GetCause()
	case len(r.GetPaths()) > 0:
		return r.GetPaths()[0].GetText()
	case len(losers) > 0:
		return fmt.Sprintf("outranks %s, which says %s", losers[0].GetSource(), statement(losers[0])[0].GetValue())
	case len(lapsed) > 0 && lapsed[0].GetValidTo() != nil && !lapsed[0].GetRetract():
		return statement(lapsed[0])[0].GetValue() + " until " + moment(lapsed[0].GetValidTo())
	case r.GetAt() != nil:
		return "as it was on " + moment(r.GetAt())
	}
	return ""
}

// telling returns each reading once, in the order of how much it has to tell.
func telling(readings []*v1.Reading) (kept []*v1.Reading) {
	seen := map[string]bool{}
	for _, r := range readings {
		if key := readingKey(r); !seen[key] {
			seen[key], kept = true, append(kept, r)
		}
	}
	weight := func(r *v1.Reading) int {
		switch {
		case len(r.GetPaths()) > 0:
			return 2
		case isUnknown(r):
			return 3
		case answer(r) != none:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(kept, func(a, b *v1.Reading) int { return cmp.Compare(weight(b), weight(a)) })
	return kept
}

// causesOf returns what is worth drawing, the decisive first, and how many other rules there are.
func causesOf(d *v1.Decision) (causes []cause, others int) {
	allowed, tone := d.GetVerdict() == v1.Verdict_VERDICT_ALLOW, word(d.GetVerdict())
	for _, r := range d.GetReasons() {
		if r.GetRule() == "" {
			c := cause{name: title(word(r.GetCode())), outcome: r.GetMessage(), tone: tone, link: "#why", decisive: true}
			if r.GetCode() < v1.ReasonCode_REASON_CODE_STOPPED { // no fact leads to the later ones
				c.readings = slices.DeleteFunc(slices.Clone(d.GetTrace().GetReadings()), func(r *v1.Reading) bool { return r.GetState() == v1.ReadingState_READING_STATE_KNOWN })
			}
			causes = append(causes, c)
		}
	}
	var lesser []cause
	for _, p := range d.GetTrace().GetPolicies() {
		if c, worth := policyCause(p, allowed); worth && c.decisive {
			causes = append(causes, c)
		} else if worth {
			lesser = append(lesser, c)
		}
		held := 0
		for _, r := range p.GetRules() {
			switch c := ruleCause(p, r); {
			case r.GetDecisive():
				c.decisive, c.tone, c.context = true, tone, p.GetFacts()
				causes = append(causes, c)
			case r.GetApproved():
				c.decisive = true
				causes = slices.Insert(causes, 0, c)
			case allowed && c.tone == "allow":
				c.decisive, c.turn = true, held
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
	case r.GetCause() != "": // even where it held, or failed: its guard may be what is unknown
		c.tone, c.outcome, c.doubt = "quiet", "Cannot tell: "+r.GetCause(), true
	case r.GetResult() != v1.RuleResult_RULE_RESULT_HELD:
		c.tone, c.outcome = "quiet", cmp.Or(r.GetMessage(), title(word(r.GetResult())))
	case r.GetRequire() == "true":
		c.outcome = "It applies, and asks nothing more"
	}
	return c
}

// policyCause is worth drawing for a policy in doubt, for one that governs an ALLOW with no
// rules, and for one that a fact no longer brings into scope, such as a membership that has ended.
func policyCause(p *v1.PolicyTrace, allowed bool) (c cause, worth bool) {
	c = cause{
		name: fmt.Sprintf("%s v%d", p.GetPolicy(), p.GetVersion()), outcome: title(p.GetExplanation()), tone: "quiet",
		link: policyLink(p.GetPolicy(), p.GetVersion()), readings: p.GetFacts(),
	}
	switch p.GetStatus() {
	case v1.PolicyStatus_POLICY_STATUS_IN_DOUBT:
		c.tone, c.decisive, c.doubt = "review", p.GetDecisive(), true
		return c, true
	case v1.PolicyStatus_POLICY_STATUS_GOVERNED:
		c.tone, c.decisive = "allow", true
		return c, allowed && len(p.GetRules()) == 0
	case v1.PolicyStatus_POLICY_STATUS_OUT_OF_SCOPE:
		c.readings = slices.DeleteFunc(slices.Clone(c.readings), func(r *v1.Reading) bool { return len(playing(r, v1.EvidenceRole_EVIDENCE_ROLE_LAPSED)) == 0 })
		return c, !allowed && len(c.readings) > 0
	default:
		return c, false
	}
}
