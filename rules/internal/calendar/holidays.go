package calendar

import (
	"slices"
	"sync"
	"time"

	"github.com/rickar/cal/v2"
	austria "github.com/rickar/cal/v2/at"
	"github.com/rickar/cal/v2/be"
	"github.com/rickar/cal/v2/bg"
	"github.com/rickar/cal/v2/br"
	"github.com/rickar/cal/v2/ca"
	"github.com/rickar/cal/v2/cy"
	"github.com/rickar/cal/v2/cz"
	"github.com/rickar/cal/v2/de"
	"github.com/rickar/cal/v2/dk"
	"github.com/rickar/cal/v2/ecb"
	"github.com/rickar/cal/v2/ee"
	"github.com/rickar/cal/v2/es"
	"github.com/rickar/cal/v2/fi"
	"github.com/rickar/cal/v2/fr"
	"github.com/rickar/cal/v2/gb"
	"github.com/rickar/cal/v2/gr"
	"github.com/rickar/cal/v2/hr"
	"github.com/rickar/cal/v2/hu"
	"github.com/rickar/cal/v2/ie"
	iceland "github.com/rickar/cal/v2/is"
	"github.com/rickar/cal/v2/it"
	"github.com/rickar/cal/v2/jp"
	"github.com/rickar/cal/v2/lt"
	"github.com/rickar/cal/v2/lu"
	"github.com/rickar/cal/v2/lv"
	"github.com/rickar/cal/v2/mt"
	"github.com/rickar/cal/v2/nl"
	"github.com/rickar/cal/v2/no"
	"github.com/rickar/cal/v2/pl"
	"github.com/rickar/cal/v2/pt"
	"github.com/rickar/cal/v2/ro"
	"github.com/rickar/cal/v2/se"
	"github.com/rickar/cal/v2/si"
	"github.com/rickar/cal/v2/sk"
	"github.com/rickar/cal/v2/us"

	"github.com/precept-graph/precept/graph/value"
)

// The years that the built-in calendars cover. The library answers for any
// year, but with today's law, and only these years have been checked.
const (
	firstHolidayYear = 2020
	lastHolidayYear  = 2040
)

// holidayCalendars gives each calendar's holidays in order, by its code. Each is computed on first use.
// Stored decisions replay from these dates, so a test pins them against any change in the library.
var holidayCalendars = sync.OnceValue(func() map[string]func() []value.Date {
	// The library makes its midnights in this zone, which starts as the host's.
	// Where the host's clocks skip midnight, a holiday would fall a day early.
	cal.DefaultLoc = time.UTC
	all := map[string]func() []value.Date{}
	for code, rules := range holidayRules() {
		all[code] = sync.OnceValue(func() []value.Date { return holidaysOf(rules) })
	}
	return all
})

// holidaysOf returns each day on which a rule's holiday falls or is observed.
func holidaysOf(rules []*cal.Holiday) []value.Date {
	var days []value.Date
	// A holiday may be observed in the year before or after its own.
	for year := firstHolidayYear - 1; year <= lastHolidayYear+1; year++ {
		for _, rule := range rules {
			if actual, observed := rule.Calc(year); !actual.IsZero() {
				days = append(days, value.DateOf(actual), value.DateOf(observed))
			}
		}
	}
	slices.Sort(days)
	return slices.Compact(days)
}

// holidayRules returns the library's rules, amended where they lag the law. Its other
// countries are left out: they are wrong in most years (CH, MX, NZ) or in some (AU, ZA), or unchecked.
func holidayRules() map[string][]*cal.Holiday {
	return map[string][]*cal.Holiday{
		"AT": austria.Holidays, "BE": be.Holidays, "CA": ca.Holidays, "CY": cy.Holidays, "CZ": cz.Holidays, "DE": de.Holidays,
		"DK": dk.Holidays, "EE": ee.Holidays, "ES": es.Holidays, "FI": fi.Holidays, "FR": fr.Holidays, "HR": hr.Holidays,
		"IE": ie.Holidays, "IS": iceland.Holidays, "IT": it.Holidays, "LT": lt.Holidays, "MT": mt.Holidays, "NL": nl.Holidays,
		"NO": no.Holidays, "PL": pl.Holidays, "PT": pt.Holidays, "RO": ro.Holidays, "SE": se.Holidays, "US": us.Holidays,

		"DE-BB": de.HolidaysBB, "DE-BW": de.HolidaysBW, "DE-BY": de.HolidaysBY, "DE-HB": de.HolidaysHB, "DE-HE": de.HolidaysHE,
		"DE-HH": de.HolidaysHH, "DE-NI": de.HolidaysNI, "DE-NW": de.HolidaysNW, "DE-RP": de.HolidaysRP, "DE-SH": de.HolidaysSH,
		"DE-SL": de.HolidaysSL, "DE-SN": de.HolidaysSN, "DE-ST": de.HolidaysST, "DE-TH": de.HolidaysTH,

		"TARGET": ecb.Holidays,

		// The change to the euro; Saint George's Day on Easter Sunday.
		"BG": amend(bg.Holidays, nil, oneOff(2025, time.December, 31), oneOff(2026, time.January, 2), oneOff(2040, time.May, 8)),
		// Carnival and Corpus Christi are optional days, and Black Awareness Day is national from 2024.
		"BR": amend(br.Holidays, []*cal.Holiday{br.Carnaval, br.CorpusChristi, br.ConscienciaNegra}, yearly(2024, time.November, 20)),
		// Anniversaries of the liberation.
		"DE-BE": amend(de.HolidaysBE, nil, oneOff(2020, time.May, 8), oneOff(2025, time.May, 8)),
		// Women's Day.
		"DE-MV": amend(de.HolidaysMV, nil, yearly(2023, time.March, 8)),
		// The Queen's funeral.
		"GB": amend(gb.Holidays, nil, oneOff(2022, time.September, 19)),
		// May Day, as moved by decree.
		"GR": amend(gr.Holidays, []*cal.Holiday{gr.ErgatikiProtomagia}, gr.ErgatikiProtomagia.Clone(&cal.Holiday{Except: []int{2024}}),
			oneOff(2021, time.May, 4), oneOff(2022, time.May, 2), oneOff(2024, time.May, 7)),
		// Christmas Eve.
		"HU": amend(hu.Holidays, nil, yearly(2026, time.December, 24)),
		// A day between two holidays.
		"JP": amend(jp.Holidays, nil, oneOff(2037, time.September, 22)),
		// Europe Day.
		"LU": amend(lu.Holidays, nil, yearly(2019, time.May, 9)),
		// A medal in ice hockey; the Song and Dance Festival.
		"LV": amend(lv.Holidays, nil, oneOff(2023, time.May, 29), oneOff(2023, time.July, 10)),
		// Solidarity Day.
		"SI": amend(si.Holidays, nil, oneOff(2023, time.August, 14)),
		// Law 261/2025 ended one day of rest, and suspended two.
		"SK": amend(sk.Holidays, []*cal.Holiday{sk.Freedom, sk.Liberation, sk.LadyOfSorrows}, sk.Freedom.Clone(&cal.Holiday{EndYear: 2024}),
			sk.Liberation.Clone(&cal.Holiday{Except: []int{2026}}), sk.LadyOfSorrows.Clone(&cal.Holiday{Except: []int{2026}})),
	}
}

// amend returns a copy of rules, without some and with others.
func amend(rules, without []*cal.Holiday, with ...*cal.Holiday) []*cal.Holiday {
	kept := slices.DeleteFunc(slices.Clone(rules), func(h *cal.Holiday) bool { return slices.Contains(without, h) })
	return append(kept, with...)
}

func yearly(since int, month time.Month, day int) *cal.Holiday {
	return &cal.Holiday{StartYear: since, Month: month, Day: day, Func: cal.CalcDayOfMonth}
}

func oneOff(year int, month time.Month, day int) *cal.Holiday {
	h := yearly(year, month, day)
	h.EndYear = year
	return h
}
