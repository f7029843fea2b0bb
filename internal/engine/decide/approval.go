package decide

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Approvable reports whether a decision is a REVIEW that people can turn into an ALLOW.
func Approvable(d *storedv1.Decision) bool {
	return d.GetVerdict() == review && !slices.ContainsFunc(d.GetReasons(), NeedsFacts)
}

// NeedsFacts reports whether a reason for REVIEW is one that no approval can lift.
func NeedsFacts(r *storedv1.Reason) bool {
	isUnknownEffect := r.GetCode() == storedv1.Code_CODE_ABOUT_UNKNOWN || r.GetCode() == storedv1.Code_CODE_CHANGE_UNKNOWN
	return r.GetFloor() || r.GetObligationUnknown() || r.GetMayDeny() || r.GetUnconfirmable() || isUnknownEffect ||
		r.GetCode() == storedv1.Code_CODE_SOURCE_UNAVAILABLE
}

// applyApproval turns a REVIEW, whose reads are recorded, into an ALLOW. Where the approval does not cover it, it adds why not.
func (f FollowUp) applyApproval(reader *graph.Reader, d *storedv1.Decision, result combinedVerdict, changesAt changesAt) (err error) {
	whyNot := f.Approval.GetWhyVoid()
	if whyNot == "" {
		if whyNot, err = f.whyNotCovered(reader, d, result.anyRuleReadProvenance); err != nil {
			return err
		}
	}
	if whyNot == "" && AsksPrincipal(d.GetReasons()) {
		whyNot = f.whyNotConfirmed(d, result.changes, changesAt)
	}
	if whyNot != "" {
		void := reasonf(storedv1.Code_CODE_APPROVAL_VOID, "The approval of %s does not apply: %s.", f.Approval.GetId(), whyNot)
		d.Reasons = append(d.Reasons, void...)
		return nil
	}
	d.Lifted = d.GetReasons() // keep the reasons that the approval sets aside
	d.Verdict, d.Reasons = allow, nil
	return nil
}

// whyNotCovered says why the approval of the earlier REVIEW does not cover this one, and is empty where it does.
// It does only if each objection now was an objection then, and read the same values then.
func (f FollowUp) whyNotCovered(reader *graph.Reader, d *storedv1.Decision, anyRuleReadProvenance bool) (string, error) {
	if !Approvable(d) || !Approvable(f.Reviewed) {
		return "nobody can approve this until the facts arrive", nil
	}
	citedThen, errThen := reader.CitedFacts(f.Reviewed)
	citedNow, errNow := reader.CitedFacts(d)
	if err := cmp.Or(errThen, errNow); err != nil {
		return "", err
	}
	approved := objections(f.Reviewed)
	for _, r := range objections(d) {
		if !slices.ContainsFunc(approved, func(asked *storedv1.Reason) bool { return proto.Equal(asked, r) }) {
			return "other rules now ask for review", nil
		}
		sameValues := slices.Equal(valuesRead(f.Reviewed, citedThen, r, anyRuleReadProvenance), valuesRead(d, citedNow, r, anyRuleReadProvenance))
		// A rule that is unknown stopped early, and never read its later inputs. Nor does one that failed under some
		// assumptions show what it reads under others. So compare the whole of the nodes too.
		mayReadMore := r.GetCode() != storedv1.Code_CODE_RULE_FAILED || failedByAssuming(f.Reviewed, r) || failedByAssuming(d, r)
		if !sameValues || mayReadMore && f.anyNodeChanged(reader, d) {
			return "the facts that it was given on have changed", nil
		}
	}
	return "", nil
}

// failedByAssuming reports whether a decision found an objection only once it had settled some doubts.
func failedByAssuming(d *storedv1.Decision, objection *storedv1.Reason) bool {
	return slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool { return sameOrigin(r, objection) && len(r.GetAssumptions()) > 0 })
}

// anyNodeChanged reports whether a node that a decision is about has changed since the earlier REVIEW.
func (f FollowUp) anyNodeChanged(reader *graph.Reader, d *storedv1.Decision) bool {
	return slices.ContainsFunc(d.GetAbout(), func(node string) bool {
		return !reader.NodeUnchangedSince(value.Ref(node), f.Reviewed, f.Approval.GetReviewRevision())
	})
}

// objections returns a REVIEW's reasons, and one for each rule that did not hold. A failed rule that may be
// overridden is not among the reasons. But the approver saw its result, so its values must not change either.
func objections(d *storedv1.Decision) []*storedv1.Reason {
	var all []*storedv1.Reason
	for _, r := range d.GetReasons() {
		r = proto.CloneOf(r)
		r.Assumptions, r.Unreported, r.Unclear = nil, nil, nil // that a pending change has since been reported done is no new objection
		all = append(all, r)
	}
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

// valuesRead returns, as text, what a reason's clock, scope and rule read. It goes by values, so that loading
// the same values again changes nothing. withSourceAndDates is for a rule that asked where a fact came from, or when.
func valuesRead(d *storedv1.Decision, cited [][]graph.Evidence, r *storedv1.Reason, withSourceAndDates bool) (all []string) {
	for _, i := range ReadsOf(d, r) {
		read := d.GetReads()[i]
		parts := []string{d.GetNodes()[read.GetNode()], read.GetField(), read.GetState().String(), read.GetQuery(), read.GetResult()}
		if len(read.GetChanges()) > 0 {
			parts = append(parts, unbookedAsText(read))
		}
		for _, path := range read.GetPaths() {
			parts = append(parts, path.GetText())
		}
		for _, e := range cited[i] {
			if e.Role != storedv1.Role_ROLE_WINNER {
				continue
			}
			if withSourceAndDates {
				parts = append(parts, provenanceAsText(e.Fact)...)
			}
			switch f := e.Fact.Stored(); {
			case f.GetEdge() != "":
				parts = append(parts, f.GetNode(), f.GetEdge(), f.GetTo(), f.GetKey())
				for _, p := range e.Fact.Props {
					parts = append(parts, p.Name, value.JSON(p.Value))
				}
			case e.Fact.Value(read.GetField()) != nil:
				parts = append(parts, value.JSON(e.Fact.Value(read.GetField())))
			}
		}
		all = append(all, fmt.Sprintf("%q", parts))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// provenanceAsText returns a fact's source and dates, but for those that only say when a live source was read.
func provenanceAsText(f *graph.Fact) []string {
	parts := []string{f.Source, f.To.String()}
	if f.HasKnownStart() {
		parts = append(parts, f.From.String())
	}
	if !f.IsLive() {
		parts = append(parts, f.AsOf.String())
	}
	return parts
}

// unbookedAsText tells one set of a read's unbooked changes from another, whatever their states: by their number,
// the newest, and how many were undone.
func unbookedAsText(read *storedv1.Read) string {
	var count, newest, undone uint64
	for _, summary := range read.GetChanges() {
		revision, _ := record.RevisionOf(summary.GetDecisions()[0])
		count, newest = count+uint64(summary.GetCount()), max(newest, revision)
		if summary.GetUndone() {
			undone += uint64(summary.GetCount())
		}
	}
	return fmt.Sprint(count, newest, undone)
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
				if r.Rule == nil || rule.GetRule() == r.GetRule() { // a reason that names no rule stands for them all
					reads = append(reads, rule.GetReads()...)
				}
			}
		}
	}
	return reads
}
