package options

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// describe puts an option into one line. args are its settled arguments, as JSON.
func describe(o *preceptv1.Option, args string, action *schema.Action) string {
	var sentences []string
	switch o.GetOutlook() {
	case preceptv1.Outlook_OUTLOOK_OPEN:
		sentences = []string{"Open."}
	case preceptv1.Outlook_OUTLOOK_NEEDS_REVIEW:
		sentences = []string{"It " + waitsFor(o.GetReasons()) + "."}
	case preceptv1.Outlook_OUTLOOK_CLOSED:
		sentences = []string{"Not possible."}
		for _, r := range o.GetReasons() {
			sentences = append(sentences, strings.Fields(r.GetMessage()+" "+r.GetRemedy())...)
		}
	default:
		sentences = []string{"Cannot tell yet."}
	}
	for _, f := range action.Args.Fields {
		ranges := slices.DeleteFunc(slices.Clone(o.GetRanges()), func(r *preceptv1.Range) bool { return r.GetArg() != f.Name })
		isFree := len(ranges) == 1 && (ranges[0].GetUpTo() == "" && ranges[0].GetValues() == nil || len(f.Enum) > 0 && len(ranges[0].GetValues()) == len(f.Enum))
		if len(ranges) > 0 && !isFree {
			sentences = append(sentences, describeRanges(f, ranges))
		}
	}
	if on := o.GetDependsOn(); len(on) > 0 && o.GetArgs().GetFields()[on[0]] != nil { // so asking again would not help
		sentences = []string{"Cannot tell in advance. Only requesting the action will tell."}
	} else if len(on) > 0 {
		sentences = append(sentences, "That depends on "+listed(on, "and")+".")
	}
	return o.GetAction() + " " + args + ": " + strings.Join(sentences, " ")
}

// describeRanges gives a sentence such as "amount: up to 75.00 EUR is allowed; anything else is denied."
func describeRanges(f *schema.Field, ranges []*preceptv1.Range) string {
	var clauses []string
	after, choices, last := "", len(f.Enum), ranges[len(ranges)-1]
	if f.Type.Kind == schema.Bool {
		choices = 2
	}
	isRestDenied := last.GetUpTo() != "" || last.GetValues() != nil
	for _, r := range ranges {
		which := slices.Clone(r.GetValues())
		for i := 0; i < len(which) && f.Type.Kind == schema.String; i++ {
			which[i] = value.JSON(which[i])
		}
		if choices -= len(which); choices == 0 && which != nil {
			isRestDenied = false
		}
		if f.Type.Kind > schema.Bool {
			which, after = []string{describeSpan(f, after, r.GetUpTo())}, r.GetUpTo()
		}
		subject := cmp.Or(listed(which, "or"), "anything else")
		switch {
		case r.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW:
			clauses = append(clauses, subject+" is allowed")
		case r.GetVerdict() == preceptv1.Verdict_VERDICT_REVIEW:
			clauses = append(clauses, subject+" "+waitsFor(r.GetReasons()))
		case r.GetValues() != nil:
			clauses = append(clauses, subject+" is denied")
		default:
			isRestDenied = true
		}
	}
	if isRestDenied {
		clauses = append(clauses, "anything else is denied")
	}
	return f.Name + ": " + strings.Join(clauses, "; ") + "."
}

// describeSpan names the values above one and up to another. Either may be empty.
func describeSpan(f *schema.Field, after, upTo string) string {
	over, below := "over ", "below "
	if f.Type.Kind == schema.Date || f.Type.Kind == schema.Timestamp {
		over, below = "after ", "before "
	}
	var ends []string
	switch first := following(f, after); {
	case after == "" && f.Type.Kind == schema.Money && !f.Signed && strings.HasPrefix(strings.TrimLeft(upTo, "0."), " "):
		return "only " + upTo
	case after == "":
	case first == upTo:
		return "exactly " + upTo
	case len(first) < len(after)-2 || f.Type.Kind == schema.Int || f.Type.Kind == schema.Date:
		ends = append(ends, "from "+first)
	default:
		ends = append(ends, over+after)
	}
	if past := following(f, upTo); len(past) < len(upTo)-2 { // such as 100 for 99.999999999999999999
		ends = append(ends, below+past)
	} else if upTo != "" {
		ends = append(ends, "up to "+upTo)
	}
	return strings.Join(ends, " and ")
}

// following returns the value that comes just after one, or "" after "".
func following(f *schema.Field, text string) string {
	if text == "" {
		return ""
	}
	switch f.Type.Kind {
	case schema.Date:
		d, _ := value.ParseDate(text)
		return value.Text(d + 1)
	case schema.Timestamp:
		t, _ := value.ParseTimestamp(text)
		return value.Text(t.Add(1))
	case schema.Duration:
		d, _ := value.ParseDuration(text)
		return value.Text(d + 1)
	case schema.Money:
		m, _ := value.ParseMoney(text)
		m.Amount, _ = m.Amount.Add(decimalOf(stepOf(m.Currency), moneyPlaces))
		return m.String()
	}
	places := map[schema.Kind]int{schema.Decimal: decimalPlaces}[f.Type.Kind]
	n, _ := value.ParseDecimal(text)
	scaled := new(big.Rat).Mul(n.Rat(), new(big.Rat).SetInt(powerOfTen(int64(places))))
	return decimalOf(next(scaled.Num()), places).String()
}

// waitsFor says what a REVIEW needs, as in "needs approval by finance".
func waitsFor(reasons []*preceptv1.Reason) string {
	var needs []string
	for _, r := range reasons {
		switch {
		case r.GetNeedsFacts():
			return "must wait for facts that are missing"
		case r.GetConfirm():
			needs = append(needs, "the customer's confirmation")
		case r.GetApprovers() != "":
			needs = append(needs, "approval by "+r.GetApprovers())
		default:
			needs = append(needs, "a reviewer's approval")
		}
	}
	slices.Sort(needs)
	return "needs " + listed(slices.Compact(needs), "and")
}

// listed joins words as in "a, b and c".
func listed(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}
