package mapping

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/rules"
)

func columnKinds() map[string]schema.Kind {
	return map[string]schema.Kind{
		"string": schema.String, "bool": schema.Bool, "int": schema.Int, "decimal": schema.Decimal, "money": schema.Money,
		"date": schema.Date, "timestamp": schema.Timestamp, "duration": schema.Duration, "record": schema.Record,
	}
}

// TypeName returns a kind as a column's "type" spells it.
func TypeName(kind schema.Kind) string {
	for name, k := range columnKinds() {
		if k == kind {
			return name
		}
	}
	return ""
}

func parseMissing(n input.Node, otherwise rows.Missing) rows.Missing {
	meanings := map[string]rows.Missing{"": otherwise, "error": rows.MissingFails, "blank": rows.MissingIsBlank, "unsaid": rows.MissingSaysNothing}
	return meanings[n.OneOf("error", "blank", "unsaid")]
}

func parseColumns(n input.Node, missing rows.Missing) (columns []rows.Column) {
	currencies := map[string]input.Node{}
	for key, body := range n.Entries() {
		c := rows.Column{Name: parseIdentifier(key).GetText(), Missing: missing}
		if body.IsMap() {
			parseColumn(&c, body, currencies)
		} else {
			c.From = texts(body)
		}
		if len(c.From) == 0 {
			c.From = []string{c.Name}
		}
		c.Optional = c.Optional || c.Missing == rows.MissingIsBlank
		columns = append(columns, c)
	}
	for name, at := range currencies {
		if name != "" && !slices.ContainsFunc(columns, func(c rows.Column) bool { return c.Name == name && c.Kind == schema.String && !c.List }) {
			at.Errorf("there is no string column %s beside this one", input.Quote(name))
		}
	}
	return columns
}

// parseColumn reads a column's keys. If it names a column for its currency, that key is added to currencies, by the name.
func parseColumn(c *rows.Column, n input.Node, currencies map[string]input.Node) {
	keys := n.Fields("a column", "from", "type", "currency", "optional", "missing", "personal", "fields", "encoded")
	c.Encoded = parseEncoded(keys["encoded"])
	c.From, c.Optional, c.Personal = texts(keys["from"]), keys["optional"].Bool(), keys["personal"].Bool()
	c.Missing = parseMissing(keys["missing"], c.Missing)
	if keys["type"].IsSet() {
		inner, list := strings.CutPrefix(keys["type"].String(), "list<")
		if list {
			inner = strings.TrimSuffix(inner, ">")
		}
		kind, known := columnKinds()[inner]
		c.Kind, c.List = kind, list
		if !known {
			keys["type"].Errorf("a column has no type %s%s", input.Quote(inner), input.HintFromKeys(inner, columnKinds()))
		}
	}
	if (c.Kind == schema.Record) != keys["fields"].IsSet() {
		n.Errorf(`"fields" and the type record, or list<record>, go together; give both or neither`)
	}
	c.Fields = parseColumns(keys["fields"], c.Missing)
	currency := keys["currency"]
	column, namesColumn := strings.CutPrefix(currency.String(), "row.")
	switch {
	case (c.Kind == schema.Money) != currency.IsSet():
		n.Errorf(`"currency" and the type money go together; write "currency: EUR", or name a column, as in "currency: row.currency"`)
	case namesColumn:
		c.CurrencyFrom = column
		currencies[column] = currency
	case currency.IsSet():
		c.Currency = column
		if _, err := value.ParseMoney("0 " + c.Currency); err != nil {
			currency.Errorf(`%v, or name a column, as in "row.currency"`, err)
		}
	}
}

// recordType returns the type of a row, or of an object within one. All the fields of a personal object are personal.
func recordType(columns []rows.Column, personal bool) *schema.Type {
	record := &schema.Type{Kind: schema.Record}
	for _, c := range columns {
		t := &schema.Type{Kind: c.Kind}
		if c.Kind == schema.Record {
			t = recordType(c.Fields, personal || c.Personal)
		}
		if c.List {
			t = &schema.Type{Kind: schema.List, Elem: t}
		}
		record.Fields = append(record.Fields, &schema.Field{Name: c.Name, Type: t, Optional: c.Optional, Personal: personal || c.Personal})
	}
	return record
}

// recordOf turns a row, or an object within one, into the value that formulas take. It reuses the cells' memory.
func recordOf(columns []rows.Column, cells rows.Record, withKeys bool) *value.Map {
	record := &value.Map{Values: cells}
	for i, cell := range cells {
		cells[i] = cellOf(&columns[i], cell)
		if withKeys {
			record.Keys = append(record.Keys, columns[i].Name)
		}
	}
	return record
}

func cellOf(c *rows.Column, cell any) any {
	switch cell := cell.(type) {
	case rows.Unsaid:
		return rules.ErrUnsaid
	case rows.Record:
		return recordOf(c.Fields, cell, true)
	case []any:
		for i, item := range cell {
			if err, bad := item.(error); bad {
				return err
			}
			cell[i] = cellOf(c, item)
		}
		return slices.DeleteFunc(cell, func(item any) bool { return item == nil })
	}
	return cell
}
