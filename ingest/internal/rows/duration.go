package rows

import (
	"errors"
	"math"
	"strings"
	"time"
)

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
