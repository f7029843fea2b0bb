// Peers measures Precept beside OPA, Cerbos and cedar-go. It is a module of its own, so that
// Precept depends on none of them. test/bench.sh builds and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// A bench is one run: its flags, and the figures so far.
type bench struct {
	precept, opa, cerbos, pack string
	dir, profile               string
	parts                      []string

	orders, checked, rounds          int
	callers, batch, cache            int
	otherPolicies                    int
	facts, decisions                 int
	enduranceDecisions, loadingFacts int
	round                            time.Duration
	rate, loadingRate                float64

	folders map[shopSize]string
	report
}

// The parts that a run has unless told otherwise, and all of them.
const (
	usualParts = "in-process,served,endurance,small-cache,loading"
	allParts   = usualParts + ",scale,large"
)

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
	parts := map[string]func(context.Context) error{
		"in-process": b.inProcess, "served": b.served, "endurance": b.endurance, "small-cache": b.smallCache,
		"loading": b.loading, "scale": b.scale, "large": b.large,
	}
	for _, name := range b.parts {
		if parts[name] == nil {
			return fmt.Errorf("--only has no part %q; give some of %s", name, allParts)
		}
	}
	if b.dir, err = os.MkdirTemp(b.dir, "precept-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	fmt.Printf("%d cores, %s, %d orders, medians of %d rounds of %s\n", runtime.NumCPU(), runtime.Version(), b.orders, b.rounds, b.round)
	for _, name := range b.parts {
		fmt.Printf("\n--- %s\n", name)
		began := time.Now()
		if err := parts[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Printf("(%.1f s)\n", time.Since(began).Seconds())
	}
	return b.finish()
}

func (b *bench) parse(args []string) error {
	flags := pflag.NewFlagSet("test/bench.sh", pflag.ContinueOnError)
	flags.SortFlags = false
	quick := flags.Bool("quick", false, "take about a minute: only in-process and served, in 3 rounds of 750ms")
	check := flags.Bool("check", false, "try every part at a tiny size: the verdicts count, and the figures mean nothing")
	large := flags.Bool("large", false, "add the part large, which takes many minutes")
	flags.StringSliceVar(&b.parts, "only", strings.Split(usualParts, ","), "the `parts` to run, of "+allParts)
	flags.IntVar(&b.orders, "orders", 100_000, "the number of orders")
	flags.IntVar(&b.checked, "checked", 10_000, "how many requests each peer must get right before any timing")
	flags.IntVar(&b.rounds, "rounds", 5, "how often to take each measurement")
	flags.DurationVar(&b.round, "round", 2*time.Second, "how long one measurement takes")
	flags.IntVar(&b.callers, "callers", 64, "the number of callers")
	flags.IntVar(&b.batch, "batch", 100, "the requests in a batch")
	flags.Float64Var(&b.rate, "rate", 0, "served: the open loop's requests a second (default: half of OPA's throughput)")
	flags.IntVar(&b.cache, "cache", 0, "Precept's --cache, in `MiB` (default: its own)")
	flags.IntVar(&b.enduranceDecisions, "endurance-decisions", 5_000_000, "endurance: the decisions to make before the timing")
	flags.IntVar(&b.loadingFacts, "loading-facts", 1_000_000, "loading: the facts to load")
	flags.Float64Var(&b.loadingRate, "loading-rate", 1000, "loading: the open loop's requests a second")
	flags.IntVar(&b.otherPolicies, "other-policies", 1000, "scale: the policies to add on other actions")
	flags.IntVar(&b.facts, "facts", 10_000_000, "large: the facts to load")
	flags.IntVar(&b.decisions, "decisions", 1_000_000, "large: the decisions to make")
	flags.StringVar(&b.profile, "cpuprofile", "", "in-process: write a CPU profile of Precept's rounds to this `file`")
	flags.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flags.StringVar(&b.precept, "precept", "", "the `binary` of Precept's server (default: built from this tree)")
	flags.StringVar(&b.opa, "opa", "", "the `binary` of OPA's server (default: built at the version in go.mod)")
	flags.StringVar(&b.cerbos, "cerbos", "", "the `binary` of Cerbos (default: the version in test/peers/tools.sh)")
	flags.StringVar(&b.pack, "pack", "", "the `folder` of the pack (default: test/bench/testdata)")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var preset map[string]string
	if *check {
		preset = map[string]string{
			"only": allParts, "orders": "1000", "rounds": "1", "round": "50ms",
			"batch": "10", "other-policies": "10", "facts": "4000", "decisions": "1000",
			"endurance-decisions": "3000", "loading-facts": "2000",
		}
	} else if *quick {
		preset = map[string]string{"only": "in-process,served", "rounds": "3", "round": "750ms", "checked": "2000"}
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
	case min(b.checked, b.rounds, b.callers, b.batch, b.otherPolicies, b.facts, b.decisions, b.enduranceDecisions, b.loadingFacts) < 1,
		b.round <= 0, b.loadingRate <= 0, b.rate < 0, b.cache < 0:
		return errors.New("every size, count and time must be above zero")
	}
	return nil
}
