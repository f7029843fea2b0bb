// Package hook answers Claude Code's hooks before and after a tool call. It tells Precept what
// the call would touch, and blocks it on anything but an ALLOW.
//
// It has no rules of its own; those are left to a pack, such as seed/agent-floor.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/base/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Hook is how one machine's agent is guarded. Its paths are absolute.
type Hook struct {
	Config precept.Config
	// Dir holds the tokens, and what one run leaves for another.
	Dir string
	// Relay is the socket of a sandbox's [Relay], from [FindRelay]. With it, the hook needs no token and writes nothing.
	Relay string
	// Timeout bounds a run. Wait is how much longer it may wait for a REVIEW to be answered.
	Timeout, Wait time.Duration

	// Project and Home are the agent's. HostDir has the user's settings; the default is .claude in Home.
	Project, Home, HostDir string
	// CDPath says that the shell has a CDPATH.
	CDPath bool
	// Secrets are further files that the agent must not read, and Setup those that it must not change.
	Secrets, Setup []string

	writable []string // in a sandbox, the host's paths that it can change
}

// ErrUnreported marks a failure after the tool has run, which leaves nothing to block.
var ErrUnreported = errors.New("the outcome was not reported to Precept")

// Run answers the event on stdin. It returns by the timeout even if a goroutine is still waiting, so the process
// should then exit. Any error but [ErrUnreported] must block the call. The error's text is for the model.
func (h Hook) Run(ctx context.Context, stdin io.Reader) error {
	ctx, cancel := context.WithTimeoutCause(ctx, h.Timeout+h.Wait, fmt.Errorf("the hook had no answer within %s", h.Timeout+h.Wait))
	defer cancel()
	var seen atomic.Pointer[event]
	seen.Store(&event{})
	done := make(chan error, 1)
	go func() {
		defer func() {
			if panicked := recover(); panicked != nil {
				done <- fmt.Errorf("the hook failed: %v", panicked)
			}
		}()
		e, err := readEvent(stdin)
		seen.Store(&e)
		if err == nil {
			err = h.answer(ctx, e)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return wrapError(*seen.Load(), err)
	case <-ctx.Done():
		return wrapError(*seen.Load(), context.Cause(ctx))
	}
}

// wrapError turns an error into a refusal if the tool has yet to run, and into an [ErrUnreported] if it has run.
func wrapError(e event, err error) error {
	_, refused := errors.AsType[*precept.Refusal](err)
	_, relayed := errors.AsType[relayedRefusal](err)
	switch {
	case err == nil || refused || relayed:
		return err
	case e.Name == postToolUse || e.Name == postToolUseFailure:
		return fmt.Errorf("%w: %w", ErrUnreported, err)
	default:
		return &precept.Refusal{Action: cmp.Or(e.Tool, "the tool"), Cause: err}
	}
}

func (h Hook) answer(ctx context.Context, e event) error {
	if h.Relay != "" {
		return h.answerInSandbox(ctx, e)
	}
	client, err := h.connect()
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }() // a failure to close does not change the answer
	if e.Name == preToolUse {
		return h.beforeCall(ctx, client, e)
	}
	return endingOf(e).report(ctx, client, h.noteFor("call", e.Session, e.CallID))
}

func (h Hook) answerInSandbox(ctx context.Context, e event) error {
	if e.Name != preToolUse {
		return h.callRelay(ctx, "/ending", endingOf(e), nil)
	} else if err := h.callRelay(ctx, "/writable", nil, &h.writable); err != nil {
		return err
	}
	q, err := h.questionOf(e)
	if err != nil {
		return err
	}
	return h.callRelay(ctx, "/", q, nil)
}

func (h Hook) questionOf(e event) (question, error) {
	args, err := h.argumentsOf(e)
	return question{Action: actionOf(e.Tool), Args: args, Session: e.Session, CallID: e.CallID, WaitMillis: h.Wait.Milliseconds()}, err
}

// An idNote keeps an id from one run of the hook to another: that of a call's open case, or of its ALLOW.
type idNote interface {
	read() (string, error)
	write(id string) error
	remove()
}

// ask gets a verdict, with the approval of the case that the same call opened earlier. A retry has a new id, so
// its case is noted by what it does.
func (q question) ask(ctx context.Context, client *precept.Client, review idNote) (*precept.Clearance, error) {
	reviewID, err := review.read()
	if err != nil {
		return nil, err
	}
	clearance, err := client.Authorize(ctx, q.Action, []byte(q.Args),
		precept.CallID(q.Session+" "+q.CallID), precept.Approval(reviewID), precept.Wait(time.Duration(q.WaitMillis)*time.Millisecond))
	refusal, refused := errors.AsType[*precept.Refusal](err)
	if refused && refusal.Verdict == preceptv1.Verdict_VERDICT_REVIEW && refusal.ReviewID != "" {
		err = fmt.Errorf("%w\nOnce it is approved in Precept, make exactly the same call again.", refusal) //nolint:staticcheck // a model reads it
		return nil, cmp.Or(review.write(refusal.ReviewID), err)
	}
	if err == nil || status.Code(err) == codes.NotFound { // the case is used, or was another tenant's or another agent's
		review.remove()
	}
	return clearance, err
}

var errRunsWithin = errors.New("its action has runs_within, and a hook cannot tell when a call starts; remove that key, or guard the tool with precept gateway")

func (h Hook) beforeCall(ctx context.Context, client *precept.Client, e event) error {
	q, err := h.questionOf(e)
	if err != nil {
		return err
	}
	if err := h.removeOldNotes(time.Now()); err != nil {
		return err
	}
	return q.clear(ctx, client, h.noteFor("review", q.Session, q.Action, string(q.Args)), h.noteFor("call", q.Session, q.CallID))
}

// clear asks Precept about a call, and notes its ALLOW. The hook can meet no obligation, so an ALLOW that has any is refused.
// So is one that must start by some time, since the host may go on to ask its user, for however long.
func (q question) clear(ctx context.Context, client *precept.Client, review, call idNote) error {
	clearance, err := q.ask(ctx, client, review)
	if err != nil {
		return err
	}
	if clearance.StartBy.IsZero() {
		err = call.write(strings.Join([]string{clearance.DecisionID, q.Action, clearance.RecordPath}, "\n"))
	} else {
		err = errRunsWithin
	}
	if err != nil {
		return errors.Join(err, client.Report(ctx, clearance.DecisionID, precept.Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED}))
	}
	return nil
}

func endingOf(e event) ending { return ending{e.Session, e.CallID, e.Name == postToolUse, e.Response} }

// report reports a call's outcome. It reports a failure only of a tool that reads: a command that fails may have done much.
func (e ending) report(ctx context.Context, client *precept.Client, call idNote) error {
	noted, err := call.read()
	decisionID, rest, _ := strings.Cut(noted, "\n")
	action, recordPath, _ := strings.Cut(rest, "\n")
	switch {
	case err != nil:
	case decisionID == "":
		err = fmt.Errorf("no %s hook allowed the call %.100s", preToolUse, e.CallID)
	case e.Succeeded:
		err = client.Report(ctx, decisionID, precept.Outcome{
			Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Result: e.Result, Record: precept.RecordIn(jsontext.Value(e.Result), recordPath),
		})
	case action == readAction:
		err = client.Report(ctx, decisionID, precept.Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED})
	}
	if err == nil {
		call.remove()
	}
	return err
}

const (
	preToolUse         = "PreToolUse"
	postToolUse        = "PostToolUse"
	postToolUseFailure = "PostToolUseFailure"

	maxEventBytes = 64 << 20
)

// An event is what the host writes to a hook's standard input.
type event struct {
	Name     string         `json:"hook_event_name"`
	Session  string         `json:"session_id"`
	Dir      string         `json:"cwd"`
	Tool     string         `json:"tool_name"`
	CallID   string         `json:"tool_use_id"`
	Input    jsontext.Value `json:"tool_input"`
	Response jsontext.Value `json:"tool_response"`
}

func readEvent(r io.Reader) (e event, _ error) {
	limited := &io.LimitedReader{R: r, N: maxEventBytes + 1}
	// A tool's result may hold half of a surrogate pair. The tool's input is parsed again later, strictly.
	err := json.UnmarshalRead(input.Decode(limited, nil), &e, jsontext.AllowInvalidUTF8(true))
	switch {
	case limited.N == 0:
		return event{}, errors.New("the hook's input is larger than 64 MiB")
	case err != nil:
		return event{}, fmt.Errorf("the hook's input is not Claude Code's JSON: %.200s", err.Error())
	case e.Name != preToolUse && e.Name != postToolUse && e.Name != postToolUseFailure:
		return event{}, fmt.Errorf("hook_event_name is %.50q; use this hook only for %s, %s and %s", e.Name, preToolUse, postToolUse, postToolUseFailure)
	case e.Session == "" || e.Tool == "" || e.CallID == "" || e.Input.Kind() != '{' || !filepath.IsAbs(e.Dir):
		return event{}, errors.New("the hook's input needs session_id, tool_name, tool_use_id, an absolute cwd, and an object as tool_input")
	}
	return e, nil
}
