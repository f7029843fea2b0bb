package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/fileio"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// checkTimeout bounds the wait for a server's answer to one batch.
const checkTimeout = 2 * time.Minute

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [--pack DIR [--sources FILE] [--facts FILE [--map MAP]]...] [--plan] [--json] FILE|-",
		Short: "Decide requests, one JSON object a line",
		Long: `Decide requests in order, on a server, or with --pack in memory.
With --plan they are the steps of one plan: each is a dry run, judged as if the allowed steps before it were done.
Exit 0 when all were allowed, 2 on any DENY, else 3 on any REVIEW, and 1 on an error.`,
		Example: `  echo '{"action":"refund.issue","args":{"order":"1001","amount":"40.00 EUR"},"principal":"Customer/7"}' | precept check -`,
		Args:    command.OneArgument("a file of requests or - for standard input"),
	}
	server := remote.Flags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print one response a line, as JSON")
	isPlan := cmd.Flags().Bool("plan", false, "judge the requests as the steps of one plan, which reserves nothing")
	pack := cmd.Flags().String("pack", "", "decide in memory, on the pack in this `folder`")
	cmd.Flags().String("sources", "", "with --pack, "+packdir.SourcesUsage)
	facts := factFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		offline, err := isOffline(cmd, *facts)
		switch {
		case err != nil:
			return err
		case args[0] == fileio.Stdin && slices.ContainsFunc(*facts, func(f factFile) bool { return f.path == fileio.Stdin }):
			return errors.New("standard input cannot hold both the facts and the requests; put one in a file")
		}
		name, file, err := fileio.Open(cmd, args[0])
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		c := &checker{name: name, in: file, out: cmd.OutOrStdout(), asJSON: *asJSON, isPlan: *isPlan, isOffline: offline}
		c.verdicts = map[preceptv1.Verdict]int{}
		if offline {
			return c.runInMemory(cmd, *pack, *facts)
		}
		if err := command.RefuseBlanks(cmd, args); err != nil {
			return err
		}
		return server.Connect(func(client remote.Client) error { return c.runOnServer(cmd.Context(), client) })
	}
	return cmd
}

// A checker answers the requests in one file.
type checker struct {
	name   string // of the file
	in     io.Reader
	out    io.Writer
	asJSON bool
	isPlan bool

	isOffline   bool
	getDecision getDecisionFunc
	verdicts    map[preceptv1.Verdict]int // printed so far
}

type decideFunc func(context.Context, *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error)

func (c *checker) runInMemory(cmd *cobra.Command, pack string, facts []factFile) error {
	return inMemory(cmd, pack, facts, func(t *tenant.Tenant) error {
		c.getDecision = func(ctx context.Context, req *preceptv1.GetDecisionRequest, _ ...grpc.CallOption) (*preceptv1.GetDecisionResponse, error) {
			return t.GetDecision(ctx, tenant.Admin(), req)
		}
		if c.isPlan {
			return c.runPlan(cmd.Context(), func(ctx context.Context, req *preceptv1.ValidatePlanRequest, _ ...grpc.CallOption) (*preceptv1.ValidatePlanResponse, error) {
				return t.ValidatePlan(ctx, tenant.Admin(), req)
			})
		}
		return c.run(cmd.Context(), func(ctx context.Context, req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
			return t.ValidateActions(ctx, tenant.Admin(), req)
		})
	})
}

func (c *checker) runOnServer(ctx context.Context, client remote.Client) error {
	c.getDecision = client.GetDecision
	if c.isPlan {
		return c.runPlan(ctx, client.ValidatePlan)
	}
	return c.run(ctx, func(ctx context.Context, req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		return client.ValidateActions(ctx, req)
	})
}

// run returns nil only if there were requests, and all were allowed.
func (c *checker) run(ctx context.Context, decide decideFunc) error {
	for b, err := range batches(c.name, c.in) {
		if err != nil {
			return err
		}
		for _, req := range b.requests {
			req.OmitTrace = req.GetOmitTrace() && c.asJSON // the tree is drawn from the trace
		}
		res, err := decide(ctx, &preceptv1.ValidateActionsRequest{Requests: b.requests})
		if err != nil {
			return err
		}
		if err := c.report(ctx, b, res.GetResults()); err != nil {
			return err
		}
	}
	return c.exitStatus()
}

// exitStatus returns that of the worst verdict so far.
func (c *checker) exitStatus() error {
	switch {
	case len(c.verdicts) == 0:
		return fmt.Errorf("%s has no requests; write one JSON object a line", c.name)
	case c.verdicts[preceptv1.Verdict_VERDICT_DENY] > 0:
		return command.ExitDeny
	case c.verdicts[preceptv1.Verdict_VERDICT_REVIEW] > 0:
		return command.ExitReview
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
		if !hasVerdict(res) {
			return c.failure(b.lines[i:], results[i:])
		}
		if err := c.print(ctx, b.requests[i], res); err != nil {
			return err
		}
		c.verdicts[res.GetVerdict()]++
	}
	return nil
}

func hasVerdict(res *preceptv1.ValidateActionResponse) bool {
	known := []preceptv1.Verdict{preceptv1.Verdict_VERDICT_ALLOW, preceptv1.Verdict_VERDICT_DENY, preceptv1.Verdict_VERDICT_REVIEW}
	return slices.Contains(known, res.GetVerdict())
}

// failure returns the error of the first of some results. It names any ALLOW among the others, since that ALLOW counts already.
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
	if c.asJSON {
		return show.JSON(c.out, res)
	}
	if c.isOffline {
		res.ReviewId = "" // nobody can answer a case in memory
	}
	return c.printAnswer(show.Reply(withApprovers(ctx, c.getDecision, show.Decision(req, res)), res)...)
}

// printAnswer prints one answer's lines, after an empty line unless it is the first.
func (c *checker) printAnswer(lines ...string) error {
	if len(c.verdicts) > 0 {
		lines = slices.Insert(lines, 0, "")
	}
	return show.Lines(c.out, lines...)
}

// A getDecisionFunc is the GetDecision of a server, or of a tenant in memory.
type getDecisionFunc func(context.Context, *preceptv1.GetDecisionRequest, ...grpc.CallOption) (*preceptv1.GetDecisionResponse, error)

// withApprovers replaces an ALLOW that may rest on an approval with its record, since only the record says who approved what.
// It does so only for a caller who gets traces. If the record cannot be fetched it returns d, since the ALLOW counts already.
func withApprovers(ctx context.Context, get getDecisionFunc, d *preceptv1.Decision) *preceptv1.Decision {
	if d.GetVerdict() != preceptv1.Verdict_VERDICT_ALLOW || d.GetTrace() == nil || d.GetReviewId() == "" && d.GetRedeems() == "" {
		return d
	}
	res, err := get(ctx, &preceptv1.GetDecisionRequest{DecisionId: d.GetDecisionId()})
	if err != nil {
		return d
	}
	return res.GetDecision()
}
