package cases

import (
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// liveAsLoaded turns the facts that the decision read live into one load that comes just before it. Their own
// revisions would not do: an answer that has not changed keeps the one that it first had, from before any later ALLOW.
func (w *writer) liveAsLoaded(facts []*preceptv1.Fact) []*preceptv1.Fact {
	var loaded, live []*preceptv1.Fact
	for _, f := range facts {
		if !f.GetLive() {
			loaded = append(loaded, f)
			continue
		}
		f.Revision = w.decision.GetRevision()
		if len(f.GetCovers()) == 1 && f.GetLine() == 0 { // no row gave it, so it is the line that names the read
			f.Covers = w.coveredByRead(f)
		}
		live = append(live, f)
	}
	return append(loaded, live...)
}

// coveredByRead returns what an answer is complete on, as a loaded covers line must name it.
func (w *writer) coveredByRead(f *preceptv1.Fact) []string {
	read := f.GetCovers()[0]
	typ, _, isOfField := strings.Cut(read, ".")
	n := w.schema.Nodes[typ]
	switch {
	case f.GetNode() == "": // a search
		return []string{typ, read}
	case isOfField || n == nil:
		return []string{read}
	}
	names := []string{typ}
	for _, name := range slices.Sorted(maps.Keys(n.Fields)) {
		field := n.Fields[name]
		isFed := slices.ContainsFunc(field.Feeders, func(s *schema.Source) bool { return s.Name == f.GetSource() })
		if field.Edge != nil && field.Type.Kind != schema.List && isFed {
			names = append(names, name)
		}
	}
	return names
}
