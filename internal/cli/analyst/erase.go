package analyst

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase NODE|ID|REVISION... [--follow EDGE]... [--dry-run | --yes]",
		Short: "Remove a person's values and free text from facts, arguments, messages and notes",
		Long: `Remove the personal values of some nodes from every version of their facts, and the personal values
and free text of the decisions about them. An id names one decision, and a revision a change whose note
is to go. This cannot be undone. Without --yes it only says what would go. Proofs still verify afterwards,
and a rule that reads an erased value finds it unknown. It exits 1 if some entry cannot be erased.`,
		Example: "  precept erase Customer/7 --follow orders --dry-run\n  precept erase Customer/7 --follow orders --reason 'ticket 4411' --yes",
		Args:    command.Arguments(1, 1<<20, "the person's node, such as Customer/7"),
	}
	req := &preceptv1.EraseRequest{}
	cmd.Flags().StringArrayVar(&req.Follow, "follow", nil, "also erase the nodes that this `edge`, or path such as orders.parcels, leads to; may be repeated")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "a `text` that says why, such as a ticket's number")
	cmd.Flags().BoolVar(&req.Shared, "shared", false, "go ahead although a node is no person, and the values of several people would go with it")
	dryRun := cmd.Flags().Bool("dry-run", false, "only say what would go")
	yes := cmd.Flags().Bool("yes", false, "erase")
	return remote.Call[*preceptv1.EraseResponse]{
		Send: func(ctx context.Context, client remote.Client, args []string) (*preceptv1.EraseResponse, error) {
			req.DryRun = !*yes
			if *yes && *dryRun {
				return nil, errors.New("--yes erases, and --dry-run does not; give one")
			}
			for _, arg := range args {
				switch revision, hasRevision := record.RevisionOf(arg); {
				case !hasRevision:
					req.Nodes = append(req.Nodes, arg)
				case strings.Contains(arg, "-"):
					req.DecisionIds = append(req.DecisionIds, arg)
				default:
					req.Changes = append(req.Changes, revision)
				}
			}
			return client.Erase(ctx, req)
		},
		Format: describeErasure,
		Status: func(res *preceptv1.EraseResponse) error {
			if !*yes && !*dryRun { // a script must not take this for an erasure
				return errors.New("nothing was erased; add --yes to do it")
			} else if *yes && len(res.GetNotErased()) > 0 {
				return errors.New("the erasure is not whole: the entries that are named above keep their text; all else was erased")
			}
			return nil
		},
	}.Command(cmd)
}

func describeErasure(res *preceptv1.EraseResponse) []string {
	const maxNodes = 20
	what := fmt.Sprintf("the personal values of %s and %s", show.Count(res.GetFacts(), "fact"), show.Count(res.GetDecisions(), "decision"))
	lines := []string{"would erase " + what}
	if res.GetRevision() > 0 {
		lines = show.Written(res, "erased "+what)
	}
	if nodes := res.GetNodes(); len(nodes) > maxNodes {
		lines = append(lines, fmt.Sprintf("  nodes: %s and %d more", strings.Join(nodes[:maxNodes], ", "), len(nodes)-maxNodes))
	} else if len(nodes) > 0 {
		lines = append(lines, "  nodes: "+strings.Join(nodes, ", "))
	}
	for _, field := range slices.Sorted(maps.Keys(res.GetFields())) {
		lines = append(lines, fmt.Sprintf("  %s, in %s", field, show.Count(res.GetFields()[field], "fact")))
	}
	if n := res.GetChanges(); n > 0 {
		lines = append(lines, "  the note or reason of "+show.Count(n, "change"))
	}
	if n := res.GetDigests(); n > 0 {
		lines = append(lines, fmt.Sprintf("  the digests of %s, which are then no longer skipped if they are loaded again", show.Count(n, "file")))
	}
	if n := res.GetUploads(); n > 0 {
		lines = append(lines, fmt.Sprintf("  %s of uploaded files, without which a load that is under way fails", show.Count(n, "piece")))
	}
	if ids := res.GetNotErased(); len(ids) > 0 {
		lines = append(lines, "cannot be erased, since the log itself holds their free text, or an argument that was marked personal only later:")
		for row := range slices.Chunk(ids, 6) {
			lines = append(lines, "  "+strings.Join(row, " "))
		}
	}
	return append(lines, show.Notes(res.GetNotes())...)
}
