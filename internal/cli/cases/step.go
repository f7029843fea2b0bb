package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/tenant"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	verdictPrefix = "VERDICT_"
	codePrefix    = "REASON_CODE_"
)

// A step is one request, with the answer that it should get and what happens afterwards.
type step struct {
	place        *storedv1.Place
	name         string // an earlier one may have none
	request      *preceptv1.ValidateActionRequest
	agent, task  string
	withApproval bool

	verdict     string   // ALLOW, DENY or REVIEW
	reasons     []string // each a "policy#rule", a policy or a code
	obligations obligations
	review      review
	outcomes    []*outcome             // those that follow at once
	reportedAt  *timestamppb.Timestamp // the time of the last outcome that has been read, or else of the request
}

// A runState is one case's tenant, with what its steps have left for later ones.
type runState struct {
	*tenant.Tenant
	decisions   map[*step]string // the id of each one's decision
	lastReview  string           // the id of the latest REVIEW's case
	reviewers   int              // how many have been made
	ruleResults []ruleResult
}

// requestKeys returns the keys that a case and an earlier request share, after their own.
func requestKeys(own ...string) []string {
	return append(own, "args", "args_json", "principal", "agent", "task", "at", "with_approval", "reasons", "obligations", "approvers", "review", "asks")
}

func parseStep(n input.Node, keys map[string]input.Node, s *schema.Schema) *step {
	st := &step{
		place: n.Place(), name: nonBlank(keys["name"]),
		request: &preceptv1.ValidateActionRequest{Action: keys["action"].String(), Principal: keys["principal"].String(), At: parseTime(keys["at"])},
		agent:   nonBlank(keys["agent"]), task: nonBlank(keys["task"]), withApproval: keys["with_approval"].Bool(),
		verdict: strings.ToUpper(cmp.Or(keys["expect"].OneOf("allow", "deny", "review"), "allow")),
	}
	switch args := keys["args"]; {
	case !args.IsSet():
		st.request.ArgsJson = keys["args_json"].String()
	case keys["args_json"].IsSet():
		keys["args_json"].Errorf("give args or args_json, not both")
	case !args.IsMap():
		args.Errorf(`expected "key: value" lines here; to send any other text, use args_json`)
	default:
		var t *schema.Type
		if action := s.Actions[st.request.GetAction()]; action != nil {
			t = action.Args
		}
		st.request.ArgsJson = toJSON(args, t)
	}
	for _, reason := range keys["reasons"].List() {
		st.reasons = append(st.reasons, nonBlank(reason))
	}
	st.obligations = parseObligations(keys["obligations"])
	st.review = parseReview(keys)
	st.reportedAt = st.request.GetAt()
	st.outcomes = st.parseOutcomes(keys["outcome"])
	st.onlyWith("ALLOW", keys, "obligations", "outcome")
	st.onlyWith("REVIEW", keys, "approvers", "review", "asks", "approved_by", "rejected_by", "confirmed", "declined")
	return st
}

func (s *step) onlyWith(verdict string, keys map[string]input.Node, names ...string) {
	for _, name := range names {
		if keys[name].IsSet() && s.verdict != verdict {
			keys[name].Errorf(`%s goes only with "expect: %s"; write that, or remove it`, name, strings.ToLower(verdict))
		}
	}
}

// parseTime returns nil for a time that was left out.
func parseTime(n input.Node) *timestamppb.Timestamp {
	if !n.IsSet() {
		return nil
	}
	parsed, err := value.ParseInstant(n.String())
	if err != nil || parsed == value.Always {
		n.Errorf("%s is not a time; write a date, or a timestamp such as 2026-03-01T10:00:00Z", input.Quote(n.String()))
	}
	return timestamppb.New(parsed.Time())
}

// send makes the request, and then its review or its outcomes. The problem says how anything differs from what was expected.
func (s *step) send(ctx context.Context, t *runState) (res *preceptv1.ValidateActionResponse, problem string, err error) {
	if s.withApproval {
		s.request.ReviewId = t.lastReview
	}
	if res, err = t.ValidateAction(ctx, s.caller(), s.request); err != nil {
		return nil, "", withPlace(s.place, err)
	}
	t.decisions[s] = res.GetDecisionId()
	t.ruleResults = append(t.ruleResults, ruleResults(res.GetTrace())...)
	if problem = cmp.Or(s.mismatch(res), s.obligations.mismatch(res.GetObligations())); problem != "" {
		return res, problem, nil
	} else if res.GetReviewId() != "" {
		t.lastReview = res.GetReviewId()
		problem, err = s.review.play(ctx, t)
		return res, problem, withPlace(s.place, err)
	}
	return res, "", s.reportOutcomes(ctx, t)
}

// run sends an earlier request.
func (s *step) run(ctx context.Context, t *runState) error {
	res, problem, err := s.send(ctx, t)
	if err == nil && problem != "" {
		return &wrongAnswerError{res, fmt.Sprintf("the earlier request on line %d: %s", s.place.GetLine(), problem)}
	}
	return err
}

// A wrongAnswerError fails a case because an earlier request was not answered as expected.
type wrongAnswerError struct {
	response *preceptv1.ValidateActionResponse
	problem  string
}

func (e *wrongAnswerError) Error() string { return e.problem }

// caller has every right, whatever its name, since a case tests policies and not grants.
func (s *step) caller() *tenant.Caller {
	caller := tenant.Admin()
	caller.Name, caller.Task = cmp.Or(s.agent, caller.GetName()), s.task
	return caller
}

// withPlace gives the tenant's error the place in the case's file that caused it.
func withPlace(place *storedv1.Place, err error) error {
	if e, ok := errors.AsType[*input.Error](err); ok {
		return input.At(place, "%s", e.Message)
	} else if errors.Is(err, commit.ErrState) || errors.Is(err, commit.ErrConflict) {
		return input.At(place, "%v", err)
	}
	return err
}

// mismatch says how a response differs from the one expected, or returns "".
func (s *step) mismatch(res *preceptv1.ValidateActionResponse) string {
	verdict := strings.TrimPrefix(res.GetVerdict().String(), verdictPrefix)
	missing := slices.DeleteFunc(slices.Clone(s.reasons), func(name string) bool {
		return slices.ContainsFunc(res.GetReasons(), func(r *preceptv1.Reason) bool { return isNameOf(name, r) })
	})
	switch {
	case verdict != s.verdict:
		return fmt.Sprintf("expected %s, got %s%s", s.verdict, verdict, describe(res.GetReasons()))
	case len(missing) > 0:
		return fmt.Sprintf("expected %s among the reasons, got %s%s", strings.Join(missing, " and "), verdict, describe(res.GetReasons()))
	}
	return ""
}

// isNameOf reports whether a name is that of a reason's rule, its policy or its code.
func isNameOf(name string, r *preceptv1.Reason) bool {
	policy, _, _ := strings.Cut(r.GetRule(), "#")
	return name == r.GetRule() || name == policy || codePrefix+strings.TrimPrefix(name, codePrefix) == r.GetCode().String()
}

func describe(reasons []*preceptv1.Reason) string {
	var b strings.Builder
	for _, r := range reasons {
		fmt.Fprintf(&b, " [%s: %s]", reasonName(r), r.GetMessage())
	}
	return b.String()
}

// reasonName returns a reason's rule, or its code if it has no rule.
func reasonName(r *preceptv1.Reason) string {
	return cmp.Or(r.GetRule(), strings.TrimPrefix(r.GetCode().String(), codePrefix))
}
