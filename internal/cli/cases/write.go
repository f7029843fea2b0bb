package cases

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/engine/load/render"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A writer turns one recorded decision into the text of a case.
type writer struct {
	*Recorded
	standIns
	schema *schema.Schema
	err    error
}

func (w *writer) json(text string, f *schema.Field, personal bool) *yaml.Node {
	n, err := w.yaml(text, f, personal)
	w.err = cmp.Or(w.err, err)
	return n
}

func (w *writer) write(name string) (string, error) {
	d := w.decision
	c, after := render.Block(), render.List()
	c.PutText("name", name)
	w.request(c, d)
	c.PutText("principal", d.GetPrincipal())
	c.PutFlag("with_approval", w.review != nil)
	c.PutText("expect", verdictWord(d.GetVerdict()))
	var reasons []string
	for _, r := range d.GetReasons() {
		name := reasonName(r)
		if r.GetCode() != preceptv1.ReasonCode_REASON_CODE_APPROVAL_VOID && !slices.Contains(reasons, name) {
			reasons = append(reasons, name)
		}
	}
	c.Put("reasons", render.NilIfEmpty(render.FlowList(reasons)))
	obligations := render.List()
	for _, o := range d.GetObligations() {
		obligation := render.Flow()
		obligation.Put(o.GetName(), w.json(o.GetValueJson(), nil, false))
		obligations.Content = append(obligations.Content, obligation.Node)
	}
	c.Put("obligations", render.NilIfEmpty(obligations))
	c.PutText("pack_facts", "false")
	after.Content = w.loads(cited(d.GetTrace()))
	for _, earlier := range w.earlier {
		after.Content = append(after.Content, w.given(earlier))
	}
	if w.review != nil {
		after.Content = append(after.Content, w.reviewedRequest())
	}
	c.Put("after", render.NilIfEmpty(after))
	if w.err != nil {
		return "", w.err
	}
	file := render.List()
	file.Content = []*yaml.Node{c.Node}
	return render.YAML(file), nil
}

func verdictWord(v preceptv1.Verdict) string {
	return strings.ToLower(strings.TrimPrefix(v.String(), verdictPrefix))
}

func (w *writer) request(m render.Mapping, d *preceptv1.Decision) {
	m.PutText("action", d.GetAction())
	w.args(m, d)
	m.PutText("agent", d.GetAgent())
	m.PutText("task", d.GetTask())
	m.PutText("at", formatTime(d.GetTrace().GetNow()))
}

// args leaves out arguments that do not fit the schema, since any part of them may be personal.
func (w *writer) args(m render.Mapping, d *preceptv1.Decision) {
	if action := w.schema.Actions[d.GetAction()]; action != nil {
		if _, _, err := w.schema.ParseArgs(action, d.GetArgsJson()); err == nil {
			m.Put("args", w.json(d.GetArgsJson(), &schema.Field{Type: action.Args}, false))
			return
		}
	}
	m.Put("args_json", render.Scalar(w.text(d.GetArgsJson(), nil, nil, true)))
}

func (w *writer) given(d *preceptv1.Decision) *yaml.Node {
	m, outcomes := render.Block(), render.List()
	m.PutText("given", verdictWord(d.GetVerdict()))
	w.request(m, d)
	m.Put("about", render.FlowList(slices.DeleteFunc(slices.Clone(d.GetTrace().GetAbout()), func(node string) bool {
		return node == "Agent/"+d.GetAgent() || node == "Task/"+d.GetTask()
	})))
	released := false
	for _, o := range d.GetOutcomes() {
		status := strings.ToLower(strings.TrimPrefix(o.GetStatus().String(), "OUTCOME_STATUS_"))
		if status == "lapsed" || status == "refused" { // they release it as a failure does, and only those can be reported
			status = "failed"
		}
		if o.GetRevision() > w.decision.GetRevision() || released && status == "failed" {
			continue
		}
		outcome := render.Flow()
		outcome.PutText("status", status)
		outcome.PutText("record", o.GetRecord())
		outcome.PutText("cost", o.GetCost())
		outcome.PutText("at", formatTime(o.GetAt()))
		outcomes.Content = append(outcomes.Content, outcome.Node)
		released = released || status == "failed"
	}
	m.Put("outcome", render.NilIfEmpty(outcomes))
	return m.Node
}

// reviewedRequest returns the REVIEW that the decision followed. It is asked again, so that the case also tests who must approve.
func (w *writer) reviewedRequest() *yaml.Node {
	m := render.Block()
	w.args(m, w.decision)
	m.PutText("expect", "review")
	people := neededApprovers(w.review)
	if hasReason(w.decision, preceptv1.ReasonCode_REASON_CODE_REJECTED) {
		m.PutText("rejected_by", append(people, anyone)[0])
	} else {
		m.Put("approvers", render.FlowList(people))
		m.Put("approved_by", render.FlowList(people))
	}
	return m.Node
}
