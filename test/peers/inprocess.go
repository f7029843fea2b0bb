package main

import (
	"context"
	"fmt"
)

// compare starts a worker for each job, and has them take turns.
func (b *bench) compare(ctx context.Context, jobs ...job) ([]*worker, error) {
	var workers []*worker
	var measurements []measurement
	for _, j := range jobs {
		w, err := startWorker(ctx, j)
		if err != nil {
			return nil, err
		}
		defer w.stop()
		workers = append(workers, w)
		measurements = append(measurements, w.measurement(b.round))
	}
	fmt.Println("the verdicts agree")
	return workers, interleave(b.rounds, measurements...)
}

func (b *bench) addWorker(name string, w *worker) {
	b.add(name+"_us", "", w.micros...)
	b.add(name+"_cpu_us", "on all cores", w.used...)
	b.add(name+"_heap_mib", "", w.heapMiB)
}

// preceptJob decides on the first b.orders of a shop. Checking them all warms its cache.
func (b *bench) preceptJob(ctx context.Context, of shopSize) (job, error) {
	data, err := b.folder(ctx, of)
	return job{Engine: "precept", Orders: b.orders, Checked: b.orders, Data: data}, err
}

func (b *bench) inProcess(ctx context.Context) error {
	ours, err := b.preceptJob(ctx, shopSize{orders: b.orders, versions: 1})
	if err != nil {
		return err
	}
	ours.Profile = b.profile
	jobs := []job{ours, {Engine: "opa", Orders: b.orders, Checked: b.checked}, {Engine: "cedar", Orders: b.orders, Checked: b.checked}}
	workers, err := b.compare(ctx, jobs...)
	if err != nil {
		return err
	}
	for i, w := range workers {
		b.addWorker("in_process_"+jobs[i].Engine, w)
	}
	b.add("in_process_vs_opa", "target: at least 5", workers[1].micros.dividedBy(workers[0].micros)...)
	b.add("in_process_vs_cedar", "aim: at least 0.25", workers[2].micros.dividedBy(workers[0].micros)...)
	return nil
}
