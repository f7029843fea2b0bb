package erasure

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// reportNotErased reports an entry whose values cannot be erased, since they are in the hashed log itself.
func (s *search) reportNotErased(e *record.Entry) {
	const maxListed = 10_000
	if ids := s.report.GetNotErased(); len(ids) < maxListed && (len(ids) == 0 || ids[len(ids)-1] != e.ID()) {
		s.report.NotErased = append(ids, e.ID())
	}
}

// keepsUnsealed reports whether a decision has, in the log itself, free text or an argument that was marked personal only later.
func (s *search) keepsUnsealed(e *record.Entry) bool {
	d := e.GetDecision()
	r := d.GetRequest()
	if !record.SealsText(d) {
		if _, hasText := s.argsWithoutText(e); hasText || quotesInvalid(d) {
			return true
		}
	}
	action := s.schema.Actions[r.GetAction()]
	for at, leaf := range leaves(argsInLog(r)) {
		if action != nil && leaf.Kind() != 'n' && leaf.String() != record.ErasedText && leaf.String() != "" && isPersonal(action.Args, at) {
			return true
		}
	}
	return false
}

// argsInLog returns as much of a request's arguments as its entry holds.
func argsInLog(r *storedv1.Request) string {
	if record.NeedsSeal(r.GetArgs()) {
		return r.GetPublicArgs()
	}
	return r.GetArgs().GetText()
}

// argsWithoutText returns what an erasure would leave of a decision's arguments, had their free text been sealed.
func (s *search) argsWithoutText(e *record.Entry) (json string, hasText bool) {
	r, then := e.GetDecision().GetRequest(), s.view.At(e.GetRevision()).Definitions().Schema
	action := then.Actions[r.GetAction()]
	if action == nil || !action.Args.HoldsText() {
		return "", false
	}
	args, err := then.ParseStoredArgs(action, argsInLog(r), record.NeedsSeal(r.GetArgs()))
	if err != nil {
		return "", false
	}
	return action.Lasting(args)
}

// quotesInvalid reports whether a decision's complaint about its arguments repeats one of them, and is not sealed.
func quotesInvalid(d *storedv1.Decision) bool {
	sent := textSet{}
	sent.add(d.GetRequest().GetArgs().GetText(), everywhere)
	return slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool {
		return r.GetCode() == storedv1.Code_CODE_INVALID_ARGUMENTS && !record.NeedsSeal(r.GetMessage()) && sent.occursIn(r.GetMessage())
	})
}

// unmarkedFields names the properties of the nodes' types that hold free text and are not marked personal. No erasure reaches them.
func (s *search) unmarkedFields() (fields []string) {
	for _, node := range s.erasure.GetNodes() {
		t := s.schema.Nodes[value.Ref(node).Type()]
		for _, f := range t.Fields {
			if f.Edge == nil && f.HoldsText() && !f.HoldsPersonal() {
				fields = append(fields, t.Name+"."+f.Name)
			}
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// isPersonal reports whether a place in a value of a type is, or is within, a personal field.
func isPersonal(t *schema.Type, at jsontext.Pointer) bool {
	for name := range at.Tokens() {
		switch f := t.Field(name); {
		case t.Elem != nil:
			t = t.Elem
		case f == nil || f.Personal:
			return f != nil
		default:
			t = f.Type
		}
	}
	return false
}
