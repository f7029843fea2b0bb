package expr

import (
	"strings"
	"time"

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
		"start": withZone(func(v any, zone *time.Location) any {
			if d, ok := v.(value.Date); ok {
				return calendar.StartOfDay(d, zone)
			}
			return wrongType(v)
		}),
		"timestamp": folded((*call).library),
		"duration": folded(unary(func(_ *Run, v any) any {
			if d, ok := v.(time.Duration); ok {
				return d
			}
			return valueOrUnknown(value.ParseDuration(value.Text(v)))
		})),
		"addDays":   addToDate(0, 1),
		"addMonths": addToDate(1, 0),
		"daysUntil": binary(func(_ *Run, a, b value.Date) any { return int64(b) - int64(a) }),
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
	return strictOrConstant(c.args[arg:arg+1], func(r *Run, args []any) any {
		if why := r.spend(zoneSteps); why != nil {
			return why
		}
		return valueOrUnknown(value.Zone(value.Text(args[0])))
	})
}

// withZone builds a function of a value and an optional zone.
func withZone(f func(v any, zone *time.Location) any) builder {
	return func(c *call) code {
		return binary(func(_ *Run, v any, zone *time.Location) any { return f(v, zone) })(&call{args: []code{c.args[0], c.zone(1)}})
	}
}

// buildTimePart builds getHours, getMonth and so on. It gives cel-go an offset in place of a zone's name,
// so that only [value.Zone] ever finds a zone, and the host's own is never used.
func buildTimePart(c *call) code {
	if len(c.args) < 2 {
		return c.library()
	}
	if zone, _ := c.args[1].constant.(string); strings.Contains(zone, ":") { // already an offset
		return c.library()
	}
	c.args[1] = withZone(func(v any, zone *time.Location) any {
		t, _ := v.(time.Time)
		return t.In(zone).Format("-07:00")
	})(c)
	return c.library()
}

// addToDate builds addDays and addMonths. A timestamp keeps its time of day in the policy's zone.
func addToDate(months, days int64) builder {
	return func(c *call) code {
		zone := c.Scope.zone
		return binary(func(_ *Run, v any, n int64) any {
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
