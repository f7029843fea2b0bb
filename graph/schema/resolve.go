package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A resolver turns the names in a declaration into types, fields and sources.
type resolver struct {
	*Schema
	problems  input.Problems
	resolving []string // the records that are being resolved
}

// New resolves the names in a declaration.
func New(decl *storedv1.Schema) (*Schema, error) {
	res := &resolver{Schema: &Schema{
		Decl: decl, Sources: map[string]*Source{}, Nodes: map[string]*Node{}, records: map[string]*Type{},
		Edges: map[string]*Edge{}, Actions: map[string]*Action{},
	}}
	for _, n := range decl.GetNodes() {
		name := n.GetName().GetText()
		res.checkTypeName(n.GetName())
		res.Nodes[name] = &Node{Name: name, Existence: &Field{QualifiedName: name}, Fields: map[string]*Field{}}
	}
	for _, r := range decl.GetRecords() {
		res.checkTypeName(r.GetName())
		res.resolveRecord(r)
	}
	for _, n := range decl.GetNodes() {
		res.resolveProperties(n)
	}
	for _, e := range decl.GetEdges() {
		res.resolveEdge(e)
	}
	if len(decl.GetPrincipal()) > 0 {
		res.Principal = res.resolveUnion(decl.GetPrincipal())
	}
	res.resolveStaff(decl.GetStaff())
	for _, a := range decl.GetActions() {
		name := a.GetName().GetText()
		args := res.recordOf(name, a.GetArgs())
		res.Actions[name] = &Action{
			Name: name, Effect: a.GetEffect(), About: a.GetAbout(), RedeemRequired: a.GetRedeemRequired(),
			Args: args, argsField: Field{Name: "args", Type: args},
			Changes: a.GetChanges(), RecordPath: a.GetRecord().GetText(), RunsWithin: time.Duration(a.GetRunsWithin()) * time.Microsecond,
		}
		res.markChangedFields(a.GetChanges())
		res.markLeftOutFields(name, a.GetChanges())
	}
	res.markChangedFields(decl.GetFormerChanges())
	// From the highest rank down, so that each field's feeders end up in that order.
	for _, s := range slices.SortedStableFunc(slices.Values(decl.GetSources()), func(a, b *storedv1.Source) int {
		return cmp.Compare(b.GetRank(), a.GetRank())
	}) {
		res.resolveSource(s)
	}
	return res.Schema, res.problems.Err()
}

func (res *resolver) resolveStaff(names []*storedv1.Text) {
	if len(names) == 0 {
		return
	}
	res.Staff = res.resolveUnion(names)
	for _, name := range names {
		if res.Nodes[name.GetText()] != nil && (res.Principal == nil || !res.Principal.Admits(name.GetText())) {
			res.problems.Errorf(name.GetPlace(), `%s is staff, but no principal; add it to "principal", or take it out of "staff"`, name.GetText())
		}
	}
}

func (res *resolver) checkTypeName(name *storedv1.Text) {
	if slices.Contains(scalarNames(), name.GetText()) || res.Nodes[name.GetText()] != nil {
		res.problems.Errorf(name.GetPlace(), "there is already a type %s; choose another name", name.GetText())
	}
}

func (res *resolver) resolveRecord(decl *storedv1.Struct) *Type {
	name := decl.GetName().GetText()
	if slices.Contains(res.resolving, name) {
		res.problems.Errorf(decl.GetName().GetPlace(), "the record %s contains itself; use nodes and an edge for that", name)
		return &Type{}
	}
	if res.records[name] == nil {
		res.resolving = append(res.resolving, name)
		res.records[name] = res.recordOf(name, decl.GetFields())
		res.resolving = res.resolving[:len(res.resolving)-1]
	}
	return res.records[name]
}

func (res *resolver) recordOf(name string, fields []*storedv1.Field) *Type {
	t := &Type{Kind: Record, Name: name}
	for _, decl := range fields {
		f := res.resolveField(decl)
		t.Fields, t.keys = append(t.Fields, f), append(t.keys, f.Name)
	}
	return t
}

func (res *resolver) resolveField(decl *storedv1.Field) *Field {
	f := &Field{
		Name: decl.GetName().GetText(), Place: decl.GetName().GetPlace(), Type: res.resolveType(decl.GetType().GetText(), decl.GetType()),
		Optional: decl.GetOptional() || decl.GetNullable(), Personal: decl.GetPersonal(), Indexed: decl.GetIndexed(),
		Signed: decl.GetSigned(), Nullable: decl.GetNullable(), Enum: decl.GetEnum(), Candidates: decl.GetCandidates(),
	}
	switch {
	case len(f.Enum) > 0 && f.Type.Leaf().Kind != String:
		res.problems.Errorf(f.Place, "%s is of type %s, and only strings can have an enum", f.Name, f.Type.Name)
	case f.Personal && len(f.Type.NodeTypes()) > 0:
		res.problems.Errorf(f.Place, "%s names a node, and an id is never personal; mark the node's own properties", f.Name)
	case f.Indexed && f.Personal:
		res.problems.Errorf(f.Place, "%s cannot be both personal and indexed, since an index cannot be erased; index a keyed hash of it", f.Name)
	case f.Indexed && !slices.Contains([]Kind{String, Int, Bool, Date}, f.Type.Kind):
		res.problems.Errorf(f.Place, "%s is of type %s; only a string, int, bool or date can be indexed", f.Name, f.Type.Name)
	}
	return f
}

func (res *resolver) resolveType(name string, at *storedv1.Text) *Type {
	name = strings.TrimSpace(name)
	for prefix, kind := range map[string]Kind{"list<": List, "map<": Map} {
		if inner, ok := strings.CutPrefix(name, prefix); ok && strings.HasSuffix(inner, ">") {
			elem := res.resolveType(inner[:len(inner)-1], at)
			return &Type{Kind: kind, Name: prefix + elem.Name + ">", Elem: elem}
		}
	}
	if i := slices.Index(scalarNames(), name); i >= 0 {
		return &Type{Kind: Kind(i), Name: name}
	}
	if n := res.Nodes[name]; n != nil {
		return Union(n)
	}
	known := slices.AppendSeq(scalarNames(), maps.Keys(res.Nodes))
	for _, r := range res.Decl.GetRecords() {
		known = append(known, r.GetName().GetText())
		if r.GetName().GetText() == name {
			return res.resolveRecord(r)
		}
	}
	hint := input.Hint(name, known)
	if slices.Contains([]string{"float", "double", "number"}, name) {
		hint = "; there are no binary floats, so use decimal"
	}
	res.problems.Errorf(at.GetPlace(), "there is no type %s%s", input.Quote(name), hint)
	return &Type{Name: name}
}

// Union returns the type of a reference to a node of any of these types.
func Union(nodes ...*Node) *Type {
	t := &Type{Kind: NodeRef, Nodes: slices.Compact(slices.SortedFunc(slices.Values(nodes), func(a, b *Node) int {
		return cmp.Compare(a.Name, b.Name)
	}))}
	names := make([]string, len(t.Nodes))
	for i, n := range t.Nodes {
		names[i] = n.Name
	}
	t.Name = strings.Join(names, "|")
	return t
}

func (res *resolver) resolveUnion(names []*storedv1.Text) *Type {
	var nodes []*Node
	for _, name := range names {
		if n := res.Nodes[name.GetText()]; n != nil {
			nodes = append(nodes, n)
		} else {
			res.problems.Errorf(name.GetPlace(), "there is no node type %s%s",
				input.Quote(name.GetText()), input.HintFromKeys(name.GetText(), res.Nodes))
		}
	}
	return Union(nodes...)
}

// resolveProperty resolves a field that facts give values to.
func (res *resolver) resolveProperty(decl *storedv1.Field, topic string) *Field {
	f := res.resolveField(decl)
	f.QualifiedName = topic
	if len(f.Type.NodeTypes()) > 0 {
		res.problems.Errorf(f.Place, "the property %s names a node; declare an edge instead", f.Name)
	}
	return f
}

func (res *resolver) resolveProperties(decl *storedv1.Struct) {
	node := res.Nodes[decl.GetName().GetText()]
	for _, f := range decl.GetFields() {
		res.addField(node, res.resolveProperty(f, node.Name+"."+f.GetName().GetText()))
	}
}

func (res *resolver) addField(node *Node, f *Field) {
	if node.Fields[f.Name] != nil || f.Name == "id" {
		res.problems.Errorf(f.Place, "%s already has a field %q; choose another name", node.Name, f.Name)
	}
	node.Fields[f.Name] = f
}

func listOf(t *Type) *Type { return &Type{Kind: List, Name: "list<" + t.Name + ">", Elem: t} }

func (res *resolver) resolveEdge(decl *storedv1.Edge) {
	name, place := decl.GetName().GetText(), decl.GetName().GetPlace()
	e := &Edge{
		Name: name, From: res.resolveUnion(decl.GetFrom()), To: res.resolveUnion(decl.GetTo()),
		One: decl.GetOne(), MergeByRank: decl.GetMergeByRank(), Props: map[string]*Field{},
	}
	if res.Nodes[name] != nil {
		res.problems.Errorf(place, "%s is also a node type; give the edge another name", name)
	}
	if len(decl.GetFrom()) == 0 || len(decl.GetTo()) == 0 {
		res.problems.Errorf(place, `the edge %s needs a type for both "from" and "to"`, name)
	}
	e.Forward = &Field{Name: name, Place: place, Type: listOf(e.To), Edge: e, QualifiedName: name, Optional: decl.GetOptional()}
	e.Inverse = &Field{Name: decl.GetInverse().GetText(), Place: decl.GetInverse().GetPlace(), Type: listOf(e.From), Edge: e, QualifiedName: "<" + name}
	if e.One {
		e.Forward.Type = e.To
	}
	for _, n := range e.From.Nodes {
		res.addField(n, e.Forward)
	}
	for _, n := range e.To.Nodes {
		if e.Inverse.Name != "" {
			res.addField(n, e.Inverse)
		}
	}
	for _, p := range decl.GetProps() {
		e.Props[p.GetName().GetText()] = res.resolveProperty(p, name)
	}
	res.Edges[name] = e
}

func (res *resolver) resolveSource(decl *storedv1.Source) {
	s := &Source{Name: decl.GetName().GetText(), Rank: decl.GetRank(), FreshFor: time.Duration(decl.GetFreshFor()) * time.Microsecond}
	s.Place, s.StaleWhenSilent = decl.GetName().GetPlace(), decl.FreshFor == nil
	if decl.Lag != nil {
		s.Lag = new(time.Duration(decl.GetLag()) * time.Microsecond)
	}
	res.Sources[s.Name] = s
	for _, name := range decl.GetFeeds() {
		fields, err := res.FieldsNamed(name.GetText())
		if err != nil {
			res.problems.Errorf(name.GetPlace(), "%v", err)
		}
		for _, f := range fields {
			if f.Feeder(s.Name) == nil {
				f.Feeders = append(f.Feeders, s)
			}
		}
	}
	for _, e := range res.Edges {
		e.Inverse.Feeders = e.Forward.Feeders
	}
}
