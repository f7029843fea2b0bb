package console

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// escapeControls escapes, as in \u001b, each character that a terminal would obey or that
// reorders or breaks a line, except those in keep.
func escapeControls(text, keep string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		isControl := unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if isControl && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// clip cuts a text to at most maxRunes, with an ellipsis.
func clip(maxRunes int, text string) string {
	if utf8.RuneCountInString(text) <= maxRunes {
		return text
	}
	return string([]rune(text)[:max(maxRunes-1, 0)]) + "…"
}

// enumText returns an enum's value in words, such as "needs facts". Each enum's zero value gives its prefix.
func enumText(e protoreflect.Enum) string {
	prefix := strings.TrimSuffix(string(e.Descriptor().Values().ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(fmt.Sprint(e), prefix), "_", " "))
}

func slug(words string) string { return strings.ReplaceAll(words, " ", "-") }

func title(words string) string {
	first, size := utf8.DecodeRuneInString(words)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + words[size:]
}

// number groups the digits of a count.
func number(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count returns a number with its noun, such as "1 rule" or "3 rules".
func count(n any, noun string) string {
	if number(n) != "1" {
		noun += "s"
	}
	return number(n) + " " + noun
}

// percentOf returns a part of a whole as a percentage.
func percentOf(part, whole uint64) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

// percent never rounds a part to 0% or to 100%.
func percent(part, whole uint64) string {
	switch p := percentOf(part, whole); {
	case p > 0 && p < 0.1:
		return "<0.1%"
	case p > 99.9 && p < 100:
		return ">99.9%"
	default:
		return strings.TrimSuffix(strconv.FormatFloat(p, 'f', 1, 64), ".0") + "%"
	}
}

// shortTime shows a time in UTC to the minute, and midnight as a bare date.
func shortTime(t *timestamppb.Timestamp) string {
	if t.AsTime().Equal(t.AsTime().Truncate(day)) {
		return t.AsTime().Format("2 Jan 2006")
	}
	return t.AsTime().Format("2 Jan 2006, 15:04")
}

// fullTime gives a time in full.
func fullTime(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339Nano) }

const day = 24 * time.Hour

// formatDuration gives a length of time in its largest fitting unit.
func formatDuration(d time.Duration) string {
	switch {
	case d >= 2*day:
		return count(int64(d/day), "day")
	case d >= 2*time.Hour || d == time.Hour:
		return count(int64(d/time.Hour), "hour")
	case d >= time.Minute:
		return count(int64(d/time.Minute), "minute")
	}
	return count(int64(d/time.Second), "second")
}

func milliseconds(d time.Duration) string {
	return strconv.FormatFloat(float64(d)/float64(time.Millisecond), 'f', 1, 64) + " ms"
}

func ago(t *timestamppb.Timestamp) string {
	if since := time.Since(t.AsTime()); since >= time.Minute {
		return formatDuration(since) + " ago"
	}
	return "just now"
}
