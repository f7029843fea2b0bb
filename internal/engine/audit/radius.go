package audit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxUnknownActions   = 100        // the latest of one agent's actions that the schema lacks are listed by name
	otherUnknownActions = "(others)" // stands for the rest of them
)

// A Holder is a grant in force that may propose actions.
type Holder struct {
	HasAction func(*schema.Action) bool
	// Shared marks a grant to many of an OIDC provider's subjects. Each asks under a name of its own, "issuer|subject".
	Shared bool
	// IfActive leaves it out of the report if it has made no request.
	IfActive bool
}

// An agentUsage is what one agent has asked for.
type agentUsage struct {
	grants              map[string]bool // the names of its holders
	granted, notGranted actionUses
	unknownActions      int
}

type actionUses map[string]*preceptv1.ActionUse

// A usageCounter counts requests for a blast radius report. It takes the latest first.
type usageCounter struct {
	actions map[string]*schema.Action
	holders map[string]Holder
	shared  map[uint64]string // the name of each shared grant in force, by its revision and those of the grants that it replaced
	agents  map[string]*agentUsage
}

// BlastRadius compares what each holder may propose with what it has asked for since a time. only may name one agent.
// An action counts as used if the request's credential had it, and otherwise as lacked.
func (a *Auditor) BlastRadius(
	ctx context.Context, holders map[string]Holder, only string, since value.Instant,
) (*preceptv1.GetBlastRadiusResponse, error) {
	view := a.Graph.Head()
	shared, err := a.sharedGrants(ctx, holders)
	if err != nil {
		return nil, err
	}
	c := &usageCounter{actions: view.Definitions().Schema.Actions, holders: holders, shared: shared, agents: map[string]*agentUsage{}}
	for name, h := range holders {
		if !h.IfActive || name == only {
			c.agent(name, name)
		}
	}
	for rec, err := range a.latestFirst(ctx, view.Revision(), only, holders[only].Shared) {
		if err != nil {
			return nil, err
		} else if rec.Label == record.LabelPersonal {
			continue
		}
		e, _, err := record.DecodeEntry(rec)
		if err != nil {
			return nil, err
		} else if value.Instant(e.GetTime()) < since {
			break
		} else if record.IsAttempt(e.GetDecision()) {
			c.count(e)
		}
	}
	res := &preceptv1.GetBlastRadiusResponse{Since: timestampOf(since)}
	for _, name := range slices.Sorted(maps.Keys(c.agents)) {
		if only == "" || only == name {
			res.Agents = append(res.Agents, c.report(name))
		}
	}
	if only != "" && len(res.GetAgents()) == 0 {
		return nil, fmt.Errorf("agent %s: %w%s", input.Quote(only), ErrNotFound,
			cmp.Or(input.HintFromKeys(only, holders), "; name one that has a grant, or leave it out"))
	}
	return res, nil
}

// latestFirst yields the log from head down: all of it, or only one agent's decisions if a link finds those.
func (a *Auditor) latestFirst(ctx context.Context, head uint64, agent string, shared bool) iter.Seq2[store.Record, error] {
	if schema.CheckID(agent) == nil && !shared {
		return a.Store.Linked(ctx, record.LinkAbout, record.NodeTarget("Agent/"+agent), store.Range{To: record.Order(head + 1), Reverse: true})
	}
	all := record.EntryRange(1, head)
	all.Reverse = true
	return a.Store.Scan(ctx, all)
}

func (a *Auditor) sharedGrants(ctx context.Context, holders map[string]Holder) (map[uint64]string, error) {
	names := map[uint64]string{}
	if !slices.ContainsFunc(slices.Collect(maps.Values(holders)), func(h Holder) bool { return h.Shared }) {
		return names, nil
	}
	for e, err := range record.LinkedEntries(ctx, a.Store, record.LinkConfig, record.TenantTarget, store.Range{}) {
		if err != nil {
			return nil, err
		} else if t := e.GetToken(); t.GetOidc() != nil && holders[t.GetName()].Shared {
			names[e.GetRevision()] = t.GetName()
		}
	}
	return names, nil
}

// agent returns an agent's usage, and notes a grant that it holds.
func (c *usageCounter) agent(name, grant string) *agentUsage {
	if c.agents[name] == nil {
		c.agents[name] = &agentUsage{grants: map[string]bool{}, granted: actionUses{}, notGranted: actionUses{}}
	}
	c.agents[name].grants[grant] = true
	return c.agents[name]
}

// count counts a request for its agent, and for each shared grant that it rested on.
func (c *usageCounter) count(e *record.Entry) {
	caller := e.GetDecision().GetCaller()
	var own *agentUsage
	if _, held := c.holders[caller.GetAgent()]; held {
		own = c.agent(caller.GetAgent(), caller.GetAgent())
	} else if strings.Contains(caller.GetAgent(), "|") {
		for _, revision := range caller.GetGrants() {
			if grant, isShared := c.shared[revision]; isShared {
				own = c.agent(caller.GetAgent(), grant)
				c.add(c.agent(grant, grant), e)
			}
		}
	}
	if own != nil {
		c.add(own, e)
	}
}

func (c *usageCounter) add(to *agentUsage, e *record.Entry) {
	d := e.GetDecision()
	name, granted := d.GetRequest().GetAction(), d.GetCaller().GetActions()
	list := to.notGranted
	unknown := slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool { return r.GetCode() == storedv1.Code_CODE_UNKNOWN_ACTION })
	switch {
	case !unknown && (slices.Contains(granted, name) || slices.Contains(granted, "*")):
		list = to.granted
	case c.actions[name] != nil || list[name] != nil:
	case to.unknownActions < maxUnknownActions:
		to.unknownActions++
	default:
		name = otherUnknownActions
	}
	if list[name] == nil {
		list[name] = c.use(name)
		list[name].LastAt = timestampOf(value.Instant(e.GetTime()))
	}
	list[name].Requests++
	if record.IsCountedAllow(d) {
		list[name].Allowed++
	}
}

func (c *usageCounter) use(name string) *preceptv1.ActionUse {
	use := &preceptv1.ActionUse{Action: name}
	if action := c.actions[name]; action != nil {
		use.Effect = action.Effect
	}
	return use
}

func (c *usageCounter) report(name string) *preceptv1.AgentReach {
	agent := c.agents[name]
	out := &preceptv1.AgentReach{Agent: name}
	grants := slices.Collect(maps.Keys(agent.grants))
	for _, action := range slices.Sorted(maps.Keys(c.actions)) {
		switch {
		case !slices.ContainsFunc(grants, func(g string) bool { return c.holders[g].HasAction(c.actions[action]) }):
		case agent.granted[action] != nil:
			out.Used = append(out.Used, agent.granted[action])
		default:
			out.Unused = append(out.Unused, c.use(action))
		}
	}
	for _, action := range slices.Sorted(maps.Keys(agent.notGranted)) {
		out.Lacked = append(out.Lacked, agent.notGranted[action])
	}
	return out
}
