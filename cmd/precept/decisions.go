package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func decisionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "decisions",
		Short: "Search the recorded decisions, also by the fact, source or policy version that they relied on",
		Example: "  precept decisions --node 1001 --verdict deny\n" +
			"  precept decisions --read Order/1001 --field delivered_on\n" +
			"  precept decisions --source carrier --verdict allow --since 7d",
		Args: cobra.NoArgs,
	}
	on, flags := &preceptv1.Reliance{}, cmd.Flags()
	req, limit := &preceptv1.ListDecisionsRequest{ReliedOn: on}, limitFlag(cmd)
	periodFlags(cmd, &req.Since, &req.Until)
	flags.StringVar(&req.Node, "node", "", "only those linked to this `node`, such as Order/1001, or just 1001")
	flags.StringVar(&req.Agent, "agent", "", "only this `agent`'s")
	flags.StringVar(&req.Action, "action", "", "only those on this `action`")
	flags.StringVar(&req.Rule, "rule", "", "only those that this `rule`, or a rule of this policy, stood against")
	flags.Func("verdict", "only those with this `verdict`", func(text string) error {
		req.Verdict = preceptv1.Verdict(preceptv1.Verdict_value["VERDICT_"+strings.ToUpper(text)])
		if req.GetVerdict() == preceptv1.Verdict_VERDICT_UNSPECIFIED {
			return errors.New("write allow, deny or review")
		}
		return nil
	})
	observed := flags.Bool("observed", false, "only those that ran because they were observed; --verdict and --rule are then of the true verdict")
	shadow := flags.Bool("shadow", false, "only those that a version in shadow would have changed; --verdict and --rule are then of its verdict")
	cmd.MarkFlagsMutuallyExclusive("observed", "shadow")
	flags.StringVar(&on.Node, "read", "", "only those that read a fact about this `node`")
	flags.StringVar(&on.Field, "field", "", "only those that read this `property` or edge")
	flags.StringVar(&on.Source, "source", "", "only those that relied on a fact of this `source`")
	flags.Uint64Var(&on.Revision, "revision", 0, "only those that relied on a fact that was loaded at this `revision`")
	flags.Uint32Var(&on.Line, "line", 0, "only those that relied on this `line` of that load")
	flags.Func("policy", "only those under this `policy`, or version, such as refunds.standard@2", func(text string) error {
		name, number, numbered := strings.Cut(text, "@")
		version, err := strconv.ParseUint(strings.TrimPrefix(number, "v"), 10, 32)
		on.Policy, on.Version = name, uint32(version)
		if name == "" || numbered && (err != nil || version == 0) {
			return errors.New("write it like refunds.standard@2")
		}
		return nil
	})
	return call[*preceptv1.ListDecisionsResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, _ []string) (_ *preceptv1.ListDecisionsResponse, err error) {
			if req.Node, err = findNode(ctx, conn, req.GetNode()); err != nil {
				return nil, err
			}
			if *observed {
				req.Rollout = preceptv1.Rollout_ROLLOUT_OBSERVED
			} else if *shadow {
				req.Rollout = preceptv1.Rollout_ROLLOUT_SHADOW
			}
			count := func(res *preceptv1.ListDecisionsResponse) int { return len(res.GetDecisions()) }
			return pages(*limit, count, func(size uint32, token string) (*preceptv1.ListDecisionsResponse, error) {
				req.PageSize, req.PageToken = size, token
				return preceptv1.NewAuditServiceClient(conn).ListDecisions(ctx, req)
			})
		},
		tell: show.Decisions,
	}.command(cmd)
}

// findNode returns the one node that an id names, with or without its type.
func findNode(ctx context.Context, conn grpc.ClientConnInterface, id string) (string, error) {
	if id == "" {
		return "", nil
	}
	res, err := preceptv1.NewAnalysisServiceClient(conn).FindNodes(ctx, &preceptv1.FindNodesRequest{Query: id})
	switch found := res.GetExact(); {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", fmt.Errorf("--node: no fact and no decision is about %q", id)
	case len(found) > 1:
		return "", fmt.Errorf("--node: %q may be %s; name one", id, strings.Join(found, " or "))
	default:
		return found[0], nil
	}
}

func explainCommand() *cobra.Command {
	return call[*preceptv1.ExplainDecisionResponse]{
		ask: func(ctx context.Context, conn grpc.ClientConnInterface, args []string) (*preceptv1.ExplainDecisionResponse, error) {
			return preceptv1.NewAnalysisServiceClient(conn).ExplainDecision(ctx, &preceptv1.ExplainDecisionRequest{DecisionId: args[0]})
		},
		tell: show.Explanation,
	}.command(&cobra.Command{
		Use:   "explain ID",
		Short: "Show what would change a decision, what it would be today, and its precedents",
		Args:  oneArgument("a decision's id"),
	})
}
