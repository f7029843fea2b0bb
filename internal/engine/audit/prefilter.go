package audit

import (
	"context"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A prefilter rules out, without decoding them, decisions that cannot have relied on a node, a load or a source.
// It keeps any that it is unsure of, and [Auditor.hasRead] has the last word.
type prefilter struct {
	store        store.Store
	factSources  *factSources
	node, source string
	// By the id of each load that may hold a matching fact, the part of it that may. It is nil where any load may.
	loads map[string]*storedv1.SourceSpan
}

// prefilterFor returns the prefilter of a search, or nil if it has none. It narrows the span to where a match may be.
func (a *Auditor) prefilterFor(ctx context.Context, on *preceptv1.Reliance, within *Span) (*prefilter, error) {
	if within.IsEmpty() || on.GetNode() == "" && !namesLine(on) {
		return nil, nil
	}
	p := &prefilter{store: a.Store, factSources: &a.factSources, node: on.GetNode(), source: on.GetSource()}
	var loads []*record.Entry
	var areAll bool
	var err error
	if on.GetRevision() != 0 {
		loads, err = a.loadAt(ctx, on.GetRevision())
		areAll = true
	} else if p.source != "" {
		loads, areAll, err = a.firstLoadsOf(ctx, p.source)
	}
	if err != nil {
		return nil, err
	}
	if len(loads) > 0 {
		within.First = max(within.First, loads[0].GetRevision())
	}
	if areAll {
		p.keepOnly(loads)
		if len(p.loads) == 0 {
			within.First = within.Last + 1
		}
	}
	return p, nil
}

// keepOnly says that no other loads than these hold a matching fact.
func (p *prefilter) keepOnly(loads []*record.Entry) {
	p.loads = map[string]*storedv1.SourceSpan{}
	for _, e := range loads {
		load := e.GetLoad()
		if p.source == "" || len(load.GetSources()) == 0 {
			p.loads[string(load.GetId())] = &storedv1.SourceSpan{Last: load.GetFacts()}
		} else if span := record.SpanOf(load, p.source); span != nil {
			p.loads[string(load.GetId())] = span
		}
	}
}

// apply returns those of some entries' records that may match. It reads the facts whose sources it must know in one go.
func (p *prefilter) apply(ctx context.Context, recs []store.Record) ([]store.Record, error) {
	var cited record.Citations
	keep := make([]bool, len(recs))
	waiting := map[string][]int{} // the records that cite each fact whose source is not known, by its key
	for i, rec := range recs {
		keep[i] = !cited.Read(rec) || p.mayMatch(&cited, func(key string) { waiting[key] = append(waiting[key], i) })
	}
	maps.DeleteFunc(waiting, func(_ string, citing []int) bool {
		return !slices.ContainsFunc(citing, func(i int) bool { return !keep[i] })
	})
	sources, err := p.factSources.fetch(ctx, p.store, slices.Sorted(maps.Keys(waiting)))
	if err != nil {
		return nil, err
	}
	for key, citing := range waiting {
		source, found := sources[key]
		for _, i := range citing {
			keep[i] = keep[i] || !found || source == p.source
		}
	}
	var kept []store.Record
	for i, rec := range recs {
		if keep[i] {
			kept = append(kept, rec)
		}
	}
	return kept, nil
}

// mayMatch reports whether a decision may match, by what is known. It calls lookUp with each other fact by which it might.
func (p *prefilter) mayMatch(cited *record.Citations, lookUp func(factKey string)) bool {
	switch {
	case cited.Omits:
		return true
	case p.node != "" && !hasText(cited.Nodes, p.node):
		return false
	case p.source == "" && p.loads == nil, hasText(cited.LiveSources, p.source):
		return true
	}
	for ref := range slices.Chunk(cited.Evidence, 4) {
		role, node, load, seq := storedv1.Role(ref[0]), int(ref[1]), int(ref[2]), ref[3]
		if node >= len(cited.Nodes) || load >= len(cited.Loads) {
			return true
		}
		if role == storedv1.Role_ROLE_LOSER || !p.mayHold(cited.Loads[load], seq) {
			continue
		}
		source, isKnown := p.factSources.of(cited.Loads[load], seq)
		if p.source == "" || source == p.source {
			return true
		} else if !isKnown {
			lookUp(record.FactKey(string(cited.Nodes[node]), cited.Loads[load], seq))
		}
	}
	return false
}

// mayHold reports whether a place in a load may hold a matching fact.
func (p *prefilter) mayHold(load []byte, seq uint32) bool {
	span := p.loads[string(load)]
	return p.loads == nil || span != nil && span.GetFirst() <= seq && seq <= span.GetLast()
}

func hasText(texts [][]byte, want string) bool {
	return slices.ContainsFunc(texts, func(text []byte) bool { return string(text) == want })
}
