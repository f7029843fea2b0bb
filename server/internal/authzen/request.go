package authzen

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

type evaluation struct {
	Subject  *entity         `json:"subject"`
	Action   *action         `json:"action"`
	Resource *entity         `json:"resource"`
	Context  *requestContext `json:"context"`
}

// properties keep their text, so that no number passes through a float.
type properties map[string]jsontext.Value

type entity struct {
	Type       string     `json:"type"`
	ID         string     `json:"id"`
	Properties properties `json:"properties"`
}

type action struct {
	Name       string     `json:"name"`
	Properties properties `json:"properties"`
}

// requestContext is the part of a request's context that Precept reads.
type requestContext struct {
	IdempotencyKey string   `json:"idempotency_key"`
	ReviewID       string   `json:"review_id"`
	DryRun         bool     `json:"dry_run"`
	WantPermit     bool     `json:"want_permit"`
	Obligations    []string `json:"obligations"` // that the caller meets
}

// meansToAct reports whether a request has what only a gateway that runs the action needs.
func (rc requestContext) meansToAct() bool {
	return rc.IdempotencyKey != "" || rc.ReviewID != "" || rc.WantPermit
}

func (e evaluation) withDefaults(defaults evaluation) evaluation {
	return evaluation{
		cmp.Or(e.Subject, defaults.Subject), cmp.Or(e.Action, defaults.Action),
		cmp.Or(e.Resource, defaults.Resource), cmp.Or(e.Context, defaults.Context),
	}
}

// size returns about how many bytes the evaluation would have as a request.
func (e evaluation) size() int {
	subject, resource := cmp.Or(e.Subject, &entity{}), cmp.Or(e.Resource, &entity{})
	a, t := cmp.Or(e.Action, &action{}), cmp.Or(e.Context, &requestContext{})
	n := len(subject.Type) + len(subject.ID) + len(resource.Type) + len(resource.ID) + len(a.Name) + len(t.IdempotencyKey) + len(t.ReviewID)
	for _, p := range []properties{a.Properties, resource.Properties} {
		for name, v := range p {
			n += len(`"":,`) + len(name) + len(v)
		}
	}
	return n
}

func (e evaluation) request(s *schema.Schema, agent string) (*preceptv1.ValidateActionRequest, error) {
	if err := cmp.Or(e.Subject.check("subject"), e.Action.check(), e.Resource.check("resource")); err != nil {
		return nil, err
	}
	principal, err := e.Subject.principal(s, agent)
	if err != nil {
		return nil, err
	}
	args, err := e.args(s)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(args, json.Deterministic(true))
	rc := cmp.Or(e.Context, &requestContext{})
	return &preceptv1.ValidateActionRequest{
		Action: e.Action.Name, ArgsJson: string(text), Principal: principal, OmitTrace: true,
		IdempotencyKey: rc.IdempotencyKey, ReviewId: rc.ReviewID, DryRun: rc.DryRun, WantPermit: rc.WantPermit,
	}, err
}

func (a *action) check() error {
	if a == nil || a.Name == "" {
		return input.Errorf("action: give its name")
	}
	return nil
}

func (e *entity) check(member string) error {
	if e == nil || e.Type == "" || e.ID == "" {
		return input.Errorf("%s: give its type and its id", member)
	}
	return nil
}

// fitting returns the arguments that take a node of the entity's type.
func (e *entity) fitting(s *schema.Schema, args []*schema.Field) []*schema.Field {
	typ := e.nodeType(s)
	return slices.DeleteFunc(slices.Clone(args), func(f *schema.Field) bool { return typ == "" || !f.Type.Admits(typ) })
}

// nodeType returns the schema's spelling of an entity's type, or nothing. Gateways mostly write types in lower case.
func (e *entity) nodeType(s *schema.Schema) string {
	if s.Nodes[e.Type] != nil {
		return e.Type
	}
	alike := slices.DeleteFunc(slices.Collect(maps.Keys(s.Nodes)), func(name string) bool { return !strings.EqualFold(name, e.Type) })
	if len(alike) != 1 {
		return ""
	}
	return alike[0]
}

// principal returns whom a subject stands for. The agent itself always comes from the token.
func (e *entity) principal(s *schema.Schema, agent string) (string, error) {
	switch typ := e.nodeType(s); {
	case strings.EqualFold(e.Type, "agent") && e.ID != agent:
		return "", input.Errorf("subject: the token is that of the agent %s, not of %s; send that agent's own", agent, input.Quote(e.ID))
	case strings.EqualFold(e.Type, "agent"), s.Principal == nil:
		return "", nil
	case typ != "":
		return typ + "/" + e.ID, nil
	case strings.EqualFold(e.Type, "user") && len(s.Principal.Nodes) == 1:
		return s.Principal.Nodes[0].Name + "/" + e.ID, nil
	}
	return "", input.Errorf("subject: %s is no type of principal; write %s, or agent", input.Quote(e.Type), strings.ReplaceAll(s.Principal.Name, "|", " or "))
}

// args returns the action's properties, with the resource and those of its properties that the action declares.
// A resource that fits no argument is added under its type's name, to be refused: it must not be ignored.
func (e evaluation) args(s *schema.Schema) (properties, error) {
	args := properties{}
	declared := &schema.Type{}
	if a := s.Actions[e.Action.Name]; a != nil {
		declared = a.Args
	}
	maps.Copy(args, e.Action.Properties)
	for _, f := range declared.Fields {
		if v := e.Resource.Properties[f.Name]; v != nil {
			if err := args.add(f.Name, v); err != nil {
				return nil, err
			}
		}
	}
	if e.Resource.Type == "tool" && e.Resource.ID == e.Action.Name {
		return args, nil
	}
	name, id := e.Resource.Type, e.Resource.ID
	if fitting := e.Resource.fitting(s, declared.Fields); len(fitting) > 0 {
		id = e.Resource.nodeType(s) + "/" + id
		if slices.ContainsFunc(fitting, func(f *schema.Field) bool { return args.refersTo(s, f, id) }) {
			return args, nil
		}
		unset := slices.DeleteFunc(fitting, func(f *schema.Field) bool { return args[f.Name] != nil })
		if len(unset) != 1 {
			return nil, input.Errorf("resource: cannot tell which argument %s is; "+
				"give it in action.properties too, or leave out just the one that it is", input.Quote(id))
		}
		name = unset[0].Name
	}
	text, err := jsontext.AppendQuote(nil, id)
	return args, cmp.Or(err, args.add(name, text))
}

func (p properties) add(name string, v jsontext.Value) error {
	if p[name] != nil && record.CanonicalJSON(string(p[name])) != record.CanonicalJSON(string(v)) {
		return input.Errorf("resource: it gives the argument %s another value than action.properties does; make them agree", input.Quote(name))
	}
	p[name] = v
	return nil
}

// refersTo reports whether an argument refers to the given node.
func (p properties) refersTo(s *schema.Schema, f *schema.Field, node string) bool {
	var text string
	if json.Unmarshal(p[f.Name], &text) != nil {
		text = string(p[f.Name]) // an id may be written as a number
	}
	ref, err := s.ParseRef(text, f.Type)
	return err == nil && string(ref) == node
}
