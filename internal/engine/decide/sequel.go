package decide

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A FollowUp is what ties a request to earlier decisions. The zero value is none.
type FollowUp struct {
	Approval   *storedv1.Approval
	Case       *storedv1.Decision // the REVIEW that was approved; not needed for an approval that is void
	Redemption *storedv1.Redemption

	byProvenance bool // the rules asked where facts come from, so that must be as it was too
}

// leaveOut keeps a request from counting against itself.
func (s FollowUp) leaveOut(reader *graph.Reader) {
	if s.Approval != nil && s.Approval.GetVoid() == "" {
		reader.ExcludeDecisions(s.Approval.GetRevision())
	}
	if s.Redemption != nil {
		reader.ExcludeDecisions(s.Redemption.GetRevision())
	}
}

// approve applies an approval to a recorded REVIEW.
func (s FollowUp) approve(reader *graph.Reader, d *storedv1.Decision) (err error) {
	if d.GetVerdict() == review {
		void := s.Approval.GetVoid()
		if void == "" {
			void, err = s.outgrown(reader, d)
		}
		if void == "" && err == nil {
			d.Verdict, d.Lifted, d.Reasons = allow, d.GetReasons(), nil
		} else {
			d.Reasons = append(d.Reasons, refusal(storedv1.Code_CODE_APPROVAL_VOID, "The approval of %s does not apply: %s.", s.Approval.GetId(), void)...)
		}
	}
	return err
}

// holdToPermit holds a redemption to what its permit counts against.
func (s FollowUp) holdToPermit(d *storedv1.Decision) {
	uncounted := func(node string) bool { return !slices.Contains(s.Redemption.GetAbout(), node) }
	if d.GetVerdict() == allow && s.Redemption != nil && slices.ContainsFunc(d.GetAbout(), uncounted) {
		d.Verdict, d.Reasons = deny, refusal(storedv1.Code_CODE_PERMIT_REFUSED, "What the action is about has changed since the permit. Ask again.")
	}
}

// Approvable reports whether people can lift all the reasons of a REVIEW.
func Approvable(d *storedv1.Decision) bool {
	return d.GetVerdict() == review && !slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool {
		return r.GetFloor() || r.GetNeedsFacts() || r.GetCode() == storedv1.Code_CODE_ABOUT_UNKNOWN
	})
}

// outgrown says why the approved case does not cover a REVIEW, or else nothing. It
// does only if each objection was one of the case's, and read the same values then.
func (s FollowUp) outgrown(reader *graph.Reader, d *storedv1.Decision) (string, error) {
	if !Approvable(d) || !Approvable(s.Case) {
		return "nobody can approve this until the facts arrive", nil
	}
	then, err := reader.CitedFacts(s.Case)
	now, nowErr := reader.CitedFacts(d)
	if err = cmp.Or(err, nowErr); err != nil {
		return "", err
	}
	approved := objections(s.Case)
	for _, r := range objections(d) {
		if !slices.ContainsFunc(approved, func(asked *storedv1.Reason) bool { return proto.Equal(asked, r) }) {
			return "other rules now ask for review", nil
		} else if !slices.Equal(s.answers(s.Case, then, r), s.answers(d, now, r)) || inDoubt(r) && !s.sameNodes(reader, d) {
			return "the facts that it was given on have changed", nil
		}
	}
	return "", nil
}

func inDoubt(r *storedv1.Reason) bool { return r.GetCode() != storedv1.Code_CODE_RULE_FAILED }

// sameNodes reports whether the nodes that a request is about are as they were when its case
// opened. A rule stops at its first unknown, so what it read says too little of what was approved.
func (s FollowUp) sameNodes(reader *graph.Reader, d *storedv1.Decision) bool {
	return !slices.ContainsFunc(d.GetAbout(), func(node string) bool {
		return !reader.NodeUnchangedSince(value.Ref(node), s.Approval.GetRevision(), value.Instant(s.Case.GetNow()))
	})
}

// objections returns a REVIEW's reasons, and one for each rule that did not hold. Such a
// rule is no reason where a doubt may override it, and yet the approval was given in view of it.
func objections(d *storedv1.Decision) []*storedv1.Reason {
	all := slices.Clone(d.GetReasons())
	codes := map[storedv1.Result]storedv1.Code{
		storedv1.Result_RESULT_FAILED: storedv1.Code_CODE_RULE_FAILED, storedv1.Result_RESULT_UNKNOWN: storedv1.Code_CODE_RULE_UNKNOWN,
	}
	for _, p := range d.GetPolicies() {
		for _, v := range p.GetVersions() {
			for _, rule := range v.GetRules() {
				if code, objects := codes[rule.GetResult()]; objects {
					all = append(all, &storedv1.Reason{Code: code, Policy: p.GetPolicy(), Version: v.GetVersion(), Rule: new(rule.GetRule())})
				}
			}
		}
	}
	return all
}

// answers returns what a reason's clock, scope and rule read. It goes by values, so an export that repeats them changes nothing.
func (s FollowUp) answers(d *storedv1.Decision, cited [][]graph.Evidence, r *storedv1.Reason) (all []string) {
	for _, i := range ReadsOf(d, r) {
		read := d.GetReads()[i]
		answer := []string{d.GetNodes()[read.GetNode()], read.GetField(), read.GetState().String(), read.GetQuery(), read.GetResult()}
		for _, path := range read.GetPaths() {
			answer = append(answer, path.GetText())
		}
		for _, e := range cited[i] {
			if e.Role == storedv1.Role_ROLE_WINNER && s.byProvenance {
				answer = append(answer, e.Fact.Source, e.Fact.From.String(), e.Fact.To.String(), e.Fact.AsOf.String())
			}
			switch f := e.Fact.Stored(); {
			case e.Role != storedv1.Role_ROLE_WINNER:
			case f.GetEdge() != "":
				answer = append(answer, f.GetNode(), f.GetEdge(), f.GetTo(), f.GetKey())
				for _, p := range e.Fact.Props {
					answer = append(answer, p.Name, value.JSON(p.Value))
				}
			case e.Fact.Value(read.GetField()) != nil:
				answer = append(answer, value.JSON(e.Fact.Value(read.GetField())))
			}
		}
		all = append(all, fmt.Sprintf("%q", answer))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// ReadsOf returns the indexes of what a reason's clock, scope and rule read.
func ReadsOf(d *storedv1.Decision, r *storedv1.Reason) (reads []uint32) {
	for _, p := range d.GetPolicies() {
		if p.GetPolicy() != r.GetPolicy() {
			continue
		}
		reads = append(reads, p.GetReads()...)
		for _, v := range p.GetVersions() {
			if r.GetVersion() != 0 && v.GetVersion() != r.GetVersion() {
				continue
			}
			reads = append(reads, v.GetReads()...)
			for _, rule := range v.GetRules() {
				if r.Rule == nil || rule.GetRule() == r.GetRule() { // a doubt about a whole policy stands for all its rules
					reads = append(reads, rule.GetReads()...)
				}
			}
		}
	}
	return reads
}
