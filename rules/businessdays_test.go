package rules_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestBusinessDays(t *testing.T) {
	var all []string
	for _, e := range lines(`
date("2026-04-02").isBusinessDay("DE") && !date("2026-04-03").isBusinessDay("DE") && !date("2026-04-04").isBusinessDay("DE")
date("2026-04-03").isBusinessDay("FR") && date("2026-04-03").isBusinessDay("WEEKENDS") && !today.isBusinessDay(principal.country)
date("2026-01-06").isBusinessDay("DE") && !date("2026-01-06").isBusinessDay("DE-BY")
!date("2026-04-13").isBusinessDay("GR") && date("2026-04-06").isBusinessDay("GR")
!date("2021-12-31").isBusinessDay("US") && !date("2026-07-03").isBusinessDay("US") && !date("2026-12-28").isBusinessDay("GB")
date("2026-04-02").rollForward("DE") == date("2026-04-02") && date("2026-04-03").rollForward("DE") == date("2026-04-07")
date("2026-12-24").rollForward("PL") == date("2026-12-28") && date("2024-12-24").rollForward("PL") == date("2024-12-24")
date("2026-04-02").addBusinessDays(1, "DE") == date("2026-04-07") && date("2026-04-07").addBusinessDays(-1, "DE") == date("2026-04-02")
date("2026-04-04").addBusinessDays(1, "DE") == date("2026-04-07") && date("2026-04-04").addBusinessDays(-1, "DE") == date("2026-04-02")
date("2026-04-04").addBusinessDays(0, "DE") == date("2026-04-04") && date("2026-12-30").addBusinessDays(args.n, "US") == date("2027-01-05")
date("2025-12-31").businessDaysUntil(date("2026-12-31"), "US") == 250 && date("2025-12-31").businessDaysUntil(date("2026-12-31"), "WEEKENDS") == 261
date("2026-03-06").businessDaysUntil(date("2026-03-08"), "DE") == 0 && date("2026-03-08").businessDaysUntil(date("2026-03-06"), "DE") == -1
today.businessDaysUntil(today, "DE") == 0
lists.range(21).all(i, lists.range(21).all(n, cel.bind(d, date("2026-12-18").addDays(i), d.businessDaysUntil(d.addBusinessDays(n - 10, "GB"), "GB") == n - 10)))
date("2026-03-02").rollForward([date("2026-03-03"), date("2026-03-02"), date("2026-03-02")]) == date("2026-03-04")
date("2026-04-03").isBusinessDay([date("2026-01-01")]) && date("2026-04-03").isBusinessDay([date("2026-12-31")])
date("2026-04-03").rollForward("DE", [date("2026-04-07")]) == date("2026-04-08") && date("2026-04-03").rollForward("DE", []) == date("2026-04-07")
date("2126-01-01").rollForward("WEEKENDS", [date("2126-01-01")]) == date("2126-01-02") && !date("2126-01-05").isBusinessDay("DE")
date("2019-12-31").addBusinessDays(1, "DE") == date("2020-01-02") && date("2040-12-31").isBusinessDay("DE")
!date("2022-09-19").isBusinessDay("GB") && !date("2025-05-09").isBusinessDay("LU") && !date("2027-03-08").isBusinessDay("DE-MV")
date("2026-02-17").isBusinessDay("BR") && date("2023-11-20").isBusinessDay("BR") && !date("2024-11-20").isBusinessDay("BR")
date("2026-05-08").isBusinessDay("SK") && !date("2028-05-08").isBusinessDay("SK") && date("2025-11-17").isBusinessDay("SK")
date("2024-05-01").isBusinessDay("GR") && !date("2024-05-07").isBusinessDay("GR") && !date("2025-05-01").isBusinessDay("GR")
`) {
		all = append(all, e, "!("+e+")")
	}
	found := results(t, all)
	for i, e := range all {
		want := []preceptv1.RuleResult{preceptv1.RuleResult_RULE_RESULT_HELD, preceptv1.RuleResult_RULE_RESULT_FAILED}[i%2]
		if r := found[e]; r.GetResult() != want {
			t.Errorf("%s\n\tgave %s %q", e, r.GetResult(), r.GetCause())
		}
	}
}

func TestADayThatACalendarDoesNotCoverIsUnknown(t *testing.T) {
	for _, row := range lines(`
today.isBusinessDay(principal.country + "X") | no holiday calendar "DEX"
today.addBusinessDays(0, principal.country.lowerAscii()) == today | did you mean "DE"?
today.isBusinessDay(principal.country.substring(2)) | no holiday calendar ""
date("2019-12-31").isBusinessDay("DE") | speaks for 2020 to 2040, not for 2019
date("2040-12-31").addBusinessDays(1, "DE") > today | not for 2041
date("2041-01-02").isBusinessDay("DE", [date("2041-01-01")]) | not for 2041
today.businessDaysUntil(date("2050-01-01"), "US") > 0 | not for 2041
today.addBusinessDays(-9223372036854775807 - 1, "DE") < today | not for 2019
date("2027-01-04").isBusinessDay([date("2026-01-01"), date("2028-01-01")]) | no date in 2027
date("2026-12-31").rollForward([date("2026-12-31")]) > today | no date in 2027
today.rollForward([today].filter(d, d != today)) > today | no date in 2026
today.isBusinessDay("DE", o.flags.map(f, today)) | flags is unknown
o.delivered_on.isBusinessDay("DE") | delivered_on is unknown
date("9999-12-31").addBusinessDays(1, "WEEKENDS") > today | outside the years
date("0001-01-01").addBusinessDays(-1, "WEEKENDS") < today | outside the years
today.addBusinessDays(9223372036854775807, "WEEKENDS") > today | reached its limit
lists.range(9999).all(n, today.businessDaysUntil(date("2040-01-01"), "DE") > 0) | reached its limit
cel.bind(off, lists.range(9999).map(n, today.addDays(n)), off.all(d, !d.isBusinessDay(off))) | reached its limit
`) {
		e, cause, _ := strings.Cut(row, " | ")
		found := results(t, []string{e, "!(" + e + ")"})
		for _, r := range []*preceptv1.RuleTrace{found[e], found["!("+e+")"]} {
			if r.GetResult() != preceptv1.RuleResult_RULE_RESULT_UNKNOWN || !strings.Contains(r.GetCause(), cause) {
				t.Errorf("%s\n\tgave %s %q, want %q", e, r.GetResult(), r.GetCause(), cause)
			}
		}
	}
}

const offices = `
sources: {hr: {feeds: ["*"]}}
nodes: {Office: {closed_on: list<date>}}
actions: {pay: {effect: irreversible, args: {office: Office}}}
`

func payOnlyIf(require string) string {
	return fmt.Sprintf("policy: p\nversion: 1\npermits: [pay]\nlet: {home: '\"UK\"'}\nrules:\n  - {id: r, require: %s}\n", strconv.Quote(require))
}

func TestACalendarThatCouldNeverAnswerIsALoadError(t *testing.T) {
	for _, row := range lines(`
today.isBusinessDay("de") | no holiday calendar "de"; did you mean "DE"?
today.isBusinessDay(home, args.office.closed_on) | no holiday calendar "UK"; did you mean "GB"?
today.addBusinessDays(1, "ES-CT") > today | write "ES", and then the region's own holidays as a list
today.rollForward("CH") > today | give the holidays as a list of dates
today.businessDaysUntil(today, []) > 0 | speaks for no year; for a calendar with none, write "WEEKENDS"
today.isBusinessDay() | isBusinessDay
now.isBusinessDay("DE") | does not take
`) {
		e, want, _ := strings.Cut(row, " | ")
		_, err := tenanttest.New(t, "2026-06-01").TryPack(map[string]string{"schema.yaml": offices, "policies/p.yaml": payOnlyIf(e)})
		if err == nil || !strings.HasPrefix(err.Error(), "policies/p.yaml:6:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n\tgave %v, want %q", e, err, want)
		}
	}
}

func TestHolidaysCanBeAFact(t *testing.T) {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(offices, payOnlyIf("today.isBusinessDay(args.office.closed_on)"))
	tt.Facts(`{"node":"Office/1","props":{"closed_on":["2026-06-02"]},"valid_from":"always","source":"hr"}`)
	pay := &preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"office":"1"}`}
	tt.Expect(pay, tenanttest.Allow)
	tt.SetClock("2026-06-02")
	tt.Expect(pay, tenanttest.Deny, "p#r")
	tt.SetClock("2027-06-02")
	tt.Facts(`{"covers":["*"],"source":"hr"}`)
	tt.Expect(pay, tenanttest.Review, "no date in 2027")
}
