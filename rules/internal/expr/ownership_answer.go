package expr

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules/internal/ownership"
)

// eval answers a question about ownership, and puts the answer into the trace.
func (oq *ownershipQuery) eval(r *Interpreter) any {
	of, operand := oq.target.eval(r), oq.operand.eval(r)
	if why := cmp.Or(unknownIn(of), unknownIn(operand)); why != nil {
		return why.asCause()
	}
	target, holder := r.node(of), refOf(operand)
	if target == nil || oq.question == shareOf && holder == "" {
		return wrongType(of, operand)
	}
	var threshold ownership.Threshold
	terms := string(holder)
	if oq.question != shareOf {
		var err error
		if threshold, err = oq.threshold(operand); err != nil {
			return unknownf("%v", err)
		}
		terms = threshold.String()
	}
	query := fmt.Sprintf("%s.%s(%s)", r.subjectText(target), oq.question, oq.describe(terms))

	w := &ownershipWalk{walk: r.startWalk(), ownershipQuery: oq, holder: holder}
	if limit := w.readHolders(target); limit != nil {
		return w.recordLimit(query, limit)
	}
	budget := w.stepsLeft()
	w.graph.Budget = budget
	var a ownership.Answer
	switch oq.question {
	case controlledBy:
		a = w.graph.Control(threshold, oq.pooled)
	case shareOf:
		a = w.graph.StakeOf()
	default:
		a = w.graph.Holders(threshold, oq.question == holders)
	}
	if limit := w.charge(budget - w.graph.Budget); limit != nil {
		return w.recordLimit(query, limit)
	}
	return w.result(a, w.record(query, a))
}

// describe returns the terms as the trace shows them.
func (oq *ownershipQuery) describe(operand string) string {
	shares, rest := oq.route.names, ""
	if oq.pooled {
		rest = ", pooled"
	} else if oq.question == controlledBy {
		rest = ", singly"
	}
	if oq.control {
		last := len(shares) - 1
		rest += ", or " + shares[last]
		shares = shares[:last]
	}
	return operand + " by " + strings.Join(shares, " or ") + rest
}

// result returns an answer as the value of the expression.
func (w *ownershipWalk) result(a ownership.Answer, why *unknown) any {
	switch {
	case w.question == holders:
		nodes := []any{}
		for i := 0; a.Truth == value.Yes && i < len(a.Stakes); i++ {
			nodes = append(nodes, w.parties[a.Stakes[i].Party].node)
		}
		return listOf(sortByID(nodes), why)
	case why != nil:
		return why
	case w.question == shareOf:
		return valueOrUnknown(decimalOf(a.Stakes[0].Least))
	}
	return a.Truth == value.Yes
}

// decimalOf returns a share in percent. It takes the digits 30 at a time, since [value.ParseDecimal] reads at most 40.
func decimalOf(share ownership.Share) (*value.Decimal, error) {
	const step = 30
	units, fraction, _ := strings.Cut(share.Percent(), ".")
	sum, err := value.ParseDecimal(units)
	for scale := value.FromInt(1); err == nil && fraction != ""; {
		digits := fraction[:min(step, len(fraction))]
		part, _ := value.ParseDecimal("0." + digits)
		unit, _ := value.ParseDecimal("0." + strings.Repeat("0", len(digits)-1) + "1")
		if part, err = part.Mul(scale); err == nil {
			sum, err = sum.Add(part)
		}
		fraction = fraction[len(digits):]
		if err == nil {
			scale, err = scale.Mul(unit)
		}
	}
	return sum, err
}

// record puts an answer and its paths into the trace. If the answer is not known, it returns why.
func (w *ownershipWalk) record(query string, a ownership.Answer) *unknown {
	traced := graph.Traversal{Query: query, Result: w.summary(a)}
	var decisive []uint32
	for _, path := range a.Paths {
		start := w.parties[w.holdings[path[0]].holder]
		traced.Paths = append(traced.Paths, pathOf(start.node, len(path), func(i int) hop { return w.hopOf(path[i]) }))
		decisive = append(decisive, w.readsOf(start.wanted)...)
	}
	if len(a.Paths) == 0 {
		decisive = append(decisive, w.readsOf(w.parties[0].wanted)...)
	}
	if a.Unknown != nil {
		var reads []uint32
		traced.WhyUnknown, reads = w.explain(a.Unknown)
		w.reads = append(w.reads, reads...)
		decisive = append(decisive, reads...)
	}
	if a.Truncated {
		traced.Result += fmt.Sprintf(" (only %d of the paths are shown)", len(a.Paths))
	}
	traced.Result = strings.TrimSpace(traced.Result)
	return w.recordResult(traced, decisive)
}

// readsOf returns the last few reads of a condition, which are the ones that settled it.
func (w *ownershipWalk) readsOf(c conditionResult) []uint32 {
	const maxReads = 8
	return w.reads[max(c.firstRead, c.endRead-maxReads):c.endRead:c.endRead]
}

// summary returns an answer as text. Of an unknown answer it gives the part that is known.
func (w *ownershipWalk) summary(a ownership.Answer) string {
	if w.question == shareOf {
		return a.Stakes[0].String()
	}
	stakes := make([]any, len(a.Stakes))
	for i, stake := range a.Stakes {
		stakes[i] = fmt.Sprintf("%s has %s", w.parties[stake.Party].node.Ref, stake.Range)
	}
	text := map[value.Truth]string{value.Yes: "true", value.No: "false"}[a.Truth]
	switch {
	case w.question == holders && a.Truth == value.Yes:
		return show(stakes)
	case w.question == holders && a.Truth == value.No:
		text = "[]"
	}
	if len(stakes) == 0 {
		return text
	}
	return text + map[value.Truth]string{value.Yes: ": ", value.No: "; nearest: "}[a.Truth] + show(stakes[0])
}

// hopOf returns a holding as a step of a path, from its holder to what is held.
func (w *ownershipWalk) hopOf(i int) hop {
	h := w.holdings[i]
	reg := w.registers[h.register]
	name := reg.reading.Field.Name
	out := hop{label: h.edges[0].Kind.Name, to: w.parties[reg.party].node, edges: h.edges}
	if !w.isControl(name) {
		kind := out.label
		out.label = h.shareText()
		if name != w.route.names[0] {
			out.label += " " + kind
		}
		if reg.joint.truth == value.Yes {
			out.label += ", jointly"
		}
	}
	if h.uncertain {
		out.label += ", in doubt"
	}
	return out
}

// shareText returns what a holding's edges say of its size, such as "25%", "25–50%" or "?%".
func (h holding) shareText() string {
	var sum ownership.Range
	for _, e := range h.edges {
		sum = sum.Plus(statedHolding(e).Range)
	}
	if sum.Least.IsZero() && sum.Most.Cmp(ownership.Whole()) >= 0 && !sum.Exact() {
		return "?%"
	}
	return sum.String()
}

// explain puts an unknown into words, and returns the reads that show it.
func (w *ownershipWalk) explain(u *ownership.Unknown) (string, []uint32) {
	switch u.Kind {
	case ownership.WhetherWanted:
		p := w.parties[u.Index]
		return fmt.Sprintf("it turns on whether %s meets the condition, and %s", p.node.Ref, p.wanted.whyUnknown.reason()), w.readsOf(p.wanted)
	case ownership.WhetherJoint:
		r := w.registers[u.Index]
		held := w.parties[r.party].node.Ref
		return fmt.Sprintf("it turns on whether %s is held jointly, and %s", held, r.joint.whyUnknown.reason()), w.readsOf(r.joint)
	case ownership.OtherHolders:
		r := w.registers[u.Index]
		held := w.parties[r.party].node.Ref
		return fmt.Sprintf("it turns on who else holds %s, and %s", held, r.reading.Problem()), indexIfSmall(r.reading)
	case ownership.Digits:
		return fmt.Sprintf("it turns on digits of the share of %s past the 200 places that are kept", w.parties[u.Index].node.Ref), nil
	}
	h, step := w.holdings[u.Index], w.hopOf(u.Index)
	reading := w.registers[h.register].reading
	text := fmt.Sprintf("it turns on the holding %s ─%s→ %s, ", w.parties[h.holder].node.Ref, step.label, step.to.Ref)
	switch {
	case u.Kind == ownership.Cycle:
		text += "which is part of a circle"
	case h.uncertain || !reading.KnownPresent() && statedHolding(h.edges[0]).Exact():
		text += "and " + reading.Problem()
	case h.shareText() == "?%":
		text += "whose share is missing, stale or no percentage"
	default:
		text += "whose share is not exact"
	}
	return text, indexIfSmall(reading)
}
