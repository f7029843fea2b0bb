package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// checkTimeout bounds the wait for a server's answer to one batch.
const checkTimeout = 2 * time.Minute

func checkCommand() *cobra.Command {
	var pack string
	c := &checker{}
	cmd := &cobra.Command{
		Use:   "check [--pack DIR [--facts FILE [--map MAP]]...] [--json] FILE|-",
		Short: "Decide requests, one JSON object a line",
		Long: `Decide requests in order, on a server, or with --pack in memory.
Exit 0 when all were allowed, 2 on any DENY, else 3 on any REVIEW, and 1 on an error.`,
		Example: `  echo '{"action":"refund.issue","args":{"order":"1001","amount":"40.00 EUR"},"principal":"Customer/7"}' | precept check -`,
		Args:    oneArgument("a file of requests or - for standard input"),
	}
	server := remoteFlags(cmd)
	cmd.Flags().BoolVar(&c.json, "json", false, "print one response a line, as JSON")
	cmd.Flags().StringVar(&pack, "pack", "", "decide in memory, on the pack in this `folder`")
	facts := factFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		offline := cmd.Flags().Changed("pack") // an empty --pack must not fall through to a live server
		switch {
		case offline && cmd.Flags().Changed("server"):
			return errors.New("--pack decides in memory, with no server; leave out --pack or --server")
		case !offline && len(*facts) > 0:
			return errors.New("--facts needs --pack; to give facts to a server, use `precept load`")
		case args[0] == stdin && slices.ContainsFunc(*facts, func(f factFile) bool { return f.path == stdin }):
			return errors.New("standard input cannot hold both the facts and the requests; put one in a file")
		}
		name, file, err := openFile(cmd, args[0])
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		c.name, c.in, c.out = name, file, cmd.OutOrStdout()
		c.offline = offline
		if offline {
			return c.inMemory(cmd, pack, *facts)
		} else if err := refuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.with(func(conn grpc.ClientConnInterface) error { return c.served(cmd.Context(), conn) })
	}
	return cmd
}

// A checker answers the requests in one file.
type checker struct {
	name string
	in   io.Reader
	out  io.Writer
	json bool

	offline  bool
	recorded recorded
	verdicts map[preceptv1.Verdict]int // printed so far
}

type decideFunc func(context.Context, *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error)

func (c *checker) inMemory(cmd *cobra.Command, pack string, facts []factFile) error {
	return withPack(cmd, pack, func(t *tenant.Tenant, report *preceptv1.LoadPackResponse) error {
		if err := show.Lines(cmd.ErrOrStderr(), show.Warnings(report)...); err != nil {
			return err
		}
		for _, file := range facts {
			if err := loadInMemory(cmd, t, file); err != nil {
				return err
			}
		}
		c.recorded = func(ctx context.Context, req *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error) {
			return t.GetDecision(ctx, tenant.Admin(), req)
		}
		return c.run(cmd.Context(), func(ctx context.Context, req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
			return t.ValidateActions(ctx, tenant.Admin(), req)
		})
	})
}

func (c *checker) served(ctx context.Context, conn grpc.ClientConnInterface) error {
	client := preceptv1.NewDecisionServiceClient(conn)
	c.recorded = recordedBy(conn)
	return c.run(ctx, func(ctx context.Context, req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		return client.ValidateActions(ctx, req)
	})
}

// run returns nil only if there were requests, and all were allowed.
func (c *checker) run(ctx context.Context, decide decideFunc) error {
	c.verdicts = map[preceptv1.Verdict]int{}
	for b, err := range batches(c.name, c.in) {
		if err != nil {
			return err
		}
		for _, req := range b.requests {
			req.OmitTrace = req.GetOmitTrace() && c.json // the tree is drawn from the trace
		}
		res, err := decide(ctx, &preceptv1.ValidateActionsRequest{Requests: b.requests})
		if err != nil {
			return err
		}
		if err := c.report(ctx, b, res.GetResults()); err != nil {
			return err
		}
	}
	switch {
	case len(c.verdicts) == 0:
		return fmt.Errorf("%s has no requests; write one JSON object a line", c.name)
	case c.verdicts[preceptv1.Verdict_VERDICT_DENY] > 0:
		return exitDeny
	case c.verdicts[preceptv1.Verdict_VERDICT_REVIEW] > 0:
		return exitReview
	}
	return nil
}

// report prints a batch's answers up to the first failure, so that the nth answer is always the nth request's.
func (c *checker) report(ctx context.Context, b batch, results []*preceptv1.ValidateActionResult) error {
	if len(results) != len(b.requests) {
		return fmt.Errorf("the server gave %d answers to %d requests; treat them all as refused", len(results), len(b.requests))
	}
	for i, result := range results {
		res := result.GetResponse()
		switch res.GetVerdict() {
		case preceptv1.Verdict_VERDICT_ALLOW, preceptv1.Verdict_VERDICT_DENY, preceptv1.Verdict_VERDICT_REVIEW:
		default:
			return c.failure(b.lines[i:], results[i:])
		}
		if err := c.print(ctx, b.requests[i], res); err != nil {
			return err
		}
		c.verdicts[res.GetVerdict()]++
	}
	return nil
}

// failure is the error of the first result. It names any later ALLOW of the batch, since that now counts.
func (c *checker) failure(lines []int, results []*preceptv1.ValidateActionResult) error {
	err := fmt.Errorf("%s:%d: the answer has no verdict that this release knows; treat it as a refusal", c.name, lines[0])
	if f := results[0].GetFailure(); f != nil {
		err = fmt.Errorf("%s:%d: %s", c.name, lines[0], f.GetMessage())
	}
	for i, result := range results {
		if res := result.GetResponse(); res.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW {
			err = errors.Join(err, fmt.Errorf("%s:%d: this request had already been sent, and is decision %s", c.name, lines[i], res.GetDecisionId()))
		}
	}
	return err
}

func (c *checker) print(ctx context.Context, req *preceptv1.ValidateActionRequest, res *preceptv1.ValidateActionResponse) error {
	if c.json {
		return show.JSON(c.out, res)
	}
	if c.offline {
		res.ReviewId = "" // nobody can answer a case in memory
	}
	lines := show.Reply(c.recorded.complete(ctx, show.Decision(req, res)), res)
	if len(c.verdicts) > 0 {
		lines = slices.Insert(lines, 0, "")
	}
	return show.Lines(c.out, lines...)
}
