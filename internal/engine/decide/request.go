package decide

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

const (
	maxNodes       = 1000 // that one request may name
	maxNodeReasons = 10   // missing or stale nodes that one decision lists
)

// A parsedRequest is as much of a request as could be parsed.
type parsedRequest struct {
	inputs    rules.Inputs  // the variables of the rules
	nodes     []value.Ref   // its agent, task and principal, and the nodes in its arguments
	allowedAt value.Instant // now or, for a redemption, the time of its permit's ALLOW

	nonPersonal      bool   // the arguments were parsed, and no part of them is personal
	hasFreeText      bool   // some part of them is free text
	argsAfterErasure string // what would be left of them; empty where nothing can be erased
}

// checkRequest makes the checks that come before any policy. plan is nil for an unknown action.
func checkRequest(reader *graph.Reader, plan *rules.ActionPlan, request *storedv1.Request, caller *storedv1.Caller) (parsedRequest, []*storedv1.Reason) {
	var p parsedRequest
	refusals := p.parse(reader, plan, request, caller)
	if refusal := caller.GetRefusal(); refusal != nil { // from the state of the log, such as a kill switch
		refusals = []*storedv1.Reason{refusal}
	}
	return p, refusals
}

func (p *parsedRequest) parse(reader *graph.Reader, plan *rules.ActionPlan, request *storedv1.Request, caller *storedv1.Caller) []*storedv1.Reason {
	p.inputs.Agent = value.Ref("Agent/" + caller.GetAgent())
	p.nodes = append(make([]value.Ref, 0, 4), p.inputs.Agent)
	if caller.GetTask() != "" {
		p.inputs.Task = value.Ref("Task/" + caller.GetTask())
		p.nodes = append(p.nodes, p.inputs.Task)
	}
	if code := caller.GetRefusal().GetCode(); code == storedv1.Code_CODE_STOPPED || code == storedv1.Code_CODE_NOT_GRANTED {
		// Link the decision to no node that such a caller names, or a rule that counts the requests on that node would count it.
		return []*storedv1.Reason{caller.GetRefusal()}
	}

	badPrincipal := p.parsePrincipal(reader, request.GetPrincipal())
	action := request.GetAction()
	switch {
	case plan == nil:
		return reasonf(storedv1.Code_CODE_UNKNOWN_ACTION, "The schema has no action %s.", input.Quote(action))
	case !slices.Contains(caller.GetActions(), "*") && !slices.Contains(caller.GetActions(), action):
		return reasonf(storedv1.Code_CODE_NOT_GRANTED, "The caller was not granted %s.", action)
	case badPrincipal != nil:
		return reasonf(storedv1.Code_CODE_INVALID_ARGUMENTS, "principal: %v", badPrincipal)
	}

	args, named, err := parseArgs(reader, plan.Action, request.GetArgs().GetText())
	if err != nil {
		refusals := reasonf(storedv1.Code_CODE_INVALID_ARGUMENTS, "%v", err)
		refusals[0].Message.Personal = plan.Action.Args.HoldsPersonal() // it may quote a value that was put in the wrong place
		refusals[0].Message.FreeText = true
		return refusals
	}
	p.findErasableParts(plan.Action, args)
	for _, node := range named { // the grant's own principal is checked beforehand, and gives the caller a refusal
		if node != p.inputs.Principal && !GrantCovers(caller.GetEntities(), string(node)) {
			return reasonf(storedv1.Code_CODE_NOT_GRANTED, "The caller was not granted %s.", node)
		}
	}
	p.inputs.Args = args
	p.nodes = append(p.nodes, named...)
	if p.inputs.Principal != "" {
		named = append(named, p.inputs.Principal)
	}
	return missingNodes(reader, named)
}

// GrantCovers reports whether a node, or "Type/*", is among the entities of a grant. A grant that names none covers all.
func GrantCovers(entities []string, node string) bool {
	return len(entities) == 0 || slices.Contains(entities, node) || slices.Contains(entities, value.Ref(node).Type()+"/*")
}

// parsePrincipal takes the id of the node that the agent acts for, which may be empty.
func (p *parsedRequest) parsePrincipal(reader *graph.Reader, principal string) error {
	s := reader.Schema()
	if principal == "" {
		return nil
	} else if s.Principal == nil {
		return fmt.Errorf("the schema names no principal type; leave %s out", input.Quote(principal))
	}
	ref, err := s.ParseRef(principal, s.Principal)
	if err == nil {
		err = reader.CheckNoInvisibleChars(principal)
	}
	if err == nil {
		p.inputs.Principal = ref
		p.nodes = append(p.nodes, ref)
	}
	return err
}

// parseArgs returns a request's arguments, and the nodes that they name.
func parseArgs(reader *graph.Reader, action *schema.Action, json string) (*value.Map, []value.Ref, error) {
	args, named, err := reader.Schema().ParseArgs(action, json)
	if err == nil && len(named) > maxNodes {
		err = fmt.Errorf("args: they name more than %d nodes; split the action", maxNodes)
	}
	for i := 0; err == nil && i < len(named); i++ {
		err = reader.CheckNoInvisibleChars(string(named[i]))
	}
	return args, named, err
}

// missingNodes returns a reason for each node that is not in the graph.
func missingNodes(reader *graph.Reader, refs []value.Ref) (refusals []*storedv1.Reason) {
	nodes := make([]*graph.Node, 0, 4)
	for _, ref := range refs {
		if n := reader.Node(ref); !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	reader.Prefetch(nodes)
	for _, n := range nodes {
		// A stale fact is enough here; see staleNodes. So is a live source that has not answered; see requireAnswers.
		if len(refusals) < maxNodeReasons && !n.Exists() && !n.Existence().IsUnanswered() {
			refusals = append(refusals, reasonf(storedv1.Code_CODE_UNKNOWN_ENTITY, "%s is not in the graph at this time.", n.Ref)...)
		}
	}
	return refusals
}

// findErasableParts notes which parts of valid arguments are personal or free text.
func (p *parsedRequest) findErasableParts(action *schema.Action, args *value.Map) {
	p.nonPersonal = !action.Args.HoldsPersonal()
	if !p.nonPersonal || action.Args.HoldsText() {
		p.argsAfterErasure, p.hasFreeText = action.AfterErasure(args)
	}
	if p.nonPersonal && !p.hasFreeText {
		p.argsAfterErasure = ""
	}
}

// toStore returns the request as it came, with its arguments marked where they can be erased.
// Arguments that could not be parsed are taken to be personal.
func (p *parsedRequest) toStore(r *storedv1.Request) *storedv1.Request {
	needsMarks := !p.nonPersonal || p.hasFreeText
	hasMarks := r.GetArgs().GetPersonal() || r.GetArgs().GetSeal() != nil || r.GetArgsAfterErasure() != "" // as when it is replayed
	if !needsMarks && !hasMarks {
		return r
	}
	return &storedv1.Request{
		Action:           r.GetAction(),
		Args:             &storedv1.Value{Text: r.GetArgs().GetText(), Personal: !p.nonPersonal, FreeText: p.nonPersonal && p.hasFreeText},
		ArgsAfterErasure: p.argsAfterErasure,
		Principal:        r.GetPrincipal(), DryRun: r.GetDryRun(), Step: r.GetStep(),
		IdempotencyKey: r.GetIdempotencyKey(), AttemptId: r.GetAttemptId(), // which tells a client's retries of that key apart
	}
}
