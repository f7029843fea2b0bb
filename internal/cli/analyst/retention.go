package analyst

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const forever = "forever"

func retentionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retention [PERIOD] [--dry-run | --yes]",
		Short: "Show or set how long decisions keep their personal values",
		Long: `Show the retention period, or set it to a number of days, such as 90d, or to forever. Decisions that are
older lose their personal values and free text, those already in the log too. This cannot be undone, so
days need --yes. Proofs still verify afterwards, and a rule that reads an erased value finds it unknown.`,
		Example: "  precept retention 90d --dry-run\n  precept retention 90d --yes\n  precept retention forever",
		Args:    command.Arguments(0, 1, "a period, such as 90d"),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only say what would go")
	yes := cmd.Flags().Bool("yes", false, "set the period, and erase what is older")
	return remote.Call[proto.Message]{
		Send: func(ctx context.Context, client remote.Client, args []string) (proto.Message, error) {
			switch {
			case *yes && *dryRun:
				return nil, errors.New("--yes sets the period, and --dry-run does not; give one")
			case len(args) == 0 && (*yes || *dryRun):
				return nil, errors.New("name the period to set, such as 90d")
			case len(args) == 0:
				return client.GetRetention(ctx, &preceptv1.GetRetentionRequest{})
			}
			return client.SetRetention(ctx, &preceptv1.SetRetentionRequest{Period: args[0], DryRun: *dryRun || !*yes && args[0] != forever})
		},
		Format: func(res proto.Message) []string {
			if set, isSet := res.(*preceptv1.SetRetentionResponse); isSet {
				return describeNewRetention(set)
			}
			return describeRetention(res.(*preceptv1.GetRetentionResponse))
		},
		Status: func(res proto.Message) error {
			if set, isSet := res.(*preceptv1.SetRetentionResponse); isSet && set.GetRevision() == 0 && !*dryRun {
				return errors.New("the period was not set; add --yes to do it")
			}
			return nil
		},
	}.Command(cmd)
}

func keptFor(period string) string {
	if period == forever {
		return "keep their personal values and free text for ever"
	}
	return "keep their personal values and free text for " + period
}

func describeRetention(res *preceptv1.GetRetentionResponse) []string {
	lines := []string{"decisions " + keptFor(res.GetPeriod())}
	if res.GetErasedThrough() > 0 {
		lines = append(lines, fmt.Sprint("  erased up to revision ", res.GetErasedThrough()))
	}
	return lines
}

func describeNewRetention(res *preceptv1.SetRetentionResponse) []string {
	lines, verb := []string{"decisions would " + keptFor(res.GetPeriod())}, "would lose"
	if res.GetRevision() > 0 {
		lines, verb = show.Written(res, "decisions "+keptFor(res.GetPeriod())), "will lose"
	}
	if res.GetPeriod() == forever {
		return lines
	}
	return append(lines,
		fmt.Sprintf("  %s and %s %s theirs now", show.Count(res.GetDecisions(), "older decision"), show.Count(res.GetVotes(), "reviewer's note"), verb),
		"  a rule that reads such a value of an older decision finds it unknown, and gives no ALLOW")
}
