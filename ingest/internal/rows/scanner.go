package rows

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// dateParts are the numbers of a date.
type dateParts struct {
	year, month, day int
	separator        byte // between the day and the month, if only their order tells which is which; otherwise zero
	shortYear        bool // it has two digits
	monthNameFirst   bool // as in Jan 2 26
}

func (d dateParts) midnight() time.Time {
	return time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
}

func (d dateParts) exists() bool {
	return d.year >= 1 && d.month >= 1 && d.month <= 12 && d.day >= 1 && (d.day <= 28 || d.midnight().Day() == d.day)
}

// A scanner is the rest of a text. Its methods take something from the start of it.
type scanner string

func (s *scanner) take(n int) string {
	taken := (*s)[:n]
	*s = (*s)[n:]
	return string(taken)
}

func (s *scanner) takeWhile(ok func(byte) bool) string {
	n := 0
	for n < len(*s) && ok((*s)[n]) {
		n++
	}
	return s.take(n)
}

func (s *scanner) digits() string  { return s.takeWhile(isDigit) }
func (s *scanner) letters() string { return s.takeWhile(isLetter) }

// takeAny takes a run of any of the marks.
func (s *scanner) takeAny(marks string) string {
	return s.takeWhile(func(c byte) bool { return strings.IndexByte(marks, c) >= 0 })
}

// takeWord takes the first of the words that comes next, in any case.
func (s *scanner) takeWord(words ...string) bool {
	for _, word := range words {
		if len(*s) >= len(word) && (*s)[0]|0x20 == word[0]|0x20 && strings.EqualFold(string((*s)[:len(word)]), word) {
			s.take(len(word))
			return true
		}
	}
	return false
}

// datePart takes a number, which may be an ordinal, or a name.
func (s *scanner) datePart() string {
	if digits := s.digits(); digits != "" {
		if len(*s) > 0 && isLetter((*s)[0]) {
			s.takeWord("st", "nd", "rd", "th")
		}
		return digits
	}
	return s.letters()
}

func (s *scanner) date() (dateParts, error) {
	a := s.datePart()
	for weekday := time.Sunday; weekday <= time.Saturday && len(a) >= 3 && !isDigit(a[0]); weekday++ {
		if name := weekday.String(); equalsAnyFold(a, name, name[:3]) {
			s.takeAny("., ")
			a = s.datePart()
		}
	}
	if len(a) == 8 && allDigits(a) && (a[:2] == "19" || a[:2] == "20") { // no other order has a month there
		return dateParts{year: digitsValue(a[:4]), month: digitsValue(a[4:6]), day: digitsValue(a[6:])}, nil
	}
	first := s.takeAny("-/., ")
	b := s.datePart()
	second := s.takeAny("-/., ")
	c := s.datePart()
	var d dateParts
	switch {
	case !allDigits(c) || len(first) > 2 || len(second) > 2:
		return d, errNotDate
	case len(a) == 4 && isOneOrTwoDigits(c) && allDigits(a) && isOneOrTwoDigits(b) && first == second:
		return dateParts{year: digitsValue(a), month: digitsValue(b), day: digitsValue(c)}, nil
	case len(a) == 4 && isOneOrTwoDigits(c) && allDigits(a) && monthNamed(b) > 0:
		return dateParts{year: digitsValue(a), month: monthNamed(b), day: digitsValue(c)}, nil
	case isOneOrTwoDigits(a) && isOneOrTwoDigits(b) && first == second && first != "" && first[0] != ',':
		d = dateParts{day: digitsValue(a), month: digitsValue(b), separator: first[0]}
	case isOneOrTwoDigits(a) && monthNamed(b) > 0:
		d = dateParts{day: digitsValue(a), month: monthNamed(b)}
	case isOneOrTwoDigits(b) && monthNamed(a) > 0:
		d = dateParts{day: digitsValue(b), month: monthNamed(a), monthNameFirst: true}
	default:
		return d, errNotDate
	}
	d.year, d.shortYear = digitsValue(c), len(c) == 2
	if !d.shortYear && len(c) != 4 {
		return d, errNotDate
	}
	return d, nil
}

// clock takes a time of day, if anything is left, with what separates it from the date and from an offset.
func (s *scanner) clock() (time.Duration, bool) {
	if *s == "" {
		return 0, true
	}
	if !s.takeWord("T", " at ") && s.takeAny(", ") == "" {
		return 0, false
	}
	hours := s.digits()
	hasColon := s.takeWord(":")
	minutes, seconds := s.digits(), "00"
	var nanoseconds int
	if s.takeWord(":") {
		seconds = s.digits()
		if s.takeWord(".", ",") {
			fraction := s.digits()
			if fraction == "" {
				return 0, false
			}
			nanoseconds = digitsValue((fraction + "00000000")[:9])
		}
	}
	hour := digitsValue(hours)
	ok := hasColon && isOneOrTwoDigits(hours) && hour < 24 && isMinutes(minutes) && isMinutes(seconds)
	s.takeAny(" ")
	if pm := s.takeWord("pm", "p.m."); pm || s.takeWord("am", "a.m.") {
		ok = ok && hour >= 1 && hour <= 12
		hour %= 12
		if pm {
			hour += 12
		}
		s.takeAny(" ")
	}
	total := (hour*60+digitsValue(minutes))*60 + digitsValue(seconds)
	return time.Duration(total)*time.Second + time.Duration(nanoseconds), ok
}

// offset takes the rest of the text as an offset from UTC, which is zero if there is none.
func (s *scanner) offset() (time.Duration, error) {
	name := s.letters()
	if name != "" && !equalsAnyFold(name, "Z", "UTC", "GMT") {
		return 0, errors.New("names its zone by letters, which several zones may share; " +
			"write an offset such as -05:00, or leave it out and " + setAdvice("timezone", "the zone"))
	}
	if *s == "" {
		return 0, nil
	}
	sign := s.takeAny("+-")
	hours, minutes := s.digits(), "00"
	if len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	} else if s.takeWord(":") {
		minutes = s.digits()
	}
	if *s != "" || len(sign) != 1 || !isOneOrTwoDigits(hours) || digitsValue(hours) > 14 || !isMinutes(minutes) || equalsAnyFold(name, "Z") {
		return 0, errNotDate
	}
	offset := time.Duration(digitsValue(hours)*60+digitsValue(minutes)) * time.Minute
	if sign == "-" {
		offset = -offset
	}
	return offset, nil
}

func monthNamed(s string) int {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); equalsAnyFold(s, name, name[:3]) || month == time.September && equalsAnyFold(s, "Sept") {
			return int(month)
		}
	}
	return 0
}

func isOneOrTwoDigits(s string) bool { return len(s) <= 2 && allDigits(s) }
func isMinutes(s string) bool        { return len(s) == 2 && s < "60" }

func digitsValue(digits string) int {
	n, _ := strconv.Atoi(digits) // callers check the digits
	return n
}
