package render

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An orderedMap is a YAML mapping's values by key, with the keys in order.
type orderedMap struct {
	keys   []string
	values map[string]*yaml.Node
}

// orderedMapOf takes a mapping, a list of rules, whose ids are its keys, or nil.
func orderedMapOf(n *yaml.Node) orderedMap {
	o := orderedMap{values: map[string]*yaml.Node{}}
	add := func(key string, v *yaml.Node) {
		o.keys = append(o.keys, key)
		o.values[key] = v
	}
	for i := 0; n != nil && i < len(n.Content); i++ {
		if n.Kind == yaml.SequenceNode {
			add(n.Content[i].Content[1].Value, n.Content[i])
		} else if i%2 == 0 {
			add(n.Content[i].Value, n.Content[i+1])
		}
	}
	return o
}

// itemNames maps each section of a file to what one of its items is called.
func itemNames() map[string]string {
	return map[string]string{
		"rules": "rule", "let": "definition", "sources": "source", "records": "record", "nodes": "type", "edges": "edge", "actions": "action",
	}
}

// describeChanges says how two files differ, down to the keys of each item of a section.
func describeChanges(old, next Mapping, ignored ...string) (changes []string) {
	eachChange(old.Node, next.Node, func(section string, was, is *yaml.Node) {
		item, isSection := itemNames()[section]
		if !isSection {
			if !slices.Contains(ignored, section) {
				changes = append(changes, describeChange(section, was, is))
			}
			return
		}
		before := len(changes)
		eachChange(was, is, func(name string, was, is *yaml.Node) {
			if was == nil || is == nil || is.Kind != yaml.MappingNode {
				changes = append(changes, describeChange(item+" "+name, was, is))
				return
			}
			eachChange(was, is, func(key string, was, is *yaml.Node) {
				changes = append(changes, item+" "+name+": "+describeChange(key, was, is))
			})
		})
		if len(changes) == before {
			changes = append(changes, section+" reordered")
		}
	})
	return changes
}

func eachChange(old, next *yaml.Node, visit func(key string, was, is *yaml.Node)) {
	a, b := orderedMapOf(old), orderedMapOf(next)
	for _, key := range b.keys {
		if !sameYAML(a.values[key], b.values[key]) {
			visit(key, a.values[key], b.values[key])
		}
	}
	for _, key := range a.keys {
		if b.values[key] == nil {
			visit(key, a.values[key], nil)
		}
	}
}

func sameYAML(a, b *yaml.Node) bool {
	return a != nil && b != nil && a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameYAML)
}

// describeChange gives the old and the new value too, if both are single words.
func describeChange(what string, was, is *yaml.Node) string {
	short := func(n *yaml.Node) bool {
		return n.Value != "" && len(n.Value) <= 40 && !strings.ContainsAny(n.Value, " \n")
	}
	switch {
	case was == nil:
		return what + " added"
	case is == nil:
		return what + " removed"
	case short(was) && short(is):
		return what + " changed from " + was.Value + " to " + is.Value
	}
	return what + " changed"
}
