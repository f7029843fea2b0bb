package audit

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Unsettled returns a page of the ALLOWs that have a change which is not settled, oldest first.
func (a *Auditor) Unsettled(ctx context.Context, req *preceptv1.ListUnsettledRequest, now value.Instant) (*preceptv1.ListUnsettledResponse, error) {
	head := a.Graph.Head()
	candidates, err := a.unsettledCandidates(ctx, head, req)
	if err != nil {
		return nil, err
	}
	reader := a.readerOfChanges(ctx, head, now)
	defer reader.Release()
	res, searched := &preceptv1.ListUnsettledResponse{}, 0
	for e, err := range candidates {
		if err != nil {
			return nil, err
		}
		var changes []graph.ChangeStatus
		if d := e.GetDecision(); record.IsCountedAllow(d) &&
			passes(req.GetAction(), d.GetRequest().GetAction()) && passes(req.GetAgent(), d.GetCaller().GetAgent()) {
			changes = reader.ChangesOf(e)
		}
		if reader.Err() != nil {
			return nil, reader.Err()
		}
		wait := waitOf(changes)
		matches := wait != preceptv1.Wait_WAIT_UNSPECIFIED && passes(req.GetWait(), wait) && concerns(req.GetNode(), e, changes)
		if searched == maxSearched || matches && len(res.GetAllows()) == PageSize(req.GetPageSize()) {
			res.NextPageToken = strconv.FormatUint(e.GetRevision(), 10)
			break
		}
		searched++
		if !matches {
			continue
		}
		allow, err := a.describeUnsettled(ctx, reader.Schema(), e, changes, now)
		if err != nil {
			return nil, err
		}
		res.Allows = append(res.Allows, allow)
	}
	return res, nil
}

func (a *Auditor) describeUnsettled(
	ctx context.Context, s *schema.Schema, e *record.Entry, changes []graph.ChangeStatus, now value.Instant,
) (*preceptv1.UnsettledAllow, error) {
	age := max(0, now.Time().Sub(value.Instant(e.GetTime()).Time()))
	allow := &preceptv1.UnsettledAllow{Decision: a.Summary(e), Wait: waitOf(changes), Age: durationpb.New(age)}
	if err := a.AddFollowUps(ctx, e, allow.GetDecision()); err != nil {
		return nil, err
	}
	for _, status := range changes {
		allow.Decision.Changes = append(allow.Decision.Changes, withStatus(fieldChangeOf(status.Change), status))
	}
	allow.Steps = settlingSteps(s, allow, changes)
	return allow, nil
}

// unsettledCandidates checks a request, and returns the decisions to search for its page, oldest first.
func (a *Auditor) unsettledCandidates(
	ctx context.Context, head graph.View, req *preceptv1.ListUnsettledRequest,
) (iter.Seq2[*record.Entry, error], error) {
	actions := head.Definitions().Schema.Actions
	if name := req.GetAction(); name != "" && actions[name] == nil {
		return nil, input.Errorf("action: the schema has no action %s%s", input.Quote(name), input.HintFromKeys(name, actions))
	} else if _, known := preceptv1.Wait_name[int32(req.GetWait())]; !known {
		return nil, input.Errorf("wait: there is no kind %d", req.GetWait())
	} else if req.GetNode() != "" && !strings.Contains(req.GetNode(), "/") {
		return nil, input.Errorf("node: %s has no type; write it as in Order/1001", input.Quote(req.GetNode()))
	}
	first, err := parsePageToken(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	within, err := a.SpanOf(ctx, req.GetSince(), req.GetUntil(), head.Revision())
	if err != nil {
		return nil, err
	}
	within.First = max(within.First, first)
	var lists []iter.Seq2[*record.Entry, error]
	search := func(link, to string, span Span) {
		if !span.IsEmpty() {
			orders := store.Range{From: record.Order(span.First), To: record.Order(span.Last + 1), Limit: maxSearched + 1}
			lists = append(lists, record.LinkedSummaries(ctx, a.Store, link, to, orders))
		}
	}
	changing, lastAltered := actionsWithChanges(head, req.GetAction())
	if req.GetNode() != "" { // an ALLOW is linked to the nodes that it changes, unless its action gained those changes later
		search(record.LinkAbout, record.NodeTarget(req.GetNode()), Span{max(within.First, lastAltered+1), within.Last})
		within.Last = min(within.Last, lastAltered)
	}
	for name := range changing {
		search(record.LinkAction, record.ActionTarget(name), within)
	}
	return record.InLogOrder(lists), nil
}

// actionsWithChanges returns the actions that pass a filter and ever had changes, since an ALLOW keeps those that it
// stored. lastAltered is the last revision at which one of them, already declared, got other changes.
func actionsWithChanges(head graph.View, filter string) (names map[string]bool, lastAltered uint64) {
	names = map[string]bool{}
	for d := head.Definitions(); d.Revision > 0; {
		before := head.At(d.Revision - 1).Definitions()
		for name, is := range d.Schema.Actions {
			if d.Schema == before.Schema || len(is.Changes) == 0 || !passes(filter, name) {
				continue
			}
			names[name] = true
			if was := before.Schema.Actions[name]; lastAltered == 0 && was != nil && !was.ChangesLike(is) {
				lastAltered = d.Revision
			}
		}
		d = before
	}
	return names, lastAltered
}

// waitOf returns what an ALLOW waits for, or zero where all its changes are settled.
func waitOf(changes []graph.ChangeStatus) preceptv1.Wait {
	switch {
	case slices.ContainsFunc(changes, func(s graph.ChangeStatus) bool { return s.State == storedv1.ChangeState_CHANGE_STATE_PENDING }):
		return preceptv1.Wait_WAIT_UNREPORTED
	case slices.ContainsFunc(changes, func(s graph.ChangeStatus) bool { return s.Overdue }):
		return preceptv1.Wait_WAIT_OVERDUE
	case slices.ContainsFunc(changes, isUnsettled):
		return preceptv1.Wait_WAIT_REPORTED
	}
	return preceptv1.Wait_WAIT_UNSPECIFIED
}

// isUnsettled is also true of a change that time has booked, though the source's value never moved.
func isUnsettled(s graph.ChangeStatus) bool {
	return s.Overdue || s.State != storedv1.ChangeState_CHANGE_STATE_BOOKED && s.State != storedv1.ChangeState_CHANGE_STATE_RELEASED
}

// concerns reports whether an ALLOW is linked to a node, changes it, or gives it an edge. The empty node matches all.
func concerns(node string, e *record.Entry, changes []graph.ChangeStatus) bool {
	return node == "" || slices.Contains(e.GetDecision().GetAbout(), node) || slices.ContainsFunc(changes, func(s graph.ChangeStatus) bool {
		return s.Change.GetTo() == node || s.Change.GetNode() == node && !creates(s)
	})
}

func creates(s graph.ChangeStatus) bool {
	return s.Change.GetOperation() == storedv1.Operation_OPERATION_CREATE
}

// settlingSteps says what would settle an ALLOW. Its decision must have its outcomes.
func settlingSteps(s *schema.Schema, allow *preceptv1.UnsettledAllow, changes []graph.ChangeStatus) (steps []*preceptv1.SettlingStep) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(s graph.ChangeStatus) bool { return !isUnsettled(s) })
	d := allow.GetDecision()
	add := func(applies bool, when, command string) {
		if applies {
			steps = append(steps, &preceptv1.SettlingStep{When: when, Command: command})
		}
	}
	report := "precept outcome " + d.GetDecisionId()
	hasRecord := slices.ContainsFunc(d.GetOutcomes(), func(o *preceptv1.Outcome) bool { return o.GetRecord() != "" })
	lacksRecord := slices.ContainsFunc(changes, creates) && !hasRecord
	if allow.GetWait() == preceptv1.Wait_WAIT_UNREPORTED {
		add(!lacksRecord, "if it ran", report+" succeeded")
		add(lacksRecord, "if it ran", report+" succeeded --record RECORD_ID")
		add(true, "if it surely did not", report+" failed")
		return steps
	}
	sources := cmp.Or(strings.Join(feedersOf(s, changes), " or "), "its source")
	isUndone := slices.ContainsFunc(changes, func(s graph.ChangeStatus) bool { return s.Undone })
	add(true, "once "+sources+" shows it", "precept load FILE --map MAP --as-of EXPORT_TIME")
	add(lacksRecord && !isUndone, "if you know the record that it made", report+" succeeded --record RECORD_ID")
	add(allow.GetWait() == preceptv1.Wait_WAIT_OVERDUE && !isUndone, "if it was reversed", report+" undone")
	return steps
}

// feedersOf returns the names of the sources that feed some changes' fields.
func feedersOf(s *schema.Schema, changes []graph.ChangeStatus) (names []string) {
	for _, status := range changes {
		node := s.Nodes[value.Ref(status.Change.GetNode()).Type()]
		if node == nil || node.Fields[status.Change.GetField()] == nil {
			continue
		}
		for _, source := range node.Fields[status.Change.GetField()].Feeders {
			names = append(names, source.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
