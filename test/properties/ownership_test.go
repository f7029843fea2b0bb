package properties

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const partySchema = `
sources: {registry: {feeds: ["*"]}}
nodes: {Party: {listed: bool, joint: bool}}
edges:
  owns:
    {from: Party, to: Party, inverse: owners, props: {
      share: {type: decimal, optional: true}, share_min: {type: decimal, optional: true}, share_max: {type: decimal, optional: true}}}
  controls: {from: Party, to: Party, inverse: controllers}
actions:
  act: {effect: read, args: {party: Party, other: Party}}
`

// structure draws a few parties, with few enough unknowns that all their completions can be listed.
func (t sample) structure() (s structure) {
	unknowns := 3
	unknown := func(percent int) bool {
		drawn := unknowns > 0 && t.chance(percent)
		if drawn {
			unknowns--
		}
		return drawn
	}
	n, circles := 2+t.upTo(3), t.chance(50)
	for range n - 1 + t.below(4) {
		e := holding{held: t.below(n - 1), minShare: t.upTo(7)}
		e.holder, e.maxShare = e.held+t.upTo(n-1-e.held), e.minShare
		if circles && t.chance(35) {
			e.holder, e.held = t.below(e.holder+1), e.holder
		}
		switch {
		case t.chance(8):
			e.control = true
		case unknown(15):
			e.maxShare += t.upTo(3)
		case unknown(10):
			e.minShare, e.maxShare = 0, 10
		}
		s.holdings = append(s.holdings, e)
	}
	for v := range n {
		p := company{listed: v > 0 && t.chance(35), open: unknown(12), joint: t.chance(6)}
		p.mayBeListed = !p.listed && unknown(8)
		s.parties = append(s.parties, p)
	}
	return s
}

func (s structure) facts(prefix string) (lines []string) {
	line := func(format string, args ...any) {
		lines = append(lines, `{"source":"registry","valid_from":"always",`+fmt.Sprintf(format, args...)+"}")
	}
	for v, p := range s.parties {
		listed := fmt.Sprintf(`,"listed":%t`, p.listed)
		if p.mayBeListed {
			listed = ""
		}
		line(`"node":"Party/%s%d","props":{"joint":%t%s}`, prefix, v, p.joint, listed)
		if !p.open {
			line(`"covers":["owners","controllers"],"of":"Party/%s%d"`, prefix, v)
		}
	}
	for i, e := range s.holdings {
		edge := `"owns"`
		switch {
		case e.control:
			edge = `"controls"`
		case e.minShare == e.maxShare:
			edge += fmt.Sprintf(`,"props":{"share":%d}`, 10*e.minShare)
		case e.minShare > 0:
			edge += fmt.Sprintf(`,"props":{"share_min":%d,"share_max":%d}`, 10*e.minShare, 10*e.maxShare)
		}
		line(`"edge":%s,"from":"%s%d","to":"%[2]s%[4]d","key":"%d"`, edge, prefix, e.holder, e.held, i)
	}
	return lines
}

// A modelledRule is an expression, with what the model makes of it in one completion: one answer for each reading.
type modelledRule struct {
	text     string
	model    func(completion) []bool
	multiply bool // it is about effective shares, which inside a circle are only bounded
}

func modelledRules() (all []modelledRule) {
	const terms = `shares: "owners", joint: p.joint`
	for _, b := range []threshold{{50, false}, {50, true}} {
		for _, control := range []string{"", `, control: "controllers"`} {
			all = append(all, modelledRule{
				text:  fmt.Sprintf(`args.party.controlledBy(p, p.listed, {%s, %s, pooled: true%s})`, terms, b, control),
				model: func(c completion) []bool { return []bool{c.controlled(c.listed, b, control != "")} },
			}, modelledRule{
				text:  fmt.Sprintf(`args.party.controlledBy(p, p.listed, {%s, %s, pooled: false%s})`, terms, b, control),
				model: func(c completion) []bool { return []bool{c.controlledSingly(b, control != "")} },
			})
		}
	}
	for _, b := range []threshold{{20, false}, {20, true}, {30, false}, {42, true}} {
		anyHolder := func(c completion) []bool {
			answers := []bool{false, false}
			for holder := range c.listed {
				// What an open list leaves out counts most for a holder if it has all of it itself.
				if owns := c.owns(holder, b); c.remainderHolder < 0 || c.remainderHolder == holder {
					answers[0], answers[1] = answers[0] || owns[0], answers[1] || owns[1]
				} else if owns[0] {
					return nil
				}
			}
			return answers
		}
		all = append(all,
			modelledRule{fmt.Sprintf(`args.party.ownedBy(p, p.listed, {%s, %s})`, terms, b), anyHolder, true},
			modelledRule{fmt.Sprintf(`args.party.holders(p, p.listed, {%s, %s}).exists(h, true)`, terms, b), anyHolder, true})
	}
	return all
}

func TestAnAnswerOnOwnershipIsDefiniteJustWhereEveryCompletionAgrees(t *testing.T) {
	all, policy := modelledRules(), "policy: p\nversion: 1\npermits: [act]\nrules:\n"
	for i, c := range all {
		policy += fmt.Sprintf("  - {id: r%d, require: '%s'}\n", i, c.text)
	}
	tt, asked := tenanttest.New(t, "2026-06-01"), 0
	tt.Pack(partySchema, policy)
	var states []string
	for _, result := range []string{"HELD", "FAILED", "UNKNOWN"} {
		states = append(states, result+" in a circle", result+" with unknowns")
	}
	check(t, states, func(t sample) {
		asked++
		s, prefix := t.structure(), fmt.Sprint(asked, "-")
		facts, completions := s.facts(prefix), s.completions()
		tt.Facts(facts...)
		res := tt.Ask(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: fmt.Sprintf(`{"party":"%s0","other":"%[1]s1"}`, prefix)})
		for _, rule := range res.GetTrace().GetPolicies()[0].GetRules() {
			c := all[slices.IndexFunc(all, func(c modelledRule) bool { return c.text == rule.GetRequire() })]
			var answers []bool
			for _, completion := range completions {
				answers = append(answers, c.model(completion)...)
			}
			want := "UNKNOWN"
			if !slices.Contains(answers, false) {
				want = "HELD"
			} else if !slices.Contains(answers, true) {
				want = "FAILED"
			}
			got := strings.TrimPrefix(rule.GetResult().String(), "RULE_RESULT_")
			bounded := c.multiply && s.circular()
			if got != want && (got != "UNKNOWN" || !bounded) || strings.Contains(rule.GetCause(), "internal error") {
				t.Fatalf("%s\ngave %s %s, want %s\n%s", c.text, got, rule.GetCause(), want, strings.Join(facts, "\n"))
			}
			if s.circular() {
				t.reached[got+" in a circle"]++
			}
			if len(completions) > 1 {
				t.reached[got+" with unknowns"]++
			}
		}
	})
}

func TestAnExactShareIsTheSumOverPaths(t *testing.T) {
	tt, asked := tenanttest.New(t, "2026-06-01"), 0
	tt.Pack(partySchema, `
policy: p
version: 1
permits: [act]
rules:
  - id: show
    require: "false"
    because: '${int(args.party.shareOf(args.other, p, {shares: "owners", joint: p.joint}) * 10000000000)} ${args.party.reaches("owners", args.other)}'
`)
	check(t, []string{"exact", "unknown"}, func(t sample) {
		asked++
		s, prefix := t.structure(), fmt.Sprint(asked, "-")
		holder := len(s.parties) - 1
		tt.Facts(s.facts(prefix)...)
		res := tt.Ask(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: fmt.Sprintf(`{"party":"%s0","other":"%[1]s%d"}`, prefix, holder)})
		shares := map[string]bool{}
		for _, c := range s.completions() {
			if c.remainderHolder < 0 || c.remainderHolder == holder {
				shares[fmt.Sprint(c.sumSimplePaths(holder, 0, fullShare, nil))], shares[fmt.Sprint(c.sumWithCircles(holder))] = true, true
			}
		}
		share, reaches, _ := strings.Cut(res.GetReasons()[0].GetMessage(), " ")
		wantReaches := fmt.Sprint(slices.Contains(s.above(0), holder))
		if wantReaches == "false" && slices.ContainsFunc(append(s.above(0), 0), func(v int) bool { return s.parties[v].open }) {
			wantReaches = "(unknown)"
		}
		state, right := "exact", len(shares) == 1 && shares[share]
		if share == "(unknown)" {
			state, right = "unknown", len(shares) > 1 || s.circular()
		}
		t.reached[state]++
		if !right || reaches != wantReaches {
			t.Fatalf("got %s and %s, want one of %v and %s\n%s", share, reaches, shares, wantReaches, strings.Join(s.facts(""), "\n"))
		}
	})
}
