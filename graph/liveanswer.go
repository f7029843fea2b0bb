package graph

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Question is something to ask a live source.
type Question struct {
	Source, Read string
	// Subject is the node that is asked for, or whose list is. For a search it is the link target of the value.
	Subject string
}

// An Answer is the facts that a live source gave to one question. They have no date, so that every read
// that gets the same rows can share them. It is never modified.
type Answer struct {
	Question
	Load []byte

	facts   []answeredFact // in order; the first is the covers line that names the question
	members []string       // the nodes of which a list or a search has whole rows
	size    int
}

// An answeredFact is a fact that has yet to be dated, with what it says of each field.
type answeredFact struct {
	Fact
	holdsFromRead bool
	values        []keyedValue
	indexed       []string // the link targets of its indexed values
}

// NewAnswer returns the answer that some records make up, before they are in the log. query is its load's file.
func (g *Graph) NewAnswer(s *schema.Schema, query string, recs []record.WithPersonal) (*Answer, error) {
	stored, load := make([]committedFact, len(recs)), &committedLoad{file: query}
	for i, rec := range recs {
		stored[i] = committedFact{WithPersonal: rec, Fact: &storedv1.Fact{}, load: load}
		if err := record.Decode(rec.Record, stored[i].Fact); err != nil {
			return nil, err
		}
	}
	load.id = string(stored[0].GetLoad())
	return newAnswer(s, stored)
}

// newAnswer returns nil if the facts lack the answer's first.
func newAnswer(s *schema.Schema, stored []committedFact) (*Answer, error) {
	if len(stored) == 0 || stored[0].GetSeq() != 0 || len(stored[0].GetCovers().GetNames()) == 0 {
		return nil, nil
	}
	head := stored[0]
	a := &Answer{
		Question: Question{head.GetSource(), head.GetCovers().GetNames()[0], cmp.Or(head.GetNode(), head.GetKey())},
		Load:     head.GetLoad(), facts: make([]answeredFact, len(stored)), size: 256 + len(head.load.file),
	}
	for i, from := range stored {
		f := &a.facts[i]
		f.Fact, f.holdsFromRead, f.indexed = newFact(from.Fact, string(from.Body), from.load), from.GetHoldsFromRead(), record.IndexedValues(from.Fact)
		f.isLive = true
		if !f.retract {
			f.Props = make([]Prop, len(from.GetProps()))
		}
		if err := f.parseProps(s, from.Fact, from.Personal); err != nil {
			return nil, err
		}
		if f.Covers() == nil {
			f.values = f.appendValues(nil, s, from.Fact)
		}
		if a.Subject != f.Node && (a.Subject == from.GetTo() && a.IsOfList() || slices.Contains(f.indexed, a.Subject)) {
			a.members = append(a.members, f.Node)
		}
		a.size += 240 + 3*len(from.Body) + 160*len(f.values)
	}
	return a, nil
}

// IsOfList reports whether it asks for a list or a search, and not for a node.
func (q Question) IsOfList() bool { return strings.Contains(q.Read, ".") }

// Size returns about how many bytes the answer takes.
func (a *Answer) Size() int { return a.size }

// Query returns the SQL or the path that it answers.
func (a *Answer) Query() string { return a.facts[0].File() }

// Node returns the node that was asked about, or "" for a search.
func (a *Answer) Node() string { return a.facts[0].Node }

// HasErasedValue reports whether one of its personal values is gone.
func (a *Answer) HasErasedValue() bool {
	return slices.ContainsFunc(a.facts, func(f answeredFact) bool {
		return slices.ContainsFunc(f.Props, func(p Prop) bool { return p.Value == any(value.Erased{}) })
	})
}

// LastStartOrEnd returns the last time, up to some time, at which one of its facts begins or ends by its row's account.
func (a *Answer) LastStartOrEnd(upTo value.Instant) value.Instant {
	last := value.Always
	for i := range a.facts {
		for _, t := range [2]value.Instant{a.facts[i].From, a.facts[i].To} {
			if t <= upTo {
				last = max(last, t)
			}
		}
	}
	return last
}

// datedBy returns the fact as one read gives it.
func (f *answeredFact) datedBy(read *storedv1.SourceRead) Fact {
	dated := f.Fact
	dated.AsOf, dated.AsOfFromSource, dated.Revision = value.Instant(read.GetBeganAt()), true, read.GetBeganAfter()
	if f.holdsFromRead {
		dated.From = dated.AsOf
	}
	return dated
}

// StoredAnswers returns the answers with some loads' ids, from the cache or the store. One that the log lacks is nil.
func (g *Graph) StoredAnswers(ctx context.Context, loads ...[]byte) ([]*Answer, error) {
	keys, values := make([]cache.Key, len(loads)), make([]any, len(loads))
	for i, load := range loads {
		keys[i] = cache.Key{Kind: cache.Answer, Target: string(load)}
	}
	err := g.getParts(keys, values, func(keys []cache.Key, upTo *state) ([]any, []int, error) { return g.fetchAnswers(ctx, keys, upTo) })
	answers := make([]*Answer, len(loads))
	for i, v := range values {
		answers[i], _ = v.(*Answer)
	}
	return answers, err
}

func (g *Graph) fetchAnswers(ctx context.Context, keys []cache.Key, upTo *state) ([]any, []int, error) {
	ranges := make([]store.Range, len(keys))
	for i, k := range keys {
		ranges[i] = record.AnswerRange([]byte(k.Target))
	}
	all, err := g.committedFacts(ctx, g.store.Scan(ctx, ranges...), upTo)
	byLoad := map[string][]committedFact{}
	for _, f := range all {
		byLoad[f.load.id] = append(byLoad[f.load.id], f)
	}
	values, sizes := make([]any, len(keys)), make([]int, len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		var a *Answer
		if a, err = newAnswer(upTo.latestDefinitions().Schema, byLoad[keys[i].Target]); a != nil {
			values[i], sizes[i] = a, a.size
		}
	}
	return values, sizes, err
}

// Remember keeps something in the cache that is costly to find again, such as what a live source gave, in place of whatever had its name and its key.
func (g *Graph) Remember(name, key string, v any, bytes int) {
	k := cache.Key{Kind: cache.Memo, Target: key, Name: name}
	g.cache.Lock()
	defer g.cache.Unlock()
	g.cache.RemoveKey(k)
	g.cache.Grow(g.cache.Add(k, v), cache.ItemSize+len(key)+bytes)
}

// Recall returns what [Graph.Remember] was given, or nil if that has left the cache.
func (g *Graph) Recall(name, key string) any {
	g.cache.Lock()
	defer g.cache.Unlock()
	if it := g.cache.Get(cache.Key{Kind: cache.Memo, Target: key, Name: name}); it != nil {
		return it.Value
	}
	return nil
}
