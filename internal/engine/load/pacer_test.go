package load

import (
	"testing"
	"time"
)

func TestALoadRestsOnlyWhileOthersWrite(t *testing.T) {
	clock, head, rests := time.Unix(1, 0), uint64(0), 0
	sleep := func(time.Duration) { clock, rests = clock.Add(time.Millisecond), rests+1 } // as a coarse timer does
	p := &pacer{head: func() uint64 { return head }, now: func() time.Time { return clock }, sleep: sleep}
	restsInASecond := func(entriesEachStep uint64) int {
		rests = 0
		for range 100_000 {
			clock, head = clock.Add(10*time.Microsecond), head+entriesEachStep
			p.step()
		}
		return rests
	}
	alone, beside, justAfter, later := restsInASecond(0), restsInASecond(1), restsInASecond(0), restsInASecond(0)
	if alone != 0 || beside < 600 || beside > 700 || justAfter > beside/2 || later != 0 {
		t.Errorf("it rested %d times alone, %d beside decisions, and then %d and %d", alone, beside, justAfter, later)
	}
}
