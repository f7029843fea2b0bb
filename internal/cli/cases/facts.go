package cases

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A load is some facts that arrive together.
type load struct {
	facts   []fact
	asOf    *timestamppb.Timestamp // the date of the lines that have none; may be nil
	arrived *timestamppb.Timestamp // nil for the real time
}

// A fact is one line of a load, which is where it is checked.
type fact struct {
	place    *storedv1.Place
	source   string
	members  []string // of its JSON object
	decision *step    // the ALLOW that it names, or nil
}

// parseLoad reads the keys "facts", "as_of" and "arrived".
func (c *testCase) parseLoad(keys map[string]input.Node, s *schema.Schema) *load {
	l := &load{asOf: parseTime(keys["as_of"])}
	l.arrived = cmp.Or(parseTime(keys["arrived"]), l.asOf)
	for _, n := range keys["facts"].List() {
		l.facts = append(l.facts, c.parseFact(n, l.asOf, s))
	}
	return l
}

func (c *testCase) parseFact(n input.Node, asOf *timestamppb.Timestamp, s *schema.Schema) fact {
	keys := map[string]input.Node{}
	for key, v := range n.Entries() {
		keys[key.String()] = v
	}
	f := fact{place: n.Place(), source: keys["source"].String()}
	for key, v := range n.Entries() {
		switch name := key.String(); name {
		case "decision":
			f.decision = c.allowNamed(v)
		case "props":
			f.add(name, toJSON(v, propsOf(keys, s)))
		case "retract", "correction", "snapshot":
			f.add(name, toJSON(v, &schema.Type{Kind: schema.Bool}))
		default:
			f.add(name, toJSON(v, nil))
		}
	}
	switch {
	case hasKey(n, "as_of"):
	case asOf != nil:
		f.add("as_of", value.JSON(formatTime(asOf)))
	case !hasKey(n, "valid_from"): // it would hold from the real time of the load, and a case set earlier would silently miss it
		f.add("valid_from", `"always"`)
	}
	return f
}

func (f *fact) add(key, json string) { f.members = append(slices.Clip(f.members), member(key, json)) }

// backdateLoads has each load with no time arrive just before the earliest as_of of the loads that follow it. At the real
// time, it would supersede them. It returns that time for facts that come before all the events, or nil if no load has an as_of.
func backdateLoads(events []event) (before *timestamppb.Timestamp) {
	for _, e := range slices.Backward(events) {
		switch l, isLoad := e.(*load); {
		case !isLoad:
		case l.asOf == nil:
			l.arrived = cmp.Or(l.arrived, before)
		case before == nil || !l.asOf.AsTime().After(before.AsTime()):
			before = timestamppb.New(l.asOf.AsTime().Add(-time.Microsecond))
		}
	}
	return before
}

// propsOf returns the properties of a line's node or edge, as a record.
func propsOf(keys map[string]input.Node, s *schema.Schema) *schema.Type {
	if e := s.Edges[keys["edge"].String()]; e != nil {
		return recordOf(e.Props)
	}
	return fieldsOf(keys["node"].String(), s)
}

// fieldsOf returns the fields of a node such as "Order/1", as a record. It has none if the schema lacks the type.
func fieldsOf(node string, s *schema.Schema) *schema.Type {
	if typ, _, _ := strings.Cut(node, "/"); s.Nodes[typ] != nil {
		return recordOf(s.Nodes[typ].Fields)
	}
	return recordOf(nil)
}

func recordOf(fields map[string]*schema.Field) *schema.Type {
	return &schema.Type{Kind: schema.Record, Fields: slices.Collect(maps.Values(fields))}
}

// run loads the facts. Each keeps its line number in the case's file where it can, so that traces and errors point there.
func (l *load) run(ctx context.Context, t *runState) error {
	if len(l.facts) == 0 {
		return nil
	}
	var text strings.Builder
	places, line := map[int]*storedv1.Place{}, 1
	for _, f := range l.facts {
		for ; line < int(f.place.GetLine()); line++ {
			text.WriteByte('\n')
		}
		if f.decision != nil {
			f.add("decision", value.JSON(t.decisions[f.decision]))
		}
		text.WriteString(object(f.members) + "\n")
		places[line] = f.place
		line++
	}
	err := loadFile(ctx, t.Tenant, ingest.TextFile(l.facts[0].place.GetFile(), text.String()), l.arrived)
	if e, ok := errors.AsType[*input.Error](err); ok && places[e.Line] != nil {
		return input.At(places[e.Line], "%s", e.Message)
	}
	return err
}

// loadFile loads facts as if they had arrived at a time, or at the real time if that is nil.
func loadFile(ctx context.Context, t *tenant.Tenant, file ingest.File, arrived *timestamppb.Timestamp) error {
	if arrived != nil {
		return t.AssumeLoad(ctx, file, value.InstantOf(arrived.AsTime()))
	}
	_, err := t.LoadFile(ctx, file, nil)
	return err
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// toJSON writes a YAML value as the JSON that a type calls for, keeping each
// scalar's text. What does not fit, or has no type (t is nil), is written as
// strings, so that it is the tenant that refuses it.
func toJSON(n input.Node, t *schema.Type) string {
	switch {
	case n.IsMap():
		var members []string
		for key, v := range n.Entries() {
			members = append(members, member(key.String(), toJSON(v, elementType(t, key.String()))))
		}
		return object(members)
	case n.IsList():
		var items []string
		for _, item := range n.List() {
			items = append(items, toJSON(item, elementType(t, "")))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	text := n.String()
	switch lower := strings.ToLower(text); {
	case !n.IsSet() && text == "":
		n.Errorf(`this has no value; write null for none, and quote a value that starts with "#"`)
		return "null"
	case !n.IsSet():
		return "null"
	case t == nil || n.Quoted():
	case t.Kind == schema.Bool && (lower == "true" || lower == "false"):
		return lower
	case (t.Kind == schema.Int || t.Kind == schema.Decimal) && jsonNumber.MatchString(text):
		return text
	}
	return value.JSON(text)
}

// elementType returns the type of a record's field, or of a list's or a map's items, or nil.
func elementType(t *schema.Type, key string) *schema.Type {
	if t == nil {
		return nil
	}
	if f := t.Field(key); f != nil {
		return f.Type
	}
	return t.Elem
}

func member(key, json string) string { return value.JSON(key) + ":" + json }

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }
