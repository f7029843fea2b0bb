package sandbox

import (
	"context"
	"crypto/sha256"
	stdjson "encoding/json" //nolint:depguard // for a type in the API of clients/go
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/clients/hook"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A permission is an allowed sandbox.start.
type permission struct {
	bounds
	decisionID string
	credential *preceptv1.CreateTaskCredentialResponse
	// task asks with that credential, and agent with the agent's own token.
	task, agent *precept.Client
}

// longestCredential is the most that the server gives. A session ends when its credential does.
const longestCredential = 24 * time.Hour

// ask makes a task credential, and asks for sandbox.start with it. After a REVIEW it keeps the case and its task
// in a file, so that the same command can offer the approval.
func (s *Session) ask(ctx context.Context, agent *precept.Client) (*permission, error) {
	args, err := json.Marshal(struct {
		Command    string `json:"command"`
		Program    string `json:"program"`
		Project    string `json:"project"`
		Home       string `json:"home"`
		Disposable bool   `json:"disposable"`
		Output     string `json:"output,omitempty"`
	}{hook.MaskCommand(s.Command), s.Command[0], s.Project, s.Home, s.Disposable, s.Output})
	if err != nil {
		return nil, fmt.Errorf("the program's name and the project's path must be UTF-8: %w", err)
	}
	key := sha256.Sum256(fmt.Appendf(args, "%q", append([]string{s.Config.Server, s.Config.Token, s.Dir}, s.Command...)))
	note := filepath.Join(s.State, "reviews", fmt.Sprintf("%x", key))
	reviewID, task, _ := strings.Cut(string(readSmallFile(note)), " ")

	p := &permission{agent: agent}
	if p.credential, err = newCredential(ctx, agent, task); err != nil {
		return nil, fmt.Errorf("%s gave no task credential, so nothing was run: %s", agent, status.Convert(err).Message())
	}
	p.task = agent.As(p.credential.GetToken())
	options := []precept.Option{precept.Approval(reviewID), precept.Wait(s.Wait)}
	for name, read := range p.readers() {
		options = append(options, precept.Meet(name, precept.Handler{Before: func(_ context.Context, value stdjson.RawMessage) error {
			p.given = append(p.given, name)
			return read(value)
		}}))
	}
	clearance, err := p.task.Authorize(ctx, Action, args, options...)
	refusal, isRefused := errors.AsType[*precept.Refusal](err)
	switch {
	case isRefused && refusal.Verdict == preceptv1.Verdict_VERDICT_REVIEW:
		text := refusal.ReviewID + " " + p.credential.GetGrant().GetTask()
		return nil, errors.Join(fmt.Errorf("%w\nOnce it is approved, run the same command again; or wait for that with --wait", err),
			os.MkdirAll(filepath.Dir(note), 0o700), os.WriteFile(note, []byte(text), 0o600))
	case status.Code(err) != codes.Unavailable:
		_ = os.Remove(note) // there may be none
	}
	if isRefused && refusal.Cause != nil && refusal.DecisionID != "" { // it may be an ALLOW whose obligations cannot be met
		p.decisionID = refusal.DecisionID
		_ = p.finish(ctx, notStarted)
	}
	if err != nil {
		return nil, err
	}
	p.decisionID = clearance.DecisionID
	return p, nil
}

// newCredential has the agent's own rights. An empty task gets a random id.
func newCredential(ctx context.Context, agent *precept.Client, task string) (*preceptv1.CreateTaskCredentialResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	me, err := agent.WhoAmI(ctx)
	if err != nil {
		return nil, err
	}
	return preceptv1.NewAccessServiceClient(agent.Conn()).CreateTaskCredential(ctx, &preceptv1.CreateTaskCredentialRequest{
		Task: task, Actions: me.GetGrant().GetActions(), Effects: me.GetGrant().GetEffects(), Ttl: durationpb.New(longestCredential),
	})
}

const notStarted, serverAway = "not started", "server away"

// reportTime is how long the report of an ending may take.
const reportTime = 10 * time.Second

// finish records how the session ended, and revokes its credential.
func (p *permission) finish(ctx context.Context, ending string) error {
	timeout := reportTime
	if ending == serverAway { // it has been waited for already
		timeout = time.Second
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	err := p.task.ReportEnd(ctx, p.decisionID, ending)
	if status.Code(err) == codes.Unauthenticated {
		return p.agent.ReportEnd(ctx, p.decisionID, ending)
	}
	revoke(ctx, p.agent, p.credential.GetGrant())
	return err
}

// revoke ends a task credential. That may fail without harm, since only its session's process ever had it.
func revoke(ctx context.Context, agent *precept.Client, credential *preceptv1.Grant) {
	_, _ = preceptv1.NewAccessServiceClient(agent.Conn()).RevokeGrant(ctx, &preceptv1.RevokeGrantRequest{Id: credential.GetId(), Reason: "its sandbox ended"})
}

const (
	stopInterval = 500 * time.Millisecond
	// patience is how long a session goes on without an answer, which is enough for a server to restart.
	patience = 5 * time.Second
)

// awaitStop returns why the session must end, or nil once the context has.
func (p *permission) awaitStop(ctx context.Context) *EndedError {
	for answeredAt := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(stopInterval):
		}
		attempt, cancel := context.WithTimeout(ctx, patience/2)
		reason, err := p.task.StopReason(attempt, Action)
		cancel()
		switch {
		case reason != "":
			return &EndedError{"stopped", reason}
		case err == nil:
			answeredAt = time.Now()
		case status.Code(err) == codes.Unauthenticated:
			return &EndedError{"credential refused", "its credential was revoked, or has run out"}
		case time.Since(answeredAt) >= patience:
			return &EndedError{serverAway, fmt.Sprintf("%s has not answered for %s", p.task, patience)}
		}
	}
}
