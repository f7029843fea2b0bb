package cases

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/internal/engine/load/render"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A loggedItem is an item of a saved case's "after", with the revision of the entry that it stands for.
type loggedItem struct {
	revision uint64
	*yaml.Node
}

// history returns the loads, the earlier decisions and their outcomes in the order of the log, which decides what is booked.
func (w *writer) history() (nodes []*yaml.Node) {
	facts := w.liveAsLoaded(cited(w.decision.GetTrace()))
	items := w.loads(facts)
	var others []uint64 // the revisions that an outcome must not be moved before
	for _, item := range items {
		others = append(others, item.revision)
	}
	for _, d := range w.earlier {
		others = append(others, d.GetRevision())
	}
	for _, d := range w.earlier {
		isNamed := slices.ContainsFunc(facts, func(f *preceptv1.Fact) bool { return f.GetDecisionId() == d.GetDecisionId() })
		items = append(items, w.given(d, isNamed, others)...)
	}
	slices.SortStableFunc(items, func(a, b loggedItem) int { return cmp.Compare(a.revision, b.revision) })
	for _, item := range items {
		nodes = append(nodes, item.Node)
	}
	return nodes
}

// hasAllow reports whether a fact names an ALLOW that comes before it in the case.
func (w *writer) hasAllow(f *preceptv1.Fact) bool {
	return slices.ContainsFunc(w.earlier, func(d *preceptv1.Decision) bool {
		return d.GetDecisionId() == f.GetDecisionId() && d.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW && d.GetRevision() < f.GetRevision()
	})
}

// given returns an earlier decision, and then each of its outcomes that came after one of some other revisions.
func (w *writer) given(d *preceptv1.Decision, isNamed bool, others []uint64) []loggedItem {
	var late []loggedItem
	prompt, released := render.List(), false
	for _, o := range w.outcomesOf(d) {
		status := statusWord(o)
		if released && status == "failed" {
			continue
		}
		released = released || status == "failed"
		outcome := render.Flow()
		if slices.ContainsFunc(others, func(other uint64) bool { return d.GetRevision() < other && other < o.GetRevision() }) {
			outcome.PutText("outcome_of", d.GetDecisionId())
			late = append(late, loggedItem{o.GetRevision(), outcome.Node})
		} else {
			prompt.Content = append(prompt.Content, outcome.Node)
		}
		outcome.PutText("status", status)
		outcome.PutText("record", o.GetRecord())
		outcome.PutText("cost", o.GetCost())
		outcome.PutText("at", formatTime(o.GetAt()))
	}
	m := render.Block()
	m.PutText("given", verdictWord(d.GetVerdict()))
	m.PutIf(isNamed || len(late) > 0, "name", d.GetDecisionId())
	w.request(m, d)
	m.Put("about", render.FlowList(slices.DeleteFunc(slices.Clone(d.GetTrace().GetAbout()), func(node string) bool {
		return node == "Agent/"+d.GetAgent() || node == "Task/"+d.GetTask()
	})))
	m.Put("changes", w.changes(d))
	m.Put("outcome", render.NilIfEmpty(prompt))
	return append([]loggedItem{{d.GetRevision(), m.Node}}, late...)
}

// statusWord returns an outcome as a case can report it. A lapse and a refusal release an ALLOW as a failure does.
func statusWord(o *preceptv1.Outcome) string {
	status := strings.ToLower(strings.TrimPrefix(o.GetStatus().String(), "OUTCOME_STATUS_"))
	if status == "lapsed" || status == "refused" {
		return "failed"
	}
	return status
}

// changes returns what an ALLOW was recorded to change, since the facts that it was worked out from may not be in the case.
// It returns nil where the action has no changes, or had none yet: the case then works them out, as the decision did.
func (w *writer) changes(d *preceptv1.Decision) *yaml.Node {
	action := w.schema.Actions[d.GetAction()]
	if action == nil || len(action.Changes) == 0 || d.GetVerdict() != preceptv1.Verdict_VERDICT_ALLOW || len(d.GetChanges()) == 0 && w.readChangesOf(d) {
		return nil
	}
	list, fields := render.List(), map[[2]string]render.Mapping{} // by node and key
	for _, c := range d.GetChanges() {
		if c.GetValueJson() == "" { // it was erased
			continue
		}
		typ, _, _ := strings.Cut(c.GetNewNode(), " ")
		key := "set"
		if c.GetOperation() == preceptv1.ChangeOperation_CHANGE_OPERATION_ADD {
			key = "add"
		}
		group := [2]string{c.GetNode() + c.GetNewNode(), key}
		if _, isListed := fields[group]; !isListed {
			fields[group] = render.Flow()
			item := render.Flow()
			item.PutText("node", c.GetNode())
			item.PutText("create", typ)
			item.Put(key, fields[group].Node)
			list.Content = append(list.Content, item.Node)
		}
		field := fieldsOf(c.GetNode()+typ, w.schema).Field(c.GetField())
		fields[group].Put(c.GetField(), w.json(c.GetValueJson(), field, c.GetPersonal()))
	}
	return list
}

// readChangesOf reports whether the decision's trace names an ALLOW among the changes that it read.
func (r *Recorded) readChangesOf(allow *preceptv1.Decision) bool {
	return slices.ContainsFunc(readings(r.decision.GetTrace()), func(reading *preceptv1.Reading) bool {
		return slices.ContainsFunc(reading.GetChanges(), func(s *preceptv1.ChangeSummary) bool {
			return slices.Contains(s.GetDecisionIds(), allow.GetDecisionId()) || int(s.GetCount()) > len(s.GetDecisionIds())
		})
	})
}
