package console

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

type overviewPage struct {
	*v1.GetOverviewResponse
	Total          *v1.VerdictCounts
	Sum            uint64
	Since          string
	Chart          chart
	Rankings       []ranking
	Stale, Failing []string
	Live, Loaded   []*v1.SourceState
	Waiting        optional[*v1.ListReviewsResponse]
}

func (h *handler) overview() error {
	in := parameters{Values: h.query}
	days := uint32(in.number("days", 32))
	res, err := h.api.GetOverview(h.ctx, &v1.GetOverviewRequest{Days: days})
	if err = cmp.Or(in.err, err); err != nil {
		return err
	}
	p := overviewPage{GetOverviewResponse: res, Total: &v1.VerdictCounts{}, Chart: drawDays(res.GetDays())}
	for _, d := range res.GetDays() {
		p.Since = cmp.Or(p.Since, d.GetName())
		p.Total.Allow += d.GetAllow()
		p.Total.Deny += d.GetDeny()
		p.Total.Review += d.GetReview()
	}
	p.Sum = total(p.Total)
	p.Rankings = []ranking{
		rank("What stood in the way", "reason", res.GetRules(), "since", p.Since),
		rank("Actions", "action", res.GetActions(), "since", p.Since), rank("Agents", "agent", res.GetAgents(), "since", p.Since),
	}
	for _, s := range res.GetSources() {
		if s.GetStale() {
			p.Stale = append(p.Stale, s.GetName())
		}
		if s.GetLive().GetFailing() {
			p.Failing = append(p.Failing, s.GetName())
		}
		if s.GetLive() != nil {
			p.Live = append(p.Live, s)
		}
		if s.GetLoaded() {
			p.Loaded = append(p.Loaded, s)
		}
	}
	p.Waiting = callIfAllowed(h, "ListReviews", h.api.ListReviews, &v1.ListReviewsRequest{PageSize: 1, Count: true})
	return h.show(page{template: "overview", Title: "Overview", Section: "overview", Data: p})
}

// A chart has a stacked column for each day. Its positions are in percentages, so that its text keeps its size.
type chart struct {
	Grid []gridLine
	Days []dayColumn
}

type gridLine struct{ Y, Label string }

type dayColumn struct {
	*v1.VerdictCounts
	Slot, Bar         bar
	Middle            string
	Label, Hint, Link string
	Minor             bool // its label is hidden on a narrow screen
	Parts             []barSegment
}

// A barSegment is one verdict's stretch of a stacked bar.
type barSegment struct{ Verdict, Start, Length string }

func total(c *v1.VerdictCounts) uint64 { return c.GetAllow() + c.GetDeny() + c.GetReview() }

func highestTotal(counts []*v1.VerdictCounts) (highest uint64) {
	for _, c := range counts {
		highest = max(highest, total(c))
	}
	return highest
}

// stack returns the parts of a bar that is full at some count. An upright one grows from the far end.
func stack(c *v1.VerdictCounts, full uint64, upright bool) (parts []barSegment) {
	reached := 0.0
	for i, n := range []uint64{c.GetAllow(), c.GetReview(), c.GetDeny()} {
		start := reached
		length := percentOf(n, full)
		reached += length
		if upright {
			start = 100 - reached
		}
		if n > 0 {
			parts = append(parts, barSegment{[]string{"allow", "review", "deny"}[i], percentage(start), percentage(length)})
		}
	}
	return parts
}

const gridSteps = 4

// gridStep returns the smallest round step for which gridSteps steps reach the highest count.
func gridStep(highest uint64) uint64 {
	for scale := uint64(1); ; scale *= 10 {
		for _, step := range []uint64{1, 2, 3, 4, 5, 6, 8} {
			if step*scale*gridSteps >= highest {
				return step * scale
			}
		}
	}
}

func drawDays(days []*v1.VerdictCounts) (c chart) {
	step := gridStep(highestTotal(days))
	width := 100 / float64(max(len(days), 1))
	labelEvery := (len(days) + 7) / 8
	for i := range uint64(gridSteps + 1) {
		c.Grid = append(c.Grid, gridLine{percentage(100 - percentOf(i, gridSteps)), number(i * step)})
	}
	for i, d := range days {
		date, _ := time.Parse(time.DateOnly, d.GetName()) // the API names each day by its date
		x := width * float64(i)
		fromEnd := len(days) - 1 - i
		column := dayColumn{
			VerdictCounts: d, Slot: bar{percentage(x), percentage(width)}, Bar: bar{percentage(x + width*0.16), percentage(width * 0.68)},
			Middle: percentage(x + width/2),
			Hint: fmt.Sprintf("%s: %s allowed, %s sent to review, %s denied",
				date.Format("Mon 2 Jan"), number(d.GetAllow()), number(d.GetReview()), number(d.GetDeny())),
			Link:  attemptsLink("since", d.GetName(), "until", d.GetName()),
			Parts: stack(d, step*gridSteps, true),
		}
		if fromEnd%labelEvery == 0 {
			column.Label = date.Format("2 Jan")
			column.Minor = fromEnd/labelEvery%2 == 1
		}
		c.Days = append(c.Days, column)
	}
	return c
}

// A ranking is the busiest rules, actions or agents.
type ranking struct {
	Title string
	Rows  []rankingRow
}

type rankingRow struct {
	*v1.VerdictCounts
	Total uint64
	Link  string
	Parts []barSegment
}

func rank(title, filter string, counts []*v1.VerdictCounts, filters ...any) ranking {
	r := ranking{Title: title}
	highest := highestTotal(counts)
	for _, c := range counts {
		address := attemptsLink(append([]any{filter, c.GetName()}, filters...)...)
		r.Rows = append(r.Rows, rankingRow{c, total(c), address, stack(c, highest, false)})
	}
	return r
}
