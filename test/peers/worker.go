package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/go-json-experiment/json"
)

const workerRole = "worker"

// An engine decides a request of its mix, in process.
type engine func(i int) (verdict, error)

// A job says which engine a worker holds.
type job struct {
	Engine          string
	Orders, Checked int
	Data, Profile   string
}

// A worker is a process with one engine, so that no engine's garbage collector marks another's heap.
type worker struct {
	*process
	heapMiB float64
	micros  series // a decision's mean time
	used    series // and its processor time, with that of the garbage collector on other cores
}

// startWorker returns once the engine has given the right verdicts, and is idle.
func startWorker(ctx context.Context, j job) (w *worker, err error) {
	self, err := os.Executable()
	text, textErr := json.Marshal(j)
	if err = cmp.Or(err, textErr); err != nil {
		return nil, err
	}
	w = &worker{}
	if w.process, err = start(ctx, nil, self, workerRole, string(text)); err != nil {
		return nil, err
	}
	if err = w.readFigures(&w.heapMiB); err != nil {
		w.stop()
	}
	return w, err
}

// readFigures reads the worker's next line, and waits until it is idle.
func (w *worker) readFigures(into ...any) error {
	text, err := w.await("= ")
	if err != nil {
		return err
	}
	_, err = fmt.Sscan(text, into...)
	_, idleErr := w.awaitIdle()
	return cmp.Or(err, idleErr)
}

func (w *worker) measurement(d time.Duration) measurement {
	return func() error {
		var decisions, took float64
		before, beforeErr := w.cpu()
		_, askErr := fmt.Fprintln(w.in, d)
		err := w.readFigures(&decisions, &took)
		after, afterErr := w.cpu()
		w.micros = append(w.micros, took/decisions)
		w.used = append(w.used, micros(after-before)/decisions)
		return cmp.Or(err, beforeErr, askErr, afterErr)
	}
}

// work is the worker's side. It prints its heap's size. For each duration that
// it then reads, it prints how many decisions it made, and in how many microseconds.
func work(ctx context.Context, text string) (err error) {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	m := newMix(j.Orders)
	before := liveHeap()
	decide, err := j.embed(ctx, m)
	if err != nil {
		return err
	}
	next := 0
	decideNext := func(n int) error {
		for range n {
			got, err := decide(next)
			if err != nil {
				return err
			}
			if err := m.check(j.Engine, next, got); err != nil {
				return err
			}
			next++
		}
		return nil
	}
	if err := decideNext(j.Checked); err != nil {
		return err
	}
	fmt.Println("=", liveHeap()-before)
	if j.Profile != "" {
		f, createErr := os.Create(j.Profile)
		if createErr != nil {
			return createErr
		}
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer func() {
			pprof.StopCPUProfile()
			err = errors.Join(err, f.Close())
		}()
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		d, err := time.ParseDuration(lines.Text())
		first, began := next, time.Now()
		for err == nil && (next == first || time.Since(began) < d) {
			err = decideNext(100)
		}
		if err != nil {
			return err
		}
		fmt.Println("=", next-first, micros(time.Since(began)))
	}
	return nil
}

func (j job) embed(ctx context.Context, m *mix) (engine, error) {
	switch j.Engine {
	case "opa":
		return embedOPA(ctx, m)
	case "cedar":
		return embedCedar(m)
	}
	return embedPrecept(ctx, m, j.Data)
}

// liveHeap is in MiB.
func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20)
}
