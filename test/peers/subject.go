package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"
)

// A subject is one way to call a server, with its figures for each round.
type subject struct {
	name   string
	server *process
	log    string // the file or folder of a peer's decision log, if it has one
	stream
	rate, cpu, resident, alone, p50, p99 series
}

func newSubject(name string, server *process, c call) *subject {
	return &subject{name: name, server: server, stream: stream{c, 1, &atomic.Int64{}}}
}

func (s *subject) throughput(callers int, d time.Duration) measurement {
	return s.rateOf(func() error { return s.runWhile(callers, during(d)) })
}

// throughputOver measures a number of requests, however long they take.
func (s *subject) throughputOver(callers, requests int) measurement {
	return s.rateOf(func() error { return s.runUpTo(callers, int(s.cursor.Load())+requests) })
}

// rateOf adds to a round's time the work that the server put off until after it.
func (s *subject) rateOf(round func() error) measurement {
	return func() error {
		before, beforeErr := s.server.cpu()
		first, began := s.cursor.Load(), time.Now()
		err := round()
		answered, took := float64(s.cursor.Load()-first), time.Since(began)
		resident, _, memoryErr := s.server.memory()
		late, idleErr := s.server.awaitIdle()
		after, afterErr := s.server.cpu()
		took += late / time.Duration(runtime.NumCPU())
		s.rate = append(s.rate, answered/took.Seconds())
		s.cpu = append(s.cpu, micros(after-before)/answered)
		s.resident = append(s.resident, resident)
		return cmp.Or(err, beforeErr, memoryErr, idleErr, afterErr, s.syncLog())
	}
}

func (s *subject) oneCaller(d time.Duration) measurement {
	return func() error {
		took, err := s.stream.alone(d)
		s.alone = append(s.alone, took.percentile(50))
		return cmp.Or(err, s.awaitServerIdle())
	}
}

func (s *subject) latency(rate float64, d time.Duration) measurement {
	return func() error {
		took, err := s.openLoop(rate, during(d))
		s.p50 = append(s.p50, took.percentile(50))
		s.p99 = append(s.p99, took.percentile(99))
		return cmp.Or(err, s.awaitServerIdle())
	}
}

// warm makes calls until the cursor has passed n, and lets the server finish what they left.
func (s *subject) warm(callers, n int) error {
	return cmp.Or(s.runUpTo(callers, n), s.awaitServerIdle(), s.syncLog())
}

func (s *subject) awaitServerIdle() (err error) {
	if s.server != nil {
		_, err = s.server.awaitIdle()
	}
	return err
}

// syncLog is outside any timing. Without it, the kernel would write a peer's log in another's round.
func (s *subject) syncLog() error {
	if s.log == "" {
		return nil
	}
	return filepath.WalkDir(s.log, func(name string, _ fs.DirEntry, _ error) error {
		f, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) { // compacted away meanwhile
			return nil
		} else if err != nil {
			return err
		}
		return cmp.Or(f.Sync(), f.Close())
	})
}

// loggedBytes returns the log's size for each decision, and fails if that is too little to hold one.
func (s *subject) loggedBytes() (float64, error) {
	const least = 50
	size, err := bytesIn(s.log)
	each := float64(size) / float64(s.cursor.Load())
	if err == nil && each < least {
		err = fmt.Errorf("%s logged only %d bytes for %d decisions", s.name, size, s.cursor.Load())
	}
	return each, err
}
