package load

import (
	"fmt"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// ignoredLines counts a load's lines that no decision will see, since their source is read live for those fields.
type ignoredLines struct {
	schema *schema.Schema
	live   *graph.LiveFields // nil where no source is live
	count  int
	first  *storedv1.Fact
}

func newIgnoredLines(view graph.View, s *schema.Schema) ignoredLines {
	if sources := view.LiveSources(); sources != nil {
		return ignoredLines{schema: s, live: sources.In(s)}
	}
	return ignoredLines{}
}

func (ig *ignoredLines) add(f *storedv1.Fact) {
	if ig.live == nil || f.GetCovers() != nil {
		return
	}
	field := ig.schema.Nodes[value.Ref(f.GetNode()).Type()].Existence
	if edge := ig.schema.Edges[f.GetEdge()]; edge != nil {
		field = edge.Forward
	}
	if !ig.live.IsLive(f.GetSource(), field) {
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
	return []string{fmt.Sprintf("%s: no decision sees %d of its facts, such as that about %s, since those are read live from %s; change them there",
		file, ig.count, ig.first.GetNode(), ig.first.GetSource())}
}
