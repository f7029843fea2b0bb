package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// A report holds the figures of the last line, by name.
type report map[string]float64

// A series is one measurement, once for each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// harmonicMean is the overall rate of rounds that did the same amount of work.
func (s series) harmonicMean() float64 {
	var sum float64
	for _, rate := range s {
		sum += 1 / rate
	}
	return float64(len(s)) / sum
}

// dividedBy divides round by round, so that what slows both for a while cancels out.
func (s series) dividedBy(other series) series {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}
	return ratios
}

// add prints and keeps the median of some rounds. The name ends in its unit.
func (r report) add(name, note string, rounds ...float64) {
	r[name], _ = strconv.ParseFloat(strconv.FormatFloat(series(rounds).median(), 'g', 4, 64), 64)
	spread := ""
	if len(rounds) > 1 {
		spread = formatFigure(slices.Min(rounds)) + " to " + formatFigure(slices.Max(rounds))
	}
	fmt.Printf("%-34s %9s  %-18s %s\n", name, formatFigure(r[name]), spread, note)
}

func (r report) finish() error {
	line, err := json.Marshal(r, json.Deterministic(true))
	if err == nil {
		fmt.Printf("\n%s\n", line)
	}
	return err
}

func formatFigure(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// A measurement takes one figure, for one round.
type measurement func() error

// interleave runs each measurement once a round. The first of one round is the last of the next.
func interleave(rounds int, measurements ...measurement) error {
	for round := range rounds {
		for i := range measurements {
			if err := measurements[(round+i)%len(measurements)](); err != nil {
				return err
			}
		}
	}
	return nil
}
