package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// fieldChangeOf returns what an ALLOW does to one field, as the API gives it.
func fieldChangeOf(c *storedv1.Change) *preceptv1.FieldChange {
	out := &preceptv1.FieldChange{
		Node: c.GetNode(), Field: c.GetField(), Operation: preceptv1.ChangeOperation(c.GetOperation()),
		ValueJson: c.GetValue().GetText(), Personal: c.GetValue().GetPersonal(), Effect: effectOf(c),
	}
	if c.GetOperation() == storedv1.Operation_OPERATION_CREATE { // its id is only a number, which could pass for a real node's
		typ, number, _ := strings.Cut(c.GetNode(), "/")
		out.Node, out.NewNode = "", strings.TrimSuffix(typ+" "+number, " 1")
	}
	return out
}

// effectOf says what a change does to its field, such as "less 40.00 EUR".
func effectOf(c *storedv1.Change) string {
	isAdd := c.GetOperation() == storedv1.Operation_OPERATION_ADD
	json := c.GetValue().GetText()
	switch {
	case c.GetValue() == nil:
		return "changed in an unknown way"
	case isAdd && record.Erased(c.GetValue()):
		return "changed by " + value.Text(value.Erased{})
	case record.Erased(c.GetValue()):
		return "set to " + value.Text(value.Erased{})
	case !isAdd:
		return "set to " + cmp.Or(c.GetTo(), unquoted(json))
	case !strings.HasPrefix(json, "{"):
		return signedAmount(unquoted(json))
	}
	var parts []string
	for _, member := range claimsOf(json) {
		parts = append(parts, signedAmount(member.GetValue())+" of "+member.GetName())
	}
	return cmp.Or(strings.Join(parts, ", "), "unchanged")
}

func signedAmount(amount string) string {
	if size, isNegative := strings.CutPrefix(amount, "-"); isNegative {
		return "less " + size
	}
	return "plus " + amount
}

// unquoted returns a JSON string's text, unless that is empty, and any other JSON as it is.
func unquoted(json string) string {
	if text, err := jsontext.AppendUnquote(nil, json); err == nil && len(text) > 0 {
		return string(text)
	}
	return json
}

func changeSummariesOf(read *storedv1.Read) (all []*preceptv1.ChangeSummary) {
	for _, s := range read.GetChanges() {
		all = append(all, &preceptv1.ChangeSummary{
			State: preceptv1.ChangeState(s.GetState()), Effect: s.GetEffect(), Count: s.GetCount(), DecisionIds: s.GetDecisions(),
		})
	}
	return all
}

// readerOfChanges returns a reader that reads earlier ALLOWs' changes on top of the facts.
func (a *Auditor) readerOfChanges(ctx context.Context, view graph.View, now value.Instant) *graph.Reader {
	reader := view.Reader(ctx, now)
	reader.ApplyChanges(a.PolicySets.Of(view))
	return reader
}

func withStatus(c *preceptv1.FieldChange, s graph.ChangeStatus) *preceptv1.FieldChange {
	c.State, c.Undone, c.Overdue = preceptv1.ChangeState(s.State), s.Undone, s.Overdue
	return c
}

// AddChangeStates says, in a decision from [Auditor.Describe], how far each of its changes has come by now.
func (a *Auditor) AddChangeStates(ctx context.Context, e *record.Entry, d *preceptv1.Decision, now value.Instant) error {
	if !record.IsCountedAllow(e.GetDecision()) || len(d.GetChanges()) == 0 {
		return nil
	}
	reader := a.readerOfChanges(ctx, a.Graph.Head(), now)
	defer reader.Release()
	statuses := reader.ChangesOf(e)
	for i, recorded := range e.GetDecision().GetChanges() {
		if at := slices.IndexFunc(statuses, func(s graph.ChangeStatus) bool { return proto.Equal(s.Change, recorded) }); at >= 0 {
			withStatus(d.GetChanges()[i], statuses[at])
		}
	}
	return reader.Err()
}
