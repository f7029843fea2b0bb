package ingest

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// parseCovers reads a covers line. Its names are resolved now, so that it says
// nothing of a field that the schema gains later.
func (p *parser) parseCovers(o *object, l *line) {
	c := &storedv1.Covers{Names: o.texts("covers"), Snapshot: o.flag("snapshot")}
	named := p.schema.FieldsNamed
	if o.raw("of") != nil {
		of := p.parseRef(o, "of", nil)
		l.Node = string(of)
		named = func(name string) ([]*schema.Field, error) {
			return p.schema.NodeFieldsNamed(p.schema.Nodes[of.Type()], name)
		}
	}
	if len(c.GetNames()) == 0 {
		o.failf(`covers: name at least one type, property or edge, or "*"`)
	}
	if c.GetSnapshot() && (l.GetRetract() || l.ValidTo != nil) {
		o.failf("a snapshot holds from its as_of on, so it can have neither valid_to nor retract")
	}
	for i := 0; i < len(c.GetNames()) && o.err == nil; i++ {
		fields, err := named(c.GetNames()[i])
		fields = slices.DeleteFunc(fields, func(f *schema.Field) bool { return f.Feeder(l.GetSource()) == nil })
		if err != nil {
			o.failf("covers: %v", err)
		} else if len(fields) == 0 {
			o.failf("covers: %s feeds nothing of %s; add that to its feeds in the schema", l.GetSource(), c.GetNames()[i])
		}
		for _, f := range fields {
			c.QualifiedNames = append(c.QualifiedNames, f.QualifiedName)
		}
	}
	l.UndatedExport = l.GetUndatedExport() || c.GetSnapshot() && !l.GetDated()
	slices.Sort(c.QualifiedNames)
	c.QualifiedNames = slices.Compact(c.GetQualifiedNames())
	l.Covers = c
}

// snapshots holds the date of a load's latest snapshot on each thing that it
// covers. A file may have one for each of a million nodes, so it keeps hashes.
type snapshots struct {
	seed  maphash.Seed
	dates map[uint64]snapshotDate
}

// A snapshotDate is a snapshot's as_of. The zero value is no snapshot.
type snapshotDate struct {
	asOf     int64
	sequence string
	exists   bool
	explicit bool // the file or the load gave it, so it is not just the time of loading
}

func (s snapshots) key(source, of, topic string) uint64 {
	return maphash.Comparable(s.seed, [3]string{source, of, topic})
}

// findSnapshots reads ahead, since a snapshot may come after the lines that it covers.
func (f *FactFile) findSnapshots(p *parser) (snapshots, error) {
	found := snapshots{maphash.MakeSeed(), map[uint64]snapshotDate{}}
	if !f.maySnapshot {
		return found, nil
	}
	return found, f.lines(func(in input.Line) error {
		if !maySnapshot(in.Text) {
			return nil
		}
		// An error in the line is reported by the main pass.
		if l, err := p.parse(in); err == nil && l.GetCovers().GetSnapshot() {
			for _, topic := range l.GetCovers().GetQualifiedNames() {
				key := found.key(l.GetSource(), l.GetNode(), topic)
				found.dates[key] = laterSnapshot(found.dates[key], snapshotDate{l.GetAsOf(), l.GetSequence(), true, l.GetDated()})
			}
		}
		return nil
	})
}

func laterSnapshot(a, b snapshotDate) snapshotDate {
	if !a.exists || b.exists && cmp.Or(cmp.Compare(b.asOf, a.asOf), graph.CompareSequences(b.sequence, a.sequence)) > 0 {
		return b
	}
	return a
}

// apply gives a line the as_of of the snapshot that covers it. A line whose
// properties are not all under one snapshot is split.
func (s snapshots) apply(l line) []line {
	if len(s.dates) == 0 || l.GetCovers() != nil {
		return []line{l}
	}
	dateOf := func(node, topic string) snapshotDate { return s.dates[s.key(l.GetSource(), node, topic)] }
	coveringDate := func(topic string) snapshotDate { return laterSnapshot(dateOf("", topic), dateOf(l.GetNode(), topic)) }
	redated := func(l line, snapshot snapshotDate) line {
		if snapshot.exists && !snapshot.explicit && l.GetDated() {
			l.OwnAsOf = new(l.GetAsOf())
		}
		if snapshot.exists {
			l.AsOf, l.Sequence, l.Dated, l.UndatedExport = snapshot.asOf, snapshot.sequence, snapshot.explicit, !snapshot.explicit
		}
		return l
	}
	if l.GetEdge() != "" {
		return []line{redated(l, laterSnapshot(coveringDate(l.GetEdge()), dateOf(l.GetTo(), "<"+l.GetEdge())))}
	}
	if len(l.GetProps()) == 0 {
		return []line{redated(l, coveringDate(value.Ref(l.GetNode()).Type()))}
	}
	var parts []line
	var covering []snapshotDate
	props := l.GetProps()
	l.Props = nil
	for _, p := range props {
		snapshot := coveringDate(l.fields[p.GetName()].QualifiedName)
		i := slices.Index(covering, snapshot)
		if i < 0 {
			part := l
			part.Fact = proto.CloneOf(l.Fact)
			i = len(parts)
			parts = append(parts, redated(part, snapshot))
			covering = append(covering, snapshot)
		}
		parts[i].Props = append(parts[i].Props, p)
	}
	return parts
}

// maySnapshot reports whether a line's text could hold the key "snapshot", however it is escaped.
func maySnapshot(text []byte) bool {
	return bytes.Contains(text, []byte(`"snapshot"`)) || bytes.Contains(text, []byte(`\u006`)) || bytes.Contains(text, []byte(`\u007`))
}
