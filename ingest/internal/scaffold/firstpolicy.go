package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// A firstPolicy is an action with a policy, its cases and a request, all about one type.
type firstPolicy struct {
	name                   string
	subject                *nodeType
	actions, policy, cases string
	request                func(id string) string
}

const policyHead = `policy: %s
version: 1   # a version never changes once a server has it; raise this with each edit
valid_from: always
permits: [%s]
`

// firstPolicy returns nil if no type can be named in a request.
func (m *model) firstPolicy(source string) *firstPolicy {
	types := slices.DeleteFunc(slices.Clone(m.types), func(t *nodeType) bool { return len(t.id) > 1 })
	if len(types) == 0 {
		return nil
	}
	for _, t := range types {
		if r := refundsOf(t); r != nil {
			return r.policy(source)
		}
	}
	return deletionPolicy(source, slices.MaxFunc(types, func(a, b *nodeType) int { return len(a.in) - len(b.in) }))
}

func requestLine(action string, args map[string]any) string {
	text, _ := json.Marshal(request{Action: action, Args: args}, json.Deterministic(true)) // an id from JSON is valid UTF-8
	return string(text) + "\n"
}

// refunds is how a database records the refunds of something that was paid for: as rows, or as a running total.
type refunds struct {
	order         *nodeType
	total, status *field
	rows          *edge
	amount        *field // of those rows, or else the order's running total
}

var (
	paidFor      = regexp.MustCompile(`(^|_)(order|purchase|sale|invoice|payment|charge|booking|reservation)$`)
	refundNoun   = regexp.MustCompile(`(^|_)refund$`)
	cancellation = regexp.MustCompile(`(?i)^cancell?ed$`)
)

// number returns the first of some properties that a type has as a number, also in cents.
func (t *nodeType) number(names ...string) *field {
	for _, name := range names {
		for _, f := range t.properties() {
			if strings.TrimSuffix(f.name, "_cents") == name && (f.typeName() == "decimal" || f.typeName() == "int") {
				return f
			}
		}
	}
	return nil
}

func refundsOf(t *nodeType) *refunds {
	r := &refunds{order: t, total: t.number("amount_paid", "total_paid", "grand_total", "total", "total_amount", "total_price", "amount")}
	if r.total == nil || !paidFor.MatchString(t.noun) {
		return nil
	}
	for _, f := range t.properties() {
		canCancel := f.enum == nil || slices.ContainsFunc(f.enum, cancellation.MatchString)
		if (f.name == "status" || f.name == "state") && f.typeName() == "string" && canCancel {
			r.status = f
		}
	}
	if i := slices.IndexFunc(t.in, func(e *edge) bool { return e.fromField == nil && refundNoun.MatchString(e.from.noun) }); i >= 0 {
		r.rows, r.amount = t.in[i], t.in[i].from.number("amount", "refund_amount", "total", "total_amount")
	} else {
		r.amount = t.number("refunded", "refunded_amount", "amount_refunded", "total_refunded")
	}
	// Otherwise the two may be in different units.
	if r.amount == nil || r.amount.typ != r.total.typ || strings.HasSuffix(r.amount.name, "_cents") != strings.HasSuffix(r.total.name, "_cents") {
		return nil
	}
	return r
}

const (
	refundAction = `actions:
  refund.issue:
    effect: irreversible
    args: {ORDER: TYPE, amount: NUMBER}
    changes:            # what later decisions see, until the database shows it
      - CHANGE
RECORD    runs_within: 10m
`
	refundRules = `let:
  refunded: REFUNDED   # some databases store a refund below zero
rules:
  - id: positive
    require: args.amount > 0
    else: deny
    because: A refund must be above zero.
  - id: within-total
    require: refunded + args.amount <= args.ORDER.TOTAL
    else: deny
    because: Refunds would pass the total of ${args.ORDER.TOTAL}.
`
	cancelledRule = `  - id: not-cancelled
    require: %s
    else: deny
    because: The ORDER is cancelled.
`
	refundCase = `- name: %s
  facts:
%s%s  action: refund.issue
  args: {ORDER: 1, amount: %d}
  expect: %s
`
)

func (r *refunds) policy(source string) *firstPolicy {
	noun := paidFor.FindStringSubmatch(r.order.noun)[2]
	change := fmt.Sprintf("{node: args.%s, add: {%s: args.amount}}", noun, r.amount.name)
	refunded := fmt.Sprintf("math.abs(args.%s.%s)", noun, r.amount.name)
	record, props, more := "", r.total.name+": 100, "+r.amount.name+": 30", ""
	if r.amount.Nullable == 1 {
		refunded = fmt.Sprintf("math.abs(args.%s.?%s.orValue(%s))", noun, r.amount.name, map[string]string{"int": "0", "decimal": "decimal(0)"}[r.amount.typ])
	}
	if e := r.rows; e != nil {
		change = fmt.Sprintf("{create: %s, set: {%s: args.%s, %s: args.amount}}", e.from.name, e.name, noun, r.amount.name)
		refunded = fmt.Sprintf("args.%s.%s.sum(r, math.abs(r.%s))", noun, e.inverse, r.amount.name)
		record, props = "    record: id          # where the tool's result has the new refund's id\n", r.total.name+": 100"
		more = fmt.Sprintf("    - {node: %[1]s/1, props: {%[2]s: 30}, source: %[3]s}\n    - {edge: %[4]s, from: %[1]s/1, to: %[5]s/1, source: %[3]s}\n"+
			"    - {covers: [%[6]s], of: %[5]s/1, source: %[3]s}\n", e.from.name, r.amount.name, source, e.name, r.order.name, e.inverse)
	}
	facts := func(status string) string {
		all := props
		if r.status != nil {
			all += fmt.Sprintf(", %s: %q", r.status.name, status)
		}
		return fmt.Sprintf("    - {node: %s/1, props: {%s}, source: %s}\n%s", r.order.name, all, source, more)
	}
	open, cancelled, rule := r.statuses(noun)
	const earlier = "  after:\n    - args: {ORDER: 1, amount: 60}\n"
	cases := fmt.Sprintf(refundCase, "The 70 that is left of 100", facts(open), "", 70, "allow") +
		fmt.Sprintf(refundCase, "More than is left", facts(open), "", 71, "deny\n  reasons: [refunds#within-total]") +
		fmt.Sprintf(refundCase, "A refund counts before the database shows it", facts(open), earlier, 11, "deny\n  reasons: [refunds#within-total]") +
		fmt.Sprintf(refundCase, "Nothing at all", facts(open), "", 0, "deny\n  reasons: [refunds#positive]")
	rules := refundRules
	if r.status != nil {
		rules += fmt.Sprintf(cancelledRule, yamlString(rule))
		cases += fmt.Sprintf(refundCase, "It is cancelled", facts(cancelled), "", 10, "deny\n  reasons: [refunds#not-cancelled]")
	}
	fill := strings.NewReplacer("{ORDER", "{"+noun, ".ORDER", "."+noun, " ORDER ", " "+noun+" ", "TYPE", r.order.name, "NUMBER", r.total.typ,
		".TOTAL", "."+r.total.name, "CHANGE", change, "RECORD", record, "REFUNDED", refunded).Replace
	return &firstPolicy{
		name: "refunds", subject: r.order, actions: fill(refundAction), policy: fmt.Sprintf(policyHead, "refunds", "refund.issue") + fill(rules), cases: fill(cases),
		request: func(id string) string { return requestLine("refund.issue", map[string]any{noun: id, "amount": 1}) },
	}
}

// statuses returns a status that allows a refund, one that does not, and the rule that tells them apart.
func (r *refunds) statuses(noun string) (open, cancelled, rule string) {
	if r.status == nil {
		return "", "", ""
	}
	status := "args." + noun + "." + r.status.name
	if r.status.enum == nil {
		return "paid", "cancelled", "!(" + status + `.lowerAscii() in ["cancelled", "canceled"])`
	}
	var conditions []string
	for _, label := range slices.Backward(r.status.enum) {
		if cancellation.MatchString(label) {
			cancelled, conditions = label, append(conditions, fmt.Sprintf("%s != %q", status, label))
		} else {
			open = label
		}
	}
	return open, cancelled, strings.Join(conditions, " && ")
}

// deletionPolicy is for a database that shows no refunds: a row is deleted only by a person's leave, and never while others refer to it.
func deletionPolicy(source string, t *nodeType) *firstPolicy {
	action := t.noun + ".delete"
	p := &firstPolicy{
		name: t.mapName, subject: t,
		actions: fmt.Sprintf("actions:\n  %s:\n    effect: irreversible\n    args: {record: %s}\n", action, t.name),
		policy:  fmt.Sprintf(policyHead, t.mapName, action) + "rules:\n",
		request: func(id string) string { return requestLine(action, map[string]any{"record": id}) },
	}
	addCase := func(name, facts, verdict, rule string) {
		p.cases += fmt.Sprintf("- name: %s\n  facts:\n    - {node: %s/1, source: %s}\n%s  action: %s\n  args: {record: 1}\n  expect: %s\n  reasons: [%s#%s]\n",
			name, t.name, source, facts, action, verdict, t.mapName, rule)
	}
	covers := ""
	if len(t.in) > 0 {
		var lists, conditions []string
		for _, e := range t.in {
			lists, conditions = append(lists, e.inverse), append(conditions, "!has(args.record."+e.inverse+")")
		}
		p.policy += fmt.Sprintf("  - id: unreferenced\n    require: >-\n      %s\n    else: deny\n    because: Other records still refer to this one.\n",
			strings.Join(conditions, " &&\n      "))
		covers = fmt.Sprintf("    - {covers: [%s], of: %s/1, source: %s}\n", strings.Join(lists, ", "), t.name, source)
		addCase("Another record refers to it", fmt.Sprintf("    - {node: %[1]s/2, source: %[2]s}\n    - {edge: %[3]s, from: %[1]s/2, to: %[4]s/1, source: %[2]s}\n",
			t.in[0].from.name, source, t.in[0].name, t.name)+covers, "deny", "unreferenced")
	}
	p.policy += "  - id: reviewed\n    require: \"false\"   # say here when an agent may do this alone\n    else: review\n    because: A person must approve each deletion.\n"
	addCase("Nothing refers to it, so a person decides", covers, "review", "reviewed")
	return p
}
