package main

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// A call makes a request of the mix, and checks the verdict.
type call func(i int) error

// A stream makes calls of one size, going on through the mix from a cursor that it may share.
type stream struct {
	call   call
	size   int
	cursor *atomic.Int64
}

func (s stream) next() error { return s.call(int(s.cursor.Add(int64(s.size))) - s.size) }

// runWhile has each caller make one call and then more, each as soon as the last is answered.
func (s stream) runWhile(callers int, more func() bool) error {
	var group errgroup.Group
	for range callers {
		group.Go(func() error {
			err := s.next()
			for err == nil && more() {
				err = s.next()
			}
			return err
		})
	}
	return group.Wait()
}

// runUpTo makes calls until the cursor has passed n.
func (s stream) runUpTo(callers, n int) error {
	return s.runWhile(callers, func() bool { return s.cursor.Load() < int64(n) })
}

// during returns a function that is true for that long from now.
func during(d time.Duration) func() bool {
	began := time.Now()
	return func() bool { return time.Since(began) < d }
}

// alone returns how long each call of a single caller took.
func (s stream) alone(d time.Duration) (took latencies, err error) {
	for began := time.Now(); err == nil && (took == nil || time.Since(began) < d); {
		sent := time.Now()
		err = s.next()
		took = append(took, time.Since(sent))
	}
	return took, err
}

// openLoop sends at an even rate, whatever is still unanswered. Each latency
// counts from when its call was due, so a stall cannot hide the calls that it held up.
func (s stream) openLoop(rate float64, more func() bool) (latencies, error) {
	var group errgroup.Group
	var mu sync.Mutex
	var took latencies
	var end time.Time // a call that was due by then is sent, even if the sender is late
	for i, began := 0, time.Now(); ; i++ {
		due := began.Add(time.Duration(float64(i) / rate * float64(time.Second)))
		if end.IsZero() && !more() {
			end = time.Now()
		}
		if i > 0 && !end.IsZero() && due.After(end) {
			break
		}
		for wait := time.Until(due); wait > 0; wait = time.Until(due) {
			sleep := syscall.NsecToTimespec(int64(wait)) // time.Sleep may be a millisecond late
			_ = syscall.Nanosleep(&sleep, nil)
		}
		group.Go(func() error {
			err := s.next()
			latency := time.Since(due)
			mu.Lock()
			defer mu.Unlock()
			took = append(took, latency)
			return err
		})
	}
	err := group.Wait()
	return took, err
}

type latencies []time.Duration

// percentile is in microseconds.
func (l latencies) percentile(p int) float64 {
	slices.Sort(l)
	return micros(l[len(l)*p/100])
}
