package audit

import (
	"context"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// checkReliedOn refuses a name that the tenant lacks, since an empty list would mislead.
func checkReliedOn(head graph.View, on *preceptv1.Reliance) error {
	d := head.Definitions()
	if name := on.GetSource(); name != "" && d.Schema.Sources[name] == nil {
		return input.Errorf("there is no source %s%s", input.Quote(name), input.HintFromKeys(name, d.Schema.Sources))
	}
	hasField := func(n *schema.Node) bool { return n.Fields[on.GetField()] != nil }
	if on.GetNode() != "" {
		ref, err := d.Schema.ParseRef(on.GetNode(), nil)
		if err != nil {
			return input.Errorf("node: %v", err)
		} else if n := d.Schema.Nodes[ref.Type()]; on.GetField() != "" && n.Fields[on.GetField()] == nil {
			return input.Errorf("%v", n.NoField(on.GetField()))
		}
	} else if on.GetField() != "" && !slices.ContainsFunc(slices.Collect(maps.Values(d.Schema.Nodes)), hasField) {
		return input.Errorf("no type of node has a field %s", input.Quote(on.GetField()))
	}
	switch {
	case on.GetLine() != 0 && on.GetRevision() == 0:
		return input.Errorf("a line needs the revision of its load")
	case on.GetPolicy() == "" && on.GetVersion() != 0:
		return input.Errorf("a version needs its policy's name")
	case on.GetPolicy() != "" && !slices.ContainsFunc(d.Versions, matchesVersion(on)):
		return NoVersion(d, on.GetPolicy(), on.GetVersion())
	}
	return nil
}

// NoVersion returns the error of asking for a policy, or a version of it, that is not loaded.
func NoVersion(d *graph.Definitions, policy string, version uint32) error {
	var names []string
	for _, h := range rules.GroupByPolicy(d.Policies()) {
		names = append(names, h.Name())
		if h.Name() == policy {
			return input.Errorf("%s has no version %d; its highest is %d", policy, version, h[0].GetVersion())
		}
	}
	return input.Errorf("there is no policy %s%s", input.Quote(policy), input.Hint(policy, names))
}

func matchesVersion(on *preceptv1.Reliance) func(graph.Version) bool {
	return func(v graph.Version) bool {
		return v.GetName().GetText() == on.GetPolicy() && passes(on.GetVersion(), v.GetVersion())
	}
}

// reliedSince returns a revision before which no decision can have relied on something.
func reliedSince(head graph.View, on *preceptv1.Reliance) uint64 {
	versions := head.Definitions().Versions
	if i := slices.IndexFunc(versions, matchesVersion(on)); i >= 0 {
		return max(versions[i].Revision, on.GetRevision())
	}
	return on.GetRevision()
}

// filterReliedOn returns the decisions that relied on a policy, a field or a fact.
func (a *Auditor) filterReliedOn(ctx context.Context, entries []*record.Entry, on *preceptv1.Reliance) (kept []*record.Entry, _ error) {
	if on.GetPolicy() != "" {
		entries = slices.DeleteFunc(entries, func(e *record.Entry) bool { return !wasGovernedBy(e.GetDecision(), on) })
	}
	if on.GetNode() == "" && on.GetField() == "" && !namesLine(on) {
		return entries, nil
	} else if on.GetNode() != "" {
		entries = slices.DeleteFunc(entries, func(e *record.Entry) bool {
			return !omitsReads(e.GetDecision()) && !slices.Contains(e.GetDecision().GetNodes(), on.GetNode())
		})
	}
	if err := Prefetch(ctx, a.Graph.Head(), entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if read, err := a.hasRead(ctx, e, on); err != nil {
			return nil, err
		} else if read {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

func namesLine(on *preceptv1.Reliance) bool {
	return on.GetSource() != "" || on.GetRevision() != 0 || on.GetLine() != 0
}

func wasGovernedBy(d *storedv1.Decision, on *preceptv1.Reliance) bool {
	p := firstMatch(d.GetPolicies(), func(p *storedv1.PolicyResult) bool { return p.GetPolicy() == on.GetPolicy() })
	return slices.ContainsFunc(p.GetVersions(), func(v *storedv1.VersionResult) bool {
		return !v.GetOutOfScope() && passes(on.GetVersion(), v.GetVersion())
	})
}

// omitsReads reports whether a decision read more than its entry lists.
func omitsReads(d *storedv1.Decision) bool {
	return slices.ContainsFunc(d.GetReads(), func(r *storedv1.Read) bool { return r.GetOmitted() > 0 })
}

// hasRead reports whether a decision read a field, cited a fact that was not outranked, or asked a live source.
func (a *Auditor) hasRead(ctx context.Context, e *record.Entry, on *preceptv1.Reliance) (_ bool, err error) {
	d, view := e.GetDecision(), a.viewOf(e)
	namesOnlySource := on.GetNode() == "" && on.GetField() == "" && on.GetRevision() == 0
	if namesOnlySource && slices.ContainsFunc(d.GetSourceReads(), func(r *storedv1.SourceRead) bool { return r.GetSource() == on.GetSource() }) {
		return true, nil // even if the read failed, and so gave no fact
	}
	if omitsReads(d) {
		view = a.GraphFor(e).At(view.Revision()).WithInputsOf(e)
	}
	reader := view.Reader(ctx, value.Instant(d.GetNow()))
	defer reader.Release()
	if omitsReads(d) && !record.Erased(d.GetRequest().GetArgs()) {
		reader.KeepAllInTrace()
		if d, err = a.DecideAsRecorded(ctx, reader, e); err != nil {
			return false, err
		}
	}
	cited, err := reader.CitedFacts(d)
	if err != nil {
		return false, err
	}
	for i, read := range d.GetReads() {
		asked := passes(on.GetNode(), d.GetNodes()[read.GetNode()]) && passes(on.GetField(), read.GetField())
		matches := func(e graph.Evidence) bool {
			f := e.Fact.Stored()
			return e.Role != storedv1.Role_ROLE_LOSER && (asked || passes(on.GetNode(), f.GetNode()) && passes(on.GetField(), f.GetEdge())) &&
				passes(on.GetSource(), f.GetSource()) && passes(on.GetRevision(), e.Fact.LoadRevision()) && passes(on.GetLine(), f.GetLine())
		}
		if asked && !namesLine(on) || slices.ContainsFunc(cited[i], matches) {
			return true, nil
		}
	}
	return false, nil
}
