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

// checkReliance refuses a name that the tenant lacks, since "nothing relied on it" would mislead.
func checkReliance(head graph.View, on *preceptv1.Reliance) error {
	d := head.Definitions()
	if name := on.GetSource(); name != "" && d.Schema.Sources[name] == nil {
		return input.Errorf("there is no source %s%s", input.Quote(name), input.Hint(name, slices.Sorted(maps.Keys(d.Schema.Sources))))
	}
	if on.GetNode() != "" {
		ref, err := d.Schema.ParseRef(on.GetNode(), nil)
		if err != nil {
			return input.Errorf("node: %v", err)
		} else if n := d.Schema.Nodes[ref.Type()]; on.GetField() != "" && n.Fields[on.GetField()] == nil {
			return input.Errorf("%v", n.NoField(on.GetField()))
		}
	} else if has := func(n *schema.Node) bool { return n.Fields[on.GetField()] != nil }; on.GetField() != "" && !slices.ContainsFunc(slices.Collect(maps.Values(d.Schema.Nodes)), has) {
		return input.Errorf("no type of node has a field %s", input.Quote(on.GetField()))
	}
	if on.GetLine() != 0 && on.GetRevision() == 0 {
		return input.Errorf("a line needs the revision of its load")
	} else if on.GetPolicy() == "" && on.GetVersion() != 0 {
		return input.Errorf("a version needs its policy's name")
	} else if on.GetPolicy() != "" && !slices.ContainsFunc(d.Versions, reliedOn(on)) {
		return noVersion(d, on.GetPolicy(), on.GetVersion())
	}
	return nil
}

func noVersion(d *graph.Definitions, policy string, version uint32) error {
	var names []string
	for _, h := range rules.Histories(d.Policies()) {
		names = append(names, h.Name())
		if h.Name() == policy {
			return input.Errorf("%s has no version %d; its highest is %d", policy, version, h[0].GetVersion())
		}
	}
	return input.Errorf("there is no policy %s%s", input.Quote(policy), input.Hint(policy, names))
}

func reliedOn(on *preceptv1.Reliance) func(graph.Version) bool {
	return func(v graph.Version) bool {
		return v.GetName().GetText() == on.GetPolicy() && fits(on.GetVersion(), v.GetVersion())
	}
}

// reliedSince returns a revision before which no decision can have relied on something.
func reliedSince(head graph.View, on *preceptv1.Reliance) uint64 {
	versions := head.Definitions().Versions
	if i := slices.IndexFunc(versions, reliedOn(on)); i >= 0 {
		return max(versions[i].Revision, on.GetRevision())
	}
	return on.GetRevision()
}

// relying returns those of some decisions that relied on something.
func (a *Auditor) relying(ctx context.Context, entries []*record.Entry, on *preceptv1.Reliance) (kept []*record.Entry, _ error) {
	if on.GetPolicy() != "" {
		entries = slices.DeleteFunc(entries, func(e *record.Entry) bool { return !governed(e.GetDecision(), on) })
	}
	if on.GetNode() == "" && on.GetField() == "" && !namesLine(on) {
		return entries, nil
	} else if on.GetNode() != "" {
		entries = slices.DeleteFunc(entries, func(e *record.Entry) bool {
			return !abridged(e.GetDecision()) && !slices.Contains(e.GetDecision().GetNodes(), on.GetNode())
		})
	}
	if err := prefetch(ctx, a.Graph.Head(), entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if read, err := a.read(ctx, e, on); err != nil {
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

func governed(d *storedv1.Decision, on *preceptv1.Reliance) bool {
	p := first(d.GetPolicies(), func(p *storedv1.PolicyResult) bool { return p.GetPolicy() == on.GetPolicy() })
	return slices.ContainsFunc(p.GetVersions(), func(v *storedv1.VersionResult) bool {
		return !v.GetOutOfScope() && fits(on.GetVersion(), v.GetVersion())
	})
}

// abridged reports whether a decision read more than its entry lists.
func abridged(d *storedv1.Decision) bool {
	return slices.ContainsFunc(d.GetReads(), func(r *storedv1.Read) bool { return r.GetOmitted() > 0 })
}

// read reports whether a decision read a field, or cited a fact that was not outranked.
func (a *Auditor) read(ctx context.Context, e *record.Entry, on *preceptv1.Reliance) (_ bool, err error) {
	d, view := e.GetDecision(), a.viewOf(e)
	if abridged(d) {
		view = a.graphFor(e).At(view.Revision())
	}
	reader := view.Reader(ctx, value.Instant(d.GetNow()))
	defer reader.Release()
	if abridged(d) && !record.Erased(d.GetRequest().GetArgs()) {
		reader.OmitNothing()
		if d, err = a.DecideAgain(ctx, reader, e); err != nil {
			return false, err
		}
	}
	cited, err := reader.CitedFacts(d)
	if err != nil {
		return false, err
	}
	for i, read := range d.GetReads() {
		asked := fits(on.GetNode(), d.GetNodes()[read.GetNode()]) && fits(on.GetField(), read.GetField())
		if asked && !namesLine(on) || slices.ContainsFunc(cited[i], func(e graph.Evidence) bool {
			f := e.Fact.Stored()
			return e.Role != storedv1.Role_ROLE_LOSER && (asked || fits(on.GetNode(), f.GetNode()) && fits(on.GetField(), f.GetEdge())) &&
				fits(on.GetSource(), f.GetSource()) && fits(on.GetRevision(), e.Fact.Revision) && fits(on.GetLine(), f.GetLine())
		}) {
			return true, nil
		}
	}
	return false, nil
}
