package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// scale decides on the same orders in shops that hold more. It does so
// in process, where no fixed cost of a call or a sync hides a difference.
func (b *bench) scale(ctx context.Context) error {
	shops := []struct {
		name string
		shopSize
	}{
		{"base", shopSize{b.orders, 1, 0}},
		{"facts", shopSize{10 * b.orders, 1, 0}},
		{"versions", shopSize{b.orders, 10, 0}},
		{"policies", shopSize{b.orders, 1, b.otherPolicies}},
	}
	var jobs []job
	for _, s := range shops {
		j, err := b.preceptJob(ctx, s.shopSize)
		if err != nil {
			return err
		}
		jobs = append(jobs, j)
	}
	workers, err := b.compare(ctx, jobs...)
	if err != nil {
		return err
	}
	for i, w := range workers {
		b.addWorker("scale_"+shops[i].name, w)
		if i > 0 {
			b.add("scale_"+shops[i].name+"_vs_base", "target: at most 1.2", w.micros.dividedBy(workers[0].micros)...)
		}
	}
	return nil
}

// writeOtherPack writes a pack of n policies, each on an action of its own.
func writeOtherPack(dir string, n int) error {
	var actions, policies strings.Builder
	for i := range n {
		fmt.Fprintf(&actions, "  other.a%d: {effect: reversible, args: {amount: money}}\n", i)
		fmt.Fprintf(&policies, "---\npolicy: other.p%d\nversion: 1\npermits: [other.a%[1]d]\nrules: [{id: cap, require: 'args.amount <= money(\"%[1]d EUR\")'}]\n", i)
	}
	return cmp.Or(
		os.MkdirAll(filepath.Join(dir, "policies"), 0o700),
		os.WriteFile(filepath.Join(dir, "schema.yaml"), []byte("actions:\n"+actions.String()), 0o600),
		os.WriteFile(filepath.Join(dir, "policies", "others.yaml"), []byte(policies.String()), 0o600))
}
