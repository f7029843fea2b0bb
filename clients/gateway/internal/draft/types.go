package draft

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxDepth = 32

var fieldName = regexp.MustCompile(`^[\w./-]([\w ./-]{0,98}[\w./-])?$`)

// An object is a JSON Schema, or a part of one.
type object = map[string]any

// A fieldType is a field's type, and what else its declaration says.
type fieldType struct {
	name             string // empty if there is no such type
	enum             []string
	signed, nullable bool
	note             string // how it is narrower than the tool's schema, or why it has no name
}

// A toolReader turns one tool's JSON Schema into the fields of a draft.
type toolReader struct {
	*draft
	tool  string
	root  any
	refs  map[string]fieldType // each is read once
	depth int
}

const recursiveNote = "it contains itself"

// arguments returns the lines of a tool's arguments, and whether any is more than a note.
func (d *draft) arguments(t *mcp.Tool) (lines []string, declared bool) {
	r := &toolReader{draft: d, tool: t.Name, refs: map[string]fieldType{"#": {note: recursiveNote}}}
	lenient := jsonv1.DefaultOptionsV1()            // as the MCP SDK is: a name may repeat, and text may be invalid UTF-8
	text, _ := json.Marshal(t.InputSchema, lenient) // what fails here has no properties
	_ = json.Unmarshal(text, &r.root, lenient)
	root, _ := r.root.(object)
	if ref, ok := root["$ref"].(string); ok && root["properties"] == nil {
		root, _ = r.resolve(ref).(object)
	}
	return r.fields(t.Name, root)
}

func (r *toolReader) fields(path string, s object) (lines []string, declared bool) {
	properties, _ := s["properties"].(object)
	required, _ := s["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		isRequired := slices.ContainsFunc(required, func(v any) bool { return v == name })
		f := fieldType{note: "no field can have that name"}
		if fieldName.MatchString(name) {
			f = r.fieldType(path+" "+name, properties[name])
		}
		switch {
		case f.name == "":
			consequence := "A call that has it is denied."
			if isRequired {
				consequence = "The tool needs it, and a call that has it is denied."
			}
			lines = append(lines, "# NOTE: "+quoteForComment(name)+" is left out, since "+f.note+". "+consequence)
		case f.note != "":
			lines = append(lines, "# NOTE: "+f.note+". Any other value is denied.")
			fallthrough
		default:
			lines = append(lines, scalar(name)+": "+f.declaration(isRequired))
			declared = true
		}
	}
	isOpen := s["additionalProperties"] != nil && s["additionalProperties"] != false
	if isOpen || slices.ContainsFunc([]string{"patternProperties", "anyOf", "oneOf", "allOf"}, func(key string) bool { return s[key] != nil }) {
		lines = append(lines, "# NOTE: the tool may take further fields here. Declare those that you need; a call with any other is denied.")
	}
	return lines, declared
}

func (f fieldType) declaration(isRequired bool) string {
	var more string
	if f.nullable {
		more += ", nullable: true"
	} else if !isRequired {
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

func (r *toolReader) fieldType(path string, schema any) fieldType {
	r.depth++
	defer func() { r.depth-- }()
	s, _ := schema.(object)
	all, _ := s["allOf"].([]any)
	switch ref, refers := s["$ref"].(string); {
	case schema == false:
		return fieldType{note: "it takes no value"}
	case r.depth > maxDepth:
		return fieldType{note: "it is nested too deeply"}
	case refers:
		return r.followRef(ref)
	case s["properties"] != nil && (s["type"] == nil || s["type"] == "object"):
		return r.object(path, s)
	case len(all) == 1:
		return r.fieldType(path, all[0])
	case len(all) > 1:
		return fieldType{note: "it joins several schemas with allOf"}
	}
	if options := alternatives(s); len(options) > 0 {
		return r.union(path, options)
	}
	f := r.single(path, s)
	f.nullable = f.nullable || s["nullable"] == true
	return f
}

func (r *toolReader) followRef(ref string) fieldType {
	if _, read := r.refs[ref]; !read {
		r.refs[ref] = fieldType{note: "its $ref is not in the tool's schema"}
		if target := r.resolve(ref); target != nil {
			r.refs[ref] = fieldType{note: recursiveNote}
			r.refs[ref] = r.fieldType(r.tool+" "+ref[strings.LastIndex(ref, "/")+1:], target)
		}
	}
	return r.refs[ref]
}

// resolve follows a pointer into the tool's own schema. Nothing is fetched.
func (r *toolReader) resolve(ref string) any {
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
func alternatives(s object) (options []any) {
	kinds, _ := s["type"].([]any)
	for _, kind := range kinds {
		option := maps.Clone(s)
		option["type"], _ = kind.(string)
		options = append(options, option)
	}
	if s["type"] == nil {
		either, _ := s["anyOf"].([]any)
		one, _ := s["oneOf"].([]any)
		return slices.Concat(either, one)
	}
	return options
}

// union merges alternatives that are null or enums. Of other alternatives it keeps the first that has a type.
func (r *toolReader) union(path string, options []any) fieldType {
	f, nullable := fieldType{note: "it is only ever null"}, false
	for _, option := range options {
		s, _ := option.(object)
		if s["type"] == "null" {
			nullable = true
		} else if f.name == "" {
			f = r.fieldType(path, option)
		} else if more := scalarOf(s); len(f.enum) > 0 && f.name == "string" && len(more.enum) > 0 {
			f.enum = slices.Concat(f.enum, more.enum)
		} else {
			f.note = "this may have several types, of which a field has one"
		}
	}
	f.nullable = f.nullable || nullable
	return f
}

func (r *toolReader) single(path string, s object) fieldType {
	switch _, itemsIsList := s["items"].([]any); {
	case s["type"] == "object":
		return r.object(path, s)
	case s["type"] != "array":
		return scalarOf(s)
	case s["prefixItems"] != nil || itemsIsList:
		return fieldType{note: "it is a tuple"}
	}
	return r.fieldType(path, s["items"]).containedIn("list")
}

func (r *toolReader) object(path string, s object) fieldType {
	if properties, _ := s["properties"].(object); len(properties) == 0 {
		return r.fieldType(path, s["additionalProperties"]).containedIn("map")
	}
	lines, declared := r.fields(path, s)
	if !declared {
		return fieldType{note: "none of its fields can be declared"}
	}
	return fieldType{name: r.record(path, lines)}
}

// containedIn returns a list or a map of a type.
func (f fieldType) containedIn(container string) fieldType {
	if f.name == "" {
		return f
	} else if f.nullable {
		f.note = cmp.Or(f.note, "this may hold null, which no "+container+" can")
	}
	f.name = container + "<" + f.name + ">"
	f.nullable = false
	return f
}

func scalarOf(s object) (f fieldType) {
	values, _ := s["enum"].([]any)
	if constant, ok := s["const"]; ok {
		values = []any{constant}
	}
	for _, value := range values {
		if word, ok := value.(string); ok {
			f.enum = append(f.enum, word)
		}
		f.nullable = f.nullable || value == nil
	}
	kind, _ := s["type"].(string)
	switch {
	case kind == "boolean":
		return fieldType{name: "bool"}
	case kind == "integer":
		return fieldType{name: "int"}
	case kind == "number":
		minimum, bounded := cmp.Or(s["minimum"], s["exclusiveMinimum"]).(float64)
		return fieldType{name: "decimal", signed: !bounded || minimum < 0}
	case kind == "null":
		return fieldType{note: "it is only ever null"}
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
