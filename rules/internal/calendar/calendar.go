// Package calendar knows public holidays, and counts business days. Calling it from a rule is left to package expr.
package calendar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// NoHolidays is the code of the calendar that has only weekends, in every year.
const NoHolidays = "WEEKENDS"

// A Calendar has built-in holidays, listed ones, or both. Saturdays and Sundays are never business days.
type Calendar struct {
	// Meter is told of each day that is looked at, and bounds the work by returning an error.
	Meter interface{ CountDay() error }

	code            string       // empty if there is only a list
	builtIn, listed []value.Date // in order
}

// SetBuiltIn gives the calendar the holidays of a code, such as "DE-BY".
func (c *Calendar) SetBuiltIn(code string) error {
	c.code = code
	if holidays := holidayCalendars()[code]; holidays != nil {
		c.builtIn = holidays()
	} else if code != NoHolidays {
		return fmt.Errorf("there is no holiday calendar %s; %s", input.Quote(code), codeHint(code))
	}
	return nil
}

// SetListed gives the calendar an author's own holidays. It sorts them in place.
func (c *Calendar) SetListed(holidays []value.Date) {
	slices.Sort(holidays)
	c.listed = holidays
}

// codeHint says what to write in place of a code. It does not offer the nearest spelling, since that is another country's.
func codeHint(code string) string {
	upper := strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(code), "_", "-"))
	meant := cmp.Or(map[string]string{"UK": "GB", "EL": "GR", "USA": "US", "ECB": "TARGET"}[upper], upper)
	country, _, _ := strings.Cut(meant, "-")
	switch {
	case meant == NoHolidays || holidayCalendars()[meant] != nil:
		return fmt.Sprintf("did you mean %q?", meant)
	case holidayCalendars()[country] != nil:
		return fmt.Sprintf("write %q, and then the region's own holidays as a list of dates", country)
	}
	return `write a built-in code, such as "DE", "DE-BY" or "US", or give the holidays as a list of dates`
}

// IsBusinessDay is false for a weekend or a listed holiday in any year.
// For another day it fails unless the calendar covers that year.
func (c *Calendar) IsBusinessDay(d value.Date) (bool, error) {
	if err := c.Meter.CountDay(); err != nil {
		return false, err
	}
	t := d.Time()
	if !value.InCalendar(t) {
		return false, value.ErrCalendar
	}
	next, isListed := slices.BinarySearch(c.listed, d)
	if isListed || t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
		return false, nil
	}
	switch year := t.Year(); {
	case c.code == "":
		around := c.listed[max(next-1, 0):min(next+1, len(c.listed))]
		if !slices.ContainsFunc(around, func(h value.Date) bool { return h.Time().Year() == year }) {
			return false, fmt.Errorf("the list of holidays has no date in %d, so it does not speak for that year; add that year's holidays", year)
		}
	case c.code != NoHolidays && (year < firstHolidayYear || year > lastHolidayYear):
		return false, fmt.Errorf("the holiday calendar %s speaks for %d to %d, not for %d; give a list of dates in its place",
			c.code, firstHolidayYear, lastHolidayYear, year)
	}
	_, isHoliday := slices.BinarySearch(c.builtIn, d)
	return !isHoliday, nil
}

// Add returns the nth business day after d, or before it if n is negative.
func (c *Calendar) Add(d value.Date, n int64) (_ value.Date, err error) {
	step := value.Date(cmp.Compare(n, 0))
	for isBusinessDay := false; n != 0 && err == nil; {
		d += step
		if isBusinessDay, err = c.IsBusinessDay(d); isBusinessDay {
			n -= int64(step)
		}
	}
	return d, err
}

// Count returns how many business days lie between d, which is left out, and
// end, which counts. It is negative if end is earlier, so it undoes [Calendar.Add].
func (c *Calendar) Count(d, end value.Date) (n int64, err error) {
	step := value.Date(cmp.Compare(end, d))
	for isBusinessDay := false; d != end && err == nil; {
		d += step
		if isBusinessDay, err = c.IsBusinessDay(d); isBusinessDay {
			n += int64(step)
		}
	}
	return n, err
}

// StartOfDay returns the first moment of a date. If the clocks skip midnight, that is when they resume.
func StartOfDay(d value.Date, zone *time.Location) time.Time {
	y, m, day := d.Time().Date()
	t := time.Date(y, m, day, 0, 0, 0, 0, zone)
	if value.DateOf(t) < d {
		_, t = t.ZoneBounds()
	}
	return t.UTC()
}
