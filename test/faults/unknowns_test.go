package faults

import "testing"

func TestAnUnknownSwitchesOffNoRule(t *testing.T) {
	const (
		brazil    = `args.order.placed_by.country == "BR"`
		restricts = permitAll + "---\npolicy: br\nversion: 1\nvalid_from: 2026-01-01\nrestricts: [refund]\n"
	)
	for name, c := range map[string]struct{ policies, fact string }{
		"a scope":          {restricts + "scope: " + brazil + "\n" + rule("false"), "Customer/7.country"},
		"a negated scope":  {restricts + "scope: '!(" + brazil + ")'\n" + rule("false"), "Customer/7.country"},
		"a guard":          {restricts + rule("false") + "    when: " + brazil + "\n", "Customer/7.country"},
		"a floor's guard":  {restricts + rule("false") + "    floor: true\n    when: " + brazil + "\n", "Customer/7.country"},
		"a definition":     {restricts + "let: {br: '" + brazil + "'}\n" + rule("!br"), "Customer/7.country"},
		"a clock":          {restricts + "clock: args.order.delivered_on\n" + rule("false"), "Order/1.delivered_on"},
		"a permit's scope": {permitAll + "scope: " + brazil + "\n", "Customer/7.country"},
		"a default":        {requiring(`args.order.placed_by.?country.orValue("DE") != "BR"`), "Customer/7.country"},
		"a choice":         {requiring(brazil + " ? false : true"), "Customer/7.country"},
		"a filter":         {requiring(`[args.order.placed_by].filter(c, c.country == "BR").size() == 0`), "Customer/7.country"},
		"an override's scope": {
			requiring("false") + "---\npolicy: a\nversion: 1\namends: [refund]\nscope: " + brazil + "\n" + rule("true") + "    overrides: [p#r]\n",
			"Customer/7.country",
		},
	} {
		t.Run(name, func(t *testing.T) { shop(t, c.policies).Expect(refund("1.00 EUR"), review, c.fact) })
	}
}

func TestADisputeIsNoAbsence(t *testing.T) {
	covers := lines(`{"covers":["*"],"source":"erp","valid_from":"always"}`, `{"covers":["*"],"source":"legal","valid_from":"always"}`)
	for _, other := range []string{"false", "null"} {
		t.Run("true against "+other, func(t *testing.T) {
			expectEach(t, review, "disagree", []string{covers, lines(
				`{"node":"Order/1","props":{"hold":true},"source":"legal"}`,
				`{"node":"Order/1","props":{"hold":`+other+`},"source":"erp"}`,
			)}, "!has(args.order.hold)", "!args.order.?hold.orValue(false)", "!args.order.?hold.hasValue()",
				"principal.orders.all(o, !has(o.hold))")
		})
	}
	expectEach(t, review, "disagree", []string{covers, lines(
		`{"node":"Customer/8","source":"erp"}`, `{"edge":"placed_by","from":"Order/2","to":"Customer/8","source":"legal"}`,
	)}, "size(principal.orders) == 1", "size(principal.orders) == 2")
	expectEach(t, allow, "", []string{covers}, "!has(args.order.hold)")
}

func TestAnEmptyListDoesNotPass(t *testing.T) {
	conditions := []string{
		"principal.screenings.all(s, s.clear)", "!principal.screenings.exists(s, !s.clear)", "size(principal.screenings) == 0",
		"principal.screenings == []", "principal.screenings.filter(s, !s.clear).size() == 0", "principal.screenings.sum(s, 1) == 0",
		"!(false in principal.screenings.map(s, s.clear))", "!principal.screenings.exists_one(s, s.clear)",
		`size(principal.edges("screenings")) == 0`, "principal.screenings.all(i, s, s.clear)",
	}
	expectEach(t, review, "bank", []string{`{"covers":["*"],"source":"erp","valid_from":"always"}`}, conditions...)
	expectEach(t, allow, "", []string{`{"covers":["screenings"],"source":"bank"}`}, conditions...)
}

func TestOneEventDoesNotMakeAListComplete(t *testing.T) {
	const undisputed = "size(args.order.disputed_in) == 0"
	other := lines(`{"node":"Dispute/9","props":{"status":"won"},"source":"bank"}`, `{"edge":"disputes","from":"Dispute/9","to":"Order/2","source":"bank"}`)
	expectEach(t, review, "bank", []string{other}, undisputed, `!lookup("Dispute", "1").hasValue()`, `size(find("Dispute", "status", "open")) == 0`)
	for name, covers := range map[string]string{
		"a cover of another order":        `{"covers":["disputed_in"],"of":"Order/2","source":"bank"}`,
		"a cover of that dispute":         `{"covers":["*"],"of":"Dispute/9","source":"bank"}`,
		"a cover of the type alone":       `{"covers":["Dispute"],"source":"bank"}`,
		"another source's cover":          `{"covers":["*"],"source":"erp"}`,
		"a cover of a time that has gone": `{"covers":["*"],"source":"bank","valid_from":"always","valid_to":"2026-08-01"}`,
	} {
		t.Run(name, func(t *testing.T) { expectEach(t, review, "bank", []string{other, covers}, undisputed) })
	}
	t.Run("one of two feeders", func(t *testing.T) {
		expectEach(t, review, "legal", []string{`{"covers":["*"],"source":"erp"}`}, "!has(args.order.hold)")
	})
	expectEach(t, allow, "", []string{other, `{"covers":["disputed_in"],"of":"Order/1","source":"bank"}`}, undisputed)
}

func TestOneLineDoesNotMakeAStaleSourceFresh(t *testing.T) {
	const delivered = "args.order.delivered_on <= today"
	monthAgo := lines(
		`{"node":"Order/1","props":{"delivered_on":"2026-07-01"},"source":"carrier","as_of":"2026-07-15"}`,
		`{"node":"Order/1","props":{"delivered_on":"2026-07-01"},"source":"erp"}`, // fresh, but of a lower rank
		`{"covers":["*"],"source":"carrier","valid_from":"always","as_of":"2026-07-15"}`,
		`{"covers":["*"],"source":"bank","valid_from":"always","as_of":"2026-07-15"}`,
	)
	for name, sign := range map[string]string{
		"an unrelated line": lines(`{"node":"Order/2","props":{"delivered_on":"2026-08-15"},"source":"carrier"}`,
			`{"node":"Dispute/9","props":{"status":"won"},"source":"bank"}`),
		"a cover of something else": lines(`{"covers":["*"],"of":"Order/2","source":"carrier"}`, `{"covers":["screenings"],"source":"bank"}`),
		"an old cover that comes late": lines(`{"covers":["*"],"source":"carrier","as_of":"2026-07-20"}`,
			`{"covers":["*"],"source":"bank","as_of":"2026-07-20"}`),
	} {
		t.Run(name, func(t *testing.T) {
			expectEach(t, review, "stale", []string{monthAgo, sign}, delivered, "size(args.order.disputed_in) == 0")
		})
	}
	expectEach(t, allow, "", []string{monthAgo, `{"covers":["*"],"source":"carrier"}`}, delivered)
}

func TestADeletedRecordDoesNotLiveOn(t *testing.T) {
	others := lines(
		`{"node":"Order/1","props":{"delivered_on":"2026-08-14"},"source":"carrier","valid_from":"always"}`,
		`{"edge":"placed_by","from":"Order/1","to":"Customer/7","source":"legal","valid_from":"always"}`,
		`{"covers":["*"],"source":"legal","valid_from":"always"}`, `{"covers":["*"],"source":"erp","valid_from":"always"}`,
	)
	for name, end := range map[string]string{
		"a retraction": `{"node":"Order/1","retract":true,"source":"erp"}`,
		"an end":       `{"node":"Order/1","source":"erp","valid_from":"always","valid_to":"2026-08-01"}`,
		"a snapshot":   lines(`{"covers":["Order"],"snapshot":true,"source":"erp","as_of":"`+now+`"}`, `{"node":"Order/2","props":{"total":"100.00 EUR"},"source":"erp"}`),
	} {
		t.Run(name, func(t *testing.T) {
			tt := shop(t, requiring(`principal.orders.map(o, o.id) == ["2"] && !lookup("Order", "1").hasValue()`), others)
			second := withArgs(`{"order":"2","amount":"1.00 EUR"}`)
			tt.Expect(second, deny, "RULE_FAILED")
			tt.Facts(end)
			tt.Facts(`{"node":"Order/1","props":{"delivered_on":"2026-08-15"},"source":"carrier"}`)
			tt.Expect(refund("1.00 EUR"), deny, "UNKNOWN_ENTITY")
			tt.Expect(second, allow)
		})
	}
}

func TestAbsenceDoesNotReachBack(t *testing.T) {
	for name, export := range map[string]string{
		"a cover":             `{"covers":["holds"],"source":"erp","as_of":"2026-06-01"}`,
		"a snapshot":          `{"covers":["holds"],"snapshot":true,"source":"erp","as_of":"2026-06-01"}`,
		"a cover of one node": `{"covers":["holds"],"of":"Customer/7","source":"erp","as_of":"2026-06-01"}`,
		"a stated start":      `{"covers":["*"],"source":"erp","valid_from":"2026-06-01"}`,
	} {
		t.Run(name, func(t *testing.T) {
			tt := shop(t, requiring("!"+isMember), export)
			tt.Expect(refundAt(t, "2026-03-01"), review, "Customer/7.holds")
			tt.Expect(refundAt(t, "2026-05-31T23:59:59Z"), review, "Customer/7.holds")
			tt.Expect(refundAt(t, "2026-06-01"), allow)
			expectEach(t, review, "holds at 2026-02-01", []string{export}, "size(principal.at(args.order.placed_on).holds) == 0")
		})
	}
}
