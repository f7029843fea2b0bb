package main

import (
	"slices"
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

// closedLoop keeps some callers busy for a time. It returns how many requests were answered, and in how long.
func (s stream) closedLoop(callers int, d time.Duration) (float64, time.Duration, error) {
	first, began := s.cursor.Load(), time.Now()
	err := s.runWhile(callers, func() bool { return time.Since(began) < d })
	return float64(s.cursor.Load() - first), time.Since(began), err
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
func (s stream) openLoop(rate float64, d time.Duration) (latencies, error) {
	var group errgroup.Group
	took, began := make(latencies, max(1, int(rate*d.Seconds()))), time.Now()
	for i := range took {
		due := began.Add(time.Duration(float64(i) / rate * float64(time.Second)))
		for wait := time.Until(due); wait > 0; wait = time.Until(due) {
			sleep := syscall.NsecToTimespec(int64(wait)) // time.Sleep may be a millisecond late
			_ = syscall.Nanosleep(&sleep, nil)
		}
		group.Go(func() error {
			err := s.next()
			took[i] = time.Since(due)
			return err
		})
	}
	return took, group.Wait()
}

type latencies []time.Duration

// percentile is in microseconds.
func (l latencies) percentile(p int) float64 {
	slices.Sort(l)
	return micros(l[len(l)*p/100])
}
