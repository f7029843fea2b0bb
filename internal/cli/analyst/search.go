package analyst

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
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
	reliedOn := &preceptv1.Reliance{}
	req := &preceptv1.ListDecisionsRequest{ReliedOn: reliedOn}
	flags := cmd.Flags()
	limit := limitFlag(cmd)
	periodFlags(cmd, &req.Since, &req.Until)
	flags.StringVar(&req.Node, "node", "", "only those that named or are linked to this `node`, such as Order/1001, or just 1001")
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
	flags.Func("kind", "only this `kind`: attempt, which is what the overview counts, dry-run or redemption", func(text string) error {
		req.Kind = preceptv1.DecisionKind(preceptv1.DecisionKind_value["DECISION_KIND_"+strings.ToUpper(strings.ReplaceAll(text, "-", "_"))])
		if req.GetKind() == preceptv1.DecisionKind_DECISION_KIND_UNSPECIFIED {
			return errors.New("write attempt, dry-run or redemption")
		}
		return nil
	})
	observed := flags.Bool("observed", false, "only those that ran because they were observed; --verdict and --rule are then of the true verdict")
	shadow := flags.Bool("shadow", false, "only those that a version in shadow would have changed; --verdict and --rule are then of its verdict")
	cmd.MarkFlagsMutuallyExclusive("observed", "shadow")
	flags.StringVar(&reliedOn.Node, "read", "", "only those that read a fact about this `node`")
	flags.StringVar(&reliedOn.Field, "field", "", "only those that read this `property` or edge")
	flags.StringVar(&reliedOn.Source, "source", "", "only those that relied on a fact of this `source`")
	flags.Uint64Var(&reliedOn.Revision, "revision", 0, "only those that relied on a fact that was loaded at this `revision`")
	flags.Uint32Var(&reliedOn.Line, "line", 0, "only those that relied on this `line` of that load")
	flags.Func("policy", "only those under this `policy`, or version, such as refunds.standard@2", func(text string) error {
		name, number, hasVersion := strings.Cut(text, "@")
		version, err := strconv.ParseUint(strings.TrimPrefix(number, "v"), 10, 32)
		reliedOn.Policy, reliedOn.Version = name, uint32(version)
		if name == "" || hasVersion && (err != nil || version == 0) {
			return errors.New("write it like refunds.standard@2")
		}
		return nil
	})
	send := func(ctx context.Context, client remote.Client, _ []string) (_ *preceptv1.ListDecisionsResponse, err error) {
		if req.Node, err = findNode(ctx, client, req.GetNode()); err != nil {
			return nil, err
		}
		if *observed {
			req.Rollout = preceptv1.Rollout_ROLLOUT_OBSERVED
		} else if *shadow {
			req.Rollout = preceptv1.Rollout_ROLLOUT_SHADOW
		}
		items := (*preceptv1.ListDecisionsResponse).GetDecisions
		return fetchPages(*limit, items, func(size uint32, token string) (*preceptv1.ListDecisionsResponse, error) {
			req.PageSize, req.PageToken = size, token
			req.Count = token == ""
			return client.ListDecisions(ctx, req)
		})
	}
	return remote.Command(cmd, send, show.Decisions)
}

func periodFlags(cmd *cobra.Command, since, until **timestamppb.Timestamp) {
	command.TimeFlag(cmd, since, "since", "only decisions from this `time` on: a date, a timestamp, or how long ago, such as 7d")
	command.TimeFlag(cmd, until, "until", "only decisions before this `time`")
}

// findNode returns the one node that an id names, with or without its type.
func findNode(ctx context.Context, client remote.Client, id string) (string, error) {
	if id == "" {
		return "", nil
	}
	res, err := client.FindNodes(ctx, &preceptv1.FindNodesRequest{Query: id})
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

func changesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "changes", Short: "List who granted, revoked, approved or stopped what, newest first", Args: cobra.NoArgs}
	limit := limitFlag(cmd)
	send := func(ctx context.Context, client remote.Client, _ []string) (*preceptv1.ListChangesResponse, error) {
		items := (*preceptv1.ListChangesResponse).GetChanges
		return fetchPages(*limit, items, func(size uint32, token string) (*preceptv1.ListChangesResponse, error) {
			return client.ListChanges(ctx, &preceptv1.ListChangesRequest{PageSize: size, PageToken: token})
		})
	}
	return remote.Command(cmd, send, show.Changes)
}

func blastRadiusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blast-radius [AGENT]",
		Short: "Show what each agent was granted and never used, and asked for and lacked",
		Args:  command.Arguments(0, 1, "at most one argument, an agent's name"),
	}
	req := &preceptv1.GetBlastRadiusRequest{}
	command.TimeFlag(cmd, &req.Since, "since", "count decisions from this `time`: a date, a timestamp, or how long ago (default 30d)")
	return remote.Command(cmd, remote.Sending(remote.Client.GetBlastRadius, req, &req.Agent), show.BlastRadius)
}

// A page is one response of an RPC that lists things.
type page interface {
	proto.Message
	GetNextPageToken() string
}

func limitFlag(cmd *cobra.Command) *uint32 {
	return cmd.Flags().Uint32("limit", 50, "list at most this `many`")
}

// fetchPages fetches and merges a list's pages until they hold limit items. The result has a next page token only if there are more.
func fetchPages[P page, T any](limit uint32, items func(P) []T, get func(size uint32, token string) (P, error)) (all P, err error) {
	if limit == 0 {
		return all, errors.New("--limit: give a number above zero")
	}
	all, err = get(limit, "")
	for err == nil && all.GetNextPageToken() != "" && len(items(all)) < int(limit) {
		var next P
		if next, err = get(limit-uint32(len(items(all))), all.GetNextPageToken()); err == nil {
			m := all.ProtoReflect()
			m.Clear(m.Descriptor().Fields().ByName("next_page_token")) // Merge would keep it where the last page has none
			proto.Merge(all, next)
		}
	}
	return all, err
}
