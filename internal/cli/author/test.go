package author

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/keyfile"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/load"
	"github.com/precept-graph/precept/internal/engine/options"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test PACK",
		Short: "Run a pack's cases, and tell which rules they cover",
		Long: `Run the cases in a pack's cases/*.yaml, in memory. Exit 1 if one fails, or if there are none.
A rule is covered once the cases have seen it both hold and fail.`,
		Args: command.OneArgument("the pack's folder"),
	}
	cmd.Flags().String("sources", "", packdir.SourcesUsage)
	listAll := cmd.Flags().Bool("coverage", false, "list each rule, with how often it held, failed and was unknown")
	minPercent := cmd.Flags().Float64("min-coverage", 0, "exit 1 unless this `percentage` of the rules that can still govern is covered")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !(*minPercent >= 0 && *minPercent <= 100) {
			return errors.New("--min-coverage is a percentage, from 0 to 100")
		}
		folder, err := packdir.FS(args[0])
		if err != nil {
			return err
		}
		sources, err := packdir.SourcesOf(cmd)
		if err != nil {
			return err
		}
		results, err := cases.RunLive(cmd.Context(), folder, "*", cases.Live{Sources: sources, HashKey: keyfile.Hash(cmd)})
		if err != nil {
			return err
		} else if len(results) == 0 {
			return fmt.Errorf("%s has no cases; write some in cases/*.yaml", args[0])
		}
		pack, _, err := parsePack(args[0])
		if err != nil {
			return err
		}
		lines, failed := failureLines(results)
		coverage, isEnough := coverageLines(cases.Coverage(pack.Policies, results, value.InstantOf(time.Now())), *listAll, *minPercent)
		lines = append(slices.Concat(lines, coverage), fmt.Sprintf("%s: %d passed, %d failed", args[0], len(results)-failed, failed))
		if err := show.Lines(cmd.OutOrStdout(), lines...); err != nil || failed == 0 && isEnough {
			return err
		}
		return command.ExitError
	}
	return cmd
}

func failureLines(results []cases.Result) (lines []string, failed int) {
	for _, r := range results {
		if r.Problem == "" {
			continue
		}
		failed++
		lines = append(lines, "FAIL  "+caseProblem(r))
		if r.Response != nil {
			lines = append(lines, show.Answer(r.Response)...)
		}
		lines = append(lines, "")
	}
	return lines, failed
}

// coverageLines sums up the coverage. Where there is too little, it lists the rules that lack it.
func coverageLines(all []cases.RuleCoverage, listAll bool, minPercent float64) (lines []string, isEnough bool) {
	live := slices.DeleteFunc(slices.Clone(all), func(c cases.RuleCoverage) bool { return !c.Live })
	uncovered := slices.DeleteFunc(slices.Clone(live), func(c cases.RuleCoverage) bool { return c.Lacks() == "" })
	covered := len(live) - len(uncovered)
	if len(live) == 0 {
		return nil, true
	}
	summary := fmt.Sprintf("coverage: %d of %s seen both to hold and to fail (%d%%)", covered, show.Count(len(live), "rule"), 100*covered/len(live))
	if isEnough = float64(100*covered) >= minPercent*float64(len(live)); !isEnough {
		summary = fmt.Sprintf("FAIL  %s, which is below %v%%", summary, minPercent)
	}
	switch {
	case listAll:
		lines = show.Coverage(all)
	case !isEnough:
		lines = show.Coverage(uncovered)
	case len(uncovered) > 0:
		summary += "; --coverage lists them all"
	}
	return append(lines, summary), isEnough
}

func caseProblem(r cases.Result) string {
	return fmt.Sprintf("%s:%d: %s: %s", r.File, r.Line, r.Name, r.Problem)
}

func lintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint PACK",
		Short: "Find the errors and likely mistakes in a pack",
		Long: `Load a pack in memory, and print its errors (exit 1) or its warnings (exit 0).
It warns too of actions that nothing permits, now or later, of gaps between a policy's versions,
of rules that can never hold or never fail, and of a threshold for review that two smaller requests get round.`,
		Args: command.OneArgument("the pack's folder"),
	}
	strict := cmd.Flags().Bool("strict", false, "exit 1 on a warning too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return packdir.WithTenant(cmd, args[0], nil, func(_ *tenant.Tenant, report *preceptv1.LoadPackResponse) error {
			pack, _, err := parsePack(args[0])
			if err != nil {
				return err
			}
			s, err := schema.New(pack.Schema)
			if err != nil {
				return err
			}
			now := value.InstantOf(time.Now())
			report.Warnings = slices.Concat(report.Warnings, load.Gaps(pack, now), options.Lint(s, pack.Policies, now))
			var facts uint64
			for _, l := range report.GetLoads() {
				facts += l.GetFacts()
			}
			summary := fmt.Sprintf("%s: %s, %s, no errors, %s", args[0], show.Count(len(report.GetNewVersions()), "policy version"),
				show.Count(facts, "fact"), show.Count(len(report.GetWarnings()), "warning"))
			err = show.Lines(cmd.OutOrStdout(), append(show.Warnings(report), summary)...)
			if err == nil && *strict && len(report.GetWarnings()) > 0 {
				return command.ExitError
			}
			return err
		})
	}
	return cmd
}
