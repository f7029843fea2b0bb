package rows

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/value"
)

var (
	errNotDate = errors.New("is not a date or a time that is known; write one such as 2026-01-31 or 2026-01-31T10:00:00Z")
	errNoDay   = errors.New("is not a day of the calendar")
)

// A dateTime is a date as it was written, with its time and its offset if it had them.
type dateTime struct {
	wall   time.Time // what a clock there showed, as if in UTC
	zoned  bool      // it has an offset
	offset time.Duration
}

func (m dateTime) instant() time.Time { return m.wall.Add(-m.offset) }

func isMidnight(t time.Time) bool {
	hour, minute, second := t.Clock()
	return hour+minute+second+t.Nanosecond() == 0
}

// parseDate reads a day. An instant falls on different days in different places, so one
// with an offset is accepted only if it is clear which day was meant.
func (r *reader) parseDate(at cellAt, c cell) (value.Date, error) {
	m, err := r.parseDateTime(at, c)
	written := value.DateOf(m.wall)
	switch {
	case err != nil || !m.zoned || isMidnight(m.wall):
		return written, err
	case r.zone == nil:
		return 0, errors.New("is an instant, whose date depends on the place; read it as a timestamp, or " +
			setAdvice("timezone", "the zone of the file's dates"))
	}
	local := m.instant().In(r.zone)
	if value.DateOf(local) != written && !isMidnight(local) {
		return 0, fmt.Errorf("is on another day in %s than the one written; read it as a timestamp, or %s",
			r.zone, setAdvice("timezone", "the zone of the file's dates"))
	}
	return value.DateOf(local), nil
}

func (r *reader) parseTimestamp(at cellAt, c cell) (time.Time, error) {
	m, err := r.parseDateTime(at, c)
	if err == nil && !m.zoned {
		m.offset, err = r.offsetAt(m.wall)
	}
	if err == nil && !value.InCalendar(m.instant()) {
		err = errNoDay
	}
	return m.instant(), err
}

// offsetAt returns the zone's offset when its clocks showed wall, if they did so just once.
func (r *reader) offsetAt(wall time.Time) (time.Duration, error) {
	switch r.zone {
	case nil:
		return 0, errors.New("has no offset from UTC; " + setAdvice("timezone", "the zone of the file's times, such as Europe/Berlin or UTC"))
	case time.UTC:
		return 0, nil
	}
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(r.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.Add(-24*time.Hour)), offset(wall.Add(24*time.Hour))
	if before == after {
		return before, nil
	}
	switch early, late := offset(wall.Add(-before)) == before, offset(wall.Add(-after)) == after; {
	case early && late:
		return 0, fmt.Errorf("came twice in %s, when the clocks went back; write it with its offset", r.zone)
	case early:
		return before, nil
	case late:
		return after, nil
	}
	return 0, fmt.Errorf("was skipped in %s, when the clocks went forward; write it with its offset, or %s",
		r.zone, setAdvice("timezone", "the right zone"))
}

func (r *reader) parseDateTime(at cellAt, c cell) (m dateTime, err error) {
	s := scanner(toASCII(c.text))
	d, err := s.date()
	if err != nil {
		_, numberErr := scanNumber(c)
		if numberErr == nil && errors.Is(err, errNotDate) && isDigit(c.text[0]) && isDigit(c.text[len(c.text)-1]) {
			err = errors.New("is a bare number, which could count days or seconds from several starts; format it as a date, such as 2026-01-31")
		}
		return m, err
	}
	clock, ok := s.clock()
	if !ok {
		return m, errNotDate
	}
	m.zoned = s != ""
	m.offset, err = s.offset()
	unordered := d.separator != 0
	if err == nil && d.shortYear {
		d, err = r.addCentury(d)
	}
	if err == nil && d.separator != 0 {
		d, err = r.orderDayAndMonth(at, d)
	}
	if err != nil {
		return m, err
	}
	if !d.exists() {
		return m, errNoDay
	}
	// A spreadsheet set to the other order makes dates of the cells that it can, wrongly, and leaves the rest as text.
	at.hasDateCells = at.hasDateCells || c.form == formDate
	at.hasDateTexts = at.hasDateTexts || unordered
	if at.hasDateCells && at.hasDateTexts && r.dateOrder == "" {
		return m, errors.New("is in a column with both dates and text, so the spreadsheet may have swapped days and months; " +
			"check them, then " + setAdvice("date_order", "dmy or mdy"))
	}
	m.wall = d.midnight().Add(clock)
	return m, nil
}

// addCentury completes a year of two digits. No cell can show the century, nor
// that 13/04/26 does not start with its year, so both need an option.
func (r *reader) addCentury(d dateParts) (dateParts, error) {
	switch {
	case r.firstYear == 0:
		return d, errors.New("has a year of two digits; " +
			setAdvice("first_year", "the first of the hundred years that such dates are in, such as 1950"))
	case r.dateOrder == "" && d.separator != 0:
		return d, errors.New("could have the day, the month or the year first; " + setAdvice("date_order", "dmy, mdy or ymd"))
	case r.dateOrder == yearFirst && !d.monthNameFirst:
		d.year, d.day, d.separator = d.day, d.year, 0
	}
	d.year = r.firstYear + (d.year+100-r.firstYear%100)%100
	return d, nil
}

// orderDayAndMonth decides which is which, in a date that was scanned as if its day came first.
func (r *reader) orderDayAndMonth(at cellAt, d dateParts) (dateParts, error) {
	swapped := d
	swapped.day, swapped.month = d.month, d.day
	order := r.dateConvention(d.separator)
	switch {
	case d.day == d.month:
		return d, nil
	case !swapped.exists() && !d.exists():
		return d, errNoDay
	case !swapped.exists():
		return d, order.prove(dayFirst, at)
	case !d.exists():
		return swapped, order.prove(monthFirst, at)
	}
	way, err := r.resolve(order)
	if way == monthFirst {
		return swapped, nil
	}
	if err == nil && way != dayFirst {
		err = errors.New("does not start with its year; " + setAdvice("date_order", "dmy or mdy"))
	}
	return d, err
}

var errNotDuration = errors.New("is not a duration; write it with a unit, such as 90m, 24h or 30d")

// parseDuration reads 1h30m, 30 days, ISO 8601's P1DT12H, or 1:30:00. A day is 24 hours.
// Months and years have no one length, and are refused.
func (r *reader) parseDuration(at cellAt, c cell) (time.Duration, error) {
	s := scanner(toASCII(c.text))
	sign := time.Duration(1)
	if s.takeWord("-") {
		sign = -1
	}
	parts := strings.Split(string(s), ":")
	if len(parts) == 2 {
		return 0, errors.New("could be hours and minutes, or minutes and seconds; write it such as 1:30:00 or 90m")
	}
	if len(parts) == 3 && allDigits(parts[0]) && isMinutes(parts[1]) &&
		isMinutes(parts[2][:leadingDigits(parts[2])]) && strings.Trim(parts[2], "0123456789.") == "" {
		d, err := time.ParseDuration(parts[0] + "h" + parts[1] + "m" + parts[2] + "s")
		if err != nil {
			return 0, errNotDuration
		}
		return sign * d, nil
	}
	iso := s.takeWord("P")
	var total time.Duration
	for inDays := iso; ; {
		if iso && s.takeWord("T") {
			inDays = false
		}
		quantity := s.takeAny("0123456789.,")
		s.takeAny(" ")
		name := s.letters()
		if iso && len(name) == 2 && equalsAnyFold(name[1:], "T") { // the DT of P1DT2H
			name, s = name[:1], "T"+s
		}
		unit, times := unitNamed(name)
		if times == 0 || quantity == "" || unit == "m" && (inDays || !iso && name == "M") {
			return 0, errNotDuration
		}
		digits, err := r.bareNumber(at, cell{text: quantity})
		if err != nil {
			return 0, err
		}
		d, err := time.ParseDuration(digits + unit)
		if err != nil || d > (math.MaxInt64-total)/times {
			return 0, errors.New("is longer than 292 years")
		}
		total += d * times
		s.takeAny(" ")
		if s == "" {
			return sign * total, nil
		}
	}
}

// unitNamed returns a unit as a multiple of one of package time's.
func unitNamed(name string) (unit string, times time.Duration) {
	switch name = strings.ToLower(name); name {
	case "w", "week", "weeks":
		return "h", 7 * 24
	case "d", "day", "days":
		return "h", 24
	case "h", "hr", "hrs", "hour", "hours", "m", "min", "mins", "minute", "minutes", "s", "sec", "secs", "second", "seconds":
		return name[:1], 1
	case "ms", "us", "ns":
		return name, 1
	}
	return "", 0
}
