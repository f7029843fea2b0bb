package faults

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/precept-graph/precept/internal/engine/tenant"
)

func TestNoErrorIsSwallowed(t *testing.T) {
	for _, condition := range []string{
		"eur != usd", "!(eur == usd)", "!(eur in [usd])", "[eur] == [usd]", "[eur] != [usd]", "[[eur]] != [[usd]]", `{"a": eur} != {"a": usd}`,
		"!sets.contains([eur], [usd])", "!sets.intersects([eur], [usd])", "!sets.equivalent([eur], [usd])", "optional.of(eur) != optional.of(usd)",
		"size([eur, usd].distinct()) == 2", "size([eur, usd].sort()) == 2", "!(eur > usd)", "[eur, usd].sum(m, m) != eur", "![usd].exists(m, m == eur)",
		"[usd].filter(m, m == eur).size() == 0",
	} {
		t.Run(condition, func(t *testing.T) {
			shop(t, requiring(condition)+`let: {eur: args.amount, usd: 'money("1.00 USD")'}`).Expect(refund("1.00 EUR"), review, "EUR", "USD")
		})
	}
	expectEach(t, review, "Customer/7.orders", nil,
		"size(principal.orders) == 2", "principal.orders.size() < 3", "size(principal.orders + principal.orders) == 4",
		"size(principal.orders.map(o, o.id)) == 2", "principal.orders[0] == args.order", `principal.orders.sum(o, o.total) <= money("200.00 EUR")`)
	expectEach(t, allow, "", nil, "principal.orders.exists(o, o == args.order)")
	expectEach(t, deny, "RULE_FAILED", nil, "principal.orders.all(o, o == args.order)")
}

func TestNoDigitIsLost(t *testing.T) {
	tt := shop(t, requiring(`args.?count.orValue(0) <= 9007199254740992 && args.?rate.orValue(decimal("0")) <= decimal("0.3")`))
	tt.Expect(refund("1.00 EUR", `"count":9007199254740992`, `"rate":0.3`), allow)
	tt.Expect(refund("1.00 EUR", `"count":9007199254740993`), deny, "RULE_FAILED")
	tt.Expect(refund("1.00 EUR", `"rate":0.30000000000000000001`), deny, "RULE_FAILED")
	tt.Expect(refund("1.00 EUR", `"count":18446744073709551617`), deny, "INVALID_ARGUMENTS")
	tt.Expect(refund("1.00 EUR", `"count":1.5`), deny, "INVALID_ARGUMENTS")

	rounded, err := structpb.NewStruct(map[string]any{"order": "1", "amount": "1.00 EUR", "count": int64(9007199254740993)})
	if err != nil {
		t.Fatal(err)
	}
	req := withArgs("")
	req.Args = rounded
	if res, err := tt.ValidateAction(t.Context(), tenant.Admin(), req); tenant.Code(err) != codes.InvalidArgument {
		t.Errorf("a rounded number got %s and %v, want it refused", res.GetVerdict(), err)
	}
}

func TestTenthsAddUpExactly(t *testing.T) {
	tt := shop(t, requiring(withinCap), `{"node":"Order/1","props":{"total":"0.30 EUR"},"source":"erp"}`)
	tt.Expect(refund("0.10 EUR"), allow)
	tt.Expect(refund("0.20 EUR"), allow)
	tt.Expect(refund("0.01 EUR"), deny, "RULE_FAILED")
	shop(t, requiring(`decimal("0.10") + args.rate == decimal("0.30")`)).Expect(refund("1.00 EUR", `"rate":0.2`), allow)
}

func TestArgumentsHaveOneReading(t *testing.T) {
	tt := shop(t, permitAll)
	for _, more := range []string{
		`"amount":"900.00 EUR"`, `"amount":"1.00 EUR"`, `"Amount":"900.00 EUR"`, `"\u0061mount":"900.00 EUR"`, `"amount ":"900.00 EUR"`,
		`"amount\u0000":"900.00 EUR"`, `"amount":null`, `"parts":[{"amount":"1.00 EUR","amount":"900.00 EUR"}]`,
		`"parts":[{"amount":"1.00 EUR","AMOUNT":"900.00 EUR"}]`, `"fees":{"a":"1.00 EUR","\u0061":"900.00 EUR"}`,
		`"groups":[["\ud800"]]`, `"count":"1"`, `"count":01`, `"flagged":"false"`, `"count":1}{"count":2`, `"count":1 /* 2 */`, ``,
	} {
		tt.Expect(refund("1.00 EUR", more), deny, "INVALID_ARGUMENTS")
	}
	tt.Expect(refund("1.00 EUR"), allow)
}

func TestMapOrderDoesNotLeak(t *testing.T) {
	var keys, members, entries []string
	for i := range 20 {
		keys = append(keys, fmt.Sprintf("k%02d", i))
		members = append(members, fmt.Sprintf(`"k%02d":"1.00 EUR"`, i*7%20))
		entries = append(entries, fmt.Sprintf(`"k%02d": 1`, i*3%20))
	}
	tt := shop(t, requiring("false")+`    because: '${args.fees.map(k, k).join(" ")}; ${literal.map(k, k).join(" ")}; ${args.fees}; ${args.fees.transformMap(k, v, 1)}'`+
		"\nlet: {literal: '{"+strings.Join(entries, ", ")+"}'}\n")
	sorted, messages := strings.Join(keys, " "), map[string]bool{}
	for i := range 200 {
		rotated := strings.Join(members[i%20:], ",") + "," + strings.Join(members[:i%20], ",")
		res := tt.Expect(refund("1.00 EUR", `"fees":{`+strings.TrimSuffix(rotated, ",")+`}`), deny, sorted+"; "+sorted+";")
		messages[res.GetReasons()[0].GetMessage()] = true
	}
	if len(messages) != 1 {
		t.Errorf("got %d different messages: %v", len(messages), messages)
	}
}
