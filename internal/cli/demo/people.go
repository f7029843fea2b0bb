package demo

import (
	"embed"
	"fmt"
	"strings"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

//go:embed changes
var changes embed.FS

func (m *month) agent(name string, actions ...string) *tenant.Caller {
	return m.grant(&preceptv1.Grant{Name: name, Roles: []string{"agent"}, Actions: actions, Principal: "*"})
}

// addReviewers gives each group two reviewers. The first group also takes the cases that name none.
func (m *month) addReviewers(groups ...string) {
	for _, group := range groups {
		for _, region := range []string{"emea", "americas"} {
			name := group + "-" + region
			grant := &preceptv1.Grant{Name: name, Roles: []string{"reviewer"}, Groups: []string{group}, Principal: m.principals[name]}
			m.reviewers[group] = append(m.reviewers[group], m.grant(grant))
		}
	}
	m.reviewers[""] = m.reviewers[groups[0]]
}

// loadChange loads a schema and a file of policies from changes/, with the date in place of TODAY.
func (m *month) loadChange(author *tenant.Caller, schema, policies string) {
	req := &preceptv1.LoadPackRequest{}
	for _, names := range [][2]string{{"schema.yaml", schema}, {"policies/" + policies, policies}} {
		text, err := changes.ReadFile("changes/" + names[1])
		req.Files = append(req.Files, &preceptv1.File{Name: names[0], Text: strings.ReplaceAll(string(text), "TODAY", date(m.now()))})
		if err != nil {
			m.err = err
		}
	}
	call(m, m.tenant.LoadPack, author, req)
}

// An attempt is an agent's request, with what follows from each answer.
type attempt struct {
	agent   *tenant.Caller
	request *preceptv1.ValidateActionRequest
	// run does the action, and returns the id of the record that it made. May be nil.
	run func() string
	// approvalNotes and rejectionNotes are what reviewers may write. With none, they do not answer.
	approvalNotes, rejectionNotes []string
}

func request(action, principal, args string, values ...any) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: action, Principal: principal, ArgsJson: fmt.Sprintf(args, values...), OmitTrace: true}
}

// ask sends a request. An ALLOW is soon carried out, and a REVIEW answered within a day or two.
func (m *month) ask(a attempt) {
	res := call(m, m.tenant.ValidateAction, a.agent, a.request)
	switch {
	case res.GetReviewId() != "" && a.request.GetReviewId() == "" && a.approvalNotes != nil:
		m.within(pick(m, 2*time.Hour, 8*time.Hour, 2*day, 4*day), func() { m.review(a, res.GetReviewId()) })
	case res.GetVerdict() == preceptv1.Verdict_VERDICT_ALLOW && a.run != nil:
		m.within(20*time.Second, func() {
			outcome := &preceptv1.ReportOutcomeRequest{DecisionId: res.GetDecisionId(), Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED}
			if !m.chance(2) {
				outcome.Status, outcome.Record = preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, a.run()
			}
			call(m, m.tenant.ReportOutcome, m.executor, outcome)
		})
	}
}

func (m *month) review(a attempt, id string) {
	review := call(m, m.tenant.GetReview, tenant.Admin(), &preceptv1.GetReviewRequest{ReviewId: id}).GetReview()
	answer := &preceptv1.AnswerReviewRequest{ReviewId: id, Approve: true, Note: pick(m, a.approvalNotes...)}
	if m.chance(25) {
		answer = &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true, Note: pick(m, a.rejectionNotes...)}
	}
	for _, need := range review.GetNeeds() {
		reviewers, first := m.reviewers[need.GetGroup()], m.IntN(2)
		for i := 0; i < min(len(reviewers), int(need.GetQuorum())) && review.GetStatus() == preceptv1.ReviewStatus_REVIEW_STATUS_OPEN; i++ {
			review = call(m, m.tenant.AnswerReview, reviewers[(first+i)%len(reviewers)], answer).GetReview()
		}
	}
	if review.GetStatus() == preceptv1.ReviewStatus_REVIEW_STATUS_APPROVED {
		a.request.ReviewId = id
		m.within(time.Minute, func() { m.ask(a) })
	}
}
