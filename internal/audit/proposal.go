package audit

import (
	"cmp"
	"fmt"
	"strings"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

func describeProposal(p *storedv1.Proposal) (kind, summary string) {
	switch {
	case p.GetRequired():
		return "setting", "required a second person's approval of changes to the schema, policies and maps"
	case p.Required != nil:
		return "setting", "stopped requiring approval of changes to the schema, policies and maps"
	case p.GetApproves():
		return "approval", noted("approved proposal "+p.GetAnswers(), p.GetNote())
	case p.GetLoosening() != nil:
		return "proposal", "proposed to " + DescribeLoosening(p.GetLoosening())
	case p.GetPack() == nil:
		return "rejection", noted("rejected proposal "+p.GetAnswers(), p.GetNote())
	}
	var parts []string
	if p.GetPack().GetSchema() != nil {
		parts = append(parts, "a change to the schema")
	}
	for _, version := range p.GetPack().GetPolicies() {
		parts = append(parts, rules.Title(version))
	}
	for _, m := range p.GetPack().GetMaps() {
		parts = append(parts, "the map "+m.GetName())
	}
	return "proposal", "proposed " + strings.Join(parts, ", ")
}

// DescribeLoosening says what a proposed change would do, as in "observe refund.issue".
func DescribeLoosening(l *storedv1.Loosening) (words string) {
	switch t, i, m := l.GetToken(), l.GetIssuer(), l.GetMode(); {
	case t != nil:
		words = "grant " + t.GetName() + ": " + describeRights(t)
	case i != nil:
		words = fmt.Sprintf("trust %s for the audience %s, with keys from %s, and principals in %s", i.GetIssuer(), i.GetAudience(), i.GetJwksUrl(), cmp.Or(i.GetPrincipalClaim(), "no claim"))
	case m != nil:
		words = noted("observe "+strings.Join(m.GetActions(), ", "), m.GetReason())
	default:
		words = "stop requiring a second person's approval"
	}
	if l.GetReplaces() > 0 {
		words += fmt.Sprintf("; it replaces that of revision %d", l.GetReplaces())
	}
	return words
}
