package properties

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/known/timestamppb"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func readingsIn(trace *preceptv1.Trace) []*preceptv1.Reading {
	all := slices.Clone(trace.GetReadings())
	for _, p := range trace.GetPolicies() {
		all = append(all, p.GetFacts()...)
		for _, r := range p.GetRules() {
			all = append(all, r.GetFacts()...)
		}
	}
	return all
}

func dayOf(at *timestamppb.Timestamp, otherwise int) int {
	if at == nil {
		return otherwise
	}
	return int(at.AsTime().Sub(instant(0).Time()) / (24 * time.Hour))
}

// lineOf returns the line that a trace shows.
func lineOf(e *preceptv1.Evidence) line {
	f := e.GetFact()
	l := line{
		source: f.GetSource(), node: f.GetNode(), edge: f.GetEdge(), to: f.GetTo(), key: f.GetKey(), covers: f.GetCovers(),
		asOf: dayOf(f.GetAsOf(), 0), from: dayOf(f.GetValidFrom(), 0), until: dayOf(f.GetValidTo(), days),
		retract: f.GetRetract(), correction: f.GetCorrection(), snapshot: f.GetSnapshot(), props: map[string]string{},
	}
	for _, p := range f.GetProps() {
		l.props[p.GetName()] = cmp.Or(p.GetJson(), "null")
	}
	// A line that shows only that its node exists has been cut down to no props. It must not come to end the others.
	l.correction = l.correction || l.isWholeNode() && e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_WINNER
	return l
}

// loadsIn returns a trace's facts, as one load for each revision and as_of.
func loadsIn(trace *preceptv1.Trace) (loads [][]line) {
	byAssertion := map[int][]line{}
	for _, r := range readingsIn(trace) {
		for _, e := range r.GetEvidence() {
			l := lineOf(e)
			assertion := int(e.GetFact().GetRevision())*days + l.asOf
			byAssertion[assertion] = append(byAssertion[assertion], l)
		}
	}
	for _, assertion := range slices.Sorted(maps.Keys(byAssertion)) {
		loads = append(loads, byAssertion[assertion])
	}
	return loads
}

// changingLoads returns loads that assert everything early on, and then change some of it.
func (t sample) changingLoads(s schemaSpec) [][]line {
	base := t.completeLoad(s)
	for i, l := range base {
		if l.covers == nil || t.chance(15) {
			base[i].asOf = 1
		}
	}
	return append([][]line{base}, t.loads(s, 4)...)
}

func TestATracesFactsGiveItsVerdict(t *testing.T) {
	check(t, []string{"ALLOW", "DENY", "REVIEW", "EVIDENCE_ROLE_LOSER", "EVIDENCE_ROLE_LAPSED", "EVIDENCE_ROLE_COVER"}, func(t sample) {
		s := t.schemaSpec()
		policies, loads := t.policies(), t.changingLoads(s)
		original, traceOnly := s.open(t, policies...), s.open(t, policies...)
		for _, load := range loads {
			original.Facts(texts(load)...)
		}
		first := decide(t, original)
		t.reached[short(first.GetVerdict())]++
		for _, r := range readingsIn(first.GetTrace()) {
			for _, e := range r.GetEvidence() {
				t.reached[e.GetRole().String()]++
			}
		}
		cited := loadsIn(first.GetTrace())
		for i, load := range cited {
			lines := texts(load)
			lines[0] = fmt.Sprintf(`{"ref":"%d",%s`, i, lines[0][1:]) // so that no load is a repeat
			traceOnly.Facts(lines...)
		}
		if second := decide(t, traceOnly); second.GetVerdict() != first.GetVerdict() {
			t.Fatalf("%s %v, but on the trace's facts %s %v\n%s\n%s\nthe trace's facts:\n%s", first.GetVerdict(), first.GetReasons(),
				second.GetVerdict(), second.GetReasons(), strings.Join(policies, "---\n"), describe(s, loads), describe(s, cited))
		}
	})
}

func TestAFactThatNoRuleReadIsInNoTrace(t *testing.T) {
	const marker = "424242"
	check(t, []string{"a field that no policy names"}, func(t sample) {
		s := t.schemaSpec()
		policies := t.policies()
		tt := s.open(t, policies...)
		for _, load := range t.changingLoads(s) {
			for i, l := range load { // on the very lines that rules do read
				if l.source == "a" && typeOf(l.node) == "Acct" && len(l.props) > 0 && !l.retract {
					load[i].props = maps.Clone(l.props)
					load[i].props["unread"] = marker
				}
			}
			tt.Facts(texts(append(load, line{source: "a", node: "Acct/" + marker, asOf: 1, until: days}))...)
		}
		trace, text := decide(t, tt).GetTrace(), strings.Join(policies, "---\n")
		if shown := prototext.Format(trace); strings.Contains(shown, marker) {
			t.Fatalf("the trace shows a fact that no rule can read:\n%s", shown)
		}
		mentions := map[string][]string{"tier": {"tier"}, "hold": {"hold"}, "since": {"since"}, "owner": {"owner", "items"}, "links": {"links", "linkers"}}
		for field, names := range mentions {
			if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(text, name) }) {
				continue
			}
			t.reached["a field that no policy names"]++
			for _, load := range loadsIn(trace) {
				for _, l := range load {
					if _, shown := l.props[field]; shown || l.edge == field {
						t.Fatalf("no policy names %s, but the trace has %s\n%s", field, l, text)
					}
				}
			}
		}
	})
}
