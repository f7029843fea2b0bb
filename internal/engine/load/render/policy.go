package render

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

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
	m.Word("version", fmt.Sprint(p.GetVersion()))
	from, to := rules.Validity(p)
	if from != value.Always || p.GetVersion() > 1 {
		m.Word("valid_from", from.String())
	}
	if to != value.Forever {
		m.Word("valid_to", to.String())
	}
	m.Flag("retired", p.GetRetired())
	m.Flag("shadow", p.GetShadow())
	m.Word("cites", p.GetCites())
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
	m.Put("rules", Filled(list))
	return m
}

func definitions(all []*storedv1.Definition) *yaml.Node {
	m := Block()
	for _, d := range all {
		m.Put(d.GetName().GetText(), text(d.GetValue()))
	}
	return Filled(m.Node)
}

func rule(r *storedv1.Rule) Mapping {
	m := Block()
	m.Put("id", text(r.GetId()))
	m.Flag("floor", r.GetFloor())
	m.Flag("confidential", r.GetConfidential())
	m.Put("overrides", Filled(texts(r.GetOverrides())))
	m.Put("when", text(r.GetWhen()))
	m.Put("require", text(r.GetRequire()))
	if r.GetReview() {
		m.Word("else", "review")
	} else {
		m.Word("else", "deny")
	}
	m.Word("approvers", r.GetApprovers())
	if r.GetQuorum() > 0 {
		m.Word("quorum", fmt.Sprint(r.GetQuorum()))
	}
	m.Put("because", text(r.GetBecause()))
	m.Put("remedy", text(r.GetRemedy()))
	m.Word("cites", r.GetCites())
	m.Put("obligations", definitions(r.GetObligations()))
	return m
}
