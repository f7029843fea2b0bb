package graph

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Fact is one line of a load that was committed. It is never modified, and lasts as long as the reader that gave it.
// It has what deciding needs, and keeps the rest encoded, since facts are most of the cache.
type Fact struct {
	From, To       value.Instant // its valid time, up to but not including To; the load set From to AsOf if the line had no valid_from
	AsOf           value.Instant // when its source knew it
	Revision       uint64        // of its load
	Seq            uint32        // its position in that load
	AsOfFromSource bool          // else AsOf is its load's time, as in a snapshot with no date, even if the line gave its own

	// An ordinary fact ends what its source said before from its own start onward, even past its To.
	retract       bool // it withdraws what the source said, over its valid time
	correction    bool // it replaces what the source said, over its valid time only
	hasProps      bool
	isLive        bool // it is from a live source's answer; its Revision is then one that the log had before the read
	undatedExport bool // it is from an export that did not say when it was made

	Node, Source string
	Props        []Prop // nil in a retraction

	load    *committedLoad
	rare    *rareFields
	encoded string
}

// A Prop is the value that a fact gives a property.
type Prop struct {
	Name  string
	Value any
}

// rareFields are the parts that few facts have.
type rareFields struct {
	key      string
	covers   *storedv1.Covers
	decision string // the id of the ALLOW whose action it shows
	sequence string // see [CompareSequences]
	loadedAt *int64 // the time of its load, if its as_of is later
}

// A committedLoad is the load that a fact came in.
type committedLoad struct {
	id, file string
	revision uint64
}

type factID struct {
	load string
	seq  uint32
}

func (f *Fact) id() factID { return factID{f.load.id, f.Seq} }

func newFact(stored *storedv1.Fact, encoded string, load *committedLoad) Fact {
	f := Fact{
		From: value.InstantOr(stored.ValidFrom, value.Always), To: value.InstantOr(stored.ValidTo, value.Forever),
		AsOf: value.Instant(stored.GetAsOf()), AsOfFromSource: stored.GetDated(), undatedExport: stored.GetUndatedExport(),
		Revision: load.revision, Seq: stored.GetSeq(), Node: stored.GetNode(), Source: stored.GetSource(), load: load, encoded: encoded,
		retract: stored.GetRetract(), correction: stored.GetCorrection(), hasProps: len(stored.GetProps()) > 0,
	}
	if rare := (rareFields{stored.GetKey(), stored.GetCovers(), stored.GetDecision(), stored.GetSequence(), stored.LoadedAt}); rare != (rareFields{}) {
		f.rare = new(rare)
	}
	return f
}

// Stored returns the fact as it is stored, with all its fields.
func (f *Fact) Stored() *storedv1.Fact {
	stored := &storedv1.Fact{}
	_ = proto.Unmarshal([]byte(f.encoded), stored) // it has been decoded once
	return stored
}

// File returns the name of the file that it was loaded from, or the query that it answers.
func (f *Fact) File() string { return f.load.file }

// LoadRevision returns the revision of its load. That differs from Revision only where it was read live.
func (f *Fact) LoadRevision() uint64 { return f.load.revision }

// IsLive reports whether it was read from a live source for one decision.
func (f *Fact) IsLive() bool { return f.isLive }

// HasKnownStart reports whether From is more than the time at which a live source happened to be read.
func (f *Fact) HasKnownStart() bool { return !f.isLive || f.From != f.AsOf }

// Key returns an edge's own id in its source, or "". It tells the edge from others between
// the same two nodes, and identifies an edge whose ends may change.
func (f *Fact) Key() string {
	if f.rare == nil {
		return ""
	}
	return f.rare.key
}

// Covers returns what it covers if it is a covers line, and else nil.
func (f *Fact) Covers() *storedv1.Covers {
	if f.rare == nil {
		return nil
	}
	return f.rare.covers
}

// parseProps reads the fact's values into its props. Any schema since its load will do, since
// a change that would misread them is refused. It takes its names from the schema too, so that facts share them.
func (f *Fact) parseProps(s *schema.Schema, stored *storedv1.Fact, personal *storedv1.Personal) error {
	if source := s.Sources[f.Source]; source != nil {
		f.Source = source.Name
	}
	if f.retract || !f.hasProps {
		return nil
	}
	var fields map[string]*schema.Field
	if e := s.Edges[stored.GetEdge()]; e != nil {
		fields = e.Props
	} else if n := s.Nodes[value.Ref(f.Node).Type()]; n != nil {
		fields = n.Fields
	}
	for i, p := range stored.GetProps() {
		json, present := p.GetJson(), true
		if p.GetSeal() != nil {
			json, present = record.Unseal(personal, p.GetSeal())
		}
		var err error
		if field := fields[p.GetName()]; !present {
			f.Props[i] = Prop{p.GetName(), value.Erased{}}
		} else if field == nil {
			err = fmt.Errorf("the schema has no %s", p.GetName())
		} else {
			f.Props[i].Name = field.Name
			f.Props[i].Value, err = s.ParseStored(field, json)
		}
		if err != nil {
			return fmt.Errorf("a fact about %s from revision %d is damaged: %w", f.Node, f.Revision, err)
		}
	}
	return nil
}

// SourceAsOf returns the as_of that the fact's source gave, or [value.Always] where it gave none.
// That differs from AsOf in a snapshot with no date, whose facts all take the time of its load, even if they gave their own.
func (f *Fact) SourceAsOf() value.Instant {
	if f.AsOfFromSource {
		return f.AsOf
	}
	return value.InstantOr(f.Stored().OwnAsOf, value.Always)
}

// Value returns the value that the fact gives a property, or nil.
func (f *Fact) Value(name string) any {
	for _, p := range f.Props {
		if p.Name == name {
			return p.Value
		}
	}
	return nil
}

func (f *Fact) holdsAt(t value.Instant) bool { return f.From <= t && t < f.To }

// compareRecency orders facts from the oldest to the newest: by as_of, then by their source's sequence, and then by the order of loading.
func compareRecency(a, b *Fact) int {
	if a.AsOf != b.AsOf {
		return cmp.Compare(a.AsOf, b.AsOf)
	}
	return cmp.Or(CompareSequences(a.sequence(), b.sequence()), cmp.Compare(a.Revision, b.Revision))
}

// CompareSequences compares the numbers that order a source's facts within one as_of. Each is digits with no zero first, or empty.
func CompareSequences(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func (f *Fact) sequence() string {
	if f.rare == nil {
		return ""
	}
	return f.rare.sequence
}

// newer returns the more recent of two facts. Either may be nil.
func newer(a, b *Fact) *Fact {
	if a == nil || b != nil && compareRecency(b, a) > 0 {
		return b
	}
	return a
}
