// Package schema says what a tenant's graph and requests may hold, and reads
// values by that. What is true of any node is left to package graph.
package schema

import (
	"slices"
	"sync"
	"time"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Schema is a declaration, Decl, with its names resolved. It is never modified.
type Schema struct {
	Decl      *storedv1.Schema
	Sources   map[string]*Source
	Nodes     map[string]*Node
	Edges     map[string]*Edge
	Actions   map[string]*Action
	Principal *Type // nil where agents act for nobody
	Staff     *Type // the principal types whose people may be reviewers too; nil for none

	records  map[string]*Type
	decoders sync.Pool // of JSON
}

// A Source is a system that asserts facts.
type Source struct {
	Name     string
	Place    *storedv1.Place
	Rank     int64         // the higher wins
	FreshFor time.Duration // how long its facts stay fresh; zero for ever

	// StaleWhenSilent says that it states no fresh_for. Its facts are then fresh for as long as it keeps sending new ones.
	StaleWhenSilent bool
	// Lag is how long after an action is done its facts may not show it. It is nil where the schema does not say.
	Lag *time.Duration
}

// A Node is a type of node.
type Node struct {
	Name      string
	Existence *Field            // which nodes of the type there are
	Fields    map[string]*Field // properties, edges and inverse edges
}

// An Edge is a kind of edge.
type Edge struct {
	Name        string
	From, To    *Type
	One         bool // a node has at most one such edge; else it has a list
	MergeByRank bool // in a list, the highest rank replaces the others; else all are merged
	Props       map[string]*Field
	Forward     *Field // as read from its "from" node
	Inverse     *Field // as read from its "to" node; it has no name where the schema gives none
}

// An Action is something that an agent may propose.
type Action struct {
	Name   string
	Effect string           // "read", "reversible" or "irreversible"
	Args   *Type            // a record
	About  []*storedv1.Text // expressions for further nodes to link its decisions to

	RedeemRequired bool // an ALLOW lapses unless its permit is redeemed

	Changes    []*storedv1.ChangeRule // what it does to the graph
	RecordPath string                 // where its tool's result has the id of what it made, such as "refund.id"
	RunsWithin time.Duration          // how long after its ALLOW it may still run; zero where that is not stated

	argsField Field // its arguments, as they are read
}

// A Field is a property, an edge as read from one end, a record's field, or an argument.
type Field struct {
	Name     string
	Type     *Type
	Optional bool
	Personal bool
	Indexed  bool
	Nullable bool
	Signed   bool // as an argument it may be negative; a fact always may
	Enum     []string
	Place    *storedv1.Place

	Candidates *storedv1.Text // for an argument that names nodes, an expression for those that a list of options tries; may be nil

	// For a field of a node:
	Edge          *Edge     // nil for a property
	QualifiedName string    // its name in a covers line, such as "Order.total"
	Feeders       []*Source // the sources that may assert it, from the highest rank down

	MayChange       bool // an action's changes may alter its value, or its list
	MayBeSet        bool // they may give it a value, if only on a node that they create
	SearchMayChange bool // they may alter what a search by it finds
	// LeftOutBy names an action that creates nodes without this indexed property or, for an inverse edge, without that edge.
	LeftOutBy string
}

// Feeder returns the source of that name if it may assert the field, or nil.
func (f *Field) Feeder(name string) *Source {
	for _, s := range f.Feeders {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// IsList reports whether the field is a list of nodes: an inverse edge, or an edge that is not "one".
func (f *Field) IsList() bool { return f.Edge != nil && f.Type.Kind == List }

// HoldsPersonal reports whether the field's value, or any part of it, is personal.
func (f *Field) HoldsPersonal() bool { return f.Personal || f.Type.HoldsPersonal() }

// A Kind is the outermost shape of a type.
type Kind uint8

// The kinds. Those up to Duration are spelt as in scalarNames.
const (
	String Kind = iota
	Bool
	Int
	Decimal
	Money
	Date
	Timestamp
	Duration
	List
	Map
	Record
	NodeRef
)

func scalarNames() []string {
	return []string{"string", "bool", "int", "decimal", "money", "date", "timestamp", "duration"}
}

// A Type is the type of a value.
type Type struct {
	Kind   Kind
	Name   string   // as it is written
	Elem   *Type    // of a list or a map
	Fields []*Field // of a record, in order of name
	Nodes  []*Node  // that a reference may name, in order of name

	keys []any // the names of Fields, for the records that have them all to share
}

// Field returns a record's field, or nil.
func (t *Type) Field(name string) *Field {
	if i := t.index(name); i >= 0 {
		return t.Fields[i]
	}
	return nil
}

func (t *Type) index(name string) int {
	return slices.IndexFunc(t.Fields, func(f *Field) bool { return f.Name == name })
}

// fieldNames returns the names of a record's fields.
func (t *Type) fieldNames() []string {
	names := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		names[i] = f.Name
	}
	return names
}

// Leaf returns what is inside all of a type's lists and maps.
func (t *Type) Leaf() *Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// IsAmount reports whether values of the type can be added up.
func (t *Type) IsAmount() bool {
	return t.Kind == Int || t.Kind == Decimal || t.Kind == Money || t.Kind == Duration
}

// HoldsPersonal reports whether some part of a value of the type is personal.
func (t *Type) HoldsPersonal() bool {
	return slices.ContainsFunc(t.Leaf().Fields, (*Field).HoldsPersonal)
}

// NodeTypes returns the types of node that a value of the type can name, at any depth.
func (t *Type) NodeTypes() []*Node {
	nodes := slices.Clone(t.Leaf().Nodes)
	for _, f := range t.Leaf().Fields {
		nodes = append(nodes, f.Type.NodeTypes()...)
	}
	return nodes
}

// Admits reports whether a reference of this type may name a node of the named type.
func (t *Type) Admits(nodeType string) bool {
	return slices.ContainsFunc(t.Nodes, func(n *Node) bool { return n.Name == nodeType })
}
