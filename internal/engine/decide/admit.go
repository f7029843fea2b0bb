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
	maxNodes   = 1000 // that one request may name
	maxMissing = 10   // of them that a refusal lists
)

// An admission is as much of a request as could be read.
type admission struct {
	inputs rules.Inputs
	nodes  []string // to link the decision to

	public     bool   // the arguments have been read, and no part of them is personal
	hasText    bool   // some part of them is free text
	publicArgs string // what outlives their erasure, if they have been read and any part can be erased
}

// recorded returns a request as it is recorded, which is mostly as it came.
func (a *admission) recorded(r *storedv1.Request) *storedv1.Request {
	if args := r.GetArgs(); a.public && !a.hasText && !args.GetPersonal() && args.GetSeal() == nil && r.GetPublicArgs() == "" {
		return r
	}
	return &storedv1.Request{
		Action: r.GetAction(), Args: &storedv1.Value{Text: r.GetArgs().GetText(), Personal: !a.public, Erasable: a.public && a.hasText}, PublicArgs: a.publicArgs,
		Principal: r.GetPrincipal(), DryRun: r.GetDryRun(), IdempotencyKey: r.GetIdempotencyKey(), AttemptId: r.GetAttemptId(),
	}
}

// divide finds which parts of valid arguments can be erased.
func (a *admission) divide(action *schema.Action, args *value.Map) {
	a.public = !action.Args.HoldsPersonal()
	if !a.public || action.Args.HoldsText() {
		a.publicArgs, a.hasText = action.Lasting(args)
	}
	if a.public && !a.hasText {
		a.publicArgs = ""
	}
}

func appendRefs(nodes []string, refs []value.Ref) []string {
	for _, ref := range refs {
		nodes = append(nodes, string(ref))
	}
	return nodes
}

func refusal(code storedv1.Code, format string, args ...any) []*storedv1.Reason {
	return []*storedv1.Reason{{Code: code, Message: &storedv1.Value{Text: fmt.Sprintf(format, args...)}}}
}

// admit makes the checks that come before any policy, apart from refusing a caller that is barred.
// plan is nil for an unknown action. The nodes are appended to room.
func admit(reader *graph.Reader, plan *rules.Plan, request *storedv1.Request, caller *storedv1.Caller, room []string) (a admission, refusals []*storedv1.Reason) {
	a.nodes = room
	// The decision on a caller with no standing is linked to no node that it names, so it fills nobody else's attempts.
	barred := caller.GetRefusal().GetCode()
	shutOut := barred == storedv1.Code_CODE_STOPPED || barred == storedv1.Code_CODE_NOT_GRANTED
	badPrincipal := a.identify(reader, request.GetPrincipal(), caller, !shutOut)
	switch action := request.GetAction(); {
	case shutOut:
		return a, nil
	case plan == nil:
		return a, refusal(storedv1.Code_CODE_UNKNOWN_ACTION, "The schema has no action %s.", input.Quote(action))
	case !slices.Contains(caller.GetActions(), "*") && !slices.Contains(caller.GetActions(), action):
		return a, refusal(storedv1.Code_CODE_NOT_GRANTED, "The caller was not granted %s.", action)
	case badPrincipal != nil:
		return a, refusal(storedv1.Code_CODE_INVALID_ARGUMENTS, "principal: %v", badPrincipal)
	}

	args, named, err := reader.Schema().ParseArgs(plan.Action, request.GetArgs().GetText())
	if err == nil && len(named) > maxNodes {
		err = fmt.Errorf("args: they name more than %d nodes; split the action", maxNodes)
	}
	for i := 0; err == nil && i < len(named); i++ {
		err = reader.CheckVisible(string(named[i]))
	}
	if err != nil {
		refusals = refusal(storedv1.Code_CODE_INVALID_ARGUMENTS, "%v", err)
		refusals[0].Message.Personal = plan.Action.Args.HoldsPersonal() // it may quote a value that was put in the wrong place
		refusals[0].Message.Erasable = true
		return a, refusals
	}
	a.divide(plan.Action, args)
	if i := slices.IndexFunc(named, func(n value.Ref) bool {
		return n != a.inputs.Principal && !GrantCovers(caller.GetEntities(), string(n))
	}); i >= 0 {
		return a, refusal(storedv1.Code_CODE_NOT_GRANTED, "The caller was not granted %s.", named[i])
	}
	a.inputs.Args, a.nodes = args, appendRefs(a.nodes, named)
	if a.inputs.Principal != "" {
		named = append(named, a.inputs.Principal)
	}
	return a, missing(reader, named)
}

// GrantCovers reports whether a node, or "Type/*", is among the entities of a grant. A grant that names none has all.
func GrantCovers(entities []string, node string) bool {
	return len(entities) == 0 || slices.Contains(entities, node) || slices.Contains(entities, value.Ref(node).Type()+"/*")
}

// identify names the agent, its task and, if its word on that is taken, its principal as nodes.
func (a *admission) identify(reader *graph.Reader, principal string, caller *storedv1.Caller, taken bool) error {
	a.inputs.Agent = value.Ref("Agent/" + caller.GetAgent())
	a.nodes = append(a.nodes, string(a.inputs.Agent))
	if caller.GetTask() != "" {
		a.inputs.Task = value.Ref("Task/" + caller.GetTask())
		a.nodes = append(a.nodes, string(a.inputs.Task))
	}
	s := reader.Schema()
	if principal == "" || !taken {
		return nil
	} else if s.Principal == nil {
		return fmt.Errorf("the schema names no principal type; leave %s out", input.Quote(principal))
	}
	ref, err := s.ParseRef(principal, s.Principal)
	if err == nil {
		err = reader.CheckVisible(principal)
	}
	if err == nil {
		a.inputs.Principal, a.nodes = ref, append(a.nodes, string(ref))
	}
	return err
}

func missing(reader *graph.Reader, refs []value.Ref) (refusals []*storedv1.Reason) {
	nodes := make([]*graph.Node, 0, 4)
	for _, ref := range refs {
		if n := reader.Node(ref); !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	reader.Prefetch(nodes)
	for _, n := range nodes {
		if len(refusals) < maxMissing && !n.Exists() {
			refusals = append(refusals, refusal(storedv1.Code_CODE_UNKNOWN_ENTITY, "%s is not in the graph at this time.", n.Ref)...)
		}
	}
	return refusals
}
