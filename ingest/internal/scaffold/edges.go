package scaffold

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/ingest/internal/rows"
)

// addEdges turns the foreign keys into edges, and takes the join tables out of the types.
func (m *model) addEdges() {
	for _, t := range m.types {
		edges := m.foreignKeys(t)
		if len(edges) == 2 && len(t.id) == 2 && len(t.table.columns) == 2 {
			m.joins = append(m.joins, t)
			edges = []*edge{{from: edges[0].to, to: edges[1].to, rows: t, fromField: edges[0].toField, toField: edges[1].toField}}
		}
		m.edges = append(m.edges, edges...)
	}
	m.types = slices.DeleteFunc(m.types, func(t *nodeType) bool { return slices.Contains(m.joins, t) })

	edgeNames := names{} // an edge's name is unique in the whole schema
	for _, e := range m.edges {
		e.from.out, e.to.in = append(e.from.out, e), append(e.to.in, e)
		wish := e.plainName()
		isShared := slices.ContainsFunc(m.edges, func(other *edge) bool { return other != e && other.plainName() == wish })
		if isShared && e.fromField != nil {
			wish = e.rows.mapName
		} else if isShared {
			wish = e.from.noun + "_" + wish
		}
		isOwnColumn := e.fromField == nil && e.toField.name == wish && !e.from.isID(e.toField)
		if e.from.fieldNames[wish] && !isOwnColumn {
			wish += "_ref"
		}
		for e.name = edgeNames.take(wish); e.from.fieldNames[e.name] && e.name != e.toField.name; {
			e.name = edgeNames.take(wish)
		}
		e.from.fieldNames[e.name] = true
	}
	for _, e := range m.edges {
		list := plural(e.from.mapName)
		byEdge := list + "_by_" + e.plainName()
		if e.from == e.to || slices.ContainsFunc(e.to.in, func(other *edge) bool { return other != e && other.from == e.from }) {
			list = byEdge
		}
		e.inverse = e.to.fieldNames.take(list[:min(len(list), 90)], byEdge[:min(len(byEdge), 90)])
	}
}

// plainName returns customer for the column customer_id.
func (e *edge) plainName() string {
	name := referenceSuffix.ReplaceAllString(e.toField.name, "")
	if name == "id" || name == "own" {
		name = e.to.noun
	}
	if e.fromField != nil {
		name = plural(name)
	}
	if identifier := rows.Identifier(name); strings.HasSuffix(identifier, "_value") && identifier != name {
		return name + "_ref" // the language reserves the word
	}
	return name
}

// foreignKeys returns an edge for each foreign key that holds the id of a node, in the order of the columns.
func (m *model) foreignKeys(t *nodeType) (edges []*edge) {
	for _, k := range t.table.keys {
		f := t.fieldOf(k.Column)
		if k.Kind != "foreign" || f == nil || f.isLink && len(k.columns) == 1 {
			continue
		}
		i := slices.IndexFunc(m.types, func(to *nodeType) bool {
			return to.table.Ref == k.Target && len(to.id) == 1 && to.id[0].Name == k.TargetColumn
		})
		if i < 0 || len(k.columns) > 1 {
			m.notef("%s: the foreign key on %s is no edge, since it does not hold the id of a type.", shown(t.table.Name), shown(k.Column))
			continue
		}
		f.isLink, f.personal = true, false
		edges = append(edges, &edge{from: t, to: m.types[i], rows: t, toField: f})
		if !slices.ContainsFunc(t.table.keys, func(index *key) bool { return index.Kind != "foreign" && index.Column == k.Column }) {
			m.unindexed = append(m.unindexed, shown(t.table.Name)+"."+shown(k.Column))
		}
	}
	slices.SortFunc(edges, func(a, b *edge) int { return slices.Index(t.fields, a.toField) - slices.Index(t.fields, b.toField) })
	return edges
}
