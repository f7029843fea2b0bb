package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A finding is what the policies give a request, before any approval or observing.
type finding struct {
	verdict      storedv1.Verdict
	reasons      []*storedv1.Reason
	results      []*storedv1.PolicyResult
	obligations  []*storedv1.Obligation
	about        []value.Ref
	byProvenance bool // a rule asked where a fact comes from

	// Observing lifts nothing while a floor may fail, or while a cap could miss the decision.
	firm   bool
	doubts []*storedv1.Reason // that make it so
}

// strictest evaluates the policies on the graph as it stands, and then under each other way in which
// things may be: with stale values as they were last known, with permits run late, and without the ALLOWs
// that only observing gave. The strictest verdict stands, so doubt can forbid, and never permits.
func strictest(h *hearing, reader *graph.Reader, admitted *admission, plan *rules.Plan, observed bool) finding {
	f := h.hear(reader, admitted.inputs, plan).finding(observed)
	if stale := staleNodes(reader, admitted); len(stale) > 0 && f.verdict != deny {
		f.verdict, f.reasons = review, append(f.reasons, stale...)
	}
	if f.settled(observed) {
		return f
	}
	for s := range reader.Suppositions() {
		first, end := reader.ReadingCount(), reader.Suppose(s)
		other := new(hearing).hear(reader, admitted.inputs, plan).finding(observed)
		end()
		for _, r := range slices.Concat(other.reasons, other.doubts) {
			r.Supposition = s
		}
		if !f.add(other) {
			reader.OmitUnreferenced(first)
		}
		if f.settled(observed) {
			break
		}
	}
	return f
}

// staleNodes returns a reason for each node that a request names, and that exists only on a stale word.
func staleNodes(reader *graph.Reader, admitted *admission) (reasons []*storedv1.Reason) {
	if reader.Evaluator() < 4 || !reader.AnyStale() {
		return nil
	}
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(admitted.nodes))) {
		node := value.Ref(ref)
		if node == admitted.inputs.Agent || node == admitted.inputs.Task || len(reasons) == maxMissing {
			continue
		}
		if exists := reader.Node(node).Existence(); !exists.Known() {
			reasons = append(reasons, refusal(storedv1.Code_CODE_STALE_ENTITY, "Cannot tell whether %s still exists: %s.", node, exists.Cause())...)
		}
	}
	return reasons
}

// settled reports whether no other finding could make the answer stricter.
func (f *finding) settled(observed bool) bool { return f.verdict == deny && (!observed || f.firm) }

// finding returns what the policies give.
func (h *hearing) finding(observed bool) finding {
	f := finding{verdict: h.verdict(), results: h.results, obligations: h.obligations(), about: h.about, byProvenance: h.run.ReadProvenance()}
	if f.verdict != deny && len(h.unlinked) > 0 {
		// An ALLOW that is not linked to its nodes would escape every cap on them.
		f.verdict, f.reasons = review, append(h.reasons(review), h.unlinked...)
	} else {
		f.reasons = h.reasons(f.verdict)
	}
	f.firm = observed && f.verdict != allow && (len(h.unlinked) > 0 || slices.ContainsFunc(h.demands, h.floorMayFail))
	if f.firm {
		f.doubts = append(slices.DeleteFunc(h.openQuestions(), func(r *storedv1.Reason) bool { return !r.GetFloor() }), h.unlinked...)
	}
	return f
}

// add takes in what another supposition gives, and reports whether any of its results were needed.
func (f *finding) add(other finding) (needed bool) {
	for _, o := range other.obligations {
		same := func(old *storedv1.Obligation) bool {
			return old.GetName() == o.GetName() && old.GetJson() == o.GetJson() && old.GetRule() == o.GetRule()
		}
		if !slices.ContainsFunc(f.obligations, same) {
			f.obligations = append(f.obligations, o)
		}
	}
	f.about, f.byProvenance = append(f.about, other.about...), f.byProvenance || other.byProvenance

	if other.verdict > f.verdict {
		f.verdict, other.verdict = other.verdict, f.verdict
		f.reasons, other.reasons = other.reasons, f.reasons
		f.results, other.results = other.results, f.results
		f.firm, other.firm = other.firm, f.firm
		f.doubts, other.doubts = other.doubts, f.doubts
		needed = true
	}
	if other.firm && !f.firm {
		f.firm, f.doubts, needed = true, other.doubts, true
		if other.verdict == deny { // by a floor, perhaps
			f.reasons, f.results = other.reasons, other.results
		} else if f.verdict == deny {
			for _, r := range other.doubts {
				f.takeResult(other.results, r)
			}
		}
	}
	if f.verdict != review {
		return needed
	}
	// Whoever either finding asks must approve.
	for _, r := range other.reasons {
		if i := slices.IndexFunc(f.reasons, func(old *storedv1.Reason) bool { return sameSubject(old, r) }); i >= 0 {
			f.reasons[i].Floor, f.reasons[i].NeedsFacts = f.reasons[i].GetFloor() || r.GetFloor(), f.reasons[i].GetNeedsFacts() || r.GetNeedsFacts()
			continue
		}
		f.reasons, needed = append(f.reasons, r), true
		f.takeResult(other.results, r)
	}
	return needed
}

// sameSubject reports whether two reasons are about the same rule, version or policy.
func sameSubject(a, b *storedv1.Reason) bool {
	if a.GetPolicy() == "" {
		return a.GetCode() == b.GetCode()
	}
	return a.GetPolicy() == b.GetPolicy() && a.GetVersion() == b.GetVersion() && (a.Rule == nil) == (b.Rule == nil) && a.GetRule() == b.GetRule()
}

// takeResult copies the result that a reason names from another finding's, so that the trace explains it.
func (f *finding) takeResult(results []*storedv1.PolicyResult, r *storedv1.Reason) {
	i := slices.IndexFunc(results, func(p *storedv1.PolicyResult) bool { return p.GetPolicy() == r.GetPolicy() })
	if i < 0 {
		return
	}
	from, to := results[i], f.results[i] // both are in the plan's order
	if r.GetVersion() == 0 {
		to.Clock, to.WhyUnknown, to.Reads = from.Clock, from.GetWhyUnknown(), slices.Clone(from.GetReads())
		return
	}
	named := func(v *storedv1.VersionResult) bool { return v.GetVersion() == r.GetVersion() }
	version := from.GetVersions()[slices.IndexFunc(from.GetVersions(), named)]
	j := slices.IndexFunc(to.GetVersions(), named)
	if j < 0 {
		to.Versions = append(slices.Clip(to.Versions), version)
		return
	}
	switch own := to.GetVersions()[j]; {
	case own.GetOutOfScope() || own.GetFloorsOnly() && !version.GetFloorsOnly():
		to.Versions[j] = version
	case r.Rule == nil:
		own.WhyUnknown, own.Reads = version.GetWhyUnknown(), slices.Clone(version.GetReads())
	default:
		ofRule := func(result *storedv1.RuleResult) bool { return result.GetRule() == r.GetRule() }
		own.Rules[slices.IndexFunc(own.GetRules(), ofRule)] = version.GetRules()[slices.IndexFunc(version.GetRules(), ofRule)]
	}
}
