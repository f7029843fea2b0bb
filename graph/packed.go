package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/slab"
)

// The cache keeps a small [nodeFacts] packed. That takes a third of the memory, has no pointers for the
// garbage collector to follow, and is read in one sweep. Each reader unpacks it into its own arena.

// Unpacking takes time for each fact and field, so a larger node is cached as it is.
const maxPackedFacts, maxPackedFields = 8, 32

// factsArena is the memory of the nodes that a reader has unpacked.
type factsArena struct {
	nodes  slab.Of[nodeFacts]
	facts  slab.Of[Fact]
	loads  slab.Of[committedLoad]
	props  slab.Of[Prop]
	fields slab.Of[fieldHistory]
	keys   slab.Of[fieldKey]
	values slab.Of[fieldValue]
}

func (a *factsArena) reset() {
	a.nodes.Reset()
	a.facts.Reset()
	a.loads.Reset()
	a.props.Reset()
	a.fields.Reset()
	a.keys.Reset()
	a.values.Reset()
}

// cached returns the form in which to cache a node's facts, with its size.
func (facts *nodeFacts) cached(keys *keyInterner) (any, int) {
	isRare := func(f Fact) bool { return f.rare != nil }
	if len(facts.all) > maxPackedFacts || len(facts.fields) > maxPackedFields || slices.ContainsFunc(facts.all, isRare) {
		return facts, facts.size()
	}
	p := &value.Packer{Bytes: make([]byte, 0, 1024)}
	p.Small(len(facts.all))
	for i := range facts.all {
		f := &facts.all[i]
		isNewLoad := i == 0 || f.load != facts.all[i-1].load
		f.pack(p, keys, isNewLoad)
	}
	p.Small(len(facts.fields))
	for _, h := range facts.fields {
		h.pack(p, keys, facts.all)
	}
	for i := range facts.all { // last, since deciding does not read them
		p.Bytes = append(p.Bytes, facts.all[i].encoded...)
	}
	if p.Failed {
		return facts, facts.size()
	}
	return cache.Packed(p.Bytes), 16 + len(p.Bytes)*9/8
}

// The flags of a packed fact.
const (
	packedAsOfFromSource = 1 << iota
	packedRetract
	packedCorrection
	packedHasProps
	packedUndatedExport
	packedNewLoad // else it has that of the fact before it
)

func (f *Fact) pack(p *value.Packer, keys *keyInterner, isNewLoad bool) {
	p.Flags(f.AsOfFromSource, f.retract, f.correction, f.hasProps, f.undatedExport, isNewLoad)
	if isNewLoad {
		p.Text(f.load.id)
		p.Text(f.load.file)
		p.Int(int64(f.load.revision))
	}
	for _, n := range []int64{int64(f.From), int64(f.To), int64(f.AsOf), int64(f.Seq)} {
		p.Int(n)
	}
	p.Small(keys.numberOf(fieldKey{source: f.Source}))
	p.Small(len(f.encoded))
	p.Small(len(f.Props))
	for _, prop := range f.Props {
		p.Small(keys.numberOf(fieldKey{field: prop.Name, source: f.Source, isProperty: true}))
		p.Value(prop.Value)
	}
}

func (h *fieldHistory) pack(p *value.Packer, keys *keyInterner, all []Fact) {
	p.Small(keys.numberOf(fieldKey{field: h.field, source: h.source, isProperty: h.isProperty}))
	p.Text(h.to)
	p.Small(len(h.values))
	for _, v := range h.values {
		i := 0
		for &all[i] != v.Fact {
			i++
		}
		p.Small(i)
		if !h.isProperty { // whose value its fact has
			p.Value(v.value)
		}
	}
}

// unpackFacts returns the facts about a node, which last as long as the arena's memory.
func unpackFacts(packed cache.Packed, node string, interner *keyInterner, arena *factsArena) *nodeFacts {
	keys, u := interner.byNumber(), value.Unpacker(packed)
	facts := arena.nodes.New()
	facts.all = arena.facts.Make(u.Small())
	var load *committedLoad
	var encodedSizes [maxPackedFacts]int
	for i := range facts.all {
		f, flags := &facts.all[i], u.Small()
		if flags&packedNewLoad != 0 {
			load = arena.loads.New()
			load.id, load.file, load.revision = u.Text(), u.Text(), uint64(u.Int())
		}
		f.AsOfFromSource, f.retract, f.correction = flags&packedAsOfFromSource != 0, flags&packedRetract != 0, flags&packedCorrection != 0
		f.hasProps, f.undatedExport = flags&packedHasProps != 0, flags&packedUndatedExport != 0
		f.From, f.To, f.AsOf, f.Seq = value.Instant(u.Int()), value.Instant(u.Int()), value.Instant(u.Int()), uint32(u.Int())
		f.Node, f.Source, f.load, f.Revision = node, keys[u.Small()].source, load, load.revision
		encodedSizes[i] = u.Small()
		if n := u.Small(); n > 0 {
			f.Props = arena.props.Make(n)
		}
		for j := range f.Props {
			f.Props[j] = Prop{keys[u.Small()].field, u.Value()}
		}
	}
	facts.fields = arena.fields.Make(u.Small())
	for i := range facts.fields {
		facts.fields[i].unpack(&u, keys, facts.all, arena)
	}
	for i := range facts.all {
		facts.all[i].encoded, u = string(u[:encodedSizes[i]]), u[encodedSizes[i]:]
	}
	return facts
}

func (h *fieldHistory) unpack(u *value.Unpacker, keys []*fieldKey, all []Fact, arena *factsArena) {
	h.fieldKey = keys[u.Small()]
	if to := u.Text(); to != "" {
		own := arena.keys.New()
		*own = *h.fieldKey
		own.to, h.fieldKey = to, own
	}
	h.values = arena.values.Make(u.Small())
	for i := range h.values {
		v := &h.values[i]
		v.Fact = &all[u.Small()]
		if h.isProperty {
			v.value = v.Value(h.field)
		} else {
			v.value = u.Value()
		}
	}
}
