package scaffold

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/ingest/internal/rows"
)

// names are those that are taken in one namespace.
type names map[string]bool

// take returns the first of some names that is free, or else the last with a number.
func (taken names) take(wishes ...string) string {
	last := wishes[len(wishes)-1]
	for i := 0; ; i++ {
		name := last + "_" + strconv.Itoa(i-len(wishes)+2)
		if i < len(wishes) {
			name = wishes[i]
		}
		if !taken[name] {
			taken[name] = true
			return name
		}
	}
}

// tableName returns a table's name in snake case. A word that the rule language reserves gets its plural.
func tableName(t *table) string {
	name := rows.Identifier(t.Name)
	if name == "column" {
		return "records"
	} else if !strings.HasPrefix(strings.ToLower(t.Name), "column") && strings.HasPrefix(name, "column_") {
		return "table" + strings.TrimPrefix(name, "column")
	} else if strings.EqualFold(name, t.Name+"_value") {
		return strings.ToLower(t.Name) + "s"
	}
	return name
}

var pluralInES = regexp.MustCompile(`(ss|x|ch|sh|status|bonus|alias)es$`)

// singular knows the regular plurals of English, and leaves any other word as it is.
func singular(word string) string {
	switch {
	case strings.HasSuffix(word, "people"):
		return strings.TrimSuffix(word, "people") + "person"
	case strings.HasSuffix(word, "ies") && len(word) > len("ties"):
		return strings.TrimSuffix(word, "ies") + "y"
	case pluralInES.MatchString(word):
		return strings.TrimSuffix(word, "es")
	case strings.HasSuffix(word, "ss"), strings.HasSuffix(word, "us"), strings.HasSuffix(word, "is"):
		return word
	}
	return cmp.Or(strings.TrimSuffix(word, "s"), word)
}

func plural(word string) string {
	switch {
	case singular(word) != word:
		return word
	case regexp.MustCompile(`[^aeiou]y$`).MatchString(word):
		return strings.TrimSuffix(word, "y") + "ies"
	case regexp.MustCompile(`(s|x|ch|sh)$`).MatchString(word):
		return word + "es"
	}
	return word + "s"
}

// camelCase returns OrderItem for order_item.
func camelCase(name string) (camel string) {
	for word := range strings.FieldsFuncSeq(name, func(c rune) bool { return c == '_' }) {
		camel += strings.ToUpper(word[:1]) + word[1:]
	}
	return camel
}

var (
	secretColumn = regexp.MustCompile(`passw|passphrase|secret|(^|_)(pwd|token|salt|cvv|cvc|otp|pin|(api|private|access)_?key|(credit_)?card_number)(_hash|_digest)?$`)
	freeText     = regexp.MustCompile(`(^|_)(notes?|comments?|message|body|bio|remarks?)$`)
	peopleTable  = regexp.MustCompile(`(^|_)(customer|user|person|employee|member|contact|account|patient|client|staff|student|guest|passenger|` +
		`author|buyer|seller|owner|driver|profile|lead|subscriber|recipient|payee|address|agent)$`)
	addressLine = regexp.MustCompile(`^line_?\d$`)
	bookkeeping = regexp.MustCompile(`(^|_)migrations?(_|$)|^(ar_internal_metadata|alembic_version|flyway_schema_history|goose_db_version|databasechangelog(lock)?)$`)
)

// looksPersonal judges a column by its name, and its table's.
func looksPersonal(t *table, name, typ string) bool {
	isText := typ == "string"
	if name == "name" || addressLine.MatchString(name) {
		return isText && peopleTable.MatchString(singular(tableName(t)))
	}
	return typ != "bool" && rows.IsPersonalName(name, isText) || isText && freeText.MatchString(name)
}

// yamlString quotes a text, in single quotes where it can, since SQL is full of double ones.
func yamlString(text string) string {
	if !strings.Contains(text, `"`) || strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) }) {
		return strconv.Quote(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
