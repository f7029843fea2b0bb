// Peers measures Precept beside OPA and cedar-go. It is a module of its own, so that
// Precept depends on neither. test/bench.sh builds and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// A bench is one run: its flags, and the figures so far.
type bench struct {
	precept, opa, pack string
	dir, profile       string
	parts              []string

	orders, checked, rounds int
	callers, batch, cache   int
	otherPolicies           int
	facts, decisions        int
	round                   time.Duration
	rate                    float64

	folders map[shopSize]string
	report
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == workerRole:
		err = work(ctx, args[1])
	case len(args) == 1 && args[0] == emptyRole:
		err = serveEmpty(ctx)
	default:
		err = run(ctx, args)
	}
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	b := &bench{folders: map[shopSize]string{}, report: report{}}
	if err := b.parse(args); err != nil {
		return err
	}
	parts := map[string]func(context.Context) error{"in-process": b.inProcess, "served": b.served, "scale": b.scale, "large": b.large}
	for _, name := range b.parts {
		if parts[name] == nil {
			return fmt.Errorf("--only has no part %q; give in-process, served, scale or large", name)
		}
	}
	if b.dir, err = os.MkdirTemp(b.dir, "precept-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	fmt.Printf("%d cores, %s, %d orders, medians of %d rounds of %s\n", runtime.NumCPU(), runtime.Version(), b.orders, b.rounds, b.round)
	for _, name := range b.parts {
		fmt.Printf("\n--- %s\n", name)
		if err := parts[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return b.finish()
}

func (b *bench) parse(args []string) error {
	flags := pflag.NewFlagSet("test/bench.sh", pflag.ContinueOnError)
	flags.SortFlags = false
	quick := flags.Bool("quick", false, "take about a minute: 3 rounds of 1s, 5000 requests checked first, and no scale")
	check := flags.Bool("check", false, "try every part at a tiny size: the verdicts count, and the figures mean nothing")
	large := flags.Bool("large", false, "add the part large, which takes many minutes")
	flags.StringSliceVar(&b.parts, "only", []string{"in-process", "served", "scale"}, "the `parts` to run: in-process, served, scale, large")
	flags.IntVar(&b.orders, "orders", 100_000, "the number of orders")
	flags.IntVar(&b.checked, "checked", 100_000, "how many requests each peer must get right before any timing")
	flags.IntVar(&b.rounds, "rounds", 7, "how often to take each measurement")
	flags.DurationVar(&b.round, "round", 4*time.Second, "how long one measurement takes")
	flags.IntVar(&b.callers, "callers", 64, "served: the number of callers")
	flags.IntVar(&b.batch, "batch", 100, "served: the requests in a batch")
	flags.Float64Var(&b.rate, "rate", 0, "served: the open loop's requests a second (default: half of the slower server's throughput)")
	flags.IntVar(&b.cache, "cache", 2048, "served: Precept's --cache, in `MiB`, so that like OPA it has its data in memory; 0 for its own default")
	flags.IntVar(&b.otherPolicies, "other-policies", 1000, "scale: the policies to add on other actions")
	flags.IntVar(&b.facts, "facts", 10_000_000, "large: the facts to load")
	flags.IntVar(&b.decisions, "decisions", 1_000_000, "large: the decisions to make")
	flags.StringVar(&b.profile, "cpuprofile", "", "in-process: write a CPU profile of Precept's rounds to this `file`")
	flags.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flags.StringVar(&b.precept, "precept", "", "the `binary` of Precept's server (default: built from this tree)")
	flags.StringVar(&b.opa, "opa", "", "the `binary` of OPA's server (default: built at the version in go.mod)")
	flags.StringVar(&b.pack, "pack", "", "the `folder` of the pack (default: test/bench/testdata)")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var preset map[string]string
	if *check {
		preset = map[string]string{
			"only": "in-process,served,scale,large", "orders": "1000", "rounds": "1", "round": "50ms",
			"batch": "10", "other-policies": "10", "facts": "4000", "decisions": "1000",
		}
	} else if *quick {
		preset = map[string]string{"only": "in-process,served", "rounds": "3", "round": "1s", "checked": "5000"}
	}
	for name, value := range preset {
		if !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				return err
			}
		}
	}
	if *large && !slices.Contains(b.parts, "large") {
		b.parts = append(b.parts, "large")
	}
	b.checked = min(b.checked, b.orders)
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("%q is not a flag; see --help", flags.Arg(0))
	case min(b.checked, b.rounds, b.callers, b.batch, b.otherPolicies, b.facts, b.decisions) < 1 || b.round <= 0 || b.rate < 0:
		return errors.New("every size, count and time must be above zero")
	}
	return nil
}
