package operator

import (
	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func webhookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "webhook NAME (--url URL | --remove)",
		Short:   "Set or remove an address to which signed events are sent",
		Example: `  precept webhook on-call --url https://hooks.example.com/precept --event floor,denials`,
		Args:    command.OneArgument("the webhook's name"),
	}
	webhook := &preceptv1.Webhook{}
	addressFlags(cmd, &webhook.Url, "url", "the `URL` to post to")
	cmd.Flags().StringSliceVar(&webhook.Events, "event", nil, "the `events` to send: review, floor, denials (default: all)")
	cmd.Flags().Uint32Var(&webhook.Burst, "burst", 0, "this `many` denials of one agent make a burst (default 10)")
	command.DurationFlag(cmd, &webhook.BurstWindow, "burst-window", "the `duration` within which they must come, at most 1h (default 1m)")
	send := remote.Sending(remote.Client.SetWebhook, &preceptv1.SetWebhookRequest{Webhook: webhook}, &webhook.Name)
	return remote.Command(cmd, send, func(res *preceptv1.SetWebhookResponse) []string {
		return show.Written(res, setOrRemoved(webhook.GetUrl())+" the webhook "+webhook.GetName())
	})
}
