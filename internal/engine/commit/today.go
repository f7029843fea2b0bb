package commit

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// DecideAgain decides a recorded request as a new one at the reader's time, and records nothing. It heeds the stops, the
// grants and the rejections of the present, and takes the action to be enforced. The reader must be of the graph's head.
func (w *Writer) DecideAgain(ctx context.Context, reader *graph.Reader, in decide.Input) (*storedv1.Decision, error) {
	in.Caller = w.callerNow(in.Caller, in.Request, reader)
	in.Caller.ActionIsObserved = false
	d, err := decide.Decide(reader, in)
	if err != nil || len(reader.Unanswered()) > 0 {
		return d, err
	}
	rejection, err := w.earlierRejection(ctx, reader, d, decisionInput{request: in.Request})
	if rejection != nil {
		d.Verdict, d.Reasons = storedv1.Verdict_VERDICT_DENY, []*storedv1.Reason{rejection}
	}
	return d, err
}

// callerNow returns a recorded caller with the rights that it has now. Those of a task's
// credential, or of a provider's token, ended with it, and are taken as they were.
func (w *Writer) callerNow(was *storedv1.Caller, request *storedv1.Request, reader *graph.Reader) *storedv1.Caller {
	if id := w.Access.IdentityByName(was.GetAgent(), reader.Now()); id != nil && was.GetTask() == "" {
		return w.Access.Caller(id, request, reader.Schema())
	}
	caller := proto.CloneOf(was)
	switch stop := w.Access.StopReason(was, request.GetAction(), 0); {
	case stop != nil:
		caller.Refusal = stop
	case was.GetTask() == "" && !w.Access.AllInForce(was.GetGrants(), reader.Now()):
		caller.Refusal = access.Refusal(storedv1.Code_CODE_NOT_GRANTED, "The caller's grant has ended.")
	case was.GetRefusal().GetCode() != storedv1.Code_CODE_NOT_GRANTED:
		caller.Refusal = nil
	}
	return caller
}
