package value

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones resolve on a host that has no zone files

	"github.com/precept-graph/precept/internal/base/input"
)

// An Instant is a point in valid time, in microseconds since the Unix epoch.
type Instant int64

// The ends of time.
const (
	Always  Instant = math.MinInt64
	Forever Instant = math.MaxInt64
)

// InstantOf returns the instant that t falls in.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMicro()) }

// InstantOr returns a stored instant, or otherwise where there is none.
func InstantOr(stored *int64, otherwise Instant) Instant {
	if stored == nil {
		return otherwise
	}
	return Instant(*stored)
}

// ParseInstant reads a date, which is midnight UTC, a timestamp with an offset, or "always".
func ParseInstant(s string) (Instant, error) {
	if strings.EqualFold(s, "always") {
		return Always, nil
	}
	if len(s) == len(time.DateOnly) {
		if d, err := ParseDate(s); err == nil {
			return InstantOf(d.Time()), nil
		}
	}
	t, err := ParseTimestamp(s)
	if err != nil {
		return 0, fmt.Errorf("%s is not a time; write 2026-03-01, or 2026-03-01T10:00:00Z with its offset", input.Quote(s))
	}
	return InstantOf(t), nil
}

// Stored returns the instant as it is stored: nil for either end of time.
func (i Instant) Stored() *int64 {
	if i == Always || i == Forever {
		return nil
	}
	return new(int64(i))
}

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMicro(int64(i)).UTC() }

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Microseconds()) }

// String shows midnight UTC as a bare date.
func (i Instant) String() string {
	switch i {
	case Always:
		return "always"
	case Forever:
		return "forever"
	}
	return strings.TrimSuffix(i.Time().Format(time.RFC3339Nano), "T00:00:00Z")
}

// ParseTimestamp reads an RFC 3339 time, and returns it in UTC. As exports write
// them, it may have a space for the T, no seconds, and an offset such as " -0500" or "+01".
func ParseTimestamp(s string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, s); err == nil && InCalendar(t.UTC()) { // the usual form, at a fraction of the cost
		return t.UTC(), nil
	}
	text := strings.Replace(strings.ToUpper(s), " ", "T", 1)
	for _, clock := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
			if t, err := time.Parse(clock+offset, text); err == nil && InCalendar(t.UTC()) {
				return t.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s is not a timestamp; write it with its offset, such as 2026-03-01T10:00:00Z", input.Quote(s))
}

// InCalendar reports whether t is in the years 1 to 9999.
func InCalendar(t time.Time) bool { return t.Year() >= 1 && t.Year() <= 9999 }

// ErrCalendar is the error of a result outside the years 1 to 9999.
var ErrCalendar = errors.New("the result is outside the years 1 to 9999")

// A Date is a day of the calendar, counted from 1970-01-01. It has no zone.
type Date int32

const (
	day        = 24 * time.Hour
	daySeconds = int64(day / time.Second)
)

// ParseDate reads a date such as 2026-01-31.
func ParseDate(s string) (Date, error) {
	t, err := time.Parse(time.DateOnly, s)
	if err != nil || !InCalendar(t) {
		return 0, fmt.Errorf("%s is not a date; write the year first, such as 2026-01-31", input.Quote(s))
	}
	return DateOf(t), nil
}

// DateOf returns the date of t in t's own zone.
func DateOf(t time.Time) Date {
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	if seconds < 0 {
		seconds -= daySeconds - 1
	}
	return Date(seconds / daySeconds)
}

// Time returns the date's midnight in UTC.
func (d Date) Time() time.Time { return time.Unix(int64(d)*daySeconds, 0).UTC() }

func (d Date) String() string { return d.Time().Format(time.DateOnly) }

// AddCalendar moves t by months and then by days in its own zone, and keeps its
// time of day. A day that the month lacks becomes the month's last.
func AddCalendar(t time.Time, months, days int64) (time.Time, error) {
	const maxDays = 10_000 * 366
	if max(months, days) > maxDays || min(months, days) < -maxDays {
		return time.Time{}, ErrCalendar
	}
	y, m, d := t.Date()
	if months != 0 {
		m += time.Month(months)
		d = min(d, time.Date(y, m+1, 0, 0, 0, 0, 0, time.UTC).Day())
	}
	hour, minute, second := t.Clock()
	if t = time.Date(y, m, d+int(days), hour, minute, second, t.Nanosecond(), t.Location()).UTC(); !InCalendar(t) {
		return time.Time{}, ErrCalendar
	}
	return t, nil
}

// ParseDuration reads a duration such as "90m" or "1h30m", or a whole number of 24-hour days such as "30d".
func ParseDuration(s string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(s, "d"); ok {
		if n, err := strconv.ParseInt(number, 10, 17); err == nil {
			return time.Duration(n) * day, nil
		}
	} else if d, err := time.ParseDuration(s); err == nil {
		return d, nil
	}
	return 0, fmt.Errorf("%s is not a duration; write it with a unit, such as 90m, 24h or 30d", input.Quote(s))
}

// Zone returns an IANA time zone. The host's own zone is not one.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("%s is not a time zone; write an IANA name, such as Europe/Berlin", input.Quote(name))
	}
	return zone, nil
}
