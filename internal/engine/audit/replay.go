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
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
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
	is, err := a.DecideAsRecorded(ctx, a.GraphFor(e).At(e.GetRevision()-1).Reader(ctx, value.Instant(was.GetNow())), e)
	if err != nil {
		return nil, err
	}
	again := WithDecision(e, is)
	if res.Replayed, err = a.Describe(ctx, again); err != nil {
		return nil, err
	}
	res.Differences = Differences(was, is)
	res.Same = len(res.GetDifferences()) == 0
	return res, nil
}

// DecideAsRecorded decides a recorded request as its own evaluator did, with a new reader of the view and the time that it had.
func (a *Auditor) DecideAsRecorded(ctx context.Context, reader *graph.Reader, e *record.Entry) (*storedv1.Decision, error) {
	reader.EvaluateAs(e.GetDecision().GetEvaluator())
	is, err := a.DecideWith(ctx, reader, a.Catalog.Of(a.viewOf(e)), e.GetDecision())
	if !record.SealsText(e.GetDecision()) {
		for v := range record.Messages(is) {
			v.Erasable = false
		}
		for _, o := range is.GetObligations() {
			o.Erasable = false
		}
	}
	return is, err
}

// LacksErasedData reports whether a replay differs, and says that erased data is the cause.
func LacksErasedData(res *preceptv1.ReplayDecisionResponse) bool {
	return slices.ContainsFunc(res.GetDifferences(), func(d string) bool { return strings.HasPrefix(d, lacksErased) })
}

// WithDecision returns an entry with another decision in the place of its own.
func WithDecision(e *record.Entry, d *storedv1.Decision) *record.Entry {
	return &record.Entry{Hash: e.Hash, Entry: &storedv1.Entry{
		Revision: e.GetRevision(), Time: e.GetTime(), Actor: e.GetActor(), Kind: &storedv1.Entry_Decision{Decision: d},
	}}
}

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
	note(len(was.GetPolicies()) != len(is.GetPolicies()), "other policies were considered")
	for i, p := range was.GetPolicies()[:min(len(was.GetPolicies()), len(is.GetPolicies()))] {
		note(!proto.Equal(p, is.GetPolicies()[i]), "the results of %s differ", p.GetPolicy())
	}
	note(!equalMessages(was.GetReads(), is.GetReads()) || !slices.Equal(was.GetNodes(), is.GetNodes()) ||
		!slices.EqualFunc(was.GetLoads(), is.GetLoads(), slices.Equal), "the facts that were read differ")
	note(!slices.Equal(was.GetAbout(), is.GetAbout()), "it is linked to other nodes")

	erased := slices.ContainsFunc(slices.Collect(record.SealedValues(was)), record.Erased) || record.LacksObligations(was) || ReadErased(is) || blamesErasure(is)
	differs := len(all) > 0
	note(differs && erased, lacksErased)
	note(differs && was.GetEvaluator() != is.GetEvaluator(), "it was decided by evaluator version %d, and this is version %d", was.GetEvaluator(), is.GetEvaluator())
	return all
}

// blamesErasure reports whether a rule is unknown for an erased argument of an earlier decision, which leaves no read.
func blamesErasure(d *storedv1.Decision) bool {
	return slices.ContainsFunc(slices.Collect(record.SealedValues(d)), func(v *storedv1.Value) bool { return strings.HasSuffix(v.GetText(), " erased") })
}

func equalMessages[M proto.Message](a, b []M) bool {
	return slices.EqualFunc(a, b, func(x, y M) bool { return proto.Equal(x, y) })
}
