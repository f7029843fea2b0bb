package expr

import (
	"errors"

	"cel.dev/cel-go/cel"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules/internal/calendar"
)

// daySteps is the cost of each day that is looked at, and of each date in an author's list.
const daySteps = 2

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
		"isBusinessDay": onCalendar(1, func(c *calendar.Calendar, d value.Date, _ []any) any { return valueOrUnknown(c.IsBusinessDay(d)) }),
		"rollForward":   onCalendar(1, func(c *calendar.Calendar, d value.Date, _ []any) any { return valueOrUnknown(c.Add(d-1, 1)) }),
		"addBusinessDays": onCalendar(2, func(c *calendar.Calendar, d value.Date, args []any) any {
			if n, ok := args[0].(int64); ok {
				return valueOrUnknown(c.Add(d, n))
			}
			return wrongType(args[0])
		}),
		"businessDaysUntil": onCalendar(2, func(c *calendar.Calendar, d value.Date, args []any) any {
			if end, ok := args[0].(value.Date); ok {
				return valueOrUnknown(c.Count(d, end))
			}
			return wrongType(args[0])
		}),
	}
}

// onCalendar builds a method of a date whose calendar starts at argument n. f gets the arguments between the two.
func onCalendar(n int, f func(c *calendar.Calendar, d value.Date, args []any) any) builder {
	return func(c *call) code {
		checkCalendar(c.args[n].constant)
		return c.strict(func(r *Run, args []any) any {
			d, ok := args[0].(value.Date)
			if !ok {
				return wrongType(args[0])
			}
			days, why := r.calendarOf(args[n:])
			if why != nil {
				return why
			}
			return f(days, d, args[1:n])
		})
	}
}

// checkCalendar refuses a constant code or list that could never answer.
func checkCalendar(constant any) {
	if code, ok := constant.(string); ok {
		failIf(new(calendar.Calendar).SetBuiltIn(code))
	}
	if dates, ok := constant.([]any); ok && len(dates) == 0 {
		failf(`an empty list of holidays speaks for no year; for a calendar with none, write %q`, calendar.NoHolidays)
	}
}

// calendarOf makes a calendar of a code, a list of dates, or both. Each day that it looks at costs the run steps.
func (r *Run) calendarOf(args []any) (*calendar.Calendar, *unknown) {
	c := &calendar.Calendar{CountDay: r.countDay}
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			if err := c.SetBuiltIn(arg); err != nil {
				return nil, &unknown{message: err.Error()}
			}
		case []any:
			if why := r.spend(daySteps * len(arg)); why != nil {
				return nil, why
			}
			dates := make([]value.Date, len(arg))
			for i, item := range arg {
				var ok bool
				if dates[i], ok = item.(value.Date); !ok {
					return nil, wrongType(item)
				}
			}
			c.SetListed(dates)
		default:
			return nil, wrongType(arg)
		}
	}
	return c, nil
}

func (r *Run) countDay() error {
	if why := r.spend(daySteps); why != nil {
		return errors.New(why.message)
	}
	return nil
}
