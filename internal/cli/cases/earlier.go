package cases

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func isGiven(n input.Node) bool {
	for key := range n.Entries() {
		if key.String() == "given" {
			return true
		}
	}
	return false
}

// parseGiven reads an earlier decision that is taken as given and not decided again, since its facts or policies may be gone.
func parseGiven(n input.Node, s *schema.Schema) step {
	keys := n.Fields("a given decision", "given!", "action!", "at!", "about!", "args", "args_json", "agent", "task", "outcome")
	if keys["given"].OneOf("allow", "deny", "review") != "allow" && keys["outcome"].IsSet() {
		keys["outcome"].Errorf(`outcome goes only with "given: allow"; write that, or remove it`)
	}
	st := parseStep(n, keys, s)
	st.given = storedv1.Verdict(storedv1.Verdict_value[verdictPrefix+strings.ToUpper(keys["given"].String())])
	for _, node := range keys["about"].List() {
		st.about = append(st.about, nonBlank(node))
	}
	return st
}

func (s step) assume(ctx context.Context, t *runState) error {
	id, err := t.Assume(ctx, s.caller(), s.request, s.given, s.about)
	if err != nil {
		return withPlace(s.place, err)
	}
	return s.reportOutcomes(ctx, t, id)
}

// An outcome is what an executor reports of an earlier ALLOW.
type outcome struct {
	place   *storedv1.Place
	request *preceptv1.ReportOutcomeRequest
}

// parseOutcomes takes a status, a mapping, or a list of those. One with no "at" has the time of the one before it.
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

func (s step) reportOutcomes(ctx context.Context, t *runState, decisionID string) error {
	for _, o := range s.outcomes {
		o.request.DecisionId = decisionID
		if _, err := t.ReportOutcome(ctx, tenant.Admin(), o.request); err != nil {
			return withPlace(o.place, err)
		}
	}
	return nil
}
