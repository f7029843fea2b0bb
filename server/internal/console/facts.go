package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/base/record"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// claims returns a decision's arguments in the order given. Arguments that are not a JSON object become one claim with no name.
func claims(d *v1.Decision) (all []*v1.Claim) {
	args := cmp.Or(d.GetArgsJson(), "{}")
	in := jsontext.NewDecoder(strings.NewReader(args))
	if first, err := in.ReadToken(); err != nil || first.Kind() != '{' || !jsontext.Value(args).IsValid() {
		return []*v1.Claim{{Value: args}}
	}
	for in.PeekKind() == '"' {
		key, _ := in.ReadToken() // the text is valid
		name := key.String()
		value, _ := in.ReadValue()
		all = append(all, &v1.Claim{Name: name, Value: unquoted(string(value))})
	}
	return all
}

// unquoted returns a JSON string's text, and any other JSON as it is.
func unquoted(json string) string {
	if text, err := jsontext.AppendUnquote(nil, json); err == nil && len(text) > 0 {
		return string(text)
	}
	return readableJSON(json)
}

// readableJSON writes each letter that JSON has as an escape, such as \u00f6, as itself. What is not JSON stays as it is.
func readableJSON(json string) string {
	if !strings.Contains(json, `\u`) {
		return json
	}
	formatted, err := jsontext.AppendFormat(nil, []byte(json), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return json
	}
	return string(formatted)
}

// readingQuestion returns what a reading asked.
func readingQuestion(r *v1.Reading) string {
	if r.GetQuery() != "" || r.GetField() == "" {
		return cmp.Or(r.GetQuery(), r.GetNode())
	}
	return r.GetNode() + "." + r.GetField()
}

// none is the answer of what is known to be absent, or empty.
const none = "(none)"

// readingAnswer returns what a reading found.
func readingAnswer(r *v1.Reading) string {
	switch {
	case r.GetKnownPartSufficed() && r.GetValue() == "[]":
		return "none as far as is known"
	case r.GetKnownPartSufficed():
		return r.GetValue() + " as far as is known"
	case r.GetState() == v1.ReadingState_READING_STATE_KNOWN && (r.GetValue() == "[]" || r.GetQuery() != "" && r.GetValue() == "none"):
		return none
	case r.GetState() == v1.ReadingState_READING_STATE_KNOWN:
		return cmp.Or(r.GetValue(), `""`)
	case r.GetState() != v1.ReadingState_READING_STATE_ABSENT:
		return "unknown"
	case r.GetQuery() == "" && r.GetField() == "":
		return "does not exist"
	}
	return none
}

func factsWithRole(r *v1.Reading, role v1.EvidenceRole) (facts []*v1.Fact) {
	for _, e := range r.GetEvidence() {
		if e.GetRole() == role {
			facts = append(facts, e.GetFact())
		}
	}
	return facts
}

// supportingFacts returns the facts that a reading's answer rests on: its winners, or else what shows that there are none.
func supportingFacts(r *v1.Reading) []*v1.Fact {
	if winners := factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_WINNER); len(winners) > 0 {
		return winners
	}
	return slices.Concat(factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_LAPSED), factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_COVER))
}

// answeringSources returns the sources that gave a reading its value.
func answeringSources(r *v1.Reading) (names []string) {
	if r.GetState() != v1.ReadingState_READING_STATE_KNOWN {
		return nil
	}
	for _, f := range factsWithRole(r, v1.EvidenceRole_EVIDENCE_ROLE_WINNER) {
		names = append(names, f.GetSource())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// changeEffects says what earlier ALLOWs change of a reading's answer, such as "less 40.00 EUR pending".
func changeEffects(r *v1.Reading) string {
	var effects []string
	for _, s := range r.GetChanges() {
		effects = append(effects, s.GetEffect()+" "+enumText(s.GetState()))
	}
	return strings.Join(effects, ", ")
}

func stepsAmong(ids []string) string {
	steps, _ := record.SplitSteps(ids)
	return steps
}

func decisionsAmong(ids []string) []string {
	_, decisions := record.SplitSteps(ids)
	return decisions
}

func unlistedDecisions(s *v1.ChangeSummary) int {
	return max(0, int(s.GetCount())-len(s.GetDecisionIds()))
}

// readingLink leads to the one fact that a reading rests on, or else to its node.
func readingLink(r *v1.Reading) string {
	if facts := supportingFacts(r); len(facts) > 0 && (len(facts) == 1 || r.GetNode() == "") {
		return cmp.Or(factLink(facts[0]), entityLink(r.GetNode()))
	}
	return entityLink(r.GetNode())
}

// factClaims returns what a fact says of its node, as names and values.
func factClaims(f *v1.Fact) (parts []*v1.Claim) {
	switch {
	case f.GetSnapshot():
		return []*v1.Claim{{Name: "a snapshot of", Value: strings.Join(f.GetCovers(), ", ")}}
	case slices.Contains(f.GetCovers(), "*"):
		return []*v1.Claim{{Value: "told all it knows"}}
	case len(f.GetCovers()) > 0:
		return []*v1.Claim{{Name: "told all it knows of", Value: strings.Join(f.GetCovers(), ", ")}}
	case f.GetEdge() != "":
		parts = append(parts, &v1.Claim{Name: f.GetEdge(), Value: cmp.Or(f.GetTo(), "nothing")})
	case len(f.GetProps()) == 0:
		return []*v1.Claim{{Value: "exists"}}
	}
	for _, p := range f.GetProps() {
		c := &v1.Claim{Name: p.GetName()}
		if !f.GetRetract() {
			c.Value = cmp.Or(unquoted(p.GetJson()), "(erased)")
		}
		parts = append(parts, c)
	}
	return parts
}

// dated is a fact, or a policy's version.
type dated interface {
	GetValidFrom() *timestamppb.Timestamp
	GetValidTo() *timestamppb.Timestamp
}

// validity says when something holds, by its own dates.
func validity(f dated) string {
	if fact, _ := f.(*v1.Fact); record.HoldsFromRead(fact) && f.GetValidTo() == nil {
		return "as read on " + shortTime(fact.GetAsOf())
	}
	switch from, to := f.GetValidFrom(), f.GetValidTo(); {
	case from == nil && to == nil:
		return "always"
	case to == nil:
		return "from " + shortTime(from)
	case from == nil:
		return "until " + shortTime(to)
	default:
		return shortTime(from) + " until " + shortTime(to)
	}
}
