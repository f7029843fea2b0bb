package expr

import (
	"errors"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/overloads"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules/internal/calendar"
)

// zoneSteps is the cost of finding a zone whose name is not a constant.
const zoneSteps = 5000

func dateFunctions() map[string]builder {
	all := map[string]builder{
		"date": folded(withZone(func(v any, zone *time.Location) any {
			switch v := v.(type) {
			case string:
				return valueOrUnknown(value.ParseDate(v))
			case time.Time:
				return value.DateOf(v.In(zone))
			}
			return wrongType(v)
		})),
		"start":     withZone(func(d value.Date, zone *time.Location) any { return calendar.StartOfDay(d, zone) }),
		"timestamp": folded((*call).library),
		"duration": folded(unary(func(_ *Interpreter, v any) any {
			if d, ok := v.(time.Duration); ok {
				return d
			}
			return valueOrUnknown(value.ParseDuration(value.Text(v)))
		})),
		"addDays":   addToDate(0, 1),
		"addMonths": addToDate(1, 0),
		"daysUntil": binary(func(_ *Interpreter, a, b value.Date) any { return int64(b) - int64(a) }),
	}
	for _, name := range []string{
		overloads.TimeGetFullYear, overloads.TimeGetMonth, overloads.TimeGetDayOfYear, overloads.TimeGetDate, overloads.TimeGetDayOfMonth,
		overloads.TimeGetDayOfWeek, overloads.TimeGetHours, overloads.TimeGetMinutes, overloads.TimeGetSeconds, overloads.TimeGetMilliseconds,
	} {
		all[name] = buildTimePart
	}
	return all
}

// zone returns code for the zone that an argument names, or for the policy's own where there is no such argument.
func (c *call) zone(arg int) code {
	if len(c.args) <= arg {
		return constant(nil, c.Scope.zone)
	}
	return strictOrConstant(c.args[arg:arg+1], func(r *Interpreter, args []any) any {
		if why := r.spend(zoneSteps); why != nil {
			return why
		}
		return valueOrUnknown(value.Zone(value.Text(args[0])))
	})
}

// withZone builds a function of a value and an optional zone.
func withZone[T any](f func(v T, zone *time.Location) any) builder {
	return func(c *call) code {
		return binary(func(_ *Interpreter, v T, zone *time.Location) any { return f(v, zone) })(&call{args: []code{c.args[0], c.zone(1)}})
	}
}

// buildTimePart builds getHours, getMonth and so on. It gives cel-go an offset in place of a zone's name,
// so that only [value.Zone] ever finds a zone, and the host's own is never used.
func buildTimePart(c *call) code {
	last := len(c.args) - 1
	if zone, _ := c.args[last].constant.(string); last > 0 && !strings.Contains(zone, ":") { // with a colon it is an offset
		c.args[1] = withZone(func(v any, zone *time.Location) any {
			t, _ := v.(time.Time)
			return t.In(zone).Format("-07:00")
		})(c)
	}
	return c.library()
}

// addToDate builds addDays and addMonths. A timestamp keeps its time of day in the policy's zone.
func addToDate(months, days int64) builder {
	return func(c *call) code {
		zone := c.Scope.zone
		return binary(func(_ *Interpreter, v any, n int64) any {
			switch v := v.(type) {
			case time.Time:
				return valueOrUnknown(value.AddCalendar(v.In(zone), months*n, days*n))
			case value.Date:
				t, err := value.AddCalendar(v.Time(), months*n, days*n)
				return valueOrUnknown(value.DateOf(t), err)
			}
			return wrongType(v)
		})(c)
	}
}

// daySteps is the cost of each day that is looked at, and of each date in an author's list.
const daySteps = 2

// declareBusinessDays declares each function with a code, a list of holidays, or both, as its last arguments.
func declareBusinessDays(declare declarer) {
	dates := cel.ListType(dateType)
	for _, last := range [][]*cel.Type{{cel.StringType}, {dates}, {cel.StringType, dates}} {
		then := func(args ...*cel.Type) []*cel.Type { return append(args, last...) }
		declare(".isBusinessDay", cel.BoolType, then(dateType)...)
		declare(".rollForward", dateType, then(dateType)...)
		declare(".addBusinessDays", dateType, then(dateType, cel.IntType)...)
		declare(".businessDaysUntil", cel.IntType, then(dateType, dateType)...)
	}
}

func businessDayFunctions() map[string]builder {
	return map[string]builder{
		"isBusinessDay":     onCalendar(1, func(c *calendar.Calendar, d, _ value.Date) (bool, error) { return c.IsBusinessDay(d) }),
		"rollForward":       onCalendar(1, func(c *calendar.Calendar, d, _ value.Date) (value.Date, error) { return c.Add(d-1, 1) }),
		"addBusinessDays":   onCalendar(2, (*calendar.Calendar).Add),
		"businessDaysUntil": onCalendar(2, (*calendar.Calendar).Count),
	}
}

// onCalendar builds a method of a date whose calendar starts at argument n. f also gets the argument just before that.
func onCalendar[T, Result any](n int, f func(c *calendar.Calendar, d value.Date, arg T) (Result, error)) builder {
	return func(c *call) code {
		checkCalendar(c.args[n].constant)
		return c.strict(func(r *Interpreter, args []any) any {
			d, ok := args[0].(value.Date)
			if !ok {
				return wrongType(args[0])
			}
			days, why := r.calendarOf(args[n:])
			if why != nil {
				return why
			}
			if arg, ok := args[n-1].(T); ok {
				return valueOrUnknown(f(days, d, arg))
			}
			return wrongType(args[n-1])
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

// calendarOf makes a calendar of a code, a list of dates, or both. Each day that it looks at costs steps.
func (r *Interpreter) calendarOf(args []any) (*calendar.Calendar, *unknown) {
	c := &calendar.Calendar{Meter: (*dayMeter)(r)}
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

type dayMeter Interpreter

func (m *dayMeter) CountDay() error {
	if why := (*Interpreter)(m).spend(daySteps); why != nil {
		return errors.New(why.message)
	}
	return nil
}
