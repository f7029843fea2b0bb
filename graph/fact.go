package graph

import (
	"cmp"
	"fmt"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Fact is one line of a load that was committed. It is never modified.
type Fact struct {
	Stored   *storedv1.Fact
	Revision uint64
	File     string
	AsOf     value.Instant
	From, To value.Instant // the interval, half-open
	Values   []any         // of Stored's props; nil in a retraction

	load string
}

type factID struct {
	load string
	seq  uint32
}

func (f *Fact) id() factID { return factID{f.load, f.Stored.GetSeq()} }

func newFact(stored *storedv1.Fact, commit *storedv1.Commit) *Fact {
	return &Fact{
		Stored: stored, load: string(stored.GetLoad()), Revision: commit.GetRevision(), File: commit.GetFile(), AsOf: value.Instant(stored.GetAsOf()),
		From: value.InstantOr(stored.ValidFrom, value.Always), To: value.InstantOr(stored.ValidTo, value.Forever),
	}
}

// parseValues reads the fact's values. Any schema since its load will do, since
// a change that would misread them is refused.
func (f *Fact) parseValues(s *schema.Schema, personal *storedv1.Personal) error {
	if f.Stored.GetRetract() || len(f.Stored.GetProps()) == 0 {
		return nil
	}
	var fields map[string]*schema.Field
	if e := s.Edges[f.Stored.GetEdge()]; e != nil {
		fields = e.Props
	} else if n := s.Nodes[value.Ref(f.Stored.GetNode()).Type()]; n != nil {
		fields = n.Fields
	}
	f.Values = make([]any, len(f.Stored.GetProps()))
	for i, p := range f.Stored.GetProps() {
		json, present := p.GetJson(), true
		if p.GetSeal() != nil {
			json, present = record.Unseal(personal, p.GetSeal())
		}
		var err error
		if field := fields[p.GetName()]; !present {
			f.Values[i] = value.Erased{}
		} else if field == nil {
			err = fmt.Errorf("the schema has no %s", p.GetName())
		} else {
			f.Values[i], err = s.ParseStored(field, json)
		}
		if err != nil {
			return fmt.Errorf("a fact about %s from revision %d is damaged: %w", f.Stored.GetNode(), f.Revision, err)
		}
	}
	return nil
}

// Value returns the value that the fact gives a property, or nil.
func (f *Fact) Value(name string) any {
	for i, v := range f.Values {
		if f.Stored.GetProps()[i].GetName() == name {
			return v
		}
	}
	return nil
}

func (f *Fact) holdsAt(t value.Instant) bool { return f.From <= t && t < f.To }

// compareWords orders facts as their words apply: by as_of, then by loading.
func compareWords(a, b *Fact) int {
	return cmp.Or(cmp.Compare(a.AsOf, b.AsOf), cmp.Compare(a.Revision, b.Revision))
}

// later returns the fact whose word applies last. Either may be nil.
func later(a, b *Fact) *Fact {
	if a == nil || b != nil && compareWords(b, a) > 0 {
		return b
	}
	return a
}
