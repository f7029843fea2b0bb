package webhook

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The events.
const (
	reviewEvent  = "review"
	floorEvent   = "floor"
	denialsEvent = "denials"
	answerEvent  = "answer"
	policyEvent  = "policy"
	staleEvent   = "stale"
)

// An event is the body of a delivery. It never holds a personal value, an agent's free text, or anything of a confidential rule.
type event struct {
	ID     string    `json:"id"`
	Kind   string    `json:"event"`
	Tenant string    `json:"tenant"`
	At     time.Time `json:"at"`

	DecisionID string  `json:"decision_id,omitzero"`
	Verdict    string  `json:"verdict,omitzero"`
	Agent      string  `json:"agent,omitzero"`
	Task       string  `json:"task,omitzero"`
	Action     string  `json:"action,omitzero"`
	Redeems    string  `json:"redeems,omitzero"`
	Denials    uint32  `json:"denials,omitzero"`
	Window     float64 `json:"window_seconds,omitzero"`

	ReviewID   string   `json:"review_id,omitzero"`
	Amounts    []amount `json:"amounts,omitzero"`
	Reasons    []string `json:"reasons,omitzero"`
	Groups     []string `json:"groups,omitzero"`
	Link       string   `json:"link,omitzero"`
	Answer     string   `json:"answer,omitzero"`
	AnsweredBy string   `json:"answered_by,omitzero"`
	Status     string   `json:"status,omitzero"`

	ProposalID string          `json:"proposal_id,omitzero"`
	ProposedBy string          `json:"proposed_by,omitzero"`
	ApprovedBy string          `json:"approved_by,omitzero"`
	Policies   []policyVersion `json:"policies,omitzero"`

	Source string `json:"source,omitzero"`
	Live   bool   `json:"live,omitzero"`
}

type amount struct {
	Argument string `json:"argument"`
	Amount   string `json:"amount"`
}

type policyVersion struct {
	Name    string `json:"name"`
	Version uint32 `json:"version"`
}

func (d *Dispatcher) newEvent(kind, id string, at int64) *event {
	return &event{ID: kind + "-" + id, Kind: kind, Tenant: d.writer.Tenant, At: value.Instant(at).Time()}
}

// stored returns the event as it is kept until it is delivered.
func (ev *event) stored(revision uint64) (*storedv1.WebhookEvent, error) {
	body, err := json.Marshal(ev, jsontext.AllowInvalidUTF8(true))
	return &storedv1.WebhookEvent{Id: ev.ID, Revision: revision, Time: ev.At.UnixMicro(), Body: body}, err
}

// eventsOf returns the events that an entry gives to a webhook with a URL. Denials must come in the log's order.
func (s *sender) eventsOf(ctx context.Context, set *settings, e *record.Entry) (events []*event, _ error) {
	switch {
	case e.GetVote() != nil && set.wants(answerEvent, e):
		return s.answerEvents(ctx, e)
	case e.GetProposal().GetApproves() && set.wants(policyEvent, e):
		return s.policyEvents(ctx, e)
	}
	d := e.GetDecision()
	if set.wants(reviewEvent, e) && needsStaff(d) {
		c, err := s.writer.Case(ctx, e, value.Instant(e.GetTime()))
		if err != nil {
			return nil, err
		}
		events = append(events, s.newEvent(reviewEvent, e.ID(), e.GetTime()).withCase(s.summarise(c)))
	}
	if set.wants(floorEvent, e) && hitsFloor(d) {
		events = append(events, s.newEvent(floorEvent, e.ID(), e.GetTime()).withDecision(e))
	}
	if set.wants(denialsEvent, e) && isDenial(d) {
		s.bursts.add(d.GetCaller().GetAgent(), e.GetRevision(), e.GetTime())
		if s.bursts.starts[e.GetRevision()] {
			ev := s.newEvent(denialsEvent, e.ID(), e.GetTime()).withDecision(e)
			ev.Action = "" // a denied request's action may be any text
			ev.Denials, ev.Window = set.GetBurst(), (time.Duration(set.GetBurstWindow()) * time.Microsecond).Seconds()
			events = append(events, ev)
		}
	}
	return events, nil
}

func (ev *event) withDecision(e *record.Entry) *event {
	d := e.GetDecision()
	ev.DecisionID, ev.Verdict = e.ID(), strings.TrimPrefix(d.GetVerdict().String(), "VERDICT_")
	ev.Agent, ev.Task = d.GetCaller().GetAgent(), d.GetCaller().GetTask()
	ev.Action, ev.Redeems = d.GetRequest().GetAction(), d.GetRedemption().GetId()
	return ev
}

func (ev *event) withCase(c caseSummary) *event {
	ev.ReviewID, ev.Amounts, ev.Reasons, ev.Groups, ev.Link = c.ID(), c.amounts, c.reasons, c.groups, c.link
	return ev.withDecision(c.Entry)
}

func (d *Dispatcher) answerEvents(ctx context.Context, vote *record.Entry) ([]*event, error) {
	c, err := d.writer.CaseAfter(ctx, vote)
	if err != nil || !needsStaff(c.GetDecision()) {
		return nil, err
	}
	ev := d.newEvent(answerEvent, vote.ID(), vote.GetTime()).withCase(d.summarise(c))
	ev.Answer, ev.AnsweredBy = answerOf(vote), vote.GetActor()
	ev.Status = strings.TrimPrefix(preceptv1.ReviewStatus(c.Status).String(), "REVIEW_STATUS_")
	return []*event{ev}, nil
}

func answerOf(vote *record.Entry) string {
	switch v := vote.GetVote(); {
	case v.GetRelayedFor() != "" && v.GetApproves():
		return "confirmed"
	case v.GetRelayedFor() != "":
		return "declined"
	case v.GetWithdraws() > 0:
		return "withdrawn"
	case v.GetApproves():
		return "approved"
	}
	return "rejected"
}

// policyEvents returns the event of an approval, if its proposal is of a pack.
func (d *Dispatcher) policyEvents(ctx context.Context, approval *record.Entry) ([]*event, error) {
	revision, _ := record.RevisionOf(approval.GetProposal().GetAnswers())
	proposal, err := record.GetEntry(ctx, d.writer.Store, revision)
	if proposal == nil || proposal.GetProposal().GetPack() == nil {
		return nil, err
	}
	ev := d.newEvent(policyEvent, approval.ID(), approval.GetTime())
	ev.ProposalID, ev.ProposedBy, ev.ApprovedBy, ev.Policies = proposal.ID(), proposal.GetActor(), approval.GetActor(), []policyVersion{}
	for _, p := range proposal.GetProposal().GetPack().GetPolicies() {
		ev.Policies = append(ev.Policies, policyVersion{p.GetName().GetText(), p.GetVersion()})
	}
	return []*event{ev}, nil
}

func hitsFloor(d *storedv1.Decision) bool {
	return !d.GetRequest().GetDryRun() && slices.ContainsFunc(d.GetReasons(), (*storedv1.Reason).GetFloor)
}

// needsStaff reports whether a decision opens a case that someone could move, by approving it or by supplying its facts.
func needsStaff(d *storedv1.Decision) bool {
	asksNobody := decide.AsksPrincipal(d.GetReasons()) && d.GetRequest().GetPrincipal() == ""
	return commit.IsCase(d) && !asksNobody && (decide.AsksReviewers(d.GetReasons()) || !decide.Approvable(d))
}
