package audit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const backtestMethod = "Each decision is judged against the history as it really was: the facts known then, and the earlier " +
	"decisions as they really came out. A flip does not change what later decisions count."

// A Draft is a change to backtest.
type Draft struct {
	// Pack has its policy versions, and the tenant's whole schema if it changes that.
	*storedv1.Pack
	// KeepDates lets each version govern only between its own dates.
	KeepDates bool
}

// Loaded returns versions that a view has, from names such as "refunds.standard@2". A name alone is the highest version.
func Loaded(view graph.View, names []string) (*storedv1.Pack, error) {
	pack, d := &storedv1.Pack{}, view.Definitions()
	for _, text := range names {
		name, number, numbered := strings.Cut(text, "@")
		version, err := strconv.ParseUint(strings.TrimPrefix(number, "v"), 10, 32)
		if numbered && (err != nil || version == 0) {
			return nil, input.Errorf("versions: %s is not a policy and a version; write it like refunds.standard@2", input.Quote(text))
		}
		p := firstMatch(slices.Concat(rules.Histories(d.Policies())...), func(p *storedv1.Policy) bool {
			return p.GetName().GetText() == name && passes(uint32(version), p.GetVersion())
		})
		if p == nil {
			return nil, NoVersion(d, name, uint32(version))
		} else if !slices.Contains(pack.GetPolicies(), p) {
			pack.Policies = append(pack.Policies, p)
		}
	}
	return pack, nil
}

// Backtest decides recorded requests again under a draft, up to a view. masked keeps personal values out of the response.
func (a *Auditor) Backtest(ctx context.Context, head graph.View, draft Draft, req Paging, masked bool) (res *preceptv1.BacktestResponse, err error) {
	if len(draft.GetPolicies()) == 0 && draft.GetSchema() == nil {
		return nil, input.Errorf("the draft changes nothing: the tenant has its schema and all its versions; edit a policy, or name a loaded version to test")
	}
	s := &draftInForce{headSchema: head.Definitions().Schema}
	s.schema = s.headSchema
	if draft.GetSchema() != nil {
		if s.schema, err = schema.New(draft.GetSchema()); err != nil {
			return nil, err
		}
		s.notes = []string{"the schema's changes, at all times"}
	}
	for _, h := range rules.Histories(s.versionsToTry(draft.GetPolicies())) {
		s.addPolicy(h, head.Definitions().Policies(), draft.KeepDates)
	}
	res = &preceptv1.BacktestResponse{Draft: s.notes}
	if res.Report, err = (&run{Auditor: a, head: head, masked: masked, substitute: s.ruleset}).report(ctx, req); err != nil {
		return nil, err
	}
	res.Report.Method = backtestMethod
	return res, nil
}

// A draftInForce is a draft, put in force in the past.
type draftInForce struct {
	headSchema, schema *schema.Schema
	versions           []*storedv1.Policy
	edits              []*storedv1.Policy // those among them that stand in for a loaded one
	replacedPolicies   []string           // the policies whose other versions are set aside
	notes              []string
}

// versionsToTry returns the versions of a draft that are put in force. Those in shadow
// are among them only if it has no others, whose flips they could hide.
func (s *draftInForce) versionsToTry(versions []*storedv1.Policy) []*storedv1.Policy {
	enforced := rules.Enforced(versions)
	if len(enforced) == 0 {
		return versions
	}
	for _, p := range versions {
		if p.GetShadow() {
			s.notes = append(s.notes, "not "+rules.Title(p)+", which is in shadow; to try it, backtest it alone")
		}
	}
	return enforced
}

// addPolicy adds a policy's versions. The highest governs at all times, unless it is an edit of one that is loaded:
// that takes the place of the original, and so keeps its dates, and has no say before the original was loaded.
// A new version below a loaded one keeps its dates too.
func (s *draftInForce) addPolicy(h rules.History, loaded []*storedv1.Policy, keepDates bool) {
	isEdit := func(p *storedv1.Policy) bool { return hasVersion(loaded, p) && !slices.Contains(loaded, p) }
	isBelow := !hasVersion(loaded, h[0]) && len(rules.Above(loaded, h[0])) > 0
	if keepDates || isEdit(h[0]) || isBelow {
		for _, p := range h {
			note := rules.Title(p) + ", " + datesOf(p)
			if p.ValidFrom != nil && len(rules.Above(slices.Concat(loaded, h), p)) > 0 {
				note += ", wherever no higher version governs"
			}
			if isEdit(p) {
				s.edits, note = append(s.edits, p), note+", once the original had been loaded"
			}
			s.versions, s.notes = append(s.versions, p), append(s.notes, note)
		}
		return
	}
	always, note := proto.CloneOf(h[0]), rules.Title(h[0])+", at all times"
	always.ValidFrom, always.ValidTo = nil, nil
	if len(h) > 1 {
		note += ", and so not the draft's lower versions"
	}
	s.versions, s.replacedPolicies, s.notes = append(s.versions, always), append(s.replacedPolicies, h.Name()), append(s.notes, note)
}

func hasVersion(versions []*storedv1.Policy, p *storedv1.Policy) bool {
	return slices.ContainsFunc(versions, func(q *storedv1.Policy) bool { return rules.SameVersion(p, q) })
}

func datesOf(p *storedv1.Policy) string {
	switch from, to := rules.Validity(p); {
	case from == value.Always && to == value.Forever:
		return "wherever no higher version governs"
	case to == value.Forever:
		return "from " + from.String()
	default:
		return fmt.Sprintf("from %s until %s", from, to)
	}
}

// ruleset changes as little as it can of some definitions: it keeps their schema, if the draft can do with that.
func (s *draftInForce) ruleset(then *graph.Definitions) (t ruleset, err error) {
	loaded := then.Policies()
	versions := slices.DeleteFunc(slices.Clone(s.versions), func(p *storedv1.Policy) bool { return slices.Contains(s.edits, p) && !hasVersion(loaded, p) })
	for i, p := range versions {
		if p.GetShadow() { // a draft is tried as if it were enforced
			versions[i] = proto.CloneOf(p)
			versions[i].Shadow = false
		}
	}
	all := append(slices.DeleteFunc(loaded, func(p *storedv1.Policy) bool {
		return p.GetShadow() || slices.Contains(s.replacedPolicies, p.GetName().GetText()) || hasVersion(versions, p)
	}), versions...)
	if t = (ruleset{then.Schema, rules.NewSet(then.Schema, all)}); s.schema == s.headSchema && t.policies.Compiles(versions) {
		return t, nil
	}
	if t.schema, err = schemaForEarlierRequest(s.schema, s.headSchema, then.Schema); err == nil {
		t.policies = rules.NewSet(t.schema, all)
	}
	return t, err
}
