// Package authzen translates OpenID AuthZEN 1.0 evaluations to ValidateActions, and action searches to ListOptions.
// HTTP and authentication are left to the server, and every verdict to the tenant.
package authzen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxExpanded limits the bytes of a batch once each evaluation has its copy of the defaults.
const maxExpanded = 16 << 20

// An Evaluator answers one agent.
type Evaluator struct {
	Agent  string
	Schema *schema.Schema
	Decide func(*preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error)
	// HTTPStatus gives the status of an error within a batch.
	HTTPStatus func(codes.Code) int
}

type batch struct {
	evaluation
	Evaluations []evaluation `json:"evaluations"`
	Options     struct {
		Semantic string `json:"evaluations_semantic"`
	} `json:"options"`
}

type decision struct {
	Decision bool            `json:"decision"`
	Context  decisionContext `json:"context"`
}

type decisionContext struct {
	DecisionID  string       `json:"decision_id,omitempty"`
	Verdict     string       `json:"verdict,omitempty"`
	Reason      string       `json:"reason,omitempty"`
	Reasons     []reason     `json:"reasons,omitempty"`
	ReviewID    string       `json:"review_id,omitempty"`
	Obligations []obligation `json:"obligations,omitempty"`
	Permit      string       `json:"permit,omitempty"`
	DryRun      bool         `json:"dry_run,omitzero"`
	Repeated    bool         `json:"repeated,omitzero"`
	Error       *failure     `json:"error,omitempty"`
}

type reason struct {
	Code      string `json:"code"`
	Rule      string `json:"rule,omitempty"`
	Message   string `json:"message"`
	Remedy    string `json:"remedy,omitempty"`
	Retryable bool   `json:"retryable,omitzero"`
}

type obligation struct {
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
}

type failure struct {
	Status  int    `json:"status"`
	Message string `json:"message"`

	code codes.Code
}

func decode(body []byte, into any) error {
	if err := json.Unmarshal(body, into); err != nil {
		return input.Errorf("the body is not an AuthZEN request: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// One answers the body of an access evaluation.
func (ev Evaluator) One(body []byte) ([]byte, error) {
	var e evaluation
	if err := decode(body, &e); err != nil {
		return nil, err
	}
	return ev.answerOne(e)
}

func (ev Evaluator) answerOne(e evaluation) ([]byte, error) {
	all, err := ev.evaluate([]evaluation{e})
	if err != nil {
		return nil, err
	} else if f := all[0].Context.Error; f != nil {
		return nil, status.Error(f.code, f.Message)
	}
	return json.Marshal(all[0])
}

// Many answers the body of a batch. Each evaluation sees those before it, and those after a short circuit are not made.
func (ev Evaluator) Many(body []byte) ([]byte, error) {
	var b batch
	if err := decode(body, &b); err != nil {
		return nil, err
	}
	step := 1
	stopsAt := b.Options.Semantic == "permit_on_first_permit" // the decision that ends a short circuit
	switch b.Options.Semantic {
	case "", "execute_all":
		step = tenant.MaxBatch
	case "deny_on_first_deny", "permit_on_first_permit":
	default:
		return nil, input.Errorf("options.evaluations_semantic: write execute_all, deny_on_first_deny or permit_on_first_permit")
	}
	if len(b.Evaluations) == 0 {
		return ev.answerOne(b.evaluation)
	} else if len(b.Evaluations) > tenant.MaxBatch {
		return nil, input.Errorf("evaluations: there are %d; send at most %d at a time", len(b.Evaluations), tenant.MaxBatch)
	}
	size := 0
	for i, e := range b.Evaluations {
		b.Evaluations[i] = e.withDefaults(b.evaluation)
		size += b.Evaluations[i].size()
		if size > maxExpanded {
			return nil, input.Errorf("evaluations: with the defaults filled in they are larger than %d bytes; send them in parts", maxExpanded)
		}
		if e.Context == nil && b.Context != nil && b.Context.IdempotencyKey != "" {
			own := *b.Context // or two equal evaluations would count as one
			own.IdempotencyKey = fmt.Sprintf("%s/%d", own.IdempotencyKey, i)
			b.Evaluations[i].Context = &own
		}
	}
	var all []decision
	for chunk := range slices.Chunk(b.Evaluations, step) {
		decided, err := ev.evaluate(chunk)
		if err != nil {
			return nil, err
		}
		all = append(all, decided...)
		if decided[0].Decision == stopsAt {
			break
		}
	}
	return json.Marshal(map[string][]decision{"evaluations": all})
}

func (ev Evaluator) evaluate(all []evaluation) ([]decision, error) {
	decisions := make([]decision, len(all))
	valid := &preceptv1.ValidateActionsRequest{}
	var positions []int // of the valid evaluations, among all
	for i, e := range all {
		if req, err := e.request(ev.Schema, ev.Agent); err != nil {
			decisions[i] = ev.failed(codes.InvalidArgument, err.Error())
		} else {
			valid.Requests = append(valid.Requests, req)
			positions = append(positions, i)
		}
	}
	res, err := ev.Decide(valid)
	for i, result := range res.GetResults() {
		if f := result.GetFailure(); f != nil {
			decisions[positions[i]] = ev.failed(codes.Code(f.GetCode()), f.GetMessage())
		} else {
			decisions[positions[i]] = decisionOf(result.GetResponse(), *cmp.Or(all[positions[i]].Context, &requestContext{}))
		}
	}
	return decisions, err
}

func (ev Evaluator) failed(code codes.Code, message string) decision {
	return decision{Context: decisionContext{Error: &failure{ev.HTTPStatus(code), message, code}}}
}

// decisionOf answers true only for an ALLOW that is not a repeat, and whose conditions the caller
// has said that it meets. Most gateways read nothing but that boolean.
func decisionOf(res *preceptv1.ValidateActionResponse, rc requestContext) decision {
	out := decisionContext{
		DecisionID: res.GetDecisionId(), Verdict: strings.TrimPrefix(res.GetVerdict().String(), "VERDICT_"), ReviewID: res.GetReviewId(),
		DryRun: res.GetDryRun(), Repeated: res.GetRepeated(),
	}
	for _, r := range res.GetReasons() {
		code := strings.TrimPrefix(r.GetCode().String(), "REASON_CODE_")
		out.Reasons = append(out.Reasons, reason{code, r.GetRule(), r.GetMessage(), r.GetRemedy(), r.GetRetryable()})
	}
	for _, o := range res.GetObligations() {
		out.Obligations = append(out.Obligations, obligation{o.GetName(), jsontext.Value(o.GetValueJson())})
		if !slices.Contains(rc.Obligations, o.GetName()) {
			out.Reasons = append(out.Reasons, reason{
				Code: "OBLIGATION_UNMET", Rule: o.GetRule(), Message: fmt.Sprintf("It is allowed only with the obligation %q.", o.GetName()),
				Remedy: "A gateway that meets it lists it in context.obligations.",
			})
		}
	}
	if res.GetRedeemRequired() && !rc.WantPermit {
		out.Reasons = append(out.Reasons, reason{
			Code: "REDEEM_REQUIRED", Message: "It is allowed only once its permit is redeemed.",
			Remedy: "A gateway that redeems permits sets context.want_permit.",
		})
	}
	allows := res.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW
	if allows && res.GetRepeated() {
		out.Reasons = slices.Insert(out.Reasons, 0, reason{
			Code: "REPEATED", Message: "This idempotency key was allowed before, so the action may have run.",
			Remedy: "To run it once more, use a new key.",
		})
	} else if allows && res.GetDryRun() && rc.meansToAct() {
		out.Reasons = append(out.Reasons, reason{
			Code: "DRY_RUN", Message: "A dry run allows nothing, and this request is made as if to act.",
			Remedy: "Leave out dry_run, or else idempotency_key, review_id and want_permit.",
		})
	}
	allowed := allows && len(out.Reasons) == 0
	if allowed {
		out.Permit = res.GetPermit()
	} else if len(out.Reasons) > 0 {
		out.Reason = strings.TrimSpace(out.Reasons[0].Message + " " + out.Reasons[0].Remedy)
	}
	return decision{allowed, out}
}
