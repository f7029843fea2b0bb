package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
		ids, err := l.unreported(ctx, view.WithSchema(s), policies, decisions[:min(len(decisions), maxSearchedForUnreported)])
		if err != nil {
			return nil, err
		} else if len(ids) > 0 || isCut {
			warnings = append(warnings, describeUnreported(name, ids, isCut))
		}
	}
	return warnings, nil
}

// unreported returns the ids of those decisions that have a pending change. It takes them newest first, and returns the oldest first.
func (l *Loader) unreported(ctx context.Context, view graph.View, policies *rules.PolicySet, decisions []*record.Entry) (ids []string, _ error) {
	reader := view.Reader(ctx, l.Ledger.Now())
	defer reader.Release()
	reader.ApplyChanges(policies)
	isPending := func(s graph.ChangeStatus) bool { return s.State == storedv1.ChangeState_CHANGE_STATE_PENDING }
	for _, e := range slices.Backward(decisions) {
		if record.IsCountedAllow(e.GetDecision()) && slices.ContainsFunc(reader.ChangesOf(e), isPending) {
			ids = append(ids, e.ID())
		}
	}
	return ids, reader.Err()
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
