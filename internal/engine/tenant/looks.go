package tenant

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ListLooks returns a page of the calls that gave somebody personal values, newest first.
func (t *Tenant) ListLooks(ctx context.Context, _ *Caller, req *preceptv1.ListLooksRequest) (*preceptv1.ListLooksResponse, error) {
	return afterCatchUp(ctx, t, t.auditor.Looks, req)
}

// recordLook writes to the log that a response gives its caller personal values, if it does. Without that entry, the response may not leave.
func (t *Tenant) recordLook(ctx context.Context, caller *Caller, req, res proto.Message) error {
	if t.offline || !caller.Is(access.Analyst, access.Reviewer) { // for any other role they are masked
		return nil
	} else if page, isBackup := res.(*preceptv1.ExportRecordsResponse); isBackup {
		return t.recordBackupPage(ctx, caller, page)
	}
	look, err := t.lookIn(ctx, caller, req, res)
	if look == nil {
		return err
	}
	look.Method = strings.TrimSuffix(string(req.ProtoReflect().Descriptor().Name()), "Request")
	if look.GetExport() {
		return t.writer.RecordLook(ctx, caller, look)
	}
	seen := seenBy{actor: caller.GetName(), isList: strings.HasPrefix(look.GetMethod(), "List")}
	look.DecisionIds = t.recentLooks.without(seen, look.GetDecisionIds(), t.ledger.Now())
	look.Nodes = t.recentLooks.without(seen, look.GetNodes(), t.ledger.Now())
	subjects := slices.Concat(look.GetDecisionIds(), look.GetNodes())
	if len(subjects) == 0 {
		return nil
	} else if err := t.writer.RecordLook(ctx, caller, look); err != nil {
		return err
	}
	t.recentLooks.add(seen, subjects, t.ledger.Now())
	return nil
}

// lookIn returns whose personal values a response has, or nil.
func (t *Tenant) lookIn(ctx context.Context, caller *Caller, req, res proto.Message) (*storedv1.Look, error) {
	look := &storedv1.Look{}
	switch req := req.(type) {
	case *preceptv1.ValidateActionRequest, *preceptv1.ValidateActionsRequest, *preceptv1.ValidatePlanRequest, *preceptv1.RedeemRequest:
		return nil, nil // the decision's own entry names its caller, and all that it read
	case *preceptv1.ExportDecisionRequest:
		if res.(*preceptv1.ExportDecisionResponse).GetContents().GetPersonalValues() > 0 {
			return &storedv1.Look{Export: true, DecisionIds: []string{req.GetDecisionId()}}, nil
		}
		return nil, nil
	case *preceptv1.ListDecisionsRequest:
		look.Export = req.GetExport()
	case *preceptv1.ExplainDecisionRequest: // it quotes the values in the trace, and does not mark them
		explained, err := t.GetDecision(ctx, caller, &preceptv1.GetDecisionRequest{DecisionId: req.GetDecisionId()})
		if err != nil {
			return nil, err
		}
		addPersonal(look, explained)
	}
	addPersonal(look, res)
	look.DecisionIds = slices.Compact(slices.Sorted(slices.Values(look.GetDecisionIds())))
	look.Nodes = slices.Compact(slices.Sorted(slices.Values(look.GetNodes())))
	if len(look.GetDecisionIds())+len(look.GetNodes()) == 0 {
		return nil, nil
	}
	return look, nil
}

// addPersonal adds each decision in a message that has a personal value, and the node of each other fact that has one.
func addPersonal(look *storedv1.Look, m proto.Message) {
	isPersonal := func(p *preceptv1.Property) bool { return p.GetPersonal() && p.GetJson() != "" }
	var within string // the id of the decision that the walk is in
	enter := func(path protopath.Values) error {
		var node string
		switch part := lastMessage(path).(type) {
		case *preceptv1.Decision:
			within = part.GetDecisionId()
			if !part.GetPersonal() {
				return nil
			}
		case *preceptv1.FieldChange:
			if !part.GetPersonal() || part.GetValueJson() == "" {
				return nil
			}
		case *preceptv1.Fact:
			if !slices.ContainsFunc(part.GetProps(), isPersonal) {
				return nil
			}
			node = part.GetNode()
		default:
			return nil
		}
		if within != "" {
			look.DecisionIds = append(look.DecisionIds, within)
		} else if node != "" {
			look.Nodes = append(look.Nodes, node)
		}
		return nil
	}
	leave := func(path protopath.Values) error {
		if _, isDecision := lastMessage(path).(*preceptv1.Decision); isDecision {
			within = ""
		}
		return nil
	}
	_ = protorange.Options{}.Range(m.ProtoReflect(), enter, leave) // neither fails
}

// lastMessage returns the message that a path ends at, or nil.
func lastMessage(path protopath.Values) proto.Message {
	if m, isMessage := path.Index(-1).Value.Interface().(protoreflect.Message); isMessage {
		return m.Interface()
	}
	return nil
}

// recentLooks keeps one page's several calls, or a list that refreshes itself, from being recorded again and again.
// The zero value is ready to use.
type recentLooks struct {
	mu       sync.Mutex
	since    value.Instant
	subjects map[seenBy]bool
}

// A seenBy is a decision or a node that someone was shown. A row in a list is less than its trace, and so counts apart.
type seenBy struct {
	actor, subject string
	isList         bool
}

// without returns the subjects whose look has not been recorded lately.
func (r *recentLooks) without(seen seenBy, subjects []string, now value.Instant) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetOld(now)
	return slices.DeleteFunc(subjects, func(subject string) bool { return r.subjects[seenBy{seen.actor, subject, seen.isList}] })
}

func (r *recentLooks) add(seen seenBy, subjects []string, now value.Instant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetOld(now)
	for _, subject := range subjects {
		r.subjects[seenBy{seen.actor, subject, seen.isList}] = true
	}
}

func (r *recentLooks) forgetOld(now value.Instant) {
	const keptFor, maxKept = 5 * time.Minute, 50_000
	if r.subjects == nil || now >= r.since.Add(keptFor) || len(r.subjects) > maxKept {
		r.since, r.subjects = now, map[seenBy]bool{}
	}
}
