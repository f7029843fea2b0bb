package audit

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// MaxPage is the most items that a page has.
const MaxPage = 1000

const (
	defaultPage = 50
	maxSearched = 2500   // about how many entries are read for one page
	maxCounted  = 10_000 // and for a total
)

func parsePageToken(token string) (uint64, error) {
	n, err := strconv.ParseUint(cmp.Or(token, "0"), 10, 63)
	if err != nil {
		return 0, BadPageToken(token)
	}
	return n, nil
}

// pageStart returns the newest revision of the page that a token asks for, in a list that goes newest first.
func (a *Auditor) pageStart(token string) (uint64, error) {
	head := a.Graph.Head().Revision()
	last, err := parsePageToken(token)
	return min(cmp.Or(last, head), head), err
}

// BadPageToken returns the error of a page token that cannot be read.
func BadPageToken(token string) error {
	return input.Errorf("page_token: %s is not one that this call returned", input.Quote(token))
}

// PageSize returns how many items a page has, for the size that was asked for.
func PageSize(asked uint32) int { return min(cmp.Or(int(asked), defaultPage), MaxPage) }

// Reviews yields the decisions whose verdict is REVIEW, from a page token down.
func (a *Auditor) Reviews(ctx context.Context, pageToken string) iter.Seq2[*record.Entry, error] {
	last, err := a.pageStart(pageToken)
	if err != nil {
		return func(yield func(*record.Entry, error) bool) { yield(nil, err) }
	}
	orders := store.Range{To: record.Order(last + 1), Reverse: true}
	return record.LinkedSummaries(ctx, a.Store, record.LinkVerdict, record.VerdictTarget(storedv1.Verdict_VERDICT_REVIEW), orders)
}

// List returns a page of decisions, newest first.
func (a *Auditor) List(ctx context.Context, req *preceptv1.ListDecisionsRequest) (*preceptv1.ListDecisionsResponse, error) {
	last, err := a.pageStart(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	if _, known := preceptv1.Verdict_name[int32(req.GetVerdict())]; !known {
		return nil, input.Errorf("verdict: there is no verdict %d", req.GetVerdict())
	} else if _, known := preceptv1.Rollout_name[int32(req.GetRollout())]; !known {
		return nil, input.Errorf("rollout: there is no kind %d", req.GetRollout())
	} else if _, known := preceptv1.DecisionKind_name[int32(req.GetKind())]; !known {
		return nil, input.Errorf("kind: there is no kind %d", req.GetKind())
	}
	if err := cmp.Or(checkRule(a.Graph.Head(), req.GetReason()), checkRule(a.Graph.Head(), req.GetRule()), checkReliedOn(a.Graph.Head(), req.GetReliedOn())); err != nil {
		return nil, err
	}
	within, err := a.SpanOf(ctx, req.GetSince(), req.GetUntil(), a.Graph.Head().Revision())
	if err != nil {
		return nil, err
	}
	within.First = max(within.First, reliedSince(a.Graph.Head(), req.GetReliedOn()))
	prefilter, err := a.prefilterFor(ctx, req.GetReliedOn(), &within)
	if err != nil {
		return nil, err
	}
	res := &preceptv1.ListDecisionsResponse{}
	if req.GetCount() {
		if res.Total, res.TotalIsLowerBound, err = a.count(ctx, req, a.newSearch(req, within, prefilter)); err != nil {
			return nil, err
		}
	}
	within.Last = min(within.Last, last)
	size := PageSize(req.GetPageSize())
	for s := a.newSearch(req, within, prefilter); !s.IsEmpty(); {
		if s.work() >= maxSearched {
			res.NextPageToken = strconv.FormatUint(s.Last, 10)
			break
		}
		entries, err := a.nextMatches(ctx, s, req, size+1)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if len(res.GetDecisions()) == size {
				res.NextPageToken = strconv.FormatUint(e.GetRevision(), 10)
				return res, nil
			}
			res.Decisions = append(res.Decisions, a.Summary(e))
		}
	}
	return res, nil
}

func (a *Auditor) newSearch(req *preceptv1.ListDecisionsRequest, within Span, p *prefilter) *search {
	return &search{store: a.Store, Span: within, indexes: indexesOf(req), prefilter: p}
}

// nextMatches takes one step of a search, and returns the decisions in it that match.
func (a *Auditor) nextMatches(ctx context.Context, s *search, req *preceptv1.ListDecisionsRequest, minEntries int) ([]*record.Entry, error) {
	entries, err := s.next(ctx, minEntries)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e *record.Entry) bool { return !matchesFilters(req, e.GetDecision()) })
	return a.filterReliedOn(ctx, entries, req.GetReliedOn())
}

// count counts the matches in a span, or as many as a bounded search finds.
func (a *Auditor) count(ctx context.Context, req *preceptv1.ListDecisionsRequest, s *search) (total uint64, isLowerBound bool, _ error) {
	limit := maxCounted
	if proto.Size(req.GetReliedOn()) > 0 { // that reads each decision's facts too
		limit = maxSearched
	}
	for !s.IsEmpty() && s.work() < limit {
		entries, err := a.nextMatches(ctx, s, req, defaultPage)
		if err != nil {
			return 0, false, err
		}
		total += uint64(len(entries))
	}
	return total, !s.IsEmpty(), nil
}

// checkRule refuses a name that [ReasonName] gives to no reason, since an empty list would mislead.
func checkRule(head graph.View, name string) error {
	var names []string
	for _, v := range head.Definitions().Versions {
		names = append(names, v.GetName().GetText())
		for _, r := range v.GetRules() {
			names = append(names, rules.RuleName(v.Policy, r))
		}
	}
	if _, isCode := storedv1.Code_value["CODE_"+name]; name == "" || isCode || slices.Contains(names, name) {
		return nil
	}
	return input.Errorf("rule: there is no policy or rule %s%s", input.Quote(name), input.Hint(name, names))
}

// indexesOf returns the links that every match of a request has, with those that are likely to be selective first.
func indexesOf(req *preceptv1.ListDecisionsRequest) (all []searchIndex) {
	add := func(has bool, link, to string) {
		if has {
			all = append(all, searchIndex{links: []string{link}, to: to})
		}
	}
	if req.GetNode() != "" {
		all = append(all, nodeIndex(req.GetNode()))
	}
	add(req.GetRollout() == preceptv1.Rollout_ROLLOUT_OBSERVED, record.LinkObserved, record.TenantTarget)
	add(req.GetRollout() == preceptv1.Rollout_ROLLOUT_SHADOW, record.LinkShadowed, record.TenantTarget)
	isEnforced := req.GetRollout() == preceptv1.Rollout_ROLLOUT_UNSPECIFIED // only the verdict that was given has links
	add(isEnforced && strings.Contains(req.GetRule(), "#"), record.LinkRule, record.RuleTarget(req.GetRule()))
	add(isEnforced && strings.Contains(req.GetReason(), "#"), record.LinkRule, record.RuleTarget(req.GetReason()))
	add(req.GetAgent() != "", record.LinkAbout, record.NodeTarget("Agent/"+req.GetAgent()))
	add(req.GetAction() != "", record.LinkAction, record.ActionTarget(req.GetAction()))
	verdict := storedv1.Verdict(storedv1.Verdict_value[req.GetVerdict().String()])
	add(isEnforced && req.GetVerdict() != preceptv1.Verdict_VERDICT_UNSPECIFIED, record.LinkVerdict, record.VerdictTarget(verdict))
	isRefusal := req.GetReason() == "STOPPED" || req.GetReason() == "NOT_GRANTED"
	add(isEnforced && isRefusal, record.LinkVerdict, record.VerdictTarget(storedv1.Verdict_VERDICT_DENY))
	return all
}

func kindOf(d *storedv1.Decision) preceptv1.DecisionKind {
	if record.IsAttempt(d) {
		return preceptv1.DecisionKind_DECISION_KIND_ATTEMPT
	} else if d.GetRedemption() != nil {
		return preceptv1.DecisionKind_DECISION_KIND_REDEMPTION
	}
	return preceptv1.DecisionKind_DECISION_KIND_DRY_RUN
}

// rankedNames returns the names under which an overview counts some reasons.
func rankedNames(reasons []*storedv1.Reason) []string { return ReasonNames(briefReasons(reasons)) }

func matchesFilters(req *preceptv1.ListDecisionsRequest, d *storedv1.Decision) bool {
	namesRule := func(r *storedv1.Reason) bool { return r.GetPolicy() == req.GetRule() || ReasonName(r) == req.GetRule() }
	verdict, reasons := d.GetVerdict(), d.GetReasons()
	if req.GetRollout() != preceptv1.Rollout_ROLLOUT_UNSPECIFIED {
		other := unenforced(d, req.GetRollout())
		if other == nil {
			return false
		}
		verdict, reasons = other.GetVerdict(), other.GetReasons()
	}
	return d != nil && passes(req.GetAction(), d.GetRequest().GetAction()) && passes(req.GetAgent(), d.GetCaller().GetAgent()) &&
		passes(req.GetVerdict(), Verdict(verdict)) && passes(req.GetKind(), kindOf(d)) &&
		(req.GetNode() == "" || slices.Contains(d.GetAbout(), req.GetNode()) || slices.Contains(d.GetNamed(), req.GetNode())) &&
		(req.GetReason() == "" || slices.Contains(rankedNames(reasons), req.GetReason())) &&
		(req.GetRule() == "" || slices.ContainsFunc(reasons, namesRule))
}

// passes reports whether a value passes a filter. The zero filter passes all.
func passes[T comparable](filter, v T) bool {
	var all T
	return filter == all || filter == v
}

// ReasonName returns the rule that a reason names; or else its policy; or else its code.
func ReasonName(r *storedv1.Reason) string {
	if r.GetRuleId() != "" {
		return r.GetPolicy() + "#" + r.GetRuleId()
	}
	return cmp.Or(r.GetPolicy(), strings.TrimPrefix(r.GetCode().String(), "CODE_"))
}

// ReasonNames returns the names of some reasons, each once.
func ReasonNames(reasons []*storedv1.Reason) (names []string) {
	for _, r := range reasons {
		if name := ReasonName(r); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
