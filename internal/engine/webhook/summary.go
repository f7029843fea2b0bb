package webhook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/engine/commit"
	"github.com/precept-graph/precept/internal/engine/webhook/slackapp"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A caseSummary is what a case's events and its Slack message both say of it.
type caseSummary struct {
	*commit.Case
	amounts []amount
	reasons []string
	groups  []string
	link    string
	isWhole bool // no rule is confidential, so its needs may be shown
}

func (d *Dispatcher) summarise(c *commit.Case) caseSummary {
	amounts, reasons, isWhole := d.Brief(c.Entry)
	s := caseSummary{Case: c, amounts: []amount{}, reasons: []string{}, groups: []string{}, isWhole: isWhole}
	for _, a := range amounts {
		s.amounts = append(s.amounts, amount{a.GetArgument(), a.GetAmount()})
	}
	for _, r := range reasons {
		if !slices.Contains(s.reasons, r.GetMessage()) {
			s.reasons = append(s.reasons, r.GetMessage())
		}
	}
	for _, n := range c.Needs {
		names := func(r *preceptv1.Reason) bool { return r.GetApprovers() == n.Group }
		if n.Group != "" && (isWhole || slices.ContainsFunc(reasons, names)) {
			s.groups = append(s.groups, n.Group)
		}
	}
	if d.PublicURL != "" {
		s.link = d.PublicURL + "/console/decisions/" + c.ID()
	}
	return s
}

// message returns the case as Slack shows it.
func (s caseSummary) message(nameOf func(actor string) string) slackapp.Message {
	request := s.GetDecision().GetRequest()
	m := slackapp.Message{
		CaseID: s.ID(), Action: request.GetAction(), Agent: s.GetDecision().GetCaller().GetAgent(),
		Reasons: s.reasons, Link: s.link, Status: s.status(),
		CanApprove: s.Status == commit.Open && !s.IsForPrincipalAlone(),
		CanReject:  (s.Status == commit.Open || s.Status == commit.NeedsFacts) && len(s.Needs) > 0,
	}
	for _, a := range s.amounts {
		m.Amounts = append(m.Amounts, a.Argument+": "+a.Amount)
	}
	for _, vote := range s.Votes {
		if vote.GetVote().GetWithdraws() > 0 {
			continue
		}
		who := nameOf(vote.GetActor())
		if strings.Contains(who, "|") { // they have no name, and a provider's subject tells a reader nothing
			who = "A reviewer"
		}
		answer := who + " " + answerOf(vote)
		if s.Withdrawal(vote) != nil {
			answer += ", and withdrew that"
		}
		m.Answers = append(m.Answers, answer+".")
	}
	return m
}

func (s caseSummary) status() string {
	switch {
	case s.Status == commit.Ran:
		return "Closed. It ran while its action was only observed."
	case s.Status == commit.Used:
		return "Approved, and used by the agent."
	case s.Status == commit.Approved:
		return "Approved."
	case s.Status == commit.Rejected:
		return "Rejected."
	case s.Status == commit.NeedsFacts:
		return "Nobody can approve this until the facts that it lacks arrive."
	case s.Status != commit.Open:
		return "Expired. The agent must ask again."
	case s.IsForPrincipalAlone():
		return "Waiting for the principal to confirm."
	case !s.isWhole:
		return "Waiting for " + cmp.Or(strings.Join(s.groups, " and "), "approval") + "."
	}
	var needs []string
	for _, n := range s.Needs {
		needs = append(needs, fmt.Sprintf("%s (%d of %d)", cmp.Or(n.Group, "any reviewer"), n.Approved, n.Quorum))
	}
	return "Waiting for " + strings.Join(needs, " and ") + "."
}
