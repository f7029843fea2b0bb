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

// over divides round by round, so that what slows both for a while cancels out.
func (s series) over(other series) series {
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
		spread = short(slices.Min(rounds)) + " to " + short(slices.Max(rounds))
	}
	fmt.Printf("%-34s %9s  %-18s %s\n", name, short(r[name]), spread, note)
}

func (r report) finish() error {
	line, err := json.Marshal(r, json.Deterministic(true))
	if err == nil {
		fmt.Printf("\n%s\n", line)
	}
	return err
}

func short(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// A trial is one measurement of one round.
type trial func() error

// interleave runs each trial once a round. The first of one round is the last of the next.
func interleave(rounds int, trials ...trial) error {
	for round := range rounds {
		for i := range trials {
			if err := trials[(round+i)%len(trials)](); err != nil {
				return err
			}
		}
	}
	return nil
}
