package proxy

import (
	"context"
	stdjson "encoding/json" //nolint:depguard // for a type in the API of clients/go
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	precept "github.com/precept-graph/precept/clients/go"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	// An ALLOW is kept for a while, so that an install's hundreds of connections are one decision.
	allowLifetime = time.Minute
	// One that follows a REVIEW is kept for longer, since asking again would ask a person again.
	approvalLifetime = 15 * time.Minute
	maxQuestions     = 1024

	// unreadTLS is the one obligation that the proxy meets.
	unreadTLS = "unread_tls"
	// unknownAddress is the private address of a name that only the company's proxy can resolve, since that may lead anywhere.
	unknownAddress = "unknown"
)

// A question is the arguments of net.connect.
type question struct {
	Host           string `json:"host"`
	Port           uint16 `json:"port"`
	PrivateAddress string `json:"private_address,omitempty"`
	// Refused is why the proxy itself has refused the connection. It is sent to put that in the log.
	Refused string `json:"refused,omitempty"`
}

// An allowance is an ALLOW that the proxy keeps.
type allowance struct {
	question
	decisionID string
	until      time.Time
	isApproved bool        // it followed a REVIEW
	unreadTLS  bool        // the pack says to relay the host's TLS as it is
	outdated   atomic.Bool // something that it rests on has changed
}

func (a *allowance) holdsAt(now time.Time) bool {
	return a != nil && now.Before(a.until) && !a.outdated.Load()
}

// An answer is what is remembered of a question.
type answer struct {
	mu        sync.Mutex // held while Precept is asked, so that connections which start together share an ALLOW
	allowance atomic.Pointer[allowance]
	reviewID  string // the case to offer on the next try
}

// verdicts asks Precept, and remembers ALLOWs and open cases. It never remembers a refusal, so that each is in the log.
type verdicts struct {
	client  *precept.Client
	now     func() time.Time
	answers *lru.Cache[question, *answer]
}

func newVerdicts(client *precept.Client, now func() time.Time) *verdicts {
	answers, _ := lru.New[question, *answer](maxQuestions) // it fails only for a size of 0
	return &verdicts{client, now, answers}
}

// kept returns the ALLOWs that hold now.
func (v *verdicts) kept() (all []*allowance) {
	for _, a := range v.answers.Values() {
		if kept := a.allowance.Load(); kept.holdsAt(v.now()) {
			all = append(all, kept)
		}
	}
	return all
}

// allow returns the ALLOW for a connection, or a [*failure].
func (v *verdicts) allow(ctx context.Context, q question) (*allowance, error) {
	v.answers.ContainsOrAdd(q, &answer{})
	a, found := v.answers.Get(q)
	if !found {
		a = &answer{}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	now := v.now()
	if kept := a.allowance.Load(); kept.holdsAt(now) {
		return kept, nil
	}
	allowed := &allowance{question: q, until: now.Add(allowLifetime), isApproved: a.reviewID != ""}
	clearance, err := v.ask(ctx, q, precept.Approval(a.reviewID), precept.Meet(unreadTLS, precept.Handler{
		Before: func(_ context.Context, value stdjson.RawMessage) error {
			return json.Unmarshal(value, &allowed.unreadTLS)
		},
	}))
	if refusal, refused := errors.AsType[*precept.Refusal](err); refused {
		if refusal.ReviewID != "" {
			a.reviewID = refusal.ReviewID
		}
		if status.Code(refusal.Cause) == codes.NotFound {
			a.reviewID = ""
		}
		return nil, v.failureOf(ctx, q, refusal)
	} else if err != nil {
		return nil, err
	}
	if allowed.isApproved {
		allowed.until = now.Add(approvalLifetime)
	}
	if !clearance.StartBy.IsZero() {
		allowed.until = earlier(allowed.until, clearance.StartBy)
	}
	allowed.decisionID, a.reviewID = clearance.DecisionID, ""
	a.allowance.Store(allowed)
	return allowed, nil
}

// ask refuses an ALLOW with any obligation that the options do not meet.
func (v *verdicts) ask(ctx context.Context, q question, options ...precept.Option) (*precept.Clearance, error) {
	args, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	return v.client.Authorize(ctx, Action, args, options...)
}

func (v *verdicts) failureOf(ctx context.Context, q question, r *precept.Refusal) error {
	to := target{q.Host, q.Port}
	where := to.String()
	if q.PrivateAddress == unknownAddress {
		where += " (whose address only the upstream proxy knows)"
	} else if q.PrivateAddress != "" {
		where += " (at the private address " + q.PrivateAddress + ")"
	}
	f := &failure{status: http.StatusForbidden, text: fmt.Sprintf("No connection to %s. %v", where, r), cause: r}
	switch {
	case r.Verdict == preceptv1.Verdict_VERDICT_REVIEW:
		f.text += " Once it is approved, try again."
	case r.Cause != nil && r.DecisionID != "" && len(r.Reasons) == 0: // the log has an ALLOW, which could not be used
		return v.refuse(ctx, to, r.Cause.Error())
	case r.Cause != nil:
		f.status = http.StatusServiceUnavailable
	}
	return f
}

// refuse returns a refusal of the proxy's own, and puts it in the log. No verdict changes it.
func (v *verdicts) refuse(ctx context.Context, to target, why string) error {
	const maxHost = 253
	to.host = fmt.Sprintf("%.*s", maxHost, printable(to.host))
	_, _ = v.ask(ctx, question{Host: to.host, Port: to.port, Refused: printable(why)})
	where := to.String()
	if to.port == 0 {
		where = to.host
	}
	return &failure{status: http.StatusForbidden, text: fmt.Sprintf("No connection to %s. Precept's proxy refused it: %s.", where, why)}
}

func isDenial(err error) bool {
	r, refused := errors.AsType[*precept.Refusal](err)
	return refused && r.Verdict == preceptv1.Verdict_VERDICT_DENY
}
