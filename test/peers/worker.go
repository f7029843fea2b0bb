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
	"strconv"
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
	if w.heapMiB, err = w.figure(); err != nil {
		w.stop()
	}
	return w, err
}

func (w *worker) figure() (float64, error) {
	text, err := w.await("= ")
	if err == nil {
		_, err = w.settle()
	}
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}

func (w *worker) trial(d time.Duration) trial {
	return func() error {
		if _, err := fmt.Fprintln(w.in, d); err != nil {
			return err
		}
		each, err := w.figure()
		w.micros = append(w.micros, each)
		return err
	}
}

// work is the worker's side. It prints its heap's size, and then a mean time for each duration that it reads.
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
	some := func(n int) error {
		for range n {
			if got, err := decide(next); err != nil {
				return err
			} else if err := m.check(j.Engine, next, got); err != nil {
				return err
			}
			next++
		}
		return nil
	}
	if err := some(j.Checked); err != nil {
		return err
	}
	fmt.Println("=", liveHeap()-before)
	if j.Profile != "" {
		f, createErr := os.Create(j.Profile)
		if createErr != nil {
			return createErr
		} else if err := pprof.StartCPUProfile(f); err != nil {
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
			err = some(100)
		}
		if err != nil {
			return err
		}
		fmt.Println("=", micros(time.Since(began))/float64(next-first))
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
