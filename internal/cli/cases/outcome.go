package cases

import (
	"cmp"
	"context"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// An outcome is what an executor reports of an earlier ALLOW.
type outcome struct {
	place   *storedv1.Place
	of      *step
	request *preceptv1.ReportOutcomeRequest
}

// outcomeKeys returns the keys of any outcome, after its own.
func outcomeKeys(own ...string) []string { return append(own, "status!", "record", "cost", "at") }

// parseOutcomes takes a status, a mapping, or a list of those.
func (s *step) parseOutcomes(list input.Node) (all []*outcome) {
	for _, n := range list.List() {
		keys := map[string]input.Node{"status": n}
		if n.IsMap() {
			keys = n.Fields("an outcome", outcomeKeys()...)
		}
		all = append(all, s.parseOutcome(n, keys))
	}
	return all
}

// parseOutcome reads the step's next outcome. One with no "at" has the time of the one before it.
func (s *step) parseOutcome(n input.Node, keys map[string]input.Node) *outcome {
	status := strings.ToUpper(keys["status"].OneOf("succeeded", "failed", "undone"))
	s.reportedAt = cmp.Or(parseTime(keys["at"]), s.reportedAt)
	return &outcome{n.Place(), s, &preceptv1.ReportOutcomeRequest{
		Status: preceptv1.OutcomeStatus(preceptv1.OutcomeStatus_value["OUTCOME_STATUS_"+status]),
		Record: nonBlank(keys["record"]), Cost: nonBlank(keys["cost"]), At: s.reportedAt,
	}}
}

// parseLateOutcome reads an item of "after" that reports on an ALLOW from further back.
func (c *testCase) parseLateOutcome(n input.Node) *outcome {
	keys := n.Fields("an outcome", outcomeKeys("outcome_of!")...)
	return c.allowNamed(keys["outcome_of"]).parseOutcome(n, keys)
}

func (o *outcome) run(ctx context.Context, t *runState) error {
	o.request.DecisionId = t.decisions[o.of]
	_, err := t.ReportOutcome(ctx, tenant.Admin(), o.request)
	return withPlace(o.place, err)
}

func (s *step) reportOutcomes(ctx context.Context, t *runState) error {
	for _, o := range s.outcomes {
		if err := o.run(ctx, t); err != nil {
			return err
		}
	}
	return nil
}
