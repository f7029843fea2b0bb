package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxAhead is how far past the present an as_of may be.
const maxAhead = 5 * time.Minute

// A line is a fact whose as_of a snapshot may yet change, and whose personal values are in the clear.
type line struct {
	*storedv1.Fact
	fields       map[string]*schema.Field // of its node or edge
	isOneEdge    bool
	hasValidFrom bool
}

type parser struct {
	schema *schema.Schema
	times  Times

	lines, props objectReader
}

func (p *parser) parse(in input.Line) (line, error) {
	o, err := p.lines.read(in.Text)
	if err != nil {
		return line{}, err
	}
	l := line{Fact: &storedv1.Fact{
		Line: uint32(in.Number), Source: o.text("source"), Ref: o.text("ref"), Retract: o.flag("retract"), Correction: o.flag("correction"),
		UndatedExport: o.flag("export"), Decision: parseDecision(o), Sequence: parseSequence(o),
	}}
	shared := append(make([]string, 0, 16), "source", "ref", "decision", "as_of", "sequence", "valid_from", "valid_to", "retract", "correction", "export")
	var subject func(*object, *line)
	switch {
	case o.raw("node") != nil:
		o.allowOnly("a node's line", append(shared, "node", "props")...)
		subject = p.parseNode
	case o.raw("edge") != nil:
		o.allowOnly("an edge's line", append(shared, "edge", "from", "to", "key", "moves", "props")...)
		subject = p.parseEdge
	case o.raw("covers") != nil:
		o.allowOnly("a covers line", append(shared, "covers", "of", "snapshot")...)
		subject = p.parseCovers
	default:
		o.allowOnly("a line", append(shared, "node", "edge", "covers", "props", "from", "to", "key", "of", "snapshot")...)
		o.failf(`a line needs one of the keys "node", "edge" and "covers"`)
	}
	if p.schema.Sources[l.GetSource()] == nil {
		hint := input.HintFromKeys(l.GetSource(), p.schema.Sources)
		if l.GetSource() == "" {
			o.failf(`the line needs a "source"%s`, hint)
		}
		o.failf("the schema has no source %s%s", input.Quote(l.GetSource()), cmp.Or(hint, "; load the pack that declares it first"))
	}
	p.parseDates(o, &l)
	if o.err == nil {
		subject(o, &l)
	}
	return l, o.err
}

func parseDecision(o *object) string {
	id := o.text("decision")
	if o.has("decision") && !mapping.IsDecisionID(id) {
		o.failf("decision: %s is not a decision's id; give the whole decision_id of the ALLOW, such as 41-9f3c2ab1, or leave this out", input.Quote(id))
	}
	return id
}

// parseSequence reads a number that may be too large for JSON's, and so may be in quotes. Zero is the same as none.
func parseSequence(o *object) string {
	const maxDigits = 40
	if !o.has("sequence") {
		return ""
	}
	digits := strings.Trim(string(o.raw("sequence")), `"`)
	if digits == "" || len(digits) > maxDigits || strings.Trim(digits, "0123456789") != "" {
		o.failf("sequence: expected a whole number from 0 up, of at most %d digits", maxDigits)
	}
	return strings.TrimLeft(digits, "0")
}

func (p *parser) parseDates(o *object, l *line) {
	instant := func(key string, otherwise value.Instant) value.Instant {
		if !o.has(key) {
			return otherwise
		}
		t, err := value.ParseInstant(o.text(key))
		if err == nil && t == value.Always && key != "valid_from" {
			err = errors.New(`only valid_from can be "always"; leave this out, or give a time`)
		}
		if err != nil {
			o.failf("%s: %v", key, err)
		}
		return t
	}
	asOf := instant("as_of", *cmp.Or(p.times.AsOf, &p.times.Now))
	if asOf > p.times.Now.Add(maxAhead) && !p.times.ofAnswer {
		o.failf("as_of %s is more than five minutes ahead; it is when the source knew this, so put a future start in valid_from", asOf)
	}
	l.AsOf = int64(asOf)
	l.Dated = o.has("as_of") || p.times.AsOf != nil
	l.UndatedExport = l.GetUndatedExport() && !l.GetDated()
	l.hasValidFrom = o.has("valid_from")
	l.ValidFrom, l.ValidTo = instant("valid_from", 0).Stored(), instant("valid_to", value.Forever).Stored()
}

// setValidFrom gives the line its start, once its as_of is final, and checks that its end is later.
func (l line) setValidFrom() error {
	if !l.hasValidFrom {
		l.ValidFrom = new(l.GetAsOf())
	}
	from, to := value.InstantOr(l.ValidFrom, value.Always), value.InstantOr(l.ValidTo, value.Forever)
	switch {
	case from < to:
		return nil
	case l.hasValidFrom:
		return fmt.Errorf("valid_to %s is not after valid_from %s; the end is not part of the interval", to, from)
	}
	return fmt.Errorf("valid_to %s is not after the line's start, which without a valid_from is its as_of, %s; give a valid_from", to, from)
}

func (p *parser) parseRef(o *object, key string, want *schema.Type) value.Ref {
	ref, err := p.schema.ParseRef(o.text(key), want)
	if err == nil {
		err = schema.CheckNoInvisibleChars(string(ref))
	}
	if !o.has(key) {
		o.failf("the line needs a node in %q", key)
	} else if err != nil {
		o.failf("%s: %v", key, err)
	}
	return ref
}

func checkFed(o *object, l *line, f *schema.Field) {
	if f.Feeder(l.GetSource()) == nil {
		o.failf("%s does not feed %s; add that to its feeds in the schema, or name another source", l.GetSource(), f.QualifiedName)
	}
}

func (p *parser) parseNode(o *object, l *line) {
	ref := p.parseRef(o, "node", nil)
	if o.err != nil {
		return
	}
	node := p.schema.Nodes[ref.Type()]
	l.Node, l.fields = string(ref), node.Fields
	p.parseProps(o, l, node.Name)
	for _, prop := range l.GetProps() {
		checkFed(o, l, node.Fields[prop.GetName()])
	}
	if len(l.GetProps()) == 0 && !l.GetRetract() {
		checkFed(o, l, node.Existence)
	}
}

func (p *parser) parseEdge(o *object, l *line) {
	l.Edge, l.Key, l.Moves = o.text("edge"), o.text("key"), o.flag("moves")
	if err := schema.CheckNoInvisibleChars(l.GetKey()); err != nil {
		o.failf("key: %v", err)
	}
	e := p.schema.Edges[l.GetEdge()]
	if e == nil {
		o.failf("the schema has no edge %s%s", input.Quote(l.GetEdge()), input.HintFromKeys(l.GetEdge(), p.schema.Edges))
		return
	}
	l.Node = string(p.parseRef(o, "from", e.From))
	l.fields, l.isOneEdge = e.Props, e.One
	toNull := o.raw("to") != nil && e.Forward.Optional
	if o.has("to") || !e.One || !toNull && !l.GetRetract() {
		l.To = string(p.parseRef(o, "to", e.To))
	}
	checkFed(o, l, e.Forward)
	switch {
	case e.One && o.has("key"):
		o.failf(`%s is a "one" edge, so it has no parallel edges; remove the key`, e.Name)
	case l.GetMoves() && l.GetKey() == "":
		o.failf(`an edge that moves is known by its key; give it a "key"`)
	case l.GetRetract() && o.has("props"): // an edge is retracted whole, and exports repeat its props
	default:
		p.parseProps(o, l, e.Name)
	}
}

func (p *parser) parseProps(o *object, l *line, owner string) {
	if !o.has("props") {
		return
	}
	props, err := p.props.read(o.raw("props"))
	if err != nil {
		o.failf("props: expected an object")
		return
	}
	for _, m := range props.members {
		f, prop := l.fields[m.key], &storedv1.Prop{Name: m.key}
		switch {
		case f == nil:
			o.failf("%s has no property %s%s", owner, input.Quote(m.key), input.HintFromKeys(m.key, l.fields))
			return
		case f.Edge != nil:
			o.failf(`%s.%s is an edge; give it a line of its own, with "edge", "from" and "to"`, owner, m.key)
			return
		case !l.GetRetract():
			v, err := p.schema.ParseValue(f, m.json)
			if err != nil {
				o.failf("%s.%v", owner, err)
				return
			}
			prop.Json, prop.Indexed = value.JSON(v), f.Indexed
		}
		l.Props = append(l.Props, prop)
	}
	slices.SortFunc(l.Props, func(a, b *storedv1.Prop) int { return strings.Compare(a.GetName(), b.GetName()) })
}
