package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const lacksErased = "the replay lacks erased data"

// Replay decides a recorded request again, on the entries before its own and at its time.
func (a *Auditor) Replay(ctx context.Context, e *record.Entry) (*preceptv1.ReplayDecisionResponse, error) {
	was := e.GetDecision()
	recorded, err := a.Describe(ctx, e)
	if err != nil {
		return nil, err
	}
	res := &preceptv1.ReplayDecisionResponse{Recorded: recorded}
	if record.Erased(was.GetRequest().GetArgs()) {
		res.Differences = []string{lacksErased + ": the decision's arguments"}
		return res, nil
	}
	is, err := a.DecideAsRecorded(ctx, a.GraphFor(e).At(e.GetRevision()-1).WithInputsOf(e).Reader(ctx, value.Instant(was.GetNow())), e)
	if err != nil {
		return nil, err
	}
	if res.Replayed, err = a.Describe(ctx, WithDecision(e, is)); err != nil {
		return nil, err
	}
	res.Differences = Differences(was, is)
	res.Same = len(res.GetDifferences()) == 0
	return res, nil
}

// DecideAsRecorded decides a recorded request as its own evaluator version did. reader must be new, with its view and its time.
func (a *Auditor) DecideAsRecorded(ctx context.Context, reader *graph.Reader, e *record.Entry) (*storedv1.Decision, error) {
	reader.UseEvaluatorVersion(e.GetDecision().GetEvaluatorVersion())
	is, err := a.DecideWith(ctx, reader, a.policiesOf(e), e.GetDecision())
	if !record.SealsText(e.GetDecision()) { // format 5 marked no text as erasable
		for v := range record.Messages(is) {
			v.FreeText = false
		}
		for _, o := range is.GetObligations() {
			o.FreeText = false
		}
	}
	return is, err
}

// LacksErasedData reports whether a replay differs, and says that erased data is the cause.
func LacksErasedData(res *preceptv1.ReplayDecisionResponse) bool {
	return slices.ContainsFunc(res.GetDifferences(), func(d string) bool { return strings.HasPrefix(d, lacksErased) })
}

// WithDecision returns a copy of an entry with another decision.
func WithDecision(e *record.Entry, d *storedv1.Decision) *record.Entry {
	return &record.Entry{Hash: e.Hash, Entry: &storedv1.Entry{
		Revision: e.GetRevision(), Time: e.GetTime(), Actor: e.GetActor(), Kind: &storedv1.Entry_Decision{Decision: d},
	}}
}

// Differences describes how a replayed decision differs from the recorded one.
func Differences(was, is *storedv1.Decision) (all []string) {
	note := func(differs bool, format string, args ...any) {
		if differs {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	note(was.GetVerdict() != is.GetVerdict(), "the verdict was %s, and is now %s", Verdict(was.GetVerdict()), Verdict(is.GetVerdict()))
	note(!equalMessages(was.GetReasons(), is.GetReasons()) || !equalMessages(was.GetLifted(), is.GetLifted()), "the reasons differ")
	note(!proto.Equal(was.GetObserved(), is.GetObserved()), "the true verdict, which was only observed, or its reasons differ")
	note(!proto.Equal(was.GetShadow(), is.GetShadow()), "the results in shadow differ")
	note(!equalMessages(was.GetObligations(), is.GetObligations()), "the obligations differ")
	note(!equalMessages(was.GetChanges(), is.GetChanges()) || !equalMessages(was.GetProposedChanges(), is.GetProposedChanges()) ||
		was.GetRunsBy() != is.GetRunsBy(), "what it changes differs")
	note(len(was.GetPolicies()) != len(is.GetPolicies()), "other policies were considered")
	for i, p := range was.GetPolicies()[:min(len(was.GetPolicies()), len(is.GetPolicies()))] {
		note(!proto.Equal(p, is.GetPolicies()[i]), "the results of %s differ", p.GetPolicy())
	}
	note(!equalMessages(was.GetReads(), is.GetReads()) || !slices.Equal(was.GetNodes(), is.GetNodes()) ||
		!slices.EqualFunc(was.GetLoads(), is.GetLoads(), slices.Equal), "the facts that were read differ")
	note(!slices.Equal(was.GetAbout(), is.GetAbout()), "it is linked to other nodes")

	erased := slices.ContainsFunc(slices.Collect(record.SealedValues(was)), record.Erased) || record.LacksObligations(was) ||
		ReadErased(is) || blamesErasure(is)
	differs := len(all) > 0
	note(differs && erased, lacksErased)
	note(differs && was.GetEvaluatorVersion() != is.GetEvaluatorVersion(),
		"it was decided by evaluator version %d, and this is version %d", was.GetEvaluatorVersion(), is.GetEvaluatorVersion())
	return all
}

// blamesErasure reports whether a rule is unknown because an earlier decision's argument was erased, which leaves no read.
func blamesErasure(d *storedv1.Decision) bool {
	blames := func(v *storedv1.Value) bool { return strings.HasSuffix(v.GetText(), " erased") }
	return slices.ContainsFunc(slices.Collect(record.SealedValues(d)), blames)
}

func equalMessages[M proto.Message](a, b []M) bool {
	return slices.EqualFunc(a, b, func(x, y M) bool { return proto.Equal(x, y) })
}

// DecideWith decides a recorded request again, with its recorded caller, approval and permit. Its arguments must not have been erased.
func (a *Auditor) DecideWith(ctx context.Context, reader *graph.Reader, set *rules.PolicySet, was *storedv1.Decision) (*storedv1.Decision, error) {
	followUp := decide.FollowUp{Approval: was.GetApproval(), Redemption: was.GetRedemption()}
	if approval := was.GetApproval(); approval != nil && approval.GetWhyVoid() == "" {
		approved, err := a.Find(ctx, approval.GetId())
		if err != nil {
			return nil, err
		}
		followUp.Reviewed = approved.GetDecision()
	}
	return decide.Decide(reader, decide.Input{Policies: set, Request: was.GetRequest(), Caller: was.GetCaller(), FollowUp: followUp})
}

// ReplayCacheBytes is the size of the cache of a graph that is built to decide old requests again.
const ReplayCacheBytes = 128 << 20

// GraphFor returns a view with every fact, on which to decide a recorded request again. For an old request it is a view
// of a separate graph, since the live one would fetch the earlier decisions from that request's window up to now.
func (a *Auditor) GraphFor(e *record.Entry) graph.View {
	const near = 1000 // revisions
	head := a.Graph.Head()
	if head.Revision() < e.GetRevision()+near {
		return head
	}
	return head.Replay(e.GetRevision()-1, ReplayCacheBytes).Advance(nil)
}

// Prefetch loads, in one round trip, the nodes that some decisions read.
func Prefetch(ctx context.Context, view graph.View, entries []*record.Entry) error {
	reader := view.Reader(ctx, value.Always)
	defer reader.Release()
	var nodes []*graph.Node
	for _, e := range entries {
		for _, ref := range e.GetDecision().GetNodes() {
			if ref != "" {
				nodes = append(nodes, reader.Node(value.Ref(ref)))
			}
		}
	}
	reader.Prefetch(nodes)
	return reader.Err()
}

// ReadErased reports whether a decision read a value that had been erased.
func ReadErased(d *storedv1.Decision) bool {
	return slices.ContainsFunc(d.GetReads(), func(r *storedv1.Read) bool { return r.GetState() == storedv1.State_STATE_ERASED })
}
