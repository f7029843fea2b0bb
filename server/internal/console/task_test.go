package console_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestATasksStepsAreInOrder(t *testing.T) {
	s := emptyShop(t)
	s.Pack(`actions: {sandbox.start: {effect: read}, net.connect: {effect: read, args: {host: string}}}`,
		`{policy: net, version: 1, permits: [sandbox.start, net.connect]}`)
	agent := s.Agent("coder", "*")
	taskOf := func(id string) *tenant.Caller {
		return s.Recognise(must(t, s.CreateTaskCredential, agent, &v1.CreateTaskCredentialRequest{Task: id, Actions: []string{"*"}}).GetToken())
	}
	ask := func(by *tenant.Caller, action, args string) string {
		return must(t, s.ValidateAction, by, &v1.ValidateActionRequest{Action: action, ArgsJson: args}).GetDecisionId()
	}
	ours, other := taskOf("ci/7"), taskOf("ci/8")
	want := []string{ask(ours, "sandbox.start", "{}"), ask(ours, "net.connect", `{"host":`+inJSON(hostile)+`}`), ask(ours, "net.connect", `{"port":1}`)}
	ask(other, "net.connect", `{"host":"other.test"}`)
	must(t, s.SetSwitch, tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "task", Target: "ci/7", Stop: true}})
	want = append(want, ask(ours, "net.connect", `{"host":"stopped.test"}`))
	must(t, s.ReportOutcome, ours, &v1.ReportOutcomeRequest{DecisionId: want[0], Status: v1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Ending: "<script>x()</script>"})
	want = append(want, ask(ours, "net.connect", `{"host":"late.test"}`))

	v := openAsAdmin(s)
	page := v.get(v.get("decisions/"+want[1]).link("task?id=")).is(200, "The sandbox ended", "<script>x()")
	if got := page.decisions(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if end := strings.Index(page.body, "The sandbox ended"); end < strings.Index(page.body, "stopped.test") || end > strings.Index(page.body, "late.test") {
		t.Error("the end is out of order")
	}
	if obeyed.MatchString(page.body) || strings.Count(page.body, "<script") != 1 {
		t.Error("a step's text is markup")
	}
	v.get("task?id=nobody").is(200, "No decision of this task")
	v.get("task").is(400, "Name the task")
}
