package show

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// briefEvidence is how many facts, and how many sources, a brief tree gives for one reading.
const briefEvidence = 3

const (
	winner = preceptv1.EvidenceRole_EVIDENCE_ROLE_WINNER
	loser  = preceptv1.EvidenceRole_EVIDENCE_ROLE_LOSER
	lapsed = preceptv1.EvidenceRole_EVIDENCE_ROLE_LAPSED
)

// readings returns the lines of some readings, without repeats. A brief tree shows about limit of them, chosen by importance.
func (t *tree) readings(all []*preceptv1.Reading, limit int) (lines []string) {
	var kept []*preceptv1.Reading
	seen := map[string]bool{}
	for _, r := range all {
		if key := t.key(r); !seen[key] {
			seen[key] = true
			kept = append(kept, r)
		}
	}
	omitted := 0
	if !t.all && len(kept) > limit+1 {
		starts := pathStarts(kept)
		slices.SortStableFunc(kept, func(a, b *preceptv1.Reading) int { return cmp.Compare(importance(b, starts), importance(a, starts)) })
		omitted = len(kept) - limit
		kept = kept[:limit]
	}
	for _, r := range kept {
		t.shown[t.key(r)] = true
		lines = slices.Concat(lines, []string{t.answer(r)}, t.paths(r), t.evidence(r))
	}
	if omitted > 0 {
		lines = append(lines, moreLine(omitted, "fact"))
	}
	return lines
}

// key returns a text that two readings share if they tell the same.
func (t *tree) key(r *preceptv1.Reading) string {
	return strings.Join(append(t.paths(r), t.answer(r)), "\n")
}

// importance ranks a reading for a brief tree. starts are the nodes at which paths start.
func importance(r *preceptv1.Reading, starts map[string]bool) int {
	switch {
	case hasPaths(r) || r.GetOmitted() > 0:
		return 4
	case isUnknown(r) || len(r.GetChanges()) > 0:
		return 3
	case starts[r.GetNode()] && r.GetValue() != "[]":
		return 2
	case r.GetQuery() != "" || r.GetAt() != nil || len(factsWithRole(r, loser, lapsed)) > 0:
		return 1
	}
	return 0
}

// isUnknown reports whether a reading lacks an answer that was needed.
func isUnknown(r *preceptv1.Reading) bool {
	return r.GetState() == preceptv1.ReadingState_READING_STATE_UNKNOWN && !r.GetKnownPartSufficed()
}

// notYetShown returns the readings that the tree has yet to show.
func (t *tree) notYetShown(all []*preceptv1.Reading) []*preceptv1.Reading {
	return slices.DeleteFunc(slices.Clone(all), func(r *preceptv1.Reading) bool { return t.shown[t.key(r)] })
}

func factsWithRole(r *preceptv1.Reading, roles ...preceptv1.EvidenceRole) (facts []*preceptv1.Fact) {
	for _, e := range r.GetEvidence() {
		if slices.Contains(roles, e.GetRole()) {
			facts = append(facts, e.GetFact())
		}
	}
	return facts
}

// answer returns a reading's own line: the question, the answer, and who gave it.
func (t *tree) answer(r *preceptv1.Reading) string {
	line := cmp.Or(r.GetQuery(), r.GetNode())
	isExistence := r.GetQuery() == "" && r.GetField() == ""
	if r.GetQuery() == "" && !isExistence {
		line += "." + r.GetField()
	}
	if r.GetAt() != nil {
		line += " at " + t.time(r.GetAt())
	}
	switch state := r.GetState(); {
	case state == preceptv1.ReadingState_READING_STATE_KNOWN && isExistence:
		line += " exists"
	case state == preceptv1.ReadingState_READING_STATE_KNOWN:
		line += " = " + t.shorten(cmp.Or(r.GetValue(), `""`))
	case state == preceptv1.ReadingState_READING_STATE_ABSENT && isExistence:
		line += " does not exist"
	case state == preceptv1.ReadingState_READING_STATE_ABSENT:
		line += " is absent"
	case r.GetKnownPartSufficed():
		line += " = " + t.shorten(r.GetValue()) + " as far as is known"
	default:
		line += " is unknown: " + r.GetCause()
		if r.GetValue() != "" && r.GetValue() != "[]" {
			line += "; known so far: " + t.shorten(r.GetValue())
		}
		return line + t.earlierChanges(r)
	}
	line += t.earlierChanges(r)
	if hasPaths(r) { // each path names its own sources
		return line
	}
	facts := factsWithRole(r, winner)
	if len(facts) == 0 {
		facts = factsWithRole(r, preceptv1.EvidenceRole_EVIDENCE_ROLE_COVER)
	}
	return line + t.sources(facts...)
}

// sources returns who asserted some facts, to end a line with.
func (t *tree) sources(facts ...*preceptv1.Fact) string {
	var all []string
	for _, f := range facts {
		one := fmt.Sprintf("%s, revision %d", f.GetSource(), f.GetRevision())
		if f.GetLive() && !t.all {
			one = f.GetSource() + ", live"
		} else if f.GetLive() {
			one = fmt.Sprintf("%s, live, revision %d", f.GetSource(), f.GetRevision())
		}
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	if len(all) == 0 {
		return ""
	} else if len(all) > briefEvidence {
		all = append(all[:briefEvidence], "…")
	}
	return "   " + strings.Join(all, "; ")
}

// evidence returns a line for each fact that adds to a reading's own line.
func (t *tree) evidence(r *preceptv1.Reading) (lines []string) {
	unknown := isUnknown(r)
	for _, e := range r.GetEvidence() {
		f, line := e.GetFact(), ""
		switch e.GetRole() {
		case winner:
			isDatedEdge := r.GetAt() != nil && f.GetEdge() != "" && f.GetValidFrom() != nil
			if t.all || unknown && !hasPaths(r) || f.GetValidTo() != nil || f.GetRef() != "" || f.GetDecisionId() != "" || isDatedEdge {
				line = t.statement(f) + t.validity(f)
			}
		case loser:
			line = "outranked: " + t.statement(f)
		case lapsed:
			line = t.whyLapsed(f, cmp.Or(r.GetAt(), t.decision.GetTrace().GetNow()).AsTime())
		default:
			if t.all || unknown {
				line = t.statement(f) + t.validity(f)
			}
		}
		if line == "" {
			continue
		}
		if t.all || unknown {
			line += ", as of " + t.time(f.GetAsOf())
		}
		line += t.sources(f)
		if f.GetRef() != "" {
			line += ", " + t.shorten(f.GetRef())
		}
		if f.GetDecisionId() != "" {
			line += ", from decision " + f.GetDecisionId()
		}
		if t.all && !f.GetLive() { // its query has a branch of its own
			line += fmt.Sprintf(", %s:%d", f.GetFile(), f.GetLine())
		}
		lines = append(lines, "  "+line)
	}
	if !t.all && len(lines) > briefEvidence+1 {
		lines = append(lines[:briefEvidence], "  "+moreLine(len(lines)-briefEvidence, "fact"))
	}
	return lines
}

// whyLapsed says why a fact did not hold at a time.
func (t *tree) whyLapsed(f *preceptv1.Fact, at time.Time) string {
	switch {
	case f.GetRetract():
		return "retracted: " + t.statement(f) + t.validity(f)
	case f.GetValidTo() != nil && !at.Before(f.GetValidTo().AsTime()) && !t.all:
		return t.statement(f) + " until " + t.time(f.GetValidTo())
	case f.GetValidTo() != nil && !at.Before(f.GetValidTo().AsTime()), f.GetValidFrom() != nil && at.Before(f.GetValidFrom().AsTime()):
		return t.statement(f) + " only" + t.validity(f)
	}
	return "no longer so: " + t.statement(f) + t.validity(f)
}

// statement returns what a fact says.
func (t *tree) statement(f *preceptv1.Fact) string {
	props := make([]string, len(f.GetProps()))
	for i, p := range f.GetProps() {
		props[i] = p.GetName()
		if !f.GetRetract() {
			props[i] += " = " + t.shorten(propertyText(p))
		}
	}
	text := strings.Join(props, ", ")
	switch {
	case len(f.GetCovers()) > 0:
		text = "covers " + t.shorten(strings.Join(f.GetCovers(), ", "))
		if f.GetNode() != "" {
			text += " of " + f.GetNode()
		}
		if f.GetSnapshot() {
			text = "a snapshot " + text
		}
		return text
	case f.GetEdge() != "":
		if text != "" {
			text = " (" + text + ")"
		}
		return f.GetNode() + " " + f.GetEdge() + " " + cmp.Or(f.GetTo(), "nothing") + text
	case text == "":
		return f.GetNode()
	}
	return f.GetNode() + "." + text
}

func propertyText(p *preceptv1.Property) string {
	if text, err := jsontext.AppendUnquote(nil, p.GetJson()); err == nil && len(text) > 0 {
		return string(text)
	}
	return cmp.Or(p.GetJson(), "(erased)")
}

func (t *tree) validity(f *preceptv1.Fact) (text string) {
	if f.GetValidFrom() != nil && !record.HoldsFromRead(f) {
		text = " from " + t.time(f.GetValidFrom())
	}
	if f.GetValidTo() != nil {
		text += " until " + t.time(f.GetValidTo())
	}
	return text
}

// time shows midnight UTC as a bare date. A brief tree leaves out fractions of a second.
func (t *tree) time(stamp *timestamppb.Timestamp) string {
	at := stamp.AsTime()
	if !t.all {
		at = at.Truncate(time.Second)
	}
	return value.InstantOf(at).String()
}

// briefPaths is how many paths a brief tree gives for one traversal.
const briefPaths = 4

func hasPaths(r *preceptv1.Reading) bool { return len(r.GetPaths()) > 0 }

// paths returns a line for each path of a traversal, with the sources of its edges.
func (t *tree) paths(r *preceptv1.Reading) (lines []string) {
	for _, p := range r.GetPaths() {
		var facts []*preceptv1.Fact
		for _, i := range p.GetEvidence() {
			if all := r.GetEvidence(); int(i) < len(all) && all[i].GetRole() == winner {
				facts = append(facts, all[i].GetFact())
			}
		}
		lines = append(lines, "  "+p.GetText()+t.sources(facts...))
	}
	if !t.all && len(lines) > briefPaths+1 {
		lines = append(lines[:briefPaths], "  "+moreLine(len(lines)-briefPaths, "path"))
	}
	if r.GetOmitted() > 0 {
		lines = append(lines, "  read "+Count(r.GetOmitted(), "fact")+" on the way, too many to list")
	}
	return lines
}

// pathStarts returns the nodes at which the readings' paths start.
func pathStarts(readings []*preceptv1.Reading) map[string]bool {
	starts := map[string]bool{}
	for _, r := range readings {
		for _, p := range r.GetPaths() {
			first, _, _ := strings.Cut(p.GetText(), " ─")
			starts[first] = true
		}
	}
	return starts
}
