package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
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
	after.Content = w.history()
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

// reviewedRequest returns the REVIEW that the decision followed. It is asked again, so that the case also tests who must approve.
func (w *writer) reviewedRequest() *yaml.Node {
	m := render.Block()
	w.args(m, w.decision)
	m.PutText("expect", "review")
	people := neededApprovers(w.review)
	switch reply := w.review.GetConfirmation().GetAnswer(); {
	case reply != nil && !reply.GetApproves():
		m.PutFlag("declined", true)
	case hasReason(w.decision, preceptv1.ReasonCode_REASON_CODE_REJECTED):
		m.PutText("rejected_by", append(people, anyone)[0])
	default:
		m.Put("approvers", render.NilIfEmpty(render.FlowList(people)))
		m.Put("approved_by", render.NilIfEmpty(render.FlowList(people)))
		m.PutFlag("confirmed", reply != nil)
	}
	return m.Node
}

// cited returns the facts that a decision read, in the order of loading, each with only the properties that were read.
// They are enough to get the same answers again: each fact that won still wins over those that it beat.
func cited(trace *preceptv1.Trace) (all []*preceptv1.Fact) {
	byLine, lapsed := map[string]*preceptv1.Fact{}, map[*preceptv1.Fact]bool{}
	for _, reading := range readings(trace) {
		for _, e := range reading.GetEvidence() {
			f := proto.CloneOf(e.GetFact())
			f.Props = nil
			key := fmt.Sprint(f)
			if byLine[key] == nil {
				byLine[key] = f
				all = append(all, f)
			}
			f = byLine[key]
			lapsed[f] = lapsed[f] || e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_LAPSED
			for _, p := range e.GetFact().GetProps() {
				if !slices.ContainsFunc(f.GetProps(), func(q *preceptv1.Property) bool { return q.GetName() == p.GetName() }) {
					f.Props = append(f.Props, p)
				}
			}
		}
	}
	for _, f := range all {
		// A line that was read only for its node's existence has lost its properties, and must not end that node where it ends.
		if f.GetEdge() == "" && len(f.GetCovers())+len(f.GetProps()) == 0 && f.GetValidTo() != nil && !lapsed[f] {
			f.Correction = true
		}
	}
	slices.SortStableFunc(all, func(a, b *preceptv1.Fact) int {
		return cmp.Or(cmp.Compare(a.GetRevision(), b.GetRevision()), cmp.Compare(a.GetLine(), b.GetLine()))
	})
	return all
}

// loads returns an item of "after" for each load that some facts came in, since facts with the same as_of apply in order of loading.
func (w *writer) loads(facts []*preceptv1.Fact) (items []loggedItem) {
	for len(facts) > 0 {
		n := 1
		for n < len(facts) && facts[n].GetRevision() == facts[0].GetRevision() {
			n++
		}
		item, lines := render.Block(), render.List()
		for _, f := range facts[:n] {
			lines.Content = append(lines.Content, w.fact(f))
		}
		item.PutText("arrived", arrivalTime(facts[:n]))
		item.Put("facts", lines)
		items = append(items, loggedItem{facts[0].GetRevision(), item.Node})
		facts = facts[n:]
	}
	return items
}

// arrivalTime returns the time of a load if one of its facts has no as_of of its own, and so took that time. Rules can tell the difference.
func arrivalTime(load []*preceptv1.Fact) string {
	for _, f := range load {
		if !f.GetDated() {
			return formatTime(f.GetAsOf())
		}
	}
	return ""
}

func (w *writer) fact(f *preceptv1.Fact) *yaml.Node {
	m, props := render.Flow(), render.Flow()
	var fields map[string]*schema.Field
	switch {
	case len(f.GetCovers()) > 0:
		m.Put("covers", render.FlowList(f.GetCovers()))
		m.PutText("of", f.GetNode())
		m.PutFlag("snapshot", f.GetSnapshot())
	case f.GetEdge() != "":
		m.PutText("edge", f.GetEdge())
		m.PutText("from", f.GetNode())
		m.PutText("to", f.GetTo())
		if f.GetTo() == "" && !f.GetRetract() {
			m.Put("to", null())
		}
		m.PutText("key", f.GetKey())
		if w.schema.Edges[f.GetEdge()] != nil {
			fields = w.schema.Edges[f.GetEdge()].Props
		}
	default:
		m.PutText("node", f.GetNode())
		if typ, _, _ := strings.Cut(f.GetNode(), "/"); w.schema.Nodes[typ] != nil {
			fields = w.schema.Nodes[typ].Fields
		}
	}
	for _, p := range f.GetProps() {
		if f.GetRetract() {
			props.Put(p.GetName(), null())
		} else if p.GetJson() != "" { // else it was erased
			props.Put(p.GetName(), w.json(p.GetJson(), fields[p.GetName()], p.GetPersonal()))
		}
	}
	m.Put("props", render.NilIfEmpty(props.Node))
	m.PutFlag("retract", f.GetRetract())
	m.PutFlag("correction", f.GetCorrection())
	m.PutText("source", f.GetSource())
	m.PutText("valid_from", cmp.Or(formatTime(f.GetValidFrom()), "always"))
	m.PutText("valid_to", formatTime(f.GetValidTo()))
	if f.GetDated() {
		m.PutText("as_of", formatTime(f.GetAsOf()))
	}
	m.PutText("ref", f.GetRef())
	m.PutIf(w.hasAllow(f), "decision", f.GetDecisionId())
	return m.Node
}

func formatTime(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return value.InstantOf(t.AsTime()).String()
}

func null() *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"} }
