package cases

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// SaveOptions say how a recorded decision becomes a case.
type SaveOptions struct {
	File         string // its path in the pack, for errors
	Name         string // empty for one made of the decision's id
	KeepPersonal bool
}

// A Saved is the text of a case that has passed.
type Saved struct {
	Text                     string
	Facts, Earlier, Replaced int // how many facts, earlier decisions and stand-ins it has
	// Differences name the rules that came out otherwise than they were recorded, though the verdict did not.
	Differences []string

	result Result // of running it
}

// Save writes a decision as a case of a pack, and runs it. It fails, and says why, unless that gives the recorded answer.
func (r *Recorded) Save(ctx context.Context, pack fs.FS, opts SaveOptions) (*Saved, error) {
	files, err := ingest.PackFiles(pack)
	if err != nil {
		return nil, err
	}
	s, err := schemaOf(files)
	if err != nil {
		return nil, err
	}
	try := func(keepPersonal bool) (saved *Saved, problem string, err error) {
		w := &writer{Recorded: r, schema: s, standIns: standIns{keepPersonal: keepPersonal, numbers: map[string]int{}}}
		return w.try(ctx, files, opts)
	}
	if hasReason(r.decision, preceptv1.ReasonCode_REASON_CODE_SOURCE_UNAVAILABLE) {
		return nil, fmt.Errorf("a live source failed decision %s, and a case tests only policies; ask again once it answers, and save that", r.decision.GetDecisionId())
	}
	saved, problem, err := try(opts.KeepPersonal)
	if err != nil {
		return nil, fmt.Errorf("%w\nso decision %s does not fit this pack, and no case was written; use the pack that the server has", err, r.decision.GetDecisionId())
	} else if problem == "" {
		return saved, nil
	}
	cause := r.cause(saved, s)
	if saved.Replaced > 0 {
		if _, problemIfKept, err := try(true); err == nil && problemIfKept == "" {
			cause = "it turns on personal values, which were replaced; if they may go into the pack, pass --keep-personal"
		}
	}
	return nil, fmt.Errorf("decision %s does not come out the same as a case: %s\nno case was written: %s", r.decision.GetDecisionId(), problem, cause)
}

// try writes the case and runs it.
func (w *writer) try(ctx context.Context, pack []ingest.File, opts SaveOptions) (_ *Saved, problem string, _ error) {
	text, err := w.write(cmp.Or(opts.Name, "Decision "+w.decision.GetDecisionId()))
	if err != nil {
		return nil, "", err
	}
	f, err := input.ReadFile(opts.File, strings.NewReader(text))
	if err != nil {
		return nil, "", err
	}
	all, err := parseFiles([]input.File{f}, w.schema)
	if err != nil {
		return nil, "", err
	}
	result, err := all[0].runAlone(ctx, pack, Live{})
	return &Saved{
		Text: text, Facts: len(cited(w.decision.GetTrace())), Earlier: len(w.earlier), Replaced: len(w.numbers),
		Differences: w.differences(result), result: result,
	}, result.Problem, err
}

// differences compares the rules' results in a case with those that were recorded.
func (r *Recorded) differences(result Result) (texts []string) {
	text := func(s ruleResult) string {
		return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(s.result.String(), "RULE_RESULT_")), "_", " ")
	}
	now := ruleResults(result.Response.GetTrace())
	for _, was := range ruleResults(r.decision.GetTrace()) {
		if i := slices.IndexFunc(now, func(s ruleResult) bool { return s.rule == was.rule && s.version == was.version }); i < 0 {
			texts = append(texts, fmt.Sprintf("%s of v%d: recorded as %s, and not evaluated in the case", was.rule, was.version, text(was)))
		} else if now[i] != was {
			texts = append(texts, fmt.Sprintf("%s of v%d: recorded as %s, and %s in the case", was.rule, was.version, text(was), text(now[i])))
		}
	}
	return texts
}

// cause gives the likeliest reason why a case came out otherwise than its decision.
func (r *Recorded) cause(saved *Saved, s *schema.Schema) string {
	all := readings(r.decision.GetTrace())
	erased := func(e *preceptv1.Evidence) bool {
		return !e.GetFact().GetRetract() && slices.ContainsFunc(e.GetFact().GetProps(), func(p *preceptv1.Property) bool { return p.GetJson() == "" })
	}
	var stale, silent bool
	for name, source := range s.Sources {
		if slices.ContainsFunc(all, func(r *preceptv1.Reading) bool { return r.GetCause() == graph.Cause(storedv1.State_STATE_STALE, name) }) {
			stale = true
			silent = silent || source.StaleWhenSilent
		}
	}
	switch {
	case slices.ContainsFunc([]preceptv1.ReasonCode{
		preceptv1.ReasonCode_REASON_CODE_NOT_GRANTED, preceptv1.ReasonCode_REASON_CODE_STOPPED,
		preceptv1.ReasonCode_REASON_CODE_PERMIT_REFUSED, preceptv1.ReasonCode_REASON_CODE_RELEASED, preceptv1.ReasonCode_REASON_CODE_ALREADY_DONE,
	}, func(code preceptv1.ReasonCode) bool { return hasReason(r.decision, code) }):
		return "a grant, a kill switch or a permit refused it, and cases test only policies"
	case r.review == nil && hasReason(r.decision, preceptv1.ReasonCode_REASON_CODE_REJECTED):
		return "the rejection of an earlier case refused it; save that one"
	case slices.ContainsFunc(all, func(r *preceptv1.Reading) bool { return slices.ContainsFunc(r.GetEvidence(), erased) }):
		return "it read values that have been erased"
	case slices.ContainsFunc(all, func(r *preceptv1.Reading) bool { return r.GetOmitted() > 0 }):
		return "it made a traversal too large for its trace to hold the facts"
	case silent:
		return "a source had been silent for 30 days, and in a case only a source with fresh_for goes stale"
	case !stale && len(r.decision.GetTrace().GetSuppositions()) > 0:
		return "it turned on an ALLOW that only observing gave, or on when a permit ran, and a case can state neither"
	case len(saved.Differences) > 0 && !slices.Equal(changesRead(r.decision.GetTrace()), changesRead(saved.result.Response.GetTrace())):
		return "it read earlier ALLOWs' changes, and they come out otherwise in the case, as when an outcome was reported long after its stated time"
	case slices.ContainsFunc(all, r.listsUnfetched):
		return `it counted decisions from before their action had its "about"; write the case by hand, with those as given`
	}
	const cause = "the pack's policies or schema may not be those that it had; compare them with precept policy diff --pack"
	return strings.Join(append([]string{cause}, saved.Differences...), "\n  ")
}

// changesRead lists the unbooked changes that a decision read, without the ids of their ALLOWs.
func changesRead(trace *preceptv1.Trace) (all []string) {
	for _, reading := range readings(trace) {
		for _, s := range reading.GetChanges() {
			all = append(all, fmt.Sprintln(reading.GetNode(), reading.GetField(), s.GetState(), s.GetCount()))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// listsUnfetched reports whether a list of earlier decisions names one that a search by its node does not find.
func (r *Recorded) listsUnfetched(reading *preceptv1.Reading) bool {
	return listQuery.MatchString(reading.GetQuery()) && slices.ContainsFunc(strings.Fields(reading.GetValue()), func(text string) bool {
		return strings.Contains(text, "-") && !slices.ContainsFunc(r.earlier, func(d *preceptv1.Decision) bool { return d.GetDecisionId() == text })
	})
}
