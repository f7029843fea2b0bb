package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A nameSyntax is the form that one kind of name must have.
type nameSyntax struct {
	pattern *regexp.Regexp
	advice  string
}

var (
	identifierSyntax = nameSyntax{regexp.MustCompile(`^[A-Za-z_]\w{0,99}$`), "letters, digits and underscores, and start with a letter"}
	dottedSyntax     = nameSyntax{regexp.MustCompile(`^\w[\w.:/-]{0,199}$`), `letters, digits and the marks "_.:/-"`}
	jsonKeySyntax    = nameSyntax{regexp.MustCompile(`^[\w ./-]{1,100}$`), `letters, digits, spaces and the marks "_./-"`}
)

func (s nameSyntax) parseName(n input.Node) *storedv1.Text {
	t := n.Text()
	if !s.pattern.MatchString(t.GetText()) {
		n.Errorf("%s is not a name; use %s", input.Quote(t.GetText()), s.advice)
	}
	return t
}

// Parse reads the text of a schema.yaml. Its names are resolved only by [New],
// since they may be declared in what it is merged with.
func Parse(file, text string) (*storedv1.Schema, error) {
	var problems input.Problems
	docs := input.YAML(input.File{Name: file, Text: text}, &problems)
	decl := &storedv1.Schema{}
	if len(docs) == 0 {
		return decl, problems.Err()
	}
	if len(docs) > 1 {
		docs[1].Errorf(`a schema is one YAML document; remove the "---"`)
	}
	top := docs[0].Fields("a schema", "pack", "sources", "records", "nodes", "edges", "principal", "staff", "actions")
	if top["pack"].IsSet() {
		decl.Pack = dottedSyntax.parseName(top["pack"])
	}
	decl.Sources = parseEach(top["sources"], dottedSyntax, parseSource)
	decl.Records = parseEach(top["records"], identifierSyntax, func(name *storedv1.Text, n input.Node) *storedv1.Struct {
		return &storedv1.Struct{Name: name, Fields: parseFields(n, jsonKeySyntax, "signed", "nullable")}
	})
	decl.Nodes = parseEach(top["nodes"], identifierSyntax, func(name *storedv1.Text, n input.Node) *storedv1.Struct {
		return &storedv1.Struct{Name: name, Fields: parseFields(n, identifierSyntax, "indexed", "signed")}
	})
	decl.Edges = parseEach(top["edges"], identifierSyntax, parseEdge)
	decl.Principal = top["principal"].Texts()
	decl.Staff = top["staff"].Texts()
	decl.Actions = parseEach(top["actions"], dottedSyntax, parseAction)
	return decl, problems.Err()
}

type named interface{ GetName() *storedv1.Text }

func byName[T named](a, b T) int { return cmp.Compare(a.GetName().GetText(), b.GetName().GetText()) }

func parseEach[T named](n input.Node, s nameSyntax, parse func(*storedv1.Text, input.Node) T) []T {
	var all []T
	for key, body := range n.Entries() {
		if !body.IsSet() {
			body = key.Empty()
		}
		all = append(all, parse(s.parseName(key), body))
	}
	slices.SortFunc(all, byName)
	return all
}

func parseSource(name *storedv1.Text, n input.Node) *storedv1.Source {
	keys := n.Fields("a source", "rank", "feeds!", "fresh_for", "lag")
	s := &storedv1.Source{Name: name, Feeds: keys["feeds"].Texts()}
	if keys["rank"].IsSet() {
		s.Rank = new(keys["rank"].Int())
	}
	if fresh := keys["fresh_for"]; strings.EqualFold(fresh.String(), "ever") {
		s.FreshFor = new(int64(0))
	} else if fresh.IsSet() {
		d, err := value.ParseDuration(fresh.String())
		if err != nil || d.Microseconds() <= 0 {
			fresh.Errorf("fresh_for is a duration above zero, such as 24h or 30d, or the word ever")
		}
		s.FreshFor = new(d.Microseconds())
	}
	s.Lag = parseDuration(keys["lag"], 0, "lag is a duration, such as 1h, or 0s for a source that shows an action at once")
	return s
}

// parseDuration returns microseconds, or nil for a key that is not set.
func parseDuration(n input.Node, least time.Duration, advice string) *int64 {
	if !n.IsSet() {
		return nil
	}
	d, err := value.ParseDuration(n.String())
	if err != nil || d < least {
		n.Errorf("%s", advice)
	}
	return new(d.Microseconds())
}

func parseFields(n input.Node, s nameSyntax, flags ...string) []*storedv1.Field {
	return parseEach(n, s, func(name *storedv1.Text, n input.Node) *storedv1.Field {
		if !n.IsMap() {
			return &storedv1.Field{Name: name, Type: parseType(n)}
		}
		keys := n.Fields("a field", append([]string{"type!", "optional", "personal", "enum"}, flags...)...)
		f := &storedv1.Field{
			Name: name, Type: parseType(keys["type"]),
			Optional: keys["optional"].Bool(), Personal: keys["personal"].Bool(), Indexed: keys["indexed"].Bool(),
			Signed: keys["signed"].Bool(), Nullable: keys["nullable"].Bool(),
		}
		if keys["candidates"].IsSet() {
			f.Candidates = keys["candidates"].Text()
		}
		for _, choice := range keys["enum"].List() {
			f.Enum = append(f.Enum, choice.String())
		}
		if keys["enum"].IsSet() && len(f.GetEnum()) == 0 {
			keys["enum"].Errorf("an enum needs at least one value")
		}
		return f
	})
}

func parseType(n input.Node) *storedv1.Text {
	if !n.IsList() {
		return n.Text()
	}
	switch types := n.Texts(); len(types) {
	case 0:
		n.Errorf("a list's type is written like list<string>")
	case 1:
		n.Errorf("a list's type is written list<%s>", types[0].GetText())
	default:
		n.Errorf("a field or an argument has one type, and only an edge's ends may list several; declare an optional one for each, as in {type: %s, optional: true}, or for a choice of texts write {type: string, enum: […]}",
			types[0].GetText())
	}
	return &storedv1.Text{Place: n.Place()}
}

func parseEdge(name *storedv1.Text, n input.Node) *storedv1.Edge {
	keys := n.Fields("an edge", "from!", "to!", "one", "optional", "inverse", "merge", "props")
	e := &storedv1.Edge{
		Name: name, From: keys["from"].Texts(), To: keys["to"].Texts(),
		One: keys["one"].Bool(), Optional: keys["optional"].Bool(),
		MergeByRank: keys["merge"].OneOf("union", "rank") == "rank",
		Props:       parseFields(keys["props"], identifierSyntax, "signed"),
	}
	if keys["inverse"].IsSet() {
		e.Inverse = identifierSyntax.parseName(keys["inverse"])
	}
	if e.GetOptional() && !e.GetOne() {
		keys["optional"].Errorf(`only a "one" edge can be optional; a list may be empty as it is`)
	}
	return e
}

// Effects lists the effects that an action can have.
func Effects() []string { return []string{"read", "reversible", "irreversible"} }

func parseAction(name *storedv1.Text, n input.Node) *storedv1.Action {
	keys := n.Fields("an action", "effect!", "args", "about", "redeem", "changes", "record", "runs_within")
	return &storedv1.Action{
		Name:   name,
		Effect: keys["effect"].OneOf(Effects()...),
		Args:   parseFields(keys["args"], jsonKeySyntax, "signed", "nullable", "candidates"),
		About:  keys["about"].Texts(),

		RedeemRequired: keys["redeem"].OneOf("optional", "required") == "required",

		Changes:    parseChanges(keys["changes"]),
		Record:     parseRecordPath(keys["record"]),
		RunsWithin: parseDuration(keys["runs_within"], time.Second, "runs_within is a duration of a second or more, such as 10m"),
	}
}
