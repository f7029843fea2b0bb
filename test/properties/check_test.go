package properties

import (
	"context"
	"flag"
	"log"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// TestMain sets the defaults that the command line may change.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "150", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// A trial is one random case. As a [testing.TB] it fails, and cleans up, that case alone.
type trial struct {
	testing.TB
	rapid   *rapid.T
	reached map[string]int
}

func (t trial) Cleanup(f func())                  { t.rapid.Cleanup(f) }
func (t trial) Context() context.Context          { return t.rapid.Context() }
func (t trial) Error(args ...any)                 { t.rapid.Error(args...) }
func (t trial) Errorf(format string, args ...any) { t.rapid.Errorf(format, args...) }
func (t trial) Fatal(args ...any)                 { t.rapid.Fatal(args...) }
func (t trial) Fatalf(format string, args ...any) { t.rapid.Fatalf(format, args...) }

// check holds a property over random cases, and fails unless they reach each of some states.
func check(t *testing.T, mustReach []string, property func(trial)) {
	t.Helper()
	reached := map[string]int{}
	rapid.Check(t, func(rt *rapid.T) { property(trial{t, rt, reached}) })
	t.Log("reached:", reached)
	for _, state := range mustReach {
		if reached[state] == 0 && !testing.Short() {
			t.Errorf("no case reached %q; the generator is too narrow, or the checks too few", state)
		}
	}
}

// below draws evenly from [0, n). rapid's own integers favour the ends of their range.
func (t trial) below(n int) int {
	return rapid.Custom(func(rt *rapid.T) int {
		bits := 0
		for range 8 {
			bits *= 2
			if rapid.Bool().Draw(rt, "bit") {
				bits++
			}
		}
		return bits * n / 256
	}).Draw(t.rapid, "n")
}

// upTo draws from [1, most].
func (t trial) upTo(most int) int { return 1 + t.below(most) }

// chance shrinks to false.
func (t trial) chance(percent int) bool { return t.below(100) >= 100-percent }

func pick[T any](t trial, choices ...T) T { return choices[t.below(len(choices))] }
