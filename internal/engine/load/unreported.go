package load

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

const (
	maxSearchedForUnreported = 1000 // of one action's latest decisions, so that a long history does not slow a load
	maxTimeForPending        = time.Second
	maxUnreportedListed      = 5
)

// unreportedWarnings has a warning for each action whose changes a new schema adds or alters, and
// whose earlier ALLOWs may then have pending changes. It runs without the log's lock.
func (l *Loader) unreportedWarnings(ctx context.Context, view graph.View, s *schema.Schema, policies *rules.PolicySet) (warnings []string, _ error) {
	for _, decl := range s.Decl.GetActions() {
		name := decl.GetName().GetText()
		was, is := view.Definitions().Schema.Actions[name], s.Actions[name]
		if was == nil || len(is.Changes) == 0 || is.ChangesLike(was) {
			continue
		}
		latest := store.Range{To: record.Order(view.Revision() + 1), Reverse: true, Limit: maxSearchedForUnreported + 1}
		decisions, err := logread.Collect(record.LinkedSummaries(ctx, l.Store, record.LinkAction, record.ActionTarget(name), latest))
		if err != nil {
			return nil, err
		}
		isCut := len(decisions) > maxSearchedForUnreported
		allows, err := l.withoutOutcome(ctx, decisions[:min(len(decisions), maxSearchedForUnreported)])
		if err != nil {
			return nil, err
		}
		var ids []string
		for _, e := range slices.Backward(l.stillPending(ctx, view.WithSchema(s), policies, allows)) {
			ids = append(ids, e.ID())
		}
		if len(ids) > 0 || isCut {
			warnings = append(warnings, describeUnreported(name, ids, isCut))
		}
	}
	return warnings, nil
}

// withoutOutcome returns the ALLOWs among some decisions that have no outcome of any status.
func (l *Loader) withoutOutcome(ctx context.Context, decisions []*record.Entry) ([]*record.Entry, error) {
	outcomeKeys := func(e *record.Entry) (keys []string) {
		for status := range storedv1.OutcomeStatus_name {
			keys = append(keys, record.OutcomeKey(e.GetRevision(), storedv1.OutcomeStatus(status)))
		}
		return keys
	}
	allows := slices.DeleteFunc(decisions, func(e *record.Entry) bool { return !record.IsCountedAllow(e.GetDecision()) })
	var keys []string
	for _, e := range allows {
		keys = append(keys, outcomeKeys(e)...)
	}
	pointers, err := logread.Pointers(ctx, l.Store, keys...)
	return slices.DeleteFunc(allows, func(e *record.Entry) bool {
		return slices.ContainsFunc(outcomeKeys(e), func(key string) bool { return pointers[key] > 0 })
	}), err
}

// stillPending returns those of some unreported ALLOWs that have a pending change: others may change nothing, or be booked.
// To tell, the graph works out the changes of every earlier ALLOW. If that cannot be done quickly, all are returned.
func (l *Loader) stillPending(ctx context.Context, view graph.View, policies *rules.PolicySet, allows []*record.Entry) []*record.Entry {
	ctx, cancel := context.WithTimeout(ctx, maxTimeForPending)
	defer cancel()
	reader := view.Reader(ctx, l.Ledger.Now())
	defer reader.Release()
	reader.ApplyChanges(policies)
	isPending := func(s graph.ChangeStatus) bool { return s.State == storedv1.ChangeState_CHANGE_STATE_PENDING }
	var pending []*record.Entry
	for _, e := range allows {
		changes := reader.ChangesOf(e)
		if reader.Err() != nil {
			return allows
		} else if slices.ContainsFunc(changes, isPending) {
			pending = append(pending, e)
		}
	}
	return pending
}

func describeUnreported(action string, ids []string, isCut bool) string {
	text := action + ": its changes apply to its earlier ALLOWs too, and stay pending until their outcomes are reported; "
	if len(ids) > 0 {
		listed := slices.Clone(ids[:min(len(ids), maxUnreportedListed)])
		if len(listed) < len(ids) {
			listed = append(listed, "…")
		}
		text += fmt.Sprintf("nobody reported %d of them (%s); ", len(ids), strings.Join(listed, ", "))
	}
	if isCut {
		text += fmt.Sprintf("only its last %d decisions were searched; ", maxSearchedForUnreported)
	}
	return text + "once the pack is loaded, precept unsettled --action " + action + " lists them all"
}
