package properties

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// The world is four nodes over a few days. As a start, day 0 is "always"; as an end, days is never.
const (
	days  = 7
	unset = -1
	// loadTime is after every as_of.
	loadTime = "2026-01-20"
)

func date(day int) string { return fmt.Sprintf("2026-01-%02d", day+1) }

func nodes() []string         { return []string{"Acct/1", "Acct/2", "Item/1", "Item/2"} }
func propertyNames() []string { return []string{"hold", "tier"} }
func typeOf(node string) string {
	name, _, _ := strings.Cut(node, "/")
	return name
}

func nodesOf(typ string) []string {
	return slices.DeleteFunc(nodes(), func(n string) bool { return typeOf(n) != typ })
}

// edgesOf returns the edge that leaves a node, and the inverse field and the name of its incoming edge.
func edgesOf(node string) (outgoing, inverse, incoming string) {
	if typeOf(node) == "Acct" {
		return "links", "items", "owner"
	}
	return "owner", "linkers", "links"
}

type source struct {
	name     string
	rank     int
	freshFor int // in days; zero for ever
	feeds    []string
}

// A schemaSpec is what varies in the schema.
type schemaSpec struct {
	sources       []source
	optionalOwner bool
	byRank        map[string]bool // by edge
}

func (s schemaSpec) yaml() string {
	text := "sources:\n"
	for _, src := range s.sources {
		freshFor := "ever"
		if src.freshFor > 0 {
			freshFor = fmt.Sprint(src.freshFor, "d")
		}
		text += fmt.Sprintf("  %s: {rank: %d, fresh_for: %s, feeds: [\"%s\"]}\n", src.name, src.rank, freshFor, strings.Join(src.feeds, `", "`))
	}
	merge := map[bool]string{false: "union", true: "rank"}
	return text + fmt.Sprintf(`nodes:
  Acct: {tier: {type: int, indexed: true}, hold: {type: int, optional: true}, unread: int}
  Item: {tier: {type: int, indexed: true}, hold: {type: int, optional: true}, since: date}
edges:
  owner: {from: Item, to: Acct, one: true, optional: %t, inverse: items, merge: %s}
  links: {from: Acct, to: Item, inverse: linkers, merge: %s}
actions:
  act: {effect: reversible, args: {acct: Acct, item: Item}}
`, s.optionalOwner, merge[s.byRank["owner"]], merge[s.byRank["links"]])
}

// open returns a tenant with the schema and some policies, or else one that permits everything.
func (s schemaSpec) open(t sample, policies ...string) *tenanttest.Tenant {
	if len(policies) == 0 {
		policies = []string{"policy: p\nversion: 1\nvalid_from: 2020-01-01\npermits: [act]\n"}
	}
	tt := tenanttest.New(t, loadTime)
	tt.Pack(s.yaml(), strings.Join(policies, "---\n"))
	return tt
}

// named reports whether a list of feeds or covers names a node's field, which is empty for its existence.
func named(names []string, node, field string) bool {
	isEdge := field == "owner" || field == "links"
	return slices.ContainsFunc(names, func(name string) bool {
		return name == "*" || isEdge && name == field || !isEdge && (name == typeOf(node) || name == typeOf(node)+"."+field)
	})
}

func (s schemaSpec) feeders(node, field string) []source {
	return slices.DeleteFunc(slices.Clone(s.sources), func(src source) bool { return !named(src.feeds, node, field) })
}

func (s schemaSpec) feeds(name, node, field string) bool {
	return slices.ContainsFunc(s.feeders(node, field), func(src source) bool { return src.name == name })
}

// spans reports whether a covers line includes a slot. far is the edge's far end, if there is one.
func (s schemaSpec) spans(c line, of slot, far string) bool {
	if c.source != of.source || !s.feeds(c.source, of.node, of.field) {
		return false
	} else if c.node == "" || c.node == of.node {
		return named(c.covers, of.node, of.field)
	}
	_, inverse, incoming := edgesOf(c.node)
	return c.node == far && of.field == incoming && (slices.Contains(c.covers, "*") || slices.Contains(c.covers, inverse))
}

// A line is one line of a load.
type line struct {
	source        string
	node          string // also an edge's near end, and the "of" of a covers line
	props         map[string]string
	edge, to, key string
	covers        []string

	asOf, from, until             int
	retract, correction, snapshot bool
}

// isWholeNode reports whether the line is about a node itself, and none of its fields.
func (l line) isWholeNode() bool { return l.covers == nil && l.edge == "" && len(l.props) == 0 }

// slot returns what a line of at most one property is about.
func (l line) slot() slot {
	s := slot{source: l.source, node: l.node, field: l.edge}
	for name := range l.props {
		s.field = name
	}
	if l.edge == "links" {
		s.to, s.key = l.to, l.key
	}
	return s
}

func (l line) value() string {
	switch {
	case l.retract:
		return "retracted"
	case l.edge == "":
		return l.props[l.slot().field]
	case l.to == "":
		return "null"
	}
	return l.to
}

func (l line) String() string {
	o := map[string]any{"source": l.source, "as_of": date(l.asOf)}
	set := func(key string, v any, present bool) {
		if present {
			o[key] = v
		}
	}
	props := map[string]json.RawMessage{}
	for name, v := range l.props {
		props[name] = json.RawMessage(v)
	}
	set("props", props, len(props) > 0)
	set("node", l.node, l.edge == "" && l.covers == nil)
	set("edge", l.edge, l.edge != "")
	set("from", l.node, l.edge != "")
	set("to", nil, l.edge != "" && !l.retract)
	set("to", l.to, l.to != "")
	set("key", l.key, l.key != "")
	set("covers", l.covers, l.covers != nil)
	set("of", l.node, l.covers != nil && l.node != "")
	set("valid_from", "always", l.from == 0)
	set("valid_from", date(l.from), l.from > 0)
	set("valid_to", date(l.until), l.until < days)
	set("retract", true, l.retract)
	set("correction", true, l.correction)
	set("snapshot", true, l.snapshot)
	text, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func texts(load []line) []string {
	all := make([]string, len(load))
	for i, l := range load {
		all[i] = l.String()
	}
	return all
}

// describe prints a case, for a failure.
func describe(s schemaSpec, loads [][]line) string {
	text := s.yaml()
	for i, load := range loads {
		text += fmt.Sprintf("load %d:\n  %s\n", i+1, strings.Join(texts(load), "\n  "))
	}
	return text
}
