package precept

import (
	"context"
	"errors"
	"slices"
	"strings"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// StopReason says which kill switch stops the agent from taking an action, or returns "" if none does. It writes nothing
// to the log, so it may be polled. With a task credential, any stop since that was made counts, even one that has been lifted.
func (c *Client) StopReason(ctx context.Context, action string) (string, error) {
	res, err := send(ctx, c, 0, preceptv1.NewAccessServiceClient(c.Conn()).WhoAmI, &preceptv1.WhoAmIRequest{Action: action})
	if err == nil && res.StopReason == nil {
		return "", errors.New("the answer does not say whether the agent is stopped; upgrade the server")
	}
	return res.GetStopReason(), err
}

// CurrentAllows returns those of the agent's ALLOWs that are still current: no stop, pack or change to the facts that
// they read has come since. It writes nothing to the log, so it may be polled.
func (c *Client) CurrentAllows(ctx context.Context, decisionIDs []string) (current []string, _ error) {
	const perRequest = 200
	for ids := range slices.Chunk(decisionIDs, perRequest) {
		res, err := send(ctx, c, 0, preceptv1.NewAccessServiceClient(c.Conn()).WhoAmI, &preceptv1.WhoAmIRequest{DecisionIds: ids})
		if err != nil {
			return nil, err
		}
		current = append(current, res.GetCurrentDecisionIds()...)
	}
	return current, nil
}

// WithExecutor returns a client that redeems and reports with another executor's token, or with "" does neither.
// It shares this one's connection, so closing either closes both.
func (c *Client) WithExecutor(token string) *Client {
	other := *c
	other.config.ExecutorToken = strings.TrimSpace(token)
	return &other
}

// ReportEnd records how a sandbox ended, such as "exit code 0", as the outcome of its sandbox.start.
// It uses the agent's token or the task credential, and works after a stop too.
func (c *Client) ReportEnd(ctx context.Context, decisionID, ending string) error {
	return c.report(ctx, c.Conn(), &preceptv1.ReportOutcomeRequest{
		DecisionId: decisionID, Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Ending: ending,
	})
}
