package console

import (
	"cmp"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/base/input"
)

// parameters reads what a person typed, and keeps the first error.
type parameters struct {
	url.Values
	err error
}

func (p *parameters) text(name string) string { return strings.TrimSpace(p.Get(name)) }

func (p *parameters) reject(name, want string) {
	p.err = cmp.Or(p.err, invalid("%s: %s is not %s.", name, input.Quote(p.text(name)), want))
}

func (p *parameters) number(name string, bits int) uint64 {
	n, err := strconv.ParseUint(cmp.Or(p.text(name), "0"), 10, bits)
	if err != nil {
		p.reject(name, "a whole number in range")
	}
	return n
}

// time reads a date or a time, in UTC unless it has an offset. It returns nil for none.
func (p *parameters) time(name string) *timestamppb.Timestamp {
	text := strings.Replace(p.text(name), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return timestamppb.New(t)
		}
	}
	if text != "" {
		p.reject(name, "a time; write 2026-03-01, or 2026-03-01 14:30")
	}
	return nil
}

// period reads "since" and "until". A bare date as the end takes that whole day in.
func (p *parameters) period() (since, until *timestamppb.Timestamp) {
	since, until = p.time("since"), p.time("until")
	if until != nil && inputType(p.text("until")) == "date" {
		until = timestamppb.New(until.AsTime().Add(day))
	}
	if since != nil && until != nil && !since.AsTime().Before(until.AsTime()) {
		p.reject("until", "after the start")
	}
	return since, until
}

// inputType offers a calendar, unless that would drop a time that came in a link.
func inputType(text string) string {
	if _, err := time.Parse(time.DateOnly, text); err == nil || text == "" {
		return "date"
	}
	return "text"
}

// A truncatedList is the start of a list, and how many items are left out.
type truncatedList struct {
	Items any
	Left  int
}

// truncate cuts a slice short, unless the address asks for all.
func (h *handler) truncate(limit int, list any) truncatedList {
	all := reflect.ValueOf(list)
	if all.Len() <= limit || h.query.Has("all") {
		return truncatedList{Items: list}
	}
	return truncatedList{all.Slice(0, limit).Interface(), all.Len() - limit}
}
