package tenant

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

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
	}
	revision, _, err := t.commitSetting(ctx, caller, &storedv1.Entry{Kind: &storedv1.Entry_Webhook{Webhook: w}}, func(*ledger.Batch) error {
		return webhook.Check(w, t.writer.Access.Webhooks())
	})
	return &preceptv1.SetWebhookResponse{Revision: revision}, err
}

func (t *Tenant) webhookOf(e *record.Entry) *preceptv1.Webhook {
	w := e.GetWebhook()
	return &preceptv1.Webhook{
		Name: w.GetName(), Url: w.GetUrl(), Events: w.GetEvents(), Burst: w.GetBurst(),
		BurstWindow: durationpb.New(time.Duration(w.GetBurstWindow()) * time.Microsecond),
	}
}
