package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

const (
	// noHolidays is the code of the calendar that has only weekends, in every year.
	noHolidays = "WEEKENDS"
	// daySteps is the cost of each day that is looked at, and of each date in an author's list.
	daySteps = 2
)

// declareBusinessDays declares each function with a code, a list of holidays, or both, as its last arguments.
func declareBusinessDays(declare declarer) {
	dates := cel.ListType(dateType)
	for _, calendar := range [][]*cel.Type{{cel.StringType}, {dates}, {cel.StringType, dates}} {
		then := func(args ...*cel.Type) []*cel.Type { return append(args, calendar...) }
		declare(".isBusinessDay", cel.BoolType, then(dateType)...)
		declare(".rollForward", dateType, then(dateType)...)
		declare(".addBusinessDays", dateType, then(dateType, cel.IntType)...)
		declare(".businessDaysUntil", cel.IntType, then(dateType, dateType)...)
	}
}

func businessDayFunctions() map[string]builder {
	return map[string]builder{
		"isBusinessDay": onCalendar(1, func(w *workdays, d value.Date, _ []any) any {
			open, doubt := w.open(d)
			if doubt != nil {
				return doubt
			}
			return open
		}),
		"rollForward": onCalendar(1, func(w *workdays, d value.Date, _ []any) any { return w.add(d-1, 1) }),
		"addBusinessDays": onCalendar(2, func(w *workdays, d value.Date, args []any) any {
			if n, ok := args[0].(int64); ok {
				return w.add(d, n)
			}
			return wrongType(args[0])
		}),
		"businessDaysUntil": onCalendar(2, func(w *workdays, d value.Date, args []any) any {
			if end, ok := args[0].(value.Date); ok {
				return w.count(d, end)
			}
			return wrongType(args[0])
		}),
	}
}

// onCalendar builds a method of a date whose calendar starts at argument n. f gets the arguments between the two.
func onCalendar(n int, f func(w *workdays, d value.Date, args []any) any) builder {
	return func(c *call) (code, error) {
		if err := checkCalendar(c.args[n:]); err != nil {
			return code{}, err
		}
		return c.strict(func(r *Run, args []any) any {
			d, ok := args[0].(value.Date)
			if !ok {
				return wrongType(args[0])
			}
			w, doubt := newWorkdays(r, args[n:])
			if doubt != nil {
				return doubt
			}
			return f(w, d, args[1:n])
		}), nil
	}
}

// checkCalendar refuses a calendar that could never answer.
func checkCalendar(args []code) error {
	first := args[0]
	if name, ok := first.constant.(string); ok {
		if _, doubt := builtIn(name); doubt != nil {
			return errors.New(doubt.message)
		}
	}
	if dates, ok := first.constant.([]any); ok && len(dates) == 0 {
		return errors.New(`an empty list of holidays speaks for no year; for a calendar with none, write "` + noHolidays + `"`)
	}
	return nil
}

// builtIn returns the holidays of the calendar with a code.
func builtIn(name string) ([]value.Date, *unknown) {
	if holidays := holidayCalendars()[name]; holidays != nil {
		return holidays(), nil
	}
	if name == noHolidays {
		return nil, nil
	}
	return nil, unknownf("there is no holiday calendar %s; %s", input.Quote(name), calendarHint(name))
}

// calendarHint says what to write in place of a code. It does not offer the
// nearest spelling, since that is another country's.
func calendarHint(name string) string {
	upper := strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(name), "_", "-"))
	meant := cmp.Or(map[string]string{"UK": "GB", "EL": "GR", "USA": "US", "ECB": "TARGET"}[upper], upper)
	country, _, _ := strings.Cut(meant, "-")
	switch {
	case meant == noHolidays || holidayCalendars()[meant] != nil:
		return fmt.Sprintf("did you mean %q?", meant)
	case holidayCalendars()[country] != nil:
		return fmt.Sprintf("write %q, and then the region's own holidays as a list of dates", country)
	}
	return `write a built-in code, such as "DE", "DE-BY" or "US", or give the holidays as a list of dates`
}

// workdays is the calendar of one call. Saturdays and Sundays are never business days.
type workdays struct {
	run     *Run
	code    string       // empty where there is only a list
	builtIn []value.Date // in order
	listed  []value.Date // in order
}

// newWorkdays reads a code, a list of dates, or both.
func newWorkdays(r *Run, args []any) (*workdays, *unknown) {
	w := &workdays{run: r}
	for _, arg := range args {
		var doubt *unknown
		switch arg := arg.(type) {
		case string:
			w.code = arg
			w.builtIn, doubt = builtIn(arg)
		case []any:
			doubt = w.list(arg)
		default:
			doubt = wrongType(arg)
		}
		if doubt != nil {
			return nil, doubt
		}
	}
	return w, nil
}

func (w *workdays) list(items []any) *unknown {
	if doubt := w.run.spend(daySteps * len(items)); doubt != nil {
		return doubt
	}
	for _, item := range items {
		d, ok := item.(value.Date)
		if !ok {
			return wrongType(item)
		}
		w.listed = append(w.listed, d)
	}
	slices.Sort(w.listed)
	return nil
}

// open reports whether d is a business day. A weekend or a listed holiday is
// none in any year; another day is one only in a year that the calendar speaks for.
func (w *workdays) open(d value.Date) (bool, *unknown) {
	if doubt := w.run.spend(daySteps); doubt != nil {
		return false, doubt
	}
	t := d.Time()
	if !value.InCalendar(t) {
		return false, unknownf("%v", value.ErrCalendar)
	}
	next, listed := slices.BinarySearch(w.listed, d)
	if listed || t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
		return false, nil
	}
	switch year := t.Year(); {
	case w.code == "":
		around := w.listed[max(next-1, 0):min(next+1, len(w.listed))]
		if !slices.ContainsFunc(around, func(h value.Date) bool { return h.Time().Year() == year }) {
			return false, unknownf("the list of holidays has no date in %d, so it does not speak for that year; add that year's holidays", year)
		}
	case w.code != noHolidays && (year < firstHolidayYear || year > lastHolidayYear):
		return false, unknownf("the holiday calendar %s speaks for %d to %d, not for %d; give a list of dates in its place",
			w.code, firstHolidayYear, lastHolidayYear, year)
	}
	_, holiday := slices.BinarySearch(w.builtIn, d)
	return !holiday, nil
}

// add returns the nth business day after d, or before it where n is negative.
func (w *workdays) add(d value.Date, n int64) any {
	step := value.Date(cmp.Compare(n, 0))
	for n != 0 {
		d += step
		open, doubt := w.open(d)
		if doubt != nil {
			return doubt
		}
		if open {
			n -= int64(step)
		}
	}
	return d
}

// count returns how many business days lie between d, which is left out, and
// end, which counts. It is negative where end is earlier, so it undoes add.
func (w *workdays) count(d, end value.Date) any {
	step, n := value.Date(cmp.Compare(end, d)), int64(0)
	for d != end {
		d += step
		open, doubt := w.open(d)
		if doubt != nil {
			return doubt
		}
		if open {
			n += int64(step)
		}
	}
	return n
}
