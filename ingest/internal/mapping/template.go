package mapping

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// The types that a formula may have in each part of a fact.
var (
	idTypes   = []string{"string", "int"}
	timeTypes = []string{"timestamp", "date"}
)

// A template is one of a map's facts: a line, with formulas in place of its values.
type template struct {
	each, when *rules.Formula

	node     *nodeTemplate // the node, an edge's "from", or the "of" of a covers line
	edge     *storedv1.Text
	to       *nodeTemplate
	covers   []*storedv1.Text
	props    []prop
	key, ref *rules.Formula
	decision *rules.Formula
	sequence *rules.Formula

	asOf, validFrom, validTo, retract        *rules.Formula
	validAlways, correction, snapshot, moves bool

	// In a map with an envelope:
	table       *storedv1.Text
	endsWithRow bool // a delete of the row withdraws it
	isEnding    bool // it is that withdrawal
}

// A nodeTemplate is a node type, with a formula for the id.
type nodeTemplate struct {
	typ    *storedv1.Text
	id     *rules.Formula
	idText string // that formula, as it was written
}

type prop struct {
	name  *storedv1.Text
	value *rules.Formula
}

// parseTemplate returns nil after an error.
func (p *parser) parseTemplate(scope *rules.Formulas, n input.Node) *template {
	keys := templateKeys(n)
	t := &template{each: p.formula(scope, keys["each"])}
	if t.each != nil {
		var err error
		scope, err = scope.Each(t.each)
		p.problems.Add(err)
	}
	if scope == nil || keys["each"].IsSet() && t.each == nil {
		return nil
	}
	if scope = p.let(scope, keys["let"]); scope == nil {
		return nil
	}
	for _, key := range []string{"node", "from", "of"} {
		if keys[key].IsSet() {
			t.node = p.parseNode(scope, keys[key])
		}
	}
	if keys["to"].IsSet() {
		t.to = p.parseNode(scope, keys["to"])
	}
	for key, body := range keys["props"].Entries() {
		t.props = append(t.props, prop{parseIdentifier(key), p.compile(scope, body)})
	}
	t.edge, t.covers, t.table = keys["edge"].Text(), keys["covers"].Texts(), keys["table"].Text()
	t.when, t.retract = p.formula(scope, keys["when"], "bool"), p.formula(scope, keys["retract"], "bool")
	t.key, t.ref = p.permanentFormula(scope, keys["key"], idTypes...), p.permanentFormula(scope, keys["ref"], idTypes...)
	t.decision = p.permanentFormula(scope, keys["decision"], "string")
	t.asOf, t.validTo = p.permanentFormula(scope, keys["as_of"], timeTypes...), p.permanentFormula(scope, keys["valid_to"], timeTypes...)
	t.validAlways = strings.EqualFold(keys["valid_from"].String(), "always")
	if !t.validAlways {
		t.validFrom = p.permanentFormula(scope, keys["valid_from"], timeTypes...)
	}
	t.correction, t.snapshot, t.moves = keys["correction"].Bool(), keys["snapshot"].Bool(), keys["moves"].Bool()
	return t
}

func templateKeys(n input.Node) map[string]input.Node {
	shared := []string{"each", "let", "when", "ref", "decision", "as_of", "valid_from", "valid_to", "retract", "correction", "table"}
	for key := range n.Entries() {
		switch key.String() {
		case "node":
			return n.Fields("a node", append(shared, "node!", "props")...)
		case "edge":
			return n.Fields("an edge", append(shared, "edge!", "from!", "to!", "key", "moves", "props")...)
		case "covers": // only of a node: one row cannot speak for a whole source
			return n.Fields("a covers line", append(shared, "covers!", "of!", "snapshot")...)
		}
	}
	n.Errorf(`a fact needs one of the keys "node", "edge" and "covers"`)
	return nil
}

func (p *parser) parseNode(scope *rules.Formulas, n input.Node) *nodeTemplate {
	var nodes []*nodeTemplate
	if n.IsMap() {
		for typ, id := range n.Entries() {
			nodes = append(nodes, &nodeTemplate{parseIdentifier(typ), p.checkNotPersonal(p.checkType(p.compile(scope, id), idTypes)), id.String()})
		}
	}
	if len(nodes) != 1 {
		n.Errorf("write a node as its type and its id, such as {Order: row.number}")
		return nil
	}
	return nodes[0]
}

func (p *parser) compile(scope *rules.Formulas, n input.Node) *rules.Formula {
	f, err := scope.Compile(n.Text())
	p.problems.Add(err)
	return f
}

// formula compiles a key's value, which must have one of the types if any are given. It is nil where the key is left out.
func (p *parser) formula(scope *rules.Formulas, n input.Node, types ...string) *rules.Formula {
	if !n.IsSet() {
		return nil
	}
	return p.checkType(p.compile(scope, n), types)
}

func (p *parser) checkType(f *rules.Formula, types []string) *rules.Formula {
	if f != nil && len(types) > 0 && !slices.Contains(types, f.Type()) {
		p.problems.Errorf(f.Place, "the type of this is %s, and it must be %s; set the column's type, or convert it",
			f.Type(), strings.Join(types, " or "))
	}
	return f
}

// permanentFormula is [parser.formula] for a part of a fact that is kept for ever, and so may not be personal.
func (p *parser) permanentFormula(scope *rules.Formulas, n input.Node, types ...string) *rules.Formula {
	return p.checkNotPersonal(p.formula(scope, n, types...))
}

func (p *parser) checkNotPersonal(f *rules.Formula) *rules.Formula {
	if f != nil && f.Personal() {
		p.problems.Errorf(f.Place, "this is made from a personal column, and could never be erased; for an id, use hash(…)")
	}
	return f
}

// topics returns what a template writes, as a covers line names it: first which nodes or edges there are, then each property.
func (t *template) topics() []string {
	switch {
	case t.edge != nil:
		return []string{t.edge.GetText()}
	case t.covers != nil:
		return nil
	}
	topics := []string{t.node.typ.GetText() + ".id"}
	for _, p := range t.props {
		topics = append(topics, t.node.typ.GetText()+"."+p.name.GetText())
	}
	return topics
}
