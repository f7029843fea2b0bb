package audit

import (
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

func describeProposal(p *storedv1.Proposal) (kind, summary string) {
	switch {
	case p.GetRequired():
		return "setting", "required a second person's approval of changes to the schema, policies and maps"
	case p.Required != nil:
		return "setting", withNote("stopped requiring approval of changes to the schema, policies and maps", p.GetNote())
	case p.GetApproves():
		return "approval", withNote("approved proposal "+p.GetAnswers(), p.GetNote())
	case p.GetLoosening() != nil:
		return "proposal", "proposed to " + record.DescribeLoosening(p.GetLoosening())
	case p.GetPack() == nil:
		return "rejection", withNote("rejected proposal "+p.GetAnswers(), p.GetNote())
	}
	var parts []string
	if p.GetPack().GetSchema() != nil {
		parts = append(parts, "a change to the schema")
	}
	for _, version := range p.GetPack().GetPolicies() {
		parts = append(parts, rules.Title(version))
	}
	for _, m := range p.GetPack().GetMaps() {
		if m.GetText() == "" {
			parts = append(parts, "the removal of the map "+m.GetName())
		} else {
			parts = append(parts, "the map "+m.GetName())
		}
	}
	return "proposal", "proposed " + strings.Join(parts, ", ")
}
