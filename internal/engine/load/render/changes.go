package render

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An orderedMap is a mapping's values by key, with the keys in order.
type orderedMap struct {
	keys   []string
	values map[string]*yaml.Node
}

// orderedMapOf takes a mapping, a list of rules, whose ids are its keys, or nil.
func orderedMapOf(n *yaml.Node) orderedMap {
	o := orderedMap{values: map[string]*yaml.Node{}}
	add := func(key string, v *yaml.Node) { o.keys, o.values[key] = append(o.keys, key), v }
	for i := 0; n != nil && i < len(n.Content); i++ {
		if n.Kind == yaml.SequenceNode {
			add(n.Content[i].Content[1].Value, n.Content[i])
		} else if i%2 == 0 {
			add(n.Content[i].Value, n.Content[i+1])
		}
	}
	return o
}

// itemNames gives what one item of a section is called.
func itemNames() map[string]string {
	return map[string]string{
		"rules": "rule", "let": "definition", "sources": "source", "records": "record", "nodes": "type", "edges": "edge", "actions": "action",
	}
}

// describeChanges puts into words how two files differ, down to the keys of each item of a section.
func describeChanges(old, next Mapping, ignored ...string) (words []string) {
	eachChange(old.Node, next.Node, func(section string, was, is *yaml.Node) {
		item, isSection := itemNames()[section]
		if !isSection {
			if !slices.Contains(ignored, section) {
				words = append(words, describeChange(section, was, is))
			}
			return
		}
		before := len(words)
		eachChange(was, is, func(name string, was, is *yaml.Node) {
			if was == nil || is == nil || is.Kind != yaml.MappingNode {
				words = append(words, describeChange(item+" "+name, was, is))
				return
			}
			eachChange(was, is, func(key string, was, is *yaml.Node) {
				words = append(words, item+" "+name+": "+describeChange(key, was, is))
			})
		})
		if len(words) == before {
			words = append(words, section+" reordered")
		}
	})
	return words
}

func eachChange(old, next *yaml.Node, tell func(key string, was, is *yaml.Node)) {
	a, b := orderedMapOf(old), orderedMapOf(next)
	for _, key := range b.keys {
		if !sameYAML(a.values[key], b.values[key]) {
			tell(key, a.values[key], b.values[key])
		}
	}
	for _, key := range a.keys {
		if b.values[key] == nil {
			tell(key, a.values[key], nil)
		}
	}
}

func sameYAML(a, b *yaml.Node) bool {
	return a != nil && b != nil && a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameYAML)
}

// describeChange gives the values too, where both are single words.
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
