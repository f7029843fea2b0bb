package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A voice is what one source says of a property or an edge at one time.
type voice struct {
	*line
	source *schema.Source
	fresh  bool
	dating *Fact // the covers line that its freshness was judged by

	contradicted *Fact // the dated fact that contradicts the source's undated export, if one does
}

// doubt notes on out why a voice that is not fresh cannot be taken.
func (v voice) doubt(out *Reading) {
	if v.contradicted != nil {
		out.doubtExport(v.contradicted)
	}
	out.doubt(storedv1.State_STATE_STALE, v.source.Name)
}

// A hearing is what all the sources say of one property or edge.
type hearing struct {
	voices []voice // from the highest rank down
	lapses []lapse // of the sources that could have had a say, and have none
}

// A lapse is a source's last line on something that does not hold, with the snapshot that ended it, if one did.
type lapse struct{ line, cut *Fact }

func (l lapse) cite(out *Reading) {
	out.cite(storedv1.Role_ROLE_LAPSED, l.line)
	out.cite(storedv1.Role_ROLE_COVER, l.cut)
}

func (h hearing) citeLapses(out *Reading) {
	for _, l := range h.lapses {
		l.cite(out)
	}
}

// hear gathers what the slots of one of n's properties, or of one edge from n, say at n's time.
func (n *Node) hear(f *schema.Field, slots []slot, voices []voice) hearing {
	h := hearing{voices: voices}
	for _, source := range f.Feeders {
		for i := range slots {
			if slots[i].source != source.Name {
				continue
			}
			w := slots[i].at(n.reader.view.revision, n.At, nil)
			if w.line == nil {
				continue
			}
			var cut *Fact
			var s scope
			if w.holds {
				s = n.scope(f, n.far(f, w.line))
				cut = s.cut(w.Fact)
			}
			holds := w.holds && cut == nil
			if dated, found := n.contradiction(f, &slots[i], later(w.Fact, cut)); found {
				if holds {
					h.voices = append(h.voices, voice{line: w.line, source: source, contradicted: dated.fact})
				} else {
					h.lapses = append(h.lapses, lapse{w.Fact, cut})
				}
				if dated.holds != nil {
					h.voices = append(h.voices, voice{line: dated.holds, source: source, contradicted: dated.fact})
				}
			} else if holds {
				fresh, dating := s.fresh(source, w.Fact)
				h.voices = append(h.voices, voice{line: w.line, source: source, fresh: fresh, dating: dating})
			} else if len(h.voices) == 0 || h.voices[0].source.Rank == source.Rank {
				h.lapses = append(h.lapses, lapse{w.Fact, cut})
			}
		}
	}
	return h
}

// far returns the node that a line of an edge leads to, or nil.
func (n *Node) far(f *schema.Field, l *line) *Node {
	if ref, ok := l.value.(value.Ref); ok && f.Edge != nil {
		return n.reader.node(ref, n.At)
	}
	return nil
}

// settle returns the value that the highest rank gives, and cites every voice.
// It notes on out where that rank disagrees with itself, or is stale: a stale
// winner does not yield to a lower rank. There must be a voice.
func settle(voices []voice, valueOf func(voice) any, out *Reading) any {
	first, fresh := voices[0], false
	winner := valueOf(first)
	var contradicted *Fact
	for i, v := range voices {
		if v.source.Rank < first.source.Rank {
			out.cite(storedv1.Role_ROLE_LOSER, v.Fact)
			continue
		}
		out.cite(storedv1.Role_ROLE_WINNER, v.Fact)
		out.cite(storedv1.Role_ROLE_COVER, v.dating)
		if v.contradicted != nil {
			contradicted = v.contradicted
		} else if _, erased := valueOf(v).(value.Erased); erased {
			out.doubt(storedv1.State_STATE_ERASED, "")
		} else if i > 0 && !value.Same(winner, valueOf(v)) {
			out.doubt(storedv1.State_STATE_DISPUTED, first.source.Name+" and "+v.source.Name)
		}
		fresh = fresh || v.fresh
	}
	if contradicted != nil {
		out.doubtExport(contradicted)
	} else if !fresh {
		out.doubt(storedv1.State_STATE_STALE, first.source.Name)
	}
	return winner
}

func lineValue(v voice) any { return v.value }

// readSingle reads a property or a "one" edge.
func (n *Node) readSingle(f *schema.Field, out *Reading) {
	h := n.hear(f, n.dossier().field(f.Name), make([]voice, 0, 4))
	if len(h.voices) == 0 {
		h.citeLapses(out)
		n.readSilence(f, out)
		return
	}
	v := settle(h.voices, lineValue, out)
	h.citeLapses(out)
	if !out.Known() {
		return
	}
	far := n.far(f, h.voices[0].line)
	switch _, null := v.(value.Null); {
	case null:
		out.state = storedv1.State_STATE_ABSENT
	case far == nil:
		out.Value = v
	case far.Exists():
		out.Value = far
	case f.Optional && !slices.ContainsFunc(h.voices, func(v voice) bool { return n.far(f, v.line).lingers() }):
		// Every edge that is asserted has ended with its far end.
		n.readSilence(f, out)
	default:
		out.doubt(storedv1.State_STATE_NO_NODE, string(far.Ref))
	}
}

// readSilence judges a field that nobody speaks of. It is absent only if it may
// be, and every source that could have spoken has told all it knows.
func (n *Node) readSilence(f *schema.Field, out *Reading) {
	if !f.Optional {
		out.doubt(storedv1.State_STATE_UNASSERTED, "")
		return
	}
	out.state = storedv1.State_STATE_ABSENT
	s := n.scope(f, nil)
	s.complete(f.Feeders, out)
}
