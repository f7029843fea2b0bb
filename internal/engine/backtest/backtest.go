// Package backtest decides recorded requests again with one thing changed, and reports the flips: the verdicts that would
// differ. A backtest changes the policies, and a look-back the facts. Reading the log is left to package audit.
package backtest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const backtestMethod = "Each decision is judged against the history as it really was: the facts known then, and the earlier " +
	"decisions as they really came out. A flip does not change what later decisions count."

// A Runner runs one tenant's backtests and look-backs, one at a time.
type Runner struct {
	auditor *audit.Auditor
	running *semaphore.Weighted
}

// New returns a runner that reads the auditor's log.
func New(a *audit.Auditor) *Runner { return &Runner{a, semaphore.NewWeighted(1)} }

// A Draft is a change to backtest.
type Draft struct {
	// Pack has its policy versions, and the tenant's whole schema if it changes that.
	*storedv1.Pack
	// KeepDates lets each version govern only between its own dates.
	KeepDates bool
}

// Loaded returns versions that a view has, by names such as "refunds.standard@2". A bare name means the highest version.
func Loaded(view graph.View, names []string) (*storedv1.Pack, error) {
	pack := &storedv1.Pack{}
	loaded := slices.Concat(rules.GroupByPolicy(view.Definitions().Policies())...)
	for _, text := range names {
		name, number, numbered := strings.Cut(text, "@")
		version, err := strconv.ParseUint(strings.TrimPrefix(number, "v"), 10, 32)
		if numbered && (err != nil || version == 0) {
			return nil, input.Errorf("versions: %s is not a policy and a version; write it like refunds.standard@2", input.Quote(text))
		}
		i := slices.IndexFunc(loaded, func(p *storedv1.Policy) bool {
			return p.GetName().GetText() == name && (!numbered || p.GetVersion() == uint32(version))
		})
		if i < 0 {
			return nil, audit.NoVersion(view.Definitions(), name, uint32(version))
		} else if !slices.Contains(pack.GetPolicies(), loaded[i]) {
			pack.Policies = append(pack.Policies, loaded[i])
		}
	}
	return pack, nil
}

// Backtest decides the requests up to head again under a draft. masked keeps personal values out of the response.
func (r *Runner) Backtest(ctx context.Context, head graph.View, draft Draft, req Request, masked bool) (*preceptv1.BacktestResponse, error) {
	if len(draft.GetPolicies()) == 0 && draft.GetSchema() == nil {
		return nil, input.Errorf("the draft changes nothing: the tenant has its schema and all its versions; edit a policy, or name a loaded version to test")
	}
	d := &draftInForce{headSchema: head.Definitions().Schema, schema: head.Definitions().Schema}
	if draft.GetSchema() != nil {
		var err error
		if d.schema, err = schema.New(draft.GetSchema()); err != nil {
			return nil, err
		}
		d.notes = []string{"the schema's changes, at all times"}
	}
	for _, h := range rules.GroupByPolicy(d.versionsToTry(draft.GetPolicies())) {
		d.addPolicy(h, head.Definitions().Policies(), draft.KeepDates)
	}
	report, err := (&run{Runner: r, head: head, masked: masked, substitute: d.ruleset}).report(ctx, req, backtestMethod)
	return &preceptv1.BacktestResponse{Draft: d.notes, Report: report}, err
}

// A draftInForce is a draft, as if it had been loaded in the past.
type draftInForce struct {
	headSchema, schema *schema.Schema
	versions           []*storedv1.Policy
	edits              []*storedv1.Policy // those of the versions that replace a loaded one of the same number
	replacedPolicies   []string           // the policies whose other versions are left out
	notes              []string           // tell the user how the draft was put in force
}

// versionsToTry returns the versions of a draft to put in force. It takes those in shadow
// only if the draft has no others, whose flips they could hide.
func (d *draftInForce) versionsToTry(versions []*storedv1.Policy) []*storedv1.Policy {
	enforced := rules.Enforced(versions)
	if len(enforced) == 0 {
		return versions
	}
	for _, p := range versions {
		if p.GetShadow() {
			d.notes = append(d.notes, "not "+rules.VersionName(p)+", which is in shadow; to try it, backtest it alone")
		}
	}
	return enforced
}

// addPolicy adds a policy's versions. Normally the highest governs at all times, alone. The versions keep their dates if the
// user asks for that, if the highest is below a loaded one, or if it is an edit of a loaded one.
// An edit replaces its original, and so does not govern before the original was loaded.
func (d *draftInForce) addPolicy(h rules.VersionHistory, loaded []*storedv1.Policy, keepDates bool) {
	isEdit := func(p *storedv1.Policy) bool { return hasVersion(loaded, p) && !slices.Contains(loaded, p) }
	isBelow := !hasVersion(loaded, h[0]) && len(rules.HigherVersions(loaded, h[0])) > 0
	if keepDates || isEdit(h[0]) || isBelow {
		for _, p := range h {
			note := rules.VersionName(p) + ", " + datesOf(p)
			if p.ValidFrom != nil && len(rules.HigherVersions(slices.Concat(loaded, h), p)) > 0 {
				note += ", wherever no higher version governs"
			}
			if isEdit(p) {
				d.edits = append(d.edits, p)
				note += ", once the original had been loaded"
			}
			d.versions = append(d.versions, p)
			d.notes = append(d.notes, note)
		}
		return
	}
	note := rules.VersionName(h[0]) + ", at all times"
	always := proto.CloneOf(h[0])
	always.ValidFrom, always.ValidTo = nil, nil
	if len(h) > 1 {
		note += ", and so not the draft's lower versions"
	}
	d.versions = append(d.versions, always)
	d.replacedPolicies = append(d.replacedPolicies, h.Name())
	d.notes = append(d.notes, note)
}

func hasVersion(versions []*storedv1.Policy, p *storedv1.Policy) bool {
	return slices.ContainsFunc(versions, func(q *storedv1.Policy) bool { return rules.SameVersion(p, q) })
}

func datesOf(p *storedv1.Policy) string {
	from, to := rules.Validity(p)
	if to != value.Forever {
		return fmt.Sprintf("from %s until %s", from, to)
	} else if from != value.Always {
		return "from " + from.String()
	}
	return "wherever no higher version governs"
}

// ruleset returns some past definitions with the draft in force. It keeps their schema if the draft compiles against it.
func (d *draftInForce) ruleset(then *graph.Definitions) (ruleset, error) {
	loaded := then.Policies()
	versions := slices.DeleteFunc(slices.Clone(d.versions), func(p *storedv1.Policy) bool {
		return slices.Contains(d.edits, p) && !hasVersion(loaded, p)
	})
	for i, p := range versions {
		if p.GetShadow() { // a draft is tried as if it were enforced
			versions[i] = proto.CloneOf(p)
			versions[i].Shadow = false
		}
	}
	all := append(slices.DeleteFunc(loaded, func(p *storedv1.Policy) bool {
		return p.GetShadow() || slices.Contains(d.replacedPolicies, p.GetName().GetText()) || hasVersion(versions, p)
	}), versions...)
	if policies := rules.NewPolicySet(then.Schema, all); d.schema == d.headSchema && changeAlike(then.Schema, d.schema) && policies.Compiles(versions) {
		return ruleset{then.Schema, policies}, nil
	}
	return laterRuleset(d.schema, d.headSchema, then.Schema, all, true)
}

// changeAlike reports whether each action of an earlier schema has the changes that it has in a later one.
func changeAlike(earlier, later *schema.Schema) bool {
	for name, a := range earlier.Actions {
		if now := later.Actions[name]; now != nil && !a.ChangesLike(now) {
			return false
		}
	}
	return true
}

const (
	lookBackMethod = "Each ALLOW is judged at its own time, by the policies of that time and the earlier decisions as they really " +
		"came out, with all the facts that have been loaded since. A fact bears on it only if it is valid at that time. " +
		"No live source is read again: each decision keeps its own reads."
	maxLaterFacts = 10
)

// LookBack decides recorded ALLOWs again with all that is now known about their time.
func (r *Runner) LookBack(ctx context.Context, req Request) (*preceptv1.LookBackResponse, error) {
	report, err := r.lookBackRun(r.auditor.Graph.Head()).report(ctx, req, lookBackMethod)
	return &preceptv1.LookBackResponse{Report: report}, err
}

// lookBackRun returns a run with today's facts. It needs today's schema too, for their sources.
func (r *Runner) lookBackRun(head graph.View) *run {
	today := head.Definitions().Schema
	return &run{Runner: r, head: head, isLookBack: true, substitute: func(then *graph.Definitions) (ruleset, error) {
		if then.Schema == today {
			return ruleset{today, r.auditor.PolicySets.Of(head.At(then.Revision))}, nil
		}
		return laterRuleset(today, today, then.Schema, rules.Enforced(then.Policies()), false)
	}}
}

// describeRerun returns a rerun as the API gives it. If its view has later facts, it lists those that bear on its verdict.
func describeRerun(ctx context.Context, r rerun) (*preceptv1.Rerun, error) {
	d := r.decision
	out := &preceptv1.Rerun{Verdict: audit.Verdict(d.GetVerdict()), Reasons: audit.DescribeReasons(r.ruleset.policies, d, d.GetReasons())}
	if r.view.Revision() < r.GetRevision() || len(out.GetReasons())+len(record.IfEnforced(r.GetDecision()).GetReasons()) == 0 {
		return out, nil
	}
	reader := r.view.Reader(ctx, value.Instant(d.GetNow()))
	defer reader.Release()
	readings, err := audit.Readings(reader, d)
	if err != nil {
		return nil, err
	}
	var covers []*preceptv1.Fact
	for _, i := range r.decisiveReads() {
		for _, e := range readings[i].GetEvidence() {
			list := &out.Learnt
			if e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_COVER {
				list = &covers
			}
			isLater := e.GetFact().GetRevision() > r.GetRevision() && e.GetRole() != preceptv1.EvidenceRole_EVIDENCE_ROLE_LOSER
			same := func(other *preceptv1.Fact) bool { return proto.Equal(other, e.GetFact()) }
			if isLater && len(*list) < maxLaterFacts && !slices.ContainsFunc(*list, same) {
				*list = append(*list, e.GetFact())
			}
		}
	}
	if len(out.GetLearnt()) == 0 { // every export has covers lines, so they are news only if nothing else is
		out.Learnt = covers
	}
	return out, nil
}
