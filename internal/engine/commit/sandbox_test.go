package commit_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A sandboxes is a tenant in which the agent coder may start sandboxes.
type sandboxes struct {
	*tenanttest.Tenant
	t     *testing.T
	coder *tenant.Caller
}

func newSandboxes(t *testing.T) sandboxes {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(`actions: {sandbox.start: {effect: read}, other: {effect: read}}`, `{policy: all, version: 1, permits: [sandbox.start, other]}`)
	return sandboxes{tt, t, tt.Agent("coder", "*")}
}

func (s sandboxes) task(id string) *tenant.Caller {
	res, err := s.CreateTaskCredential(s.t.Context(), s.coder, &preceptv1.CreateTaskCredentialRequest{Task: id, Actions: []string{"*"}})
	if err != nil {
		s.t.Fatal(err)
	}
	return s.Recognise(res.GetToken())
}

func (s sandboxes) allowed(by *tenant.Caller, action string) string {
	res, err := s.ValidateAction(s.t.Context(), by, &preceptv1.ValidateActionRequest{Action: action})
	if res.GetVerdict() != tenanttest.Allow {
		s.t.Fatal(res, err)
	}
	return res.GetDecisionId()
}

func (s sandboxes) setSwitch(kind, target string, stop bool) {
	req := &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: kind, Target: target, Stop: stop}}
	if _, err := s.SetSwitch(s.t.Context(), tenant.Admin(), req); err != nil {
		s.t.Fatal(err)
	}
}

func TestASandboxLearnsOfEveryStopSinceItsCredential(t *testing.T) {
	for kind, target := range map[string]string{"tenant": "", "agent": "coder", "task": "t1", "action": "sandbox.start"} {
		s := newSandboxes(t)
		replica := tenanttest.Open(t, s.Store, "2026-06-01")
		expect := func(when string, by *tenant.Caller, stopped bool) {
			if err := replica.Authorize(t.Context(), by, "WhoAmI"); err != nil {
				t.Fatal(err)
			}
			res, err := replica.WhoAmI(t.Context(), by, &preceptv1.WhoAmIRequest{Action: "sandbox.start"})
			if err != nil || res.StopReason == nil || strings.Contains(res.GetStopReason(), kind+" was stopped") != stopped {
				t.Errorf("%s, %s: %v %v", kind, when, res, err)
			}
		}
		running := s.task("t1")
		s.setSwitch("task", "t2", true)
		s.setSwitch("action", "other", true)
		expect("before", running, false)
		s.setSwitch(kind, target, true)
		expect("stopped", running, true)
		s.setSwitch(kind, target, false)
		expect("resumed", running, true)
		expect("a new credential", s.task("t1"), false)
		expect("the agent's own token", s.coder, false)
	}
}

func TestAnAgentReportsOnlyItsOwnSandboxsEnd(t *testing.T) {
	s := newSandboxes(t)
	ours, sibling := s.task("t1"), s.task("t2")
	start, siblings, other := s.allowed(ours, "sandbox.start"), s.allowed(sibling, "sandbox.start"), s.allowed(ours, "other")
	s.setSwitch("agent", "coder", true)
	type report = preceptv1.ReportOutcomeRequest
	for i, c := range []struct {
		by   *tenant.Caller
		req  *report
		want codes.Code
	}{
		{ours, &report{DecisionId: start, Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED}, codes.PermissionDenied},
		{ours, &report{DecisionId: start, Status: undone}, codes.PermissionDenied},
		{ours, &report{DecisionId: start, Status: succeeded, Cost: "0 USD"}, codes.PermissionDenied},
		{ours, &report{DecisionId: start, Status: succeeded, Record: "r"}, codes.PermissionDenied},
		{ours, &report{DecisionId: start, Status: succeeded, At: timestamppb.Now()}, codes.PermissionDenied},
		{ours, &report{DecisionId: other, Status: succeeded}, codes.PermissionDenied},
		{ours, &report{DecisionId: siblings, Status: succeeded}, codes.PermissionDenied},
		{ours, &report{DecisionId: "999-00000000", Status: succeeded}, codes.PermissionDenied},
		{s.Agent("stranger", "*"), &report{DecisionId: start, Status: succeeded}, codes.PermissionDenied},
		{ours, &report{DecisionId: start, Status: succeeded, Ending: "\x1b[2J"}, codes.InvalidArgument},
		{ours, &report{DecisionId: start, Status: succeeded, Ending: "stopped"}, codes.OK},
		{ours, &report{DecisionId: start, Status: succeeded, Ending: "stopped"}, codes.OK},
		{ours, &report{DecisionId: start, Status: succeeded, Ending: "exit code 0"}, codes.AlreadyExists},
		{s.coder, &report{DecisionId: siblings, Status: succeeded, Ending: "revoked"}, codes.OK},
	} {
		res, err := s.ReportOutcome(t.Context(), c.by, c.req)
		if tenant.Code(err) != c.want || err == nil && res.GetOutcome().GetEnding() != c.req.GetEnding() {
			t.Errorf("%d: got %v %v, want %s", i, res, err, c.want)
		}
	}
}
