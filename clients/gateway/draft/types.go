package draft

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const deepest = 32

var fieldName = regexp.MustCompile(`^[\w./-]([\w ./-]{0,98}[\w./-])?$`)

// An object is a JSON Schema, or a part of one.
type object = map[string]any

// A shape is a field's type, and what else its declaration says.
type shape struct {
	name             string // empty if there is no such type
	enum             []string
	signed, nullable bool
	note             string // how it is narrower than the tool's schema, or why it has no name
}

// A reading is one tool's schema on its way into a draft.
type reading struct {
	*draft
	tool  string
	root  any
	refs  map[string]shape // each is read once
	depth int
}

const recursive = "it contains itself"

// arguments returns the lines of a tool's arguments, and whether any is more than a note.
func (d *draft) arguments(t *mcp.Tool) (lines []string, declared bool) {
	r := &reading{draft: d, tool: t.Name, refs: map[string]shape{"#": {note: recursive}}}
	text, _ := json.Marshal(t.InputSchema) // what fails here has no properties
	_ = json.Unmarshal(text, &r.root)
	root, _ := r.root.(object)
	if ref, is := root["$ref"].(string); is && root["properties"] == nil {
		root, _ = r.resolve(ref).(object)
	}
	return r.fields(t.Name, root)
}

func (r *reading) fields(path string, s object) (lines []string, declared bool) {
	properties, _ := s["properties"].(object)
	required, _ := s["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		needed := slices.ContainsFunc(required, func(v any) bool { return v == name })
		f := shape{note: "no field can have that name"}
		if fieldName.MatchString(name) {
			f = r.shape(path+" "+name, properties[name])
		}
		switch {
		case f.name == "" && needed:
			lines = append(lines, "# NOTE: "+mention(name)+" is left out, since "+f.note+". The tool needs it, and a call that has it is denied.")
		case f.name == "":
			lines = append(lines, "# NOTE: "+mention(name)+" is left out, since "+f.note+". A call that has it is denied.")
		case f.note != "":
			lines = append(lines, "# NOTE: "+f.note+". Any other value is denied.")
			fallthrough
		default:
			lines, declared = append(lines, scalar(name)+": "+f.declaration(needed)), true
		}
	}
	open := s["additionalProperties"] != nil && s["additionalProperties"] != false
	if open || slices.ContainsFunc([]string{"patternProperties", "anyOf", "oneOf", "allOf"}, func(key string) bool { return s[key] != nil }) {
		lines = append(lines, "# NOTE: the tool may take further fields here. Declare those that you need; a call with any other is denied.")
	}
	return lines, declared
}

func (f shape) declaration(needed bool) string {
	var more string
	if f.nullable {
		more += ", nullable: true"
	} else if !needed {
		more += ", optional: true"
	}
	if f.signed {
		more += ", signed: true"
	}
	if len(f.enum) > 0 {
		values := make([]string, len(f.enum))
		for i, value := range f.enum {
			values[i] = scalar(value)
		}
		more += ", enum: [" + strings.Join(values, ", ") + "]"
	}
	if more == "" {
		return scalar(f.name)
	}
	return "{type: " + scalar(f.name) + more + "}"
}

func (r *reading) shape(path string, schema any) shape {
	r.depth++
	defer func() { r.depth-- }()
	s, _ := schema.(object)
	all, _ := s["allOf"].([]any)
	switch ref, refers := s["$ref"].(string); {
	case schema == false:
		return shape{note: "it takes no value"}
	case r.depth > deepest:
		return shape{note: "it is nested too deeply"}
	case refers:
		return r.referred(ref)
	case s["properties"] != nil && (s["type"] == nil || s["type"] == "object"):
		return r.object(path, s)
	case len(all) == 1:
		return r.shape(path, all[0])
	case len(all) > 1:
		return shape{note: "it joins several schemas with allOf"}
	}
	if ways := alternatives(s); len(ways) > 0 {
		return r.union(path, ways)
	}
	f := r.single(path, s)
	f.nullable = f.nullable || s["nullable"] == true
	return f
}

func (r *reading) referred(ref string) shape {
	if _, read := r.refs[ref]; !read {
		r.refs[ref] = shape{note: "its $ref is not in the tool's schema"}
		if target := r.resolve(ref); target != nil {
			r.refs[ref] = shape{note: recursive}
			r.refs[ref] = r.shape(r.tool+" "+ref[strings.LastIndex(ref, "/")+1:], target)
		}
	}
	return r.refs[ref]
}

// resolve follows a pointer into the tool's own schema. Nothing is fetched.
func (r *reading) resolve(ref string) any {
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil
	}
	at := r.root
	for key := range strings.SplitSeq(pointer, "/") {
		within, _ := at.(object)
		at = within[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
	}
	return at
}

// alternatives returns the schemas of which a value must fit one, if there are such.
func alternatives(s object) (ways []any) {
	kinds, _ := s["type"].([]any)
	for _, kind := range kinds {
		way := maps.Clone(s)
		way["type"], _ = kind.(string)
		ways = append(ways, way)
	}
	if s["type"] == nil {
		either, _ := s["anyOf"].([]any)
		one, _ := s["oneOf"].([]any)
		return slices.Concat(either, one)
	}
	return ways
}

// union joins null, and lists of words. Of other alternatives it keeps the first that has a type.
func (r *reading) union(path string, ways []any) shape {
	f, nullable := shape{note: "it is only ever null"}, false
	for _, way := range ways {
		s, _ := way.(object)
		if s["type"] == "null" {
			nullable = true
		} else if f.name == "" {
			f = r.shape(path, way)
		} else if more := scalarOf(s); len(f.enum) > 0 && f.name == "string" && len(more.enum) > 0 {
			f.enum = slices.Concat(f.enum, more.enum)
		} else {
			f.note = "this may have several types, of which a field has one"
		}
	}
	f.nullable = f.nullable || nullable
	return f
}

func (r *reading) single(path string, s object) shape {
	switch {
	case s["type"] == "object":
		return r.object(path, s)
	case s["type"] != "array":
		return scalarOf(s)
	case s["prefixItems"] != nil:
		return shape{note: "it is a tuple"}
	}
	if _, tuple := s["items"].([]any); tuple {
		return shape{note: "it is a tuple"}
	}
	return r.shape(path, s["items"]).within("list")
}

func (r *reading) object(path string, s object) shape {
	if properties, _ := s["properties"].(object); len(properties) == 0 {
		return r.shape(path, s["additionalProperties"]).within("map")
	}
	lines, declared := r.fields(path, s)
	if !declared {
		return shape{note: "none of its fields can be declared"}
	}
	return shape{name: r.record(path, lines)}
}

// within returns a list or a map of a shape.
func (f shape) within(container string) shape {
	if f.name == "" {
		return f
	} else if f.nullable {
		f.note = cmp.Or(f.note, "this may hold null, which no "+container+" can")
	}
	f.name, f.nullable = container+"<"+f.name+">", false
	return f
}

func scalarOf(s object) (f shape) {
	values, _ := s["enum"].([]any)
	if only, is := s["const"]; is {
		values = []any{only}
	}
	for _, value := range values {
		if word, is := value.(string); is {
			f.enum = append(f.enum, word)
		}
		f.nullable = f.nullable || value == nil
	}
	kind, _ := s["type"].(string)
	switch {
	case kind == "boolean":
		return shape{name: "bool"}
	case kind == "integer":
		return shape{name: "int"}
	case kind == "number":
		least, bounded := cmp.Or(s["minimum"], s["exclusiveMinimum"]).(float64)
		return shape{name: "decimal", signed: !bounded || least < 0}
	case kind == "null":
		return shape{note: "it is only ever null"}
	case kind == "string" && len(f.enum) == 0 && s["format"] == "date":
		f.name = "date"
	case kind == "string" && len(f.enum) == 0 && s["format"] == "date-time":
		f.name = "timestamp"
	case kind == "string" || len(f.enum) > 0:
		f.name = "string"
	default:
		f.name, f.note = "string", "the tool gives no type for the values here, so they are taken for text"
	}
	return f
}
