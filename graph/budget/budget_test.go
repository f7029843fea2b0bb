package budget

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
)

func TestCallsShareAPoolButTheSmallAlwaysRun(t *testing.T) {
	var p Pool
	var held []*Budget
	for err := error(nil); err == nil; err = Spend(held[len(held)-1], MaxWithoutTurn) {
		held = append(held, p.Budget(t.Context()))
	}
	if err := Spend(p.Budget(t.Context()), alwaysAllowed); err != nil || len(held) != maxShared/MaxWithoutTurn+1 {
		t.Errorf("after %d large calls, a small one got %v", len(held), err)
	}
	for _, b := range held {
		b.Release()
	}
	b := p.Budget(t.Context())
	if fits, over := Spend(b, MaxWithoutTurn), Spend(b, 1); fits != nil || !errors.Is(over, ErrExceeded) {
		t.Errorf("got %v, and then %v", fits, over)
	}
}

func TestCallersTakeTheTurnInRotation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pool
		end, _ := p.Turn(t.Context(), "a")
		var order []string
		impatient, cancel := context.WithCancel(t.Context())
		for _, caller := range []string{"a", "a", "gone", "b"} {
			ctx := t.Context()
			if caller == "gone" {
				ctx = impatient
			}
			go func() {
				if end, err := p.Turn(ctx, caller); err == nil {
					order = append(order, caller)
					end()
				}
			}()
			synctest.Wait()
		}
		cancel()
		synctest.Wait()
		end()
		synctest.Wait()
		if !slices.Equal(order, []string{"b", "a", "a"}) || len(p.callers) > 0 {
			t.Errorf("the order was %v, and %d callers are left", order, len(p.callers))
		}
	})
}
