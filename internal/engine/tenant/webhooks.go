package tenant

import (
	"context"
	"net/http"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/webhook"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// SetWebhook sets or removes a webhook.
func (t *Tenant) SetWebhook(ctx context.Context, caller *Caller, req *preceptv1.SetWebhookRequest) (*preceptv1.SetWebhookResponse, error) {
	wanted := req.GetWebhook()
	window, err := durationOf("burst_window", wanted.GetBurstWindow(), time.Hour)
	if err != nil {
		return nil, err
	}
	w := &storedv1.Webhook{
		Name: wanted.GetName(), Url: wanted.GetUrl(), Events: wanted.GetEvents(), Burst: wanted.GetBurst(), BurstWindow: window.Microseconds(),
		Groups: wanted.GetGroups(),
	}
	switch channel := wanted.GetSlackChannel(); {
	case channel != "" && w.GetUrl() != "", record.SlackChannelOf(w) != "":
		return nil, input.Errorf("give either an https url or a slack_channel")
	case channel != "":
		w.Url = record.SlackScheme + channel
	}
	revision, _, err := t.commitSetting(ctx, caller, &storedv1.Entry{Kind: &storedv1.Entry_Webhook{Webhook: w}}, func(*ledger.Batch) error {
		return t.webhooks.Check(w)
	})
	return &preceptv1.SetWebhookResponse{Revision: revision}, err
}

func (t *Tenant) webhookOf(ctx context.Context, e *record.Entry) *preceptv1.Webhook {
	w := e.GetWebhook()
	out := &preceptv1.Webhook{
		Name: w.GetName(), Events: w.GetEvents(), SlackChannel: record.SlackChannelOf(w), Groups: w.GetGroups(), Delivery: t.webhooks.Delivery(ctx, w.GetName()),
	}
	if out.GetSlackChannel() == "" {
		out.Url, out.Burst, out.BurstWindow = w.GetUrl(), w.GetBurst(), durationpb.New(time.Duration(w.GetBurstWindow())*time.Microsecond)
	}
	return out
}

// SendEvents sends what the webhooks can be sent now, and waits for that. The tenant also does so by itself.
func (t *Tenant) SendEvents(ctx context.Context) error { return t.webhooks.Send(ctx) }

// ReceiveFromSlack takes a request to the interactivity URL of the tenant's Slack app. A nil error acknowledges it.
func (t *Tenant) ReceiveFromSlack(ctx context.Context, header http.Header, body []byte) error {
	return t.webhooks.ReceiveFromSlack(ctx, header, body)
}

// answerAs answers a case as a call of the API would.
func (t *Tenant) answerAs(ctx context.Context, caller *Caller, caseID string, approves bool) error {
	err := t.Authorize(ctx, caller, "AnswerReview")
	if err == nil {
		_, err = t.AnswerReview(ctx, caller, &preceptv1.AnswerReviewRequest{ReviewId: caseID, Approve: approves, Reject: !approves})
	}
	if slices.Contains([]codes.Code{codes.PermissionDenied, codes.Unauthenticated, codes.FailedPrecondition, codes.NotFound}, Code(err)) {
		return webhook.Refusal{Reason: err}
	}
	return err
}

func (t *Tenant) briefOf(e *record.Entry) ([]*preceptv1.Stake, []*preceptv1.Reason, bool) {
	return t.auditor.ForOutside(e)
}

// staleSources returns the sources that the overview calls stale, and the live ones that fail in this process.
func (t *Tenant) staleSources(now value.Instant) (stale []webhook.StaleSource) {
	for _, state := range t.auditor.SourceStates(now) {
		if health, isLive := t.writer.Sources.Health(state.GetName()); isLive && health.IsFailing {
			stale = append(stale, webhook.StaleSource{Name: state.GetName(), Since: health.FailedAt, IsLive: true})
		}
		if !state.GetStale() {
			continue
		}
		since := now
		if state.GetStaleAt() != nil {
			since = min(since, value.Instant(state.GetStaleAt().AsTime().UnixMicro()))
		}
		if len(state.GetStaleTopics()) > 0 {
			since = min(since, value.Instant(state.GetCoveredAt().AsTime().Add(state.GetFreshFor().AsDuration()).UnixMicro()))
		}
		stale = append(stale, webhook.StaleSource{Name: state.GetName(), Since: since})
	}
	return stale
}
