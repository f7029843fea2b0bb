package cases

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// An outcome is what an executor reports of an earlier ALLOW.
type outcome struct {
	place   *storedv1.Place
	request *preceptv1.ReportOutcomeRequest
}

// parseOutcomes takes a status, a mapping, or a list of those. Each happens when the one before it did, unless it says.
func parseOutcomes(list input.Node, at *timestamppb.Timestamp) (all []outcome) {
	for _, n := range list.List() {
		keys := map[string]input.Node{"status": n}
		if n.IsMap() {
			keys = n.Fields("an outcome", "status!", "record", "cost", "at")
		}
		status := strings.ToUpper(keys["status"].OneOf("succeeded", "failed", "undone"))
		at = cmp.Or(parseTime(keys["at"]), at)
		all = append(all, outcome{n.Place(), &preceptv1.ReportOutcomeRequest{
			Status: preceptv1.OutcomeStatus(preceptv1.OutcomeStatus_value["OUTCOME_STATUS_"+status]),
			Record: nonBlank(keys["record"]), Cost: nonBlank(keys["cost"]), At: at,
		}})
	}
	return all
}

func (o outcome) report(ctx context.Context, t *tenant.Tenant, decision string) error {
	o.request.DecisionId = decision
	_, err := t.ReportOutcome(ctx, tenant.Admin(), o.request)
	return placed(o.place, err)
}
