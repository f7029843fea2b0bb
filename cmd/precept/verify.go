package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/cmd/precept/internal/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func verifyCommand() *cobra.Command {
	var against string
	cmd := &cobra.Command{
		Use:   "verify [--against SIZE:ROOT]",
		Short: "Check the log against its Merkle tree",
		Long: `Check every entry and fact against the log's Merkle tree, and print the tree's head.
Keep the head elsewhere: only a check against it shows a log that was rewritten or cut short.
Exit 1 on a fault.`,
		Args: cobra.NoArgs,
	}
	server := remoteFlags(cmd)
	cmd.Flags().StringVar(&against, "against", "", "a `head` that an earlier verify printed, which the log must still begin with")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		req := &preceptv1.VerifyLogRequest{}
		if cmd.Flags().Changed("against") { // an empty head must not pass for none
			if req.Earlier, err = parseHead(against); err != nil {
				return err
			}
		}
		return server.with(func(conn grpc.ClientConnInterface) error {
			res, err := preceptv1.NewAuditServiceClient(conn).VerifyLog(cmd.Context(), req)
			if err != nil {
				return err
			}
			if faults := res.GetFaults(); len(faults) > 0 {
				lines := append(faults, "the log is not sound: "+show.Count(uint64(len(faults)), "fault"))
				return cmp.Or(show.Lines(cmd.OutOrStdout(), lines...), error(exitError))
			}
			head := res.GetHead()
			sound := fmt.Sprintf("the log is sound: %s, %s", show.Count(head.GetSize(), "revision"), show.Count(res.GetFacts(), "fact"))
			if req.GetEarlier() != nil {
				sound += fmt.Sprintf("; the first %d are unchanged", req.GetEarlier().GetSize())
			}
			return show.Lines(cmd.OutOrStdout(), sound, "keep this head elsewhere, and check against it later:",
				fmt.Sprintf("  precept verify --against %d:%s", head.GetSize(), head.GetRoot()))
		})
	}
	return cmd
}

func parseHead(text string) (*preceptv1.TreeHead, error) {
	size, root, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	n, err := strconv.ParseUint(size, 10, 64)
	if err != nil || !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(root) {
		return nil, fmt.Errorf("--against %q is not SIZE:ROOT; give the head as `precept verify` printed it", text)
	}
	return &preceptv1.TreeHead{Size: n, Root: root}, nil
}
