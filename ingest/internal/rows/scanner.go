package rows

import (
	"errors"
	"strings"
	"time"
)

// A day is the numbers of a date.
type day struct {
	year, month, day int
	mark             byte // between the day and the month, if only their order tells which is which
	short            bool // the year has two digits
	monthLeads       bool // by its name
}

func (d day) midnight() time.Time {
	return time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
}

func (d day) exists() bool {
	return d.year >= 1 && d.month >= 1 && d.month <= 12 && d.day >= 1 && (d.day <= 28 || d.midnight().Day() == d.day)
}

// A scanner is the rest of a text.
type scanner string

func (s *scanner) take(n int) string {
	taken := (*s)[:n]
	*s = (*s)[n:]
	return string(taken)
}

func (s *scanner) digits() string { return s.take(leadingDigits(string(*s))) }

func (s *scanner) letters() string {
	n := 0
	for n < len(*s) && isLetter((*s)[n]) {
		n++
	}
	return s.take(n)
}

// any takes a run of the marks.
func (s *scanner) any(marks string) string {
	n := 0
	for n < len(*s) && strings.IndexByte(marks, (*s)[n]) >= 0 {
		n++
	}
	return s.take(n)
}

// word takes the first of the words that comes next, in any case.
func (s *scanner) word(words ...string) bool {
	for _, word := range words {
		if len(*s) >= len(word) && (*s)[0]|0x20 == word[0]|0x20 && strings.EqualFold(string((*s)[:len(word)]), word) {
			s.take(len(word))
			return true
		}
	}
	return false
}

// part takes a number, which may be an ordinal, or a name.
func (s *scanner) part() string {
	if digits := s.digits(); digits != "" {
		if len(*s) > 0 && isLetter((*s)[0]) {
			s.word("st", "nd", "rd", "th")
		}
		return digits
	}
	return s.letters()
}

func (s *scanner) day() (day, error) {
	a := s.part()
	for weekday := time.Sunday; weekday <= time.Saturday && len(a) >= 3 && !isDigit(a[0]); weekday++ {
		if name := weekday.String(); isAny(a, name, name[:3]) {
			s.any("., ")
			a = s.part()
		}
	}
	if len(a) == 8 && allDigits(a) && (a[:2] == "19" || a[:2] == "20") { // no other order has a month there
		return day{year: number(a[:4]), month: number(a[4:6]), day: number(a[6:])}, nil
	}
	first := s.any("-/., ")
	b := s.part()
	second := s.any("-/., ")
	c := s.part()
	var d day
	switch {
	case !allDigits(c) || len(first) > 2 || len(second) > 2:
		return d, errNotDate
	case len(a) == 4 && isShort(c) && allDigits(a) && isShort(b) && first == second:
		return day{year: number(a), month: number(b), day: number(c)}, nil
	case len(a) == 4 && isShort(c) && allDigits(a) && monthNamed(b) > 0:
		return day{year: number(a), month: monthNamed(b), day: number(c)}, nil
	case isShort(a) && isShort(b) && first == second && first != "" && first[0] != ',':
		d = day{day: number(a), month: number(b), mark: first[0]}
	case isShort(a) && monthNamed(b) > 0:
		d = day{day: number(a), month: monthNamed(b)}
	case isShort(b) && monthNamed(a) > 0:
		d = day{day: number(b), month: monthNamed(a), monthLeads: true}
	default:
		return d, errNotDate
	}
	d.year, d.short = number(c), len(c) == 2
	if !d.short && len(c) != 4 {
		return d, errNotDate
	}
	return d, nil
}

// clock takes a time of day, and what parts it from the date and from an offset.
func (s *scanner) clock() (time.Duration, bool) {
	if !s.word("T", " at ") && s.any(", ") == "" {
		return 0, false
	}
	hours, colon, minutes, seconds := s.digits(), s.word(":"), s.digits(), "00"
	var nanoseconds int
	if s.word(":") {
		seconds = s.digits()
		if s.word(".", ",") {
			fraction := s.digits()
			if fraction == "" {
				return 0, false
			}
			nanoseconds = number((fraction + "00000000")[:9])
		}
	}
	hour := number(hours)
	ok := colon && isShort(hours) && hour < 24 && isSixtieth(minutes) && isSixtieth(seconds)
	s.any(" ")
	if pm := s.word("pm", "p.m."); pm || s.word("am", "a.m.") {
		ok = ok && hour >= 1 && hour <= 12
		hour %= 12
		if pm {
			hour += 12
		}
		s.any(" ")
	}
	return time.Duration((hour*60+number(minutes))*60+number(seconds))*time.Second + time.Duration(nanoseconds), ok
}

// offset takes the rest of the text.
func (s *scanner) offset() (time.Duration, error) {
	name := s.letters()
	if name != "" && !isAny(name, "Z", "UTC", "GMT") {
		return 0, errors.New("names its zone by letters, which several zones may share; write an offset such as -05:00, or leave it out and " + set("timezone", "the zone"))
	}
	if *s == "" {
		return 0, nil
	}
	sign, hours, minutes := s.any("+-"), s.digits(), "00"
	if len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	} else if s.word(":") {
		minutes = s.digits()
	}
	if *s != "" || len(sign) != 1 || !isShort(hours) || number(hours) > 14 || !isSixtieth(minutes) || isAny(name, "Z") {
		return 0, errNotDate
	}
	offset := time.Duration(number(hours)*60+number(minutes)) * time.Minute
	if sign == "-" {
		offset = -offset
	}
	return offset, nil
}

func monthNamed(s string) int {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); isAny(s, name, name[:3]) || month == time.September && isAny(s, "Sept") {
			return int(month)
		}
	}
	return 0
}

func isShort(s string) bool    { return len(s) <= 2 && allDigits(s) }
func isSixtieth(s string) bool { return len(s) == 2 && s < "60" }

// number returns the value of a few digits.
func number(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
