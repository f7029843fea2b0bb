package cases

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A fact is one line of a case's load.
type fact struct {
	place *storedv1.Place
	json  string
}

type facts []fact

func parseFacts(list input.Node, s *schema.Schema) (all facts) {
	for _, n := range list.List() {
		all = append(all, fact{n.Place(), lineJSON(n, s)})
	}
	return all
}

// lineJSON writes a fact as a line of a load, which is where it is checked.
func lineJSON(n input.Node, s *schema.Schema) string {
	keys := map[string]input.Node{}
	for key, v := range n.Entries() {
		keys[key.String()] = v
	}
	line := members(n, func(key string, v input.Node) string {
		switch key {
		case "props":
			return toJSON(v, propsOf(keys, s))
		case "retract", "correction", "snapshot":
			return toJSON(v, &schema.Type{Kind: schema.Bool})
		}
		return toJSON(v, nil)
	})
	// An undated line would hold from the real time of the load, and a case set earlier would silently miss it.
	_, hasStart := keys["valid_from"]
	if _, dated := keys["as_of"]; !hasStart && !dated {
		line = append(line, `"valid_from":"always"`)
	}
	return object(line)
}

// propsOf returns the properties of a line's node or edge, as a record.
func propsOf(keys map[string]input.Node, s *schema.Schema) *schema.Type {
	var fields map[string]*schema.Field
	if typ, _, _ := strings.Cut(keys["node"].String(), "/"); s.Nodes[typ] != nil {
		fields = s.Nodes[typ].Fields
	} else if e := s.Edges[keys["edge"].String()]; e != nil {
		fields = e.Props
	}
	return &schema.Type{Kind: schema.Record, Fields: slices.Collect(maps.Values(fields))}
}

// load loads the facts as if they had arrived at a time, or at the real time if that is nil.
// Each keeps its line number in the case's file where it can, so that traces and errors point there.
func (all facts) load(ctx context.Context, t *tenant.Tenant, arrived *timestamppb.Timestamp) (err error) {
	if len(all) == 0 {
		return nil
	}
	var text strings.Builder
	places, line := map[int]*storedv1.Place{}, 1
	for _, f := range all {
		for ; line < int(f.place.GetLine()); line++ {
			text.WriteByte('\n')
		}
		text.WriteString(f.json + "\n")
		places[line] = f.place
		line++
	}
	file := ingest.TextFile(all[0].place.GetFile(), text.String())
	if arrived != nil {
		err = t.AssumeLoad(ctx, file, value.InstantOf(arrived.AsTime()))
	} else {
		_, err = t.LoadFile(ctx, file, nil)
	}
	if e, ok := errors.AsType[*input.Error](err); ok && places[e.Line] != nil {
		return input.At(places[e.Line], "%s", e.Message)
	}
	return err
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// toJSON writes a YAML value as the JSON that a type calls for, keeping each
// scalar's text. What does not fit, or has no type (t is nil), is written as
// strings, so that it is the tenant that refuses it.
func toJSON(n input.Node, t *schema.Type) string {
	switch {
	case n.IsMap():
		return object(members(n, func(key string, v input.Node) string { return toJSON(v, elementType(t, key)) }))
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

// members returns a mapping's entries as those of a JSON object.
func members(n input.Node, write func(key string, v input.Node) string) []string {
	var all []string
	for key, v := range n.Entries() {
		all = append(all, value.JSON(key.String())+":"+write(key.String(), v))
	}
	return all
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }
