package load

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// ignoredLines counts a load's lines that no decision will see, since their source is read live for those fields.
type ignoredLines struct {
	schema *schema.Schema
	live   *graph.LiveSources // nil where no source is live
	count  int
	first  *storedv1.Fact
}

func (ig *ignoredLines) add(f *storedv1.Fact) {
	if ig.live == nil || f.GetCovers() != nil {
		return
	}
	t := ig.schema.Nodes[value.Ref(f.GetNode()).Type()]
	isLive := func(p *storedv1.Prop) bool { return ig.live.IsLive(f.GetSource(), t, t.Fields[p.GetName()]) }
	var isIgnored bool
	switch {
	case f.GetEdge() != "":
		isIgnored = ig.live.IsLive(f.GetSource(), t, t.Fields[f.GetEdge()])
	case len(f.GetProps()) == 0:
		isIgnored = ig.live.IsLive(f.GetSource(), t, t.Existence)
	default:
		isIgnored = slices.ContainsFunc(f.GetProps(), isLive)
	}
	if !isIgnored {
		return
	}
	ig.count++
	if ig.first == nil {
		ig.first = f
	}
}

func (ig *ignoredLines) notes(file string) []string {
	if ig.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: %d of its facts, such as one about %s, are of what is read live from %s, so no decision sees those values; change them there",
		file, ig.count, ig.first.GetNode(), ig.first.GetSource())}
}
