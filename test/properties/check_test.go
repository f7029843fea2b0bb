package properties

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestMain(m *testing.M) {
	tenanttest.SeedProperties(15, 150)
	m.Run()
}

// A sample is one random case. As a [testing.TB] it fails, and cleans up, that case alone.
type sample struct {
	testing.TB
	rapid   *rapid.T
	reached map[string]int
}

func (t sample) Cleanup(f func())                  { t.rapid.Cleanup(f) }
func (t sample) Context() context.Context          { return t.rapid.Context() }
func (t sample) Error(args ...any)                 { t.rapid.Error(args...) }
func (t sample) Errorf(format string, args ...any) { t.rapid.Errorf(format, args...) }
func (t sample) Fatal(args ...any)                 { t.rapid.Fatal(args...) }
func (t sample) Fatalf(format string, args ...any) { t.rapid.Fatalf(format, args...) }

// check tests a property on random cases. In a full run, it also fails unless they reach each of some states.
func check(t *testing.T, mustReach []string, property func(sample)) {
	t.Helper()
	reached := map[string]int{}
	rapid.Check(t, func(rt *rapid.T) { property(sample{t, rt, reached}) })
	t.Log("reached:", reached)
	for _, state := range mustReach {
		if reached[state] == 0 && tenanttest.FullRun() && !testing.Short() {
			t.Errorf("no case reached %q; the generator is too narrow, or the checks too few", state)
		}
	}
}

// below draws evenly from [0, n). rapid's own integers favour the ends of their range.
func (t sample) below(n int) int {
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

// upTo draws from [1, n].
func (t sample) upTo(n int) int { return 1 + t.below(n) }

// chance shrinks to false.
func (t sample) chance(percent int) bool { return t.below(100) >= 100-percent }

func pick[T any](t sample, choices ...T) T { return choices[t.below(len(choices))] }
