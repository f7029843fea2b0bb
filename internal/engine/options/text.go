package options

import (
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
		return o.GetAction() + " " + args + ": Cannot tell yet. It depends on " + listed(o.GetDependsOn(), "and") + ", so ask again with that."
	}
	for _, f := range action.Args.Fields {
		ranges := slices.DeleteFunc(slices.Clone(o.GetRanges()), func(r *preceptv1.Range) bool { return r.GetArg() != f.Name })
		isFree := len(ranges) == 1 && (ranges[0].GetUpTo() == "" && ranges[0].GetValues() == nil || len(f.Enum) > 0 && len(ranges[0].GetValues()) == len(f.Enum))
		if len(ranges) > 0 && !isFree {
			sentences = append(sentences, describeRanges(f, ranges))
		}
	}
	if len(o.GetDependsOn()) > 0 {
		sentences = append(sentences, "That depends on "+listed(o.GetDependsOn(), "and")+".")
	}
	return o.GetAction() + " " + args + ": " + strings.Join(sentences, " ")
}

// describeRanges gives a sentence such as "amount: up to 75.00 EUR is allowed; over 75.00 EUR is denied."
func describeRanges(f *schema.Field, ranges []*preceptv1.Range) string {
	if last := ranges[len(ranges)-1]; last.GetUpTo() != "" || last.GetValues() != nil {
		ranges = append(ranges, &preceptv1.Range{Verdict: preceptv1.Verdict_VERDICT_DENY})
	}
	var clauses []string
	after, listedValues := "", 0
	for _, r := range ranges {
		var which []string
		for _, v := range r.GetValues() {
			if f.Type.Kind == schema.String {
				v = value.JSON(v)
			}
			which = append(which, v)
		}
		listedValues += len(which)
		switch isOrdered := f.Type.Kind > schema.Bool; {
		case isOrdered:
			which = []string{describeSpan(f, after, r.GetUpTo())}
		case which == nil && (listedValues == len(f.Enum) || f.Type.Kind == schema.Bool && listedValues == 2):
			continue
		case which == nil:
			which = []string{"anything else"}
		}
		fate := map[preceptv1.Verdict]string{preceptv1.Verdict_VERDICT_ALLOW: "is allowed", preceptv1.Verdict_VERDICT_DENY: "is denied"}[r.GetVerdict()]
		if fate == "" {
			fate = waitsFor(r.GetReasons())
		}
		clauses, after = append(clauses, listed(which, "or")+" "+fate), r.GetUpTo()
	}
	return f.Name + ": " + strings.Join(clauses, "; ") + "."
}

// describeSpan names the values above one and up to another. Either may be empty.
func describeSpan(f *schema.Field, after, upTo string) string {
	words := [4]string{"over ", "from ", "up to ", "below "}
	if f.Type.Kind == schema.Date || f.Type.Kind == schema.Timestamp {
		words = [4]string{"after ", "from ", "up to ", "before "}
	}
	var ends []string
	for i, end := range []string{after, upTo} {
		if round := roundAbove(f, end); round != "" {
			ends = append(ends, words[2*i+1]+round)
		} else if end != "" {
			ends = append(ends, words[2*i]+end)
		}
	}
	return strings.Join(ends, " and ")
}

// roundAbove returns the next value of a decimal or a time, if that is shorter to write: 100 for 99.999999999999999999.
func roundAbove(f *schema.Field, text string) string {
	var above string
	if d, err := value.ParseDecimal(text); err == nil && f.Type.Kind == schema.Decimal {
		sum, _ := d.Add(decimalOf(one, decimalPlaces))
		above = strings.TrimSuffix(strings.TrimRight(sum.String(), "0"), ".")
	} else if t, err := value.ParseTimestamp(text); err == nil && f.Type.Kind == schema.Timestamp {
		above = value.Text(t.Add(1))
	}
	if len(above) >= len(text) {
		return ""
	}
	return above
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
