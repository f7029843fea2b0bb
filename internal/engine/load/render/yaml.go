// Package render writes stored schemas and policies back as the files of a
// pack, and says how two of them differ. Reading such files is left to ingest.
package render

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A Mapping is a YAML mapping that keeps its keys in the order they were put.
type Mapping struct{ *yaml.Node }

// Block returns an empty mapping that takes a line for each key.
func Block() Mapping { return Mapping{&yaml.Node{Kind: yaml.MappingNode}} }

// Flow returns an empty mapping that takes one line.
func Flow() Mapping { return Mapping{&yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

// Put adds a key, unless its value is nil.
func (m Mapping) Put(key string, v *yaml.Node) {
	if v != nil {
		m.Content = append(m.Content, Scalar(key), v)
	}
}

// PutIf adds a key with a text, if a condition holds.
func (m Mapping) PutIf(condition bool, key, text string) {
	if condition {
		m.Put(key, Scalar(text))
	}
}

// PutText adds a key, unless its text is empty.
func (m Mapping) PutText(key, text string) { m.PutIf(text != "", key, text) }

// PutFlag adds a key where it is true.
func (m Mapping) PutFlag(key string, set bool) { m.PutIf(set, key, "true") }

// NilIfEmpty returns a mapping or a sequence, or nil where it is empty.
func NilIfEmpty(n *yaml.Node) *yaml.Node {
	if len(n.Content) == 0 {
		return nil
	}
	return n
}

// List returns an empty sequence that takes a line for each item.
func List() *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode} }

// Scalar returns a value that a pack's reader takes for exactly that text.
func Scalar(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	odd := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	if odd || text != strings.TrimSpace(text) || text == "" || text == "~" || text == "<<" || strings.EqualFold(text, "null") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// FlowList returns some texts as a list on one line.
func FlowList(texts []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, t := range texts {
		n.Content = append(n.Content, Scalar(t))
	}
	return n
}

// YAML returns a document's text.
func YAML(n *yaml.Node) string {
	var b strings.Builder
	enc := yaml.NewEncoder(&b)
	enc.SetIndent(2)
	if err := enc.Encode(n); err != nil { // only text that is not UTF-8 could cause it, and every reader refuses such text
		panic(err)
	}
	return b.String()
}

func text(t *storedv1.Text) *yaml.Node {
	if t == nil {
		return nil
	}
	return Scalar(t.GetText())
}

func texts(all []*storedv1.Text) *yaml.Node { return FlowList(Texts(all)) }

// Texts returns some texts without their places.
func Texts(all []*storedv1.Text) (words []string) {
	for _, t := range all {
		words = append(words, t.GetText())
	}
	return words
}

// Policy returns a version as a policy file that stands alone: the shared definitions that it uses are under "let".
func Policy(p *storedv1.Policy) string {
	if p == nil {
		return ""
	}
	return YAML(policy(p).Node)
}

// Power returns the key under which a version lists its actions, or "".
func Power(p *storedv1.Policy) string {
	if p.GetPower() == storedv1.Power_POWER_UNSPECIFIED {
		return ""
	}
	return strings.ToLower(strings.TrimPrefix(p.GetPower().String(), "POWER_"))
}

func policy(p *storedv1.Policy) Mapping {
	m := Block()
	m.Put("policy", text(p.GetName()))
	m.PutText("version", fmt.Sprint(p.GetVersion()))
	from, to := rules.Validity(p)
	m.PutIf(from != value.Always || p.GetVersion() > 1, "valid_from", from.String())
	m.PutIf(to != value.Forever, "valid_to", to.String())
	m.PutFlag("retired", p.GetRetired())
	m.PutFlag("shadow", p.GetShadow())
	m.PutText("cites", p.GetCites())
	if Power(p) != "" {
		m.Put(Power(p), texts(p.GetActions()))
	}
	m.Put("scope", text(p.GetScope()))
	m.Put("clock", text(p.GetClock()))
	m.Put("timezone", text(p.GetTimezone()))
	m.Put("let", definitions(p.GetDefinitions()))
	list := List()
	for _, r := range p.GetRules() {
		list.Content = append(list.Content, rule(r).Node)
	}
	m.Put("rules", NilIfEmpty(list))
	return m
}

func definitions(all []*storedv1.Definition) *yaml.Node {
	return NilIfEmpty(byName(all, func(d *storedv1.Definition) *yaml.Node { return text(d.GetValue()) }))
}

func rule(r *storedv1.Rule) Mapping {
	m := Block()
	m.Put("id", text(r.GetId()))
	m.PutFlag("floor", r.GetFloor())
	m.PutFlag("confidential", r.GetConfidential())
	m.Put("overrides", NilIfEmpty(texts(r.GetOverrides())))
	m.Put("when", text(r.GetWhen()))
	m.Put("require", text(r.GetRequire()))
	m.PutIf(r.GetConfirm(), "else", "confirm")
	m.PutIf(r.GetReview() && !r.GetConfirm(), "else", "review")
	m.PutIf(!r.GetReview(), "else", "deny")
	m.PutText("approvers", r.GetApprovers())
	m.PutIf(r.GetQuorum() > 0, "quorum", fmt.Sprint(r.GetQuorum()))
	m.Put("because", text(r.GetBecause()))
	m.Put("remedy", text(r.GetRemedy()))
	m.PutText("cites", r.GetCites())
	m.Put("obligations", definitions(r.GetObligations()))
	return m
}

// Schema returns a declaration as a schema.yaml, with each list in order of name.
func Schema(s *storedv1.Schema) string {
	if m := schema(s); len(m.Content) > 0 {
		return YAML(m.Node)
	}
	return ""
}

func schema(s *storedv1.Schema) Mapping {
	ofStruct := func(t *storedv1.Struct) *yaml.Node { return byName(t.GetFields(), field) }
	m := Block()
	m.Put("pack", text(s.GetPack()))
	m.Put("sources", NilIfEmpty(byName(s.GetSources(), source)))
	m.Put("records", NilIfEmpty(byName(s.GetRecords(), ofStruct)))
	m.Put("nodes", NilIfEmpty(byName(s.GetNodes(), ofStruct)))
	m.Put("edges", NilIfEmpty(byName(s.GetEdges(), edge)))
	m.Put("principal", NilIfEmpty(texts(s.GetPrincipal())))
	m.Put("staff", NilIfEmpty(texts(s.GetStaff())))
	m.Put("actions", NilIfEmpty(byName(s.GetActions(), action)))
	return m
}

func byName[T interface{ GetName() *storedv1.Text }](all []T, write func(T) *yaml.Node) *yaml.Node {
	m := Block()
	for _, item := range all {
		m.Put(item.GetName().GetText(), write(item))
	}
	return m.Node
}

func source(s *storedv1.Source) *yaml.Node {
	m := Block()
	m.PutIf(s.Rank != nil, "rank", fmt.Sprint(s.GetRank()))
	m.Put("feeds", texts(s.GetFeeds()))
	m.PutIf(s.FreshFor != nil, "fresh_for", freshFor(s.GetFreshFor()))
	m.PutIf(s.Lag != nil, "lag", duration(s.GetLag()))
	return m.Node
}

func freshFor(micros int64) string {
	if micros == 0 {
		return "ever"
	}
	return duration(micros)
}

func duration(micros int64) string {
	d := time.Duration(micros) * time.Microsecond
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

func field(f *storedv1.Field) *yaml.Node {
	m := Flow()
	m.Put("type", text(f.GetType()))
	m.PutFlag("optional", f.GetOptional())
	m.PutFlag("nullable", f.GetNullable())
	m.PutFlag("personal", f.GetPersonal())
	m.PutFlag("indexed", f.GetIndexed())
	m.PutFlag("signed", f.GetSigned())
	m.Put("enum", NilIfEmpty(FlowList(f.GetEnum())))
	m.Put("candidates", text(f.GetCandidates()))
	if len(m.Content) == 2 {
		return text(f.GetType())
	}
	return m.Node
}

func edge(e *storedv1.Edge) *yaml.Node {
	m := Block()
	m.Put("from", texts(e.GetFrom()))
	m.Put("to", texts(e.GetTo()))
	m.PutFlag("one", e.GetOne())
	m.PutFlag("optional", e.GetOptional())
	m.Put("inverse", text(e.GetInverse()))
	m.PutIf(e.GetMergeByRank(), "merge", "rank")
	m.Put("props", NilIfEmpty(byName(e.GetProps(), field)))
	return m.Node
}

func action(a *storedv1.Action) *yaml.Node {
	m := Block()
	m.PutText("effect", a.GetEffect())
	m.Put("args", NilIfEmpty(byName(a.GetArgs(), field)))
	m.Put("about", NilIfEmpty(texts(a.GetAbout())))
	m.PutIf(a.GetRedeemRequired(), "redeem", "required")
	list := List()
	for _, c := range a.GetChanges() {
		list.Content = append(list.Content, changeRule(c))
	}
	m.Put("changes", NilIfEmpty(list))
	m.Put("record", text(a.GetRecord()))
	m.PutIf(a.RunsWithin != nil, "runs_within", duration(a.GetRunsWithin()))
	return m.Node
}

func changeRule(c *storedv1.ChangeRule) *yaml.Node {
	m := Block()
	m.Put("each", text(c.GetEach()))
	m.Put("when", text(c.GetWhen()))
	m.Put("node", text(c.GetNode()))
	m.Put("create", text(c.GetCreate()))
	m.Put("set", definitions(c.GetSet()))
	m.Put("add", definitions(c.GetAdd()))
	m.Put("subtract", definitions(c.GetSubtract()))
	return m.Node
}
